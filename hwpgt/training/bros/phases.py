"""The two phases of the extractor's training, each with its batches and its loss.

A batch is of loose words or of cells. Pre-training uses no labels: as in BROS, it guesses the
tokens of masked areas, and single masked tokens. Fine-tuning teaches classes and links, and on
loose words also the BIO tagger and SPADE's chains.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hwpgt.entities import LINK_KINDS
from hwpgt.extraction.bros.inputs import CellInputs, EntityInputs, WordInputs, padded
from hwpgt.extraction.bros.network import RELATIONS, Network, Succession, distinct_pairs
from hwpgt.extraction.bros.tokens import PADDING_ID
from hwpgt.extraction.words import Boxes, Indices, arranged
from hwpgt.training.bros.cell_tables import CellExample
from hwpgt.training.bros.examples import GRID_BITS, NAMING_BITS, UNKNOWN, Example
from hwpgt.training.bros.sampling import TableSampler

# Masking.
AREA_SHARE = 0.15
_TOKEN_SHARE = 0.15
_GROWTH_RATE = -math.log(0.8)
_HIDDEN_SHARE, _REPLACED_SHARE = 0.8, 0.1
_AREA_REACH_EM = np.array([8.0, 3.0])

# The loss of fine-tuning.
_NO_WORD = -1
_DROPPED_ID_SHARES = (0, 0.1, 0.3, 0.7)
_TAG_WEIGHT = 0.3
_LINK_WEIGHT = 0.5
# A word has many others in its entity, and an entity many in its row, so these sums are large.
_TOGETHER_WEIGHT = 0.05
_HELPING_RELATION_WEIGHT = 0.04

Mask = NDArray[np.bool_]


# Pre-training.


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
    reaches = sizes[seeds] / 2 + growths[:, None] * _AREA_REACH_EM
    for area in (abs(centres - centres[seeds, None]) <= reaches[:, None]).all(-1):
        if np.count_nonzero(masked | area) <= budget:
            masked |= area
    return masked


def _token_mask(taken: Mask, noise: np.random.Generator) -> Mask:
    """Mask a share of the tokens that are not taken yet."""
    return ~taken & (noise.random(len(taken)) < _TOKEN_SHARE)


def corrupted(bags: Indices, masked: Mask, mask_id: int, noise: np.random.Generator) -> Indices:
    """As in BERT, most masked tokens are hidden, some become another token, and some stay."""
    draws, result = noise.random(len(bags)), bags.copy()
    is_replaced = masked & (draws < _HIDDEN_SHARE + _REPLACED_SHARE)
    result[is_replaced] = bags[noise.integers(len(bags), size=np.count_nonzero(is_replaced))]
    is_hidden = masked & (draws < _HIDDEN_SHARE)
    result[is_hidden] = PADDING_ID
    result[is_hidden, 0] = mask_id
    return result


class MaskedBatch(NamedTuple):
    words: WordInputs
    places: Tensor
    """These are the masked tokens' indices, counted through the whole batch."""
    bags: Tensor
    """These are the ids that they had before masking."""
    cells: CellInputs | None = None


@dataclass(frozen=True)
class Pretraining:
    network: Network
    sampler: TableSampler
    masks_areas: bool

    def sample(self, rng: Random) -> list[MaskedBatch]:
        if not self.sampler.takes_words(rng):
            groups = [[e.blocks for e in group] for group in self.sampler.cells(rng, True)]
            return [
                self._masked([(b.texts, b.boxes_em) for b in group], rng)._replace(
                    cells=CellInputs.of(group)
                )
                for group in groups
            ]
        tables = []
        for example in self.sampler.words(rng):
            order = arranged(example.texts, example.boxes_em, self.network.config.order)
            tables.append(([example.texts[index] for index in order], example.boxes_em[order]))
        return [self._masked(tables, rng)]

    def _masked(self, tables: Sequence[tuple[Sequence[str], Boxes]], rng: Random) -> MaskedBatch:
        tokenizer, noise = self.sampler.tokenizer, np.random.default_rng(rng.getrandbits(64))
        words = WordInputs.of(tables, tokenizer)
        bags, masked = words.bags.numpy(), np.zeros(words.token_words.shape, bool)
        originals, edge = bags.copy(), tokenizer.n_added // 2
        for row, (owners, (_, boxes)) in enumerate(
            zip(words.token_words.numpy(), tables, strict=True)
        ):
            own = slice(edge, np.count_nonzero(owners >= 0) - edge)
            if self.masks_areas:
                masked[row, own] = area_mask(boxes[owners[own]], noise)
            masked[row, own] |= _token_mask(masked[row, own], noise)
            bags[row, own] = corrupted(bags[row, own], masked[row, own], tokenizer.mask_id, noise)
        return MaskedBatch(
            words, torch.from_numpy(np.flatnonzero(masked)), torch.from_numpy(originals[masked])
        )

    def loss(self, batches: list[MaskedBatch]) -> Tensor:
        """With one id to a token, this is BERT's loss."""
        device, losses = self.network.device, []
        for batch in batches:
            places, bags = (part.to(device, non_blocking=True) for part in batch[1:3])
            cells = batch.cells.to(device) if batch.cells else None
            states = self.network.encode(batch.words.to(device), cells).tokens.flatten(0, 1)
            guesses = self.network.guess_ids(states.index_select(0, places)).log_softmax(-1)
            losses.append(-(guesses.gather(1, bags) * (bags != PADDING_ID)).sum())
        n_ids = sum(int((batch.bags != PADDING_ID).sum()) for batch in batches)
        return torch.stack(losses).sum() / max(n_ids, 1)


# Fine-tuning.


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


class CellBatch(NamedTuple):
    words: WordInputs
    cells: CellInputs
    classes: Tensor
    relations: Tensor


@dataclass(frozen=True)
class FineTuning:
    network: Network
    sampler: TableSampler

    def sample(self, rng: Random) -> LabelledBatch | list[CellBatch]:
        if self.sampler.takes_words(rng):
            return self._of_words(self.sampler.words(rng))
        return [self._of_cells(group, rng) for group in self.sampler.cells(rng)]

    def loss(self, batch: LabelledBatch | list[CellBatch]) -> Tensor:
        if isinstance(batch, LabelledBatch):
            return self._loss_of_words(batch)
        n_cells = sum(int((group.classes != UNKNOWN).sum()) for group in batch)
        return torch.stack(list(map(self._loss_of_cells, batch))).sum() / n_cells

    def _of_cells(self, examples: Sequence[CellExample], rng: Random) -> CellBatch:
        blocks = [example.blocks for example in examples]
        words = WordInputs.of([(b.texts, b.boxes_em) for b in blocks], self.sampler.tokenizer)
        # A network could learn a table by heart from its spelling. The first id, its shape, stays.
        spellings, noise = words.bags.numpy()[..., 1:], np.random.default_rng(rng.getrandbits(64))
        shares = noise.choice(_DROPPED_ID_SHARES, (len(examples), 1, 1))
        spellings[noise.random(spellings.shape) < shares] = PADDING_ID
        return CellBatch(
            words,
            CellInputs.of(blocks),
            padded([example.classes for example in examples], UNKNOWN),
            padded([example.relations for example in examples], n_ragged=2),
        )

    def _loss_of_cells(self, batch: CellBatch) -> Tensor:
        network, device = self.network, self.network.device
        classes, relations = (part.to(device, non_blocking=True) for part in batch[2:])
        words = batch.words.to(device)
        encoded = network.encode(words, batch.cells.to(device))
        states, class_logits = network.class_cells(encoded, words.boxes_em)
        guesses = network.link_cells(encoded, states, classes.clamp(min=0))
        known = torch.full(
            classes.shape[:1], GRID_BITS | NAMING_BITS, dtype=torch.uint8, device=device
        )
        of_links = _link_loss(guesses, relations, known, encoded.is_word)
        return _class_loss(class_logits, classes) + _LINK_WEIGHT * of_links

    def _of_words(self, examples: Sequence[Example]) -> LabelledBatch:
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
            WordInputs.of(words, self.sampler.tokenizer), EntityInputs.of(entities), targets
        )

    def _loss_of_words(self, batch: LabelledBatch) -> Tensor:
        network, device = self.network, self.network.device
        targets = Targets(*(part.to(device, non_blocking=True) for part in batch.targets))
        entities = batch.entities.to(device)
        encoded = network.encode(batch.words.to(device))
        class_logits, guesses = network.link(encoded.words, entities)
        is_entity = entities.first_words >= 0
        of_words = _chain_loss(network.chain(encoded), targets, entities.word_entities)
        of_words = of_words + _TAG_WEIGHT * _class_loss(network.tag(encoded), targets.tags)
        of_entities = _class_loss(class_logits, targets.classes)
        of_links = _link_loss(guesses, targets.relations, targets.known, is_entity)
        of_entities = of_entities + _LINK_WEIGHT * of_links
        # One wrong step spoils a whole entity, so both count by the entity.
        return (of_words + of_entities) / is_entity.sum()


def _class_loss(logits: Tensor, classes: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1), classes.flatten(), reduction="sum")


def _chain_loss(succession: Succession, targets: Targets, owners: Tensor) -> Tensor:
    before, after = (
        functional.nll_loss(
            log_probabilities.flatten(0, 1),
            torch.where(words == _NO_WORD, words.shape[1], words).flatten(),
            reduction="sum",
        )
        for log_probabilities, words in zip(
            succession.log_probabilities(), targets[:2], strict=True
        )
    )
    is_together = (owners[:, None] == owners[..., None]).float()
    # Or the pairs of one paragraph would outweigh all the rest of a batch.
    weights = distinct_pairs(owners >= 0) / is_together.sum(-1, keepdim=True)
    together = functional.binary_cross_entropy_with_logits(
        succession.together, is_together, weights, reduction="sum"
    )
    return (before + after) / 2 + _TOGETHER_WEIGHT * together


def _link_loss(
    guesses: list[Tensor], relations: Tensor, known: Tensor, is_entity: Tensor
) -> Tensor:
    numbers = torch.arange(len(RELATIONS), dtype=torch.uint8, device=is_entity.device)[
        :, None, None
    ]
    is_related = (relations[:, None] >> numbers & 1).float()
    weights = torch.where(numbers < len(LINK_KINDS), 1.0, _HELPING_RELATION_WEIGHT)
    weights = weights * (known[:, None, None, None] >> numbers & 1)
    weights = weights * distinct_pairs(is_entity)[:, None]
    losses = [
        functional.binary_cross_entropy_with_logits(guess, is_related, weights, reduction="sum")
        for guess in guesses
    ]
    return torch.stack(losses).mean()
