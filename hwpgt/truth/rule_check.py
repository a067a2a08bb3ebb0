"""Checking a table's rules: they pin down even the cells that have no text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.document import NativeCell
from hwpgt.hwp.styles import Border
from hwpgt.hwp.text import printed_runs
from hwpgt.table import Box
from hwpgt.truth.claims import Claim
from hwpgt.truth.colors import Rgb, look_alike, rgb
from hwpgt.truth.failure import VerificationError, name_of
from hwpgt.truth.grid import MIN_TRACK_PT, VisibleGrid
from hwpgt.truth.pdf_page import PdfPage, Rule

RULE_SLACK_PT = 1.5
# A rule this near a cell's edge belongs to the edge, as half of a double line does.
EDGE_ZONE_PT = 2 * MIN_TRACK_PT
END_SLACK_PT = 0.5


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
