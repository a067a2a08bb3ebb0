"""Reduce the pages of datasets, once, to their primitives and the boxes of their tables."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hwpgt.dataset.schema import PAGES
from hwpgt.dataset.shards import Row, atomic_file, read_shard, shard_paths
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import TooIntricateError
from hwpgt.parsers.neural.preprocess import Boxes, Primitives, preprocess
from hwpgt.table import UNSCORED_KINDS
from hwpgt.training.examples import row_image
from hwpgt.training.loop import Progress

# A printed page shows how real pages look, so it counts for this many rendered ones.
_PRINTED_WEIGHT = 2

_CACHE_VERSION = 1
"""Raise this when the examples change, or the names of the classes that are pickled with them."""


@dataclass(frozen=True, slots=True)
class PageExample:
    """A page's primitives and the boxes on it, for the find network."""

    primitives: Primitives
    tables: Boxes
    layouts: Boxes
    """The `layout` and `diagram` tables, which no score asks for or counts against a parser."""
    ignored: Boxes

    @property
    def boxes(self) -> tuple[Boxes, Boxes, Boxes]:
        return self.tables, self.layouts, self.ignored


Pages = list[tuple[str, PageExample]]
"""Each page comes with the SHA-256 of its document."""


def load_pages(
    datasets: Sequence[Dataset],
    is_wanted: Callable[[Row], bool],
    limit: int,
    cache: Path,
    progress: Progress,
) -> Pages:
    """Return up to `limit` pages, spread over the documents, and keep them in `cache`.

    `is_wanted` sees a page's row without its image.
    """
    shards = [path for dataset in datasets for path in shard_paths(dataset.root / "pages")]
    chosen = _chosen(shards, is_wanted, limit)
    due = defaultdict(set)
    for shard, row in chosen:
        if not _cache_path(row, cache).exists():
            due[shard].add(row["page_id"])
    rows = (row for shard, ids in due.items() for row in read_shard(shard) if row["page_id"] in ids)
    for _ in progress(range(sum(map(len, due.values()))), "Preprocessing pages"):
        row = next(rows)
        with atomic_file(_cache_path(row, cache)) as scratch:
            scratch.write_bytes(pickle.dumps(_page_example(row)))
    loaded = ((row, pickle.loads(_cache_path(row, cache).read_bytes())) for _, row in chosen)
    return [(row["sha256"], page) for row, page in loaded if page]


def _chosen(
    shards: Sequence[Path], is_wanted: Callable[[Row], bool], limit: int
) -> list[tuple[Path, Row]]:
    """Take pages from the documents in turn. Ids are hashes, so the first few are a fair sample."""
    documents: dict[tuple[str, str], dict[str, tuple[Path, Row]]] = defaultdict(dict)
    for shard in shards:
        for row in filter(is_wanted, read_shard(shard, [c for c in PAGES.names if c != "image"])):
            documents[row["sha256"], row["origin"]][row["page_id"]] = shard, row
    turns = sorted(
        ((turn + 0.5) / (_PRINTED_WEIGHT if origin == "printed" else 1), id_, own[id_])
        for (_, origin), own in documents.items()
        for turn, id_ in enumerate(sorted(own))
    )
    return [page for *_, page in turns[:limit]]


def _cache_path(row: Row, cache: Path) -> Path:
    key = stable_id(_CACHE_VERSION, row["page_id"], row["dpi"], row["tables"], row["ignore"])
    return cache / "pages" / f"{key}.pickle"


def _page_example(row: Row) -> PageExample | None:
    try:
        preprocessed = preprocess(np.asarray(row_image(row).convert("RGB")))
    except TooIntricateError:
        return None
    tables = [table["box"] for table in row["tables"] if table["kind"] not in UNSCORED_KINDS]
    layouts = [table["box"] for table in row["tables"] if table["kind"] in UNSCORED_KINDS]
    boxes = (
        preprocessed.upright.to_upright(np.array(own, float).reshape(-1, 4)).astype(np.float32)
        for own in (tables, layouts, row["ignore"] or [])
    )
    return PageExample(preprocessed.primitives, *boxes)
