"""Find the drawn rules that part two texts. No network may overrule one of these.

Not every straight stroke is a cell's edge. An underline ends in the open, and the rules of a
nested table, or of a box in a cell, are not joined to those that reach the table's two sides.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import ALONE, AT, END, KIND, START, Kind, Rules, rule_components
from hwpgt.parsers.neural.separators import SAME_LINE_TH, Lines

_MIN_LENGTH_TH = 2.2
# Each end lies this close to a crossing rule, or to the table's side.
_REACH_TH = 0.25
_MIN_COVER_SHARE = 0.9
_MIN_OVERRUN_TH = 0.3


class PartingRules(NamedTuple):
    """The parting rules of one direction, with the stretch of paper that each lies in."""

    rules: Rules
    text_before: Lines
    """Where the nearest word above each rule ends."""
    text_after: Lines
    same_px: float

    def lacking(self, lines: Lines, is_kept: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Tell which of the lines must be kept as well, so that every rule has one in its gap."""
        is_kept, before = is_kept.copy(), is_kept
        is_in_gap = self._is_in_gap(lines)
        for rule in np.flatnonzero(is_in_gap.any(axis=1) & ~(is_in_gap & is_kept).any(axis=1)):
            nearest = np.abs(lines - self.rules[rule, AT]).argmin()
            is_kept[nearest] |= not (is_in_gap[rule] & is_kept).any()
        return is_kept & ~before

    def sides(self, ys: Lines, xs: Lines) -> NDArray[np.bool_]:
        """Tell for each node whether one of the rules runs along its top."""
        tops = ys[:-1]
        distance = np.abs(self.rules[:, AT, None] - tops)
        is_on = (distance == distance.min(axis=1, keepdims=True)) & (distance <= 2 * self.same_px)
        # Of two rules around a blank band, one is enough to part the texts.
        shown = np.flatnonzero(is_on.any(axis=1))
        shown = shown[np.argsort(self.rules[shown, AT], kind="stable")]
        gaps = np.stack(
            [self.text_before, self.text_after, self.rules[:, START] // self.same_px], 1
        )
        firsts = shown[np.unique(gaps[shown], axis=0, return_index=True)[1]]
        is_on &= np.isin(np.arange(len(is_on)), firsts)[:, None]
        ends = np.minimum(self.rules[:, END, None], xs[1:])
        cover = ends - np.maximum(self.rules[:, START, None], xs[:-1])
        return np.asarray(is_on.T @ (cover > _MIN_COVER_SHARE * np.diff(xs)))

    def _is_in_gap(self, lines: Lines) -> NDArray[np.bool_]:
        low = np.minimum(self.text_before, self.rules[:, AT] - self.same_px)
        high = np.maximum(self.text_after, self.rules[:, AT] + self.same_px)
        return np.asarray((lines >= low[:, None]) & (lines <= high[:, None]))


def parting_rules(primitives: Primitives) -> tuple[PartingRules, PartingRules]:
    """Return the horizontal ones and the vertical ones."""
    across, down = primitives.horizontal, primitives.vertical
    of_across, of_down = rule_components(across, down)
    left, right = primitives.transposed().row_extent() or (0, 0)
    reach_px = _REACH_TH * primitives.text_px
    at_left, at_right = across[:, START] < left + reach_px, across[:, END] > right - reach_px
    outer = np.setdiff1d(np.intersect1d(of_across[at_left], of_across[at_right]), [ALONE])
    is_outer = np.isin(of_across, outer) | (at_left & at_right)
    own = replace(primitives, horizontal=across[is_outer], vertical=down[np.isin(of_down, outer)])
    return _parting(own), _parting(own.transposed())


def _parting(primitives: Primitives) -> PartingRules:
    rules, crossing = primitives.horizontal, primitives.vertical
    text_px, reach_px = primitives.text_px, _REACH_TH * primitives.text_px
    is_long = rules[:, END] - rules[:, START] > _MIN_LENGTH_TH * text_px
    rules = rules[is_long & (rules[:, KIND] == Kind.SOLID)]
    at = rules[:, AT, None]
    passes = (at >= crossing[:, START] - reach_px) & (at <= crossing[:, END] + reach_px)
    # A table with no rule down its side ends where its longest rules do.
    sides = primitives.transposed().row_extent() or (0, 0)
    is_anchored = np.ones(len(rules), bool)
    for tips, side in zip(rules[:, [START, END]].T, sides, strict=True):
        meets = passes & (np.abs(tips[:, None] - crossing[:, AT]) <= reach_px)
        is_anchored &= meets.any(axis=1) | (np.abs(tips - side) <= reach_px)
    rules = rules[is_anchored]

    x0, y0, x1, y1 = primitives.words.T
    is_along = (x1 > rules[:, START, None]) & (x0 < rules[:, END, None])
    is_before = (y0 + y1) / 2 < rules[:, AT, None]
    before = np.where(is_along & is_before, y1, -np.inf).max(axis=1, initial=-np.inf)
    after = np.where(is_along & ~is_before, y0, np.inf).min(axis=1, initial=np.inf)
    parts = np.isfinite(before) & np.isfinite(after)
    return PartingRules(rules[parts], before[parts], after[parts], SAME_LINE_TH * text_px)


def overrun_sides(primitives: Primitives, ys: Lines, xs: Lines) -> NDArray[np.bool_]:
    """Tell for each node whether a word runs across its left side, where a column's rule stops.

    A line that is ruled elsewhere is just where it seems, so such a side is inside a merged cell.
    """
    rules, text_px = primitives.vertical, primitives.text_px
    is_on = np.abs(rules[:, AT, None] - xs[:-1]) <= SAME_LINE_TH * text_px
    # The ink of two tightly set numbers may be one box.
    is_wording = [bool(text) and not any(map(str.isdigit, text)) for text in primitives.texts]
    x0, y0, x1, y1 = primitives.words[np.flatnonzero(is_wording)].T[..., None]
    middles, reach_px = (y0 + y1) / 2, _MIN_OVERRUN_TH * text_px
    is_ruled = ((rules[:, START] < middles) & (rules[:, END] > middles)) @ is_on
    crosses = (x0 < xs[:-1] - reach_px) & (x1 > xs[:-1] + reach_px) & is_on.any(axis=0) & ~is_ruled
    return np.asarray(((middles > ys[:-1]) & (middles <= ys[1:])).T @ crosses)
