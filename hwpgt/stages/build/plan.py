"""Finding the documents of a damaged dataset again, where they were when it was built."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hwpgt.dataset.documents import DocumentRecord, Edition
from hwpgt.dataset.index import Ledger
from hwpgt.dataset.shards import read_shard
from hwpgt.dataset.splits import Likeness, assign_splits, resemble
from hwpgt.dataset.store import stable_id
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.pool import Runner
from hwpgt.execution.progress import progress
from hwpgt.hwp.sources import Source, find_sources
from hwpgt.paths import Paths, path_list
from hwpgt.stages.build.jobs import LabelJob, SurveyJob, survey
from hwpgt.stages.build.settings import Settings

# MERGED stages.building.found
# The outcome of searching a build's sources, so that a flow can check it and then use it.


_FILES_SAMPLED = 50


@dataclass(frozen=True, slots=True)
class Found:
    roots: list[str]
    documents: list[Source]

    def sample_files(self) -> list[str]:
        """A few readable documents and prints from all over the sources, to look for elsewhere."""
        prints = [document.print for document in self.documents if document.print]
        files = []
        for sources in (self.documents, prints):
            files += [each.file for each in sources[:: len(sources) // _FILES_SAMPLED + 1]]
        return [file for file in dict.fromkeys(files) if os.access(file, os.R_OK)]


def find(sources: Paths, pdf_dir: str | Path | None = None) -> Found:
    roots = path_list(sources)
    return Found(roots, find_sources(roots, pdf_dir))


# MERGED stages.building.pruning
# What `--prune` removes: the documents and prints that were under the sources and have gone.


def has_gone(path: str) -> bool:
    """A path that leads into an archive is there for as long as the archive is."""
    return not os.path.lexists(path) and not any(map(os.path.isfile, Path(path).parents))


class Pruner:
    def __init__(self, ledger: Ledger, found: Found) -> None:
        self._ledger = ledger
        self._roots = [os.path.abspath(root) for root in found.roots]  # noqa: PTH100 - links stay as typed
        self._present = {source.path for source in found.documents}
        self._prints = {source.print.path for source in found.documents if source.print}
        # What is in a missing or unreadable folder may only be out of reach.
        self._unreachable = [source.path for source in found.documents if source.fault]

    def remove_documents(self) -> int:
        # While this build waited its turn, another may have added a file that it had not seen.
        gone = [
            record.path
            for record in self._ledger
            if self._has_left(record.path)
            and not (record.status == "ok" and os.path.lexists(record.path))
        ]
        for path in gone:
            self._ledger.remove(path)
        return len(gone)

    def forget_prints(self) -> None:
        """Their documents' printed editions are then out of date, and become `no_print`."""
        for record in list(self._ledger):
            path = record.print_path
            if path and path not in self._prints and self._has_left(path) and has_gone(path):
                self._ledger.put(replace(record, print_path=None, print_sha256=None))

    def _has_left(self, path: str) -> bool:
        def is_under(folders: Sequence[str]) -> bool:
            return any(Path(path).is_relative_to(folder) for folder in folders)

        return (
            path not in self._present and is_under(self._roots) and not is_under(self._unreachable)
        )


# MERGED stages.building.plan
# Deciding what a build has to do, by comparing the sources with the dataset.


_PASSING_FAULTS = ("unreadable", "changed")
"""These say nothing about the document's bytes, so the next build tries it again."""


class Failure(NamedTuple):
    path: str
    reason: str


@dataclass(slots=True)
class Content:
    """One document, with every path at which it was found."""

    sources: list[Source]
    record: DocumentRecord
    known: bool
    """The dataset already has rows of it."""
    held: tuple[Edition, ...]
    """Its editions, or those of the file that it replaces."""
    print: Source | None = None
    print_sha256: str | None = None

    @property
    def sha256(self) -> str:
        return self.record.sha256 or ""

    def records(self, record: DocumentRecord) -> list[DocumentRecord]:
        return [replace(record, path=source.path) for source in self.sources]

    def job(self, editions: tuple[Edition, ...], settings: Settings, staging: str) -> LabelJob:
        source, print_sha256 = self.sources[0], self.record.print_sha256
        return LabelJob(source, self.sha256, self.print, print_sha256, editions, settings, staging)

    def failure_key(self, settings: Settings) -> str:
        return stable_id(*settings.editions(self.sha256, self.print_sha256))


class Planner:
    """`failures` gathers every source that fails, now or in an earlier build that still stands."""

    def __init__(self, ledger: Ledger, settings: Settings, runner: Runner) -> None:
        self.failures: list[Failure] = []
        self._ledger = ledger
        self._settings = settings
        self._runner = runner

    def contents_of(self, sources: Sequence[Source]) -> list[Content]:
        contents: dict[str, Content] = {}
        for source in progress(sources, "hashing", len(sources)):
            sha256 = self._digest(source)
            if sha256 is None:
                continue
            if sha256 not in contents:
                owner = self._ledger.owner_of(sha256)
                record = owner or DocumentRecord(source.path, sha256)
                if record.reason:
                    # The file was broken for a while, and is as it was again.
                    self._ledger.put(record := replace(record, reason=None, failed_key=None))
                held = (owner or self._ledger.at(source.path) or record).editions
                contents[sha256] = Content([], record, owner is not None, held)
            content = contents[sha256]
            content.sources.append(source)
            if source.print and not content.print and "printed" in self._settings.origins:
                content.print_sha256 = self._digest(source.print, is_print=True)
                content.print = source.print if content.print_sha256 else None
        self._forget_slips({source.path for source in sources})
        return list(contents.values())

    def _forget_slips(self, given: set[str]) -> None:
        """A mistyped path is reported by its own build, and does not stay for ever."""
        for record in list(self._ledger):
            if not record.sha256 and record.path not in given and has_gone(record.path):
                self._ledger.remove(record.path)

    def _digest(self, source: Source, is_print: bool = False) -> str | None:
        try:
            return hashlib.sha256(source.read()).hexdigest()
        except DocumentError as error:
            self.failures.append(Failure(source.path, str(error)))
            # A file that cannot be opened today may not have changed, so its rows stay.
            old = self._ledger.at(source.path)
            if not is_print and not (old and old.status == "ok"):
                self._ledger.put(DocumentRecord(source.path, status="failed", reason=str(error)))
            return None

    def without_earlier_failures(self, contents: list[Content]) -> list[Content]:
        remaining = []
        for content in contents:
            old = self._ledger.at(content.sources[0].path)
            if old and old.failed_key == content.failure_key(self._settings) and not content.known:
                self._record_failure(content, old.reason or "", old.failed_key)
            else:
                remaining.append(content)
        return remaining

    def fail(self, content: Content, error: DocumentError) -> None:
        key = None if error.code in _PASSING_FAULTS else content.failure_key(self._settings)
        self._record_failure(content, str(error), key)

    def _record_failure(self, content: Content, reason: str, key: str | None) -> None:
        """Rows built earlier are still true, and stay until there are others to replace them."""
        self.failures += [Failure(source.path, reason) for source in content.sources]
        failed = DocumentRecord("", content.sha256, "failed", reason, failed_key=key)
        for record in () if content.known else content.records(failed):
            old = self._ledger.at(record.path)
            if old and self._ledger.copies(old.sha256 or "") == [old]:
                self._ledger.put(replace(old, reason=reason, failed_key=key))
            else:
                # A file that was saved broken returns to its split once it is mended.
                self._ledger.put(replace(record, split=old.split if old else None))

    def readable(self, contents: list[Content]) -> list[Content]:
        """Read each new document once, to give it its split."""
        settled = [(_likeness(record), record.split) for record in self._ledger if record.split]
        for content in contents:
            if content.known:
                self._note_new_paths(content)
        # A record that was made again from its rows lacks what reading gives.
        new = [content for content in contents if content.record.n_tables is None]
        results = self._runner.map(survey, [SurveyJob(c.sources[0], c.sha256) for c in new])
        read = []
        for content, result in zip(new, progress(results, "reading", len(new)), strict=True):
            if isinstance(result, DocumentError):
                self.fail(content, result)
            else:
                content.record = replace(content.record, **result._asdict())
                if content.record.split:
                    settled.append((_likeness(content.record), content.record.split))
                else:
                    read.append(content)
        likenesses = [_likeness(replace(c.record, print_sha256=c.print_sha256)) for c in read]
        for content, split in zip(read, assign_splits(settled, likenesses), strict=True):
            content.record = replace(content.record, split=split)
        return [content for content in contents if content.record.split]

    def _note_new_paths(self, content: Content) -> None:
        """A new path is a copy, or a move if an old one has gone."""
        earlier = {copy.path for copy in self._ledger.copies(content.sha256)}
        new = [record for record in content.records(content.record) if record.path not in earlier]
        for record in new:
            self._ledger.put(record)
        for path in earlier - {source.path for source in content.sources} if new else ():
            if has_gone(path):
                self._ledger.remove(path)

    def jobs_for(
        self, contents: list[Content], staging: str, force: bool
    ) -> list[tuple[Content, LabelJob]]:
        """The editions that are missing or out of date."""
        shared = self._sharing_a_print(contents)
        lost, jobs = self._ledger.lost_editions(), []
        for content in contents:
            record, is_shared = content.record, content.sha256 in shared
            print_key = "shared" if is_shared else content.print_sha256
            wanted = self._settings.editions(content.sha256, print_key, content.held)
            if content.print:
                owned = None if is_shared else content.print_sha256
                record = replace(record, print_path=content.print.path, print_sha256=owned)
            elif record.print_path:
                # The folder of PDFs may only be unmounted.
                wanted = [edition for edition in wanted if edition.origin != "printed"]
            whole = [each for each in record.editions if (content.sha256, *each[:2]) not in lost]
            if due := tuple(each for each in wanted if force or each not in whole):
                content.record = replace(record, editions=_with_editions(record.editions, due))
                jobs.append((content, content.job(due, self._settings, staging)))
            else:
                stored = self._ledger.at(path := content.sources[0].path) or record
                self._ledger.put(replace(record, path=path, duplicate_of=stored.duplicate_of))
        return jobs

    def arrivals(self, content: Content, job: LabelJob) -> tuple[Edition, ...]:
        """The job's editions, but for any that would replace a print's rows by its being broken."""
        old = self._ledger.owner_of(content.sha256)
        printed = [edition for edition in job.editions if edition.origin == "printed"]
        if not (old and job.print and printed) or old.print_sha256 in (None, job.print_sha256):
            return job.editions
        for row in read_shard(Path(job.staging, printed[0].key, "rejects.parquet")):
            if row["reason"] == "print_unreadable":
                self.failures.append(Failure(job.print.path, f"print_unreadable: {row['detail']}"))
                others = tuple(edition for edition in job.editions if edition not in printed)
                content.record = replace(old, editions=_with_editions(old.editions, others))
                return others
        return job.editions

    def _sharing_a_print(self, contents: list[Content]) -> set[str]:
        """The contents whose print counts for a twin. A mere namesake is no twin."""
        outdated = {
            source.path
            for content in contents
            if not content.known or content.print_sha256 not in (None, content.record.print_sha256)
            for source in content.sources
        }
        owners = defaultdict(list)
        for record in self._ledger:
            if record.print_sha256 and record.path not in outdated:
                owners[record.print_sha256].append(record)
        shared = set()
        for content in contents:
            if content.print_sha256:
                known = owners[content.print_sha256]
                if any(owner.sha256 == content.sha256 for owner in known):
                    continue
                if any(resemble(o.fingerprint, content.record.fingerprint) for o in known):
                    shared.add(content.sha256)
                else:
                    known.append(content.record)
        return shared


def _with_editions(old: Sequence[Edition], new: Sequence[Edition]) -> tuple[Edition, ...]:
    return tuple(sorted({edition[:2]: edition for edition in (*old, *new)}.values()))


def _likeness(record: DocumentRecord) -> Likeness:
    stem = str(PurePosixPath(record.path).with_suffix(""))
    ties = (stem, record.print_sha256) if record.print_sha256 else (stem,)
    return Likeness(record.sha256 or "", record.fingerprint, ties)


# MERGED stages.building.mending
# Finding the documents of a damaged dataset again, where they were when it was built.


def sources_to_mend(ledger: Ledger) -> dict[tuple[str, ...], list[Source]]:
    """By the origins to build, the unchanged documents whose rows or records were lost."""
    origins: dict[str, set[str]] = defaultdict(set)
    for sha256, origin, _ in ledger.lost_editions():
        origins[sha256].add(origin)
    for record in ledger:
        if record.status == "ok" and record.sha256 and record.n_tables is None:
            origins[record.sha256].update(edition.origin for edition in record.editions)

    @cache
    def sources_in(file: str, archive_of_prints: str | None) -> dict[str, Source]:
        return {source.path: source for source in find_sources([file], archive_of_prints)}

    def source_of(record: DocumentRecord) -> Source | None:
        print_file = _file_of(record.print_path) if record.print_path else None
        is_loose = print_file == record.print_path
        with suppress(HwpgtError, KeyError):
            file = _file_of(record.path) or record.path
            source = sources_in(file, None if is_loose else print_file)[record.path]
            if hashlib.sha256(source.read()).hexdigest() != record.sha256:
                return None
            if print_file and is_loose:
                return replace(source, print=Source(print_file, print_file))
            return source
        return None

    found = defaultdict(list)
    for sha256, lost in origins.items():
        if source := next(filter(None, map(source_of, ledger.copies(sha256))), None):
            found[tuple(sorted(lost))].append(source)
    # In a build's own order, which decides which of two twins their print counts for.
    return {origins: sorted(each, key=lambda s: s.path) for origins, each in found.items()}


def _file_of(path: str) -> str | None:
    """The file itself, or the archive that holds it."""
    places = map(str, (path, *Path(path).parents)) if Path(path).is_absolute() else ()
    return next(filter(os.path.isfile, places), None)
