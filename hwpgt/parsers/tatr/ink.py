"""An image's text and rules, told apart, whatever the colour of the cells."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

Pixels = NDArray[Any]

INK_CONTRAST = 48
USUAL_GLYPH_PX = 24
SMALLEST_GLYPH_PX = 6
LARGEST_GLYPH_PX = 120
# In glyph heights. No stroke of a character is as long as a rule, or as thin for its length.
BACKGROUND_WINDOW = 2.0
SHORTEST_HORIZONTAL_RULE = 3.0
SHORTEST_VERTICAL_RULE = 1.6
THICKEST_DOT = 0.16
LONGEST_DOT = 0.6
WIDEST_DOT_GAP = 0.3


@dataclass(frozen=True)
class Ink:
    grey: Pixels
    text: Pixels
    """How far each pixel of text is from its background, from 0 to 255; 0 elsewhere."""
    horizontal_rules: Pixels
    vertical_rules: Pixels
    glyph_px: int
    """The height of a usual character."""


def find_ink(image: Image) -> Ink:
    grey = np.asarray(image.convert("L"))
    contrast = _contrast(grey, USUAL_GLYPH_PX)
    glyph_px = _glyph_height(contrast > INK_CONTRAST)
    if glyph_px > 1.5 * USUAL_GLYPH_PX:
        contrast = _contrast(grey, glyph_px)
    marks = (contrast > INK_CONTRAST).astype(np.uint8)
    horizontal = _runs(marks, SHORTEST_HORIZONTAL_RULE * glyph_px)
    vertical = _runs(marks.T, SHORTEST_VERTICAL_RULE * glyph_px).T
    marks[_widened(horizontal | vertical)] = 0
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(marks)
    extents = sizes[:, [cv2.CC_STAT_HEIGHT, cv2.CC_STAT_WIDTH]] / glyph_px
    thin = (extents <= THICKEST_DOT) & (extents[:, ::-1] <= LONGEST_DOT)
    flat, upright = (shape[np.asarray(labels, np.int32)] for shape in thin.T)
    horizontal |= _dotted(marks & flat, glyph_px, SHORTEST_HORIZONTAL_RULE)
    vertical |= _dotted((marks & upright).T, glyph_px, SHORTEST_VERTICAL_RULE).T
    rules = _widened(horizontal | vertical)
    marks[rules] = 0
    # The pale edges of strokes help the reader, so they are kept.
    text = contrast * (_widened(marks) & ~rules)
    return Ink(grey, text, horizontal > 0, vertical > 0, glyph_px)


def runs_of(flags: Pixels) -> list[tuple[int, int]]:
    """The half-open ranges in which a row of flags is set."""
    steps = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(steps[::2], steps[1::2], strict=True))


def inked_rows(pixels: Pixels) -> list[tuple[int, int]]:
    return runs_of(np.asarray(pixels.any(axis=1)))


def _contrast(grey: Pixels, glyph_px: int) -> Pixels:
    reach = round(BACKGROUND_WINDOW * glyph_px / 2)
    # OpenCV would repeat the outermost pixels, and so take a rule at the edge for background.
    background = cv2.medianBlur(np.pad(grey, reach, "reflect"), 2 * reach + 1)
    return cv2.absdiff(grey, background[reach:-reach, reach:-reach])


def _glyph_height(marks: Pixels) -> int:
    _, _, sizes, _ = cv2.connectedComponentsWithStats(marks.astype(np.uint8))
    heights, widths = sizes[1:, cv2.CC_STAT_HEIGHT], sizes[1:, cv2.CC_STAT_WIDTH]
    glyphs = (heights >= SMALLEST_GLYPH_PX) & (heights <= LARGEST_GLYPH_PX) & (widths < 2 * heights)
    # A Hangul syllable falls into several parts, of which only the tallest show its height.
    return round(np.percentile(heights[glyphs], 85)) if glyphs.any() else USUAL_GLYPH_PX


def _along_rows(marks: Pixels, operation: int, length_px: float) -> Pixels:
    kernel = np.ones((1, round(length_px) | 1), np.uint8)
    return cv2.morphologyEx(np.ascontiguousarray(marks), operation, kernel)


def _runs(marks: Pixels, shortest_px: float) -> Pixels:
    return _along_rows(marks, cv2.MORPH_OPEN, shortest_px)


def _dotted(dots: Pixels, glyph_px: int, shortest: float) -> Pixels:
    joined = _along_rows(dots, cv2.MORPH_CLOSE, WIDEST_DOT_GAP * glyph_px + 1)
    return _runs(joined, shortest * glyph_px)


def _widened(marks: Pixels) -> Pixels:
    return cv2.dilate(np.ascontiguousarray(marks), np.ones((3, 3), np.uint8)) > 0
