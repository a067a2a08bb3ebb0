"""Checking a table against the rest of its page: its rules, and whatever lies over it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.styles import Border
from hwpgt.table import Box, Cell
from hwpgt.truth.claims import Claim, PlacedCell
from hwpgt.truth.colors import Rgb, look_alike, rgb
from hwpgt.truth.failure import VerificationError
from hwpgt.truth.grid import MIN_TRACK_PT
from hwpgt.truth.pdf_page import Glyph, PdfPage

RULE_SLACK_PT = 1.5
MAX_COVERED_SHARE = 0.1
# How far a picture may reach into a cell that is not its own.
PICTURE_SLACK_PT = 4.0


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
    allowed = MAX_COVERED_SHARE * (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    for order in range(orders.min(), len(page.paints)):
        paint = page.paints[order]
        if paint.box.clipped(table_box).area:
            areas = overlaps_pt(boxes, paint.box).clip(0).prod(axis=1)
            for index in np.flatnonzero((orders <= order) & (areas > allowed)):
                raise VerificationError("covered", f"{glyphs[index].char!r} is painted over")


def check_not_overprinted(glyphs: Sequence[Glyph], table_box: Box) -> None:
    """No letter or digit has its middle on another's, as when two lines are set as one."""
    taken = np.zeros((int(table_box.height) + 2, int(table_box.width) + 2), np.bool_)
    for glyph in glyphs:
        # The jamo of an old syllable are meant to lie on each other.
        if glyph.char.isalnum() and not "\u1100" <= glyph.char <= "\u11ff":
            x0, y0, x1, y1 = glyph.box.moved(-table_box.x0, -table_box.y0)
            x, y, dx, dy = (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 4, (y1 - y0) / 2
            if taken[int(y), int(x)]:
                raise VerificationError("overprinted", repr(glyph.char))
            taken[max(0, round(y - dy)) : round(y + dy), round(x - dx) : round(x + dx)] = True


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
        fill = placed.cell.border_fill.fill
        if cell.flags or (fill and (fill.image or fill.gradient or fill.hatch_color)):
            continue
        if (overlaps_pt(boxes, placed.box_pt).min(axis=1) > PICTURE_SLACK_PT).any():
            raise VerificationError("foreign_content", f"a picture lies in {name_of(placed)}")


def check_rules(claim: Claim, visible: Sequence[Cell], page: PdfPage, background: Rgb) -> None:
    """Every border is drawn where the claim puts it, and no rule divides what is one cell."""
    for horizontal in (True, False):
        rules = np.array([rule[1:] for rule in page.rules if rule.horizontal == horizontal])
        rules = rules.reshape(-1, 4)
        _check_borders_drawn(claim, rules, horizontal, background)
        _check_cells_undivided(visible, rules, horizontal)


def _check_borders_drawn(
    claim: Claim, rules: NDArray[np.float64], horizontal: bool, background: Rgb
) -> None:
    sides: list[tuple[float, float, float]] = []
    owners = []
    for placed in claim.cells:
        look, box = placed.cell.border_fill, _turned(placed.box_pt, horizontal)
        borders: tuple[Border | None, ...] = (
            (look.top, look.bottom) if horizontal else (look.left, look.right)
        )
        for at_pt, border in zip((box.y0, box.y1), borders, strict=True):
            if (
                border
                and box.width >= MIN_TRACK_PT
                and not look_alike(rgb(border.color), background)
            ):
                sides.append((at_pt, (box.x0 + box.x1) / 2, border.width_pt))
                owners.append(placed)
    if not sides:
        return
    at, middle, width = np.array(sides).T[:, :, None]
    slack = RULE_SLACK_PT + claim.table.cell_spacing_pt + width
    drawn = (np.abs(rules[:, 0] - at) <= slack) & (rules[:, 1] <= middle) & (middle <= rules[:, 2])
    for index in np.flatnonzero(~drawn.any(axis=1)):
        where = f"{'y' if horizontal else 'x'} = {sides[index][0]:.1f}"
        raise VerificationError(
            "rule_missing", f"{name_of(owners[index])} has no border at {where}"
        )


def _check_cells_undivided(
    visible: Sequence[Cell], rules: NDArray[np.float64], horizontal: bool
) -> None:
    cells = [
        (cell, _turned(cell.box, horizontal)) for cell in visible if cell.box and not cell.flags
    ]
    if not cells:
        return
    x0, y0, x1, y1 = np.array([box for _, box in cells]).T[:, :, None]
    at, start, end, _ = rules.T
    margin = 2 * MIN_TRACK_PT
    crosses = (y0 + margin < at) & (at < y1 - margin) & (start <= x0 + 0.5) & (end >= x1 - 0.5)
    # Across a sliver, the rules on either side look like one.
    crosses &= x1 - x0 > margin
    for index in np.flatnonzero(crosses.any(axis=1)):
        cell = cells[index][0]
        raise VerificationError(
            "rule_unexpected", f"a rule crosses visible cell ({cell.row}, {cell.col})"
        )


def _turned(box: Box, horizontal: bool) -> Box:
    return box if horizontal else Box(box.y0, box.x0, box.y1, box.x1)


def name_of(placed: PlacedCell) -> str:
    return f"cell ({placed.cell.row}, {placed.cell.col})"
