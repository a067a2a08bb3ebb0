"""Other ways in which an author could have built a table, with the same pixels.

Each rewrite changes the cells and leaves every word, rule and fill where it is on the page.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

from hwpgt.hwp.styles import BorderFill
from hwpgt.table import Box, Cell, Table
from hwpgt.truth.alignment import Token, text_lines
from hwpgt.truth.canonical import SourceCell
from hwpgt.truth.grid import MIN_TRACK_PT, ShownCell

Cells = list[SourceCell]
SPACE_EM = 0.5
TITLE, TITLE_PT = "제목", 10.0


def typed(tokens: Sequence[Token], box_pt: Box, look: BorderFill) -> SourceCell:
    """Return a cell with these words. A word's `before` is None where it needs new whitespace."""
    text = ""
    placed: list[Token] = []
    for token in tokens:
        before = token.before if placed else None
        if placed and before is None:
            n_spaces = round((token.box_pt.x0 - placed[-1].box_pt.x1) / token.size_pt / SPACE_EM)
            before = " " * n_spaces if len(text_lines([placed[-1], token])) == 1 else "\n"
        text += (before or "") + token.text
        start = len(text) - len(token.text)
        placed.append(token._replace(start=start, end=len(text), before=before))
    flags = ("symbol",) * any(token.is_symbol for token in tokens)
    words_pt = Box.around(token.ink_pt for token in tokens) if tokens else None
    shown = ShownCell(Cell(0, 0, text=text, flags=flags), box_pt, look, words_pt)
    return SourceCell(shown, placed, False)


def _turned(cell: SourceCell, upright: bool) -> tuple[Box, BorderFill]:
    """Return its box and borders so turned that an upright edge is a level one."""
    box, look = cell.shown.box_pt, cell.shown.border_fill
    return (box.transposed(), _flipped(look)) if upright else (box, look)


def _flipped(look: BorderFill) -> BorderFill:
    return replace(look, top=look.left, left=look.top, bottom=look.right, right=look.bottom)


def _made(tokens: Sequence[Token], box: Box, look: BorderFill, upright: bool) -> SourceCell:
    return typed(tokens, box.transposed(), _flipped(look)) if upright else typed(tokens, box, look)


def _can_change(cell: SourceCell) -> bool:
    look = cell.shown.border_fill
    is_patterned = look.fill and (look.fill.gradient or look.fill.image)
    return not (cell.is_opaque or is_patterned or look.mid_horizontal or look.mid_vertical)


def _merged(one: SourceCell, other: SourceCell, upright: bool) -> SourceCell | None:
    (box, look), (next_box, next_look) = _turned(one, upright), _turned(other, upright)
    if look.bottom or next_look.top or not (_can_change(one) and _can_change(other)):
        return None
    if (look.left, look.right, look.fill) != (next_look.left, next_look.right, next_look.fill):
        return None
    tokens = [*one.tokens, *other.tokens]
    # Spaces can only stand in for an edge between two texts on one line.
    if upright and one.tokens and other.tokens and len(text_lines(tokens)) > 1:
        return None
    look = replace(look, bottom=next_look.bottom)
    return _made(tokens, Box.around([box, next_box]), look, upright)


def _merge_all(cells: Cells, upright: bool, wanted: Callable[[], bool]) -> Cells:
    open_ends: dict[tuple[float, ...], int] = {}
    result: Cells = []
    for cell in sorted(cells, key=lambda each: _turned(each, upright)[0].y0):
        x0, y0, x1, y1 = (round(side, 2) for side in _turned(cell, upright)[0])
        at = open_ends.get((x0, x1, y0))
        if at is not None and wanted() and (both := _merged(result[at], cell, upright)):
            result[at] = both
        else:
            at = len(result)
            result.append(cell)
        open_ends[x0, x1, y1] = at
    return result


def _cut(cell: SourceCell, at_pt: float, upright: bool) -> Cells:
    """Return the cell in two, or as it is if no edge could go there."""
    box, look = _turned(cell, upright)
    if not (_can_change(cell) and box.y0 + MIN_TRACK_PT <= at_pt <= box.y1 - MIN_TRACK_PT):
        return [cell]
    first: list[Token] = []
    second: list[Token] = []
    for token in cell.tokens:
        extent = Box.around([token.box_pt, token.ink_pt])
        start, end = extent[::2] if upright else extent[1::2]
        if start < at_pt < end:
            return [cell]
        (first if end <= at_pt else second).append(token)
    # An edge goes between paragraphs, or in a run of spaces on the only line.
    if first and second:
        before = second[0].before or ""
        is_free = len(before) > 1 and len(text_lines(cell.tokens)) == 1
        if not (is_free if upright else "\n" in before) or [*first, *second] != cell.tokens:
            return [cell]
    return [
        _made(first, box._replace(y1=at_pt), replace(look, bottom=None), upright),
        _made(second, box._replace(y0=at_pt), replace(look, top=None), upright),
    ]


def merge(cells: Cells, rng: Random) -> Cells:
    """Merge a third of the neighbours that no rule or change of fill parts."""
    for upright in rng.sample([False, True], 2):
        cells = _merge_all(cells, upright, lambda: rng.random() < 1 / 3)
    return cells


def stack_rows(cells: Cells, _rng: Random) -> Cells:
    """Type all the rows that no rule parts as lines of one cell."""
    return _merge_all(cells, False, lambda: True)


def split(cells: Cells, rng: Random) -> Cells:
    """Split a third of the cells, between their lines, between their words or in their margins."""
    result = []
    for cell in cells:
        upright = rng.random() < 0.5
        box = _turned(cell, upright)[0]
        extents = [each.box_pt[::2] if upright else each.box_pt[1::2] for each in cell.tokens]
        sides = [(box.y0, box.y0), *extents, (box.y1, box.y1)]
        cuts = [_cut(cell, (a[1] + b[0]) / 2, upright) for a, b in pairwise(sides) if a[1] < b[0]]
        cuts = [each for each in cuts if len(each) == 2]
        result += rng.choice(cuts) if cuts and rng.random() < 1 / 3 else [cell]
    return result


def add_spacers(cells: Cells, rng: Random) -> Cells:
    """Make blank rows of the padding above some rows' text."""
    for top_pt in sorted({cell.shown.box_pt.y0 for cell in cells}):
        if rng.random() < 0.5:
            at_pt = top_pt + MIN_TRACK_PT + 0.1
            parts = [_cut(c, at_pt, False) if c.shown.box_pt.y0 == top_pt else [c] for c in cells]
            row = [p for p, c in zip(parts, cells, strict=True) if c.shown.box_pt.y0 == top_pt]
            if all(len(each) == 2 and not each[0].tokens for each in row):
                cells = [cell for each in parts for cell in each]
    return cells


def add_title(cells: Cells, rng: Random) -> Cells:
    """Take the line above a ruled table into it, as a row that is divided anywhere."""
    x0, y0, x1, _ = Box.around(cell.shown.box_pt for cell in cells)
    has_rule = all(c.shown.border_fill.top for c in cells if c.shown.box_pt.y0 == y0)
    ink = Box(x0 + 2, y0 - 1.5 * TITLE_PT, x0 + 2 + 2 * TITLE_PT, y0 - TITLE_PT / 2)
    if not has_rule or ink.x1 >= x1:
        return cells
    title = Token(TITLE, ink, ink, ink.y1, TITLE_PT, 0, 0, 0, None)
    row = typed([title], Box(x0, y0 - 2 * TITLE_PT, x1, y0), BorderFill())
    return [*_cut(row, rng.uniform(ink.x1, x1), True), *cells]


REWRITES: dict[str, Callable[[Cells, Random], Cells]] = {
    "merged along undrawn edges": merge,
    "split along undrawn edges": split,
    "spacer rows": add_spacers,
    "rows stacked into cells": stack_rows,
    "a title as a row": add_title,
}


def retyped(cells: Cells) -> Cells:
    """Return the cells with the texts that a rewrite gives them, which lack footnote marks."""
    return [
        c if c.is_opaque else typed(c.tokens, c.shown.box_pt, c.shown.border_fill) for c in cells
    ]


def shape(table: Table, without: str = "") -> list[tuple[int, int, int, int, str, str | None]]:
    """Return what must agree. A first row that says only `without` is left out."""
    skip = int(
        bool(without and table.cells)
        and (table.cells[0].text, table.cells[0].role) == (without, "title")
    )
    return [
        (c.row - skip, c.col, c.row_span, c.col_span, "".join(c.text.split()), c.role)
        for c in table.cells[skip:]
    ]
