"""From the model's overlapping rows, columns and spanning cells to a grid that tiles."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from hwpgt.parsers.tatr.ink import Ink, Pixels, runs_of
from hwpgt.parsers.tatr.lines import cell_lines
from hwpgt.parsers.tatr.model import Found
from hwpgt.table import Box, Cell, Table

ROW, COLUMN, HEADER = "table row", "table column", "table column header"
SPANNING = ("table spanning cell", "table projected row header")
LOWEST_SCORE = 0.5
MOST_OVERLAP = 0.5
"""Of two rows or columns that share more than this of the smaller, the surer one stays."""
RULE_SHARE = 0.3
"""A rule counts as an edge if it crosses this much of the image."""
REACH = 0.45
"""An edge may move this far into the row or column on either side."""


class Band(NamedTuple):
    start: float
    end: float

    @property
    def size(self) -> float:
        return self.end - self.start

    def shared(self, other: "Band") -> float:
        return min(self.end, other.end) - max(self.start, other.start)


def found_to_grid(found: Sequence[Found], ink: Ink) -> Table:
    """Cells with boxes and no text. Without a row or a column there is no table."""
    sure = sorted((f for f in found if f.score >= LOWEST_SCORE), key=lambda f: -f.score)
    rows = _distinct([_down(f.box_px) for f in sure if f.label == ROW])
    cols = _distinct([_across(f.box_px) for f in sure if f.label == COLUMN])
    # The model puts rows and columns into wide gaps, which would shift every value after them.
    draft = _tile(rows, cols, sure, ink)
    rows = [row for index, row in enumerate(rows) if _is_seen(index, draft, ink, is_row=True)]
    cols = [col for index, col in enumerate(cols) if _is_seen(index, draft, ink, is_row=False)]
    return _tile(rows, cols, sure, ink)


def _tile(rows: list[Band], cols: list[Band], sure: list[Found], ink: Ink) -> Table:
    if not rows or not cols:
        return Table(0, 0, ())
    ys = _edges(rows, ink.text, ink.horizontal_rules, ink.glyph_px)
    xs = _edges(cols, ink.text.T, ink.vertical_rules.T, ink.glyph_px)
    headers = {row for f in sure if f.label == HEADER for row in _covered(_down(f.box_px), rows)}
    spans = [
        (_covered(_down(f.box_px), rows), _covered(_across(f.box_px), cols))
        for f in sure
        if f.label in SPANNING
    ]
    singles = product(*([range(i, i + 1) for i in range(len(bands))] for bands in (rows, cols)))
    taken: set[tuple[int, int]] = set()
    cells = []
    for down, across in [*spans, *singles]:
        if (slots := set(product(down, across))) and taken.isdisjoint(slots):
            taken |= slots
            box = Box(xs[across.start], ys[down.start], xs[across.stop], ys[down.stop])
            place = down.start, across.start, len(down), len(across)
            cells.append(Cell(*place, header=down.start in headers, box=box))
    return Table(len(rows), len(cols), tuple(cells))


def _down(box: Box) -> Band:
    return Band(box.y0, box.y1)


def _across(box: Box) -> Band:
    return Band(box.x0, box.x1)


def _distinct(surest_first: list[Band]) -> list[Band]:
    kept: list[Band] = []
    for band in surest_first:
        if all(band.shared(k) < MOST_OVERLAP * min(band.size, k.size) for k in kept):
            kept.append(band)
    return sorted(kept)


def _is_seen(index: int, draft: Table, ink: Ink, is_row: bool) -> bool:
    """A row or column is real if it has text of its own, or two rules, as in a blank form."""
    boxes = [
        cell.box
        for cell in draft.cells
        if cell.box and (cell.rows if is_row else cell.cols) == range(index, index + 1)
    ]
    if not boxes:
        return True  # Only spanning cells cross it, so nothing speaks against it.
    start, end = map(int, (_down if is_row else _across)(boxes[0]))
    lines = _rule_lines(ink.horizontal_rules if is_row else ink.vertical_rules.T)
    is_ruled = start in lines and end in lines and end - start > ink.glyph_px / 2
    return is_ruled or any(cell_lines(ink, box) for box in boxes)


def _rule_lines(rules: Pixels) -> list[int]:
    return [sum(run) // 2 for run in runs_of(rules.mean(axis=1) > RULE_SHARE)]


def _covered(span: Band, bands: list[Band]) -> range:
    inside = [i for i, band in enumerate(bands) if span.shared(band) >= band.size / 2]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def _edges(bands: list[Band], text: Pixels, rules: Pixels, glyph_px: int) -> list[int]:
    """The model's edges often graze the text, so each moves to a rule or a gap near it."""
    text_counts = np.count_nonzero(text, axis=1)
    rule_lines = _rule_lines(rules)
    # What lies beyond an outer rule is the text around the table.
    size = len(text_counts)
    end = min((line for line in rule_lines if line > max(size - glyph_px, size / 2)), default=size)
    edges = [max((line for line in rule_lines if line < min(glyph_px, size / 2)), default=0)]
    for before, after in pairwise(bands):
        guess = (before.end + after.start) / 2
        low = int(np.clip(guess - REACH * before.size, edges[-1], end))
        high = int(np.clip(guess + REACH * after.size, low, end))
        near = [line for line in rule_lines if low <= line < high]
        if near:
            edges.append(min(near, key=lambda line: abs(line - guess)))
        else:
            edges.append(low + _middle_of_widest_gap(text_counts[low:high]))
    return [*edges, end]


def _middle_of_widest_gap(text_counts: Pixels) -> int:
    if not text_counts.size:
        return 0
    return sum(max(runs_of(text_counts == text_counts.min()), key=lambda run: run[1] - run[0])) // 2
