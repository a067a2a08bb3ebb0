"""Prints to search: the project's own rendering, with or without Hancom's clip round each cell."""

import pymupdf
import pytest

from hwpgt.render.pdf import render_document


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
        return pymupdf.open(stream=rendering.pdf), rendering.claims

    return printed
