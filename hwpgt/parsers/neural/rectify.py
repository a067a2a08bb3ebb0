"""Bring an image's rows level and its columns upright, and its text to a usual size.

Seen at a slant, the rows of a sheet fan out from one point, and its columns from another. Each
fan is found as the one along which the edges of the ink pile up most sharply. Skew is the case
in which the point is endlessly far away.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.masks import (
    Gray,
    around,
    closed,
    grown,
    level_at,
    long_runs,
    piece_boxes,
    sampled,
    sizes,
    transposed,
)
from hwpgt.table import Box

# Scaling. Text outside the kept range is scaled to the usual height.
USUAL_TEXT_PX = 23.0
"""The height of a tall letter of 10 pt text at 200 dpi."""
_KEPT_TEXT_PX = (14, 36)
_MAX_ENLARGEMENT = 3.0
_MAX_PIXELS = 16_000_000
# This much is kept of a margin of one tone. Cut in such steps, the same rows are sampled later.
_KEPT_MARGIN_PX, _MARGIN_STEP_PX = 72, 24
# A letter's strokes are at least this share of its height thick.
_THINNEST_STROKE_SHARE = 0.04

# An edge is darker than the pixel before the last by this much.
_EDGE_LEVEL = 30
# Two straight edges along these shares of the image show that it is square, with no search.
_STRAIGHT_ROW_SHARE, _STRAIGHT_COLUMN_SHARE = 0.8, 0.5

# Fans. Rows may slope by 17°, and columns by 7° more.
_MAX_ROW_SLOPE, _MAX_COLUMN_SLOPE = 0.3, 0.12
_MAX_SPREAD = 0.15
"""Lines may be this much further apart at their ends than in their middles."""
_COARSE_POINTS, _FINE_POINTS = 1_200, 5_000
_FINEST_STEP_PX = 0.2
_MAX_SPREAD_STEPS = 80
# Lines are levelled only if they drift this far, and that sharpens their profile by the first
# factor. The profiles of upright strips must keep the second.
_MIN_DRIFT_PX = 1.2
_MIN_SHARPENING = 1.03
_MIN_SHARPENING_IN_STRIPS = 0.97
_STRIP_PX = 250
_MIN_COLUMN_SHARPENING = 1.1
# Columns show in strokes of this length, and in the ends of words on this many lines.
_COLUMN_STROKE_TH = 1.5
_MIN_COLUMN_TH = 6

_MAX_ROUNDS = 24

Matrix = NDArray[np.float64]
_Points = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Upright:
    """An image after rectifying and scaling, and the way between it and the image as given."""

    gray: Gray
    text_px: float
    """The height of a tall letter in `gray`."""
    from_source: Matrix
    """The 3 × 3 homography from the given image to `gray`."""
    source_size: tuple[int, int]
    scale: float = 1.0

    def to_source(self, boxes: NDArray[np.floating]) -> NDArray[np.float64]:
        return carried(boxes, np.linalg.inv(self.from_source).astype(float))

    def to_upright(self, boxes: NDArray[np.floating]) -> NDArray[np.float64]:
        """Undo `to_source`, so that a box around a slanted rectangle shrinks back to it."""
        found = carried(boxes, self.from_source)
        # Each round takes off most of what the slant still adds.
        for _ in range(_MAX_ROUNDS):
            error = boxes - self.to_source(found)
            if np.abs(error).max(initial=0) < 1e-6:
                break
            found += error * self.scale * 0.8
            middles = (found[:, :2] + found[:, 2:]) / 2
            halves = np.maximum(found[:, 2:] - middles, 0.5)
            found = np.hstack([middles - halves, middles + halves])
        return found

    def shown(self, sheet: Gray | None) -> Gray | None:
        """Mask the pixels that show the sheet, if a desk or added corners leave any that do not."""
        if sheet is None:
            if not self.from_source[[0, 1, 2, 2], [1, 0, 0, 1]].any():
                return None
            sheet = np.ones(self.source_size[::-1], np.uint8)
        return _warped(sheet, self.from_source, self.gray.shape[::-1], cv2.INTER_NEAREST, 0)

    def source_boxes(self, boxes: list[Box]) -> list[Box]:
        """Return the boxes in the given image, clipped to it and rounded."""
        moved = self.to_source(np.array(boxes, float).reshape(-1, 4))
        limits = np.tile(self.source_size, 2)
        return [Box(*row) for row in moved.clip(0, limits).round(1).tolist()]


def rectify(gray: Gray) -> Upright:
    source_size = gray.shape[1], gray.shape[0]
    rows, columns = around((gray != gray[0, 0]).view(np.uint8), _KEPT_MARGIN_PX)
    top, left = (side.start - side.start % _MARGIN_STEP_PX for side in (rows, columns))
    gray = np.ascontiguousarray(gray[top : rows.stop, left : columns.stop])
    height, width = gray.shape
    text_px = text_height_px(dark_mask(gray))
    matrix = _squaring(gray, text_px)
    x0, y0, x1, y1 = carried(np.array([[0, 0, width, height]]), matrix)[0]
    scale = 1.0
    if not _KEPT_TEXT_PX[0] <= text_px <= _KEPT_TEXT_PX[1]:
        scale = min(USUAL_TEXT_PX / text_px, _MAX_ENLARGEMENT)
    scale = min(scale, (_MAX_PIXELS / (x1 - x0) / (y1 - y0)) ** 0.5)
    is_square = np.array_equal(matrix, np.eye(3))
    matrix = np.diag([scale, scale, 1]) @ _shift(-x0, -y0) @ matrix

    size = max(round((x1 - x0) * scale), 1), max(round((y1 - y0) * scale), 1)
    result = _resampled(gray, matrix, size, scale, is_square)
    matrix = matrix @ _shift(-left, -top)
    return Upright(result, max(text_px * scale, _KEPT_TEXT_PX[0]), matrix, source_size, scale)


def carried(boxes: NDArray[np.floating], matrix: Matrix) -> NDArray[np.float64]:
    """Return the upright boxes around where the homography takes these."""
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) @ matrix[:, :2].T + matrix[:, 2]
    corners = corners[..., :2] / corners[..., 2:]
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _resampled(
    gray: Gray, matrix: Matrix, size: tuple[int, int], scale: float, is_square: bool
) -> Gray:
    if scale < 1:
        small = np.asarray(
            cv2.resize(
                gray,
                [max(round(scale * side), 1) for side in gray.shape[::-1]],
                interpolation=cv2.INTER_AREA,
            ),
            np.uint8,
        )
        matrix = matrix @ np.diag([*np.divide(gray.shape, small.shape)[::-1], 1])
        gray = small
    if is_square and scale <= 1:
        return gray
    paper = level_at(sampled(gray, 4), 0.6)

    def moved(image: Gray, method: int) -> Gray:
        if is_square:
            return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)
        return _warped(image, matrix, size, method, paper)

    # A cubic keeps thin strokes dark, but the bright halo that it gives them would pass for paper.
    return np.minimum(moved(gray, cv2.INTER_CUBIC), moved(grown(gray, 3, 3), cv2.INTER_NEAREST))


def _warped(image: Gray, matrix: Matrix, size: tuple[int, int], method: int, fill: int) -> Gray:
    # Boxes count from a pixel's corner, and OpenCV from its middle.
    centred = _shift(-0.5, -0.5) @ matrix @ _shift(0.5, 0.5)
    return np.asarray(cv2.warpPerspective(image, centred, size, None, method, 0, (fill,)), np.uint8)


def _shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


# The size of the text


def dark_mask(gray: Gray) -> Gray:
    return np.asarray(cv2.threshold(gray, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1], "u1")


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


# Rows and columns


def _squaring(gray: Gray, text_px: float) -> Matrix:
    """Return the homography that levels the rows and then stands the columns up."""
    if min(gray.shape) < 3:
        return np.eye(3)
    tops = _top_edges(gray)
    rows = np.eye(3) if _is_straight(tops, _STRAIGHT_ROW_SHARE) else _level_rows(tops)
    is_tilted = not np.array_equal(rows, np.eye(3))
    if is_tilted:
        height, width = gray.shape
        x0, y0, x1, y1 = carried(np.array([[0, 0, width, height]]), rows)[0]
        rows = _shift(-x0, -y0) @ rows
        size = round(x1 - x0), round(y1 - y0)
        gray = _warped(gray, rows, size, cv2.INTER_LINEAR, level_at(sampled(gray, 4), 0.6))
    lefts = _top_edges(transposed(gray))
    if _is_straight(lefts, _STRAIGHT_COLUMN_SHARE):
        return rows
    swap = np.eye(3)[[1, 0, 2]]
    return np.asarray(swap @ _level_columns(lefts, text_px, is_tilted) @ swap @ rows)


def _top_edges(gray: Gray) -> Gray:
    """Mask the pixels at which the image turns dark, going down."""
    is_darker = (cv2.subtract(gray[:-2], gray[2:]) > _EDGE_LEVEL).view(np.uint8)
    edges = np.zeros_like(gray)
    edges[3:] = is_darker[1:] > is_darker[:-1]
    return edges


def _is_straight(edges: Gray, share: float) -> bool:
    counts = cv2.reduce(edges, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    long = np.flatnonzero(counts > share * edges.shape[1])
    return len(long) > 1 and bool(long[-1] - long[0] > len(edges) / 4)


def _level_rows(tops: Gray) -> Matrix:
    if not (edges := _Edges.of(tops)):
        return np.eye(3)
    slope, spread = edges.best_fan(_MAX_ROW_SLOPE)
    # Words far apart line up at some angle by accident, but that blurs each strip taken alone.
    if (
        edges.gain(slope, spread) < _MIN_SHARPENING
        or edges.gain(slope, spread, _STRIP_PX) < _MIN_SHARPENING_IN_STRIPS
    ):
        return np.eye(3)
    cos = 1 / np.hypot(1, slope)
    turn = np.array([[cos, slope * cos, 0], [-slope * cos, cos, 0], [spread, 0, 1]])
    return np.asarray(_shift(*edges.centre) @ turn @ _shift(*-edges.centre))


def _level_columns(lefts: Gray, text_px: float, is_tilted: bool) -> Matrix:
    """The image is transposed, so its columns lie along x. Their shear leaves the rows level."""
    near = grown(closed(lefts, 3, 1), 1, 5)
    strokes = lefts & long_runs(near, _COLUMN_STROKE_TH * text_px)
    if is_tilted and lefts.shape[1] > _MIN_COLUMN_TH * text_px:
        words = closed(near, 1, text_px)
        strokes[1:] |= words[1:] ^ words[:-1]
    elif np.count_nonzero(strokes) < lefts.shape[1] / 2:
        return np.eye(3)
    if not (edges := _Edges.of(strokes)):
        return np.eye(3)
    slope, spread = edges.best_fan(_MAX_COLUMN_SLOPE)
    if edges.gain(slope, spread) < _MIN_COLUMN_SHARPENING:
        return np.eye(3)
    shear = np.array([[1, 0, 0], [-slope, 1, 0], [spread, 0, 1]])
    return np.asarray(_shift(*edges.centre) @ shear @ _shift(*-edges.centre))


@dataclass(frozen=True, slots=True)
class _Edges:
    """Points on edges that run roughly along x, counted from their centre.

    A fan is a slope and a spread, and puts a point on the line (y − slope·x) / (1 + spread·x).
    """

    xs: _Points
    ys: _Points
    centre: NDArray[np.float64]
    max_spread: float

    @classmethod
    def of(cls, mask: Gray) -> _Edges | None:
        found = cv2.findNonZero(mask)
        if found is None:
            return None
        points = found.reshape(-1, 2)
        points = points[:: len(points) // _FINE_POINTS + 1]
        centre = points.mean(axis=0).round()
        xs, ys = (points - centre).T.astype(np.float32)
        # Bounded by the whole image, so that none of it can come near the horizon.
        return cls(xs, ys, centre, 2 * _MAX_SPREAD / max(mask.shape))

    def gain(self, slope: float, spread: float, strip_px: float = 0) -> float:
        """Return how many times sharper the profile is along this fan than along x."""
        fan, level = self._sharpness(np.array([slope, 0]), np.array([spread, 0]), 1, strip_px)
        return float(fan / level)

    def best_fan(self, max_slope: float) -> tuple[float, float]:
        """Search from coarse to fine, in steps that move the outermost point by `step_px`."""
        reach_px = max(float(np.abs(self.xs).max()), 1)
        corner_px2 = reach_px * max(float(np.abs(self.ys).max()), 1)
        step_px = max(reach_px / 160, 1.5)

        def best(slopes: np.ndarray, spreads: np.ndarray, edges: _Edges) -> tuple[float, float]:
            slopes, spreads = (grid.ravel() for grid in np.meshgrid(slopes, spreads))
            spreads = spreads.clip(-self.max_spread, self.max_spread)
            at = edges._sharpness(slopes - pivot * spreads, spreads, max(step_px, 1)).argmax()
            return float(slopes[at]), float(spreads[at])

        def steps(n_steps: float, per_px: float) -> np.ndarray:
            # Nearest first, so that a tie moves nothing.
            counts = sorted(range(-int(n_steps), int(n_steps) + 1), key=abs)
            return np.asarray(np.array(counts) * step_px / per_px)

        few, pivot = self._thinned(), 0.0
        slope, _ = best(steps(max_slope * reach_px / step_px, reach_px), np.zeros(1), few)
        # That is the slope of the strongest line, which must stay put as the others fan out.
        lines = (self.ys - slope * self.xs) / step_px * 2
        profile = np.bincount((lines - lines.min()).astype(np.intp))
        peak = np.convolve(profile, [1, 2, 1])[1:-1].argmax()
        pivot = float(peak + lines.min()) * step_px / 2
        corner_px2 += reach_px * abs(pivot)
        n_spreads = min(self.max_spread * corner_px2 / step_px + 1, _MAX_SPREAD_STEPS)
        slope, spread = best(slope + steps(2, reach_px), steps(n_spreads, corner_px2), few)
        while step_px > _FINEST_STEP_PX:
            slope, spread = best(slope + steps(1, reach_px), spread + steps(1, corner_px2), self)
            step_px *= 0.55
        fan = slope - pivot * spread, spread
        # Plain skew is far commoner, so a fan has to be clearly better.
        step_px = _FINEST_STEP_PX
        skew, _ = best(slope + steps(6, reach_px), np.zeros(1), self)
        if self.gain(*fan) >= _MIN_SHARPENING * self.gain(skew, 0):
            return fan
        return (skew if abs(skew) * reach_px > _MIN_DRIFT_PX / 2 else 0), 0

    def _thinned(self) -> _Edges:
        step = len(self.xs) // _COARSE_POINTS + 1
        return _Edges(self.xs[::step], self.ys[::step], self.centre, self.max_spread)

    def _sharpness(
        self, slopes: np.ndarray, spreads: np.ndarray, bin_px: float, strip_px: float = 0
    ) -> NDArray[np.float64]:
        """Sum the squares of each fan's profile. With `strip_px`, each strip has its own."""
        xs, slopes, spreads = self.xs, slopes[:, None].astype("f4"), spreads[:, None].astype("f4")
        lines = (self.ys - slopes * xs) / (1 + spreads * xs)
        lines -= lines.min()
        if strip_px:
            lines += (xs - xs.min()) // strip_px * (np.ceil(lines.max()) + 4 * bin_px)
        bins = (lines * np.float32(2 / bin_px)).astype(np.intp) + 2
        n_bins = int(bins.max()) + 3
        bins += n_bins * np.arange(len(bins))[:, None]
        counts = np.bincount(bins.ravel(), minlength=n_bins * len(bins)).astype(np.float32)
        profiles = cv2.filter2D(counts.reshape(-1, n_bins), -1, np.array([[1, 2, 3, 2, 1]], "f4"))
        return np.asarray(np.einsum("ij,ij->i", profiles, profiles), float)
