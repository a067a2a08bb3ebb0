"""The batches and the loss of fine-tuning. The BIO tagger and SPADE's heads learn together."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hwpgt.bros.boxes import arranged
from hwpgt.bros.heads import RELATIONS, Succession, distinct_pairs
from hwpgt.bros.inputs import EntityInputs, WordInputs, padded
from hwpgt.bros.network import Network
from hwpgt.entities import LINK_KINDS
from hwpgt.training.bros.drawing import Drawing
from hwpgt.training.bros.example import UNKNOWN

_NO_WORD = -1
_TAG_WEIGHT = 0.3
_LINK_WEIGHT = 0.5
# A word has many others in its entity, and an entity many in its row, so these sums are large.
_TOGETHER_WEIGHT = 0.05
_HELPING_RELATION_WEIGHT = 0.04


class Targets(NamedTuple):
    before: Tensor
    after: Tensor
    """(table, word): the word on that side in its entity, or _NO_WORD."""
    tags: Tensor
    classes: Tensor
    relations: Tensor
    known: Tensor


class LabelledBatch(NamedTuple):
    words: WordInputs
    entities: EntityInputs
    targets: Targets


@dataclass(frozen=True)
class FineTuning:
    network: Network
    drawing: Drawing

    def draw(self, rng: Random) -> LabelledBatch:
        examples = self.drawing.draw(rng)
        words, entities, befores, afters, tags = [], [], [], [], []
        for example in examples:
            order = arranged(example.texts, example.boxes_em, self.network.config.order)
            places, boxes = np.argsort(order), example.boxes_em[order]
            is_first = np.diff(example.owners, prepend=-1) > 0
            words.append(([example.texts[index] for index in order.tolist()], boxes))
            entities.append((example.owners[order], places[is_first], boxes))
            befores.append(np.where(is_first, _NO_WORD, np.roll(places, 1))[order])
            afters.append(np.where(np.roll(is_first, -1), _NO_WORD, np.roll(places, -1))[order])
            classes = example.classes[example.owners]
            tags.append(np.where(classes == UNKNOWN, UNKNOWN, 2 * classes + ~is_first)[order])
        targets = Targets(
            padded(befores, UNKNOWN),
            padded(afters, UNKNOWN),
            padded(tags, UNKNOWN),
            padded([example.classes for example in examples], UNKNOWN),
            padded([example.relations for example in examples], n_ragged=2),
            torch.tensor([example.known for example in examples], dtype=torch.uint8),
        )
        return LabelledBatch(
            WordInputs.of(words, self.drawing.tokenizer), EntityInputs.of(entities), targets
        )

    def loss(self, batch: LabelledBatch) -> Tensor:
        network, device = self.network, self.network.device
        targets = Targets(*(part.to(device, non_blocking=True) for part in batch.targets))
        entities = batch.entities.to(device)
        encoded = network.encode(batch.words.to(device))
        class_logits, guesses = network.link(encoded.words, entities)
        is_entity = entities.first_words >= 0
        of_words = _chain_loss(network.chain(encoded), targets, entities.word_entities)
        of_words = of_words + _TAG_WEIGHT * _class_loss(network.tag(encoded), targets.tags)
        of_entities = _class_loss(class_logits, targets.classes)
        of_entities = of_entities + _LINK_WEIGHT * _link_loss(guesses, targets, is_entity)
        # One wrong step spoils a whole entity, so both count by the entity.
        return (of_words + of_entities) / is_entity.sum()


def _class_loss(logits: Tensor, classes: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1), classes.flatten(), reduction="sum")


def _chain_loss(succession: Succession, targets: Targets, owners: Tensor) -> Tensor:
    before, after = (
        functional.nll_loss(
            chances.flatten(0, 1),
            torch.where(words == _NO_WORD, words.shape[1], words).flatten(),
            reduction="sum",
        )
        for chances, words in zip(succession.log_chances(), targets[:2], strict=True)
    )
    is_together = (owners[:, None] == owners[..., None]).float()
    # Or the pairs of one paragraph would outweigh all the rest of a batch.
    weights = distinct_pairs(owners >= 0) / is_together.sum(-1, keepdim=True)
    together = functional.binary_cross_entropy_with_logits(
        succession.together, is_together, weights, reduction="sum"
    )
    return (before + after) / 2 + _TOGETHER_WEIGHT * together


def _link_loss(guesses: list[Tensor], targets: Targets, is_entity: Tensor) -> Tensor:
    numbers = torch.arange(len(RELATIONS), dtype=torch.uint8, device=is_entity.device)[
        :, None, None
    ]
    is_related = (targets.relations[:, None] >> numbers & 1).float()
    weights = torch.where(numbers < len(LINK_KINDS), 1.0, _HELPING_RELATION_WEIGHT)
    weights = weights * (targets.known[:, None, None, None] >> numbers & 1)
    weights = weights * distinct_pairs(is_entity)[:, None]
    losses = [
        functional.binary_cross_entropy_with_logits(guess, is_related, weights, reduction="sum")
        for guess in guesses
    ]
    return torch.stack(losses).mean()
