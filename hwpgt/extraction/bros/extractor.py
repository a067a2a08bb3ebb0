"""Inference with the BROS network: a table's cells or words go in, and entities and links come out.

1. A table that is too long for the network is cut into windows, which each have its headers.
2. The network scores which word follows which, and the words are chained into entities.
3. The entities are cut into windows in the same way, and the network classes and links them.
4. Links between classes that training never saw linked are dropped.

Cells are entities already, so they skip step 2, and the grid says which are neighbours.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hwpgt import versions
from hwpgt.entities import LINK_KINDS, NEIGHBOUR_KINDS, Entity, Extraction, Link, Reading
from hwpgt.errors import HwpgtError, TooIntricateError
from hwpgt.execution.devices import Batcher
from hwpgt.extraction.bros.cells import Blocks, CellInputs, Cells, blocks_of
from hwpgt.extraction.bros.inputs import EntityInputs, WordInputs, padded, tokenizer_for
from hwpgt.extraction.bros.network import Network, distinct_pairs
from hwpgt.extraction.looks import MeasuredLook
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
from hwpgt.table import Table, Word

# Shares of a window's tokens. The rest goes to the words that it answers for.
_HEAD_SHARE = 0.2
_OVERLAP_SHARE = 0.14
_STUB_SHARE, _CELL_STUB_SHARE = 0.02, 0.08
# At those shares, this leaves room for three lines of headers and two lines of overlap.
_MIN_LINES = 16
_MAX_WIDENED_TOKENS = 1024
# Past this, not even two lines of headers would stay in view.
_MAX_LINE_WORDS = 100
_HEAD_TO_BODY_GAP_EM = 0.8

# A CPU gains nothing from batches, and this way a table's answer cannot depend on the others.
_BATCH_PAIRS = {"cpu": 1, "cuda": 4_000_000}
_TABLES_AT_ONCE = {"cpu": 1, "cuda": 256}

Chain = list[int]
"""A chain is the indices of one entity's words, in reading order."""


# Windows.


@dataclass(frozen=True, slots=True)
class Window:
    """A part of a table that is short enough for the network."""

    words: Indices
    """These indices ascend, so the words keep their order."""
    boxes_em: Boxes
    is_own: NDArray[np.bool_]
    """Whether this window answers for the word. Exactly one does."""


def widened(max_tokens: int, lines: Indices) -> int:
    """Raise a window's size to suit a table of many columns, given the line of each block."""
    widest = int(np.bincount(lines).max())
    if widest > _MAX_LINE_WORDS and len(lines) > _MAX_WIDENED_TOKENS:
        raise TooIntricateError(f"it is long, and has over {_MAX_LINE_WORDS} words in one line")
    return max(max_tokens, min(_MIN_LINES * widest, _MAX_WIDENED_TOKENS))


def windows_of(
    boxes_em: Boxes, n_tokens: Indices, max_tokens: int, cells: Blocks | None = None
) -> list[Window]:
    """Cut a table into overlapping bands of lines, and put the table's first lines above each.

    A row header that spans many rows stands in the middle of them, so the nearest words of the
    first column come along too. Of `cells`, the nearest come along that may name rows below them.
    """
    if n_tokens.sum() <= max_tokens:
        return [Window(np.arange(len(boxes_em)), boxes_em, np.ones(len(boxes_em), bool))]
    lines = cells.rows if cells else line_numbers(boxes_em)
    order = np.lexsort((boxes_em[:, 0], lines))
    counts = _TokenCounts(np.concatenate([[0], np.cumsum(n_tokens[order])]), lines[order])
    head = counts.reach(0, _HEAD_SHARE * max_tokens)
    is_leftmost = boxes_em[:, 0] < boxes_em[boxes_em[:, 0].argmin(), 2]
    stubs = np.flatnonzero((cells.reaches_down if cells else is_leftmost)[order])
    share_above, share_below = (_CELL_STUB_SHARE, 0) if cells else (_STUB_SHARE, _STUB_SHARE)
    windows, start = [], 0
    while start < len(order):
        top = max(counts.reach(start, -_OVERLAP_SHARE * max_tokens), head)
        above = stubs[(stubs >= head) & (stubs < top)][::-1]
        above = above[np.cumsum(n_tokens[order[above]]) <= share_above * max_tokens]
        room = (1 - share_below) * max_tokens - counts.totals[head] - n_tokens[order[above]].sum()
        bottom = counts.reach(top, room)
        below = stubs[stubs >= bottom]
        below = below[np.cumsum(n_tokens[order[below]]) <= share_below * max_tokens]
        is_last = bottom == len(order)
        stop = (
            bottom
            if is_last
            else max(counts.reach(bottom, -_OVERLAP_SHARE * max_tokens), start + 1)
        )
        body = order[np.concatenate([above, np.arange(top, bottom), below])]
        windows.append(_joined(boxes_em, order[:head], body, order[start:stop], top > head))
        start = stop
    return windows


@dataclass(frozen=True, slots=True)
class _TokenCounts:
    """The running count of tokens, with the words taken line by line."""

    totals: Indices
    """It has the number of tokens before each word, and last the number of all."""
    lines: Indices

    def reach(self, place: int, n_tokens: float) -> int:
        """Go so many tokens from `place`, and stop between two lines unless they are too long."""
        goal = self.totals[place] + n_tokens
        if n_tokens < 0:
            far = int(np.searchsorted(self.totals, goal))
            whole = int(np.searchsorted(self.lines, self.lines[far - 1], "right")) if far else 0
        else:
            far = int(np.searchsorted(self.totals, goal, "right")) - 1
            is_end = far == len(self.lines)
            whole = far if is_end else int(np.searchsorted(self.lines, self.lines[far]))
        return whole if abs(whole - far) < abs(far - place) / 2 else far


def _joined(boxes_em: Boxes, head: Indices, body: Indices, own: Indices, has_gap: bool) -> Window:
    """With the body moved up to the head, the window looks like any other table."""
    words = np.sort(np.concatenate([head, body]))
    boxes = boxes_em[words]
    if has_gap and len(head):
        gap = boxes_em[body, 1].min() - boxes_em[head, 3].max() - _HEAD_TO_BODY_GAP_EM
        boxes[np.isin(words, body), 1::2] -= max(gap, 0)
    return Window(words, boxes, np.isin(words, own))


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


@dataclass(slots=True)
class _Grid:
    """A grid at work. Its windows fill in the results, which go by the table's cells."""

    blocks: Blocks
    classes: dict[int, str] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)


_Job = tuple[_Table, Window]
_AtWork = TypeVar("_AtWork", _Table, _Grid)
_Given = TypeVar("_Given")
_Found = TypeVar("_Found")


class BrosExtractor:
    def __init__(self, network: Network, digest: str) -> None:
        self.signature = f"bros|revision:{versions.EXTRACTOR}|weights:{digest}"
        self.trained_on = network.trained_on
        self.reads_cells = network.config.reads_cells
        self._network, self._config = network.eval(), network.config
        self._tokenizer = tokenizer_for(network.config)
        self._device = network.device
        self._batcher = Batcher(_BATCH_PAIRS[self._device.type])

    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        return self._in_turn(self._extract, tables)

    def read(self, tables: Sequence[tuple[Table, Sequence[MeasuredLook]]]) -> list[Reading]:
        if not self.reads_cells:
            raise HwpgtError("These weights learnt from loose words alone, and cannot read cells.")
        return self._in_turn(self._read, tables)

    @torch.inference_mode()
    def _in_turn(
        self, work: Callable[[Sequence[_Given]], list[_Found]], tables: Sequence[_Given]
    ) -> list[_Found]:
        size, on_gpu = _TABLES_AT_ONCE[self._device.type], self._device.type == "cuda"
        with torch.autocast(self._device.type, torch.float16, enabled=on_gpu):
            starts = range(0, len(tables), size)
            return [found for start in starts for found in work(tables[start : start + size])]

    # Cells.

    def _read(self, given: Sequence[tuple[Table, Sequence[MeasuredLook]]]) -> list[Reading]:
        grids = {
            index: _Grid(self._blocks(table, looks))
            for index, (table, looks) in enumerate(given)
            if any(cell.text.strip() for cell in table.cells)
        }
        jobs = [(grid, w) for grid in grids.values() for w in self._cell_windows(grid.blocks)]
        self._run(self._link_cells, jobs)
        return [self._reading(table, grids.get(index)) for index, (table, _) in enumerate(given)]

    def _blocks(self, table: Table, looks: Sequence[MeasuredLook]) -> Blocks:
        blocks = blocks_of(Cells.of(table, looks))
        return blocks.taken(arranged(blocks.texts, blocks.boxes_em, self._config.order))

    def _cell_windows(self, blocks: Blocks) -> list[Window]:
        room = self._window_tokens(blocks.rows) - self._tokenizer.n_added
        return windows_of(blocks.boxes_em, self._tokenizer.count(blocks.texts), room, blocks)

    def _link_cells(self, jobs: list[tuple[_Grid, Window]]) -> None:
        parts = [grid.blocks.taken(w.words)._replace(boxes_em=w.boxes_em) for grid, w in jobs]
        inputs = WordInputs.of([(part.texts, part.boxes_em) for part in parts], self._tokenizer)
        inputs = inputs.to(self._device)
        encoded = self._network.encode(inputs, CellInputs.of(parts).to(self._device))
        states, class_logits = self._network.class_cells(encoded, inputs.boxes_em)
        classes = class_logits.argmax(-1)
        guesses = self._network.link_cells(encoded, states, classes)
        is_link = _likely_links(guesses[-1]) & distinct_pairs(encoded.is_word)[:, None]
        is_link[:, : len(NEIGHBOUR_KINDS)] = False
        for (grid, window), part, found in zip(jobs, parts, classes.tolist(), strict=True):
            for place in np.flatnonzero(window.is_own):
                grid.classes[int(part.cells[place])] = self._config.classes[found[place]]
        for row, kind, source, target in is_link.nonzero().tolist():
            (grid, window), cells = jobs[row], parts[row].cells
            if window.is_own[source]:
                grid.links.append(Link(int(cells[source]), int(cells[target]), LINK_KINDS[kind]))

    def _reading(self, table: Table, grid: _Grid | None) -> Reading:
        bare = replace(table, cells=tuple(replace(cell, role=None) for cell in table.cells))
        if not grid:
            return Reading(bare, "no_words")
        classes, rules = grid.classes, set(self._config.naming_rules)
        links = [
            link
            for link in sorted(grid.links)
            if (classes[link.source], link.kind, classes[link.target]) in rules
        ]
        return Reading(bare, None, classes, links)

    # Loose words.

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
        room = self._window_tokens(line_numbers(table.boxes_em)) - self._tokenizer.n_added
        return windows_of(table.boxes_em, self._tokenizer.count(table.texts), room)

    def _entity_windows(self, table: _Table) -> list[Window]:
        words, owners, _ = _flattened(table.chains)
        boxes = group_boxes(table.boxes_em[words], owners)
        room = self._window_tokens(line_numbers(boxes))
        return windows_of(boxes, np.ones(len(boxes), np.int64), room)

    def _window_tokens(self, lines: Indices) -> int:
        usual = self._config.window_tokens
        return usual if self._config.n_positions else widened(usual, lines)

    def _run(
        self,
        step: Callable[[list[tuple[_AtWork, Window]]], None],
        jobs: list[tuple[_AtWork, Window]],
    ) -> None:
        def start(batch: list[tuple[_AtWork, Window]]) -> Callable[[], list[None]]:
            step(batch)
            return lambda: [None] * len(batch)

        self._batcher.run(jobs, lambda job: max(len(job[1].words), 64) ** 2, start)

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


def _likely_links(logits: Tensor) -> Tensor:
    """Mark links (table, kind, source, target). A header names a value in its likeliest way."""
    probabilities = logits[:, : len(LINK_KINDS)].sigmoid()
    neighbours, naming = (
        probabilities[:, : len(NEIGHBOUR_KINDS)],
        probabilities[:, len(NEIGHBOUR_KINDS) :],
    )
    is_named = (naming.sum(1, keepdim=True) > 0.5) & (naming == naming.amax(1, keepdim=True))
    return torch.cat([neighbours > 0.5, is_named], 1)


def _flattened(chains: Sequence[Chain]) -> tuple[Indices, Indices, Indices]:
    """List all the words, the chain of each, and where in them each chain starts."""
    lengths = np.array([len(chain) for chain in chains])
    words = np.array([word for chain in chains for word in chain])
    return words, np.repeat(np.arange(len(chains)), lengths), np.cumsum(lengths) - lengths
