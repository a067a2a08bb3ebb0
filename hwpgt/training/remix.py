"""New tables from real ones: with rows and columns cut or repeated, resized, and refilled."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.features import Floats
from hwpgt.parsers.neural.lattice import Lines
from hwpgt.parsers.neural.rules import Rules
from hwpgt.training.dissect import (
    EMPTY,
    TEXT_PX,
    Content,
    Dissected,
    items_to_marks,
    marks_to_items,
    spans,
)
from hwpgt.training.examples import GridExample

_MAX_SLOTS = 600
_PADDING_PX = np.array([5, 3], np.float32)
_MAX_NESTED_SLOTS = 40
# In text heights: wider than a space, and so easily taken for an edge that is not drawn.
_TELLING_GAP = 0.9


def remix(table: Dissected, pantry: Sequence[Content], rng: Random) -> GridExample | None:
    """None if nothing is left to show one of its lines."""
    for _ in range(rng.choice([0, 1, 1, 2])):
        table = _retracked(table, rng)
    if rng.random() < 0.5:
        table = _retracked(table.flipped(), rng).flipped()
    if pantry and rng.random() < 0.45:
        table = _refilled(table, pantry, rng)
    if not (_lines_show(table) and _lines_show(table.flipped())):
        return None
    return assemble(_resized(table, rng))


def stock_pantry(table: Dissected) -> list[Content]:
    """What a table offers for refilling others: its misleading cells, a few more, and itself."""
    closed = _closed(table)
    offered = [
        content
        for index, (content, is_closed) in enumerate(zip(table.contents, closed, strict=True))
        if is_closed and len(content.items) and (_is_misleading(content) or index % 16 == 0)
    ]
    if table.owners.size <= _MAX_NESTED_SLOTS and closed.all():
        items = marks_to_items(assemble(table).marks)
        offered.append(Content(items, (table.widths.sum() + 12, table.heights.sum() + 12)))
        items[:, :4] += 6
    return offered


def _is_misleading(content: Content) -> bool:
    x0, y0, x1, _ = content.items[:, :4].T
    order = np.argsort(x0)
    gaps = x0[order][1:] - np.maximum.accumulate(x1[order])[:-1]
    return bool(gaps.max(initial=0) > _TELLING_GAP * TEXT_PX or np.ptp(y0) > TEXT_PX)


def _retracked(table: Dissected, rng: Random) -> Dissected:
    """With a run of rows cut out or repeated. A cut at the top leaves a page's continuation."""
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
    result = Dissected(
        owners.reshape(old.shape),
        table.heights[taken],
        table.widths,
        across,
        table.down[:, taken],
        [table.contents[source] for source in sources.tolist()],
        table.is_header[sources],
    )
    return _without_unused_rows(_without_unused_rows(result).flipped()).flipped()


def _without_unused_rows(table: Dissected) -> Dissected:
    kept = np.flatnonzero([True, *(table.owners[1:] != table.owners[:-1]).any(axis=1)])
    return replace(
        table,
        owners=table.owners[kept],
        heights=np.add.reduceat(table.heights, kept),
        across=table.across[[*kept, -1]],
        down=table.down[:, kept],
    )


def _lines_show(table: Dissected) -> bool:
    """Each inner line is drawn somewhere, or has cells with words ending and starting on it."""
    is_edge = table.owners[1:] != table.owners[:-1]
    is_filled = np.array([len(content.items) > 0 for content in table.contents])[table.owners]
    is_drawn = (is_edge & (table.across[1:-1].max(axis=2) >= 0)).any(axis=1)
    parts_words = (is_edge & is_filled[1:]).any(axis=1) & (is_edge & is_filled[:-1]).any(axis=1)
    return len(table.owners) > 1 and bool((is_drawn | parts_words).all())


def _closed(table: Dissected) -> NDArray[np.bool_]:
    """For each cell, whether rules part it from all its neighbours."""
    is_closed = np.ones(len(table.contents), bool)
    for owners, sides in ((table.owners, table.across), (table.owners.T, table.down)):
        is_open = (owners[1:] != owners[:-1]) & (sides[1:-1].max(axis=2) < 0)
        is_closed[owners[1:][is_open]] = is_closed[owners[:-1][is_open]] = False
    return is_closed


def _refilled(table: Dissected, pantry: Sequence[Content], rng: Random) -> Dissected:
    """Only closed cells: whatever they hold, the image still shows where they end."""
    is_closed, contents = _closed(table), list(table.contents)
    n_rows, n_cols = table.owners.shape
    for _ in range(rng.randint(1, 3)):
        row, col = rng.randrange(n_rows), rng.randrange(n_cols)
        column, line = table.owners[min(row, 2) :, col], table.owners[row, col:]
        owners = rng.choice([line[:1], line[:1], column, line])
        cells = [cell for cell in np.unique(owners).tolist() if is_closed[cell]]
        choices = rng.choices(pantry, k=rng.choice([1, 2, 8, 8])) + [EMPTY] * rng.randint(0, 1)
        small = [one for one in choices if len(one.items) * len(cells) < 150] or [EMPTY]
        for cell in cells:
            contents[cell] = rng.choice(small)
    return replace(table, contents=contents)


def _resized(table: Dissected, rng: Random) -> Dissected:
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


def _placements(contents: Sequence[Content]) -> Floats:
    """The sizes, the anchors and the insets."""
    rows = [(*content.size, *content.anchor, *content.inset) for content in contents]
    return np.array(rows, np.float32).reshape(-1, 3, 2).transpose(1, 0, 2)


def assemble(table: Dissected) -> GridExample:
    xs, ys = (np.cumsum([0, *tracks], dtype=np.float32) for tracks in (table.widths, table.heights))
    x0, y0, x1, y1 = spans(table.owners).T
    starts, ends = np.stack([xs[x0], ys[y0]], 1), np.stack([xs[x1], ys[y1]], 1)
    sizes, anchors, insets = _placements(table.contents)
    corners = starts + anchors * (ends - starts - sizes) + insets
    items = np.concatenate([content.items for content in table.contents])
    counts = [len(content.items) for content in table.contents]
    items[:, :4] += np.repeat(np.tile(corners, 2), counts, axis=0)
    inner = items_to_marks(items)
    marks = replace(
        inner,
        horizontal=np.vstack([_rules(table.across, ys, xs, table.owners), inner.horizontal]),
        vertical=np.vstack([_rules(table.down, xs, ys, table.owners.T), inner.vertical]),
    )
    return GridExample(marks, ys, xs, table.owners, table.is_header)


def _rules(sides: Floats, lines: Lines, crossing: Lines, owners: NDArray[np.intp]) -> Rules:
    """Sides that are drawn alike join up into one rule."""
    is_drawn = sides >= 0
    is_drawn[1:-1] &= (owners[1:] != owners[:-1])[..., None]
    changes = np.diff(is_drawn.transpose(2, 0, 1), prepend=False, append=False)
    kinds, at, track = np.nonzero(changes)
    kinds, at, starts, ends = kinds[::2], at[::2], track[::2], track[1::2]
    columns = lines[at], crossing[starts] - 1, crossing[ends] + 1, sides[at, starts, kinds], kinds
    return np.stack(columns, 1, dtype=np.float32)
