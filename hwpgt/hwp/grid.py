"""Checks that a stored table's cells tile its grid, and solves its grid lines from their sizes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.hwp.refusals import MAX_COLUMNS, Budget, damaged, too_large
from hwpgt.hwp.styles import BorderFill


class Zone(NamedTuple):
    """A zone is a block of cells with one outline and fill. It includes its last row and column."""

    first_row: int
    first_col: int
    last_row: int
    last_col: int
    border_fill: BorderFill


def reserve(budget: Budget, n_rows: int, n_cols: int, n_cells: int) -> None:
    """Refuses an oversized table before its cells are read."""
    if n_cols > MAX_COLUMNS:
        raise too_large(f"a table has over {MAX_COLUMNS:,} columns", "split the table")
    if min(n_rows, n_cols, n_cells) < 1:
        raise damaged("a table has no cells")
    budget.cells.spend(n_cells)
    budget.grid_slots.spend(n_rows * n_cols)


def tiled(
    n_rows: int, n_cols: int, cells: Sequence[NativeCell], zones: Sequence[Zone], budget: Budget
) -> tuple[NativeCell, ...]:
    """Returns the cells in reading order, with zones applied.

    A gap or an overlap means lost or misplaced text, and is refused.
    """
    ordered = []
    filled_to = [0] * n_cols
    for cell in sorted(cells, key=lambda cell: (cell.row, cell.col)):
        end = cell.col + cell.col_span
        fits = cell.row_span > 0 and 0 <= cell.col < end <= n_cols
        if fits and _is_merged_away(cell, filled_to):
            continue
        if not fits or filled_to[cell.col : end] != [cell.row] * cell.col_span:
            raise damaged("a table's cells overlap or leave a gap")
        filled_to[cell.col : end] = [cell.row + cell.row_span] * cell.col_span
        ordered.append(cell)
    if filled_to != [n_rows] * n_cols:
        raise damaged("a table's cells do not fill it")
    for zone in zones:
        first = bisect_left(ordered, zone.first_row, key=lambda cell: cell.row)
        last = bisect_right(ordered, zone.last_row, key=lambda cell: cell.row)
        budget.nodes.spend(max(last - first, 0))
        ordered[first:last] = [_in_zone(cell, zone) for cell in ordered[first:last]]
    return tuple(ordered)


def _is_merged_away(cell: NativeCell, filled_to: list[int]) -> bool:
    """Some libraries leave the cells under a merge in the file, emptied."""
    covered = filled_to[cell.col] > cell.row and cell.row_span == cell.col_span == 1
    return covered and not any(paragraph.items for paragraph in cell.paragraphs)


def _in_zone(cell: NativeCell, zone: Zone) -> NativeCell:
    if not (zone.first_col <= cell.col <= zone.last_col):
        return cell
    own, over = cell.border_fill, zone.border_fill
    border_fill = replace(
        own,
        left=(over.left if cell.col == zone.first_col else None) or own.left,
        right=(over.right if cell.col + cell.col_span > zone.last_col else None) or own.right,
        top=(over.top if cell.row == zone.first_row else None) or own.top,
        bottom=(over.bottom if cell.row + cell.row_span > zone.last_row else None) or own.bottom,
        fill=over.fill or own.fill,
    )
    return replace(cell, border_fill=border_fill)


def solve_edges(count: int, spans: Iterable[tuple[int, int, float]]) -> list[float]:
    """Returns the `count + 1` nearest edges that give each (start, span, length) its length.

    A row or column may have no cell of its own, so lengths cannot simply be added up.
    """
    ending_at: list[list[tuple[int, float]]] = [[] for _ in range(count + 1)]
    for start, span, length in spans:
        ending_at[start + span].append((start, length))
    edges = [0.0]
    for ending in ending_at[1:]:
        edges.append(max([edges[-1], *(edges[start] + length for start, length in ending)]))
    return edges


def column_edges_pt(table: NativeTable) -> list[float]:
    gap = table.cell_spacing_pt
    return solve_edges(table.n_cols, ((c.col, c.col_span, c.width_pt + gap) for c in table.cells))
