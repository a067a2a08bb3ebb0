"""A run's scores as a whole and by slice: `summary.json`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import PurePath
from typing import Any

from hwpgt.dataset.runs.extractions import ExtractionSummary, slices_to_dict
from hwpgt.dataset.runs.info import RunInfo, WordSource
from hwpgt.dataset.runs.pairs import Scored
from hwpgt.metrics.entities import ENTITY_LABELS
from hwpgt.metrics.scores import COUNTS, MEANS, Tally, TedsMode, Totals, rate, signature
from hwpgt.provenance import ReviewCounts
from hwpgt.table import UNSCORED_KINDS, GridView

SIZES = {"up to 20 cells": 20, "21–100 cells": 100, "101–500 cells": 500}
LARGEST_SIZE = "over 500 cells"
ERRORS_LISTED = 5
ERROR_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Detection:
    """How many tables were found on pages, apart from layout tables and ignore regions."""

    true_tables: int
    found_tables: int
    extra_tables: int

    @property
    def precision(self) -> float | None:
        return rate(self.found_tables, self.found_tables + self.extra_tables)

    @property
    def recall(self) -> float | None:
        return rate(self.found_tables, self.true_tables)


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    run: str
    info: RunInfo
    teds_mode: TedsMode
    signature: str
    totals: Totals
    """Layout tables and diagrams are not in these."""
    layout_tables: int
    diagram_tables: int = 0
    grid: GridView = "canonical"
    statuses: Mapping[str, int]
    """How many of the tables in `totals` have each status."""
    errors: Mapping[str, int]
    """The parser's most frequent errors."""
    detection: Detection | None
    slices: Mapping[str, Mapping[str, Totals]]
    truth_digest: str
    files_digest: str = ""
    extractions: Mapping[WordSource, ExtractionSummary] = field(default_factory=dict)
    trained_tables: int = 0
    """How many tables the weights learnt from. They are left out, unless `info` says not."""
    reviewed: ReviewCounts = field(default_factory=ReviewCounts)

    @property
    def own_extraction(self) -> ExtractionSummary | None:
        """The extraction from the run's own words. No other says anything of its parser."""
        read = self.extractions.get("image")
        return read if read and read.settings.reads_with_run else None

    @property
    def has_current_metrics(self) -> bool:
        return self.signature == signature(self.teds_mode, self.grid)

    def to_dict(self) -> dict[str, Any]:
        read = self.own_extraction
        return {
            **self.totals.to_dict(),
            **{name: read and getattr(read.scores, name) for name in ENTITY_LABELS},
            "detection_precision": self.detection and self.detection.precision,
            "detection_recall": self.detection and self.detection.recall,
            "detection": self.detection and asdict(self.detection),
            "layout_tables": self.layout_tables,
            "diagram_tables": self.diagram_tables,
            "trained_tables": self.trained_tables,
            "reviewed": asdict(self.reviewed),
            "statuses": self.statuses,
            "errors": self.errors,
            "run": self.run,
            **asdict(self.info),
            "signature": self.signature,
            "teds_mode": self.teds_mode,
            "grid": self.grid,
            "truth_digest": self.truth_digest,
            "files_digest": self.files_digest,
            "extractions": {words: each.to_dict() for words, each in self.extractions.items()},
            "slices": slices_to_dict(self.slices),
        }


def nest_summary(data: Mapping[str, Any]) -> dict[str, Any]:
    """Undo the flattening of `Summary.to_dict`, so that pydantic can read the result."""
    extractions = {w: each | {"scores": each} for w, each in data.get("extractions", {}).items()}
    # A summary from before a metric was added is still read, for its settings, and scored again.
    unmeasured = dict.fromkeys((*COUNTS, *MEANS), 0)
    slices = {
        axis: {value: unmeasured | totals for value, totals in values.items()}
        for axis, values in data["slices"].items()
    }
    nested = {"info": data, "totals": {**unmeasured, **data}, "slices": slices}
    return {**data, **nested, "extractions": extractions}


def slice_values(pair: Scored) -> dict[str, str]:
    """The slices that a table belongs to. A table of an unscored kind is only in its kind's."""
    if pair.is_unscored:
        return {"kind": pair.kind}
    n_cells = pair.scores.cells + pair.scores.flagged_cells
    return {
        "origin": pair.origin,
        "variant": pair.variant,
        "kind": pair.kind,
        "size": next((name for name, most in SIZES.items() if n_cells <= most), LARGEST_SIZE),
        "merged_cells": "merged" if pair.has_merged_cells else "plain",
        "ruling": pair.ruling or "unknown",
        "split": pair.split or "unknown",
        "source_folder": str(PurePath(pair.source).parent),
    }


class SliceTally:
    """Each pair is added once, to the tally of the tables that share all its slices."""

    def __init__(self) -> None:
        self._tallies: dict[tuple[tuple[str, str], ...], Tally] = defaultdict(Tally)

    def add(self, pair: Scored) -> None:
        self._tallies[tuple(slice_values(pair).items())].add(pair.scores, pair.source)

    def headline(self) -> Totals:
        """The totals without the unscored kinds."""
        whole = Tally()
        for values, tally in self._tallies.items():
            if dict(values)["kind"] not in UNSCORED_KINDS:
                whole.include(tally)
        return whole.totals()

    def totals(self) -> dict[str, dict[str, Totals]]:
        # A table that is in every slice sets the order of the axes.
        axes = max(map(dict, self._tallies), key=len) if self._tallies else {}
        sliced: dict[str, dict[str, Tally]] = {axis: defaultdict(Tally) for axis in axes}
        for values, tally in self._tallies.items():
            for axis, value in values:
                sliced[axis][value].include(tally)
        rank = {name: index for index, name in enumerate((*SIZES, LARGEST_SIZE))}
        return {
            axis: {
                v: tallies[v].totals() for v in sorted(tallies, key=lambda v: (rank.get(v, 0), v))
            }
            for axis, tallies in sliced.items()
        }
