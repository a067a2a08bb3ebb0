"""Turn the find network's logits for a page into the boxes of its tables.

1. Group the nodes that are in a table and have no table's edge between them.
2. Fit the box of each group to its rules and words.
3. Join the boxes that are parts of one table, and part those that hold two side by side.
4. Add the tables within tables, and drop the boxes that only frame them.
5. List the ruled grids that are left, so that none is lost without a word.
"""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np

from hwpgt.parsers.neural.page_features import Figure, describe_page, find_figures, nodes_in
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import AT, END, KIND, START, TOUCH_PX, Kind, Rules
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.parsers.neural.structure_net import Floats, NodeLogits, StructureInference
from hwpgt.table import Box

# Grouping. A side is an edge above the first logit, and a group's mean must reach the second.
_CUT_LOGIT = 1.5
_SURE_LOGIT = 2.0
# A figure is closed if its top and its bottom are ruled along this share.
_MIN_CLOSED_SHARE = 0.9
# A group's outer rows and columns are at least this share as full as its fullest.
_MIN_INSIDE_SHARE = 0.5

# Boxes. One row of two columns takes at least this much room.
_MIN_WIDTH_TH = 3.0
_MIN_HEIGHT_TH = 1.2
_UNRULED_MARGIN_TH = 0.2
_MAX_OVERLAP_SHARE = 0.3

# Two tables side by side have a clear gap this wide between rules that are this long.
_MIN_GUTTER_TH = 0.6
_MIN_SIDE_RULE_TH = 10.0

# Grids. One has inner rules both ways, each across this share of it.
_MIN_CROSSED_SHARE = 0.5
_SAME_TABLE_IOU = 0.5
# A box is only a frame if nested tables hold this share of its words.
_MIN_FRAMED_SHARE = 0.85


class Detected(NamedTuple):
    """The boxes that were found on a page, from top to bottom."""

    tables: list[Box]
    passed_over: list[Box]
    """The ruled grids that the network took for something else, such as a chart."""


def detect_tables(primitives: Primitives, network: StructureInference) -> Detected:
    if not (separators := propose_separators(primitives)):
        return Detected([], [])
    (logits,) = network.predict([describe_page(primitives, separators)])
    return table_regions(primitives, separators, logits)


def table_regions(primitives: Primitives, separators: Separators, logits: NodeLogits) -> Detected:
    figures = find_figures(primitives)
    found = _rejoined(_group_boxes(primitives, separators, logits, figures), primitives)
    found = [part for box in found for part in _parted(box, primitives)]
    grids = [figure for figure in figures if _is_grid(figure)]
    nested = [
        grid.box
        for grid in grids
        if _is_flanked(grid.box, primitives)
        and all(grid.box.iou(box) < _SAME_TABLE_IOU for box in found)
    ]
    found = [box for box in found if not _merely_frames(box, nested, primitives)] + nested
    passed_over = [grid.box for grid in grids if not any(grid.box.iou(box) for box in found)]
    return Detected(*(sorted(own, key=Box.transposed) for own in (found, passed_over)))


# 1. Grouping


def _group_boxes(
    primitives: Primitives, separators: Separators, logits: NodeLogits, figures: list[Figure]
) -> list[Box]:
    areas = np.outer(np.diff(separators.ys), np.diff(separators.xs))
    label = _filled(logits.label, areas, separators, figures)
    groups = _joined_nodes(label > 0, logits)
    found: list[Box] = []
    group_areas = np.bincount(groups.ravel(), areas.ravel())
    for group in np.argsort(-group_areas[1:]) + 1:
        own = (groups == group) * areas
        if np.average(label, weights=own) < _SURE_LOGIT:
            continue
        rows, cols = _solid_part(own.sum(1), areas.sum(1)), _solid_part(own.sum(0), areas.sum(0))
        box = _fitted(separators.box(rows.start, cols.start, rows.stop, cols.stop), primitives)
        is_large = (
            box.width >= _MIN_WIDTH_TH * primitives.text_px
            and box.height >= _MIN_HEIGHT_TH * primitives.text_px
        )
        if is_large and all(
            box.clipped(other).area < _MAX_OVERLAP_SHARE * box.area for other in found
        ):
            found.append(box)
    return found


def _filled(label: Floats, areas: Floats, separators: Separators, figures: list[Figure]) -> Floats:
    """A closed figure that is mostly in a table is wholly in it, with its cells of prose."""
    label = label.copy()
    for figure in figures:
        block = nodes_in(figure.box, separators)
        if label[block].size and figure.closed_share >= _MIN_CLOSED_SHARE:
            mean = np.average(label[block], weights=areas[block])
            if mean > 0:
                label[block] = np.maximum(label[block], mean)
    return label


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


# 2. Fitting


def _fitted(box: Box, primitives: Primitives) -> Box:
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


# 3. Joining and parting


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


def _parted(box: Box, primitives: Primitives) -> list[Box]:
    """Part a box at a gap that has no word or rule in it, where its level rules stop and start."""
    text_px, rules, words = primitives.text_px, primitives.horizontal, primitives.words
    near = box.grown(TOUCH_PX)
    down = primitives.vertical[:, [AT, START, AT, END]]
    boxes = np.vstack([rules[:, [START, AT, END, AT]], down, words])
    is_own = ((boxes[:, :2] < near[2:]) & (boxes[:, 2:] > near[:2])).all(axis=1)
    rules = rules[is_own[: len(rules)] & (rules[:, KIND] != Kind.SHADE)]
    long = rules[rules[:, END] - rules[:, START] > _MIN_SIDE_RULE_TH * text_px]
    starts, _, ends, _ = boxes[is_own][np.argsort(boxes[is_own, 0])].T
    for end, start in zip(np.maximum.accumulate(ends).tolist(), starts[1:].tolist(), strict=False):
        if start - end < _MIN_GUTTER_TH * text_px:
            continue
        n_stopping = np.count_nonzero(np.abs(long[:, END] - end) < text_px)
        n_starting = np.count_nonzero(np.abs(long[:, START] - start) < text_px)
        if min(n_stopping, n_starting) > 2:
            left = _fitted(box._replace(x1=end), primitives)
            return [left, *_parted(_fitted(box._replace(x0=start), primitives), primitives)]
    return [box]


# 4. Grids, and nested tables


def _is_grid(figure: Figure) -> bool:
    return all(
        (one.inner[:, END] - one.inner[:, START] > _MIN_CROSSED_SHARE * one.box.width).any()
        for one in (figure, figure.transposed())
    )


def _is_flanked(box: Box, primitives: Primitives) -> bool:
    """Tell whether a longer rule runs alongside, as a side of an outer cell or a frame does."""
    rules = primitives.vertical[primitives.vertical[:, KIND] != Kind.SHADE]
    is_longer = (rules[:, START] < box.y0 - TOUCH_PX) & (rules[:, END] > box.y1 + TOUCH_PX)
    return bool((is_longer & ((rules[:, AT] < box.x0) | (rules[:, AT] > box.x1))).any())


def _merely_frames(box: Box, grids: list[Box], primitives: Primitives) -> bool:
    """Tell whether nearly all the words in the box belong to the nested grids."""
    words = [Box(*word).centre for word in primitives.words.tolist()]
    is_framed = [any(grid.holds(*word) for grid in grids) for word in words if box.holds(*word)]
    return sum(is_framed) > _MIN_FRAMED_SHARE * len(is_framed)
