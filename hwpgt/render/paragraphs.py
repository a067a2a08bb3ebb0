"""Sets a paragraph's letters and inline objects in lines.

1. Lines start where Hancom stored them. If those are absent or stale, they are broken greedily.
2. Each line gets its sides and height, and its tabs get their widths.
3. It is aligned, and spread or squeezed to fit.

Vertical text is set apart from that: upright letters run down, in columns from right to left.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from hwpgt.hwp.document import NativeCell, Paragraph, StoredLine, TextRun
from hwpgt.hwp.styles import Border, ParagraphStyle, TabStop
from hwpgt.render.letters import ASCENT, Letter, Lettering, draw_letters
from hwpgt.render.primitives import SLACK_PT, Canvas, Entry, Piece, Stack, Stroke

# Breaking lines
# Widths of Hancom's fonts are estimates, so a stored line may look this much too long.
_MAX_OVERRUN = 1.25
_MIN_HEIGHT_SHARE = 0.6
_NEVER_STARTS_LINE = frozenset(".,:;!?)]}%’”」』〉》】·")
_NEVER_ENDS_LINE = frozenset("([{‘“「『〈《【")

# Aligning one line
_DEFAULT_TAB_PT = 40.0
# How much of the spare room each alignment leaves before a line or a tab stop.
_SHARE_LEFT = {"right": 1.0, "decimal": 1.0, "center": 0.5}
_MIN_SQUEEZE = 0.3
_LEADER = Border("dot", 0.6)
_LEADER_RISE_PT = 3.0

# A whole paragraph
MIN_LINE_WIDTH_PT = 14.4
"""Hancom never makes a line narrower."""

# Vertical text
_SHARE_BEFORE_COLUMN = {
    "center": 0.5,
    "distribute": 0.5,
    "divide": 0.5,
    "right": 1.0,
    "bottom": 1.0,
}


# Breaking lines


class Inline(NamedTuple):
    """Holds an object that sits in a line like a character."""

    piece: Piece | None
    """None holds the place of an object that is printed elsewhere."""
    char: str = "\ufffc"
    spacing_pt: float = 0.0

    @property
    def advance_pt(self) -> float:
        return self.piece.width_pt if self.piece else 0.0

    @property
    def line_height_pt(self) -> float:
        return self.piece.height_pt if self.piece else 0.0


Unit = Letter | Inline


def _width_pt(units: Iterable[Unit]) -> float:
    return sum([unit.advance_pt for unit in units])


def _without_trailing_space(units: Sequence[Unit]) -> Sequence[Unit]:
    end = len(units)
    while end and (units[end - 1].char.isspace() or not units[end - 1].advance_pt):
        end -= 1
    return units[:end]


def _stored_lines_fit(units: Sequence[Unit], lines: Sequence[StoredLine], width_pt: float) -> bool:
    """Says whether the stored lines suit the text. Programs that edit it often leave old ones."""
    bounds = [line.start for line in lines] + [len(units)]
    if not lines or bounds[0] != 0 or bounds != sorted(bounds):
        return False
    for line, (start, end) in zip(lines, pairwise(bounds), strict=True):
        shown = _without_trailing_space(units[start:end])
        letters = [unit for unit in shown if isinstance(unit, Letter)]
        if not letters:
            continue
        room = min(line.width_pt, width_pt - line.left_pt)
        too_long = len(letters) > 1 and _width_pt(letters) > room * _MAX_OVERRUN
        too_low = line.height_pt < _MIN_HEIGHT_SHARE * max([u.line_height_pt for u in letters])
        if too_long or too_low or "\n" in [unit.char for unit in letters]:
            return False
    return True


def _break_lines(
    units: Sequence[Unit], width_of_line: Callable[[int], float], hangul_anywhere: bool
) -> list[int]:
    """Fills lines greedily, and returns the start of each."""
    starts = [0]
    used = 0.0
    last_chance = 0
    for index, unit in enumerate(units):
        if index and _may_break(units[index - 1], unit, hangul_anywhere):
            last_chance = index
        end = used + unit.advance_pt - unit.spacing_pt
        overflows = end > width_of_line(len(starts) - 1) + SLACK_PT
        if overflows and used and unit.advance_pt and not unit.char.isspace():
            starts.append(last_chance if last_chance > starts[-1] else index)
            used = _width_pt(units[starts[-1] : index])
        used += unit.advance_pt
        if unit.char == "\n":
            starts.append(index + 1)
            used = 0.0
    return starts


def _may_break(before: Unit, after: Unit, hangul_anywhere: bool) -> bool:
    if after.char.isspace() or after.char in _NEVER_STARTS_LINE or before.char in _NEVER_ENDS_LINE:
        return False
    if before.char.isspace() or isinstance(before, Inline) or isinstance(after, Inline):
        return True
    return hangul_anywhere and not (before.char.isascii() and after.char.isascii())


# Aligning one line


class Phrase(NamedTuple):
    """A phrase is the letters of a line between two inline objects."""

    x: float
    letters: Sequence[Letter]


@dataclass(frozen=True, slots=True)
class Line:
    """A line is ready to draw. Its offsets count from `left_pt`, where its ink starts."""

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


class _Slot(NamedTuple):
    """A slot is the room for a line in its column."""

    left_pt: float
    width_pt: float
    height_pt: float
    anchor: float
    """This share of the spare height lies above anything that is lower than the line."""


def _set_line(units: Sequence[Unit], slot: _Slot, style: ParagraphStyle, last: bool) -> Line:
    last = last or (bool(units) and units[-1].char == "\n")
    # Spaces at a wrap hang outside the line; typed ones at the end take part in its alignment.
    shown = _without_trailing_space(units)
    trailing = _width_pt(units[len(shown) :]) if last else 0.0
    if not shown and not any(_is_underlined(unit) for unit in units):
        return Line(slot.left_pt, 0.0, slot.height_pt, slot.height_pt)
    hanging = list(units[len(shown) :]) if last and _is_underlined(units[-1]) else []
    placed, leader_at = _resolve_tabs(shown, slot, style.tabs)

    width = _width_pt(placed) - (placed[-1].spacing_pt if placed else 0.0)
    spare = slot.width_pt - width
    squeeze = 1.0
    if spare < 0 and width > (fixed := _width_pt(u for u in placed if isinstance(u, Inline))):
        squeeze = max((slot.width_pt - fixed) / (width - fixed), _MIN_SQUEEZE)
    elif spare > 0 and (gaps := _gaps_to_widen(placed, style, last)):
        for index, letter in gaps:
            placed[index] = letter.resized(letter.width_pt, letter.spacing_pt + spare / len(gaps))
        spare = 0.0
    centred_alone = style.align == "distribute" and len(placed) == 1
    share = 0.5 if centred_alone else _SHARE_LEFT.get(style.align, 0.0)
    left = slot.left_pt + share * max(spare - trailing, 0.0)
    while hanging and trailing > max(spare, 0.0):
        trailing -= hanging.pop().advance_pt
    return _arrange(placed + hanging, slot._replace(left_pt=left), squeeze, leader_at)


def _is_underlined(unit: Unit) -> bool:
    return isinstance(unit, Letter) and unit.pen.underline


def _gaps_to_widen(
    units: Sequence[Unit], style: ParagraphStyle, last: bool
) -> list[tuple[int, Letter]]:
    if style.align not in ("distribute", "divide") and (style.align != "justify" or last):
        return []
    indent = len(list(takewhile(lambda unit: unit.char.isspace(), units)))
    tabs = [index + 1 for index, unit in enumerate(units) if unit.char == "\t"]
    inner = range(max([indent, *tabs]), len(units) - 1)
    letters = [(index, unit) for index in inner if isinstance(unit := units[index], Letter)]
    spaces = [each for each in letters if each[1].char == " "]
    return letters if style.align == "distribute" or not spaces else spaces


def _resolve_tabs(
    units: Sequence[Unit], slot: _Slot, stops: Sequence[TabStop]
) -> tuple[list[Unit], set[int]]:
    """Makes each tab as wide as its jump, and says which of the tabs have leaders."""
    resolved = list(units)
    leader_at: set[int] = set()
    if "\t" not in [unit.char for unit in units]:
        return resolved, leader_at
    x, right = slot.left_pt, slot.left_pt + slot.width_pt
    for index, unit in enumerate(units):
        if isinstance(unit, Letter) and unit.char == "\t":
            default = TabStop((x // _DEFAULT_TAB_PT + 1) * _DEFAULT_TAB_PT)
            stop = next((stop for stop in stops if stop.position_pt > x + 0.01), default)
            after = takewhile(lambda later: later.char != "\t", units[index + 1 :])
            following = _width_pt(after)
            target = stop.position_pt - _SHARE_LEFT.get(stop.align, 0.0) * following
            resolved[index] = unit.resized(
                max(min(target, right - following) - x, 0.0), unit.spacing_pt
            )
            if stop.leader:
                leader_at.add(index)
        x += resolved[index].advance_pt
    return resolved, leader_at


def _arrange(units: list[Unit], slot: _Slot, squeeze: float, leader_at: set[int]) -> Line:
    advances = [u.advance_pt * (squeeze if isinstance(u, Letter) else 1.0) for u in units]
    # Leading spaces only move the line, so that it collides with nothing where it is blank.
    first = len(list(takewhile(lambda u: u.char == " " and not _is_underlined(u), units)))
    xs = [0.0] * first + [*accumulate(advances[first:], initial=0.0)]
    letters = [unit for unit in units if isinstance(unit, Letter)]
    inlines = [(index, unit) for index, unit in enumerate(units) if isinstance(unit, Inline)]
    phrases, objects, start = [], [], first
    for number, (index, inline) in enumerate([*inlines, (len(units), Inline(None))]):
        if start < index:
            phrases.append(Phrase(xs[start], letters[start - number : index - number]))
        if inline.piece:
            top = slot.anchor * (slot.height_pt - inline.piece.height_pt)
            objects.append(Entry(xs[index], top, inline.piece))
        start = index + 1
    size = max([u.line_height_pt for u in letters], default=0.0)
    size = min(size, slot.height_pt)
    return Line(
        slot.left_pt + sum(advances[:first]),
        xs[-1],
        slot.height_pt,
        slot.anchor * (slot.height_pt - size) + ASCENT * size,
        tuple(phrases),
        tuple(objects),
        tuple((xs[index], xs[index + 1]) for index in sorted(leader_at)),
        squeeze,
    )


# A whole paragraph


class SpacedLine(NamedTuple):
    line: Line
    spacing_pt: float
    letters: int
    beside_previous: bool = False
    """The same line goes on at the other side of a picture."""


def paragraph_lines(
    paragraph: Paragraph,
    marker: Sequence[Unit],
    units: Sequence[Unit],
    width_pt: float,
    one_line: bool = False,
) -> list[SpacedLine]:
    """`units` has one entry for each position that the paragraph's stored lines count."""
    style = paragraph.style
    marker_pt = _width_pt(marker)
    indents = (max(style.indent_pt, 0.0), max(-style.indent_pt, 0.0) + marker_pt)
    everything = [*marker, *units]
    stored: Sequence[StoredLine | None] = paragraph.lines
    if _stored_lines_fit(units, paragraph.lines, float("inf") if one_line else width_pt):
        starts = [0] + [line.start + len(marker) for line in paragraph.lines[1:]]
    else:
        room = float("inf") if one_line else width_pt - style.margins.left - style.margins.right
        starts = _break_lines(
            everything,
            lambda number: max(room - indents[number > 0], MIN_LINE_WIDTH_PT),
            style.break_hangul_anywhere,
        )
        stored = [None] * len(starts)

    lines = []
    for number, (start, end) in enumerate(pairwise([*starts, len(everything)])):
        part, kept = everything[start:end], stored[number]
        left, right = _sides(style, kept, indents[number > 0], width_pt)
        height, anchor, spacing = _heights(paragraph, part, kept)
        slot = _Slot(left, right - left, height, anchor)
        line = _set_line(part, slot, style, last=number == len(starts) - 1)
        letters = len([u for u in part if isinstance(u, Letter) and not u.char.isspace()])
        before = stored[number - 1] if number else None
        beside = bool(
            kept and before and kept.top_pt == before.top_pt and kept.left_pt > before.left_pt
        )
        lines.append(SpacedLine(line, spacing, letters, beside))
    return lines


def _sides(
    style: ParagraphStyle, stored: StoredLine | None, indent_pt: float, width_pt: float
) -> tuple[float, float]:
    left, right = style.margins.left, width_pt - style.margins.right
    if stored and stored.width_pt > 0:
        left, right = stored.left_pt, stored.left_pt + stored.width_pt
    least = min(MIN_LINE_WIDTH_PT, width_pt)
    right = max(min(right, width_pt), least)
    return min(max(left + indent_pt, 0.0), right - least), right


def _heights(
    paragraph: Paragraph, units: Sequence[Unit], stored: StoredLine | None
) -> tuple[float, float, float]:
    """Returns a line's height, its slot's anchor and the space below it."""
    sizes = [unit.line_height_pt for unit in units if isinstance(unit, Letter)]
    tallest_object = max([u.line_height_pt for u in units if isinstance(u, Inline)], default=0)
    size = max(sizes, default=paragraph.end_style.size_pt)
    if stored and stored.height_pt > 0:
        # The stored baseline is at the top, middle or bottom if the paragraph aligns there.
        anchor = min(max(stored.baseline_pt / stored.height_pt, 0.0), 1.0)
        return max(stored.height_pt, tallest_object), anchor, stored.spacing_pt
    height = max(size, tallest_object)
    value = paragraph.style.line_spacing
    spacing = {
        "percent": size * (value / 100 - 1),
        "fixed": value - size,
        "between": value,
        "at_least": max(value - height, 0.0),
    }[paragraph.style.line_spacing_kind]
    return height, ASCENT, spacing


# Vertical text


def set_vertical_text(cell: NativeCell, width_pt: float, lettering: Lettering) -> Stack:
    room = cell.height_pt - cell.margins.top - cell.margins.bottom
    columns = [
        (paragraph, column)
        for paragraph in cell.paragraphs
        for column in _vertical_columns(paragraph, room, lettering)
    ]
    if not columns:
        return Stack.of([], width_pt)
    length = max(room, *(sum(map(_step_down_pt, column)) for _, column in columns))
    size = max(letter.line_height_pt for _, column in columns for letter in column)
    pitch = min(size * max(columns[0][0].style.line_spacing / 100, 1.0), width_pt / len(columns))
    spare = width_pt - pitch * len(columns)
    right = width_pt - spare * _SHARE_BEFORE_COLUMN.get(cell.align, 0.0)
    entries = []
    for number, (paragraph, column) in enumerate(columns):
        share = _SHARE_BEFORE_COLUMN.get(paragraph.style.align, 0.0)
        y = (length - sum(map(_step_down_pt, column))) * share
        for letter in column:
            if not letter.char.isspace():
                width, height = min(letter.width_pt, pitch), letter.line_height_pt
                squeeze = width / letter.width_pt if width > 0 else 1.0
                phrases = (Phrase(0.0, [letter]),)
                line = Line(0.0, width, height, ASCENT * height, phrases, squeeze=squeeze)
                entries.append(Entry(right - (number + 0.5) * pitch - width / 2, y, line, 1))
            y += _step_down_pt(letter)
    return Stack(tuple(entries), width_pt, length)


def _step_down_pt(letter: Letter) -> float:
    return letter.advance_pt if letter.char.isspace() else letter.line_height_pt


def _vertical_columns(
    paragraph: Paragraph, room_pt: float, lettering: Lettering
) -> list[Sequence[Letter]]:
    runs = [item for item in (paragraph.marker, *paragraph.items) if isinstance(item, TextRun)]
    stored_starts = {line.start for line in paragraph.lines}
    columns: list[list[Letter]] = [[]]
    used = 0.0
    for index, letter in enumerate(each for run in runs for each in lettering.letters(run)):
        full = (
            index in stored_starts
            if stored_starts
            else used + _step_down_pt(letter) > room_pt + SLACK_PT
        )
        if full or letter.char == "\n":
            columns.append([])
            used = 0.0
        columns[-1].append(letter)
        used += _step_down_pt(letter)
    return [column for column in columns if column]
