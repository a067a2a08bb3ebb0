"""Tell which documents are held out, so that training learns none and is scored on no other.

It imports no metrics, since the extractor trains on hosts that lack their libraries.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from hwpgt.dataset.splits import resembling, trained_documents
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.provenance import TrainingRecord
from hwpgt.table import UNSCORED_KINDS

VALIDATION = "validation"


def held_out_ids(datasets: Sequence[Dataset], trained_on: TrainingRecord) -> set[str]:
    """Return the data and form tables that are kept for validation and that no weights learnt."""
    columns = ["table_id", "sha256", "split", "kind"]
    rows = [row for dataset in datasets for row in dataset.rows("tables", columns)]
    seen = {row["sha256"] for row in rows if row["split"] in ("train", "test")}
    seen.update(*(trained_documents(dataset, trained_on) for dataset in datasets))
    return {
        row["table_id"]
        for row in rows
        if row["split"] == VALIDATION
        and row["kind"] not in UNSCORED_KINDS
        and row["sha256"] not in seen
    }


def without_held_out(
    pdfs: TrainingRecord, datasets: Sequence[Dataset], splits: Collection[str]
) -> TrainingRecord:
    """Keep the PDFs that are not prints of a document outside `splits`."""
    for dataset in datasets:
        if pdfs.documents and "documents" in dataset.absent:
            raise HwpgtError(
                f"{dataset.root} has no documents/, which --glyphs needs to leave out the wording "
                "of held-out documents. Copy that folder too."
            )
    columns = ["split", "print_sha256", "fingerprint"]
    rows = [row for dataset in datasets for row in dataset.rows("documents", columns)]
    held = [row for row in rows if row["split"] not in splits]
    prints = {row["print_sha256"] for row in held}
    prints.update(resembling(dict(pdfs.documents), (row["fingerprint"] for row in held)))
    return TrainingRecord.of(pdf for pdf in pdfs.documents if pdf.sha256 not in prints)
