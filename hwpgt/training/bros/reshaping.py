"""Other tables from one labelled grid: fewer or more rows and columns, or the two exchanged."""

from dataclasses import replace
from random import Random

import numpy as np

from hwpgt.bros.tokens import Indices
from hwpgt.training.bros.example import bits
from hwpgt.training.bros.grid import Grid, overlapping

_ROW, _COLUMN, _KEY = bits("row_header"), bits("column_header"), bits("key")
_MAX_ROWS = 60
_MAX_COLUMNS = 16
_MAX_TRANSPOSED_ROWS = 10
_MAX_TRANSPOSED_WORDS_PER_CELL = 2


def reshaped(grid: Grid, n_words: int, rng: Random) -> Grid:
    """With about `n_words`, if its rows and columns allow that."""
    if rng.random() < 0.12:
        grid = _transposed(grid)
    if rng.random() < 0.4 and (grid.names & _COLUMN).any():
        growth = (n_words / max(grid.n_words(), 1)) ** rng.uniform(0.2, 0.7) * rng.uniform(0.7, 1.3)
        grid = _resized(grid.flipped(), growth, _MAX_COLUMNS, rng).flipped()
    return _resized(grid, n_words / max(grid.n_words(), 1), _MAX_ROWS, rng)


def shortened(grid: Grid, n_words: int) -> Grid:
    """Without the last rows, as at the end of a page. Some words always stay."""
    counts = [len(block.texts) for block in grid.blocks]
    if sum(counts) <= n_words:
        return grid
    totals = np.bincount(grid.extents()[0][:, 1], counts).cumsum()
    n_rows = max(int(np.searchsorted(totals, n_words, "right")), int(np.argmax(totals > 0)) + 2)
    return grid.with_rows(np.arange(min(n_rows, len(grid.owners))))


def _resized(grid: Grid, growth: float, max_rows: int, rng: Random) -> Grid:
    n_rows, free = len(grid.owners), _free_rows(grid)
    change = round(min(n_rows * growth, max(max_rows, n_rows))) - n_rows
    # The rules read a lone row or column in a way of its own.
    if not change or len(free) < 2:
        return grid
    rows = list(range(n_rows))
    if change < 0:
        n_dropped = max(min(-change, len(free) - 2), 0)
        start = rng.randint(0, len(free) - n_dropped)
        is_run = rng.random() < 0.6
        dropped = free[start : start + n_dropped] if is_run else rng.sample(list(free), n_dropped)
        return grid.with_rows(np.delete(rows, dropped))
    # Only between groups can several rows be repeated without tearing a merged cell.
    is_torn = (grid.owners[1:] == grid.owners[:-1]).any(axis=1)
    groups = np.split(np.arange(n_rows), np.flatnonzero(~is_torn) + 1)
    runs = [group.tolist() for group in groups if len(group) > 1 and set(group) <= set(free)]
    after: dict[int, list[int]] = {row: [] for row in rows}
    single = not runs or rng.random() < 0.3
    while change > 0:
        run = [int(rng.choice(free))] if single else rng.choice(runs)
        after[run[-1]] += run
        change -= len(run)
    return grid.with_rows([each for row in rows for each in (row, *after[row])])


def _free_rows(grid: Grid) -> Indices:
    """Rows of values, which no other row needs for a header or key."""
    if not grid.has_classes:
        return np.arange(1, len(grid.owners))
    first, end = (corner[:, 1] for corner in grid.extents())
    across = grid.names * ~overlapping(first, end)
    is_bound = np.logical_or(across.any(axis=0), (across & _KEY).any(axis=1))
    has_values = grid.is_value()[grid.owners].any(axis=1)
    return np.flatnonzero(has_values & ~is_bound[grid.owners].any(axis=1))


def _transposed(grid: Grid) -> Grid:
    """Only a plain table of short values, with headers both ways, reads as well transposed."""
    first, end = grid.extents()
    by_row, by_column = grid.names == _ROW, grid.names == _COLUMN
    is_linked = grid.is_value() | grid.names.any(axis=0)
    if (
        len(grid.owners) > _MAX_TRANSPOSED_ROWS
        or grid.n_words() > _MAX_TRANSPOSED_WORDS_PER_CELL * len(grid.blocks)
        or not (by_row.any() and by_column.any())
        or (by_row & ~overlapping(first[:, 1], end[:, 1])).any()
        or any(
            block.texts for block, on in zip(grid.blocks[1:], is_linked[1:], strict=True) if not on
        )
    ):
        return grid
    return replace(
        grid.flipped(),
        widths_em=np.zeros_like(grid.heights_em),
        heights_em=np.full_like(grid.widths_em, grid.heights_em.min()),
        shifts_em=np.zeros_like(grid.shifts_em),
        names=(by_row * _COLUMN + by_column * _ROW).astype(np.uint8),
    )
