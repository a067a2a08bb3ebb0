"""Separating ink from what it lies on: paper, a cell's fill, and the light that falls on them.

The ground is what a morphological closing leaves, and ink is how much darker a pixel is than its
ground, from 0 to 255. A scan and its clean page go through the same steps, so they stay comparable.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.table import Box

Gray = NDArray[np.uint8]
"""This is an image of one channel. As a mask it holds 0 and 255."""
Floats = NDArray[np.floating[Any]]

DPI = 200
"""A clean page is drawn at this resolution, and a scan is compared with it in its pixels."""
_STROKE_PX = 23
# A shape about as wide as the closing could be ink in one image and ground in the other. So shapes
# between these two widths are found on the clean page, and get a wider closing in both.
_THICK_FROM_PX, _THICK_TO_PX, _THICK_CLOSING_PX = 17, 29, 39
_MIN_THICK_CONTRAST = 40
_DARKEST_GROUND = 40
"""Dividing by anything darker would only magnify noise."""
_WORD_MARGIN_PX = 8
_MIN_BAND_CONTRAST = 10
_ALONG_BAND_PX = 45


def square(side_px: int) -> Gray:
    return np.ones((side_px, side_px), np.uint8)


def dilated(image: NDArray[Any], reach_px: int) -> Gray:
    return cast(Gray, cv2.dilate(image, square(2 * reach_px + 1)))


def blurred(image: Gray, sigma_px: float) -> Gray:
    return cast(Gray, cv2.GaussianBlur(image, (0, 0), sigma_px))


def runs(mask: Gray, width_px: int, height_px: int) -> Gray:
    """Return the parts of the mask into which a bar of this size fits."""
    bar = np.ones((height_px, width_px), np.uint8)
    return cast(Gray, cv2.morphologyEx(mask, cv2.MORPH_OPEN, bar))


def above(image: NDArray[Any], level: float) -> Gray:
    return cast(Gray, cv2.threshold(image, level, 255, cv2.THRESH_BINARY)[1])


def exceeds(image: NDArray[Any], other: NDArray[Any]) -> Gray:
    return cast(Gray, cv2.compare(image, other, cv2.CMP_GT))


def window(box_px: Box) -> tuple[slice, slice]:
    """Return the rows and columns of the pixels that the box touches."""
    x0, y0 = (max(0, math.floor(side)) for side in box_px[:2])
    x1, y1 = (max(0, math.ceil(side)) for side in box_px[2:])
    return slice(y0, y1), slice(x0, x1)


def blobs(mask: Gray) -> list[Box]:
    """Return the box of each patch of the mask, and of each hole in one."""
    outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [Box(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines)]


def mask_of(boxes_px: Iterable[Box], shape: tuple[int, ...]) -> Gray:
    mask = np.zeros(shape, np.uint8)
    for box in boxes_px:
        mask[window(box)] = 255
    return mask


def shrunk(image: Gray, factor: float) -> Gray:
    """Resize without aliasing. Halving first is much quicker than one step of any other ratio."""
    size = [max(1, round(side * factor)) for side in image.shape[::-1]]
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        halved = image.shape[1] // 2, image.shape[0] // 2
        image = cast(Gray, cv2.resize(image, halved, interpolation=cv2.INTER_LINEAR))
    if (ratio := image.shape[1] / size[0]) > 1.2:
        image = cast(Gray, cv2.GaussianBlur(image, (3, 3), 0.4 * ratio))
    return cast(Gray, cv2.resize(image, size, interpolation=cv2.INTER_LINEAR))


def _closed(image: Gray, side_px: int) -> Gray:
    return cast(Gray, cv2.morphologyEx(image, cv2.MORPH_CLOSE, square(side_px)))


def _darkness(image: Gray, ground: Gray) -> Gray:
    return cast(
        Gray, cv2.divide(cv2.subtract(ground, image), cv2.max(ground, _DARKEST_GROUND), scale=255)
    )


def plain_ink(image: Gray, stroke_px: int) -> Gray:
    """Return the ink of an image of which nothing is known: all that is dark and this thin."""
    return _darkness(image, _closed(image, stroke_px))


class Layers(NamedTuple):
    ink: Gray
    ground: Gray


class Separator:
    """Separates a clean page, or a scan in the same place, as the clean page shows it should be."""

    def __init__(self, clean: Gray, words_px: Iterable[Box]) -> None:
        wide = cv2.subtract(_closed(clean, _THICK_TO_PX), _closed(clean, _THICK_FROM_PX))
        self._thick = dilated(above(wide, _MIN_THICK_CONTRAST), 3)
        self._reversed: list[Box] = []
        self._on_bands: list[Box] = []
        """These words have a fill too low to pass for ground, as a highlighter's is."""
        ground = self._ground(clean)
        for box in words_px:
            if not (inside := clean[window(box)]).size:
                continue
            fill = _fill_round(clean, box)
            if int(inside.max()) + int(inside.min()) > 2 * fill:
                self._reversed.append(box)
            elif ground[window(box)].max() > fill + _MIN_BAND_CONTRAST:
                self._on_bands.append(box)
        self.clean = self._layers(clean, ground)

    def _ground(self, image: Gray) -> Gray:
        ground = _closed(image, _STROKE_PX)
        if cv2.hasNonZero(self._thick):
            cv2.copyTo(_closed(image, _THICK_CLOSING_PX), self._thick, ground)
        return ground

    def layers(self, image: Gray) -> Layers:
        return self._layers(image, self._ground(image))

    def _layers(self, image: Gray, ground: Gray) -> Layers:
        for box in self._on_bands:
            around = window(box.grown(_WORD_MARGIN_PX))
            along = np.ones((1, _ALONG_BAND_PX), np.uint8)
            ground[around] = cv2.morphologyEx(blurred(image[around], 0.5), cv2.MORPH_CLOSE, along)
        ink = _darkness(image, ground)
        for box in self._reversed:
            around = window(box.grown(_WORD_MARGIN_PX))
            # Its fill is dark, so the ink is measured against the paper of the page.
            paper = int(ground[window(box.grown(DPI / 2))].max())
            lighter = cv2.morphologyEx(image[around], cv2.MORPH_TOPHAT, square(_STROKE_PX))
            ink[around] = cv2.convertScaleAbs(lighter, alpha=255 / max(paper, _DARKEST_GROUND))
        return Layers(ink, ground)


def _fill_round(clean: Gray, word_px: Box) -> int:
    around = clean[window(word_px.grown(1))]
    rim = np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]])
    return int(np.sort(rim)[len(rim) // 2])
