"""What the gate decided, and why."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Difference:
    baseline: float
    candidate: float
    difference: float
    low: float
    high: float
    """The difference's 95% paired bootstrap interval. It decides nothing."""


@dataclass(frozen=True, slots=True)
class BrokenCell:
    """A number that the baseline has right and the candidate does not."""

    row: int
    col: int
    truth: str
    predicted: str | None
    error: str


@dataclass(frozen=True, slots=True)
class WorseTable:
    table_id: str
    source: str
    table_index: int
    origin: str
    variant: str
    numeric_change: int
    row_shift_change: int
    broken_cells: tuple[BrokenCell, ...]
    new_shifted_rows: tuple[int, ...]
    spurious_change: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    run: str
    baseline: str
    failed_rules: Mapping[str, str]
    """From a rule's name to what happened, in a sentence."""
    rules: tuple[str, ...] = ()
    """All that were in force, with their tolerances."""
    promoted: bool = False
    not_promoted: str | None = None
    """Why an accepted run was not promoted, or did not become the default baseline."""
    replaced_run_kept_as: str | None = None
    tables: int = 0
    """How many were compared; 0 when the run became the first baseline."""
    departed_tables: int = 0
    """Of those, how many have left the dataset, and were compared on the baseline's copy."""
    excluded_tables: int = 0
    """The baseline's tables that have left the dataset, and were pruned on request."""
    trained_tables: int = 0
    """The baseline's tables that were left out because either run's weights learnt from them."""
    lacking_tables: int = 0
    """The baseline's tables that the candidate was not run on. They are misses."""
    uncleared_shifts: int = 0
    """Baseline shifts that still count, since the candidate matches no more of those rows."""
    differences: Mapping[str, Difference]
    worse_tables: tuple[WorseTable, ...] = ()
    signature: str

    @property
    def accepted(self) -> bool:
        return not self.failed_rules

    @property
    def rule_names(self) -> list[str]:
        """As `failed_rules` and `differences` have them, without their tolerances."""
        return [rule.partition(" tolerance=")[0] for rule in self.rules]

    def to_dict(self) -> dict[str, Any]:
        return {"accepted": self.accepted, **asdict(self)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Verdict:
        values = {name: value for name, value in data.items() if name != "accepted"}
        values["rules"] = tuple(data.get("rules", ()))
        values["differences"] = {name: Difference(**d) for name, d in data["differences"].items()}
        values["worse_tables"] = tuple(map(_worse_table, data["worse_tables"]))
        return cls(**values)


def _worse_table(data: Mapping[str, Any]) -> WorseTable:
    values = dict(data)
    values["broken_cells"] = tuple(BrokenCell(**cell) for cell in data["broken_cells"])
    values["new_shifted_rows"] = tuple(data["new_shifted_rows"])
    return WorseTable(**values)
