"""Tables as padded tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hwpgt.bros.boxes import Boxes, group_boxes
from hwpgt.bros.tokens import Indices, Tokenizer

# The GPU's attention kernels want rows of a multiple of this.
_ALIGNMENT = 8


class WordInputs(NamedTuple):
    bags: Tensor
    """(table, token, id)."""
    token_words: Tensor
    """(table, token): the word of each, or -1 for padding."""
    first_tokens: Tensor
    """(table, word), or -1 for padding."""
    boxes_em: Tensor

    @classmethod
    def of(cls, tables: Sequence[tuple[Sequence[str], Boxes]], tokenizer: Tokenizer) -> WordInputs:
        bags, words, firsts = zip(*(tokenizer.encode(texts) for texts, _ in tables), strict=True)
        boxes = [boxes for _, boxes in tables]
        return cls(padded(bags), padded(words, -1), padded(firsts, -1), padded(boxes))

    def to(self, device: torch.device) -> WordInputs:
        return WordInputs(*(part.to(device, non_blocking=True) for part in self))


class EntityInputs(NamedTuple):
    word_entities: Tensor
    """(table, word): the entity of each, or -1 for padding."""
    first_words: Tensor
    """(table, entity), or -1 for padding."""
    boxes_em: Tensor

    @classmethod
    def of(cls, tables: Sequence[tuple[Indices, Indices, Boxes]]) -> EntityInputs:
        """Each table is its words' entities, its entities' first words, and its words' boxes."""
        entities, firsts, _ = zip(*tables, strict=True)
        boxes = [group_boxes(boxes, owners) for owners, _, boxes in tables]
        return cls(padded(entities, -1), padded(firsts, -1), padded(boxes))

    def to(self, device: torch.device) -> EntityInputs:
        return EntityInputs(*(part.to(device, non_blocking=True) for part in self))


def padded(arrays: Sequence[NDArray[Any]], fill: int = 0, n_ragged: int = 1) -> Tensor:
    """Arrays that differ in their first `n_ragged` dimensions, stacked."""
    longest = -(-max(map(len, arrays)) // _ALIGNMENT) * _ALIGNMENT
    shape = (len(arrays), *[longest] * n_ragged, *arrays[0].shape[n_ragged:])
    stack = np.full(shape, fill, arrays[0].dtype)
    for room, array in zip(stack, arrays, strict=True):
        room[(slice(len(array)),) * n_ragged] = array
    return torch.from_numpy(stack)
