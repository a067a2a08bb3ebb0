"""The document model to pieces. Paragraphs hold objects and objects hold paragraphs."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hwpgt.hwp.document import (
    Aside,
    Caption,
    Drawing,
    Equation,
    NativeCell,
    NativeTable,
    Paragraph,
    Run,
)
from hwpgt.hwp.styles import Margins
from hwpgt.hwp.walk import items_in, paragraphs_of
from hwpgt.render.breaking import Inline, Unit
from hwpgt.render.figures import Figure, Formula
from hwpgt.render.flow import Block, Float, Flow
from hwpgt.render.letters import Lettering
from hwpgt.render.paragraphs import MIN_LINE_WIDTH_PT, paragraph_lines
from hwpgt.render.pieces import Entry, Piece, Stack
from hwpgt.render.surface import Column, Surface
from hwpgt.render.tables import set_table
from hwpgt.render.vertical import set_vertical_text
from hwpgt.table import Box

Object = NativeTable | Drawing | Equation

_SIDE_CAPTION_PT = 85.0


class Typesetter:
    def __init__(self, font_seed: int | None = None) -> None:
        self._lettering = Lettering(font_seed)

    def block(self, paragraph: Paragraph, width_pt: float, one_line: bool = False) -> Block:
        units: list[Unit] = []
        floats = []
        for item in paragraph.items:
            if isinstance(item, Run):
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
        lead = self._lettering.letters(Run(marker.text + " ", marker.style)) if marker else []
        lines = paragraph_lines(paragraph, lead, units, width_pt, one_line)
        return Block(paragraph.style, lines, floats)

    def stack(
        self, paragraphs: Sequence[Paragraph], width_pt: float, one_line: bool = False
    ) -> Stack:
        """Paragraphs in a column with no end."""
        box = Box(0.0, 0.0, width_pt, math.inf)
        surface = Surface(box, box)
        flow = Flow(iter([Column(surface, box)]))
        for paragraph in paragraphs:
            flow.add(self.block(paragraph, width_pt, one_line))
        return Stack.of(surface.entries, width_pt)

    def _cell(self, cell: NativeCell, width_pt: float) -> Stack:
        only_text = all(isinstance(item, Run) for item in items_in(cell.paragraphs))
        if cell.vertical_text and only_text:
            return set_vertical_text(cell, width_pt, self._lettering)
        return self.stack(cell.paragraphs, width_pt, cell.one_line)

    def _object(self, item: Object) -> Piece:
        if isinstance(item, Equation):
            return _with_margins(Formula.of(item, self._lettering), item.placement.margins)
        piece = set_table(item, self._cell) if isinstance(item, NativeTable) else self._figure(item)
        captioned = self._with_caption(piece, item.caption) if item.caption else piece
        return _with_margins(captioned, item.placement.margins)

    def _figure(self, drawing: Drawing) -> Figure:
        shapes = []
        for shape in drawing.shapes:
            width = shape.box_pt.width - shape.margins.left - shape.margins.right
            shapes.append((shape, self.stack(shape.paragraphs, max(width, MIN_LINE_WIDTH_PT))))
        return Figure(drawing.placement.width_pt, drawing.placement.height_pt, shapes)

    def _with_caption(self, piece: Piece, caption: Caption) -> Piece:
        beside = caption.side in ("left", "right")
        stored = [line.width_pt for each in caption.paragraphs for line in each.lines]
        width = max(stored, default=_SIDE_CAPTION_PT) if beside else piece.width_pt
        text = self.stack(caption.paragraphs, max(width, MIN_LINE_WIDTH_PT))
        first, second = (text, piece) if caption.side in ("top", "left") else (piece, text)
        gap = max(caption.gap_pt, 0.0)
        x, y = (first.width_pt + gap, 0.0) if beside else (0.0, first.height_pt + gap)
        return Stack.of([Entry(0.0, 0.0, first), Entry(x, y, second)], x + second.width_pt)


def _narrowed(item: Object, width_pt: float) -> Object:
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
