"""Records: each value of a table as plain text, with its headers, keys and unit."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hwpgt.entities import HEADER, NAMING_KINDS, OTHER, Entity, Extraction, Fact, facts_of
from hwpgt.formats.csv import inert
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.korean.units import (
    choose_unit,
    corner_unit,
    has_own_unit,
    is_amount_unit,
    names_a_rate,
    unit_of_header,
    unit_of_line,
)
from hwpgt.korean.values import value_of
from hwpgt.table import Box, Cell

CSV_COLUMNS = (
    "path",
    "page",
    "table",
    "value",
    "row_headers",
    "column_headers",
    "keys",
    "unit",
    "label",
)
CSV_SEPARATOR = " > "


@dataclass(frozen=True, slots=True)
class Record:
    value: str
    row_headers: tuple[str, ...]
    column_headers: tuple[str, ...]
    keys: tuple[str, ...]
    """All three run from the outermost to the nearest."""
    unit: str | None
    """The unit is as printed. Only a numeric value that does not spell its own has one."""
    label: str | None
    """This is the value's class, which says more if the model has the user's own classes."""
    page: int
    table: int
    """Both count from 0, the tables within their page."""
    box: Box


def records_of(extraction: Extraction, text_above: str, page: int, table: int) -> list[Record]:
    """Return a record for each value. `text_above`, just over the table, may give a unit."""
    naming = {link.target for link in extraction.links if link.kind in NAMING_KINDS}
    # A header that names no value is the corner, where the table's unit is often written.
    asides = [
        (each.box.y0, _text(each))
        for index, each in enumerate(extraction.entities)
        if each.label == OTHER
        or (each.label == HEADER and index not in naming and corner_unit(each.text))
    ]
    lines = [(-math.inf, text_above), *sorted(asides)]
    units = [(top, unit) for top, text in lines if (unit := unit_of_line(text))]
    facts = _in_reading_order(facts_of(extraction))
    has_rates = any(map(_is_rate, facts))
    return [
        Record(
            _text(fact.value),
            tuple(map(_name, fact.row_headers)),
            tuple(map(_name, fact.column_headers)),
            tuple(map(_name, fact.keys)),
            _unit(fact, _unit_over(fact, units), has_rates),
            fact.value.label,
            page,
            table,
            Box(*(round(side, 1) for side in fact.value.box)),
        )
        for fact in facts
    ]


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows([inert(str(field)) for field in row] for row in rows)
    return out.getvalue()


def csv_row(path: str, record: Record) -> Sequence[object]:
    """Return the record's fields in the order of CSV_COLUMNS."""
    names = map(CSV_SEPARATOR.join, (record.row_headers, record.column_headers, record.keys))
    where = (path, record.page, record.table)
    return (*where, record.value, *names, record.unit or "", record.label or "")


def _in_reading_order(facts: Iterable[Fact]) -> list[Fact]:
    rows: list[list[Fact]] = []
    for fact in sorted(facts, key=lambda fact: fact.value.box.centre[1]):
        if rows and fact.value.box.y0 < rows[-1][0].value.box.centre[1]:
            rows[-1].append(fact)
        else:
            rows.append([fact])
    return [fact for row in rows for fact in sorted(row, key=lambda fact: fact.value.box.x0)]


def _text(entity: Entity) -> str:
    return with_raised_characters(entity.text, entity.superscripts)


def _name(entity: Entity) -> str:
    """Return the text on one line. A line break matters only in a value, between numbers."""
    return " ".join(_text(entity).split())


def _unit_over(fact: Fact, units: Sequence[tuple[float, str]]) -> str | None:
    """Each part of a table may have its own unit line. A lone one may also be at the foot."""
    above = [unit for top, unit in units if top < fact.value.box.y1]
    return above[-1] if above else units[0][1] if len(units) == 1 else None


def _unit(fact: Fact, table_unit: str | None, has_rates: bool) -> str | None:
    """Return the unit of the nearest header that states one, or else the table's."""
    value = value_of(Cell(0, 0, text=fact.value.text, superscripts=fact.value.superscripts))
    if not value.is_numeric or has_own_unit(value.bare):
        return None
    is_rate = _is_rate(fact)
    for name in (*fact.column_headers[::-1], *fact.row_headers[::-1], *fact.keys[::-1]):
        unit = unit_of_header(_text(name))
        # The growth rate of `매출액(억원)` is not in 억원.
        if unit and (not is_rate or names_a_rate(name.text) or not is_amount_unit(unit)):
            return unit
    if not table_unit or (is_rate and is_amount_unit(table_unit)):
        return None
    # Only where headers say which values are rates can one of two units be chosen.
    return choose_unit(table_unit, fact.value.text, is_rate) if has_rates else table_unit


def _is_rate(fact: Fact) -> bool:
    """A rate's header may also stand over the amounts that it is worked out from."""
    names = (*fact.column_headers, *fact.row_headers, *fact.keys)
    return "," not in fact.value.text and any(names_a_rate(name.text) for name in names)
