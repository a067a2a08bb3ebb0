"""Move the unruled lines of a finished grid clear of the words on either side."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.preprocess import Marks
from hwpgt.parsers.neural.rules import AT, END, START
from hwpgt.parsers.neural.separators import SAME_LINE, Lattice, Lines
from hwpgt.table import Box, Cell, Table

# MERGED parsers.neural.grid
# From the networks' judgements to cells that tile a grid.


Logits = NDArray[np.float32]

# Leans towards keeping a line, since merging can undo a needless one but not supply a missing one.
_KEEP_LINE = 0.42
# In text heights.
_SAME_ROW_GAP = 0.8
_SAME_COLUMN_GAP = 4


def choose_lines(
    lattice: Lattice, row_lines: Logits, column_lines: Logits, text_px: float
) -> Lattice:
    return Lattice(
        _chosen(lattice.ys, row_lines, _SAME_ROW_GAP * text_px),
        _chosen(lattice.xs, column_lines, _SAME_COLUMN_GAP * text_px),
    )


def _chosen(lines: Lines, logits: Logits, reach_px: float) -> Lines:
    """Lines in one gap share its chance between them, so the likeliest is judged by their sum."""
    chances = np.concatenate([[1], (1 + np.tanh(logits[1:] / 2)) / 2, [1]])
    is_kept = chances > _KEEP_LINE
    for index in np.argsort(-chances)[is_kept.sum() : np.count_nonzero(chances > _KEEP_LINE / 4)]:
        stretch = np.cumsum(is_kept)
        is_near = np.abs(lines - lines[index]) <= reach_px
        # What a doubtful line nearby lacks may be all that these have.
        lacking = (1 - chances[is_near & is_kept]).sum()
        shared = chances[is_near & ~is_kept & (stretch == stretch[index])].sum()
        is_kept[index] = shared - lacking > _KEEP_LINE
    return lines.compress(is_kept)


def merge_sites(lattice: Lattice, cut_above: Logits, cut_left: Logits, header: Logits) -> Table:
    """A table with boxes and no text. Whatever the logits, its cells are rectangles that tile."""
    is_free = np.ones(lattice.shape, bool)
    cells = []
    for row, col in np.ndindex(*lattice.shape):
        if not is_free[row, col]:
            continue
        row_end, col_end = _best_corner(row, col, is_free, cut_above, cut_left)
        is_free[row:row_end, col:col_end] = False
        box = Box(
            *map(
                float, (lattice.xs[col], lattice.ys[row], lattice.xs[col_end], lattice.ys[row_end])
            )
        )
        is_header = bool(header[row:row_end, col:col_end].mean() > 0)
        cells.append(Cell(row, col, row_end - row, col_end - col, header=is_header, box=box))
    return _without_unused_lines(cells, *lattice.shape)


def _best_corner(
    row: int, col: int, is_free: NDArray[np.bool_], cut_above: Logits, cut_left: Logits
) -> tuple[int, int]:
    """Grow a cell for as long as the sides that it would swallow are, on the whole, uncut."""
    n_rows, n_cols = is_free.shape
    row_end, col_end = row + 1, col + 1
    while True:
        wider = taller = np.inf
        if col_end < n_cols and is_free[row:row_end, col_end].all():
            wider = cut_left[row:row_end, col_end].sum()
            wider += cut_above[row + 1 : row_end, col_end].clip(min=0).sum()
        if row_end < n_rows:
            taller = cut_above[row_end, col:col_end].sum()
            taller += cut_left[row_end, col + 1 : col_end].clip(min=0).sum()
        if wider < 0:
            col_end += 1
        elif taller < 0:
            row_end += 1
        else:
            return row_end, col_end


def _without_unused_lines(cells: list[Cell], n_rows: int, n_cols: int) -> Table:
    rows = {line: new for new, line in enumerate(sorted({cell.row for cell in cells} | {n_rows}))}
    cols = {line: new for new, line in enumerate(sorted({cell.col for cell in cells} | {n_cols}))}
    renumbered = (
        replace(
            cell,
            row=rows[cell.row],
            col=cols[cell.col],
            row_span=rows[cell.rows.stop] - rows[cell.row],
            col_span=cols[cell.cols.stop] - cols[cell.col],
        )
        for cell in cells
    )
    return Table(rows[n_rows], cols[n_cols], tuple(renumbered))


# MERGED parsers.neural.clearance
# Move the unruled lines of a finished grid clear of the words on either side.


_MIN_RULED_SHARE = 0.1


def clear_of_words(table: Table, marks: Marks) -> Table:
    """A line proposed for one gap may graze the words of another column, and would cut them."""
    owners = cell_owners(table)
    ys, xs = grid_lines(table, np.array([cell.box for cell in table.cells], np.float32))
    new_ys = _centred(marks, ys, xs, owners).tolist()
    new_xs = _centred(marks.transposed(), xs, ys, owners.T).tolist()
    cells = (
        replace(c, box=Box(new_xs[c.col], new_ys[c.row], new_xs[c.cols.stop], new_ys[c.rows.stop]))
        for c in table.cells
    )
    return replace(table, cells=tuple(cells))


def cell_owners(table: Table) -> NDArray[np.intp]:
    """The index of the cell that covers each slot."""
    owners = np.zeros((table.n_rows, table.n_cols), np.intp)
    for index, cell in enumerate(table.cells):
        owners[cell.row : cell.rows.stop, cell.col : cell.cols.stop] = index
    return owners


def grid_lines(table: Table, boxes: NDArray[np.float32]) -> tuple[Lines, Lines]:
    """The lines between rows and between columns. One that no cell ends on is NaN."""
    ys, xs = np.full(table.n_rows + 1, np.nan, "f4"), np.full(table.n_cols + 1, np.nan, "f4")
    for cell, (x0, y0, x1, y1) in zip(table.cells, boxes.tolist(), strict=True):
        ys[cell.row], ys[cell.rows.stop], xs[cell.col], xs[cell.cols.stop] = y0, y1, x0, x1
    return ys, xs


def clear_stretches(
    marks: Marks, ys: Lines, xs: Lines, owners: NDArray[np.intp], slack: float = 0
) -> tuple[Lines, Lines]:
    """How far each inner line could move up and down without a word changing its cell."""
    x0, y0, x1, y1 = marks.words.T
    rows = np.searchsorted(ys[1:-1], (y0 + y1) / 2)
    cells = owners[rows, np.searchsorted(xs[1:-1], (x0 + x1) / 2)]
    row_of_slot = np.indices(owners.shape)[0]
    first_row, last_row = np.full(owners.max() + 1, len(owners)), np.zeros(owners.max() + 1, int)
    np.minimum.at(first_row, owners, row_of_slot)
    np.maximum.at(last_row, owners, row_of_slot)
    slack_px = np.minimum(slack * marks.text_px, (y1 - y0) / 2)
    lowest, highest = ys[:-1].copy(), ys[1:].copy()
    np.maximum.at(lowest, last_row[cells], y1 - slack_px)
    np.minimum.at(highest, first_row[cells], y0 + slack_px)
    return lowest[:-1], highest[1:]


def _centred(marks: Marks, ys: Lines, xs: Lines, owners: NDArray[np.intp]) -> Lines:
    lowest, highest = clear_stretches(marks, ys, xs, owners)
    inner, rules = ys[1:-1], marks.horizontal
    is_on_line = np.abs(inner[:, None] - rules[:, AT]) <= SAME_LINE * marks.text_px / 2
    is_ruled = is_on_line @ (rules[:, END] - rules[:, START]) > _MIN_RULED_SHARE * (xs[-1] - xs[0])
    is_grazing = ((inner < lowest) | (inner > highest)) & (lowest <= highest)
    moved = ys.copy()
    moved[1:-1] = np.where(is_grazing & ~is_ruled, (lowest + highest) / 2, inner)
    return moved if (np.diff(moved) > 0).all() else ys
