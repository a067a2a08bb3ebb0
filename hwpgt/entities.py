"""Entities and links that truth, extractors and metrics share, and the facts they state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from hwpgt.table import Box, Table, Word

HEADER, KEY, VALUE, OTHER = CLASSES = ("header", "key", "value", "other")
"""The classes that `hwpgt build` gives. Imported labels bring their own."""

LinkKind = Literal["right", "down", "row_header", "column_header", "key"]
NEIGHBOUR_KINDS: tuple[LinkKind, ...] = ("right", "down")
"""From a cell's entity to the next one that way, past any cells without words."""
NAMING_KINDS: tuple[LinkKind, ...] = ("row_header", "column_header", "key")
"""From a value to each entity that says what it is."""
LINK_KINDS = (*NEIGHBOUR_KINDS, *NAMING_KINDS)

NO_CELL = -1
"""The `cell` of a word whose cell is unknown, or is kept from an extractor."""


@dataclass(frozen=True, slots=True)
class Entity:
    label: str | None
    """Its class. None in the truth of a table whose classes could not be decided."""
    words: tuple[int, ...]
    """Indices into the table's words, in reading order."""
    text: str
    box: Box
    """Around its words, in the pixels of the image."""
    superscripts: tuple[tuple[int, int], ...] = ()
    """Half-open character ranges of `text`."""

    @classmethod
    def of(cls, label: str | None, indices: Iterable[int], words: Sequence[Word]) -> Entity:
        """The entity that these words make, with a line break where they start a new line."""
        order = tuple(indices)
        own = [words[index] for index in order]
        text = own[0].text + "".join(
            (" " if _share_a_line(last.box, word.box) else "\n") + word.text
            for last, word in pairwise(own)
        )
        return cls(label, order, text, Box.around(word.box for word in own))

    def to_dict(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "words": list(self.words),
            "text": self.text,
            "superscripts": [list(span) for span in self.superscripts],
            "box": list(self.box),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Entity:
        raised = tuple((start, end) for start, end in data["superscripts"])
        return cls(data["label"], tuple(data["words"]), data["text"], Box(*data["box"]), raised)


class Link(NamedTuple):
    source: int
    target: int
    """Both are indices into the entities."""
    kind: LinkKind


@dataclass(frozen=True, slots=True)
class Extraction:
    """One table's entities and links, true or predicted. A word is in one entity at most."""

    entities: tuple[Entity, ...] = ()
    links: tuple[Link, ...] = ()

    @property
    def has_classes(self) -> bool:
        """Without classes there are no header or key links either."""
        return bool(self.entities) and all(entity.label for entity in self.entities)

    def to_dict(self) -> dict[str, Any]:
        return {
            "entities": [entity.to_dict() for entity in self.entities],
            "links": [link._asdict() for link in self.links],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Extraction:
        """Also reads a row of `tables/`, where both are null if the table has no such labels."""
        return cls(
            tuple(map(Entity.from_dict, data["entities"] or ())),
            tuple(Link(**link) for link in data["links"] or ()),
        )


@dataclass(frozen=True, slots=True)
class Reading:
    """A grid's classes and links, as the rules or a model give them."""

    table: Table
    """This is the table that was read, with the roles of its cells."""
    undecided: str | None = None
    """This says why no reading fits. Any classes and links are then only a guess."""
    classes: Mapping[int, str] = field(default_factory=dict)
    links: Sequence[Link] = ()
    """Both go by indices into the table's cells."""


def _share_a_line(last: Box, following: Box) -> bool:
    # Boxes hug the ink, so a comma and a quotation mark on one line need not overlap.
    return following.x0 >= last.centre[0] and following.y0 < last.y1 + last.height / 2


@dataclass(frozen=True, slots=True)
class Fact:
    value: Entity
    row_headers: tuple[Entity, ...]
    column_headers: tuple[Entity, ...]
    keys: tuple[Entity, ...]
    """All three run from the outermost to the nearest."""


def facts_of(extraction: Extraction) -> list[Fact]:
    """One for each value. Of a user's own classes, that is whatever is named or names nothing."""
    entities = extraction.entities
    names: dict[int, dict[LinkKind, list[Entity]]] = defaultdict(lambda: defaultdict(list))
    for source, target, kind in dict.fromkeys(extraction.links):
        if kind in NAMING_KINDS:
            names[source][kind].append(entities[target])
    naming = {target for _, target, kind in extraction.links if kind in NAMING_KINDS}
    return [
        Fact(
            entity,
            _sections_first(_outermost_first(names[index]["row_header"]), entity),
            tuple(sorted(names[index]["column_header"], key=lambda header: header.box.y0)),
            _outermost_first(names[index]["key"]),
        )
        for index, entity in enumerate(entities)
        if entity.label == VALUE
        or index in names
        or (entity.label not in (None, *CLASSES) and index not in naming)
    ]


def _sections_first(headers: tuple[Entity, ...], value: Entity) -> tuple[Entity, ...]:
    """A centred section row lies to the right of the row's own header, yet stands over it."""
    level = [h.box.x0 for h in headers if h.box.y1 > value.box.y0 and h.box.y0 < value.box.y1]

    def is_section(header: Entity) -> bool:
        return bool(level) and header.box.y1 <= value.box.y0 and header.box.x0 > max(level)

    sections = sorted(filter(is_section, headers), key=lambda header: header.box.y0)
    return (*sections, *(header for header in headers if not is_section(header)))


def _outermost_first(names: list[Entity]) -> tuple[Entity, ...]:
    """Left to right; of two that overlap sideways, the upper is the heading of the lower."""
    columns: list[list[Entity]] = []
    for name in sorted(names, key=lambda name: name.box.x0):
        if columns and name.box.x0 < max(other.box.x1 for other in columns[-1]):
            columns[-1].append(name)
        else:
            columns.append([name])
    return tuple(name for column in columns for name in sorted(column, key=lambda n: n.box.y0))
