"""Lays out a table, draws it, and cuts it into one fragment for each page.

1. `set_table` sets each cell's content to its width, and makes each row as tall as it needs.
2. `TableLayout.cut` ends a page between rows or inside one, and repeats the header rows.
3. `TableLayout.draw` paints fills, content and rules, and records where each cell went.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.hwp.grid import column_edges_pt, solve_edges
from hwpgt.hwp.styles import SHARE_BEFORE
from hwpgt.render.paragraphs import MIN_LINE_WIDTH_PT
from hwpgt.render.primitives import SLACK_PT, Canvas, DrawnTable, Stack, fill_graphics, rule_strokes
from hwpgt.table import Box
from hwpgt.truth.claims import PlacedCell

_MIN_CUT_ROW_PT = 10.0

_CLEAR_OF_RULE_PT = 0.4


class CellLayout(NamedTuple):
    native: NativeCell
    content: Stack
    left_pt: float
    """The content starts this far from the cell's left edge."""
    row_span: int
    first_letter: int | None = None
    """Once the cell has been cut, this part starts here in its text."""

    @property
    def padding_pt(self) -> float:
        return self.native.margins.top + self.native.margins.bottom

    @property
    def needs_pt(self) -> float:
        return self.content.height_pt + self.padding_pt if self.content.entries else 0.0


class RowLayout(NamedTuple):
    height_pt: float
    cells: tuple[CellLayout, ...]
    """These are the cells that start in this row."""


@dataclass(frozen=True, slots=True)
class TableLayout:
    """Holds a laid-out table, or the fragment of it that one page shows."""

    table: NativeTable
    column_edges_pt: Sequence[float]
    rows: Sequence[RowLayout]
    height_pt: float
    header_rows: int = 0
    """So many leading rows repeat on each page."""
    fragment: int = 0

    @property
    def width_pt(self) -> float:
        return self.column_edges_pt[-1]

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        inset = self.table.cell_spacing_pt / 2
        cells = list(self._cell_boxes(x, y))
        looks = [(box.grown(-inset), cell.native.border_fill) for cell, box in cells]
        outline = Box(x, y, x + self.width_pt, y + self.height_pt)
        canvas.graphics += fill_graphics(outline, self.table.border_fill.fill)
        for box, look in looks:
            canvas.graphics += fill_graphics(box, look.fill)
        placed = []
        for cell, box in cells:
            spare = box.height - 2 * inset - cell.needs_pt
            above = cell.native.margins.top + SHARE_BEFORE[cell.native.align] * spare
            cell.content.draw(canvas, box.x0 + inset + cell.left_pt, box.y0 + inset + above)
            first = cell.first_letter
            letters = None if first is None else (first, first + cell.content.letters)
            placed.append(PlacedCell(cell.native, box, letters))
        # The table's own border shows only around cells that are spaced apart.
        canvas.graphics += rule_strokes(
            [*looks, (outline, self.table.border_fill)] if inset else looks
        )
        canvas.tables.append(DrawnTable(self.table, self.fragment, tuple(placed)))

    def _cell_boxes(self, x: float, y: float) -> Iterator[tuple[CellLayout, Box]]:
        xs = [x + edge for edge in self.column_edges_pt]
        ys = list(accumulate((row.height_pt for row in self.rows), initial=y))
        for index, row in enumerate(self.rows):
            for cell in row.cells:
                col, end = cell.native.col, cell.native.col + cell.native.col_span
                yield cell, Box(xs[col], ys[index], xs[end], ys[index + cell.row_span])

    def cut(self, room_pt: float, forced: bool) -> tuple[TableLayout, TableLayout] | None:
        if self.table.page_break == "never" and not forced:
            return None
        tops = [0.0]
        for row in self.rows:
            if tops[-1] + row.height_pt > room_pt + SLACK_PT:
                break
            tops.append(tops[-1] + row.height_pt)
        else:
            return None
        whole = len(tops) - 1
        header = self.header_rows
        if whole < header or (header and tops[header] > room_pt / 2 and forced):
            # A header that leaves no room for the body cannot repeat.
            return replace(self, header_rows=0).cut(room_pt, forced) if forced else None
        part_pt = room_pt - tops[-1]
        must_cut_row = forced and whole == header
        may_cut_row = self.table.page_break == "inside_cells" or must_cut_row
        if may_cut_row and self._row_divides(whole, part_pt, must_cut_row):
            return self._cut_at(tops, part_pt, forced)
        return self._cut_at(tops, 0.0, forced) if whole > header else None

    def _row_divides(self, index: int, part_pt: float, forced: bool) -> bool:
        """A row is worth cutting if something prints on each side, or it is mostly empty space."""
        row = self.rows[index]
        if part_pt < _MIN_CUT_ROW_PT:
            return False
        parts = [cell.content.divide(part_pt - cell.padding_pt, forced) for cell in row.cells]
        if any(head.height_pt and tail.entries for head, tail in parts):
            return True
        all_fit = not any(tail.entries for _, tail in parts)
        return forced and all_fit and row.height_pt - part_pt >= _MIN_CUT_ROW_PT

    def _cut_at(
        self, tops: list[float], part_pt: float, forced: bool
    ) -> tuple[TableLayout, TableLayout]:
        """Keeps the rows that `tops` covers, and `part_pt` of the next one."""
        whole = len(tops) - 1
        kept = whole + bool(part_pt)
        head_pt = tops[-1] + part_pt
        head: list[RowLayout] = []
        carried: list[CellLayout] = []
        for index, row in enumerate(self.rows[:kept]):
            cells = []
            for cell in row.cells:
                if index + cell.row_span > whole:
                    above, below = cell.content.divide(
                        head_pt - tops[index] - cell.padding_pt, forced
                    )
                    first = cell.first_letter or 0
                    rest = index + cell.row_span - whole
                    carried.append(
                        CellLayout(cell.native, below, cell.left_pt, rest, first + above.letters)
                    )
                    cell = CellLayout(cell.native, above, cell.left_pt, kept - index, first)
                cells.append(cell)
            head.append(RowLayout(row.height_pt if index < whole else part_pt, tuple(cells)))

        tail = list(self.rows[whole:])
        starting = carried if part_pt else [*carried, *tail[0].cells]
        least_pt = max(tail[0].height_pt - part_pt, _MIN_CUT_ROW_PT if part_pt else 0.0)
        grown_pt = least_pt - (tail[0].height_pt - part_pt)
        tail[0] = RowLayout(least_pt, tuple(sorted(starting, key=lambda cell: cell.native.col)))
        for cell in sorted(carried, key=lambda cell: cell.row_span):
            lacking = cell.needs_pt - sum(row.height_pt for row in tail[: cell.row_span])
            if lacking > 0:
                last = tail[cell.row_span - 1]
                tail[cell.row_span - 1] = last._replace(height_pt=last.height_pt + lacking)
                grown_pt += lacking
        tail_pt = self.height_pt - head_pt + grown_pt + tops[self.header_rows]
        repeated = self.rows[: self.header_rows]
        return (
            replace(self, rows=head, height_pt=head_pt),
            replace(self, rows=[*repeated, *tail], height_pt=tail_pt, fragment=self.fragment + 1),
        )


def set_table(table: NativeTable, set_content: Callable[[NativeCell, float], Stack]) -> TableLayout:
    xs = column_edges_pt(table)
    gap = table.cell_spacing_pt
    cells = []
    for cell in table.cells:
        left, width = _content_span(cell, xs[cell.col + cell.col_span] - xs[cell.col] - gap)
        cells.append(CellLayout(cell, set_content(cell, width), left, cell.row_span))
    ys = solve_edges(
        table.n_rows,
        ((c.native.row, c.row_span, max(c.native.height_pt, c.needs_pt) + gap) for c in cells),
    )
    starting: list[list[CellLayout]] = [[] for _ in range(table.n_rows)]
    for laid_out in cells:
        starting[laid_out.native.row].append(laid_out)
    rows = [
        RowLayout(y1 - y0, tuple(row)) for (y0, y1), row in zip(pairwise(ys), starting, strict=True)
    ]
    return TableLayout(table, xs, rows, ys[-1], _repeated_rows(table, rows))


def _content_span(cell: NativeCell, width_pt: float) -> tuple[float, float]:
    """Returns the left and width of a cell's text. Margins give way in a narrow cell."""
    left = max(cell.margins.left, _CLEAR_OF_RULE_PT)
    right = max(cell.margins.right, _CLEAR_OF_RULE_PT)
    least = max(min(MIN_LINE_WIDTH_PT, width_pt - 2 * _CLEAR_OF_RULE_PT), 0.0)
    inner = max(width_pt - left - right, least)
    return (width_pt - inner) * left / (left + right), inner


def _repeated_rows(table: NativeTable, rows: list[RowLayout]) -> int:
    """Counts the leading rows that hold header cells, with any rows that their cells span."""
    count = 0
    for index, row in enumerate(rows if table.repeat_header else ()):
        if index >= count and not any(cell.native.header for cell in row.cells):
            break
        count = max([count, *(index + cell.row_span for cell in row.cells)])
    return count if count < len(rows) else 0
