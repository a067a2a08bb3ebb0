"""Whether text shows in the pixels."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.table import Box
from hwpgt.truth.colors import MIN_LEGIBLE_CONTRAST, Rgb

Pixels = NDArray[np.uint8]
"""Height by width by RGB."""

# A hairline is spread over two pixels, and reaches only part of its colour.
MIN_INK_CONTRAST = 16
RING_GAP_PX = 2
MAX_STRAY_INK_SHARE = 0.02

# Sixteen points round the unit square.
_STEPS = np.linspace(0, 1, 5)[:-1]
_RING_X = np.concatenate([_STEPS, np.ones(4), 1 - _STEPS, np.zeros(4)])
_RING_Y = np.roll(_RING_X, 4)
# In a tight cell neighbours and rules take up half the ring, so the background is not the median
# point by distance from the text's colour, but one a little further.
_BACKGROUND_RANK = 10


class GlyphInk(NamedTuple):
    background: Rgb
    color_contrast: int
    """Between the glyph's colour and its background."""
    ink_contrast: int
    """How far any pixel in the glyph's box goes from the background towards that colour."""


def glyph_ink(
    pixels: Pixels, boxes_px: NDArray[np.float64], colors: Sequence[Rgb]
) -> list[GlyphInk]:
    if not len(colors):
        return []
    height, width, _ = pixels.shape
    around = boxes_px + np.array([-1, -1, 1, 1]) * RING_GAP_PX
    xs = around[:, :1] + (around[:, 2:3] - around[:, :1]) * _RING_X
    ys = around[:, 1:2] + (around[:, 3:4] - around[:, 1:2]) * _RING_Y
    ring = pixels[ys.clip(0, height - 1).astype(int), xs.clip(0, width - 1).astype(int)]
    ink = np.array(colors, np.int16)
    distance = np.abs(ring - ink[:, None]).max(axis=2)
    chosen = np.argsort(distance, axis=1, kind="stable")[:, _BACKGROUND_RANK]
    backgrounds = ring[np.arange(len(ring)), chosen].astype(np.int16)
    towards = ink - backgrounds
    channels = np.abs(towards).argmax(axis=1)
    found = []
    for (x0, y0, x1, y1), background, step, channel in zip(
        whole_pixels(boxes_px, width, height),
        backgrounds.tolist(),
        towards.tolist(),
        channels.tolist(),
        strict=True,
    ):
        patch = pixels[y0:y1, x0:x1, channel]
        extreme = patch.max() if step[channel] > 0 else patch.min()
        reached = (int(extreme) - background[channel]) * (1 if step[channel] > 0 else -1)
        found.append(GlyphInk(tuple(background), abs(step[channel]), reached))
    return found


def shows_ink(pixels: Pixels, box_px: Box, background: Rgb, others_px: Iterable[Box]) -> bool:
    """Whether the box holds ink that does not belong to the other things near it."""
    height, width, _ = pixels.shape
    x0, y0, x1, y1 = whole_pixels(np.array([box_px]), width, height)[0]
    ink = np.abs(pixels[y0:y1, x0:x1] - np.array(background)).max(axis=2) >= MIN_LEGIBLE_CONTRAST
    if not ink.any():
        return False
    others = np.array([other.grown(RING_GAP_PX) for other in others_px]).reshape(-1, 4)
    for left, top, right, bottom in np.rint(others - [x0, y0, x0, y0]).clip(0).astype(int):
        ink[top:bottom, left:right] = False
    return bool(ink.mean() > MAX_STRAY_INK_SHARE)


def whole_pixels(boxes_px: NDArray[np.float64], width: int, height: int) -> list[list[int]]:
    """At least one pixel each, inside the image."""
    starts = np.floor(boxes_px[:, :2]).clip(0, [width - 1, height - 1])
    ends = np.maximum(np.ceil(boxes_px[:, 2:]), starts + 1)
    whole: list[list[int]] = np.hstack([starts, ends]).astype(int).tolist()
    return whole
