"""The visible grid: the rows and columns that a reader of the page can know of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.styles import BorderFill
from hwpgt.table import Box, Cell, Table
from hwpgt.truth.colors import Rgb
from hwpgt.truth.edges import Edges, Span, drawn_edges
from hwpgt.truth.failure import VerificationError
from hwpgt.truth.undrawn_lines import Occupant, join_undrawn_lines

MIN_TRACK_PT = 3.0
"""Grid edges nearer than this are one."""
SAME_EDGE_DIGITS = 2


class ShownCell(NamedTuple):
    cell: Cell
    """With the text and flags that show. Its address is not used."""
    box_pt: Box
    border_fill: BorderFill
    words_pt: Box | None = None
    """Round its words, where they are known."""

    @property
    def is_blank(self) -> bool:
        return not (self.cell.text or self.cell.flags)

    @property
    def content_pt(self) -> Box:
        """What a flag stands for may be anywhere in the cell."""
        return self.words_pt if self.words_pt and not self.cell.flags else self.box_pt


@dataclass(frozen=True)
class VisibleGrid:
    table: Table
    """Its cells' boxes are in points."""
    sources: tuple[int, ...]
    """For each of the table's cells, its index among the cells given."""
    box_pt: Box
    shows_anything: bool
    ruled_across: NDArray[np.bool_]
    """n_rows + 1 by n_cols: whether a rule is drawn above that slot."""
    ruled_down: NDArray[np.bool_]
    """n_cols + 1 by n_rows: whether a rule is drawn left of that slot."""


class _Axis(NamedTuple):
    lines_pt: list[float]
    spans: list[Span]
    """Each cell's first and last line; they are equal if the cell has vanished."""
    line_of: list[int]
    """The number that each of its original lines has now."""

    @property
    def kept(self) -> list[int]:
        """The original tracks that are left."""
        return [track for track, (start, end) in enumerate(pairwise(self.line_of)) if start < end]

    def thinned(self, lines_pt: list[float], line_of: Sequence[int]) -> "_Axis":
        spans = [(line_of[start], line_of[end]) for start, end in self.spans]
        return _Axis(lines_pt, spans, [line_of[line] for line in self.line_of])

    def shown_lines(self, own: Edges) -> list[bool]:
        return [bool(line.any()) for line in _merge_lines(own.shown, self.line_of)]


def visible_grid(cells: Sequence[ShownCell], background: Rgb) -> VisibleGrid:
    filled = [not cell.is_blank for cell in cells]
    rows = _merge_near_edges([(cell.box_pt.y0, cell.box_pt.y1) for cell in cells], filled)
    cols = _merge_near_edges([(cell.box_pt.x0, cell.box_pt.x1) for cell in cells], filled)
    looks = [cell.border_fill for cell in cells]
    across, down = drawn_edges(looks, rows.spans, cols.spans, background)
    shows_anything = bool(any(filled) or across.shown.any() or down.shown.any())
    # A spacer that an undrawn line runs through is seen to be one only when that line has gone.
    while True:
        rows = _drop_spacers(rows, filled, across, down)
        cols = _drop_spacers(cols, filled, down, across)
        surviving = {
            index: cells[index]
            for index, (row, col) in enumerate(zip(rows.spans, cols.spans, strict=True))
            if row[0] < row[1] and col[0] < col[1]
        }
        joined = (
            _without_undrawn(rows, surviving, across, 1),
            _without_undrawn(cols, surviving, down, 0),
        )
        if joined == (rows, cols):
            break
        rows, cols = joined
    placed = sorted(
        ((rows.spans[index], cols.spans[index], index) for index in surviving),
        key=lambda place: (place[0][0], place[1][0]),
    )
    xs, ys = cols.lines_pt, rows.lines_pt
    visible = tuple(
        replace(
            cells[index].cell,
            row=top,
            col=left,
            row_span=bottom - top,
            col_span=right - left,
            box=Box(xs[left], ys[top], xs[right], ys[bottom]),
        )
        for (top, bottom), (left, right), index in placed
    )
    try:
        table = Table(len(ys) - 1, len(xs) - 1, visible)
    except ValueError as error:
        raise VerificationError("not_a_grid", str(error)) from error
    return VisibleGrid(
        table,
        tuple(index for _, _, index in placed),
        Box(xs[0], ys[0], xs[-1], ys[-1]),
        shows_anything,
        _merge_lines(across.ruled, rows.line_of)[:, cols.kept],
        _merge_lines(down.ruled, cols.line_of)[:, rows.kept],
    )


def _merge_near_edges(extents: Sequence[tuple[float, float]], filled: Sequence[bool]) -> _Axis:
    """Edges join up in a chain, but never so as to close a cell that has content or real size."""
    rounded = [(round(lo, SAME_EDGE_DIGITS), round(hi, SAME_EDGE_DIGITS)) for lo, hi in extents]
    latest_start: dict[float, float] = {}
    for (start, end), has_content in zip(rounded, filled, strict=True):
        if has_content and end <= start:
            raise VerificationError("not_a_grid", "a cell with content has no size")
        if has_content or end - start >= MIN_TRACK_PT:
            latest_start[end] = max(start, latest_start.get(end, start))
    groups: list[list[float]] = []
    for edge in sorted({edge for extent in rounded for edge in extent}):
        near = bool(groups) and round(edge - groups[-1][-1], SAME_EDGE_DIGITS) < MIN_TRACK_PT
        if near and latest_start.get(edge, -np.inf) < groups[-1][0]:
            groups[-1].append(edge)
        else:
            groups.append([edge])
    if len(groups) == 1:
        # A table that is only a line still has one track.
        first, last = groups[0][0], groups[0][-1]
        spans = [(0, int(start == first < end)) for start, end in rounded]
        return _Axis([first, last], spans, [0, 1])
    line_of = {edge: line for line, group in enumerate(groups) for edge in group}
    lines_pt = [(group[0] + group[-1]) / 2 for group in groups]
    lines_pt[0], lines_pt[-1] = groups[0][0], groups[-1][-1]
    spans = [(line_of[start], line_of[end]) for start, end in rounded]
    return _Axis(lines_pt, spans, list(range(len(groups))))


def _drop_spacers(axis: _Axis, filled: Sequence[bool], own: Edges, crossing: Edges) -> _Axis:
    """The axis without its blank tracks that nothing marks off from a neighbour."""
    n_tracks = len(axis.lines_pt) - 1
    # For each line, the latest start of a cell that ends on it: any cell, and one with content.
    last_any, last_filled = [-1] * (n_tracks + 1), [-1] * (n_tracks + 1)
    starts_filled = [False] * (n_tracks + 1)
    for (start, end), has_content in zip(axis.spans, filled, strict=True):
        if start < end:
            last_any[end] = max(last_any[end], start)
        if has_content:
            last_filled[end] = max(last_filled[end], start)
            starts_filled[start] = True
    shown = axis.shown_lines(own)
    flanked = [bool(track.any()) for track in crossing.shown.T[axis.kept]]

    lines_pt, line_of = [axis.lines_pt[0]], [0]
    first = 0
    for track in range(n_tracks):
        end, end_pt = track + 1, axis.lines_pt[track + 1]
        is_first, is_last = first == 0, end == n_tracks
        blank = last_filled[end] < first <= last_any[end]
        # At the table's rim, rules or fills that run on through the track close it off too.
        opens = any(shown[first:end]) or (is_first and flanked[track])
        closes = shown[end] or (is_last and flanked[track])
        if not blank or (opens and closes) or (is_first and is_last):
            lines_pt.append(end_pt)
            first = end
        else:
            # The track's two lines become one. It goes where something holds it, or else inwards.
            holds_start = _hold(opens, any(starts_filled[first:end]), is_first, is_last)
            holds_end = _hold(closes, last_filled[end] >= 0, is_last, is_first)
            if holds_end > holds_start:
                lines_pt[-1] = end_pt
            elif holds_end == holds_start:
                lines_pt[-1] = (lines_pt[-1] + end_pt) / 2
        line_of.append(len(lines_pt) - 1)
    return axis.thinned(lines_pt, line_of)


def _without_undrawn(
    axis: _Axis, cells: Mapping[int, ShownCell], own: Edges, coordinate: int
) -> _Axis:
    """`coordinate` is 0 for columns and 1 for rows."""
    occupants = []
    for index, cell in cells.items():
        extent_pt = cell.content_pt[coordinate], cell.content_pt[coordinate + 2]
        occupants.append(Occupant(axis.spans[index], None if cell.is_blank else extent_pt))
    return axis.thinned(*join_undrawn_lines(axis.lines_pt, axis.shown_lines(own), occupants))


def _hold(is_shown: bool, bounds_content: bool, is_rim: bool, faces_rim: bool) -> tuple[bool, ...]:
    """How firmly a line stays in place. The outline must not close in over any content."""
    return is_rim and bounds_content, is_shown, bounds_content, faces_rim


def _merge_lines(ruled: NDArray[np.bool_], line_of: Sequence[int]) -> NDArray[np.bool_]:
    merged = np.zeros((line_of[-1] + 1, ruled.shape[1]), np.bool_)
    np.logical_or.at(merged, list(line_of), ruled)
    return merged
