"""Settle a table's doubtful characters by the grammar of numbers and the formats of its columns.

What the pixels plainly show is never changed. If that looks like a slip, the cell is doubted.
"""

from __future__ import annotations

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from hwpgt.korean.folding import fold
from hwpgt.korean.numbers import SIGNS, read_stack
from hwpgt.parsers.neural.decoding import Slot
from hwpgt.table import Cell

# An option that the pixels make less likely than this is never chosen.
_MIN_PROBABILITY = 0.04
_MAX_READINGS = 12
_MAX_SLOTS = 48
# A reading's probability is multiplied by up to the first if other cells share its format, and
# by the second if it is a malformed number.
_FORMAT_ODDS = 12.0
_MALFORMED_ODDS = 0.15
# A column has a format if so many cells, and this share of those with digits, are written in it.
_MIN_CELLS_IN_FORMAT = 2
_MIN_SHARE_IN_FORMAT = 0.6

_SIGN = re.compile(rf"(?<![\w.])[{SIGNS}](?=\d)")
_WHOLE_PART = re.compile(r"(?<![\d.])(?<!\d,)(?:[1-9]\d{0,2}(?:,\d{3})*|0)(?!\d|,\d)")
_WORD = re.compile(r"[가-힣]+|[A-Za-z]{2,}")
_SEPARATOR = re.compile(r"(?<=\d)[.,](?=\d)")
# Digits among separators and the letters that look like digits. Dates and codes are not such.
_AMOUNT_LIKE = re.compile(
    rf"[(\[]?[{SIGNS}]?(?=.*(?:\d,\d|,,|\d[OoIl|]|[OoIl|]\d|\.\d{{3}}\.\d{{3}}))[\d.,OoIl|]*[\dOoIl|]%?[)\]]?"
)


class Settled(NamedTuple):
    slots: list[Slot]
    probability: float
    """That of its reading among the likeliest few, given its column. It is 1 if it has no rival."""
    is_malformed: bool
    format_share: float
    """The share of its column's other cells with digits that are written as it is, or 1."""
    is_slip: bool
    """Whether a comma for a point, or a point for a comma, is all that parts it from its column."""


def settle_cells(cells: Sequence[Cell], slots: Sequence[list[Slot]]) -> list[Settled]:
    """Return the reading of each cell, given the slots of all its lines."""
    formats = [_format(_text([slot.token for slot in own])) for own in slots]
    columns: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    rows: dict[int, Counter[str]] = defaultdict(Counter)
    for cell, written in zip(cells, formats, strict=True):
        columns[cell.col, cell.col_span][written] += 1
        rows[cell.row][written] += 1
    n_numbers = {
        key: sum(count for written, count in column.items() if _has_digits(written))
        for key, column in columns.items()
    }
    settled = []
    for cell, own, written in zip(cells, slots, formats, strict=True):
        key = cell.col, cell.col_span
        others = _Others(
            columns[key], rows[cell.row], written, n_numbers[key] - _has_digits(written)
        )
        settled.append(_settle(own, others))
    return settled


class _Others(NamedTuple):
    """The formats of the cells in line with one cell. The counts still include its own."""

    column: Counter[str]
    row: Counter[str]
    own: str
    n_numbers: int
    """How many others in the column have digits."""

    def in_column(self, written: str) -> int:
        return self.column[written] - (written == self.own)

    def in_row(self, written: str) -> int:
        return self.row[written] - (written == self.own)

    def odds(self, text: str) -> float:
        written = _format(text)
        # A row of rates may cross columns of amounts.
        n_alike = self.in_column(written) + self.in_row(written) / 2 if written else 0
        odds = 1 + (_FORMAT_ODDS - 1) * n_alike / (n_alike + 2)
        return odds * _MALFORMED_ODDS if _is_malformed(text) else odds

    def is_usual(self, written: str) -> bool:
        least = max(_MIN_CELLS_IN_FORMAT, _MIN_SHARE_IN_FORMAT * self.n_numbers)
        return self.in_column(written) >= least


def _settle(slots: list[Slot], others: _Others) -> Settled:
    readings = _readings(slots)
    probability = 1.0
    if len(readings) > 1:
        weights = [p * others.odds(_text(tokens)) for p, tokens in readings]
        probability = max(weights) / sum(weights)
        _, tokens = readings[weights.index(max(weights))]
        slots = [slot.reading(token) for slot, token in zip(slots, tokens, strict=True)]
    text = _text([slot.token for slot in slots])
    written = _format(text)
    if not _has_digits(written):
        return Settled(slots, probability, False, 1.0, False)
    share = others.in_column(written) / others.n_numbers if others.n_numbers else 1.0
    is_slip = (
        not others.is_usual(written)
        and others.in_row(written) <= others.in_row(_format(_swapped(text)))
        and any(others.is_usual(_format(swapped)) for swapped in _swaps(text))
    )
    return Settled(slots, probability, _is_malformed(text), min(share, 1.0), is_slip)


def _readings(slots: list[Slot]) -> list[tuple[float, list[str]]]:
    """Return the likeliest few ways to read the slots, with their relative probabilities."""
    readings = [(1.0, [slot.token for slot in slots])]
    for at, slot in enumerate(slots if len(slots) <= _MAX_SLOTS else ()):
        if slot.probability > 1 - _MIN_PROBABILITY:
            continue
        changed = [
            (p * q / slot.probability, [*tokens[:at], token, *tokens[at + 1 :]])
            for token, q in slot.options[1:]
            if q >= _MIN_PROBABILITY and (token + slot.token).strip()
            for p, tokens in readings
        ]
        readings = heapq.nlargest(_MAX_READINGS, readings + changed)
    return readings


def _text(tokens: Sequence[str]) -> str:
    """Superscripts, whose tokens are longer than one, are no part of a format."""
    return "".join(token for token in tokens if len(token) == 1 and token != " ")


@lru_cache(maxsize=1 << 12)
def _format(text: str) -> str:
    """Return how a text is written: `△1,204.5` and `7.0` are both `#.9`.

    The sign is left out, so that no column can add one or take one away.
    """
    lines = (_WHOLE_PART.sub("#", _SIGN.sub("", fold(line))) for line in text.split("\n"))
    return re.sub(r"\d", "9", _WORD.sub("가", "\n".join(lines)))


def _has_digits(written: str) -> bool:
    return "#" in written or "9" in written


def _is_malformed(text: str) -> bool:
    return any(_AMOUNT_LIKE.fullmatch(line) and not read_stack(line) for line in text.split("\n"))


def _swaps(text: str) -> list[str]:
    """Return the text with each separator in turn swapped for the other, and with all swapped."""
    if len(text) > _MAX_SLOTS:
        return []
    places = [found.start() for found in _SEPARATOR.finditer(text)]
    return [text[:at] + _swapped(text[at]) + text[at + 1 :] for at in places] + [_swapped(text)]


def _swapped(text: str) -> str:
    return text.translate(str.maketrans(".,", ",."))
