"""A dataset folder: opening it, making it, and finding its parts."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from hwpgt.dataset.schema import FOLDERS, FORMAT_VERSION
from hwpgt.dataset.shards import Row, read_rows, write_shard, write_text
from hwpgt.errors import HwpgtError, check_choice

MANIFEST = "dataset.json"
ORIGINAL = "original"
"""The `variant` of a row that is not a variant."""


def stable_id(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:20]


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
        path = Path(root)
        if not (path / MANIFEST).exists():
            if path.is_file() or any(path.glob("[!.]*")):
                raise HwpgtError(f"{root} exists and is not a dataset. Choose a new folder.")
            write_text(path / MANIFEST, json.dumps({"format_version": FORMAT_VERSION}))
        dataset = cls.open(path)
        for folder, schema in FOLDERS.items():
            # Lets every reader see the columns of a folder that has no rows.
            if not (empty := dataset.shard(folder, "empty")).exists():
                write_shard(empty, schema, [])
        return dataset

    def manifest(self) -> dict[str, Any]:
        path = self.root / MANIFEST
        try:
            manifest = dict(json.loads(path.read_bytes()))
            int(manifest["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise HwpgtError(f"{path} is damaged, or is not hwpgt's.") from error
        return manifest

    def update_manifest(self, entries: Mapping[str, Any]) -> None:
        text = json.dumps(self.manifest() | dict(entries), ensure_ascii=False, indent=2)
        write_text(self.root / MANIFEST, text + "\n")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait for any other process that is changing the truth."""
        with FileLock(self.root / ".lock"):
            yield

    def shard(self, folder: str, name: str) -> Path:
        return self.root / folder / f"{name}.parquet"

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        check_choice("folder", folder, FOLDERS)
        return read_rows(self.root / folder, columns)
