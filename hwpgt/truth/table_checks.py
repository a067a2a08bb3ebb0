"""Checking a table as a whole against its page.

Its rules must be drawn where the claim puts them, which pins down even the cells that have no text.
And nothing else on the page may lie over it. Each `check_` function raises VerificationError, and
`verify` calls them in turn.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.document import NativeCell
from hwpgt.hwp.styles import Border, Fill
from hwpgt.hwp.text import printed_runs
from hwpgt.pdf.colors import MAX_HIDDEN_CONTRAST, Rgb, contrast, look_alike, rgb
from hwpgt.pdf.document import Pixels
from hwpgt.pdf.glyphs import Glyph
from hwpgt.pdf.page import PdfPage, box_array
from hwpgt.pdf.rules import Rule
from hwpgt.table import Box, Cell
from hwpgt.truth.claims import Claim, VerificationError, name_of
from hwpgt.truth.grid import MIN_TRACK_PT, VisibleGrid
from hwpgt.truth.ink import drowned_shares, strongest_contrast
from hwpgt.truth.letters import fill_rgb

# Rules:
RULE_SLACK_PT = 1.5
# A rule this near a cell's edge belongs to the edge, as half of a double line does.
EDGE_ZONE_PT = 2 * MIN_TRACK_PT
END_SLACK_PT = 0.5

# What lies over the table:
MAX_COVERED_SHARE = 0.1
MAX_SHARE_ON_RULE = 0.25
MIN_HIDING_RULE_PT = 1.5
# How far a picture may reach into a cell that is not its own.
PICTURE_SLACK_PT = 4.0
# A smaller picture is the size of a word or a seal, and is read as part of its cell.
MIN_WATERMARK_PT = 36.0
# Hancom's watermark setting turns black into a grey of contrast 57.
MAX_WATERMARK_CONTRAST = 80
# Text has this many times the contrast of the watermark behind it.
MIN_INK_OVER_WATERMARK = 2.0
# The shares of the ground round a glyph that have its colour, when it is legible or hidden.
MAX_DROWNED_SHARE, MIN_HIDDEN_SHARE = 0.3, 0.9
# A figure that comes this near a cell's edge may be part of its border.
BORDER_ZONE_PT = 1.0


# --- Rules


def check_rules(claim: Claim, grid: VisibleGrid, page: PdfPage, background: Rgb) -> None:
    """Every border is drawn where the claim puts it, and no rule divides what is one cell."""
    visible = [
        (claim.cells[source].cell, cell.box)
        for cell, source in zip(grid.table.cells, grid.sources, strict=True)
        if cell.box and not cell.flags
    ]
    for horizontal in (True, False):
        rules = [rule for rule in page.rules if rule.horizontal == horizontal]
        _check_borders_drawn(claim, _measures(rules), horizontal, background)
        dark = _measures([rule for rule in rules if not rule.is_white])
        _check_cells_undivided(visible, dark, horizontal)


def _measures(rules: Sequence[Rule]) -> NDArray[np.float64]:
    measures = [(rule.at_pt, rule.start_pt, rule.end_pt, rule.width_pt) for rule in rules]
    return np.array(measures, np.float64).reshape(-1, 4)


def _check_borders_drawn(
    claim: Claim, rules: NDArray[np.float64], horizontal: bool, background: Rgb
) -> None:
    sides, owners = [], []
    for placed in claim.cells:
        look, box = placed.cell.border_fill, _turned(placed.box_pt, horizontal)
        borders = (look.top, look.bottom) if horizontal else (look.left, look.right)
        for at_pt, border in zip((box.y0, box.y1), borders, strict=True):
            if border and box.width >= MIN_TRACK_PT and _is_straight_ink(border, background):
                sides.append((at_pt, (box.x0 + box.x1) / 2, border.width_pt))
                owners.append(placed.cell)
    at, middle, width = np.array(sides).reshape(-1, 3).T[:, :, None]
    slack = RULE_SLACK_PT + claim.table.cell_spacing_pt + width
    drawn = (np.abs(rules[:, 0] - at) <= slack) & (rules[:, 1] <= middle) & (middle <= rules[:, 2])
    for index in np.flatnonzero(~drawn.any(axis=1)).tolist():
        where = f"{'y' if horizontal else 'x'} = {sides[index][0]:.1f} pt"
        raise VerificationError("rule_missing", f"{name_of(owners[index])}: none at {where}")


def _is_straight_ink(border: Border, background: Rgb) -> bool:
    return border.kind != "wave" and not look_alike(rgb(border.color), background)


def _check_cells_undivided(
    cells: Sequence[tuple[NativeCell, Box]], rules: NDArray[np.float64], horizontal: bool
) -> None:
    boxes = np.array([_turned(box, horizontal) for _, box in cells]).reshape(-1, 4)
    x0, y0, x1, y1 = boxes.T[:, :, None]
    # A stroke as thick as a row is a bar, as in a schedule.
    at, start, end, _ = rules[rules[:, 3] < MIN_TRACK_PT].T
    inside = (y0 + EDGE_ZONE_PT < at) & (at < y1 - EDGE_ZONE_PT)
    # Across a sliver, the rules on either side look like one.
    spans = (start <= x0 + END_SLACK_PT) & (end >= x1 - END_SLACK_PT) & (x1 - x0 > EDGE_ZONE_PT)
    for index in np.flatnonzero((inside & spans).any(axis=1)).tolist():
        cell = cells[index][0]
        if not (horizontal and _draws_lines_of_its_own(cell)):
            raise VerificationError("rule_unexpected", f"{name_of(cell)}: a rule divides it")


def _draws_lines_of_its_own(cell: NativeCell) -> bool:
    looks = [paragraph.style.border_fill for paragraph in cell.paragraphs]
    return any(look.top or look.bottom for look in looks) or any(
        run.style.underline or run.style.strike for run in printed_runs(cell.paragraphs)
    )


def _turned(box: Box, horizontal: bool) -> Box:
    return box if horizontal else box.transposed()


# --- What lies over the table


def overlaps_pt(boxes: NDArray[np.float64], box: Box) -> NDArray[np.float64]:
    """Return the width and height that each of the boxes shares with the one, negative if none."""
    shared: NDArray[np.float64] = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(
        boxes[:, :2], box[:2]
    )
    return shared


def check_uncovered(glyphs: Sequence[Glyph], page: PdfPage, table_box: Box) -> None:
    """Nothing is painted over the table's text."""
    if not glyphs:
        return
    boxes = box_array(glyph.box for glyph in glyphs)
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
    # The jamo of an old syllable are meant to lie on each other.
    own, others = (
        [glyph for glyph in each if glyph.char.isalnum() and not "\u1100" <= glyph.char <= "\u11ff"]
        for each in (own, others)
    )
    letters, left, top = [*own, *others], table_box.x0, table_box.y0
    x0, y0, x1, y1 = box_array(glyph.box for glyph in letters).T
    xs, ys, reaches = (x0 + x1) / 2 - left, (y0 + y1) / 2 - top, (x1 - x0) / 4
    cores = np.rint([xs - reaches, y0 - top, xs + reaches, y1 - top])
    cores[:2] = cores[:2].clip(0)
    places = np.array([xs, ys, *cores]).astype(int).T.tolist()
    for index, (x, y, first_col, first_row, end_col, end_row) in enumerate(places):
        if taken[y, x]:
            raise VerificationError(
                "overprinted", f"{letters[index].char!r} lies on another letter"
            )
        if index < len(own):
            taken[first_row:end_row, first_col:end_col] = True


def check_no_foreign_picture(
    claim: Claim, cells: Sequence[Cell], page: PdfPage, pixels: Pixels, scale: float
) -> None:
    """A picture may show text, so none may lie in a cell whose label does not own up to one.

    A watermark may: it is large, and so pale that the cell's own text is not mistaken for it.
    And no picture, wherever it belongs, may swallow the text that is set over it.
    """
    table_box = claim.box_pt
    _check_not_drowned(table_box, page, pixels, scale)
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
    background = fill_rgb(claim.table.border_fill.fill)
    for placed, cell in zip(claim.cells, cells, strict=True):
        fill = placed.cell.border_fill.fill
        if cell.flags or _is_patterned(fill):
            continue
        for index in np.flatnonzero(
            overlaps_pt(boxes, placed.box_pt).min(axis=1) > PICTURE_SLACK_PT
        ):
            picture, behind = pictures[index], fill_rgb(fill, background)
            if not _is_watermark(picture, placed.box_pt, behind, page, pixels, scale):
                raise VerificationError(
                    "foreign_content", f"a picture lies in {name_of(placed.cell)}"
                )


def _check_not_drowned(table_box: Box, page: PdfPage, pixels: Pixels, scale: float) -> None:
    is_over = np.zeros(len(page.glyphs), np.bool_)
    for paint in page.paints:
        if paint.kind == "image" and (part := paint.box.clipped(table_box)).area:
            is_over |= overlaps_pt(page.glyph_boxes_pt, part).min(axis=1) > BORDER_ZONE_PT
    if not (glyphs := list(compress(page.glyphs, is_over))):
        return
    drawn = [glyph.box for glyph in page.glyphs] + [rule.box for rule in page.rules]
    shares = drowned_shares(
        pixels,
        [glyph.box.scaled(scale) for glyph in glyphs],
        [glyph.color for glyph in glyphs],
        (box.scaled(scale) for box in drawn),
    )
    for glyph, share in zip(glyphs, shares, strict=True):
        if MAX_DROWNED_SHARE < share < MIN_HIDDEN_SHARE:
            raise VerificationError("covered", f"{glyph.char!r} is lost in the picture behind it")


def _is_watermark(
    picture: Box, cell_box: Box, behind: Rgb, page: PdfPage, pixels: Pixels, scale: float
) -> bool:
    """Judge the part of a picture that is in one cell, by the pixels between the cell's glyphs."""
    if min(picture.width, picture.height) < MIN_WATERMARK_PT:
        return False
    part = picture.clipped(cell_box.grown(-BORDER_ZONE_PT))
    near = np.flatnonzero(overlaps_pt(page.glyph_boxes_pt, part).min(axis=1) >= -BORDER_ZONE_PT)
    glyphs = [page.glyphs[index] for index in near]
    drawn = [glyph.box for glyph in glyphs] + [rule.box for rule in page.rules]
    strength = strongest_contrast(
        pixels, part.scaled(scale), behind, (b.scaled(scale) for b in drawn)
    )
    inks = {contrast(glyph.color, behind) for glyph in glyphs}
    return strength <= MAX_WATERMARK_CONTRAST and all(
        ink <= MAX_HIDDEN_CONTRAST or ink >= MIN_INK_OVER_WATERMARK * strength for ink in inks
    )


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
