"""Check a GPU against the CPU on a dataset's tables, with only what a bare GPU host has.

`inference` goes through the pool and the cards' processes, as `predict` and `extract` do.
`training` goes through the training loop, on the first card.
"""

from collections.abc import Iterator
from pathlib import Path

from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import batches_of
from hwpgt.dataset.runs.scope import FOLDERS, ID_COLUMNS
from hwpgt.dataset.shards import Row, shard_paths
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.execution.cards import Cards
from hwpgt.execution.pool import StagePool
from hwpgt.stages.check_gpu.comparison import DEFAULT_EFFORT, Comparison, Effort
from hwpgt.stages.check_gpu.inference import compare_inference
from hwpgt.table import UNSCORED_KINDS


def check_gpu(
    dataset: str | Path,
    workers: int | None = None,
    cards: Cards | None = None,
    effort: Effort = DEFAULT_EFFORT,
) -> Iterator[Comparison]:
    """Yield each comparison as it is made. Raises HwpgtError if there is no GPU."""
    cards = cards or Cards()
    data = Dataset.open(dataset, needs=["tables"])
    tables = _sample(data, "crops", effort.n_tables, "sha256", "n_rows", "n_cols", "cells", "words")
    if not tables:
        raise HwpgtError(f"{dataset} has no data or form tables to check with.")
    pages = _sample(data, "pages", effort.n_pages)
    with StagePool(workers, cards) as pool:
        yield from compare_inference(pool, tables, pages, effort.seconds)
    # The workers import this package too, and need no torch.
    from hwpgt.stages.check_gpu.training import compare_training

    yield from compare_training(data, [row["sha256"] for row in tables], cards, effort)


def _sample(dataset: Dataset, track: Track, size: int, *columns: str) -> list[Row]:
    """Ids are hashes, so the lowest are a fair sample."""
    folder, id_column = FOLDERS[track], ID_COLUMNS[track]
    keys = dataset.rows(folder, [id_column, "kind"] if track == "crops" else [id_column])
    scored = (row[id_column] for row in keys if row.get("kind") not in UNSCORED_KINDS)
    ids, shards = set(sorted(scored)[:size]), shard_paths(dataset.root / folder)
    batches = batches_of(shards, id_column, (), lambda row: row[id_column] in ids)
    return [row for batch in batches for row in batch.columns("image", *columns)]
