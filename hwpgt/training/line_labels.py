"""Which of a lattice's lines can stand for each true line of a table."""

from collections import defaultdict
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.clearance import clear_stretches
from hwpgt.parsers.neural.lattice import SAME_LINE, Lines
from hwpgt.parsers.neural.marks import Marks
from hwpgt.parsers.neural.rules import AT

NO_LINE = -1
# In text heights: a line may graze the words that it parts.
_SLACK = 0.15


@dataclass(frozen=True, slots=True)
class LineLabels:
    lines: Lines
    true_lines: Lines
    stands_for: NDArray[np.intp]
    """For each line, the inner true line that it could be, or NO_LINE.

    Where nothing is ruled, several lines may part the same words. Any one of them is right.
    """

    @property
    def found(self) -> list[int]:
        """The true lines that have a stand-in."""
        return sorted(set(self.stands_for.tolist()) - {NO_LINE})

    def choose(self, rng: Random) -> NDArray[np.intp]:
        """One line for each true line that has any, in order."""
        stand_ins = defaultdict(list)
        for line, true in enumerate(self.stands_for.tolist()):
            stand_ins[true].append(line)
        chosen = [rng.choice(stand_ins[true]) for true in self.found]
        return np.array(chosen, np.intp)

    def true_tracks(self, chosen: NDArray[np.intp], lines: Lines) -> NDArray[np.intp]:
        """The true row of each space between `lines`, given the lines chosen."""
        own = [self.lines[0], *self.lines[chosen], self.lines[-1]]
        true = self.true_lines[[0, *self.stands_for[chosen], -1]]
        middles = np.interp((lines[:-1] + lines[1:]) / 2, own, true)
        return np.searchsorted(self.true_lines[1:-1], middles)


def label_rows(
    marks: Marks, lines: Lines, true_ys: Lines, true_xs: Lines, owners: NDArray[np.intp]
) -> LineLabels:
    stands_for = np.full(len(lines), NO_LINE)
    if len(true_ys) == 2:
        return LineLabels(lines, true_ys, stands_for)
    inner = true_ys[1:-1]
    distance = np.abs(lines[:, None] - inner)
    same_px = SAME_LINE * marks.text_px
    is_ruled = (np.abs(lines[:, None] - marks.horizontal[:, AT]) <= same_px / 2).any(axis=1)
    is_on_rule = is_ruled[:, None] & (distance <= 1.2 * same_px)

    lowest, highest = clear_stretches(marks, true_ys, true_xs, owners, _SLACK)
    is_clear = (lines[:, None] >= lowest) & (lines[:, None] <= highest) | (distance <= same_px / 2)
    # A line that is the rule of one true line is no stand-in for the next.
    is_clear &= ~is_on_rule.any(axis=1, keepdims=True)
    is_fit = np.where(is_on_rule.any(axis=0), is_on_rule, is_clear)
    is_fit[[0, -1]] = False
    has_fit = is_fit.any(axis=1)
    stands_for[has_fit] = 1 + np.where(is_fit, distance, np.inf).argmin(axis=1)[has_fit]
    stands_for[stands_for < np.maximum.accumulate(stands_for)] = NO_LINE
    return LineLabels(lines, true_ys, stands_for)
