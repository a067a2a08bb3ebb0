"""GriTS (Smock et al., 2022), with the values of Microsoft's code.

Rows and columns are aligned apart, and the score is the F1 of the slots where both meet.
"""

from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hwpgt.metrics.text_overlap import overlap_ratios
from hwpgt.metrics.values import value_of
from hwpgt.table import Box, Cell, Table

Feature = TypeVar("Feature", bound=Hashable)
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_NO_BOX = Box(0, 0, 0, 0)


def grits_topology(truth: Table, prediction: Table) -> float:
    return _grits(truth, prediction, _span_seen_from, _box_overlaps)


def grits_content(truth: Table, prediction: Table) -> float:
    return _grits(truth, prediction, lambda cell, *_: value_of(cell).folded, overlap_ratios)


def grits_location(truth: Table, prediction: Table) -> float:
    return _grits(truth, prediction, lambda cell, *_: cell.box or _NO_BOX, _box_overlaps)


def _span_seen_from(cell: Cell, row: int, col: int) -> Box:
    x0, y0 = cell.col - col, cell.row - row
    return Box(x0, y0, x0 + cell.col_span, y0 + cell.row_span)


def _grits(
    truth: Table,
    prediction: Table,
    feature: Callable[[Cell, int, int], Feature],
    similarities: Callable[[list[Feature], list[Feature]], Floats],
) -> float:
    if not truth.cells or not prediction.cells:
        return 0.0
    true_ids, true_features = _features(truth, feature)
    ids, features = _features(prediction, feature)
    rewards = similarities(true_features, features)
    true_rows, rows = _aligned(_line_rewards(rewards, true_ids, ids))
    true_cols, cols = _aligned(_line_rewards(rewards, true_ids.T.copy(), ids.T.copy()))
    matched = rewards[true_ids[np.ix_(true_rows, true_cols)], ids[np.ix_(rows, cols)]].sum()
    return float(2 * matched / (true_ids.size + ids.size))


def _features(
    table: Table, feature: Callable[[Cell, int, int], Feature]
) -> tuple[Ints, list[Feature]]:
    """The distinct features, and each slot's index among them."""
    ids: dict[Feature, int] = {}
    grid = [
        [ids.setdefault(feature(cell, row, col), len(ids)) for col, cell in enumerate(slots)]
        for row, slots in enumerate(table.slots())
    ]
    return np.array(grid, np.int64), list(ids)


def _box_overlaps(first: list[Box], second: list[Box]) -> Floats:
    return _overlaps(np.array(first, np.float64), np.array(second, np.float64))


@njit(cache=True)
def _overlaps(first: Floats, second: Floats) -> Floats:
    """Microsoft's "IoU" divides by the area of the box around both, not of their union."""
    overlaps = np.zeros((len(first), len(second)))
    for a in range(len(first)):
        for b in range(len(second)):
            shared = around = 1.0
            for low in range(2):
                lows = first[a, low], second[b, low]
                highs = first[a, low + 2], second[b, low + 2]
                shared *= max(min(highs) - max(lows), 0.0)
                around *= max(highs) - min(lows)
            if shared > 0:
                overlaps[a, b] = shared / around
    return overlaps


@njit(cache=True)
def _line_rewards(rewards: Floats, first: Ints, second: Ints) -> Floats:
    """For each pair of lines, the reward of the best alignment of their slots."""
    line_rewards = np.empty((len(first), len(second)))
    best = np.empty(second.shape[1])
    for a in range(len(first)):
        for b in range(len(second)):
            best[:] = 0
            for i in range(first.shape[1]):
                diagonal = left = 0.0
                for j in range(second.shape[1]):
                    left = max(diagonal + rewards[first[a, i], second[b, j]], best[j], left)
                    diagonal, best[j] = best[j], left
            line_rewards[a, b] = best[-1]
    return line_rewards


@njit(cache=True)
def _aligned(rewards: Floats) -> tuple[Ints, Ints]:
    """The best alignment. Ties change the score: they go to a pair, then to skipping the truth."""
    a, b = rewards.shape
    best = np.zeros((a + 1, b + 1))
    for i in range(a):
        for j in range(b):
            best[i + 1, j + 1] = max(best[i, j] + rewards[i, j], best[i, j + 1], best[i + 1, j])
    first, second = np.empty(a, np.int64), np.empty(a, np.int64)
    count = 0
    while a and b:
        if best[a, b] == best[a - 1, b - 1] + rewards[a - 1, b - 1]:
            a, b = a - 1, b - 1
            first[count], second[count] = a, b
            count += 1
        elif best[a, b] == best[a - 1, b]:
            a -= 1
        else:
            b -= 1
    return first[:count], second[:count]
