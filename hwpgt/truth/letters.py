"""What a cell should show according to the document, letter by letter.

This covers which printed character may stand for a typed one, which letters the author has hidden,
and what is left of a cell's text without them.
"""

import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from hwpgt.hwp.document import NativeCell
from hwpgt.hwp.styles import CharStyle, Fill
from hwpgt.hwp.text import CellText, printed_run, printed_runs
from hwpgt.korean.folding import fold_glyph
from hwpgt.pdf.colors import PAPER, Rgb, look_alike, rgb

# Typed and printed characters:
# They take room or steer line breaking, and draw nothing.
BLANKS = frozenset(
    "\u00ad\u115f\u1160\u200b\u200c\u200d\u200e\u200f\u2060\u3164\ufe0e\ufe0f\ufeff\uffa0"
)
LEADER_DOTS = frozenset("·.-_…")
"""Hancom may fill a tab with any of these."""
# Hancom's own symbols lie past U+FFFF, and its PDFs give every one of them one of these names.
_NAMES_OF_OWN_SYMBOLS = frozenset("\uf000\uffff")
_OWN_SYMBOLS = range(0xF0000, 0xF1000)
_OWN_SYMBOL = "\uf000"

# Shown and hidden letters:
MIN_READABLE_PT = 3.0
# A picture may be of any colour, so it is taken for mid grey.
_PICTURE: Rgb = (128, 128, 128)


# --- Typed and printed characters


@lru_cache(maxsize=1 << 15)
def fold_printed(char: str) -> str:
    """Return one character for all that print alike, private-use symbols included."""
    return fold_glyph(char, _mapped(char))


def prints_as(typed: str, printed: str) -> bool:
    if printed in _NAMES_OF_OWN_SYMBOLS:
        return fold_printed(typed) in _own_symbols()
    return typed == printed or fold_printed(typed) == fold_printed(printed)


def folding_for(printed: Iterable[str]) -> Callable[[str], str]:
    """Return a fold to search by, which is equal wherever `prints_as` holds, and seldom else."""
    return fold_printed if _NAMES_OF_OWN_SYMBOLS.isdisjoint(printed) else _fold_own_symbols


def _fold_own_symbols(char: str) -> str:
    return (
        _OWN_SYMBOL
        if char in _NAMES_OF_OWN_SYMBOLS or fold_printed(char) in _own_symbols()
        else fold_printed(char)
    )


def _is_unknown(char: str) -> bool:
    """Return whether it is a private-use or replacement character, whose look is not known."""
    return char >= "\ue000" and (char == "\ufffd" or unicodedata.category(char) == "Co")


def _mapped(char: str) -> str:
    """Return a private-use symbol as the HWP reader gives it."""
    run = printed_run(char, CharStyle()) if _is_unknown(char) else None
    return run.text if run and not run.stand_in else char


@cache
def _own_symbols() -> frozenset[str]:
    return frozenset(
        fold_printed(chr(code)) for code in _OWN_SYMBOLS if _mapped(chr(code)) != chr(code)
    )


# --- Shown and hidden letters


class Letter(NamedTuple):
    """A character that is not whitespace."""

    char: str
    offset: int
    """The offset is into the cell's text."""
    style: CharStyle
    is_symbol: bool
    """What it prints is not known, and its cell is flagged for that."""


def cell_letters(cell: NativeCell, text: str) -> list[Letter]:
    """Return the cell's letters in order. `text` is the cell's whole text."""
    offsets = (offset for offset, char in enumerate(text) if not char.isspace())
    return [
        Letter(char, next(offsets), run.style, run.stand_in or _is_unknown(char))
        for run in printed_runs(cell.paragraphs)
        for char in "".join(run.text.split())
    ]


def fill_rgb(fill: Fill | None, behind: Rgb = PAPER) -> Rgb:
    """Return one colour that stands for the whole fill."""
    if fill is None:
        return behind
    if fill.image:
        return _PICTURE
    colors = [rgb(color) for color in fill.gradient.colors] if fill.gradient else []
    colors = colors or [rgb(fill.color) if fill.color else behind]
    if fill.hatch_color:
        colors.append(rgb(fill.hatch_color))
    red, green, blue = (sum(channel) // len(colors) for channel in zip(*colors, strict=True))
    return red, green, blue


def is_hidden(style: CharStyle, background: Rgb) -> bool:
    behind = rgb(style.shade) if style.shade else background
    return style.size_pt < MIN_READABLE_PT or look_alike(rgb(style.color), behind)


def shown_text(whole: CellText, letters: Sequence[Letter], shown: Container[int]) -> CellText:
    """Return the text of the letters whose offsets are `shown`. Any others leave a gap."""
    if all(letter.offset in shown for letter in letters):
        return whole
    raised = {offset for start, end in whole.superscripts for offset in range(start, end)}
    text = ""
    superscripts: list[tuple[int, int]] = []
    last = -1
    for letter in letters:
        if letter.offset not in shown:
            continue
        between = whole.text[last + 1 : letter.offset] if text else ""
        text += between if not between.strip() else "\n" if "\n" in between else " "
        if letter.offset in raised:
            start = superscripts.pop()[0] if last in raised else len(text)
            superscripts.append((start, len(text) + 1))
        text += whole.text[letter.offset]
        last = letter.offset
    has_symbol = any(letter.is_symbol and letter.offset in shown for letter in letters)
    lost_symbols = not has_symbol and any(letter.is_symbol for letter in letters)
    flags = tuple(flag for flag in whole.flags if not (flag == "symbol" and lost_symbols))
    return CellText(text, tuple(superscripts), flags)
