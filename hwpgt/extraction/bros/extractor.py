"""The BROS extractor: a table's cells or words go in, and entities and links come out.

1. The cells with text become blocks, and a long table is cut into windows of them.
2. The network classes and links the blocks of each window. The grid says which are neighbours.
3. Links between classes that training never saw linked are dropped.

The network is known only by its steps, `cells` and `words`, which may run in another process.
Loose words are all the work of the second, in `loose_words.py`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.entities import (
    NAMING_KINDS,
    Extraction,
    Link,
    Reading,
)
from hwpgt.errors import HwpgtError
from hwpgt.execution.cards import Networks
from hwpgt.extraction.bros.cells import Blocks, Cells, Floats, blocks_of
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.tokens import tokenizer_for
from hwpgt.extraction.bros.weights_file import signature
from hwpgt.extraction.bros.windows import Window, window_tokens, windows_of
from hwpgt.extraction.looks import MeasuredLook
from hwpgt.extraction.words import (
    Boxes,
    Indices,
    arranged,
)
from hwpgt.provenance import TrainingRecord
from hwpgt.table import Table, Word


class ModelFacts(NamedTuple):
    config: Config
    trained_on: TrainingRecord


class CellWindow(NamedTuple):
    """One window's rows of the network's `WordInputs` and `CellInputs`."""

    bags: Indices
    token_words: Indices
    first_tokens: Indices
    boxes_em: Boxes
    measures: Floats
    places: Floats


class WindowLinks(NamedTuple):
    classes: Indices
    links: Indices
    """Each row is one of NAMING_KINDS, a source and a target."""

    @classmethod
    def of(cls, classes: Indices, is_link: NDArray[np.bool_]) -> WindowLinks:
        return cls(classes, np.argwhere(is_link))


class BrosExtractor:
    def __init__(self, networks: Networks[ModelFacts]) -> None:
        self.signature = signature(networks.digest)
        self._config, self.trained_on = networks.facts
        self.reads_cells = self._config.reads_cells
        self._tokenizer = tokenizer_for(self._config)
        self._steps = networks.steps

    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        return self._steps["words"](tables) if any(tables) else [Extraction() for _ in tables]

    def read(self, tables: Sequence[tuple[Table, Sequence[MeasuredLook]]]) -> list[Reading]:
        if not self.reads_cells:
            raise HwpgtError("These weights learnt from loose words alone, and cannot read cells.")
        cut = [self._windows(table, looks) for table, looks in tables]
        found = iter(self._steps["cells"]([self._inputs(part) for own in cut for part, _ in own]))
        return [
            self._reading(table, [(*each, next(found)) for each in own])
            for (table, _), own in zip(tables, cut, strict=True)
        ]

    def _windows(self, table: Table, looks: Sequence[MeasuredLook]) -> list[tuple[Blocks, Window]]:
        if not any(cell.text.strip() for cell in table.cells):
            return []
        blocks = blocks_of(Cells.of(table, looks))
        blocks = blocks.taken(arranged(blocks.texts, blocks.boxes_em, self._config.order))
        room = window_tokens(self._config, blocks.rows) - self._tokenizer.n_added
        windows = windows_of(blocks.boxes_em, self._tokenizer.count(blocks.texts), room, blocks)
        return [(blocks.taken(w.words)._replace(boxes_em=w.boxes_em), w) for w in windows]

    def _inputs(self, part: Blocks) -> CellWindow:
        tokens = self._tokenizer.encode(part.texts)
        return CellWindow(*tokens, part.boxes_em, part.measures, part.places)

    def _reading(
        self, table: Table, windows: Sequence[tuple[Blocks, Window, WindowLinks]]
    ) -> Reading:
        bare = table
        if any(cell.role for cell in table.cells):
            bare = replace(table, cells=tuple(replace(cell, role=None) for cell in table.cells))
        if not windows:
            return Reading(bare, "no_words")
        classes: dict[int, str] = {}
        links: list[Link] = []
        for part, window, found in windows:
            cells = part.cells.tolist()
            for place in np.flatnonzero(window.is_own).tolist():
                classes[cells[place]] = self._config.classes[found.classes[place]]
            links += (
                Link(cells[source], cells[target], NAMING_KINDS[kind])
                for kind, source, target in found.links[window.is_own[found.links[:, 1]]].tolist()
            )
        rules = set(self._config.naming_rules)
        seen = [
            link
            for link in sorted(links)
            if (classes[link.source], link.kind, classes[link.target]) in rules
        ]
        return Reading(bare, None, classes, seen)
