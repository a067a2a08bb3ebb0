"""The entities of a grid and the links between neighbours, which need no judgement."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from hwpgt.entities import Entity, Link, LinkKind
from hwpgt.table import Box, Cell, Table, Word


def cell_entities(table: Table, words: Sequence[Word]) -> dict[Cell, Entity]:
    """An entity without a class for each cell that has words, in the order of the cells."""
    held: dict[int, list[int]] = defaultdict(list)
    for index, word in enumerate(words):
        held[word.cell].append(index)
    return {
        cell: Entity(
            None,
            tuple(held[index]),
            cell.text,
            Box.around(words[word].box for word in held[index]),
            cell.superscripts,
        )
        for index, cell in enumerate(table.cells)
        if index in held
    }


def neighbour_links(table: Table, entity_of: Mapping[Cell, int]) -> list[Link]:
    """Along each row and column, from every cell with words to the next one that has any."""
    rows = [[entity_of.get(cell) for cell in row] for row in table.slots()]
    return sorted({*_along(rows, "right"), *_along(zip(*rows, strict=True), "down")})


def _along(lines: Iterable[Sequence[int | None]], kind: LinkKind) -> Iterator[Link]:
    for line in lines:
        written = dict.fromkeys(entity for entity in line if entity is not None)
        yield from (Link(source, target, kind) for source, target in pairwise(written))
