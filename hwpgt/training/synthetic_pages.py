"""Make new pages for the find network, from strips of real pages, tables, prose and figures.

Real pages seldom show unruled tables, tables side by side, a row alone, two columns of text, or
charts. Every part is itself a `PageExample`, so the same few steps cut, stack and join them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.phrases import count_level, find_phrases, phrase_boxes
from hwpgt.parsers.neural.preprocess import Boxes, Primitives
from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind, Rules
from hwpgt.table import Box
from hwpgt.training.page_examples import PageExample
from hwpgt.training.synthetic_figures import (
    TEXT_PX,
    sample_figure,
    sample_headings,
    sample_question,
    sample_text,
)
from hwpgt.training.synthetic_tables import degraded_primitives, sample_grid

_AT_EDGE_PX = 8
_MAX_TABLE_HEIGHT_TH = 22
_MAX_STRIP_HEIGHT_TH = 45
# A table shows without rules if it has this many rows and columns of entries, set this closely.
_MIN_UNRULED_SIDE = 3
_MAX_ENTRY_TH = 9
_MAX_UNRULED_PITCH_TH = 3.6
_NO_BOXES = np.zeros((0, 4), np.float32)

PageSampler = Callable[[Random], PageExample]


def restyle_page(page: PageExample, rng: Random) -> PageExample:
    """Drop rules from some tables, and stretch and roughen the page."""
    primitives = page.primitives
    for box in map(Box._make, page.tables):
        if (lot := rng.random()) < 0.2:
            primitives = _without_uprights(primitives, box, is_inner_kept=rng.random() < 0.8)
        elif lot < 0.45 and _shows_without_rules(primitives, box):
            primitives = _without_uprights(primitives, box, is_inner_kept=False)
            primitives = _without_levels(primitives, box, n_kept=rng.choice([0, 0, 2, 3, 3]))
    scale = np.array([rng.uniform(0.85, 1.2), rng.uniform(0.88, 1.14)], np.float32)
    boxes = (one * np.tile(scale, 2) for one in page.boxes)
    return PageExample(degraded_primitives(primitives, scale, rng), *boxes)


def synthesise_page(real: PageSampler, rng: Random) -> PageExample:
    """Lay out a short page, since the network's work grows with rows times columns."""
    width_th = rng.uniform(42, 58)
    if rng.random() < 0.2:
        return two_columns(width_th, rng)

    def strip() -> PageExample:
        # A form that fills its page has nothing above or below it.
        own = _strip(real(rng), rng)
        is_tall = _extent(own).height > _MAX_STRIP_HEIGHT_TH * TEXT_PX
        return _table(width_th, rng) if is_tall else own

    makers: list[Callable[[], PageExample]] = [
        strip,
        lambda: _plain(sample_text(width_th, rng)),
        lambda: _table(width_th, rng),
        lambda: one_under_another(width_th, rng),
        lambda: side_by_side(width_th, rng),
        lambda: _plain(sample_figure(width_th * rng.uniform(0.5, 1), rng)),
    ]
    parts = [make() for make in rng.choices(makers, [8, 3, 2, 2, 2, 2], k=rng.randint(2, 4))]
    if rng.random() < 0.25:
        parts = [last_row(width_th, rng), *parts[: rng.choice([0, 1, 2, 2])]]
    page = _stacked(parts, rng, anchor=0.5)
    return _framed(page, rng) if len(parts) > 2 and rng.random() < 0.08 else page


# Rules


def _are_within(rules: Rules, box: Box) -> NDArray[np.bool_]:
    """Tell which level rules are the box's own."""
    middles, near = (rules[:, START] + rules[:, END]) / 2, box.grown(_AT_EDGE_PX)
    is_along = (middles > box.x0) & (middles < box.x1)
    return np.asarray(is_along & (rules[:, AT] > near.y0) & (rules[:, AT] < near.y1))


def _without_uprights(primitives: Primitives, box: Box, is_inner_kept: bool) -> Primitives:
    rules = primitives.vertical
    is_side = (np.abs(rules[:, AT, None] - box[::2]) < _AT_EDGE_PX).any(axis=1)
    is_dropped = _are_within(rules, box.transposed()) & (is_side | (not is_inner_kept))
    return replace(primitives, vertical=rules[~is_dropped])


def _without_levels(primitives: Primitives, box: Box, n_kept: int) -> Primitives:
    """Keep the first `n_kept` of the top rule, the bottom one, and the one under the first row."""
    rules = primitives.horizontal
    is_own = _are_within(rules, box)
    if not len(at := np.sort(rules[is_own, AT])):
        return primitives
    kept = [at[0], at[-1], *at[at > at[0] + primitives.text_px][:1]][:n_kept]
    is_kept = (np.abs(rules[:, AT, None] - kept) < _AT_EDGE_PX).any(axis=1)
    return replace(primitives, horizontal=rules[~is_own | is_kept])


def _shows_without_rules(primitives: Primitives, box: Box) -> bool:
    """Tell whether a table is rows of short entries, which a reader would know unruled."""
    own = _without_uprights(_cut(primitives, box.grown(_AT_EDGE_PX)), box, is_inner_kept=False)
    if not len(own.words):
        return False
    phrases = phrase_boxes(own, find_phrases(own))
    n_level, widths_px = count_level(phrases), phrases[:, 2] - phrases[:, 0]
    is_entry = (n_level >= _MIN_UNRULED_SIDE) & (widths_px < _MAX_ENTRY_TH * own.text_px)
    n_rows = (1 / n_level[n_level >= _MIN_UNRULED_SIDE]).sum()
    is_dense = box.height < _MAX_UNRULED_PITCH_TH * own.text_px * n_rows
    return bool(round(n_rows) >= _MIN_UNRULED_SIDE and is_dense and is_entry.mean() > 0.7)


# Tables


def _table(width_th: float, rng: Random, is_one_row: bool = False) -> PageExample:
    """Sample a table, cut to the width. Some keep only the rules at their top and bottom."""
    while True:
        grid = sample_grid(rng)
        th_px = grid.primitives.text_px
        xs = grid.xs[grid.xs - grid.xs[0] <= 1.15 * width_th * th_px]
        ys = grid.ys[grid.ys - grid.ys[0] <= _MAX_TABLE_HEIGHT_TH * th_px]
        first = rng.randrange(1, len(ys) - 1) if is_one_row and len(ys) > 2 else 0
        ys = ys[first : first + 2] if is_one_row else ys
        # Rows that only hold a title or a note would leave no table.
        owners = grid.owners[first : first + len(ys) - 1, : len(xs) - 1]
        if np.count_nonzero(np.diff(owners).any(axis=1)) >= (1 if is_one_row else 2):
            break
    box = Box(xs[0], ys[0], xs[-1], ys[-1])
    primitives = _cut(grid.primitives, box.grown(_AT_EDGE_PX / 2))
    if is_one_row or rng.random() < 0.3:
        lines = ys[[0, -1]] if is_one_row else ys[[0, 1, -1]]
        across = np.array([[y, box.x0, box.x1, rng.uniform(1, 3), Kind.SOLID] for y in lines], "f4")
        down = primitives.vertical if is_one_row else primitives.vertical[:0]
        primitives = replace(primitives, horizontal=across, vertical=down)
    table = PageExample(primitives, np.array([box], np.float32), _NO_BOXES, _NO_BOXES)
    return _moved(table, TEXT_PX / th_px * rng.uniform(0.8, 1.05), 0, 0)


def last_row(width_th: float, rng: Random) -> PageExample:
    """Sample the one row that is left of a table when the page before has the others."""
    return _table(width_th, rng, is_one_row=True)


def one_under_another(width_th: float, rng: Random) -> PageExample:
    """Stack two tables of one width, with no more than a few lines of text between them."""
    first = _table(width_th, rng)
    second, width_px = _table(width_th, rng), _extent(first).width
    stretch = width_px / _extent(second).width
    second = _moved(second, 1, 0, 0, stretch) if 0.6 < stretch < 1.7 else first
    between = _plain(sample_headings(width_px / TEXT_PX, rng))
    tables = [_moved(one, 1, -_extent(one).x0, 0) for one in (first, second)]
    return _stacked([tables[0], between, tables[1]], rng, anchor=None, most_gap_th=1.5)


def side_by_side(width_th: float, rng: Random) -> PageExample:
    """Set a table beside another, whose rows often line up with its own, or beside a figure."""
    first = _table(width_th / 2.2, rng)
    # Without rules that stop at the gap, two tables that line up would be one.
    is_ruled = np.count_nonzero(first.primitives.horizontal[:, KIND] != Kind.SHADE) > 1
    if (lot := rng.random()) < 0.75 and is_ruled:
        parts = [first, first if lot < 0.45 else _table(width_th / 2.2, rng)]
    else:
        sample = rng.choice([sample_figure, sample_figure, sample_text])
        parts = rng.sample([first, _plain(sample(width_th / 2.2, rng))], 2)
    return _beside(parts[0], parts[1], rng.triangular(0.7, 6, 1.5))


# Pages of text


def two_columns(width_th: float, rng: Random) -> PageExample:
    """Set prose or questions in two columns, perhaps with a rule between them and a table."""
    gap_th = rng.uniform(1.8, 4)
    column_th = (width_th - gap_th) / 2
    sample = rng.choice([sample_question, sample_question, sample_text])

    def column() -> PageExample:
        parts = [_plain(sample(column_th, rng)) for _ in range(rng.randint(2, 3))]
        if rng.random() < 0.25:
            parts.insert(rng.randint(0, len(parts)), _table(column_th / 1.2, rng))
        return _stacked(parts, rng, anchor=0)

    left = column()
    page = _beside(left, left if rng.random() < 0.3 else column(), gap_th)
    box = _extent(page).grown(rng.uniform(0.5, 1.5) * TEXT_PX)
    x = _extent(left).width + gap_th * TEXT_PX / 2
    down = [(x, box.y0, box.y1)] if rng.random() < 0.65 else []
    page = _ruled(page, [(box.y0, box.x0, box.x1)] if rng.random() < 0.4 else [], down)
    if rng.random() < 0.4:
        return _stacked([_plain(sample_text(width_th * rng.uniform(0.3, 1), rng)), page], rng, 0.5)
    return page


def _strip(page: PageExample, rng: Random) -> PageExample:
    """Cut a strip from the page, between two heights at which nothing is cut through."""
    primitives = page.primitives
    extents = _item_boxes(page)[:, 1::2]
    extents = extents[np.argsort(extents[:, 0])]
    is_free = extents[1:, 0] > np.maximum.accumulate(extents[:-1, 1]) + 4
    cuts = [-np.inf, *(extents[1:, 0][is_free] - 2), np.inf]
    first = rng.randrange(len(cuts) - 1)
    top, bottom = cuts[first], cuts[min(first + rng.choice([1, 2, 4, 8]), len(cuts) - 1)]
    strip = PageExample(
        _cut(primitives, Box(-np.inf, top, np.inf, bottom)),
        *(one[(one[:, 1] > top) & (one[:, 1] < bottom)] for one in page.boxes),
    )
    return _moved(strip, TEXT_PX / primitives.text_px * rng.triangular(0.75, 1.15, 1), 0, 0)


# Cutting and joining


def _plain(primitives: Primitives) -> PageExample:
    return PageExample(primitives, _NO_BOXES, _NO_BOXES, _NO_BOXES)


def _item_boxes(page: PageExample) -> Boxes:
    primitives = page.primitives
    across = primitives.horizontal[:, [START, AT, END, AT]]
    down = primitives.vertical[:, [AT, START, AT, END]]
    return np.vstack([primitives.words, across, down, *page.boxes])


def _extent(page: PageExample) -> Box:
    if not len(boxes := _item_boxes(page)):
        return Box(0, 0, 0, 0)
    return Box(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())


def _cut(primitives: Primitives, box: Box) -> Primitives:
    def rules(old: Rules, box: Box) -> Rules:
        new = old[(old[:, AT] > box.y0) & (old[:, AT] < box.y1)]
        new[:, [START, END]] = new[:, [START, END]].clip(box.x0, box.x1)
        return new[new[:, END] - new[:, START] > _AT_EDGE_PX]

    words = primitives.words
    return Primitives(
        words[((words[:, :2] > box[:2]) & (words[:, 2:] < box[2:])).all(axis=1)],
        rules(primitives.horizontal, box),
        rules(primitives.vertical, box.transposed()),
        primitives.text_px,
    )


def _stacked(
    parts: Sequence[PageExample], rng: Random, anchor: float | None, most_gap_th: float = 3
) -> PageExample:
    """Stack the parts. An `anchor` of 0 lines up their left sides, and 0.5 their middles."""
    moved, bottom_px = [], 0.0
    for part in parts:
        box, top_px = _extent(part), bottom_px + TEXT_PX * rng.triangular(0.3, most_gap_th, 0.6)
        x_px = 0 if anchor is None else -box.x0 - anchor * box.width
        moved.append(_moved(part, 1, x_px, top_px - box.y0))
        bottom_px = top_px + box.height
    return _joined(moved)


def _beside(left: PageExample, right: PageExample, gap_th: float) -> PageExample:
    one, other = _extent(left), _extent(right)
    x_px = one.width + gap_th * TEXT_PX - other.x0
    return _joined([_moved(left, 1, -one.x0, -one.y0), _moved(right, 1, x_px, -other.y0)])


def _framed(page: PageExample, rng: Random) -> PageExample:
    """Draw a border round the page."""
    x0, y0, x1, y1 = _extent(page).grown(rng.uniform(0.5, 3) * TEXT_PX)
    return _ruled(page, [(y0, x0, x1), (y1, x0, x1)], [(x0, y0, y1), (x1, y0, y1)])


def _ruled(
    page: PageExample, across: Sequence[Sequence[float]], down: Sequence[Sequence[float]]
) -> PageExample:
    """Add solid rules, each given as its position and its two ends."""
    rules = (
        np.array([(*rule, 1.5, Kind.SOLID) for rule in own], np.float32).reshape(-1, 5)
        for own in (across, down)
    )
    return _joined([page, _plain(Primitives(_NO_BOXES, next(rules), next(rules), TEXT_PX))])


def _moved(
    page: PageExample, scale: float, x_px: float, y_px: float, stretch: float = 1
) -> PageExample:
    """Scale the page, stretch it across, and move it."""
    xs, ys = (scale * stretch, x_px), (scale, y_px)

    def boxes(old: Boxes) -> Boxes:
        times, plus = np.transpose([xs, ys, xs, ys])
        return np.asarray(old * times + plus, np.float32)

    def rules(old: Rules, at: tuple[float, float], along: tuple[float, float]) -> Rules:
        times, plus = np.transpose([at, along, along, (1, 0), (1, 0)])
        return np.asarray(old * times + plus, np.float32)

    primitives = page.primitives
    ruled = rules(primitives.horizontal, ys, xs), rules(primitives.vertical, xs, ys)
    return PageExample(
        Primitives(boxes(primitives.words), *ruled, TEXT_PX), *map(boxes, page.boxes)
    )


def _joined(parts: Sequence[PageExample]) -> PageExample:
    arrays = (
        (one.primitives.words, one.primitives.horizontal, one.primitives.vertical, *one.boxes)
        for one in parts
    )
    words, horizontal, vertical, *boxes = map(np.vstack, zip(*arrays, strict=True))
    return PageExample(Primitives(words, horizontal, vertical, TEXT_PX), *boxes)
