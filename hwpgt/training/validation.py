"""Score a parser on the validation split, which training never sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset
from hwpgt.metrics.suite import TooLargeError, main_table, score_table
from hwpgt.metrics.totals import total
from hwpgt.parsers.base import Parser
from hwpgt.table import Table
from hwpgt.training.examples import row_image
from hwpgt.training.loop import Progress

_MAX_TABLES = 300
_BATCH = 32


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
    """On the tables with those ids; if they are many, on a sample that their ids decide."""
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
    """Each row comes once, even if its document is in several of the datasets."""
    for dataset in datasets:
        for row in dataset.rows("tables"):
            if row["table_id"] in ids:
                ids.remove(row["table_id"])
                yield row
