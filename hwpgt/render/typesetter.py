"""Turns paragraphs, and the tables, drawings and equations in them, into pieces.

It is recursive, since paragraphs hold objects and objects hold paragraphs.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from hwpgt.hwp.document import (
    Aside,
    Caption,
    Drawing,
    Equation,
    NativeCell,
    NativeTable,
    Paragraph,
    Shape,
    TextRun,
    items_in,
    paragraphs_of,
)
from hwpgt.hwp.styles import SHARE_BEFORE, CharStyle, Fill, Margins
from hwpgt.render.flow import Block, Column, Float, Flow, Surface
from hwpgt.render.letters import Letter, Lettering, draw_letters
from hwpgt.render.paragraphs import (
    MIN_LINE_WIDTH_PT,
    Inline,
    Unit,
    paragraph_lines,
    set_vertical_text,
)
from hwpgt.render.primitives import (
    Area,
    Canvas,
    Entry,
    Picture,
    Piece,
    Stack,
    Stroke,
    fill_graphics,
)
from hwpgt.render.tables import set_table
from hwpgt.table import Box

# Drawings and equations
_PLACEHOLDER = Fill("#f2f2f2")
_EQUATION_MARKUP = re.compile(r"[{}`~^_#&\"]|\b(rm|it|bold|left|right)\b", re.IGNORECASE)
_EQUATION_SIZE_PT = 10.0

# Paragraphs and their objects
_Object = NativeTable | Drawing | Equation

_SIDE_CAPTION_PT = 85.0


# Drawings and equations


@dataclass(frozen=True, slots=True)
class _Figure:
    width_pt: float
    height_pt: float
    shapes: Sequence[tuple[Shape, Stack]]
    """Each shape comes with its text."""

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        for shape, text in self.shapes:
            box = shape.box_pt.moved(x, y)
            oval = shape.kind == "ellipse"
            if shape.kind == "line":
                canvas.graphics += _polyline(shape, x, y)
                continue
            unknown = shape.kind == "other" and not (shape.image or shape.fill or shape.outline)
            canvas.graphics += fill_graphics(box, _PLACEHOLDER if unknown else shape.fill, oval)
            if shape.image:
                canvas.graphics.append(Picture(box, shape.image, shape.image_crop))
            if shape.kind == "other" and shape.points_pt:
                canvas.graphics += _polyline(shape, x, y)
            elif shape.outline:
                canvas.graphics.append(Area(box, None, shape.outline, oval))
            margins = shape.margins
            spare = max(box.height - margins.top - margins.bottom - text.height_pt, 0.0)
            above = margins.top + SHARE_BEFORE[shape.align] * spare
            text.draw(canvas, box.x0 + margins.left, box.y0 + above)

    def cut(self, room_pt: float, forced: bool) -> None:
        return None


def _polyline(shape: Shape, x: float, y: float) -> list[Stroke]:
    points = [(x + point_x, y + point_y) for point_x, point_y in shape.points_pt]
    border = shape.outline
    return [Stroke(*start, *end, border) for start, end in pairwise(points)] if border else []


@dataclass(frozen=True, slots=True)
class _Formula:
    """Prints an equation's script on one line, in the equation's room. Its cell is flagged."""

    width_pt: float
    height_pt: float
    letters: Sequence[Letter]

    @classmethod
    def of(cls, equation: Equation, lettering: Lettering) -> "_Formula":
        place = equation.placement
        text = " ".join(_EQUATION_MARKUP.sub(" ", equation.script).split())
        style = CharStyle(min(_EQUATION_SIZE_PT, place.height_pt), italic=True)
        return cls(place.width_pt, place.height_pt, lettering.letters(TextRun(text, style)))

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        if self.width_pt > 0 and (width := sum(letter.advance_pt for letter in self.letters)):
            baseline = y + self.height_pt / 2 + self.letters[0].pen.size_pt / 3
            draw_letters(canvas, self.letters, x, baseline, min(self.width_pt / width, 1.0))

    def cut(self, room_pt: float, forced: bool) -> None:
        return None


# Paragraphs and their objects


class Typesetter:
    def __init__(self, font_seed: int | None = None) -> None:
        self._lettering = Lettering(font_seed)

    def block(self, paragraph: Paragraph, width_pt: float, one_line: bool = False) -> Block:
        units: list[Unit] = []
        floats = []
        for item in paragraph.items:
            if isinstance(item, TextRun):
                units += self._lettering.letters(item)
            elif isinstance(item, Aside):
                units.append(Inline(None))
            elif item.placement.inline:
                units.append(Inline(self._object(_narrowed(item, width_pt))))
            else:
                units.append(Inline(None))
                inside = (item, *items_in(paragraphs_of(item)))
                holds_table = any(isinstance(each, NativeTable) for each in inside)
                floats.append(Float(self._object(item), item.placement, holds_table))
        marker = paragraph.marker
        lead = self._lettering.letters(TextRun(marker.text + " ", marker.style)) if marker else []
        lines = paragraph_lines(paragraph, lead, units, width_pt, one_line)
        return Block(paragraph.style, lines, floats)

    def stack(
        self, paragraphs: Sequence[Paragraph], width_pt: float, one_line: bool = False
    ) -> Stack:
        """Sets paragraphs in a column with no end."""
        box = Box(0.0, 0.0, width_pt, math.inf)
        surface = Surface(box, box)
        flow = Flow(iter([Column(surface, box)]))
        for paragraph in paragraphs:
            flow.add(self.block(paragraph, width_pt, one_line))
        return Stack.of(surface.entries, width_pt)

    def _cell(self, cell: NativeCell, width_pt: float) -> Stack:
        only_text = all(isinstance(item, TextRun) for item in items_in(cell.paragraphs))
        if cell.vertical_text and only_text:
            return set_vertical_text(cell, width_pt, self._lettering)
        return self.stack(cell.paragraphs, width_pt, cell.one_line)

    def _object(self, item: _Object) -> Piece:
        if isinstance(item, Equation):
            return _with_margins(_Formula.of(item, self._lettering), item.placement.margins)
        piece = set_table(item, self._cell) if isinstance(item, NativeTable) else self._figure(item)
        captioned = self._with_caption(piece, item.caption) if item.caption else piece
        return _with_margins(captioned, item.placement.margins)

    def _figure(self, drawing: Drawing) -> _Figure:
        shapes = []
        for shape in drawing.shapes:
            width = shape.box_pt.width - shape.margins.left - shape.margins.right
            shapes.append((shape, self.stack(shape.paragraphs, max(width, MIN_LINE_WIDTH_PT))))
        return _Figure(drawing.placement.width_pt, drawing.placement.height_pt, shapes)

    def _with_caption(self, piece: Piece, caption: Caption) -> Piece:
        beside = caption.side in ("left", "right")
        stored = [line.width_pt for each in caption.paragraphs for line in each.lines]
        width = max(stored, default=_SIDE_CAPTION_PT) if beside else piece.width_pt
        text = self.stack(caption.paragraphs, max(width, MIN_LINE_WIDTH_PT))
        first, second = (text, piece) if caption.side in ("top", "left") else (piece, text)
        gap = max(caption.gap_pt, 0.0)
        x, y = (first.width_pt + gap, 0.0) if beside else (0.0, first.height_pt + gap)
        return Stack.of([Entry(0.0, 0.0, first), Entry(x, y, second)], x + second.width_pt)


def _narrowed(item: _Object, width_pt: float) -> _Object:
    """Hancom clips a picture to its cell; unclipped it would lie under the next cell's text."""
    place = item.placement
    if not isinstance(item, Drawing) or not place.width_pt > width_pt > 0:
        return item
    if any(shape.kind != "picture" for shape in item.shapes):
        return item
    share = width_pt / place.width_pt
    shapes = tuple(replace(shape, box_pt=shape.box_pt.scaled(share)) for shape in item.shapes)
    return replace(item, placement=replace(place, width_pt=width_pt), shapes=shapes)


def _with_margins(piece: Piece, margins: Margins) -> Piece:
    left, right, top, bottom = (max(margin, 0.0) for margin in margins)
    return Stack(
        (Entry(left, top, piece),), left + piece.width_pt + right, top + piece.height_pt + bottom
    )
