"""From the model's overlapping rows, columns and spanning cells to a grid that tiles."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from hwpgt.parsers.tatr.ink import Ink, Pixels, runs_of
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
    rows = [row for row in rows if _is_seen(row, ink.text, ink.horizontal_rules)]
    cols = [col for col in cols if _is_seen(col, ink.text.T, ink.vertical_rules.T)]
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


def _is_seen(band: Band, text: Pixels, rules: Pixels) -> bool:
    """A row or column is real if it has text, or a rule on each side, as in a blank form."""

    def part(pixels: Pixels, middle: float) -> Pixels:
        reach = REACH * band.size
        return pixels[max(round(middle - reach), 0) : max(round(middle + reach), 0)]

    return bool(part(text, sum(band) / 2).any()) or all(
        (part(rules, edge).mean(axis=1) > RULE_SHARE).any() for edge in band
    )


def _covered(span: Band, bands: list[Band]) -> range:
    inside = [i for i, band in enumerate(bands) if span.shared(band) >= band.size / 2]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def _edges(bands: list[Band], text: Pixels, rules: Pixels, glyph_px: int) -> list[int]:
    """The model's edges often graze the text, so each moves to a rule or a gap near it."""
    text_counts = np.count_nonzero(text, axis=1)
    rule_lines = [sum(run) // 2 for run in runs_of(rules.mean(axis=1) > RULE_SHARE)]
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
