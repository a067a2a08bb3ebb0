"""What a cell says, and when two cells say the same."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from hwpgt.korean.folding import fold
from hwpgt.korean.note_marks import Ranges, level_form, raised_form, without_footnotes
from hwpgt.korean.numbers import Number, Stack, read_stack, spells, with_currency_in_brackets
from hwpgt.korean.units import SPELL_OUT
from hwpgt.table import Cell

_DIGIT = re.compile(r"[0-9]")
_SIGNIFICANT_DIGIT = re.compile(r"[1-9]")


@dataclass(frozen=True, slots=True)
class Value:
    """A cell's text in the forms in which it is compared."""

    folded: str
    level: str
    raised: str
    """These three folded spellings differ only where a cell has superscripts."""
    bare: str
    """This is the text without footnote marks, and with its whitespace."""
    stack: Stack | None

    @property
    def is_numeric(self) -> bool:
        return self.stack is not None

    @property
    def has_triangle(self) -> bool:
        return self.is_numeric and "△" in self.bare

    def lookup_keys(self) -> set[str]:
        """Equal values share at least one of these, so few pairs need comparing."""
        keys = {self.level, self.raised}
        if _DIGIT.search(self.bare):
            keys.add(" " + "".join(_SIGNIFICANT_DIGIT.findall(_without_powers(self.bare))))
        return keys


def _without_powers(bare: str) -> str:
    """제곱미터 equals m2. This drops a stack's digit after `m` as well, on both sides alike."""
    return re.sub(r"(m|미터)[\s,23]*", "", bare)


def value_of(cell: Cell) -> Value:
    return _value(cell.text, cell.superscripts)


@lru_cache(maxsize=1 << 14)
def _value(text: str, superscripts: Ranges) -> Value:
    folded = level = raised = fold(text)
    if superscripts:
        level, raised = level_form(text, superscripts), raised_form(text, superscripts)
    if not _DIGIT.search(folded):
        return Value(folded, level, raised, folded, None)
    bare = with_currency_in_brackets(without_footnotes(text, superscripts).translate(SPELL_OUT))
    return Value(folded, level, raised, bare, read_stack(bare))


def equal(truth: Value, predicted: Value) -> bool:
    """Return whether the prediction has the truth's text or, in a numeric cell, its numbers."""
    same_text = truth.level == predicted.level or truth.raised == predicted.raised
    if truth.stack is None:
        return same_text
    # In a stack the same characters may still have lost a boundary.
    if truth == predicted or (same_text and _is_single(truth)):
        return True
    return spells(predicted.bare, truth.stack)


def _is_single(value: Value) -> bool:
    """Return whether it has one number, and no note digit or dash set off only by whitespace."""
    count = sum(isinstance(item, Number) for item in value.stack or ())
    count += len(re.findall(r"-\s*\n", value.bare))
    return count == 1 and not re.search(r"[0-9]{2}\)", value.level)
