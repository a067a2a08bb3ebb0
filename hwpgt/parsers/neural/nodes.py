"""The nodes of a grid, as the structure networks take and score them.

1. Describe each node by the rules and words in and around it, and by what its words say.
2. Link the nodes of several grids, each to its neighbours and the groups that it is in.
3. Hand the logits back by grid. `structure_net.py` computes them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.phrases import IS_AMOUNT, N_TRAITS, OPENS_PHRASE, word_traits
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import AT, END, KIND, START, WEIGHT, Kind, are_enclosed
from hwpgt.parsers.neural.separators import SAME_LINE_TH, Lines, Separators

# The features. Changing any of these needs new weights; new ones go last, where
# `structure_net.upgraded` can add them to old weights.
N_LAYOUT_FEATURES = 64
_COUNTED_TRAITS = [OPENS_PHRASE, IS_AMOUNT]
N_FEATURES = N_LAYOUT_FEATURES + N_TRAITS + len(_COUNTED_TRAITS)
# A word is in each node that it reaches this far into.
_INSIDE_TH = 0.15
# Greater distances than this are not told apart.
_FAR_TH = 12.0
_NOWHERE_PX = 1e6
N_NEIGHBOURS = 8
N_GROUPINGS = 5

CPU_BATCH_NODES = 3_000

CUT_ABOVE, CUT_LEFT, LABEL, ROW_LINE, COLUMN_LINE, LACKS_ROW, LACKS_COLUMN = range(N_LOGITS := 7)
"""A node's logits say that a cell or table ends at its top, or at its left; that it is a header (to
`merge`) or in a table (to `find`); that the whole line above it, or to its left, is real; and (to
`merge`) that a line is missing across it, or down it.
"""

Floats = NDArray[np.float32]


# 1. Features


@dataclass(frozen=True, slots=True)
class Nodes:
    """The nodes of one grid, as the network sees them. Each array is rows × columns."""

    features: NDArray[np.float16]
    """This one has a third axis, of N_FEATURES."""
    ruled_above: NDArray[np.bool_]
    ruled_left: NDArray[np.bool_]
    has_words: NDArray[np.bool_]


def describe_nodes(
    primitives: Primitives, separators: Separators, traits: Floats | None = None
) -> Nodes:
    """Measure the rules and words in and around each node. `traits` saves finding them again."""
    enclosed = are_enclosed(primitives.horizontal, primitives.vertical)
    across, ruled_above, has_words = _describe_rows(
        primitives, separators.ys, separators.xs, enclosed[0]
    )
    down, ruled_left, _ = _describe_rows(
        primitives.transposed(), separators.xs, separators.ys, enclosed[1]
    )
    features = np.zeros((*separators.shape, N_FEATURES), np.float16)
    layout = np.concatenate([across.transpose(1, 2, 0), down.transpose(2, 1, 0)], axis=2)
    features[..., :N_LAYOUT_FEATURES] = layout
    if primitives.texts:
        traits = word_traits(primitives) if traits is None else traits
        features[..., N_LAYOUT_FEATURES:] = _describe_wording(primitives, separators, traits)
    return Nodes(features, ruled_above, ruled_left.T, has_words)


def _describe_wording(
    primitives: Primitives, separators: Separators, traits: Floats
) -> NDArray[np.float16]:
    """Return the mean traits of each node's words, and how many phrases and amounts it has."""
    words = primitives.words
    inset = np.minimum(_INSIDE_TH * primitives.text_px, (words[:, 2:] - words[:, :2]) / 2)
    (x0, y0), (x1, y1) = (words[:, :2] + inset).T, (words[:, 2:] - inset).T
    top, bottom = (np.searchsorted(separators.ys[1:-1], y) for y in (y0, y1))
    left, right = (np.searchsorted(separators.xs[1:-1], x) for x in (x0, x1))
    # Each word is listed once for each node of its block.
    n_rows, n_cols = separators.shape
    widths = np.maximum(right + 1 - left, 0)
    counts = np.maximum(bottom + 1 - top, 0) * widths
    word = np.repeat(np.arange(len(words)), counts)
    down, along = np.divmod(np.arange(len(word)) - (counts.cumsum() - counts)[word], widths[word])
    node = (top[word] + down) * n_cols + left[word] + along
    order = np.argsort(node, kind="stable")
    worded, starts, n_words = np.unique(node[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(traits[word[order]], starts)
    wording = np.zeros((n_rows * n_cols, N_FEATURES - N_LAYOUT_FEATURES), np.float16)
    wording[worded] = np.hstack([sums / n_words[:, None], np.log1p(sums[:, _COUNTED_TRAITS])])
    return wording.reshape(n_rows, n_cols, -1)


def _describe_rows(
    primitives: Primitives, ys: Lines, xs: Lines, is_enclosed: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]:
    """Compute half of the features: those of each node's top, bottom and height."""
    text_px = primitives.text_px
    ruled = _rule_cover(primitives, ys, xs, is_enclosed)
    is_ruled = ruled[:3].max(axis=0) > 0.5
    at = np.broadcast_to(ys[:, None], is_ruled.shape)
    rule_above = np.maximum.accumulate(np.where(is_ruled, at, ys[0]))
    rule_below = np.minimum.accumulate(np.where(is_ruled, at, ys[-1])[::-1])[::-1]

    x0, y0, x1, y1 = primitives.words.T
    in_column = _overlap(x0, x1, xs)
    in_row = _overlap(y0, y1, ys)
    widths, heights = np.diff(xs), np.diff(ys)
    is_in_column = in_column > np.minimum(0.1 * text_px, (x1 - x0)[:, None] / 2)
    depth = np.minimum(ys[:, None] - y0, y1 - ys[:, None]) / text_px
    crossing = np.clip(depth * 5, 0, 1) @ in_column
    text_above, text_below = _nearest_words(y0, y1, is_in_column, ys)
    up, down = at - text_above, text_below - at

    area = in_row.T @ in_column
    share = in_row / np.maximum(y1 - y0, 1)[:, None]

    def mean_of(values: Floats) -> Floats:
        return np.asarray((in_row.T * values) @ in_column / np.maximum(area, 1))

    def span(length_px: Floats) -> Floats:
        return np.asarray(np.log1p((2 * length_px / text_px).clip(0, 2 * _FAR_TH)) / 2)

    sides = [*ruled, crossing / widths, np.minimum(crossing / text_px, 1)]
    top_margin, bottom_margin = text_below - rule_above, rule_below - text_above
    site_top, site_bottom = down[:-1], up[1:]
    features = [
        *(side[:-1] for side in sides),
        *(side[1:] for side in sides),
        span(up[:-1]),
        span(site_top),
        span(site_bottom),
        span(down[1:]),
        span((up + down)[:-1]),
        np.clip((up + down)[:-1] / text_px, 0, 1.5),
        span(at[:-1] - rule_above[:-1]),
        span(rule_below[1:] - at[1:]),
        span(top_margin[:-1]),
        span(bottom_margin[1:]),
        # Whether the text is centred between its rules, and whether its edges line up.
        np.tanh((top_margin[:-1] - bottom_margin[1:]) / text_px) * (area > 0),
        np.tanh((site_top - site_bottom) / text_px) * (area > 0),
        np.broadcast_to(span(heights)[:, None], area.shape),
        area / (heights[:, None] * widths),
        span(mean_of(y1 - y0)) * 2,
        np.log1p(share.T @ is_in_column),
        *np.broadcast_to(_outermost(len(heights))[:, :, None], (2, *area.shape)),
    ]
    return (
        np.stack(features, dtype=np.float32),
        is_ruled[:-1],
        area > 0.1 * heights[:, None] * widths,
    )


def _outermost(n_rows: int) -> Floats:
    flags = np.zeros((2, n_rows), np.float32)
    flags[0, 0] = flags[1, -1] = 1
    return flags


def _overlap(starts: Floats, ends: Floats, lines: Lines) -> Floats:
    """Return the length that each interval shares with each space between lines."""
    shared = np.minimum(ends[:, None], lines[1:]) - np.maximum(starts[:, None], lines[:-1])
    return np.asarray(np.maximum(shared, 0))


def _rule_cover(
    primitives: Primitives, ys: Lines, xs: Lines, is_enclosed: NDArray[np.bool_]
) -> Floats:
    """Return how much of each side is covered by each kind of rule and by enclosed rules.

    The last plane is the weight of the rules there.
    """
    rules = primitives.horizontal
    if not len(rules):
        return np.zeros((len(Kind) + 2, len(ys), len(xs) - 1), np.float32)
    distance = np.abs(ys[:, None] - rules[:, AT])
    on_line = (distance == distance.min(axis=0)) & (
        distance <= 1.5 * SAME_LINE_TH * primitives.text_px
    )
    cover = _overlap(rules[:, START], rules[:, END], xs) / np.diff(xs)
    sorts = [*(rules[:, KIND] == kind for kind in Kind), is_enclosed]
    kinds = [np.minimum((on_line & is_sort) @ cover, 1) for is_sort in sorts]
    weight = np.log1p((on_line * rules[:, WEIGHT]) @ cover * 20 / primitives.text_px)
    return np.stack([*kinds, weight], dtype=np.float32)


def _nearest_words(
    tops: Floats, bottoms: Floats, is_in_column: NDArray[np.bool_], ys: Lines
) -> tuple[Floats, Floats]:
    """For each line and column, find where the last word above ends and the next begins."""
    words, columns = np.nonzero(is_in_column)
    next_line = np.searchsorted(ys, (tops + bottoms) / 2)[words]
    shape = len(ys) + 1, is_in_column.shape[1]
    lowest, highest = np.full(shape, -_NOWHERE_PX, "f4"), np.full(shape, _NOWHERE_PX, "f4")
    np.maximum.at(lowest, (next_line, columns), bottoms[words])
    np.minimum.at(highest, (next_line, columns), tops[words])
    return np.maximum.accumulate(lowest)[:-1], np.minimum.accumulate(highest[::-1])[::-1][1:]


# 2. Links


class Graph(NamedTuple):
    """The nodes of several grids in one list, so that no size of grid needs padding."""

    features: NDArray[np.float16]
    neighbours: NDArray[np.int32]
    """For each node and direction, the next node, and the next one that has words."""
    groups: NDArray[np.int32]
    """For each node, its row, its column, its stretches of both between rules, and its grid."""
    group_sizes: Floats

    @classmethod
    def of(cls, grids: Sequence[Nodes]) -> Graph:
        neighbours, groups = [], []
        n_nodes = n_groups = 0
        for nodes in grids:
            neighbours.append(n_nodes + _neighbours(nodes.has_words))
            own = _groupings(nodes)
            counts = own[-1] + 1
            groups.append(own + (n_groups + np.cumsum(counts) - counts))
            n_nodes, n_groups = n_nodes + len(own), n_groups + counts.sum()
        features = [nodes.features.reshape(-1, N_FEATURES) for nodes in grids]
        all_groups = np.concatenate(groups, dtype=np.int32)
        return cls(
            np.concatenate(features),
            np.concatenate(neighbours, dtype=np.int32),
            all_groups,
            np.bincount(all_groups.ravel()).astype(np.float32),
        )


def _neighbours(has_words: NDArray[np.bool_]) -> NDArray[np.intp]:
    """List each node's neighbours. Where there is no such node, it is its own neighbour."""
    index = np.arange(has_words.size).reshape(has_words.shape)
    return np.stack(
        [
            *_above_and_below(index, has_words),
            *(found.T for found in _above_and_below(index.T, has_words.T)),
        ],
        -1,
    ).reshape(-1, N_NEIGHBOURS)


def _above_and_below(index: NDArray[np.intp], has_words: NDArray[np.bool_]) -> NDArray[np.intp]:
    found = np.stack([index] * 4)
    found[0, 1:], found[1, :-1] = index[:-1], index[1:]
    above = np.maximum.accumulate(np.where(has_words, index, -1))[:-1]
    below = np.minimum.accumulate(np.where(has_words, index, index.size)[::-1])[::-1][1:]
    np.copyto(found[2, 1:], above, where=above >= 0)
    np.copyto(found[3, :-1], below, where=below < index.size)
    return found


def _groupings(nodes: Nodes) -> NDArray[np.intp]:
    """Number each node's groups from 0, so that the last node is in the last group of each."""
    indices = np.asarray(np.indices(nodes.ruled_above.shape))
    rows, columns = indices[0], indices[1]
    row_stretches = np.cumsum(nodes.ruled_left | (columns == 0)).reshape(rows.shape) - 1
    column_stretches = np.cumsum((nodes.ruled_above | (rows == 0)).T).reshape(rows.T.shape).T - 1
    groupings = [rows, columns, row_stretches, column_stretches, np.zeros_like(rows)]
    return np.stack(groupings, -1).reshape(-1, N_GROUPINGS)


# 3. Logits


class NodeLogits(NamedTuple):
    """The logits of one grid. Those of lines are by line, and the others by node."""

    cut_above: Floats
    cut_left: Floats
    label: Floats
    row_lines: Floats
    column_lines: Floats
    lacks_row: Floats
    lacks_column: Floats

    @classmethod
    def of(cls, logits: Floats) -> NodeLogits:
        above, left, label, rows, columns, *lacks = logits.transpose(2, 0, 1)
        return cls(above, left, label, rows[:, 0], columns[0], *lacks)


def logits_by_grid(logits: Floats, grids: Sequence[Nodes]) -> list[NodeLogits]:
    """Part the logits of a `Graph` among its grids."""
    parts = np.split(logits, list(accumulate(nodes.has_words.size for nodes in grids[:-1])))
    return [
        NodeLogits.of(part.reshape(*nodes.has_words.shape, -1))
        for part, nodes in zip(parts, grids, strict=True)
    ]


class NodeScorer(Protocol):
    """A structure network, wherever it runs."""

    def predict(self, grids: Sequence[Nodes]) -> list[NodeLogits]: ...
