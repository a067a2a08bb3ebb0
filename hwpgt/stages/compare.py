"""Score one file of tables against another, with no dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwpgt.errors import HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.formats.records import Record, match_records, read_records
from hwpgt.metrics.scores import TableScores, TedsMode, Totals, signature, total
from hwpgt.metrics.suite import NO_TABLE, TooLargeError, main_table, score_table
from hwpgt.parsers.base import Parsed
from hwpgt.stages.predict.ready import record_answer
from hwpgt.stages.score.tables import written_html
from hwpgt.table import Table


@dataclass(frozen=True, slots=True)
class ComparedTable:
    id: str | int
    """As the truth file has it."""
    scores: TableScores
    error: str | None
    """Why the prediction is a miss, if it is not simply empty."""

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, **self.scores.to_dict(), "error": self.error}


@dataclass(frozen=True, slots=True)
class Comparison:
    tables: tuple[ComparedTable, ...]
    """One for each id of the truth, in its order."""
    totals: Totals
    unknown_ids: tuple[str, ...]
    """Predictions that have no truth."""
    signature: str
    unanswered_ids: tuple[str, ...]
    """Tables of the truth that have no prediction. Each is a miss."""


def compare(truth: str | Path, prediction: str | Path, teds: TedsMode = "default") -> Comparison:
    """Raises HwpgtError if no prediction is for a table of the truth."""
    true_records, predictions = read_records(Path(truth)), read_records(Path(prediction))
    if not true_records:
        raise HwpgtError(f"{truth} holds no tables.")
    predicted = match_records(predictions.values(), ((name, name) for name in true_records))
    if not predicted:
        found = f"has ids such as {next(iter(predictions))!r}" if predictions else "is empty"
        raise HwpgtError(
            f"No prediction is for a table of {truth}, whose ids look like "
            f"{next(iter(true_records))!r}. {prediction} {found}."
        )
    tables = tuple(
        _compared(record, predicted.get(record.id), teds)
        for record in progress(true_records.values(), "compare", len(true_records))
    )
    used = {record.id for record in predicted.values()}
    return Comparison(
        tables,
        total([table.scores for table in tables]),
        tuple(record_id for record_id in predictions if record_id not in used),
        signature(teds),
        tuple(record_id for record_id in true_records if record_id not in predicted),
    )


def _compared(truth: Record, predicted: Record | None, teds: TedsMode) -> ComparedTable:
    true_table = _true_table(truth)
    parsed = record_answer(predicted) if predicted else Parsed(error="not in the predictions file")
    table, extras = main_table(parsed.tables)
    html = None
    if teds == "pubtabnet":
        html = written_html(true_table, truth.text), written_html(table, parsed.raw)
    try:
        scores = score_table(true_table, table, extras, html)
    except TooLargeError as error:
        return ComparedTable(truth.written_id, score_table(true_table, NO_TABLE), str(error))
    return ComparedTable(truth.written_id, scores, parsed.error)


def _true_table(record: Record) -> Table:
    try:
        tables = record.tables()
    except HwpgtError as error:
        raise HwpgtError(f"{record.place}: {error}") from error
    if len(tables) != 1:
        raise HwpgtError(
            f"{record.place}: the truth of {record.id!r} should be one table, not {len(tables)}."
        )
    return tables[0]
