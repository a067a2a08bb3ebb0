"""From a claim to a label, which is given only if the page and its pixels show exactly that.

`verify` takes these steps:

1. It sorts the page's glyphs into the claimed cells, and measures their ink.
2. It checks each cell (`cell_checks`).
3. It works out the visible grid (`grid`).
4. It checks the table against the rest of the page (`table_checks`).
5. It works out the canonical grid, and checks that label once more (`canonical`).

To add a check, write it in one of those two modules, call it from `check_cell` or `verify`, and add
its reason to `claims.Reason`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from hwpgt.pdf.colors import MAX_HIDDEN_CONTRAST, PAPER, look_alike
from hwpgt.pdf.document import Pixels
from hwpgt.pdf.glyphs import Glyph, lies_in
from hwpgt.pdf.page import PdfPage, box_array
from hwpgt.table import PT_PER_INCH, Box, Table, Word
from hwpgt.truth.canonical import SPILL_SLACK_PT, SourceCell, canonical_grid, source_cell
from hwpgt.truth.cell_checks import CheckedCell, InkedGlyph, check_cell
from hwpgt.truth.claims import Claim, VerificationError, name_of
from hwpgt.truth.grid import VisibleGrid, placed_cell, visible_grid
from hwpgt.truth.ink import glyph_ink, shows_ink
from hwpgt.truth.kind import Kind, Look, Ruling, cell_looks, grid_kind, table_ruling
from hwpgt.truth.letters import BLANKS, fill_rgb
from hwpgt.truth.table_checks import (
    check_no_foreign_figure,
    check_no_foreign_picture,
    check_not_overprinted,
    check_rules,
    check_uncovered,
    overlaps_pt,
)

__all__ = ["Fragment", "VerificationError", "verify"]

PAGE_SLACK_PT = 0.5
MIN_GLYPH_PX = 5.5


@dataclass(frozen=True, slots=True)
class Fragment:
    """The canonical grid on one page. All its boxes are in the page's points."""

    table: Table
    words: tuple[Word, ...]
    box_pt: Box
    kind: Kind
    ruling: Ruling
    looks: tuple[Look, ...]
    """There is one for each of the table's cells."""
    native: Table
    """The author's grid, as far as it is on this page."""


def verify(claim: Claim, page: PdfPage, pixels: Pixels, dpi: float) -> Fragment:
    """Return the claim's label, or raise VerificationError. `pixels` is the whole page."""
    table_box = claim.box_pt
    if table_box.clipped(page.box_pt.grown(PAGE_SLACK_PT)) != table_box:
        raise VerificationError("off_page", "the table runs past the edge of the paper")
    scale = dpi / PT_PER_INCH
    background = fill_rgb(claim.table.border_fill.fill)
    inked, outsiders = _glyphs_by_cell(claim, page, pixels, scale)
    checked = _checked_cells(claim, inked, page, pixels, scale)
    cells = _sources(claim, checked)
    grid = visible_grid([cell.shown for cell in cells], background)
    if not grid.shows_anything:
        raise VerificationError("nothing_visible", "the table has no text, rule or fill")
    _check_no_spill(claim, checked, grid)
    _check_no_intruder(outsiders, grid.box_pt)
    glyphs = [glyph for cell in checked for glyph in cell.glyphs]
    _check_resolved(glyphs, scale)
    check_uncovered([*glyphs, *_lost_in_colour(inked)], page, table_box)
    check_not_overprinted(glyphs, [g for cell in checked for g in cell.other_glyphs], table_box)
    check_no_foreign_picture(claim, [cell.cell for cell in checked], page, pixels, scale)
    check_no_foreign_figure(claim, [cell.cell for cell in checked], page)
    check_rules(claim, grid, page, background)
    canonical, words = canonical_grid(cells, grid, background, page.rules)
    native_looks = cell_looks([placed.cell for placed in claim.cells], background)
    looks, visible_looks = (
        tuple(native_looks[i] for i in each.sources) for each in (canonical, grid)
    )
    return Fragment(
        canonical.table,
        words,
        grid.box_pt,
        grid_kind(canonical.table, looks, grid, visible_looks),
        table_ruling(canonical),
        looks,
        _native_table(claim, checked) or grid.table,
    )


def source_cells(claim: Claim, page: PdfPage, pixels: Pixels, dpi: float) -> list[SourceCell]:
    """Return the cells from which `verify` derives the canonical grid, to study that step alone."""
    scale = dpi / PT_PER_INCH
    inked, _ = _glyphs_by_cell(claim, page, pixels, scale)
    return _sources(claim, _checked_cells(claim, inked, page, pixels, scale))


def _checked_cells(
    claim: Claim, inked: Sequence[Sequence[InkedGlyph]], page: PdfPage, pixels: Pixels, scale: float
) -> list[CheckedCell]:
    background = fill_rgb(claim.table.border_fill.fill)
    checked = []
    for placed, in_cell in zip(claim.cells, inked, strict=True):
        try:
            checked.append(check_cell(placed, in_cell, background))
            _check_hidden_shows_nothing(in_cell, page, pixels, scale)
        except VerificationError as error:
            raise VerificationError(
                error.reason, f"{name_of(placed.cell)}: {error.detail}"
            ) from None
    return checked


def _sources(claim: Claim, checked: Sequence[CheckedCell]) -> list[SourceCell]:
    return [
        source_cell(cell, placed.box_pt, placed.cell.border_fill, placed.cell.vertical_text)
        for cell, placed in zip(checked, claim.cells, strict=True)
    ]


def _native_table(claim: Claim, checked: Sequence[CheckedCell]) -> Table | None:
    """Return the stored rows that are on this page, or None if the claim has only parts of some."""
    widths = [0] * claim.table.n_rows
    for placed in claim.cells:
        for row in range(placed.cell.row, placed.cell.row + placed.cell.row_span):
            widths[row] += placed.cell.col_span
    # A merged cell that a page break cuts also covers rows on other pages.
    rows_before = list(accumulate((width == claim.table.n_cols for width in widths), initial=0))
    cells = []
    for placed, shown in zip(claim.cells, checked, strict=True):
        native = placed.cell
        top, bottom = rows_before[native.row], rows_before[native.row + native.row_span]
        cols = native.col, native.col + native.col_span
        cells.append(placed_cell(shown.cell, (top, bottom), cols, placed.box_pt))
    try:
        return Table(rows_before[-1], claim.table.n_cols, tuple(cells))
    except ValueError:
        return None


def _glyphs_by_cell(
    claim: Claim, page: PdfPage, pixels: Pixels, scale: float
) -> tuple[list[list[InkedGlyph]], list[InkedGlyph]]:
    """Return the glyphs centred in each cell, and those that touch the table from outside."""
    near = np.flatnonzero(overlaps_pt(page.glyph_boxes_pt, claim.box_pt).min(axis=1) >= 0)
    kept = [index for index in near.tolist() if page.glyphs[index].char not in BLANKS]
    glyphs, boxes = [page.glyphs[index] for index in kept], page.glyph_boxes_pt[kept]
    cell_boxes = box_array(placed.box_pt for placed in claim.cells)
    xs, ys = np.unique(cell_boxes[:, ::2]), np.unique(cell_boxes[:, 1::2])
    # One slot of no cell all round.
    owner = np.full((len(ys) + 1, len(xs) + 1), -1)
    cols, rows = xs.searchsorted(cell_boxes[:, ::2]) + 1, ys.searchsorted(cell_boxes[:, 1::2]) + 1
    for index, (row, col) in enumerate(zip(rows.tolist(), cols.tolist(), strict=True)):
        owner[slice(*row), slice(*col)] = index
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    owners = owner[ys.searchsorted(centres[:, 1]), xs.searchsorted(centres[:, 0])]
    inks = glyph_ink(pixels, boxes * scale, [glyph.color for glyph in glyphs])
    inked: list[list[InkedGlyph]] = [[] for _ in range(len(claim.cells) + 1)]
    for glyph, ink, index in zip(glyphs, inks, owners.tolist(), strict=True):
        inked[index].append(InkedGlyph(glyph, ink))
    return inked[:-1], inked[-1]


def _check_hidden_shows_nothing(
    inked: Sequence[InkedGlyph], page: PdfPage, pixels: Pixels, scale: float
) -> None:
    """An outline, a shadow or a patch of another colour can give hidden text away."""
    hidden = [each for each in inked if each.ink.color_contrast <= MAX_HIDDEN_CONTRAST]
    if not hidden:
        return
    others = [each.glyph.box for each in inked if each.ink.color_contrast > MAX_HIDDEN_CONTRAST]
    others += [rule.box for rule in page.rules]
    for glyph, ink in hidden:
        others_px = (box.scaled(scale) for box in others)
        if shows_ink(pixels, glyph.box.scaled(scale), ink.background, others_px):
            raise VerificationError("hidden_text_shows", repr(glyph.char))


def _lost_in_colour(inked: Sequence[Sequence[InkedGlyph]]) -> list[Glyph]:
    """These pass for hidden text, but so would text that has been blacked out."""
    return [
        glyph
        for in_cell in inked
        for glyph, ink in in_cell
        if ink.color_contrast <= MAX_HIDDEN_CONTRAST and not look_alike(ink.background, PAPER)
    ]


def _check_no_spill(claim: Claim, checked: Sequence[CheckedCell], grid: VisibleGrid) -> None:
    for cell, source in zip(grid.table.cells, grid.sources, strict=True):
        placed = claim.cells[source]
        room = Box.around([placed.box_pt, cell.box or placed.box_pt]).grown(SPILL_SLACK_PT)
        for text, box in checked[source].words:
            if not lies_in(box, room):
                raise VerificationError("spills", f"{name_of(placed.cell)}: {text!r}")


def _check_resolved(glyphs: Sequence[Glyph], scale: float) -> None:
    for glyph in glyphs:
        if glyph.size_pt * scale < MIN_GLYPH_PX:
            raise VerificationError("too_small", f"{glyph.char!r} has too few pixels to be read")


def _check_no_intruder(outsiders: Sequence[InkedGlyph], table_box: Box) -> None:
    inside = table_box.grown(-SPILL_SLACK_PT)
    for each in outsiders:
        if not each.is_hidden and each.glyph.box.clipped(inside).area:
            raise VerificationError("foreign_content", f"{each.glyph.char!r} reaches in")
