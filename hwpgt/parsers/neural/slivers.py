"""Take out of a grid the rows and columns that a reader would not count, as the truth does.

Two rules that nearly line up are one line, and a blank band beside a ruled block is no row.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import END, KIND, START, Kind
from hwpgt.parsers.neural.separators import Lines, Separators

# At 10 pt these are 6 pt and 24 pt. Larger type does not make them larger.
_MAX_SLIVER_TH = 0.72
_MAX_BAND_TH = 2.9
_MAX_TEXT_PX = 24

_Blocks = NDArray[np.intp]


def without_slivers(
    blocks: _Blocks, separators: Separators, is_blank: NDArray[np.bool_], primitives: Primitives
) -> tuple[_Blocks, Separators]:
    """Renumber the cells' blocks by the lines that are left. A cell that is gone has no area."""
    text_px = min(primitives.text_px, _MAX_TEXT_PX)
    rules = primitives.vertical[primitives.vertical[:, KIND] != Kind.SHADE]

    def is_open_band(ys: Lines) -> NDArray[np.bool_]:
        def n_crossing(at: Lines) -> NDArray[np.intp]:
            crosses = (rules[:, START] < at[:, None]) & (rules[:, END] > at[:, None])
            return np.asarray(crosses.sum(axis=1))

        is_open = (n_crossing((ys[:-1] + ys[1:]) / 2) == 0) & (np.diff(ys) < _MAX_BAND_TH * text_px)
        reach_px = _MAX_SLIVER_TH * text_px
        is_flanked = (n_crossing(ys[:-1] - reach_px) > 0) | (n_crossing(ys[1:] + reach_px) > 0)
        # One that could not hold a line of text is a double rule.
        return np.asarray(is_open & (is_flanked | (np.diff(ys) < text_px)))

    blocks, kept = blocks.copy(), []
    for axis, lines in enumerate((separators.ys, separators.xs)):
        used, ends = np.unique(blocks[:, axis::2], return_inverse=True)
        lines, ends = lines[used], ends.reshape(-1, 2)
        is_gone = np.diff(lines) <= _MAX_SLIVER_TH * text_px
        if axis == 0:
            is_gone |= is_open_band(lines)
        # Each cell with text keeps at least one of its tracks.
        left = np.append(0, np.cumsum(~is_gone))
        is_gone[ends[~is_blank & (left[ends[:, 0]] == left[ends[:, 1]]), 0]] = False
        is_gone[0] &= not is_gone.all()
        numbers = np.append(0, np.cumsum(~is_gone))
        merged = np.bincount(numbers, lines) / np.bincount(numbers)
        merged[[0, -1]] = lines[[0, -1]]
        blocks[:, axis::2] = numbers[ends]
        kept.append(merged.astype(np.float32))
    return blocks, Separators(*kept)
