"""Glyphs of symbol fonts, renamed for what they show. The PDF names them by Latin letters."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from hwpgt.table import Box
from hwpgt.truth.pdf_glyphs import UNKNOWN_CHARACTER, Glyph

WINGDINGS_BASE = 0xF000
_WINGDINGS = re.compile(r"Wingdings(?![ -]?[23])")
_OTHER_DINGBATS = re.compile(r"Wingdings|Webdings")
_GREEK_FOR_LATIN = re.compile(r"(^|\+)Symbol(MT)?$")

# Windows draws a form's button as a stack of Marlett glyphs: its face, its bevels, its mark.
_BUTTON_FONT = "Marlett"
_BUTTONS = {
    frozenset("cdefg"): "☐",
    frozenset("acdefg"): "☑",
    frozenset("bcdefg"): "☑",
    frozenset("jklmn"): "○",
    frozenset("hjklmn"): "◉",
    frozenset("ijklmn"): "◉",
}


def named_as_shown(glyphs: Iterable[Glyph]) -> Iterator[Glyph]:
    for font, run in groupby(glyphs, lambda glyph: glyph.font):
        if _BUTTON_FONT in font:
            yield from (_button(list(stack)) for _, stack in groupby(run, lambda g: g.origin))
        elif _WINGDINGS.search(font):
            yield from (glyph._replace(char=_wingding(glyph.char)) for glyph in run)
        elif _OTHER_DINGBATS.search(font):
            yield from (_unnamed(glyph) if _code(glyph.char) else glyph for glyph in run)
        elif _GREEK_FOR_LATIN.search(font):
            yield from (_unnamed(g) if g.char.isascii() and g.char.isalpha() else g for g in run)
        else:
            yield from run


def _button(stack: list[Glyph]) -> Glyph:
    darkest = min(stack, key=lambda glyph: glyph.color)
    char = _BUTTONS.get(frozenset(glyph.char for glyph in stack), UNKNOWN_CHARACTER)
    return darkest._replace(char=char, box=Box.around(glyph.box for glyph in stack))


def _code(char: str) -> int | None:
    """The byte behind a symbol font's character, unless the PDF gives it a real name."""
    if ord(char) < 0x100 or WINGDINGS_BASE <= ord(char) < WINGDINGS_BASE + 0x100:
        return ord(char) & 0xFF
    return next(iter(char.encode("cp1252", "ignore")), None)


def _wingding(char: str) -> str:
    """As a document stores it, in the private-use area."""
    code = _code(char)
    return char if code is None else chr(WINGDINGS_BASE + code)


def _unnamed(glyph: Glyph) -> Glyph:
    return glyph._replace(char=UNKNOWN_CHARACTER)
