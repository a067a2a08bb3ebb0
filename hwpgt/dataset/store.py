"""A dataset folder: opening it, making it, and finding its parts."""

from __future__ import annotations

import hashlib
import json
import operator
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hwpgt.dataset.migration import add_entity_columns
from hwpgt.dataset.schema import FOLDERS, FORMAT_VERSION
from hwpgt.dataset.shards import Row, read_rows, write_shard, write_text
from hwpgt.errors import HwpgtError, check_choice

MANIFEST = "dataset.json"
ORIGINAL = "original"
"""The `variant` of a row that is not a variant."""


def stable_id(*parts: object) -> str:
    return stable_id_of(parts)


def stable_id_of(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for index, part in enumerate(parts):
        digest.update((b"\0" if index else b"") + str(part).encode())
    return digest.hexdigest()[:20]


@dataclass(frozen=True)
class Dataset:
    root: Path

    @classmethod
    def open(cls, root: str | Path) -> Dataset:
        dataset = cls(Path(root))
        if not (dataset.root / MANIFEST).is_file():
            raise HwpgtError(f"{root} is not a dataset: it has no {MANIFEST}. Run `hwpgt build`.")
        version = dataset.manifest()["format_version"]
        if version > FORMAT_VERSION:
            raise HwpgtError(
                f"{root} has dataset format {version}, and this hwpgt reads up to "
                f"{FORMAT_VERSION}. Upgrade hwpgt."
            )
        return dataset

    @classmethod
    def open_or_create(cls, root: str | Path) -> Dataset:
        dataset = cls(Path(root))
        dataset.check_usable()
        dataset.root.mkdir(parents=True, exist_ok=True)
        with dataset.held():
            if not (manifest := dataset.root / MANIFEST).exists():
                write_text(manifest, json.dumps({"format_version": FORMAT_VERSION}))
            for folder, schema in FOLDERS.items():
                # Lets every reader see the columns of a folder that has no rows.
                if not (empty := dataset.shard(folder, "empty")).exists():
                    write_shard(empty, schema, [])
        return dataset

    def check_usable(self) -> None:
        """Raises unless the folder is a dataset that this version reads, or is empty or absent."""
        # In this order, since another process may be making the dataset, manifest first.
        is_taken = self.root.is_file() or any(self.root.glob("[!.]*"))
        if (self.root / MANIFEST).exists():
            self.open(self.root)
        elif is_taken:
            raise HwpgtError(f"{self.root} exists and is not a dataset. Choose a new folder.")

    def manifest(self) -> dict[str, Any]:
        path = self.root / MANIFEST
        try:
            manifest = dict(json.loads(path.read_bytes()))
            operator.index(manifest["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise HwpgtError(f"{path} is damaged, or is not hwpgt's.") from error
        return manifest

    def update_manifest(self, entries: Mapping[str, Any]) -> None:
        text = json.dumps(self.manifest() | dict(entries), ensure_ascii=False, indent=2)
        write_text(self.root / MANIFEST, text + "\n")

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
                add_entity_columns(self.root)
                self.update_manifest({"format_version": FORMAT_VERSION})
            yield

    def shard(self, folder: str, name: str) -> Path:
        return self.root / folder / f"{name}.parquet"

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """A column that an older format lacks is null."""
        check_choice("folder", folder, FOLDERS)
        nulls = dict.fromkeys(n for n in FOLDERS[folder].names if columns is None or n in columns)
        return (nulls | row for row in read_rows(self.root / folder, columns))
