"""Reading a part of a table off the clipping rectangles that Hancom paints its cells through."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from hwpgt.table import Box
from hwpgt.truth.printed.parts import Opening, Part, Slot, Spot
from hwpgt.truth.printed.sheets import Sheet, Window
from hwpgt.truth.printed.spelling import count_shared, unsigned

# Hancom rounds to a 600 dpi grid, and rows whose stored widths disagree are stretched a little.
COLUMN_SLACK_PT = 1.5
ROW_SLACK_PT = 0.4
# A walk is given up once this many more cells have nothing in common with their windows than do.
MAX_STRAY_CELLS = 3
GLANCE_LETTERS = 12


def clipped_parts(opening: Opening, sheet: Sheet, scale: float) -> Iterator[Part]:
    """Every run of the sheet's windows that is laid out as the cells due, in the order painted."""
    target = opening.target
    slots = opening.slots()
    # A cut cell with nothing left to print has no window, so a later cell's may be the first.
    leaders = list(takewhile(lambda slot: slot.resumed, opening.slots()))
    leaders += [slot for slot in [next((s for s in slots if not s.resumed), None)] if slot]
    gap_pt = target.table.cell_spacing_pt
    # A table may start against another, but it goes on at the top of a page.
    starts = range(len(sheet.windows)) if opening.is_first else [grid[0] for grid in sheet.grids]
    for start in starts:
        window = sheet.windows[start]
        for leader in leaders:
            cell, edges = target.table.cells[leader.index], target.column_edges_pt
            width_pt = (edges[cell.col + cell.col_span] - edges[cell.col] - gap_pt) * scale
            if abs(window.box_pt.width - width_pt) > 2 * COLUMN_SLACK_PT:
                continue
            left_pt = window.box_pt.x0 - edges[cell.col] * scale
            if part := _Walk(opening, sheet, scale, start, left_pt).part(leader):
                yield part


class _Walk:
    def __init__(
        self, opening: Opening, sheet: Sheet, scale: float, start: int, left_pt: float
    ) -> None:
        self._opening, self._sheet, self._position = opening, sheet, start
        self._cells = opening.target.table.cells
        self._gap_pt = opening.target.table.cell_spacing_pt * scale
        self._xs = [left_pt + edge * scale for edge in opening.target.column_edges_pt]
        self._ys = {0: sheet.windows[start].box_pt.y0}

    def part(self, leader: Slot) -> Part | None:
        found: list[tuple[Slot, Window | None]] = []
        next_index = self._opening.next_index
        started, credit = False, MAX_STRAY_CELLS
        for slot in self._opening.slots():
            started = started or slot == leader
            window = self._next_window(slot) if started else None
            if not window and not slot.resumed:
                if slot.repeated or not found or found[-1][0].top == slot.top:
                    return None
                break
            found.append((slot, window))
            if window:
                credit += 1 if self._reads_alike(slot, window) else -1
                if credit < 0:
                    return None
                self._ys.setdefault(slot.bottom, window.box_pt.y1 + self._gap_pt)
            if not slot.resumed and not slot.repeated:
                next_index = max(next_index, slot.index + 1)
        return self._tiled(found, next_index)

    def _reads_alike(self, slot: Slot, window: Window) -> bool:
        target = self._opening.target
        typed, printed = (
            unsigned(target.letters[slot.index][slot.offset :]),
            unsigned(window.letters),
        )
        return (
            target.loose[slot.index]
            or typed == printed
            or count_shared(typed[:GLANCE_LETTERS], printed[:GLANCE_LETTERS]) > 0
            or (slot.resumed and not printed)
        )

    def _next_window(self, slot: Slot) -> Window | None:
        cell = self._cells[slot.index]
        x0, x1 = self._xs[cell.col], self._xs[cell.col + cell.col_span] - self._gap_pt
        # An edge is not known yet if only cells without a window end on it.
        y0 = self._ys.get(slot.top)
        windows = self._sheet.windows
        # Those passed over belong to what the previous cell holds.
        for position in range(self._position, len(windows)):
            box = windows[position].box_pt
            if (
                (y0 is None or abs(box.y0 - y0) <= ROW_SLACK_PT)
                and abs(box.x0 - x0) <= COLUMN_SLACK_PT
                and abs(box.x1 - x1) <= COLUMN_SLACK_PT
            ):
                self._position = position + 1
                self._ys.setdefault(slot.top, box.y0)
                self._xs[cell.col], self._xs[cell.col + cell.col_span] = (
                    box.x0,
                    box.x1 + self._gap_pt,
                )
                loose = self._opening.target.loose[slot.index]
                return windows[position] if loose else _with_inner_letters(windows, position)
        return None

    def _tiled(self, found: list[tuple[Slot, Window | None]], next_index: int) -> Part | None:
        """The part, if its cells' bottoms agree with each other."""
        body = [window for slot, window in found if window and not slot.repeated]
        if not body:
            return None
        bottom_pt = max(window.box_pt.y1 for window in body) + self._gap_pt
        last_top = max(slot.top for slot, _ in found)
        spots = []
        for slot, window in found:
            cell = self._cells[slot.index]
            y1 = bottom_pt if slot.bottom > last_top else self._ys.get(slot.bottom)
            if y1 is None or (window and abs(window.box_pt.y1 + self._gap_pt - y1) > ROW_SLACK_PT):
                return None
            x0, x1 = self._xs[cell.col], self._xs[cell.col + cell.col_span] - self._gap_pt
            window = window or Window(Box(x0, self._ys[slot.top], x1, y1 - self._gap_pt), "")
            spots.append(Spot(slot, *window))
        return Part(self._opening.target, self._sheet.number, tuple(spots), next_index)


def _with_inner_letters(windows: Sequence[Window], position: int) -> Window:
    """The caption of a check box has a window of its own."""
    box, letters = windows[position]
    for later in range(position + 1, len(windows)):
        inner = windows[later]
        if not inner.box_pt.area or inner.box_pt.clipped(box) != inner.box_pt:
            break
        letters += inner.letters
    return Window(box, letters)
