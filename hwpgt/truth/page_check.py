"""Checking a table against the rest of its page: nothing else may lie over it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.styles import Fill
from hwpgt.table import Box, Cell
from hwpgt.truth.claims import Claim
from hwpgt.truth.failure import VerificationError, name_of
from hwpgt.truth.pdf_page import Glyph, PdfPage

MAX_COVERED_SHARE = 0.1
MAX_SHARE_ON_RULE = 0.25
MIN_HIDING_RULE_PT = 1.5
# How far a picture may reach into a cell that is not its own.
PICTURE_SLACK_PT = 4.0
# A figure that comes this near a cell's edge may be part of its border.
BORDER_ZONE_PT = 1.0


def overlaps_pt(boxes: NDArray[np.float64], box: Box) -> NDArray[np.float64]:
    """The width and height that each of the boxes shares with the one; negative if none."""
    shared: NDArray[np.float64] = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(
        boxes[:, :2], box[:2]
    )
    return shared


def check_uncovered(glyphs: Sequence[Glyph], page: PdfPage, table_box: Box) -> None:
    """Nothing is painted over the table's text."""
    if not glyphs:
        return
    boxes = np.array([glyph.box for glyph in glyphs])
    orders = np.array([glyph.order for glyph in glyphs])
    sizes = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    for order in range(orders.min(), len(page.paints)):
        paint = page.paints[order]
        if paint.box.clipped(table_box).area:
            areas = overlaps_pt(boxes, paint.box).clip(0).prod(axis=1)
            for index in np.flatnonzero(
                (orders <= order) & (areas > MAX_COVERED_SHARE * sizes)
            ).tolist():
                raise VerificationError("covered", f"{glyphs[index].char!r} is painted over")
    # Thinner lines, such as a strike, leave a letter readable.
    for rule in page.rules:
        if rule.width_pt >= MIN_HIDING_RULE_PT and rule.box.clipped(table_box).area:
            areas = overlaps_pt(boxes, rule.box).clip(0).prod(axis=1)
            for index in np.flatnonzero(areas > MAX_SHARE_ON_RULE * sizes).tolist():
                if glyphs[index].char.isalnum():
                    raise VerificationError("covered", f"{glyphs[index].char!r} lies on a rule")


def check_not_overprinted(own: Sequence[Glyph], others: Sequence[Glyph], table_box: Box) -> None:
    """No letter or digit has its middle on one of the table's, as when two lines are set as one.

    `others` are those of the objects in its cells.
    """
    # One entry for each square point.
    taken = np.zeros((int(table_box.height) + 2, int(table_box.width) + 2), np.bool_)
    left, top = table_box.x0, table_box.y0
    for index, (char, (x0, y0, x1, y1), *_) in enumerate([*own, *others]):
        # The jamo of an old syllable are meant to lie on each other.
        if not char.isalnum() or "\u1100" <= char <= "\u11ff":
            continue
        x, y, reach = (x0 + x1) / 2 - left, (y0 + y1) / 2 - top, (x1 - x0) / 4
        if taken[int(y), int(x)]:
            raise VerificationError("overprinted", f"{char!r} lies on another letter")
        if index < len(own):
            rows = slice(max(0, round(y0 - top)), round(y1 - top))
            taken[rows, max(0, round(x - reach)) : round(x + reach)] = True


def check_no_foreign_picture(claim: Claim, cells: Sequence[Cell], page: PdfPage) -> None:
    """A picture may show text, so none may lie in a cell whose label does not own up to one."""
    table_box = claim.box_pt
    pictures = [
        paint.box
        for paint in page.paints
        if paint.kind == "image"
        and paint.box.clipped(table_box).area
        # One that is behind the whole table is the page's or the parent cell's background.
        and paint.box.grown(PICTURE_SLACK_PT).clipped(table_box) != table_box
    ]
    if not pictures:
        return
    boxes = np.array(pictures)
    for placed, cell in zip(claim.cells, cells, strict=True):
        if cell.flags or _is_patterned(placed.cell.border_fill.fill):
            continue
        if (overlaps_pt(boxes, placed.box_pt).min(axis=1) > PICTURE_SLACK_PT).any():
            raise VerificationError("foreign_content", f"a picture lies in {name_of(placed.cell)}")


def check_no_foreign_figure(claim: Claim, cells: Sequence[Cell], page: PdfPage) -> None:
    """A figure within one cell reads as its text: a ring, a tick, or digits in outline."""
    if not page.figures or _is_patterned(claim.table.border_fill.fill):
        return
    boxes = np.array(page.figures)
    for placed, cell in zip(claim.cells, cells, strict=True):
        look, inside = placed.cell.border_fill, placed.box_pt.grown(-BORDER_ZONE_PT)
        has_lines = look.slash or look.backslash or look.mid_horizontal or look.mid_vertical
        if cell.flags or has_lines or _is_patterned(look.fill):
            continue
        if ((boxes[:, :2] >= inside[:2]) & (boxes[:, 2:] <= inside[2:])).all(axis=1).any():
            raise VerificationError("foreign_content", f"a figure lies in {name_of(placed.cell)}")


def _is_patterned(fill: Fill | None) -> bool:
    return bool(fill and (fill.image or fill.gradient or fill.hatch_color))
