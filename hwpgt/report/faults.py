"""Where a prediction differs from its truth, as the marks on a report's card.

The scores say which values are wrong. They compare addresses, so one invented row makes all below
it wrong. To show that cause, rows and columns are also lined up by their text. No score uses that.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from hwpgt.korean.values import value_of
from hwpgt.metrics.data_rows import skipped_rows
from hwpgt.metrics.in_order import best_pairs
from hwpgt.metrics.scores import Shift, TableScores
from hwpgt.table import Cell, Table

PAIRING_BONUS = 0.5
"""Two rows in each other's place are one misread, unless others are this much more alike."""
MAX_LINE_CHARACTERS = 200
MAX_LINE_PAIRS = 4_000_000

Place = tuple[int | None, int | None]
"""A row and a column. A whole row has no column, and a whole column has no row."""


class Fault(NamedTuple):
    kind: str
    truth: Place | None
    prediction: Place | None
    k: int = 0
    """How far the values of a shift slid. Its places are where it begins."""


class Faults(NamedTuple):
    faults: list[Fault]
    """Causes come before their effects, and numbers before text."""
    true_rows: list[int]
    rows: list[int]
    """The rows with data on each side, which the scores compare in this order."""


def find_faults(truth: Table, prediction: Table, scores: TableScores) -> Faults:
    true_skips, skips = (each.rows for each in skipped_rows(truth, prediction))
    true_rows = [row for row in range(truth.n_rows) if row not in true_skips]
    rows = [row for row in range(prediction.n_rows) if row not in skips]
    twin_row = dict(zip(true_rows, rows, strict=False))
    true_row = dict(zip(rows, true_rows, strict=False))

    def at(kind: str, row: int, col: int) -> Fault:
        return Fault(kind, (row, col), (twin_row[row], col) if row in twin_row else None)

    def slid_across(shift: Shift) -> Fault:
        begins = twin_row[shift.line], shift.start + min(shift.k, 0)
        return Fault("row_shift", (shift.line, shift.start), begins, shift.k)

    def slid_down(shift: Shift) -> Fault:
        begins = rows[true_rows.index(shift.start) + min(shift.k, 0)], shift.line
        return Fault("column_shift", (shift.start, shift.line), begins, shift.k)

    wrong = [at(cell.error, cell.row, cell.col) for cell in scores.wrong_cells]
    spurious: dict[Place | None, Fault] = {
        (row, col): Fault("spurious", (true_row[row], col) if row in true_row else None, (row, col))
        for row, col in scores.spurious_cells
    }
    lines, spans = _grid_faults(truth, prediction, true_rows, rows)
    faults = [
        *lines,
        *map(slid_across, scores.shifted_rows),
        *map(slid_down, scores.shifted_columns),
        *(fault for fault in wrong if fault.kind != "text"),
        *spurious.values(),
        *spans,
        *(fault for fault in wrong if fault.kind == "text" and fault.prediction not in spurious),
    ]
    return Faults(faults, true_rows, rows)


def _grid_faults(
    truth: Table, prediction: Table, true_rows: Sequence[int], rows: Sequence[int]
) -> tuple[list[Fault], Iterator[Fault]]:
    """Return the rows and columns that have no twin, and the wrong spans among the others."""
    true_kept, kept = _lined_up(_row_texts(truth, true_rows), _row_texts(prediction, rows))
    true_ys, ys = {true_rows[n] for n in true_kept}, {rows[n] for n in kept}
    true_xs = xs = set(range(truth.n_cols))
    if truth.n_cols != prediction.n_cols:
        true_xs, xs = _lined_up(_col_texts(truth, true_ys), _col_texts(prediction, ys))
    true_cols, cols = range(truth.n_cols), range(prediction.n_cols)
    lines = [
        *(Fault("invented_row", None, (y, None)) for y in rows if y not in ys),
        *(Fault("dropped_row", (y, None), None) for y in true_rows if y not in true_ys),
        *(Fault("invented_column", None, (None, x)) for x in cols if x not in xs),
        *(Fault("dropped_column", (None, x), None) for x in true_cols if x not in true_xs),
    ]
    return lines, _wrong_spans(_extents(truth, true_ys, true_xs), _extents(prediction, ys, xs))


# Lining rows and columns up


def _text(cells: Sequence[Cell]) -> str:
    return "".join(value_of(cell).folded for cell in cells)[:MAX_LINE_CHARACTERS]


def _row_texts(table: Table, rows: Sequence[int]) -> list[str]:
    by_row = table.cells_by_row()
    return [_text(by_row[row]) for row in rows]


def _col_texts(table: Table, rows: set[int]) -> list[str]:
    by_col: list[list[Cell]] = [[] for _ in range(table.n_cols)]
    for cell in table.cells:
        if cell.row in rows:
            by_col[cell.col].append(cell)
    return [*map(_text, by_col)]


def _lined_up(true_texts: Sequence[str], texts: Sequence[str]) -> tuple[set[int], set[int]]:
    """The lines of each side that have a twin, in the order-keeping pairing that is most alike."""
    n_true, n = len(true_texts), len(texts)
    if true_texts == texts or not 0 < n_true * n <= MAX_LINE_PAIRS:
        return set(range(min(n_true, n))), set(range(min(n_true, n)))
    alike = cdist(true_texts, texts, scorer=Indel.normalized_similarity, dtype=np.float64)
    pairs = list(best_pairs(alike + PAIRING_BONUS))
    return {line for line, _ in pairs}, {line for _, line in pairs}


# Spans

_Extent = tuple[range, range]


def _extents(table: Table, rows: set[int], cols: set[int]) -> dict[_Extent, Cell]:
    """The cells by what they cover of the grid that both sides share."""
    ys = [0, *accumulate(int(row in rows) for row in range(table.n_rows))]
    xs = [0, *accumulate(int(col in cols) for col in range(table.n_cols))]
    extents = (
        ((range(ys[c.row], ys[c.rows.stop]), range(xs[c.col], xs[c.cols.stop])), c)
        for c in table.cells
    )
    return {extent: cell for extent, cell in extents if all(extent)}


def _wrong_spans(truth: dict[_Extent, Cell], prediction: dict[_Extent, Cell]) -> Iterator[Fault]:
    """One for each merged cell that the other side lacks, with the other's cell at its corner."""
    differing = truth.keys() ^ prediction.keys()
    true_owner, owner = (
        {
            (y, x): (side[extent].row, side[extent].col)
            for extent in differing.intersection(side)
            for y in extent[0]
            for x in extent[1]
        }
        for side in (truth, prediction)
    )
    corners = {(ys[0], xs[0]) for ys, xs in differing if len(ys) * len(xs) > 1}
    return (Fault("span", true_owner[corner], owner[corner]) for corner in sorted(corners))
