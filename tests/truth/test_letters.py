import pytest

from hwpgt.hwp.document import TextRun
from hwpgt.pdf.glyphs import Glyph, named_as_shown
from hwpgt.synth.build import table
from hwpgt.table import Box
from hwpgt.truth.claims import VerificationError
from hwpgt.truth.letters import folding_for, prints_as
from tests.truth.pages import claim_of, page_of, verified

BOX = Box(0, 0, 10, 10)


def glyphs(font, chars):
    return [Glyph(c, BOX, (0, 10), 10, 10, (0, 0, 0), font, False, False, BOX, 0) for c in chars]


@pytest.mark.parametrize(
    ("typed", "printed"),
    [("ㆍ", "\u119e"), ("·", "・"), ("\uf9e1", "李"), ("▪", "\uf0a7"), ("『", "\uf000")],
)
def test_spellings_of_one_glyph(typed, printed):
    assert prints_as(typed, printed)
    fold = folding_for(printed)
    assert fold(typed) == fold(printed)


@pytest.mark.parametrize(
    "pair", ["△-", "△▲", "①1", "²2", "O0", ".·", ",.", "□■", "▪§", "5\uf000", "5\ufffd"]
)
def test_characters_that_print_differently(pair):
    assert not prints_as(*pair)


@pytest.mark.parametrize(
    ("font", "drawn", "typed", "shown"),
    [
        ("ABCDEF+Wingdings-Regular", "§", "▪", True),
        ("Wingdings-Regular", "Ÿ", "•", True),
        ("Wingdings-Regular", "l", "l", False),
        ("Wingdings 2", "\uf0a7", "▪", False),
        ("SymbolMT", "a", "a", False),
        ("Batang", "§", "§", True),
        ("Marlett", "gfedc", "☐", True),
        ("Marlett", "gfedcb", "☑", True),
        ("Marlett", "gfedcb", "☐", False),
    ],
)
def test_a_symbol_font_shows_its_symbols_and_not_their_letters(font, drawn, typed, shown):
    [glyph] = named_as_shown(glyphs(font, drawn))
    assert prints_as(typed, glyph.char) == shown


def test_dots_are_a_leader_only_where_there_is_a_tab():
    page = page_of(table([["개요.....3"]]))
    assert verified(claim_of(table([["개요\t3"]])), page).table.cells[0].text == "개요\t3"
    with pytest.raises(VerificationError, match="text_differs"):
        verified(claim_of(table([["개요 3"]])), page)


def test_the_dots_of_a_blank_date_are_no_leader_beside_a_tab():
    page = page_of(table([["20 . . . 인"]]))
    assert verified(claim_of(table([["20 . . .\t인"]])), page).table.cells[0].text == "20 . . .\t인"


def test_a_stand_in_is_not_taken_for_the_letter_after_it():
    claimed = table([[[TextRun("한", stand_in=True), "글 문서"]]])
    fragment = verified(claim_of(claimed), page_of(claimed))
    assert fragment.table.cells[0].flags == ("symbol",)
    assert [word.text for word in fragment.words] == ["글", "문서"]
