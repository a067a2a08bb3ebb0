"""A stored baseline's own copy of its images and labels: `truth/`, in the dataset's columns."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

import pyarrow as pa

from hwpgt.dataset.runs.answers import departed_id
from hwpgt.dataset.runs.digests import CHANGED, Digests, id_column_of
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.pdfs import PDF_FOLDER, PDFS
from hwpgt.dataset.runs.scope import FOLDERS, ID_COLUMNS, TruthSource, source_rows
from hwpgt.dataset.schema import FOLDERS as DATASET_SCHEMAS
from hwpgt.dataset.shards import Row, check_shard, open_shard, read_shard, write_shard
from hwpgt.dataset.splits import trained_documents
from hwpgt.dataset.store import Dataset, image_digest, stable_id_of
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.provenance import TrainingRecord

SCHEMAS = DATASET_SCHEMAS | {PDF_FOLDER: PDFS}
KEPT_TRUTH = "truth"
DEPARTED_ID = "departed_id"
"""The column with the id under which a run answers for this copy of an image."""

Choice = Sequence[tuple[TruthSource, Collection[str]]]
"""Sources, each with the ids of the images to take from it."""


@dataclass(frozen=True)
class KeptTruth:
    root: Path
    track: Track

    def file(self, folder: str) -> Path:
        return self.root / f"{folder}.parquet"

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """A column that an older format lacks is null."""
        names = SCHEMAS[folder].names if columns is None else columns
        rows = Digests(self.root.parents[2]).rows(self.file(folder), id_column_of(folder), names)
        if folder not in ("pages", PDF_FOLDER):
            return rows
        # A renewal that was interrupted between the two files leaves pages without their tables.
        held = {row["table_id"] for row in self.rows("tables", ["table_id"])}
        pages = read_shard(self.file(folder), ["tables"])
        whole = [held.issuperset(table["table_id"] for table in page["tables"]) for page in pages]
        return compress(rows, whole)

    def documents(self, columns: Sequence[str] | None = None) -> list[Row]:
        """Their fingerprints still tell whether weights learnt from a document that has gone."""
        with suppress(DamagedError):
            return list(self.rows("documents", columns))
        return []

    def digest(self) -> str | None:
        """A hash of its images and labels. None if they were never stored, or are damaged."""
        with suppress(DamagedError):
            for folder in self._folders:
                check_shard(self.file(folder))
            return _digest(row for f in self._folders for row in self.rows(f, self._compared))
        return None

    def renew(self, choice: Choice, documents: Iterable[Row], present_digest: str | None) -> None:
        """Hold these images, with their labels and documents. Unchanged files are not written."""
        wanted = (row for f in self._folders for row in self._chosen(choice, f, self._compared))
        if not present_digest or present_digest != _digest(wanted):
            for folder in self._folders:
                if not present_digest and (path := self.file(folder)).exists():
                    path.rename(path.with_suffix(f".damaged-{uuid.uuid4().hex[:8]}"))
                self._write(folder, self._chosen(choice, folder, SCHEMAS[folder].names))
        held = {row["sha256"] for f in self._folders for row in self.rows(f, ["sha256"])}
        present = self.documents()
        latest = {row["sha256"]: row for row in (*present, *documents) if row["sha256"] in held}
        if (rows := list(latest.values())) != present:
            write_shard(self.file("documents"), SCHEMAS["documents"], rows)

    def _write(self, folder: str, rows: Iterable[Row]) -> None:
        schema = SCHEMAS[folder].append(pa.field(DEPARTED_ID, pa.string()))
        with open_shard(self.file(folder), schema) as shard:
            for row in rows:
                image_id = row[ID_COLUMNS[self.track]]
                shard.add(row | {DEPARTED_ID: departed_id(image_id, image_digest(row))})

    @property
    def _folders(self) -> list[str]:
        return list(dict.fromkeys(["tables", FOLDERS[self.track]]))

    @property
    def _compared(self) -> list[str]:
        return sorted({ID_COLUMNS[self.track], "page_id", "row_digest"})

    def _chosen(self, choice: Choice, folder: str, columns: Sequence[str]) -> Iterator[Row]:
        for source, image_ids in choice:
            unseen = set(image_ids)
            for row in source_rows(source, folder, columns) if image_ids else ():
                if (image_id := row[ID_COLUMNS[self.track]]) in image_ids:
                    unseen.discard(image_id)
                    yield row
            if unseen and folder == FOLDERS[self.track]:
                raise HwpgtError(CHANGED)


def documents_learnt(dataset: Dataset, record: TrainingRecord) -> frozenset[str]:
    """The SHA-256 of each document that the weights learnt, in the dataset or in a baseline."""
    return trained_documents(_WithKeptDocuments(dataset.root), record)


class _WithKeptDocuments(Dataset):
    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        copies = self.root.glob(f"runs/[!.]*/{KEPT_TRUTH}") if folder == "documents" else ()
        kept = (KeptTruth(root, "crops").documents(columns) for root in copies)
        return chain(super().rows(folder, columns), *kept)


def _digest(rows: Iterator[Row]) -> str:
    return stable_id_of((row["page_id"], row["row_digest"]) for row in rows)
