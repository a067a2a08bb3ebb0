"""Pairing the items of two sequences, such as two tables' rows, without changing their order."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


def best_pairs(gains: NDArray[np.float64]) -> Iterator[tuple[int, int]]:
    """Yield, from the last, the pairs of a row and a column of `gains` that gain most in all.

    Among equals, the later items stay single.
    """
    row, col = gains.shape
    best = np.zeros((row + 1, col + 1))
    for at, gain in enumerate(gains):
        best[at + 1, 1:] = np.maximum.accumulate(np.maximum(best[at, 1:], best[at, :-1] + gain))
    while row and col:
        if best[row, col] == best[row, col - 1]:
            col -= 1
        elif best[row, col] == best[row - 1, col]:
            row -= 1
        else:
            row, col = row - 1, col - 1
            yield row, col
