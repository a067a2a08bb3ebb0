"""Files that appear whole or not at all, and folders of Parquet shards."""

import errno
import os
import shlex
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hwpgt.dataset.schema import FOLDERS, MANIFEST
from hwpgt.errors import DamagedError

Row = dict[str, Any]

# Rows hold images, so small groups keep a reader's and a writer's memory small.
ROWS_PER_GROUP = 32
# Both also hold every group's metadata, so a file with a row for each table needs fewer groups.
ROWS_PER_LARGE_GROUP = 1024


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's names, outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network mounts cannot sync a folder.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Make a folder and its parents, so that they outlast a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path`, on the disk, when the block ends without an error."""
    make_folder(path.parent)
    # pyarrow and pandas skip dot files, and DuckDB's `*.parquet` skips this ending.
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        sync(scratch)
        scratch.replace(path)
        sync(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def parquet_writer(path: Path, schema: pa.Schema, is_passing: bool = False) -> pq.ParquetWriter:
    """A passing file, which is read once and deleted, is not worth compressing."""
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    return pq.ParquetWriter(
        path,
        schema,
        compression="none" if is_passing else "zstd",
        # On images and cells these two take long, and give nothing.
        use_dictionary=flat,
        write_statistics=flat,
        # Without checksums, a flipped bit in an image or a number would be read as data.
        write_page_checksum=True,
    )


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

    def add_table(self, table: pa.Table) -> None:
        """Add rows that are already in Arrow's form, with the shard's schema."""
        self.flush()
        if len(table):
            self._writer.write_table(table, self._rows_per_group)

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
    path: Path, schema: pa.Schema, rows_per_group: int = ROWS_PER_GROUP, *, is_passing: bool = False
) -> Iterator[ShardWriter]:
    with (
        atomic_file(path) as scratch,
        parquet_writer(scratch, schema, is_passing) as parquet,
    ):
        shard = ShardWriter(parquet, rows_per_group)
        yield shard
        shard.flush()


def write_shard(path: Path, schema: pa.Schema, rows: Iterable[Mapping[str, Any]]) -> None:
    with open_shard(path, schema) as shard:
        for row in rows:
            shard.add(row)


def shard_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Raise DamagedError if the block finds this Parquet file missing, cut short or corrupt."""
    try:
        yield
    except FileNotFoundError as error:
        raise _damaged(path, "is missing") from error
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        # A refused permission or a lack of memory says nothing about the file's bytes.
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise _damaged(path, "is cut short or corrupt") from error


def _damaged(path: Path, fault: str) -> DamagedError:
    root = path.parent.parent
    is_truth = path.parent.name in FOLDERS and (root / MANIFEST).exists()
    return DamagedError(f"{path} {fault}." + (f" {repair_advice(root)}" if is_truth else ""))


def repair_advice(root: Path) -> str:
    return f"Run `hwpgt repair {shlex.quote(str(root))}`, which erases nothing."


def parquet_file(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True)


def read_shard(path: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    for batch in read_batches(path, columns):
        with reading(path):
            rows = batch.to_pylist()
        yield from rows


def check_shard(path: Path) -> None:
    """Raise DamagedError unless every byte of it reads."""
    for _ in read_batches(path):
        pass


def read_batches(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
    with reading(path), parquet_file(path) as shard:
        unread = shard.metadata.num_rows
        for batch in shard.iter_batches(ROWS_PER_GROUP, columns=columns):
            unread -= len(batch)
            yield batch
    # No checksum covers a page's header, and pyarrow may stop quietly at a broken one.
    if unread:
        raise _damaged(path, "is cut short or corrupt")


def read_rows(folder: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    for path in shard_paths(folder):
        yield from read_shard(path, columns)
