"""Describe each site of a lattice, and its four sides, to a `LatticeNet`."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from hwpgt.parsers.neural.preprocess import Marks
from hwpgt.parsers.neural.rules import AT, END, KIND, START, WEIGHT, Kind, Rules, TooIntricateError

# MERGED parsers.neural.lattice
# Every line that could part two rows or two columns: the rules, and the gaps between words.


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


# MERGED parsers.neural.networks
# Groups of rules that hang together.


ALONE = -1
TOUCH_PX = 3


def number_networks(across: Rules, down: Rules) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each rule's network. A shading edge, or a rule that meets no other, is ALONE."""
    touches = _reaches(across, down) & _reaches(down, across).T
    touches &= (across[:, KIND, None] != Kind.SHADE) & (down[:, KIND] != Kind.SHADE)
    numbers = np.where(touches.any(axis=1), np.arange(len(across)), ALONE)
    while True:
        crossing = np.where(touches, numbers[:, None], ALONE).max(axis=0, initial=ALONE)
        spread = np.where(touches, crossing, ALONE).max(axis=1, initial=ALONE)
        if (spread == numbers).all():
            return numbers, crossing
        numbers = spread


def _reaches(rules: Rules, crossing: Rules) -> NDArray[np.bool_]:
    start, end = rules[:, START, None] - TOUCH_PX, rules[:, END, None] + TOUCH_PX
    return np.asarray((start <= crossing[:, AT]) & (crossing[:, AT] <= end))


def are_enclosed(across: Rules, down: Rules) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each rule's network lies within another's outline, as a nested table's does."""
    of_across, of_down = number_networks(across, down)
    networks = np.unique(of_across[of_across != ALONE])
    outlines = np.array(
        [outline(across[of_across == one], down[of_down == one]) for one in networks]
    ).reshape(-1, 4)
    holds = (outlines[:, None, :2] < outlines[:, :2]) & (outlines[:, None, 2:] > outlines[:, 2:])
    enclosed = networks[holds.all(axis=2).any(axis=0)]
    return (of_across[:, None] == enclosed).any(axis=1), (of_down[:, None] == enclosed).any(axis=1)


def outline(across: Rules, down: Rules) -> tuple[float, float, float, float]:
    x0, y0 = across[:, START].min(), min(across[:, AT].min(), down[:, START].min() + TOUCH_PX)
    x1, y1 = across[:, END].max(), max(across[:, AT].max(), down[:, END].max() - TOUCH_PX)
    return float(x0), float(y0), float(x1), float(y1)


# MERGED parsers.neural.features
# Describe each site of a lattice, and its four sides, to a `LatticeNet`.


Floats = NDArray[np.float32]

N_FEATURES = 64
_FAR = 12.0
"""Text heights beyond which distances are not told apart."""
_NOWHERE_PX = 1e6


@dataclass(frozen=True, slots=True)
class Sites:
    features: NDArray[np.float16]
    """Rows × columns × N_FEATURES."""
    ruled_above: NDArray[np.bool_]
    ruled_left: NDArray[np.bool_]
    has_words: NDArray[np.bool_]


def describe_sites(marks: Marks, lattice: Lattice) -> Sites:
    enclosed = are_enclosed(marks.horizontal, marks.vertical)
    across, ruled_above, has_words = _describe_rows(marks, lattice.ys, lattice.xs, enclosed[0])
    down, ruled_left, _ = _describe_rows(marks.transposed(), lattice.xs, lattice.ys, enclosed[1])
    features = np.concatenate([across, down.transpose(0, 2, 1)]).transpose(1, 2, 0)
    return Sites(
        torch.from_numpy(features).half().contiguous().numpy(), ruled_above, ruled_left.T, has_words
    )


def _describe_rows(
    marks: Marks, ys: Lines, xs: Lines, is_enclosed: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]:
    """Half of the features: those of the sides above and below each site, and of its height."""
    text_px = marks.text_px
    ruled = _rule_cover(marks, ys, xs, is_enclosed)
    is_ruled = ruled[:3].max(axis=0) > 0.5
    at = np.broadcast_to(ys[:, None], is_ruled.shape)
    rule_above = np.maximum.accumulate(np.where(is_ruled, at, ys[0]))
    rule_below = np.minimum.accumulate(np.where(is_ruled, at, ys[-1])[::-1])[::-1]

    x0, y0, x1, y1 = marks.words.T
    in_column = _overlap(x0, x1, xs)
    in_row = _overlap(y0, y1, ys)
    widths, heights = np.diff(xs), np.diff(ys)
    is_in_column = in_column > np.minimum(0.1 * text_px, (x1 - x0)[:, None] / 2)
    depth = np.minimum(ys[:, None] - y0, y1 - ys[:, None]) / text_px
    crossing = np.clip(depth * 5, 0, 1) @ in_column
    text_above, text_below = _nearest_words(y0, y1, is_in_column, ys)
    up, down = at - text_above, text_below - at

    area = in_row.T @ in_column
    share = in_row / np.maximum(y1 - y0, 1)[:, None]

    def mean_of(values: Floats) -> Floats:
        return np.asarray((in_row.T * values) @ in_column / np.maximum(area, 1))

    def span(length_px: Floats) -> Floats:
        return np.asarray(np.log1p(np.clip(2 * length_px / text_px, 0, 2 * _FAR)) / 2)

    sides = [*ruled, crossing / widths, np.minimum(crossing / text_px, 1)]
    top_margin, bottom_margin = text_below - rule_above, rule_below - text_above
    site_top, site_bottom = down[:-1], up[1:]
    features = [
        *(side[:-1] for side in sides),
        *(side[1:] for side in sides),
        span(up[:-1]),
        span(site_top),
        span(site_bottom),
        span(down[1:]),
        span((up + down)[:-1]),
        np.clip((up + down)[:-1] / text_px, 0, 1.5),
        span(at[:-1] - rule_above[:-1]),
        span(rule_below[1:] - at[1:]),
        span(top_margin[:-1]),
        span(bottom_margin[1:]),
        # Whether the text is centred between its rules, and whether its edges line up.
        np.tanh((top_margin[:-1] - bottom_margin[1:]) / text_px) * (area > 0),
        np.tanh((site_top - site_bottom) / text_px) * (area > 0),
        np.broadcast_to(span(heights)[:, None], area.shape),
        area / (heights[:, None] * widths),
        span(mean_of(y1 - y0)) * 2,
        np.log1p(share.T @ is_in_column),
        *np.broadcast_to(_outermost(len(heights))[:, :, None], (2, *area.shape)),
    ]
    return (
        np.stack(features, dtype=np.float32),
        is_ruled[:-1],
        area > 0.1 * heights[:, None] * widths,
    )


def _outermost(n_rows: int) -> Floats:
    flags = np.zeros((2, n_rows), np.float32)
    flags[0, 0] = flags[1, -1] = 1
    return flags


def _overlap(starts: Floats, ends: Floats, lines: Lines) -> Floats:
    """Of each interval with each space between lines."""
    shared = np.minimum(ends[:, None], lines[1:]) - np.maximum(starts[:, None], lines[:-1])
    return np.asarray(np.maximum(shared, 0))


def _rule_cover(marks: Marks, ys: Lines, xs: Lines, is_enclosed: NDArray[np.bool_]) -> Floats:
    """How much of each side each kind of rule covers, then enclosed rules; then their weight."""
    rules = marks.horizontal
    if not len(rules):
        return np.zeros((len(Kind) + 2, len(ys), len(xs) - 1), np.float32)
    distance = np.abs(ys[:, None] - rules[:, AT])
    on_line = (distance == distance.min(axis=0)) & (distance <= 1.5 * SAME_LINE * marks.text_px)
    cover = _overlap(rules[:, START], rules[:, END], xs) / np.diff(xs)
    sorts = [*(rules[:, KIND] == kind for kind in Kind), is_enclosed]
    kinds = [np.minimum((on_line & is_sort) @ cover, 1) for is_sort in sorts]
    weight = np.log1p((on_line * rules[:, WEIGHT]) @ cover * 20 / marks.text_px)
    return np.stack([*kinds, weight], dtype=np.float32)


def _nearest_words(
    tops: Floats, bottoms: Floats, is_in_column: NDArray[np.bool_], ys: Lines
) -> tuple[Floats, Floats]:
    """For each line and column: the bottom of the last word above, and the top of the next."""
    words, columns = np.nonzero(is_in_column)
    next_line = np.searchsorted(ys, (tops + bottoms) / 2)[words]
    shape = len(ys) + 1, is_in_column.shape[1]
    lowest, highest = np.full(shape, -_NOWHERE_PX, "f4"), np.full(shape, _NOWHERE_PX, "f4")
    np.maximum.at(lowest, (next_line, columns), bottoms[words])
    np.minimum.at(highest, (next_line, columns), tops[words])
    return np.maximum.accumulate(lowest)[:-1], np.minimum.accumulate(highest[::-1])[::-1][1:]
