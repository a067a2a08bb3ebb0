"""The labelled tables that the extractor learns from and is validated on.

A `Source` is a dataset's row without its image. An `Example` is a table or form as arrays, which
is what augmentation changes and batches are made of.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.dataset.store import ORIGINAL, Dataset, stable_id
from hwpgt.entities import NAMING_KINDS, NEIGHBOUR_KINDS, NO_CELL, Extraction, Link
from hwpgt.extraction.bros import Extractor
from hwpgt.extraction.bros.config import NamingRule
from hwpgt.extraction.bros.network import RELATIONS
from hwpgt.extraction.words import Boxes, Indices, boxes_of, in_ems, levelled
from hwpgt.metrics.entities import EntityScores, score_extraction, total_entity_scores
from hwpgt.table import UNSCORED_KINDS, Box, Table, Word

Relations = NDArray[np.uint8]
"""(source, target): a bit for each of RELATIONS."""

UNKNOWN = -100
"""The loss ignores a class or target of this value."""

_COLUMNS = (
    *("table_id", "sha256", "table_index", "fragment", "origin", "variant", "kind", "split"),
    *("n_rows", "n_cols", "cells", "words", "entities", "links"),
)


@cache
def bits(*relations: str) -> int:
    """Make the mask that has the bits of these relations."""
    return sum(1 << RELATIONS.index(relation) for relation in relations)


NAMING_BITS = bits(*NAMING_KINDS)
NEIGHBOUR_BITS = bits(*NEIGHBOUR_KINDS)
GRID_BITS = bits(*RELATIONS) - NAMING_BITS


@dataclass(frozen=True, slots=True)
class Example:
    texts: list[str]
    boxes_em: Boxes
    owners: Indices
    """It has each word's entity. It ascends, and an entity's words are in their reading order."""
    classes: Indices
    relations: Relations
    known: int
    """These bits are set for the relations that it has labels for."""

    @classmethod
    def of(cls, words: Sequence[Word], truth: Extraction, classes: Sequence[str]) -> Example:
        """A word that is in no entity becomes one, of the class after the last."""
        chains = [entity.words for entity in truth.entities]
        strays = sorted(set(range(len(words))).difference(*chains))
        chains += [(word,) for word in strays]
        ordered = [words[index] for chain in chains for index in chain]
        numbers = [classes.index(e.label) if e.label else UNKNOWN for e in truth.entities]
        numbers += [len(classes) if truth.has_classes else UNKNOWN] * len(strays)
        relations = relations_of(truth.links, len(chains))
        return cls(
            [word.text for word in ordered],
            levelled(in_ems(boxes_of(ordered))),
            np.repeat(np.arange(len(chains)), [len(chain) for chain in chains]),
            np.array(numbers),
            relations,
            NAMING_BITS * truth.has_classes
            + NEIGHBOUR_BITS * bool((relations & NEIGHBOUR_BITS).any()),
        )

    def with_words(self, kept: Indices, boxes_em: Boxes) -> Example:
        entities, owners = np.unique(self.owners[kept], return_inverse=True)
        return replace(
            self,
            texts=[self.texts[index] for index in kept],
            boxes_em=boxes_em,
            owners=owners,
            classes=self.classes[entities],
            relations=self.relations[entities][:, entities],
        )


def relations_of(links: Iterable[Link], n_entities: int) -> Relations:
    relations = np.zeros((n_entities, n_entities), np.uint8)
    for source, target, kind in links:
        relations[source, target] |= bits(kind)
    return relations


@dataclass(frozen=True, slots=True)
class Source:
    """A labelled table. A run resumes only if its `str` is the same, so keep these names."""

    table_id: str
    document: str
    native_id: str
    """It is the same for a table's rendering and its print."""
    is_unscored: bool
    table: Table | None
    """It is None unless each entity is a cell with a box."""
    words: list[Word]
    truth: Extraction


def read_sources(datasets: Sequence[Dataset], documents: Collection[str]) -> Iterator[Source]:
    """Read the tables that have entities. Variants are left out: they have the same words."""
    for dataset in datasets:
        for row in dataset.rows("tables", _COLUMNS):
            if row["sha256"] not in documents or row["variant"] != ORIGINAL or not row["entities"]:
                continue
            words = [Word(word["text"], Box(*word["box"]), word["cell"]) for word in row["words"]]
            has_grid = row["cells"] and all(cell["box"] for cell in row["cells"])
            yield Source(
                row["table_id"],
                row["sha256"],
                stable_id(row["sha256"], row["table_index"], row["fragment"]),
                row["kind"] in UNSCORED_KINDS,
                Table.from_dict(row) if has_grid else None,
                words,
                Extraction.from_dict(row),
            )


def some_labelled(sources: Sequence[Source], n_tables: int, seed: int) -> list[Source]:
    """Choose so many tables that have classes. A smaller choice is part of every larger one."""
    ids = {source.native_id for source in sources if source.truth.has_classes}
    chosen = set(sorted(ids, key=lambda id_: stable_id(seed, id_))[:n_tables])
    return [source for source in sources if source.native_id in chosen]


def classes_in(sources: Iterable[Source]) -> set[str]:
    return {entity.label for source in sources for entity in source.truth.entities if entity.label}


def has_stray_words(source: Source) -> bool:
    return sum(len(entity.words) for entity in source.truth.entities) < len(source.words)


def naming_rules_in(sources: Iterable[Source]) -> set[NamingRule]:
    return {
        (truth.entities[source].label or "", kind, truth.entities[target].label or "")
        for truth in (each.truth for each in sources)
        for source, target, kind in truth.links
        if kind in NAMING_KINDS
    }


def validate(
    extractor: Extractor, sources: Iterable[Source], in_cell_order: bool = False
) -> EntityScores:
    """Score an extractor on the true words of all but layout tables.

    The words are shuffled. Cell order gives the answer away, so it is only for comparison.
    """
    scored = [source for source in sources if not source.is_unscored]
    tables = [[Word(word.text, word.box, NO_CELL) for word in source.words] for source in scored]
    for words in [] if in_cell_order else tables:
        Random(0).shuffle(words)
    return total_entity_scores(
        score_extraction(source.truth, found, has_grid=source.table is not None)
        for source, found in zip(scored, extractor.extract(tables), strict=True)
    )
