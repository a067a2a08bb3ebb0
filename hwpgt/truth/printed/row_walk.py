"""Walking down a table's rows from a given corner, by rules and stored heights.

The columns are the stored ones. A row edge is at the rule that its borders call for or, if it has
none, where the stored heights put it.
"""

from collections.abc import Sequence
from itertools import compress, groupby
from math import inf

import numpy as np

from hwpgt.hwp.document import NativeCell
from hwpgt.table import Box
from hwpgt.truth.printed.corners import Corner
from hwpgt.truth.printed.heights import content_height_pt, least_height_pt
from hwpgt.truth.printed.parts import Opening, Part, Slot, Spot
from hwpgt.truth.printed.rule_map import RuleMap
from hwpgt.truth.printed.sheets import Sheet
from hwpgt.truth.printed.spelling import count_shared, unsigned
from hwpgt.truth.printed.text_fit import printed_height_pt, shift_pt

# How far a rule, or a line of text, may be from where it is due.
SLACK_PT = 1.5
# The strokes of a double or triple line are this close.
COMPOUND_LINE_PT = 2.6
# Borders of narrower cells are lost in their neighbours'.
MIN_SIDE_PT = 3.0
MIN_ROW_SHARE = 0.5


class RowWalk:
    def __init__(self, opening: Opening, sheet: Sheet, scale: float, corner: Corner) -> None:
        self._opening, self._sheet, self._scale = opening, sheet, scale
        self._target = opening.target
        self._xs = [corner.x_pt + edge * scale for edge in self._target.column_edges_pt]
        self._slack_pt = SLACK_PT + self._target.table.cell_spacing_pt * scale
        self._rules = RuleMap(sheet.rules, self._slack_pt)
        self.ys_pt = {0: corner.y_pt}
        # For each row edge that is at a rule, how far that is from where it was due.
        self.misses_pt: dict[int, float] = {}
        self._glyphs: dict[Slot, list[int]] = {}
        self.spots: list[Spot] = []
        if sheet.box_pt.grown(SLACK_PT).holds(*corner):
            self._walk()

    def part(self) -> Part:
        spots = sorted(self.spots, key=lambda spot: (spot.slot.top, spot.box_pt.x0))
        return Part.of(self._opening, self._sheet.number, spots)

    def shifts_pt(self) -> dict[Slot, tuple[float, float]]:
        return {
            slot: shift_pt(self._cell(slot), box, self._sheet.pens, self._glyphs[slot], self._scale)
            for slot, box, printed in self.spots
            if printed and not self._target.loose[slot.cell]
        }

    @property
    def has_sides(self) -> bool:
        return any(self._sides(spot.slot) for spot in self.spots)

    @property
    def is_whole(self) -> bool:
        """Its rules end where it does: the print has no further rows or columns."""
        xs_pt = {x for spot in self.spots for x in self._sides(spot.slot)}
        ys_pt = [self.ys_pt[edge] for edge in self.misses_pt]
        return not self._rules.run_past(Box.around(s.box_pt for s in self.spots), xs_pt, ys_pt)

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
            self.spots += [self._spot(slot, y_pt) for slot in ending]
            going_on = [slot for slot in (*going_on, *row) if slot.bottom > edge]
            row = [] if is_last else next_row
        self.spots += [self._spot(slot, bottom_pt) for slot in going_on]
        if all(spot.slot.repeated for spot in self.spots):
            self.spots = []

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
        """The edge under a row, its distance from where it was due, and whether the page ends."""
        due_pt = max(top_pt, *(self.ys_pt[slot.top] + self._height_pt(slot) for slot in ending))
        own = [slot for slot in ending if self._cell(slot).border_fill.bottom]
        shared = own + [slot for slot in next_row if self._cell(slot).border_fill.top]
        if not shared:
            return due_pt, None, False
        stored = [slot for slot in ending if not slot.resumed]
        floors_pt = [self.ys_pt[s.top] + self._cell(s).height_pt * self._scale for s in stored]
        floor_pt = max(floors_pt, default=top_pt)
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

    def _is_open_below(self, ending: Sequence[Slot], due_pt: float, rule_pt: float) -> bool:
        """Whether no other text comes between the cells' own and the rule."""
        return all(
            len(self._glyphs_in(self._box(slot, rule_pt)))
            <= len(self._target.letters[slot.cell]) - slot.offset
            or self._target.loose[slot.cell]
            for slot in ending
        )

    def _height_pt(self, slot: Slot) -> float:
        cell, pens = self._cell(slot), self._sheet.pens
        gap_pt = self._target.table.cell_spacing_pt
        height_pt = 0.0 if slot.resumed else (least_height_pt(cell) + gap_pt) * self._scale
        count = len(self._target.letters[slot.cell]) - slot.offset
        if not count or (content_height_pt(cell) and not slot.resumed):
            return height_pt
        # No layout is stored, but the cell's letters are the first so many below its top.
        below = np.array(self._glyphs_in(self._box(slot, self._sheet.box_pt.y1)), np.intp)
        glyphs = below[np.argsort(pens.baseline[below], kind="stable")[:count]].tolist()
        margins_pt = (cell.margins.top + cell.margins.bottom + gap_pt) * self._scale
        return max(height_pt, printed_height_pt(pens, glyphs) + margins_pt if glyphs else 0.0)

    def _is_printed(
        self, row: Sequence[Slot], ending: Sequence[Slot], top_pt: float, bottom_pt: float
    ) -> bool:
        """By its sides if it has any, and else by its text."""
        if bottom_pt > self._sheet.box_pt.y1 + SLACK_PT:
            return False
        if all(slot.resumed for slot in row) and bottom_pt - top_pt < COMPOUND_LINE_PT:
            return False
        sides = [x for slot in row for x in self._sides(slot)]
        if sides and bottom_pt - top_pt >= MIN_SIDE_PT:
            return self._rules.has_uprights(sides, top_pt, bottom_pt)
        shared = total = 0
        for slot in (slot for slot in ending if not self._target.loose[slot.cell]):
            typed = unsigned(self._target.letters[slot.cell][slot.offset :])
            printed = unsigned(self._spot(slot, bottom_pt).printed)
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
        """The edge that the rule at `y_pt` is drawn for: it may be one stroke of several."""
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

    def _spot(self, slot: Slot, bottom_pt: float) -> Spot:
        box = self._box(slot, bottom_pt)
        self._glyphs[slot] = glyphs = self._glyphs_in(box)
        inset = box.grown(-self._target.table.cell_spacing_pt * self._scale / 2)
        return Spot(slot, inset, "".join(self._sheet.letters[glyph] for glyph in glyphs))

    def _box(self, slot: Slot, bottom_pt: float) -> Box:
        x0, x1 = self._stretch(slot)
        return Box(x0, self.ys_pt[slot.top], x1, bottom_pt)

    def _glyphs_in(self, box: Box) -> list[int]:
        x, y = self._sheet.pens.ink_x, self._sheet.pens.ink_y
        inside = (box.x0 <= x) & (x < box.x1) & (box.y0 <= y) & (y < box.y1)
        glyphs: list[int] = np.flatnonzero(inside).tolist()
        return glyphs

    def _cell(self, slot: Slot) -> NativeCell:
        return self._target.table.cells[slot.cell]
