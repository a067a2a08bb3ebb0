"""The scores of one table, and their totals over many: rates sum counts, and the rest are means."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from fractions import Fraction
from math import fsum
from typing import Any, Literal, NamedTuple, get_args

from hwpgt import versions
from hwpgt.errors import check_choice
from hwpgt.table import GridView

TedsMode = Literal["default", "pubtabnet"]
NumericError = Literal["moved", "sign", "digits", "unit", "missing"]
NUMERIC_ERRORS: tuple[NumericError, ...] = get_args(NumericError)

MIN_TABLE_IOU = 0.5

METRICS = (
    "numeric_cell_match",
    "row_shifts",
    "row_shift_rate",
    "triangle_cell_match",
    "spurious_numbers",
    "vertical_shifts",
    "cell_match",
    "filled_cell_match",
    "exact_structure",
    "teds",
    "teds_structure",
    "grits_topology",
    "grits_content",
    "grits_location",
)
"""The metrics, the most important first. Each is an attribute of TableScores and of Totals."""

RATES = {
    "numeric_cell_match": ("numeric_matched", "numeric_cells"),
    "row_shift_rate": ("row_shifts", "rows"),
    "triangle_cell_match": ("triangle_matched", "triangle_cells"),
    "cell_match": ("cells_matched", "cells"),
    "filled_cell_match": ("filled_matched", "filled_cells"),
}
"""The metrics that are one count over another."""

LABELS = {
    "numeric_cell_match": "Numeric cell match",
    "row_shifts": "Row shifts",
    "triangle_cell_match": "△ cell match",
    "spurious_numbers": "Spurious numbers",
    "vertical_shifts": "Vertical shifts",
    "missed_tables": "Missed tables",
    "cell_match": "Cell match",
    "filled_cell_match": "Filled cell match",
    "exact_structure": "Exact structure",
    "teds": "TEDS",
    "teds_structure": "TEDS structure",
    "grits_topology": "GriTS topology",
    "grits_content": "GriTS content",
    "grits_location": "GriTS location",
}
"""The names that people read, in the order in which they are shown."""


def signature(teds: TedsMode, grid: GridView = "canonical") -> str:
    """Scores can be compared only if their signatures are the same."""
    check_choice("TEDS mode", teds, get_args(TedsMode))
    check_choice("grid", grid, get_args(GridView))
    return f"metrics:{versions.METRICS}|grid:{grid}|text:folded|teds:{teds}|iou:{MIN_TABLE_IOU}"


def rate(count: float, total: float) -> float | None:
    return count / total if total else None


class WrongCell(NamedTuple):
    row: int
    col: int
    error: NumericError | Literal["text"]
    """`text` for every cell that is not numeric."""


class Address(NamedTuple):
    row: int
    col: int


class Shift(NamedTuple):
    line: int
    """The row; for a vertical shift, the column."""
    k: int
    """How far the values slid: positive is right, or down."""
    start: int
    """The truth's first column (or row) that the shift explains."""

    @property
    def direction(self) -> str:
        """The side to which a row's values slid."""
        return "right" if self.k > 0 else "left"


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """What one table and a sum of tables share. A flagged cell is only in `flagged_cells`."""

    numeric_cells: int
    numeric_matched: int
    triangle_cells: int
    triangle_matched: int
    cells: int
    cells_matched: int
    filled_cells: int
    filled_matched: int
    flagged_cells: int
    rows: int
    row_shifts: int
    vertical_shifts: int
    spurious_numbers: int
    extra_cells: int
    extra_tables: int
    missed_tables: int

    @property
    def numeric_cell_match(self) -> float | None:
        return rate(self.numeric_matched, self.numeric_cells)

    @property
    def triangle_cell_match(self) -> float | None:
        return rate(self.triangle_matched, self.triangle_cells)

    @property
    def cell_match(self) -> float | None:
        return rate(self.cells_matched, self.cells)

    @property
    def filled_cell_match(self) -> float | None:
        return rate(self.filled_matched, self.filled_cells)

    @property
    def row_shift_rate(self) -> float | None:
        return rate(self.row_shifts, self.rows)


COUNTS = tuple(each.name for each in fields(Counts))


@dataclass(frozen=True, slots=True, kw_only=True)
class TableScores(Counts):
    exact_structure: bool
    teds: float
    teds_structure: float
    grits_topology: float
    grits_content: float
    grits_location: float | None
    """None if the truth or the prediction has no cell boxes."""
    truth_has_boxes: bool
    wrong_cells: tuple[WrongCell, ...]
    spurious_cells: tuple[Address, ...]
    """These are addresses in the prediction."""
    shifted_rows: tuple[Shift, ...]
    shifted_columns: tuple[Shift, ...]
    matched_by_row: tuple[int, ...]
    """How many of each row's non-empty values are right."""

    @property
    def numeric_errors(self) -> dict[str, int]:
        counts = Counter(cell.error for cell in self.wrong_cells)
        return {error: counts[error] for error in NUMERIC_ERRORS}

    def to_dict(self) -> dict[str, Any]:
        names = (*METRICS, "numeric_errors", *(each.name for each in fields(self)))
        return {name: getattr(self, name) for name in names} | {
            "wrong_cells": [cell._asdict() for cell in self.wrong_cells],
            "spurious_cells": [cell._asdict() for cell in self.spurious_cells],
            "shifted_rows": [
                shift._asdict() | {"direction": shift.direction} for shift in self.shifted_rows
            ],
            "shifted_columns": [shift._asdict() for shift in self.shifted_columns],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> TableScores:
        values = {each.name: data[each.name] for each in fields(cls)}
        values["wrong_cells"] = tuple(WrongCell(**cell) for cell in data["wrong_cells"])
        values["spurious_cells"] = tuple(Address(**cell) for cell in data["spurious_cells"])
        values["matched_by_row"] = tuple(data["matched_by_row"])
        for name in ("shifted_rows", "shifted_columns"):
            values[name] = tuple(Shift(s["line"], s["k"], s["start"]) for s in data[name])
        return cls(**values)


MEANS = ("exact_structure", "teds", "teds_structure", "grits_topology", "grits_content")


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals(Counts):
    tables: int
    exact_structure: float | None
    teds: float | None
    teds_structure: float | None
    grits_topology: float | None
    grits_content: float | None
    grits_location: float | None
    """None if no prediction has cell boxes. Otherwise one without them scores 0."""
    numeric_errors: Mapping[str, int]
    document_means: Mapping[str, float | None] = field(default_factory=dict)
    """Each summed rate as a mean over documents, which a few large tables cannot dominate."""

    def to_dict(self) -> dict[str, Any]:
        names = (*METRICS, "document_means", "numeric_errors", "tables", *COUNTS)
        return {name: getattr(self, name) for name in names}


class Tally:
    """Sums scores as they come, exactly, so that their order does not matter."""

    def __init__(self) -> None:
        self._tables = self._locatable = 0
        self._counts = dict.fromkeys(COUNTS, 0)
        self._errors: dict[str, int] = dict.fromkeys(NUMERIC_ERRORS, 0)
        self._sums = dict.fromkeys(MEANS, Fraction())
        self._location: Fraction | None = None
        self._by_document: dict[Hashable, Counter[str]] = defaultdict(Counter)

    def add(self, scores: TableScores, document: Hashable = None) -> None:
        """A table without a `document` counts as a document of its own."""
        own = self._by_document[self._tables if document is None else document]
        own.update({name: getattr(scores, name) for parts in RATES.values() for name in parts})
        self._tables += 1
        self._locatable += scores.truth_has_boxes
        for name in COUNTS:
            self._counts[name] += getattr(scores, name)
        for name, count in scores.numeric_errors.items():
            self._errors[name] += count
        for name in MEANS:
            self._sums[name] += Fraction(float(getattr(scores, name)))
        if scores.grits_location is not None:
            self._location = Fraction(float(scores.grits_location)) + (self._location or 0)

    def include(self, other: Tally) -> None:
        """Add all that another tally holds. Its tables must have been added with documents."""
        for document, counts in other._by_document.items():
            self._by_document[document].update(counts)
        self._tables += other._tables
        self._locatable += other._locatable
        self._counts = {name: n + other._counts[name] for name, n in self._counts.items()}
        self._errors = {name: n + other._errors[name] for name, n in self._errors.items()}
        self._sums = {name: each + other._sums[name] for name, each in self._sums.items()}
        if other._location is not None:
            self._location = other._location + (self._location or 0)

    def totals(self) -> Totals:
        means: dict[str, Any] = {n: rate(float(s), self._tables) for n, s in self._sums.items()}
        location = self._location
        return Totals(
            **(self._counts | means),
            tables=self._tables,
            grits_location=None if location is None else float(location) / self._locatable,
            numeric_errors=dict(self._errors),
            document_means={name: self._document_mean(*parts) for name, parts in RATES.items()},
        )

    def _document_mean(self, part: str, whole: str) -> float | None:
        rates = [each[part] / each[whole] for each in self._by_document.values() if each[whole]]
        return rate(fsum(rates), len(rates))


def total(scores: Iterable[TableScores]) -> Totals:
    tally = Tally()
    for each in scores:
        tally.add(each)
    return tally.totals()
