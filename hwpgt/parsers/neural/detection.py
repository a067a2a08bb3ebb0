"""Turn the find network's logits for a page into the boxes of its tables.

1. Group the nodes that are in a table and have no table's edge between them.
2. Shrink the box of each group to its rules and words.
3. Join the boxes that are parts of one table.
4. Add the tables within tables, and drop the boxes that only frame them.
"""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np

from hwpgt.parsers.neural.page_features import describe_page
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import (
    ALONE,
    AT,
    END,
    KIND,
    START,
    TOUCH_PX,
    Kind,
    Rules,
    outline,
    rule_components,
)
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.parsers.neural.structure_net import NodeLogits, StructureInference
from hwpgt.table import Box

# Grouping. A side is an edge above the first logit, and a group's mean must reach the second.
_CUT_LOGIT = 1.5
_SURE_LOGIT = 1.0
# A group's outer rows and columns are at least this share as full as its fullest.
_MIN_INSIDE_SHARE = 0.5

# Boxes. Two rows and two columns take at least this much room.
_MIN_WIDTH_TH = 3.0
_MIN_HEIGHT_TH = 2.0
_UNRULED_MARGIN_TH = 0.2
_MAX_OVERLAP_SHARE = 0.3

# Nested tables. One has inner rules this far from its sides, across this share of it.
_MIN_TRACK_TH = 0.8
_MIN_CROSSED_SHARE = 0.5
_SAME_TABLE_IOU = 0.5
# A box is only a frame if nested tables hold this share of its words.
_MIN_FRAMED_SHARE = 0.85


class Detected(NamedTuple):
    tables: list[Box]


def detect_tables(primitives: Primitives, network: StructureInference) -> Detected:
    if not (separators := propose_separators(primitives)):
        return Detected([])
    (logits,) = network.predict([describe_page(primitives, separators)])
    return Detected(table_regions(primitives, separators, logits))


def table_regions(primitives: Primitives, separators: Separators, logits: NodeLogits) -> list[Box]:
    """Return the boxes of the page's tables, from top to bottom."""
    inside = logits.label > 0
    areas = np.outer(np.diff(separators.ys), np.diff(separators.xs))
    groups = _joined_nodes(inside, logits)
    found: list[Box] = []
    group_areas = np.bincount(groups.ravel(), areas.ravel())
    for group in np.argsort(-group_areas[1:]) + 1:
        own = (groups == group) * areas
        if np.average(logits.label, weights=own) < _SURE_LOGIT:
            continue
        rows, cols = _solid_part(own.sum(1), areas.sum(1)), _solid_part(own.sum(0), areas.sum(0))
        box = _tightened(separators.box(rows.start, cols.start, rows.stop, cols.stop), primitives)
        is_large = (
            box.width >= _MIN_WIDTH_TH * primitives.text_px
            and box.height >= _MIN_HEIGHT_TH * primitives.text_px
        )
        if is_large and all(
            box.clipped(other).area < _MAX_OVERLAP_SHARE * box.area for other in found
        ):
            found.append(box)
    found = _rejoined(found, primitives)
    grids = [
        grid
        for grid in _nested_grids(primitives)
        if all(grid.iou(box) < _SAME_TABLE_IOU for box in found)
    ]
    found = [box for box in found if not _merely_frames(box, grids, primitives)]
    return sorted(found + grids, key=lambda box: (box.y0, box.x0))


# 1. Grouping


def _joined_nodes(inside: np.ndarray, logits: NodeLogits) -> np.ndarray:
    """Number the groups of inside nodes from 1. Nodes become the even pixels of a small image."""
    n_rows, n_cols = inside.shape
    image = np.zeros((2 * n_rows - 1, 2 * n_cols - 1), np.uint8)
    image[::2, ::2] = inside
    both_rows, both_cols = inside[1:] & inside[:-1], inside[:, 1:] & inside[:, :-1]
    # Whole lines are cut or not, so that one doubtful side cannot join two tables.
    image[1::2, ::2] = both_rows & (
        (logits.cut_above[1:] * both_rows).sum(1, keepdims=True)
        < _CUT_LOGIT * both_rows.sum(1, keepdims=True)
    )
    image[::2, 1::2] = both_cols & (logits.cut_left[:, 1:] < _CUT_LOGIT)
    return np.asarray(cv2.connectedComponents(image, connectivity=4)[1][::2, ::2])


def _solid_part(own_areas: np.ndarray, whole_areas: np.ndarray) -> slice:
    """Return the rows, or columns, from the first to the last that the group fills fairly well."""
    shares = own_areas / whole_areas
    solid = np.flatnonzero(shares >= _MIN_INSIDE_SHARE * shares.max())
    return slice(solid[0], solid[-1] + 1)


# 2. Shrinking


def _tightened(box: Box, primitives: Primitives) -> Box:
    """Shrink the box to its primitives, since an unruled edge may lie far out in a gap."""
    margin_px = _UNRULED_MARGIN_TH * primitives.text_px
    across = _own_rules(primitives.horizontal, box, primitives.text_px)[:, [START, AT, END, AT]]
    down = _own_rules(primitives.vertical, box.transposed(), primitives.text_px)[
        :, [AT, START, AT, END]
    ]
    boxes = np.vstack([primitives.words + np.array([-1, -1, 1, 1]) * margin_px, across, down])
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    near = box.grown(margin_px)
    held = boxes[(x >= near.x0) & (x <= near.x1) & (y >= near.y0) & (y <= near.y1)]
    if not len(held):
        return Box(box.x0, box.y0, box.x0, box.y0)
    return Box(*held[:, :2].min(axis=0).tolist(), *held[:, 2:].max(axis=0).tolist()).clipped(box)


def _own_rules(rules: Rules, box: Box, text_px: float) -> Rules:
    """Drop the rules that run past the table on both sides, which belong to a frame round it."""
    return rules[(rules[:, START] > box.x0 - text_px) | (rules[:, END] < box.x1 + text_px)]


# 3. Joining


def _rejoined(boxes: list[Box], primitives: Primitives) -> list[Box]:
    """Join boxes whose rules run on from one to the other. A heavy rule looks like an edge."""
    for one, other in permutations(boxes, 2):
        beside = _runs_on(one, other, primitives.horizontal, primitives.text_px)
        if beside or _runs_on(
            one.transposed(), other.transposed(), primitives.vertical, primitives.text_px
        ):
            rest = [box for box in boxes if box not in (one, other)]
            return _rejoined([*rest, Box.around([one, other])], primitives)
    return boxes


def _runs_on(left: Box, right: Box, rules: Rules, text_px: float) -> bool:
    misfit_px = max(abs(right.x0 - left.x1), abs(right.y0 - left.y0), abs(right.y1 - left.y1))
    is_inner = (rules[:, AT] > left.y0 + text_px) & (rules[:, AT] < left.y1 - text_px)
    crosses = (rules[:, START] < left.x1 - text_px) & (rules[:, END] > right.x0 + text_px)
    return misfit_px < text_px and bool((is_inner & crosses).any())


# 4. Nested tables


def _nested_grids(primitives: Primitives) -> list[Box]:
    """Find the ruled grids that stand inside other rules without touching them."""
    across, down = primitives.horizontal, primitives.vertical
    of_across, of_down = rule_components(across, down)
    track_px = _MIN_TRACK_TH * primitives.text_px
    found = []
    for component in np.unique(of_across[of_across != ALONE]):
        rows, cols = across[of_across == component], down[of_down == component]
        box = Box(*outline(rows, cols))
        others = down[(of_down != component) & (down[:, KIND] != Kind.SHADE)]
        is_grid = _is_divided(rows, box, track_px) and _is_divided(cols, box.transposed(), track_px)
        if is_grid and _is_flanked(others, box.transposed()):
            found.append(box)
    return found


def _is_divided(rules: Rules, box: Box, track_px: float) -> bool:
    is_inner = (rules[:, AT] > box.y0 + track_px) & (rules[:, AT] < box.y1 - track_px)
    lengths = rules[:, END] - rules[:, START]
    return bool((is_inner & (lengths > _MIN_CROSSED_SHARE * box.width)).any())


def _is_flanked(rules: Rules, box: Box) -> bool:
    """Tell whether a longer rule runs alongside, as a side of an outer cell or a frame does."""
    is_longer = (rules[:, START] < box.x0 - TOUCH_PX) & (rules[:, END] > box.x1 + TOUCH_PX)
    return bool((is_longer & ((rules[:, AT] < box.y0) | (rules[:, AT] > box.y1))).any())


def _merely_frames(box: Box, grids: list[Box], primitives: Primitives) -> bool:
    """Tell whether nearly all the words in the box belong to the nested grids."""
    words = [Box(*word).centre for word in primitives.words.tolist()]
    is_framed = [any(grid.holds(*word) for grid in grids) for word in words if box.holds(*word)]
    return sum(is_framed) > _MIN_FRAMED_SHARE * len(is_framed)
