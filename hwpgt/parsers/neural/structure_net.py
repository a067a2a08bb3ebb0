"""The graph network that scores the nodes of a grid, by passing messages between them.

One design is trained three times. `split` chooses among the separator candidates, `merge` says
which sides part two cells, and `find` says which nodes of a page are in a table. `nodes.py` makes
its inputs.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hwpgt.execution.devices import Batcher, to_host
from hwpgt.parsers.neural.nodes import (
    CPU_BATCH_NODES,
    LACKS_ROW,
    N_FEATURES,
    N_GROUPINGS,
    N_LAYOUT_FEATURES,
    N_LOGITS,
    N_NEIGHBOURS,
    ROW_LINE,
    Graph,
    NodeLogits,
    Nodes,
    logits_by_grid,
)

_NEIGHBOUR_WIDTH = 16
_GROUP_WIDTH = 24
_N_WEIGHTED = 8
_SURE_LOGIT = 8.0
_WIDENED = ("enter.0.weight", "leave.1.weight", "leave.1.bias")

_BATCH_NODES = {"cpu": CPU_BATCH_NODES, "cuda": 500_000}


class NodeBatch(NamedTuple):
    """A `Graph` as tensors."""

    features: Tensor
    neighbours: Tensor
    groups: Tensor
    group_sizes: Tensor

    @classmethod
    def of(cls, grids: Sequence[Nodes]) -> NodeBatch:
        return cls(*map(torch.from_numpy, Graph.of(grids)))

    def to(self, device: torch.device) -> NodeBatch:
        return NodeBatch(*(tensor.to(device, non_blocking=True) for tensor in self))


@dataclass(frozen=True, slots=True)
class StructureShape:
    """The sizes of a network, which its weights file carries. Those of 0.3.0 are the defaults."""

    width: int = 48
    n_blocks: int = 5


class StructureNet(nn.Module):
    """A graph network that gives each node its logits. An export would fix a `len` for good."""

    def __init__(self, shape: StructureShape | None = None) -> None:
        super().__init__()
        self.shape = shape = shape or StructureShape()
        width = shape.width
        self.enter = nn.Sequential(
            nn.Linear(N_FEATURES, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.blocks = nn.ModuleList(_Block(width) for _ in range(shape.n_blocks))
        self.leave = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, N_LOGITS))

    def forward(self, batch: NodeBatch) -> Tensor:
        """Return a tensor of nodes × N_LOGITS."""
        directions = torch.arange(N_NEIGHBOURS, device=batch.features.device)
        senders = (batch.neighbours * N_NEIGHBOURS + directions).view(-1)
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
        new[first] = nn.functional.pad(new[first], (0, N_FEATURES - N_LAYOUT_FEATURES))
        new[weight] = nn.functional.pad(new[weight], (0, 0, 0, N_LOGITS - LACKS_ROW))
        new[bias] = nn.functional.pad(new[bias], (0, N_LOGITS - LACKS_ROW), value=-_SURE_LOGIT)
        if name == "merge":
            new[weight][ROW_LINE:LACKS_ROW], new[bias][ROW_LINE:LACKS_ROW] = 0, _SURE_LOGIT
    return new


class _Block(nn.Module):
    """A round of messages to each node, from its neighbours and the mean of each of its groups."""

    def __init__(self, width: int) -> None:
        super().__init__()
        n_received = N_NEIGHBOURS * _NEIGHBOUR_WIDTH + N_GROUPINGS * _GROUP_WIDTH
        self.norm = nn.LayerNorm(width)
        self.to_neighbours = nn.Linear(width, N_NEIGHBOURS * _NEIGHBOUR_WIDTH)
        self.to_groups = nn.Linear(width, N_GROUPINGS * (_GROUP_WIDTH + _N_WEIGHTED))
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
        plain, values, weights = self.to_groups(state).view(groups.size(0), -1).split(parts, 1)
        weights = weights.sigmoid()
        messages = torch.cat([plain.relu(), values * weights, weights], 1)
        plain, values, weights = torch.split(
            _group_means(messages.float(), groups, sizes), parts, 1
        )
        means = torch.cat([plain, values / (weights + 0.01)], 1).index_select(0, groups)

        inputs = state, received.view(state.size(0), -1), means.view(state.size(0), -1)
        mixed: Tensor = self.mix(torch.cat([one.to(sent.dtype) for one in inputs], 1))
        return mixed


def _group_means(values: Tensor, groups: Tensor, sizes: Tensor) -> Tensor:
    return values.new_zeros(sizes.size(0), values.shape[1]).index_add(0, groups, values) / sizes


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
        return lambda: logits_by_grid(wait()[0].numpy(), grids)
