"""OpenCV's morphology and connected components, on masks of 0 and 1."""

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.line_image import Gray


def piece_boxes(mask: Gray) -> NDArray[np.int32]:
    """The box of each connected piece. Tracing outlines is many times quicker than labelling."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    # The outline of a hole runs the other way round.
    outer = [cv2.boundingRect(line) for line in outlines if cv2.contourArea(line, True) <= 0]
    boxes = np.array(outer, np.int32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def sizes(boxes: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]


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
