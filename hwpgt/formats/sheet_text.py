"""A cell's text in a spreadsheet that someone edits, and the label's text that it stands for.

Raised digits are written as the characters ⁰ to ⁹, which every program keeps. Other raised text
is written as a superscript run. Either way is read back.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from hwpgt.korean.note_marks import LOWER, RAISE, Ranges, text_runs
from hwpgt.table import Cell, Table

MAX_CELL_CHARACTERS = 32_767
"""A spreadsheet holds no more in one cell."""

Runs = tuple[tuple[str, bool], ...]
"""These are the pieces of a text, each with whether it is raised."""

# The file format spells a carriage return, for one, in this way.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_PADDING_AND_COLOURS = re.compile(r"[_*].|\[[^\]]*\]")
_PLAIN_FORMAT = re.compile(r"(?P<whole>#,##0|0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")


class Converted(NamedTuple):
    """A value that a spreadsheet no longer holds as text."""

    what: str
    """It is "a date", for one."""
    shown: str | None
    """This is what the reviewer sees there, if that can be told."""
    is_certain: bool = False
    """Nothing but the text that is shown could have turned into it."""


def written_runs(cell: Cell) -> Runs:
    runs = []
    for part, is_raised in text_runs(cell.text[:MAX_CELL_CHARACTERS], cell.superscripts):
        has_characters = is_raised and all(ord(char) in RAISE for char in part)
        runs.append((part.translate(RAISE), False) if has_characters else (part, is_raised))
    return tuple(run for run in runs if run[0])


def tidied(runs: Iterable[tuple[str, bool]]) -> tuple[str, Ranges]:
    """Return the text and its raised ranges, without the differences that nobody can see."""
    chars = [
        (char, is_raised)
        for part, is_raised in runs
        for char in unicodedata.normalize("NFC", _ESCAPE.sub(lambda m: chr(int(m[1], 16)), part))
        if char.isspace() or unicodedata.category(char) != "Cc"
    ]
    kept: list[tuple[str, bool]] = []
    for is_space, group in groupby(chars, lambda each: each[0].isspace()):
        own = list(group)
        has_break = any(char in "\r\n" for char, _ in own)
        kept += [("\n" if has_break else " ", False)] if is_space else own
    while kept and kept[-1][0].isspace():
        kept.pop()
    return _joined(kept[1:] if kept and kept[0][0].isspace() else kept)


def _joined(chars: Iterable[tuple[str, bool]]) -> tuple[str, Ranges]:
    text, raised = "", []
    for is_raised, group in groupby(chars, lambda each: each[1]):
        start, text = len(text), text + "".join(char for char, _ in group)
        raised += [(start, len(text))] if is_raised else []
    return text, tuple(raised)


def converted_number(value: float, number_format: str) -> Converted:
    """Typing 007, 1.50 or (5) can each leave a number that is shown in another way."""
    number = Decimal(repr(value))
    first, *others = _PADDING_AND_COLOURS.sub("", number_format).split(";")
    if first.lower() in ("general", "@"):
        return Converted("a number", f"{number.normalize():f}")
    if not (found := _PLAIN_FORMAT.fullmatch(first.strip())) or (others and number <= 0):
        return Converted("a number", None)
    number *= 100 if found["percent"] else 1
    whole, n_decimals = found["whole"], len(found["decimals"] or "")
    if Decimal(f"{number:.{n_decimals}f}") != number:
        return Converted("a number", None)
    layout = "," if "," in whole else f"0{len(whole) + n_decimals + bool(n_decimals)}"
    is_certain = number >= 0 and not n_decimals and found[0] != "0"
    return Converted("a number", f"{number:{layout}.{n_decimals}f}{found['percent']}", is_certain)


class ShownTexts:
    """The texts that a sheet was written with. One that comes back is the label's own again."""

    def __init__(self, table: Table) -> None:
        self._at = {(c.row, c.col): (tidied(written_runs(c)), c) for c in table.cells}
        self._anywhere = dict(self._at.values())
        self._literal = {char for cell in table.cells for char in cell.text}

    def text_at(self, cell: Cell) -> str | None:
        found = self._at.get((cell.row, cell.col))
        return found[0][0] if found else None

    def with_text(self, cell: Cell, runs: Runs) -> Cell:
        text, raised = found = tidied(runs)
        shown, old = self._at.get((cell.row, cell.col), (None, None))
        # Some programs drop the runs of a text when they save it.
        if not (shown == found or (shown and shown[0] == text and not raised)):
            old = self._anywhere.get(found)
        if old:
            return replace(cell, text=old.text, superscripts=old.superscripts)
        text, raised = _joined(
            (char.translate(LOWER), True)
            if ord(char) in LOWER and char not in self._literal
            else (char, is_raised)
            for part, is_raised in text_runs(text, raised)
            for char in part
        )
        return replace(cell, text=text, superscripts=raised)
