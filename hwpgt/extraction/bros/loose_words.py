"""Inference on loose words, with torch: a table's words go in, and entities and links come out.

1. The network scores which word follows which in each window, and the words are chained.
2. The chains are cut into windows in turn, and the network classes and links them.
3. Links between classes that training never saw linked are dropped.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hwpgt.entities import LINK_KINDS, NEIGHBOUR_KINDS, Entity, Extraction, Link
from hwpgt.extraction.bros.batches import batcher_for, count_pairs, inferring
from hwpgt.extraction.bros.inputs import EntityInputs, WordInputs, padded
from hwpgt.extraction.bros.network import Network, distinct_pairs, likely_links
from hwpgt.extraction.bros.tokens import tokenizer_for
from hwpgt.extraction.bros.windows import Window, window_tokens, windows_of
from hwpgt.extraction.words import (
    Boxes,
    Indices,
    arranged,
    boxes_of,
    group_boxes,
    in_ems,
    levelled,
    line_numbers,
)
from hwpgt.table import Word

_TABLES_AT_ONCE = {"cpu": 1, "cuda": 256}

Chain = list[int]
"""A chain is the indices of one entity's words, in reading order."""


# Decoding the scores into chains of words.


def spade_chains(n_words: int, steps: Iterable[tuple[float, int, int]]) -> list[Chain]:
    """Decode SPADE's steps (probability, word, next word) into chains, the surest first.

    A step that would fork a chain or close a loop is passed over, so each word is in one chain.
    """
    following: dict[int, int] = {}
    first_of_last = {word: word for word in range(n_words)}
    last_of_first = dict(first_of_last)
    for _, word, next_word in sorted(steps, reverse=True):
        if next_word in last_of_first and first_of_last.get(word, next_word) != next_word:
            following[word] = next_word
            first, last = first_of_last.pop(word), last_of_first.pop(next_word)
            first_of_last[last], last_of_first[first] = first, last
    chains = [[first] for first in sorted(last_of_first)]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains


def bio_chains(tags: Sequence[int]) -> list[Chain]:
    """Decode BIO tags. An I, which is odd, joins the word before it if their classes agree."""
    chains: list[Chain] = []
    for word, tag in enumerate(tags):
        if word and tag % 2 and tag // 2 == tags[word - 1] // 2:
            chains[-1].append(word)
        else:
            chains.append([word])
    return chains


# Running the network.


@dataclass(slots=True)
class _Table:
    """A table at work, with its words in the network's order. Its windows fill in the results."""

    order: Indices
    texts: list[str]
    boxes_em: Boxes
    states: Tensor
    tags: Indices
    steps: list[tuple[float, int, int]] = field(default_factory=list)
    chains: list[Chain] = field(default_factory=list)
    classes: dict[int, int] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)


_Job = tuple[_Table, Window]


class WordInference:
    def __init__(self, network: Network) -> None:
        self._network, self._config, self._device = network, network.config, network.device
        self._tokenizer = tokenizer_for(network.config)
        self._batcher = batcher_for(self._device)

    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        size = _TABLES_AT_ONCE[self._device.type]
        with inferring(self._device):
            starts = range(0, len(tables), size)
            return [found for at in starts for found in self._extract(tables[at : at + size])]

    def _extract(self, given: Sequence[Sequence[Word]]) -> list[Extraction]:
        tables = [self._prepared(words) for words in given if words]
        self._run(self._chain, [(t, window) for t in tables for window in self._word_windows(t)])
        for table in tables:
            is_bio = self._config.decoder == "bio"
            n_words = len(table.texts)
            table.chains = (
                bio_chains(table.tags.tolist()) if is_bio else spade_chains(n_words, table.steps)
            )
        self._run(self._link, [(t, window) for t in tables for window in self._entity_windows(t)])
        done = iter(tables)
        return [self._extraction(next(done), words) if words else Extraction() for words in given]

    def _prepared(self, words: Sequence[Word]) -> _Table:
        texts, boxes = [word.text for word in words], levelled(in_ems(boxes_of(words)))
        order = arranged(texts, boxes, self._config.order)
        states = torch.zeros(len(words), self._config.hidden_size, device=self._device)
        return _Table(order, [texts[i] for i in order], boxes[order], states, np.zeros_like(order))

    def _word_windows(self, table: _Table) -> list[Window]:
        room = window_tokens(self._config, line_numbers(table.boxes_em)) - self._tokenizer.n_added
        return windows_of(table.boxes_em, self._tokenizer.count(table.texts), room)

    def _entity_windows(self, table: _Table) -> list[Window]:
        words, owners, _ = _flattened(table.chains)
        boxes = group_boxes(table.boxes_em[words], owners)
        room = window_tokens(self._config, line_numbers(boxes))
        return windows_of(boxes, np.ones(len(boxes), np.int64), room)

    def _run(self, step: Callable[[list[_Job]], None], jobs: list[_Job]) -> None:
        def start(batch: list[_Job]) -> Callable[[], list[None]]:
            step(batch)
            return lambda: [None] * len(batch)

        self._batcher.run(jobs, lambda job: count_pairs(len(job[1].words)), start)

    def _chain(self, jobs: list[_Job]) -> None:
        windows = [([table.texts[i] for i in w.words], w.boxes_em) for table, w in jobs]
        inputs = WordInputs.of(windows, self._tokenizer)
        encoded = self._network.encode(inputs.to(self._device))
        before, after = (part.exp() for part in self._network.chain(encoded).log_probabilities())
        probabilities = before[..., :-1].mT + after[..., :-1]
        is_step = (probabilities > before[:, None, :, -1] + after[..., -1:]) & encoded.is_word[
            :, None
        ]
        is_step &= encoded.is_word[..., None]
        steps = zip(is_step.nonzero().tolist(), probabilities[is_step].tolist(), strict=True)
        tags = self._network.tag(encoded).argmax(-1).cpu().numpy()
        for row, (table, window) in enumerate(jobs):
            own = np.flatnonzero(window.is_own)
            table.states[window.words[own]] = encoded.words[row, own].float()
            table.tags[window.words[own]] = tags[row, own]
        for (row, word, next_word), probability in steps:
            table, window = jobs[row]
            if window.is_own[next_word]:
                table.steps.append(
                    (probability, int(window.words[word]), int(window.words[next_word]))
                )

    def _link(self, jobs: list[_Job]) -> None:
        flat = [_flattened([table.chains[i] for i in window.words]) for table, window in jobs]
        words, owners, firsts = zip(*flat, strict=True)
        states = pad_sequence([t.states[w] for (t, _), w in zip(jobs, words, strict=True)], True)
        inputs = EntityInputs(
            padded(owners, -1)[:, : states.shape[1]],
            padded(firsts, -1),
            padded([window.boxes_em for _, window in jobs]),
        ).to(self._device)
        class_logits, guesses = self._network.link(states, inputs)
        is_link = likely_links(guesses[-1]) & distinct_pairs(inputs.first_words >= 0)[:, None]
        classes, links = class_logits.argmax(-1).tolist(), is_link.nonzero().tolist()
        for (table, window), found in zip(jobs, classes, strict=True):
            for place in np.flatnonzero(window.is_own):
                table.classes[int(window.words[place])] = found[place]
        for row, kind, source, target in links:
            table, window = jobs[row]
            # A header is in every window, but only one window has the line under it.
            if window.is_own[target if LINK_KINDS[kind] in NEIGHBOUR_KINDS else source]:
                ends = int(window.words[source]), int(window.words[target])
                table.links.append(Link(*ends, LINK_KINDS[kind]))

    def _extraction(self, table: _Table, words: Sequence[Word]) -> Extraction:
        config = self._config
        entities: list[Entity] = []
        numbers: dict[int, int] = {}
        for index, chain in enumerate(table.chains):
            found = table.tags[chain[0]] // 2 if config.decoder == "bio" else table.classes[index]
            if found < len(config.classes):
                numbers[index] = len(entities)
                entities.append(
                    Entity.of(config.classes[found], table.order[chain].tolist(), words)
                )
        links = [
            Link(numbers[source], numbers[target], kind)
            for source, target, kind in sorted(table.links)
            if source in numbers and target in numbers
        ]
        rules = set(config.naming_rules)
        return Extraction(
            tuple(entities),
            tuple(
                link
                for link in links
                if link.kind in NEIGHBOUR_KINDS
                or (entities[link.source].label, link.kind, entities[link.target].label) in rules
            ),
        )


def _flattened(chains: Sequence[Chain]) -> tuple[Indices, Indices, Indices]:
    """List all the words, the chain of each, and where in them each chain starts."""
    lengths = np.array([len(chain) for chain in chains])
    words = np.array([word for chain in chains for word in chain])
    return words, np.repeat(np.arange(len(chains)), lengths), np.cumsum(lengths) - lengths
