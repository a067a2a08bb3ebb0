"""Files that appear whole or not at all, and folders of Parquet shards."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

Row = dict[str, Any]

# Rows hold images, so small groups keep a reader's and a writer's memory small.
ROWS_PER_GROUP = 32
# Both also hold every group's metadata, so a file with a row for each table needs fewer groups.
ROWS_PER_LARGE_GROUP = 1024


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # pyarrow and pandas skip dot files, and DuckDB's `*.parquet` skips this ending.
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


class ShardWriter:
    def __init__(self, writer: pq.ParquetWriter, rows_per_group: int) -> None:
        self._writer, self._rows_per_group = writer, rows_per_group
        self._packed: list[pa.Table] = []
        self._pending: list[Mapping[str, Any]] = []

    def add(self, row: Mapping[str, Any]) -> None:
        self._pending.append(row)
        if len(self._pending) >= ROWS_PER_GROUP:
            self._pack()
            if sum(map(len, self._packed)) >= self._rows_per_group:
                self.flush()

    def flush(self) -> None:
        self._pack()
        if self._packed:
            self._writer.write_table(pa.concat_tables(self._packed))
            self._packed = []

    def _pack(self) -> None:
        if self._pending:
            self._packed.append(pa.Table.from_pylist(self._pending, self._writer.schema))
            self._pending = []


@contextmanager
def open_shard(
    path: Path, schema: pa.Schema, rows_per_group: int = ROWS_PER_GROUP
) -> Iterator[ShardWriter]:
    with (
        atomic_file(path) as scratch,
        pq.ParquetWriter(scratch, schema, compression="zstd") as parquet,
    ):
        shard = ShardWriter(parquet, rows_per_group)
        yield shard
        shard.flush()


def write_shard(path: Path, schema: pa.Schema, rows: Sequence[Mapping[str, Any]]) -> None:
    with open_shard(path, schema) as shard:
        for row in rows:
            shard.add(row)


def shard_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"))


def read_shard(path: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    with pq.ParquetFile(path, pre_buffer=False) as shard:
        for batch in shard.iter_batches(ROWS_PER_GROUP, columns=columns):
            yield from batch.to_pylist()


def read_rows(folder: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    for path in shard_paths(folder):
        yield from read_shard(path, columns)
