"""Where a part of a table may have its top left corner, on a page that has no cell windows."""

from collections.abc import Iterator
from typing import NamedTuple

from hwpgt.table import Box
from hwpgt.truth.printed.heights import least_height_pt
from hwpgt.truth.printed.parts import Opening, Slot
from hwpgt.truth.printed.sheets import Sheet
from hwpgt.truth.printed.text_fit import printed_height_pt, shift_pt

# A rule passes its ends by half the width of the rules that it meets.
RULE_LENGTH_SLACK_PT = 3.5
ANCHOR_LETTERS = 8


class Corner(NamedTuple):
    x_pt: float
    y_pt: float


class _Layout(NamedTuple):
    """As many rows as fit on a sheet, at their least heights, from the corner."""

    slots: list[Slot]
    ys_pt: dict[int, float]


def corners_by_rules(opening: Opening, sheet: Sheet, scale: float) -> Iterator[Corner]:
    """Above each rule that is as long as the table's first level border."""
    slots, ys = _layout(opening, sheet, scale)
    cells, edges = opening.target.table.cells, opening.target.column_edges_pt
    bordered = {
        (edge, col)
        for slot in slots
        for cell in [cells[slot.cell]]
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
    for rule in sheet.rules:
        length_pt = (edges[end] - edges[start]) * scale
        if rule.horizontal and abs(rule.end_pt - rule.start_pt - length_pt) <= RULE_LENGTH_SLACK_PT:
            x_pt = (rule.start_pt + rule.end_pt - (edges[start] + edges[end]) * scale) / 2
            yield Corner(x_pt, rule.at_pt - ys[edge])


def corners_by_text(opening: Opening, sheet: Sheet, scale: float) -> Iterator[Corner]:
    """Round each occurrence of the part's first letters, which are painted in cell order."""
    slots, ys = _layout(opening, sheet, scale)
    target = opening.target
    texts = [target.letters[slot.cell][slot.offset :] for slot in slots]
    first = next((i for i, text in enumerate(texts) if text and slots[i].bottom in ys), None)
    if first is None:
        return
    slot, anchor = slots[first], "".join(texts[first : first + ANCHOR_LETTERS])[:ANCHOR_LETTERS]
    if anchor not in sheet.letters:
        anchor = texts[first][:ANCHOR_LETTERS]
    cell, edges = target.table.cells[slot.cell], target.column_edges_pt
    x0, x1 = edges[cell.col] * scale, edges[cell.col + cell.col_span] * scale
    start = -1
    while (start := sheet.letters.find(anchor, start + 1)) >= 0:
        glyphs = list(range(start, min(start + len(texts[first]), len(sheet.letters))))
        margins_pt = (cell.margins.top + cell.margins.bottom) * scale
        y1 = max(ys[slot.bottom], ys[slot.top] + printed_height_pt(sheet.pens, glyphs) + margins_pt)
        yield Corner(*shift_pt(cell, Box(x0, ys[slot.top], x1, y1), sheet.pens, glyphs, scale))


def _layout(opening: Opening, sheet: Sheet, scale: float) -> _Layout:
    table = opening.target.table
    slots, ys = [], {0: 0.0}
    for slot in opening.slots():
        if ys[slot.top] > sheet.box_pt.height:
            break
        height_pt = 0.0 if slot.resumed else least_height_pt(table.cells[slot.cell])
        bottom_pt = ys[slot.top] + (height_pt + table.cell_spacing_pt) * scale
        ys[slot.bottom] = max(ys.get(slot.bottom, 0.0), bottom_pt)
        slots.append(slot)
    return _Layout(slots, ys)
