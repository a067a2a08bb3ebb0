"""New pages from strips of real ones, with tables from elsewhere set between them."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from hwpgt.parsers.neural.marks import Boxes, Marks
from hwpgt.parsers.neural.rules import AT, END, START, Rules
from hwpgt.training.examples import GridExample, PageExample

_TEXT_PX = 25.0
_PAGE_HEIGHT_PX = 2000
_PAGE_MIDDLE_PX = 827
_MAX_STRIPS = 7
_TABLE_SHARE = 0.3


def collage(
    page: Callable[[Random], PageExample], table: Callable[[Random], GridExample], rng: Random
) -> PageExample:
    strips: list[PageExample] = []
    bottom_px = 0.0
    for _ in range(_MAX_STRIPS):
        is_table = rng.random() < _TABLE_SHARE
        strip = _table_strip(table(rng)) if is_table else _strip(page(rng), rng)
        if not (extent := strip.marks.row_extent()):
            continue
        scale = _TEXT_PX / strip.marks.text_px * rng.triangular(0.75, 1.15, 1)
        height_px = scale * (extent[1] - extent[0])
        if strips and bottom_px + height_px > _PAGE_HEIGHT_PX:
            continue
        top_px = bottom_px + _TEXT_PX * rng.triangular(0.3, 3, 0.6)
        middle_px = strip.tables[0, ::2].mean() if is_table else _PAGE_MIDDLE_PX
        move = _PAGE_MIDDLE_PX - scale * middle_px, top_px - scale * extent[0]
        strips.append(_moved(strip, scale, *move))
        bottom_px = top_px + height_px
    return _joined(strips) if strips else page(rng)


def _table_strip(table: GridExample) -> PageExample:
    box = np.array([[table.xs[0], table.ys[0], table.xs[-1], table.ys[-1]]], np.float32)
    return PageExample(table.marks, box, box[:0], box[:0])


def _strip(page: PageExample, rng: Random) -> PageExample:
    """What lies between two heights at which nothing is cut."""
    marks, boxes = page.marks, (page.tables, page.layouts, page.ignored)
    extents = np.vstack(
        [
            *(one[:, 1::2] for one in (marks.words, *boxes)),
            marks.horizontal[:, [AT, AT]],
            marks.vertical[:, [START, END]],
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

    rules = within(marks.horizontal, AT), within(marks.vertical, START)
    return PageExample(
        Marks(within(marks.words, 1), *rules, marks.text_px), *(within(one, 1) for one in boxes)
    )


def _moved(page: PageExample, scale: float, x_px: float, y_px: float) -> PageExample:
    def boxes(old: Boxes) -> Boxes:
        return np.asarray(old * scale + [x_px, y_px, x_px, y_px], np.float32)

    def rules(old: Rules, at_px: float, along_px: float) -> Rules:
        return (old * [scale, scale, scale, 1, 1] + [at_px, along_px, along_px, 0, 0]).astype("f4")

    marks = page.marks
    ruled = rules(marks.horizontal, y_px, x_px), rules(marks.vertical, x_px, y_px)
    moved = Marks(boxes(marks.words), *ruled, _TEXT_PX)
    return PageExample(moved, boxes(page.tables), boxes(page.layouts), boxes(page.ignored))


def _joined(strips: Sequence[PageExample]) -> PageExample:
    parts = (
        (
            one.marks.words,
            one.marks.horizontal,
            one.marks.vertical,
            one.tables,
            one.layouts,
            one.ignored,
        )
        for one in strips
    )
    words, horizontal, vertical, *boxes = map(np.vstack, zip(*parts, strict=True))
    return PageExample(Marks(words, horizontal, vertical, _TEXT_PX), *boxes)
