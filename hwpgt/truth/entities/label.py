"""A visible grid's entity labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hwpgt.entities import OTHER, Extraction, Link
from hwpgt.table import Table, Word
from hwpgt.truth.entities.blocks import decide_roles
from hwpgt.truth.entities.neighbours import cell_entities, neighbour_links
from hwpgt.truth.entities.spots import Look, UndecidableError, table_lines
from hwpgt.truth.kind import Kind, Ruling


class EntityLabels(NamedTuple):
    extraction: Extraction
    undecided: str | None
    """Why the entities have no classes, if they have none."""


def grid_labels(table: Table, words: Sequence[Word]) -> Extraction:
    """What the grid gives exactly: entities without classes, and their neighbours."""
    entities = cell_entities(table, words)
    links = neighbour_links(table, {cell: index for index, cell in enumerate(entities)})
    return Extraction(tuple(entities.values()), tuple(links))


def entity_labels(
    table: Table,
    words: Sequence[Word],
    looks: Sequence[Look],
    *,
    kind: Kind,
    ruling: Ruling,
    is_continued: bool,
) -> EntityLabels:
    """`looks` has one for each cell. `is_continued` if the table began on an earlier page."""
    exact = grid_labels(table, words)
    cells = [table.cells[words[entity.words[0]].cell] for entity in exact.entities]
    if kind == "layout" or not cells:
        return EntityLabels(exact, "layout" if cells else "no_words")
    if any("table" in cell.flags for cell in table.cells):
        # The image shows the inner table's headers and values, and this row has no words for them.
        return EntityLabels(exact, "nested_table")
    lines = table_lines(table, looks, cells)
    lacks_top = is_continued and not any(cell.header for cell in table.cells)
    try:
        roles = decide_roles(lines, is_continued=lacks_top, is_ruled=ruling == "ruled")
    except UndecidableError as error:
        return EntityLabels(exact, str(error))
    index_of = {cell: index for index, cell in enumerate(cells)}
    classes = {index_of[spot.cell]: label for spot, label in roles.classes.items()}
    entities = (replace(e, label=classes.get(i, OTHER)) for i, e in enumerate(exact.entities))
    named = (
        Link(index_of[one.cell], index_of[other.cell], kind) for one, other, kind in roles.links
    )
    return EntityLabels(Extraction(tuple(entities), (*exact.links, *named)), None)
