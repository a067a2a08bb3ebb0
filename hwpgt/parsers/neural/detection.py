"""Turn the find network's logits for a page into the boxes of its tables.

1. Group the nodes that are in a table and have no table's edge between them.
2. Fit the box of each group to its rules and words, without its caption.
3. Join the boxes that are parts of one table, and part those that hold two.
4. Add ruled rows and the tables within tables, and drop the boxes that only frame them.
5. List the ruled grids that are left, so that none is lost without a word.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise, permutations
from typing import NamedTuple

import cv2
import numpy as np

from hwpgt.parsers.neural.nodes import Floats, NodeLogits, NodeScorer
from hwpgt.parsers.neural.page_features import Figure, describe_page, find_figures, nodes_in
from hwpgt.parsers.neural.phrases import count_level, find_phrases, phrase_boxes
from hwpgt.parsers.neural.preprocess import Boxes, Primitives
from hwpgt.parsers.neural.rules import AT, END, KIND, START, TOUCH_PX, Kind, Rules
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.table import Box

# Grouping. A side is an edge above the first logit, and a group's mean must reach the second.
_CUT_LOGIT = 3.3
_SURE_LOGIT = 2.0
# A figure is closed if its top and its bottom are ruled along this share.
_MIN_CLOSED_SHARE = 0.9
# A figure is a table if this share of it surely is.
_MIN_TABLE_SHARE_OF_GRID = 0.25
_MIN_TABLE_SHARE_OF_FRAME = 0.5
# A group's outer rows and columns are at least this share as full as its fullest.
_MIN_INSIDE_SHARE = 0.5

# Boxes. One row of two columns takes at least this much room.
_MIN_WIDTH_TH = 3.0
_MIN_HEIGHT_TH = 1.2
_UNRULED_MARGIN_TH = 0.2
_MAX_OVERLAP_SHARE = 0.3
# A caption is no taller than this, nor than this share of the box.
_MAX_CAPTION_TH = 5.0
_MAX_CAPTION_SHARE = 0.4

# Two boxes with the same sides are one table if the mean logit between them is above this.
_UNSURE_GAP_LOGIT = -1.0
# But a box that matches a figure with four sides this well is a whole table.
_WHOLE_FIGURE_IOU = 0.9
# Two tables side by side have a clear gap this wide between rules that are this long.
_MIN_GUTTER_TH = 0.6
_MIN_SIDE_RULE_TH = 10.0
# Text between two grids of this share of a box's width parts them, under this mean logit.
_MIN_STACKED_WIDTH_SHARE = 0.5
_FORM_GAP_LOGIT = 2.0

# Grids. One has inner rules both ways, each across this share of it.
_MIN_CROSSED_SHARE = 0.5
_SAME_TABLE_IOU = 0.5
# A row of two cells is taken for a banner up to this height.
_MAX_BANNER_TH = 4.5
# A box is only a frame if nested tables hold this share of its words.
_MIN_FRAMED_SHARE = 0.85


class Detected(NamedTuple):
    """The boxes that were found on a page, from top to bottom."""

    tables: list[Box]
    passed_over: list[Box]
    """The ruled grids that the network took for something else, such as a chart."""


def detect_tables(primitives: Primitives, network: NodeScorer) -> Detected:
    if not (separators := propose_separators(primitives)):
        return Detected([], [])
    (logits,) = network.predict([describe_page(primitives, separators)])
    return table_regions(primitives, separators, logits)


def table_regions(primitives: Primitives, separators: Separators, logits: NodeLogits) -> Detected:
    figures = find_figures(primitives)
    grids = [figure for figure in figures if _is_grid(figure)]
    found = _rejoined(_group_boxes(primitives, separators, logits, figures), primitives)
    found = _completed(found, grids, primitives.text_px)
    found = _bridged(found, separators, logits.label, figures, primitives.text_px)
    found = [part for box in found for part in _parted(box, primitives)]
    found = [
        part for box in found for part in _unstacked(box, grids, primitives, separators, logits)
    ]
    found = [_without_caption(box, primitives) for box in found]
    rows = _ruled_rows(figures, primitives)
    found += [row for row in rows if all(row.clipped(box).area < row.area / 2 for box in found)]
    nested = [grid.box for grid in grids if _is_nested(grid.box, found, primitives)]
    found = [box for box in found if not _merely_frames(box, nested, grids, primitives)] + nested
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
    """A grid or a closed figure is wholly in a table if enough of it is, cells of prose and all."""
    owners = np.full(label.shape, -1)
    for index, figure in enumerate(figures):
        owners[nodes_in(figure.box, separators)] = index
    filled = label.copy()
    for index, figure in enumerate(figures):
        is_grid, block = _is_grid(figure) or figure.n_rows > 2, nodes_in(figure.box, separators)
        # The tables that a frame holds say nothing of the frame.
        own = areas[block] * (owners[block] == index)
        least_share = _MIN_TABLE_SHARE_OF_GRID if is_grid else _MIN_TABLE_SHARE_OF_FRAME
        is_table = own[label[block] > _SURE_LOGIT].sum() > least_share * own.sum()
        if is_table and (is_grid or figure.closed_share >= _MIN_CLOSED_SHARE):
            filled[block] = np.maximum(filled[block], _SURE_LOGIT + 1)
    return filled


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
    """Fit the box to its primitives, since an unruled edge may lie far out in a gap."""
    margin_px = _UNRULED_MARGIN_TH * primitives.text_px
    across = _own_rules(primitives.horizontal, box, primitives.text_px)[:, [START, AT, END, AT]]
    down = _own_rules(primitives.vertical, box.transposed(), primitives.text_px)[
        :, [AT, START, AT, END]
    ]
    words, rules = (
        _held(own, box.grown(margin_px)) for own in (primitives.words, np.vstack([across, down]))
    )
    padded = np.vstack([words + np.array([-1, -1, 1, 1]) * margin_px, rules])
    # A rule may run on beyond the table, but a word is never cut.
    held = np.vstack([padded.clip(box[:2] * 2, box[2:] * 2), words])
    if not len(held):
        return Box(box.x0, box.y0, box.x0, box.y0)
    return Box(*held[:, :2].min(axis=0).tolist(), *held[:, 2:].max(axis=0).tolist())


def _held(boxes: Boxes, by: Box) -> Boxes:
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    return boxes[((middles >= by[:2]) & (middles <= by[2:])).all(axis=1)]


def _own_rules(rules: Rules, box: Box, text_px: float) -> Rules:
    """Drop the rules that run past the table on both sides, which belong to a frame round it."""
    return rules[(rules[:, START] > box.x0 - text_px) | (rules[:, END] < box.x1 + text_px)]


def _without_caption(box: Box, primitives: Primitives) -> Box:
    """Leave out a title or unit line over the top rule, which is then read as the caption."""
    across, down, text_px = primitives.horizontal, primitives.vertical, primitives.text_px
    reach_px = np.minimum(across[:, END], box.x1) - np.maximum(across[:, START], box.x0)
    at = across[
        (reach_px > _MIN_CLOSED_SHARE * box.width) & (across[:, AT] > box.y0 - text_px / 2), AT
    ]
    top = float(at.min(initial=np.inf))
    if not 0 < top - box.y0 < min(_MAX_CAPTION_TH * text_px, _MAX_CAPTION_SHARE * box.height):
        return box
    is_beside = (down[:, AT] > box.x0 - text_px) & (down[:, AT] < box.x1 + text_px)
    if (is_beside & (down[:, START] < top - text_px) & (down[:, END] > box.y0 + text_px / 2)).any():
        return box
    above = replace(primitives, words=_held(primitives.words, box._replace(y1=top)))
    n_level = count_level(phrase_boxes(above, find_phrases(above)))
    # Phrases that stand side by side may be headings that have no rule over them.
    is_row = n_level.sum() > len(n_level)
    return box if is_row else box._replace(y0=top)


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


def _completed(boxes: list[Box], grids: list[Figure], text_px: float) -> list[Box]:
    """Grow a box that is in a grid's corner, as a heading over prose is, to the whole grid."""
    for grid in (figure.box for figure in grids):
        for box in boxes:
            is_at = np.abs(np.subtract(box, grid)) < text_px
            is_inside = box.clipped(grid.grown(text_px)) == box
            if is_inside and is_at[::2].any() and is_at[1::2].any() and not is_at.all():
                boxes = [other for other in boxes if not grid.holds(*other.centre)] + [grid]
                break
    return boxes


def _bridged(
    boxes: list[Box], separators: Separators, label: Floats, figures: list[Figure], text_px: float
) -> list[Box]:
    """Join the halves of a form across a stretch of prose, of which the network is unsure."""
    joined: list[Box] = []
    for box in sorted(boxes, key=Box.transposed):
        if joined and max(abs(box.x0 - joined[-1].x0), abs(box.x1 - joined[-1].x1)) < text_px:
            gap = label[nodes_in(Box(box.x0, joined[-1].y1, box.x1, box.y0), separators)]
            is_whole = any(
                half.iou(figure.box) > _WHOLE_FIGURE_IOU
                and min(figure.closed_share, figure.transposed().closed_share) >= _MIN_CLOSED_SHARE
                for half in (joined[-1], box)
                for figure in figures
            )
            if gap.size and gap.mean() > _UNSURE_GAP_LOGIT and not is_whole:
                box = Box.around([joined.pop(), box])
        joined.append(box)
    return joined


def _parted(box: Box, primitives: Primitives) -> list[Box]:
    """Part a box at a gap that has no word or rule in it, where its level rules stop and start."""
    text_px, rules, words = primitives.text_px, primitives.horizontal, primitives.words
    near = box.grown(TOUCH_PX)
    down = primitives.vertical[:, [AT, START, AT, END]]
    boxes = np.vstack([rules[:, [START, AT, END, AT]], down, words])
    is_own = np.asarray(((boxes[:, :2] < near[2:]) & (boxes[:, 2:] > near[:2])).all(axis=1))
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


def _unstacked(
    box: Box,
    grids: list[Figure],
    primitives: Primitives,
    separators: Separators,
    logits: NodeLogits,
) -> list[Box]:
    """Part a box at the text between two of its grids, unless that is surely a part of a form."""
    near, down = box.grown(primitives.text_px), primitives.vertical
    down = down[(down[:, AT] > near.x0) & (down[:, AT] < near.x1) & (down[:, KIND] != Kind.SHADE)]
    own = [grid.box for grid in grids if grid.box.clipped(near) == grid.box]
    wide = [one for one in own if one.width > _MIN_STACKED_WIDTH_SHARE * box.width]
    for upper, lower in pairwise(sorted(wide, key=Box.transposed)):
        gap = box._replace(y0=upper.y1, y1=lower.y0)
        middle = (gap.y0 + gap.y1) / 2
        label = logits.label[nodes_in(gap, separators)]
        if (
            len(_held(primitives.words, gap))
            and not ((down[:, START] < middle) & (down[:, END] > middle)).any()
            and label.size
            and label.mean(axis=1).min() < _FORM_GAP_LOGIT
        ):
            rest = _fitted(box._replace(y0=lower.y0), primitives)
            others = _unstacked(rest, grids, primitives, separators, logits)
            return [_fitted(box._replace(y1=upper.y1), primitives), *others]
    return [box]


# 4. Tables that their rules alone show


def _ruled_rows(figures: list[Figure], primitives: Primitives) -> list[Box]:
    """Find the ruled rows that open a page. Only reading tells a table's end from a banner."""
    text_px, words = primitives.text_px, primitives.words
    boxes = [
        figure.box
        for figure in figures
        if figure.n_rows == 1 < figure.transposed().n_rows
        and figure.closed_share >= _MIN_CLOSED_SHARE
        and (figure.transposed().n_rows > 2 or figure.box.height > _MAX_BANNER_TH * text_px)
    ]
    # A row that runs over several pages has no rule above or below, and only its sides show.
    down = primitives.vertical[primitives.vertical[:, KIND] != Kind.SHADE]
    down = down[down[:, END] - down[:, START] > _MIN_SIDE_RULE_TH * text_px]
    for figure in figures:
        if figure.n_rows > 1 or figure.closed_share >= _MIN_CLOSED_SHARE:
            down = down[~(down[:, None] == figure.down).all(axis=2).any(axis=1)]
    for ends in down[:, [START, END]]:
        alike = down[(np.abs(down[:, [START, END]] - ends) < text_px).all(axis=1), AT]
        box = Box(*map(float, (alike.min(), ends[0], alike.max(), ends[1])))
        is_divided = ((alike > box.x0 + text_px) & (alike < box.x1 - text_px)).any()
        if is_divided and all(box.iou(other) < _SAME_TABLE_IOU for other in boxes):
            boxes.append(box)
    # One line may stand above it, which is the running head.
    return [
        box
        for box in boxes
        if box.width > _MIN_SIDE_RULE_TH * text_px
        and (words[words[:, 3] < box.y0, 1] < words[:, 1].min(initial=np.inf) + text_px).all()
    ]


def _is_grid(figure: Figure) -> bool:
    return all(
        (one.inner[:, END] - one.inner[:, START] > _MIN_CROSSED_SHARE * one.box.width).any()
        for one in (figure, figure.transposed())
    )


def _is_nested(grid: Box, found: list[Box], primitives: Primitives) -> bool:
    """Tell whether it is yet to be found, and has the longer side of a cell or frame alongside."""
    rules = primitives.vertical[primitives.vertical[:, KIND] != Kind.SHADE]
    is_longer = (rules[:, START] < grid.y0 - TOUCH_PX) & (rules[:, END] > grid.y1 + TOUCH_PX)
    sides = rules[is_longer & ((rules[:, AT] < grid.x0) | (rules[:, AT] > grid.x1)), AT]
    # A table may fill most of the one that holds it, whose box takes in those sides.
    alike = (box.grown(TOUCH_PX) for box in found if grid.iou(box) >= _SAME_TABLE_IOU)
    return bool(len(sides)) and all(((sides > b.x0) & (sides < b.x1)).any() for b in alike)


def _merely_frames(
    box: Box, nested: list[Box], grids: list[Figure], primitives: Primitives
) -> bool:
    """Tell whether the box is no grid itself, and nearly all its words are in nested ones."""
    if any(grid.box not in nested and grid.box.iou(box) > _WHOLE_FIGURE_IOU for grid in grids):
        return False
    words = [Box(*word).centre for word in primitives.words.tolist()]
    is_framed = [any(grid.holds(*word) for grid in nested) for word in words if box.holds(*word)]
    return sum(is_framed) > _MIN_FRAMED_SHARE * len(is_framed)
