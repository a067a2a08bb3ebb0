"""Facts as records for other programs: plain texts, each value with its unit."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hwpgt.entities import OTHER, Entity, Extraction
from hwpgt.facts import Fact, facts_of
from hwpgt.formats.csv import inert
from hwpgt.metrics.footnotes import with_raised_characters
from hwpgt.metrics.units import SCALE_WORDS, SPELL_OUT, UNITS
from hwpgt.metrics.values import value_of
from hwpgt.table import Box, Cell
from hwpgt.truth.context import unit_line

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

_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
_UNIT_WORD = re.compile(r"(?:단\s*위|單\s*位|[Uu]nits?)\s*[:：;]?\s*(.*)")
_RATE = re.compile(r"([률율]|비중|구성비)(\(.*\))?$")
# In a header's brackets these are more often a weekday or a note than a unit.
_AMBIGUOUS_UNITS = ("일", "주", "본", "부", "표", "면", "P", "V", "W", "L")


@dataclass(frozen=True, slots=True)
class Record:
    value: str
    row_headers: tuple[str, ...]
    column_headers: tuple[str, ...]
    keys: tuple[str, ...]
    """All three run from the outermost to the nearest."""
    unit: str | None
    """As printed, for a numeric value that does not spell its own."""
    label: str | None
    """The value's class, which says more if the model has the user's own classes."""
    page: int
    table: int
    """Both count from 0, the tables within their page."""
    box: Box


def records_of(extraction: Extraction, text_above: str, page: int, table: int) -> list[Record]:
    """`text_above` is what stands just over the table, where its unit line often is."""
    asides = [entity.text for entity in extraction.entities if entity.label == OTHER]
    table_unit = next(filter(None, map(_unit_of_line, (*asides, text_above))), None)
    facts = _in_reading_order(facts_of(extraction))
    has_rates = any(map(_is_rate, facts))
    return [
        Record(
            _text(fact.value),
            tuple(map(_name, fact.row_headers)),
            tuple(map(_name, fact.column_headers)),
            tuple(map(_name, fact.keys)),
            _unit(fact, _chosen(table_unit, fact) if table_unit and has_rates else table_unit),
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
    """In the order of CSV_COLUMNS."""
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
    """On one line: only in a value does a line break mean something, between stacked numbers."""
    return " ".join(_text(entity).split())


def _unit(fact: Fact, table_unit: str | None) -> str | None:
    value = value_of(Cell(0, 0, text=fact.value.text, superscripts=fact.value.superscripts))
    if not value.is_numeric or any(char.isalpha() or char in "%₩$" for char in value.bare):
        return None
    nearest_first = (*fact.column_headers[::-1], *fact.row_headers[::-1], *fact.keys[::-1])
    return next(filter(None, (_unit_of_header(name.text) for name in nearest_first)), table_unit)


def _is_rate(fact: Fact) -> bool:
    return any(
        _RATE.search("".join(name.text.split()))
        for name in (*fact.column_headers, *fact.row_headers)
    )


def _chosen(listed: str, fact: Fact) -> str:
    """Of `백만원, %`, in a table whose headers say which values are rates."""
    units = [unit.strip() for unit in listed.split(",")]
    if len(units) != 2 or "%" not in units or "(" in fact.value.text:
        return listed
    return "%" if _is_rate(fact) else units[1 - units.index("%")]


def _unit_of_line(text: str) -> str | None:
    line = unit_line(text)
    inside = line[1:-1] if line[:1] in "(（[<〈" else line
    named = _UNIT_WORD.search(inside)
    return (named[1].strip() if named else _units_among(inside) or inside) or None


def _unit_of_header(text: str) -> str | None:
    if _UNIT_WORD.search(text) and (unit := _unit_of_line(text)):
        return unit
    return next(filter(None, map(_units_among, reversed(_BRACKETED.findall(text)))), None)


def _units_among(listed: str) -> str:
    """`%` of `전기비, %`."""
    parts = ("".join(part.split()) for part in listed.split(","))
    return ", ".join(part for part in parts if part not in _AMBIGUOUS_UNITS and _is_unit(part))


def _is_unit(text: str) -> bool:
    parts = text.translate(SPELL_OUT).split("/")
    return all(part in UNITS or part.lstrip(SCALE_WORDS) in UNITS for part in parts)
