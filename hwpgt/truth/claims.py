"""What the renderer or the locator says is on a page, before anyone has checked it."""

from dataclasses import dataclass
from typing import Literal

from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.table import Box

Origin = Literal["rendered", "printed"]


@dataclass(frozen=True, slots=True)
class PlacedCell:
    cell: NativeCell
    box_pt: Box
    """Edge to edge with its neighbours, on the PDF page."""
    letters: tuple[int, int] | None = None
    """For a cell cut by a page break: the half-open range of its text that is on this page.

    It counts the characters of `cell_text(cell)` that are not whitespace, hidden ones included.
    """


@dataclass(frozen=True, slots=True)
class Claim:
    """The part of a table on one page, repeated header rows included."""

    table: NativeTable
    fragment: int
    page: int
    cells: tuple[PlacedCell, ...]

    @property
    def box_pt(self) -> Box:
        return Box.around(placed.box_pt for placed in self.cells)


@dataclass(frozen=True, slots=True)
class Rejection:
    """Why a table, or one fragment of it, has no row."""

    table_index: int
    reason: str
    """A short code, to count by."""
    detail: str = ""
    fragment: int | None = None
    page: int | None = None
    box_pt: Box | None = None
    """Known if the table is still on a page, where it becomes an ignore region."""
