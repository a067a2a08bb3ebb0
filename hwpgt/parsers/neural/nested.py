"""Ruled grids that stand inside other rules without touching them: tables within tables."""

import numpy as np

from hwpgt.parsers.neural.marks import Marks
from hwpgt.parsers.neural.networks import ALONE, TOUCH_PX, number_networks, outline
from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind, Rules
from hwpgt.table import Box

# In text heights.
_MIN_TRACK = 0.8
_MIN_CROSSED_SHARE = 0.5


def enclosed_grids(marks: Marks) -> list[Box]:
    across, down = marks.horizontal, marks.vertical
    of_across, of_down = number_networks(across, down)
    track_px = _MIN_TRACK * marks.text_px
    found = []
    for network in np.unique(of_across[of_across != ALONE]):
        rows, cols = across[of_across == network], down[of_down == network]
        box = Box(*outline(rows, cols))
        others = down[(of_down != network) & (down[:, KIND] != Kind.SHADE)]
        is_grid = _is_divided(rows, box, track_px) and _is_divided(cols, box.transposed(), track_px)
        if is_grid and _is_flanked(others, box.transposed()):
            found.append(box)
    return found


def _is_divided(rules: Rules, box: Box, track_px: float) -> bool:
    is_inner = (rules[:, AT] > box.y0 + track_px) & (rules[:, AT] < box.y1 - track_px)
    lengths = rules[:, END] - rules[:, START]
    return bool((is_inner & (lengths > _MIN_CROSSED_SHARE * box.width)).any())


def _is_flanked(rules: Rules, box: Box) -> bool:
    """Whether a longer rule runs alongside: a side of the cell, or the frame, that holds it."""
    is_longer = (rules[:, START] < box.x0 - TOUCH_PX) & (rules[:, END] > box.x1 + TOUCH_PX)
    return bool((is_longer & ((rules[:, AT] < box.y0) | (rules[:, AT] > box.y1))).any())
