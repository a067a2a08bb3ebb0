"""What a dataset holds and what it left out, in numbers."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from hwpgt.dataset.runs.inputs import LAYOUT, undecided_reason
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.dataset.yields import Yield, count_yields

MAX_EXAMPLES = 3
MAX_FAILED_LISTED = 200
_SIZE_LIMITS = (1, 5, 10, 20, 50)


class ReasonCount(NamedTuple):
    origin: str
    variant: str
    reason: str
    tables: int
    examples: list[Row]


@dataclass(frozen=True)
class DatasetCounts:
    documents: int
    n_failed: int
    failed: list[Row]
    yields: list[Yield]
    """Originals first."""
    reasons: list[ReasonCount]
    mixes: dict[str, list[tuple[str, int]]]
    """For each property, how many crops have each value. Only `Variant` counts variants."""

    @property
    def crops(self) -> int:
        return sum(one.rows for one in self.yields)


def count_dataset(dataset: Dataset) -> DatasetCounts:
    documents = list(dataset.rows("documents", ["path", "status", "reason"]))
    failed = sorted((row for row in documents if row["status"] != "ok"), key=lambda r: r["path"])
    yields = sorted(
        count_yields(dataset), key=lambda y: (y.variant != ORIGINAL, y.origin != "rendered")
    )
    examples = _examples(dataset)
    originals = {one.origin: one.rejected for one in yields if one.variant == ORIGINAL}
    reasons = [
        ReasonCount(
            one.origin,
            one.variant,
            reason,
            tables,
            [*examples[one.origin, one.variant, reason].values()],
        )
        for one in yields
        for reason, tables in one.rejected.items()
        # A variant fails wherever its original does, which need not be said again.
        if one.variant == ORIGINAL or tables != originals.get(one.origin, {}).get(reason)
    ]
    return DatasetCounts(
        len(documents), len(failed), failed[:MAX_FAILED_LISTED], yields, reasons, _mixes(dataset)
    )


def _examples(dataset: Dataset) -> dict[tuple[str, str, str], dict[str, Row]]:
    """A few rejects for each origin, variant and reason, each from another document."""
    examples: dict[tuple[str, str, str], dict[str, Row]] = defaultdict(dict)
    for row in dataset.rows("rejects"):
        found = examples[row["origin"], row["variant"], row["reason"]]
        if len(found) < MAX_EXAMPLES:
            found.setdefault(row["source"], row)
    return examples


def _mixes(dataset: Dataset) -> dict[str, list[tuple[str, int]]]:
    columns = ["variant", "kind", "ruling", "split", "n_rows", "n_cols"]
    counts: dict[str, Counter[Any]] = {column: Counter() for column in columns}
    classes: Counter[str] = Counter()
    for row in dataset.rows("tables", [*columns, "entities", "undecided"]):
        if row["variant"] == ORIGINAL and row["kind"] != LAYOUT:
            classes[undecided_reason(row) or "labelled"] += 1
        for column in columns if row["variant"] == ORIGINAL else ["variant"]:
            counts[column]["unknown" if row[column] is None else row[column]] += 1
    return {
        "Kind": counts["kind"].most_common(),
        "Ruling": counts["ruling"].most_common(),
        "Split": counts["split"].most_common(),
        "Rows": _binned(counts["n_rows"]),
        "Columns": _binned(counts["n_cols"]),
        "Entity classes, of data and forms": classes.most_common(),
        "Variant": counts["variant"].most_common(),
    }


def _binned(sizes: Counter[int]) -> list[tuple[str, int]]:
    bins = []
    for low, high in zip((0, *_SIZE_LIMITS), (*_SIZE_LIMITS, None), strict=True):
        label = f"over {low}" if high is None else "1" if high == 1 else f"{low + 1}–{high}"
        bins.append((label, sum(n for size, n in sizes.items() if low < size <= (high or size))))
    return bins
