"""A dataset's `scans/`: a copy of each file that shows one of its pages, and what became of each.

The copies let scanned rows be made again when their source is. They are named by their SHA-256, so
the ledger can be made again from them, but for the names that the files had.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa

from hwpgt.dataset.inventory import file_sha256
from hwpgt.dataset.shards import ROWS_PER_LARGE_GROUP, Row, atomic_file, open_shard, read_shard
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import DamagedError

SCANS = "scans"
_LEDGER = f"{SCANS}/scans.parquet"
_LISTS = ("table_ids", "rejected_ids", "reasons")
_SCHEMA = pa.schema(
    [
        ("path", pa.string()),
        ("file_sha256", pa.string()),
        ("scan_page", pa.int32()),
        ("scan_pages", pa.int32()),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("sha256", pa.string()),
        ("origin", pa.string()),
        ("variant", pa.string()),
        ("page", pa.int32()),
        ("rotation", pa.int32()),
        ("page_id", pa.string()),
        *((name, pa.list_(pa.string())) for name in _LISTS),
        ("is_exact", pa.bool_()),
        ("page_digest", pa.string()),
        ("source_key", pa.string()),
        ("search_key", pa.string()),
    ]
)


@dataclass(frozen=True, slots=True)
class Scan:
    """A row of the ledger: one page of one file."""

    path: str
    file_sha256: str
    scan_page: int = 0
    scan_pages: int = 1
    status: Literal["aligned", "unmatched", "failed"] = "unmatched"
    reason: str | None = None
    sha256: str | None = None
    """This and the next three say which page it shows. A scan that loses its page keeps this."""
    origin: str | None = None
    variant: str | None = None
    page: int | None = None
    rotation: int | None = None
    """The degrees clockwise by which it was turned."""
    page_id: str | None = None
    table_ids: Sequence[str] = ()
    rejected_ids: Sequence[str] = ()
    reasons: Sequence[str] = ()
    is_exact: bool = False
    """No page that is built later could fit it better."""
    page_digest: str | None = None
    source_key: str | None = None
    """This is a hash of the labels that it was given."""
    search_key: str | None = None
    """This is a hash of the pages among which it was last looked for."""

    @classmethod
    def from_row(cls, row: Row) -> Scan:
        fields: Row = row | {name: tuple(row[name]) for name in _LISTS}
        return cls(**fields)

    @property
    def scan_id(self) -> str:
        return stable_id(self.file_sha256, self.scan_page)

    @property
    def name(self) -> str:
        return f"{self.path}, page {self.scan_page + 1}" if self.scan_pages > 1 else self.path

    @property
    def row_ids(self) -> set[str]:
        return {*filter(None, [self.page_id]), *self.table_ids, *self.rejected_ids}

    def without_rows(self, status: Literal["unmatched", "failed"], reason: str | None) -> Scan:
        where = self.path, self.file_sha256, self.scan_page, self.scan_pages
        return Scan(*where, status, reason, self.sha256)


class Ledger:
    """Use it while the dataset is locked."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._files = dataset.root / SCANS / "files"

    @property
    def is_used(self) -> bool:
        return (self._dataset.root / SCANS).is_dir()

    def read(self) -> list[Scan]:
        if not (path := self._dataset.root / _LEDGER).exists():
            return []
        try:
            return [Scan.from_row(row) for row in read_shard(path)]
        except DamagedError:
            self._dataset.set_aside(_LEDGER)
            return []

    def write(self, scans: Iterable[Scan]) -> None:
        with open_shard(self._dataset.root / _LEDGER, _SCHEMA, ROWS_PER_LARGE_GROUP) as shard:
            for scan in scans:
                shard.add(asdict(scan))

    def copy_of(self, sha256: str) -> Path:
        return self._files.absolute() / sha256

    def kept(self) -> set[str]:
        return {path.name for path in self._files.glob("[0-9a-f]" * 64)}

    def keep(self, sha256: str, original: Path | None) -> bool:
        """Make sure of a sound copy, and tell whether there is one."""
        copy = self.copy_of(sha256)
        if copy.exists() and file_sha256(copy) == sha256:
            return True
        if original:
            with atomic_file(copy) as scratch:
                shutil.copyfile(original, scratch)
            # A scanner may still have been writing the file.
            if self.keep(sha256, None):
                return True
            copy.unlink()
        return False
