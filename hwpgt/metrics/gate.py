"""The gate's decision: which rules two runs' results break, and how large each difference is."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from math import fsum
from typing import Any

import numpy as np

from hwpgt.errors import HwpgtError
from hwpgt.metrics.bootstrap import interval, resample
from hwpgt.metrics.rules import DEFAULT_RULES, MEASURES, Measure, Result, Rule
from hwpgt.metrics.scores import COUNTS, MEANS, TableScores, WrongCell
from hwpgt.provenance import ReviewCounts

ALWAYS_SHOWN = (
    "numeric_cell_match",
    "row_shifts",
    "inventions",
    "spurious_numbers",
    "triangle_cell_match",
    "vertical_shifts",
    "missed_tables",
    "extra_tables",
    "cell_match",
    *MEANS,
)
_ZEROS: dict[str, Any] = dict.fromkeys((*COUNTS, *MEANS), 0)
_NOTHING = TableScores(
    **_ZEROS,
    grits_location=None,
    truth_has_boxes=False,
    wrong_cells=(),
    spurious_cells=(),
    shifted_rows=(),
    shifted_columns=(),
    matched_by_row=(),
)


@dataclass(frozen=True, slots=True)
class Difference:
    baseline: int | float
    candidate: int | float
    difference: int | float
    """All three are whole numbers for a count."""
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
    """It says what happened, by the name of each rule that failed."""
    rules: tuple[str, ...] = ()
    """These were in force. Each is written with its tolerance."""
    promoted: bool = False
    not_promoted: str | None = None
    """Why an accepted run was not promoted, or did not become the default baseline."""
    replaced_run_kept_as: str | None = None
    tables: int = 0
    """How many were compared; 0 when the run became the first baseline."""
    departed_tables: int = 0
    """How many were compared on the baseline's own copy, having left the dataset."""
    excluded_tables: int = 0
    """The baseline's tables that have left the dataset, and were pruned on request."""
    trained_tables: int = 0
    """The baseline's tables that were left out because either run's weights learnt from them."""
    lacking_tables: int = 0
    """The baseline's tables that the candidate was not run on. They are misses."""
    uncleared_shifts: int = 0
    """Baseline shifts that still count, since the candidate matches no more of those rows."""
    reviewed: ReviewCounts = field(default_factory=ReviewCounts)
    """What reviewers did to the baseline's labels. Those that they excluded are not compared."""
    differences: Mapping[str, Difference]
    worse_tables: tuple[WorseTable, ...] = ()
    signature: str

    @property
    def accepted(self) -> bool:
        return not self.failed_rules

    @property
    def rule_names(self) -> list[str]:
        """The rules without their tolerances, as `failed_rules` and `differences` name them."""
        return [rule.partition(" tolerance=")[0] for rule in self.rules]

    def to_dict(self) -> dict[str, Any]:
        return {"accepted": self.accepted, **asdict(self)}


def page_result(extra_tables: int, spurious_numbers: int) -> Result:
    """The result for what a parser found on a page besides its tables."""
    scores = replace(_NOTHING, extra_tables=extra_tables, spurious_numbers=spurious_numbers)
    return Result(scores, tables=0)


@dataclass(frozen=True, slots=True)
class Compared:
    """Both runs' results on one table, or on one page's extra tables."""

    document: str
    slices: Mapping[str, str]
    baseline: Result
    candidate: Result

    def uncleared_rows(self) -> set[int]:
        """The baseline's shifted rows that the candidate lost or garbled instead of fixing."""
        before, after = self.baseline.scores, self.candidate.scores
        gone = _rows(before) - _rows(after)
        return {row for row in gone if after.matched_by_row[row] <= before.matched_by_row[row]}

    def charged_candidate(self) -> Result:
        if not (uncleared := self.uncleared_rows()):
            return self.candidate
        scores = self.candidate.scores
        charged = replace(scores, row_shifts=scores.row_shifts + len(uncleared))
        return self.candidate._replace(scores=charged)

    def new_shifted_rows(self) -> tuple[int, ...]:
        return tuple(sorted(_rows(self.candidate.scores) - _rows(self.baseline.scores)))

    def broken_numbers(self) -> list[WrongCell]:
        already_wrong = {(cell.row, cell.col) for cell in self.baseline.scores.wrong_cells}
        return [
            cell
            for cell in self.candidate.scores.wrong_cells
            if cell.error != "text" and (cell.row, cell.col) not in already_wrong
        ]

    def change(self, metric: str) -> float:
        """How much the metric's count or numerator has changed."""
        amount = MEASURES[metric].amount
        return amount(self.charged_candidate()) - amount(self.baseline)


def _rows(scores: TableScores) -> set[int]:
    return {shift.line for shift in scores.shifted_rows}


def failed_rules(compared: Sequence[Compared], rules: Iterable[Rule]) -> dict[str, str]:
    """What happened, by the name of each rule that fails. Raises if a rule could never fail."""
    events = {rule.name: _failure(rule, compared) for rule in rules}
    return {name: event for name, event in events.items() if event}


def is_no_worse(results: Sequence[Result], others: Sequence[Result]) -> bool:
    """Whether the default rules' counts are as good, though the two are of different images."""
    gains = (
        (-1 if measure.lower_is_better else 1)
        * (fsum(map(measure.amount, results)) - fsum(map(measure.amount, others)))
        for measure in (rule.measure for rule in DEFAULT_RULES)
    )
    return min(gains) >= 0


def _failure(rule: Rule, compared: Sequence[Compared]) -> str | None:
    """Decided on exact fractions, so that no rounding can hide one broken number."""
    covered = [each for each in compared if rule.covers(each.slices)]
    if not covered:
        values = {axis: {each.slices.get(axis) for each in compared} for axis, _ in rule.slices}
        present = (f"{a} is one of {', '.join(sorted(filter(None, v)))}" for a, v in values.items())
        raise HwpgtError(f"No table falls under the rule {rule.name}: {'; '.join(present)}.")
    measure = rule.measure
    old, old_divisor = _sums(measure, [each.baseline for each in covered])
    new, new_divisor = _sums(measure, [each.charged_candidate() for each in covered])
    if not old_divisor:
        raise HwpgtError(f"The baseline's tables have nothing for the rule {rule.name} to measure.")
    before, after = old / old_divisor, new / (new_divisor or 1)
    if (after - before if measure.lower_is_better else before - after) <= Fraction(rule.tolerance):
        return None
    moved = "rose" if measure.lower_is_better else "fell"
    if measure.divisor is None:
        return f"{moved} from {int(old):,} to {int(new):,}"
    if rule.metric.endswith("cell_match"):
        return f"{moved} from {int(old):,} to {int(new):,} of {int(old_divisor):,} cells"
    return f"{moved} by {abs(float(after - before)):.3g}, to {float(after):.4f}"


def _sums(measure: Measure, results: Sequence[Result]) -> tuple[Fraction, Fraction]:
    divisor = fsum(map(measure.divisor, results)) if measure.divisor else 1
    return Fraction(fsum(map(measure.amount, results))), Fraction(divisor)


def differences(compared: Sequence[Compared], rules: Iterable[Rule]) -> dict[str, Difference]:
    """Each rule's metric, and the usual others, with a paired bootstrap interval."""
    shown = {rule.name: rule for rule in (*map(Rule, ALWAYS_SHOWN), *rules)}
    sides = [each.baseline for each in compared], [each.charged_candidate() for each in compared]

    def terms(rule: Rule) -> np.ndarray:
        """For each table, each side's amount and then each side's divisor."""
        covered = np.array([rule.covers(each.slices) for each in compared])
        parts = rule.measure.amount, rule.measure.divisor or (lambda _: 0)
        amounts = np.array([[*map(part, side)] for part in parts for side in sides], float)
        return np.asarray(covered * amounts).T

    every = np.hstack([*map(terms, shown.values())])
    draws = resample([each.document for each in compared], every).sums
    found = {}
    by_rule = (np.hsplit(each, len(shown)) for each in (every, draws))
    for (name, rule), own, drawn in zip(shown.items(), *by_rule, strict=True):
        old, new, old_divisor, new_divisor = map(fsum, own.T)
        if rule.measure.divisor is None:
            old, new = int(old), int(new)
        elif old_divisor and new_divisor:
            old, new = old / old_divisor, new / new_divisor
            with np.errstate(invalid="ignore"):
                drawn = drawn[:, :2] / drawn[:, 2:]
        else:
            continue
        found[name] = Difference(old, new, new - old, *interval(drawn[:, 1] - drawn[:, 0]))
    return found
