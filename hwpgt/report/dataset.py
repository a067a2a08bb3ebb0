"""The page on which people check a dataset's labels: DATASET/report.html.

It counts what the dataset holds and what it left out, and shows a seeded sample of crops.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from hwpgt.dataset.runs.digests import StoredRow
from hwpgt.dataset.runs.truth import undecided_reason
from hwpgt.dataset.schema import TABLES
from hwpgt.dataset.shards import Row, read_shard, shard_paths
from hwpgt.dataset.store import ORIGINAL, Dataset, stable_id
from hwpgt.dataset.yields import Yield, count_yields
from hwpgt.report.overlay import draw_overlay
from hwpgt.report.page import render_page
from hwpgt.report.pictures import Picture
from hwpgt.report.reasons import MEANINGS
from hwpgt.report.rejects import Examples, find_examples
from hwpgt.table import UNSCORED_KINDS, Cell

MAX_FAILED_LISTED = 200
_SIZE_LIMITS = (1, 5, 10, 20, 50)
N_PAIRS = 20
N_SINGLES = 16
N_VARIANTS = 8
# One table in three or so is a frame or a banner. A few show what those look like.
MAX_LAYOUT_SHARE = 0.2
MAX_LABEL_CELLS = 600


def dataset_report(dataset: Dataset, seed: int = 0) -> str:
    """The page's HTML. Another `seed` gives another sample of crops."""
    sample = sample_crops(dataset, seed)
    return render_page(
        "dataset.html",
        name=dataset.root.resolve().name,
        counts=_count_dataset(dataset),
        meanings=MEANINGS,
        file_name=lambda path: PurePath(path or "").name,
        **{
            name: [[_figure(crop) for crop in group] for group in groups]
            for name, groups in sample._asdict().items()
        },
    )


# The counts


class _ReasonCount(NamedTuple):
    origin: str
    variant: str
    reason: str
    tables: int
    examples: Examples


@dataclass(frozen=True)
class _DatasetCounts:
    documents: int
    n_failed: int
    failed: list[Row]
    yields: list[Yield]
    """The originals come before the variants."""
    reasons: list[_ReasonCount]
    mixes: dict[str, list[tuple[str, int]]]
    """This counts the crops with each value of each property. Only `Variant` counts variants."""

    @property
    def crops(self) -> int:
        return sum(one.rows for one in self.yields)


def _count_dataset(dataset: Dataset) -> _DatasetCounts:
    documents = list(dataset.rows("documents", ["path", "status", "reason"]))
    failed = sorted((row for row in documents if row["status"] != "ok"), key=lambda r: r["path"])
    yields = sorted(
        count_yields(dataset), key=lambda y: (y.variant != ORIGINAL, y.origin != "rendered")
    )
    originals = {one.origin: one.rejected for one in yields if one.variant == ORIGINAL}
    counts = {
        (one.origin, one.variant, reason): tables
        for one in yields
        for reason, tables in one.rejected.items()
        # A variant fails wherever its original does, which need not be said again.
        if one.variant == ORIGINAL or tables != originals.get(one.origin, {}).get(reason)
    }
    examples = find_examples(dataset, counts)
    reasons = [_ReasonCount(*key, tables, examples[key]) for key, tables in counts.items()]
    return _DatasetCounts(
        len(documents), len(failed), failed[:MAX_FAILED_LISTED], yields, reasons, _mixes(dataset)
    )


def _mixes(dataset: Dataset) -> dict[str, list[tuple[str, int]]]:
    columns = ["variant", "kind", "ruling", "split", "n_rows", "n_cols"]
    counts: dict[str, Counter[Any]] = {column: Counter() for column in columns}
    classes: Counter[str] = Counter()
    for row in dataset.rows("tables", [*columns, "entities", "undecided"]):
        if row["variant"] == ORIGINAL and row["kind"] not in UNSCORED_KINDS:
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


# The sample of crops


class Crop(NamedTuple):
    """Where a row of `tables/` is, so that only the sampled images are read."""

    table_id: str
    shard: Path
    position: int
    is_unscored: bool


class Sample(NamedTuple):
    pairs: list[tuple[Crop, ...]]
    """Each is one table's rendered crop and then its printed one."""
    singles: list[tuple[Crop, ...]]
    variants: list[tuple[Crop, ...]]


def sample_crops(dataset: Dataset, seed: int) -> Sample:
    groups: dict[str, list[tuple[Crop, ...]]] = {"pairs": [], "singles": [], "variants": []}
    sizes = {"pairs": N_PAIRS, "singles": N_SINGLES, "variants": N_VARIANTS}
    for shard in shard_paths(dataset.root / "tables"):
        for name, crops in _groups_in(shard):
            groups[name].append(crops)
    return Sample(**{name: _sampled(groups[name], size, seed) for name, size in sizes.items()})


def load_crop(crop: Crop) -> Row:
    """Only its own row group is read: a shard may hold gigabytes of images."""
    others = (name for name in TABLES.names if name != "table_id")
    return StoredRow(crop.shard, crop.position, "table_id", crop.table_id).columns(*others)


def _groups_in(shard: Path) -> Iterator[tuple[str, tuple[Crop, ...]]]:
    """A shard holds every view of its document's tables."""
    views: defaultdict[tuple[object, ...], dict[str, Crop]] = defaultdict(dict)
    place = ["sha256", "table_index", "fragment"]
    rows = read_shard(shard, [*place, "table_id", "origin", "variant", "kind"])
    for position, row in enumerate(rows):
        crop = Crop(row["table_id"], shard, position, row["kind"] in UNSCORED_KINDS)
        if row["variant"] != ORIGINAL:
            yield "variants", (crop,)
        elif row["origin"] in ("imported", "scanned"):
            yield "singles", (crop,)
        else:
            views[tuple(row[name] for name in place)][row["origin"]] = crop
    for found in views.values():
        if len(found) == 2:
            yield "pairs", (found["rendered"], found["printed"])
        else:
            yield "singles", tuple(found.values())


def _sampled(groups: list[tuple[Crop, ...]], size: int, seed: int) -> list[tuple[Crop, ...]]:
    def first(count: int, is_unscored: bool) -> list[tuple[Crop, ...]]:
        alike = (group for group in groups if group[0].is_unscored == is_unscored)
        return heapq.nsmallest(count, alike, lambda group: stable_id(seed, group[0].table_id))

    tables, layouts = first(size, False), first(size, True)
    n_layouts = min(len(layouts), max(int(MAX_LAYOUT_SHARE * size), size - len(tables)))
    return tables[: size - n_layouts] + layouts[:n_layouts]


class _Figure(NamedTuple):
    row: Row
    """The row is without its image, cells and words."""
    uri: str
    label_rows: list[list[Cell]]
    """It is empty for a label too large to show."""


def _figure(crop: Crop) -> _Figure:
    row = load_crop(crop)
    label_rows: list[list[Cell]] = []
    if len(row["cells"]) <= MAX_LABEL_CELLS:
        label_rows = [[] for _ in range(row["n_rows"])]
        for cell in map(Cell.from_dict, row["cells"]):
            label_rows[cell.row].append(cell)
    facts = {name: value for name, value in row.items() if name not in ("image", "cells", "words")}
    return _Figure(facts, Picture.small(draw_overlay(row)).uri, label_rows)
