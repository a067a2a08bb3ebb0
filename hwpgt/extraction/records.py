"""Facts as records for other programs: plain texts, each value with its unit."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hwpgt.entities import OTHER, Entity, Extraction, Fact, facts_of
from hwpgt.formats.csv import inert
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.korean.units import CURRENCIES, SCALE_WORDS, SPELL_OUT, UNITS
from hwpgt.korean.values import value_of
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
_MARKS = r"[\W\d⁰¹²³⁴⁵⁶⁷⁸⁹]*"
# Brackets and note marks may follow. An exchange rate is in won, and 법률 is a law.
_RATE = re.compile(rf"((?<![법환자규])[률율]|비중|구성비){_MARKS}(\(.*\){_MARKS})?$")
_AMOUNT_UNIT = re.compile(rf"[{SCALE_WORDS} ]*(원|달러|명|건)")
_BASIS = re.compile(r"(대\s*비|[년기월]\s*비|기\s*준)$")
_LEVEL_POWERS = {ord("²"): "2", ord("³"): "3"}
_OWN_UNIT_SIGNS = {"%", *CURRENCIES}
_LIST_COMMA = re.compile(r"[,，](?!000)")
# In a header's brackets these are more often a weekday or a note than a unit: (p) is provisional.
_AMBIGUOUS_UNITS = ("일", "주", "본", "부", "표", "면", "p", "P", "V", "W", "L")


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
    asides = [(each.box.y0, _text(each)) for each in extraction.entities if each.label == OTHER]
    lines = [(-math.inf, text_above), *sorted(asides)]
    units = [(top, unit) for top, text in lines if (unit := _unit_of_line(text))]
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


def _unit_over(fact: Fact, units: Sequence[tuple[float, str]]) -> str | None:
    """Each part of a table may have its own unit line. A lone one may also be at the foot."""
    above = [unit for top, unit in units if top < fact.value.box.y1]
    return above[-1] if above else units[0][1] if len(units) == 1 else None


def _unit(fact: Fact, table_unit: str | None, has_rates: bool) -> str | None:
    value = value_of(Cell(0, 0, text=fact.value.text, superscripts=fact.value.superscripts))
    if not value.is_numeric or any(
        char.isalpha() or char in _OWN_UNIT_SIGNS for char in value.bare
    ):
        return None
    is_rate = _is_rate(fact)
    for name in (*fact.column_headers[::-1], *fact.row_headers[::-1], *fact.keys[::-1]):
        unit = _unit_of_header(_text(name))
        # The growth rate of `매출액(억원)` is not in 억원.
        if unit and (not is_rate or _names_a_rate(name) or not _AMOUNT_UNIT.fullmatch(unit)):
            return unit
    if not table_unit or (is_rate and _AMOUNT_UNIT.fullmatch(table_unit)):
        return None
    return _chosen(table_unit, fact) if has_rates else table_unit


def _names_a_rate(name: Entity) -> bool:
    return bool(_RATE.search("".join(name.text.split())))


def _is_rate(fact: Fact) -> bool:
    """A rate's header may also stand over the amounts that it is worked out from."""
    names = (*fact.column_headers, *fact.row_headers, *fact.keys)
    return "," not in fact.value.text and any(map(_names_a_rate, names))


def _chosen(listed: str, fact: Fact) -> str:
    """Of `백만원, %`, in a table whose headers say which values are rates."""
    units = _parts(listed)
    if len(units) != 2 or "%" not in units or "(" in fact.value.text:
        return listed
    if _is_rate(fact):
        return "%"
    # Rates go by many names, such as 자립도 and B/A, so a small fraction may be one too.
    may_be_rate = "." in fact.value.text and "," not in fact.value.text
    return listed if may_be_rate else units[1 - units.index("%")]


def _parts(listed: str) -> list[str]:
    return [part.strip() for part in _LIST_COMMA.split(listed)]


def _unit_of_line(text: str) -> str | None:
    line = unit_line(text)
    inside = line[1:-1] if line[:1] in "(（[<〈" else line
    if named := _UNIT_WORD.search(inside):
        # 전년동월대비 is what the values are compared with, and no unit.
        return ", ".join(part for part in _parts(named[1]) if not _BASIS.search(part)) or None
    return _units_among(inside) or inside or None


def _unit_of_header(text: str) -> str | None:
    if _UNIT_WORD.search(text) and (unit := _unit_of_line(text)):
        return unit
    units = map(_units_among, reversed(_BRACKETED.findall(text)))
    return next((unit for unit in units if unit and unit not in _AMBIGUOUS_UNITS), None)


def _units_among(listed: str) -> str:
    """`%` of `전기비, %`."""
    parts = ("".join(part.split()) for part in _parts(listed))
    return ", ".join(filter(_is_unit, parts))


def _is_unit(text: str) -> bool:
    parts = text.translate(SPELL_OUT | _LEVEL_POWERS).split("/")
    return all(part in UNITS or part.lstrip(SCALE_WORDS) in UNITS for part in parts)
