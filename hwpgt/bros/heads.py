"""SPADE's heads: the next word of an entity, and links between entities."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hwpgt.bros.config import Config
from hwpgt.bros.geometry import pairs_to_channels
from hwpgt.entities import LINK_KINDS

RELATIONS = (*LINK_KINDS, "shares_a_row", "shares_a_column", "same_columns")
"""What the linker scores. The last three only help it to learn, and to keep to its rows."""
_VOTERS = [RELATIONS.index("shares_a_row"), RELATIONS.index("same_columns")]

_BILINEAR_SIZE = 32
_RULED_OUT = -1e4
# Nearly all pairs are unrelated.
_INITIAL_LOGIT = -4.0
_LOGIT_GAIN = 4.0


class Succession(NamedTuple):
    follows: Tensor
    """(table, word, word): the logit that the second comes straight after the first."""
    starts: Tensor
    ends: Tensor
    """(table, word): the logits that nothing comes before it, and nothing after."""
    together: Tensor
    """(table, word, word): the logit that they are of one entity. It only helps training."""

    def log_chances(self) -> tuple[Tensor, Tensor]:
        """For each word, of each word before it and of each after it; last of all, of none."""
        before = torch.cat([self.follows.mT, self.starts[..., None]], -1)
        after = torch.cat([self.follows, self.ends[..., None]], -1)
        return before.log_softmax(-1), after.log_softmax(-1)


class PairScores(nn.Module):
    """The paper's bilinear score, plus a term from the pair's geometry if there is any."""

    def __init__(self, config: Config, n_scores: int) -> None:
        super().__init__()
        self._n_scores = n_scores
        self.bilinear = nn.Linear(config.hidden_size, 2 * n_scores * _BILINEAR_SIZE)
        self.offset = nn.Parameter(torch.full((n_scores, 1, 1), _INITIAL_LOGIT))
        if config.pair_size:
            self.ends = nn.Linear(config.hidden_size, 2 * config.pair_size)
            self.pair = nn.Linear(config.pair_size, config.pair_size, bias=False)
            self.score = nn.Parameter(torch.zeros(n_scores, config.pair_size))

    def forward(self, states: Tensor, pairs: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The logits (table, score, source, target), and the pairs as both ends colour them."""
        ends = self.bilinear(states).unflatten(-1, (2, self._n_scores, -1))
        sources, targets = ends.permute(2, 0, 3, 1, 4)
        logits = (sources * _BILINEAR_SIZE**-0.5) @ targets.mT + self.offset
        if pairs is None:
            return logits, None
        as_source, as_target = self.ends(states).chunk(2, -1)
        summed = self.pair(pairs) + as_source[:, :, None]
        pairs = functional.gelu(summed.add_(as_target[:, None]))
        return logits + pairs_to_channels(pairs, self.score * _LOGIT_GAIN), pairs


class NextWord(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pairs = PairScores(config, 2)
        self.none = nn.Linear(config.hidden_size, 2)

    def forward(self, states: Tensor, pairs: Tensor | None, is_real: Tensor) -> Succession:
        follows, together = self.pairs(states, pairs)[0].unbind(1)
        starts, ends = self.none(states).float().unbind(-1)
        follows = follows.masked_fill(~distinct_pairs(is_real), _RULED_OUT)
        return Succession(follows, starts, ends, together)


class Linker(nn.Module):
    """A sigmoid for each pair and relation, so that a value can have several parents."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pairs = PairScores(config, len(RELATIONS))
        if config.pair_size:
            self.pair = nn.Linear(config.pair_size, config.pair_size)
            self.votes = nn.Linear((2 + len(_VOTERS)) * len(RELATIONS), config.pair_size)
            self.score = nn.Parameter(torch.zeros(len(RELATIONS), config.pair_size))

    def forward(self, states: Tensor, pairs: Tensor | None, is_real: Tensor) -> list[Tensor]:
        """Logits (table, relation, source, target): a first guess, and any revision of it.

        In the revision, each entity hears what the others of its row and its column link to.
        """
        logits, pairs = self.pairs(states, pairs)
        if pairs is None:
            return [logits]
        chances = (logits.detach().sigmoid() * distinct_pairs(is_real)[:, None]).to(pairs.dtype)
        heard = [chances, chances.mT]
        for relation in _VOTERS:
            voters = chances[:, relation, None]
            heard.append(voters / (voters.sum(-1, keepdim=True) + 0.1) @ chances)
        votes = self.votes(torch.cat([part.permute(0, 2, 3, 1) for part in heard], -1))
        revised = functional.gelu(self.pair(pairs) + votes)
        return [logits, logits + pairs_to_channels(revised, self.score * _LOGIT_GAIN)]


def distinct_pairs(is_real: Tensor) -> Tensor:
    itself = torch.eye(is_real.shape[1], dtype=torch.bool, device=is_real.device)
    return is_real[:, None] & is_real[:, :, None] & ~itself
