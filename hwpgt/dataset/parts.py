"""Changing a dataset's shards so that no reader ever sees a row twice, even after a crash.

A part is the shard of one name in each folder, and holds all the rows of its documents. Workers
stage new rows out of sight. A change is first written to a journal, and then the inventory commits
each part in turn. Applying a change again does no harm, so recovery just replays the journal.
"""

import json
import shutil
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from hwpgt.dataset.checks import JOURNAL
from hwpgt.dataset.documents import ORIGINAL, SCANNED, DocumentRecord, has_own_pdf
from hwpgt.dataset.inventory import (
    INVENTORY,
    PDF,
    Inventory,
    Loss,
    RowSet,
    digests_of,
    file_sha256,
    folders_of,
    incoming_shard,
    install,
    read_digest_file,
    read_inventory,
    shard_name,
    stage_records,
)
from hwpgt.dataset.reviews.decisions import Decisions
from hwpgt.dataset.reviews.log import read_log
from hwpgt.dataset.reviews.overlay import Overlay
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import (
    ROWS_PER_GROUP,
    parquet_file,
    read_shard,
    reading,
    write_shard,
    write_text,
)
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError

CONTENT_FOLDERS = ("tables", "pages", "rejects")
STAGED_PDF = "document.pdf"
_STAGING = ".staging"


class Arrival(NamedTuple):
    """A staged edition of a document. Several may share the folder that `key` names."""

    sha256: str
    origin: str
    variant: str
    key: str


class PartChange(NamedTuple):
    """One entry of the journal."""

    part: str
    documents: Sequence[DocumentRecord]
    """These are all the records that the part holds afterwards."""
    arrivals: Sequence[Arrival]
    departed: Sequence[str]
    """This has the SHA-256 of each document whose rows go."""


def staging_folder(dataset: Dataset, key: str = "") -> Path:
    return dataset.root / _STAGING / key


def pdf_name(sha256: str, variant: str = ORIGINAL) -> str:
    suffix = "" if variant == ORIGINAL else f"-{variant}"
    return f"{PDF}/{sha256[:20]}{suffix}.pdf"


def owners_of(records: Iterable[DocumentRecord]) -> dict[str, DocumentRecord]:
    """Map each SHA-256 to the record whose path and split the rows of that content carry."""
    return {r.sha256: r for r in records if r.sha256 and r.status == "ok" and not r.duplicate_of}


def losses(dataset: Dataset) -> Sequence[Loss]:
    return (read_inventory(dataset.root) or Inventory()).lost


def stored_digests(dataset: Dataset, part: str) -> tuple[list[DocumentRecord], dict[RowSet, str]]:
    """The records and digests in a part's digest file. A new part has none."""
    is_listed = shard_name(INVENTORY, part) in (read_inventory(dataset.root) or Inventory()).files
    return read_digest_file(dataset.root, part) if is_listed else ([], {})


def commit(dataset: Dataset, changes: Sequence[PartChange]) -> None:
    entries = [
        change._replace(documents=[record.to_row() for record in change.documents])  # type: ignore[misc]
        for change in changes
    ]
    write_text(dataset.root / JOURNAL, json.dumps(entries))
    recover(dataset)


def recover(dataset: Dataset) -> None:
    """Finish the last commit, and clear what a killed writer left half done.

    Raises DamagedError if the journal cannot be read, or does not fit the files.
    """
    for folder in (*FOLDERS, PDF, INVENTORY, ""):
        for scratch in (dataset.root / folder).glob(".*.part"):
            scratch.unlink()
    journal = dataset.root / JOURNAL
    if not journal.exists():
        return
    try:
        changes = [
            PartChange(part, [*map(DocumentRecord.from_row, rows)], [*map(Arrival._make, new)], old)
            for part, rows, new, old in json.loads(journal.read_bytes())
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"{journal} is cut short or corrupt.") from error
    for change in changes:
        _apply(dataset, change)
    journal.unlink()
    for change in changes:
        for arrival in change.arrivals:
            shutil.rmtree(staging_folder(dataset, arrival.key), ignore_errors=True)


def drop_damaged_staging(dataset: Dataset) -> None:
    """A staged edition that lacks a shard is built again."""
    for shard in staging_folder(dataset).glob("*/*.parquet"):
        try:
            deque(read_shard(shard), maxlen=0)
        except DamagedError:
            shard.unlink()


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
    root, owners = dataset.root, owners_of(change.documents)
    before, digests = stored_digests(dataset, change.part)
    arrivals = [arrival for arrival in change.arrivals if arrival.sha256 in owners]
    erased = set(owners_of(before)) - set(owners) - set(change.departed)
    empty = set(owners) - set(owners_of(before)) - {arrival.sha256 for arrival in arrivals}
    if erased or any(owners[sha256].editions for sha256 in empty):
        raise DamagedError(f"{root / JOURNAL} is not about the rows that {change.part} has now.")
    arriving = list(_reviewed(dataset, arrivals, owners))
    new: dict[RowSet, str] = {}
    for folder in CONTENT_FOLDERS:
        # The rows of one edition may arrive from several staging folders.
        new |= digests_of(chain(*(read_shard(shards[folder]) for shards in arriving)), folder)
    replaced = {arrival[:3] for arrival in arrivals}
    replaced |= _outdated_scans(replaced, digests, new)
    digests = {
        row_set: digest
        for row_set, digest in digests.items()
        if row_set.sha256 in owners and (row_set[:3] not in replaced or row_set.folder == PDF)
    } | new
    pdfs: dict[str, Path | None] = {
        f"{PDF}/{pdf.name}": None
        for sha256 in change.departed
        for pdf in (root / PDF).glob(f"{sha256[:20]}*.pdf")
    }
    for arrival in arrivals:
        staged = staging_folder(dataset, arrival.key)
        if (staged / STAGED_PDF).exists():
            pdfs[pdf_name(arrival.sha256, arrival.variant)] = staged / STAGED_PDF
            digests[RowSet(*arrival[:3], PDF)] = file_sha256(staged / STAGED_PDF)
    folders = (folder for folder in CONTENT_FOLDERS if folder in folders_of(change.part))
    shards = [_rewrite(dataset, f, change.part, owners, replaced, arriving) for f in folders]
    shards += stage_records(root, change.part, change.documents, digests)
    install(root, shards, still_lost(dataset, replaced, change.departed, owners), pdfs)


def _outdated_scans(
    editions: Iterable[tuple[str, str, str]], old: Mapping[RowSet, str], new: Mapping[RowSet, str]
) -> set[tuple[str, str, str]]:
    """Scanned rows go in the commit that changes the labels which they may have been given."""
    outdated = set()
    for edition in (each for each in editions if has_own_pdf(*each[1:])):
        row_sets = [RowSet(*edition, folder) for folder in CONTENT_FOLDERS]
        was, now = ([digests.get(row_set) for row_set in row_sets] for digests in (old, new))
        if any(was) and was != now:
            outdated.add((edition[0], SCANNED, ORIGINAL))
    return outdated


def _reviewed(
    dataset: Dataset, arrivals: Sequence[Arrival], owners: Mapping[str, DocumentRecord]
) -> Iterator[dict[str, Path]]:
    """Yield the shards of each staging folder, or copies that show the reviewers' decisions."""
    decisions = Decisions(read_log(dataset))
    paths = {sha256: owner.path for sha256, owner in owners.items()}
    reviewed = {a.key for a in arrivals if decisions.are_about(a.sha256, paths[a.sha256])}
    for key in dict.fromkeys(arrival.key for arrival in arrivals):
        shards = {f: staging_folder(dataset, key) / f"{f}.parquet" for f in CONTENT_FOLDERS}
        if key in reviewed:
            overlay = Overlay(shards, decisions, paths)
            shards = {f: path.parent / "reviewed" / path.name for f, path in shards.items()}
            for folder, path in shards.items():
                write_shard(path, FOLDERS[folder], overlay.rows(folder))
        yield shards


def still_lost(
    dataset: Dataset,
    replaced: Collection[tuple[str, str, str]],
    departed: Collection[str],
    owners: Mapping[str, DocumentRecord],
) -> list[Loss]:
    """The losses that stand once these editions are replaced and these contents have left."""
    # Of a document that only its PDF tells of, only the start of the hash is known.
    returned = {sha256[:20] for sha256 in owners}
    return [
        loss._replace(path=owners[loss.sha256].path) if loss.sha256 in owners else loss
        for loss in losses(dataset)
        if not (loss[1:4] in replaced or loss.sha256 in departed or loss.sha256 in returned)
    ]


def _rewrite(
    dataset: Dataset,
    folder: str,
    part: str,
    owners: Mapping[str, DocumentRecord],
    replaced: Collection[tuple[str, str, str]],
    arriving: Sequence[Mapping[str, Path]],
) -> str:
    shard, name = dataset.shard(folder, part), shard_name(folder, part)

    def current_rows() -> Iterator[pa.RecordBatch]:
        for batch in _batches(shard) if shard.exists() else ():
            editions = zip(
                *(batch[name].to_pylist() for name in ("sha256", "origin", "variant")), strict=True
            )
            kept = [edition[0] in owners and edition not in replaced for edition in editions]
            yield batch.filter(pa.array(kept))
        for staged_shards in arriving:
            yield from _batches(staged_shards[folder])

    with incoming_shard(dataset.root, name, FOLDERS[folder]) as writer:
        group: list[pa.RecordBatch] = []
        for batch in current_rows():
            group.append(_owned(batch, owners))
            if sum(map(len, group)) >= ROWS_PER_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        if sum(map(len, group)):
            writer.write_table(pa.Table.from_batches(group))
    return name


def _owned(batch: pa.RecordBatch, owners: Mapping[str, DocumentRecord]) -> pa.RecordBatch:
    """Path and split are filled in here, since either may change after the rows are staged."""
    records = [owners[sha256] for sha256 in batch["sha256"].to_pylist()]
    columns = {"source": [r.path for r in records], "split": [r.split for r in records]}
    for name, values in columns.items():
        if (index := batch.schema.get_field_index(name)) >= 0:
            batch = batch.set_column(index, name, pa.array(values, pa.string()))
    return batch


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with reading(path), parquet_file(path) as shard:
        yield from shard.iter_batches(ROWS_PER_GROUP, use_threads=False)
