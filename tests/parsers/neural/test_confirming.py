import pytest

from hwpgt.formats.tiling import rows_to_table
from hwpgt.parsers.neural.pages import confirmed
from hwpgt.table import Cell, Parsed


def answer(*rows):
    return Parsed((rows_to_table([[Cell(0, 0, text=text) for text in row] for row in rows]),))


@pytest.mark.parametrize(
    "row",
    [
        ["합계", "462,483", "", "△252"],
        ["12", "5,000원"],
        ["비고", "해당 없음"],
        ["7", "홍길동", "서울"],
        ["", "첫째 줄\n둘째 줄\n셋째 줄"],
    ],
)
def test_a_row_of_values_is_a_table(row):
    assert confirmed(answer(row)) == answer(row)


@pytest.mark.parametrize(
    ("rows", "likeness"),
    [
        ([["Ⅱ", "", "추진 배경"]], "a banner"),
        ([["붙임 1", "2025년 사업 계획"]], "a banner"),
        ([["제3장", "예산"]], "a banner"),
        ([["신청", "→", "심사", "→", "통보"]], "a flow chart"),
        ([["1. 옳은 것은?\n① 봄\n② 가을", "2. 답을 고르시오.\n① 해"]], "a sheet of questions"),
        ([["유의 사항"], ["기한을 지켜야 한다."]], "a box of text"),
    ],
)
def test_what_is_no_table_is_left_out_with_a_warning(rows, likeness):
    expected = Parsed(warnings=(f"was left out, as it looks like {likeness}",))
    assert confirmed(answer(*rows)) == expected


def test_a_failure_stays_one():
    assert confirmed(Parsed(error="out of memory")).error == "out of memory"
