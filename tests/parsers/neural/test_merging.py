import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwpgt.parsers.neural.merging import merge_nodes


def every_tiling(owners):
    """Yield each way of filling the free (-1) nodes with rectangles."""
    if not (free := np.argwhere(owners < 0)).size:
        yield owners
        return
    row, col = free[0]
    for bottom, right in np.ndindex(*np.add(owners.shape, 1)):
        if (block := owners[row:bottom, col:right]).size and (block < 0).all():
            grown = owners.copy()
            grown[row:bottom, col:right] = owners.max() + 1
            yield from every_tiling(grown)


def score(owners, above, left):
    return above[1:][owners[1:] != owners[:-1]].sum() + left[:, 1:][np.diff(owners) != 0].sum()


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 10_000), st.floats(-2, 2))
def test_any_logits_give_cells_that_tile_the_whole_grid(n_rows, n_cols, seed, bias):
    tiling = merge_nodes(*np.random.default_rng(seed).normal(bias, 2, (2, n_rows, n_cols)))
    covered = np.zeros((n_rows, n_cols), int)
    for index, (row, col, bottom, right) in enumerate(tiling.blocks):
        covered[row:bottom, col:right] += 1
        assert (tiling.owners[row:bottom, col:right] == index).all()
    assert (covered == 1).all()
    assert tiling.blocks.tolist() == sorted(tiling.blocks.tolist())


def test_the_tiling_is_nearly_always_the_best_of_all():
    tilings = list(every_tiling(np.full((3, 3), -1)))
    n_best = 0
    for seed in range(30):
        logits = np.random.default_rng(seed).normal(0, 2, (2, 3, 3))
        best = max(score(owners, *logits) for owners in tilings)
        n_best += score(merge_nodes(*logits).owners, *logits) == pytest.approx(best)
    assert n_best >= 28


def test_one_doubtful_side_does_not_break_a_block():
    above, left = np.full((2, 3, 3), 5.0)
    above[1, :2] = -5, 1
    left[:2, 1] = -5
    assert merge_nodes(above, left).blocks[:2].tolist() == [[0, 0, 2, 2], [0, 2, 1, 3]]


def test_one_doubtful_side_does_not_swallow_a_sure_one():
    """Growing the first cell sideways first would cut off the tall cell beside it."""
    above, left = np.full((2, 2, 2), 5.0)
    left[0, 1], above[1, 1] = -0.5, -5
    assert merge_nodes(above, left).blocks.tolist() == [[0, 0, 1, 1], [0, 1, 2, 2], [1, 0, 2, 1]]
