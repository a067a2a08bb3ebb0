"""Rules as arrays, and what their finders share.

A finder looks for horizontal rules, and is given the transposed image for the vertical ones.
Lengths with no unit are in text heights.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.line_image import Gray

Rules = NDArray[np.float32]
"""A row for each rule, with these columns:"""
AT, START, END, WEIGHT, KIND = range(5)

MAX_THICKNESS = 0.6
_MAX_CLUTTER = 0.1
_RAGGED_PX = 2
# What a rule ends on is no clutter.
_TIP_PX = 4


class TooIntricateError(ValueError):
    """The image would take too much time and memory, and is unlikely to be a table."""


class Kind(IntEnum):
    SOLID = 0
    DOTTED = 1
    SHADE = 2


@dataclass(frozen=True, slots=True)
class Lengths:
    shortest: float
    free: float
    """Enough for a stroke that has no letter attached."""
    certain: float
    longest_dash: float
    """A longer one might be the stroke of a letter."""


# The strokes of neighbouring letters join up sideways, but hardly ever up and down.
HORIZONTAL = Lengths(shortest=1.3, free=2.5, certain=9, longest_dash=np.inf)
VERTICAL = Lengths(shortest=1.15, free=2.2, certain=4.5, longest_dash=0.5)


def as_rules(boxes: NDArray[np.int32], kind: Kind) -> Rules:
    rules = np.zeros((len(boxes), 5), np.float32)
    rules[:, AT] = (boxes[:, 1] + boxes[:, 3]) / 2
    rules[:, START], rules[:, END], rules[:, KIND] = boxes[:, 0], boxes[:, 2], kind
    return rules


def stands_free(mask: Gray, box: list[int], reach_px: int) -> bool:
    """Whether little of a stroke has other ink just above or below its ragged edges."""
    x0, y0, x1, y1 = box
    along = slice(x0 + _TIP_PX, x1 - _TIP_PX)
    top, bottom = max(y0 - _RAGGED_PX, 0), y1 + _RAGGED_PX
    over = mask[max(top - reach_px, 0) : top, along].any(axis=0)
    under = mask[bottom : bottom + reach_px, along].any(axis=0)
    return bool(np.count_nonzero(over | under) <= _MAX_CLUTTER * np.size(over))
