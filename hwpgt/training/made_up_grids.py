"""Lay a made-up table out as marks. With no pixels to draw or survey, it takes a millisecond."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.lattice import Lines
from hwpgt.parsers.neural.marks import Marks
from hwpgt.parsers.neural.rules import Kind, Rules
from hwpgt.table import Box
from hwpgt.training.examples import GridExample
from hwpgt.training.made_up_cells import MadeUpCell, MadeUpTable
from hwpgt.training.made_up_rates import made_up_table
from hwpgt.training.made_up_text import MadeUpLine

_EM_PX = 27
_TEXT_PX = 22.5
# A narrower gap is closed when the words of an image are found.
_MIN_GAP_EM = 0.32


@dataclass(frozen=True, slots=True)
class _Spacing:
    """In ems."""

    space: float
    line_pitch: float
    side: float
    figure_inset: float
    """Right-aligned figures are often kept further from the edge."""
    prose_anchor: float
    """0 sets prose at the top of its cell, and 0.5 in the middle."""

    def width(self, line: MadeUpLine) -> float:
        return line.indent_em + sum(line.words_em) + self.space * (len(line.words_em) - 1)

    def height(self, cell: MadeUpCell) -> float:
        return 1 + self.line_pitch * max(len(cell.lines) - 1, 0)


def made_up_grid(rng: Random) -> GridExample:
    table = made_up_table(rng)
    n_rows = max(cell.row + cell.row_span for cell in table.cells)
    n_cols = max(cell.col + cell.col_span for cell in table.cells)
    owners = np.zeros((n_rows, n_cols), np.intp)
    for index, cell in enumerate(table.cells):
        owners[cell.row : cell.row + cell.row_span, cell.col : cell.col + cell.col_span] = index
    spacing = _Spacing(
        rng.uniform(0.45, 0.65),
        rng.triangular(1.05, 1.7, 1.3) if rng.random() < 0.7 else rng.triangular(1.4, 2.1, 1.6),
        rng.triangular(0.1, 0.7, 0.25),
        rng.choice([0, rng.uniform(0, 1.2)]),
        rng.choice([0.5] * 4 + [0.0]),
    )
    xs, ys = _lay_out(table, spacing, owners.shape, rng)

    # Blank rows between groups leave the grid, and their room goes to their neighbours.
    gaps = np.zeros(n_rows + 1, np.float32)
    if rng.random() < 0.15:
        gaps[[row for row in table.row_groups[:-1] if row > table.head_rows.stop]] = rng.uniform(
            0.4, 1.5
        )
    tops = ys + np.cumsum(gaps)
    ys = (tops - gaps / 2).astype(np.float32)
    edges = xs.tolist(), tops.tolist(), (tops - gaps).tolist()
    words = [word for cell in table.cells for word in _words(cell, *edges, spacing)]
    noise = np.random.default_rng(rng.getrandbits(32))
    boxes = np.array(words, float) * _EM_PX + noise.uniform(-1, 1, (len(words), 4))
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 2)
    xs, ys = xs * _EM_PX, ys * _EM_PX
    ruled_rows, ruled_cols = _ruled_lines(table, n_cols, rng)
    open_sides = np.array([cell.open_side for cell in table.cells])[owners]
    horizontal = _rules(ruled_rows, ys, xs, owners, open_sides == "top")
    vertical = _rules(ruled_cols, xs, ys, owners.T, open_sides.T == "left")
    if table.head_rows.start and rng.random() < 0.3:
        title = Box.around(map(Box._make, boxes[: len(table.cells[0].lines[0].words_em)]))
        horizontal.append((title.y1 + 3, title.x0, title.x1, 1, Kind.SOLID))
    if table.head_rows and rng.random() < 0.5:
        top, bottom = ys[table.head_rows.start], ys[table.head_rows.stop]
        horizontal += [(y, xs[0], xs[-1], 0, Kind.SHADE) for y in (top, bottom)]
        vertical += [(x, top, bottom, 0, Kind.SHADE) for x in xs[[0, -1]]]
    marks = Marks(boxes.astype("f4"), _as_array(horizontal), _as_array(vertical), _TEXT_PX)
    is_header = np.array([cell.row in table.head_rows for cell in table.cells])
    return GridExample(marks, ys, xs, owners, is_header)


def _lay_out(
    table: MadeUpTable, spacing: _Spacing, shape: tuple[int, ...], rng: Random
) -> tuple[Lines, Lines]:
    least_heights, least_widths = [1.0] * shape[0], [1.0] * shape[1]
    padding = rng.triangular(0.15, 1.5, 0.4)
    for cell in sorted(table.cells, key=lambda cell: cell.row_span * cell.col_span):
        width = max(map(spacing.width, cell.lines), default=0) + 2 * spacing.side
        width += spacing.figure_inset * (cell.align == "right")
        _widen(least_widths, cell.col, cell.col_span, width)
        _widen(least_heights, cell.row, cell.row_span, spacing.height(cell) + padding)
    heights, widths = np.array(least_heights), np.array(least_widths)
    if not table.has_prose and rng.random() < 0.6:
        widths[table.n_stubs :] = widths[table.n_stubs :].max()
    widths += rng.choice([0, rng.uniform(0, 1), rng.uniform(0, 20 / len(widths))])
    written = {cell.col for cell in table.cells if cell.col_span == 1 and cell.lines}
    for col in set(range(table.n_stubs - 1)) - written:
        indent = rng.uniform(0.45, 1.6)
        widths[col], widths[col + 1] = indent, widths[col + 1] + max(widths[col] - indent, 0)
    heights *= [rng.uniform(1, 1.3) for _ in heights] if rng.random() < 0.2 else 1
    if table.rate_rows and rng.random() < 0.6:
        heights[list(table.rate_rows)] = 1 + rng.uniform(0.1, padding)
    heights[table.head_rows] += rng.choice([0, rng.uniform(0, 0.8)])
    xs, ys = (np.cumsum([0.4, *tracks], dtype=np.float32) for tracks in (widths, heights))
    return xs, ys


def _widen(tracks: list[float], first: int, span: int, need: float) -> None:
    if (lacking := need - sum(tracks[first : first + span])) > 0:
        tracks[first : first + span] = [
            one + lacking / span for one in tracks[first : first + span]
        ]


def _words(
    cell: MadeUpCell, xs: list[float], tops: list[float], bottoms: list[float], spacing: _Spacing
) -> Iterator[Box]:
    left, right = xs[cell.col] + spacing.side, xs[cell.col + cell.col_span] - spacing.side
    room = bottoms[cell.row + cell.row_span] - tops[cell.row] - spacing.height(cell)
    anchor = spacing.prose_anchor if cell.align == "left" and len(cell.lines) > 1 else 0.5
    middle = tops[cell.row] + 0.5 + max(anchor * room, min(room / 2, 0.2))
    right -= spacing.figure_inset * (cell.align == "right")
    for line in cell.lines:
        spare, gap = right - left - spacing.width(line), spacing.space
        x = left + line.indent_em + spare * {"centre": 0.5, "right": 1}.get(cell.align, 0)
        if cell.align == "spread" and len(line.words_em) > 1:
            gap = max(gap + spare / (len(line.words_em) - 1), _MIN_GAP_EM)
        for width in line.words_em:
            yield Box(x, middle - line.height_em / 2, x + width, middle + line.height_em / 2)
            x += width + gap
        middle += spacing.line_pitch


@dataclass(frozen=True, slots=True)
class _Ruled:
    line: int
    tracks: range
    kind: Kind = Kind.SOLID
    weight: float = 1.0


def _ruled_lines(table: MadeUpTable, n_cols: int, rng: Random) -> tuple[list[_Ruled], list[_Ruled]]:
    head, end = table.head_rows, table.row_groups[-1]
    across, down = range(n_cols), range(head.start, end)
    inner_kind = rng.choice([Kind.SOLID, Kind.SOLID, Kind.DOTTED])
    all_rows = range(head.stop + 1, end)
    body_rows = rng.choice(
        [all_rows, all_rows, table.row_groups, table.row_groups, [], [head.stop + 1]]
    )
    if table.has_prose and rng.random() < 0.96:
        body_rows = all_rows
    if rng.random() < 0.8:
        body_rows = [row for row in body_rows if row not in table.rate_rows]
    rows = [_Ruled(row, across, weight=rng.choice([1, 3])) for row in {head.start, head.stop, end}]
    rows += [_Ruled(row, across) for row in head[1:] if rng.random() < 0.85]
    rows += [_Ruled(row, across, inner_kind) for row in set(body_rows) - {head.stop, end}]

    stubs = range(1, table.n_stubs + 1)
    inner_cols = rng.choice(
        [range(1, n_cols)] * 3 + [{*stubs, *table.col_groups}, [table.n_stubs], []]
    )
    if table.has_prose and rng.random() < 0.8:
        inner_cols = range(1, n_cols)
    if rng.random() < 0.6:
        inner_cols = set(inner_cols) - table.rate_cols
    cols = [_Ruled(col, down, rng.choice([inner_kind, Kind.SOLID])) for col in inner_cols]
    if head and rng.random() < 0.2:
        cols += [_Ruled(col, head) for col in set(range(1, n_cols)) - set(inner_cols)]
    if rng.random() < 0.3:
        cols += [_Ruled(col, down) for col in (0, n_cols)]
    if rng.random() < 0.1:
        rows += [
            _Ruled(row, range(table.n_stubs), inner_kind) for row in set(all_rows) - set(body_rows)
        ]
    return ([], []) if rng.random() < 0.04 else (rows, cols)


def _rules(
    ruled: list[_Ruled], ys: Lines, xs: Lines, owners: NDArray[np.intp], is_open: NDArray[np.bool_]
) -> list[tuple[float, ...]]:
    """Each line is drawn where it parts two cells."""
    padded = np.pad(owners, ((1, 1), (0, 0)), constant_values=-1)
    is_edge = (padded[:-1] != padded[1:]) & ~np.pad(is_open, ((0, 1), (0, 0)))
    rules: list[tuple[float, ...]] = []
    for one in ruled:
        is_drawn = np.zeros(owners.shape[1], bool)
        is_drawn[one.tracks] = is_edge[one.line, one.tracks]
        ends = xs[np.diff(is_drawn, prepend=False, append=False)].reshape(-1, 2)
        weight = one.weight * (one.kind == Kind.SOLID)
        rules += [(ys[one.line], start, end, weight, one.kind) for start, end in ends]
    return rules


def _as_array(rules: list[tuple[float, ...]]) -> Rules:
    return np.array(rules, np.float32).reshape(-1, 5)
