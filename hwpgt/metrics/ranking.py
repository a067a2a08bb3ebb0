"""Several runs in order by one metric on the same tables, and which of their gaps are noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, compress
from math import fsum

import numpy as np
from numpy.typing import NDArray

from hwpgt.metrics.bootstrap import interval, resample
from hwpgt.metrics.rules import MEASURES
from hwpgt.metrics.scores import MEANS, RATES

RANKED_BY = tuple(name for name in (*RATES, *MEANS) if not MEASURES[name].lower_is_better)
"""A table with no answer scores 0 on these. It has no shift either, so shifts cannot rank."""
MIN_UNITS_TO_TELL = 6
"""Of two equal parsers, one wins on all of five tables more often than one time in twenty."""


@dataclass(frozen=True, slots=True)
class Standing:
    run: str
    rank: int
    """Equal values share a rank, unless one run gave more extra tables."""
    value: int | float
    """It is a whole number for a count."""
    low: float
    high: float
    """The value's 95% bootstrap interval."""
    by_document: float | None
    """A rate as a mean over documents, which a few large tables cannot dominate."""


@dataclass(frozen=True, slots=True)
class Gap:
    ahead: str
    behind: str
    difference: float
    low: float
    high: float
    """The difference's 95% paired bootstrap interval."""
    within_noise: bool


@dataclass(frozen=True, slots=True)
class Ranking:
    standings: tuple[Standing, ...]
    """The best comes first."""
    gaps: tuple[Gap, ...]
    """There is one for each two runs."""
    documents: int
    """How many have anything for the metric to measure."""
    is_too_small: bool
    """Whether there are too few tables for any gap to be told from noise."""

    def of(self, run: str) -> Standing:
        return next(each for each in self.standings if each.run == run)

    def gap(self, run: str, other: str) -> Gap:
        return next(gap for gap in self.gaps if {gap.ahead, gap.behind} == {run, other})

    @property
    def leaders(self) -> list[str]:
        """The best run, and those that cannot be told from it."""
        best = self.standings[0].run
        return [best, *(g.behind for g in self.gaps if g.ahead == best and g.within_noise)]


def rank(
    metric: str,
    runs: Sequence[str],
    documents: Sequence[str],
    amounts: NDArray[np.float64],
    divisors: NDArray[np.float64],
    extra_tables: Sequence[float],
) -> Ranking | None:
    """Return None if these tables have nothing for the metric to measure.

    Each table has a document, a row of `amounts` with a column for each run, and a divisor. That
    comes from the truth, so all runs share it. Each run's `extra_tables` break a tie.
    """
    measure, measured = MEASURES[metric], divisors > 0
    if not measured.any():
        return None
    documents = list(compress(documents, measured))
    amounts, divisors = amounts[measured], divisors[measured]
    sums, n_units = resample(documents, np.column_stack([amounts, divisors]))
    drawn, values = sums[:, :-1], [fsum(column) for column in amounts.T]
    _, owners = np.unique(documents, return_inverse=True)
    by_document: list[float | None] = [None] * len(runs)
    if measure.divisor:
        drawn, values = drawn / sums[:, -1:], [value / fsum(divisors) for value in values]
        whole = np.bincount(owners, divisors)
        by_document = [float((np.bincount(owners, each) / whole).mean()) for each in amounts.T]
    else:
        values = [round(value) for value in values]

    sign = 1 if measure.lower_is_better else -1
    faults = [(sign * value, extra) for value, extra in zip(values, extra_tables, strict=True)]
    order = sorted(range(len(runs)), key=faults.__getitem__)

    is_too_small = n_units < MIN_UNITS_TO_TELL

    def standing(n: int) -> Standing:
        place = 1 + sum(other < faults[n] for other in faults)
        return Standing(runs[n], place, values[n], *interval(drawn[:, n]), by_document[n])

    def gap(ahead: int, behind: int) -> Gap:
        low, high = interval(drawn[:, ahead] - drawn[:, behind])
        is_noise = is_too_small or low <= 0 <= high
        return Gap(runs[ahead], runs[behind], values[ahead] - values[behind], low, high, is_noise)

    gaps = tuple(gap(*pair) for pair in combinations(order, 2))
    return Ranking(tuple(map(standing, order)), gaps, int(owners.max()) + 1, is_too_small)
