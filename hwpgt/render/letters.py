"""Runs to letters: each character with its font, and the room that Hancom would give it."""

import unicodedata
from typing import NamedTuple

from hwpgt.hwp.document import Run
from hwpgt.hwp.styles import CharStyle, Script
from hwpgt.render.fonts import Font, load_font
from hwpgt.render.typefaces import font_for, other_family, typeface_for

SCRIPT_SIZE = 0.64
SUPERSCRIPT_RISE = 0.44
SUBSCRIPT_DROP = 0.12
# Hancom's space is half an em in every font, unless the style asks for the font's own.
_SPACE_EMS = {"\u3000": 1.0, "\u2003": 1.0, "\u2002": 0.25, "\n": 0.0, "\t": 0.0}
_SPACE_EM = 0.5
_FONT_SPACE_EM = 0.33
_MAX_SIZE_PT = 1000.0
# Authors type these for a middle dot, as Hancom's fonts draw them. Each has the character that is
# drawn for it, and how many ems that is raised.
_MIDDLE_DOTS = {
    "\u2024": ("\u2024", 0.28),  # Open fonts draw a full stop.
    "\u2027": ("\u00b7", 0.0),  # Pango draws a hyphen where it ends a string.
}


class Pen(NamedTuple):
    """Neighbouring letters with equal pens are drawn as one string."""

    font: Font
    size_pt: float
    scale_x: float
    rise_pt: float
    color: str
    italic: bool
    underline: bool
    strike: bool
    shade: str | None


class Letter(NamedTuple):
    char: str
    pen: Pen
    width_pt: float
    spacing_pt: float
    natural_pt: float
    """The stand-in font's own advance."""
    line_height_pt: float
    drawable: bool

    @property
    def advance_pt(self) -> float:
        return self.width_pt + self.spacing_pt

    @property
    def encloses(self) -> bool:
        return "\u20dd" <= self.char <= "\u20e4"


def script_of(char: str) -> Script:
    if "가" <= char <= "힣" or "\u1100" <= char <= "\u11ff" or "\u3131" <= char <= "\u318e":
        return Script.HANGUL
    if char < "\u0250" or char in "‘’“”":
        return Script.LATIN
    if "\u3400" <= char <= "\u9fff" or "\uf900" <= char <= "\ufaff":
        return Script.HANJA
    if "\u3040" <= char <= "\u30ff":
        return Script.JAPANESE
    return Script.OTHER if char < "\u2000" else Script.SYMBOL


class Lettering:
    """Measures runs. With a seed, it swaps every font for another."""

    def __init__(self, font_seed: int | None = None) -> None:
        self._font_seed = font_seed
        self._measured: dict[CharStyle, dict[str, Letter]] = {}

    def letters(self, run: Run) -> list[Letter]:
        known = self._measured.setdefault(run.style, {})
        for char in set(run.text).difference(known):
            known[char] = self._measure(char, run.style)
        return [known[char] for char in run.text]

    def _measure(self, typed: str, style: CharStyle) -> Letter:
        char, raised_em = _MIDDLE_DOTS.get(typed, (typed, 0.0))
        script = style.scripts[script_of(char)]
        typeface = typeface_for(script.font)
        family = typeface.family
        if self._font_seed is not None:
            family = other_family(family, self._font_seed)
        bold = style.bold or typeface.heavy
        category = unicodedata.category(char)
        inkless = char.isspace() or category in ("Cc", "Cf")
        # Open fonts have private-use glyphs of their own, which are not Hancom's.
        found = None if inkless or category == "Co" else font_for(char, family, bold)
        font = found or load_font(family, bold)

        line_height = min(max(style.size_pt, 0.1), _MAX_SIZE_PT)
        size = line_height * _within(script.size, 0.1, 2.5)
        rise = (raised_em - script.offset) * size
        if style.superscript or style.subscript:
            rise += size * (SUPERSCRIPT_RISE if style.superscript else -SUBSCRIPT_DROP)
            size *= SCRIPT_SIZE
        natural = found.advance(char) if found else 1.0
        if inkless:
            space = _FONT_SPACE_EM if style.font_space and not typeface.monospaced else _SPACE_EM
            ems = _SPACE_EMS.get(char, space) if char.isspace() else 0.0
        elif category == "Me":
            # Hancom gives an enclosing mark a place of its own, not its neighbour's.
            ems = 1.0
        else:
            ems = typeface.width(char) or natural
        scale_x = _within(script.width, 0.1, 2.0)
        width = ems * size * scale_x
        pen = Pen(
            font, size, scale_x, rise, style.color,
            style.italic, style.underline, style.strike, style.shade,
        )  # fmt: skip
        spacing = width * _within(script.spacing, -0.5, 0.5)
        drawable = not inkless and category != "Co"
        return Letter(char, pen, width, spacing, natural * size, line_height, drawable)


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
