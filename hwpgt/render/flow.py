"""Lines and floating objects, placed down a column and on into the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hwpgt.hwp.document import Placement
from hwpgt.hwp.styles import SHARE_BEFORE, BorderFill, ParagraphStyle
from hwpgt.render.borders import Panel
from hwpgt.render.paragraphs import MIN_LINE_WIDTH_PT, SpacedLine
from hwpgt.render.pieces import SLACK_PT, Entry, Piece
from hwpgt.table import Box


class Float(NamedTuple):
    piece: Piece
    placement: Placement
    holds_table: bool

    @property
    def overlay(self) -> bool:
        """A table always gets room of its own: text across it would spoil its label."""
        return self.placement.wrap in ("behind", "in_front") and not self.holds_table


class Block(NamedTuple):
    """A paragraph, set to a width."""

    style: ParagraphStyle
    lines: Sequence[SpacedLine]
    floats: Sequence[Float]


@dataclass(slots=True)
class Surface:
    """A page, or the inside of a cell."""

    paper: Box
    body: Box
    entries: list[Entry] = field(default_factory=list)
    taken: list[Box] = field(default_factory=list)
    """What a float must not cover."""
    floats: list[Box] = field(default_factory=list)
    """What text must not cover."""
    barriers: list[Box] = field(default_factory=list)
    """What no line, even a blank one, may stand beside."""


class Column(NamedTuple):
    surface: Surface
    box: Box


class Flow:
    def __init__(self, columns: Iterator[Column]) -> None:
        self.continue_in(columns)

    def continue_in(self, columns: Iterator[Column]) -> None:
        self._columns = columns
        self.next_column()

    def next_column(self) -> None:
        self.surface, self.column = next(self._columns)
        self.cursor = self.column.y0

    def add(self, block: Block) -> None:
        self.cursor += block.style.margins.top
        waiting = sorted(block.floats, key=lambda item: item.placement.y_pt)
        anchor: tuple[Surface, Box, float] | None = None
        top = self.cursor
        for number, spaced in enumerate(block.lines):
            line = spaced.line
            wanted = top if spaced.beside_previous else self.cursor
            if anchor is None:
                wanted = self._start_of(spaced, wanted, bool(waiting))
                anchor = (self.surface, self.column, wanted)
            # An empty line that only carries a float stays at the float's top.
            carrier = line.blank and number == 0
            while (
                waiting
                and not carrier
                and self._top_of(waiting[0], anchor) < wanted + line.height_pt
            ):
                column = (self.surface, self.column)
                self._add_float(waiting.pop(0), anchor, block.style)
                wanted = wanted if column == (self.surface, self.column) else self.cursor
            top, bottom = self._add_line(spaced, wanted)
            self.cursor = max(bottom + spaced.spacing_pt, top)
            self._add_backdrop(block, number, top, bottom)
        for item in waiting:
            self._add_float(item, anchor or (self.surface, self.column, top), block.style)
        self.cursor += block.style.margins.bottom

    def _start_of(self, first: SpacedLine, top: float, has_floats: bool) -> float:
        """Floats hang from their paragraph's top, so that must be settled first."""
        if not has_floats:
            return top
        height = first.line.height_pt
        top = _below(self.surface.barriers, Box(self.column.x0, top, self.column.x1, top + height))
        if top + height > self.column.y1 + SLACK_PT and top > self.column.y0 + SLACK_PT:
            self.next_column()
            return self.cursor
        return top

    def _add_line(self, spaced: SpacedLine, top: float) -> tuple[float, float]:
        line = spaced.line
        box = self._place(line, line.left_pt, top, is_line=True, letters=spaced.letters)
        return box.y0, box.y1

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

    def _top_of(self, item: Float, anchor: tuple[Surface, Box, float]) -> float:
        placement = item.placement
        surface, column, paragraph_top = anchor
        if placement.y_from == "paragraph":
            moved_on = surface is not self.surface or column.x0 != self.column.x0
            return self.column.y0 if moved_on else paragraph_top + placement.y_pt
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

    def _add_float(
        self, item: Float, anchor: tuple[Surface, Box, float], style: ParagraphStyle
    ) -> None:
        x, top = self._left_of(item, style), self._top_of(item, anchor)
        wrap = item.placement.wrap
        if item.overlay:
            entries = self.surface.entries
            entries.insert(
                0 if wrap == "behind" else len(entries), Entry(x, top, item.piece, 0, True)
            )
            return
        box = self._place(
            item.piece,
            x - self.column.x0,
            max(top, self.surface.paper.y0),
            into_margin=item.placement.y_from != "paragraph",
        )
        self.surface.floats.append(box)
        widest_side = max(box.x0 - self.column.x0, self.column.x1 - box.x1)
        if wrap == "top_and_bottom" or (wrap == "around" and widest_side < MIN_LINE_WIDTH_PT):
            self.surface.barriers.append(Box(self.column.x0, box.y0, self.column.x1, box.y1))

    def _place(
        self,
        piece: Piece,
        left: float,
        top: float,
        *,
        is_line: bool = False,
        letters: int = 0,
        into_margin: bool = False,
    ) -> Box:
        """Put a piece as high as it fits from `top`, over as many columns as it needs."""
        while True:
            surface, x = self.surface, self.column.x0 + left
            top = self._free_top(Box(x, top, x + piece.width_pt, top + piece.height_pt), is_line)
            room = (surface.paper if into_margin else self.column).y1 - top
            at_top = top <= self.column.y0 + SLACK_PT and self.column.y0 <= surface.body.y0
            parts = None
            if piece.height_pt > room + SLACK_PT:
                off_paper = top + piece.height_pt > surface.paper.y1
                parts = piece.cut(min(room, self.column.y1 - top), forced=at_top and off_paper)
                if not parts and not at_top:
                    self.next_column()
                    top = self.cursor
                    continue
            placed = parts[0] if parts else piece
            box = Box(x, top, x + placed.width_pt, top + placed.height_pt)
            surface.entries.append(Entry(x, top, placed, 0 if parts else letters))
            if box.area:
                surface.taken.append(box)
            if not parts:
                return box
            self.next_column()
            piece, top = parts[1], self.cursor

    def _free_top(self, box: Box, is_line: bool) -> float:
        surface = self.surface
        if not is_line:
            return _below(surface.taken, box)
        while surface.floats:
            across = Box(self.column.x0, box.y0, self.column.x1, box.y1)
            top = max(_below(surface.barriers, across), _below(surface.floats, box))
            if top == box.y0:
                break
            box = Box(box.x0, top, box.x1, top + box.height)
        return box.y0


def _aligned(start: float, end: float, size: float, align: str, offset: float) -> float:
    share = SHARE_BEFORE[align]
    return start + share * (end - start - size) + (-offset if share == 1 else offset)


def _below(obstacles: Sequence[Box], box: Box) -> float:
    """The first top, from the box's own, at which it overlaps no obstacle."""
    for obstacle in sorted(obstacles, key=lambda other: other.y0):
        shared = box.clipped(obstacle)
        if shared.width > SLACK_PT and shared.height > min(SLACK_PT, box.height / 2):
            box = Box(box.x0, obstacle.y1, box.x1, obstacle.y1 + box.height)
    return box.y0
