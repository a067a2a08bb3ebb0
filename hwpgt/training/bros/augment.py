"""Augmentation: new training tables from a labelled one, with labels that still hold.

1. Reshaping drops, repeats or transposes rows and columns.
2. Restyling gives the grid other texts, blanks, line breaks, alignment and spacing.
3. Degradation makes true words like those that were recognised in an image.
"""

from collections import defaultdict
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.entities import VALUE
from hwpgt.extraction.words import Indices, group_boxes, in_ems, skewed
from hwpgt.training.bros.examples import Example, bits
from hwpgt.training.bros.layout import (
    BLANK,
    Block,
    LabelledGrid,
    Lengths,
    TextPool,
    TextStyle,
    overlapping,
    role_of,
)
from hwpgt.training.bros.synthetic_tables import MINUS_SIGNS, TextGenerator, figures

_ROW, _COLUMN, _KEY = bits("row_header"), bits("column_header"), bits("key")
_MAX_ROWS = 60
_MAX_COLUMNS = 16
_MAX_TRANSPOSED_ROWS = 10
_MAX_TRANSPOSED_WORDS_PER_CELL = 2

_MIN_MARGIN_EM = 0.12
_MIN_WRAP_EM = 6.0
_MIN_RETYPED_WRAP_EM = 3.5

_MISREADINGS = "0123456789.,-·()l|ㅇ가이사기대수정지△○"
_MAX_JOINED_GAP_EM = 0.8
_MAX_SKEW_SLOPE = 0.008


# 1. Reshaping.


def reshaped(grid: LabelledGrid, n_words: int, rng: Random) -> LabelledGrid:
    """Change the rows and columns, so that the grid has about `n_words` if they allow that."""
    if rng.random() < 0.12:
        grid = _transposed(grid)
    if rng.random() < 0.4 and (grid.names & _COLUMN).any():
        growth = (n_words / max(grid.n_words(), 1)) ** rng.uniform(0.2, 0.7) * rng.uniform(0.7, 1.3)
        grid = _resized(grid.flipped(), growth, _MAX_COLUMNS, rng).flipped()
    return _resized(grid, n_words / max(grid.n_words(), 1), _MAX_ROWS, rng)


def shortened(grid: LabelledGrid, n_words: int) -> LabelledGrid:
    """Drop the last rows, as at the end of a page. Some words always stay."""
    counts = [len(block.texts) for block in grid.blocks]
    if sum(counts) <= n_words:
        return grid
    totals = np.bincount(grid.extents()[0][:, 1], counts).cumsum()
    n_rows = max(int(np.searchsorted(totals, n_words, "right")), int(np.argmax(totals > 0)) + 2)
    return grid.with_rows(np.arange(min(n_rows, len(grid.owners))))


def _resized(grid: LabelledGrid, growth: float, max_rows: int, rng: Random) -> LabelledGrid:
    n_rows, free = len(grid.owners), _free_rows(grid)
    change = round(min(n_rows * growth, max(max_rows, n_rows))) - n_rows
    # The rules read a lone row or column in a way of its own.
    if not change or len(free) < 2:
        return grid
    rows = list(range(n_rows))
    if change < 0:
        n_dropped = max(min(-change, len(free) - 2), 0)
        start = rng.randint(0, len(free) - n_dropped)
        is_run = rng.random() < 0.6
        dropped = free[start : start + n_dropped] if is_run else rng.sample(list(free), n_dropped)
        return grid.with_rows(np.delete(rows, dropped))
    # Only between groups can several rows be repeated without tearing a merged cell.
    is_torn = (grid.owners[1:] == grid.owners[:-1]).any(axis=1)
    groups = np.split(np.arange(n_rows), np.flatnonzero(~is_torn) + 1)
    runs = [group.tolist() for group in groups if len(group) > 1 and set(group) <= set(free)]
    after: dict[int, list[int]] = {row: [] for row in rows}
    single = not runs or rng.random() < 0.3
    while change > 0:
        run = [int(rng.choice(free))] if single else rng.choice(runs)
        after[run[-1]] += run
        change -= len(run)
    return grid.with_rows([each for row in rows for each in (row, *after[row])])


def _free_rows(grid: LabelledGrid) -> Indices:
    """Find the rows of values, which no other row needs for a header or key."""
    if not grid.has_classes:
        return np.arange(1, len(grid.owners))
    first, end = (corner[:, 1] for corner in grid.extents())
    across = grid.names * ~overlapping(first, end)
    is_bound = np.logical_or(across.any(axis=0), (across & _KEY).any(axis=1))
    has_values = grid.is_value()[grid.owners].any(axis=1)
    return np.flatnonzero(has_values & ~is_bound[grid.owners].any(axis=1))


def _transposed(grid: LabelledGrid) -> LabelledGrid:
    """Only a plain table of short values, with headers both ways, reads as well transposed."""
    first, end = grid.extents()
    by_row, by_column = grid.names == _ROW, grid.names == _COLUMN
    is_linked = grid.is_value() | grid.names.any(axis=0)
    if (
        len(grid.owners) > _MAX_TRANSPOSED_ROWS
        or grid.n_words() > _MAX_TRANSPOSED_WORDS_PER_CELL * len(grid.blocks)
        or not (by_row.any() and by_column.any())
        or (by_row & ~overlapping(first[:, 1], end[:, 1])).any()
        or any(
            block.texts for block, on in zip(grid.blocks[1:], is_linked[1:], strict=True) if not on
        )
    ):
        return grid
    return replace(
        grid.flipped(),
        widths_em=np.zeros_like(grid.heights_em),
        heights_em=np.full_like(grid.widths_em, grid.heights_em.min()),
        shifts_em=np.zeros_like(grid.shifts_em),
        names=(by_row * _COLUMN + by_column * _ROW).astype(np.uint8),
    )


# 2. Restyling.


def reworded(grid: LabelledGrid, pool: TextPool, rng: Random) -> LabelledGrid:
    """Blank some values and, unless the grid is synthetic, swap texts for others of their role."""
    swapped = rng.choice([0, 0, 0.15, 0.4, 1]) if grid.widths_em.any() else 0
    blanked = rng.choice([0] * 12 + [0.1, 0.4])
    first, end = grid.extents()
    style, blocks = _style_like(grid, rng), _copies_varied(grid, first[:, 0], end[:, 0], rng)
    rooms = _rooms_em(grid.widths_em, first[:, 0], end[:, 0]).tolist()
    is_value, anchors = grid.is_value().tolist(), grid.anchors[:, 0].tolist()
    minus = rng.choice(MINUS_SIGNS)
    amounts: dict[int, TextGenerator] = defaultdict(lambda: figures(rng, minus))
    for cell, role in enumerate(grid.roles) if swapped or blanked else ():
        if is_value[cell] and rng.random() < blanked:
            blocks[cell] = BLANK
        elif role and rng.random() < swapped:
            is_amount = role == role_of(VALUE, "1,000")
            if text := amounts[first[cell, 0]]() if is_amount else pool.like(role, rng):
                room = max(rooms[cell], 1.3 * blocks[cell].size_em[0], _MIN_WRAP_EM)
                blocks[cell] = style.set(text, room, anchors[cell])
    return replace(grid, blocks=blocks)


def _rooms_em(widths: Lengths, first: Indices, end: Indices) -> Lengths:
    """Give the width that each cell has for its text."""
    edges = np.cumsum([0, *widths])
    return np.asarray(edges[end] - edges[first] - 0.6)


def _style_like(grid: LabelledGrid, rng: Random) -> TextStyle:
    """Sample a style with the table's own line pitch, which is what tells lines from rows."""
    style = TextStyle.sample(rng)
    steps = [
        np.diff(block.boxes_em[:, 1::2].mean(1)) for block in grid.blocks if len(block.texts) > 1
    ]
    pitches = np.concatenate([[], *steps])
    pitches = pitches[pitches > 1]
    return replace(style, pitch_em=float(np.median(pitches))) if len(pitches) else style


def retyped(grid: LabelledGrid, rng: Random) -> LabelledGrid:
    """Set all texts anew, in wider or narrower columns. The result has no heights yet."""
    style, widths = TextStyle.sample(rng), grid.widths_em * np.float32(rng.triangular(0.55, 1.4, 1))
    first, end = grid.extents()
    rooms = np.maximum(_rooms_em(widths, first[:, 0], end[:, 0]), _MIN_RETYPED_WRAP_EM).tolist()
    blocks = [
        style.set(block.typed, room, anchor)
        for block, room, anchor in zip(grid.blocks, rooms, grid.anchors[:, 0].tolist(), strict=True)
    ]
    shifts = grid.shifts_em * np.array([1, 0], np.float32)
    heights = np.zeros_like(grid.heights_em)
    return replace(grid, blocks=blocks, widths_em=widths, heights_em=heights, shifts_em=shifts)


def _copies_varied(grid: LabelledGrid, first: Indices, end: Indices, rng: Random) -> list[Block]:
    """Repeated rows would be all alike, so each copy takes some like cell of its column."""
    keys = list(zip(grid.roles, first.tolist(), end.tolist(), strict=True))
    alike: dict[tuple[str, int, int], dict[int, Block]] = defaultdict(dict)
    copies = []
    for cell, (key, block) in enumerate(zip(keys, grid.blocks, strict=True)):
        if id(block) in alike[key]:
            copies.append(cell)
        alike[key][id(block)] = block
    choices = {key: list(own.values()) for key, own in alike.items()}
    blocks = list(grid.blocks)
    for cell in copies:
        blocks[cell] = rng.choice(choices[keys[cell]]) if grid.roles[cell] else blocks[cell]
    return blocks


def respaced(grid: LabelledGrid, rng: Random) -> LabelledGrid:
    """Size the rows and columns: as they were, stretched, or just fitting the text."""
    widths, heights = grid.widths_em, grid.heights_em
    margins_em = [_MIN_MARGIN_EM, _MIN_MARGIN_EM]
    is_new = not widths.any()
    if is_new or rng.random() < 0.3:
        widths, margins_em[0] = np.zeros_like(widths), rng.triangular(0.12, 1.4, 0.2)
    if not heights.any() or rng.random() < 0.3:
        heights, margins_em[1] = np.zeros_like(heights), rng.triangular(0.1, 1.0, 0.22)
    if not is_new and rng.random() < 0.15:
        grid = _realigned(grid, rng)
    first, end = grid.extents()
    needs = np.array([block.size_em for block in grid.blocks]) + abs(grid.shifts_em)
    needs = np.maximum(needs, [0.3, 0.7]) + 2 * np.array(margins_em)
    fitted = _fitted(widths, needs[:, 0], first[:, 0], end[:, 0])
    if not widths.any():
        fitted = _evened(fitted, rng)
    if rng.random() < 0.3:
        fitted = fitted * np.array([rng.uniform(1, 1.5) for _ in fitted], np.float32)
    if not heights.any() and rng.random() < 0.4:
        # Rows keep the height that the author gave them, until their text outgrows it.
        heights = heights + np.float32(rng.uniform(1.4, 3.2))
    heights = _fitted(heights, needs[:, 1], first[:, 1], end[:, 1])
    if rng.random() < 0.25:
        heights = heights + np.array([rng.random() ** 4 for _ in heights], np.float32)
    return replace(grid, widths_em=fitted, heights_em=heights)


def _realigned(grid: LabelledGrid, rng: Random) -> LabelledGrid:
    """Each column's values go left, right or to the middle."""
    choices = np.array([rng.choice([0, 0.5, 0.5, 1]) for _ in grid.widths_em], np.float32)
    is_value = grid.is_value()
    anchors, shifts = grid.anchors.copy(), grid.shifts_em.copy()
    anchors[is_value, 0] = choices[grid.extents()[0][is_value, 0]]
    shifts[is_value, 0] = (0.5 - anchors[is_value, 0]) * rng.uniform(0.4, 1.4)
    return replace(grid, anchors=anchors, shifts_em=shifts)


def _fitted(lengths: Lengths, needs: Lengths, first: Indices, end: Indices) -> Lengths:
    grown, spans = lengths.copy(), end - first
    np.maximum.at(grown, first[spans == 1], needs[spans == 1].astype(np.float32))
    for cell in sorted(np.flatnonzero(spans > 1).tolist(), key=spans.__getitem__):
        tracks = grown[first[cell] : end[cell]]
        tracks += max(needs[cell] - tracks.sum(), 0) / len(tracks)
    return grown


def _evened(widths: Lengths, rng: Random) -> Lengths:
    """Authors make like columns equally wide, and stretch a table across the page."""
    if len(widths) > 2 and rng.random() < 0.5:
        usual = np.sort(widths[1:])[-1 if rng.random() < 0.5 else len(widths) * 2 // 3 - 1]
        widths = np.where(widths > 2, np.maximum(widths, min(usual, 12)), widths)
    page_em = rng.choice([0, rng.uniform(30, 60)])
    return widths * np.float32(np.clip(page_em / widths.sum(), 1, 3))


# 3. Degradation.


def degraded(example: Example, rng: Random) -> Example:
    """Join, split and misread some words, and jitter, skew and stretch their boxes."""
    noise = np.random.default_rng(rng.getrandbits(64))
    if rng.random() < 0.3:
        example = _split(_joined(example, noise, rng.uniform(0, 0.3)), noise, rng.uniform(0, 0.06))
    if rng.random() < 0.35:
        example = _misread(example, rng, rng.choice([0.02, 0.05, 0.25]))
    boxes = example.boxes_em
    if rng.random() < 0.45:
        # The recogniser gives every word the height of its line.
        lines = np.cumsum(np.concatenate([[False], ~_goes_on(example)]))
        boxes = boxes.copy()
        boxes[:, 1::2] = group_boxes(boxes, lines)[lines, 1::2]
    jitter = noise.normal(0, rng.choice([0.005, 0.02, 0.04]), boxes.shape)
    boxes = boxes + jitter + rng.uniform(-0.02, 0.05) * np.array([-1, -1, 1, 1])
    if rng.random() < 0.15:
        boxes = skewed(boxes, rng.uniform(-_MAX_SKEW_SLOPE, _MAX_SKEW_SLOPE))
    # The em is only an estimate, and type may be narrow or wide.
    scale = rng.uniform(0.9, 1.12) * np.tile([rng.uniform(0.9, 1.1), 1], 2)
    return replace(example, boxes_em=(in_ems(boxes) * scale).astype(np.float32))


def _goes_on(example: Example) -> NDArray[np.bool_]:
    """For each word but the first, whether it is on one line of one entity with the last."""
    last, word = example.boxes_em[:-1], example.boxes_em[1:]
    is_beside = (word[:, 0] > last[:, 0]) & (word[:, 1] < last[:, 3] + 0.1)
    result: NDArray[np.bool_] = is_beside & (np.diff(example.owners) == 0)
    return result


def _joined(example: Example, noise: np.random.Generator, share: float) -> Example:
    gaps = example.boxes_em[1:, 0] - example.boxes_em[:-1, 2]
    joins = _goes_on(example) & (gaps < _MAX_JOINED_GAP_EM) & (noise.random(len(gaps)) < share)
    is_start = np.concatenate([[True], ~joins])
    texts: list[str] = []
    for text, starts in zip(example.texts, is_start.tolist(), strict=True):
        texts.append(text if starts else texts.pop() + text)
    boxes = group_boxes(example.boxes_em, np.cumsum(is_start) - 1)
    return replace(example, texts=texts, boxes_em=boxes, owners=example.owners[is_start])


def _split(example: Example, noise: np.random.Generator, share: float) -> Example:
    lengths = np.array([len(text) for text in example.texts])
    splits = (noise.random(len(lengths)) < share) & (lengths > 1)
    words = np.repeat(np.arange(len(lengths)), 1 + splits)
    texts, boxes = [example.texts[word] for word in words.tolist()], example.boxes_em[words]
    for at in np.flatnonzero(np.diff(words) == 0).tolist():
        text, cut = texts[at], int(noise.integers(1, len(texts[at])))
        x = boxes[at, 0] + (boxes[at, 2] - boxes[at, 0]) * cut / len(text)
        texts[at : at + 2] = text[:cut], text[cut:]
        boxes[at, 2], boxes[at + 1, 0] = x - 0.1, x + 0.1
    return replace(example, texts=texts, boxes_em=boxes, owners=example.owners[words])


def _misread(example: Example, rng: Random, share: float) -> Example:
    texts = list(example.texts)
    for word in rng.sample(range(len(texts)), int(share * len(texts) + rng.random())):
        text, at = texts[word], rng.randrange(max(len(texts[word]), 1))
        is_hangul = "가" <= text[at : at + 1] <= "힣"
        wrong = chr(rng.randint(ord("가"), ord("힣"))) if is_hangul else rng.choice(_MISREADINGS)
        texts[word] = text[:at] + rng.choice([wrong, wrong, ""]) + text[at + 1 :] or wrong
    return replace(example, texts=texts)
