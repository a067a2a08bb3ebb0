"""The text that paragraphs print."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hwpgt.hwp.document import Drawing, Equation, NativeCell, NativeTable, Paragraph, Run
from hwpgt.table import Cell, Table

_UNKNOWN_CHARACTER = re.compile("[\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff]")


class CellText(NamedTuple):
    """See `table.Cell` for the fields."""

    text: str
    superscripts: tuple[tuple[int, int], ...] = ()
    flags: tuple[str, ...] = ()


def printed_runs(paragraphs: Iterable[Paragraph]) -> list[Run]:
    """Flat text: a marker is followed by a space, and objects are left out."""
    runs: list[Run] = []
    for index, paragraph in enumerate(paragraphs):
        if index:
            runs.append(Run("\n", paragraph.end_style))
        if paragraph.marker:
            runs += paragraph.marker, Run(" ", paragraph.marker.style)
        runs += (item for item in paragraph.items if isinstance(item, Run))
    return runs


def paragraphs_text(paragraphs: Sequence[Paragraph]) -> CellText:
    """The printed runs as one string, without the whitespace around it."""
    runs = printed_runs(paragraphs)
    padded = "".join(run.text for run in runs)
    flags = set(_object_flags(paragraphs))
    if _UNKNOWN_CHARACTER.search(padded) or any(run.stand_in for run in runs):
        flags.add("symbol")
    trimmed = len(padded) - len(padded.lstrip())
    return CellText(padded.strip(), _superscripts(runs, -trimmed), tuple(sorted(flags)))


def cell_text(cell: NativeCell) -> CellText:
    return paragraphs_text(cell.paragraphs)


def native_grid(table: NativeTable) -> Table:
    return Table(table.n_rows, table.n_cols, tuple(map(_grid_cell, table.cells)))


def _grid_cell(cell: NativeCell) -> Cell:
    text, superscripts, flags = cell_text(cell)
    return Cell(
        cell.row, cell.col, cell.row_span, cell.col_span, text, superscripts, cell.header, flags
    )


def _superscripts(runs: Iterable[Run], position: int) -> tuple[tuple[int, int], ...]:
    ranges: list[tuple[int, int]] = []
    for run in runs:
        if run.style.superscript and (ink := run.text.strip()):
            start = position + run.text.index(ink)
            end = start + len(ink)
            if ranges and ranges[-1][1] == start:
                start = ranges.pop()[0]
            ranges.append((start, end))
        position += len(run.text)
    return tuple(ranges)


def _object_flags(paragraphs: Iterable[Paragraph]) -> Iterator[str]:
    for paragraph in paragraphs:
        for item in paragraph.items:
            if isinstance(item, NativeTable):
                yield "table"
            elif isinstance(item, Equation):
                yield "equation"
            elif isinstance(item, Drawing):
                kinds = {shape.kind for shape in item.shapes}
                yield "picture" if kinds == {"picture"} else "drawing"
