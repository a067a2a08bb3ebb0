"""A network over the sites of lattices. One design splits, merges, and finds tables on a page."""

import torch
from torch import Tensor, nn

from hwpgt.parsers.neural.features import N_FEATURES
from hwpgt.parsers.neural.site_batch import N_GROUPINGS, N_NEIGHBOURS, SiteBatch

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
