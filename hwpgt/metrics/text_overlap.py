"""`difflib.SequenceMatcher(None, a, b).ratio()` for every pair of two lists, compiled.

Microsoft's GriTS calls this ratio LCS, but it takes the longest common block and recurses on both
sides, which can find less than the longest common subsequence. So rapidfuzz cannot stand in.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

Ints = NDArray[np.int64]

# In a text this long, difflib starts no block at a letter that makes up over 1% of it.
AUTOJUNK_LENGTH = 200
NOWHERE = -1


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
