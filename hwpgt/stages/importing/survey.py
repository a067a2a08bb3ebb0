"""A first pass over the labelled images, which decides what becomes of each."""

import hashlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hwpgt.dataset.documents import DocumentRecord
from hwpgt.dataset.splits import MIXED, Likeness, assign_splits, fingerprint
from hwpgt.dataset.store import stable_id
from hwpgt.errors import DocumentError
from hwpgt.stages.importing.labels import Labelled
from hwpgt.stages.importing.truth import read_label

UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True)
class Survey:
    records: dict[str, DocumentRecord]
    """By path."""
    conflicting: frozenset[str]
    """The SHA-256 of each image that has two different labels."""


def survey(found: Iterable[Labelled], earlier: Sequence[DocumentRecord]) -> Survey:
    """`earlier` is every document of the dataset."""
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
        records[labelled.source] = DocumentRecord(
            labelled.source, sha256, n_tables=1, fingerprint=array("I", fingerprint(text))
        )
    splits = {
        sha256: given.pop() if len(given) == 1 else MIXED
        for sha256, given in given_splits.items()
        if given
    }
    conflicting = frozenset(sha256 for sha256, digests in labels.items() if len(digests) > 1)
    return Survey(_with_splits(records, splits, earlier), conflicting)


def failed(path: str, error: DocumentError) -> DocumentRecord:
    return DocumentRecord(path, status="failed", reason=str(error))


def _digest(labelled: Labelled) -> str:
    if isinstance(labelled.label, DocumentError):
        raise labelled.label
    try:
        with labelled.image.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        hint = "; name the images' folder with --images" * isinstance(error, FileNotFoundError)
        raise DocumentError(UNREADABLE, f"{error.strerror}{hint}") from error


def _label_digest(labelled: Labelled) -> tuple[str, str]:
    """And its text."""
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
        record.sha256: Likeness(record.sha256, record.fingerprint)
        for record in (*earlier, *records.values())
        if record.sha256 and record.status == "ok"
    }
    settled = [(each, splits[sha256]) for sha256, each in likenesses.items() if sha256 in splits]
    new = [each for sha256, each in likenesses.items() if sha256 not in splits]
    splits.update(zip((each.sha256 for each in new), assign_splits(settled, new), strict=True))
    return {
        path: replace(record, split=splits.get(record.sha256 or ""))
        for path, record in records.items()
    }
