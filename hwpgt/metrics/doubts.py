"""Which of a prediction's cells are right, and whether it marked the wrong numbers as doubtful."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from hwpgt.korean.values import equal, value_of
from hwpgt.metrics.data_rows import skipped_rows, without_rows
from hwpgt.metrics.scores import rate
from hwpgt.table import Cell, Table, is_flagged


class JudgedCell(NamedTuple):
    cell: Cell
    is_numeric: bool
    """It is a number, or stands where the truth has one."""
    is_right: bool


def judged_cells(truth: Table, prediction: Table) -> Iterator[JudgedCell]:
    """Judge the predicted cells as cell match does. Asides and flagged cells are left out."""
    true_skips, skips = skipped_rows(truth, prediction)
    truth = without_rows(truth, true_skips.rows)
    true_values = {(cell.row, cell.col): value_of(cell) for cell in truth.cells}
    flagged = {
        (r, c) for one in filter(is_flagged, truth.cells) for r in one.rows for c in one.cols
    }
    rows = [0, *accumulate(row not in skips.rows for row in range(prediction.n_rows))]
    for cell in prediction.cells:
        address = rows[cell.row], cell.col
        if rows[cell.row] < rows[cell.rows.stop] and address not in flagged:
            true, value = true_values.get(address), value_of(cell)
            is_numeric = value.is_numeric or (true is not None and true.is_numeric)
            yield JudgedCell(cell, is_numeric, true is not None and equal(true, value))


class Trust(NamedTuple):
    """Counts of predicted numeric cells. A number that has no predicted cell is in none."""

    numbers: int
    unmarked: int
    unmarked_right: int

    @classmethod
    def of(cls, cells: Iterable[JudgedCell]) -> "Trust":
        numbers = [one for one in cells if one.is_numeric]
        unmarked = [one.is_right for one in numbers if not one.cell.doubtful]
        return cls(len(numbers), len(unmarked), sum(unmarked))

    @property
    def marked_share(self) -> float | None:
        return rate(self.numbers - self.unmarked, self.numbers)

    @property
    def unmarked_precision(self) -> float | None:
        return rate(self.unmarked_right, self.unmarked)
