"""Which cells and rows of a table are written as its headers.

Roles decide, since few authors mark their header cells. Marks count only where there are no roles.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from hwpgt.entities import Extraction
from hwpgt.formats.html import header_row_count
from hwpgt.table import Role, Table, Word

_BODY_ROLES = ("row_header", "key", "value")


def has_roles(table: Table) -> bool:
    """A title, a unit line and a note have their role even where the others were not decided."""
    return any(cell.role == "column_header" or cell.role in _BODY_ROLES for cell in table.cells)


def heading_rows(table: Table) -> int:
    """Count the rows of `thead`: the column headers at the top, with any title or unit over them.

    No format lets a merged cell leave the heading, so it cannot end where one would.
    """
    if not has_roles(table):
        # Some authors mark every cell.
        return marked if (marked := header_row_count(table)) < table.n_rows else 0
    body = next((cell.row for cell in table.cells if cell.role in _BODY_ROLES), table.n_rows)
    top = [cell for cell in table.cells if cell.row < body]
    ends = {cell.rows.stop for cell in top if cell.role == "column_header"}
    crossed = {row for cell in top for row in cell.rows[1:]}
    return max((end for end in ends - crossed if end <= body), default=0)


def cell_roles(table: Table) -> list[Role | None]:
    """Return each cell's role. If there are none, the cells of `thead` are column headers."""
    if has_roles(table):
        return [cell.role for cell in table.cells]
    n_header = heading_rows(table)
    return ["column_header" if cell.row < n_header else None for cell in table.cells]


def with_linked_roles(table: Table, words: Sequence[Word], extraction: Extraction) -> Table:
    """A row of dataset format 2 has no roles. Give it those that its entities and links show."""
    owners = [words[entity.words[0]].cell for entity in extraction.entities]
    linked = {(owners[link.target], link.kind) for link in extraction.links}
    heading = {table.cells[index].row for index, kind in linked if kind == "column_header"}
    cells = list(table.cells)
    for index, entity in zip(owners, extraction.entities, strict=True):
        if entity.label in ("key", "value"):
            cells[index] = replace(cells[index], role=cast(Role, entity.label))
        elif entity.label == "header":
            # No value is linked to the heading's corner.
            is_above = cells[index].row in heading and (index, "row_header") not in linked
            cells[index] = replace(cells[index], role="column_header" if is_above else "row_header")
    return replace(table, cells=tuple(cells))
