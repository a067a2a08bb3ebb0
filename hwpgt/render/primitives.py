"""Defines what layout works with.

Primitives (strings, strokes, areas and pictures) are drawn on a `Canvas`, in points from the
page's top left. A `Piece` is laid-out content that can draw itself anywhere, and may be cut at a
page's end.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from hwpgt.hwp.document import NativeTable
from hwpgt.hwp.styles import Border, BorderFill, Fill, Image
from hwpgt.render.fonts import Font
from hwpgt.table import Box
from hwpgt.truth.claims import PlacedCell

# Pieces
SLACK_PT = 0.5
"""Stored lengths are rounded, so content may overrun its room by this much."""

# Fills, rules and diagonals
_TOUCHING_PT = 0.01


# Primitives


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


class LaidOutPage(NamedTuple):
    width_pt: float
    height_pt: float
    canvas: Canvas


# Pieces


class Piece(Protocol):
    @property
    def width_pt(self) -> float: ...

    @property
    def height_pt(self) -> float: ...

    def draw(self, canvas: Canvas, x: float, y: float) -> None: ...

    def cut(self, room_pt: float, forced: bool) -> tuple[Piece, Piece] | None:
        """Returns a head that fits the room and the rest, or None if it cannot be cut.

        `forced` overrides the author's wish to keep it whole: no page could hold it.
        """


class Entry(NamedTuple):
    """An entry is a piece at an offset in a stack or on a page."""

    x: float
    y: float
    piece: Piece
    letters: int = 0
    """It prints this many characters of its cell's text, whitespace aside."""
    overlay: bool = False
    """It lies over or under the rest, and takes no room."""

    @property
    def bottom(self) -> float:
        return self.y + (0.0 if self.overlay else self.piece.height_pt)


@dataclass(frozen=True, slots=True)
class Stack:
    """A stack holds pieces at fixed offsets, with the text in reading order."""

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
        """Returns what fits the room and what does not. Either may be empty."""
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


# Fills, rules and diagonals


@dataclass(frozen=True, slots=True)
class Panel:
    """A panel is a filled or framed rectangle behind a paragraph's line."""

    width_pt: float
    height_pt: float
    look: BorderFill

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        box = Box(x, y, x + self.width_pt, y + self.height_pt)
        canvas.graphics += [*fill_graphics(box, self.look.fill), *rule_strokes([(box, self.look)])]

    def cut(self, room_pt: float, forced: bool) -> None:
        return None


def fill_graphics(box: Box, fill: Fill | None, oval: bool = False) -> Iterator[Graphic]:
    if fill:
        yield Area(box, fill, oval=oval)
        if fill.image:
            yield Picture(box, fill.image)


def rule_strokes(cells: Iterable[tuple[Box, BorderFill]]) -> list[Stroke]:
    """Sides that continue each other become one stroke, so that dashes run evenly."""
    sides: dict[tuple[Border, bool, float], list[tuple[float, float]]] = {}
    strokes = []
    for box, look in cells:
        for border, level in ((look.top, box.y0), (look.bottom, box.y1)):
            if border:
                sides.setdefault((border, True, round(level, 2)), []).append((box.x0, box.x1))
        for border, level in ((look.left, box.x0), (look.right, box.x1)):
            if border:
                sides.setdefault((border, False, round(level, 2)), []).append((box.y0, box.y1))
        x, y = box.centre
        if look.mid_horizontal:
            strokes.append(Stroke(box.x0, y, box.x1, y, look.mid_horizontal))
        if look.mid_vertical:
            strokes.append(Stroke(x, box.y0, x, box.y1, look.mid_vertical))
        if look.slash:
            strokes.append(Stroke(box.x0, box.y1, box.x1, box.y0, look.slash))
        if look.backslash:
            strokes.append(Stroke(box.x0, box.y0, box.x1, box.y1, look.backslash))
    for (border, horizontal, level), stretches in sides.items():
        for start, end in _joined(stretches):
            ends = (start, level, end, level) if horizontal else (level, start, level, end)
            strokes.append(Stroke(*ends, border))
    return sorted(strokes, key=lambda stroke: stroke.border.width_pt)


def _joined(stretches: list[tuple[float, float]]) -> list[tuple[float, float]]:
    joined: list[tuple[float, float]] = []
    for start, end in sorted(stretches):
        if joined and start <= joined[-1][1] + _TOUCHING_PT:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
