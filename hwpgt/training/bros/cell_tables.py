"""Turn a labelled layout into cells to learn from, with the faults of a parser that read an image.

1. The grid may have rows or columns split or fused, or a merged cell cut up, and misread words.
   Each of its cells then has the labels of the true cell that most of its words are from.
2. Fills, weights and rules may be measured wrongly, as they are in a scan.
"""

from __future__ import annotations

from random import Random
from typing import NamedTuple

import numpy as np

from hwpgt.extraction.bros.cells import (
    BOLD,
    DARKNESS,
    FILL,
    RULED,
    SIZE,
    Blocks,
    Cells,
    Floats,
    blocks_of,
)
from hwpgt.extraction.words import Indices, em_of
from hwpgt.synth.blocks import NO_RULES
from hwpgt.synth.degradation import degraded_words
from hwpgt.synth.layout import Drawing, Layout
from hwpgt.training.bros.examples import Relations
from hwpgt.training.bros.tables import LabelledLayout, grid_relations

_MISREAD_SHARE, _WRONG_GRID_SHARE = 0.25, 0.5
"""The second is a share of the first."""
_JITTER_EM = 0.03
# The recogniser gives a word the height of its line.
_LINE_HEIGHT_SHARE, _LINE_HEIGHT_EM = 0.5, 0.92


class CellExample(NamedTuple):
    blocks: Blocks
    classes: Indices
    relations: Relations

    def taken(self, kept: Indices) -> CellExample:
        relations = self.relations[kept][:, kept]
        return CellExample(self.blocks.taken(kept), self.classes[kept], relations)


def cell_example(table: LabelledLayout, rng: Random, hides_wording: bool = False) -> CellExample:
    """Some cell must have words. Without links, as in pre-training, it has only the grid's."""
    layout, noise = table.layout, np.random.default_rng(rng.getrandbits(64))
    cells, origins = true_cells(table), np.arange(len(layout.blocks))
    if rng.random() < _MISREAD_SHARE:
        cells, origins = as_parsed(cells, layout, rng)
    cells = _remeasured(cells, rng, noise)
    blocks = blocks_of(cells, hides_wording)
    numbers = np.full(len(origins), -1)
    numbers[blocks.cells] = np.arange(len(blocks.cells))
    first, end = (corner[blocks.cells] for corner in cells.extents())
    relations, origins = grid_relations(numbers[cells.owners], first, end), origins[blocks.cells]
    if layout.links is not None:
        relations |= layout.links[origins][:, origins]
    return CellExample(blocks, table.classes[layout.sources[origins]], relations)


def true_cells(table: LabelledLayout) -> Cells:
    layout, blocks = table.layout, table.layout.blocks
    holders = np.repeat(np.arange(len(blocks)), [len(block.texts) for block in blocks])
    words = np.concatenate([block.boxes for block in blocks]) + np.tile(layout.corners, 2)[holders]
    texts = [block.typed for block in blocks]
    return Cells(layout.owners, *layout.lines, texts, table.styles[layout.sources], words, holders)


# 1. The grid and its text


def as_parsed(cells: Cells, layout: Layout, rng: Random) -> tuple[Cells, Indices]:
    """Return the cells as a parser might give them, and the true cell that each stands for."""
    texts = [text for block in layout.blocks for text in block.texts]
    words = degraded_words(Drawing(texts, cells.words_em, cells.holders, NO_RULES), rng)
    if rng.random() >= _WRONG_GRID_SHARE:
        owners, xs, ys, holders = cells.owners, cells.xs_em, cells.ys_em, words.holders
        origins = np.arange(len(cells.texts))
    else:
        owners, xs, ys = _faulty_grid(cells, rng)
        centres = (words.boxes[:, :2] + words.boxes[:, 2:]) / 2
        holders = _holders(owners, xs, ys, *centres.T)
        origins = np.empty(owners.max() + 1, np.int64)
        middles = np.meshgrid((xs[:-1] + xs[1:]) / 2, (ys[:-1] + ys[1:]) / 2)
        origins[owners] = _holders(cells.owners, cells.xs_em, cells.ys_em, *middles)
        votes = np.zeros((len(origins), len(cells.texts)), np.int16)
        np.add.at(votes, (holders, words.holders), 1)
        origins = np.where(votes.any(axis=1), votes.argmax(axis=1), origins)
    held: list[list[str]] = [[] for _ in origins]
    for text, holder in zip(words.texts, holders.tolist(), strict=True):
        held[holder].append(text)
    order, styles = np.argsort(holders, kind="stable"), cells.styles[origins]
    texts = list(map(" ".join, held))
    return Cells(owners, xs, ys, texts, styles, words.boxes[order], holders[order]), origins


def _holders(owners: Indices, xs: Floats, ys: Floats, x: Floats, y: Floats) -> Indices:
    return np.asarray(owners[np.searchsorted(ys[1:-1], y), np.searchsorted(xs[1:-1], x)])


def _faulty_grid(cells: Cells, rng: Random) -> tuple[Indices, Floats, Floats]:
    """Each fault is written for rows. Now and then the grid is turned, to give it to columns."""
    owners, xs, ys = cells.owners, cells.xs_em, cells.ys_em
    for _ in range(rng.choice([1, 1, 2])):
        fault, is_turned = rng.choice([_split, _fused, _unmerged, _unmerged]), rng.random() < 0.4
        if is_turned:
            turned, xs = fault(owners.T.copy(), xs, rng)
            owners = turned.T
        else:
            owners, ys = fault(owners.copy(), ys, rng)
        owners = np.unique(owners, return_inverse=True)[1].reshape(owners.shape)
    return owners, xs, ys


def _split(owners: Indices, ys: Floats, rng: Random) -> tuple[Indices, Floats]:
    """Cut through the cells of a row, the sooner the taller it is."""
    (row,) = rng.choices(range(len(owners)), (np.diff(ys) ** 2 + 1e-3).tolist())
    y = ys[row] + (ys[row + 1] - ys[row]) * rng.uniform(0.2, 0.8)
    is_cut = _lies_only_in(owners, row) & (owners[row] % 4 < rng.choice([4, 4, 2]))
    lower = owners[row] + is_cut * (owners.max() + 1)
    return np.insert(owners, row + 1, lower, axis=0), np.insert(ys, row + 1, y)


def _fused(owners: Indices, ys: Floats, rng: Random) -> tuple[Indices, Floats]:
    """Join the cells of a row, or one of them, to those below that are just as wide."""
    if len(owners) > 2:
        row = rng.randrange(len(owners) - 1)
        upper, lower = owners[row], owners[row + 1]
        is_as_wide = ((upper[:, None] == upper) == (lower[:, None] == lower)).all(axis=1)
        is_fused = is_as_wide & _lies_only_in(owners, row + 1)
        if rng.random() < 0.6:
            is_fused &= upper == rng.choice(upper.tolist())
        lower[is_fused] = upper[is_fused]
    return owners, ys


def _unmerged(owners: Indices, ys: Floats, rng: Random) -> tuple[Indices, Floats]:
    """Cut a cell that spans rows at each of their lines."""
    if tall := np.unique(owners[1:][owners[1:] == owners[:-1]]).tolist():
        rows = np.arange(len(owners))[:, None]
        owners = np.where(owners == rng.choice(tall), owners.max() + 1 + rows, owners)
    return owners, ys


def _lies_only_in(owners: Indices, row: int) -> Indices:
    return np.asarray(~np.isin(owners[row], np.delete(owners, row, axis=0)))


# 2. Looks


def _remeasured(cells: Cells, rng: Random, noise: np.random.Generator) -> Cells:
    styles = cells.styles.copy()

    def some(chance: float, most_share: float) -> Indices:
        """With this chance, pick up to this share of the cells."""
        share = rng.uniform(0, most_share) if rng.random() < chance else 0
        return np.flatnonzero(noise.random(len(styles)) < share)

    if rng.random() < 0.12:
        # A scan loses the palest fills.
        styles[styles[:, DARKNESS] < rng.uniform(0.2, 0.8), FILL : DARKNESS + 1] = 0
    stained = some(0.08, 0.15)
    styles[stained, FILL] = styles[:, FILL].max() + 1
    styles[stained, DARKNESS] = np.maximum(styles[stained, DARKNESS], 0.2)
    styles[:, DARKNESS] *= rng.uniform(0.6, 1.5)
    styles[some(0.15, 1.5), BOLD] = 0
    styles[some(0.15, 0.15), BOLD] = 1
    styles[some(0.15, 0.15), SIZE] *= rng.choice([0.8, 1.2])
    styles[some(0.15, 0.6), rng.randrange(RULED.start, RULED.stop)] = 0
    styles[some(0.05, 0.3), rng.randrange(RULED.start, RULED.stop)] = 1

    words = cells.words_em + noise.normal(0, _JITTER_EM, cells.words_em.shape).astype(np.float32)
    if rng.random() < _LINE_HEIGHT_SHARE:
        growth = np.maximum(_LINE_HEIGHT_EM - words[:, 3] + words[:, 1], 0) / 2
        words[:, 1::2] += growth[:, None] * np.array([-1, 1], np.float32)
    scale = np.float32(rng.uniform(0.9, 1.12) / max(em_of(words), 0.1))
    xs, ys = cells.xs_em * scale, cells.ys_em * scale
    return cells._replace(xs_em=xs, ys_em=ys, styles=styles, words_em=words * scale)
