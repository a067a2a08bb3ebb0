"""The same grid with other wording, blanks, alignment and spacing."""

from collections import defaultdict
from dataclasses import replace
from random import Random

import numpy as np

from hwpgt.bros.tokens import Indices
from hwpgt.entities import VALUE
from hwpgt.training.bros.blocks import BLANK, Block, Type
from hwpgt.training.bros.grid import Grid, Lengths
from hwpgt.training.bros.made_up_text import MINUS_SIGNS, Writer, figures
from hwpgt.training.bros.wording import Wording, role_of

_MIN_MARGIN_EM = 0.12
_MIN_WRAP_EM = 6.0
_MIN_RETYPED_WRAP_EM = 3.5


def reworded(grid: Grid, wording: Wording, rng: Random) -> Grid:
    """Some values go blank. Unless it is made up, some cells get another text of their role."""
    swapped = rng.choice([0, 0, 0.15, 0.4, 1]) if grid.widths_em.any() else 0
    blanked = rng.choice([0] * 12 + [0.1, 0.4])
    first, end = grid.extents()
    type_, blocks = _type_like(grid, rng), _copies_varied(grid, first[:, 0], end[:, 0], rng)
    rooms = _rooms_em(grid.widths_em, first[:, 0], end[:, 0]).tolist()
    is_value, anchors = grid.is_value().tolist(), grid.anchors[:, 0].tolist()
    minus = rng.choice(MINUS_SIGNS)
    amounts: dict[int, Writer] = defaultdict(lambda: figures(rng, minus))
    for cell, role in enumerate(grid.roles) if swapped or blanked else ():
        if is_value[cell] and rng.random() < blanked:
            blocks[cell] = BLANK
        elif role and rng.random() < swapped:
            is_amount = role == role_of(VALUE, "1,000")
            if text := amounts[first[cell, 0]]() if is_amount else wording.like(role, rng):
                room = max(rooms[cell], 1.3 * blocks[cell].size_em[0], _MIN_WRAP_EM)
                blocks[cell] = type_.set(text, room, anchors[cell])
    return replace(grid, blocks=blocks)


def _rooms_em(widths: Lengths, first: Indices, end: Indices) -> Lengths:
    """The width that each cell has for its text."""
    edges = np.cumsum([0, *widths])
    return np.asarray(edges[end] - edges[first] - 0.6)


def _type_like(grid: Grid, rng: Random) -> Type:
    """A table's lines have one pitch, and that is what tells them from its rows."""
    type_ = Type.drawn(rng)
    steps = [
        np.diff(block.boxes_em[:, 1::2].mean(1)) for block in grid.blocks if len(block.texts) > 1
    ]
    pitches = np.concatenate([[], *steps])
    pitches = pitches[pitches > 1]
    return replace(type_, pitch_em=float(np.median(pitches))) if len(pitches) else type_


def retyped(grid: Grid, rng: Random) -> Grid:
    """All its texts set anew, in wider or narrower columns. It has no heights yet."""
    type_, widths = Type.drawn(rng), grid.widths_em * np.float32(rng.triangular(0.55, 1.4, 1))
    first, end = grid.extents()
    rooms = np.maximum(_rooms_em(widths, first[:, 0], end[:, 0]), _MIN_RETYPED_WRAP_EM).tolist()
    blocks = [
        type_.set(block.typed, room, anchor)
        for block, room, anchor in zip(grid.blocks, rooms, grid.anchors[:, 0].tolist(), strict=True)
    ]
    shifts = grid.shifts_em * np.array([1, 0], np.float32)
    heights = np.zeros_like(grid.heights_em)
    return replace(grid, blocks=blocks, widths_em=widths, heights_em=heights, shifts_em=shifts)


def _copies_varied(grid: Grid, first: Indices, end: Indices, rng: Random) -> list[Block]:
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


def respaced(grid: Grid, rng: Random) -> Grid:
    """Its own rows and columns, stretched or not, or ones that just fit the text."""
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


def _realigned(grid: Grid, rng: Random) -> Grid:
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
