"""Score only the pairs that have changed, on the workers, and copy the rest from the last time.

A pair's `pair_digest` hashes all that its row is made from: the metrics' signature, the labels,
the pixels and the answer. A stored row with the same digest is therefore still right.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from hwpgt.dataset.runs.pairs import PAIR_DIGEST
from hwpgt.dataset.shards import parquet_file, reading
from hwpgt.errors import DamagedError, DocumentError
from hwpgt.execution.pool import Runner, runner_for
from hwpgt.execution.progress import progress

IMAGES_AT_ONCE = 4096
"""So many images' answers and pairs are in memory together."""
TABLES_PER_JOB = 48
CPU_S_PER_TABLE = 0.007

Item = TypeVar("Item")
Result = TypeVar("Result")


class EarlierPairs:
    """The rows of a file of pairs, by their digests. A damaged or an older file has none."""

    def __init__(self, path: Path | None, schema: pa.Schema) -> None:
        self._schema = schema
        self._places: dict[str, tuple[int, int]] = {}
        with suppress(DamagedError):
            self._places = self._read_places(path) if path else {}

    def _read_places(self, path: Path) -> dict[str, tuple[int, int]]:
        places: dict[str, tuple[int, int]] = {}
        with reading(path):
            self._file = parquet_file(path)
            is_current = self._file.schema_arrow.names == self._schema.names
            for group in range(self._file.num_row_groups if is_current else 0):
                # All of it is read, so that damage shows before any row is counted on.
                digests = self._file.read_row_group(group)[PAIR_DIGEST].to_pylist()
                places |= {digest: (group, row) for row, digest in enumerate(digests)}
        return places

    def __contains__(self, digest: str) -> bool:
        return digest in self._places

    def merged(self, digests: Sequence[str], fresh: Iterable[pa.Table]) -> pa.Table:
        """Return the rows with these digests in order, from `fresh` or else from the file."""
        tables = [self._schema.empty_table(), *fresh]
        new = set(chain.from_iterable(table[PAIR_DIGEST].to_pylist() for table in tables))
        wanted: dict[int, list[int]] = {}
        for group, row in (self._places[digest] for digest in digests if digest not in new):
            wanted.setdefault(group, []).append(row)
        for group, rows in wanted.items():
            tables.append(self._file.read_row_group(group).take(rows).cast(self._schema))
        pool = pa.concat_tables(tables)
        places = {digest: row for row, digest in enumerate(pool[PAIR_DIGEST].to_pylist())}
        return pool.take(np.array([places[digest] for digest in digests], np.int64))


def windows(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while window := list(islice(remaining, IMAGES_AT_ONCE)):
        yield window


def score_in_jobs(
    runner: Runner | None,
    work: Callable[[list[Item]], Result],
    items: Sequence[Item],
    n_tables: Callable[[Item], int] = lambda _: 1,
) -> list[Result]:
    """Return what `work` makes of the items, a few dozen tables at a time."""
    jobs: list[list[Item]] = []
    room = 0
    for item in items:
        if room <= 0:
            jobs.append([])
            room = TABLES_PER_JOB
        jobs[-1].append(item)
        room -= max(1, n_tables(item))
    if runner and len(jobs) > 1:
        cpu_s = CPU_S_PER_TABLE * TABLES_PER_JOB * len(jobs)
        results: Iterable[Result | DocumentError] = runner_for(runner, cpu_s).map(work, jobs)
    else:
        results = map(work, jobs)
    # No table may go unscored, so a job that a worker lost is done here.
    return [
        work(job) if isinstance(result, DocumentError) else result
        for job, result in zip(jobs, progress(results, "score", len(jobs)), strict=True)
    ]
