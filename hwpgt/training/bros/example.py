"""One labelled table or form, as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hwpgt.bros.boxes import Boxes, boxes_of, in_ems, levelled
from hwpgt.bros.heads import RELATIONS
from hwpgt.bros.tokens import Indices
from hwpgt.entities import NAMING_KINDS, NEIGHBOUR_KINDS, Extraction, Link
from hwpgt.table import Word

Relations = NDArray[np.uint8]
"""(source, target): a bit for each of RELATIONS."""

UNKNOWN = -100
"""A class or target that the loss passes over."""


@cache
def bits(*relations: str) -> int:
    return sum(1 << RELATIONS.index(relation) for relation in relations)


NAMING_BITS = bits(*NAMING_KINDS)
NEIGHBOUR_BITS = bits(*NEIGHBOUR_KINDS)
GRID_BITS = bits(*RELATIONS) - NAMING_BITS


@dataclass(frozen=True, slots=True)
class Example:
    texts: list[str]
    boxes_em: Boxes
    owners: Indices
    """Each word's entity. It ascends, and an entity's words are in their reading order."""
    classes: Indices
    relations: Relations
    known: int
    """The bits of the relations that it has labels for."""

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
