"""Reading a part of a table off rules and text, where the print has no cell windows.

Nothing in such a print states a cell's box, so `ruled_parts` takes three steps:

1. It guesses where the part's top left corner is, from a rule's length or from its first letters.
2. It walks down the rows from there. The columns are the stored ones. A row edge is at the rule
   that its borders call for or, if it has none, where the stored heights put it.
3. It offers the part only if the page's rules and text bear it out.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, groupby, pairwise
from math import inf
from statistics import median
from typing import NamedTuple

import numpy as np

from hwpgt.hwp.document import NativeCell, Paragraph, TextRun
from hwpgt.hwp.styles import SHARE_BEFORE
from hwpgt.korean.folding import unsigned
from hwpgt.pdf.rules import Rule
from hwpgt.table import Box
from hwpgt.truth.printed.pages import SAME_LINE_PT, Pens, PrintedSheet, count_shared
from hwpgt.truth.printed.parts import (
    Opening,
    Part,
    PrintedCell,
    Slot,
    content_height_pt,
    least_height_pt,
)

# 1. Corners:
# A rule passes its ends by half the width of the rules that it meets.
RULE_LENGTH_SLACK_PT = 3.5
ANCHOR_LETTERS = 8

# 2. Walking down the rows:
# How far a rule, or a line of text, may be from where it is due.
SLACK_PT = 1.5
# The strokes of a double or triple line are this close.
COMPOUND_LINE_PT = 2.6
# Borders of narrower cells are lost in their neighbours'.
MIN_SIDE_PT = 3.0
MIN_ROW_SHARE = 0.5
# A rule that passes a table's corner by more than this belongs to something larger.
MAX_OVERSHOOT_PT = 4.0

# 3. Support:
# A table goes on no further down a page than this, and with this share of its letters in place.
PAGE_HEAD_SHARE = 0.3
MIN_CONTINUED_SHARE = 0.85

# Where text is due in its cell:
# Hancom puts the baseline this far down a line, whatever the font.
BASELINE_SHARE = 0.85


def ruled_parts(opening: Opening, sheet: PrintedSheet, scale: float) -> Iterator[Part]:
    def fits(corner: _Corner) -> bool:
        return opening.is_first or corner.y_pt < PAGE_HEAD_SHARE * sheet.box_pt.height

    found_exactly = False
    for corner in filter(fits, _corners_by_rules(opening, sheet, scale)):
        if part := _supported(_RowWalk(opening, sheet, scale, corner), opening):
            found_exactly = found_exactly or (part.has_own_letters and not part.agreement.differing)
            yield part
    for corner in () if found_exactly else filter(fits, _corners_by_text(opening, sheet, scale)):
        if shifts := _RowWalk(opening, sheet, scale, corner).shifts_pt().values():
            # Leading spaces move one cell's text, but not most cells'.
            moved = _Corner(corner.x_pt + median(dx for dx, _ in shifts), corner.y_pt)
            walk = _RowWalk(opening, sheet, scale, moved)
            if _columns_are_borne_out(walk) and (part := _supported(walk, opening)):
                yield part


# --- 1. Corners


class _Corner(NamedTuple):
    x_pt: float
    y_pt: float


class _Layout(NamedTuple):
    """As many rows as fit on a sheet, at their least heights, from the corner."""

    slots: list[Slot]
    ys_pt: dict[int, float]


def _corners_by_rules(opening: Opening, sheet: PrintedSheet, scale: float) -> Iterator[_Corner]:
    """Yield a corner above each rule that is as long as the table's first horizontal border."""
    slots, ys = _layout(opening, sheet, scale)
    cells, edges = opening.target.table.cells, opening.target.column_edges_pt
    bordered = {
        (edge, col)
        for slot in slots
        for cell in [cells[slot.cell_index]]
        for edge, border in (
            (slot.top, cell.border_fill.top),
            (slot.bottom, cell.border_fill.bottom),
        )
        if border and edge in ys
        for col in range(cell.col, cell.col + cell.col_span)
    }
    if not bordered:
        return
    edge, start = min(bordered)
    end = start
    while (edge, end) in bordered:
        end += 1
    length_pt = (edges[end] - edges[start]) * scale
    for rule in sheet.lines[0]:
        if abs(rule.end_pt - rule.start_pt - length_pt) <= RULE_LENGTH_SLACK_PT:
            x_pt = (rule.start_pt + rule.end_pt - (edges[start] + edges[end]) * scale) / 2
            yield _Corner(x_pt, rule.at_pt - ys[edge])


def _corners_by_text(opening: Opening, sheet: PrintedSheet, scale: float) -> Iterator[_Corner]:
    """Yield a corner for each occurrence of the part's first letters, painted in cell order."""
    slots, ys = _layout(opening, sheet, scale)
    target = opening.target
    texts = [target.letters[slot.cell_index][slot.offset :] for slot in slots]
    first = next((i for i, text in enumerate(texts) if text and slots[i].bottom in ys), None)
    if first is None:
        return
    slot, anchor = slots[first], "".join(texts[first : first + ANCHOR_LETTERS])[:ANCHOR_LETTERS]
    if anchor not in sheet.letters:
        anchor = texts[first][:ANCHOR_LETTERS]
    cell, edges = target.table.cells[slot.cell_index], target.column_edges_pt
    x0, x1 = edges[cell.col] * scale, edges[cell.col + cell.col_span] * scale
    start = -1
    while (start := sheet.letters.find(anchor, start + 1)) >= 0:
        glyphs = list(range(start, min(start + len(texts[first]), len(sheet.letters))))
        margins_pt = (cell.margins.top + cell.margins.bottom) * scale
        y1 = max(
            ys[slot.bottom], ys[slot.top] + _printed_height_pt(sheet.pens, glyphs) + margins_pt
        )
        yield _Corner(*_shift_pt(cell, Box(x0, ys[slot.top], x1, y1), sheet.pens, glyphs, scale))


def _layout(opening: Opening, sheet: PrintedSheet, scale: float) -> _Layout:
    table = opening.target.table
    slots, ys = [], {0: 0.0}
    for slot in opening.slots():
        if ys[slot.top] > sheet.box_pt.height:
            break
        height_pt = 0.0 if slot.resumed else least_height_pt(table.cells[slot.cell_index])
        bottom_pt = ys[slot.top] + (height_pt + table.cell_spacing_pt) * scale
        ys[slot.bottom] = max(ys.get(slot.bottom, 0.0), bottom_pt)
        slots.append(slot)
    return _Layout(slots, ys)


# --- 2. Walking down the rows


class _RuleMap:
    """Finds a sheet's rules by place. A rule within `slack_pt` of a place is taken to be there."""

    def __init__(self, sheet: PrintedSheet, slack_pt: float) -> None:
        self._level, self._upright = sheet.lines
        self._slack_pt = slack_pt
        self._levels_pt: dict[tuple[float, float], list[float]] = {}

    def levels_along(self, stretches: Iterable[tuple[float, float]]) -> list[float]:
        """Return, from the top, each y at which rules run the whole of every stretch of x."""
        first, *others = map(self._levels_of, stretches)
        return [y for y in first if all(_has_near(levels, y, self._slack_pt) for levels in others)]

    def has_uprights(self, xs_pt: Iterable[float], top_pt: float, bottom_pt: float) -> bool:
        drawn = self._covering(self._upright, top_pt, bottom_pt)
        return all(_has_near(drawn, x, self._slack_pt) for x in xs_pt)

    def run_past(self, box: Box, xs_pt: Iterable[float], ys_pt: Iterable[float]) -> bool:
        """Return whether the table's own rules, at these places, go on outside it."""
        return self._pass(self._upright, sorted(xs_pt), box.y0, box.y1) or self._pass(
            self._level, sorted(ys_pt), box.x0, box.x1
        )

    def _pass(self, rules: Sequence[Rule], places: list[float], start: float, end: float) -> bool:
        return any(
            rule.start_pt < rim - MAX_OVERSHOOT_PT - self._slack_pt
            and rule.end_pt > rim + MAX_OVERSHOOT_PT + self._slack_pt
            and _has_near(places, rule.at_pt, SAME_LINE_PT)
            for rule in rules
            for rim in (start, end)
        )

    def _levels_of(self, stretch: tuple[float, float]) -> list[float]:
        if stretch not in self._levels_pt:
            self._levels_pt[stretch] = self._covering(self._level, *stretch)
        return self._levels_pt[stretch]

    def _covering(self, rules: Sequence[Rule], start_pt: float, end_pt: float) -> list[float]:
        start_pt, end_pt = start_pt + self._slack_pt, end_pt - self._slack_pt
        return sorted(r.at_pt for r in rules if r.start_pt <= start_pt and r.end_pt >= end_pt)


def _has_near(ascending: Sequence[float], place_pt: float, slack_pt: float) -> bool:
    index = bisect_left(ascending, place_pt - slack_pt)
    return index < len(ascending) and ascending[index] <= place_pt + slack_pt


class _RowWalk:
    """Places a part's rows one after another, from a corner down, while the sheet shows them."""

    def __init__(
        self, opening: Opening, sheet: PrintedSheet, scale: float, corner: _Corner
    ) -> None:
        self._opening, self._sheet, self._scale = opening, sheet, scale
        self._target = opening.target
        self._xs = [corner.x_pt + edge * scale for edge in self._target.column_edges_pt]
        self._slack_pt = SLACK_PT + self._target.table.cell_spacing_pt * scale
        self._rules = _RuleMap(sheet, self._slack_pt)
        self.ys_pt = {0: corner.y_pt}
        # For each row edge that is at a rule, how far that is from where it was due.
        self.misses_pt: dict[int, float] = {}
        self._glyphs: dict[Slot, list[int]] = {}
        self.cells: list[PrintedCell] = []
        if sheet.box_pt.grown(SLACK_PT).holds(*corner):
            self._walk()

    def part(self) -> Part:
        cells = sorted(self.cells, key=lambda cell: (cell.slot.top, cell.box_pt.x0))
        return Part.of(self._opening, self._sheet.number, cells)

    def shifts_pt(self) -> dict[Slot, tuple[float, float]]:
        return {
            slot: _shift_pt(
                self._cell(slot), box, self._sheet.pens, self._glyphs[slot], self._scale
            )
            for slot, box, printed in self.cells
            if printed and not self._target.loose[slot.cell_index]
        }

    @property
    def has_sides(self) -> bool:
        return any(self._sides(cell.slot) for cell in self.cells)

    @property
    def is_whole(self) -> bool:
        """Its rules end where it does: the print has no further rows or columns."""
        xs_pt = {x for cell in self.cells for x in self._sides(cell.slot)}
        ys_pt = [self.ys_pt[edge] for edge in self.misses_pt]
        return not self._rules.run_past(Box.around(s.box_pt for s in self.cells), xs_pt, ys_pt)

    def _walk(self) -> None:
        rows = (list(row) for _, row in groupby(self._opening.slots(), lambda slot: slot.top))
        row, going_on = next(rows), list[Slot]()
        if not self._has_top(row):
            return
        bottom_pt = self.ys_pt[0]
        while row:
            next_row = next(rows, [])
            edge = next_row[0].top if next_row else row[0].bottom
            ending = [slot for slot in (*going_on, *row) if slot.bottom <= edge]
            y_pt, miss_pt, is_last = self._bottom(ending, next_row, bottom_pt)
            if y_pt is None or not self._is_printed(row, ending, bottom_pt, y_pt):
                break
            self.ys_pt[edge] = bottom_pt = y_pt
            if miss_pt is not None:
                self.misses_pt[edge] = miss_pt
            self.cells += [self._printed_cell(slot, y_pt) for slot in ending]
            going_on = [slot for slot in (*going_on, *row) if slot.bottom > edge]
            row = [] if is_last else next_row
        self.cells += [self._printed_cell(slot, bottom_pt) for slot in going_on]
        if all(cell.slot.repeated for cell in self.cells):
            self.cells = []

    def _has_top(self, row: Sequence[Slot]) -> bool:
        """Moves the top onto its rule, if it should have one."""
        tops = [slot for slot in row if self._cell(slot).border_fill.top]
        if not tops:
            return True
        levels = self._rules_along(tops)
        y_pt = min(levels, key=lambda y: abs(y - self.ys_pt[0]), default=inf)
        if abs(y_pt - self.ys_pt[0]) > self._slack_pt:
            return False
        self.ys_pt[0], self.misses_pt[0] = self._edge_pt(y_pt, levels, [], tops), 0.0
        return True

    def _bottom(
        self, ending: Sequence[Slot], next_row: Sequence[Slot], top_pt: float
    ) -> tuple[float | None, float | None, bool]:
        """Return the edge under a row, how far it is from where due, and whether the page ends."""
        due_pt = max(top_pt, *(self.ys_pt[slot.top] + self._height_pt(slot) for slot in ending))
        clipped_pt = self._clipped_bottom_pt(ending)
        if clipped_pt is not None and abs(clipped_pt - due_pt) > SLACK_PT:
            due_pt = clipped_pt
        own = [slot for slot in ending if self._cell(slot).border_fill.bottom]
        shared = own + [slot for slot in next_row if self._cell(slot).border_fill.top]
        if not shared:
            return due_pt, None, False
        stored = [slot for slot in ending if not slot.resumed]
        floors_pt = [self.ys_pt[s.top] + self._cell(s).height_pt * self._scale for s in stored]
        # Polaris Office draws a thick border to one side of its edge.
        floor_pt = max(floors_pt, default=top_pt) - self._target.widest_border_pt * self._scale / 2
        # The second stroke of the rule above is not the rule below, unless the row is that thin.
        clear_pt = top_pt + min(COMPOUND_LINE_PT, (due_pt - top_pt) / 2 if stored else inf)
        for slots, is_last in ((shared, False), (own, True)):
            found = [y for y in self._rules_along(slots) if y >= clear_pt] if slots else []
            fitting = [y for y in found if abs(y - due_pt) <= self._slack_pt]
            # Without borders of its own, a row that is far from the next rule is its page's last.
            if found and (own or fitting or self._is_open_below(ending, due_pt, found[0])):
                y_pt = min(fitting, key=lambda y: abs(y - due_pt)) if fitting else found[0]
                y_pt = self._edge_pt(y_pt, found, own, slots[len(own) :])
                return y_pt, y_pt - due_pt, is_last or y_pt < floor_pt - self._slack_pt
        return (None if own else due_pt), None, True

    def _clipped_bottom_pt(self, ending: Sequence[Slot]) -> float | None:
        """Return where the cells end, if one has a window. It outranks any stored height."""
        for slot in ending:
            x0, x1 = self._stretch(slot)
            for position in self._sheet.windows_from(x0, self.ys_pt[slot.top], x1):
                if (window := self._sheet.windows[position]).letters:
                    return window.box_pt.y1
        return None

    def _is_open_below(self, ending: Sequence[Slot], due_pt: float, rule_pt: float) -> bool:
        """Return whether no other text comes between the cells' own and the rule."""
        return all(
            len(self._glyphs_in(self._box(slot, rule_pt)))
            <= len(self._target.letters[slot.cell_index]) - slot.offset
            or self._target.loose[slot.cell_index]
            for slot in ending
        )

    def _height_pt(self, slot: Slot) -> float:
        cell, pens = self._cell(slot), self._sheet.pens
        gap_pt = self._target.table.cell_spacing_pt
        height_pt = 0.0 if slot.resumed else (least_height_pt(cell) + gap_pt) * self._scale
        count = len(self._target.letters[slot.cell_index]) - slot.offset
        if not count or (content_height_pt(cell) and not slot.resumed):
            return height_pt
        # No layout is stored, but the cell's letters are the first so many below its top.
        below = np.array(self._glyphs_in(self._box(slot, self._sheet.box_pt.y1)), np.intp)
        glyphs = below[np.argsort(pens.baseline[below], kind="stable")[:count]].tolist()
        margins_pt = (cell.margins.top + cell.margins.bottom + gap_pt) * self._scale
        return max(height_pt, _printed_height_pt(pens, glyphs) + margins_pt if glyphs else 0.0)

    def _is_printed(
        self, row: Sequence[Slot], ending: Sequence[Slot], top_pt: float, bottom_pt: float
    ) -> bool:
        """Return whether the row is there, going by its sides if it has any, or by its text."""
        if bottom_pt > self._sheet.box_pt.y1 + SLACK_PT:
            return False
        if all(slot.resumed for slot in row) and bottom_pt - top_pt < COMPOUND_LINE_PT:
            return False
        sides = [x for slot in row for x in self._sides(slot)]
        if sides and bottom_pt - top_pt >= MIN_SIDE_PT:
            # A side may stop at the face of a thick border, and not run on under it.
            inset_pt = min(self._target.widest_border_pt * self._scale, bottom_pt - top_pt) / 2
            return self._rules.has_uprights(sides, top_pt + inset_pt, bottom_pt - inset_pt)
        shared = total = 0
        for slot in (slot for slot in ending if not self._target.loose[slot.cell_index]):
            typed = unsigned(self._target.letters[slot.cell_index][slot.offset :])
            printed = unsigned(self._printed_cell(slot, bottom_pt).printed)
            shared += count_shared(typed, printed)
            total += len(printed) or min(len(typed), 1)
        return shared >= MIN_ROW_SHARE * total

    def _rules_along(self, slots: Sequence[Slot]) -> list[float]:
        stretches = [self._stretch(slot) for slot in slots]
        wide = [(x0, x1) for x0, x1 in stretches if x1 - x0 >= MIN_SIDE_PT]
        return self._rules.levels_along(wide or stretches)

    def _edge_pt(
        self, y_pt: float, levels: Sequence[float], above: Sequence[Slot], below: Sequence[Slot]
    ) -> float:
        """Return the edge that the rule at `y_pt` is drawn for. It may be one stroke of several."""
        gap_pt = self._target.table.cell_spacing_pt * self._scale
        if gap_pt and not (above and below):
            return y_pt + gap_pt / 2 if above else y_pt - gap_pt / 2
        borders = [self._cell(slot).border_fill.bottom for slot in above]
        borders += [self._cell(slot).border_fill.top for slot in below]
        if not gap_pt and not any(b and b.kind in ("double", "triple") for b in borders):
            return y_pt
        near = [y for y in levels if abs(y - y_pt) <= COMPOUND_LINE_PT + gap_pt]
        return (min(near) + max(near)) / 2

    def _sides(self, slot: Slot) -> list[float]:
        look = self._cell(slot).border_fill
        return list(compress(self._stretch(slot), (look.left, look.right)))

    def _stretch(self, slot: Slot) -> tuple[float, float]:
        cell = self._cell(slot)
        return self._xs[cell.col], self._xs[cell.col + cell.col_span]

    def _printed_cell(self, slot: Slot, bottom_pt: float) -> PrintedCell:
        box = self._box(slot, bottom_pt)
        self._glyphs[slot] = glyphs = self._glyphs_in(box)
        inset = box.grown(-self._target.table.cell_spacing_pt * self._scale / 2)
        return PrintedCell(slot, inset, "".join(self._sheet.letters[glyph] for glyph in glyphs))

    def _box(self, slot: Slot, bottom_pt: float) -> Box:
        x0, x1 = self._stretch(slot)
        return Box(x0, self.ys_pt[slot.top], x1, bottom_pt)

    def _glyphs_in(self, box: Box) -> list[int]:
        x, y = self._sheet.pens.ink_x, self._sheet.pens.ink_y
        inside = (box.x0 <= x) & (x < box.x1) & (box.y0 <= y) & (y < box.y1)
        glyphs: list[int] = np.flatnonzero(inside).tolist()
        return glyphs

    def _cell(self, slot: Slot) -> NativeCell:
        return self._target.table.cells[slot.cell_index]


# --- 3. Support


def _supported(walk: _RowWalk, opening: Opening) -> Part | None:
    if not walk.cells or not walk.is_whole:
        return None
    part = walk.part()
    if not opening.is_first and part.agreement.share < MIN_CONTINUED_SHARE:
        return None
    # Any rules would do for the start of a table, if no text and no height had to agree.
    if opening.is_first and not part.has_own_letters and not _is_as_stored(walk, part):
        return None
    return part if _rows_are_borne_out(walk, part) else None


def _is_as_stored(walk: _RowWalk, part: Part) -> bool:
    return part.is_last and all(abs(miss) <= SLACK_PT for miss in walk.misses_pt.values())


def _columns_are_borne_out(walk: _RowWalk) -> bool:
    fits = [abs(dx) <= SLACK_PT for dx, _ in walk.shifts_pt().values()]
    return walk.has_sides or 2 * sum(fits) > len(fits)


def _rows_are_borne_out(walk: _RowWalk, part: Part) -> bool:
    """An edge with no rule needs text set against it, or rows that add up between two anchors."""
    edges, anchored = sorted(walk.ys_pt), set(walk.misses_pt)
    if anchored.issuperset(edges):
        return True
    for slot, (_, dy) in walk.shifts_pt().items():
        if abs(dy) <= SLACK_PT:
            anchored.update((slot.top, slot.bottom))
    anchors = [place for place, edge in enumerate(edges) if edge in anchored]
    if not anchors:
        return False
    adds_up = all(
        lower == upper + 1 or abs(walk.misses_pt.get(edges[lower], 0)) <= SLACK_PT
        for upper, lower in pairwise(anchors)
    )
    # Past the outermost anchors, only heights that Hancom itself laid out are trusted.
    return adds_up and all(
        not printed or content_height_pt(part.target.table.cells[slot.cell_index])
        for slot, _, printed in part.cells
        if not edges[anchors[0]] <= slot.top < edges[anchors[-1]]
    )


# --- Where text is due in its cell


def _printed_height_pt(pens: Pens, glyphs: Sequence[int]) -> float:
    """Return the height from the top of the first line to the bottom of the last."""
    baselines, sizes = pens.baseline[glyphs], pens.size[glyphs]
    tops = baselines - BASELINE_SHARE * sizes
    return float((tops + sizes).max() - tops.min())


def _shift_pt(
    cell: NativeCell, box: Box, pens: Pens, glyphs: Sequence[int], scale: float
) -> tuple[float, float]:
    """Return how far right and down `box` should move to fit the cell's `glyphs`."""
    paragraph = next(filter(_has_text, cell.paragraphs), Paragraph())
    first = glyphs[0]
    on_line = np.abs(pens.baseline[glyphs] - pens.baseline[first]) < pens.size[first] / 2
    left, right = float(pens.left[first]), float(pens.right[glyphs][on_line].max(initial=0))
    style, margins = paragraph.style, cell.margins
    x0 = box.x0 + (margins.left + style.margins.left + max(style.indent_pt, 0)) * scale
    x1 = box.x1 - (margins.right + style.margins.right) * scale
    due_x = x0 + SHARE_BEFORE.get(style.align, 0) * (x1 - x0 - (right - left))

    if paragraph.lines:
        height = content_height_pt(cell) * scale
        drop = (paragraph.lines[0].top_pt + paragraph.lines[0].baseline_pt) * scale
    else:
        height = _printed_height_pt(pens, glyphs)
        drop = BASELINE_SHARE * float(pens.size[first])
    y0, y1 = box.y0 + margins.top * scale, box.y1 - margins.bottom * scale
    due_y = y0 + SHARE_BEFORE.get(cell.align, 0) * (y1 - y0 - height) + drop
    return left - due_x, float(pens.baseline[first]) - due_y


def _has_text(paragraph: Paragraph) -> bool:
    return bool(paragraph.marker) or any(
        isinstance(item, TextRun) and item.text.strip() for item in paragraph.items
    )
