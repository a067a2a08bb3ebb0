"""Reading a part of a table off the clipping rectangles that Hancom paints its cells through."""

from collections.abc import Iterator, Sequence

from hwpgt.korean.folding import unsigned
from hwpgt.table import Box
from hwpgt.truth.printed.pages import PrintedSheet, Window, count_shared
from hwpgt.truth.printed.parts import Opening, Part, PrintedCell, Slot

# Hancom rounds to a 600 dpi grid, and rows whose stored widths disagree are stretched a little.
COLUMN_SLACK_PT = 1.5
ROW_SLACK_PT = 0.4
# A walk is given up once this many more cells have nothing in common with their windows than do.
MAX_STRAY_CELLS = 3
GLANCE_LETTERS = 12
# An upright rule that passes a table's top by less than this is only making the corner.
MIN_REMAINDER_PT = 2.5


def clipped_parts(opening: Opening, sheet: PrintedSheet, scale: float) -> Iterator[Part]:
    """Yield each run of windows that is laid out as the cells due, in painting order."""
    # A cut cell with nothing left to print has no window, so a later cell's may be the first.
    leaders = []
    for slot in opening.slots():
        leaders.append(slot)
        if not slot.resumed:
            break
    # A table may start against another, but it goes on at the top of a page.
    corners = dict.fromkeys(grid[0] for grid in sheet.grids)
    for start in range(len(sheet.windows)) if opening.is_first else corners:
        for leader in leaders:
            if not _may_be(opening, leader, sheet.windows[start], scale):
                continue
            part = _Walk(opening, sheet, scale, start, leader).part()
            # Another table's blank row is not the start of one whose text is all on the next page.
            if part and (start in corners or part.is_last or part.has_own_letters):
                yield part


def _may_be(opening: Opening, slot: Slot, window: Window, scale: float) -> bool:
    """Return whether the window fits the cell by width or, as stored widths can clash, by text."""
    target = opening.target
    cell, edges = target.table.cells[slot.cell_index], target.column_edges_pt
    grid_pt = edges[cell.col + cell.col_span] - edges[cell.col] - target.table.cell_spacing_pt
    width_pt = window.box_pt.width
    return (
        abs(width_pt - grid_pt * scale) <= COLUMN_SLACK_PT
        or abs(width_pt - cell.width_pt * scale) <= COLUMN_SLACK_PT
        or window.letters == target.letters[slot.cell_index] != ""
    )


class _Walk:
    """Pairs the cells that are due with the windows from `start` on. `leader` takes the first."""

    def __init__(
        self, opening: Opening, sheet: PrintedSheet, scale: float, start: int, leader: Slot
    ) -> None:
        self._opening, self._sheet, self._scale, self._leader = opening, sheet, scale, leader
        self._cells, self._position = opening.target.table.cells, start
        self._gap_pt = opening.target.table.cell_spacing_pt * scale
        edges, corner = opening.target.column_edges_pt, sheet.windows[start].box_pt
        self._xs = [
            corner.x0 + (x - edges[self._cells[leader.cell_index].col]) * scale for x in edges
        ]
        self._ys = {leader.top: corner.y0}

    def part(self) -> Part | None:
        found: list[tuple[Slot, Window | None]] = []
        started, credit = False, MAX_STRAY_CELLS
        for slot in self._opening.slots():
            started = started or slot == self._leader
            window = self._next_window(slot) if started else None
            if not window and not slot.resumed:
                if not found or found[-1][0].top == slot.top:
                    return None
                break
            found.append((slot, window))
            if window:
                credit += 1 if self._reads_alike(slot, window) else -1
                if credit < 0:
                    return None
        return self._tiled(found)

    def _reads_alike(self, slot: Slot, window: Window) -> bool:
        target = self._opening.target
        typed = unsigned(target.letters[slot.cell_index][slot.offset :])[:GLANCE_LETTERS]
        printed = unsigned(window.letters)[:GLANCE_LETTERS]
        return target.loose[slot.cell_index] or typed == printed or count_shared(typed, printed) > 0

    def _next_window(self, slot: Slot) -> Window | None:
        cell, windows = self._cells[slot.cell_index], self._sheet.windows
        x0, x1 = self._xs[cell.col], self._xs[cell.col + cell.col_span] - self._gap_pt
        # An edge is not known yet if only cells without a window end on it.
        y0 = self._ys.get(slot.top)
        # Those passed over belong to what the previous cell holds.
        for position in range(self._position, len(windows)):
            window = windows[position]
            box = window.box_pt
            if (
                (y0 is None or abs(box.y0 - y0) <= ROW_SLACK_PT)
                and abs(box.x0 - x0) <= COLUMN_SLACK_PT
                and (
                    abs(box.x1 - x1) <= COLUMN_SLACK_PT
                    or _may_be(self._opening, slot, window, self._scale)
                    or (box.x1 < x1 and self._is_cut_by_parent(slot, box))
                )
            ):
                self._position = position + 1
                self._xs[cell.col] = box.x0
                self._xs[cell.col + cell.col_span] = box.x1 + self._gap_pt
                self._ys.setdefault(slot.top, box.y0)
                self._ys.setdefault(slot.bottom, box.y1 + self._gap_pt)
                loose = self._opening.target.loose[slot.cell_index]
                return window if loose else _with_inner_letters(windows, position)
        return None

    def _is_cut_by_parent(self, slot: Slot, box: Box) -> bool:
        """A nested table that is too wide loses the end of its last column."""
        target, cell = self._opening.target, self._cells[slot.cell_index]
        if not target.parent or cell.col + cell.col_span < target.table.n_cols:
            return False
        row = Box(self._xs[0], box.y0, box.x1, box.y1)
        earlier = (window.box_pt for window in self._sheet.windows[: self._position])
        return any(outer.x1 == box.x1 and row.clipped(outer) == row for outer in earlier)

    def _tiled(self, found: list[tuple[Slot, Window | None]]) -> Part | None:
        """Return the part, if its cells meet edge to edge."""
        body = [window for slot, window in found if window and not slot.repeated]
        if not body:
            return None
        if 0 not in self._ys:
            self._ys[0] = self._ruled_top_pt(body[0].box_pt.y0)
        bottom_pt = max(window.box_pt.y1 for window in body) + self._gap_pt
        last_top = max(slot.top for slot, _ in found)
        cells = []
        for slot, window in found:
            cell = self._cells[slot.cell_index]
            y0 = self._ys[slot.top]
            y1 = bottom_pt if slot.bottom > last_top else self._ys.get(slot.bottom, y0)
            x0, x1 = self._xs[cell.col], self._xs[cell.col + cell.col_span]
            box = Box(x0, y0, x1 - self._gap_pt, y1 - self._gap_pt)
            if abs(window.box_pt.y1 - box.y1) > ROW_SLACK_PT if window else box.height <= 0:
                return None
            cells.append(PrintedCell(slot, *(window or Window(box, ""))))
        return Part.of(self._opening, self._sheet.number, cells)

    def _ruled_top_pt(self, below_pt: float) -> float:
        """The blank remainder of a cut row has no windows at all, but its sides are drawn."""
        tops_pt = [
            rule.start_pt
            for rule in self._sheet.rules
            if not rule.horizontal
            and rule.start_pt + MIN_REMAINDER_PT < below_pt <= rule.end_pt
            and any(abs(rule.at_pt - x) <= COLUMN_SLACK_PT for x in self._xs)
        ]
        return max(tops_pt, default=below_pt)


def _with_inner_letters(windows: Sequence[Window], position: int) -> Window:
    """The caption of a check box has a window of its own."""
    box, letters = windows[position]
    for later in range(position + 1, len(windows)):
        inner = windows[later]
        if not inner.box_pt.area or inner.box_pt.clipped(box) != inner.box_pt:
            break
        letters += inner.letters
    return Window(box, letters)
