"""The sites of several lattices in one list, so that no size of lattice needs padding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hwpgt.parsers.neural.features import N_FEATURES, Sites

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
