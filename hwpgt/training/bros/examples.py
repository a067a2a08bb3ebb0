"""The labelled tables that the extractor learns from and is validated on.

A `Source` is a dataset's row with its cells' looks in place of its image. An `Example` is a table
or form as arrays of loose words.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.dataset.documents import SCANNED
from hwpgt.dataset.runs.inputs import ImageBatch, batches_of
from hwpgt.dataset.shards import Row, shard_paths, write_text
from hwpgt.dataset.store import ORIGINAL, Dataset, stable_id
from hwpgt.entities import NAMING_KINDS, NEIGHBOUR_KINDS, NO_CELL, Extraction, Link
from hwpgt.extraction.bros import Extractor, reads_cells
from hwpgt.extraction.bros.config import NamingRule
from hwpgt.extraction.bros.network import RELATIONS
from hwpgt.extraction.looks import MeasuredLook, Sides, measure_looks
from hwpgt.extraction.parsed import relabelled
from hwpgt.extraction.rules import entities_of
from hwpgt.extraction.words import Boxes, Indices, boxes_of, in_ems, levelled, without_answers
from hwpgt.metrics.entities import EntityScores, score_extraction, total_entity_scores
from hwpgt.table import UNSCORED_KINDS, Box, Table, Word
from hwpgt.training.examples import row_image
from hwpgt.training.loop import Progress

Relations = NDArray[np.uint8]
"""(source, target): a bit for each of RELATIONS."""

UNKNOWN = -100
"""The loss ignores a class or target of this value."""

_CACHE_VERSION = 1
"""Raise this when `measure_looks` changes."""
_CHOICE_COLUMNS = (
    *("table_id", "sha256", "table_index", "fragment", "origin", "variant", "kind"),
    *("n_rows", "n_cols"),
)
_COLUMNS = (
    *("table_id", "sha256", "table_index", "fragment", "kind", "ruling"),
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
    looks: tuple[MeasuredLook, ...] = field(default=(), repr=False)
    """There is one for each cell, once `with_looks` has measured them."""


def read_sources(
    datasets: Sequence[Dataset], documents: Collection[str], per_document: int | None = None
) -> Iterator[Source]:
    """Read the tables that have entities. Variants and scans have the same words again."""
    rows = (row for dataset in datasets for row in dataset.rows("tables", _CHOICE_COLUMNS))
    originals = (row for row in rows if row["variant"] == ORIGINAL and row["origin"] != SCANNED)
    offered = [row for row in originals if row["sha256"] in documents]
    chosen = _most_varied(offered, per_document) if per_document else offered
    for batch in _batches(datasets, {row["table_id"] for row in chosen}):
        yield from (_source(row) for row in batch.columns(*_COLUMNS) if row["entities"])


def _most_varied(rows: Iterable[Row], per_document: int) -> list[Row]:
    """Take each table once, printed if it is, and of each shape one before any second."""
    by_origin = sorted(rows, key=lambda row: row["origin"] == "printed")
    shapes: Counter[tuple[str, int, int]] = Counter()
    ranked = defaultdict(list)
    for _, row in sorted({_native_id(row): row for row in by_origin}.items()):
        shapes[shape := (row["sha256"], row["n_rows"], row["n_cols"])] += 1
        ranked[row["sha256"]].append(((row["kind"] in UNSCORED_KINDS, shapes[shape]), row))
    in_order = (sorted(own, key=lambda each: each[0]) for own in ranked.values())
    return [row for own in in_order for _, row in own[:per_document]]


def _native_id(row: Row) -> str:
    return stable_id(row["sha256"], row["table_index"], row["fragment"])


def _batches(datasets: Sequence[Dataset], ids: Collection[str]) -> list[ImageBatch]:
    shards = (path for dataset in datasets for path in shard_paths(dataset.root / "tables"))
    return batches_of(shards, "table_id", (), lambda row: row["table_id"] in ids)


def _source(row: Row) -> Source:
    has_grid = row["cells"] and all(cell["box"] for cell in row["cells"])
    return Source(
        row["table_id"],
        row["sha256"],
        _native_id(row),
        row["kind"] in UNSCORED_KINDS,
        Table.from_dict(row) if has_grid else None,
        [Word(word["text"], Box(*word["box"]), word["cell"]) for word in row["words"]],
        Extraction.from_dict(row),
    )


def with_looks(
    sources: Sequence[Source],
    datasets: Sequence[Dataset],
    cache: Path,
    progress: Progress,
    relabel: bool = False,
) -> list[Source]:
    """Measure the looks of the data and form tables in their images, and keep them in `cache`.

    With `relabel`, those tables get the labels of today's rules in place of their stored ones.
    """
    done = {s.table_id: s for s in sources if s.table and not s.is_unscored}
    batches = _batches(datasets, done)
    for index in progress(range(len(batches)), "Measuring the cells"):
        batch = batches[index]
        ids = [row["table_id"] for row in batch.columns("table_id")]
        # A corrected table keeps its id.
        key = stable_id(_CACHE_VERSION, *((id_, done[id_].table) for id_ in ids))
        if not (cached := cache / f"{key}.json").exists():
            rows = zip(batch.columns("image"), map(done.__getitem__, ids), strict=True)
            found = [s.table and measure_looks(row_image(r), s.table, s.words) for r, s in rows]
            write_text(cached, json.dumps(found, default=float))
        rows_again = batch.columns(*_COLUMNS) if relabel else iter(())
        for id_, stored in zip(ids, json.loads(cached.read_bytes()), strict=True):
            looks = tuple(
                MeasuredLook(
                    tuple(fill), bold, size, indent, Sides(*ruled), tuple(Box(*b) for b in words)
                )
                for fill, bold, size, indent, ruled, words in stored
            )
            source = _source(relabelled(next(rows_again), looks)) if relabel else done[id_]
            done[id_] = replace(source, looks=looks)
    return [done.get(source.table_id, source) for source in sources]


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
    """Score an extractor on the true cells, or else the true words, of all but layout tables.

    Loose words are shuffled. Cell order gives the answer away, so it is only for comparison.
    """
    scored = [source for source in sources if not source.is_unscored]
    found: dict[int, Extraction] = {}
    if reads_cells(extractor):
        grids = {
            n: (without_answers(s.table), s.looks)
            for n, s in enumerate(scored)
            if s.table and s.looks
        }
        for n, reading in zip(grids, extractor.read(list(grids.values())), strict=True):
            found[n] = entities_of(reading, scored[n].words)
    loose = {
        n: [Word(word.text, word.box, NO_CELL) for word in source.words]
        for n, source in enumerate(scored)
        if n not in found
    }
    for words in [] if in_cell_order else loose.values():
        Random(0).shuffle(words)
    found |= zip(loose, extractor.extract(list(loose.values())), strict=True)
    return total_entity_scores(
        score_extraction(source.truth, found[n], has_grid=source.table is not None)
        for n, source in enumerate(scored)
    )
