"""Many tables' scores as one: rates are summed counts, and similarities are means."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import fsum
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


def total(scores: Sequence[TableScores]) -> Totals:
    values: dict[str, Any] = {name: sum(getattr(s, name) for s in scores) for name in COUNTS}
    values |= {name: rate(fsum(getattr(s, name) for s in scores), len(scores)) for name in MEANS}
    located = [s.grits_location for s in scores if s.grits_location is not None]
    locatable = sum(s.truth_has_boxes for s in scores)
    errors = [s.numeric_errors for s in scores]
    return Totals(
        **values,
        tables=len(scores),
        grits_location=fsum(located) / locatable if located else None,
        numeric_errors={name: sum(counts[name] for counts in errors) for name in NUMERIC_ERRORS},
    )
