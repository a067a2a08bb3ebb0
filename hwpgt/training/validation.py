"""Keep held-out documents out of training, and score a parser on the validation split."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from hwpgt.dataset.shards import Row
from hwpgt.dataset.splits import resembling, trained_documents
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.metrics.scores import total
from hwpgt.metrics.suite import TooLargeError, main_table, score_table
from hwpgt.parsers.base import Parser
from hwpgt.provenance import TrainingRecord
from hwpgt.table import Table
from hwpgt.training.examples import row_image
from hwpgt.training.loop import Progress

VALIDATION = "validation"
_MAX_TABLES = 300
_BATCH = 32


def held_out_ids(datasets: Sequence[Dataset], trained_on: TrainingRecord) -> set[str]:
    """Return the data and form tables that are kept for validation and that no weights learnt."""
    columns = ["table_id", "sha256", "split", "kind"]
    rows = [row for dataset in datasets for row in dataset.rows("tables", columns)]
    seen = {row["sha256"] for row in rows if row["split"] in ("train", "test")}
    seen.update(*(trained_documents(dataset, trained_on) for dataset in datasets))
    return {
        row["table_id"]
        for row in rows
        if row["split"] == VALIDATION and row["kind"] != "layout" and row["sha256"] not in seen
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


@dataclass(frozen=True, slots=True)
class ValidationScore:
    tables: int
    numeric_cell_match: float | None
    cell_match: float | None
    exact_structure: float | None
    teds: float | None


def validate(
    parser: Parser, datasets: Sequence[Dataset], held_out: set[str], progress: Progress
) -> ValidationScore:
    """Score the parser on the held-out tables or, if they are many, on a sample of them."""
    ids = sorted(held_out)[:_MAX_TABLES]
    rows = _rows_with(set(ids), datasets)
    scores = []
    for _ in progress(range(0, len(ids), _BATCH), "Validating"):
        batch = list(islice(rows, _BATCH))
        answers = parser.parse_crops([row_image(row).convert("RGB") for row in batch])
        for row, answer in zip(batch, answers, strict=True):
            truth = Table.from_dict(row)
            try:
                scores.append(score_table(truth, *main_table(answer.tables)))
            except TooLargeError:
                scores.append(score_table(truth, *main_table(())))
    sums = total(scores)
    return ValidationScore(
        sums.tables, sums.numeric_cell_match, sums.cell_match, sums.exact_structure, sums.teds
    )


def _rows_with(ids: set[str], datasets: Sequence[Dataset]) -> Iterator[Row]:
    """Yield each row once, even if its document is in several of the datasets."""
    for dataset in datasets:
        for row in dataset.rows("tables"):
            if row["table_id"] in ids:
                ids.remove(row["table_id"])
                yield row
