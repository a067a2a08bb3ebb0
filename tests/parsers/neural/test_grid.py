from types import SimpleNamespace

import numpy as np
import pytest

from hwpgt.parsers.neural.grid import clear_of_words, infer_grids
from hwpgt.parsers.neural.nodes import NodeLogits
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.separators import Separators

NO_RULES = np.zeros((0, 5), "f4")
SURE = 11.0


def network(answer):
    """`answer` gives, for a grid's shape, the logits that are not to be sure of a plain grid."""

    def logits(shape):
        n_rows, n_cols = shape
        yes, no = np.full(shape, SURE), np.full(shape, -SURE)
        plain = NodeLogits(yes, yes, no, np.full(n_rows, SURE), np.full(n_cols, SURE), no, no)
        return plain._replace(**{name: np.array(value) for name, value in answer(shape).items()})

    return SimpleNamespace(predict=lambda grids: [logits(one.has_words.shape) for one in grids])


def grid_of(shape, split=None, merge=lambda _: {}, rules=NO_RULES, step=40):
    """Each node of the candidates has a word in its middle."""
    ys, xs = (step * np.arange(n + 1, dtype="f4") for n in shape)
    words = np.array([[x + 2, y + 2, x + 8, y + 8] for y in ys[:-1] for x in xs[:-1]], "f4")
    table = Primitives(words, np.array(rules, "f4"), NO_RULES, 10), Separators(ys, xs)
    return infer_grids([table], network(lambda _: split or {}), network(merge))[0]


def shape_of(grid):
    return grid.table.n_rows, grid.table.n_cols


def test_a_line_that_parts_no_cells_leaves_the_grid():
    grid = grid_of((2, 3), merge=lambda _: {"cut_left": [[5, -5, 5]] * 2})
    assert shape_of(grid) == (2, 2)
    assert grid.table.cells[0].box == (0, 0, 80, 40)


def test_lines_that_share_one_gap_are_weighed_together_and_one_is_kept():
    grid = grid_of((1, 5), {"column_lines": [0, -0.8, -0.6, -0.9, -9]}, step=10)
    assert [cell.box.x0 for cell in grid.table.cells] == [0, 20]


@pytest.mark.parametrize(("second", "spans"), [(-1.0, [2, 3]), (-4.0, [5])])
def test_sides_that_share_the_gap_between_two_headings_are_weighed_together(second, spans):
    ys, xs = np.array([0, 40, 80], "f4"), 40 * np.arange(6, dtype="f4")
    corners = [(xs[1], 0), (xs[3], 0), *((x, 40) for x in xs[:-1])]
    words = np.array([[x + 2, y + 2, x + 8, y + 8] for x, y in corners], "f4")
    merge = network(lambda _: {"cut_left": [[0, -0.5, -0.4, second, -0.5], [SURE] * 5]})
    table = Primitives(words, NO_RULES, NO_RULES, 10), Separators(ys, xs)
    [grid] = infer_grids([table], network(lambda _: {}), merge)
    assert [cell.col_span for cell in grid.table.cells_by_row()[0]] == spans


def test_the_outer_lines_are_always_kept():
    grid = grid_of((3, 2), {"row_lines": [-9, 9, -9], "column_lines": [-9, -9]})
    assert [cell.box for cell in grid.table.cells] == [(0, 0, 80, 40), (0, 40, 80, 120)]


def test_a_doubtful_line_is_kept_if_the_grid_without_it_lacks_one():
    def merge(shape):
        return {"lacks_row": np.full(shape, 4.0)} if shape[0] < 3 else {}

    assert shape_of(grid_of((3, 2), {"row_lines": [0, 9, -1]})) == (2, 2)
    assert shape_of(grid_of((3, 2), {"row_lines": [0, 9, -1]}, merge)) == (3, 2)
    assert shape_of(grid_of((3, 2), {"row_lines": [0, 9, -9]}, merge)) == (2, 2)


def test_like_lines_that_are_needless_go_together():
    def merge(shape):
        return {"row_lines": np.full(shape[0], -2.0)}

    assert shape_of(grid_of((9, 2), {"row_lines": [1.0] * 9}, merge)) == (1, 2)


def test_a_drawn_rule_between_two_texts_parts_them_whatever_the_networks_say():
    def merge(shape):
        return {"cut_above": np.full(shape, -SURE)}

    unruled = {"row_lines": [0, -SURE]}
    assert shape_of(grid_of((2, 3), unruled, merge)) == (1, 3)
    assert shape_of(grid_of((2, 3), unruled, merge, [[40, 0, 120, 1, 0]])) == (2, 3)
    underline = [[40, 30, 70, 1, 0], [0, 0, 120, 1, 0]]
    assert shape_of(grid_of((2, 3), unruled, merge, underline)) == (1, 3)


def test_a_doubtful_line_puts_the_cells_after_it_in_doubt_and_not_those_before():
    doubts = grid_of((4, 1), {"row_lines": [0, SURE, SURE, 0.5]}).doubts.max(axis=1)
    assert (doubts[:2] < 0.01).all()
    assert (doubts[2:] > 0.3).all()


def test_an_unruled_line_is_moved_off_the_words_that_it_grazes():
    table = grid_of((2, 1), step=10).table
    words = np.array([[1, 2, 9, 12], [1, 14, 9, 19]], "f4")
    assert clear_of_words(table, Primitives(words, NO_RULES, NO_RULES, 8)).cells[0].box.y1 == 13
    rule = np.array([[10, 0, 10, 1, 0]], "f4")
    assert clear_of_words(table, Primitives(words, rule, NO_RULES, 8)) == table
