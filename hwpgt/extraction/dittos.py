"""Ditto marks: a cell that holds only `〃` says what the one above it says."""

from collections.abc import Sequence
from dataclasses import replace

from hwpgt.entities import Extraction
from hwpgt.table import Cell

# Authors type any double quote for it. 상동 is left alone, since it is also a place.
_MARKS = frozenset(("〃", '"', "″", "“", "”", "''", "＂"))


def spelt_out(extraction: Extraction, cells: Sequence[Cell]) -> tuple[Extraction, list[Cell]]:
    """Give each mark the text that it stands for, and its cell the doubts of that text.

    `cells` has the cell of each entity. A mark stays if the cell above is blank or has another
    role, as its column's header does.
    """
    entities, cells = list(extraction.entities), list(cells)
    ending: dict[tuple[int, int], int] = {}
    for index, cell in sorted(enumerate(cells), key=lambda each: each[1].row):
        mark, above = entities[index], ending.get((cell.row, cell.col))
        if mark.text.strip() in _MARKS and above is not None and cells[above].role == cell.role:
            meant = entities[above]
            entities[index] = replace(mark, text=meant.text, superscripts=meant.superscripts)
            cells[index] = _as_sure_as(cell, cells[above])
        ending[cell.row + cell.row_span, cell.col] = index
    return replace(extraction, entities=tuple(entities)), cells


def _as_sure_as(cell: Cell, meant: Cell) -> Cell:
    judged = [each.confidence for each in (cell, meant) if each.confidence is not None]
    doubts = tuple(dict.fromkeys((*cell.doubts, *meant.doubts)))
    return replace(cell, confidence=min(judged, default=None), doubts=doubts)
