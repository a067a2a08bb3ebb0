"""The paired bootstrap, which says how much a sum over tables owes to the choice of documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DRAWS = 1000
DRAWS_AT_ONCE = 50
SEED = 0
MIN_DOCUMENTS_TO_RESAMPLE = 10


class Resampled(NamedTuple):
    sums: NDArray[np.float64]
    """It has a row for each draw."""
    units: int
    """How many documents were drawn from, or tables if the documents are too few."""


def resample(documents: Sequence[str], amounts: NDArray[np.float64]) -> Resampled:
    """Sum each column of `amounts`, which has a row for each table, over the same draws.

    Whole documents are drawn where there are enough, since one document's tables, origins and
    variants fail together.
    """
    _, units = np.unique(documents, return_inverse=True)
    if units.max() + 1 < MIN_DOCUMENTS_TO_RESAMPLE:
        units = np.arange(len(documents))
    n_units = int(units.max()) + 1
    by_unit = np.zeros((n_units, amounts.shape[1]))
    np.add.at(by_unit, units, amounts)
    rng, chances = np.random.default_rng(SEED), np.full(n_units, 1 / n_units)
    draws = (
        rng.multinomial(n_units, chances, DRAWS_AT_ONCE) for _ in range(DRAWS // DRAWS_AT_ONCE)
    )
    return Resampled(np.vstack([some @ by_unit for some in draws]), n_units)


def interval(drawn: NDArray[np.float64]) -> tuple[float, float]:
    """The middle 95% of a figure's values over the draws. A draw that has none is NaN."""
    low, high = np.nanpercentile(drawn, (2.5, 97.5)).tolist()
    return low, high
