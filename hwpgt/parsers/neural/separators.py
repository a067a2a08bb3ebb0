"""Propose every line that could part two rows or two columns.

There is a candidate at each rule, in each gap between words, and where crossing rules stop. Most
are wrong, and the split network chooses among them. Columns are the rows of the transposed image.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwpgt.errors import TooIntricateError
from hwpgt.parsers.neural.phrases import unbroken_boxes
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind
from hwpgt.table import Box

SAME_LINE_TH = 0.33
"""Lines closer than this are one. At 10 pt it is the 3 pt under which the truth joins two edges."""
# Large type does not make thin rows any less visible, so that distance grows only up to this size.
_MAX_TEXT_PX = 25
# The ends of a shorter rule are no sign of an edge.
_MIN_ENDING_RULE_TH = 2.5
# A gap is a dip in the count of words, to at most this share of the highest count within reach.
_MAX_DIP_SHARE = 0.5
_DIP_REACH_TH = 3
_MAX_GAPS = 400
_MAX_NODES = 80_000

Lines = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Separators:
    """The positions of a grid's lines, in rising order and with the outer ones included.

    A grid node is the space between four neighbouring lines.
    """

    ys: Lines
    xs: Lines

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns of nodes."""
        return len(self.ys) - 1, len(self.xs) - 1

    def box(self, row: int, col: int, row_end: int, col_end: int) -> Box:
        """Return the box around a block of nodes."""
        return Box(*map(float, (self.xs[col], self.ys[row], self.xs[col_end], self.ys[row_end])))


def propose_separators(primitives: Primitives) -> Separators | None:
    """Return the separator candidates, or None if the primitives cover no area."""
    runs = replace(primitives, words=unbroken_boxes(primitives)) if primitives.texts else primitives
    ys, xs = _propose_rows(primitives), _propose_rows(runs.transposed())
    if len(ys) * len(xs) > _MAX_NODES:
        raise TooIntricateError(f"its rules and gaps cross in over {_MAX_NODES:,} places")
    return Separators(ys, xs) if min(len(ys), len(xs)) >= 2 else None


def _propose_rows(primitives: Primitives) -> Lines:
    extent = primitives.row_extent()
    same_px = SAME_LINE_TH * min(primitives.text_px, _MAX_TEXT_PX)
    top, bottom = extent or (0, 0)
    ruled = _rule_lines(primitives, same_px)
    if bottom - top < 1:
        return np.zeros(0, np.float32)
    inner = np.concatenate([ruled, _gap_lines(primitives, ruled)])
    ends = _rule_end_lines(primitives, same_px)
    is_new = (np.abs(ends[:, None] - inner) > same_px).all(axis=1)
    inner = np.unique(np.concatenate([inner, ends[is_new]]).round(1))
    inner = inner[(inner > top + same_px) & (inner < bottom - same_px)]
    return np.array([top, *inner, bottom], np.float32)


def _rule_lines(primitives: Primitives, same_px: float) -> Lines:
    """Give one line to each group of rules at about one height, such as a double rule."""
    rules = primitives.horizontal
    weights = (rules[:, END] - rules[:, START]) * np.where(rules[:, KIND] == Kind.SHADE, 0.1, 1)
    return _clustered(rules[:, AT], weights, same_px)


def _rule_end_lines(primitives: Primitives, same_px: float) -> Lines:
    """Where crossing rules stop, there may be an edge that is not drawn."""
    ends = primitives.vertical[:, [START, END]]
    ends = ends[ends[:, 1] - ends[:, 0] > _MIN_ENDING_RULE_TH * primitives.text_px].ravel()
    return _clustered(ends, np.ones_like(ends), same_px)


def _clustered(positions: Lines, weights: NDArray[np.floating], same_px: float) -> Lines:
    order = np.argsort(positions)
    positions, weights = positions[order], weights[order]
    groups = np.cumsum(np.diff(positions, prepend=positions[:1]) > same_px)
    return (np.bincount(groups, weights * positions) / np.bincount(groups, weights)).astype("f4")


def _gap_lines(primitives: Primitives, ruled: Lines) -> Lines:
    """Give a line to each unruled stretch that fewer words cross than on either side of it."""
    # Shrunk a little, so that descenders and superscripts do not close a gap.
    trim = np.minimum(
        0.06 * primitives.text_px, (primitives.words[:, 3] - primitives.words[:, 1]) / 4
    )
    edges = np.concatenate([primitives.words[:, 1] + trim, primitives.words[:, 3] - trim])
    change = np.repeat([1, -1], len(primitives.words))
    order = np.lexsort((-change, edges))
    edges, change = edges[order], change[order]
    dips = np.flatnonzero((change[:-1] < 0) & (change[1:] > 0))
    starts, ends = edges[dips], edges[dips + 1]
    middles = (starts + ends) / 2
    reach = np.maximum((ends - starts) / 2, SAME_LINE_TH * primitives.text_px / 2)
    is_free = ~(np.abs(middles[:, None] - ruled) <= reach[:, None]).any(axis=1)
    counts = np.cumsum(change)
    n_crossing = counts[dips]
    # The spaces in a paragraph make many shallow dips.
    is_near = np.abs(middles[:, None] - edges) < _DIP_REACH_TH * primitives.text_px
    peaks = (is_near * counts).max(axis=1, initial=0)
    is_free &= (n_crossing <= 2) | (n_crossing <= _MAX_DIP_SHARE * peaks)
    clearest = np.lexsort((starts - ends, n_crossing))
    return np.asarray(middles[clearest[is_free[clearest]][:_MAX_GAPS]], np.float32)
