"""The one augmenter, for the parser's structure networks and for the extractor.

It changes layouts and drawings, and no pixels, so it costs little. `sample_layout` makes a
synthetic table, and `augmented` makes a new table of a real one, by these steps:

1. Reshaping cuts, repeats and transposes rows and columns.
2. Rewording gives cells other texts, or none.
3. Respacing sizes the rows and columns anew.
4. Restyling takes rules away, turns headers, and adds edges that part no cells.

Every result passes through `legible`, so that its picture still shows its cells.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.synth.blocks import BLANK, Block, Floats, Form, TextStyle
from hwpgt.synth.layout import (
    ABSENT,
    SHADE,
    SOLID,
    UNDRAWN,
    Indices,
    Layout,
    Mask,
    lay_out,
    overlapping,
)
from hwpgt.synth.legibility import legible
from hwpgt.synth.links import COLUMN_BIT, KEY_BIT, ROW_BIT
from hwpgt.synth.random_documents import random_table
from hwpgt.synth.random_text import SIGNS, Rng, Source, numbers
from hwpgt.table import ASIDE_ROLES, Role

_MAX_ROWS, _MAX_COLUMNS = 60, 16
_MAX_TRANSPOSED_ROWS, _MAX_TRANSPOSED_WORDS_PER_CELL = 10, 2
_MAX_NESTED_SLOTS, _MAX_REFILLED_WORDS = 30, 150

_MIN_WRAP_EM, _MIN_RETYPED_WRAP_EM = 6.0, 3.5
# Where no rule parts two columns, each keeps this margin.
_OPEN_MARGIN_EM = 0.5
# A shorter edge is never found as a rule.
_MIN_DISTRACTOR_EM = 1.1

Wording = Callable[[Role | None, Form, Random], str]
"""It samples a text that could stand for another of this role and form, or gives an empty one."""


def sample_layout(rng: Random, most_rows: int = _MAX_ROWS) -> Layout:
    """Sample a table whose cells know their roles. `linked` adds its links."""
    layout = lay_out(*random_table(Rng(rng.getrandbits(64)), most_rows), rng)
    return legible(respaced(layout, rng) if rng.random() < 0.4 else layout)


def augmented(layout: Layout, n_words: int, rng: Random, wording: Wording | None = None) -> Layout:
    """Make a new table of about `n_words`. With `wording`, texts are also swapped and set anew."""
    if layout.n_words > n_words or rng.random() < 0.7:
        other = reshaped(layout, n_words, rng)
        layout = other if other.n_words else layout
    layout = reworded(layout, rng, wording)
    if wording and rng.random() < 0.35:
        layout = retyped(layout, rng)
    return legible(respaced(layout, rng))


# 1. Reshaping


def reshaped(layout: Layout, n_words: int, rng: Random) -> Layout:
    """Change the rows and columns, so that the table has about `n_words` if they allow that."""
    links = layout.links
    if links is not None and rng.random() < 0.12:
        layout = _transposed(layout, links)
    if rng.random() < 0.4 and (links is None or (links & COLUMN_BIT).any()):
        growth = (n_words / max(layout.n_words, 1)) ** rng.uniform(0.2, 0.7) * rng.uniform(0.7, 1.3)
        layout = _resized(layout.flipped(), growth, _MAX_COLUMNS, rng, "row_header").flipped()
    layout = _resized(layout, n_words / max(layout.n_words, 1), _MAX_ROWS, rng, "column_header")
    if links is None and len(layout.owners) > 3 and rng.random() < 0.1:
        # A table that runs on from another page may have lost its headers.
        start = rng.randint(1, len(layout.owners) - 3)
        layout = layout.with_rows(range(start, len(layout.owners)))
    return layout.pruned()


def shortened(layout: Layout, n_words: int) -> Layout:
    """Drop the last rows, as at the end of a page. Some words always stay."""
    if layout.n_words <= n_words:
        return layout
    totals = np.bincount(layout.extents[0][:, 1], [len(b.texts) for b in layout.blocks]).cumsum()
    n_rows = max(int(np.searchsorted(totals, n_words, "right")), int(np.argmax(totals > 0)) + 2)
    return legible(layout.with_rows(range(min(n_rows, len(layout.owners)))).pruned().fitted())


def _resized(layout: Layout, growth: float, max_rows: int, rng: Random, heading: Role) -> Layout:
    n_rows, free = len(layout.owners), _free_rows(layout, heading)
    change = round(min(n_rows * growth, max(max_rows, n_rows))) - n_rows
    # The rules read a lone row or column in a way of its own.
    if not change or len(free) < 2:
        return layout
    if change < 0:
        n_dropped = max(min(-change, len(free) - 2), 0)
        start = rng.randint(0, len(free) - n_dropped)
        is_run = rng.random() < 0.6
        dropped = free[start : start + n_dropped] if is_run else rng.sample(free, n_dropped)
        return layout.with_rows([row for row in range(n_rows) if row not in dropped])
    # Only between groups can several rows be repeated without tearing a merged cell.
    is_torn = (layout.owners[1:] == layout.owners[:-1]).any(axis=1)
    groups = np.split(np.arange(n_rows), np.flatnonzero(~is_torn) + 1)
    runs = [group.tolist() for group in groups if len(group) > 1 and set(group) <= set(free)]
    after: dict[int, list[int]] = defaultdict(list)
    is_single = not runs or rng.random() < 0.3
    while change > 0:
        run = [rng.choice(free)] if is_single else rng.choice(runs)
        after[run[-1]] += run
        change -= len(run)
    return layout.with_rows([each for row in range(n_rows) for each in (row, *after[row])])


def _free_rows(layout: Layout, heading: Role) -> list[int]:
    """Find the rows of values, which no other row needs for a header or key."""
    (first, end), owners = (corner[:, 1] for corner in layout.extents), layout.owners
    if layout.links is None:
        is_bound = layout.has_role(heading, *ASIDE_ROLES) & (end - first < len(owners))
        is_value = first > 0
    else:
        across = layout.links * ~overlapping(first, end)
        is_bound = np.asarray(across.any(axis=0) | (across & KEY_BIT).any(axis=1))
        is_value = np.asarray(layout.links.any(axis=1))
    is_free = is_value[owners].any(axis=1) & ~is_bound[owners].any(axis=1)
    return list(map(int, np.flatnonzero(is_free)))


def _transposed(layout: Layout, links: NDArray[np.uint8]) -> Layout:
    """Only a plain table of short values, with headers both ways, reads as well transposed."""
    first, end = (corner[:, 1] for corner in layout.extents)
    by_row, by_column = links == ROW_BIT, links == COLUMN_BIT
    is_linked = (by_row | by_column).any(axis=0) | (by_row | by_column).any(axis=1)
    if (
        len(layout.owners) > _MAX_TRANSPOSED_ROWS
        or layout.n_words > _MAX_TRANSPOSED_WORDS_PER_CELL * len(layout.blocks)
        or not (by_row.any() and by_column.any())
        or (by_row & ~overlapping(first, end)).any()
        or layout.forms[1:][~is_linked[1:]].any()
    ):
        return layout
    swapped: dict[Role | None, Role] = {
        "row_header": "column_header",
        "column_header": "row_header",
    }
    return replace(
        layout.flipped(),
        widths=np.zeros_like(layout.heights),
        heights=np.full_like(layout.widths, layout.heights.min()),
        shifts=np.zeros_like(layout.shifts),
        roles=[layout.roles[0], *(swapped.get(role, role) for role in layout.roles[1:])],
        links=(by_row * COLUMN_BIT + by_column * ROW_BIT).astype(np.uint8),
    )


# 2. Rewording


def reworded(layout: Layout, rng: Random, wording: Wording | None = None) -> Layout:
    """Vary repeated cells, blank some values, and swap texts for others of their role."""
    swapped = rng.choice([0, 0, 0.15, 0.4, 1]) if wording else 0
    blanked = rng.choice([0] * 12 + [0.1, 0.4])
    blocks = _copies_varied(layout, rng)
    if not (swapped or blanked):
        return replace(layout, blocks=blocks)
    style, text_rng = _style_like(layout, rng), Rng(rng.getrandbits(64))
    signs, columns = text_rng.weighted(SIGNS), layout.extents[0][:, 0].tolist()
    amounts: dict[int, Source] = defaultdict(lambda: numbers(text_rng, signs))
    rooms, anchors, is_closed = _rooms(layout), layout.anchors[:, 0].tolist(), _is_closed(layout)
    for cell, (role, block) in enumerate(zip(layout.roles, layout.blocks, strict=True)):
        may_vanish = role == "value" and (is_closed[cell] or block.form == Form.AMOUNT)
        if may_vanish and rng.random() < blanked:
            blocks[cell] = BLANK
        elif wording and block.texts and rng.random() < swapped:
            is_amount = role == "value" and block.form == Form.AMOUNT and len(block.typed) > 2
            if text := amounts[columns[cell]]() if is_amount else wording(role, block.form, rng):
                room = max(rooms[cell], 1.3 * block.size[0], _MIN_WRAP_EM)
                blocks[cell] = style.set(text, room, anchors[cell])
    return replace(layout, blocks=blocks) if any(block.texts for block in blocks) else layout


def refilled(layout: Layout, donor: Layout, rng: Random) -> Layout:
    """Fill some closed cells with another table's long texts, or with the whole of it.

    Whatever such a cell holds, its rules still show where it ends.
    """
    is_closed, blocks = _is_closed(layout), list(layout.blocks)
    cells = np.flatnonzero(is_closed & ~layout.has_role("column_header", *ASIDE_ROLES)).tolist()
    # Stacked numbers, or gaps that line up, would make rows and columns of their own.
    offered = [
        block
        for block, is_whole in zip(donor.blocks, _is_closed(donor), strict=True)
        if is_whole and block.form >= Form.LABEL and len(block.texts) > 2
    ]
    if not cells:
        return layout
    cell = rng.choice(cells)
    if (
        donor.owners.size <= _MAX_NESTED_SLOTS
        and min(donor.owners.shape) > 1
        and rng.random() < 0.3
    ):
        blocks[cell] = donor.as_block()
        shifts = np.where(np.arange(len(blocks))[:, None] == cell, 0, layout.shifts)
        anchors = np.where(np.arange(len(blocks))[:, None] == cell, 0.5, layout.anchors)
        nested = replace(layout, blocks=blocks, shifts=shifts, anchors=anchors)
        return nested.fitted((rng.uniform(0.2, 0.6),) * 2)
    columns, n_words = layout.extents[0][:, 0], 0
    chosen = [other for other in cells if columns[other] == columns[cell]]
    chosen = rng.sample(chosen, min(len(chosen), len(offered), rng.choice([1, 3, 30])))
    for cell, block in zip(chosen, rng.sample(offered, len(chosen)), strict=True):
        if (n_words := n_words + len(block.texts)) <= _MAX_REFILLED_WORDS:
            blocks[cell] = block
    return replace(layout, blocks=blocks).fitted()


def retyped(layout: Layout, rng: Random) -> Layout:
    """Set all texts anew, in wider or narrower columns. The result has no heights yet."""
    layout = replace(layout, widths=layout.widths * np.float32(rng.triangular(0.55, 1.4, 1)))
    style, anchors = TextStyle.sample(rng), layout.anchors[:, 0].tolist()
    blocks = [
        style.set(block.typed, max(room, _MIN_RETYPED_WRAP_EM), anchor)
        for block, room, anchor in zip(layout.blocks, _rooms(layout), anchors, strict=True)
    ]
    shifts = layout.shifts * np.array([1, 0], np.float32)
    return replace(layout, blocks=blocks, heights=np.zeros_like(layout.heights), shifts=shifts)


def _rooms(layout: Layout) -> list[float]:
    """Give the width that each cell has for its text."""
    return [x1 - x0 - 0.6 for x0, _, x1, _ in layout.cell_boxes.tolist()]


def _is_closed(layout: Layout) -> Mask:
    """Tell for each cell whether rules part it from all its neighbours."""
    is_closed = np.ones(len(layout.blocks), bool)
    for owners, sides in ((layout.owners, layout.across), (layout.owners.T, layout.down)):
        is_open = (owners[1:] != owners[:-1]) & (sides[1:-1, :, :UNDRAWN].max(axis=2) == ABSENT)
        is_closed[owners[1:][is_open]] = is_closed[owners[:-1][is_open]] = False
    return is_closed


def _style_like(layout: Layout, rng: Random) -> TextStyle:
    """Sample a style with the table's own line pitch, which is what tells lines from rows."""
    style = TextStyle.sample(rng)
    steps = [np.diff(block.boxes[:, 1::2].mean(1)) for block in layout.blocks if block.size[1] > 2]
    pitches = np.concatenate([[], *steps])
    pitches = pitches[pitches > 0.9]
    return replace(style, pitch_em=float(np.median(pitches))) if len(pitches) else style


def _copies_varied(layout: Layout, rng: Random) -> list[Block]:
    """Repeated rows would be all alike, so each copy takes some like cell of its column."""
    first, end = (corner[:, 0].tolist() for corner in layout.extents)
    keys = [
        (role, block.form, round(block.size[1]), *columns)
        for role, block, *columns in zip(layout.roles, layout.blocks, first, end, strict=True)
    ]
    alike: dict[object, list[Block]] = defaultdict(list)
    originals = np.unique(layout.sources, return_index=True)[1].tolist()
    for cell in originals:
        alike[keys[cell]].append(layout.blocks[cell])
    blocks = list(layout.blocks)
    for cell in sorted(set(range(len(blocks))).difference(originals)):
        blocks[cell] = rng.choice(alike[keys[cell]] or [blocks[cell]])
    return blocks


# 3. Respacing


def respaced(layout: Layout, rng: Random) -> Layout:
    """Size the rows and columns: as they were, stretched, or just fitting the text."""
    widths, heights, margins = layout.widths, layout.heights, [0.05, 0.02]
    is_open_across, is_open_down = (
        ((owners[1:] != owners[:-1]) & (sides[1:-1, :, :UNDRAWN].max(axis=2) == ABSENT)).any()
        for owners, sides in ((layout.owners, layout.across), (layout.owners.T, layout.down))
    )
    if not widths.any() or rng.random() < 0.3:
        widths = np.zeros_like(widths)
        margins[0] = rng.triangular(0.1, 1.2, 0.2) + _OPEN_MARGIN_EM * is_open_down
    if not heights.any() or rng.random() < 0.3 * (not is_open_across):
        # Rows keep the height that the author gave them, until their text outgrows it.
        least = rng.choice([0, rng.uniform(1.4, 3)])
        heights, margins[1] = np.full_like(heights, least), rng.triangular(0.1, 0.9, 0.2)
    if rng.random() < 0.15:
        layout = _realigned(layout, rng)
    layout = replace(layout, widths=widths, heights=heights).fitted((margins[0], margins[1]))
    widths, heights = layout.widths if widths.any() else _evened(layout.widths, rng), layout.heights
    if rng.random() < 0.3:
        widths = widths * np.array([rng.uniform(1, 1.5) for _ in widths], np.float32)
    if rng.random() < 0.25:
        heights = heights + np.array([rng.random() ** 4 for _ in heights], np.float32)
    return replace(layout, widths=widths, heights=heights)


def _realigned(layout: Layout, rng: Random) -> Layout:
    """Each column's values go left, right or to the middle."""
    choices = np.array([rng.choice([0, 0.5, 0.5, 1]) for _ in layout.widths], np.float32)
    is_value = layout.has_role("value") & (layout.forms < Form.PROSE) & (layout.sizes[:, 1] < 2)
    anchors, shifts = layout.anchors.copy(), layout.shifts.copy()
    anchors[is_value, 0] = choices[layout.extents[0][is_value, 0]]
    shifts[is_value, 0] = (0.5 - anchors[is_value, 0]) * rng.uniform(1, 1.8)
    return replace(layout, anchors=anchors, shifts=shifts)


def _evened(widths: Floats, rng: Random) -> Floats:
    """Authors make like columns equally wide, and stretch a table across the page."""
    if len(widths) > 2 and rng.random() < 0.5:
        usual = np.sort(widths[1:])[-1 if rng.random() < 0.5 else len(widths) * 2 // 3 - 1]
        widths = np.where(widths > 2, np.maximum(widths, min(usual, 12)), widths)
    page_em = rng.choice([0, rng.uniform(30, 55)])
    return widths * np.float32(np.clip(page_em / widths.sum(), 1, 3))


# 4. Restyling


def restyled(layout: Layout, rng: Random) -> Layout:
    """Take away rules that the words make needless, turn headers, and add distractors."""
    if rng.random() < 0.04:
        layout = _with_headers_turned(layout)
    if rng.random() < 0.16:
        layout = _with_distractors(layout, rng)
    across, down = layout.across.copy(), layout.down.copy()
    if rng.random() < 0.2:
        down[[0, -1], :, :SHADE] = ABSENT
    if rng.random() < 0.1 and (down[[0, -1], :, SOLID] != ABSENT).all():
        # A page break may leave a table open at its top or bottom.
        across[rng.choice([[0], [-1], [0, -1]]), :, :SHADE] = ABSENT
    drops_columns, drops_rows = rng.random() < 0.17, rng.random() < 0.2
    if drops_columns:
        down[_some(range(1, len(down) - 1), rng), :, :SHADE] = ABSENT
    if drops_rows:
        ruled = np.flatnonzero((across[..., :SHADE] != ABSENT).any(axis=(1, 2))).tolist()
        # Under the stub alone, or under the values alone, a rule may stay.
        columns = rng.choice([np.s_[:]] * 4 + [np.s_[1:], np.s_[:1]])
        across[_some(ruled[2:-1], rng), columns, :SHADE] = ABSENT
    layout = replace(layout, across=across, down=down)
    return legible(layout) if drops_columns or drops_rows else layout


def _some(lines: range | list[int], rng: Random) -> Indices:
    share = rng.choice([1, 1, 0.7, 0.4, 0.1])
    return np.array([line for line in lines if rng.random() < share], np.intp)


def _with_headers_turned(layout: Layout) -> Layout:
    first, end = layout.extents
    is_turned = layout.has_role("column_header") & _is_closed(layout) & (first[:, 0] > 0)
    is_turned &= (end[:, 0] - first[:, 0] == 1) & (layout.sizes[:, 0] < 9)
    blocks = [
        block.turned() if turns and not len(block.rules) else block
        for block, turns in zip(layout.blocks, is_turned, strict=True)
    ]
    return replace(layout, blocks=blocks).fitted()


def _with_distractors(layout: Layout, rng: Random) -> Layout:
    """Add straight edges that part no cells: underlines, highlights, or boxes around text."""
    style = rng.choice(["underline", "underline", "highlight", "highlight", "box"])
    kind, weight = (SHADE, 0.0) if style == "highlight" else (SOLID, rng.uniform(1, 2))
    blocks, margin = list(layout.blocks), rng.uniform(0.07, 0.3 if style == "box" else 0.14)
    cells = rng.choices(range(len(blocks)), k=rng.randint(1, 6))
    if rng.random() < 0.35:
        cells = layout.owners[rng.randint(0, 1) :, rng.randrange(len(layout.widths))].tolist()
    rooms = layout.cell_boxes - np.tile(layout.corners, 2) + np.array([0.3, 0.08, -0.3, -0.08])
    for cell in sorted({cell for cell in cells if blocks[cell].texts}):
        boxes = blocks[cell].boxes
        if style != "box":
            middles = boxes[:, 1::2].mean(axis=1)
            boxes = boxes[np.abs(middles - rng.choice(middles.tolist())) < 0.4]
            start = rng.choice([0, rng.randrange(len(boxes))])
            boxes = boxes[start : rng.randint(start + 1, 2 * len(boxes))]
        x0, y0 = np.maximum(boxes[:, :2].min(axis=0) - margin, rooms[cell, :2]).tolist()
        x1, y1 = np.minimum(boxes[:, 2:].max(axis=0) + margin, rooms[cell, 2:]).tolist()
        edges = [(x0, y1, x1, y1), (x0, y0, x1, y0), (x0, y0, x0, y1), (x1, y0, x1, y1)]
        edges = edges[: 1 if style == "underline" else 4 if y1 - y0 > 1 else 2]
        if x1 - x0 > _MIN_DISTRACTOR_EM:
            rules = np.array([(*edge, weight, kind) for edge in edges], np.float32)
            blocks[cell] = blocks[cell]._replace(rules=np.vstack([blocks[cell].rules, rules]))
    return replace(layout, blocks=blocks)
