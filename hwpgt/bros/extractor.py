"""Run the network over tables: first chain each one's words, then class and link its entities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hwpgt.bros.boxes import Boxes, arranged, boxes_of, group_boxes, in_ems, levelled
from hwpgt.bros.decoding import Chain, chains_of, runs_of
from hwpgt.bros.heads import distinct_pairs
from hwpgt.bros.inputs import EntityInputs, WordInputs, padded
from hwpgt.bros.network import Network
from hwpgt.bros.tokens import Indices, tokenizer_for
from hwpgt.bros.windows import Window, widened, windows_of
from hwpgt.entities import LINK_KINDS, NEIGHBOUR_KINDS, Entity, Extraction, Link
from hwpgt.parsers.neural.batches import Batcher
from hwpgt.table import Word

_REVISION = 2
"""Of the code around the network. Raise it with any change that alters answers."""
# A CPU gains nothing from batches, and this way a table's answer cannot depend on the others.
_BATCH_PAIRS = {"cpu": 1, "cuda": 4_000_000}
_TABLES_AT_ONCE = {"cpu": 1, "cuda": 256}


@dataclass(slots=True)
class _Table:
    """Its words are in the network's order. The windows fill in the fields that have defaults."""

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


class BrosExtractor:
    def __init__(self, network: Network, digest: str) -> None:
        self.signature = f"bros|revision:{_REVISION}|weights:{digest}"
        self.trained_on = network.trained_on
        self._network, self._config = network.eval(), network.config
        self._tokenizer = tokenizer_for(network.config)
        self._device = network.device
        self._batcher = Batcher(_BATCH_PAIRS[self._device.type])

    @torch.inference_mode()
    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        size, on_gpu = _TABLES_AT_ONCE[self._device.type], self._device.type == "cuda"
        with torch.autocast(self._device.type, torch.float16, enabled=on_gpu):
            return [
                extraction
                for start in range(0, len(tables), size)
                for extraction in self._extract(tables[start : start + size])
            ]

    def _extract(self, given: Sequence[Sequence[Word]]) -> list[Extraction]:
        tables = [self._prepared(words) for words in given if words]
        self._run(self._chain, [(t, window) for t in tables for window in self._word_windows(t)])
        for table in tables:
            is_bio = self._config.decoder == "bio"
            n_words = len(table.texts)
            table.chains = (
                runs_of(table.tags.tolist()) if is_bio else chains_of(n_words, table.steps)
            )
        self._run(self._link, [(t, window) for t in tables for window in self._entity_windows(t)])
        done = iter(tables)
        return [self._written(next(done), words) if words else Extraction() for words in given]

    def _prepared(self, words: Sequence[Word]) -> _Table:
        texts, boxes = [word.text for word in words], levelled(in_ems(boxes_of(words)))
        order = arranged(texts, boxes, self._config.order)
        states = torch.zeros(len(words), self._config.hidden_size, device=self._device)
        return _Table(order, [texts[i] for i in order], boxes[order], states, np.zeros_like(order))

    def _word_windows(self, table: _Table) -> list[Window]:
        room = self._window_tokens(table.boxes_em) - self._tokenizer.n_added
        return windows_of(table.boxes_em, self._tokenizer.count(table.texts), room)

    def _entity_windows(self, table: _Table) -> list[Window]:
        words, owners, _ = _flattened(table.chains)
        boxes = group_boxes(table.boxes_em[words], owners)
        return windows_of(boxes, np.ones(len(boxes), np.int64), self._window_tokens(boxes))

    def _window_tokens(self, boxes_em: Boxes) -> int:
        usual = self._config.window_tokens
        return usual if self._config.n_positions else widened(usual, boxes_em)

    def _run(self, step: Callable[[list[_Job]], None], jobs: list[_Job]) -> None:
        def start(batch: list[_Job]) -> Callable[[], list[None]]:
            step(batch)
            return lambda: [None] * len(batch)

        self._batcher.run(jobs, lambda job: max(len(job[1].words), 64) ** 2, start)

    def _chain(self, jobs: list[_Job]) -> None:
        windows = [([table.texts[i] for i in w.words], w.boxes_em) for table, w in jobs]
        inputs = WordInputs.of(windows, self._tokenizer)
        encoded = self._network.encode(inputs.to(self._device))
        before, after = (part.exp() for part in self._network.chain(encoded).log_chances())
        chances = before[..., :-1].mT + after[..., :-1]
        is_step = (chances > before[:, None, :, -1] + after[..., -1:]) & encoded.is_word[:, None]
        is_step &= encoded.is_word[..., None]
        steps = zip(is_step.nonzero().tolist(), chances[is_step].tolist(), strict=True)
        tags = self._network.tag(encoded).argmax(-1).cpu().numpy()
        for row, (table, window) in enumerate(jobs):
            own = np.flatnonzero(window.is_own)
            table.states[window.words[own]] = encoded.words[row, own].float()
            table.tags[window.words[own]] = tags[row, own]
        for (row, word, next_word), chance in steps:
            table, window = jobs[row]
            if window.is_own[next_word]:
                table.steps.append((chance, int(window.words[word]), int(window.words[next_word])))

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
        is_link = _likely_links(guesses[-1]) & distinct_pairs(inputs.first_words >= 0)[:, None]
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

    def _written(self, table: _Table, words: Sequence[Word]) -> Extraction:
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


def _likely_links(logits: Tensor) -> Tensor:
    """(table, kind, source, target). A header names a value in one way, whichever is likeliest."""
    chances = logits[:, : len(LINK_KINDS)].sigmoid()
    neighbours, naming = chances[:, : len(NEIGHBOUR_KINDS)], chances[:, len(NEIGHBOUR_KINDS) :]
    is_named = (naming.sum(1, keepdim=True) > 0.5) & (naming == naming.amax(1, keepdim=True))
    return torch.cat([neighbours > 0.5, is_named], 1)


def _flattened(chains: Sequence[Chain]) -> tuple[Indices, Indices, Indices]:
    """All the words, the chain of each, and where in them each chain starts."""
    lengths = np.array([len(chain) for chain in chains])
    words = np.array([word for chain in chains for word in chain])
    return words, np.repeat(np.arange(len(chains)), lengths), np.cumsum(lengths) - lengths
