"""The decisions in workbooks that `hwpgt review` wrote. One unusable sheet stops them all.

A sheet's key names its table, and has hashes of how that table stood and of what the sheet showed.
They tell an untouched sheet from an edited one, and a stale one from either.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hwpgt.dataset.checks import listed
from hwpgt.dataset.reviews.decisions import Decisions
from hwpgt.dataset.reviews.log import Decision, grid_json, read_log
from hwpgt.dataset.reviews.subjects import Subject, read_subjects
from hwpgt.dataset.store import Dataset, stable_id, stable_id_of
from hwpgt.errors import HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.formats.review_answers import FilledSheet, SheetError, read_review_workbook
from hwpgt.formats.review_sheets import APPROVED, EXCLUDED, KEY
from hwpgt.formats.sheet_text import tidied, written_runs
from hwpgt.table import Table

_KEY = re.compile(r"(?P<table_id>[0-9a-f]{20})-(?P<standing>[0-9a-f]{8})-(?P<shown>[0-9a-f]{8})")


def sheet_key(subject: Subject) -> str:
    return f"{subject.built['table_id']}-{_standing(subject)}-{_look(subject.table)}"


def _standing(subject: Subject) -> str:
    """A table may come to stand as it once did, and a new sheet must not pass for the old one."""
    return stable_id(grid_json(subject.table), subject.state, subject.n_decisions)[:8]


def _look(table: Table) -> str:
    cells = (
        (c.row, c.col, c.row_span, c.col_span, tidied(written_runs(c))[0]) for c in table.cells
    )
    return stable_id_of(cells)[:8]


def _check_is_meant(grid: Table, shown: Table) -> None:
    """Refuse the changes that come about by accident, in a sheet that has not been approved."""
    if _has_merges(shown) and not _has_merges(grid):
        raise SheetError(
            "all its merged cells have gone, as when only values are pasted or saved. Merge them "
            f"again, or choose {APPROVED} if the picture has none."
        )
    if _count_blank_tracks(grid) > _count_blank_tracks(shown):
        raise SheetError(
            f"it has a new blank row or column. Delete that, or choose {APPROVED} if the picture "
            "shows it."
        )


def _has_merges(table: Table) -> bool:
    return len(table.cells) < table.n_rows * table.n_cols


def _count_blank_tracks(table: Table) -> int:
    written = [cell for cell in table.cells if cell.text]
    rows, cols = {r for c in written for r in c.rows}, {col for c in written for col in c.cols}
    return table.n_rows - len(rows) + table.n_cols - len(cols)


@dataclass(slots=True)
class Returned:
    """What came back in some workbooks."""

    decisions: dict[str, Decision] = field(default_factory=dict)
    unapproved: list[str] = field(default_factory=list)
    """These sheets have an edited table that is no truth, and no decision."""


def read_workbooks(paths: Sequence[Path]) -> list[tuple[Path, FilledSheet]]:
    books = progress(paths, "reading", len(paths))
    return [(path, sheet) for path in books for sheet in read_review_workbook(path)]


def decisions_in(
    store: Dataset, sheets: Sequence[tuple[Path, FilledSheet]], named: Collection[Path]
) -> Returned:
    """Raises HwpgtError, naming each sheet that cannot be used.

    What was undone is taken again only from a workbook that is `named`, and not found in a folder.
    """
    keys = {key["table_id"] for _, sheet in sheets if (key := _KEY.fullmatch(sheet.key))}
    subjects, log = read_subjects(store, keys), read_log(store)
    if keys and not subjects and keys.isdisjoint(each.table_id for each in log):
        raise HwpgtError(
            f"{store.root} has none of the tables in {sheets[0][0]}. Import the workbook into the "
            "dataset that it was made from."
        )
    reader = _Reader(subjects, log, named)
    faults = []
    for path, sheet in progress(sheets, "importing", len(sheets)):
        try:
            reader.add(path, sheet)
        except SheetError as error:
            faults.append(f"{path}, sheet {sheet.name!r}: {error}")
    if faults:
        raise HwpgtError("\n".join(["nothing was imported. Mend these sheets:", *listed(faults)]))
    return reader.returned


class _Reader:
    def __init__(
        self, subjects: dict[str, Subject], log: Sequence[Decision], named: Collection[Path]
    ) -> None:
        self._subjects, self._named = subjects, named
        self._taken = {decision.sheet for decision in Decisions(log).not_undone}
        self._ever_taken = {(decision.file, decision.sheet) for decision in log}
        self.returned = Returned()

    def add(self, path: Path, sheet: FilledSheet) -> None:
        if not (key := _KEY.fullmatch(sheet.key)):
            raise SheetError(f"its {KEY} has been changed. Undo that, or delete the sheet.")
        subject, choice = self._subjects.get(key["table_id"]), sheet.choice
        grid = None if choice == "excluded" else sheet.grid(subject.table if subject else None)
        current = subject if subject and _standing(subject) == key["standing"] else None
        if grid and not choice:
            is_untouched = _look(grid) == key["shown"]
            # That hash overlooks a superscript run, which only the label itself can show.
            if is_untouched and (not current or grid_json(grid) == grid_json(current.table)):
                return
            if current and not current.is_truth:
                self.returned.unapproved.append(f"{path}, sheet {sheet.name!r}")
                return
            if current:
                _check_is_meant(grid, current.table)
        answer, file = stable_id(key[0], grid and _look(grid)), str(path.absolute())
        if answer in self._taken or (
            (file, answer) in self._ever_taken and path not in self._named
        ):
            return
        if not subject:
            raise SheetError(
                "the dataset does not have its table. It was made from another dataset, or its "
                "document has changed or gone since. Delete the sheet."
            )
        if grid and subject.state == "draft" and not any(cell.text for cell in grid.cells):
            raise SheetError(f"its grid is blank. Type the table in, or choose {EXCLUDED}.")
        decision = subject.decision(grid, file)
        if decision and not current:
            raise SheetError(
                "it is stale, as its table has been reviewed or rebuilt since it was written. "
                f"Delete the sheet, and get a new one from `hwpgt review` with --table "
                f"{key['table_id']}. Or take back the other decision with --undo."
            )
        if decision:
            self._take(replace(decision, sheet=answer, note=sheet.note))

    def _take(self, decision: Decision) -> None:
        other = self.returned.decisions.setdefault(decision.table_id, decision)
        if other.grid != decision.grid:
            raise SheetError(
                f"another sheet of {other.file} says otherwise about the same table. Delete one."
            )
