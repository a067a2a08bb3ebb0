"""Straight edges that part no cells: underlines, highlights, boxes round text, and pictures."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

import numpy as np

from hwpgt.parsers.neural.marks import Boxes
from hwpgt.parsers.neural.rules import Kind
from hwpgt.table import Box
from hwpgt.training.dissect import spans
from hwpgt.training.examples import GridExample

_MAX_CELLS = 12
# In text heights.
_MIN_LENGTH = 1.3
_SIDE_CLEARANCE = 0.4
_CLEARANCE_PX = 2


def ornamented(example: GridExample, rng: Random) -> GridExample:
    marks = example.marks
    style = rng.choice(["underline", "underline", "highlight", "highlight", "box", "picture"])
    kind = Kind.SHADE if style in ("highlight", "picture") else Kind.SOLID
    margin_px, picture_share = rng.uniform(2, 10 if style == "box" else 4), rng.uniform(0.3, 0.8)
    weight = rng.uniform(1, 2) * (kind == Kind.SOLID)
    across, down = marks.horizontal.tolist(), marks.vertical.tolist()
    for cell, words in _some_cells(example, rng):
        text = Box.around(map(Box._make, words.tolist()))
        if style in ("underline", "highlight") and rng.random() < 0.8:
            text = _run_of_words(words, marks.text_px, rng)
        box = text.grown(margin_px)
        if style == "picture":
            reach_px = max(picture_share * cell.width - text.width, 0) / 2 + margin_px
            box = Box(text.x0 - reach_px, cell.y0, text.x1 + reach_px, cell.y1)
        side_px = _SIDE_CLEARANCE * marks.text_px
        x0, y0, x1, y1 = box.clipped(cell.grown(-_CLEARANCE_PX))
        if x1 - x0 < _MIN_LENGTH * marks.text_px:
            continue
        across += [(y, x0, x1, weight, kind) for y in ([y1] if style == "underline" else [y0, y1])]
        if style != "underline" and y1 - y0 > marks.text_px:
            inner = [x for x in (x0, x1) if cell.x0 + side_px < x < cell.x1 - side_px]
            down += [(x, y0, y1, weight, kind) for x in inner]
    horizontal, vertical = (np.array(rules, np.float32).reshape(-1, 5) for rules in (across, down))
    return replace(example, marks=replace(marks, horizontal=horizontal, vertical=vertical))


def _some_cells(example: GridExample, rng: Random) -> Iterator[tuple[Box, Boxes]]:
    """Those of a column, or a few at random, each with its words."""
    owners, xs, ys, words = example.owners, example.xs, example.ys, example.marks.words
    x, y = ((words[:, :2] + words[:, 2:]) / 2).T
    holders = owners[np.searchsorted(ys[1:-1], y), np.searchsorted(xs[1:-1], x)]
    cells = rng.choices(holders.tolist(), k=rng.randint(1, 5)) if len(words) else []
    if rng.random() < 0.35:
        cells = owners[rng.randint(0, 1) :, rng.randrange(owners.shape[1])].tolist()
    extents = spans(owners)
    for cell in sorted(set(cells).intersection(holders.tolist()))[:_MAX_CELLS]:
        left, top, right, bottom = extents[cell]
        yield Box(xs[left], ys[top], xs[right], ys[bottom]), words[holders == cell]


def _run_of_words(words: Boxes, text_px: float, rng: Random) -> Box:
    middles = words[:, 1::2].mean(axis=1)
    line = sorted(words[np.abs(middles - rng.choice(middles.tolist())) < text_px / 2].tolist())
    first = rng.choice([0, rng.randrange(len(line))])
    return Box.around(map(Box._make, line[first : rng.randint(first + 1, 2 * len(line))]))
