"""A seeded draw of crops to look at, the same table's other views beside each."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from hwpgt.dataset.shards import Row, read_shard, shard_paths
from hwpgt.dataset.store import ORIGINAL, Dataset, stable_id

N_PAIRS = 20
N_SINGLES = 16
N_VARIANTS = 8
# One table in three or so is a frame or a banner. A few show what those look like.
MAX_LAYOUT_SHARE = 0.2


class Crop(NamedTuple):
    table_id: str
    shard: Path
    position: int
    is_layout: bool


class Draw(NamedTuple):
    pairs: list[tuple[Crop, ...]]
    """Rendered, then printed."""
    singles: list[tuple[Crop, ...]]
    variants: list[tuple[Crop, ...]]


def draw_crops(dataset: Dataset, seed: int) -> Draw:
    groups: dict[str, list[tuple[Crop, ...]]] = {"pairs": [], "singles": [], "variants": []}
    sizes = {"pairs": N_PAIRS, "singles": N_SINGLES, "variants": N_VARIANTS}
    for shard in shard_paths(dataset.root / "tables"):
        for name, crops in _groups_in(shard):
            groups[name].append(crops)
    return Draw(**{name: _drawn(groups[name], size, seed) for name, size in sizes.items()})


def load_crop(crop: Crop) -> Row:
    """Only its own row group is read: a shard may hold gigabytes of images."""
    with pq.ParquetFile(crop.shard, pre_buffer=False) as shard:
        group, position = 0, crop.position
        while position >= (rows := shard.metadata.row_group(group).num_rows):
            group, position = group + 1, position - rows
        [row] = shard.read_row_group(group).slice(position, 1).to_pylist()
    return dict(row)


def _groups_in(shard: Path) -> Iterator[tuple[str, tuple[Crop, ...]]]:
    """A shard holds every view of its document's tables."""
    views: defaultdict[tuple[object, ...], dict[str, Crop]] = defaultdict(dict)
    place = ["sha256", "table_index", "fragment"]
    rows = read_shard(shard, [*place, "table_id", "origin", "variant", "kind"])
    for position, row in enumerate(rows):
        crop = Crop(row["table_id"], shard, position, row["kind"] == "layout")
        if row["variant"] != ORIGINAL:
            yield "variants", (crop,)
        elif row["origin"] == "imported":
            yield "singles", (crop,)
        else:
            views[tuple(row[name] for name in place)][row["origin"]] = crop
    for found in views.values():
        if len(found) == 2:
            yield "pairs", (found["rendered"], found["printed"])
        else:
            yield "singles", tuple(found.values())


def _drawn(groups: list[tuple[Crop, ...]], size: int, seed: int) -> list[tuple[Crop, ...]]:
    def first(count: int, is_layout: bool) -> list[tuple[Crop, ...]]:
        alike = (group for group in groups if group[0].is_layout == is_layout)
        return heapq.nsmallest(count, alike, lambda group: stable_id(seed, group[0].table_id))

    tables, layouts = first(size, False), first(size, True)
    n_layouts = min(len(layouts), max(int(MAX_LAYOUT_SHARE * size), size - len(tables)))
    return tables[: size - n_layouts] + layouts[:n_layouts]
