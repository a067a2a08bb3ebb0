"""OpenCV's morphology and connected components, in the forms that the other steps use."""

import cv2
import numpy as np
from numpy.typing import NDArray

Gray = NDArray[np.uint8]
"""A gray image, or a mask of 0 and 1."""
PixelBoxes = NDArray[np.int32]
"""Each row is a box of whole pixels: x0, y0, x1 and y1."""


def piece_boxes(mask: Gray) -> PixelBoxes:
    """Return the box of each connected piece. Tracing outlines is far quicker than labelling."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return np.zeros((0, 4), np.int32)
    points = np.concatenate(outlines).reshape(-1, 2)
    ends = np.cumsum(np.fromiter(map(len, outlines), np.intp))
    starts = np.concatenate([[0], ends[:-1]])
    following = np.concatenate([points[1:], points[:1]])
    following[ends - 1] = points[starts]
    # The outline of a hole runs the other way round, which changes the sign of its area.
    areas = np.add.reduceat(points[:, 0] * (following[:, 1] - points[:, 1]), starts) + (
        np.add.reduceat(following[:, 0] * (following[:, 1] - points[:, 1]), starts)
    )
    lows, highs = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    return np.hstack([lows, highs + 1])[areas <= 0].astype(np.int32)


def sizes(boxes: PixelBoxes) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the widths and the heights of the boxes."""
    return boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]


def counts_in(mask: Gray, boxes: PixelBoxes) -> NDArray[np.int32]:
    """Count the mask's pixels in each box."""
    sums = cv2.integral(mask)
    x0, y0, x1, y1 = boxes.T
    return np.asarray(sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0], np.int32)


def level_at(image: Gray, share: float, mask: Gray | None = None) -> int:
    """Return the level that this share of the pixels do not pass, as a quicker percentile."""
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


def above(image: Gray, level: float) -> Gray:
    return (image > int(level)).view(np.uint8)


def transposed(image: Gray) -> Gray:
    return np.asarray(cv2.transpose(image), np.uint8)


def _morph(image: Gray, operation: int, width_px: float, height_px: float) -> Gray:
    # An even kernel would shift the image by a pixel.
    kernel = np.ones((int(height_px) | 1, int(width_px) | 1), np.uint8)
    return np.asarray(cv2.morphologyEx(image, operation, kernel), np.uint8)
