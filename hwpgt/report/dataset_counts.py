"""What a dataset holds and what it left out, in numbers."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import ORIGINAL, Dataset

ORIGINS = ("rendered", "printed", "imported")
MAX_EXAMPLES = 3
MAX_FAILED_LISTED = 200
_SIZE_LIMITS = (1, 5, 10, 20, 50)


class Yield(NamedTuple):
    """Whole tables of one origin."""

    origin: str
    verified: int
    partly: int
    """Some of the table's pages were verified and some were not."""
    rejected: int

    @property
    def total(self) -> int:
        return self.verified + self.partly + self.rejected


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
    crops: int
    yields: list[Yield]
    reasons: list[ReasonCount]
    mixes: dict[str, list[tuple[str, int]]]
    """For each property, how many crops have each value. Only `Variant` counts variants."""


def count_dataset(dataset: Dataset) -> DatasetCounts:
    documents = list(dataset.rows("documents", ["path", "status", "reason"]))
    failed = sorted((row for row in documents if row["status"] != "ok"), key=lambda r: r["path"])
    verified, mixes = _count_tables(dataset)
    rejected, reasons = _count_rejects(dataset)
    yields = [
        Yield(origin, len(good - bad), len(good & bad), len(bad - good))
        for origin in ORIGINS
        if (good := verified[origin]) | (bad := rejected[origin])
    ]
    crops = sum(count for _, count in mixes["Variant"])
    return DatasetCounts(
        len(documents), len(failed), failed[:MAX_FAILED_LISTED], crops, yields, reasons, mixes
    )


_TablesByOrigin = defaultdict[str, set[tuple[str, int]]]


def _count_tables(dataset: Dataset) -> tuple[_TablesByOrigin, dict[str, list[tuple[str, int]]]]:
    verified: _TablesByOrigin = defaultdict(set)
    named: dict[str, Counter[str]] = {name: Counter() for name in ("Kind", "Ruling", "Split")}
    variants: Counter[str] = Counter()
    shapes: Counter[tuple[int, int]] = Counter()
    columns = ["sha256", "table_index", "origin", "variant", "kind", "ruling", "split"]
    for row in dataset.rows("tables", [*columns, "n_rows", "n_cols"]):
        variants[row["variant"]] += 1
        if row["variant"] == ORIGINAL:
            verified[row["origin"]].add((row["sha256"], row["table_index"]))
            shapes[row["n_rows"], row["n_cols"]] += 1
            for name, counter in named.items():
                counter[row[name.lower()] or "unknown"] += 1
    mixes = {name: counter.most_common() for name, counter in named.items()}
    mixes["Rows"] = _binned([(rows, n) for (rows, _), n in shapes.items()], _SIZE_LIMITS)
    mixes["Columns"] = _binned([(cols, n) for (_, cols), n in shapes.items()], _SIZE_LIMITS)
    mixes["Variant"] = variants.most_common()
    return verified, mixes


def _binned(counts: list[tuple[int, int]], limits: tuple[int, ...]) -> list[tuple[str, int]]:
    bins = []
    for low, high in zip((0, *limits), (*limits, None), strict=True):
        label = f"over {low}" if high is None else f"{high}" if high == 1 else f"{low + 1}–{high}"
        bins.append((label, sum(n for size, n in counts if low < size <= (high or size))))
    return bins


def _count_rejects(dataset: Dataset) -> tuple[_TablesByOrigin, list[ReasonCount]]:
    rejected: _TablesByOrigin = defaultdict(set)
    tables: defaultdict[tuple[str, str, str], set[tuple[str, int]]] = defaultdict(set)
    examples: defaultdict[tuple[str, str, str], dict[str, Row]] = defaultdict(dict)
    for row in dataset.rows("rejects"):
        table = row["sha256"], row["table_index"]
        key = row["origin"], row["variant"] or ORIGINAL, row["reason"]
        tables[key].add(table)
        if key[1] == ORIGINAL:
            rejected[row["origin"]].add(table)
        if len(examples[key]) < MAX_EXAMPLES:
            examples[key].setdefault(row["source"], row)
    reasons = [
        ReasonCount(*key, len(found), list(examples[key].values())) for key, found in tables.items()
    ]
    reasons.sort(key=lambda r: (r.variant != ORIGINAL, ORIGINS.index(r.origin), -r.tables, r[:3]))
    return rejected, reasons
