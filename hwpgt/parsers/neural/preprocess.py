"""An image reduced to what its structure depends on: rules, and the boxes of words."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.recogniser import Gray
from hwpgt.parsers.neural.rules import (
    AT,
    END,
    KIND,
    START,
    Kind,
    Rules,
    closed,
    find_ruling,
    grown,
    piece_boxes,
    separate_ink,
    sizes,
)
from hwpgt.table import Box

# MERGED parsers.neural.straighten
# Turn an image upright, and bring its text to a size that the later steps expect.


USUAL_TEXT_PX = 23.0
"""The height of a tall letter of 10 pt text at 200 dpi."""
_KEPT_TEXT_PX = (14, 36)
_MAX_ENLARGEMENT = 3.0
_THINNEST_STROKE = 0.04
"""Of the height of its letter."""
_MAX_PIXELS = 16_000_000
_MAX_SKEW_DEGREES = 5.0
_MIN_DRIFT_PX = 1.2
_SKEW_SAMPLES = 6_000
# A sharper profile is taken for skew only if it is this much sharper than the upright one.
_MIN_SHARPENING = 1.03
_STRIP_PX = 250
_MIN_SHARPENING_IN_STRIPS = 0.97


@dataclass(frozen=True, slots=True)
class Upright:
    gray: Gray
    text_px: float
    """The height of a tall letter in `gray`."""
    from_source: NDArray[np.float64]
    """A 2 × 3 affine matrix."""
    source_size: tuple[int, int]

    @property
    def scale(self) -> float:
        return float(np.hypot(*self.from_source[0, :2]))

    def to_source(self, boxes: NDArray[np.floating]) -> NDArray[np.float64]:
        return _carry(boxes, np.asarray(cv2.invertAffineTransform(self.from_source), float))

    def to_upright(self, boxes: NDArray[np.floating]) -> NDArray[np.float64]:
        """The inverse of `to_source`: a box around a tilted rectangle shrinks back to it."""
        (cos, sin), _ = np.abs(self.from_source[:, :2])
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ self.from_source[:, :2].T
        centres += self.from_source[:, 2]
        untilt = np.array([[cos, -sin], [-sin, cos]]) * (cos**2 + sin**2) / (cos**2 - sin**2)
        halves = np.maximum((boxes[:, 2:] - boxes[:, :2]) / 2 @ untilt, 0.5)
        return np.asarray(np.hstack([centres - halves, centres + halves]), float)

    def source_boxes(self, boxes: list[Box]) -> list[Box]:
        carried = self.to_source(np.array(boxes, float).reshape(-1, 4))
        limits = np.tile(self.source_size, 2)
        return [Box(*row) for row in carried.clip(0, limits).round(1).tolist()]


def straighten(gray: Gray) -> Upright:
    height, width = gray.shape
    _, dark = cv2.threshold(gray, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    dark = np.asarray(dark, np.uint8)
    text_px = text_height_px(dark)
    scale = 1.0
    if not _KEPT_TEXT_PX[0] <= text_px <= _KEPT_TEXT_PX[1]:
        scale = min(USUAL_TEXT_PX / text_px, _MAX_ENLARGEMENT)
    scale = min(scale, (_MAX_PIXELS / gray.size) ** 0.5)
    degrees = _skew_degrees(dark)

    if scale != 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        gray = np.asarray(cv2.resize(gray, size, interpolation=method), np.uint8)
    turn = cv2.getRotationMatrix2D((gray.shape[1] / 2, gray.shape[0] / 2), degrees, 1)
    if degrees:
        paper = float(np.percentile(gray[::4, ::4], 80))
        turned = cv2.warpAffine(gray, turn, gray.shape[::-1], None, cv2.INTER_CUBIC, 0, (paper,))
        gray = np.asarray(turned, np.uint8)
    matrix = np.asarray(turn * [scale, scale, 1], float)
    return Upright(gray, max(text_px * scale, _KEPT_TEXT_PX[0]), matrix, (width, height))


def text_height_px(dark: Gray) -> float:
    boxes = piece_boxes(dark)
    widths, heights = sizes(boxes)
    letters = (heights >= 5) & (widths >= 2) & (widths <= 3 * heights) & (heights <= 12 * widths)
    # Hatching, and boxes to write in, would pass for very large type.
    for index in np.flatnonzero(letters & (heights > _KEPT_TEXT_PX[1])):
        x0, y0, x1, y1 = boxes[index]
        letters[index] = _is_like_a_letter(dark[y0:y1, x0:x1])
    if letters.sum() < 3:
        return USUAL_TEXT_PX
    # Syllables fall apart into jamo, so it is the taller pieces that show the size.
    return float(np.percentile(heights[letters], 85, method="lower"))


def _is_like_a_letter(patch: Gray) -> bool:
    """Strokes grow thicker with their type, but the lines of a drawing stay thin."""
    n_edges = np.count_nonzero(np.diff(patch, axis=0)) + np.count_nonzero(np.diff(patch, axis=1))
    return bool(2 * np.count_nonzero(patch) >= _THINNEST_STROKE * len(patch) * n_edges)


def _skew_degrees(dark: Gray) -> float:
    """The angle at which the top edges of letters and rules pile up most sharply."""
    points = cv2.findNonZero(cv2.subtract(dark[1:], dark[:-1])) if len(dark) > 1 else None
    if points is None:
        return 0.0
    points = points.reshape(-1, 2)
    xs, ys = points[:: len(points) // _SKEW_SAMPLES + 1].T.astype(np.float32)

    def sharpness(degrees: float, heights: np.ndarray = ys) -> float:
        rows = heights - xs * np.float32(np.tan(np.radians(degrees)))
        counts = np.bincount((2 * (rows - rows.min())).astype(np.intp))
        return float(np.square(np.convolve(counts, [1, 2, 3, 2, 1])).sum())

    best = 0.0
    for reach, step in ((_MAX_SKEW_DEGREES, 0.2), (0.2, 0.04), (0.04, 0.01)):
        best = max(best + np.arange(-reach, reach + step / 2, step), key=sharpness)
    drift_px = abs(np.tan(np.radians(best))) * max(dark.shape)
    # Words far apart line up at some angle by chance, but that blurs each strip taken alone.
    apart = ys + xs // _STRIP_PX * (len(dark) + _STRIP_PX)
    is_skewed = (
        drift_px > _MIN_DRIFT_PX
        and sharpness(best) > _MIN_SHARPENING * sharpness(0)
        and sharpness(best, apart) > _MIN_SHARPENING_IN_STRIPS * sharpness(0, apart)
    )
    return float(best) if is_skewed else 0.0


def _carry(boxes: NDArray[np.floating], matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) @ matrix[:, :2].T + matrix[:, 2]
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


# MERGED parsers.neural.margins
# What a crop's margin has caught of its neighbours: a caption's foot, or another table's rule.


# In text heights. A crop's margin is 4 pt, however small or large its type.
_MARGIN = 0.62
_USUAL_TEXT_PX = (20, 25)
_CUT_OFF_DEPTH = 0.5
_MIN_RIM_SHARE = 0.7


def within_rims(horizontal: Rules, vertical: Rules, upright: Upright) -> Box:
    """No row fits beyond a long rule that comes close to the edge, if only at one end."""
    y0, y1 = _rims(horizontal, upright, axis=1)
    x0, x1 = _rims(vertical, upright, axis=0)
    return Box(x0, y0, x1, y1)


def _rims(rules: Rules, upright: Upright, axis: int) -> tuple[float, float]:
    reach = upright.gray.shape[axis]
    rules = rules[rules[:, END] - rules[:, START] > _MIN_RIM_SHARE * reach]
    tips = rules[:, [START, AT, END, AT] if axis else [AT, START, AT, END]]
    low, high = upright.to_source(tips)[:, [axis, axis + 2]].T
    size = upright.source_size[axis]
    margin_px = _MARGIN * np.clip(upright.text_px, *_USUAL_TEXT_PX) / upright.scale
    first = rules[(low < margin_px) & (high < size / 2), AT].max(initial=-np.inf)
    last = rules[(high > size - margin_px) & (low > size / 2), AT].min(initial=np.inf)
    return float(first), float(last)


def rules_between(rules: Rules, across: tuple[float, float], along: tuple[float, float]) -> Rules:
    """Those that lie in the range `across`, cut to the range `along`. A rim has some thickness."""
    slack_px = 3
    rules = rules[(rules[:, AT] > across[0] - slack_px) & (rules[:, AT] < across[1] + slack_px)]
    rules[:, [START, END]] = rules[:, [START, END]].clip(along[0] - slack_px, along[1] + slack_px)
    return rules[rules[:, END] - rules[:, START] > 2 * slack_px]


def is_stray(words: NDArray[np.float32], inside: Box, upright: Upright) -> NDArray[np.bool_]:
    """Words beyond a rim, and slivers that the edge of the image cuts off."""
    middles = (words[:, :2] + words[:, 2:]) / 2
    is_beyond = ((middles < inside[:2]) | (middles > inside[2:])).any(axis=1)
    x0, y0, x1, y1 = upright.to_source(words).T
    width, height = upright.source_size
    is_flat = words[:, 3] - words[:, 1] < _CUT_OFF_DEPTH * upright.text_px
    is_slim = words[:, 2] - words[:, 0] < _CUT_OFF_DEPTH * upright.text_px / 2
    at_top_or_bottom, at_side = (y0 <= 1.5) | (y1 >= height - 1.5), (x0 <= 1) | (x1 >= width - 1)
    return np.asarray(is_beyond | (is_flat & at_top_or_bottom) | (is_slim & at_side))


# MERGED parsers.neural.marks
# An image reduced to what its structure depends on: rules, and the boxes of words.


Boxes = NDArray[np.float32]

# In text heights.
_WORD_GAP = 0.36
_JAMO_GAP = 0.1
_SPECK_WEIGHT = 0.18
_LONE_SPECK_SIDE = 0.2


@dataclass(frozen=True, slots=True)
class Marks:
    words: Boxes
    horizontal: Rules
    vertical: Rules
    text_px: float

    def transposed(self) -> Marks:
        return Marks(self.words[:, [1, 0, 3, 2]], self.vertical, self.horizontal, self.text_px)

    def row_extent(self) -> tuple[float, float] | None:
        """From the highest mark to the lowest."""
        ys = np.concatenate(
            [
                self.words[:, 1] - 1,
                self.words[:, 3] + 1,
                self.horizontal[:, AT],
                self.vertical[:, START] + 1,
                self.vertical[:, END] - 1,
            ]
        )
        return (float(ys.min()), float(ys.max())) if len(ys) else None


@dataclass(frozen=True, slots=True)
class Sheet:
    """Everything is in the pixels of `upright`."""

    upright: Upright
    marks: Marks
    strength: Gray
    text_mask: Gray
    """The ink without rules and specks."""
    doubtful_mask: Gray


def survey(gray: Gray) -> Sheet:
    upright = straighten(gray)
    text_px = upright.text_px
    ink = separate_ink(upright.gray, text_px)
    ruling = find_ruling(ink, text_px)

    mask = ruling.text_mask
    joined = closed(grown(mask, 1, _JAMO_GAP * text_px), _WORD_GAP * text_px, 1)
    _cut_along(joined, ruling.horizontal)
    _cut_along(joined.T, ruling.vertical)
    boxes = piece_boxes(joined)
    words = (boxes + np.array([0, 1, 0, -1])).astype(np.float32)
    is_word = np.array([_is_legible(box, ink.strength, mask, text_px) for box in boxes], bool)
    inside = within_rims(ruling.horizontal, ruling.vertical, upright)
    is_word &= ~is_stray(words, inside, upright)
    for x0, y0, x1, y1 in boxes[~is_word].tolist():
        mask[y0:y1, x0:x1] = 0
    xs, ys = (inside.x0, inside.x1), (inside.y0, inside.y1)
    rules = rules_between(ruling.horizontal, ys, xs), rules_between(ruling.vertical, xs, ys)
    marks = Marks(words[is_word], *rules, text_px)
    return Sheet(upright, marks, ink.strength, mask, ruling.doubtful_mask)


def _cut_along(mask: Gray, rules: Rules) -> None:
    for at, start, end in rules[rules[:, KIND] != Kind.SHADE][:, [AT, START, END]].astype(int):
        mask[at, start:end] = 0


def _is_legible(box: NDArray[np.int32], strength: Gray, mask: Gray, text_px: float) -> bool:
    x0, y0, x1, y1 = box.tolist()
    if max(x1 - x0, y1 - y0 - 2) > 2 * _LONE_SPECK_SIDE * text_px:
        return True
    weight = float((strength[y0:y1, x0:x1] * mask[y0:y1, x0:x1]).sum()) / 255
    return weight > _SPECK_WEIGHT * min(text_px, USUAL_TEXT_PX)
