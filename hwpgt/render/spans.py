"""Letters with known advances to as few drawn strings as possible, since each costs time."""

from collections.abc import Sequence

from hwpgt.hwp.styles import Border, Fill
from hwpgt.render.letters import Letter, Pen
from hwpgt.render.marks import Area, Canvas, Stroke, Text
from hwpgt.table import Box

ASCENT = 0.85
_UNDERLINE_DROP = 0.17
_STRIKE_RISE = 0.33
_DECORATION_WIDTH = 0.04


def draw_letters(
    canvas: Canvas, letters: Sequence[Letter], x: float, baseline: float, squeeze: float = 1.0
) -> None:
    """`squeeze` narrows glyphs and gaps alike."""
    span: list[Letter] = []
    span_x = x
    for letter in letters:
        advance = letter.advance_pt * squeeze
        continues = letter.char == " " or (letter.drawable and span and letter.pen == span[0].pen)
        if span and (letter.encloses or not continues):
            _draw_span(canvas, span, span_x, baseline, squeeze)
            span = []
        if letter.encloses:
            _draw_enclosure(canvas, letter, x + advance, baseline, squeeze)
        elif span or letter.drawable:
            span_x = span_x if span else x
            span.append(letter)
        elif letter.width_pt and not letter.char.isspace():
            _draw_unknown_symbol(canvas, letter.pen, x, advance, baseline)
        if letter.pen.shade or letter.pen.underline or letter.pen.strike:
            _decorate(canvas, letter.pen, x, x + advance, baseline)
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
    natural = sum(letter.natural_pt for letter in glyphs)
    wanted = sum(letter.width_pt for letter in glyphs)
    # A wider stand-in is narrowed; a narrower one keeps its shape and is spaced out.
    scale_x = squeeze * (min(pen.scale_x, wanted / natural) if natural and wanted else pen.scale_x)
    unscale = squeeze / scale_x
    padding = (wanted * unscale - natural) / len(glyphs)
    between = sum(letter.spacing_pt for letter in glyphs[:-1]) / max(len(glyphs) - 1, 1)
    letter_spacing = padding + between * unscale
    word_spacing = 0.0
    if spaces := [letter.advance_pt for letter in span if letter.char == " "]:
        natural_space = pen.font.advance(" ") * pen.size_pt
        word_spacing = sum(spaces) / len(spaces) * unscale - natural_space - letter_spacing
    canvas.texts.append(
        Text(
            "".join(letter.char for letter in span),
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
    border = Border("solid", _DECORATION_WIDTH * pen.size_pt, pen.color)
    for wanted, drop in ((pen.underline, _UNDERLINE_DROP), (pen.strike, -_STRIKE_RISE)):
        if wanted:
            y = baseline + drop * pen.size_pt
            canvas.graphics.append(Stroke(x0, y, x1, y, border))


def _draw_unknown_symbol(canvas: Canvas, pen: Pen, x: float, width: float, baseline: float) -> None:
    """Its cell is flagged, so this mark only keeps the place from looking empty."""
    middle = baseline - pen.rise_pt - _STRIKE_RISE * pen.size_pt
    box = Box(x + width / 2, middle, x + width / 2, middle).grown(min(width, pen.size_pt) / 4)
    canvas.graphics.append(Area(box, None, Border(color=pen.color)))
