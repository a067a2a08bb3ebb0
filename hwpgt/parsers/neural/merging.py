"""Merge a grid's nodes into the rectangles that agree best with the logits of their sides.

Where the uncut sides already make rectangles, those are the best. Each block in which they do not
is searched: cells are laid in reading order, and the cheapest outlines so far are kept.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

_BEAM = 12
_CELLS_TRIED = 5
# In a larger block the beam narrows, so that an untrained network cannot make the search crawl.
_FULL_BEAM_NODES = 150

_Logits = NDArray[np.floating]
_Block = tuple[int, int, int, int]
"""A block of nodes: its first row and column, and the row and column after its last."""


class Tiling(NamedTuple):
    blocks: NDArray[np.intp]
    """Each row is a cell's `_Block`. They are in reading order."""
    owners: NDArray[np.intp]
    """The index of the cell that covers each node."""

    def cuts(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Tell for each node whether a cell begins at its top, and at its left."""
        above, left = (np.diff(self.owners, axis=axis, prepend=-1) != 0 for axis in (0, 1))
        return above, left


def merge_nodes(cut_above: _Logits, cut_left: _Logits) -> Tiling:
    """Whatever the logits, the cells tile the grid."""
    owners, blocks, is_whole = _components(cut_above < 0, cut_left < 0)
    for broken in np.flatnonzero(~is_whole).tolist():
        if not (owners == broken).any():
            continue
        top, left, bottom, right = _closed_around(blocks[broken], owners, blocks)
        within = np.s_[top:bottom, left:right]
        for row, col, row_end, col_end in _search(cut_above[within], cut_left[within]):
            owners[within][row:row_end, col:col_end] = len(blocks)
            blocks.append((top + row, left + col, top + row_end, left + col_end))
    used, first_nodes = np.unique(owners, return_index=True)
    in_order = used[np.argsort(first_nodes)]
    numbers = np.zeros(len(blocks), np.intp)
    numbers[in_order] = np.arange(len(in_order))
    return Tiling(np.array(blocks, np.intp)[in_order], numbers[owners])


def _components(
    joins_above: NDArray[np.bool_], joins_left: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], list[_Block], NDArray[np.bool_]]:
    """Number the groups of joined nodes. Return the block of each, and whether it fills that.

    Nodes become the even pixels of a small image, and their sides the pixels between.
    """
    n_rows, n_cols = joins_above.shape
    image = np.ones((2 * n_rows - 1, 2 * n_cols - 1), np.uint8)
    image[1::2, ::2], image[::2, 1::2] = joins_above[1:], joins_left[:, 1:]
    image[1::2, 1::2] = (
        joins_above[1:, 1:] & joins_above[1:, :-1] & joins_left[1:, 1:] & joins_left[:-1, 1:]
    )
    _, labels, stats, _ = cv2.connectedComponentsWithStats(image, connectivity=4)
    x, y, width, height, area = np.asarray(stats[1:], np.intp).T
    blocks = np.stack([y, x, y + height + 1, x + width + 1], 1) // 2
    owners = np.asarray(labels[::2, ::2], np.intp) - 1
    return owners, list(map(tuple, blocks.tolist())), area == width * height


def _closed_around(block: _Block, owners: NDArray[np.intp], blocks: list[_Block]) -> _Block:
    """Grow a block until it cuts through no group."""
    while True:
        inside = np.unique(owners[block[0] : block[2], block[1] : block[3]]).tolist()
        tops, lefts, bottoms, rights = zip(*(blocks[one] for one in inside), strict=True)
        if (grown := (min(tops), min(lefts), max(bottoms), max(rights))) == block:
            return block
        block = grown


class _Costs:
    """A cell costs the size of the logits that it overrules, within it and at its far sides."""

    def __init__(self, cut_above: _Logits, cut_left: _Logits) -> None:
        self._above, self._left = (_sums(cut.clip(min=0)) for cut in (cut_above, cut_left))
        self._below = np.diff(_sums((-cut_above).clip(min=0)), axis=0)
        self._right = np.diff(_sums((-cut_left).clip(min=0)), axis=1)
        self._below = np.pad(self._below, ((0, 1), (0, 0)))
        self._right = np.pad(self._right, ((0, 0), (0, 1)))

    def of_cells_at(self, row: int, col: int, col_limit: int) -> NDArray[np.float64]:
        """Return the cost of each cell that starts at this node, by its height and width less 1."""
        rows, cols = slice(row + 1, None), slice(col + 1, col_limit + 1)

        def within(sums: NDArray[np.float64], top: int, left: int) -> NDArray[np.float64]:
            down = sums[rows, cols] - sums[top, cols]
            return np.asarray(down - sums[rows, left, None] + sums[top, left])

        inner = within(self._above, row + 1, col) + within(self._left, row, col + 1)
        below = self._below[rows, cols] - self._below[rows, col, None]
        return np.asarray(inner + below + self._right[rows, cols] - self._right[row, cols])


def _sums(values: _Logits) -> NDArray[np.float64]:
    return np.pad(values.astype(float).cumsum(0).cumsum(1), ((1, 0), (1, 0)))


def _search(cut_above: _Logits, cut_left: _Logits) -> list[_Block]:
    """Find a cheap tiling. A partial one is known by its outline: each column's filled depth."""
    n_rows, n_cols = cut_above.shape
    costs = _Costs(cut_above, cut_left)
    beam = int(np.clip(_BEAM * _FULL_BEAM_NODES // cut_above.size, 1, _BEAM))
    by_first_free: dict[int, dict[tuple[int, ...], tuple[float, list[_Block]]]] = defaultdict(dict)
    by_first_free[0][(0,) * n_cols] = 0.0, []
    for node in range(cut_above.size):
        row, col = divmod(node, n_cols)
        partial = sorted(by_first_free.pop(node, {}).items(), key=lambda item: item[1][0])
        for outline, (cost, blocks) in partial[:beam]:
            limit = next((at for at in range(col, n_cols) if outline[at] > row), n_cols)
            options = costs.of_cells_at(row, col, limit)
            for option in np.argsort(options, axis=None)[: min(_CELLS_TRIED, beam)].tolist():
                height, width = (size + 1 for size in divmod(option, limit - col))
                grown = (*outline[:col], *[row + height] * width, *outline[col + width :])
                rivals = by_first_free[min(grown) * n_cols + grown.index(min(grown))]
                total = cost + options.item(option)
                if grown not in rivals or total < rivals[grown][0]:
                    rivals[grown] = total, [*blocks, (row, col, row + height, col + width)]
    return by_first_free[cut_above.size][(n_rows,) * n_cols][1]
