import pytest

from hwpgt.hwp.document import Aside, Run, all_tables
from hwpgt.synth.build import cell, document, font, paragraphs, superscript, table
from hwpgt.truth.context import TableContext, table_contexts, unit_line

ROWS = [["구분", "금액"], ["합계", "12"]]
UNIT = "(단위: 백만원)"


def units(*blocks):
    made = document(*blocks)
    contexts = table_contexts(made)
    return [contexts[one].unit for one in all_tables(made)]


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("   (단위 :  백만원, %)", "(단위 : 백만원, %)"),
        ("< 표 1 > 세입 현황 (단위: 억원)", "(단위: 억원)"),
        ("[단위 천원]", "[단위 천원]"),
        ("(2024년 말, 단위: 명(%))", "(2024년 말, 단위: 명(%))"),
        ("* 단위: 천 톤", "단위: 천 톤"),
        ("(Unit: KRW million)", "(Unit: KRW million)"),
        ("고용 동향\n(천명, %, 전년동월대비)", "(천명, %, 전년동월대비)"),
        ("사업단위: 본청", ""),
        ("(단위사업 기준)", ""),
        ("(단위 사업별 현황)", ""),
        ("학교 단위 지원을 늘린다(안)", ""),
        ("증가율(%)", ""),
    ],
)
def test_unit_line(text, unit):
    assert unit_line(text) == unit


def test_the_unit_comes_from_the_caption_the_first_row_or_just_before():
    assert units(table(ROWS, caption=f"예산 {UNIT}")) == [UNIT]
    assert units(table([[cell(UNIT, col_span=2)], *ROWS])) == [UNIT]
    titled = [[cell("물가", col_span=2)], [cell("(전년동기대비, %)", col_span=2)], *ROWS]
    assert units(table(titled)) == ["(전년동기대비, %)"]
    assert units(UNIT, "", table(ROWS)) == [UNIT]
    assert units([UNIT, table(ROWS)]) == [UNIT]


def test_a_unit_that_belongs_to_something_else_is_not_taken():
    assert units(UNIT, table(ROWS), table(ROWS)) == [UNIT, ""]
    assert units(UNIT, "다른 이야기", table(ROWS)) == [""]
    assert units(table([["구분", f"금액 {UNIT}"], *ROWS[1:]])) == [""]
    assert units(table([["구분", "(%)"], *ROWS[1:]])) == [""]
    assert units(Run(UNIT, font(color="#ffffff")), table(ROWS)) == [""]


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
