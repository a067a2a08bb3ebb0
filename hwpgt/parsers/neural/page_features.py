"""Describe the nodes of a page to the find network by the larger things that they lie in.

A form may fill a page, and a node in its middle sees nothing but prose. So each node is also told
of its figure (rules that touch), of its band (the space between two rules of the same reach), and
of its phrases and its place. A page's words are not read, so these take the inputs of the wording.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hwpgt.parsers.neural.nodes import N_LAYOUT_FEATURES, Floats, Nodes, describe_nodes
from hwpgt.parsers.neural.phrases import find_phrases, phrase_boxes
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import (
    ALONE,
    AT,
    END,
    KIND,
    START,
    Kind,
    Rules,
    outline,
    rule_components,
)
from hwpgt.parsers.neural.separators import Separators
from hwpgt.table import Box

# A rule this near to a figure's outline is part of it, and two lines this near are one.
_RIM_TH = 0.8
# The rules of a band are at least this long, and their ends differ by at most the second.
_MIN_BAND_WIDTH_TH = 5.0
_SAME_REACH_TH = 0.5


@dataclass(frozen=True, slots=True)
class Figure:
    """Rules that touch one another: a ruled table, a frame, the axes of a chart."""

    box: Box
    across: Rules
    down: Rules
    text_px: float

    def transposed(self) -> Figure:
        return Figure(self.box.transposed(), self.down, self.across, self.text_px)

    @property
    def inner(self) -> Rules:
        """The level rules that are not part of its outline."""
        inside, at = self.box.grown(-_RIM_TH * self.text_px), self.across[:, AT]
        return self.across[(at > inside.y0) & (at < inside.y1)]

    @property
    def n_rows(self) -> int:
        steps = np.diff(np.sort(self.inner[:, AT]), prepend=-np.inf)
        return 1 + int(np.count_nonzero(steps > _RIM_TH * self.text_px))

    @property
    def closed_share(self) -> float:
        """How much of the less ruled of its top and its bottom is ruled."""
        rim_px, at = _RIM_TH * self.text_px, self.across[:, AT]
        sides = (self.across[np.abs(at - y) <= rim_px] for y in (self.box.y0, self.box.y1))
        return min(map(self.covered_share, sides))

    def covered_share(self, rules: Rules) -> float:
        """Return how much of its width has one of these rules somewhere."""
        starts, ends = rules[np.argsort(rules[:, START])][:, [START, END]].T
        reached = np.maximum.accumulate(np.append(-np.inf, ends))[:-1]
        covered_px = np.maximum(ends - np.maximum(starts, reached), 0).sum()
        return min(float(covered_px) / max(self.box.width, 1), 1)


def find_figures(primitives: Primitives) -> list[Figure]:
    """Return the figures of a page, the largest first."""
    across, down = primitives.horizontal, primitives.vertical
    of_across, of_down = rule_components(across, down)
    parts = (
        (across[of_across == one], down[of_down == one])
        for one in np.unique(of_across[of_across != ALONE])
    )
    figures = (Figure(Box(*outline(*own)), *own, primitives.text_px) for own in parts)
    return sorted(figures, key=lambda figure: -figure.box.area)


def nodes_in(box: Box, separators: Separators) -> tuple[slice, slice]:
    """Return the rows and the columns of the nodes whose middles are in the box."""
    rows, cols = (
        slice(*np.searchsorted((lines[:-1] + lines[1:]) / 2, ends).tolist())
        for lines, ends in ((separators.ys, box[1::2]), (separators.xs, box[::2]))
    )
    return rows, cols


def describe_page(primitives: Primitives, separators: Separators) -> Nodes:
    nodes = describe_nodes(primitives, separators)
    parts = (_figure_features, _band_features, _phrase_features, _place_features)
    context = np.concatenate([part(primitives, separators) for part in parts], axis=-1)
    nodes.features[..., N_LAYOUT_FEATURES : N_LAYOUT_FEATURES + context.shape[-1]] = context
    return nodes


def _log(amounts: Floats | list[float]) -> Floats:
    return np.asarray(np.log1p(amounts, dtype=np.float32) / 2)


def _figure_features(primitives: Primitives, separators: Separators) -> Floats:
    """Describe the outermost figure round each node, and the innermost if that is another."""
    features = np.zeros((*separators.shape, 2, 8), np.float32)
    for figure in find_figures(primitives):
        block = features[nodes_in(figure.box, separators)]
        if not block.size:
            continue
        both = figure, figure.transposed()
        is_nested = block[..., 0, 0].all()
        block[..., int(is_nested), :] = [
            1,
            *_log([one.n_rows - 1 for one in both]),
            *(one.closed_share for one in both),
            both[1].covered_share(both[1].inner),
            *_log([one.box.height / primitives.text_px for one in both]) / 2,
        ]
    return features.reshape(*separators.shape, -1)


def _band_features(primitives: Primitives, separators: Separators) -> Floats:
    """Describe the widest band round each node. A table with open sides is a stack of bands."""
    text_px, rules, down = primitives.text_px, primitives.horizontal, primitives.vertical
    is_long = rules[:, END] - rules[:, START] > _MIN_BAND_WIDTH_TH * text_px
    rules = rules[is_long & (rules[:, KIND] != Kind.SHADE)]
    at, start, end = rules[np.argsort(rules[:, AT])][:, [AT, START, END]].T
    features = np.zeros((*separators.shape, 6), np.float32)
    for index in np.argsort(end - start):
        misfit_px = np.maximum(np.abs(start - start[index]), np.abs(end - end[index]))
        alike = at[misfit_px < _SAME_REACH_TH * text_px]
        if not len(below := alike[alike > at[index]]):
            continue
        box = Box(start[index], at[index], end[index], below[0])
        inside = box.grown(-min(_RIM_TH * text_px, box.height / 2))
        is_inner = (down[:, AT] > box.x0 + text_px) & (down[:, AT] < box.x1 - text_px)
        crosses = is_inner & (down[:, START] < inside.y0) & (down[:, END] > inside.y1)
        counts: list[float] = [len(alike) - len(below) - 1, len(below) - 1, int(crosses.sum())]
        sizes = [box.width / text_px, box.height / text_px]
        features[nodes_in(box, separators)] = [1, *_log([*counts, *sizes])]
    return features


def _phrase_features(primitives: Primitives, separators: Separators) -> Floats:
    """Say how long the phrases in each node are. Those of prose run on across its column."""
    if not len(primitives.words):
        return np.zeros((*separators.shape, 1), np.float32)
    x0, y0, x1, y1 = phrase_boxes(primitives, find_phrases(primitives)).T[..., None]
    in_row = ((y0 < separators.ys[1:]) & (y1 > separators.ys[:-1])).T.astype(np.float32)
    in_column = ((x0 < separators.xs[1:]) & (x1 > separators.xs[:-1])).astype(np.float32)
    lengths_th = in_row @ (in_column * (x1 - x0) / primitives.text_px)
    return _log(lengths_th / np.maximum(in_row @ in_column, 1))[..., None]


def _place_features(primitives: Primitives, separators: Separators) -> Floats:
    """Say how far each node is from the top and from the bottom of what is printed."""
    ys = separators.ys
    distances = _log(np.stack([ys[:-1] - ys[0], ys[-1] - ys[1:]], 1) / primitives.text_px)
    return np.broadcast_to(distances[:, None], (*separators.shape, 2))
