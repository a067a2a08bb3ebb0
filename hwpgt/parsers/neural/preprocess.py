"""Reduce an image to its primitives: its rules, and the boxes of its words.

1. Turn the image upright, and scale its text to a size that the later steps expect.
2. Find the rules, with `rules.py`, and join the rest of the ink into words.
3. Drop specks, and what the margin has caught of a caption or of another table.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.rules import (
    AT,
    END,
    KIND,
    START,
    Gray,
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

# Scaling. Text outside the kept range is scaled to the usual height.
USUAL_TEXT_PX = 23.0
"""The height of a tall letter of 10 pt text at 200 dpi."""
_KEPT_TEXT_PX = (14, 36)
_MAX_ENLARGEMENT = 3.0
_MAX_PIXELS = 16_000_000
# A letter's strokes are at least this share of its height thick.
_THINNEST_STROKE_SHARE = 0.04

# Skew.
_MAX_SKEW_DEGREES = 5.0
_SKEW_SAMPLES = 6_000
# An image is turned only if its lines drift this far, and turning sharpens the profile of its
# rows by the first factor. The profiles of upright strips must keep the second.
_MIN_DRIFT_PX = 1.2
_MIN_SHARPENING = 1.03
_MIN_SHARPENING_IN_STRIPS = 0.97
_STRIP_PX = 250

# Words. Ink is joined across gaps up to these, sideways and up and down.
_WORD_GAP_TH = 0.36
_JAMO_GAP_TH = 0.1
# A speck is at most twice this wide, and has no more ink than a one-pixel line of this length.
_LONE_SPECK_SIDE_TH = 0.2
_SPECK_INK_TH = 0.18

# Margins. A crop's margin is 4 pt whatever its type, so the text height is held to a range.
_MARGIN_TH = 0.62
_MARGIN_TEXT_PX = (20, 25)
# A border runs along at least this share of the image.
_MIN_BORDER_SHARE = 0.7
# A word at the image's edge that is flatter than this has been cut off.
_CUT_OFF_DEPTH_TH = 0.5

Boxes = NDArray[np.float32]
"""Each row is a box: x0, y0, x1 and y1."""


@dataclass(frozen=True, slots=True)
class Upright:
    """An image after turning and scaling, and the way between it and the image as given."""

    gray: Gray
    text_px: float
    """The height of a tall letter in `gray`."""
    from_source: NDArray[np.float64]
    """The 2 × 3 affine matrix from the given image to `gray`."""
    source_size: tuple[int, int]

    @property
    def scale(self) -> float:
        return float(np.hypot(*self.from_source[0, :2]))

    def to_source(self, boxes: NDArray[np.floating]) -> NDArray[np.float64]:
        return _transformed(boxes, np.asarray(cv2.invertAffineTransform(self.from_source), float))

    def to_upright(self, boxes: NDArray[np.floating]) -> NDArray[np.float64]:
        """Undo `to_source`, so that a box around a tilted rectangle shrinks back to it."""
        (cos, sin), _ = np.abs(self.from_source[:, :2])
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ self.from_source[:, :2].T
        centres += self.from_source[:, 2]
        untilt = np.array([[cos, -sin], [-sin, cos]]) * (cos**2 + sin**2) / (cos**2 - sin**2)
        halves = np.maximum((boxes[:, 2:] - boxes[:, :2]) / 2 @ untilt, 0.5)
        return np.asarray(np.hstack([centres - halves, centres + halves]), float)

    def source_boxes(self, boxes: list[Box]) -> list[Box]:
        """Return the boxes in the given image, clipped to it and rounded."""
        moved = self.to_source(np.array(boxes, float).reshape(-1, 4))
        limits = np.tile(self.source_size, 2)
        return [Box(*row) for row in moved.clip(0, limits).round(1).tolist()]


@dataclass(frozen=True, slots=True)
class Primitives:
    """All that a table's structure is inferred from: the boxes of words, and the rules."""

    words: Boxes
    horizontal: Rules
    vertical: Rules
    text_px: float
    texts: tuple[str, ...] = ()
    """What is written in each word box. A page's words are not read, so it has none."""

    def transposed(self) -> Primitives:
        words = self.words[:, [1, 0, 3, 2]]
        return Primitives(words, self.vertical, self.horizontal, self.text_px, self.texts)

    def row_extent(self) -> tuple[float, float] | None:
        """Return the top of the highest primitive and the bottom of the lowest, if any."""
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
class Preprocessed:
    """What the later steps need of an image, all in the pixels of `upright`."""

    upright: Upright
    primitives: Primitives
    strength: Gray
    """How much darker than its paper each pixel is."""
    text_mask: Gray
    """The ink without rules and specks."""
    doubtful_mask: Gray
    """The short upright rules, which may be parts of letters."""


def preprocess(gray: Gray) -> Preprocessed:
    upright = _straighten(gray)
    text_px = upright.text_px
    ink = separate_ink(upright.gray, text_px)
    ruling = find_ruling(ink, text_px)

    mask = ruling.text_mask
    joined = closed(grown(mask, 1, _JAMO_GAP_TH * text_px), _WORD_GAP_TH * text_px, 1)
    _cut_along(joined, ruling.horizontal)
    _cut_along(joined.T, ruling.vertical)
    boxes = piece_boxes(joined)
    words = (boxes + np.array([0, 1, 0, -1])).astype(np.float32)
    is_word = np.array([_is_legible(box, ink.strength, mask, text_px) for box in boxes], bool)
    inside = _within_borders(ruling.horizontal, ruling.vertical, upright)
    is_word &= ~_is_stray(words, inside, upright)
    for x0, y0, x1, y1 in boxes[~is_word].tolist():
        mask[y0:y1, x0:x1] = 0
    xs, ys = (inside.x0, inside.x1), (inside.y0, inside.y1)
    rules = _rules_between(ruling.horizontal, ys, xs), _rules_between(ruling.vertical, xs, ys)
    primitives = Primitives(words[is_word], *rules, text_px)
    return Preprocessed(upright, primitives, ink.strength, mask, ruling.doubtful_mask)


# Turning and scaling


def _straighten(gray: Gray) -> Upright:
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
    """Estimate the height of a tall letter from a mask of the ink."""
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
    return bool(2 * np.count_nonzero(patch) >= _THINNEST_STROKE_SHARE * len(patch) * n_edges)


def _skew_degrees(dark: Gray) -> float:
    """Find the angle at which the top edges of letters and rules pile up most sharply."""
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
    # Words far apart line up at some angle by accident, but that blurs each strip taken alone.
    apart = ys + xs // _STRIP_PX * (len(dark) + _STRIP_PX)
    is_skewed = (
        drift_px > _MIN_DRIFT_PX
        and sharpness(best) > _MIN_SHARPENING * sharpness(0)
        and sharpness(best, apart) > _MIN_SHARPENING_IN_STRIPS * sharpness(0, apart)
    )
    return float(best) if is_skewed else 0.0


def _transformed(boxes: NDArray[np.floating], matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) @ matrix[:, :2].T + matrix[:, 2]
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


# Words


def _cut_along(mask: Gray, rules: Rules) -> None:
    """Clear the mask along each drawn rule, so that no word runs across one."""
    for at, start, end in rules[rules[:, KIND] != Kind.SHADE][:, [AT, START, END]].astype(int):
        mask[at, start:end] = 0


def _is_legible(box: NDArray[np.int32], strength: Gray, mask: Gray, text_px: float) -> bool:
    """Tell whether a piece is too large or too dark to be a speck."""
    x0, y0, x1, y1 = box.tolist()
    if max(x1 - x0, y1 - y0 - 2) > 2 * _LONE_SPECK_SIDE_TH * text_px:
        return True
    weight = float((strength[y0:y1, x0:x1] * mask[y0:y1, x0:x1]).sum()) / 255
    return weight > _SPECK_INK_TH * min(text_px, USUAL_TEXT_PX)


# Margins


def _within_borders(horizontal: Rules, vertical: Rules, upright: Upright) -> Box:
    """Return the box inside the table's borders, which is endless where there is none.

    A border is a long rule that comes so close to the image's edge, if only at one end, that no row
    fits beyond it.
    """
    y0, y1 = _borders(horizontal, upright, axis=1)
    x0, x1 = _borders(vertical, upright, axis=0)
    return Box(x0, y0, x1, y1)


def _borders(rules: Rules, upright: Upright, axis: int) -> tuple[float, float]:
    reach = upright.gray.shape[axis]
    rules = rules[rules[:, END] - rules[:, START] > _MIN_BORDER_SHARE * reach]
    tips = rules[:, [START, AT, END, AT] if axis else [AT, START, AT, END]]
    low, high = upright.to_source(tips)[:, [axis, axis + 2]].T
    size = upright.source_size[axis]
    margin_px = _MARGIN_TH * np.clip(upright.text_px, *_MARGIN_TEXT_PX) / upright.scale
    first = rules[(low < margin_px) & (high < size / 2), AT].max(initial=-np.inf)
    last = rules[(high > size - margin_px) & (low > size / 2), AT].min(initial=np.inf)
    return float(first), float(last)


def _rules_between(rules: Rules, across: tuple[float, float], along: tuple[float, float]) -> Rules:
    """Keep the rules that lie in the range `across`, and cut them to the range `along`."""
    slack_px = 3
    rules = rules[(rules[:, AT] > across[0] - slack_px) & (rules[:, AT] < across[1] + slack_px)]
    rules[:, [START, END]] = rules[:, [START, END]].clip(along[0] - slack_px, along[1] + slack_px)
    return rules[rules[:, END] - rules[:, START] > 2 * slack_px]


def _is_stray(words: NDArray[np.float32], inside: Box, upright: Upright) -> NDArray[np.bool_]:
    """Tell which words lie beyond a border, or are slivers that the image's edge cuts off."""
    middles = (words[:, :2] + words[:, 2:]) / 2
    is_beyond = ((middles < inside[:2]) | (middles > inside[2:])).any(axis=1)
    x0, y0, x1, y1 = upright.to_source(words).T
    width, height = upright.source_size
    is_flat = words[:, 3] - words[:, 1] < _CUT_OFF_DEPTH_TH * upright.text_px
    is_slim = words[:, 2] - words[:, 0] < _CUT_OFF_DEPTH_TH * upright.text_px / 2
    at_top_or_bottom, at_side = (y0 <= 1.5) | (y1 >= height - 1.5), (x0 <= 1) | (x1 >= width - 1)
    return np.asarray(is_beyond | (is_flat & at_top_or_bottom) | (is_slim & at_side))
