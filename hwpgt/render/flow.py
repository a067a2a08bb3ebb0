"""Places lines and floating objects down a column, and on into the next.

Each piece goes as high as it fits without covering what is already there. One that reaches past
the column's end is cut, or else moved whole to the next column.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hwpgt.hwp.document import Placement
from hwpgt.hwp.styles import SHARE_BEFORE, BorderFill, ParagraphStyle
from hwpgt.render.paragraphs import MIN_LINE_WIDTH_PT, SpacedLine
from hwpgt.render.primitives import SLACK_PT, Entry, Panel, Piece
from hwpgt.table import Box

# The room that is still free


@dataclass(slots=True)
class Surface:
    """A surface is a page or the inside of a cell, with what has been placed on it."""

    paper: Box
    body: Box
    entries: list[Entry] = field(default_factory=list)
    taken: list[Box] = field(default_factory=list)
    """A float must not cover these."""
    floats: list[Box] = field(default_factory=list)
    """Text must not cover these."""
    barriers: list[Box] = field(default_factory=list)
    """No line, even a blank one, may stand beside these."""

    def put(self, entry: Entry) -> Box:
        x, y, piece = entry.x, entry.y, entry.piece
        box = Box(x, y, x + piece.width_pt, y + piece.height_pt)
        self.entries.append(entry)
        if box.area:
            self.taken.append(box)
        return box

    def top_for_float(self, box: Box) -> float:
        return _below(self.taken, box)

    def top_past_barriers(self, column: Box, top: float, bottom: float) -> float:
        return _below(self.barriers, Box(column.x0, top, column.x1, bottom))

    def top_for_line(self, box: Box, column: Box) -> float:
        while self.floats:
            top = max(self.top_past_barriers(column, box.y0, box.y1), _below(self.floats, box))
            if top == box.y0:
                break
            box = Box(box.x0, top, box.x1, top + box.height)
        return box.y0


class Column(NamedTuple):
    surface: Surface
    box: Box


def _below(obstacles: Sequence[Box], box: Box) -> float:
    """Returns the highest top, from the box's own downwards, at which it overlaps no obstacle."""
    for obstacle in sorted(obstacles, key=lambda other: other.y0):
        shared = box.clipped(obstacle)
        if shared.width > SLACK_PT and shared.height > min(SLACK_PT, box.height / 2):
            box = Box(box.x0, obstacle.y1, box.x1, obstacle.y1 + box.height)
    return box.y0


# Filling it


class Float(NamedTuple):
    """A float is an object that is placed apart from the lines of its paragraph."""

    piece: Piece
    placement: Placement
    holds_table: bool

    @property
    def overlay(self) -> bool:
        """A table always gets room of its own: text across it would spoil its label."""
        return self.placement.wrap in ("behind", "in_front") and not self.holds_table


class Block(NamedTuple):
    """A block is a paragraph that has been set to a width."""

    style: ParagraphStyle
    lines: Sequence[SpacedLine]
    floats: Sequence[Float]


class _Anchor(NamedTuple):
    """Records where a paragraph starts, since its floats hang from there."""

    surface: Surface
    column: Box
    top: float
    style: ParagraphStyle


class Flow:
    """Adds blocks one below another, and takes the next column when one is full."""

    def __init__(self, columns: Iterator[Column]) -> None:
        self.continue_in(columns)

    def continue_in(self, columns: Iterator[Column]) -> None:
        self._columns = columns
        self.next_column()

    def next_column(self) -> None:
        self.surface, self.column = next(self._columns)
        self.cursor = self.column.y0

    def add(self, block: Block) -> None:
        """Each float goes in before the first line that reaches down to it."""
        self.cursor += block.style.margins.top
        top = self._settled_top(block.lines[0].line.height_pt) if block.floats else self.cursor
        anchor = _Anchor(self.surface, self.column, top, block.style)
        waiting = sorted(block.floats, key=lambda item: item.placement.y_pt)
        for number, spaced in enumerate(block.lines):
            line = spaced.line
            if number and not spaced.beside_previous:
                top = self.cursor
            # An empty line that only carries a float stays at the float's top.
            if number or not line.blank:
                top = self._add_floats_reached(waiting, anchor, top, line.height_pt)
            _, top, _, bottom = self._place(line, line.left_pt, top, spaced)
            self.cursor = max(bottom + spaced.spacing_pt, top)
            self._add_backdrop(block, number, top, bottom)
        for item in waiting:
            self._add_float(item, anchor)
        self.cursor += block.style.margins.bottom

    def _settled_top(self, height: float) -> float:
        """Finds where a first line of this height will stand, which may be in the next column."""
        top = self.surface.top_past_barriers(self.column, self.cursor, self.cursor + height)
        if top + height > self.column.y1 + SLACK_PT and top > self.column.y0 + SLACK_PT:
            self.next_column()
            return self.cursor
        return top

    def _add_floats_reached(
        self, waiting: list[Float], anchor: _Anchor, top: float, height: float
    ) -> float:
        """Places the waiting floats that a line reaches down to.

        Returns the line's top, which moves if they have filled its column.
        """
        while waiting and self._top_of(waiting[0], anchor) < top + height:
            before = (self.surface, self.column)
            self._add_float(waiting.pop(0), anchor)
            if before != (self.surface, self.column):
                top = self.cursor
        return top

    def _add_backdrop(self, block: Block, number: int, top: float, bottom: float) -> None:
        look = block.style.border_fill
        if look == BorderFill():
            return
        last = number == len(block.lines) - 1
        look = replace(look, top=None if number else look.top, bottom=look.bottom if last else None)
        margins = block.style.margins
        width = self.column.width - margins.left - margins.right
        panel = Panel(width, (bottom if last else self.cursor) - top, look)
        self.surface.entries.insert(
            0, Entry(self.column.x0 + margins.left, top, panel, overlay=True)
        )

    def _top_of(self, item: Float, anchor: _Anchor) -> float:
        placement = item.placement
        if placement.y_from == "paragraph":
            moved_on = anchor.surface is not self.surface or anchor.column.x0 != self.column.x0
            return self.column.y0 if moved_on else anchor.top + placement.y_pt
        frame = self.surface.paper if placement.y_from == "paper" else self.surface.body
        if math.isinf(frame.y1):
            return placement.y_pt
        return _aligned(frame.y0, frame.y1, item.piece.height_pt, placement.y_align, placement.y_pt)

    def _left_of(self, item: Float, style: ParagraphStyle) -> float:
        placement, paper = item.placement, self.surface.paper
        frame = {"paper": paper, "page": self.surface.body}.get(placement.x_from, self.column)
        x0, x1 = frame.x0, frame.x1
        if placement.x_from == "paragraph":
            x0, x1 = x0 + style.margins.left, x1 - style.margins.right
        x = _aligned(x0, x1, item.piece.width_pt, placement.x_align, placement.x_pt)
        return x if item.overlay else max(min(x, paper.x1 - item.piece.width_pt), paper.x0)

    def _add_float(self, item: Float, anchor: _Anchor) -> None:
        x, top = self._left_of(item, anchor.style), self._top_of(item, anchor)
        wrap = item.placement.wrap
        if item.overlay:
            entries = self.surface.entries
            entries.insert(
                0 if wrap == "behind" else len(entries), Entry(x, top, item.piece, 0, True)
            )
            return
        box = self._place(item.piece, x - self.column.x0, max(top, self.surface.paper.y0), item)
        self.surface.floats.append(box)
        widest_side = max(box.x0 - self.column.x0, self.column.x1 - box.x1)
        if wrap == "top_and_bottom" or (wrap == "around" and widest_side < MIN_LINE_WIDTH_PT):
            self.surface.barriers.append(Box(self.column.x0, box.y0, self.column.x1, box.y1))

    def _place(self, piece: Piece, left: float, top: float, owner: SpacedLine | Float) -> Box:
        """Puts a piece as high as it fits from `top`, over as many columns as it needs.

        Returns the box of its last part.
        """
        is_float = isinstance(owner, Float)
        letters = 0 if isinstance(owner, Float) else owner.letters
        into_margin = isinstance(owner, Float) and owner.placement.y_from != "paragraph"
        while True:
            surface, x = self.surface, self.column.x0 + left
            box = Box(x, top, x + piece.width_pt, top + piece.height_pt)
            top = surface.top_for_float(box) if is_float else surface.top_for_line(box, self.column)
            division = self._divided(piece, top, into_margin)
            if division is None:
                return surface.put(Entry(x, top, piece, letters))
            head, piece = division
            if head is not None:
                surface.put(Entry(x, top, head))
            self.next_column()
            top = self.cursor

    def _divided(
        self, piece: Piece, top: float, into_margin: bool
    ) -> tuple[Piece | None, Piece] | None:
        """Returns what stays in this column, if anything, and what goes on. None if all stays."""
        surface, column = self.surface, self.column
        room = (surface.paper if into_margin else column).y1 - top
        if piece.height_pt <= room + SLACK_PT:
            return None
        # At the top of a page, the next column has no more room than this one.
        at_top = top <= column.y0 + SLACK_PT and column.y0 <= surface.body.y0
        off_paper = top + piece.height_pt > surface.paper.y1
        parts = piece.cut(min(room, column.y1 - top), forced=at_top and off_paper)
        return parts if parts or at_top else (None, piece)


def _aligned(start: float, end: float, size: float, align: str, offset: float) -> float:
    share = SHARE_BEFORE[align]
    return start + share * (end - start - size) + (-offset if share == 1 else offset)
