"""Imported labels whose image the dataset already shows. They correct that table's label.

A label names the table by the image's bytes, or by the table's id, which an export gives as the
file's name. An image that was itself imported is none of these: it just gets its new label.
"""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from hwpgt.dataset.inventory import file_sha256
from hwpgt.dataset.reviews.decisions import Decisions
from hwpgt.dataset.reviews.log import Decision, grid_from_json, grid_json, read_log
from hwpgt.dataset.reviews.subjects import Subject, image_digests, read_subjects
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError
from hwpgt.formats.images import read_pages
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.stages.import_labels.find import Labelled, WrittenLabel
from hwpgt.stages.import_labels.validate import read_label
from hwpgt.table import Cell, Table

MAX_MEAN_DIFFERENCE_LEVEL = 3
"""A copy of an image differs by no more, even as a JPEG."""
_REPLACED = (
    "replaced_label: a later review replaced this very label. Export again, or take that review "
    "back with `hwpgt review --undo {}`"
)


@dataclass(slots=True)
class Corrections:
    sources: set[str] = field(default_factory=set)
    """These are the paths of the images that the dataset already shows."""
    decisions: list[Decision] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)
    rejected: dict[str, str] = field(default_factory=dict)
    """This has the reason for each of those whose label cannot be used."""


def find_corrections(store: Dataset, found: Iterable[Labelled]) -> Corrections:
    named = _named_tables(image_digests(store), found)
    subjects = read_subjects(store, {table_id for _, ids, _ in named for table_id in ids})
    corrections = Corrections()
    grids: dict[str, dict[str, tuple[Labelled, Table]]] = defaultdict(dict)
    for labelled, ids, is_certain in named:
        if not (is_certain or _shows(labelled, subjects[ids[0]])):
            continue
        corrections.sources.add(labelled.source)
        try:
            tables = [read_label(form).table for form in _forms(labelled.label)]
        except DocumentError as error:
            corrections.rejected[labelled.source] = str(error)
            continue
        for table_id in ids:
            forms = [_in_own_spelling(table, subjects[table_id].table) for table in tables]
            for grid in [form for form in forms if _is_news(form, subjects[table_id])] or forms[:1]:
                grids[table_id][grid_json(grid)] = labelled, grid
    decisions = Decisions(read_log(store))
    for table_id, given in grids.items():
        subject, ((labelled, grid), *others) = subjects[table_id], given.values()
        if others:
            reason = "conflicting_labels: the same image has two different labels"
            corrections.rejected |= {each.source: reason for each, _ in given.values()}
        elif not _is_news(grid, subject):
            continue
        elif any(_is_label_of(grid, each) for each in decisions.history(subject.built)):
            corrections.rejected[labelled.source] = _REPLACED.format(table_id)
        elif decision := subject.decision(grid, labelled.file):
            corrections.decisions.append(decision)
            corrections.changed.add(labelled.source)
    return corrections


def _forms(label: WrittenLabel) -> list[WrittenLabel]:
    """A line of an OTSL export has the table as HTML too, and either may have been edited."""
    if isinstance(label, Mapping) and label.get("otsl") and label.get("html"):
        return [{key: label[key]} for key in ("html", "otsl")]
    return [label]


def _named_tables(
    digests: Mapping[str, str], found: Iterable[Labelled]
) -> list[tuple[Labelled, Sequence[str], bool]]:
    """Give each label that may be of a known table, its ids, and whether that is certain."""
    ids_of = defaultdict(list)
    for table_id, known in digests.items():
        ids_of[known].append(table_id)
    named: list[tuple[Labelled, Sequence[str], bool]] = []
    for labelled in found if digests else ():
        if isinstance(labelled.label, DocumentError):
            continue
        fields = labelled.label if isinstance(labelled.label, Mapping) else {}
        names = (fields.get("table_id"), fields.get("id"), labelled.image.stem)
        own = next(([name] for name in names if isinstance(name, str) and name in digests), [])
        digest = None
        with suppress(OSError):
            digest = file_sha256(labelled.image)
        if ids := own or ids_of.get(digest or "", []):
            named.append((labelled, ids, digest in (None, digests[ids[0]])))
    return named


def _shows(labelled: Labelled, subject: Subject) -> bool:
    """An altered copy may have kept its name, and is then an image of its own."""
    stored = Image.open(io.BytesIO(subject.built["image"]["bytes"])).convert("RGB")
    with suppress(DocumentError):
        given = next(read_pages(labelled.image))
        if given.size == stored.size:
            difference = np.abs(np.asarray(given, np.int16) - np.asarray(stored))
            return bool(difference.mean() <= MAX_MEAN_DIFFERENCE_LEVEL)
    return False


def _is_news(grid: Table, subject: Subject) -> bool:
    """An export that is imported unedited neither approves a table nor undoes a later review."""
    return not any(_spells(grid, each) for each in (Table.from_dict(subject.built), subject.table))


def _is_label_of(grid: Table, decision: Decision) -> bool:
    return decision.grid is not None and _spells(grid, grid_from_json(decision.grid))


def _spells(given: Table, known: Table) -> bool:
    return grid_json(_in_own_spelling(given, known)) == grid_json(known)


def _in_own_spelling(given: Table, known: Table) -> Table:
    """Give back the line breaks, superscripts and signs that a format could not hold."""

    def spelling(cell: Cell) -> tuple[str, ...]:
        # OTSL cannot hold a plain `<`.
        text = with_raised_characters(cell.text, cell.superscripts).replace("＜", "<")
        return tuple(text.split())

    anywhere = {spelling(cell): cell for cell in known.cells}
    in_place = {(cell.row, cell.col, spelling(cell)): cell for cell in known.cells}
    cells = []
    for cell in given.cells:
        old = in_place.get((cell.row, cell.col, spelling(cell))) or anywhere.get(spelling(cell))
        own = old if old and cell.text.count("\n") <= old.text.count("\n") else cell
        cells.append(replace(cell, text=own.text, superscripts=own.superscripts))
    return replace(given, cells=tuple(cells))
