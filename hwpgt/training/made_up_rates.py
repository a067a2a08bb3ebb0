"""Made-up tables whose amounts have their rates in cells of their own, below or beside them.

On the page these look much like an amount and its rate in one cell.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from hwpgt.training.made_up_cells import MadeUpCell, MadeUpTable, plain_table
from hwpgt.training.made_up_text import label, number

_RATE_ROWS_SHARE, _RATE_COLUMNS_SHARE = 0.24, 0.1
_MAX_ROWS, _MAX_COLUMNS = 20, 8
_BRACKETS_HEIGHT_EM = 0.95

_Rate = Callable[[MadeUpCell], MadeUpCell | None]
"""What follows a cell. None if the cell itself runs on."""


def made_up_table(rng: Random) -> MadeUpTable:
    table, chance = plain_table(rng), rng.random()
    rows = range(table.head_rows.stop, table.row_groups[-1])
    cols = range(table.n_stubs, max(cell.col + cell.col_span for cell in table.cells))
    if table.has_prose or any(
        len(c.lines) > 1 and c.row in rows and c.col in cols for c in table.cells
    ):
        return table
    if chance < _RATE_ROWS_SHARE and len(rows) <= _MAX_ROWS:
        return _with_rate_rows(table, _some(rows, rng), rng)
    if 1 - chance < _RATE_COLUMNS_SHARE and len(cols) <= _MAX_COLUMNS:
        return _with_rate_columns(table, _some(cols, rng), rng)
    return table


def _some(tracks: range, rng: Random) -> list[int]:
    share = rng.choice([1, 1, 0.4])
    return [track for track in tracks if rng.random() < share]


def _with_rate_rows(table: MadeUpTable, rows: Sequence[int], rng: Random) -> MadeUpTable:
    stub = rng.choice(["merged", "merged", "named", "named", "blank"])

    def rate(cell: MadeUpCell) -> MadeUpCell | None:
        if cell.row_span > 1 or cell.col + cell.col_span < table.n_stubs or not cell.lines:
            return cell if cell.row_span == 1 and cell.col >= table.n_stubs else None
        if cell.col >= table.n_stubs:
            return _rate(cell, rng)
        if stub == "merged" or cell.col + cell.col_span > table.n_stubs:
            return None
        return replace(cell, lines=[label(rng, 1)] * (stub == "named"))

    cells, added = _doubled(table.cells, rows, rate)
    groups = [_moved(row, rows) for row in table.row_groups]
    return replace(table, cells=cells, row_groups=groups, rate_rows=added) if added else table


def _with_rate_columns(table: MadeUpTable, cols: Sequence[int], rng: Random) -> MadeUpTable:
    is_named = rng.random() < 0.35

    def rate(flipped: MadeUpCell) -> MadeUpCell | None:
        cell = _flipped(flipped)
        if cell.col_span > 1:
            return None
        if cell.row < table.head_rows.stop:
            is_leaf = cell.row + cell.row_span == table.head_rows.stop
            return replace(flipped, lines=[label(rng, 1)]) if is_named and is_leaf else None
        return _rate(flipped, rng) if cell.lines else flipped

    flipped, added = _doubled(list(map(_flipped, table.cells)), cols, rate)
    cells, groups = list(map(_flipped, flipped)), [_moved(col, cols) for col in table.col_groups]
    return replace(table, cells=cells, col_groups=groups, rate_cols=added) if added else table


def _rate(cell: MadeUpCell, rng: Random) -> MadeUpCell:
    return replace(cell, lines=[number(rng.uniform(3.6, 6), _BRACKETS_HEIGHT_EM)])


def _doubled(
    cells: Sequence[MadeUpCell], rows: Sequence[int], rate: _Rate
) -> tuple[list[MadeUpCell], frozenset[int]]:
    """With a new row under each of `rows`, and those new rows. None, if one would stay blank."""
    result, written = [], set()
    for cell in cells:
        top, bottom = _moved(cell.row, rows), _moved(cell.row + cell.row_span, rows)
        if cell.row + cell.row_span - 1 in rows and (added := rate(cell)):
            bottom -= 1
            result.append(replace(added, row=bottom, row_span=1, open_side=None, is_rate=True))
            written |= {bottom} if added.lines else set()
        result.append(replace(cell, row=top, row_span=bottom - top))
    return result, frozenset(written if len(written) == len(rows) else ())


def _moved(row: int, doubled: Sequence[int]) -> int:
    return row + sum(other < row for other in doubled)


def _flipped(cell: MadeUpCell) -> MadeUpCell:
    return replace(cell, row=cell.col, col=cell.row, row_span=cell.col_span, col_span=cell.row_span)
