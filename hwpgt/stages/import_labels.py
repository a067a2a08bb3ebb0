"""Images that were labelled elsewhere, as rows of a dataset.

They share one shard in each folder. An import rewrites it, so no image is ever there twice.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from hwpgt.dataset.records import DocumentRecord
from hwpgt.dataset.runs.info import names
from hwpgt.dataset.schema import DOCUMENTS, REJECTS, TABLES
from hwpgt.dataset.shards import Row, ShardWriter, open_shard, read_shard, write_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError, check_choice
from hwpgt.paths import Paths, path_list
from hwpgt.stages.importing.annotations import find_annotated
from hwpgt.stages.importing.labels import SPLITS, Labelled, find_labelled
from hwpgt.stages.importing.rows import IMPORTED, reject_row, stored_image, table_row
from hwpgt.stages.importing.survey import UNREADABLE, Survey, failed, survey
from hwpgt.stages.importing.truth import ENTITY_FORMATS, read_label
from hwpgt.stages.progress import progress

FORMATS = ("tables", *ENTITY_FORMATS)
_PROBLEMS_NAMED = 10


@dataclass(frozen=True, slots=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class ImportSummary:
    """The other counts add up to `images`."""

    dataset: str
    images: int
    imported: int
    duplicates: int
    rejected: list[Problem]
    """The label cannot be used."""
    failed: list[Problem]
    """The image cannot be used."""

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
    store = Dataset.open_or_create(dataset)
    with store.writing():
        earlier = [DocumentRecord.from_row(row) for row in store.rows("documents")]
        surveyed = survey(progress(found(), "reading"), earlier)
        _check_like_for_like(store, surveyed, has_grids=format not in ENTITY_FORMATS)
        return _rewrite(store, found(), surveyed)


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
    def __init__(self, surveyed: Survey, tables: ShardWriter, rejects: ShardWriter) -> None:
        self._conflicting, self._tables, self._rejects = surveyed.conflicting, tables, rejects
        self.records = dict(surveyed.records)
        self.owners: dict[str, str] = {}
        """By SHA-256, the path that the image's row carries."""
        self.rejected: list[Problem] = []

    def add(self, labelled: Labelled) -> None:
        record = self.records[labelled.source]
        if not record.sha256 or record.sha256 in self.owners:
            return
        try:
            image = stored_image(labelled.image)
        except DocumentError as error:
            self.records[record.path] = failed(record.path, error)
            return
        self.owners[record.sha256] = record.path
        try:
            if record.sha256 in self._conflicting:
                raise DocumentError("conflicting_labels", "the same image has two different labels")
            self._tables.add(table_row(record, image, read_label(labelled.label)))
        except DocumentError as error:
            self._rejects.add(reject_row(record, error))
            self.rejected.append(Problem(record.path, str(error)))

    def summary(self, store: Dataset) -> ImportSummary:
        failures = [Problem(r.path, r.reason) for r in self.records.values() if r.reason]
        count, imported = len(self.records), len(self.owners) - len(self.rejected)
        if not imported:
            problems = [*self.rejected, *failures][:_PROBLEMS_NAMED]
            lines = (f"\n  {problem.path}: {problem.reason}" for problem in problems)
            raise HwpgtError(f"none of the {count} images could be imported{''.join(lines)}")
        duplicates = count - len(self.owners) - len(failures)
        return ImportSummary(str(store.root), count, imported, duplicates, self.rejected, failures)


def _rewrite(store: Dataset, found: Iterable[Labelled], surveyed: Survey) -> ImportSummary:
    with (
        open_shard(store.shard("tables", IMPORTED), TABLES) as tables,
        open_shard(store.shard("rejects", IMPORTED), REJECTS) as rejects,
    ):
        new = _NewRows(surveyed, tables, rejects)
        for labelled in progress(found, "importing", len(surveyed.records)):
            new.add(labelled)
        summary = new.summary(store)
        records = _merged(map(DocumentRecord.from_row, _old_rows(store, "documents")), new.records)
        owners = {r.sha256: r.path for r in reversed(records) if r.sha256} | new.owners
        for folder, shard in (("tables", tables), ("rejects", rejects)):
            for row in _old_rows(store, folder):
                if row["sha256"] in owners and row["sha256"] not in new.owners:
                    shard.add(row | {"source": owners[row["sha256"]]})
    rows = [_as_copy_of(record, owners.get(record.sha256 or "")).to_row() for record in records]
    write_shard(store.shard("documents", IMPORTED), DOCUMENTS, rows)
    return summary


def _old_rows(store: Dataset, folder: str, columns: Sequence[str] | None = None) -> Iterable[Row]:
    shard = store.shard(folder, IMPORTED)
    return read_shard(shard, columns) if shard.exists() else ()


def _merged(old: Iterable[DocumentRecord], new: dict[str, DocumentRecord]) -> list[DocumentRecord]:
    by_path = {record.path: record for record in old}
    for path, record in new.items():
        # An image that cannot be opened today may not have changed, so its row stays.
        if not (path in by_path and (record.reason or "").startswith(UNREADABLE)):
            by_path[path] = record
    return list(by_path.values())


def _as_copy_of(record: DocumentRecord, owner: str | None) -> DocumentRecord:
    return replace(record, duplicate_of=None if owner == record.path else owner)
