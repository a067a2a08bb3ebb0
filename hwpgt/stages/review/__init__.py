"""`hwpgt review`: workbooks in which a reviewer checks labels, and undoing what came back.

`drafts` has a parser label scans that have no source, and `choosing` picks the tables. The
workbooks come back through `hwpgt import`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePath
from statistics import median
from typing import Any

from PIL.Image import Image

from hwpgt.dataset.leftovers import erase_decisions
from hwpgt.dataset.repair import changing
from hwpgt.dataset.reviews.decisions import Decisions
from hwpgt.dataset.reviews.log import Decision, read_log
from hwpgt.dataset.reviews.subjects import Subject, read_subjects
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection, names, now
from hwpgt.dataset.shards import atomic_file
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.errors import HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.formats.review_sheets import ReviewSheet, write_review_workbook
from hwpgt.parsers.base import Parser
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions
from hwpgt.paths import Paths, path_list
from hwpgt.stages.import_labels import take_decisions
from hwpgt.stages.import_labels.workbooks import sheet_key
from hwpgt.stages.review.choosing import Filters, choose, parser_readings

DEFAULT_LIMIT = 100
SHEETS_PER_WORKBOOK = 50
WORKBOOKS = "workbooks"
_NUMBERED = re.compile(r"review-([0-9]+)\.xlsx")


@dataclass(frozen=True, slots=True)
class ReviewSummary:
    dataset: str
    workbooks: list[str]
    tables: int
    """This many are in the workbooks."""
    matching: int
    """This many could have been chosen."""
    drafted: int = 0
    warnings: list[str] = field(default_factory=list)
    """These are about the scans: what could not be read, and where no table was found."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def review(
    dataset: str | Path,
    scans: Paths = (),
    *,
    output: str | Path | None = None,
    run: str | None = None,
    tables: Sequence[str] = (),
    states: Sequence[str] = (),
    origins: Sequence[str] = (),
    splits: Sequence[str] = (),
    variants: Sequence[str] = (),
    kinds: Sequence[str] = (),
    source: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    parser: str | Parser | Callable[[Image], object] = DEFAULT_PARSER,
    page: bool = False,
    options: ParserOptions = DEFAULT_OPTIONS,
) -> ReviewSummary:
    """Write workbooks of tables to check, in the folder or the .xlsx file `output`.

    With `scans`, the parser drafts their labels into the dataset, which is made if need be, and
    one of `splits` says where they go. Otherwise the tables are those with the ids in `tables`,
    or those that pass the filters: a run's worst disagreements, or else a random sample.
    """
    selection = Selection(origins, splits, variants)
    filters = Filters(names(tables), names(states), selection, names(kinds), source)
    target = Path(output) if output else Path(dataset, WORKBOOKS)
    if _is_one_file(target) and target.exists():
        raise HwpgtError(f"{target} exists, and may hold a reviewer's work. Name another file.")
    if limit is not None and limit < 1:
        raise HwpgtError("The limit must be 1 or more.")
    n_drafted, warnings = 0, list[str]()
    if paths := path_list(scans):
        if run or filters != Filters(selection=Selection(splits=selection.splits[:1])):
            raise HwpgtError("Scans go with no run and no filter, only with one split for them.")
        # Imported here, so that reviewing built labels does not wait for the parser.
        from hwpgt.stages.review.drafts import draft

        split = next(iter(selection.splits), None)
        n_drafted, warnings, images = draft(paths, dataset, split, parser, page, options)
        filters = Filters(states=("draft",), images=images)
    data = Dataset.open(dataset)
    judged = Run.open(data, run) if run else None
    matching = choose(data, filters, judged, seed)
    chosen = matching[: limit or (None if paths or filters.tables else DEFAULT_LIMIT)]
    readings = parser_readings(judged, chosen) if judged else {}
    workbooks = _write(data, chosen, readings, target)
    counts = len(chosen), len(matching), n_drafted
    return ReviewSummary(str(data.root), list(map(str, workbooks)), *counts, warnings)


def _is_one_file(target: Path) -> bool:
    return target.suffix.lower() == ".xlsx"


def _write(
    dataset: Dataset,
    table_ids: Sequence[str],
    readings: Mapping[str, Mapping[tuple[int, int], str]],
    target: Path,
) -> list[Path]:
    """No workbook is ever replaced, so those in a folder are numbered on from the last."""
    size = max(len(table_ids), 1) if _is_one_file(target) else SHEETS_PER_WORKBOOK
    found = (_NUMBERED.fullmatch(path.name) for path in target.glob("*"))
    last = max((int(each[1]) for each in found if each), default=0)
    paths, starts = [], range(0, len(table_ids), size)
    for number, start in enumerate(progress(starts, "writing", len(starts)), last + 1):
        ids = table_ids[start : start + size]
        if len(subjects := read_subjects(dataset, set(ids))) < len(ids):
            raise HwpgtError("The dataset changed while it was being read. Try again.")
        sheets = (_sheet(n, subjects[i], readings.get(i, {})) for n, i in enumerate(ids, start + 1))
        paths.append(target if _is_one_file(target) else target / f"review-{number:03d}.xlsx")
        with atomic_file(paths[-1]) as scratch:
            write_review_workbook(scratch, sheets)
    return paths


def _sheet(number: int, subject: Subject, readings: Mapping[tuple[int, int], str]) -> ReviewSheet:
    row = subject.built
    about = [
        PurePath(row["source"]).name,
        None if row["page"] is None else f"page {row['page'] + 1}",
        row["origin"],
        None if row["variant"] == ORIGINAL else row["variant"],
        subject.state,
    ]
    source, picture = " · ".join(filter(None, about)), row["image"]["bytes"]
    heights_px = [word["box"][3] - word["box"][1] for word in row["words"] or ()]
    key, word_px = sheet_key(subject), median(heights_px) if heights_px else None
    return ReviewSheet(f"표 {number}", key, source, subject.table, picture, word_px, readings)


def undo_review(dataset: str | Path, what: str | Sequence[str]) -> list[str]:
    """Take back each table's latest decision, and return the ids that those were about.

    `what` has tables' ids, or names of the workbooks and label files that decisions came from.
    """
    Dataset(Path(dataset)).check_exists()
    with changing(dataset) as (store, _):
        decisions = Decisions(read_log(store))
        subjects = read_subjects(store, set(names(what)))
        undone: dict[str, Decision] = {}
        for name in names(what):
            found = [
                decision
                for decision in decisions.standing.values()
                if name == decision.table_id or _is_file(name, decision.file)
            ]
            if not found and name in subjects:
                found = list(filter(None, [decisions.deciding(subjects[name].built)]))
            if not found:
                raise HwpgtError(f"No decision that stands is about, or came from, {name}.")
            if len(files := sorted({str(decision.file) for decision in found})) > 1:
                raise HwpgtError(f"{name} could be any of {', '.join(files)}. Give its path.")
            undone |= {decision.table_id: decision for decision in found}
        blank: dict[str, Any] = dict.fromkeys(("file", "sheet", "note", "grid", "replaced_html"))
        take_decisions(
            store, [replace(d, verdict="undone", time=now(), **blank) for d in undone.values()]
        )
    return list(undone)


def erase_pruned(dataset: str | Path) -> int:
    """Erase for good the decisions about documents that the dataset no longer has. Count them."""
    Dataset(Path(dataset)).check_exists()
    with changing(dataset) as (store, _):
        return erase_decisions(store)


def _is_file(name: str, file: str | None) -> bool:
    return bool(file) and (str(Path(name).absolute()) == file or name == PurePath(file or "").name)
