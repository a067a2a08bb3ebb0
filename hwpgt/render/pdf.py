"""Rendering a document as a PDF, with a claim for each table fragment in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hwpgt.hwp.document import Document, all_tables
from hwpgt.pdf.document import join_pdfs
from hwpgt.render.html import to_html
from hwpgt.render.pages import lay_out
from hwpgt.render.primitives import LaidOutPage
from hwpgt.render.weasy import html_to_pdf
from hwpgt.truth.claims import Claim, Rejection

# WeasyPrint holds all it draws until it is done, so it gets a batch at a time.
_STRINGS_PER_BATCH = 3000
_PAGES_PER_BATCH = 50


@dataclass(frozen=True, slots=True)
class Rendering:
    pdf: bytes
    claims: list[Claim]
    rejections: list[Rejection]
    repeats: list[Claim]
    """These are later appearances of a claimed table, such as one in a page header."""


def render_document(document: Document, font_seed: int | None = None) -> Rendering:
    """Lay out and print the document. With a `font_seed`, other fonts replace the nearest ones."""
    claims: dict[tuple[int, int], Claim] = {}
    repeats = []
    parts = []
    page = 0
    for batch in _batches(lay_out(document, font_seed)):
        for laid_out in batch:
            for table, fragment, cells in laid_out.canvas.tables:
                claim = Claim(table, fragment, page, cells)
                if claims.setdefault((id(table), fragment), claim) is not claim:
                    repeats.append(claim)
            page += 1
        parts.append(html_to_pdf(to_html(batch)))
    rejections = [
        Rejection(index, "not_rendered", "it is on a master page, or in a header that no page uses")
        for index, table in enumerate(all_tables(document))
        if (id(table), 0) not in claims
    ]
    return Rendering(join_pdfs(parts), list(claims.values()), rejections, repeats)


def _batches(pages: Iterable[LaidOutPage]) -> Iterator[list[LaidOutPage]]:
    batch: list[LaidOutPage] = []
    strings = 0
    for laid_out in pages:
        batch.append(laid_out)
        strings += len(laid_out.canvas.texts)
        if strings >= _STRINGS_PER_BATCH or len(batch) >= _PAGES_PER_BATCH:
            yield batch
            batch, strings = [], 0
    if batch:
        yield batch
