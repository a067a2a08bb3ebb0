"""OpenCV's morphology and connected components, in the forms that the other steps use."""

import re
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

Gray = NDArray[np.uint8]
"""A gray image, or a mask of 0 and 1."""
PixelBoxes = NDArray[np.int32]
"""Each row is a box of whole pixels: x0, y0, x1 and y1."""


def piece_boxes(mask: Gray) -> PixelBoxes:
    """Return the box of each connected piece. Tracing outlines is far quicker than labelling."""
    # Blank rows take as long to scan as any, and one is enough to part two bands.
    is_inked = np.asarray(mask.any(axis=1))
    is_inked[1:] |= is_inked[:-1]
    (rows,) = is_inked.nonzero()
    if not len(rows):
        return np.zeros((0, 4), np.int32)
    outlines, _ = cv2.findContours(mask[rows], cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    points = np.concatenate(outlines).reshape(-1, 2)
    ends = np.cumsum(np.fromiter(map(len, outlines), np.intp))
    starts = np.concatenate([[0], ends[:-1]])
    following = np.concatenate([points[1:], points[:1]])
    following[ends - 1] = points[starts]
    # The outline of a hole runs the other way round, which changes the sign of its area.
    strips = (following[:, 0] + points[:, 0]) * (following[:, 1] - points[:, 1])
    corners = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    boxes = np.hstack(corners)[np.add.reduceat(strips, starts) <= 0]
    boxes[:, 1::2] = rows[boxes[:, 1::2]]
    boxes[:, 2:] += 1
    return np.asarray(boxes, np.int32)


def sizes(boxes: PixelBoxes) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the widths and the heights of the boxes."""
    return boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]


def spans(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Return where each run of true flags starts and ends, quicker than NumPy does for a few."""
    return [run.span() for run in re.finditer(b"\x01+", flags.tobytes())]


def counts_in(mask: Gray, boxes: PixelBoxes) -> NDArray[np.int32]:
    """Count the mask's pixels in each box."""
    if not len(rows := np.flatnonzero(mask.any(axis=1))):
        return np.zeros(len(boxes), np.int32)
    sums = cv2.integral(mask[rows])
    (x0, x1), (y0, y1) = boxes.T[::2], np.searchsorted(rows, boxes.T[1::2])
    return np.asarray(sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0], np.int32)


def level_at(image: Gray, share: float, mask: Gray | None = None) -> int:
    """Return the level that this share of the pixels do not pass, as a quicker percentile."""
    # A histogram is slowest where nearly all pixels are alike.
    if mask is None and cv2.countNonZero(image) < (1 - share) * image.size:
        return 0
    counts = np.cumsum(cv2.calcHist([image], [0], mask, [256], [0, 256]), dtype=float)
    return int(np.searchsorted(counts, share * counts[-1]))


def sampled(image: NDArray[np.uint8], step: int) -> NDArray[np.uint8]:
    """Take about every `step`th pixel each way, several times quicker than a slice is copied."""
    size = [-(-side // step) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST), np.uint8)


def long_runs(mask: Gray, length_px: float, gap_px: float = 0) -> Gray:
    """Mask the runs along x of this length, bridging such gaps. Most rows have none to look at."""
    runs = np.zeros_like(mask)
    if gap_px:
        counts = cv2.reduce(mask, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        if len(rows := np.flatnonzero(counts > length_px / gap_px)):
            runs[rows] = opened(closed(mask[rows], gap_px, 1), length_px, 1)
        return runs
    # A run of 23 pixels covers two whole blocks of 8.
    blocks = np.packbits(mask, axis=1) == 255
    blocks = blocks[:, 1:] & blocks[:, :-1]
    if len(rows := np.flatnonzero(blocks.any(axis=1) | (length_px < 23))):
        runs[rows] = opened(mask[rows], length_px, 1)
    return runs


def opened(image: Gray, width_px: float, height_px: float) -> Gray:
    return _morph(image, cv2.MORPH_OPEN, width_px, height_px)


def closed(image: Gray, width_px: float, height_px: float) -> Gray:
    return _morph(image, cv2.MORPH_CLOSE, width_px, height_px)


def grown(image: Gray, width_px: float, height_px: float) -> Gray:
    return _morph(image, cv2.MORPH_DILATE, width_px, height_px)


def shrunk(image: Gray, width_px: float, height_px: float) -> Gray:
    return _morph(image, cv2.MORPH_ERODE, width_px, height_px)


def around(mask: Gray, margin_px: int) -> tuple[slice, slice]:
    """Return the rows and the columns that hold all of a mask, with this margin."""
    x, y, width, height = cv2.boundingRect(mask)
    rows = slice(max(y - margin_px, 0), y + height + margin_px)
    return rows, slice(max(x - margin_px, 0), x + width + margin_px)


def above(image: Gray, level: float) -> Gray:
    return (image > int(level)).view(np.uint8)


def transposed(image: Gray) -> Gray:
    return np.asarray(cv2.transpose(image), np.uint8)


def _morph(image: Gray, operation: int, width_px: float, height_px: float) -> Gray:
    # An even kernel would shift the image by a pixel.
    kernel = _block(int(height_px) | 1, int(width_px) | 1)
    return np.asarray(cv2.morphologyEx(image, operation, kernel), np.uint8)


@lru_cache(maxsize=64)
def _block(height_px: int, width_px: int) -> Gray:
    return np.ones((height_px, width_px), np.uint8)
