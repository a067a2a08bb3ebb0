"""GriTS (Smock et al., 2022), with the values of Microsoft's code.

Rows and columns are aligned apart, and the score is the F1 of the slots where both meet.

Microsoft calls its text similarity LCS, but it is difflib's ratio, which takes the longest common
block and recurses on both sides. That can find less than the longest common subsequence, so
rapidfuzz cannot stand in, and `overlap_ratios` compiles it.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hwpgt.korean.values import value_of
from hwpgt.table import Box, Cell, Table

Ints = NDArray[np.int64]
# In a text this long, difflib starts no block at a letter that makes up over 1% of it.
AUTOJUNK_LENGTH = 200
NOWHERE = -1
Feature = TypeVar("Feature", bound=Hashable)
Floats = NDArray[np.float64]
_NO_BOX = Box(0, 0, 0, 0)

# The similarity of two texts


def overlap_ratios(first: Sequence[str], second: Sequence[str]) -> NDArray[np.float64]:
    texts = [*first, *second]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    alphabet, letters = np.unique(codes, return_inverse=True)
    starts = np.cumsum([0, *map(len, texts)])
    ratios = np.empty((len(first), len(second)))
    _fill_ratios(ratios, letters.astype(np.int64), starts, np.full(len(alphabet), NOWHERE))
    return ratios


@njit(cache=True)
def _fill_ratios(
    ratios: NDArray[np.float64], letters: Ints, starts: Ints, last_place: Ints
) -> None:
    """`last_place` and `earlier_place` chain each letter's places in the second text."""
    n_first = len(ratios)
    earlier_place = np.empty(len(letters), np.int64)
    counts = np.zeros(len(last_place), np.int64)
    pending = np.empty((starts[n_first] + 2, 4), np.int64)
    for second in range(ratios.shape[1]):
        b0, b1 = starts[n_first + second], starts[n_first + second + 1]
        for b in range(b0, b1):
            earlier_place[b], last_place[letters[b]] = last_place[letters[b]], b
            counts[letters[b]] += 1
        for b in range(b0, b1):
            if b1 - b0 >= AUTOJUNK_LENGTH and counts[letters[b]] > (b1 - b0) // 100 + 1:
                last_place[letters[b]] = NOWHERE
        for first in range(n_first):
            a0, a1 = starts[first], starts[first + 1]
            shared = _shared(letters, last_place, earlier_place, pending, a0, a1, b0, b1)
            length = a1 - a0 + b1 - b0
            ratios[first, second] = 2 * shared / length if length else 1.0
        for b in range(b0, b1):
            last_place[letters[b]], counts[letters[b]] = NOWHERE, 0


@njit(cache=True)
def _shared(
    letters: Ints,
    last_place: Ints,
    earlier_place: Ints,
    pending: Ints,
    a0: int,
    a1: int,
    b0: int,
    b1: int,
) -> int:
    """The total length of the matching blocks of letters[a0:a1] and letters[b0:b1]."""
    shared = n_pending = 0
    while True:
        a, b, size = _longest_block(letters, last_place, earlier_place, a0, a1, b0, b1)
        while a > a0 and b > b0 and letters[a - 1] == letters[b - 1]:
            a, b, size = a - 1, b - 1, size + 1
        while a + size < a1 and b + size < b1 and letters[a + size] == letters[b + size]:
            size += 1
        if size:
            shared += size
            pending[n_pending, 0], pending[n_pending, 1] = a + size, a1
            pending[n_pending, 2], pending[n_pending, 3] = b + size, b1
            n_pending += 1
            a1, b1 = a, b
        elif n_pending:
            n_pending -= 1
            a0, a1 = pending[n_pending, 0], pending[n_pending, 1]
            b0, b1 = pending[n_pending, 2], pending[n_pending, 3]
        else:
            return shared


@njit(cache=True)
def _longest_block(
    letters: Ints, last_place: Ints, earlier_place: Ints, a0: int, a1: int, b0: int, b1: int
) -> tuple[int, int, int]:
    """Its start in each text, and its size. Ties go to the earliest, in the first text first."""
    best_a, best_b, best_size = a0, b0, 0
    for a in range(a0, a1):
        b = last_place[letters[a]]
        while b >= b0:
            if b < b1:
                size = 1
                while (
                    a + size < a1
                    and b + size < b1
                    and letters[a + size] == letters[b + size]
                    and last_place[letters[a + size]] != NOWHERE
                ):
                    size += 1
                if size > best_size or (size == best_size and a == best_a):
                    best_a, best_b, best_size = a, b, size
            b = earlier_place[b]
        if best_size >= a1 - a - 1:
            break
    return best_a, best_b, best_size


# The alignment of two grids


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
