"""Which cells are numeric, and whether a prediction spells the same numbers.

The truth is read strictly, to tell quantities from dates and codes. A prediction is then read
the way the truth dictates, so that its spaces and commas count only where two numbers meet.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from hwpgt.korean.units import CURRENCIES, MAX_AMOUNT_CHARACTERS, SCALE_WORDS, UNITS, read_amount


class Number(NamedTuple):
    sign: str
    """The sign is `-` for every kind of minus, empty for plus, and otherwise as written."""
    amount: Decimal
    unit: str


Stack = tuple[Number | str, ...]
"""A stack is a numeric cell's numbers in order, among its brackets and its dashes for no value."""


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


SIGNS = "-+△▲▼▽↑↓±"
OPENING, CLOSING = "([{<〈【〔", ")]}>〉】〕"
_MEANING = {"△": "-", "+": ""}
_LAST_DAY_OF_MONTH = 31

_PREFIX = rf"(?P<sign>[{SIGNS}])? ?(?P<currency>{_any_of(CURRENCIES)})? ?(?P<late_sign>[{SIGNS}])?"
_ONE_UNIT = rf"(?:{_any_of(UNITS)})"
_UNIT = rf"{_ONE_UNIT}(?:/(?:{_ONE_UNIT}|[년월hs]))?"
_DIGITS = r"(?:(?:[1-9][0-9]{0,2}(?:(?:, ?| )[0-9]{3})+|[1-9][0-9]*|0)(?:\.[0-9]+)?|\.[0-9]+)"
_TERM = rf"{_DIGITS}(?![0-9.,])(?: ?(?:[십백천] ?[만억조]|[{SCALE_WORDS}]))?"
_TRUE_NUMBER = re.compile(
    rf"{_PREFIX} ?(?P<amount>{_TERM}(?:(?<=[{SCALE_WORDS}]) ?{_TERM})*)(?: ?(?P<unit>{_UNIT}))?"
)
_TRUE_MARK = re.compile(
    rf"[{re.escape(OPENING + CLOSING)}↑↓]|(?<=[{re.escape(OPENING + CLOSING)}])(?P<unit>{_UNIT})"
    rf"|[{SIGNS}](?= ?[(\[])|(?<![^\n(\[])-(?![^\n)\]])"
)
_YEAR_AND_MONTH = re.compile(r"(?:19|20)[0-9]{2}\.(?:0?[1-9]|1[0-2])")
# Accounts write the currency of a loss on either side of its bracket.
_CURRENCY_BEFORE_BRACKET = re.compile(
    rf"(?<![0-9])(?P<currency>{_any_of(CURRENCIES)})\s*(?P<opening>[{SIGNS}]?\s*[(\[])"
    rf"(?=\s*[{SIGNS}]?\s*\.?[0-9])"
)
_MONEY_AFTER_BRACKET = re.compile(
    rf"^(?P<amount>\s*[{SIGNS}]?\s*[(\[][{SIGNS}0-9., ]+)(?P<closing>[)\]]) *"
    rf"(?P<money>[{SCALE_WORDS} ]*(?:{_any_of(CURRENCIES.values())}))",
    re.MULTILINE,
)

_PREDICTED_PREFIX = re.compile(_PREFIX)
_PREDICTED_AMOUNT = re.compile(rf"[0-9.{SCALE_WORDS}]{{1,{MAX_AMOUNT_CHARACTERS + 1}}}")
_PREDICTED_UNIT = re.compile(_UNIT)


def with_currency_in_brackets(text: str) -> str:
    """Rewrite `₩(7,310)` as `(₩7,310)`, and `(7,310)천원` as `(7,310천원)`."""
    text = _CURRENCY_BEFORE_BRACKET.sub(r"\g<opening>\g<currency>", text)
    return _MONEY_AFTER_BRACKET.sub(r"\g<amount>\g<money>\g<closing>", text)


def read_stack(text: str) -> Stack | None:
    """Return the numbers of a cell that has no footnote marks, or None if it is text."""
    text = "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
    stack: list[Number | str] = []
    position = 0
    while position < len(text):
        if text[position].isspace():
            position += 1
        elif found := _TRUE_NUMBER.match(text, position):
            if not (number := _true_number(found)):
                return None
            stack.append(number)
            position = found.end()
        elif found := _TRUE_MARK.match(text, position):
            # Before any number it is a word, as in <표 1> and (주 5일).
            if found["unit"] and not _has_number(stack):
                return None
            stack.append(_MEANING.get(found[0], found[0]))
            position = found.end()
        else:
            return None
    return tuple(stack) if _has_number(stack) and _brackets_pair_up(stack) else None


def _has_number(stack: list[Number | str]) -> bool:
    return any(isinstance(item, Number) for item in stack)


def _true_number(found: re.Match[str]) -> Number | None:
    written = found["amount"]
    amount = read_amount(written.replace(",", "").replace(" ", ""))
    if amount is None or (found["currency"] and found["unit"]) or _continues_a_code(found):
        return None
    is_day = found["unit"] == "일" and amount <= _LAST_DAY_OF_MONTH
    # As a decimal, October (2024.10) would equal January.
    if is_day or _YEAR_AND_MONTH.fullmatch(found[0]):
        return None
    unit = CURRENCIES.get(found["currency"]) or _unit(found["unit"] or "")
    return Number(_sign(found), amount, unit)


def _continues_a_code(found: re.Match[str]) -> bool:
    """Return whether this goes on a range, a phone number or `1분 30초`, and is no new number."""
    before = found.string[max(found.start() - 2, 0) : found.start()]
    if not before or before[-1] == "\n" or before.rstrip()[-1] in OPENING:
        return False
    if found["sign"] in ("-", "+", "±"):
        return True
    return found.start() == found.start("amount") and before[-1] not in f" {CLOSING}"


def _brackets_pair_up(stack: list[Number | str]) -> bool:
    awaited = []
    for mark in (item for item in stack if isinstance(item, str) and item):
        if mark in OPENING:
            awaited.append(CLOSING[OPENING.index(mark)])
        elif mark in CLOSING and (not awaited or awaited.pop() != mark):
            return False
    return not awaited


def _sign(prefix: re.Match[str]) -> str:
    signs = (prefix["sign"] or "", prefix["late_sign"] or "")
    return "".join(signs) if all(signs) else _MEANING.get("".join(signs), "".join(signs))


def _unit(written: str) -> str:
    return "/".join(UNITS.get(part, part) for part in written.split("/"))


def spells(text: str, stack: Stack) -> bool:
    """Return whether a predicted text without footnotes holds exactly these numbers and marks."""
    pieces = text.replace(",", "").split()
    joined = "".join(pieces)
    gaps = set(accumulate(map(len, pieces)))
    positions = {0}
    for item in stack:
        positions = {end for start in positions for end in _ends(item, joined, start, gaps)}
    return len(joined) in positions


def _ends(item: Number | str, text: str, start: int, gaps: set[int]) -> Iterator[int]:
    """Yield every position at which `item` can end, if it begins at `start`."""
    if isinstance(item, str):
        # The dash of a missing value would become the next number's minus.
        if item == "-" and start + 1 not in gaps and text[start + 1 : start + 2].isdigit():
            return
        spellings = (item, *(sign for sign, meaning in _MEANING.items() if meaning == item))
        yield from (start + len(mark) for mark in spellings if text.startswith(mark, start))
        return
    prefix = _PREDICTED_PREFIX.match(text, start)
    run = prefix and _PREDICTED_AMOUNT.match(text, prefix.end())
    if not prefix or not run or _sign(prefix) != item.sign:
        return
    for end in range(run.start() + 1, run.end() + 1):
        if (end in gaps or end == run.end()) and read_amount(
            text[run.start() : end]
        ) == item.amount:
            yield from _unit_ends(item.unit, prefix["currency"], text, end)


def _unit_ends(unit: str, currency: str | None, text: str, start: int) -> Iterator[int]:
    if currency or not unit:
        if CURRENCIES.get(currency or "", "") == unit:
            yield start
    elif longest := _PREDICTED_UNIT.match(text, start):
        # Shorter ones too: in the stack `5m 2m` the first unit is not m2.
        ends = range(start + 1, longest.end() + 1)
        yield from (end for end in ends if _unit(text[start:end]) == unit)
