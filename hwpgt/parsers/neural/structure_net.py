"""The graph network that scores the nodes of a grid.

One design is trained three times. `split` chooses among the separator candidates, `merge` says
which sides part two cells, and `find` says which nodes of a page are in a table.

1. Describe each node by the rules and words in and around it, and by what its words say.
2. Batch the nodes of several grids, each with its neighbours and the groups that it is in.
3. Pass messages between them, and give each node its logits.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hwpgt.execution.devices import Batcher, to_host
from hwpgt.parsers.neural.phrases import IS_AMOUNT, N_TRAITS, OPENS_PHRASE, word_traits
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import AT, END, KIND, START, WEIGHT, Kind, are_enclosed
from hwpgt.parsers.neural.separators import SAME_LINE_TH, Lines, Separators

# The features. Changing any of these needs new weights; new ones go last, where `upgraded` can
# add them to old weights.
N_LAYOUT_FEATURES = 64
_COUNTED_TRAITS = [OPENS_PHRASE, IS_AMOUNT]
_N_FEATURES = N_LAYOUT_FEATURES + N_TRAITS + len(_COUNTED_TRAITS)
# A word is in each node that it reaches this far into.
_INSIDE_TH = 0.15
# Greater distances than this are not told apart.
_FAR_TH = 12.0
_NOWHERE_PX = 1e6
_N_NEIGHBOURS = 8
_N_GROUPINGS = 5
_NEIGHBOUR_WIDTH = 16
_GROUP_WIDTH = 24
_N_WEIGHTED = 8
_SURE_LOGIT = 8.0
_WIDENED = ("enter.0.weight", "leave.1.weight", "leave.1.bias")

_BATCH_NODES = {"cpu": 3_000, "cuda": 500_000}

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
    """This one has a third axis, of _N_FEATURES."""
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
    features = torch.zeros((*separators.shape, _N_FEATURES), dtype=torch.float16)
    layout = np.concatenate([across, down.transpose(0, 2, 1)])
    features[..., :N_LAYOUT_FEATURES] = torch.from_numpy(layout).permute(1, 2, 0)
    if primitives.texts:
        traits = word_traits(primitives) if traits is None else traits
        wording = _describe_wording(primitives, separators, traits)
        features[..., N_LAYOUT_FEATURES:] = torch.from_numpy(wording)
    return Nodes(features.numpy(), ruled_above, ruled_left.T, has_words)


def _describe_wording(primitives: Primitives, separators: Separators, traits: Floats) -> Floats:
    """Return the mean traits of each node's words, and how many phrases and amounts it has."""
    words = primitives.words
    inset = np.minimum(_INSIDE_TH * primitives.text_px, (words[:, 2:] - words[:, :2]) / 2)
    (x0, y0), (x1, y1) = (words[:, :2] + inset).T, (words[:, 2:] - inset).T
    top, bottom = (np.searchsorted(separators.ys[1:-1], y) for y in (y0, y1))
    left, right = (np.searchsorted(separators.xs[1:-1], x) for x in (x0, x1))
    # Each word is added at the corners of its block of nodes, and running sums fill the block.
    values = torch.from_numpy(np.hstack([traits, np.ones((len(traits), 1), np.float32)]))
    n_rows, n_cols = np.add(separators.shape, 1).tolist()
    corners = np.concatenate([r * n_cols + c for r in (top, bottom + 1) for c in (left, right + 1)])
    sums = values.new_zeros(n_rows * n_cols, values.shape[1])
    sums.index_add_(0, torch.from_numpy(corners), torch.cat([values, -values, -values, values]))
    sums = sums.view(n_rows, n_cols, -1).cumsum(0).cumsum(1)[:-1, :-1].clamp(min=0)
    means = sums[..., :-1] / sums[..., -1:].clamp(min=1)
    return torch.cat([means, sums[..., _COUNTED_TRAITS].log1p()], -1).numpy()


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
        return np.asarray(np.log1p(np.clip(2 * length_px / text_px, 0, 2 * _FAR_TH)) / 2)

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


# 2. Batches


class NodeBatch(NamedTuple):
    """The nodes of several grids in one list, so that no size of grid needs padding."""

    features: Tensor
    neighbours: Tensor
    """For each node and direction, the next node, and the next one that has words."""
    groups: Tensor
    """For each node, its row, its column, its stretches of both between rules, and its grid."""
    group_sizes: Tensor

    @classmethod
    def of(cls, grids: Sequence[Nodes]) -> NodeBatch:
        neighbours, groups = [], []
        n_nodes = n_groups = 0
        for nodes in grids:
            neighbours.append(n_nodes + _neighbours(nodes.has_words))
            own = _groupings(nodes)
            counts = own[-1] + 1
            groups.append(own + (n_groups + np.cumsum(counts) - counts))
            n_nodes, n_groups = n_nodes + len(own), n_groups + counts.sum()
        features = [nodes.features.reshape(-1, _N_FEATURES) for nodes in grids]
        all_groups = np.concatenate(groups, dtype=np.int32)
        return cls(
            torch.from_numpy(np.concatenate(features)),
            torch.from_numpy(np.concatenate(neighbours, dtype=np.int32)),
            torch.from_numpy(all_groups),
            torch.from_numpy(np.bincount(all_groups.ravel()).astype(np.float32)),
        )

    def to(self, device: torch.device) -> NodeBatch:
        return NodeBatch(*(tensor.to(device, non_blocking=True) for tensor in self))


def _neighbours(has_words: NDArray[np.bool_]) -> NDArray[np.intp]:
    """List each node's neighbours. Where there is no such node, it is its own neighbour."""
    index = np.arange(has_words.size).reshape(has_words.shape)
    return np.stack(
        [
            *_above_and_below(index, has_words),
            *(found.T for found in _above_and_below(index.T, has_words.T)),
        ],
        -1,
    ).reshape(-1, _N_NEIGHBOURS)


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
    return np.stack(groupings, -1).reshape(-1, _N_GROUPINGS)


# 3. The network


@dataclass(frozen=True, slots=True)
class StructureShape:
    """The sizes of a network, which its weights file carries. Those of 0.3.0 are the defaults."""

    width: int = 48
    n_blocks: int = 5


class StructureNet(nn.Module):
    """A graph network that gives each node its logits."""

    def __init__(self, shape: StructureShape | None = None) -> None:
        super().__init__()
        self.shape = shape = shape or StructureShape()
        width = shape.width
        self.enter = nn.Sequential(
            nn.Linear(_N_FEATURES, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.blocks = nn.ModuleList(_Block(width) for _ in range(shape.n_blocks))
        self.leave = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, N_LOGITS))

    def forward(self, batch: NodeBatch) -> Tensor:
        """Return a tensor of nodes × N_LOGITS."""
        directions = torch.arange(_N_NEIGHBOURS, device=batch.features.device)
        senders = (batch.neighbours * _N_NEIGHBOURS + directions).view(-1)
        groups, sizes = batch.groups.long(), batch.group_sizes[:, None]
        state = self.enter(batch.features.float()).float()
        for block in self.blocks:
            state = state + block(state, senders, groups.view(-1), sizes)
        logits = self.leave(state).float()
        lines = groups[:, :2].reshape(-1)
        means = _group_means(logits[:, ROW_LINE:LACKS_ROW].reshape(-1, 1), lines, sizes)
        shared = means.index_select(0, lines).view(-1, 2)
        return torch.cat([logits[:, :ROW_LINE], shared, logits[:, LACKS_ROW:]], 1)


def upgraded(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Give the structure networks of 0.3.0 the inputs and logits that were added since.

    The new inputs count for nothing. `merge` finds no line needless or missing until it is trained.
    """
    new = dict(tensors)
    for name in ("split", "merge", "find"):
        first, weight, bias = (f"{name}.{key}" for key in _WIDENED)
        new[first] = nn.functional.pad(new[first], (0, _N_FEATURES - N_LAYOUT_FEATURES))
        new[weight] = nn.functional.pad(new[weight], (0, 0, 0, N_LOGITS - LACKS_ROW))
        new[bias] = nn.functional.pad(new[bias], (0, N_LOGITS - LACKS_ROW), value=-_SURE_LOGIT)
        if name == "merge":
            new[weight][ROW_LINE:LACKS_ROW], new[bias][ROW_LINE:LACKS_ROW] = 0, _SURE_LOGIT
    return new


class _Block(nn.Module):
    """A round of messages to each node, from its neighbours and the mean of each of its groups."""

    def __init__(self, width: int) -> None:
        super().__init__()
        n_received = _N_NEIGHBOURS * _NEIGHBOUR_WIDTH + _N_GROUPINGS * _GROUP_WIDTH
        self.norm = nn.LayerNorm(width)
        self.to_neighbours = nn.Linear(width, _N_NEIGHBOURS * _NEIGHBOUR_WIDTH)
        self.to_groups = nn.Linear(width, _N_GROUPINGS * (_GROUP_WIDTH + _N_WEIGHTED))
        self.mix = nn.Sequential(
            nn.Linear(width + n_received, 2 * width),
            nn.ReLU(inplace=True),
            nn.Linear(2 * width, width),
        )

    def forward(self, state: Tensor, senders: Tensor, groups: Tensor, sizes: Tensor) -> Tensor:
        state = self.norm(state)
        sent = self.to_neighbours(state)
        received = sent.view(-1, _NEIGHBOUR_WIDTH).index_select(0, senders)

        # Most nodes of a group are empty, so some of its means go by weights that the nodes choose.
        parts = [_GROUP_WIDTH - _N_WEIGHTED, _N_WEIGHTED, _N_WEIGHTED]
        plain, values, weights = self.to_groups(state).view(len(groups), -1).split(parts, 1)
        weights = weights.sigmoid()
        messages = torch.cat([plain.relu(), values * weights, weights], 1)
        plain, values, weights = torch.split(
            _group_means(messages.float(), groups, sizes), parts, 1
        )
        means = torch.cat([plain, values / (weights + 0.01)], 1).index_select(0, groups)

        inputs = state, received.view(len(state), -1), means.view(len(state), -1)
        mixed: Tensor = self.mix(torch.cat([one.to(sent.dtype) for one in inputs], 1))
        return mixed


def _group_means(values: Tensor, groups: Tensor, sizes: Tensor) -> Tensor:
    return values.new_zeros(len(sizes), values.shape[1]).index_add(0, groups, values) / sizes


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


class StructureInference:
    """Runs a `StructureNet` over many grids, in batches."""

    def __init__(self, network: StructureNet) -> None:
        self._network = network
        self._device = next(network.parameters()).device
        self._batcher = Batcher(_BATCH_NODES[self._device.type])

    def predict(self, grids: Sequence[Nodes]) -> list[NodeLogits]:
        return self._batcher.run(grids, lambda nodes: nodes.ruled_above.size, self._start)

    @torch.inference_mode()
    def _start(self, grids: list[Nodes]) -> Callable[[], list[NodeLogits]]:
        with torch.autocast(self._device.type, torch.float16, enabled=self._device.type == "cuda"):
            logits = self._network(NodeBatch.of(grids).to(self._device))
        wait = to_host(logits)

        def finish() -> list[NodeLogits]:
            (flat,) = wait()
            parts = torch.split(flat, [nodes.ruled_above.size for nodes in grids])
            return [
                NodeLogits.of(part.numpy().reshape(*nodes.ruled_above.shape, -1))
                for part, nodes in zip(parts, grids, strict=True)
            ]

        return finish
