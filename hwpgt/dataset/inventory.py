"""`inventory/`: what a dataset ought to hold, and the one way of replacing its files.

`files.json` lists each shard with its checksum. In a commit, new files are written out of sight.
The list then names both the old and the new ones, each is renamed into place, and the list drops
the old. So each file is always one that the list names, and a reader needs no lock to tell a
commit from damage.

Each part also has a digest file there: a second copy of its `documents/` shard, with a digest of
each set of rows. It brings back a lost shard of `documents/`, and tells which rows of the other
shards are still as written.
"""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from hwpgt.dataset.documents import DocumentRecord
from hwpgt.dataset.schema import DOCUMENTS, FOLDERS
from hwpgt.dataset.shards import (
    ROWS_PER_GROUP,
    ROWS_PER_LARGE_GROUP,
    Row,
    ShardWriter,
    make_folder,
    parquet_writer,
    read_shard,
    shard_paths,
    sync,
    write_text,
)
from hwpgt.errors import DamagedError

INVENTORY = "inventory"
LISTING = f"{INVENTORY}/files.json"
IMPORTED = "imported"
PART_NAME = re.compile(rf"part-\d{{5,}}|{IMPORTED}")
PDF = "pdf"
WRITTEN = b"hwpgt.written_ns"
_INCOMING = ".incoming"
_TAIL_BYTES = 16 * 2**10
_DIGEST_FILE_SCHEMA = DOCUMENTS.append(pa.field("digests", pa.list_(pa.list_(pa.string()))))
_MUTABLE_COLUMNS = ("source", "split")
"""No digest covers these. They are filled in from the document's record."""


# The list of files


class Checksum(NamedTuple):
    """It identifies a file. Readers compare only the first two fields, which are quick to get."""

    size: int
    tail_sha256: str
    sha256: str


class Loss(NamedTuple):
    """Rows of one edition of a document that are gone from a folder, or are not as written."""

    path: str
    sha256: str
    origin: str
    variant: str
    folder: str


@dataclass(frozen=True, slots=True)
class Inventory:
    """The content of `files.json`, in which files are named relative to the dataset."""

    files: Mapping[str, Checksum] = field(default_factory=dict)
    lost: Sequence[Loss] = ()
    coming: Inventory | None = None
    """This is what the dataset holds once the commit in progress ends."""
    moves: Mapping[str, str | None] = field(default_factory=dict)
    """This maps each file that the commit changes to its replacement, or to None if it goes."""


def read_inventory(root: Path) -> Inventory | None:
    """Gives None if there is none, as in a dataset that only hwpgt 0.3.0 or older has written."""

    def parsed(fields: Mapping[str, Any]) -> Inventory:
        files = {name: Checksum(*each) for name, each in fields["files"].items()}
        coming = fields["coming"] and parsed(fields["coming"])
        return Inventory(files, [*map(Loss._make, fields["lost"])], coming, dict(fields["moves"]))

    try:
        return parsed(json.loads((root / LISTING).read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(f"{LISTING} is cut short or corrupt") from error


def shard_name(folder: str, part: str) -> str:
    return f"{folder}/{part}.parquet"


def part_numbers(parts: Iterable[str]) -> set[int]:
    return {int(part.removeprefix("part-")) for part in parts if part != IMPORTED}


def next_part(parts: Iterable[str]) -> str:
    return f"part-{max(part_numbers(parts), default=-1) + 1:05d}"


def folders_of(part: str) -> list[str]:
    return [folder for folder in FOLDERS if (part, folder) != (IMPORTED, "pages")]


def part_files(root: Path) -> list[str]:
    """The shards that hwpgt wrote, and copies of them. A shard of the user's own is not one."""
    paths = (path for folder in (*FOLDERS, INVENTORY) for path in shard_paths(root / folder))
    return [shard_name(p.parent.name, p.stem) for p in paths if PART_NAME.search(p.stem)]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def quick_checksum(path: Path) -> tuple[int, str]:
    with path.open("rb") as file:
        size = file.seek(0, 2)
        file.seek(max(0, size - _TAIL_BYTES))
        return size, hashlib.sha256(file.read()).hexdigest()


def checksum(path: Path) -> Checksum:
    return Checksum(*quick_checksum(path), file_sha256(path))


# Committing new files


def incoming(root: Path, name: str) -> Path:
    """Where the file that is to replace `name` is written."""
    return root / _INCOMING / name


@contextmanager
def incoming_shard(root: Path, name: str, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    make_folder((path := incoming(root, name)).parent)
    try:
        with parquet_writer(path, schema) as writer:
            yield writer
            # This lands in the tail, so no two versions of a shard share a quick checksum.
            writer.add_key_value_metadata({WRITTEN: str(time.time_ns())})
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    sync(path)
    sync(path.parent)


@contextmanager
def incoming_rows(
    root: Path, name: str, schema: pa.Schema, rows_per_group: int = ROWS_PER_GROUP
) -> Iterator[ShardWriter]:
    with incoming_shard(root, name, schema) as writer:
        yield (shard := ShardWriter(writer, rows_per_group))
        shard.flush()


def install(
    root: Path,
    shards: Iterable[str],
    lost: Sequence[Loss],
    others: Mapping[str, Path | None] | None = None,
    *,
    kept: Mapping[str, Checksum] | None = None,
) -> None:
    """Commit the incoming `shards`, and move in or remove the `others`, which are not listed.

    `kept` is given by a repair, which has found out for itself what the remaining shards are.
    """
    listed = (read_inventory(root) if kept is None else Inventory(kept, lost)) or Inventory()
    arriving = {name: incoming(root, name) for name in shards}
    files = {**listed.files, **{name: checksum(path) for name, path in arriving.items()}}
    moves = {
        name: source.relative_to(root).as_posix() if source else None
        for name, source in {**(others or {}), **arriving}.items()
    }
    under_way = replace(listed, coming=Inventory(files, lost), moves=moves)
    write_text(root / LISTING, json.dumps(asdict(under_way)))
    finish(root, under_way)


def finish(root: Path, inventory: Inventory) -> Inventory:
    """Complete the commit in progress, if there is one. Doing so twice does no harm."""
    if inventory.coming:
        for name, source in inventory.moves.items():
            make_folder((root / name).parent)
            if source is None:
                (root / name).unlink(missing_ok=True)
            elif (root / source).exists():
                (root / source).replace(root / name)
        for folder in {(root / name).parent for name in inventory.moves}:
            sync(folder)
        inventory = inventory.coming
        write_text(root / LISTING, json.dumps(asdict(inventory), indent=1))
    shutil.rmtree(root / _INCOMING, ignore_errors=True)
    return inventory


# A part's digest file


class RowSet(NamedTuple):
    """It names the rows that one edition of a document has in one folder, or its PDF."""

    sha256: str
    origin: str
    variant: str
    folder: str

    @classmethod
    def of(cls, row: Row, folder: str) -> RowSet:
        return cls(row["sha256"], row["origin"], row["variant"], folder)


def extend_digest(digest: str, row: Row) -> str:
    """The digest of some rows and then this one. A column that is added as null changes nothing."""
    said = {
        name: row[name] for name in row if row[name] is not None and name not in _MUTABLE_COLUMNS
    }
    if said.get("cells"):
        said["cells"] = [{k: v for k, v in c.items() if v or k != "role"} for c in said["cells"]]
    text = json.dumps(said, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256((digest + text).encode()).hexdigest()[:20]


def digests_of(rows: Iterable[Row], folder: str) -> dict[RowSet, str]:
    digests: dict[RowSet, str] = {}
    for row in rows:
        row_set = RowSet.of(row, folder)
        digests[row_set] = extend_digest(digests.get(row_set, ""), row)
    return digests


def read_digest_file(root: Path, part: str) -> tuple[list[DocumentRecord], dict[RowSet, str]]:
    records, digests = [], {}
    for row in read_shard(root / shard_name(INVENTORY, part)):
        for origin, variant, folder, digest in row.pop("digests", ()):
            digests[RowSet(row["sha256"], origin, variant, folder)] = digest
        records.append(DocumentRecord.from_row(row))
    return records, digests


def stage_records(
    root: Path, part: str, records: Sequence[DocumentRecord], digests: Mapping[RowSet, str]
) -> list[str]:
    """Write the part's incoming digest file and shard of `documents/`, and give their names."""
    by_content = defaultdict(list)
    for row_set, digest in digests.items():
        by_content[row_set.sha256].append([*row_set[1:], digest])
    names = {
        shard_name("documents", part): DOCUMENTS,
        shard_name(INVENTORY, part): _DIGEST_FILE_SCHEMA,
    }
    for name, schema in names.items():
        with incoming_rows(root, name, schema, ROWS_PER_LARGE_GROUP) as shard:
            for record in records:
                shard.add(record.to_row() | {"digests": by_content.get(record.sha256 or "", [])})
    return list(names)
