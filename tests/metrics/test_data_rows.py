import random

import pytest

from hwpgt.korean.values import equal, value_of
from hwpgt.metrics.scores import Tally
from hwpgt.metrics.suite import score_table
from hwpgt.table import Cell, Table

BODY = ["구분|수량|금액", "A|10|500", "B|20|800"]
TITLE, UNIT, NOTE, BLANK = "2024년 세입 현황", "(단위: 백만원)", "주: 잠정치", "||"
BY_ADDRESS = (
    "numeric_cell_match",
    "cell_match",
    "row_shifts",
    "vertical_shifts",
    "spurious_numbers",
)


def table(*rows, roles=None):
    """A row without a bar is one cell across the table."""
    cells = []
    for number, row in enumerate(rows):
        texts, role = row.split("|"), roles and roles.get(number, "value")
        span = 3 // len(texts)
        cells += [Cell(number, col, 1, span, text, role=role) for col, text in enumerate(texts)]
    return Table(len(rows), 3, tuple(cells))


def scores(truth, prediction, names=BY_ADDRESS):
    found = score_table(truth, prediction)
    return [getattr(found, name) for name in names]


@pytest.mark.parametrize("seed", range(60))
def test_asides_and_blank_rows_on_either_side_change_nothing(seed):
    rng = random.Random(seed)

    def dressed(body):
        rows = [*rng.sample([TITLE], rng.randint(0, 1)), *rng.sample([UNIT], rng.randint(0, 1))]
        rows += [*body, *rng.sample([NOTE], rng.randint(0, 1))]
        for _ in range(rng.randint(0, 2)):
            rows.insert(rng.randint(0, len(rows)), BLANK)
        return table(*rows)

    answer = rng.choice([BODY, [*BODY[:2], "B||20"], [BODY[0], "A|10|600", BODY[2]]])
    assert scores(dressed(BODY), dressed(answer)) == scores(table(*BODY), table(*answer))


@pytest.mark.parametrize(
    "above", [[], [TITLE], [f"{TITLE}||", f"||{UNIT}"], ["2024|년 세입|현홤", UNIT], [TITLE + UNIT]]
)
def test_asides_are_outside_the_structure_scores(above):
    names = ("exact_structure", "teds", "grits_topology", "numeric_cell_match", "extra_cells")
    assert scores(table(TITLE, UNIT, *BODY, NOTE), table(*above, *BODY), names) == [1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("prediction", "right"),
    [
        ([BODY[0], BODY[2]], 0),
        ([BODY[0], BLANK, BODY[2]], 2),
        ([BODY[0], "A|10|", "||500", BODY[2]], 1),
        ([BODY[0], "가||", *BODY[1:]], 0),
        (["7||", *BODY], 0),
    ],
    ids=["dropped", "left blank", "split", "a row of text", "a number on top"],
)
def test_a_row_of_values_still_costs(prediction, right):
    assert score_table(table(TITLE, *BODY), table(*prediction)).numeric_matched == right


def test_a_blank_row_still_costs_in_the_structure():
    assert not score_table(table(*BODY), table(*BODY, BLANK)).exact_structure


def test_faults_keep_the_addresses_of_the_whole_tables():
    found = score_table(table(TITLE, BLANK, *BODY[:2], "B|20|"), table(UNIT, *BODY[:2], "B||20"))
    assert [(cell.row, cell.col) for cell in found.wrong_cells] == [(4, 1), (4, 2)]
    assert (found.spurious_cells, found.shifted_rows[0].line) == (((3, 2),), 4)
    assert found.matched_by_row == (0, 0, 3, 3, 1)


def test_roles_decide_where_the_truth_has_them():
    rows = ["수도권", *BODY[1:], UNIT, *BODY[1:]]
    truth = table(*rows, roles={0: "row_header", 3: "unit"})
    assert scores(truth, table(*rows[:3], *rows[4:]), ["cell_match"]) == [1]
    assert score_table(truth, table(*rows[1:3], *rows[4:])).numeric_matched == 0


def test_a_number_is_never_skipped_whatever_its_role():
    assert score_table(table("5", *BODY, roles={0: "title"}), table(*BODY)).numeric_cells == 5


def test_a_table_of_asides_alone_is_scored_whole():
    assert scores(table(UNIT), table("다른 말"), ["cell_match"]) == [0]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("ㅇ 개요", "○ 개요", True),
        ("◦개요", "○ 개요", True),
        ("..", "‥", True),
        ("가\u2024나", "가.나", True),
        ("1\u20245", "1.5", True),
        ("x", "X", True),
        ("Ⅳ. 결론", "IV. 결론", True),
        ("함량(㎎)", "함량(mg)", True),
        ("면적(㎡)", "면적(m²)", True),
        ("max", "maX", False),
        ("1○", "10", False),
        ("5㎽", "5㎿", False),
        ("1\u2024234", "1,234", False),
    ],
)
def test_marks_that_a_picture_cannot_tell_apart(one, other, same):
    values = [value_of(Cell(0, 0, text=text)) for text in (one, other)]
    assert (equal(*values), equal(*reversed(values))) == (same, same)
    cells = [Table(1, 1, (Cell(0, 0, text=text),)) for text in (one, other)]
    assert score_table(*cells).cells_matched == same


def test_the_mean_over_documents_weighs_each_alike():
    tally = Tally()
    for document, answer in (
        ("large", BODY),
        ("large", BODY),
        ("large", BODY),
        ("small", BODY[:1]),
    ):
        tally.add(score_table(table(*BODY), table(*answer)), document)
    totals = tally.totals()
    assert (totals.numeric_cell_match, totals.document_means["numeric_cell_match"]) == (0.75, 0.5)


def test_a_row_of_the_body_is_not_excused_for_resembling_an_aside():
    truth = table("A 및 B 현황", *BODY, "주: 2023년 12월 31일 기준 15개 기관 합계임")
    split = table(BODY[0], "A||", "|10|500", "B||", "|20|800")
    assert score_table(truth, split).numeric_matched == 0
    invented = "2023년 12월 기준 기관 합계|202|5"
    assert score_table(truth, table(*BODY, invented)).spurious_numbers == 2
    assert score_table(truth, table(*BODY[:2], invented, BODY[2])).numeric_matched == 2
