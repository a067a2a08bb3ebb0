"""Validating imported labels, in a first pass that decides what becomes of each image.

A fault that a parser's answer would be forgiven, such as a ragged row, rejects a label.
"""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hwpgt.dataset.documents import DocumentRecord
from hwpgt.dataset.inventory import file_sha256
from hwpgt.dataset.splits import MIXED, Likeness, assign_splits, fingerprint
from hwpgt.dataset.store import stable_id
from hwpgt.entities import Extraction
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.formats.answers import Subject
from hwpgt.formats.html import to_html
from hwpgt.formats.pubtabnet import pubtabnet_html, pubtabnet_words
from hwpgt.formats.records import Record
from hwpgt.formats.spade import read_annotation
from hwpgt.stages.import_labels.find import Draft, EntityFile, Labelled, WrittenLabel
from hwpgt.table import Table, Word, written_cells


@dataclass(frozen=True, slots=True)
class Validated:
    records: dict[str, DocumentRecord]
    """There is one for each image's path."""
    conflicting: frozenset[str]
    """This holds the SHA-256 of each image that has two different labels."""


def validate(found: Iterable[Labelled], earlier: Sequence[DocumentRecord]) -> Validated:
    """Hash each image, read its label and give it a split. `earlier` is the dataset's documents."""
    records: dict[str, DocumentRecord] = {}
    labels: dict[str, set[str]] = defaultdict(set)
    given_splits: dict[str, set[str]] = defaultdict(set)
    for labelled in found:
        try:
            sha256 = _digest(labelled)
        except DocumentError as error:
            records[labelled.source] = failed(labelled.source, error)
            continue
        label_digest, text = _label_digest(labelled)
        labels[sha256].add(label_digest)
        given_splits[sha256].update(filter(None, [labelled.split]))
        draft = labelled.label if isinstance(labelled.label, Draft) else None
        records[labelled.source] = DocumentRecord(
            labelled.source,
            sha256,
            n_tables=1,
            print_sha256=draft.scan_sha256 if draft else None,
            fingerprint=array("I", (draft and draft.fingerprint) or fingerprint(text)),
        )
    splits = {
        sha256: given.pop() if len(given) == 1 else MIXED
        for sha256, given in given_splits.items()
        if given
    }
    conflicting = frozenset(sha256 for sha256, digests in labels.items() if len(digests) > 1)
    return Validated(_with_splits(records, splits, earlier), conflicting)


def failed(path: str, error: DocumentError) -> DocumentRecord:
    return DocumentRecord(path, status="failed", reason=str(error))


def _digest(labelled: Labelled) -> str:
    if isinstance(labelled.label, DocumentError):
        raise labelled.label
    try:
        return file_sha256(labelled.image)
    except OSError as error:
        hint = "; name the images' folder with --images" * isinstance(error, FileNotFoundError)
        raise DocumentError("unreadable", f"{error.strerror}{hint}") from error


def _label_digest(labelled: Labelled) -> tuple[str, str]:
    """A digest that tells the label from a different one, and the label's text."""
    try:
        label = read_label(labelled.label)
    except DocumentError as error:
        return error.code, ""
    texts = [cell.text for cell in label.table.cells] or [word.text for word in label.words]
    return stable_id(label.table, label.extraction), " ".join(texts)


def _with_splits(
    records: dict[str, DocumentRecord], given: dict[str, str], earlier: Sequence[DocumentRecord]
) -> dict[str, DocumentRecord]:
    """An image keeps the split that it has; a new one takes its label's, or its look-alikes'."""
    splits = given | {old.sha256: old.split for old in earlier if old.sha256 and old.split}
    likenesses = {
        # The crops of one scan stay together.
        r.sha256: Likeness(r.sha256, r.fingerprint, (r.print_sha256,) if r.print_sha256 else ())
        for r in (*earlier, *records.values())
        if r.sha256 and r.status == "ok"
    }
    settled = [(each, splits[sha256]) for sha256, each in likenesses.items() if sha256 in splits]
    new = [each for sha256, each in likenesses.items() if sha256 not in splits]
    splits.update(zip((each.sha256 for each in new), assign_splits(settled, new), strict=True))
    return {
        path: replace(record, split=splits.get(record.sha256 or ""))
        for path, record in records.items()
    }


# Reading one label


@dataclass(frozen=True, slots=True)
class Label:
    table: Table
    html: str
    """A PubTabNet label keeps its inline tags here, as its published TEDS counts them."""
    words: tuple[Word, ...] = ()
    extraction: Extraction | None = None
    size_px: tuple[float, float] | None = None
    """This is the size of the image that was labelled, if the label gives it."""
    drafted_by: str | None = None


def read_label(written: WrittenLabel) -> Label:
    """Raises DocumentError, whose code is the reason for rejecting the table."""
    if isinstance(written, DocumentError):
        raise written
    if isinstance(written, Draft):
        table = written.table
        return Label(table, to_html(table), written.words, drafted_by=written.parser)
    try:
        if isinstance(written, EntityFile):
            return _from_entities(written)
        fields: Mapping[str, Any] = (
            {"html": written.read_text("utf-8-sig")} if isinstance(written, Path) else written
        )
        if isinstance(fields.get("html"), dict):
            return _from_tokens(fields["html"])
        table = _only_table(fields)
        table = _with_flags(table, fields.get("flags") or [()] * len(table.cells))
        return Label(table, to_html(table))
    except DocumentError:
        raise
    except UnicodeError as error:
        raise DocumentError("not_utf8", "the label is not UTF-8 text; save it as UTF-8") from error
    except KeyError as error:
        raise DocumentError("bad_label", f"the label has no {error}") from error
    except (
        HwpgtError,
        OSError,
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise DocumentError("bad_label", str(error)) from error


def _from_entities(file: EntityFile) -> Label:
    """A file of entities has no grid, so its table is empty."""
    try:
        data = json.loads(file.path.read_text("utf-8-sig"))
    except json.JSONDecodeError as error:
        raise DocumentError("bad_label", f"{file.path.name} is not JSON: {error}") from error
    if not isinstance(data, dict):
        raise DocumentError("bad_label", "the file must hold a JSON object, for one image")
    _check_encodable(data)
    words, extraction, size_px = read_annotation(data, file.format)
    return Label(Table(0, 0, ()), "", words, extraction, size_px)


def _check_encodable(fields: object) -> None:
    """Raises for half a surrogate pair, which JSON can spell and no text holds."""
    json.dumps(fields, ensure_ascii=False).encode()


def _from_tokens(annotation: Mapping[str, Any]) -> Label:
    html, entries = pubtabnet_html(annotation), annotation["cells"]
    table = _with_flags(_only_table({"html": html}), [each.get("flags") or () for each in entries])
    return Label(table, html, pubtabnet_words(annotation, table))


def _only_table(fields: Mapping[str, Any]) -> Table:
    record = Record("", "", fields)
    _check_encodable(fields)
    tables = record.tables(Subject(is_label=True))
    if len(tables) != 1:
        code = "several_tables" if tables else "no_table"
        raise DocumentError(code, f"an image needs one table, and its label has {len(tables)}")
    table = tables[0]
    n_written = len(list(written_cells(table)))
    if n_written != len(table.cells):
        raise DocumentError(
            "ragged_table",
            f"{n_written} cells do not fill the {table.n_rows} × {table.n_cols} grid; "
            "give each row all its cells, blank ones too",
        )
    return table


def _with_flags(table: Table, flags: Sequence[Sequence[str]]) -> Table:
    """Add each cell's flags, which `hwpgt export --keep-flagged` writes."""
    pairs = zip(table.cells, flags, strict=True)
    cells = (replace(cell, flags=(*cell.flags, *map(str, more))) for cell, more in pairs)
    return replace(table, cells=tuple(cells))
