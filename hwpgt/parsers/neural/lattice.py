"""Every line that could part two rows or two columns: the rules, and the gaps between words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.marks import Marks
from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind, TooIntricateError

Lines = NDArray[np.float32]

# In text heights. At 10 pt this is the 3 pt under which two edges of a grid count as one.
SAME_LINE = 0.33
_MIN_TELLING_RULE = 2.5
_DIP_REACH = 3

# Large type does not make thin rows any less visible.
_MAX_TEXT_PX = 25
_MAX_DIP_LEVEL = 0.5
_MAX_GAPS = 400
_MAX_SITES = 80_000


@dataclass(frozen=True, slots=True)
class Lattice:
    """Rising positions, the outer lines included. A site is the space between four lines."""

    ys: Lines
    xs: Lines

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys) - 1, len(self.xs) - 1


def propose_lattice(marks: Marks) -> Lattice | None:
    """None if the marks cover no area."""
    ys, xs = _propose_rows(marks), _propose_rows(marks.transposed())
    if len(ys) * len(xs) > _MAX_SITES:
        raise TooIntricateError(f"its rules and gaps cross in over {_MAX_SITES:,} places")
    return Lattice(ys, xs) if min(len(ys), len(xs)) >= 2 else None


def _propose_rows(marks: Marks) -> Lines:
    extent = marks.row_extent()
    same_px = SAME_LINE * min(marks.text_px, _MAX_TEXT_PX)
    top, bottom = extent or (0, 0)
    ruled = _rule_lines(marks, same_px)
    if bottom - top < 1:
        return np.zeros(0, np.float32)
    inner = np.concatenate([ruled, _gap_lines(marks, ruled)])
    ends = _rule_end_lines(marks, same_px)
    is_new = (np.abs(ends[:, None] - inner) > same_px).all(axis=1)
    inner = np.unique(np.concatenate([inner, ends[is_new]]).round(1))
    inner = inner[(inner > top + same_px) & (inner < bottom - same_px)]
    return np.array([top, *inner, bottom], np.float32)


def _rule_lines(marks: Marks, same_px: float) -> Lines:
    """One line for each group of rules at about one height, such as the two of a double rule."""
    rules = marks.horizontal
    weights = (rules[:, END] - rules[:, START]) * np.where(rules[:, KIND] == Kind.SHADE, 0.1, 1)
    return _clustered(rules[:, AT], weights, same_px)


def _rule_end_lines(marks: Marks, same_px: float) -> Lines:
    """Where crossing rules stop, there may be an edge that is not drawn."""
    ends = marks.vertical[:, [START, END]]
    ends = ends[ends[:, 1] - ends[:, 0] > _MIN_TELLING_RULE * marks.text_px].ravel()
    return _clustered(ends, np.ones_like(ends), same_px)


def _clustered(positions: Lines, weights: NDArray[np.floating], same_px: float) -> Lines:
    order = np.argsort(positions)
    positions, weights = positions[order], weights[order]
    groups = np.cumsum(np.diff(positions, prepend=positions[:1]) > same_px)
    return (np.bincount(groups, weights * positions) / np.bincount(groups, weights)).astype("f4")


def _gap_lines(marks: Marks, ruled: Lines) -> Lines:
    """The middle of each stretch that fewer words cross than on either side, unless it is ruled."""
    # Shrunk a little, so that descenders and superscripts do not close a gap.
    trim = np.minimum(0.06 * marks.text_px, (marks.words[:, 3] - marks.words[:, 1]) / 4)
    edges = np.concatenate([marks.words[:, 1] + trim, marks.words[:, 3] - trim])
    change = np.repeat([1, -1], len(marks.words))
    order = np.lexsort((-change, edges))
    edges, change = edges[order], change[order]
    dips = np.flatnonzero((change[:-1] < 0) & (change[1:] > 0))
    starts, ends = edges[dips], edges[dips + 1]
    middles = (starts + ends) / 2
    reach = np.maximum((ends - starts) / 2, SAME_LINE * marks.text_px / 2)
    is_free = ~(np.abs(middles[:, None] - ruled) <= reach[:, None]).any(axis=1)
    counts = np.cumsum(change)
    n_crossing = counts[dips]
    # The spaces in a paragraph make many shallow dips.
    is_near = np.abs(middles[:, None] - edges) < _DIP_REACH * marks.text_px
    peaks = (is_near * counts).max(axis=1, initial=0)
    is_free &= (n_crossing <= 2) | (n_crossing <= _MAX_DIP_LEVEL * peaks)
    clearest = np.lexsort((starts - ends, n_crossing))
    return np.asarray(middles[clearest[is_free[clearest]][:_MAX_GAPS]], np.float32)
