"""The rows to export, in batches. A worker reads its own, so no image is sent to it."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from hwpgt.dataset.runs.digests import id_column_of
from hwpgt.dataset.runs.info import Selection
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import parquet_file, read_shard, reading, shard_paths
from hwpgt.dataset.store import Dataset


class Batch(NamedTuple):
    """Rows of one shard, named by their ids, since a build may rewrite the shard meanwhile."""

    shard: Path
    number: int
    ids: Sequence[str]

    def rows(self, folder: str) -> Iterator[_Rows]:
        return _rows_of(self.shard, self.ids if self.shard.parent.name == folder else ())

    def tables_of_pages(self, ids: Collection[str]) -> Iterator[_Rows]:
        # All of a document's rows are in the shards of one name.
        shard = self.shard.parents[1] / "tables" / self.shard.name
        return _rows_of(shard, ids if shard.exists() else ())


def plan_batches(dataset: Dataset, folder: str, selection: Selection, size: int) -> list[Batch]:
    batches: list[Batch] = []
    id_column = id_column_of(folder)
    for shard in shard_paths(dataset.root.absolute() / folder):
        rows = read_shard(shard, [id_column, *selection.filters()])
        ids = [row[id_column] for row in rows if selection.holds(row)]
        for start in range(0, len(ids), size):
            batches.append(Batch(shard, len(batches), ids[start : start + size]))
    return batches


def _rows_of(path: Path, ids: Collection[str]) -> Iterator[_Rows]:
    if ids:
        with reading(path):
            stat = path.stat()
            shard = _opened(path, stat.st_ino, stat.st_mtime_ns)
        yield from shard.rows(ids)


@lru_cache(maxsize=2)
def _opened(path: Path, *_version: int) -> _Shard:
    """The batches of a shard come one after another, and a large one is slow to open."""
    return _Shard(path)


class _Shard:
    def __init__(self, path: Path) -> None:
        self._schema = FOLDERS[path.parent.name]
        self._path, self._file = path, parquet_file(path)
        self._columns = set(self._file.schema_arrow.names)
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        self._starts = [0, *accumulate(group.num_rows for group in groups)]
        ids = self._file.read([id_column_of(path.parent.name)], use_threads=False)[0].to_pylist()
        self._check_count(len(ids), self._starts[-1])
        self._numbers = {id: number for number, id in enumerate(ids)}

    def rows(self, ids: Iterable[str]) -> Iterator[_Rows]:
        """Yield those that it has, a row group at a time."""
        places = defaultdict(list)
        for number in sorted(self._numbers[id] for id in ids if id in self._numbers):
            group = bisect_right(self._starts, number) - 1
            places[group].append(number - self._starts[group])
        for group, own in places.items():
            yield _Rows(self._schema, cache(partial(self._column, group)), own)

    def _column(self, group: int, name: str) -> pa.ChunkedArray:
        """A column that an older format lacks is null."""
        count = self._starts[group + 1] - self._starts[group]
        if name not in self._columns:
            return pa.chunked_array([pa.nulls(count, self._schema.field(name).type)])
        with reading(self._path):
            column = self._file.read_row_group(group, [name], use_threads=False)[0]
            self._check_count(len(column), count)
        return column

    @staticmethod
    def _check_count(read: int, stored: int) -> None:
        # No checksum covers a page's header, and pyarrow may stop quietly at a broken one.
        if read != stored:
            raise pa.ArrowInvalid(f"{read} of {stored} rows were read")


class _Rows:
    """Some rows of one row group. A column is read, and made into objects, only if it is needed."""

    def __init__(
        self, schema: pa.Schema, read: Callable[[str], pa.ChunkedArray], places: Sequence[int]
    ) -> None:
        self._schema, self._read, self._places = schema, read, places
        self._values: dict[str, list[Any]] = {}

    def only(self, places: Iterable[int]) -> _Rows:
        return _Rows(self._schema, self._read, [self._places[place] for place in places])

    def values(self, column: str) -> Sequence[Any]:
        if column not in self._values:
            self._values[column] = self._array(column).to_pylist()
        return self._values[column]

    def whole(self) -> pa.Table:
        arrays = [
            # The cells of an older format lack a field.
            array if array.type == field.type else pa.array(self.values(field.name), field.type)
            for field, array in zip(self._schema, map(self._array, self._schema.names), strict=True)
        ]
        return pa.Table.from_arrays(arrays, schema=self._schema)

    def _array(self, column: str) -> pa.ChunkedArray:
        """It is made of slices, since `take` copies every image, and imports pandas first."""
        array, chunks = self._read(column), []
        for _, run in groupby(enumerate(self._places), key=lambda pair: pair[1] - pair[0]):
            places = [place for _, place in run]
            chunks += array.slice(places[0], len(places)).chunks
        return pa.chunked_array(chunks, array.type)
