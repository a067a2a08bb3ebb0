"""Rows whose values slid sideways, and columns whose values slid up or down."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hwpgt.metrics.matching import Matching
from hwpgt.metrics.scores import Shift


def row_shifts(matching: Matching) -> tuple[Shift, ...]:
    return _shifts(matching, matching.filled_truth_ids(), matching.predicted_ids)


def vertical_shifts(matching: Matching) -> tuple[Shift, ...]:
    return _shifts(matching, matching.filled_truth_ids().T, matching.predicted_ids.T)


def _shifts(
    matching: Matching, truth: NDArray[np.int64], predicted: NDArray[np.int64]
) -> tuple[Shift, ...]:
    lines = zip(np.ascontiguousarray(truth), np.ascontiguousarray(predicted), strict=True)
    best = (Shift(line, *_best_shift(matching.equal, *ids)) for line, ids in enumerate(lines))
    return tuple(shift for shift in best if shift.k)


@njit(cache=True)
def _best_shift(
    equal: NDArray[np.bool_], truth: NDArray[np.int64], predicted: NDArray[np.int64]
) -> tuple[int, int]:
    """The k and start that match most values, with the smallest k; k is 0 if none gains."""
    length = len(truth)
    matched_before = np.zeros(length + 1, np.int64)
    n_values = 0
    for place in range(length):
        matched_before[place + 1] = matched_before[place] + equal[truth[place], predicted[place]]
        n_values += truth[place] != 0
    most, best_k, best_start = matched_before[length], 0, 0
    for distance in range(1, length):
        if most == n_values:
            break
        for k in (distance, -distance):
            matched_after = 0
            for start in range(min(length, length - k) - 1, max(0, -k) - 1, -1):
                matched_after += equal[truth[start], predicted[start + k]]
                # A predicted value that is moved cannot also match where it stands.
                matched = matched_before[min(start, start + k)] + matched_after
                if matched > most:
                    most, best_k, best_start = matched, k, start
    return best_k, best_start
