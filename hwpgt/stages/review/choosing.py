"""Choosing the tables to review: by id, by filter, by a run's disagreement, or at random."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from hwpgt.dataset.reviews.subjects import State, list_subjects
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import EVERYTHING, Selection
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import ORIGINAL, Dataset, stable_id
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.formats import KINDS
from hwpgt.formats.typed_cells import text_of
from hwpgt.korean.folding import fold
from hwpgt.stages.score import current_summary
from hwpgt.table import UNSCORED_KINDS

_OPEN_STATES = ("draft", "unreviewed")


@dataclass(frozen=True, slots=True)
class Filters:
    tables: Sequence[str] = ()
    states: Sequence[str] = ()
    selection: Selection = EVERYTHING
    kinds: Sequence[str] = ()
    source: str | None = None
    """This is a part of the document's path."""
    images: Collection[str] | None = None
    """These are the `sha256` of some drafts."""

    def __post_init__(self) -> None:
        for state in self.states:
            check_choice("state", state, get_args(State))
        for kind in self.kinds:
            check_choice("kind", kind, KINDS)

    def holds(self, row: Row) -> bool:
        if self.tables:
            return row["table_id"] in self.tables
        # A draft's kind is only as good as its grid.
        is_usual_kind = row["kind"] not in UNSCORED_KINDS or row["state"] == "draft"
        return (
            row["state"] in (self.states or _OPEN_STATES)
            and self.selection.holds(row)
            and (row["kind"] in self.kinds if self.kinds else is_usual_kind)
            and (not self.source or _folded(self.source) in _folded(row["source"]))
            and (self.images is None or row["sha256"] in self.images)
        )


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def choose(dataset: Dataset, filters: Filters, run: Run | None, seed: int) -> list[str]:
    """Return the ids of the tables that pass, those to look at first at the front."""
    rows = list(list_subjects(dataset))
    for column, values in (filters.selection.filters() | {"table_id": filters.tables}).items():
        if absent := sorted(set(values) - {row[column] for row in rows}):
            raise HwpgtError(f"{dataset.root} has no table whose {column} is {absent[0]!r}.")
    if not filters.selection.variants:
        # A decision about an original reaches its variants, and not the other way round.
        variants = run.info().selection.variants if run else ()
        selection = replace(filters.selection, variants=variants or (ORIGINAL,))
        filters = replace(filters, selection=selection)
    passing = list(filter(filters.holds, rows))
    if run and not filters.tables:
        ranks = _disagreements(dataset, run)
        return sorted({row["table_id"] for row in passing} & ranks.keys(), key=ranks.__getitem__)
    drafts = sorted((row["source"], row["table_id"]) for row in passing if row["state"] == "draft")
    others = (row["table_id"] for row in passing if row["state"] != "draft")
    return [*(i for _, i in drafts), *sorted(others, key=lambda i: stable_id(seed, i))]


def _disagreements(dataset: Dataset, run: Run) -> dict[str, tuple[int, int, str]]:
    """Rank the tables that the parser read otherwise, by wrong numbers and then wrong cells."""
    with run.locked():
        if current_summary(dataset, run).grid != "canonical":
            raise HwpgtError(f"Run {run.name} is scored on native grids. `hwpgt score` it again.")
        return {
            pair.table_id: (s.numeric_matched - s.numeric_cells, -len(s.wrong_cells), pair.table_id)
            for pair in run.scored()
            if pair.status in ("predicted", "missed")
            for s in [pair.scores]
            if s.wrong_cells or not s.exact_structure
        }


def parser_readings(run: Run, table_ids: Collection[str]) -> dict[str, dict[tuple[int, int], str]]:
    """For each table, what the parser has in the cells on which it disagrees."""
    readings = {}
    for pair in run.pairs(set(table_ids)):
        if pair.status == "predicted":
            texts = {(cell.row, cell.col): text_of(cell) for cell in pair.prediction.cells}
            wrong = {(row, col) for row, col, _ in pair.scores.wrong_cells}
            if not pair.scores.exact_structure:
                # One row too many puts every later cell in the wrong place, and says nothing of it.
                read = {fold(text) for text in texts.values()} | {""}
                wrong &= {(c.row, c.col) for c in pair.truth.cells if fold(text_of(c)) not in read}
                texts = {}
            readings[pair.table_id] = {place: texts.get(place, "") for place in wrong}
    return readings
