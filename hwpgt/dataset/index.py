"""The document index: which part holds each document, with the changes not yet committed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hwpgt.dataset.documents import DocumentRecord, Edition, at_a_spare_path
from hwpgt.dataset.inventory import next_part
from hwpgt.dataset.parts import (
    CONTENT_FOLDERS,
    Arrival,
    PartChange,
    commit,
    losses,
    staging_folder,
)
from hwpgt.dataset.shards import read_shard
from hwpgt.dataset.store import Dataset

PART_BYTES = 128 * 2**20
"""A part takes no new document once its shards add up to this."""


class DocumentIndex:
    """Use it while writing, after `restore`. Imported rows have shards of their own."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._parts: dict[str, dict[str, DocumentRecord]] = {}
        self._part_of_path: dict[str, str] = {}
        self._part_of_content: dict[str, str] = {}
        self._paths_of_content: dict[str, set[str]] = defaultdict(set)
        """These paths have had the content, and most still do."""
        self._arrivals: dict[str, list[Arrival]] = defaultdict(list)
        self._left: set[str] = set()
        self._changed: set[str] = set()
        for shard in sorted((dataset.root / "documents").glob("part-*.parquet")):
            self._parts[shard.stem] = {}
            for row in read_shard(shard):
                self._load(shard.stem, DocumentRecord.from_row(row))
        self._open_part = max(self._parts, default="")
        shards = (dataset.shard(folder, self._open_part) for folder in CONTENT_FOLDERS)
        self._open_bytes = sum(shard.stat().st_size for shard in shards if shard.exists())
        self._staged_bytes = 0

    def _load(self, part: str, record: DocumentRecord) -> None:
        if record.path not in self._part_of_path:
            self._enter(part, record)
            return
        # A journal was lost between two parts.
        self._changed.add(part)
        if record.status == "ok":
            self._enter(part, at_a_spare_path(record))

    def lost_editions(self) -> set[tuple[str, str, str]]:
        """The SHA-256, origin and variant of each edition that has lost rows or its PDF."""
        return {loss[1:4] for loss in losses(self._dataset)}

    def __iter__(self) -> Iterator[DocumentRecord]:
        return (record for part in self._parts.values() for record in part.values())

    def contents(self) -> set[str]:
        """The SHA-256 of each document."""
        return {record.sha256 for record in self if record.sha256}

    def at(self, path: str) -> DocumentRecord | None:
        part = self._part_of_path.get(path)
        return self._parts[part][path] if part else None

    def owner_of(self, sha256: str) -> DocumentRecord | None:
        """The readable document whose path the rows of this content carry."""
        return next(iter(self.copies(sha256)), None)

    def put(self, record: DocumentRecord, staged: Sequence[Edition] = ()) -> None:
        """Record a file. Exact duplicates share all but their path."""
        old = self.at(record.path)
        if old == record and not staged:
            return
        if old and (old.sha256, old.status) != (record.sha256, record.status):
            self.remove(record.path)
        sha256 = record.sha256 if record.status == "ok" else None
        part = self._part_of_path.get(record.path) or self._part_of_content.get(sha256 or "")
        part = part or self._part_with_room()
        self._changed.add(part)
        if not sha256:
            self._enter(part, record)
            return
        paths = list(dict.fromkeys([*(copy.path for copy in self.copies(sha256)), record.path]))
        self._share(part, record, paths)
        for edition in staged:
            self._arrivals[part].append(Arrival(sha256, *edition))
            size = sum(
                file.stat().st_size
                for file in staging_folder(self._dataset, edition.key).glob("*.parquet")
            )
            self._staged_bytes += size
            self._open_bytes += size if part == self._open_part else 0

    def remove(self, path: str) -> None:
        part = self._part_of_path.pop(path)
        record = self._parts[part].pop(path)
        self._changed.add(part)
        if record.status != "ok" or not record.sha256:
            return
        if copies := self.copies(record.sha256):
            self._share(part, record, [copy.path for copy in copies])
        else:
            self._left.add(record.sha256)

    @property
    def worth_committing(self) -> bool:
        return self._staged_bytes >= PART_BYTES

    def commit(self) -> None:
        # Content that left one path may since have turned up at another.
        departed = defaultdict(list)
        for sha256 in sorted(self._left):
            if not self.copies(sha256):
                departed[self._part_of_content.pop(sha256)].append(sha256)
        changes = [
            PartChange(part, [*self._parts[part].values()], self._arrivals[part], departed[part])
            for part in sorted(self._changed)
        ]
        if changes:
            commit(self._dataset, changes)
        for pending in (self._changed, self._arrivals, self._left):
            pending.clear()
        self._staged_bytes = 0

    def copies(self, sha256: str) -> list[DocumentRecord]:
        """The readable files with this content, the owner first."""
        part = self._parts.get(self._part_of_content.get(sha256, ""), {})
        records = (part[path] for path in self._paths_of_content.get(sha256, ()) if path in part)
        copies = [each for each in records if each.sha256 == sha256 and each.status == "ok"]
        return sorted(copies, key=lambda copy: (bool(copy.duplicate_of), copy.path))

    def _share(self, part: str, record: DocumentRecord, paths: list[str]) -> None:
        for path in paths:
            owner = None if path == paths[0] else paths[0]
            self._enter(part, replace(record, path=path, duplicate_of=owner))

    def _enter(self, part: str, record: DocumentRecord) -> None:
        self._parts[part][record.path] = record
        self._part_of_path[record.path] = part
        if record.status == "ok" and record.sha256:
            self._part_of_content[record.sha256] = part
            self._paths_of_content[record.sha256].add(record.path)

    def _part_with_room(self) -> str:
        if not self._open_part or self._open_bytes >= PART_BYTES:
            self._open_part, self._open_bytes = next_part(self._parts), 0
            self._parts[self._open_part] = {}
        return self._open_part
