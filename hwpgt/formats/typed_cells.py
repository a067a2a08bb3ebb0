"""Which cells a spreadsheet or a data frame holds as numbers, and how it shows them as printed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hwpgt.korean.folding import fold
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.korean.numbers import Number
from hwpgt.korean.quantities import Quantity, cell_quantities
from hwpgt.korean.values import value_of
from hwpgt.table import Cell, Table

MAX_DIGITS = 15
"""A spreadsheet rounds a longer number."""
MAX_AFFIX_CHARACTERS = 40
MAX_SERIAL_DIGITS = 3
MAX_UNGROUPED_DIGITS = 7
"""A longer run without commas is a date or a code, unless its header names an amount."""

_DIGITS = re.compile(r"(?P<whole>[0-9]+(?:[, ] ?[0-9]{3}(?![0-9)]))*)?(?:\.(?P<decimals>[0-9]+))?")
_FIRST_DIGIT = re.compile(r"\.?[0-9]")
_LEADING_ZERO = re.compile(r"0[0-9]+")
_CODE_NAME = re.compile(
    r"(번호|코드|부호|전화|연락처|팩스|계좌|생년월일|일자|학번|사번|(?i:code|id|no\.?|tel|fax))(\(.*\))?$"
)
_AMOUNT_NAME = re.compile(
    r"[액금비가원수량계]\)?$|예산|[액금비가원수량계]\(|(?i:amount|total|price)"
)


class TypedNumber(NamedTuple):
    number: int | float
    before: str
    after: str
    """These are what is printed round the digits: signs, brackets, a unit and note marks."""
    pattern: str
    """This shows the digits as they are printed, as in `#,##0.0`."""
    is_sign_unclear: bool


def text_of(cell: Cell) -> str:
    return with_raised_characters(cell.text, cell.superscripts)


def typed_numbers(table: Table) -> list[TypedNumber | None]:
    """Return each cell's number. It is None for text, a code, or several numbers in one cell."""
    codes = set(_codes(table))
    return [
        None if index in codes else _typed(cell, quantity)
        for index, (cell, quantity) in enumerate(
            zip(table.cells, cell_quantities(table), strict=True)
        )
    ]


def _typed(cell: Cell, quantity: Quantity) -> TypedNumber | None:
    text = " ".join(text_of(cell).split())
    n_numbers = sum(isinstance(item, Number) for item in value_of(cell).stack or ())
    start = _FIRST_DIGIT.search(text)
    found = start and _DIGITS.match(text, start.start())
    if quantity.number is None or n_numbers != 1 or not found:
        return None
    digits = re.sub("[, ]", "", found[0])
    # The digits of `3만` or `1억 2천만원` are not its number.
    if float(digits) != abs(quantity.number) or len(digits.replace(".", "")) > MAX_DIGITS:
        return None
    pattern = "#,##0" if digits != found[0] else "0" if found["whole"] else "#"
    pattern += "." + "0" * len(found["decimals"]) if found["decimals"] else ""
    around = text[: found.start()], text[found.end() :]
    if '"' in text or len("".join(around)) > MAX_AFFIX_CHARACTERS:
        return None
    return TypedNumber(quantity.number, *around, pattern, quantity.is_sign_unclear)


def _codes(table: Table) -> Iterator[int]:
    """Yield the cells whose digits name something, going by their header, key and column."""
    texts = [fold(cell.text) for cell in table.cells]
    padded = {c.col for c, t in zip(table.cells, texts, strict=True) if _LEADING_ZERO.fullmatch(t)}
    headers: dict[int, str] = {}
    for index, (cell, text) in enumerate(zip(table.cells, texts, strict=True)):
        if not text.isdecimal():
            if any(map(str.isalpha, text)) and not value_of(cell).is_numeric:
                headers |= dict.fromkeys(cell.cols, text)
            continue
        header = headers.get(cell.col, "")
        key = texts[index - 1] if index and table.cells[index - 1].row == cell.row else ""
        is_named = any(map(_CODE_NAME.search, (header, key))) and len(text) > MAX_SERIAL_DIGITS
        is_long = len(text) > MAX_UNGROUPED_DIGITS
        if (
            is_named
            or (cell.col in padded and len(text) > 1 and not _AMOUNT_NAME.search(header))
            or (is_long and not any(map(_AMOUNT_NAME.search, (header, key))))
        ):
            yield index
