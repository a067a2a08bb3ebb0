"""Make new examples for the structure networks from old ones.

Only primitives are changed, and no pixels, so it costs little. There are three augmentations:

- A new layout: a table is taken apart, changed, and put together again.
- Distractors: straight edges that part no cells.
- A new style: rules are dropped, dotted and broken, and everything is stretched.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.preprocess import USUAL_TEXT_PX, Boxes, Primitives
from hwpgt.parsers.neural.rules import AT, END, KIND, START, WEIGHT, Kind, Rules
from hwpgt.parsers.neural.separators import SAME_LINE_TH, Lines
from hwpgt.parsers.neural.structure_net import Floats
from hwpgt.table import Box
from hwpgt.training.examples import GridExample

# Taking apart. Every table is scaled to one text height, so that tables can swap contents.
TEXT_PX = USUAL_TEXT_PX
_CENTRED_PX = 5
_NOT_DRAWN = -1
# Among a cell's items, a word has this in place of a rule's kind.
_WORD = -1

# Layouts.
_MAX_SLOTS = 600
_MAX_NESTED_SLOTS = 40
_PADDING_PX = np.array([5, 3], np.float32)
# A gap wider than a space is easily taken for an edge that is not drawn.
_MISLEADING_GAP_TH = 0.9

# Distractors.
_DISTRACTED_SHARE = 0.16
_MAX_CELLS = 12
_MIN_LENGTH_TH = 1.3
_SIDE_CLEARANCE_TH = 0.4
_CLEARANCE_PX = 2

# Styles.
_AT_EDGE_PX = 8
_USUAL_BREAK_PX = 20


# Taking a table apart


@dataclass(frozen=True, slots=True)
class CellContent:
    """The words of a cell, and any rules inside it: underlines, or a nested table."""

    items: Floats
    """Each row is x0, y0, x1, y1, weight and kind, from the content's own corner."""
    size: tuple[float, float]
    anchor: tuple[float, float] = (0.5, 0.5)
    """Across and down, 0 keeps it to the start of its cell, 0.5 to the middle and 1 to the end."""
    inset: tuple[float, float] = (0, 0)
    """How far it lies from where its anchor alone would put it."""


_EMPTY = CellContent(np.zeros((0, 6), np.float32), (0, 0))


@dataclass(frozen=True, slots=True)
class TableParts:
    """A table taken apart into its grid, the look of each side, and what each cell holds."""

    owners: NDArray[np.intp]
    heights: Floats
    widths: Floats
    across: Floats
    """This is lines × columns × kinds of rule, and holds each rule's weight or _NOT_DRAWN."""
    down: Floats
    """This is the same for upright rules, as lines × rows × kinds."""
    contents: list[CellContent]
    is_header: NDArray[np.bool_]

    def flipped(self) -> TableParts:
        """Swap the rows with the columns, and leave the contents as they are."""
        return replace(
            self,
            owners=self.owners.T,
            heights=self.widths,
            widths=self.heights,
            across=self.down,
            down=self.across,
        )


def spans(owners: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return each cell's first column and row, and the ends of both."""
    flat, n_cols = owners.ravel(), owners.shape[1]
    first, last = np.zeros((2, flat.max() + 1), np.intp)
    last[flat], first[flat[::-1]] = np.arange(len(flat)), np.arange(len(flat))[::-1]
    return np.stack([first % n_cols, first // n_cols, last % n_cols + 1, last // n_cols + 1], 1)


def _to_items(primitives: Primitives) -> Floats:
    return np.vstack(
        [
            np.pad(primitives.words, ((0, 0), (0, 2)), constant_values=_WORD),
            primitives.horizontal[:, [START, AT, END, AT, WEIGHT, KIND]],
            primitives.vertical[:, [AT, START, AT, END, WEIGHT, KIND]],
        ]
    )


def _to_primitives(items: Floats) -> Primitives:
    x0, y0, x1, y1, weight, kind = items.T
    is_word, is_level = kind == _WORD, y0 == y1
    return Primitives(
        items[is_word, :4],
        np.stack([y0, x0, x1, weight, kind], 1)[~is_word & is_level],
        np.stack([x0, y0, y1, weight, kind], 1)[~is_word & ~is_level],
        TEXT_PX,
    )


def decompose(example: GridExample) -> TableParts:
    """Take a table apart, scaled to TEXT_PX."""
    scale = np.float32(TEXT_PX / example.primitives.text_px)
    xs, ys, owners = example.xs * scale, example.ys * scale, example.owners
    rule_scale = np.array([scale, scale, scale, scale, 1], np.float32)
    across, inner_across = _sides(example.primitives.horizontal * rule_scale, ys, xs)
    down, inner_down = _sides(example.primitives.vertical * rule_scale, xs, ys)
    items = _to_items(
        Primitives(example.primitives.words * scale, inner_across, inner_down, TEXT_PX)
    )
    x, y = ((items[:, :2] + items[:, 2:4]) / 2).T
    is_inside = (x > xs[0]) & (x < xs[-1]) & (y > ys[0]) & (y < ys[-1])
    cells = owners[np.searchsorted(ys[1:-1], y), np.searchsorted(xs[1:-1], x)]
    extents = spans(owners)
    boxes = np.stack([lines[extents[:, at]] for at, lines in enumerate([xs, ys] * 2)], 1)
    held = [items[is_inside & (cells == cell)] for cell in range(len(boxes))]
    contents = _contents(held, boxes, extents)
    return TableParts(owners, np.diff(ys), np.diff(xs), across, down, contents, example.is_header)


def _sides(rules: Rules, lines: Lines, crossing: Lines) -> tuple[Floats, Rules]:
    """Return the look of the sides along `lines`, and the rules that are on none of them."""
    distance = np.abs(rules[:, AT, None] - lines)
    is_on_line = distance.min(axis=1) <= 1.2 * SAME_LINE_TH * TEXT_PX
    sides = np.full((len(lines), len(crossing) - 1, len(Kind)), _NOT_DRAWN, np.float32)
    middles = (crossing[:-1] + crossing[1:]) / 2
    for line, rule in zip(distance.argmin(axis=1)[is_on_line], rules[is_on_line], strict=True):
        sides[line, (middles > rule[START]) & (middles < rule[END]), int(rule[KIND])] = rule[WEIGHT]
    return sides, rules[~is_on_line]


def _contents(held: list[Floats], boxes: Floats, extents: NDArray[np.intp]) -> list[CellContent]:
    filled = [cell for cell, items in enumerate(held) if len(items)]
    contents = [_EMPTY] * len(held)
    if not filled:
        return contents
    starts = np.array([held[cell][:, :2].min(axis=0) for cell in filled])
    ends = np.array([held[cell][:, 2:4].max(axis=0) for cell in filled])
    before, after = starts - boxes[filled, :2], boxes[filled, 2:] - ends
    anchors = np.stack(
        [_anchors(before[:, axis], after[:, axis], extents[filled, axis::2]) for axis in (0, 1)], 1
    )
    insets = before - anchors * (before + after)
    for at, cell in enumerate(filled):
        items = held[cell] - np.array([*starts[at], *starts[at], 0, 0], np.float32)
        size, anchor, inset = (tuple(one[at].tolist()) for one in (ends - starts, anchors, insets))
        contents[cell] = CellContent(items, size, anchor, inset)
    return contents


def _anchors(before: Floats, after: Floats, tracks: NDArray[np.intp]) -> Floats:
    """A text that fills its cell could be set any way, so it goes the way of its column."""
    options = np.array([0.5, 0, 1], np.float32)
    insets = before[:, None] - options * (before + after)[:, None]
    anchors = np.where(before < after, 0, 1).astype(np.float32)
    anchors[np.abs(before - after) < _CENTRED_PX + 0.15 * (before + after)] = 0.5
    for track in np.unique(tracks, axis=0):
        own = np.flatnonzero((tracks == track).all(axis=1))
        if len(own) > 2:
            off = np.abs(insets[own] - np.median(insets[own], axis=0))
            best = int(off.clip(max=2 * _CENTRED_PX).mean(axis=0).round().argmin())
            anchors[own[off[:, best] < _CENTRED_PX]] = options[best]
    return anchors


# Layouts


def augment_layout(
    table: TableParts, pool: Sequence[CellContent], rng: Random
) -> GridExample | None:
    """Cut, repeat and resize rows and columns, and refill cells from the pool.

    Return None if nothing is left to show one of the table's lines.
    """
    for _ in range(rng.choice([0, 1, 1, 2])):
        table = _with_rows_changed(table, rng)
    if rng.random() < 0.5:
        table = _with_rows_changed(table.flipped(), rng).flipped()
    if pool and rng.random() < 0.45:
        table = _refilled(table, pool, rng)
    if not (_lines_show(table) and _lines_show(table.flipped())):
        return None
    return assemble(_resized(table, rng))


def pool_contents(table: TableParts) -> list[CellContent]:
    """Return what a table offers for refilling others: its misleading cells, a few more, itself."""
    closed = _closed(table)
    offered = [
        content
        for index, (content, is_closed) in enumerate(zip(table.contents, closed, strict=True))
        if is_closed and len(content.items) and (_is_misleading(content) or index % 16 == 0)
    ]
    if table.owners.size <= _MAX_NESTED_SLOTS and closed.all():
        items = _to_items(assemble(table).primitives)
        offered.append(CellContent(items, (table.widths.sum() + 12, table.heights.sum() + 12)))
        items[:, :4] += 6
    return offered


def _is_misleading(content: CellContent) -> bool:
    x0, y0, x1, _ = content.items[:, :4].T
    order = np.argsort(x0)
    gaps = x0[order][1:] - np.maximum.accumulate(x1[order])[:-1]
    return bool(gaps.max(initial=0) > _MISLEADING_GAP_TH * TEXT_PX or np.ptp(y0) > TEXT_PX)


def _with_rows_changed(table: TableParts, rng: Random) -> TableParts:
    """Cut out or repeat a run of rows. A cut at the top leaves a page's continuation."""
    n_rows = len(table.owners)
    start = 0 if rng.random() < 0.12 else rng.randrange(min(1, n_rows - 1), n_rows)
    end = min(start + rng.choice([1, 1, 2, 3, rng.randint(1, n_rows)]), n_rows)
    times = rng.choice([0, 0, 0, 2, 2, rng.randint(2, 6)]) if start else 0
    taken = np.array([*range(start), *[*range(start, end)] * times, *range(end, n_rows)], np.intp)
    if len(taken) < 2 or len(taken) * len(table.widths) > max(_MAX_SLOTS, table.owners.size):
        return table
    old = table.owners[taken]
    _, first, _, stop = spans(table.owners)[old[1:]].transpose(2, 0, 1)
    # A cell that lies wholly within the repeated run comes anew each time.
    is_again = (np.diff(taken) <= 0)[:, None] & (first >= start) & (stop <= end)
    begins = np.vstack([np.ones_like(old[:1], bool), (old[1:] != old[:-1]) | is_again])
    first_rows = np.maximum.accumulate(begins * np.arange(len(taken))[:, None])
    keys, owners = np.unique(first_rows * len(table.contents) + old, return_inverse=True)
    sources = keys % len(table.contents)
    across = table.across[[*taken, n_rows]]
    across[1:-1] = np.where(
        across[1:-1].max(2, keepdims=True) < 0, table.across[taken[:-1] + 1], across[1:-1]
    )
    result = TableParts(
        owners.reshape(old.shape),
        table.heights[taken],
        table.widths,
        across,
        table.down[:, taken],
        [table.contents[source] for source in sources.tolist()],
        table.is_header[sources],
    )
    return _without_unused_rows(_without_unused_rows(result).flipped()).flipped()


def _without_unused_rows(table: TableParts) -> TableParts:
    kept = np.flatnonzero([True, *(table.owners[1:] != table.owners[:-1]).any(axis=1)])
    return replace(
        table,
        owners=table.owners[kept],
        heights=np.add.reduceat(table.heights, kept),
        across=table.across[[*kept, -1]],
        down=table.down[:, kept],
    )


def _lines_show(table: TableParts) -> bool:
    """Tell whether each inner line is drawn somewhere, or has words on both of its sides."""
    is_edge = table.owners[1:] != table.owners[:-1]
    is_filled = np.array([len(content.items) > 0 for content in table.contents])[table.owners]
    is_drawn = (is_edge & (table.across[1:-1].max(axis=2) >= 0)).any(axis=1)
    parts_words = (is_edge & is_filled[1:]).any(axis=1) & (is_edge & is_filled[:-1]).any(axis=1)
    return len(table.owners) > 1 and bool((is_drawn | parts_words).all())


def _closed(table: TableParts) -> NDArray[np.bool_]:
    """Tell for each cell whether rules part it from all its neighbours."""
    is_closed = np.ones(len(table.contents), bool)
    for owners, sides in ((table.owners, table.across), (table.owners.T, table.down)):
        is_open = (owners[1:] != owners[:-1]) & (sides[1:-1].max(axis=2) < 0)
        is_closed[owners[1:][is_open]] = is_closed[owners[:-1][is_open]] = False
    return is_closed


def _refilled(table: TableParts, pool: Sequence[CellContent], rng: Random) -> TableParts:
    """Refill some closed cells. Whatever those hold, the image still shows where they end."""
    is_closed, contents = _closed(table), list(table.contents)
    n_rows, n_cols = table.owners.shape
    for _ in range(rng.randint(1, 3)):
        row, col = rng.randrange(n_rows), rng.randrange(n_cols)
        column, line = table.owners[min(row, 2) :, col], table.owners[row, col:]
        owners = rng.choice([line[:1], line[:1], column, line])
        cells = [cell for cell in np.unique(owners).tolist() if is_closed[cell]]
        choices = rng.choices(pool, k=rng.choice([1, 2, 8, 8])) + [_EMPTY] * rng.randint(0, 1)
        small = [one for one in choices if len(one.items) * len(cells) < 150] or [_EMPTY]
        for cell in cells:
            contents[cell] = rng.choice(small)
    return replace(table, contents=contents)


def _resized(table: TableParts, rng: Random) -> TableParts:
    noise = np.random.default_rng(rng.getrandbits(32))
    extents = spans(table.owners)
    sizes, anchors, insets = _placements(table.contents)
    needs = (
        sizes
        + np.abs(insets) * np.where(anchors == 0.5, 2, 1)
        + _PADDING_PX * np.where(anchors == 0.5, 2, 1)
    )
    needs[sizes[:, 0] == 0] = 0
    tracks = []
    for axis, old in enumerate((table.widths, table.heights)):
        spread = rng.choice([0, 0, 0.1, 0.3]) / (1 + axis)
        factors = rng.triangular(0.6, 1.5, 1) * np.exp(noise.normal(0, spread, len(old)))
        new = np.maximum(old * factors, np.minimum(old, 0.8 * TEXT_PX)).astype(np.float32)
        tracks.append(_grown_to_fit(new, extents[:, axis::2], needs[:, axis]))
    return replace(table, widths=tracks[0], heights=tracks[1])


def _grown_to_fit(tracks: Floats, extents: NDArray[np.intp], needs: Floats) -> Floats:
    is_single = extents[:, 1] - extents[:, 0] == 1
    np.maximum.at(tracks, extents[is_single, 0], needs[is_single])
    for (start, end), need in zip(extents[~is_single].tolist(), needs[~is_single], strict=True):
        tracks[start:end] *= max(need / tracks[start:end].sum(), 1)
    return tracks


def _placements(contents: Sequence[CellContent]) -> Floats:
    """Return the contents' sizes, anchors and insets, as three arrays of contents × 2."""
    rows = [(*content.size, *content.anchor, *content.inset) for content in contents]
    return np.array(rows, np.float32).reshape(-1, 3, 2).transpose(1, 0, 2)


def assemble(table: TableParts) -> GridExample:
    """Put a table's parts together again."""
    xs, ys = (np.cumsum([0, *tracks], dtype=np.float32) for tracks in (table.widths, table.heights))
    x0, y0, x1, y1 = spans(table.owners).T
    starts, ends = np.stack([xs[x0], ys[y0]], 1), np.stack([xs[x1], ys[y1]], 1)
    sizes, anchors, insets = _placements(table.contents)
    corners = starts + anchors * (ends - starts - sizes) + insets
    items = np.concatenate([content.items for content in table.contents])
    counts = [len(content.items) for content in table.contents]
    items[:, :4] += np.repeat(np.tile(corners, 2), counts, axis=0)
    inner = _to_primitives(items)
    primitives = replace(
        inner,
        horizontal=np.vstack([_rules(table.across, ys, xs, table.owners), inner.horizontal]),
        vertical=np.vstack([_rules(table.down, xs, ys, table.owners.T), inner.vertical]),
    )
    return GridExample(primitives, ys, xs, table.owners, table.is_header)


def _rules(sides: Floats, lines: Lines, crossing: Lines, owners: NDArray[np.intp]) -> Rules:
    """Join the sides that are drawn alike into rules."""
    is_drawn = sides >= 0
    is_drawn[1:-1] &= (owners[1:] != owners[:-1])[..., None]
    changes = np.diff(is_drawn.transpose(2, 0, 1), prepend=False, append=False)
    kinds, at, track = np.nonzero(changes)
    kinds, at, starts, ends = kinds[::2], at[::2], track[::2], track[1::2]
    columns = lines[at], crossing[starts] - 1, crossing[ends] + 1, sides[at, starts, kinds], kinds
    return np.stack(columns, 1, dtype=np.float32)


# Distractors


def with_distractors(example: GridExample, rng: Random) -> GridExample:
    """Add straight edges that part no cells: underlines, highlights, boxes or pictures."""
    primitives = example.primitives
    style = rng.choice(["underline", "underline", "highlight", "highlight", "box", "picture"])
    kind = Kind.SHADE if style in ("highlight", "picture") else Kind.SOLID
    margin_px, picture_share = rng.uniform(2, 10 if style == "box" else 4), rng.uniform(0.3, 0.8)
    weight = rng.uniform(1, 2) * (kind == Kind.SOLID)
    across, down = primitives.horizontal.tolist(), primitives.vertical.tolist()
    for cell, words in _some_cells(example, rng):
        text = Box.around(map(Box._make, words.tolist()))
        if style in ("underline", "highlight") and rng.random() < 0.8:
            text = _run_of_words(words, primitives.text_px, rng)
        box = text.grown(margin_px)
        if style == "picture":
            reach_px = max(picture_share * cell.width - text.width, 0) / 2 + margin_px
            box = Box(text.x0 - reach_px, cell.y0, text.x1 + reach_px, cell.y1)
        side_px = _SIDE_CLEARANCE_TH * primitives.text_px
        x0, y0, x1, y1 = box.clipped(cell.grown(-_CLEARANCE_PX))
        if x1 - x0 < _MIN_LENGTH_TH * primitives.text_px:
            continue
        across += [(y, x0, x1, weight, kind) for y in ([y1] if style == "underline" else [y0, y1])]
        if style != "underline" and y1 - y0 > primitives.text_px:
            inner = [x for x in (x0, x1) if cell.x0 + side_px < x < cell.x1 - side_px]
            down += [(x, y0, y1, weight, kind) for x in inner]
    horizontal, vertical = (np.array(rules, np.float32).reshape(-1, 5) for rules in (across, down))
    return replace(
        example, primitives=replace(primitives, horizontal=horizontal, vertical=vertical)
    )


def _some_cells(example: GridExample, rng: Random) -> Iterator[tuple[Box, Boxes]]:
    """Yield the cells of a column, or a few at random, each with its words."""
    owners, xs, ys, words = example.owners, example.xs, example.ys, example.primitives.words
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


# Styles


def restyle_grid(example: GridExample, rng: Random) -> GridExample:
    """Drop rules that the words make needless, and stretch and roughen the rest."""
    if rng.random() < _DISTRACTED_SHARE:
        example = with_distractors(example, rng)
    primitives, ys, xs = example.primitives, example.ys, example.xs
    horizontal, vertical = primitives.horizontal, primitives.vertical
    if rng.random() < 0.2:
        vertical = vertical[~is_at(vertical, xs[[0, -1]])]
    if _words_show(primitives, xs, axis=0) and rng.random() < 0.15:
        vertical = vertical[~is_at(vertical, _some(xs[1:-1], rng))]
    if _words_show(primitives, ys, axis=1) and _is_terse(example) and rng.random() < 0.2:
        horizontal = horizontal[~is_at(horizontal, _some(ys[2:-1], rng))]
    scale = stretch(rng)
    primitives = roughened(
        replace(primitives, horizontal=horizontal, vertical=vertical), scale, rng
    )
    return replace(example, primitives=primitives, xs=xs * scale[0], ys=ys * scale[1])


def is_at(rules: Rules, lines: NDArray[np.float32]) -> NDArray[np.bool_]:
    return np.asarray((np.abs(rules[:, AT, None] - lines) < _AT_EDGE_PX).any(axis=1))


def _some(lines: NDArray[np.float32], rng: Random) -> NDArray[np.float32]:
    share = rng.choice([1, 1, 0.7, 0.4])
    return lines.compress([rng.random() < share for _ in lines])


def _words_show(primitives: Primitives, lines: NDArray[np.float32], axis: int) -> bool:
    """Tell whether each row, or column, has words that would show it without its rules."""
    middles = (primitives.words[:, axis] + primitives.words[:, axis + 2]) / 2
    return len(np.unique(np.searchsorted(lines[1:-1], middles))) == len(lines) - 1


def _is_terse(example: GridExample) -> bool:
    """Authors leave out the rules between rows of one line, but seldom between paragraphs."""
    return bool(np.percentile(np.diff(example.ys), 70) < 2.8 * example.primitives.text_px)


def stretch(rng: Random) -> NDArray[np.float32]:
    return np.array([rng.uniform(0.85, 1.2), rng.uniform(0.88, 1.14)], np.float32)


def _scaled(boxes: Boxes, scale: NDArray[np.float32]) -> Boxes:
    return boxes * np.tile(scale, 2)


def roughened(primitives: Primitives, scale: NDArray[np.float32], rng: Random) -> Primitives:
    noise = np.random.default_rng(rng.getrandbits(32))
    words = primitives.words
    if rng.random() < 0.3:
        words = words[noise.random(len(words)) > rng.uniform(0, 0.04)]
    vertical = primitives.vertical
    if len(words) and rng.random() < 0.15:
        # Now and then the stroke of a tall letter passes for a rule.
        x0, y0, x1, y1 = words[noise.integers(len(words), size=rng.randint(1, 3))].T
        strokes = [noise.uniform(x0, x1), y0 - 4, y1 + 4, np.full_like(x0, 2.5), np.zeros_like(x0)]
        vertical = np.vstack([vertical, np.stack(strokes, 1, dtype=np.float32)])
    is_unshaded, is_degraded = rng.random() < 0.15, rng.random() < 0.15
    if rng.random() < 0.5:
        words = words + noise.uniform(-0.8, 0.8, words.shape).astype(np.float32)
        words[:, 2:] = np.maximum(words[:, 2:], words[:, :2] + 1)

    def redrawn(rules: Rules, along: float, across: float) -> Rules:
        is_shade = rules[:, KIND] == Kind.SHADE
        if is_unshaded:
            # Only the edges that are ruled too: any other may be all that shows a line.
            rules = rules[~(is_shade & is_at(rules, rules[~is_shade, AT]))]
        rules = rules * np.array([across, along, along, rng.uniform(0.5, 1.7), 1], np.float32)
        if rng.random() < 0.15:
            is_dotted = (rules[:, KIND] == Kind.SOLID) & (noise.random(len(rules)) < rng.random())
            rules[is_dotted, KIND], rules[is_dotted, WEIGHT] = Kind.DOTTED, 0
        return _broken(rules, noise) if is_degraded else rules

    return Primitives(
        _scaled(words, scale),
        redrawn(primitives.horizontal, scale[0], scale[1]),
        redrawn(vertical, scale[1], scale[0]),
        primitives.text_px * rng.uniform(0.88, 1.14),
    )


def _broken(rules: Rules, noise: np.random.Generator) -> Rules:
    """A scan loses stretches of a faint rule, and the tips of any."""
    is_hit = noise.random(len(rules)) < noise.uniform(0.05, 0.5)
    before, after = rules[is_hit], rules[is_hit]
    lengths = before[:, END] - before[:, START]
    gaps = np.minimum(noise.exponential(_USUAL_BREAK_PX, len(lengths)), 0.3 * lengths)
    before[:, END] = before[:, START] + noise.uniform(-0.2, 1.2, len(gaps)).clip(0, 1) * (
        lengths - gaps
    )
    after[:, START] = before[:, END] + gaps
    pieces = np.vstack([before, after])
    return np.vstack([rules[~is_hit], pieces[pieces[:, END] - pieces[:, START] > _AT_EDGE_PX]])
