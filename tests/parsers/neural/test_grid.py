import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hwpgt.parsers.neural.grid import choose_separators, clear_of_words, merge_nodes
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.separators import Separators


def separators(n_rows, n_cols):
    return Separators(*(10 * np.arange(n + 1, dtype=np.float32) for n in (n_rows, n_cols)))


def spans(table):
    return [(cell.row, cell.col, cell.row_span, cell.col_span) for cell in table.cells]


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 10_000), st.floats(-2, 2))
def test_any_logits_give_cells_that_tile_the_whole_grid(n_rows, n_cols, seed, bias):
    logits = np.random.default_rng(seed).normal(bias, 2, (3, n_rows, n_cols))
    table = merge_nodes(separators(n_rows, n_cols), *logits)
    assert sum(cell.box.area for cell in table.cells) == 100 * n_rows * n_cols
    assert {cell.row for cell in table.cells} == set(range(table.n_rows))


def test_one_doubtful_side_does_not_break_a_block():
    above, left = np.full((2, 3, 3), 5.0)
    above[1, :2] = -5, 1
    left[:2, 1] = -5
    table = merge_nodes(separators(3, 3), above, left, np.zeros((3, 3)))
    assert spans(table)[:3] == [(0, 0, 2, 2), (0, 2, 1, 1), (1, 2, 1, 1)]


def test_a_line_that_parts_no_cells_leaves_the_grid():
    above, left = np.full((2, 2, 3), 5.0)
    left[:, 1] = -5
    table = merge_nodes(separators(2, 3), above, left, np.zeros((2, 3)))
    assert spans(table) == [(0, 0, 1, 1), (0, 1, 1, 1), (1, 0, 1, 1), (1, 1, 1, 1)]
    assert table.cells[0].box == (0, 0, 20, 10)


def test_lines_that_share_one_gap_are_weighed_together_and_one_is_kept():
    columns = np.array([0, -0.8, -0.6, -0.9, -9])
    assert choose_separators(separators(1, 5), np.zeros(1), columns, 10).xs.tolist() == [0, 20, 50]


def test_the_outer_lines_are_always_kept():
    chosen = choose_separators(separators(3, 2), np.array([-9, 9, -9]), np.array([-9, -9]), 10)
    assert (chosen.ys.tolist(), chosen.xs.tolist()) == ([0, 10, 30], [0, 20])


def test_an_unruled_line_is_moved_off_the_words_that_it_grazes():
    table = merge_nodes(separators(2, 1), *np.full((3, 2, 1), 5.0))
    words, no_rules = np.array([[1, 2, 9, 12], [1, 14, 9, 19]], "f4"), np.zeros((0, 5), "f4")
    assert clear_of_words(table, Primitives(words, no_rules, no_rules, 8)).cells[0].box.y1 == 13
    rule = np.array([[10, 0, 10, 1, 0]], "f4")
    assert clear_of_words(table, Primitives(words, rule, no_rules, 8)) == table
