"""Tell which documents are held out, so that training learns none and is scored on no other.

It imports no metrics, since the extractor trains on hosts that lack their libraries.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hwpgt.dataset.shards import Row
from hwpgt.dataset.splits import record_documents, resembling, trained_documents
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.provenance import TrainingRecord
from hwpgt.table import UNSCORED_KINDS

VALIDATION = "validation"


class Partition(NamedTuple):
    """The SHA-256 of the documents that a run learns from, and of those that it is validated on."""

    training: frozenset[str]
    held_out: frozenset[str]


def partition(
    datasets: Sequence[Dataset],
    splits: Collection[str],
    hold_out: str | None,
    start: TrainingRecord,
) -> Partition:
    """Hold out the documents that the file `hold_out` names or, without one, the validation split.

    A document that the starting weights learnt from cannot validate them, nor can a near-copy.
    """
    if VALIDATION in splits and not hold_out:
        raise HwpgtError("The validation split scores the result, so it cannot be trained on.")
    columns = ["sha256", "split", "source"]
    rows = {
        tuple(row[c] for c in columns) for one in datasets for row in one.rows("tables", columns)
    }
    training = {sha256 for sha256, split, _ in rows if split in splits}
    if hold_out:
        held_out = _named(hold_out, {(sha256, source) for sha256, _, source in rows})
        training -= _with_near_copies(record_documents(datasets, held_out), datasets)
    else:
        held_out = {sha256 for sha256, split, _ in rows if split == VALIDATION}
        held_out -= {sha256 for sha256, split, _ in rows if split in ("train", "test")}
        start |= record_documents(datasets, training)
    if not training:
        raise HwpgtError(
            f"No table is in the split {' or '.join(splits)}, apart from those that are held out. "
            "Build more documents."
        )
    return Partition(frozenset(training), frozenset(held_out - _with_near_copies(start, datasets)))


def scored_rows(
    datasets: Sequence[Dataset], documents: Collection[str], *columns: str
) -> Iterator[Row]:
    """Yield the `data` and `form` tables of these documents."""
    for dataset in datasets:
        for row in dataset.rows("tables", ["table_id", "sha256", "kind", *columns]):
            if row["sha256"] in documents and row["kind"] not in UNSCORED_KINDS:
                yield row


def _named(path: str, sources: Collection[tuple[str, str | None]]) -> set[str]:
    lines = map(str.strip, Path(path).read_text("utf-8-sig").splitlines())
    named: set[str] = set()
    for pattern in (line for line in lines if line and not line.startswith("#")):
        named.update(sha256 for sha256, at in sources if PurePosixPath(at or "").match(pattern))
    if not named:
        raise HwpgtError(f"{path} names no document that has a table in these datasets.")
    return named


def _with_near_copies(record: TrainingRecord, datasets: Sequence[Dataset]) -> set[str]:
    return {sha256 for dataset in datasets for sha256 in trained_documents(dataset, record)}


def without_held_out(
    pdfs: TrainingRecord, datasets: Sequence[Dataset], training: Collection[str]
) -> TrainingRecord:
    """Keep the PDFs that are not prints of a document outside `training`."""
    for dataset in datasets:
        if pdfs.documents and "documents" in dataset.absent:
            raise HwpgtError(
                f"{dataset.root} has no documents/, which --glyphs needs to leave out the glyphs "
                "and wording of held-out documents. Copy that folder too."
            )
    columns = ["sha256", "print_sha256", "fingerprint"]
    rows = [row for dataset in datasets for row in dataset.rows("documents", columns)]
    held = [row for row in rows if row["sha256"] not in training]
    prints = {row["print_sha256"] for row in held}
    prints.update(resembling(dict(pdfs.documents), (row["fingerprint"] for row in held)))
    return TrainingRecord.of(pdf for pdf in pdfs.documents if pdf.sha256 not in prints)
