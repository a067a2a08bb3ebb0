"""Run a `LatticeNet` over many lattices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hwpgt.execution.devices import Batcher, to_host
from hwpgt.parsers.neural.separators import N_FEATURES, Floats, Sites

# MERGED parsers.neural.site_batch
# The sites of several lattices in one list, so that no size of lattice needs padding.


N_NEIGHBOURS = 8
N_GROUPINGS = 5


class SiteBatch(NamedTuple):
    features: Tensor
    neighbours: Tensor
    """In each of the four directions, the next site and the next one that has words."""
    groups: Tensor
    """Each site's row, column, stretch of row and of column between rules, and lattice."""
    group_sizes: Tensor

    @classmethod
    def of(cls, lattices: Sequence[Sites]) -> SiteBatch:
        neighbours, groups = [], []
        n_sites = n_groups = 0
        for sites in lattices:
            neighbours.append(n_sites + _neighbours(sites.has_words))
            own = _groupings(sites)
            counts = own[-1] + 1
            groups.append(own + (n_groups + np.cumsum(counts) - counts))
            n_sites, n_groups = n_sites + len(own), n_groups + counts.sum()
        features = [sites.features.reshape(-1, N_FEATURES) for sites in lattices]
        all_groups = np.concatenate(groups, dtype=np.int32)
        return cls(
            torch.from_numpy(np.concatenate(features)),
            torch.from_numpy(np.concatenate(neighbours, dtype=np.int32)),
            torch.from_numpy(all_groups),
            torch.from_numpy(np.bincount(all_groups.ravel()).astype(np.float32)),
        )

    def to(self, device: torch.device) -> SiteBatch:
        return SiteBatch(*(tensor.to(device, non_blocking=True) for tensor in self))


def _neighbours(has_words: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Where there is no such site, a site is its own neighbour."""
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


def _groupings(sites: Sites) -> NDArray[np.intp]:
    """Numbered from 0, so that the last site is in the last group of each."""
    indices = np.asarray(np.indices(sites.ruled_above.shape))
    rows, columns = indices[0], indices[1]
    row_stretches = np.cumsum(sites.ruled_left | (columns == 0)).reshape(rows.shape) - 1
    column_stretches = np.cumsum((sites.ruled_above | (rows == 0)).T).reshape(rows.T.shape).T - 1
    groupings = [rows, columns, row_stretches, column_stretches, np.zeros_like(rows)]
    return np.stack(groupings, -1).reshape(-1, N_GROUPINGS)


# MERGED parsers.neural.lattice_net
# A network over the sites of lattices. One design splits, merges, and finds tables on a page.


CUT_ABOVE, CUT_LEFT, MARKED, ROW_LINE, COLUMN_LINE = range(N_LOGITS := 5)
"""A site's logits. MARKED is up to the task; the last two are for a whole line before the site."""

_WIDTH = 48
_MIXING_WIDTH = 96
_NEIGHBOUR_WIDTH = 16
_GROUP_WIDTH = 24
_N_WEIGHTED = 8
_N_BLOCKS = 5


class LatticeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Sequential(
            nn.Linear(N_FEATURES, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )
        self.blocks = nn.ModuleList(_Block() for _ in range(_N_BLOCKS))
        self.leave = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, N_LOGITS))

    def forward(self, batch: SiteBatch) -> Tensor:
        """Sites × N_LOGITS."""
        directions = torch.arange(N_NEIGHBOURS, device=batch.features.device)
        senders = (batch.neighbours * N_NEIGHBOURS + directions).view(-1)
        groups, sizes = batch.groups.long(), batch.group_sizes[:, None]
        state = self.enter(batch.features.float()).float()
        for block in self.blocks:
            state = state + block(state, senders, groups.view(-1), sizes)
        logits = self.leave(state).float()
        lines = groups[:, :2].reshape(-1)
        means = _group_means(logits[:, ROW_LINE:].reshape(-1, 1), lines, sizes)
        return torch.cat([logits[:, :ROW_LINE], means.index_select(0, lines).view(-1, 2)], 1)


class _Block(nn.Module):
    """Each site hears from its neighbours, and hears the mean of each group that it is in."""

    def __init__(self) -> None:
        super().__init__()
        n_heard = N_NEIGHBOURS * _NEIGHBOUR_WIDTH + N_GROUPINGS * _GROUP_WIDTH
        self.norm = nn.LayerNorm(_WIDTH)
        self.to_neighbours = nn.Linear(_WIDTH, N_NEIGHBOURS * _NEIGHBOUR_WIDTH)
        self.to_groups = nn.Linear(_WIDTH, N_GROUPINGS * (_GROUP_WIDTH + _N_WEIGHTED))
        self.mix = nn.Sequential(
            nn.Linear(_WIDTH + n_heard, _MIXING_WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(_MIXING_WIDTH, _WIDTH),
        )

    def forward(self, state: Tensor, senders: Tensor, groups: Tensor, sizes: Tensor) -> Tensor:
        state = self.norm(state)
        sent = self.to_neighbours(state)
        heard = sent.view(-1, _NEIGHBOUR_WIDTH).index_select(0, senders)

        # Most sites of a group are empty, so some of its means go by weights that the sites choose.
        parts = [_GROUP_WIDTH - _N_WEIGHTED, _N_WEIGHTED, _N_WEIGHTED]
        plain, values, weights = self.to_groups(state).view(len(groups), -1).split(parts, 1)
        weights = weights.sigmoid()
        said = torch.cat([plain.relu(), values * weights, weights], 1)
        plain, values, weights = torch.split(_group_means(said.float(), groups, sizes), parts, 1)
        means = torch.cat([plain, values / (weights + 0.01)], 1).index_select(0, groups)

        inputs = state, heard.view(len(state), -1), means.view(len(state), -1)
        mixed: Tensor = self.mix(torch.cat([one.to(sent.dtype) for one in inputs], 1))
        return mixed


def _group_means(values: Tensor, groups: Tensor, sizes: Tensor) -> Tensor:
    return values.new_zeros(len(sizes), values.shape[1]).index_add(0, groups, values) / sizes


# MERGED parsers.neural.judging
# Run a `LatticeNet` over many lattices.


_BATCH_SITES = {"cpu": 3_000, "cuda": 500_000}


class Verdict(NamedTuple):
    """The logits for one lattice."""

    cut_above: Floats
    cut_left: Floats
    marked: Floats
    row_lines: Floats
    column_lines: Floats

    @classmethod
    def of(cls, logits: Floats) -> Verdict:
        above, left, marked, rows, columns = logits.transpose(2, 0, 1)
        return cls(above, left, marked, rows[:, 0], columns[0])


class Judging:
    def __init__(self, network: LatticeNet) -> None:
        self._network = network
        self._device = next(network.parameters()).device
        self._batcher = Batcher(_BATCH_SITES[self._device.type])

    def judge(self, lattices: Sequence[Sites]) -> list[Verdict]:
        return self._batcher.run(lattices, lambda sites: sites.ruled_above.size, self._start)

    @torch.inference_mode()
    def _start(self, lattices: list[Sites]) -> Callable[[], list[Verdict]]:
        with torch.autocast(self._device.type, torch.float16, enabled=self._device.type == "cuda"):
            logits = self._network(SiteBatch.of(lattices).to(self._device))
        wait = to_host(logits)

        def finish() -> list[Verdict]:
            (flat,) = wait()
            parts = torch.split(flat, [sites.ruled_above.size for sites in lattices])
            return [
                Verdict.of(part.numpy().reshape(*sites.ruled_above.shape, -1))
                for part, sites in zip(parts, lattices, strict=True)
            ]

        return finish
