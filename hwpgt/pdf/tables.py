"""PyMuPDF's own table finder, which hwpgt only ever scores as a peer."""

from collections.abc import Iterator

import pymupdf

from hwpgt.pdf.document import Page
from hwpgt.table import Box

# It would print an advertisement on stdout.
pymupdf.no_recommend_layout()


def found_tables(page: Page) -> Iterator[list[tuple[Box, str]]]:
    """Yield the cells of each table that `find_tables` finds, with their boxes in points."""
    # The layout model is another package, whose presence must not change the answers.
    for table in page.find_tables(use_layout=False).tables:
        yield [
            (Box(*box), text or "")
            for row, texts in zip(table.rows, table.extract(), strict=True)
            for box, text in zip(row.cells, texts, strict=True)
            if box
        ]
