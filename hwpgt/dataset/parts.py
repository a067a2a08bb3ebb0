"""Changing a dataset's shards so that no reader ever sees a row twice, even after a crash.

A part is the shard of one name in each folder, and holds all the rows of its documents. Workers
stage new rows out of sight. A change is first written to a journal, and then each shard is replaced
by one rename. Applying a change again does no harm, so recovery just replays the journal.
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from hwpgt.dataset.records import DocumentRecord
from hwpgt.dataset.schema import DOCUMENTS, FOLDERS
from hwpgt.dataset.shards import ROWS_PER_GROUP, atomic_file, write_shard, write_text
from hwpgt.dataset.store import ORIGINAL, Dataset

CONTENT_FOLDERS = ("tables", "pages", "rejects")
STAGED_PDF = "document.pdf"
_STAGING = ".staging"
_JOURNAL = "journal.json"


class Arrival(NamedTuple):
    """A staged edition of a document."""

    sha256: str
    origin: str
    variant: str
    key: str


class PartChange(NamedTuple):
    part: str
    documents: Sequence[DocumentRecord]
    """All that the part holds afterwards."""
    arrivals: Sequence[Arrival]
    departed: Sequence[str]
    """The SHA-256 of each document whose rows go."""


def staging_folder(dataset: Dataset, key: str = "") -> Path:
    return dataset.root / _STAGING / key


def pdf_path(dataset: Dataset, sha256: str, variant: str = ORIGINAL) -> Path:
    suffix = "" if variant == ORIGINAL else f"-{variant}"
    return dataset.root / "pdf" / f"{sha256[:20]}{suffix}.pdf"


def commit(dataset: Dataset, changes: Sequence[PartChange]) -> None:
    entries = [
        change._replace(documents=[record.to_row() for record in change.documents])  # type: ignore[misc]
        for change in changes
    ]
    write_text(staging_folder(dataset) / _JOURNAL, json.dumps(entries))
    recover(dataset)


def recover(dataset: Dataset) -> None:
    """Finish the last commit, and clear what a killed writer left half done."""
    for folder in (*FOLDERS, "pdf"):
        for scratch in (dataset.root / folder).glob(".*.part"):
            scratch.unlink()
    journal = staging_folder(dataset) / _JOURNAL
    if not journal.exists():
        return
    changes = [
        PartChange(part, [*map(DocumentRecord.from_row, rows)], [*map(Arrival._make, new)], gone)
        for part, rows, new, gone in json.loads(journal.read_bytes())
    ]
    for change in changes:
        _apply(dataset, change)
    journal.unlink()
    for change in changes:
        for arrival in change.arrivals:
            shutil.rmtree(staging_folder(dataset, arrival.key), ignore_errors=True)


def clear_staging(dataset: Dataset) -> None:
    """It is renamed first, since a half-deleted edition could pass for a finished one."""
    staging = staging_folder(dataset)
    rubbish = staging.with_suffix(".old")
    shutil.rmtree(rubbish, ignore_errors=True)
    with suppress(OSError):
        staging.rename(rubbish)
    for folder in (rubbish, staging):
        shutil.rmtree(folder, ignore_errors=True)


def _apply(dataset: Dataset, change: PartChange) -> None:
    owners = {
        record.sha256: record
        for record in change.documents
        if record.status == "ok" and not record.duplicate_of
    }
    for folder in CONTENT_FOLDERS:
        _rewrite(dataset, folder, change, owners)
    for sha256 in change.departed:
        for pdf in (dataset.root / "pdf").glob(f"{sha256[:20]}*.pdf"):
            pdf.unlink()
    for arrival in change.arrivals:
        if (staged := staging_folder(dataset, arrival.key) / STAGED_PDF).exists():
            target = pdf_path(dataset, arrival.sha256, arrival.variant)
            target.parent.mkdir(exist_ok=True)
            staged.replace(target)
    rows = [record.to_row() for record in change.documents]
    write_shard(dataset.shard("documents", change.part), DOCUMENTS, rows)


def _rewrite(
    dataset: Dataset, folder: str, change: PartChange, owners: Mapping[str | None, DocumentRecord]
) -> None:
    shard, schema = dataset.shard(folder, change.part), FOLDERS[folder]
    replaced = {arrival[:3] for arrival in change.arrivals}

    def current_rows() -> Iterator[pa.RecordBatch]:
        for batch in _batches(shard) if shard.exists() else ():
            editions = zip(
                *(batch[name].to_pylist() for name in ("sha256", "origin", "variant")), strict=True
            )
            kept = [edition[0] in owners and edition not in replaced for edition in editions]
            yield batch.filter(pa.array(kept))
        for arrival in change.arrivals:
            if arrival.sha256 in owners:
                yield from _batches(staging_folder(dataset, arrival.key) / f"{folder}.parquet")

    with (
        atomic_file(shard) as scratch,
        pq.ParquetWriter(scratch, schema, compression="zstd") as writer,
    ):
        group: list[pa.RecordBatch] = []
        for batch in current_rows():
            group.append(_owned(batch, owners))
            if sum(map(len, group)) >= ROWS_PER_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        if sum(map(len, group)):
            writer.write_table(pa.Table.from_batches(group))


def _owned(batch: pa.RecordBatch, owners: Mapping[str | None, DocumentRecord]) -> pa.RecordBatch:
    """Path and split are filled in here, since either may change after the rows are staged."""
    records = [owners[sha256] for sha256 in batch["sha256"].to_pylist()]
    columns = {"source": [r.path for r in records], "split": [r.split for r in records]}
    for name, values in columns.items():
        if (index := batch.schema.get_field_index(name)) >= 0:
            batch = batch.set_column(index, name, pa.array(values, pa.string()))
    return batch


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path, pre_buffer=False) as shard:
        yield from shard.iter_batches(ROWS_PER_GROUP, use_threads=False)
