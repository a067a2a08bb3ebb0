"""What a table says: each value with the headers or the key that name it."""

from collections import defaultdict
from dataclasses import dataclass

from hwpgt.entities import CLASSES, NAMING_KINDS, VALUE, Entity, Extraction, LinkKind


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
            _outermost_first(names[index]["row_header"]),
            tuple(sorted(names[index]["column_header"], key=lambda header: header.box.y0)),
            _outermost_first(names[index]["key"]),
        )
        for index, entity in enumerate(entities)
        if entity.label == VALUE
        or index in names
        or (entity.label not in (None, *CLASSES) and index not in naming)
    ]


def _outermost_first(names: list[Entity]) -> tuple[Entity, ...]:
    """Left to right; of two that overlap sideways, the upper is the heading of the lower."""
    columns: list[list[Entity]] = []
    for name in sorted(names, key=lambda name: name.box.x0):
        if columns and name.box.x0 < max(other.box.x1 for other in columns[-1]):
            columns[-1].append(name)
        else:
            columns.append([name])
    return tuple(name for column in columns for name in sorted(column, key=lambda n: n.box.y0))
