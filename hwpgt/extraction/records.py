"""Records: each value of a table as plain text and as a number, with its headers, keys and unit."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

from hwpgt.entities import HEADER, NAMING_KINDS, OTHER, Entity, Extraction, Fact, facts_of
from hwpgt.extraction.cells import mostly
from hwpgt.extraction.dittos import spelt_out
from hwpgt.korean import wording
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.korean.numbers import Number
from hwpgt.korean.quantities import (
    Signs,
    amount_in,
    is_bracketed,
    quantity_of,
    unwrapped,
    value_in,
)
from hwpgt.korean.unit_choice import ChosenUnit, Peers, choose_unit, is_a_rate
from hwpgt.korean.units import corner_unit, unit_of_header, unit_of_line
from hwpgt.korean.values import Value
from hwpgt.table import Box, Cell

UNCLEAR_SIGN = "sign_unclear"
"""This is the doubt of a number whose brackets or `▲` may or may not mean a minus."""
UNCLEAR_UNIT = "unit_unclear"
"""This is the doubt of a number whose headers do not say which of several units is its own."""

_Line = tuple[Entity, ...]
"""The headers of a row or a column stand for it."""


@dataclass(frozen=True, slots=True)
class Record:
    value: str
    row_headers: tuple[str, ...]
    column_headers: tuple[str, ...]
    keys: tuple[str, ...]
    """All three run from the outermost to the nearest."""
    unit: str | None
    """The unit is as printed, in the value itself, a header or a unit line. Text has none."""
    label: str | None
    """This is the value's class, which says more if the model has the user's own classes."""
    page: int
    table: int
    """Both count from 0, the tables within their page."""
    box: Box
    number: int | float | None = None
    """This is the value with its sign, counted in `unit`."""
    title: str | None = None
    confidence: float | None = None
    """This is the probability that the value and all its headers were read rightly."""
    doubtful: bool = False
    doubts: tuple[str, ...] = ()
    """These are the reasons to check it by eye, each a short code."""
    cell: tuple[int, int] | None = None
    """This is the row and the column of the value's cell, if it is known."""
    whole_table: int = 0
    """This counts the file's tables from 0, with one that runs over pages counted once."""


def records_of(
    extraction: Extraction,
    text_above: str,
    page: int,
    table: int,
    *,
    cells: Sequence[Cell] = (),
    doubts: Sequence[str] = (),
) -> list[Record]:
    """Return a record for each value. `text_above`, just over the table, may give title and unit.

    `cells` has the cell of each entity, if they are known, and `doubts` apply to every record.
    """
    printed = extraction.entities
    extraction, cells = spelt_out(extraction, cells)
    as_printed = dict(zip(extraction.entities, printed, strict=True))
    cell_of = dict(zip(extraction.entities, cells, strict=bool(cells)))
    facts = _in_reading_order(facts_of(extraction))
    titles = _titles(extraction.entities, cell_of, text_above)
    values = {fact.value: value_in(fact.value.text, fact.value.superscripts) for fact in facts}
    units = _table_units(extraction, text_above, titles)
    peers = _peers(facts, values)
    signs, plain = Signs.of(values.values()), _lines_with_plain_numbers(facts, values)
    unit_cells = _unit_cells(facts)
    records = []
    for fact in facts:
        value = values[fact.value]
        quantity = quantity_of(value, signs, {fact.row_headers, fact.column_headers} <= plain)
        amount = value if value.is_numeric else amount_in(_text(fact.value))
        chosen = ChosenUnit(quantity_of(amount, signs, False).unit)
        if (number := _bare_number(amount)) is not None:
            headers = [*_nearest_first(fact), *_unit_beside(fact, unit_cells)]
            chosen = choose_unit(number, headers, _over(fact, units), peers[fact.column_headers])
        own = (fact.value, *fact.row_headers, *fact.column_headers, *fact.keys)
        read = [cell_of[entity] for entity in own if entity in cell_of]
        judged = [cell.confidence for cell in read if cell.confidence is not None]
        reasons = [*doubts, *(doubt for cell in read for doubt in cell.doubts)]
        reasons += [UNCLEAR_SIGN] if quantity.is_sign_unclear else []
        reasons += [UNCLEAR_UNIT] if chosen.is_unclear else []
        record = Record(
            unwrapped(_text(as_printed[fact.value])),
            _names(fact.row_headers),
            _names(fact.column_headers),
            tuple(map(_name, fact.keys)),
            chosen.unit,
            fact.value.label,
            page,
            table,
            Box(*(round(side, 1) for side in fact.value.box)),
            quantity.number,
            _over(fact, titles),
            round(math.prod(judged), 3) if judged else None,
            bool(reasons),
            tuple(dict.fromkeys(reasons)),
            (read[0].row, read[0].col) if read else None,
        )
        records.append(record)
    return records


def _table_units(
    extraction: Extraction, text_above: str, titles: Sequence[tuple[float, str]]
) -> list[tuple[float, str]]:
    """Return what each unit line says, with its top, or else what a title or the corner says."""
    naming = {link.target for link in extraction.links if link.kind in NAMING_KINDS}
    # A header that names no value is the corner, where the table's unit is often written.
    corners = [
        e for n, e in enumerate(extraction.entities) if e.label == HEADER and n not in naming
    ]
    asides = [each for each in extraction.entities if each.label == OTHER]
    asides += [each for each in corners if corner_unit(each.text)]
    lines = [(-math.inf, text_above), *sorted((each.box.y0, _text(each)) for each in asides)]
    if units := [(top, unit) for top, text in lines if (unit := unit_of_line(text))]:
        return units
    # The unit in `구분(억원)` is the table's, while that in `면적(㎡)` is its own column's.
    general = [(e.box.y0, _name(e)) for e in corners if wording.is_class_word(_compact(e))]
    return [(top, unit) for top, text in (*titles, *general) if (unit := unit_of_header(text))]


def _peers(facts: Sequence[Fact], values: Mapping[Entity, Value]) -> dict[_Line, Peers]:
    """Return for the headers of each column what the numbers round it show of its unit."""
    columns: dict[_Line, list[str]] = {fact.column_headers: [] for fact in facts}
    has_rates, are_whole = False, True
    for fact in facts:
        value, headers = values[fact.value], _nearest_first(fact)
        is_rate = is_a_rate(fact.value.text, headers) or "%" in headers
        has_rates = has_rates or is_rate
        if (number := _bare_number(value)) is not None:
            columns[fact.column_headers].append(number)
            are_whole = are_whole and (is_rate or is_bracketed(value) or "." not in number)
    are_whole = are_whole and not all(n[0] in "([<" for own in columns.values() for n in own)
    return {
        line: Peers(has_rates, are_whole, mostly("." in n for n in own) and "," not in "".join(own))
        for line, own in columns.items()
    }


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


def _compact(entity: Entity) -> str:
    return "".join(entity.text.split())


def _name(entity: Entity) -> str:
    """Return the text on one line. A line break matters only in a value, between numbers."""
    return " ".join(_text(entity).split())


def _names(headers: Sequence[Entity]) -> tuple[str, ...]:
    """Give each header's text, or the part of it that holds for this value."""
    names: list[str] = []
    for name in map(_name, headers):
        goes_on = names and wording.is_unfinished(names[-1])
        names.append(f"{names.pop()} {name}" if goes_on else name)
    compact = ["".join(name.split()) for name in names]
    parts = [index for index, text in enumerate(compact) if wording.is_within_a_year(text)]
    years = [n for n, text in enumerate(compact) if wording.year_in(text) or wording.is_year(text)]
    if parts and years:
        # Of `23.1/4`, only the year runs on over `2/4`. It comes first, though it is no higher.
        year = wording.year_in(compact[years[0]]) or names[years[0]]
        if year != names[years[0]] or years[0] > parts[0]:
            names.pop(years[0])
            names.insert(parts[0] - (years[0] < parts[0]), year)
    return tuple(map(wording.without_gloss_like, names, [*names[1:], ""]))


def _bare_number(value: Value) -> str | None:
    """Return the text of the value's first number, or None if it has none or that has a unit."""
    first = next((item for item in value.stack or () if isinstance(item, Number)), None)
    text = value.bare.strip()
    return text[:1] + re.split(r"[(\[\n]", text[1:])[0] if first and not first.unit else None


def _unit_cells(facts: Iterable[Fact]) -> dict[_Line, list[Entity]]:
    """Return the cells of any column or row that is headed 단위, by the headers across it."""
    found = defaultdict(list)
    for fact in facts:
        for own, across in permutations((fact.column_headers, fact.row_headers)):
            if any(wording.is_unit_word(_compact(name)) for name in own):
                found[across].append(fact.value)
    return found


def _unit_beside(fact: Fact, unit_cells: Mapping[_Line, list[Entity]]) -> list[str]:
    """A row's unit is that of its quantities, and not of their prices."""
    is_price = any(wording.is_price(_compact(name)) for name in fact.column_headers)
    beside = None if is_price else unit_cells.get(fact.row_headers)
    if not (units := unit_cells.get(fact.column_headers) or beside):
        return []
    nearest = min(units, key=lambda unit: abs(unit.box.centre[1] - fact.value.box.centre[1]))
    is_unit = any(map(str.isalpha, nearest.text)) or unit_of_header(f"({nearest.text})")
    return [f"(단위: {_name(nearest)})"] if is_unit else []


def _nearest_first(fact: Fact) -> list[str]:
    names = (*fact.column_headers[::-1], *fact.row_headers[::-1], *fact.keys[::-1])
    return list(map(_text, names))


def _lines_with_plain_numbers(facts: Iterable[Fact], values: Mapping[Entity, Value]) -> set[_Line]:
    """Return the headers of each row and each column that has a number without brackets."""
    return {
        line
        for fact in facts
        if (value := values[fact.value]).is_numeric and not is_bracketed(value)
        for line in (fact.row_headers, fact.column_headers)
    }


def _titles(
    entities: Sequence[Entity], cell_of: Mapping[Entity, Cell], text_above: str
) -> list[tuple[float, str]]:
    """Return each title with its top. Where roles are not known, one must be over all the data."""
    top = min((each.box.y0 for each in entities if each.label != OTHER), default=0)
    lines = [(-math.inf, line) for line in text_above.splitlines()]
    for each in entities:
        role = cell_of[each].role if each in cell_of else None
        if role == "title" or (not role and each.label == OTHER and each.box.y0 < top):
            lines.append((each.box.y0, _name(each)))
    in_order = sorted(lines, key=lambda each: each[0])
    return [(y, title) for y, line in in_order if (title := wording.title_in(line))]


def _over(fact: Fact, lines: Sequence[tuple[float, str]]) -> str | None:
    """Each part of a table may have its own title and unit. A lone one may be at the foot."""
    above = [text for top, text in lines if top < fact.value.box.y1]
    return above[-1] if above else lines[0][1] if len(lines) == 1 else None
