from hwpgt.hwp.document import Aside, TextRun, all_tables
from hwpgt.synth.build import cell, document, font, paragraphs, superscript, table
from hwpgt.truth.context import TableContext, table_contexts

ROWS = [["구분", "금액"], ["합계", "12"]]
UNIT = "(단위: 백만원)"


def units(*blocks):
    made = document(*blocks)
    contexts = table_contexts(made)
    return [contexts[one].unit for one in all_tables(made)]


def test_the_unit_comes_from_the_caption_the_first_row_or_just_before():
    assert units(table(ROWS, caption=f"예산 {UNIT}")) == [UNIT]
    assert units(table([[cell(UNIT, col_span=2)], *ROWS])) == [UNIT]
    titled = [[cell("물가", col_span=2)], [cell("(전년동기대비, %)", col_span=2)], *ROWS]
    assert units(table(titled)) == ["(전년동기대비, %)"]
    assert units(UNIT, "", table(ROWS)) == [UNIT]
    assert units([UNIT, table(ROWS)]) == [UNIT]


def test_the_unit_may_be_in_the_corner():
    for corner in (UNIT, f"구분\n{UNIT}"):
        assert units(table([[corner, "1월", "2월"], ["수입", "1", "2"]])) == [UNIT]
    assert units(table([["금액 (원)", "1월", "2월"], ["10", "1", "2"]])) == [""]


def test_a_unit_that_belongs_to_something_else_is_not_taken():
    assert units(UNIT, table(ROWS), table(ROWS)) == [UNIT, ""]
    assert units(UNIT, "다른 이야기", table(ROWS)) == [""]
    assert units(table([["구분", f"금액 {UNIT}"], *ROWS[1:]])) == [""]
    assert units(table([["구분", "(%)"], *ROWS[1:]])) == [""]
    assert units(TextRun(UNIT, font(color="#ffffff")), table(ROWS)) == [""]


def test_a_note_mark_does_not_join_a_caption_s_number():
    captioned = table(ROWS, caption=["결산 2024", superscript("1)")])
    assert table_contexts(document(captioned))[captioned].caption == "결산 2024¹⁾"


def test_nesting_and_captions():
    inner, noted = table(ROWS), table(ROWS)
    outer = table([[[UNIT, inner], Aside("footnote", paragraphs(noted))]], caption="표 1")
    contexts = table_contexts(document(outer))
    assert contexts[inner] == TableContext("", UNIT, outer, False)
    assert contexts[noted] == TableContext("", "", None, False)
    assert (contexts[outer].caption, contexts[outer].has_nested) == ("표 1", True)
