"""The visible grid: the rows and columns that someone who sees the page can know of.

A track is a row or a column, and a line is an edge between tracks. `visible_grid` takes four steps:

1. It merges edges that lie too near each other to leave a track between them.
2. It works out which edges show, as a rule or as a change of fill.
3. It drops spacers: blank tracks that nothing marks off from a neighbour.
4. It joins undrawn lines to their neighbours. A title row often ends its cells where no column
   does, which would give every value to the right of it an address that nothing shows.

It repeats the last two until nothing changes.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, pairwise
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.styles import Border, BorderFill
from hwpgt.pdf.colors import MAX_HIDDEN_CONTRAST, Rgb, rgb
from hwpgt.table import Box, Cell, Role, Table
from hwpgt.truth.claims import VerificationError
from hwpgt.truth.letters import fill_rgb

MIN_TRACK_PT = 3.0
"""Grid edges nearer than this are one."""
SAME_EDGE_DIGITS = 2


class ShownCell(NamedTuple):
    cell: Cell
    """The cell has the text and flags that show. Its address is not used."""
    box_pt: Box
    border_fill: BorderFill
    words_pt: Box | None = None
    """This is the box round the cell's words, where they are known."""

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
    """This gives each of the table's cells its index among the cells given."""
    box_pt: Box
    shows_anything: bool
    ruled_across: NDArray[np.bool_]
    """This mask of n_rows + 1 by n_cols says whether a rule is drawn above each slot."""
    ruled_down: NDArray[np.bool_]
    """This mask of n_cols + 1 by n_rows says whether a rule is drawn left of each slot."""


Span = tuple[int, int]
"""A span is the pair of grid lines on which a cell starts and ends."""


class Edges(NamedTuple):
    """Masks with a row for each line of one direction, and a column for each track crossed."""

    ruled: NDArray[np.bool_]
    shown: NDArray[np.bool_]
    stroked: NDArray[np.bool_]
    """The document has a border there, whether or not it shows."""


class Axis(NamedTuple):
    """The lines of one direction, as the steps so far have left them."""

    lines_pt: list[float]
    spans: list[Span]
    """These are each cell's first and last line, which are equal if the cell has vanished."""
    line_of: list[int]
    """This gives the number that each of the original lines has now."""

    @property
    def kept(self) -> list[int]:
        """These are the original tracks that are left."""
        return [track for track, (start, end) in enumerate(pairwise(self.line_of)) if start < end]

    def thinned(self, lines_pt: list[float], line_of: Sequence[int]) -> "Axis":
        spans = [(line_of[start], line_of[end]) for start, end in self.spans]
        return Axis(lines_pt, spans, [line_of[line] for line in self.line_of])

    def shown_lines(self, own: Edges) -> list[bool]:
        return [bool(line.any()) for line in _merge_lines(own.shown, self.line_of)]


class DrawnLines(NamedTuple):
    """The author's lines, once near ones are merged, and what the page shows of them."""

    rows: Axis
    cols: Axis
    across: Edges
    down: Edges


def drawn_lines_of(
    cells: Sequence[ShownCell], background: Rgb, holds_rules: bool = False
) -> DrawnLines:
    """With `holds_rules`, an edge that has no border neither moves a rule nor joins two."""
    filled = [not cell.is_blank for cell in cells]
    looks = [cell.border_fill for cell in cells]
    ys, xs = ([(c.box_pt[at], c.box_pt[at + 2]) for c in cells] for at in (1, 0))
    level = [(look.top, look.bottom) for look in looks if holds_rules]
    upright = [(look.left, look.right) for look in looks if holds_rules]
    rows, cols = _merge_near_edges(ys, filled, level), _merge_near_edges(xs, filled, upright)
    return DrawnLines(rows, cols, *_drawn_edges(looks, rows.spans, cols.spans, background))


def visible_grid(cells: Sequence[ShownCell], background: Rgb) -> VisibleGrid:
    filled = [not cell.is_blank for cell in cells]
    rows, cols, across, down = drawn_lines_of(cells, background)
    shows_anything = bool(any(filled) or across.shown.any() or down.shown.any())
    # A spacer that an undrawn line runs through is seen to be one only when that line has gone.
    while True:
        rows = _drop_spacers(rows, cells, across, down, 1)
        cols = _drop_spacers(cols, cells, down, across, 0)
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
        placed_cell(
            cells[index].cell,
            (top, bottom),
            (left, right),
            Box(xs[left], ys[top], xs[right], ys[bottom]),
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


def placed_cell(content: Cell, rows: Span, cols: Span, box: Box, role: Role | None = None) -> Cell:
    """Return a cell with the text and marks of `content`, between these lines of a grid."""
    (top, bottom), (left, right) = rows, cols
    return Cell(
        top, left, bottom - top, right - left,
        content.text, content.superscripts, content.header, content.flags, box, role,
    )  # fmt: skip


def _merge_lines(ruled: NDArray[np.bool_], line_of: Sequence[int]) -> NDArray[np.bool_]:
    merged = np.zeros((line_of[-1] + 1, ruled.shape[1]), np.bool_)
    np.logical_or.at(merged, list(line_of), ruled)
    return merged


# --- 1. Near edges


def _merge_near_edges(
    extents: Sequence[tuple[float, float]],
    filled: Sequence[bool],
    borders: Sequence[tuple[Border | None, Border | None]],
) -> Axis:
    """Edges join up in a chain, but never so as to close a cell that has content or real size."""
    rounded = [(round(lo, SAME_EDGE_DIGITS), round(hi, SAME_EDGE_DIGITS)) for lo, hi in extents]
    latest_start: dict[float, float] = {}
    for (start, end), has_content in zip(rounded, filled, strict=True):
        if has_content and end <= start:
            raise VerificationError("not_a_grid", "a cell with content has no size")
        if has_content or end - start >= MIN_TRACK_PT:
            latest_start[end] = max(start, latest_start.get(end, start))
    ruled = set(compress(chain(*rounded), chain(*borders)))

    def firmest(group: list[float]) -> list[float]:
        return [edge for edge in group if edge in ruled] or group

    groups: list[list[float]] = [[]]
    for edge in sorted({edge for extent in rounded for edge in extent}):
        before = firmest(groups[-1]) if edge in ruled else groups[-1]
        near = bool(before) and round(edge - before[-1], SAME_EDGE_DIGITS) < MIN_TRACK_PT
        if near and latest_start.get(edge, -np.inf) < groups[-1][0]:
            groups[-1].append(edge)
        else:
            groups.append([edge])
    del groups[0]
    if len(groups) == 1:
        # A table that is only a line still has one track.
        first, last = groups[0][0], groups[0][-1]
        spans = [(0, int(start == first < end)) for start, end in rounded]
        return Axis([first, last], spans, [0, 1])
    line_of = {edge: line for line, group in enumerate(groups) for edge in group}
    lines_pt = [(group[0] + group[-1]) / 2 for group in map(firmest, groups)]
    lines_pt[0], lines_pt[-1] = groups[0][0], groups[-1][-1]
    spans = [(line_of[start], line_of[end]) for start, end in rounded]
    return Axis(lines_pt, spans, list(range(len(groups))))


# --- 2. Edges that show


def _drawn_edges(
    looks: Sequence[BorderFill], rows: Sequence[Span], cols: Sequence[Span], background: Rgb
) -> tuple[Edges, Edges]:
    """Return the horizontal and the vertical edges."""
    n_rows, n_cols = (max(1, *(end for _, end in spans)) for spans in (rows, cols))
    fills = [fill_rgb(look.fill, background) for look in looks]
    # One slot of background all round.
    slots = np.full((n_rows + 2, n_cols + 2, 3), background, np.int16)
    for (top, bottom), (left, right), fill in zip(rows, cols, fills, strict=True):
        if fill != background:
            slots[top + 1 : bottom + 1, left + 1 : right + 1] = fill
    across = [(look.top, look.bottom) for look in looks]
    down = [(look.left, look.right) for look in looks]
    return (
        _edges(slots, rows, cols, across, fills, background),
        _edges(slots.swapaxes(0, 1), cols, rows, down, fills, background),
    )


def _edges(
    slots: NDArray[np.int16],
    spans: Sequence[Span],
    lengths: Sequence[Span],
    sides: Sequence[tuple[Border | None, Border | None]],
    fills: Sequence[Rgb],
    background: Rgb,
) -> Edges:
    before, after = slots[:-1, 1:-1], slots[1:, 1:-1]
    strokes: dict[Rgb, NDArray[np.bool_]] = {}

    def stroke(color: Rgb, line: int, length: Span) -> None:
        if color not in strokes:
            strokes[color] = np.zeros(before.shape[:2], np.bool_)
        strokes[color][line, length[0] : length[1]] = True

    for span, length, borders, fill in zip(spans, lengths, sides, fills, strict=True):
        for line, border in zip(span, borders, strict=True):
            if border:
                stroke(rgb(border.color), line, length)
        # A filled cell too thin to be a row or a column prints as a rule.
        if span[0] == span[1] and fill != background:
            stroke(fill, span[0], length)
    ruled, stroked = np.zeros((2, *before.shape[:2]), np.bool_)
    for color, drawn in strokes.items():
        stroked |= drawn
        ruled |= drawn & _differ(before, np.array(color)) & _differ(after, np.array(color))
    return Edges(ruled, ruled | _differ(before, after), stroked)


def _differ(one: NDArray[np.int16], other: NDArray[np.int16]) -> NDArray[np.bool_]:
    differs: NDArray[np.bool_] = np.abs(one - other).max(axis=-1) > MAX_HIDDEN_CONTRAST
    return differs


# --- 3. Spacers


def _drop_spacers(
    axis: Axis, cells: Sequence[ShownCell], own: Edges, crossing: Edges, coordinate: int
) -> Axis:
    """Return the axis without its blank tracks that nothing marks off from a neighbour.

    `coordinate` is 0 for x and 1 for y.
    """
    n_tracks = len(axis.lines_pt) - 1
    # For each line, the latest start of a cell that ends on it: any cell, and one with content.
    last_any, last_filled = [-1] * (n_tracks + 1), [-1] * (n_tracks + 1)
    starts_filled = [False] * (n_tracks + 1)
    # And where the words stop that come before it, and where those after it start.
    words_end, words_start = [-inf] * (n_tracks + 1), [inf] * (n_tracks + 1)
    for (start, end), cell in zip(axis.spans, cells, strict=True):
        if start < end:
            last_any[end] = max(last_any[end], start)
        if not cell.is_blank:
            last_filled[end] = max(last_filled[end], start)
            starts_filled[start] = True
        if cell.cell.text and cell.words_pt:
            words_start[start] = min(words_start[start], cell.words_pt[coordinate])
            words_end[end] = max(words_end[end], cell.words_pt[coordinate + 2])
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
        # Cells of other rows may start or end on its lines, with words that reach into it.
        lowest_pt, highest_pt = max(words_end[first : end + 1]), min(words_start[first : end + 1])
        is_inner = not (is_first or is_last)
        has_no_room = is_inner and lowest_pt > highest_pt
        if not blank or has_no_room or (opens and closes) or (is_first and is_last):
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
            if is_inner:
                lines_pt[-1] = min(max(lines_pt[-1], lowest_pt), highest_pt)
        line_of.append(len(lines_pt) - 1)
    return axis.thinned(lines_pt, line_of)


def _hold(is_shown: bool, bounds_content: bool, is_rim: bool, faces_rim: bool) -> tuple[bool, ...]:
    """Rank how firmly a line stays in place. The outline must not close in over any content."""
    return is_rim and bounds_content, is_shown, bounds_content, faces_rim


# --- 4. Undrawn lines


class Occupant(NamedTuple):
    span: Span
    content_pt: tuple[float, float] | None
    """This is where the cell's text or objects start and end, or None if it is blank."""


@dataclass(slots=True)
class _Line:
    first: int
    last: int
    """`first` and `last` bound the given lines that this one stands for."""
    at_pt: float
    lowest_pt: float = -inf
    highest_pt: float = inf
    """The line could move between these two places unseen."""
    latest_start: int = -1
    """This is the latest line on which a cell starts that ends on this one."""
    is_shown: bool = False


def _without_undrawn(
    axis: Axis, cells: Mapping[int, ShownCell], own: Edges, coordinate: int
) -> Axis:
    """Return the axis with its undrawn lines joined. `coordinate` is 0 for x and 1 for y."""
    occupants = []
    for index, cell in cells.items():
        extent_pt = cell.content_pt[coordinate], cell.content_pt[coordinate + 2]
        occupants.append(Occupant(axis.spans[index], None if cell.is_blank else extent_pt))
    return axis.thinned(*join_lines(axis.lines_pt, axis.shown_lines(own), occupants))


def join_lines(
    lines_pt: Sequence[float],
    is_shown: Sequence[bool],
    cells: Iterable[Occupant],
    slack_pt: float = 0.0,
) -> tuple[list[float], list[int]]:
    """Join lines, the nearest first. Return those left, and each given line's new number.

    A line that shows may move by `slack_pt` to meet another that does.
    """
    lines = [_Line(number, number, at_pt) for number, at_pt in enumerate(lines_pt)]
    for (start, end), content_pt in cells:
        before, after = lines[start], lines[end]
        after.latest_start = max(after.latest_start, start)
        if content_pt:
            before.highest_pt = min(before.highest_pt, max(content_pt[0], before.at_pt))
            after.lowest_pt = max(after.lowest_pt, min(content_pt[1], after.at_pt))
    for line, shown in zip(lines, is_shown, strict=True):
        if line is lines[0] or line is lines[-1]:
            line.lowest_pt = line.highest_pt = line.at_pt
        elif shown:
            line.lowest_pt = max(line.lowest_pt, line.at_pt - slack_pt)
            line.highest_pt = min(line.highest_pt, line.at_pt + slack_pt)
        line.is_shown = shown

    for track in sorted(range(len(lines) - 1), key=lambda at: lines_pt[at + 1] - lines_pt[at]):
        if joined := _joined(lines[track], lines[track + 1]):
            lines[joined.first : joined.last + 1] = [joined] * (joined.last + 1 - joined.first)
    left = {line.first: line.at_pt for line in lines}
    numbers = {first: number for number, first in enumerate(left)}
    return list(left.values()), [numbers[line.first] for line in lines]


def _joined(one: _Line, other: _Line) -> _Line | None:
    """Join two lines, unless that would close a cell, move what is drawn, or cross some content."""
    lowest_pt = max(one.lowest_pt, other.lowest_pt, one.at_pt)
    highest_pt = min(one.highest_pt, other.highest_pt, other.at_pt)
    if one.is_shown != other.is_shown:
        at_pt = one.at_pt if one.is_shown else other.at_pt
        lowest_pt, highest_pt = max(lowest_pt, at_pt), min(highest_pt, at_pt)
    if other.latest_start >= one.first or lowest_pt > highest_pt:
        return None
    return _Line(
        one.first,
        other.last,
        (lowest_pt + highest_pt) / 2,
        max(one.lowest_pt, other.lowest_pt),
        min(one.highest_pt, other.highest_pt),
        max(one.latest_start, other.latest_start),
        one.is_shown or other.is_shown,
    )
