"""Why a claim was refused. docs/truth.md explains each reason."""

from dataclasses import dataclass
from typing import Literal

from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.table import Box

# MERGED truth.claims
# What the renderer or the locator says is on a page, before anyone has checked it.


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


# MERGED truth.failure
# Why a claim was refused. docs/truth.md explains each reason.


Reason = Literal[
    "off_page",
    "not_a_grid",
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
    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


def name_of(cell: NativeCell) -> str:
    """By its address in the native grid, which `hwpgt tables` prints."""
    return f"cell ({cell.row}, {cell.col})"
