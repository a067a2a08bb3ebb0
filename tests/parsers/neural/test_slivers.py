import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hwpgt.parsers.neural.merging import merge_nodes
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.separators import Separators
from hwpgt.parsers.neural.slivers import without_slivers


def settled(blocks, ys, xs, is_blank, upright=()):
    rules = np.array([[0, start, end, 1, 0] for start, end in upright], "f4").reshape(-1, 5)
    primitives = Primitives(np.zeros((0, 4), "f4"), rules[:0], rules, 23)
    lines = Separators(np.array(ys, "f4"), np.array(xs, "f4"))
    return without_slivers(np.array(blocks), lines, np.array(is_blank, bool), primitives)


def test_rules_that_nearly_line_up_are_one_line():
    staggered = [[0, 0, 1, 1], [0, 1, 1, 3], [1, 0, 2, 2], [1, 2, 2, 3]]
    blocks, lines = settled(staggered, [0, 50, 100], [0, 100, 112, 300], [0] * 4)
    assert blocks.tolist() == [[0, 0, 1, 1], [0, 1, 1, 2], [1, 0, 2, 1], [1, 1, 2, 2]]
    assert lines.xs.tolist() == [0, 106, 300]
    assert settled(staggered, [0, 50, 100], [0, 100, 130, 300], [0] * 4)[1].shape == (2, 3)


def test_a_blank_band_goes_beside_a_ruled_block_or_if_no_text_would_fit():
    rows = [[0, 0, 1, 1], [1, 0, 2, 1], [2, 0, 3, 1]], [0, 50, 90, 140], [0, 300]
    assert settled(*rows, [0, 1, 0], [(0, 50), (90, 140)])[1].ys.tolist() == [0, 70, 140]
    assert settled(*rows, [0, 1, 0], [(90, 140)])[1].ys.tolist() == [0, 70, 140]
    assert settled(*rows, [0, 0, 0], [(0, 50), (90, 140)])[1].shape == (3, 1)
    assert settled(*rows, [0, 1, 0], [(0, 140)])[1].shape == (3, 1)
    assert settled(*rows, [0, 1, 0])[1].shape == (3, 1)
    assert settled(rows[0], [0, 50, 70, 140], rows[2], [0, 1, 0])[1].shape == (2, 1)


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 10_000))
def test_what_is_left_tiles_the_grid_and_has_every_text(n_rows, n_cols, seed):
    rng = np.random.default_rng(seed)
    blocks = merge_nodes(*rng.normal(1, 2, (2, n_rows, n_cols))).blocks
    ys, xs = (np.cumsum(rng.choice([8, 40], n + 1)) for n in (n_rows, n_cols))
    is_blank = rng.random(len(blocks)) < 0.6
    blocks, lines = settled(blocks, ys, xs, is_blank)
    covered = np.zeros(lines.shape, int)
    for (row, col, bottom, right), blank in zip(blocks, is_blank, strict=True):
        covered[row:bottom, col:right] += 1
        assert blank or (row < bottom and col < right)
    assert covered.size
    assert (covered == 1).all()
