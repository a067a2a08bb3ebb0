"""A native table to a Grid: its cells' content set, and its rows as tall as they print."""

from collections.abc import Callable
from itertools import pairwise

from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.hwp.geometry import column_edges_pt, solve_edges
from hwpgt.render.grid import Grid, Row, SetCell
from hwpgt.render.paragraphs import MIN_LINE_WIDTH_PT
from hwpgt.render.pieces import Stack

_CLEAR_OF_RULE_PT = 0.4


def set_table(table: NativeTable, set_content: Callable[[NativeCell, float], Stack]) -> Grid:
    xs = column_edges_pt(table)
    gap = table.cell_spacing_pt
    cells = []
    for cell in table.cells:
        left, width = _content_span(cell, xs[cell.col + cell.col_span] - xs[cell.col] - gap)
        cells.append(SetCell(cell, set_content(cell, width), left, cell.row_span))
    ys = solve_edges(
        table.n_rows,
        ((c.native.row, c.row_span, max(c.native.height_pt, c.needs_pt) + gap) for c in cells),
    )
    starting: list[list[SetCell]] = [[] for _ in range(table.n_rows)]
    for set_cell in cells:
        starting[set_cell.native.row].append(set_cell)
    rows = [Row(y1 - y0, tuple(row)) for (y0, y1), row in zip(pairwise(ys), starting, strict=True)]
    return Grid(table, xs, rows, ys[-1], _repeated_rows(table, rows))


def _content_span(cell: NativeCell, width_pt: float) -> tuple[float, float]:
    """The left and width of a cell's text. Margins give way in a narrow cell."""
    left = max(cell.margins.left, _CLEAR_OF_RULE_PT)
    right = max(cell.margins.right, _CLEAR_OF_RULE_PT)
    least = max(min(MIN_LINE_WIDTH_PT, width_pt - 2 * _CLEAR_OF_RULE_PT), 0.0)
    inner = max(width_pt - left - right, least)
    return (width_pt - inner) * left / (left + right), inner


def _repeated_rows(table: NativeTable, rows: list[Row]) -> int:
    """The leading rows that hold header cells, with any rows that their cells span."""
    count = 0
    for index, row in enumerate(rows if table.repeat_header else ()):
        if index >= count and not any(cell.native.header for cell in row.cells):
            break
        count = max([count, *(index + cell.row_span for cell in row.cells)])
    return count if count < len(rows) else 0
