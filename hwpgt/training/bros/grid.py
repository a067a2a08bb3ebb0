"""A labelled grid whose rows and columns can be cut, repeated and laid out anew."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwpgt.bros.boxes import Boxes, boxes_of, em_of
from hwpgt.bros.tokens import Indices
from hwpgt.entities import Extraction
from hwpgt.parsers.neural.clearance import cell_owners, grid_lines
from hwpgt.table import Table, Word
from hwpgt.training.bros.blocks import BLANK, Block
from hwpgt.training.bros.example import (
    GRID_BITS,
    NAMING_BITS,
    UNKNOWN,
    Example,
    Relations,
    bits,
    relations_of,
)

Lengths = NDArray[np.float32]

# Text with less than this between its two margins is centred, or fills its cell.
_CENTRED_EM = 0.7


@dataclass(frozen=True, slots=True)
class Grid:
    owners: Indices
    """The cell in each slot. Cells are numbered in reading order."""
    widths_em: Lengths
    heights_em: Lengths
    blocks: list[Block]
    anchors: Lengths
    """(cell, axis): the share of the cell's spare room that comes before its block."""
    shifts_em: Lengths
    """(cell, axis): from there to where the block really is."""
    roles: list[str]
    """Texts of one role can stand in for each other."""
    classes: Indices
    names: Relations
    """The header and key links between cells."""
    has_classes: bool

    @classmethod
    def of(
        cls,
        table: Table,
        words: Sequence[Word],
        truth: Extraction,
        classes: Sequence[str],
        roles: Sequence[str],
    ) -> Grid:
        """Each entity is a cell's words, and has one of `roles`."""
        boxes = boxes_of(words)
        em, n_cells = em_of(boxes), len(table.cells)
        cell_boxes = np.array([cell.box for cell in table.cells], np.float32) / em
        cells = [words[entity.words[0]].cell for entity in truth.entities]
        blocks, own_roles, numbers = [BLANK] * n_cells, [""] * n_cells, np.full(n_cells, UNKNOWN)
        text_boxes = cell_boxes.copy()
        for cell, entity, role in zip(cells, truth.entities, roles, strict=True):
            box = entity.box.scaled(1 / em)
            texts = tuple(words[index].text for index in entity.words)
            inside = boxes[list(entity.words)] / em - np.array(box[:2] * 2, np.float32)
            blocks[cell] = Block(texts, inside, (box.width, box.height), entity.text)
            own_roles[cell], text_boxes[cell] = role, box
            numbers[cell] = classes.index(entity.label) if entity.label else UNKNOWN
        names = np.zeros((n_cells, n_cells), np.uint8)
        names[np.ix_(cells, cells)] = relations_of(truth.links, len(cells)) & NAMING_BITS
        ys, xs = grid_lines(table, cell_boxes)
        anchors, shifts = _placement(cell_boxes, text_boxes, [cell.col for cell in table.cells])
        return cls(
            cell_owners(table),
            np.fmax(np.diff(xs), 0),
            np.fmax(np.diff(ys), 0),
            blocks,
            anchors,
            shifts,
            own_roles,
            numbers,
            names,
            truth.has_classes,
        )

    def n_words(self) -> int:
        return sum(len(block.texts) for block in self.blocks)

    def is_value(self) -> NDArray[np.bool_]:
        """For each cell, whether something names it."""
        return np.asarray(self.names.any(axis=1))

    def extents(self) -> tuple[Indices, Indices]:
        """Each cell's first (column, row), and those after its last."""
        flat, slots = self.owners.ravel(), np.arange(self.owners.size)
        corners = np.empty((2, len(self.blocks)), np.int64)
        corners[0, flat[::-1]], corners[1, flat] = slots[::-1], slots
        rows, columns = np.divmod(corners, self.owners.shape[1])
        first, last = np.stack([columns, rows], -1)
        return first, last + 1

    def flipped(self) -> Grid:
        """Rows as columns, so that what is written for rows can work on columns."""
        return replace(
            self, owners=self.owners.T, widths_em=self.heights_em, heights_em=self.widths_em
        )

    def with_rows(self, rows: Sequence[int] | Indices) -> Grid:
        """A row that comes twice gets copies of its cells, linked as the originals are."""
        taken = np.asarray(rows)
        first, end = (corner[:, 1] for corner in self.extents())
        slots = self.owners[taken]
        starts_over = (taken[1:, None] == first[slots[1:]]) & (
            taken[:-1, None] + 1 == end[slots[1:]]
        )
        is_new = np.vstack([np.ones_like(slots[:1], bool), (slots[1:] != slots[:-1]) | starts_over])
        top = np.maximum.accumulate(is_new * np.arange(len(taken))[:, None])
        keys, owners = np.unique(top * len(self.blocks) + slots, return_inverse=True)
        copied = keys % len(self.blocks)
        grid = self._with_cells(copied, owners.reshape(slots.shape))
        new_first, new_end = (corner[:, 1] for corner in grid.extents())
        has_parted = overlapping(first[copied], end[copied]) & ~overlapping(new_first, new_end)
        return replace(grid, heights_em=self.heights_em[taken], names=grid.names * ~has_parted)

    def _with_cells(self, cells: Indices, owners: Indices) -> Grid:
        return replace(
            self,
            owners=owners,
            blocks=[self.blocks[cell] for cell in cells.tolist()],
            anchors=self.anchors[cells],
            shifts_em=self.shifts_em[cells],
            roles=[self.roles[cell] for cell in cells.tolist()],
            classes=self.classes[cells],
            names=self.names[cells][:, cells],
        )

    def laid_out(self) -> Example:
        """Rows and columns must have room for their cells, and some cell must have words."""
        first, end = self.extents()
        counts = np.array([len(block.texts) for block in self.blocks])
        cells = np.lexsort(first.T)
        cells = cells[counts[cells] > 0]
        first, end = first[cells], end[cells]
        xs, ys = (np.cumsum([0, *lengths]) for lengths in (self.widths_em, self.heights_em))
        low, high = (np.stack([xs[at[:, 0]], ys[at[:, 1]]], 1) for at in (first, end))
        blocks = [self.blocks[cell] for cell in cells.tolist()]
        spare = high - low - np.array([block.size_em for block in blocks])
        corners = low + self.anchors[cells] * spare + self.shifts_em[cells]
        owners = np.repeat(np.arange(len(cells)), counts[cells])
        boxes = np.concatenate([block.boxes_em for block in blocks]) + np.tile(corners, 2)[owners]
        entity_of = np.full(len(self.blocks), -1)
        entity_of[cells] = np.arange(len(cells))
        return Example(
            [text for block in blocks for text in block.texts],
            boxes.astype(np.float32),
            owners,
            self.classes[cells],
            self.names[cells][:, cells] | _grid_relations(entity_of[self.owners], first, end),
            GRID_BITS + NAMING_BITS * self.has_classes,
        )


def overlapping(first: Indices, end: Indices) -> NDArray[np.bool_]:
    starts_before_the_end = first.astype(np.int16)[:, None] < end.astype(np.int16)
    return starts_before_the_end & starts_before_the_end.T


def _grid_relations(entities: Indices, first: Indices, end: Indices) -> Relations:
    columns = (first[:, 0] << 16 | end[:, 0]).astype(np.int32)
    relations = (
        overlapping(first[:, 1], end[:, 1]) * np.uint8(bits("shares_a_row"))
        | overlapping(first[:, 0], end[:, 0]) * np.uint8(bits("shares_a_column"))
        | (columns[:, None] == columns) * np.uint8(bits("same_columns"))
    )
    for kind, slots in (("right", entities), ("down", entities.T)):
        lines, written = np.nonzero(slots >= 0)[0], slots[slots >= 0]
        is_step = (lines[1:] == lines[:-1]) & (written[1:] != written[:-1])
        relations[written[:-1][is_step], written[1:][is_step]] |= bits(kind)
    result: Relations = relations
    return result


def _placement(cells: Boxes, texts: Boxes, columns: Sequence[int]) -> tuple[Lengths, Lengths]:
    before, after = texts[:, :2] - cells[:, :2], cells[:, 2:] - texts[:, 2:]
    is_off_centre = abs(after - before) > _CENTRED_EM
    anchors = np.where(is_off_centre, before > after, 0.5).astype(np.float32)
    # Text that fills its cell does not show how it is aligned. The rest of its column does.
    is_full = (before + after)[:, 0] < 3 * _CENTRED_EM
    for column in set(columns):
        is_own = np.equal(columns, column)
        if len(shown := np.sort(anchors[is_own & ~is_full, 0])):
            anchors[is_own & is_full, 0] = shown[len(shown) // 2]
    return anchors, before - anchors * (before + after)
