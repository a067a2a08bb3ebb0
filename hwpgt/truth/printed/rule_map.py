"""Questions about the rules of a sheet."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from hwpgt.table import Box
from hwpgt.truth.pdf_page import Rule

# A rule that passes a table's corner by more than this belongs to something larger.
MAX_OVERSHOOT_PT = 4.0
# Less than a cell's usual margin, which is all that parts a nested table from its parent's rule.
SAME_LINE_PT = 0.8


class RuleMap:
    """A rule within `slack_pt` of a place is taken to be there."""

    def __init__(self, rules: Sequence[Rule], slack_pt: float) -> None:
        self._level = [rule for rule in rules if rule.horizontal]
        self._upright = [rule for rule in rules if not rule.horizontal]
        self._slack_pt = slack_pt
        self._levels_pt: dict[tuple[float, float], list[float]] = {}

    def levels_along(self, stretches: Iterable[tuple[float, float]]) -> list[float]:
        """From the top, each y at which rules run the whole of every stretch of x."""
        first, *others = map(self._levels_of, stretches)
        return [y for y in first if all(_has_near(levels, y, self._slack_pt) for levels in others)]

    def has_uprights(self, xs_pt: Iterable[float], top_pt: float, bottom_pt: float) -> bool:
        drawn = self._covering(self._upright, top_pt, bottom_pt)
        return all(_has_near(drawn, x, self._slack_pt) for x in xs_pt)

    def run_past(self, box: Box, xs_pt: Iterable[float], ys_pt: Iterable[float]) -> bool:
        """Whether the table's own rules, at these places, go on outside it."""
        return self._pass(self._upright, sorted(xs_pt), box.y0, box.y1) or self._pass(
            self._level, sorted(ys_pt), box.x0, box.x1
        )

    def _pass(self, rules: Sequence[Rule], places: list[float], start: float, end: float) -> bool:
        return any(
            rule.start_pt < rim - MAX_OVERSHOOT_PT - self._slack_pt
            and rule.end_pt > rim + MAX_OVERSHOOT_PT + self._slack_pt
            and _has_near(places, rule.at_pt, SAME_LINE_PT)
            for rule in rules
            for rim in (start, end)
        )

    def _levels_of(self, stretch: tuple[float, float]) -> list[float]:
        if stretch not in self._levels_pt:
            self._levels_pt[stretch] = self._covering(self._level, *stretch)
        return self._levels_pt[stretch]

    def _covering(self, rules: Sequence[Rule], start_pt: float, end_pt: float) -> list[float]:
        start_pt, end_pt = start_pt + self._slack_pt, end_pt - self._slack_pt
        return sorted(r.at_pt for r in rules if r.start_pt <= start_pt and r.end_pt >= end_pt)


def _has_near(ascending: Sequence[float], place_pt: float, slack_pt: float) -> bool:
    index = bisect_left(ascending, place_pt - slack_pt)
    return index < len(ascending) and ascending[index] <= place_pt + slack_pt
