"""A dataset folder: opening it, making it, locking it, and migrating an older format."""

from __future__ import annotations

import hashlib
import json
import operator
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from hwpgt.dataset.checks import MISSING, UNREADABLE, check_whole, damage_error, folder_for
from hwpgt.dataset.documents import ORIGINAL as ORIGINAL
from hwpgt.dataset.inventory import (
    INVENTORY,
    PART_NAME,
    checksum,
    file_sha256,
    finish,
    incoming_rows,
    install,
    read_inventory,
)
from hwpgt.dataset.schema import ADDED_COLUMNS, FOLDERS, FORMAT_VERSION
from hwpgt.dataset.schema import MANIFEST as MANIFEST
from hwpgt.dataset.shards import (
    Row,
    ShardWriter,
    atomic_file,
    make_folder,
    open_shard,
    read_rows,
    read_shard,
    reading,
    shard_paths,
    write_shard,
    write_text,
)
from hwpgt.errors import DamagedError, HwpgtError, check_choice

_SET_ASIDE = "damaged"
_SPARE_MANIFEST = f"{INVENTORY}/{MANIFEST}"


def stable_id(*parts: object) -> str:
    """A short hash of the parts as text, which is the same in every process."""
    return stable_id_of(parts)


def stable_id_of(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for index, part in enumerate(parts):
        digest.update((b"\0" if index else b"") + str(part).encode())
    return digest.hexdigest()[:20]


def image_digest(row: Row) -> str:
    return hashlib.sha256(row["image"]["bytes"]).hexdigest()[:20]


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = dict(json.loads(path.read_text("utf-8-sig")))
        operator.index(manifest["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"{path} is damaged, or is not hwpgt's.") from error
    return manifest


@dataclass(frozen=True)
class Dataset:
    """A folder of labelled table images. Get one with `Dataset.open`, and read it with `rows`."""

    root: Path
    absent: frozenset[str] = frozenset()
    """This copy was made without these folders. They read as having no rows."""

    @classmethod
    def open(cls, root: str | Path, needs: Collection[str] = tuple(FOLDERS)) -> Dataset:
        """Open it for reading, which neither writes nor locks. Missing rows raise DamagedError.

        A folder that is not in `needs` may be left out of a copy. If it is there, it is checked.
        """
        spare = FOLDERS.keys() - needs
        dataset = cls(Path(root), frozenset(f for f in spare if not Path(root, f).exists()))
        dataset.check_exists()
        dataset.check_whole()
        return dataset

    @classmethod
    def open_or_create(cls, root: str | Path) -> Dataset:
        """Open it for changing, so a damaged dataset opens too and regains its manifest."""
        dataset = cls(Path(root))
        dataset.check_usable()
        make_folder(dataset.root)
        with dataset.held():
            if dataset.manifest_fault():
                dataset.set_aside(MANIFEST)
                write_text(dataset.root / MANIFEST, json.dumps(dataset._salvaged_manifest()))
            elif not (dataset.root / MANIFEST).exists():
                write_text(dataset.root / MANIFEST, json.dumps({"format_version": FORMAT_VERSION}))
            for folder, schema in FOLDERS.items():
                # Lets every reader see the columns of a folder that has no rows.
                if not (empty := dataset.shard(folder, "empty")).exists():
                    write_shard(empty, schema, [])
        return dataset

    def check_usable(self) -> None:
        """Raises unless the folder is a dataset that this version reads, or is empty or absent."""
        # In this order, since another process may be making the dataset, manifest first.
        is_taken = self.root.is_file() or any(self.root.glob("[!.]*"))
        if self.manifest_fault():
            self._check_version(self._salvaged_manifest())
        elif (self.root / MANIFEST).exists():
            self._check_version(self.manifest())
        elif is_taken:
            raise HwpgtError(
                f"{self.root} exists and is not a dataset. Name a dataset, or a new folder for "
                "`hwpgt build` to make one in."
            )

    def check_exists(self) -> None:
        """Raises unless the folder is a dataset that this version reads, whole or not."""
        self.check_usable()
        if not ((self.root / MANIFEST).exists() or self.manifest_fault()):
            raise HwpgtError(
                f"{self.root} is not a dataset: it has no {MANIFEST}. Run `hwpgt build`."
            )

    def check_whole(self) -> None:
        if fault := self.manifest_fault():
            raise damage_error(self.root, [fault])
        check_whole(self.root, has_inventory=self.has_inventory, absent=self.absent)

    def _check_version(self, manifest: Mapping[str, Any]) -> None:
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise HwpgtError(
                f"{self.root} has dataset format {version}, and this hwpgt reads up to "
                f"{FORMAT_VERSION}. Upgrade hwpgt."
            )

    def manifest(self) -> dict[str, Any]:
        return _read_manifest(self.root / MANIFEST)

    @property
    def has_inventory(self) -> bool:
        return "inventory" in self.manifest()

    def manifest_fault(self) -> str | None:
        """What is wrong with the manifest, if the folder's other files show it to be a dataset."""
        # In this order, since another process may be making the dataset, manifest first.
        stems = (path.stem for f in (*FOLDERS, INVENTORY) for path in shard_paths(self.root / f))
        if not any(stem == "empty" or PART_NAME.fullmatch(stem) for stem in stems):
            return None
        try:
            self.manifest()
        except FileNotFoundError:
            return f"{MANIFEST} {MISSING}"
        except DamagedError:
            return f"{MANIFEST} {UNREADABLE}"
        return None

    def _salvaged_manifest(self) -> dict[str, Any]:
        with suppress(FileNotFoundError, DamagedError):
            return _read_manifest(self.root / _SPARE_MANIFEST)
        # Migrating from the first format changes only the shards that need it.
        manifest: dict[str, Any] = {"format_version": 1}
        for shard in shard_paths(self.root / "tables"):
            with suppress(DamagedError):
                for row in read_shard(shard, ["variant", "dpi"]):
                    if row.get("variant") == ORIGINAL and row.get("dpi"):
                        manifest["settings"] = {"dpi": row["dpi"]}
        return manifest

    def update_manifest(self, entries: Mapping[str, Any]) -> None:
        text = json.dumps(self.manifest() | dict(entries), ensure_ascii=False, indent=2)
        for name in (MANIFEST, _SPARE_MANIFEST):
            write_text(self.root / name, text + "\n")

    def set_aside(self, name: str) -> None:
        """Keep a copy of a damaged file, if it is there, before it is replaced."""
        if (path := self.root / name).is_file():
            copy = self.root / _SET_ASIDE / name.lstrip(".")
            with atomic_file(copy.with_stem(f"{copy.stem}.{file_sha256(path)[:8]}")) as scratch:
                shutil.copyfile(path, scratch)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait for this process's turn. No other can change the truth until the block ends."""
        lock = FileLock(self.root / ".lock")
        try:
            turn = lock.acquire(timeout=0)
        except Timeout:
            print(f"Waiting for another hwpgt process to finish with {self.root}", file=sys.stderr)
            turn = lock.acquire()
        with turn:
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait for any other process that is changing the truth. Migrates an older format."""
        with self.held():
            if self.manifest()["format_version"] < FORMAT_VERSION:
                for folder in ADDED_COLUMNS:
                    _migrate(self.root, folder)
                self.update_manifest({"format_version": FORMAT_VERSION})
            yield

    def shard(self, folder: str, name: str) -> Path:
        return self.root / folder / f"{name}.parquet"

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """The rows of `documents`, `tables`, `rejects` or `pages`, as dictionaries.

        A column that an older format lacks is null. Raises DamagedError if rows are missing.
        """
        check_choice("folder", folder, FOLDERS)
        self.check_whole()
        nulls = dict.fromkeys(n for n in FOLDERS[folder].names if columns is None or n in columns)
        return (_with_roles(nulls | row) for row in read_rows(self.root / folder, columns))


def _with_roles(row: Row) -> Row:
    """Cells have had a `role` since format 3."""
    if (cells := row.get("cells")) and "role" not in cells[0]:
        row["cells"] = [cell | {"role": None} for cell in cells]
    return row


def _migrate(root: Path, folder: str) -> None:
    """Give a folder the present columns, as nulls. It is safe to interrupt and to repeat.

    Format 2 added the entity labels, format 3 `native_cells` and each cell's `role`, and format 4
    the columns of reviews.
    """
    schema, inventory = FOLDERS[folder], None
    with suppress(DamagedError):
        inventory = read_inventory(root)
    inventory = inventory and finish(root, inventory)
    # A killed build may have left rows that its journal has yet to move in.
    staged = root.glob(f".staging/*/{folder}.parquet")
    # Readers take a folder's columns from its first shard, so that one changes last.
    for path in (*staged, *reversed(shard_paths(root / folder))):
        # A damaged shard is left for the repair, which saves what it can of it.
        with suppress(DamagedError), reading(path):
            old = pq.read_schema(path)
            if folder_for(old.names) != folder or set(old.names) >= set(schema.names):
                continue
            name = path.relative_to(root).as_posix()
            if not inventory or name not in inventory.files:
                # A shard of the user's own may have further columns.
                own = (field for field in old if field.name not in schema.names)
                _widen(path, open_shard(path, pa.schema([*schema, *own], schema.metadata)))
            elif inventory.files[name] == checksum(path):
                _widen(path, incoming_rows(root, name, schema))
                install(root, [name], inventory.lost)


def _widen(path: Path, writer: AbstractContextManager[ShardWriter]) -> None:
    with writer as shard:
        for row in read_shard(path):
            shard.add(row)
