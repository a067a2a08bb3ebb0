"""`--parser pymupdf`: a peer that reads a PDF's own text and lines, and no pixels."""

from bisect import bisect_left
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from hwpgt import versions
from hwpgt.formats.tiling import encodable, untangled
from hwpgt.parsers.base import Parsed, Parser, ParserOptions
from hwpgt.parsers.documents import refuse_images
from hwpgt.parsers.plugins.python import IsolatedParser
from hwpgt.table import Box, Cell, Table

SAME_EDGE_PT = 0.01


def create(options: ParserOptions) -> Parser:
    return IsolatedParser(f"{__name__}:FindTables", options)


class FindTables:
    parse_crops = parse_pages = refuse_images

    def __init__(self) -> None:
        self.signature = f"pymupdf-{version('pymupdf-lite')}|revision:{versions.PYMUPDF}"

    def parse_documents(self, pdfs: Sequence[Path]) -> list[Parsed]:
        from hwpgt.pdf.document import open_print
        from hwpgt.pdf.tables import found_tables

        answers = []
        for path in pdfs:
            with open_print(path) as pdf:
                found = (cells for page in pdf.pages() for cells in found_tables(page))
                answers.append(Parsed(tuple(map(_table, found))))
        return answers


def _table(found: Sequence[tuple[Box, str]]) -> Table:
    """PyMuPDF's rows show no spans, but its cells' boxes do."""
    xs, ys = sorted({box.x0 for box, _ in found}), sorted({box.y0 for box, _ in found})
    cells = []
    for box, text in found:
        row, col = ys.index(box.y0), xs.index(box.x0)
        spans = (
            bisect_left(ys, box.y1 - SAME_EDGE_PT) - row,
            bisect_left(xs, box.x1 - SAME_EDGE_PT) - col,
        )
        cells.append(Cell(row, col, *spans, encodable(text)))
    return untangled(cells)
