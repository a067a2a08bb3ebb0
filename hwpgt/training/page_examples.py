"""Reduce the pages of datasets, once, to their primitives and the boxes of their tables."""

from __future__ import annotations

import hashlib
import pickle
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hwpgt.dataset.shards import Row, atomic_file, read_shard, shard_paths
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import TooIntricateError
from hwpgt.parsers.neural.preprocess import Boxes, Primitives, preprocess
from hwpgt.table import UNSCORED_KINDS
from hwpgt.training.examples import row_image
from hwpgt.training.loop import Progress

# A printed page shows how real pages look, so it counts for this many rendered ones.
_PRINTED_WEIGHT = 3

_CACHE_VERSION = 1
"""Raise this when the examples change, or the names of the classes that are pickled with them."""


@dataclass(frozen=True, slots=True)
class PageExample:
    """A page's primitives and the boxes on it, for the find network."""

    primitives: Primitives
    tables: Boxes
    layouts: Boxes
    ignored: Boxes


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

    `is_wanted` sees a page's `sha256`, `source`, `split`, `origin` and `variant`.
    """
    shards = [path for dataset in datasets for path in shard_paths(dataset.root / "pages")]
    chosen = list(_chosen_ids(shards, is_wanted, limit).items())
    pages: Pages = []
    for index in progress(range(len(chosen)), "Preprocessing pages"):
        shard, ids = chosen[index]
        with shard.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        cached = cache / f"{stable_id('pages', _CACHE_VERSION, digest, *sorted(ids))}.pickle"
        if not cached.exists():
            with atomic_file(cached) as scratch:
                scratch.write_bytes(pickle.dumps(_shard_pages(shard, ids)))
        pages += pickle.loads(cached.read_bytes())
    return pages


def _chosen_ids(
    shards: Sequence[Path], is_wanted: Callable[[Row], bool], limit: int
) -> dict[Path, set[str]]:
    """Take pages from the documents in turn. Ids are hashes, so the first few are a fair sample."""
    documents = defaultdict(dict)
    for shard in shards:
        for row in read_shard(shard, ["page_id", "sha256", "source", "split", "origin", "variant"]):
            if is_wanted(row):
                documents[row["sha256"], row["origin"]][row["page_id"]] = shard
    turns = sorted(
        ((turn + 0.5) / (_PRINTED_WEIGHT if origin == "printed" else 1), id_, own[id_])
        for (_, origin), own in documents.items()
        for turn, id_ in enumerate(sorted(own))
    )
    chosen = defaultdict(set)
    for _, id_, shard in turns[:limit]:
        chosen[shard].add(id_)
    return chosen


def _shard_pages(shard: Path, ids: set[str]) -> Pages:
    pages = []
    for row in read_shard(shard):
        if row["page_id"] in ids:
            with suppress(TooIntricateError):
                pages.append((row["sha256"], _page_example(row)))
    return pages


def _page_example(row: Row) -> PageExample:
    preprocessed = preprocess(np.asarray(row_image(row).convert("L")))
    tables = [table["box"] for table in row["tables"] if table["kind"] not in UNSCORED_KINDS]
    layouts = [table["box"] for table in row["tables"] if table["kind"] in UNSCORED_KINDS]
    boxes = (
        preprocessed.upright.to_upright(np.array(own, float).reshape(-1, 4)).astype(np.float32)
        for own in (tables, layouts, row["ignore"] or [])
    )
    return PageExample(preprocessed.primitives, *boxes)
