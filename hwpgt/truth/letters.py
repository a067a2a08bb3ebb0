"""A cell's text letter by letter, and what is left of it when some letters are not shown."""

import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from hwpgt.hwp.document import NativeCell
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.text import CellText, printed_run, printed_runs
from hwpgt.pdf.colors import Rgb, look_alike, rgb

# MERGED truth.spelling
# Characters that a document and a PDF spell differently, though they print the same.


# They take room or steer line breaking, and draw nothing.
BLANKS = frozenset(
    "\u00ad\u115f\u1160\u200b\u200c\u200d\u200e\u200f\u2060\u3164\ufe0e\ufe0f\ufeff\uffa0"
)
LEADER_DOTS = frozenset("·.-_…")
"""What Hancom may fill a tab with."""

# Where a font has one glyph for several characters, the PDF names it by any one of them.
_SHARED_GLYPHS = (
    "\u00b7\u119e\u2027\u2219\u22c5\u30fb\uff65",  # middle dots, and the vowel ㆍ typed for one
    "\u002d\u2010\u2011",  # hyphens
    "\u2014\u2015",  # em dash and horizontal bar
    "\u223c\u301c\uff5e",  # wide tildes
    "\u0394\u2206",  # delta and increment
    "\u00b5\u03bc",  # micro and mu
    "\u20a9\uffe6",  # won signs
)
_FIRST_OF_GROUP = {char: group[0] for group in _SHARED_GLYPHS for char in group}
_LONE_JAMO = range(0x3131, 0x318F)

# Hancom's own symbols lie past U+FFFF, and its PDFs give every one of them one of these names.
_NAMES_OF_OWN_SYMBOLS = frozenset("\uf000\uffff")
_OWN_SYMBOLS = range(0xF0000, 0xF1000)
_OWN_SYMBOL = "\uf000"


@lru_cache(maxsize=1 << 15)
def fold(char: str) -> str:
    """One character, the same for all that print alike."""
    # Canonical equivalents are one character by definition: compatibility Hanja, Å, Ω.
    # A jamo typed alone shares its glyph with the one that builds syllables.
    normal = unicodedata.normalize("NFKC" if ord(char) in _LONE_JAMO else "NFC", _mapped(char))
    char = normal if len(normal) == 1 else char
    return _FIRST_OF_GROUP.get(char, char)


def prints_as(typed: str, printed: str) -> bool:
    if printed in _NAMES_OF_OWN_SYMBOLS:
        return fold(typed) in _own_symbols()
    return typed == printed or fold(typed) == fold(printed)


def folding_for(printed: Iterable[str]) -> Callable[[str], str]:
    """A fold to search those characters by: equal wherever `prints_as` holds, and seldom else."""
    return fold if _NAMES_OF_OWN_SYMBOLS.isdisjoint(printed) else _fold_own_symbols


def _fold_own_symbols(char: str) -> str:
    return (
        _OWN_SYMBOL if char in _NAMES_OF_OWN_SYMBOLS or fold(char) in _own_symbols() else fold(char)
    )


def is_unknown(char: str) -> bool:
    """A private-use or replacement character, which says nothing about the glyph's look."""
    return char >= "\ue000" and (char == "\ufffd" or unicodedata.category(char) == "Co")


def _mapped(char: str) -> str:
    """A private-use symbol as the reader gives it."""
    run = printed_run(char, CharStyle()) if is_unknown(char) else None
    return run.text if run and not run.stand_in else char


@cache
def _own_symbols() -> frozenset[str]:
    return frozenset(fold(chr(code)) for code in _OWN_SYMBOLS if _mapped(chr(code)) != chr(code))


# MERGED truth.letters
# A cell's text letter by letter, and what is left of it when some letters are not shown.


MIN_READABLE_PT = 3.0


class Letter(NamedTuple):
    """A character that is not whitespace."""

    char: str
    offset: int
    """In the cell's text."""
    style: CharStyle
    is_symbol: bool
    """What it prints is not known, and its cell is flagged for that."""


def cell_letters(cell: NativeCell, text: str) -> list[Letter]:
    """`text` is the cell's whole text."""
    offsets = (offset for offset, char in enumerate(text) if not char.isspace())
    return [
        Letter(char, next(offsets), run.style, run.stand_in or is_unknown(char))
        for run in printed_runs(cell.paragraphs)
        for char in run.text
        if not char.isspace()
    ]


def is_hidden(style: CharStyle, background: Rgb) -> bool:
    behind = rgb(style.shade) if style.shade else background
    return style.size_pt < MIN_READABLE_PT or look_alike(rgb(style.color), behind)


def shown_text(whole: CellText, letters: Sequence[Letter], shown: Container[int]) -> CellText:
    """The text of the letters whose offsets are `shown`. Any others leave a gap between them."""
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
        text += letter.char
        last = letter.offset
    has_symbol = any(letter.is_symbol and letter.offset in shown for letter in letters)
    lost_symbols = not has_symbol and any(letter.is_symbol for letter in letters)
    flags = tuple(flag for flag in whole.flags if not (flag == "symbol" and lost_symbols))
    return CellText(text, tuple(superscripts), flags)
