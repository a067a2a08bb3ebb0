"""The number that a value stands for, and the unit that it spells itself.

The sign depends on the rest of the table: `△` is a minus unless there is a `▽` too.
"""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from hwpgt.korean.numbers import OPENING, Number
from hwpgt.korean.units import SCALE_WORDS
from hwpgt.korean.values import Value, value_of
from hwpgt.korean.wording import is_period
from hwpgt.table import Cell, Table

_GROUPED = r"[1-9]\d{0,2}(?:,\d{3})*(?:\.\d+)?|0(?:\.\d+)?"
_AMOUNT = re.compile(rf"[(\[]?[-+−△▲▼▽]?[₩\\$]?(?:{_GROUPED})[{SCALE_WORDS}]*[원%]?[)\]]?")
_PLAIN_DIGITS = re.compile(r"\d+")
_ONE_TERM = re.compile(rf"[^\d]*(?P<digits>[\d,.]+) ?(?P<unit>[{SCALE_WORDS} ]*[^\d\s()\[\]↑↓]*)")
_BOUNDS = re.compile(
    r"^(약|최[대소고저]|[\d,.]+[^\d~∼～]{0,3}[~∼～](?=\d)|\d.{0,20}?(이상|초과)[~∼～]?(?=\d))"
    r"|(내외|이[상하내]|미만|초과|정도)$"
)
_FALLS = "▼▽↓"


class Quantity(NamedTuple):
    number: int | float | None
    unit: str | None
    """This is the unit that the value spells itself."""
    is_sign_unclear: bool = False


class Signs(NamedTuple):
    """How a table writes its negative numbers."""

    has_falls: bool
    """Some value has `▽` or `▼`, so a triangle that points up is a rise."""
    has_minus: bool

    @classmethod
    def of(cls, values: Iterable[Value]) -> "Signs":
        signs = {n.sign for value in values for n in value.stack or () if isinstance(n, Number)}
        return cls(not signs.isdisjoint("▼▽"), "-" in signs)


def unwrapped(text: str) -> str:
    """Join an amount that its cell was too narrow for. Numbers that are each whole stay apart."""
    lines = [line.strip() for line in text.splitlines()]
    joined = "".join(lines)
    if len(lines) < 2 or lines[0] == "-" or not _AMOUNT.fullmatch(joined):
        return text
    is_stack = all(_AMOUNT.fullmatch(line) or _PLAIN_DIGITS.fullmatch(line) for line in lines)
    return text if is_stack else joined


def value_in(text: str, superscripts: tuple[tuple[int, int], ...]) -> Value:
    return value_of(
        Cell(0, 0, text=text if superscripts else unwrapped(text), superscripts=superscripts)
    )


def amount_in(text: str) -> Value:
    """Return the amount of a bound, an estimate or a range, such as the `5점` of `약 3~5점`."""
    compact = "".join(text.split())
    is_dated = is_period(re.split("[~∼～]", compact)[0])
    return value_in(text if is_dated else _BOUNDS.sub("", _BOUNDS.sub("", compact)), ())


def is_bracketed(value: Value) -> bool:
    return bool(value.stack and value.stack[0] in tuple(OPENING))


def quantity_of(value: Value, signs: Signs, is_among_plain: bool) -> Quantity:
    """Return the value's one number, or the first if the others are in brackets after it.

    `is_among_plain` says that both its row and its column have numbers without brackets. Only then
    can brackets be the minus of accounts, and not mark a row or a column of shares.
    """
    stack = value.stack or ()
    numbers = [item for item in stack if isinstance(item, Number)]
    if not numbers or (
        len(numbers) > 1 and (is_bracketed(value) or stack[1] not in tuple(OPENING))
    ):
        return Quantity(None, None)
    first = numbers[0]
    before = stack[: stack.index(first)]
    after = stack[len(before) + 1 :][:1]
    if len(before) > 1 and before[0] == "-" and "\n" in value.bare:
        # A dash for no value, over a number in brackets.
        return Quantity(None, None)
    amount, unit = _as_printed(first, value.bare)
    is_minus = (first.sign == "-" or "-" in before) and not (signs.has_falls and "△" in value.bare)
    is_fall = any(mark in tuple(_FALLS) for mark in (first.sign, *before, *after))
    is_loss = before == ("(",) and not first.sign and is_among_plain and not signs.has_minus
    is_loss = is_loss and "." not in value.bare and first.unit != "%"
    amount = -amount if is_minus or is_fall or is_loss else amount
    number = int(amount) if amount == int(amount) and "." not in value.bare else float(amount)
    return Quantity(number, unit, is_loss or (first.sign == "▲" and not signs.has_falls))


def cell_quantities(table: Table) -> list[Quantity]:
    """Return the quantity of each cell, going by the grid's rows and columns and not by headers."""
    values = [value_in(cell.text, cell.superscripts) for cell in table.cells]
    pairs = list(zip(table.cells, values, strict=True))
    plain = [cell for cell, value in pairs if value.is_numeric and not is_bracketed(value)]
    plain = [cell for cell in plain if not is_period(cell.text)]
    rows, cols, signs = {c.row for c in plain}, {c.col for c in plain}, Signs.of(values)
    return [quantity_of(value, signs, c.row in rows and c.col in cols) for c, value in pairs]


def _as_printed(number: Number, text: str) -> tuple[Decimal, str | None]:
    """`1,200천원` is 1200 in 천원, while `1억 2천만원` can only be given in 원."""
    found = _ONE_TERM.match(text)
    if found and number.unit and not text[found.end() :].lstrip()[:1].isdigit():
        printed = found["unit"].replace(" ", "")
        if printed.lstrip(SCALE_WORDS):
            return Decimal(found["digits"].replace(",", "")), printed
    return number.amount, number.unit or None
