"""Images that were labelled elsewhere, as rows of a dataset.

They share one shard in each folder. An import rewrites it, so no image is ever there twice.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from hwpgt.dataset.documents import DocumentRecord, at_a_spare_path
from hwpgt.dataset.inventory import (
    IMPORTED,
    digests_of,
    incoming,
    incoming_rows,
    install,
    shard_name,
    stage_records,
)
from hwpgt.dataset.parts import indexed, owners_of, still_lost
from hwpgt.dataset.runs.info import names
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import Row, ShardWriter, read_rows, read_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError, check_choice
from hwpgt.execution.progress import progress
from hwpgt.paths import Paths, path_list
from hwpgt.stages.changing import changing
from hwpgt.stages.importing.annotations import find_annotated
from hwpgt.stages.importing.labels import SPLITS, Labelled, find_labelled
from hwpgt.stages.importing.rows import reject_row, stored_image, table_row
from hwpgt.stages.importing.survey import Survey, failed, survey
from hwpgt.stages.importing.truth import ENTITY_FORMATS, read_label

FORMATS = ("tables", *ENTITY_FORMATS)
_PROBLEMS_NAMED = 10


@dataclass(frozen=True, slots=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class ImportSummary:
    """The imported, duplicates, rejected and failed add up to `images`."""

    dataset: str
    images: int
    imported: int
    duplicates: int
    rejected: list[Problem]
    """The label cannot be used."""
    failed: list[Problem]
    """The image cannot be used."""
    kept: list[str] = field(default_factory=list)
    """Those of the rejected and failed that keep the row of an earlier import."""
    damage: list[str] = field(default_factory=list)
    """The dataset's files that were found damaged."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def import_labels(
    sources: Paths,
    dataset: str | Path,
    *,
    format: str = "tables",
    images: str | Path | None = None,
    splits: Sequence[str] = (),
) -> ImportSummary:
    """An image that the dataset already has gets its new label, and keeps its id and split.

    `format` is spade or funsd for entities and links, in place of grids.
    `images` is where the images are, if not with their labels. `splits` takes only those that
    the labels put in these splits.
    """
    paths = list(map(Path, path_list(sources)))
    check_choice("format", format, FORMATS)
    splits = names(splits)
    if unknown := [split for split in splits if split not in SPLITS]:
        raise HwpgtError(f"There is no split {unknown[0]!r}. Use train, val or test.")
    wanted = {SPLITS[split] for split in splits}
    find = partial(find_annotated, format=format) if format in ENTITY_FORMATS else find_labelled

    def found() -> Iterator[Labelled]:
        listed = [find(path, Path(images) if images else None) for path in paths]
        return (each for source in listed for each in source if not wanted or each.split in wanted)

    if next(found(), None) is None:
        scope = f" in the split {' or '.join(splits)}" if splits else ""
        raise HwpgtError(f"{', '.join(map(str, paths))} has no labelled images{scope}.")
    with changing(dataset) as (store, damage):
        earlier = [DocumentRecord.from_row(row) for row in read_rows(store.root / "documents")]
        surveyed = survey(progress(found(), "reading"), earlier)
        _check_like_for_like(store, surveyed, has_grids=format not in ENTITY_FORMATS)
        return replace(_rewrite(store, found(), surveyed), damage=damage)


def _check_like_for_like(store: Dataset, surveyed: Survey, *, has_grids: bool) -> None:
    """An image has one row, which holds a grid or entities but not both."""
    paths = {record.sha256: record.path for record in surveyed.records.values()}
    for row in _old_rows(store, "tables", ("sha256", "n_rows")):
        if row["sha256"] in paths and bool(row["n_rows"]) != has_grids:
            held = "entity labels" if has_grids else "a grid"
            raise HwpgtError(
                f"{store.root} already has {paths[row['sha256']]} with {held}, which this import "
                "would erase. Import into another dataset."
            )


class _NewRows:
    """Only a usable image with a usable label replaces a row of `tables/`."""

    def __init__(
        self,
        surveyed: Survey,
        old: Sequence[DocumentRecord],
        labelled: Set[str],
        shards: Mapping[str, ShardWriter],
    ) -> None:
        """`labelled` has the SHA-256 of each image that has a row, or had one that is lost."""
        self._conflicting, self._shards, self._labelled = surveyed.conflicting, shards, labelled
        self._old = {record.path: record for record in old}
        self.records = dict(surveyed.records)
        self.owners: dict[str, str] = {}
        """By SHA-256, the path that the image's new row carries."""
        self._refused: set[str] = set()
        self._imported: set[str] = set()
        self.rejected: list[Problem] = []

    def add(self, labelled: Labelled) -> None:
        record = self.records[labelled.source]
        if not record.sha256 or record.sha256 in self._imported or record.sha256 in self._refused:
            return
        try:
            image = stored_image(labelled.image)
        except DocumentError as error:
            self.records[record.path] = failed(record.path, error)
            return
        try:
            if record.sha256 in self._conflicting:
                raise DocumentError("conflicting_labels", "the same image has two different labels")
            self._shards["tables"].add(table_row(record, image, read_label(labelled.label)))
            self._imported.add(record.sha256)
        except DocumentError as error:
            self._refused.add(record.sha256)
            self.rejected.append(Problem(record.path, str(error)))
            if self._keeps_its_row(record):
                return
            self._shards["rejects"].add(reject_row(record, error))
        self.owners[record.sha256] = record.path

    def _keeps_its_row(self, record: DocumentRecord) -> bool:
        old = self._old.get(record.path, record)
        has_row = old.sha256 in self._labelled or record.sha256 in self._labelled
        return has_row and record.sha256 not in self._imported

    def merged(self) -> list[DocumentRecord]:
        by_path = dict(self._old)
        for path, record in self.records.items():
            old = self._old.get(path)
            if record.reason:
                # An image that cannot be used today may not have changed. Its split stays too.
                by_path[path] = old if old and old.sha256 else record
            elif record.sha256 in self.owners and not self._keeps_its_row(record):
                by_path[path] = record
        # An image whose label is refused may have moved, and another taken its old path.
        displaced = (self._refused & self._labelled) - {r.sha256 for r in by_path.values()}
        for record in self.records.values():
            if record.sha256 in displaced:
                moved = at_a_spare_path(record) if record.path in by_path else record
                by_path[moved.path] = moved
        return list(by_path.values())

    def summary(self, store: Dataset) -> ImportSummary:
        failures = [Problem(r.path, r.reason) for r in self.records.values() if r.reason]
        count, imported = len(self.records), len(self._imported)
        if not imported:
            problems = [*self.rejected, *failures][:_PROBLEMS_NAMED]
            lines = (f"\n  {problem.path}: {problem.reason}" for problem in problems)
            raise HwpgtError(f"none of the {count} images could be imported{''.join(lines)}")
        duplicates = count - imported - len(self.rejected) - len(failures)
        paths = (problem.path for problem in (*self.rejected, *failures))
        kept = [path for path in paths if self._keeps_its_row(self.records[path])]
        counts = count, imported, duplicates
        return ImportSummary(str(store.root), *counts, self.rejected, failures, kept)


def _rewrite(store: Dataset, found: Iterable[Labelled], surveyed: Survey) -> ImportSummary:
    old, digests = indexed(store, IMPORTED)
    labelled = {row["sha256"] for row in _old_rows(store, "tables", ["sha256"])}
    labelled |= {place.sha256 for place in digests if place.folder == "tables" and digests[place]}
    names = {folder: shard_name(folder, IMPORTED) for folder in ("tables", "rejects")}
    with ExitStack() as stack:
        shards = {
            folder: stack.enter_context(incoming_rows(store.root, name, FOLDERS[folder]))
            for folder, name in names.items()
        }
        new = _NewRows(surveyed, old, labelled, shards)
        for each in progress(found, "importing", len(surveyed.records)):
            new.add(each)
        summary, records = new.summary(store), new.merged()
        usable = [record for record in reversed(records) if record.status == "ok"]
        owners = {r.sha256: r.path for r in usable if r.sha256} | new.owners
        unchanged = owners.keys() - new.owners.keys()
        for folder, shard in shards.items():
            for row in _old_rows(store, folder):
                if row["sha256"] in unchanged:
                    shard.add(row | {"source": owners[row["sha256"]]})
    digests = {place: digest for place, digest in digests.items() if place.sha256 in unchanged}
    for folder, name in names.items():
        # The new rows come first.
        rows = read_shard(incoming(store.root, name))
        digests |= digests_of(takewhile(lambda row: row["sha256"] in new.owners, rows), folder)
    records = [_as_copy_of(record, owners.get(record.sha256 or "")) for record in records]
    staged = [*names.values(), *stage_records(store.root, IMPORTED, records, digests)]
    replaced = {record.sha256 for record in old if record.sha256} - unchanged
    install(store.root, staged, still_lost(store, (), replaced, owners_of(records)))
    return summary


def _old_rows(store: Dataset, folder: str, columns: Sequence[str] | None = None) -> Iterable[Row]:
    shard = store.shard(folder, IMPORTED)
    return read_shard(shard, columns) if shard.exists() else ()


def _as_copy_of(record: DocumentRecord, owner: str | None) -> DocumentRecord:
    return replace(record, duplicate_of=None if owner == record.path else owner)
