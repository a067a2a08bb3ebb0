"""Measures and draws text.

1. `Lettering` gives each character of a run a font, and the room that Hancom would give it.
2. `draw_letters` joins letters into as few strings as possible, since each string costs time.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hwpgt.hwp.document import TextRun
from hwpgt.hwp.styles import Border, CharStyle, Fill, Script
from hwpgt.render.fonts import Font, font_for, load_font, other_family, typeface_for
from hwpgt.render.primitives import Area, Canvas, Stroke, Text
from hwpgt.table import Box

# Measuring
_SCRIPT_SIZE_EM = 0.64
_SUPERSCRIPT_RISE_EM = 0.44
_SUBSCRIPT_DROP_EM = 0.12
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

# Drawing
ASCENT = 0.85
_UNDERLINE_DROP_EM = 0.17
_STRIKE_RISE_EM = 0.33
_DECORATION_WIDTH_EM = 0.04


# Measuring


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


# Not frozen, which is slow to make, nor a named tuple, which is slow to read.
@dataclass(slots=True)
class Letter:
    """A letter is one measured character. Runs share their letters, so none may be changed."""

    char: str
    pen: Pen
    width_pt: float
    spacing_pt: float
    natural_pt: float
    """This is the stand-in font's own advance."""
    line_height_pt: float
    drawable: bool
    advance_pt: float = field(init=False)
    encloses: bool = field(init=False)

    def __post_init__(self) -> None:
        self.advance_pt = self.width_pt + self.spacing_pt
        self.encloses = "\u20dd" <= self.char <= "\u20e4"

    def resized(self, width_pt: float, spacing_pt: float) -> "Letter":
        rest = self.natural_pt, self.line_height_pt, self.drawable
        return Letter(self.char, self.pen, width_pt, spacing_pt, *rest)


def _script_of(char: str) -> Script:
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
        # A style is slow to hash, so it is known by its address, which holding it reserves.
        self._measured: dict[int, tuple[CharStyle, dict[str, Letter]]] = {}

    def letters(self, run: TextRun) -> list[Letter]:
        _, known = self._measured.setdefault(id(run.style), (run.style, {}))
        for char in set(run.text).difference(known):
            known[char] = self._measure(char, run.style)
        return [known[char] for char in run.text]

    def _measure(self, typed: str, style: CharStyle) -> Letter:
        char, raised_em = _MIDDLE_DOTS.get(typed, (typed, 0.0))
        script = style.scripts[_script_of(char)]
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
            rise += size * (_SUPERSCRIPT_RISE_EM if style.superscript else -_SUBSCRIPT_DROP_EM)
            size *= _SCRIPT_SIZE_EM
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


# Drawing


def draw_letters(
    canvas: Canvas, letters: Sequence[Letter], x: float, baseline: float, squeeze: float = 1.0
) -> None:
    """`squeeze` narrows glyphs and gaps alike."""
    span: list[Letter] = []
    span_x = x
    for letter in letters:
        advance = letter.advance_pt * squeeze
        pen = letter.pen
        continues = letter.char == " " or (letter.drawable and span and pen == span[0].pen)
        if span and (letter.encloses or not continues):
            _draw_span(canvas, span, span_x, baseline, squeeze)
            span = []
        if letter.encloses:
            _draw_enclosure(canvas, letter, x + advance, baseline, squeeze)
        elif span or letter.drawable:
            span_x = span_x if span else x
            span.append(letter)
        elif letter.width_pt and not letter.char.isspace():
            _draw_unknown_symbol(canvas, pen, x, advance, baseline)
        if pen.shade or pen.underline or pen.strike:
            _decorate(canvas, pen, x, x + advance, baseline)
        x += advance
    if span:
        _draw_span(canvas, span, span_x, baseline, squeeze)


def _draw_span(
    canvas: Canvas, span: list[Letter], x: float, baseline: float, squeeze: float
) -> None:
    while span[-1].char == " ":
        span.pop()
    pen = span[0].pen
    glyphs = [letter for letter in span if letter.char != " "]
    natural = sum([letter.natural_pt for letter in glyphs])
    wanted = sum([letter.width_pt for letter in glyphs])
    # A wider stand-in is narrowed; a narrower one keeps its shape and is spaced out.
    scale_x = squeeze * (min(pen.scale_x, wanted / natural) if natural and wanted else pen.scale_x)
    unscale = squeeze / scale_x
    padding = (wanted * unscale - natural) / len(glyphs)
    between = sum([letter.spacing_pt for letter in glyphs[:-1]]) / max(len(glyphs) - 1, 1)
    letter_spacing = padding + between * unscale
    word_spacing = 0.0
    if spaces := [letter.advance_pt for letter in span if letter.char == " "]:
        natural_space = pen.font.advance(" ") * pen.size_pt
        word_spacing = sum(spaces) / len(spaces) * unscale - natural_space - letter_spacing
    canvas.texts.append(
        Text(
            "".join([letter.char for letter in span]),
            x + padding * scale_x / 2,
            baseline - pen.rise_pt,
            pen.font,
            pen.size_pt,
            pen.color,
            scale_x,
            letter_spacing,
            word_spacing,
            pen.italic,
        )
    )


def _draw_enclosure(
    canvas: Canvas, mark: Letter, end: float, baseline: float, squeeze: float
) -> None:
    """It is set on a space, since with no base it would be given a dotted circle."""
    pen = mark.pen
    scale_x = pen.scale_x * squeeze
    x = end - (pen.font.advance(" ") * pen.size_pt + mark.natural_pt) * scale_x
    canvas.texts.append(
        Text(f" {mark.char}", x, baseline - pen.rise_pt, pen.font, pen.size_pt, pen.color, scale_x)
    )


def _decorate(canvas: Canvas, pen: Pen, x0: float, x1: float, baseline: float) -> None:
    baseline -= pen.rise_pt
    if pen.shade:
        top = baseline - ASCENT * pen.size_pt
        canvas.graphics.append(Area(Box(x0, top, x1, top + pen.size_pt), Fill(pen.shade)))
    border = Border("solid", _DECORATION_WIDTH_EM * pen.size_pt, pen.color)
    for wanted, drop in ((pen.underline, _UNDERLINE_DROP_EM), (pen.strike, -_STRIKE_RISE_EM)):
        if wanted:
            y = baseline + drop * pen.size_pt
            canvas.graphics.append(Stroke(x0, y, x1, y, border))


def _draw_unknown_symbol(canvas: Canvas, pen: Pen, x: float, width: float, baseline: float) -> None:
    """Its cell is flagged, so this mark only keeps the place from looking empty."""
    middle = baseline - pen.rise_pt - _STRIKE_RISE_EM * pen.size_pt
    box = Box(x + width / 2, middle, x + width / 2, middle).grown(min(width, pen.size_pt) / 4)
    canvas.graphics.append(Area(box, None, Border(color=pen.color)))
