"""Move the unruled lines of a finished grid clear of the words on either side."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.lattice import SAME_LINE, Lines
from hwpgt.parsers.neural.marks import Marks
from hwpgt.parsers.neural.rules import AT, END, START
from hwpgt.table import Box, Table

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
