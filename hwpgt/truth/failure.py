"""Why a claim was refused. docs/truth.md explains each reason."""

from typing import Literal

from hwpgt.hwp.document import NativeCell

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
