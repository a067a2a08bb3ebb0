"""Turn an image upright, and bring its text to a size that the later steps expect."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.masks import piece_boxes, sizes
from hwpgt.table import Box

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
