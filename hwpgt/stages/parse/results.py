"""What `hwpgt parse` gives for a file: each page's answer, and the whole tables made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from hwpgt.postprocess.doubts import in_words
from hwpgt.postprocess.joining import Fragment, Joined, Piece, join_fragments
from hwpgt.postprocess.surroundings import Caption, caption_of
from hwpgt.postprocess.totals import with_totals_checked
from hwpgt.stages.parse.pages import UprightTable
from hwpgt.table import Parsed, Table


class Place(NamedTuple):
    page: int
    table: int
    """Both count from 0, the tables within their page."""


@dataclass(frozen=True, slots=True)
class WholeTable(Table):
    """A table with all its pages. Its `box` and `rotation` are those of the first."""

    title: str | None = None
    unit: str | None = None
    """Both are as printed just above the table."""
    fragments: tuple[Place, ...] = ()
    pieces: tuple[tuple[Piece, ...], ...] = ()
    """For each cell, the fragments' cells that it was made of. It has the first one's box."""

    @property
    def pages_in_words(self) -> str:
        first, last = self.fragments[0].page + 1, self.fragments[-1].page + 1
        return f"page {first}" if first == last else f"pages {first}–{last}"

    def place_of(self, cell: int) -> Place:
        return self.fragments[self.pieces[cell][0].fragment]


@dataclass(frozen=True, slots=True)
class ParsedFile:
    path: str
    tables: tuple[WholeTable, ...]
    pages: tuple[Parsed, ...]
    """An answer for each page, with its tables not yet joined; most image files have one."""
    warnings: tuple[str, ...]
    """Everything that failed, was skipped or is in doubt, other than single cells."""
    reason: str | None
    """The first failure, or why a file gave no table though it seemed to hold one."""
    are_pages: tuple[bool, ...] = ()
    """For each of `pages`, whether it was read as a whole page or as the crop of one table."""

    @property
    def was_read(self) -> bool:
        """Whether the parser answered for any of it, if only that it holds no table."""
        return any(page.tables or not page.error for page in self.pages)

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "status": "failed" if self.reason else "ok",
            "reason": self.reason,
            "warnings": list(self.warnings),
            "tables": list(map(self._table_dict, self.tables)),
            "raw": next((page.raw for page in self.pages if page.error), None),
        }

    def _table_dict(self, table: WholeTable) -> dict[str, Any]:
        cells = [
            cell.to_dict()
            | {
                "confidence": cell.confidence,
                "doubtful": cell.doubtful,
                "doubts": list(cell.doubts),
                "check": in_words(cell.doubts) or None,
                "page": table.place_of(index).page,
            }
            for index, cell in enumerate(table.cells)
        ]
        cell_of = {piece: index for index, own in enumerate(table.pieces) for piece in own}
        fragments, words = [], []
        for number, (page, index) in enumerate(table.fragments):
            part = self.pages[page].tables[index]
            fragments.append({"page": page, "box": part.box, "rotation": part.rotation})
            words += [
                {
                    "text": w.text,
                    "box": w.box,
                    "confidence": w.confidence,
                    "cell": cell,
                    "page": page,
                }
                for w in self.pages[page].words
                if w.table == index and (cell := cell_of.get(Piece(number, w.cell))) is not None
            ]
        return {
            "n_rows": table.n_rows,
            "n_cols": table.n_cols,
            "cells": cells,
            **fragments[0],
            "words": words,
            "title": table.title,
            "unit": table.unit,
            "fragments": fragments,
        }


def whole_tables(
    pages: Sequence[Parsed], upright: Sequence[Sequence[UprightTable]], join: bool
) -> tuple[WholeTable, ...]:
    """Join the tables that run over pages, if `join` says so, and check their totals."""
    places = [Place(page, n) for page, tables in enumerate(upright) for n in range(len(tables))]
    parts = [upright[page][index] for page, index in places]
    fragments = [
        Fragment(part.table, place.page, part.surroundings, [look.fill for look in part.looks])
        for place, part in zip(places, parts, strict=True)
    ]
    joined: list[Joined] = []
    # The frames of a TIFF that are no pages each hold a table of their own.
    for are_pages, run in groupby(range(len(parts)), lambda n: bool(parts[n].surroundings)):
        indices = list(run)
        if join and are_pages:
            for each in join_fragments([fragments[n] for n in indices]):
                joined.append(replace(each, fragments=tuple(indices[n] for n in each.fragments)))
        else:
            joined += [Joined.alone(n, fragments[n]) for n in indices]
    found = []
    for each in joined:
        own = tuple(places[index] for index in each.fragments)
        sources = [pages[page].tables[index] for page, index in own]
        cells = tuple(
            replace(cell, box=sources[first.fragment].cells[first.cell].box)
            for cell, (first, *_) in zip(each.table.cells, each.pieces, strict=True)
        )
        confirmed = {
            index
            for index, (first, *_) in enumerate(each.pieces)
            if first.cell in parts[each.fragments[first.fragment]].confirmed
        }
        table = with_totals_checked(replace(each.table, cells=cells), confirmed)
        top = parts[each.fragments[0]]
        box, around = top.table.box, top.surroundings
        caption = caption_of(box, around) if box and around else Caption()
        shape = table.n_rows, table.n_cols, table.cells, sources[0].box, table.rotation
        found.append(WholeTable(*shape, *caption, own, each.pieces))
    return tuple(found)
