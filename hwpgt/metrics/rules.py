"""The gate's rules: which metric may not get worse, on which slice, and by how much it may."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from hwpgt.errors import HwpgtError, check_choice
from hwpgt.metrics.entities import ENTITY_LABELS, EntityScores
from hwpgt.metrics.scores import LABELS, MEANS, RATES, TableScores

SLICE_AXES = (
    "origin",
    "variant",
    "kind",
    "size",
    "merged_cells",
    "ruling",
    "split",
    "source_folder",
)


class Result(NamedTuple):
    """One run's scores on one table, or on what it found on a page besides the tables."""

    scores: TableScores
    entities: EntityScores = EntityScores()
    tables: int = 1


class Measure(NamedTuple):
    """A metric as a sum over results, divided by another sum unless it is a plain count."""

    amount: Callable[[Result], float]
    divisor: Callable[[Result], float] | None = None
    lower_is_better: bool = False
    of_entities: bool = False


def _count(name: str) -> Measure:
    return Measure(lambda r: getattr(r.scores, name), lower_is_better=True)


def _share(name: str) -> Measure:
    part, whole = RATES[name]
    return Measure(lambda r: getattr(r.scores, part), lambda r: getattr(r.scores, whole))


def _mean(name: str) -> Measure:
    return Measure(lambda r: float(getattr(r.scores, name)), lambda r: r.tables)


def _f1(what: str) -> Measure:
    return Measure(
        lambda r: 2 * getattr(r.entities, f"matched_{what}"),
        lambda r: getattr(r.entities, f"true_{what}") + getattr(r.entities, f"predicted_{what}"),
        of_entities=True,
    )


def _inventions(result: Result) -> int:
    scores = result.scores
    return scores.numeric_cells - scores.numeric_matched + scores.spurious_numbers


def _found(result: Result) -> int:
    return result.tables - result.scores.missed_tables


MEASURES: dict[str, Measure] = {
    "numeric_cell_match": _share("numeric_cell_match"),
    "row_shifts": _count("row_shifts"),
    "inventions": Measure(_inventions, lower_is_better=True),
    "spurious_numbers": _count("spurious_numbers"),
    "triangle_cell_match": _share("triangle_cell_match"),
    "vertical_shifts": _count("vertical_shifts"),
    "missed_tables": _count("missed_tables"),
    "extra_tables": _count("extra_tables"),
    "cell_match": _share("cell_match"),
    **{name: _mean(name) for name in MEANS},
    "row_shift_rate": _share("row_shift_rate")._replace(lower_is_better=True),
    "extra_cells": _count("extra_cells"),
    "filled_cell_match": _share("filled_cell_match"),
    "grits_location": Measure(
        lambda r: r.scores.grits_location or 0.0, lambda r: r.scores.truth_has_boxes
    ),
    "detection_precision": Measure(_found, lambda r: _found(r) + r.scores.extra_tables),
    "detection_recall": Measure(_found, lambda r: r.tables),
    "entity_f1": _f1("entities"),
    "link_f1": _f1("links"),
    "neighbour_link_f1": _f1("neighbour_links"),
    "record_match": Measure(
        lambda r: r.entities.matched_records, lambda r: r.entities.true_records, of_entities=True
    ),
}

# A value runs up to the next key, since a folder's name or a size may hold spaces.
_SETTING = re.compile(r"[\s,]+([A-Za-z_]+)\s*=\s*")
_TOLERANCE = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*(%?)")


@dataclass(frozen=True, slots=True)
class Rule:
    """It is written as `teds origin=printed tolerance=0.01`; only the metric is required."""

    metric: str
    slices: tuple[tuple[str, str], ...] = ()
    tolerance: Decimal = Decimal()

    @classmethod
    def parse(cls, text: str) -> Rule:
        metric, *pieces = _SETTING.split(unicodedata.normalize("NFC", text).strip())
        check_choice("metric for a rule named", metric, MEASURES)
        settings = {k: v.strip("'\"") for k, v in zip(pieces[::2], pieces[1::2], strict=True)}
        if len(settings) < len(pieces) // 2:
            raise HwpgtError(f"The rule {text!r} sets one thing twice. Write a rule for each.")
        tolerance = _tolerance(metric, settings.pop("tolerance", "0"))
        for axis in settings:
            check_choice("slice named", axis, SLICE_AXES)
        return cls(metric, tuple(sorted(settings.items())), tolerance)

    @property
    def name(self) -> str:
        return " ".join([self.metric, *(f"{axis}={value}" for axis, value in self.slices)])

    @property
    def measure(self) -> Measure:
        return MEASURES[self.metric]

    def covers(self, slices: Mapping[str, str]) -> bool:
        return all(_plain(slices.get(axis, "")) == _plain(value) for axis, value in self.slices)

    def __str__(self) -> str:
        return f"{self.name} tolerance={self.tolerance:f}" if self.tolerance else self.name


DEFAULT_RULES = (Rule("numeric_cell_match"), Rule("row_shifts"), Rule("inventions"))


def rules_in_force(written: Iterable[str] | str) -> tuple[Rule, ...]:
    """The default rules and these. One on a default's metric, with no slice, takes its place."""
    added: dict[str, Rule] = {}
    for rule in map(Rule.parse, [written] if isinstance(written, str) else written):
        if added.setdefault(rule.name, rule) != rule:
            raise HwpgtError(f"The rule {rule.name} is given twice, with different tolerances.")
    return tuple(({rule.name: rule for rule in DEFAULT_RULES} | added).values())


def rule_label(name: str) -> str:
    """A rule's name as people read it, such as `Cell match (origin=printed)`."""
    metric, _, slices = name.partition(" ")
    label = (LABELS | ENTITY_LABELS).get(metric, metric.replace("_", " ").capitalize())
    return f"{label} ({slices})" if slices else label


def _tolerance(metric: str, text: str) -> Decimal:
    written = _TOLERANCE.fullmatch(text)
    value = Decimal(written[1]) / (100 if written[2] else 1) if written else None
    if MEASURES[metric].divisor is None:
        if value is None or not text.isdecimal():
            raise HwpgtError(f"{metric} is a count, so its tolerance is a whole number: {text!r}")
    elif value is None or value >= 1:
        raise HwpgtError(
            f"{metric} runs from 0 to 1, so write its tolerance as 0.005 or 0.5%: {text!r}"
        )
    return value


def _plain(value: str) -> str:
    """Keyboards have no en dash, and shells complete a folder with a slash."""
    return unicodedata.normalize("NFC", value).replace("–", "-").rstrip("/")
