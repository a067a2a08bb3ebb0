"""Word boxes in ems of the table's own text, so that resolution and type size do not matter."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hwpgt.bros.config import WordOrder
from hwpgt.bros.tokens import Indices
from hwpgt.errors import HwpgtError
from hwpgt.table import Word

Boxes = NDArray[np.float32]
"""A row of x0, y0, x1, y1 for each box."""

# Boxes hug the ink, so dashes and digits are lower than the text that they stand in.
_EM_QUANTILE = 0.75
_MIN_SIZE_EM = np.array([0.2, 0.6], np.float32)
_LINE_TOLERANCE_EM = 0.4

_SKEW_SAMPLE = 400
_SKEW_REACH_EM = (2.0, 12.0)
_MAX_SKEW_STEP_EM = 0.5
_MIN_SKEW_PAIRS = 8
_MIN_SKEW = 0.002


def boxes_of(words: Sequence[Word]) -> Boxes:
    boxes = np.array([word.box for word in words], np.float32)
    if not np.isfinite(boxes).all():
        raise HwpgtError("A word's box has a coordinate that is not a finite number.")
    return np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)


def em_of(boxes: Boxes) -> float:
    heights = np.sort(boxes[:, 3] - boxes[:, 1])
    return float(heights[int(len(heights) * _EM_QUANTILE)]) or float(heights[-1]) or 1.0


def in_ems(boxes: Boxes) -> Boxes:
    """From the corner of the words' extent. Flat boxes grow, so that they overlap their line."""
    em = em_of(boxes)
    centres = (boxes[:, :2] + boxes[:, 2:]) / (2 * em)
    halves = np.maximum((boxes[:, 2:] - boxes[:, :2]) / em, _MIN_SIZE_EM) / 2
    centres -= (centres - halves).min(axis=0)
    return np.hstack([centres - halves, centres + halves]).astype(np.float32)


def levelled(boxes_em: Boxes) -> Boxes:
    """Turned so that the lines of a skewed scan run level."""
    centres = (boxes_em[:, :2] + boxes_em[:, 2:]) / 2
    sample = centres[np.lexsort(centres.T)[:_SKEW_SAMPLE]]
    dx, dy = (sample[None] - sample[:, None]).transpose(2, 0, 1)
    in_line = (dx > _SKEW_REACH_EM[0]) & (dx < _SKEW_REACH_EM[1]) & (abs(dy) < _MAX_SKEW_STEP_EM)
    if in_line.sum() < _MIN_SKEW_PAIRS:
        return boxes_em
    slope = float(np.median(dy[in_line] / dx[in_line]))
    if abs(slope) < _MIN_SKEW:
        return boxes_em
    # A long word's box is taller for being skewed.
    taller = abs(slope) * (boxes_em[:, 2] - boxes_em[:, 0]) / 2
    turned = skewed(boxes_em, -slope)
    turned[:, 1] += taller
    turned[:, 3] -= taller
    return in_ems(turned)


def skewed(boxes: Boxes, slope: float) -> Boxes:
    """Each box moved as by a small turn of the page."""
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    return np.asarray(boxes + slope * np.stack([-y, x, -y, x], axis=1), np.float32)


def line_numbers(boxes_em: Boxes) -> Indices:
    middles = (boxes_em[:, 1] + boxes_em[:, 3]) / 2
    order = np.argsort(middles)
    numbers, line, start = [], -1, -np.inf
    for middle in middles[order].tolist():
        if middle - start > _LINE_TOLERANCE_EM:
            line, start = line + 1, middle
        numbers.append(line)
    lines = np.empty(len(order), np.int64)
    lines[order] = numbers
    return lines


def arranged(texts: Sequence[str], boxes_em: Boxes, order: WordOrder) -> Indices:
    """The words' indices in `order`. Only "given" depends on the order that they came in."""
    if order == "given":
        return np.arange(len(texts))
    spellings = np.array([crc32(text.encode(errors="replace")) for text in texts])
    ties = (spellings, *boxes_em.T[::-1])
    if order == "xy":
        return np.lexsort(ties)
    by_lines = np.lexsort((*ties, line_numbers(boxes_em)))
    if order == "yx":
        return by_lines
    return np.random.default_rng(spellings.sum()).permutation(by_lines)


def group_boxes(boxes: Boxes, groups: Indices) -> Boxes:
    """The box around each group. `groups` numbers them from 0, with none left out."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    lows = np.minimum.reduceat(boxes[order, :2], starts)
    return np.hstack([lows, np.maximum.reduceat(boxes[order, 2:], starts)])
