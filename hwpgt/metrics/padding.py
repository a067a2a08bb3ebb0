"""Blank cells that a reader added so that ragged rows tile. The parser did not write them."""

from collections.abc import Iterator

from hwpgt.table import Cell, Table

PADDING = ("padding",)
"""The flags of such a cell."""


def is_padding(cell: Cell) -> bool:
    return cell.flags == PADDING and not cell.text


def written_cells(table: Table) -> Iterator[Cell]:
    """What TEDS and exact structure see, so that a row that lost a cell is not made whole."""
    return (cell for cell in table.cells if not is_padding(cell))


def is_flagged(cell: Cell) -> bool:
    """Whether a truth cell shows something that its text cannot say."""
    return bool(cell.flags) and cell.flags != PADDING
