"""Rows of shards with digests of their images and labels, which tell what has changed.

A digest is asked for like any column. It is worked out once for each shard, and kept in
`runs/.digests/` until the shard is replaced, so a night's run reads only the new images.
"""

import io
import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from hwpgt.dataset.schema import PAGES, TABLES
from hwpgt.dataset.shards import Row, parquet_file, read_shard, reading, shard_paths, write_shard
from hwpgt.dataset.store import Dataset, image_digest, stable_id, stable_id_of
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.execution.pool import Runner, runner_for

STORED = "stored"
"""The column that holds a `StoredRow`, through which the rest of the row can be read."""
CHANGED = "The dataset changed while it was being read. Try again."
_BYTES_PER_CPU_S = 100e6
_KEPT = pa.schema([("digest", pa.string())])


# What is hashed


def size_name(size_px: Iterable[int]) -> str:
    return "x".join(map(str, size_px))


def _image_size(row: Row) -> str | None:
    with suppress(OSError):
        return size_name(Image.open(io.BytesIO(row["image"]["bytes"])).size)
    return None  # A PDF has none.


def _cells(row: Row) -> list[Row]:
    """Cells have had a `role` only since format 3."""
    return [cell | {"role": cell.get("role")} for cell in row["cells"] or ()]


def _truth_digest(row: Row) -> str | None:
    """A row that was imported for its entities alone has no grid, and so no digest."""
    cells = row.get("native_cells") or _cells(row)
    return stable_id(json.dumps(cells), row["kind"], row["image_digest"]) if cells else None


def _row_digest(row: Row) -> str:
    labels = row | {"cells": _cells(row)}
    return stable_id_of(labels[name] for name in _LABELS)


def _contents_digest(row: Row) -> str:
    """Its first part is all that extractions stored before the grid counted."""
    grid = ((c["row"], c["col"], c["row_span"], c["col_span"], c["box"]) for c in _cells(row))
    return f"{stable_id(json.dumps(row['words']))}:{stable_id_of(grid)}"


class Digest(NamedTuple):
    columns: tuple[str, ...]
    of: Callable[[Row], str | None]


# A table's `page_id` depends on the track, so it is compared apart.
_LABELS = (
    *sorted({*TABLES.names, *PAGES.names, "unlabelled"} - {"image", "page_id"}),
    "image_digest",
)
_ENTITIES = ("entities", "links", "undecided", "n_rows")
DIGESTS = {
    "image_digest": Digest(("image",), image_digest),
    "image_size": Digest(("image",), _image_size),
    "canonical_digest": Digest(("cells", "kind", "image_digest"), _truth_digest),
    "native_digest": Digest(("cells", "native_cells", "kind", "image_digest"), _truth_digest),
    "html_digest": Digest(("html",), lambda row: stable_id(row["html"])),
    "contents_digest": Digest(("words", "cells"), _contents_digest),
    "entities_digest": Digest(_ENTITIES, lambda row: stable_id_of(map(row.get, _ENTITIES))),
    "row_digest": Digest(_LABELS, _row_digest),
}


def digest_of(name: str, row: Row) -> str | None:
    """Work a digest out from a row that is in memory."""
    columns, of = DIGESTS[name]
    return of({c: digest_of(c, row) if c in DIGESTS else row.get(c) for c in columns})


# Reading a row by its place


class StoredRow(NamedTuple):
    """A row named by its place in a shard, so that a job passes a path and no data."""

    shard: Path
    number: int
    id_column: str
    id: str

    def columns(self, *names: str) -> Row:
        row = row_at(self.shard, self.number, (self.id_column, *names))
        if row is None or row[self.id_column] != self.id:
            raise HwpgtError(CHANGED)
        return row

    def read(self) -> Row:
        """Return the row's `image`."""
        return dict(self.columns("image")["image"])


def row_at(shard: Path, number: int, columns: tuple[str, ...]) -> Row | None:
    """Rows are read a group at a time, so ask for them in order. An absent column is null."""
    with reading(shard):
        version = _version(shard)
        starts = _opened(shard, version)[1]
        if number >= starts[-1]:
            return None
        group = bisect_right(starts, number) - 1
        [row] = _group(shard, version, group, columns).slice(number - starts[group], 1).to_pylist()
    return dict.fromkeys(columns) | dict(row)


@lru_cache(maxsize=2)
def _opened(shard: Path, _version: str) -> tuple[pq.ParquetFile, list[int]]:
    """A large shard takes longer to open than a batch takes to read."""
    file = parquet_file(shard)
    sizes = (file.metadata.row_group(n).num_rows for n in range(file.num_row_groups))
    return file, [0, *accumulate(sizes)]


@lru_cache(maxsize=2)
def _group(shard: Path, version: str, group: int, columns: tuple[str, ...]) -> pa.Table:
    return _opened(shard, version)[0].read_row_group(group, columns, use_threads=False)


def _version(shard: Path) -> str:
    """A restored file may have the old one's inode, size and date, but never its ctime."""
    stat = shard.stat()
    return stable_id(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


# Keeping the digests


class Digests(NamedTuple):
    """Reads the shards of the dataset at `root`, or of one of its stored baselines."""

    root: Path

    def rows(self, shard: Path, id_column: str, columns: Sequence[str]) -> Iterator[Row]:
        """`columns` may name DIGESTS and STORED. One that an older format lacks is null."""
        names = [name for name in columns if name in DIGESTS]
        plain = [name for name in columns if name not in DIGESTS and name != STORED]
        digests, rows = self._of_one_version(shard, names, sorted({*plain, id_column}))
        nulls, path = dict.fromkeys(plain), shard.absolute()
        for number, row in enumerate(rows):
            row = nulls | row | {name: each[number] for name, each in digests.items()}
            if STORED in columns:
                row[STORED] = StoredRow(path, number, id_column, row[id_column])
            yield row

    def _of_one_version(
        self, shard: Path, names: Sequence[str], plain: Sequence[str]
    ) -> tuple[dict[str, list[str | None]], Iterator[Row]]:
        """A build may replace the shard at any moment, but not once it has been opened."""
        while True:
            with reading(shard):
                version = _version(shard)
            digests = {name: self._digests(shard, version, name) for name in names}
            rows = read_shard(shard, plain)
            first = list(islice(rows, 1))
            with reading(shard):
                if _version(shard) == version:
                    return digests, chain(first, rows)

    def _digests(self, shard: Path, version: str, name: str) -> list[str | None]:
        path = self._path(version, name)
        with suppress(DamagedError, OSError):
            return [row["digest"] for row in read_shard(path)]
        columns, of = DIGESTS[name]
        digests = [of(row) for row in self.rows(shard, "sha256", columns)]
        # A dataset that this user may only read is hashed each time.
        with suppress(OSError):
            if _version(shard) == version:
                write_shard(path, _KEPT, [{"digest": digest} for digest in digests])
        return digests

    def _path(self, version: str, name: str) -> Path:
        return self._folder / f"{version}.{stable_id(name, *DIGESTS[name].columns)}"

    @property
    def _folder(self) -> Path:
        return self.root / "runs" / ".digests"

    def prepare(self, folder: str, names: Sequence[str], runner: Runner | None) -> None:
        """Let the workers hash the folder's new shards. What they leave is hashed when read."""

        def is_new(shard: Path) -> bool:
            with reading(shard):
                return not all(self._path(_version(shard), name).exists() for name in names)

        self._forget_replaced()
        shards = shard_paths(self.root.absolute() / folder)
        new = [shard for shard in shards if shard.stem != "empty" and is_new(shard)]
        if runner and len(new) > 1:
            cpu_s = sum(shard.stat().st_size for shard in new) / _BYTES_PER_CPU_S
            work = partial(Digests(self.root.absolute())._keep, names)
            list(runner_for(runner, cpu_s).map(work, new))

    def _keep(self, names: Sequence[str], shard: Path) -> None:
        self._of_one_version(shard, names, ["sha256"])

    def _forget_replaced(self) -> None:
        """Remove the digests of shards that are no more."""
        shards = chain(self.root.glob("*/*.parquet"), self.root.glob("runs/*/truth/*.parquet"))
        with suppress(OSError):
            versions = set(map(_version, shards))
            for path in self._folder.glob("[!.]*"):
                if path.stem not in versions:
                    path.unlink()


def dataset_rows(dataset: Dataset, folder: str, columns: Sequence[str] | None) -> Iterator[Row]:
    """As `Dataset.rows`, but `columns` may name DIGESTS and STORED."""
    if columns is None or not {STORED, *DIGESTS}.intersection(columns):
        return dataset.rows(folder, columns)
    dataset.check_whole()
    read = partial(Digests(dataset.root).rows, id_column=id_column_of(folder), columns=columns)
    return chain.from_iterable(map(read, shard_paths(dataset.root / folder)))


def id_column_of(folder: str) -> str:
    return {"tables": "table_id", "documents": "sha256", "rejects": "sha256"}.get(folder, "page_id")
