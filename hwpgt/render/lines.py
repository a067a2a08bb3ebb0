"""One line of a paragraph, aligned and ready to draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import NamedTuple

from hwpgt.hwp.styles import Border, ParagraphStyle, TabStop
from hwpgt.render.breaking import Inline, Unit, without_trailing_space
from hwpgt.render.letters import Letter
from hwpgt.render.marks import Canvas, Stroke
from hwpgt.render.pieces import Entry, Piece, Stack
from hwpgt.render.spans import ASCENT, draw_letters

DEFAULT_TAB_PT = 40.0
_SHARE_BEFORE = {"right": 1.0, "decimal": 1.0, "center": 0.5}
_MIN_SQUEEZE = 0.3
_LEADER = Border("dot", 0.6)
_LEADER_RISE_PT = 3.0


class Phrase(NamedTuple):
    x: float
    letters: Sequence[Letter]


@dataclass(frozen=True, slots=True)
class Line:
    """Offsets count from the left of what it shows, which lies at `left_pt` in its column."""

    left_pt: float
    width_pt: float
    height_pt: float
    baseline_pt: float
    phrases: tuple[Phrase, ...] = ()
    objects: tuple[Entry, ...] = ()
    leaders: tuple[tuple[float, float], ...] = ()
    squeeze: float = 1.0

    @property
    def blank(self) -> bool:
        return not self.width_pt

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        baseline = y + self.baseline_pt
        for entry in self.objects:
            entry.piece.draw(canvas, x + entry.x, y + entry.y)
        for phrase in self.phrases:
            draw_letters(canvas, phrase.letters, x + phrase.x, baseline, self.squeeze)
        level = baseline - _LEADER_RISE_PT
        canvas.graphics += [Stroke(x + a, level, x + b, level, _LEADER) for a, b in self.leaders]

    def cut(self, room_pt: float, forced: bool) -> tuple[Piece, Piece] | None:
        """Hancom lets a tall inline table run off the paper. Cutting it keeps its rows in view."""
        objects = Stack.of(list(self.objects), self.width_pt)
        if not forced or not (parts := objects.cut(room_pt, forced)):
            return None
        head, tail = parts
        sizes = [letter.line_height_pt for phrase in self.phrases for letter in phrase.letters]
        height = max([tail.height_pt, *sizes])
        return head, replace(
            self, objects=tail.entries, height_pt=height, baseline_pt=ASCENT * height
        )


class Slot(NamedTuple):
    """The room for a line in its column."""

    left_pt: float
    width_pt: float
    height_pt: float
    anchor: float
    """The share of the spare height that lies above anything lower than the line."""


def set_line(units: Sequence[Unit], slot: Slot, style: ParagraphStyle, last: bool) -> Line:
    last = last or (bool(units) and units[-1].char == "\n")
    # Spaces at a wrap hang outside the line; typed ones at the end take part in its alignment.
    shown = without_trailing_space(units)
    trailing = sum(unit.advance_pt for unit in units[len(shown) :]) if last else 0.0
    if not shown and not any(_is_underlined(unit) for unit in units):
        return Line(slot.left_pt, 0.0, slot.height_pt, slot.height_pt)
    hanging = list(units[len(shown) :]) if last and _is_underlined(units[-1]) else []
    placed, leader_at = _resolve_tabs(shown, slot, style.tabs)

    fixed = sum(unit.advance_pt for unit in placed if isinstance(unit, Inline))
    width = sum(unit.advance_pt for unit in placed) - (placed[-1].spacing_pt if placed else 0.0)
    spare = slot.width_pt - width
    squeeze = 1.0
    if spare < 0 and width > fixed:
        squeeze = max((slot.width_pt - fixed) / (width - fixed), _MIN_SQUEEZE)
    elif spare > 0 and (gaps := _gaps_to_widen(placed, style, last)):
        for index in gaps:
            unit = placed[index]
            placed[index] = unit._replace(spacing_pt=unit.spacing_pt + spare / len(gaps))
        spare = 0.0
    centred_alone = style.align == "distribute" and len(placed) == 1
    share = 0.5 if centred_alone else _SHARE_BEFORE.get(style.align, 0.0)
    left = slot.left_pt + share * max(spare - trailing, 0.0)
    while hanging and trailing > max(spare, 0.0):
        trailing -= hanging.pop().advance_pt
    return _arrange(placed + hanging, slot._replace(left_pt=left), squeeze, leader_at)


def _is_underlined(unit: Unit) -> bool:
    return isinstance(unit, Letter) and unit.pen.underline


def _gaps_to_widen(units: Sequence[Unit], style: ParagraphStyle, last: bool) -> list[int]:
    if style.align not in ("distribute", "divide") and (style.align != "justify" or last):
        return []
    indent = len(list(takewhile(lambda unit: unit.char.isspace(), units)))
    tabs = [index + 1 for index, unit in enumerate(units) if unit.char == "\t"]
    inner = range(max([indent, *tabs]), len(units) - 1)
    letters = [index for index in inner if isinstance(units[index], Letter)]
    spaces = [index for index in letters if units[index].char == " "]
    return letters if style.align == "distribute" or not spaces else spaces


def _resolve_tabs(
    units: Sequence[Unit], slot: Slot, stops: Sequence[TabStop]
) -> tuple[list[Unit], set[int]]:
    """The units with each tab as wide as its jump, and which of the tabs have leaders."""
    resolved = list(units)
    leader_at = set()
    x, right = slot.left_pt, slot.left_pt + slot.width_pt
    for index, unit in enumerate(units):
        if isinstance(unit, Letter) and unit.char == "\t":
            default = TabStop((x // DEFAULT_TAB_PT + 1) * DEFAULT_TAB_PT)
            stop = next((stop for stop in stops if stop.position_pt > x + 0.01), default)
            after = takewhile(lambda later: later.char != "\t", units[index + 1 :])
            following = sum(later.advance_pt for later in after)
            target = stop.position_pt - _SHARE_BEFORE.get(stop.align, 0.0) * following
            resolved[index] = unit._replace(width_pt=max(min(target, right - following) - x, 0.0))
            if stop.leader:
                leader_at.add(index)
        x += resolved[index].advance_pt
    return resolved, leader_at


def _arrange(units: list[Unit], slot: Slot, squeeze: float, leader_at: set[int]) -> Line:
    advances = [u.advance_pt * (squeeze if isinstance(u, Letter) else 1.0) for u in units]
    # Leading spaces only move the line, so that it collides with nothing where it is blank.
    first = len(list(takewhile(lambda u: u.char == " " and not _is_underlined(u), units)))
    phrases, objects, leaders = [], [], []
    x = 0.0
    for _, group in groupby(range(first, len(units)), lambda i: isinstance(units[i], Letter)):
        letters: list[Letter] = []
        start = x
        for index in group:
            unit = units[index]
            if isinstance(unit, Letter):
                letters.append(unit)
            elif unit.piece:
                top = slot.anchor * (slot.height_pt - unit.piece.height_pt)
                objects.append(Entry(x, top, unit.piece))
            if index in leader_at:
                leaders.append((x, x + advances[index]))
            x += advances[index]
        if letters:
            phrases.append(Phrase(start, letters))
    size = max((u.line_height_pt for u in units if isinstance(u, Letter)), default=0.0)
    size = min(size, slot.height_pt)
    return Line(
        slot.left_pt + sum(advances[:first]),
        x,
        slot.height_pt,
        slot.anchor * (slot.height_pt - size) + ASCENT * size,
        tuple(phrases),
        tuple(objects),
        tuple(leaders),
        squeeze,
    )
