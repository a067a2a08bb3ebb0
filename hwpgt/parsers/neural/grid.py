"""Turn the logits of the split and merge networks into cells that tile a grid.

1. Choose the separators among the candidates.
2. Merge the nodes between them into cells.
3. Move the unruled separators clear of the words.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import AT, END, START
from hwpgt.parsers.neural.separators import SAME_LINE_TH, Lines, Separators
from hwpgt.table import Box, Cell, Table

# This leans towards keeping a line: merging can undo a needless one, but not supply a missing one.
_KEEP_PROBABILITY = 0.42
# Candidates this close together may be in one gap.
_SAME_ROW_GAP_TH = 0.8
_SAME_COLUMN_GAP_TH = 4
# A line with rules along this share of its length stays where it is.
_MIN_RULED_SHARE = 0.1

_Logits = NDArray[np.float32]


# 1. Choosing


def choose_separators(
    separators: Separators, row_lines: _Logits, column_lines: _Logits, text_px: float
) -> Separators:
    """Keep the outer lines, and the candidates that the split network believes in."""
    return Separators(
        _chosen(separators.ys, row_lines, _SAME_ROW_GAP_TH * text_px),
        _chosen(separators.xs, column_lines, _SAME_COLUMN_GAP_TH * text_px),
    )


def _chosen(lines: Lines, logits: _Logits, reach_px: float) -> Lines:
    """Lines in one gap share its probability, so the likeliest is kept if their sum is enough."""
    probabilities = np.concatenate([[1], (1 + np.tanh(logits[1:] / 2)) / 2, [1]])
    is_kept = probabilities > _KEEP_PROBABILITY
    for index in np.argsort(-probabilities)[
        is_kept.sum() : np.count_nonzero(probabilities > _KEEP_PROBABILITY / 4)
    ]:
        stretch = np.cumsum(is_kept)
        is_near = np.abs(lines - lines[index]) <= reach_px
        # What a doubtful line nearby lacks may be all that these have.
        lacking = (1 - probabilities[is_near & is_kept]).sum()
        shared = probabilities[is_near & ~is_kept & (stretch == stretch[index])].sum()
        is_kept[index] = shared - lacking > _KEEP_PROBABILITY
    return lines.compress(is_kept)


# 2. Merging


def merge_nodes(
    separators: Separators, cut_above: _Logits, cut_left: _Logits, header: _Logits
) -> Table:
    """Return a table with boxes and no text. Whatever the logits, its cells tile the grid."""
    is_free = np.ones(separators.shape, bool)
    cells = []
    for row, col in np.ndindex(*separators.shape):
        if not is_free[row, col]:
            continue
        row_end, col_end = _best_corner(row, col, is_free, cut_above, cut_left)
        is_free[row:row_end, col:col_end] = False
        box = separators.box(row, col, row_end, col_end)
        is_header = bool(header[row:row_end, col:col_end].mean() > 0)
        cells.append(Cell(row, col, row_end - row, col_end - col, header=is_header, box=box))
    return _without_unused_lines(cells, *separators.shape)


def _best_corner(
    row: int, col: int, is_free: NDArray[np.bool_], cut_above: _Logits, cut_left: _Logits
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


# 3. Clearing the words


def clear_of_words(table: Table, primitives: Primitives) -> Table:
    """Move each unruled line that grazes words to the middle of the gap between them.

    A line that was proposed for a gap in one column may cut the words of another.
    """
    owners = table.owners()
    ys, xs = grid_lines(table, np.array([cell.box for cell in table.cells], np.float32))
    new_ys = _centred(primitives, ys, xs, owners).tolist()
    new_xs = _centred(primitives.transposed(), xs, ys, owners.T).tolist()
    cells = (
        replace(c, box=Box(new_xs[c.col], new_ys[c.row], new_xs[c.cols.stop], new_ys[c.rows.stop]))
        for c in table.cells
    )
    return replace(table, cells=tuple(cells))


def grid_lines(table: Table, boxes: NDArray[np.float32]) -> tuple[Lines, Lines]:
    """Return the lines between rows and between columns. One that no cell ends on is NaN."""
    ys, xs = np.full(table.n_rows + 1, np.nan, "f4"), np.full(table.n_cols + 1, np.nan, "f4")
    for cell, (x0, y0, x1, y1) in zip(table.cells, boxes.tolist(), strict=True):
        ys[cell.row], ys[cell.rows.stop], xs[cell.col], xs[cell.cols.stop] = y0, y1, x0, x1
    return ys, xs


def clear_stretches(
    primitives: Primitives, ys: Lines, xs: Lines, owners: NDArray[np.intp], slack_th: float = 0
) -> tuple[Lines, Lines]:
    """Return how far up and down each inner line could move with no word changing its cell."""
    x0, y0, x1, y1 = primitives.words.T
    rows = np.searchsorted(ys[1:-1], (y0 + y1) / 2)
    cells = owners[rows, np.searchsorted(xs[1:-1], (x0 + x1) / 2)]
    row_of_slot = np.indices(owners.shape)[0]
    first_row, last_row = np.full(owners.max() + 1, len(owners)), np.zeros(owners.max() + 1, int)
    np.minimum.at(first_row, owners, row_of_slot)
    np.maximum.at(last_row, owners, row_of_slot)
    slack_px = np.minimum(slack_th * primitives.text_px, (y1 - y0) / 2)
    lowest, highest = ys[:-1].copy(), ys[1:].copy()
    np.maximum.at(lowest, last_row[cells], y1 - slack_px)
    np.minimum.at(highest, first_row[cells], y0 + slack_px)
    return lowest[:-1], highest[1:]


def _centred(primitives: Primitives, ys: Lines, xs: Lines, owners: NDArray[np.intp]) -> Lines:
    lowest, highest = clear_stretches(primitives, ys, xs, owners)
    inner, rules = ys[1:-1], primitives.horizontal
    is_on_line = np.abs(inner[:, None] - rules[:, AT]) <= SAME_LINE_TH * primitives.text_px / 2
    is_ruled = is_on_line @ (rules[:, END] - rules[:, START]) > _MIN_RULED_SHARE * (xs[-1] - xs[0])
    is_grazing = ((inner < lowest) | (inner > highest)) & (lowest <= highest)
    moved = ys.copy()
    moved[1:-1] = np.where(is_grazing & ~is_ruled, (lowest + highest) / 2, inner)
    return moved if (np.diff(moved) > 0).all() else ys
