import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwpgt.extraction.bros.extractor import widened, windows_of
from hwpgt.extraction.bros.inputs import MAX_PIECES_PER_WORD
from hwpgt.parsers.neural.rules import TooIntricateError


def lattice(n_rows, n_cols):
    corners = np.array([(5 * col, 2 * row) for row in range(n_rows) for col in range(n_cols)])
    return np.hstack([corners, corners + np.array([3, 1])]).astype(np.float32)


@settings(max_examples=80)
@given(
    st.integers(1, 60),
    st.integers(1, 60),
    st.integers(1, MAX_PIECES_PER_WORD),
    st.integers(62, 400),
)
def test_each_word_is_answered_for_once_and_no_window_is_too_long(n_rows, n_cols, most, room):
    boxes = lattice(n_rows, n_cols)[:500]
    noise = np.random.default_rng(room)
    boxes, counts = noise.permutation(boxes), noise.integers(1, most + 1, len(boxes))
    windows = windows_of(boxes, counts, room)
    owned = np.concatenate([window.words[window.is_own] for window in windows])
    assert sorted(owned) == list(range(len(boxes)))
    assert all(counts[window.words].sum() <= room for window in windows)
    assert all((np.diff(window.words) > 0).all() for window in windows)


def test_every_window_has_the_headers_and_the_lines_around_its_own():
    boxes = lattice(100, 6)
    windows = windows_of(boxes, np.ones(len(boxes), int), 120)
    assert len(windows) > 5
    for window in windows:
        own = window.words[window.is_own]
        around = range(max(own.min() - 6, 0), min(own.max() + 7, len(boxes)))
        assert {*range(12), *around} <= set(window.words.tolist())
        assert np.diff(np.unique(window.boxes_em[:, 1])).max() <= 2


@pytest.mark.parametrize(("n_cols", "n_head_rows"), [(30, 3), (64, 3), (100, 2)])
def test_a_wide_table_keeps_its_headers_and_the_line_above(n_cols, n_head_rows):
    boxes = lattice(40, n_cols)
    for window in windows_of(boxes, np.ones(len(boxes), int), widened(384, boxes)):
        above = window.words[window.is_own] - n_cols
        needed = {*range(n_head_rows * n_cols), *above[above >= 0].tolist()}
        assert needed <= set(window.words.tolist())


def test_a_table_too_wide_for_any_window_is_refused():
    with pytest.raises(TooIntricateError, match="over 100 words"):
        widened(384, lattice(40, 101))


def test_a_row_header_far_above_or_below_stays_in_view():
    values = lattice(60, 6) + np.array([6, 0, 6, 0], np.float32)
    boxes = np.vstack([values, [[0, 60, 3, 61]]])
    windows = windows_of(boxes, np.ones(len(boxes), int), 100)
    assert all(len(values) in window.words for window in windows)
