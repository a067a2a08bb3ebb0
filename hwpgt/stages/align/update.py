"""Deciding which scans are due, and committing their rows.

All of a document's scans are one edition of it. A commit that changes the document's labels drops
that edition (see `hwpgt.dataset.parts`), and its scans are then due, since their rows are missing.
Rows are staged for each scan and committed at the end, so that each part is rewritten only once.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from hwpgt.dataset.documents import ORIGINAL, SCANNED, Edition
from hwpgt.dataset.index import DocumentIndex
from hwpgt.dataset.inventory import PDF, file_sha256
from hwpgt.dataset.parts import CONTENT_FOLDERS, losses, staging_folder
from hwpgt.dataset.runs.inputs import batches_of
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import Row, make_folder, read_shard, sync, write_shard
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.pool import Runner
from hwpgt.execution.progress import progress
from hwpgt.formats.images import count_pages
from hwpgt.stages.align.ledger import SCANS, Ledger, Scan
from hwpgt.stages.align.page_index import PageIndex, update_index
from hwpgt.stages.align.rows import Job, align_scan
from hwpgt.stages.align.sources import sources_of

_ID_COLUMNS = {"tables": "table_id", "pages": "page_id", "rejects": "table_id"}
_NO_COPY = "unreadable: it changed while it was read, or its copy in scans/files is damaged or gone"


class Update:
    """One pass over a locked dataset's scans, old and new."""

    def __init__(self, dataset: Dataset, runner: Runner) -> None:
        self.done: set[str] = set()
        """These are the ids of the scans that got new rows."""
        self.lapsed: list[Scan] = []
        """These scans have fewer labels than they had."""
        self._dataset, self._runner, self._ledger = dataset, runner, Ledger(dataset)
        self._staging = dataset.root.absolute() / SCANS / ".staging"
        self._index_folder = self._staging.with_name("index")
        self._sources = sources_of(dataset)
        self._labels_keys = {source.labels_key for source in self._sources}
        self._parts = {source.sha256: source.part for source in self._sources}
        self._search_key = stable_id(*((s.edition, s.pixels_key, s.split) for s in self._sources))
        self._lost = {loss[1:3] for loss in losses(dataset) if loss.folder != PDF}
        self._stored = {scan.scan_id: scan for scan in self._ledger.read()}
        self._scans = dict(self._stored)
        self._originals: dict[str, Path] = {}

    def run(
        self, files: Sequence[Path], force: bool = False, pruned: Collection[str] = ()
    ) -> list[Scan]:
        """Return the pages of `files`, and an entry for each file that cannot be opened."""
        if any(origin != SCANNED for _, origin in self._lost):
            # What is left of the labels may have been altered. `changing` says so as it ends.
            return []
        if files and not self._sources:
            raise HwpgtError(f"{self._dataset.root} has no pages. Build the documents first.")
        if force:
            shutil.rmtree(self._index_folder, ignore_errors=True)
        unreadable = self._enter(files)
        self._commit(self._align(force))
        self._tidy(pruned)
        return [*(s for s in self._scans.values() if s.file_sha256 in self._originals), *unreadable]

    # Planning

    def _enter(self, files: Sequence[Path]) -> list[Scan]:
        """Give each page of each file an entry, and return the files that cannot be opened."""
        unreadable = []
        for file in progress(files, "hashing", len(files)):
            try:
                self._originals.setdefault(file_sha256(file), file)
            except OSError as error:
                reason = f"unreadable: {error.strerror}"
                unreadable.append(Scan(_name(file), "", status="failed", reason=reason))
        for scan_id, scan in self._scans.items():
            if original := self._originals.get(scan.file_sha256):
                self._scans[scan_id] = replace(scan, path=_name(original))
        # A copy has no entry if a run was interrupted, or if the ledger was lost.
        paths = {sha256: self._ledger.copy_of(sha256) for sha256 in self._ledger.kept()}
        known = {scan.file_sha256 for scan in self._scans.values()}
        new = {s: path for s, path in (paths | self._originals).items() if s not in known}
        for sha256 in [s for s in new if not self._ledger.keep(s, self._originals.get(s))]:
            unreadable.append(Scan(_name(new.pop(sha256)), "", status="failed", reason=_NO_COPY))
        counts = self._runner.map(count_pages, [*map(self._ledger.copy_of, new)])
        for (sha256, path), count in zip(new.items(), counts, strict=True):
            if isinstance(count, DocumentError):
                unreadable.append(Scan(_name(path), "", status="failed", reason=str(count)))
            else:
                pages = (Scan(_name(path), sha256, number, count) for number in range(count))
                self._scans |= {scan.scan_id: scan for scan in pages}
        return unreadable

    @cached_property
    def _listing(self) -> Path:
        return update_index(self._index_folder, self._sources, self._runner)

    @cached_property
    def _index(self) -> PageIndex:
        return PageIndex(self._listing)

    @cached_property
    def _row_ids(self) -> set[str]:
        """These are the ids of the scanned rows that the dataset has."""
        documents = {scan.sha256 for scan in self._scans.values()}
        return {
            row[column]
            for part in {part for sha256, part in self._parts.items() if sha256 in documents}
            for folder, column in _ID_COLUMNS.items()
            for row in read_shard(self._dataset.shard(folder, part), ["origin", column])
            if row["origin"] == SCANNED
        }

    def _has_its_rows(self, scan: Scan) -> bool:
        """Rows that are there are true, even if an older hwpgt made them."""
        is_whole = scan.status == "aligned" and (scan.sha256, SCANNED) not in self._lost
        return is_whole and scan.row_ids <= self._row_ids

    def _is_current(self, scan: Scan) -> bool:
        return scan.source_key in self._labels_keys and self._has_its_rows(scan)

    def _is_due(self, scan: Scan) -> bool:
        if scan.status == "aligned" and not self._is_current(scan):
            return True
        if scan.search_key == self._search_key:
            return scan.status == "failed" and scan.file_sha256 in self._originals
        if not scan.is_exact:
            return True
        # A document of another split may since have brought the very same page.
        return len({p.source.split for p in self._index.places(scan.page_digest or "")}) > 1

    # Working

    def _align(self, force: bool) -> dict[str, Path]:
        """Do the scans that are due, and return the folder of each one's new rows."""
        forced = self._originals if force else {}
        due = [s for s in self._scans.values() if s.file_sha256 in forced or self._is_due(s)]
        files = {scan.file_sha256 for scan in due}
        sound = {file for file in files if self._ledger.keep(file, self._originals.get(file))}
        state = stable_id(self._search_key, *sorted(self._labels_keys))
        jobs = []
        for scan in due:
            is_current = self._is_current(scan)
            if scan.file_sha256 in sound:
                staging = self._staging / stable_id(scan.scan_id, state)
                copy, stays = self._ledger.copy_of(scan.file_sha256), scan.file_sha256 not in forced
                jobs.append(Job(scan, copy, self._listing, staging, is_current and stays))
            elif scan.status == "aligned" and not self._has_its_rows(scan):
                self._scans[scan.scan_id] = scan.without_rows("failed", _NO_COPY)
        for scan_id in self._scans.keys() - {scan.scan_id for scan in due}:
            self._scans[scan_id] = replace(self._scans[scan_id], search_key=self._search_key)
        if jobs:
            # A network mount may go on saying that it is absent after a worker makes it.
            make_folder(self._staging)
        staged = {}
        results = progress(self._runner.map(align_scan, jobs), "aligning", len(jobs))
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, DocumentError):
                is_true = self._has_its_rows(job.scan)
                result = job.scan if is_true else job.scan.without_rows("failed", str(result))
            elif result.status == "aligned" and not (job.is_current and result == job.scan):
                staged[result.scan_id] = job.staging
            searched = self._search_key if self._index.sources == len(self._sources) else None
            self._scans[result.scan_id] = replace(result, search_key=searched)
        return staged

    # Committing

    def _commit(self, staged: dict[str, Path]) -> None:
        arriving: dict[str, list[Scan]] = defaultdict(list)
        going: dict[str, set[str]] = defaultdict(set)
        for scan_id, scan in self._scans.items():
            old = self._stored.get(scan_id, scan)
            if old.sha256 and (scan_id in staged or old.row_ids != scan.row_ids):
                going[old.sha256] |= old.row_ids & self._row_ids
            if scan.sha256 and scan_id in staged:
                arriving[scan.sha256].append(scan)
                going[scan.sha256] |= scan.row_ids
            if len(scan.table_ids) < len(old.table_ids):
                self.lapsed.append(scan)
        # An edition that is committed counts as whole, so a loss stands until all of it is back.
        short = {scan.sha256 for scan in self._scans.values() if scan.status == "failed"}
        changed = [
            s for s, ids in going.items() if ids and not ((s, SCANNED) in self._lost and s in short)
        ]
        self.done = set(staged)
        if not changed:
            return
        index = DocumentIndex(self._dataset)
        for sha256 in changed:
            if record := index.owner_of(sha256):
                folders = [staged[scan.scan_id] for scan in arriving[sha256]]
                keys = self._stage(sha256, going[sha256], folders)
                editions = [Edition(SCANNED, ORIGINAL, key) for key in keys]
                others = (each for each in record.editions if each.origin != SCANNED)
                index.put(replace(record, editions=tuple(sorted([*others, editions[0]]))), editions)
        index.commit()

    def _stage(self, sha256: str, going: set[str], folders: Sequence[Path]) -> Iterator[str]:
        """Stage the document's scanned rows that stay, and then the new, and yield their keys."""
        parts = [self._parts[sha256]] if sha256 in self._parts else []
        is_lost = (sha256, SCANNED) in self._lost

        def staying(folder: str) -> Iterator[Row]:
            def stays(row: Row) -> bool:
                is_own = (row["sha256"], row["origin"]) == (sha256, SCANNED)
                return is_own and not is_lost and row[_ID_COLUMNS[folder]] not in going

            shards = (self._dataset.shard(folder, part) for part in parts)
            for batch in batches_of(shards, _ID_COLUMNS[folder], ("sha256", "origin"), stays):
                yield from batch.columns(*FOLDERS[folder].names)

        key = stable_id(SCANNED, sha256, *sorted(going))
        for folder in CONTENT_FOLDERS:
            path = staging_folder(self._dataset, key) / f"{folder}.parquet"
            write_shard(path, FOLDERS[folder], staying(folder))
        yield key
        for new in folders:
            shutil.rmtree(place := staging_folder(self._dataset, new.name), ignore_errors=True)
            new.rename(place)
            yield new.name
        sync(staging_folder(self._dataset))

    def _tidy(self, pruned: Collection[str]) -> None:
        """Write the ledger. A file that has never shown a page may be private, and is not kept."""
        shown = {s.file_sha256 for s in self._scans.values() if s.sha256}
        # A file stays for as long as any of its pages is of a document that was not pruned.
        scans = {
            i: replace(s, sha256=None) if s.sha256 in pruned else s for i, s in self._scans.items()
        }
        gone = shown - {s.file_sha256 for s in scans.values() if s.sha256}
        self._scans = {i: s for i, s in scans.items() if s.file_sha256 not in gone}
        if pruned and shown == gone:
            # It has thumbnails of the pruned pages, and no scan is left to have it renewed.
            shutil.rmtree(self._index_folder, ignore_errors=True)
        if self._scans != self._stored:
            self._ledger.write(self._scans.values())
        # With no original in sight, a copy may be the only one.
        for sha256 in self._ledger.kept() & (gone | (self._originals.keys() - shown)):
            self._ledger.copy_of(sha256).unlink()
        shutil.rmtree(self._staging, ignore_errors=True)


def _name(path: Path) -> str:
    """A name in another encoding cannot be written as UTF-8."""
    return os.fsencode(path.absolute()).decode(errors="backslashreplace")
