"""The two phases of the extractor's training, each with its batches and its loss.

Both sample augmented tables of about one size, so that little of a batch is padding. Pre-training
uses no labels: as in BROS, it guesses the tokens of masked areas, and single masked tokens.
Fine-tuning teaches the BIO tagger and SPADE's heads together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hwpgt.entities import LINK_KINDS
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.extractor import windows_of
from hwpgt.extraction.bros.inputs import PADDING_ID, EntityInputs, WordInputs, padded, tokenizer_for
from hwpgt.extraction.bros.network import RELATIONS, Network, Succession, distinct_pairs
from hwpgt.extraction.words import Boxes, Indices, arranged
from hwpgt.synth.augment import augmented, shortened
from hwpgt.training.bros.examples import UNKNOWN, Example, Source
from hwpgt.training.bros.settings import BrosSettings
from hwpgt.training.bros.tables import LabelledLayout, TextPool, as_recognised, roles_of
from hwpgt.training.examples import document_weights

# Sampling.
_MIN_WORDS = 24
_MIN_WINDOW_TOKENS = 64
_MAX_TABLES = 128
# Pairs of words cost most of the time and memory. A batch has those of tables this long, at most.
_PAIRS_PER_TOKEN = 256
_LAYOUT_WEIGHT, _UNDECIDED_WEIGHT = 0.05, 0.5
# How far, as a natural logarithm, a table's size tends to be from the batch's.
_SIZE_SPREAD = 0.7
_MAX_GROWTH = 4
_DISGUISED_SHARE = 0.6
# More tables are sampled than kept, so that those kept can be close in size.
_SAMPLED_PER_KEPT = 1.4

# Masking.
AREA_SHARE = 0.15
_TOKEN_SHARE = 0.15
_GROWTH_RATE = -math.log(0.8)
_HIDDEN_SHARE, _REPLACED_SHARE = 0.8, 0.1
_AREA_REACH_EM = np.array([8.0, 3.0])

# The loss of fine-tuning.
_NO_WORD = -1
_TAG_WEIGHT = 0.3
_LINK_WEIGHT = 0.5
# A word has many others in its entity, and an entity many in its row, so these sums are large.
_TOGETHER_WEIGHT = 0.05
_HELPING_RELATION_WEIGHT = 0.04

Mask = NDArray[np.bool_]


class TableSampler:
    """Samples the augmented and synthetic tables of one batch."""

    def __init__(self, sources: Sequence[Source], config: Config, settings: BrosSettings) -> None:
        self.config, self.tokenizer = config, tokenizer_for(config)
        self._settings = settings
        self._tables = [
            LabelledLayout.of(source.table, source.words, source.truth, config.classes)
            if source.table
            else Example.of(source.words, source.truth, config.classes)
            for source in sources
        ]
        self._pool = TextPool(
            (source.document, role, entity.text)
            for source in sources
            for entity, role in zip(source.truth.entities, roles_of(source.truth), strict=True)
        )
        self._sizes = np.array([len(source.words) for source in sources])
        self._weights = np.array(document_weights([source.document for source in sources])) * [
            _LAYOUT_WEIGHT if s.is_unscored else 1 if s.truth.has_classes else _UNDECIDED_WEIGHT
            for s in sources
        ]
        sample = [word.text for source in sources[:50] for word in source.words]
        self._tokens_per_word = float(self.tokenizer.count(sample).mean())

    def sample(self, rng: Random) -> list[Example]:
        # Scores count cells, so long tables matter more than their number says.
        (size,) = rng.choices(self._sizes.tolist(), (self._weights * self._sizes**0.5).tolist())
        room = self.config.window_tokens - self.tokenizer.n_added
        n_words = int(max(size * rng.uniform(0.8, 1.7), _MIN_WORDS))
        n_words = min(n_words, int(room / self._tokens_per_word), self._settings.max_words or room)
        n_tokens = n_words * self._tokens_per_word
        n_tables = self._settings.batch_tokens / n_tokens * min(_PAIRS_PER_TOKEN / n_tokens, 1)
        n_tables = int(np.clip(round(n_tables), 1, _MAX_TABLES))
        n_sampled = round(n_tables * _SAMPLED_PER_KEPT)
        n_synthetic = sum(rng.random() < self._settings.made_up_share for _ in range(n_sampled))

        distances = np.log(self._sizes / (0.75 * n_words)) / _SIZE_SPREAD
        weights = (self._weights / (1 + distances**4)).tolist()
        tables = rng.choices(self._tables, weights, k=n_sampled - n_synthetic)
        tables += [
            LabelledLayout.sample(self.config.classes, n_words, rng) for _ in range(n_synthetic)
        ]
        examples = [
            self._augmented(t, n_words, rng) if isinstance(t, LabelledLayout) else t for t in tables
        ]
        room = min(room, max(int(1.15 * n_tokens), _MIN_WINDOW_TOKENS))
        examples.sort(key=lambda example: len(example.texts))
        start = rng.choice([0, n_sampled - n_tables])
        kept = (self._disguised(example, rng) for example in examples[start : start + n_tables])
        return [self._within(as_recognised(example, rng), room, rng) for example in kept]

    def _disguised(self, example: Example, rng: Random) -> Example:
        if rng.random() >= _DISGUISED_SHARE:
            return example
        return replace(example, texts=self._pool.disguised(example.texts, rng))

    def _augmented(self, table: LabelledLayout, n_words: int, rng: Random) -> Example:
        goal = min(n_words * rng.uniform(0.8, 1), _MAX_GROWTH * table.layout.n_words)
        layout = augmented(table.layout, int(goal), rng, self._pool.like)
        return table._replace(layout=shortened(layout, n_words)).example()

    def _within(self, example: Example, room: int, rng: Random) -> Example:
        """Cut a table that has over `room` tokens to one of its windows."""
        windows = windows_of(example.boxes_em, self.tokenizer.count(example.texts), room)
        if len(windows) == 1:
            return example
        window = rng.choice(windows)
        return example.with_words(window.words, window.boxes_em)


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


@dataclass(frozen=True)
class Pretraining:
    network: Network
    sampler: TableSampler
    masks_areas: bool

    def sample(self, rng: Random) -> MaskedBatch:
        tokenizer, noise = self.sampler.tokenizer, np.random.default_rng(rng.getrandbits(64))
        tables = []
        for example in self.sampler.sample(rng):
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
            masked[row, own] |= _token_mask(masked[row, own], noise)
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


@dataclass(frozen=True)
class FineTuning:
    network: Network
    sampler: TableSampler

    def sample(self, rng: Random) -> LabelledBatch:
        examples = self.sampler.sample(rng)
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
