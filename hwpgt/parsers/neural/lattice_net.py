"""A network over the sites of lattices. One design splits, merges, and finds tables on a page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hwpgt.parsers.neural.features import N_FEATURES, Sites

_WIDTH = 48
_PASSED_WIDTH = 16
_N_BLOCKS = 5
_N_NEIGHBOURS = 4
_N_GROUPINGS = 5


@dataclass(frozen=True, slots=True)
class SiteBatch:
    """The sites of several lattices in one list, so that no size of lattice needs padding."""

    features: Tensor
    neighbours: Tensor
    """The sites above, below, left and right. At an edge a site is its own neighbour."""
    groups: Tensor
    """Each site's row, column, stretch of row and of column between rules, and lattice."""
    group_sizes: Tensor
    shapes: list[tuple[int, int]]

    @classmethod
    def of(cls, lattices: Sequence[Sites], device: torch.device) -> SiteBatch:
        neighbours, groups = [], []
        n_sites = n_groups = 0
        for sites in lattices:
            index = n_sites + np.arange(sites.ruled_above.size).reshape(sites.ruled_above.shape)
            padded = np.pad(index, 1, mode="edge")
            around = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
            neighbours.append(np.stack(around, -1).reshape(-1, _N_NEIGHBOURS))
            own = []
            for grouping in _groupings(sites):
                own.append(n_groups + grouping.ravel())
                n_groups += int(grouping.max()) + 1
            groups.append(np.stack(own, -1))
            n_sites += index.size
        features = np.concatenate([sites.features.reshape(-1, N_FEATURES) for sites in lattices])
        all_groups = np.concatenate(groups)
        arrays = features, np.concatenate(neighbours), all_groups, np.bincount(all_groups.ravel())
        on_device = [torch.from_numpy(array).to(device) for array in arrays]
        shapes = [(len(sites.features), sites.features.shape[1]) for sites in lattices]
        return cls(on_device[0], on_device[1], on_device[2], on_device[3], shapes)


class Judgement(NamedTuple):
    """Logits for one lattice. What `marked` means is up to the task."""

    cut_above: Tensor
    cut_left: Tensor
    marked: Tensor
    row_lines: Tensor
    """For the whole line above each row."""
    column_lines: Tensor


class LatticeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Sequential(
            nn.Linear(N_FEATURES, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )
        self.blocks = nn.ModuleList(_Block() for _ in range(_N_BLOCKS))
        self.leave = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, len(Judgement._fields)))

    def forward(self, batch: SiteBatch) -> list[Judgement]:
        state = self.enter(batch.features)
        for block in self.blocks:
            state = state + block(state, batch)
        logits = self.leave(state).float().split([rows * cols for rows, cols in batch.shapes])
        judgements = []
        for flat, shape in zip(logits, batch.shapes, strict=True):
            above, left, marked, rows, columns = flat.view(*shape, -1).unbind(-1)
            judgements.append(Judgement(above, left, marked, rows.mean(1), columns.mean(0)))
        return judgements


class _Block(nn.Module):
    """Each site hears from its four neighbours, and hears the mean of each group that it is in."""

    def __init__(self) -> None:
        super().__init__()
        n_passed = (_N_NEIGHBOURS + _N_GROUPINGS) * _PASSED_WIDTH
        self.norm = nn.LayerNorm(_WIDTH)
        self.to_neighbours = nn.Linear(_WIDTH, _N_NEIGHBOURS * _PASSED_WIDTH)
        self.to_groups = nn.Linear(_WIDTH, _N_GROUPINGS * _PASSED_WIDTH)
        self.mix = nn.Sequential(
            nn.Linear(_WIDTH + n_passed, 64), nn.ReLU(inplace=True), nn.Linear(64, _WIDTH)
        )

    def forward(self, state: Tensor, batch: SiteBatch) -> Tensor:
        state = self.norm(state)
        directions = torch.arange(_N_NEIGHBOURS, device=state.device)
        sent = self.to_neighbours(state).view(-1, _PASSED_WIDTH)
        heard = sent.index_select(0, (batch.neighbours * _N_NEIGHBOURS + directions).view(-1))

        groups = batch.groups.view(-1)
        said = self.to_groups(state).relu().view(-1, _PASSED_WIDTH).float()
        sums = said.new_zeros(len(batch.group_sizes), _PASSED_WIDTH).index_add(0, groups, said)
        means = (sums / batch.group_sizes[:, None]).index_select(0, groups)
        n_sites = len(state)
        mixed: Tensor = self.mix(
            torch.cat([state, heard.view(n_sites, -1), means.view(n_sites, -1)], 1)
        )
        return mixed


def _groupings(sites: Sites) -> list[np.ndarray]:
    indices = np.asarray(np.indices(sites.ruled_above.shape))
    rows, columns = indices[0], indices[1]
    row_stretches = np.cumsum(sites.ruled_left | (columns == 0)).reshape(rows.shape) - 1
    column_stretches = np.cumsum((sites.ruled_above | (rows == 0)).T).reshape(rows.T.shape).T - 1
    return [rows, columns, row_stretches, column_stretches, np.zeros_like(rows)]
