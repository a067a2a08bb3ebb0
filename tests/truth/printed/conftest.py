"""Prints to search: the project's own rendering, clipped as each producer clips its cells."""

import pymupdf
import pytest

from hwpgt.hwp.text import cell_text
from hwpgt.render.pdf import render_document
from hwpgt.table import Box


def _clipped_like_hancom(rendering):
    plain, pdf = pymupdf.open(stream=rendering.pdf), pymupdf.open()
    for source in plain:
        page = pdf.new_page(width=source.rect.width, height=source.rect.height)
        claims = [c for c in (*rendering.claims, *rendering.repeats) if c.page == source.number]
        # Inner tables first: of two prints of a letter in one place, the first counts.
        # Then from the bottom up, since the order of painting need not be the document's.
        for claim in sorted(
            claims, key=lambda claim: (round(claim.box_pt.width), -claim.box_pt.y0)
        ):
            for placed in claim.cells:
                is_spent = placed.letters and 0 < placed.letters[0] == placed.letters[1]
                if not is_spent:
                    box = pymupdf.Rect(placed.box_pt.grown(-claim.table.cell_spacing_pt / 2))
                    page.show_pdf_page(box, plain, source.number, clip=box)
        page.show_pdf_page(page.rect, plain, source.number)
    return pdf


def _clipped_like_polaris(rendering):
    """Only cells with text have a clip, in whole points. Then each has a larger one for borders."""
    plain, pdf = pymupdf.open(stream=rendering.pdf), pymupdf.open()
    for source in plain:
        page = pdf.new_page(width=source.rect.width, height=source.rect.height)
        claims = [c for c in (*rendering.claims, *rendering.repeats) if c.page == source.number]
        for claim in sorted(claims, key=lambda claim: round(claim.box_pt.width)):
            boxes = [Box(*map(int, placed.box_pt)) for placed in claim.cells]
            for placed, box in zip(claim.cells, boxes, strict=True):
                if cell_text(placed.cell).text:
                    page.show_pdf_page(pymupdf.Rect(box), plain, source.number, clip=box)
            for x0, y0, x1, y1 in (box.grown(4) for box in boxes):
                path = (
                    f" q {x0} {page.rect.height - y1} {x1 - x0} {y1 - y0} re W n 0 0 m 1 1 l S Q "
                )
                page.draw_line((0, 0), (0, 0))
                pdf.update_stream(page.get_contents()[-1], path.encode())
        page.show_pdf_page(page.rect, plain, source.number)
    return pdf


@pytest.fixture(params=["clips", "rules"])
def route(request):
    return request.param


@pytest.fixture
def print_of(route):
    """A document's PDF, and the renderer's own claims about it."""

    def printed(document):
        rendering = render_document(document)
        if route == "clips":
            return _clipped_like_hancom(rendering), rendering.claims
        if route == "polaris":
            return _clipped_like_polaris(rendering), rendering.claims
        return pymupdf.open(stream=rendering.pdf), rendering.claims

    return printed
