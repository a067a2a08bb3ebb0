"""The whole network. Words are encoded and chained into entities, which are classed and linked."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hwpgt.bros.config import Config
from hwpgt.bros.encoder import Embeddings, Layers, padding_bias, working_dtype
from hwpgt.bros.geometry import Geometry
from hwpgt.bros.heads import Linker, NextWord, Succession
from hwpgt.bros.inputs import EntityInputs, WordInputs
from hwpgt.provenance import TrainingRecord

# Word states are that much larger than the embeddings that geometry is scaled for.
_ENTITY_GEOMETRY_GAIN = 5.0


class Encoded(NamedTuple):
    tokens: Tensor
    words: Tensor
    """The states of their first tokens."""
    pairs: Tensor | None
    is_word: Tensor


class Network(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.trained_on = TrainingRecord()
        size = config.hidden_size
        # One more for words that belong to no entity.
        n_classes = len(config.classes) + 1
        self._n_answers = len(config.classes) + config.leaves_words_out
        self.embeddings = Embeddings(config)
        self.encoder = Layers(config, config.n_layers)
        self.masked_token = nn.Sequential(nn.Linear(size, size), nn.GELU(), nn.LayerNorm(size))
        # A BERT's head for masked tokens has one.
        self.id_bias = (
            nn.Parameter(torch.zeros(config.vocabulary_size)) if config.word_pieces else None
        )
        self.tags = nn.Linear(size, 2 * n_classes)
        self.next_word = NextWord(config)
        self.classes = nn.Linear(size, n_classes)
        self.linker = Linker(config)
        if config.pair_size:
            self.word_geometry = Geometry(config, config.n_layers)
            self.entity_geometry = Geometry(config, config.n_entity_layers)
            self.entity_encoder = Layers(config, config.n_entity_layers)

    @property
    def device(self) -> torch.device:
        return self.classes.weight.device

    def encode(self, inputs: WordInputs) -> Encoded:
        is_word = inputs.first_tokens >= 0
        embedded = self.embeddings(inputs.bags)
        padding = padding_bias(inputs.token_words >= 0, working_dtype(embedded))
        biases: Sequence[Tensor] = [padding] * self.config.n_layers
        pairs = None
        if self.config.pair_size:
            described, pairs, biases = self.word_geometry(inputs.boxes_em, is_word)
            embedded = embedded + _picked(described, inputs.token_words)
            if self.config.word_pieces:
                biases = [_of_tokens(bias, inputs.token_words) for bias in biases]
            biases = [bias + padding for bias in biases]
        tokens = self.encoder(embedded, _picked(inputs.boxes_em, inputs.token_words), biases)
        return Encoded(tokens, _picked(tokens, inputs.first_tokens), pairs, is_word)

    def guess_ids(self, states: Tensor) -> Tensor:
        """For pre-training: logits over the vocabulary."""
        return functional.linear(
            self.masked_token(states), self.embeddings.tokens.weight, self.id_bias
        )

    def tag(self, encoded: Encoded) -> Tensor:
        """BIO logits for each word: twice a class for B, and one more for I."""
        logits: Tensor = self.tags(encoded.words)[..., : 2 * self._n_answers]
        return logits

    def chain(self, encoded: Encoded) -> Succession:
        succession: Succession = self.next_word(encoded.words, encoded.pairs, encoded.is_word)
        return succession

    def link(self, word_states: Tensor, inputs: EntityInputs) -> tuple[Tensor, list[Tensor]]:
        """The entities' class logits, and the linker's guesses."""
        is_entity = inputs.first_words >= 0
        states, pairs = _picked(word_states, inputs.first_words), None
        if self.config.pair_size:
            numbers = torch.arange(states.shape[1], device=states.device)
            members = (inputs.word_entities[:, None] == numbers[:, None]).to(states.dtype)
            means = members / members.sum(-1, keepdim=True).clamp(min=1) @ word_states
            described, pairs, biases = self.entity_geometry(inputs.boxes_em, is_entity)
            padding = padding_bias(is_entity, pairs.dtype)
            states = self.entity_encoder(
                (states + means) / 2 + _ENTITY_GEOMETRY_GAIN * described,
                inputs.boxes_em,
                [bias + padding for bias in biases],
            )
        return self.classes(states)[..., : self._n_answers], self.linker(states, pairs, is_entity)


def _picked(rows: Tensor, indices: Tensor) -> Tensor:
    """Each table's rows at its indices. Padding gets the first."""
    return rows.gather(1, indices.clamp(min=0)[..., None].expand(-1, -1, rows.shape[-1]))


def _of_tokens(bias: Tensor, token_words: Tensor) -> Tensor:
    words = token_words.clamp(min=0)[:, None]
    return bias.take_along_dim(words[..., None], 2).take_along_dim(words[:, :, None], 3)
