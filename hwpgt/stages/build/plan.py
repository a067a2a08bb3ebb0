"""Deciding what a build has to do, by comparing its sources with the dataset.

1. `find` lists the documents under the sources, each with its print (Hancom's PDF of it).
2. `Planner` hashes them, so that exact copies are one document. It sets aside those that failed
   before, scans the new ones to give each its split, and makes a job of the variants that are due.
3. `Pruner` removes the documents and prints that have left the sources, if that is asked for.

`sources_to_mend` finds the documents of a damaged dataset again, where they were last built.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hwpgt.dataset.documents import SCANNED, DocumentRecord, Edition
from hwpgt.dataset.index import DocumentIndex
from hwpgt.dataset.shards import read_shard
from hwpgt.dataset.splits import Likeness, assign_splits, repeats
from hwpgt.dataset.store import stable_id
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.pool import Runner
from hwpgt.execution.progress import progress
from hwpgt.hwp.sources import Source, find_sources
from hwpgt.paths import Paths, path_list
from hwpgt.stages.build.jobs import ScanJob, scan
from hwpgt.stages.build.settings import LabelJob, Settings

_FILES_SAMPLED = 50
_PASSING_FAULTS = ("unreadable", "changed")
"""These say nothing about the document's bytes, so the next build tries it again."""


# Finding the sources


@dataclass(frozen=True, slots=True)
class Found:
    """The outcome of searching the sources, which a flow checks before it builds."""

    roots: list[str]
    documents: list[Source]

    def sample_files(self) -> list[str]:
        """Pick a few readable documents and prints, for a cluster's workers to look for."""
        prints = [document.print for document in self.documents if document.print]
        files = []
        for sources in (self.documents, prints):
            files += [each.file for each in sources[:: len(sources) // _FILES_SAMPLED + 1]]
        return [file for file in dict.fromkeys(files) if os.access(file, os.R_OK)]


def find(sources: Paths, pdf_dir: str | Path | None = None) -> Found:
    roots = path_list(sources)
    return Found(roots, find_sources(roots, pdf_dir))


# Planning


class Failure(NamedTuple):
    path: str
    reason: str


@dataclass(slots=True)
class PlannedDocument:
    """One document, with every path at which it was found."""

    sources: list[Source]
    record: DocumentRecord
    known: bool
    """The dataset already has rows of it."""
    held: tuple[Edition, ...]
    """These are its variants, or those of the file that it replaces."""
    print: Source | None = None
    print_sha256: str | None = None

    @property
    def sha256(self) -> str:
        return self.record.sha256 or ""

    def records(self, record: DocumentRecord) -> list[DocumentRecord]:
        return [replace(record, path=source.path) for source in self.sources]

    def job(self, variants: tuple[Edition, ...], settings: Settings, staging: str) -> LabelJob:
        source, print_sha256 = self.sources[0], self.record.print_sha256
        return LabelJob(source, self.sha256, self.print, print_sha256, variants, settings, staging)

    def failure_key(self, settings: Settings) -> str:
        return stable_id(*settings.editions(self.sha256, self.print_sha256))


class Planner:
    """Plans one build. `failures` gathers the sources that fail, now or in an earlier build."""

    def __init__(self, index: DocumentIndex, settings: Settings, runner: Runner) -> None:
        self.failures: list[Failure] = []
        self._index = index
        self._settings = settings
        self._runner = runner

    def contents_of(self, sources: Sequence[Source]) -> list[PlannedDocument]:
        documents: dict[str, PlannedDocument] = {}
        for source in progress(sources, "hashing", len(sources)):
            sha256 = self._digest(source)
            if sha256 is None:
                continue
            if sha256 not in documents:
                owner = self._index.owner_of(sha256)
                record = owner or DocumentRecord(source.path, sha256)
                if record.reason:
                    # The file was broken for a while, and is as it was again.
                    self._index.put(record := replace(record, reason=None, failed_key=None))
                held = (owner or self._index.at(source.path) or record).editions
                documents[sha256] = PlannedDocument([], record, owner is not None, held)
            document = documents[sha256]
            document.sources.append(source)
            if source.print and not document.print and "printed" in self._settings.origins:
                document.print_sha256 = self._digest(source.print, is_print=True)
                document.print = source.print if document.print_sha256 else None
        self._forget_mistyped({source.path for source in sources})
        return list(documents.values())

    def _forget_mistyped(self, given: set[str]) -> None:
        """A mistyped path is reported by its own build, and does not stay for ever."""
        for record in list(self._index):
            if not record.sha256 and record.path not in given and _has_gone(record.path):
                self._index.remove(record.path)

    def _digest(self, source: Source, is_print: bool = False) -> str | None:
        try:
            return hashlib.sha256(source.read()).hexdigest()
        except DocumentError as error:
            self.failures.append(Failure(source.path, str(error)))
            # A file that cannot be opened today may not have changed, so its rows stay.
            old = self._index.at(source.path)
            if not is_print and not (old and old.status == "ok"):
                self._index.put(DocumentRecord(source.path, status="failed", reason=str(error)))
            return None

    def with_earlier_prints(
        self, documents: list[PlannedDocument], prune: bool
    ) -> list[PlannedDocument]:
        """Give each re-saved document the print of the file that it replaces, if it has no other.

        Where that print is out of reach the document fails, so its rows stay, unless `prune`.
        """
        locate, remaining = _locator(), []
        for document in documents:
            source = document.sources[0]
            old = self._index.at(source.path)
            if old and old.print_path and not (document.known or document.print):
                found = source.print or (locate(old) or source).print
                if found and (sha256 := self._digest(found, is_print=True)):
                    document.print, document.print_sha256 = found, sha256
                elif not prune:
                    message = (
                        f"it has changed, and its print {old.print_path} cannot be read; name its "
                        "folder with --pdf-dir, or let the printed rows go with --prune"
                    )
                    self.fail(document, DocumentError("unreadable", message))
                    continue
            remaining.append(document)
        return remaining

    def without_earlier_failures(self, documents: list[PlannedDocument]) -> list[PlannedDocument]:
        remaining = []
        for document in documents:
            old = self._index.at(document.sources[0].path)
            if (
                old
                and old.failed_key == document.failure_key(self._settings)
                and not document.known
            ):
                self._record_failure(document, old.reason or "", old.failed_key)
            else:
                remaining.append(document)
        return remaining

    def fail(self, document: PlannedDocument, error: DocumentError) -> None:
        key = None if error.code in _PASSING_FAULTS else document.failure_key(self._settings)
        self._record_failure(document, str(error), key)

    def _record_failure(self, document: PlannedDocument, reason: str, key: str | None) -> None:
        """Rows built earlier are still true, and stay until there are others to replace them."""
        self.failures += [Failure(source.path, reason) for source in document.sources]
        failed = DocumentRecord("", document.sha256, "failed", reason, failed_key=key)
        for record in () if document.known else document.records(failed):
            old = self._index.at(record.path)
            if old and self._index.copies(old.sha256 or "") == [old]:
                self._index.put(replace(old, reason=reason, failed_key=key))
            else:
                # A file that was saved broken returns to its split once it is mended.
                self._index.put(replace(record, split=old.split if old else None))

    def readable(self, documents: list[PlannedDocument]) -> list[PlannedDocument]:
        """Read each new document once, to give it its split."""
        settled = [(_likeness(record), record.split) for record in self._index if record.split]
        for document in documents:
            if document.known:
                self._note_new_paths(document)
        # A record that was made again from its rows lacks what reading gives.
        new = [document for document in documents if document.record.n_tables is None]
        results = self._runner.map(scan, [ScanJob(c.sources[0], c.sha256) for c in new])
        read = []
        for document, result in zip(new, progress(results, "reading", len(new)), strict=True):
            if isinstance(result, DocumentError):
                self.fail(document, result)
            else:
                document.record = replace(document.record, **result._asdict())
                if document.record.split:
                    settled.append((_likeness(document.record), document.record.split))
                else:
                    read.append(document)
        likenesses = [_likeness(replace(c.record, print_sha256=c.print_sha256)) for c in read]
        for document, split in zip(read, assign_splits(settled, likenesses), strict=True):
            document.record = replace(document.record, split=split)
        return [document for document in documents if document.record.split]

    def _note_new_paths(self, document: PlannedDocument) -> None:
        """A new path is a copy, or a move if an old one has gone."""
        earlier = {copy.path for copy in self._index.copies(document.sha256)}
        new = [record for record in document.records(document.record) if record.path not in earlier]
        for record in new:
            self._index.put(record)
        for path in earlier - {source.path for source in document.sources} if new else ():
            if _has_gone(path):
                self._index.remove(path)

    def jobs_for(
        self, documents: list[PlannedDocument], staging: str, force: bool
    ) -> list[tuple[PlannedDocument, LabelJob]]:
        """Make a job for each document that has variants missing or out of date."""
        shared = self._sharing_a_print(documents)
        lost, jobs = self._index.lost_editions(), []
        for document in documents:
            record, is_shared = document.record, document.sha256 in shared
            print_key = "shared" if is_shared else document.print_sha256
            wanted = self._settings.editions(document.sha256, print_key, document.held)
            if not document.known:
                wanted += self._of_other_origins(document, print_key)
            if document.print:
                owned = None if is_shared else document.print_sha256
                record = replace(record, print_path=document.print.path, print_sha256=owned)
            elif record.print_path:
                # The folder of PDFs may only be unmounted.
                wanted = [variant for variant in wanted if variant.origin != "printed"]
            whole = [each for each in record.editions if (document.sha256, *each[:2]) not in lost]
            if due := tuple(each for each in wanted if force or each not in whole):
                document.record = replace(record, editions=_with_variants(record.editions, due))
                jobs.append((document, document.job(due, self._settings, staging)))
            else:
                stored = self._index.at(path := document.sources[0].path) or record
                self._index.put(replace(record, path=path, duplicate_of=stored.duplicate_of))
        return jobs

    def _of_other_origins(self, document: PlannedDocument, print_key: str | None) -> list[Edition]:
        """List the variants of a replaced file whose origin this build was not asked for.

        All of that file's rows go, so these must be built again too.
        """
        others = {variant.origin for variant in document.held} - {*self._settings.origins, SCANNED}
        if not document.print:
            others.discard("printed")
        if not others:
            return []
        settings = replace(self._settings, origins=tuple(others), variants=())
        return settings.editions(document.sha256, print_key, document.held)

    def arrivals(self, document: PlannedDocument, job: LabelJob) -> tuple[Edition, ...]:
        """Return the job's variants, less those of a print that was sound and is now broken."""
        old = self._index.owner_of(document.sha256)
        printed = [variant for variant in job.editions if variant.origin == "printed"]
        if not (old and job.print and printed) or old.print_sha256 in (None, job.print_sha256):
            return job.editions
        for row in read_shard(Path(job.staging, printed[0].key, "rejects.parquet")):
            if row["reason"] == "print_unreadable":
                self.failures.append(Failure(job.print.path, f"print_unreadable: {row['detail']}"))
                others = tuple(variant for variant in job.editions if variant not in printed)
                document.record = replace(old, editions=_with_variants(old.editions, others))
                return others
        return job.editions

    def _sharing_a_print(self, documents: list[PlannedDocument]) -> set[str]:
        """Find the documents whose print belongs to a near-duplicate, as X.hwp is of X.hwpx."""
        outdated = {
            source.path
            for document in documents
            if not document.known
            or document.print_sha256 not in (None, document.record.print_sha256)
            for source in document.sources
        }
        owners = defaultdict(list)
        for record in self._index:
            if record.print_sha256 and record.path not in outdated:
                owners[record.print_sha256].append(record)
        owning = {(key, record.sha256) for key, records in owners.items() for record in records}
        claimants = defaultdict(list)
        for document in documents:
            if document.print_sha256 and (document.print_sha256, document.sha256) not in owning:
                claimants[document.print_sha256].append(document.record)
        return {
            new[index].sha256 or ""
            for key, new in claimants.items()
            for index in repeats([r.fingerprint for r in owners[key]], [r.fingerprint for r in new])
        }


def _with_variants(old: Sequence[Edition], new: Sequence[Edition]) -> tuple[Edition, ...]:
    return tuple(sorted({variant[:2]: variant for variant in (*old, *new)}.values()))


def _likeness(record: DocumentRecord) -> Likeness:
    stem = str(PurePosixPath(record.path).with_suffix(""))
    ties = (stem, record.print_sha256) if record.print_sha256 else (stem,)
    return Likeness(record.sha256 or "", record.fingerprint, ties)


# Pruning


def _has_gone(path: str) -> bool:
    """A path that leads into an archive is there for as long as the archive is."""
    return not os.path.lexists(path) and not any(map(os.path.isfile, Path(path).parents))


class Pruner:
    """Removes the documents and prints that were under the sources and have gone."""

    def __init__(self, index: DocumentIndex, found: Found) -> None:
        self._index = index
        self._roots = {Path(os.path.abspath(root)) for root in found.roots}  # noqa: PTH100 - links stay as typed
        self._present = {source.path for source in found.documents}
        self._prints = {source.print.path for source in found.documents if source.print}
        # What is in a missing or unreadable folder may only be out of reach.
        self._unreachable = {Path(source.path) for source in found.documents if source.fault}

    def remove_documents(self) -> int:
        # While this build waited its turn, another may have added a file that it had not seen.
        gone = [
            record.path
            for record in self._index
            if self._has_left(record.path)
            and not (record.status == "ok" and os.path.lexists(record.path))
        ]
        for path in gone:
            self._index.remove(path)
        return len(gone)

    def forget_prints(self) -> None:
        """Forget the prints that have gone. Their documents' printed rows become `no_print`."""
        for record in list(self._index):
            path = record.print_path
            if path and path not in self._prints and self._has_left(path) and _has_gone(path):
                self._index.put(replace(record, print_path=None, print_sha256=None))

    def _has_left(self, path: str) -> bool:
        def is_under(folders: set[Path]) -> bool:
            return not folders.isdisjoint((Path(path), *Path(path).parents))

        return (
            path not in self._present and is_under(self._roots) and not is_under(self._unreachable)
        )


# Mending


def sources_to_mend(index: DocumentIndex) -> dict[tuple[str, ...], list[Source]]:
    """Find the unchanged documents whose rows or records were lost, by the origins to build."""
    origins: dict[str, set[str]] = defaultdict(set)
    for sha256, origin, _ in index.lost_editions():
        origins[sha256].add(origin)
    for record in index:
        if record.status == "ok" and record.sha256 and record.n_tables is None:
            origins[record.sha256].update(variant.origin for variant in record.editions)

    locate = _locator()

    def source_of(record: DocumentRecord) -> Source | None:
        with suppress(HwpgtError):
            source = locate(record)
            if source and hashlib.sha256(source.read()).hexdigest() == record.sha256:
                return source
        return None

    found = defaultdict(list)
    for sha256, lost in origins.items():
        # Scanned rows are made again from the scans.
        lost.discard(SCANNED)
        if lost and (source := next(filter(None, map(source_of, index.copies(sha256))), None)):
            found[tuple(sorted(lost))].append(source)
    # In a build's own order, which decides which of two twins their print counts for.
    return {origins: sorted(each, key=lambda s: s.path) for origins, each in found.items()}


def _locator() -> Callable[[DocumentRecord], Source | None]:
    """Make a function that finds a record's file and print where the record says they are."""

    @cache
    def sources_in(file: str, archive_of_prints: str | None) -> dict[str, Source]:
        return {source.path: source for source in find_sources([file], archive_of_prints)}

    def locate(record: DocumentRecord) -> Source | None:
        print_file = _file_of(record.print_path) if record.print_path else None
        is_loose = print_file == record.print_path
        with suppress(HwpgtError, KeyError):
            file = _file_of(record.path) or record.path
            source = sources_in(file, None if is_loose else print_file)[record.path]
            if print_file and is_loose:
                return replace(source, print=Source(print_file, print_file))
            return source
        return None

    return locate


def _file_of(path: str) -> str | None:
    """Return the file itself, or the archive that holds it."""
    places = map(str, (path, *Path(path).parents)) if Path(path).is_absolute() else ()
    return next(filter(os.path.isfile, places), None)
