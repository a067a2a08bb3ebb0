"""Writing a row of `tables/` or `rejects/` for each labelled image.

Imported rows share one shard in each folder. An import rewrites it, so no image is there twice.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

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
from hwpgt.dataset.parts import owners_of, still_lost, stored_digests
from hwpgt.dataset.reviews.decisions import Decisions
from hwpgt.dataset.reviews.log import read_log
from hwpgt.dataset.reviews.overlay import as_stored
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import Row, ShardWriter, read_rows, read_shard
from hwpgt.dataset.store import ORIGINAL, Dataset, stable_id
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.formats.images import is_pdf, read_pages
from hwpgt.stages.import_labels.find import Labelled
from hwpgt.stages.import_labels.summary import ImportSummary, Problem, check_any_usable
from hwpgt.stages.import_labels.validate import Label, Validated, failed, read_label, validate
from hwpgt.table import Box
from hwpgt.truth.kind import table_kind

_KEPT_IMAGE_FORMATS = ("PNG", "JPEG")
_BOX_OVERHANG_PX = 3


def add_labelled(
    store: Dataset,
    found: Callable[[], Iterator[Labelled]],
    has_grids: bool = True,
    must_add: bool = True,
) -> ImportSummary:
    """Add images to a dataset that is `changing`. With `must_add`, one at least must be usable."""
    earlier = [DocumentRecord.from_row(row) for row in read_rows(store.root / "documents")]
    validated = validate(progress(found(), "reading"), earlier)
    _check_like_for_like(store, validated, has_grids=has_grids)
    return _rewrite(store, found(), validated, must_add)


def _check_like_for_like(store: Dataset, validated: Validated, *, has_grids: bool) -> None:
    """An image has one row, which holds a grid or entities but not both."""
    paths = {record.sha256: record.path for record in validated.records.values()}
    for row in _old_rows(store, "tables", ("sha256", "n_rows")):
        if row["sha256"] in paths and bool(row["n_rows"]) != has_grids:
            held = "entity labels" if has_grids else "a grid"
            raise HwpgtError(
                f"{store.root} already has {paths[row['sha256']]} with {held}, which this import "
                "would erase. Import into another dataset."
            )


# Rewriting the imported shards


class _NewRows:
    """Only a usable image with a usable label replaces a row of `tables/`."""

    def __init__(
        self,
        validated: Validated,
        old: Sequence[DocumentRecord],
        labelled: Set[str],
        shards: Mapping[str, ShardWriter],
        decisions: Decisions,
    ) -> None:
        """`labelled` has the SHA-256 of each image that has a row, or had one that is lost."""
        self._conflicting, self._shards, self._labelled = validated.conflicting, shards, labelled
        self._decisions = decisions
        self._old = {record.path: record for record in old}
        self.records = dict(validated.records)
        self.owners: dict[str, str] = {}
        """This maps an image's SHA-256 to the path that its new row carries."""
        self._refused: set[str] = set()
        self._imported: set[str] = set()
        self.rejected: list[Problem] = []

    def add(self, labelled: Labelled) -> None:
        record = self.records[labelled.source]
        if not record.sha256 or record.sha256 in self._imported or record.sha256 in self._refused:
            return
        try:
            image = _stored_image(labelled.image)
        except DocumentError as error:
            self.records[record.path] = failed(record.path, error)
            return
        try:
            if record.sha256 in self._conflicting:
                raise DocumentError("conflicting_labels", "the same image has two different labels")
            built = _table_row(record, image, read_label(labelled.label))
            folder, row = as_stored(built, *self._decisions.outcomes([built]))
            self._shards[folder].add(row)
            self._imported.add(record.sha256)
        except DocumentError as error:
            self._refused.add(record.sha256)
            self.rejected.append(Problem(record.path, str(error)))
            if self._keeps_its_row(record):
                return
            self._shards["rejects"].add(_reject_row(record, error))
        self.owners[record.sha256] = record.path

    def _keeps_its_row(self, record: DocumentRecord) -> bool:
        old = self._old.get(record.path, record)
        has_row = old.sha256 in self._labelled or record.sha256 in self._labelled
        return has_row and record.sha256 not in self._imported

    def merged(self) -> list[DocumentRecord]:
        """The records of the earlier imports, with this one's added or put in their place."""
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
        duplicates = count - imported - len(self.rejected) - len(failures)
        paths = (problem.path for problem in (*self.rejected, *failures))
        kept = [path for path in paths if self._keeps_its_row(self.records[path])]
        counts = count, imported, duplicates
        return ImportSummary(str(store.root), *counts, self.rejected, failures, kept)


def _rewrite(
    store: Dataset, found: Iterable[Labelled], validated: Validated, must_add: bool
) -> ImportSummary:
    old, digests = stored_digests(store, IMPORTED)
    labelled = {row["sha256"] for row in _old_rows(store, "tables", ["sha256"])}
    withheld = _old_rows(store, "rejects", ["sha256", "table_id"])
    labelled |= {row["sha256"] for row in withheld if row["table_id"]}
    labelled |= {
        row_set.sha256 for row_set in digests if row_set.folder == "tables" and digests[row_set]
    }
    names = {folder: shard_name(folder, IMPORTED) for folder in ("tables", "rejects")}
    with ExitStack() as stack:
        shards = {
            folder: stack.enter_context(incoming_rows(store.root, name, FOLDERS[folder]))
            for folder, name in names.items()
        }
        new = _NewRows(validated, old, labelled, shards, Decisions(read_log(store)))
        for each in progress(found, "importing", len(validated.records)):
            new.add(each)
        summary, records = new.summary(store), new.merged()
        if must_add:
            check_any_usable(summary)
        usable = [record for record in reversed(records) if record.status == "ok"]
        owners = {r.sha256: r.path for r in usable if r.sha256} | new.owners
        unchanged = owners.keys() - new.owners.keys()
        for folder, shard in shards.items():
            for row in _old_rows(store, folder):
                if row["sha256"] in unchanged:
                    shard.add(row | {"source": owners[row["sha256"]]})
    digests = {
        row_set: digest for row_set, digest in digests.items() if row_set.sha256 in unchanged
    }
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


# One image's row


class _StoredImage(NamedTuple):
    data: bytes
    size_px: tuple[int, int]


def _stored_image(path: Path) -> _StoredImage:
    """The file's own bytes if a plain decoder shows them as a viewer does, and otherwise a PNG."""
    if is_pdf(path):
        raise DocumentError("not_an_image", "a PDF; save the table's crop as an image")
    shown, *others = islice(read_pages(path), 2)
    if others:
        raise DocumentError("several_pages", "save each table as an image of its own")
    with Image.open(path) as plain:
        upright = plain.getexif().get(ExifTags.Base.Orientation, 1) == 1
        is_flat = not (plain.has_transparency_data or plain.mode.startswith(("I", "F")))
        if plain.format in _KEPT_IMAGE_FORMATS and upright and is_flat:
            return _StoredImage(path.read_bytes(), shown.size)
    buffer = io.BytesIO()
    shown.save(buffer, "PNG")
    return _StoredImage(buffer.getvalue(), shown.size)


def _identity(record: DocumentRecord) -> Row:
    where = {"source": record.path, "sha256": record.sha256, "table_index": 0, "fragment": 0}
    return where | {"origin": IMPORTED, "variant": ORIGINAL}


def _reject_row(record: DocumentRecord, error: DocumentError) -> Row:
    return _identity(record) | {"reason": error.code, "detail": error.message}


def _table_row(record: DocumentRecord, image: _StoredImage, label: Label) -> Row:
    """Raises DocumentError if the label cannot be this image's."""
    whole = Box(0, 0, *image.size_px).grown(_BOX_OVERHANG_PX)
    table = label.table
    width, height = image.size_px
    if label.size_px not in (None, image.size_px):
        detail = "the label is for {:g} × {:g} pixels".format(*label.size_px or ())
        raise DocumentError("other_size", f"{detail}, and the image has {width} × {height}")
    for box in (*(word.box for word in label.words), *(cell.box for cell in table.cells)):
        if box and box.clipped(whole) != box:
            detail = f"{list(box)} is outside the {width} × {height} image; was it resized?"
            raise DocumentError("box_outside_image", detail)
    return (
        dict.fromkeys(FOLDERS["tables"].names)
        | _identity(record)
        | table.to_dict()
        | (label.extraction.to_dict() if label.extraction else {})
        | {
            "table_id": stable_id(record.sha256, 0, 0, IMPORTED, ORIGINAL),
            "n_fragments": 1,
            "kind": "form" if label.extraction else table_kind(table),
            "split": record.split,
            "has_nested": any("table" in cell.flags for cell in table.cells),
            "words": [{"text": w.text, "box": w.box, "cell": w.cell} for w in label.words],
            "html": label.html,
            "drafted_by": label.drafted_by,
            # Predictions made elsewhere name the image as its labels did.
            "image": {"bytes": image.data, "path": Path(record.path).name},
        }
    )
