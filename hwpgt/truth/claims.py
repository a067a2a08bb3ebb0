"""Claims, and the reasons for which one can be refused.

A claim is what the renderer or the locator says is on a page, before anyone has checked it.
"""

from dataclasses import dataclass
from typing import Literal

from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.table import Box

Origin = Literal["rendered", "printed"]


@dataclass(frozen=True, slots=True)
class PlacedCell:
    """A native cell, and where it is said to be."""

    cell: NativeCell
    box_pt: Box
    """The box is on the PDF page, edge to edge with its neighbours."""
    letters: tuple[int, int] | None = None
    """If a page break cuts the cell, this is the half-open range of its text on this page.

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
    """The reason is a short code, to count by."""
    detail: str = ""
    fragment: int | None = None
    page: int | None = None
    box_pt: Box | None = None
    """The box is known if the table is still on a page, where it becomes an ignore region."""


Reason = Literal[
    "off_page",
    "not_a_grid",
    "inconsistent",
    "nothing_visible",
    "text_differs",
    "out_of_order",
    "missing_glyph",
    "clipped",
    "spills",
    "overprinted",
    "too_small",
    "no_ink",
    "hidden_text_shows",
    "superscript_differs",
    "covered",
    "foreign_content",
    "rule_missing",
    "rule_unexpected",
    "page_too_large",
    "worn_away",
]


class VerificationError(Exception):
    """The page does not show what a claim says. The docs explain each `Reason`."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


def name_of(cell: NativeCell) -> str:
    """Name a cell by its address in the native grid, which `hwpgt tables` prints."""
    return f"cell ({cell.row}, {cell.col})"
