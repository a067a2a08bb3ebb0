"""The batches and the loss of pre-training, which uses no labels."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hwpgt.bros.boxes import arranged
from hwpgt.bros.inputs import WordInputs
from hwpgt.bros.network import Network
from hwpgt.bros.tokens import PADDING_ID
from hwpgt.training.bros.drawing import Drawing
from hwpgt.training.bros.masking import area_mask, corrupted, token_mask


class MaskedBatch(NamedTuple):
    words: WordInputs
    places: Tensor
    """Of the masked tokens, counted through the whole batch."""
    bags: Tensor
    """What they were."""


@dataclass(frozen=True)
class Pretraining:
    network: Network
    drawing: Drawing
    masks_areas: bool

    def draw(self, rng: Random) -> MaskedBatch:
        tokenizer, noise = self.drawing.tokenizer, np.random.default_rng(rng.getrandbits(64))
        tables = []
        for example in self.drawing.draw(rng):
            order = arranged(example.texts, example.boxes_em, self.network.config.order)
            tables.append(([example.texts[index] for index in order], example.boxes_em[order]))
        words = WordInputs.of(tables, tokenizer)
        bags, masked = words.bags.numpy(), np.zeros(words.token_words.shape, bool)
        originals, edge = bags.copy(), tokenizer.n_added // 2
        for row, (owners, (_, boxes)) in enumerate(
            zip(words.token_words.numpy(), tables, strict=True)
        ):
            own = slice(edge, np.count_nonzero(owners >= 0) - edge)
            if self.masks_areas:
                masked[row, own] = area_mask(boxes[owners[own]], noise)
            masked[row, own] |= token_mask(masked[row, own], noise)
            bags[row, own] = corrupted(bags[row, own], masked[row, own], tokenizer.mask_id, noise)
        return MaskedBatch(
            words, torch.from_numpy(np.flatnonzero(masked)), torch.from_numpy(originals[masked])
        )

    def loss(self, batch: MaskedBatch) -> Tensor:
        """With one id to a token, this is BERT's loss."""
        device = self.network.device
        places, bags = (part.to(device, non_blocking=True) for part in batch[1:])
        states = self.network.encode(batch.words.to(device)).tokens.flatten(0, 1)
        guesses = self.network.guess_ids(states.index_select(0, places)).log_softmax(-1)
        is_id = bags != PADDING_ID
        return -(guesses.gather(1, bags) * is_id).sum() / is_id.sum().clamp(min=1)
