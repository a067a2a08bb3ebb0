"""Laid-out content that can be drawn anywhere, and perhaps cut at a page's end."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from hwpgt.hwp.document import NativeTable
from hwpgt.hwp.styles import Border, Fill, Image
from hwpgt.render.fonts import Font
from hwpgt.table import Box
from hwpgt.truth.claims import PlacedCell

# MERGED render.marks
# What is drawn on a page, in points from its top left.


class Text(NamedTuple):
    text: str
    x: float
    baseline: float
    font: Font
    size: float
    color: str
    scale_x: float = 1.0
    letter_spacing: float = 0.0
    word_spacing: float = 0.0
    italic: bool = False


class Stroke(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    border: Border


class Area(NamedTuple):
    box: Box
    fill: Fill | None
    outline: Border | None = None
    oval: bool = False


class Picture(NamedTuple):
    box: Box
    image: Image
    crop: Box | None = None


Graphic = Stroke | Area | Picture


@dataclass(slots=True)
class Canvas:
    """Graphics are painted in order, and all text lies over them."""

    graphics: list[Graphic] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    tables: list[DrawnTable] = field(default_factory=list)


class DrawnTable(NamedTuple):
    table: NativeTable
    fragment: int
    cells: tuple[PlacedCell, ...]


class Sheet(NamedTuple):
    width_pt: float
    height_pt: float
    canvas: Canvas


# MERGED render.pieces
# Laid-out content that can be drawn anywhere, and perhaps cut at a page's end.


SLACK_PT = 0.5
"""Stored lengths are rounded, so content may overrun its room by this much."""


class Piece(Protocol):
    @property
    def width_pt(self) -> float: ...

    @property
    def height_pt(self) -> float: ...

    def draw(self, canvas: Canvas, x: float, y: float) -> None: ...

    def cut(self, room_pt: float, forced: bool) -> tuple[Piece, Piece] | None:
        """A head that fits the room, and the rest.

        `forced` overrides the author's wish to keep it whole: no page could hold it.
        """


class Entry(NamedTuple):
    x: float
    y: float
    piece: Piece
    letters: int = 0
    """How many characters of its cell's text it prints, whitespace aside."""
    overlay: bool = False
    """It lies over or under the rest, and takes no room."""

    @property
    def bottom(self) -> float:
        return self.y + (0.0 if self.overlay else self.piece.height_pt)


@dataclass(frozen=True, slots=True)
class Stack:
    """Pieces at fixed offsets, with the text in reading order."""

    entries: tuple[Entry, ...]
    width_pt: float
    height_pt: float

    @classmethod
    def of(cls, entries: list[Entry], width_pt: float) -> Stack:
        return cls(tuple(entries), width_pt, max((entry.bottom for entry in entries), default=0.0))

    @property
    def letters(self) -> int:
        return sum(entry.letters for entry in self.entries)

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        for entry in self.entries:
            entry.piece.draw(canvas, x + entry.x, y + entry.y)

    def cut(self, room_pt: float, forced: bool) -> tuple[Stack, Stack] | None:
        head, tail = self.divide(room_pt, forced)
        return (head, tail) if head.height_pt and tail.entries else None

    def divide(self, room_pt: float, forced: bool) -> tuple[Stack, Stack]:
        """What fits the room and what does not; either may be empty."""
        head: list[Entry] = []
        remainders: list[Entry] = []
        below: list[Entry] = []
        lifts: list[float] = []
        text_ended = False
        for entry in self.entries:
            in_order = not (text_ended and entry.letters)
            if in_order and entry.bottom <= room_pt + SLACK_PT:
                head.append(entry)
                continue
            text_ended = text_ended or entry.letters > 0
            parts = None
            if in_order and entry.y < room_pt:
                parts = entry.piece.cut(
                    room_pt - entry.y, forced and entry.piece.height_pt > room_pt
                )
            if parts:
                head.append(Entry(entry.x, entry.y, parts[0]))
                remainders.append(entry._replace(y=0.0, piece=parts[1]))
                lifts.append(entry.bottom - parts[1].height_pt)
            else:
                below.append(entry)
                lifts.append(entry.y)
        lift = min(lifts, default=0.0)
        tail = (*remainders, *(entry._replace(y=entry.y - lift) for entry in below))
        tail_pt = self.height_pt - lift if tail else 0.0
        return Stack.of(head, self.width_pt), Stack(tail, self.width_pt, tail_pt)
