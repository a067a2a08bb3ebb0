"""The rules on a parser's grid: from a table and the looks of its cells to roles and records.

Nothing here needs the image, so the table may have been joined from the parts on several pages.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any

from PIL import Image

from hwpgt.entities import Reading
from hwpgt.extraction.looks import MeasuredLook, measure_looks
from hwpgt.extraction.records import Record, records_of
from hwpgt.extraction.rules import entities_of, guess_reading, read_table
from hwpgt.extraction.straightening import straightened
from hwpgt.table import Box, Table, Word
from hwpgt.truth.kind import Look

UNDECIDED = "layout_unclear"
"""This is the doubt of every record of a table that fits no reading well."""
MIN_RULED_SHARE = 0.9


def read_parsed(
    table: Table, looks: Sequence[MeasuredLook], *, is_continued: bool = False
) -> Reading:
    """Read a table as the truth is read, but give the best guess where that would give up.

    `is_continued` says that its first row is on an earlier page. For the entities and links, pass
    the reading and the table's words to `rules.entities_of`.
    """
    laid_out, words = straightened(table, looks)
    inner = [look.ruled.top for cell, look in zip(table.cells, looks, strict=True) if cell.row]
    is_ruled = sum(inner) >= MIN_RULED_SHARE * len(inner)
    reading = guess_reading(
        laid_out, words, _as_in_truth(looks), is_ruled=is_ruled, is_continued=is_continued
    )
    pairs = zip(table.cells, reading.table.cells, strict=True)
    cells = tuple(replace(cell, role=read.role) for cell, read in pairs)
    return replace(reading, table=replace(table, cells=cells))


def table_records(
    table: Table,
    looks: Sequence[MeasuredLook],
    text_above: str = "",
    page: int = 0,
    number: int = 0,
    *,
    is_continued: bool = False,
    reading: Reading | None = None,
) -> list[Record]:
    """Return a record for each value. `text_above`, just over the table, may give title and unit.

    `page` and `number` only say where the table is. A model's `reading` replaces the rules'.
    """
    reading = reading or read_parsed(table, looks, is_continued=is_continued)
    _, words = straightened(table, looks)
    extraction = entities_of(reading, words)
    indices = [words[entity.words[0]].cell for entity in extraction.entities]
    cells = [reading.table.cells[index] for index in indices]
    shown = {}
    for cell, index in zip(cells, indices, strict=True):
        if cell.box:
            ink = Box.around(looks[index].words or [cell.box.moved(-cell.box.x0, -cell.box.y0)])
            shown[cell.row, cell.col] = Box(*(round(s, 1) for s in ink.moved(*cell.box[:2])))
    doubts = (UNDECIDED,) if reading.undecided else ()
    records = records_of(extraction, text_above, page, number, cells=cells, doubts=doubts)
    return [replace(r, box=shown[r.cell]) if r.cell in shown else r for r in records]


def relabelled(row: Mapping[str, Any], measured: Sequence[MeasuredLook] = ()) -> dict[str, Any]:
    """Return a row of `tables/` with the roles, entities and links that today's rules give it.

    The row does not keep the document's styles, so the looks are measured from its image, unless
    they are given. They may differ slightly from those that a new build would use.
    """
    table = Table.from_dict(row)
    words = [Word(word["text"], Box(*word["box"]), word["cell"]) for word in row["words"] or ()]
    if not words:
        return dict(row)
    measured = measured or measure_looks(Image.open(BytesIO(row["image"]["bytes"])), table, words)
    reading = read_table(
        table,
        words,
        _as_in_truth(measured),
        kind=row["kind"],
        ruling=row["ruling"],
        is_continued=row["fragment"] > 0,
    )
    extraction = entities_of(reading, words)
    return {
        **row,
        **reading.table.to_dict(),
        **extraction.to_dict(),
        "undecided": reading.undecided,
    }


def _as_in_truth(looks: Iterable[MeasuredLook]) -> list[Look]:
    return [Look(look.fill, look.bold, size_pt=look.size * Look().size_pt) for look in looks]
