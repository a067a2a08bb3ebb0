"""Many tables' scores as one: rates are summed counts, and similarities are means."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any

from hwpgt.metrics.scores import COUNTS, METRICS, NUMERIC_ERRORS, Counts, TableScores, rate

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

    def to_dict(self) -> dict[str, Any]:
        names = (*METRICS, "numeric_errors", "tables", *COUNTS)
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Totals:
        return cls(**{field.name: data[field.name] for field in fields(cls)})


class Tally:
    """Sums scores as they come, exactly, so that their order does not matter."""

    def __init__(self) -> None:
        self._tables = self._locatable = 0
        self._counts = dict.fromkeys(COUNTS, 0)
        self._errors: dict[str, int] = dict.fromkeys(NUMERIC_ERRORS, 0)
        self._sums = dict.fromkeys(MEANS, Fraction())
        self._location: Fraction | None = None

    def add(self, scores: TableScores) -> None:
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

    def totals(self) -> Totals:
        means: dict[str, Any] = {n: rate(float(s), self._tables) for n, s in self._sums.items()}
        location = self._location
        return Totals(
            **(self._counts | means),
            tables=self._tables,
            grits_location=None if location is None else float(location) / self._locatable,
            numeric_errors=dict(self._errors),
        )


def total(scores: Iterable[TableScores]) -> Totals:
    tally = Tally()
    for each in scores:
        tally.add(each)
    return tally.totals()
