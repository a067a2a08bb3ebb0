"""Make new pages for the find network, from strips of real pages and from whole tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from hwpgt.parsers.neural.preprocess import Boxes, Primitives
from hwpgt.parsers.neural.rules import AT, END, START, Rules
from hwpgt.training.examples import GridExample
from hwpgt.training.page_examples import PageExample
from hwpgt.training.synthetic_tables import degraded_primitives

_AT_EDGE_PX = 8
_PAGE_TEXT_PX = 25.0
_PAGE_HEIGHT_PX = 2000
_PAGE_MIDDLE_PX = 827
_MAX_STRIPS = 7
_TABLE_SHARE = 0.3


def restyle_page(example: PageExample, rng: Random) -> PageExample:
    """Drop upright rules from some tables, and stretch and roughen the page."""
    primitives = example.primitives
    vertical = primitives.vertical
    for x0, y0, x1, y1 in example.tables:
        middles = (vertical[:, START] + vertical[:, END]) / 2
        is_own = (middles > y0) & (middles < y1)
        is_own &= (vertical[:, AT] > x0 - _AT_EDGE_PX) & (vertical[:, AT] < x1 + _AT_EDGE_PX)
        if rng.random() < 0.2:
            is_inner_kept = rng.random() < 0.7
            is_side = (np.abs(vertical[:, AT, None] - [x0, x1]) < _AT_EDGE_PX).any(axis=1)
            is_dropped = is_own & (is_side | (not is_inner_kept))
            vertical = vertical[~is_dropped]
    scale = np.array([rng.uniform(0.85, 1.2), rng.uniform(0.88, 1.14)], np.float32)
    boxes = (one * np.tile(scale, 2) for one in (example.tables, example.layouts, example.ignored))
    return PageExample(
        degraded_primitives(replace(primitives, vertical=vertical), scale, rng), *boxes
    )


def synthesise_page(
    page: Callable[[Random], PageExample], table: Callable[[Random], GridExample], rng: Random
) -> PageExample:
    """Stack strips of real pages, with tables from elsewhere between them."""
    strips: list[PageExample] = []
    bottom_px = 0.0
    for _ in range(_MAX_STRIPS):
        is_table = rng.random() < _TABLE_SHARE
        strip = _table_strip(table(rng)) if is_table else _strip(page(rng), rng)
        if not (extent := strip.primitives.row_extent()):
            continue
        scale = _PAGE_TEXT_PX / strip.primitives.text_px * rng.triangular(0.75, 1.15, 1)
        height_px = scale * (extent[1] - extent[0])
        if strips and bottom_px + height_px > _PAGE_HEIGHT_PX:
            continue
        top_px = bottom_px + _PAGE_TEXT_PX * rng.triangular(0.3, 3, 0.6)
        middle_px = strip.tables[0, ::2].mean() if is_table else _PAGE_MIDDLE_PX
        move = _PAGE_MIDDLE_PX - scale * middle_px, top_px - scale * extent[0]
        strips.append(_moved(strip, scale, *move))
        bottom_px = top_px + height_px
    return _joined(strips) if strips else page(rng)


def _table_strip(table: GridExample) -> PageExample:
    box = np.array([[table.xs[0], table.ys[0], table.xs[-1], table.ys[-1]]], np.float32)
    return PageExample(table.primitives, box, box[:0], box[:0])


def _strip(page: PageExample, rng: Random) -> PageExample:
    """Cut a strip from the page, between two heights at which nothing is cut through."""
    primitives, boxes = page.primitives, (page.tables, page.layouts, page.ignored)
    extents = np.vstack(
        [
            *(one[:, 1::2] for one in (primitives.words, *boxes)),
            primitives.horizontal[:, [AT, AT]],
            primitives.vertical[:, [START, END]],
        ]
    )
    if not len(extents):
        return page
    extents = extents[np.argsort(extents[:, 0])]
    is_free = extents[1:, 0] > np.maximum.accumulate(extents[:-1, 1]) + 4
    cuts = [-np.inf, *(extents[1:, 0][is_free] - 2), np.inf]
    first = rng.randrange(len(cuts) - 1)
    top, bottom = cuts[first], cuts[min(first + rng.choice([1, 2, 4, 8, 16]), len(cuts) - 1)]

    def within(things: Boxes, column: int) -> Boxes:
        return things[(things[:, column] > top) & (things[:, column] < bottom)]

    rules = within(primitives.horizontal, AT), within(primitives.vertical, START)
    return PageExample(
        Primitives(within(primitives.words, 1), *rules, primitives.text_px),
        *(within(one, 1) for one in boxes),
    )


def _moved(page: PageExample, scale: float, x_px: float, y_px: float) -> PageExample:
    def boxes(old: Boxes) -> Boxes:
        return np.asarray(old * scale + [x_px, y_px, x_px, y_px], np.float32)

    def rules(old: Rules, at_px: float, along_px: float) -> Rules:
        return (old * [scale, scale, scale, 1, 1] + [at_px, along_px, along_px, 0, 0]).astype("f4")

    primitives = page.primitives
    ruled = rules(primitives.horizontal, y_px, x_px), rules(primitives.vertical, x_px, y_px)
    moved = Primitives(boxes(primitives.words), *ruled, _PAGE_TEXT_PX)
    return PageExample(moved, boxes(page.tables), boxes(page.layouts), boxes(page.ignored))


def _joined(strips: Sequence[PageExample]) -> PageExample:
    parts = (
        (
            one.primitives.words,
            one.primitives.horizontal,
            one.primitives.vertical,
            one.tables,
            one.layouts,
            one.ignored,
        )
        for one in strips
    )
    words, horizontal, vertical, *boxes = map(np.vstack, zip(*parts, strict=True))
    return PageExample(Primitives(words, horizontal, vertical, _PAGE_TEXT_PX), *boxes)
