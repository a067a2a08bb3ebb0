"""The release rules: no fewer right numbers, and no more shifted rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwpgt.metrics.scores import TableScores, WrongCell
from hwpgt.metrics.totals import MEANS
from hwpgt.metrics.verdict import Difference

BOOTSTRAP_DRAWS = 1000
BOOTSTRAP_SEED = 0
MIN_DOCUMENTS_TO_RESAMPLE = 10

# A table's part in each metric: a count, and what the counts' sum is divided by (None: nothing).
_Part = Callable[[TableScores], tuple[float, float | None]]


def _mean(name: str) -> _Part:
    return lambda scores: (float(getattr(scores, name)), 1)


_PARTS: dict[str, _Part] = {
    "numeric_cell_match": lambda s: (s.numeric_matched, s.numeric_cells),
    "row_shifts": lambda s: (s.row_shifts, None),
    "spurious_numbers": lambda s: (s.spurious_numbers, None),
    "triangle_cell_match": lambda s: (s.triangle_matched, s.triangle_cells),
    "vertical_shifts": lambda s: (s.vertical_shifts, None),
    "missed_tables": lambda s: (s.missed_tables, None),
    "cell_match": lambda s: (s.cells_matched, s.cells),
    **{name: _mean(name) for name in MEANS},
}


@dataclass(frozen=True, slots=True)
class Compared:
    """Both runs' scores on one table."""

    document: str
    baseline: TableScores
    candidate: TableScores

    def uncleared_rows(self) -> set[int]:
        """The baseline's shifted rows that the candidate lost or garbled instead of fixing."""
        before, after = self.baseline.matched_by_row, self.candidate.matched_by_row
        return {
            row for row in _rows(self.baseline) - _rows(self.candidate) if after[row] <= before[row]
        }

    def charged_candidate(self) -> TableScores:
        shifts = self.candidate.row_shifts + len(self.uncleared_rows())
        return replace(self.candidate, row_shifts=shifts)

    def new_shifted_rows(self) -> tuple[int, ...]:
        return tuple(sorted(_rows(self.candidate) - _rows(self.baseline)))

    def broken_numbers(self) -> list[WrongCell]:
        already_wrong = {(cell.row, cell.col) for cell in self.baseline.wrong_cells}
        return [
            cell
            for cell in self.candidate.wrong_cells
            if cell.error != "text" and (cell.row, cell.col) not in already_wrong
        ]


def _rows(scores: TableScores) -> set[int]:
    return {shift.line for shift in scores.shifted_rows}


def failed_rules(tables: Sequence[Compared]) -> dict[str, str]:
    """Decided on whole counts, so that no rounding can hide one broken number."""
    failed = {}
    before = sum(table.baseline.numeric_matched for table in tables)
    after = sum(table.candidate.numeric_matched for table in tables)
    if after < before:
        cells = sum(table.baseline.numeric_cells for table in tables)
        failed["numeric_cell_match"] = f"fell from {before:,} to {after:,} of {cells:,} cells"
    before = sum(table.baseline.row_shifts for table in tables)
    after = sum(table.charged_candidate().row_shifts for table in tables)
    if after > before:
        failed["row_shifts"] = f"rose from {before:,} to {after:,}"
    return failed


def differences(tables: Sequence[Compared]) -> dict[str, Difference]:
    """Each metric that the tables define, with a paired bootstrap interval.

    Whole documents are resampled where there are enough, since one document's tables, origins
    and variants fail together.
    """
    _, units = np.unique([table.document for table in tables], return_inverse=True)
    if units.max() + 1 < MIN_DOCUMENTS_TO_RESAMPLE:
        units = np.arange(len(tables))
    n_units = units.max() + 1
    draws = np.random.default_rng(BOOTSTRAP_SEED).multinomial(
        n_units, np.full(n_units, 1 / n_units), BOOTSTRAP_DRAWS
    )
    candidates = [table.charged_candidate() for table in tables]
    found = {}
    for name, part in _PARTS.items():
        before, divisors = zip(*(part(table.baseline) for table in tables), strict=True)
        after = [part(candidate)[0] for candidate in candidates]
        changes = draws @ np.bincount(units, np.subtract(after, before))
        old, new = sum(before), sum(after)
        if divisors[0] is not None:
            if not (divisor := sum(divisors)):
                continue
            drawn = draws @ np.bincount(units, divisors)
            changes = changes[drawn > 0] / drawn[drawn > 0]
            old, new = old / divisor, new / divisor
        low, high = np.percentile(changes, (2.5, 97.5)).tolist()
        found[name] = Difference(old, new, new - old, low, high)
    return found
