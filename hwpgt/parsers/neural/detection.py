"""From the judged sites of a page to the boxes of its tables."""

from itertools import permutations

import cv2
import numpy as np

from hwpgt.parsers.neural.preprocess import Marks
from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind, Rules
from hwpgt.parsers.neural.separators import ALONE, TOUCH_PX, Lattice, number_networks, outline
from hwpgt.parsers.neural.structure_net import Verdict
from hwpgt.table import Box

# MERGED parsers.neural.nested
# Ruled grids that stand inside other rules without touching them: tables within tables.


# In text heights.
_MIN_TRACK = 0.8
_MIN_CROSSED_SHARE = 0.5


def enclosed_grids(marks: Marks) -> list[Box]:
    across, down = marks.horizontal, marks.vertical
    of_across, of_down = number_networks(across, down)
    track_px = _MIN_TRACK * marks.text_px
    found = []
    for network in np.unique(of_across[of_across != ALONE]):
        rows, cols = across[of_across == network], down[of_down == network]
        box = Box(*outline(rows, cols))
        others = down[(of_down != network) & (down[:, KIND] != Kind.SHADE)]
        is_grid = _is_divided(rows, box, track_px) and _is_divided(cols, box.transposed(), track_px)
        if is_grid and _is_flanked(others, box.transposed()):
            found.append(box)
    return found


def _is_divided(rules: Rules, box: Box, track_px: float) -> bool:
    is_inner = (rules[:, AT] > box.y0 + track_px) & (rules[:, AT] < box.y1 - track_px)
    lengths = rules[:, END] - rules[:, START]
    return bool((is_inner & (lengths > _MIN_CROSSED_SHARE * box.width)).any())


def _is_flanked(rules: Rules, box: Box) -> bool:
    """Whether a longer rule runs alongside: a side of the cell, or the frame, that holds it."""
    is_longer = (rules[:, START] < box.x0 - TOUCH_PX) & (rules[:, END] > box.x1 + TOUCH_PX)
    return bool((is_longer & ((rules[:, AT] < box.y0) | (rules[:, AT] > box.y1))).any())


# MERGED parsers.neural.regions
# From the judged sites of a page to the boxes of its tables.


# In text heights: two rows and two columns take at least this much room.
_MIN_WIDTH = 3.0
_MIN_HEIGHT = 2.0
_UNRULED_MARGIN = 0.2

_MIN_INSIDE_SHARE = 0.5
_MAX_SHARED = 0.3
_SAME_TABLE_IOU = 0.5
_MIN_FRAMED_SHARE = 0.85
_SURE_LOGIT = 2.0
_CUT_LOGIT = 1.5


def table_regions(marks: Marks, lattice: Lattice, verdict: Verdict) -> list[Box]:
    """Top to bottom. `marked` sites are in a table, and a cut side is the edge of one."""
    inside = verdict.marked > 0
    areas = np.outer(np.diff(lattice.ys), np.diff(lattice.xs))
    labels = _joined_sites(inside, verdict)
    found: list[Box] = []
    label_areas = np.bincount(labels.ravel(), areas.ravel())
    for label in np.argsort(-label_areas[1:]) + 1:
        own = (labels == label) * areas
        if np.average(verdict.marked, weights=own) < _SURE_LOGIT:
            continue
        rows, cols = _solid_part(own.sum(1), areas.sum(1)), _solid_part(own.sum(0), areas.sum(0))
        corners = (
            lattice.xs[cols.start],
            lattice.ys[rows.start],
            lattice.xs[cols.stop],
            lattice.ys[rows.stop],
        )
        box = _tightened(Box(*map(float, corners)), marks)
        is_large = (
            box.width >= _MIN_WIDTH * marks.text_px and box.height >= _MIN_HEIGHT * marks.text_px
        )
        if is_large and all(box.clipped(other).area < _MAX_SHARED * box.area for other in found):
            found.append(box)
    found = _rejoined(found, marks)
    grids = [
        grid
        for grid in enclosed_grids(marks)
        if all(grid.iou(box) < _SAME_TABLE_IOU for box in found)
    ]
    found = [box for box in found if not _merely_frames(box, grids, marks)]
    return sorted(found + grids, key=lambda box: (box.y0, box.x0))


def _rejoined(boxes: list[Box], marks: Marks) -> list[Box]:
    """A heavy rule within a table looks like its edge, but the other rules run on across it."""
    for one, other in permutations(boxes, 2):
        beside = _runs_on(one, other, marks.horizontal, marks.text_px)
        if beside or _runs_on(one.transposed(), other.transposed(), marks.vertical, marks.text_px):
            rest = [box for box in boxes if box not in (one, other)]
            return _rejoined([*rest, Box.around([one, other])], marks)
    return boxes


def _runs_on(left: Box, right: Box, rules: Rules, text_px: float) -> bool:
    misfit_px = max(abs(right.x0 - left.x1), abs(right.y0 - left.y0), abs(right.y1 - left.y1))
    is_inner = (rules[:, AT] > left.y0 + text_px) & (rules[:, AT] < left.y1 - text_px)
    crosses = (rules[:, START] < left.x1 - text_px) & (rules[:, END] > right.x0 + text_px)
    return misfit_px < text_px and bool((is_inner & crosses).any())


def _merely_frames(box: Box, grids: list[Box], marks: Marks) -> bool:
    words = [Box(*word).centre for word in marks.words.tolist()]
    is_framed = [any(grid.holds(*word) for grid in grids) for word in words if box.holds(*word)]
    return sum(is_framed) > _MIN_FRAMED_SHARE * len(is_framed)


def _joined_sites(inside: np.ndarray, verdict: Verdict) -> np.ndarray:
    """Number the groups of inside sites from 1. Sites become the even pixels of a small image."""
    n_rows, n_cols = inside.shape
    image = np.zeros((2 * n_rows - 1, 2 * n_cols - 1), np.uint8)
    image[::2, ::2] = inside
    both_rows, both_cols = inside[1:] & inside[:-1], inside[:, 1:] & inside[:, :-1]
    # Whole lines are cut or not, so that one doubtful side cannot join two tables.
    image[1::2, ::2] = both_rows & (
        (verdict.cut_above[1:] * both_rows).sum(1, keepdims=True)
        < _CUT_LOGIT * both_rows.sum(1, keepdims=True)
    )
    image[::2, 1::2] = both_cols & (verdict.cut_left[:, 1:] < _CUT_LOGIT)
    return np.asarray(cv2.connectedComponents(image, connectivity=4)[1][::2, ::2])


def _solid_part(own_areas: np.ndarray, whole_areas: np.ndarray) -> slice:
    """The rows, or columns, from the first to the last that the group has a fair share of."""
    shares = own_areas / whole_areas
    solid = np.flatnonzero(shares >= _MIN_INSIDE_SHARE * shares.max())
    return slice(solid[0], solid[-1] + 1)


def _own_rules(rules: Rules, box: Box, text_px: float) -> Rules:
    """One that runs past the table on both sides belongs to a frame round it."""
    return rules[(rules[:, START] > box.x0 - text_px) | (rules[:, END] < box.x1 + text_px)]


def _tightened(box: Box, marks: Marks) -> Box:
    """An edge that is not ruled lies in the middle of a gap, which may be far from the table."""
    margin_px = _UNRULED_MARGIN * marks.text_px
    across = _own_rules(marks.horizontal, box, marks.text_px)[:, [START, AT, END, AT]]
    down = _own_rules(marks.vertical, box.transposed(), marks.text_px)[:, [AT, START, AT, END]]
    boxes = np.vstack([marks.words + np.array([-1, -1, 1, 1]) * margin_px, across, down])
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    near = box.grown(margin_px)
    held = boxes[(x >= near.x0) & (x <= near.x1) & (y >= near.y0) & (y <= near.y1)]
    if not len(held):
        return Box(box.x0, box.y0, box.x0, box.y0)
    return Box(*held[:, :2].min(axis=0).tolist(), *held[:, 2:].max(axis=0).tolist()).clipped(box)
