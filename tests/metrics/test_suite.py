from dataclasses import replace

import pytest

from hwpgt.formats.answers import read_tables
from hwpgt.metrics.pages import match_page
from hwpgt.metrics.rules import MEASURES
from hwpgt.metrics.scores import LABELS, METRICS, Shift, TableScores, total
from hwpgt.metrics.suite import NO_TABLE, TooLargeError, score_table
from hwpgt.table import Box, Cell, Table


def table(grid):
    return read_tables("\n".join(f"|{row}|" for row in grid.split(";")))[0]


def changed(grid, change):
    return replace(grid, cells=tuple(replace(cell, **change(cell)) for cell in grid.cells))


BUDGET = table("구분|수량|금액;A|10|500;B|20|800")


def test_the_three_row_example():
    scores = score_table(BUDGET, table("구분|수량|금액;A|10|500;B||20"))
    assert (scores.numeric_cell_match, scores.row_shifts, scores.cell_match) == (2 / 4, 1, 7 / 9)
    assert round(scores.teds, 4) == 0.8611
    assert scores.shifted_rows == (Shift(line=2, k=1, start=1),)
    assert scores.wrong_cells == ((2, 1, "moved"), (2, 2, "digits"))
    assert TableScores.from_dict(scores.to_dict()) == scores


def test_a_dropped_row_is_a_vertical_shift():
    scores = score_table(BUDGET, table("구분|수량|금액;B|20|800"))
    assert (scores.row_shifts, [shift.k for shift in scores.shifted_columns]) == (0, [-1] * 3)


def test_one_predicted_value_explains_one_truth_value():
    scores = score_table(table("5|5|x;5|y|z"), table("5||x;|y|5"))
    assert scores.numeric_errors == {"moved": 1, "missing": 1, "sign": 0, "digits": 0, "unit": 0}
    assert score_table(table("A|5|5"), table("A|5|")).row_shifts == 0


def test_a_miss_gets_no_credit_for_blank_cells():
    scores = score_table(table("a||;|1|"), NO_TABLE)
    similarities = (scores.teds, scores.teds_structure, scores.grits_topology, scores.grits_content)
    assert (scores.cell_match, scores.exact_structure, *similarities) == (0,) * 6


def test_blank_cells_do_not_lift_filled_cell_match():
    scores = score_table(table("a||;|1|"), table("||;||"))
    assert (scores.cell_match, scores.filled_cell_match) == (4 / 6, 0)


def test_padding_neither_mends_nor_worsens_a_ragged_row():
    short = score_table(BUDGET, table("구분|수량|금액;A|10;B|20|800"))
    assert (short.exact_structure, short.teds_structure) == (False, pytest.approx(11 / 12))
    long = score_table(BUDGET, table("구분|수량|금액;A|10|500|x;B|20|800"))
    assert (long.extra_cells, long.teds) == (1, pytest.approx(12 / 13))


def test_a_cell_that_was_not_written_matches_no_blank_one():
    ragged = table("a|b|c;1")
    assert score_table(table("a|b|c;1| | "), ragged).cell_match == 4 / 6
    assert score_table(ragged, ragged).cell_match == 1


def test_spurious_numbers():
    truth = read_tables("<tr><td colspan=2>1<td><td>x<td>")[0]
    scores = score_table(truth, table("1|1|2|3|y|4"))
    assert (scores.spurious_cells, scores.extra_cells) == (((0, 1), (0, 2), (0, 5)), 2)


def test_a_flagged_cell_counts_only_in_the_structure():
    truth = changed(table("5|1|2"), lambda cell: {"flags": ("picture",) * (cell.col == 0)})
    scores = score_table(truth, table("99|1|2"))
    assert (scores.numeric_cells, scores.flagged_cells, scores.spurious_numbers) == (2, 1, 0)
    assert (scores.cell_match, scores.teds, scores.grits_content) == (1, 1, 1)
    assert score_table(truth, table("1|2")).teds < 1


def test_a_parser_cannot_flag_its_own_cells():
    plain = table("구분|수량|금액;A|11|501;B|21|801")
    flagged = changed(plain, lambda _: {"flags": ("picture",)})
    assert score_table(BUDGET, flagged) == score_table(BUDGET, plain)


def test_grits_location():
    truth = changed(BUDGET, lambda c: {"box": Box(c.col, c.row, c.col + 1, c.row + 1)})
    halves = changed(truth, lambda c: {"box": c.box._replace(x1=c.col + 0.5)})
    located, unlocated = score_table(truth, halves), score_table(truth, BUDGET)
    assert (located.grits_location, total([unlocated]).grits_location) == (0.5, None)
    assert total([located, unlocated, score_table(BUDGET, halves)]).grits_location == 0.25


def test_a_pair_too_large_is_refused():
    large = Table(100, 70, tuple(Cell(row, col) for row in range(100) for col in range(70)))
    with pytest.raises(TooLargeError):
        score_table(large, large)


def test_a_frame_does_not_take_the_prediction_of_the_table_inside_it():
    frame, inner = Box(0, 0, 100, 100), Box(5, 5, 95, 95)
    assert match_page([frame, inner], [True, False], [frame], []).found == {1: 0}


def test_an_ignore_region_excuses_only_what_lies_in_it():
    region = Box(0, 0, 10, 10)
    assert match_page([], [], [region, Box(0, 0, 99, 99), None], [region]).extra == [1, 2]


def test_the_gate_and_the_report_know_every_metric():
    assert {*METRICS, *LABELS} <= MEASURES.keys()
