"""Finding a corrected grid's lines on the picture. A reviewer gives text and spans, but no boxes.

Words that both labels have are anchors: each line lies between the anchors of the cells before it
and those of the cells after it. In such a gap the old label's lines are tried first, and then the
rules that the picture shows.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import inf, isfinite
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.table import Box, Cell, Table, Word

MIN_RULE_CONTRAST_LEVEL = 40
MIN_RULE_SHARE = 0.7
"""A rule is dark along this share of the table."""
MAX_RULE_PX = 8


class Lines(NamedTuple):
    """A level grid's lines, the outer ones too."""

    ys_px: Sequence[float]
    xs_px: Sequence[float]

    def box(self, cell: Cell) -> Box:
        ys, xs = self
        return Box(xs[cell.col], ys[cell.row], xs[cell.cols.stop], ys[cell.rows.stop])


class _Anchor(NamedTuple):
    """A word along one axis: its cell's rows or columns, and its own extent."""

    tracks: range
    start_px: float
    end_px: float


def lines_of(table: Table) -> Lines:
    """Return the lines of a level table whose cells all have boxes."""
    boxes = [(cell, cell.box) for cell in table.cells if cell.box]
    return Lines(
        _edges([_Anchor(cell.rows, box.y0, box.y1) for cell, box in boxes]),
        _edges([_Anchor(cell.cols, box.x0, box.x1) for cell, box in boxes]),
    )


def _edges(cells: Sequence[_Anchor]) -> list[float]:
    edges = defaultdict(list)
    for tracks, start, end in cells:
        edges[tracks.start].append(start)
        edges[tracks.stop].append(end)
    known = sorted(edges)
    found = np.interp(range(known[-1] + 1), known, [median(edges[line]) for line in known])
    return [float(line) for line in found]


def locate(new: Table, old: Lines, words: Sequence[Word], gray: NDArray[np.uint8]) -> Lines | None:
    """Return the new grid's lines, or None if the picture and the old label do not settle them."""
    across, down = _anchors(new, words)
    x0, y0, x1, y1 = (
        max(round(side), 0) for side in (old.xs_px[0], old.ys_px[0], old.xs_px[-1], old.ys_px[-1])
    )
    ys = _place(new.n_rows, across, old.ys_px, _rules(gray[:, x0 : x1 + 1]))
    xs = _place(new.n_cols, down, old.xs_px, _rules(gray[y0 : y1 + 1].T))
    return Lines(ys, xs) if ys and xs else None


def _anchors(new: Table, words: Sequence[Word]) -> tuple[list[_Anchor], list[_Anchor]]:
    """A text that both labels have equally often is paired in its order along each axis."""
    boxes, cells = defaultdict(list), defaultdict(list)
    for word in words:
        boxes[word.text].append(word.box)
    for cell in new.cells:
        for text in cell.text.split():
            cells[text].append(cell)
    across, down = [], []
    for text, own in cells.items():
        if len(own) == len(boxes[text]):
            rows = sorted((cell.rows for cell in own), key=lambda rows: rows.start + rows.stop)
            cols = sorted((cell.cols for cell in own), key=lambda cols: cols.start + cols.stop)
            heights = sorted(((box.y0, box.y1) for box in boxes[text]), key=sum)
            widths = sorted(((box.x0, box.x1) for box in boxes[text]), key=sum)
            across += [_Anchor(tracks, *at) for tracks, at in zip(rows, heights, strict=True)]
            down += [_Anchor(tracks, *at) for tracks, at in zip(cols, widths, strict=True)]
    return across, down


def _rules(gray: NDArray[np.uint8]) -> list[float]:
    """Find the thin dark lines that run across these pixels."""
    if not gray.size:
        return []
    levels = np.quantile(gray, MIN_RULE_SHARE, axis=1)
    padded = np.pad(levels, MAX_RULE_PX, mode="edge")
    beside = np.minimum(padded[: -2 * MAX_RULE_PX], padded[2 * MAX_RULE_PX :])
    is_dark = levels < beside - MIN_RULE_CONTRAST_LEVEL
    runs = np.flatnonzero(np.diff(is_dark, prepend=False, append=False)).reshape(-1, 2)
    return [float(middle) for middle in runs.mean(axis=1)]


class _Gap(NamedTuple):
    """Where one line may lie."""

    low_px: float
    high_px: float
    """These are the middles of the nearest anchors, since the boxes of words may touch."""
    middle_px: float | None


def _place(
    n_tracks: int, anchors: Sequence[_Anchor], old: Sequence[float], rules: Sequence[float]
) -> Sequence[float] | None:
    lines: list[float] = []
    for gaps in _overlapping(_gaps(n_tracks, anchors)):
        if not (found := _fill(gaps, old, rules)):
            # Text that was moved between cells contradicts the anchors, and moves no line.
            return old if len(old) == n_tracks + 1 else None
        lines += found
    return lines if lines == sorted(set(lines)) else None


def _gaps(n_tracks: int, anchors: Sequence[_Anchor]) -> list[_Gap]:
    before, after = [(-inf, -inf)] * (n_tracks + 1), [(inf, inf)] * (n_tracks + 1)
    for tracks, start, end in anchors:
        middle = (start + end) / 2
        (low, last), (high, first) = before[tracks.stop], after[tracks.start]
        before[tracks.stop] = max(low, middle), max(last, end)
        after[tracks.start] = min(high, middle), min(first, start)
    afterwards = reversed(list(accumulate(reversed(after), min)))
    gaps = []
    for (low, end), (high, start) in zip(accumulate(before, max), afterwards, strict=True):
        edges = list(filter(isfinite, (end, start)))
        gaps.append(_Gap(low, high, fmean(edges) if edges else None))
    return gaps


def _overlapping(gaps: Sequence[_Gap]) -> Iterator[list[_Gap]]:
    """Group the lines that no anchor parts, as those on either side of a blank row."""
    group = [gaps[0]]
    for gap in gaps[1:]:
        if gap.low_px >= group[-1].high_px:
            yield group
            group = []
        group.append(gap)
    yield group


def _fill(gaps: Sequence[_Gap], old: Sequence[float], rules: Sequence[float]) -> list[float] | None:
    low, high = gaps[0].low_px, gaps[-1].high_px
    old, rules = ([at for at in lines if low < at < high] for lines in (old, rules))
    new_rules = [rule for rule in rules if all(abs(rule - at) > MAX_RULE_PX for at in old)]
    for lines in (old, sorted([*old, *new_rules]), rules):
        if len(lines) == len(gaps) and all(
            gap.low_px < at < gap.high_px for gap, at in zip(gaps, lines, strict=True)
        ):
            return list(lines)
    if len(gaps) > 1 or low >= high or (middle := gaps[0].middle_px) is None:
        return None
    ruled = [at for at in old if any(abs(rule - at) <= MAX_RULE_PX for rule in rules)]
    return [min(ruled or rules or old or [middle], key=lambda at: abs(at - middle))]
