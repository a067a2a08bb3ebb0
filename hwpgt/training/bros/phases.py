"""The batches and the loss of fine-tuning. The BIO tagger and SPADE's heads learn together."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hwpgt.entities import LINK_KINDS
from hwpgt.extraction.bros.inputs import (
    PADDING_ID,
    Boxes,
    EntityInputs,
    Indices,
    WordInputs,
    arranged,
    padded,
)
from hwpgt.extraction.bros.network import RELATIONS, Network, Succession, distinct_pairs
from hwpgt.training.bros.augment import Drawing
from hwpgt.training.bros.examples import UNKNOWN

# MERGED training.bros.masking
# BROS's pre-training task: guess the tokens of masked areas, and of single masked tokens.


Mask = NDArray[np.bool_]

AREA_SHARE = 0.15
TOKEN_SHARE = 0.15
_GROWTH_RATE = -math.log(0.8)
_HIDDEN_SHARE, _REPLACED_SHARE = 0.8, 0.1
_REACH_EM = np.array([8.0, 3.0])


def area_mask(token_boxes: Boxes, noise: np.random.Generator) -> Mask:
    """Grow a token's box, and take every token that then has its centre inside, up to a share.

    The paper grows a box by a share of its own size. A word in a table would then seldom reach
    any other, so here it is a share of a fixed reach.
    """
    centres = (token_boxes[:, :2] + token_boxes[:, 2:]) / 2
    sizes = token_boxes[:, 2:] - token_boxes[:, :2]
    masked, budget = np.zeros(len(centres), bool), AREA_SHARE * len(centres)
    seeds = noise.permutation(len(centres))[: math.ceil(budget)]
    # An exponential distribution, cut at 1.
    growths = -np.log1p(noise.random(len(seeds)) * math.expm1(-_GROWTH_RATE)) / _GROWTH_RATE
    reaches = sizes[seeds] / 2 + growths[:, None] * _REACH_EM
    for area in (abs(centres - centres[seeds, None]) <= reaches[:, None]).all(-1):
        if np.count_nonzero(masked | area) <= budget:
            masked |= area
    return masked


def token_mask(taken: Mask, noise: np.random.Generator) -> Mask:
    """A share of the tokens that are not taken yet."""
    return ~taken & (noise.random(len(taken)) < TOKEN_SHARE)


def corrupted(bags: Indices, masked: Mask, mask_id: int, noise: np.random.Generator) -> Indices:
    """As in BERT, most masked tokens are hidden, some become another token, and some stay."""
    chances, result = noise.random(len(bags)), bags.copy()
    is_replaced = masked & (chances < _HIDDEN_SHARE + _REPLACED_SHARE)
    result[is_replaced] = bags[noise.integers(len(bags), size=np.count_nonzero(is_replaced))]
    is_hidden = masked & (chances < _HIDDEN_SHARE)
    result[is_hidden] = PADDING_ID
    result[is_hidden, 0] = mask_id
    return result


# MERGED training.bros.pretraining
# The batches and the loss of pre-training, which uses no labels.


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


# MERGED training.bros.fine_tuning
# The batches and the loss of fine-tuning. The BIO tagger and SPADE's heads learn together.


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
