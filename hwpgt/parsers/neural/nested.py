"""Ruled grids that stand inside other rules without touching them: tables within tables."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.marks import Marks
from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind, Rules
from hwpgt.table import Box

_TOUCH_PX = 3
# In text heights.
_MIN_TRACK = 0.8
_MIN_CROSSED_SHARE = 0.5


def enclosed_grids(marks: Marks) -> list[Box]:
    across, down = (
        rules[rules[:, KIND] != Kind.SHADE] for rules in (marks.horizontal, marks.vertical)
    )
    found = []
    for own_across, own_down in _networks(across, down):
        rows, cols = across[own_across], down[own_down]
        box = Box(
            *map(
                float,
                (rows[:, START].min(), rows[:, AT].min(), rows[:, END].max(), rows[:, AT].max()),
            )
        )
        track_px = _MIN_TRACK * marks.text_px
        is_grid = _is_divided(rows, box, track_px) and _is_divided(cols, _swapped(box), track_px)
        if is_grid and _is_flanked(down[~own_down], _swapped(box)):
            found.append(box)
    return found


def _networks(across: Rules, down: Rules) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """The groups of rules that hang together."""
    touches = _reaches(across, down) & _reaches(down, across).T
    is_left = touches.any(axis=1)
    while is_left.any():
        own = np.arange(len(across)) == is_left.argmax()
        while (wider := touches[:, touches[own].any(axis=0)].any(axis=1)).sum() > own.sum():
            own = wider
        is_left &= ~own
        yield own, np.asarray(touches[own].any(axis=0))


def _reaches(rules: Rules, crossing: Rules) -> NDArray[np.bool_]:
    start, end = rules[:, START, None] - _TOUCH_PX, rules[:, END, None] + _TOUCH_PX
    return np.asarray((start <= crossing[:, AT]) & (crossing[:, AT] <= end))


def _swapped(box: Box) -> Box:
    return Box(box.y0, box.x0, box.y1, box.x1)


def _is_divided(rules: Rules, box: Box, track_px: float) -> bool:
    is_inner = (rules[:, AT] > box.y0 + track_px) & (rules[:, AT] < box.y1 - track_px)
    lengths = rules[:, END] - rules[:, START]
    return bool((is_inner & (lengths > _MIN_CROSSED_SHARE * box.width)).any())


def _is_flanked(rules: Rules, box: Box) -> bool:
    """Whether a longer rule runs alongside: a side of the cell, or the frame, that holds it."""
    is_longer = (rules[:, START] < box.x0 - _TOUCH_PX) & (rules[:, END] > box.x1 + _TOUCH_PX)
    return bool((is_longer & ((rules[:, AT] < box.y0) | (rules[:, AT] > box.y1))).any())
