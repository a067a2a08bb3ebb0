import pytest

from hwpgt.formats.answers import read_tables
from hwpgt.metrics.pairing import Printed, pair_by_content


def table(*rows):
    """A row is `a|b`, in which `2^a` spans two rows and `2>a` two columns."""
    spans = {"^": "rowspan", ">": "colspan"}

    def td(text):
        return f"<td {spans[text[1]]}={text[0]}>{text[2:]}" if text[1:2] in spans else f"<td>{text}"

    return read_tables("".join(f"<tr>{''.join(map(td, row.split('|')))}" for row in rows))[0]


def separate(*tables):
    return [Printed(each, index) for index, each in enumerate(tables)]


def fragments(*tables):
    return [Printed(each, 0, fragment) for fragment, each in enumerate(tables)]


HEAD = "구분|예산|비고"
ROWS = ["인건비|1,250|상근", "운영비|34,600|임차료", "사업비|7,800|위탁", "예비비|905|없음"]
BUDGET, PEOPLE = table(HEAD, *ROWS), table("지역|인구", "서울|9,400", "부산|3,300")
INVENTED = table("품목|수량", "사과|17")


def test_tables_are_paired_by_text_whatever_their_order():
    paired = pair_by_content(separate(BUDGET, PEOPLE), [PEOPLE, BUDGET])
    assert (paired.found, paired.extra) == ({0: BUDGET, 1: PEOPLE}, [])


def test_forms_with_the_same_text_are_paired_by_place_and_then_order():
    yes, no = table("가|나", "○|"), table("가|나", "|○")
    assert pair_by_content(separate(yes, no, yes), [no, yes]).found == {0: yes, 1: no}


def test_an_invented_table_does_not_stand_in_for_a_missed_one():
    paired = pair_by_content(separate(BUDGET, PEOPLE), [BUDGET, INVENTED])
    assert (paired.found, paired.extra) == ({0: BUDGET}, [INVENTED])


def test_of_two_versions_the_first_is_scored():
    wrong = table(HEAD, "인건비|1,258|상근", *ROWS[1:])
    paired = pair_by_content(separate(BUDGET), [wrong, BUDGET])
    assert (paired.found, paired.extra) == ({0: wrong}, [BUDGET])


def test_an_unlabelled_table_excuses_one_prediction_in_its_place():
    printed = separate(BUDGET, None, PEOPLE)
    assert pair_by_content(printed, [BUDGET, INVENTED, PEOPLE]).extra == []
    assert pair_by_content(printed, [BUDGET, INVENTED, INVENTED, PEOPLE]).extra == [INVENTED]
    assert pair_by_content(printed, [BUDGET, PEOPLE, INVENTED]).extra == [INVENTED]


def test_two_tables_given_as_one_are_not_parted():
    parts = table(HEAD, *ROWS[:2]), table(HEAD, *ROWS[2:])
    assert list(pair_by_content(separate(*parts), [BUDGET]).found.values()) == [BUDGET]


@pytest.mark.parametrize(
    ("parts", "joined"),
    [
        ([[HEAD, *ROWS[:2]], ROWS[2:]], [HEAD, *ROWS]),
        ([[HEAD, ROWS[0]], [HEAD, *ROWS[1:3]], [HEAD, ROWS[3]]], [HEAD, *ROWS]),
        ([[HEAD, *ROWS[:2]], [HEAD, *ROWS[2:]]], [HEAD, *ROWS[:2], HEAD, *ROWS[2:]]),
        ([["3>제목", HEAD, *ROWS[:2]], [HEAD, *ROWS[2:]]], ["3>제목", HEAD, *ROWS]),
        (
            [[HEAD, ROWS[0], "운영비|34,600|건물을"], [HEAD, "||빌리는 값", ROWS[2]]],
            [HEAD, ROWS[0], "운영비|34,600|건물을 빌리는 값", ROWS[2]],
        ),
        (
            [[HEAD, "2^본청|10|가", "20|나"], [HEAD, "|30|다", "지청|40|라"]],
            [HEAD, "3^본청|10|가", "20|나", "30|다", "지청|40|라"],
        ),
        ([[HEAD, *ROWS], ["합계|44,555"]], [HEAD, *ROWS, "합계|2>44,555"]),
        ([[HEAD, ROWS[0], "||"], [HEAD, "||", "||"]], [HEAD, ROWS[0], "||", "||", "||"]),
        (
            [["2^구분|2>금액", "예산|집행", ROWS[0]], ["2^구분|2>금액", "예산|집행", ROWS[1]]],
            ["2^구분|2>금액", "예산|집행", ROWS[0], "|예산|집행", ROWS[1]],
        ),
    ],
    ids=["plain", "heading", "kept", "title", "cut row", "cut span", "columns", "blank", "half"],
)
def test_a_table_over_pages_may_come_joined_or_in_parts(parts, joined):
    parts = [table(*rows) for rows in parts]
    for predicted in (parts, [table(*joined)]):
        paired = pair_by_content(fragments(*parts), predicted)
        assert (paired.found, paired.extra) == (dict(enumerate(parts)), [])


@pytest.mark.parametrize(
    "second",
    [
        ["사업비|7,300|위탁", ROWS[3]],
        [ROWS[3]],
        [*ROWS[2:], "덤|1|덤"],
        ["사업비||7,800", ROWS[3]],
    ],
    ids=["wrong", "dropped", "invented", "shifted"],
)
def test_errors_in_a_joined_table_stay(second):
    parts = table(HEAD, *ROWS[:2]), table(HEAD, *ROWS[2:])
    found = pair_by_content(fragments(*parts), [table(HEAD, *ROWS[:2], *second)]).found
    assert found == {0: parts[0], 1: table(HEAD, *second)}


def test_two_rows_of_values_at_a_seam_are_not_one_cut_row():
    parts = table(HEAD, *ROWS[:2]), table(*ROWS[2:])
    joined = table(HEAD, ROWS[0], "운영비 사업비|34,600 7,800|임차료 위탁", ROWS[3])
    found = pair_by_content(fragments(*parts), [joined]).found
    assert "34,600 7,800" in [cell.text for part in found.values() for cell in part.cells]


def test_a_cell_merged_over_a_seam_gains_no_second_value():
    parts = table(HEAD, *ROWS[:2]), table(*ROWS[2:])
    joined = table(HEAD, ROWS[0], "운영비|2^34,600 7,800|임차료", "사업비|위탁", ROWS[3])
    assert pair_by_content(fragments(*parts), [joined]).found[1].cells[1].text == ""


@pytest.mark.parametrize("unlabelled", range(3))
def test_the_rows_of_an_unlabelled_fragment_are_neither_right_nor_wrong(unlabelled):
    parts = [table(HEAD, ROWS[0]), table(HEAD, *ROWS[1:3]), table(HEAD, ROWS[3])]
    labelled = {n: part for n, part in enumerate(parts) if n != unlabelled}
    for predicted in (parts, [BUDGET]):
        paired = pair_by_content(fragments(*map(labelled.get, range(3))), predicted)
        assert (paired.found, paired.extra) == (labelled, [])


def test_the_next_unlabelled_table_is_not_taken_for_a_fragment_that_was_joined_on():
    first = table(HEAD, *ROWS[:2])
    paired = pair_by_content([*fragments(first, None), Printed(None, 1)], [BUDGET, PEOPLE])
    assert (paired.found, paired.extra) == ({0: first}, [])


def test_the_heading_of_an_unlabelled_fragment_does_not_bring_its_rows_into_the_next():
    first, last = table(HEAD, *ROWS[:2]), table(HEAD, ROWS[3])
    joined = table(HEAD, *ROWS[:2], HEAD, ROWS[2], HEAD, ROWS[3])
    assert pair_by_content(fragments(first, None, last), [joined]).found == {0: first, 2: last}
