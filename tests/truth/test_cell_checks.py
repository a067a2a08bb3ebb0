from dataclasses import replace

import pymupdf
import pytest

from hwpgt.pdf.glyphs import UNKNOWN_CHARACTER
from hwpgt.pdf.page import read_page
from hwpgt.render.pdf import render_document
from hwpgt.synth.build import document, table
from hwpgt.table import Box
from hwpgt.truth.verify import VerificationError, verify
from tests.truth.pages import DPI, claim_of, page_of, pixels_of, texts, verified


def with_an_empty_glyph(text, char):
    """Verify a cell whose `char` is printed as Polaris Office prints what its font lacks."""
    source = table([[text]])
    page = page_of(table([[text.replace(char, " ")]]))
    content = read_page(page)
    glyphs, place = list(content.glyphs), "".join(text.split()).index(char)
    x, y = glyphs[place].origin
    empty = glyphs[place]._replace(char=UNKNOWN_CHARACTER, box=Box(x, y, x, y), missing=True)
    content = replace(content, glyphs=(*glyphs[:place], empty, *glyphs[place:]))
    return verify(claim_of(source), content, pixels_of(page), DPI)


def test_a_bullet_that_prints_as_nothing_is_not_in_the_label():
    assert texts(with_an_empty_glyph("∘ 예산 수립", "∘").table) == [["예산 수립"]]


@pytest.mark.parametrize(("text", "char"), [("1예산", "1"), ("예산∘수립", "∘")])
def test_any_other_letter_that_prints_as_nothing_is_refused(text, char):
    with pytest.raises(VerificationError, match="missing_glyph"):
        with_an_empty_glyph(text, char)


def test_the_dot_vowel_of_an_old_syllable_is_not_a_buried_point():
    rendering = render_document(document(table([["ᄒᆞᆫ글"]])))
    page = pymupdf.open(stream=rendering.pdf)[0]
    assert texts(verified(rendering.claims[0], page).table) == [["ᄒᆞᆫ글"]]
