"""Whether text shows in the pixels.

On a clean page, `glyph_ink` measures each glyph against the background round it. On a degraded
page contrast alone cannot say: noise has contrast, and `1.5` without its point is still mostly ink.
So `words_without_ink` compares each word with the clean page, one blob of ink at a time.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import chain
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.pdf.colors import MIN_LEGIBLE_CONTRAST, Rgb
from hwpgt.pdf.document import Pixels
from hwpgt.table import Box, Word

# Clean pages:
# A hairline is spread over two pixels, and reaches only part of its colour.
MIN_INK_CONTRAST = 16
RING_GAP_PX = 2
GROUND_REACH_PX = 6
MAX_STRAY_INK_SHARE = 0.02
# Sixteen points round the unit square.
_STEPS = np.linspace(0, 1, 5)[:-1]
_RING_X = np.concatenate([_STEPS, np.ones(4), 1 - _STEPS, np.zeros(4)])
_RING_Y = np.roll(_RING_X, 4)
# In a tight cell neighbours and rules take up half the ring, so the background is not the median
# point by distance from the text's colour, but one a little further.
_BACKGROUND_RANK = 10
# Sixteen points inside the unit square, no two of them level or plumb.
_PROBE_X = (np.arange(16) + 0.5) / 16
_PROBE_Y = _PROBE_X[np.arange(16) * 5 % 16]

# Degraded pages:
MIN_BLOB_CONTRAST = 20
MIN_BLOB_SIGMAS = 3.0
MIN_SHARE_OF_CONTRAST = 0.25
"""A blob keeps this much of its contrast, beside the strongest ink of its word."""
MIN_LIKENESS = 0.7
"""Likeness is the correlation of a word's degraded pixels with its clean ones."""
# A dash is a pixel or two thick, so the least shift of it costs much of its likeness.
MIN_LIKENESS_OF_SIGNS = 0.5
# Anything smaller is the tip of a stroke that anti-aliasing has cut off.
MIN_BLOB_PX = 4
_ABOVE_AND_BELOW = np.ones((3, 1), np.uint8)


# --- Clean pages


class GlyphInk(NamedTuple):
    background: Rgb
    color_contrast: int
    """This is the contrast between the glyph's colour and its background."""
    has_ink: bool
    """Some pixel in the glyph's box goes far enough from the background towards that colour."""


def glyph_ink(
    pixels: Pixels, boxes_px: NDArray[np.float64], colors: Sequence[Rgb]
) -> list[GlyphInk]:
    if not len(colors):
        return []
    height, width, _ = pixels.shape
    around = boxes_px + np.array([-1, -1, 1, 1]) * RING_GAP_PX
    ring = _sampled(pixels, around, _RING_X, _RING_Y)
    ink = np.fromiter(chain.from_iterable(colors), np.int16).reshape(-1, 3)
    distance = reduce(np.maximum, np.abs(ring - ink[:, None]).transpose(2, 0, 1))
    chosen = np.argsort(distance, axis=1, kind="stable")[:, _BACKGROUND_RANK]
    each = np.arange(len(ring))
    backgrounds = ring[each, chosen].astype(np.int16)
    towards = ink - backgrounds
    channels = np.abs(towards).argmax(axis=1)
    steps, levels = towards[each, channels], backgrounds[each, channels]
    signs = np.where(steps > 0, 1, -1)
    # A few pixels prove the ink of most glyphs. The others have all their pixels searched.
    whole = _whole_pixels(boxes_px, width, height)
    probed = _sampled(pixels, whole, _PROBE_X, _PROBE_Y)[each, :, channels]
    has_ink = ((probed - levels[:, None]) * signs[:, None] >= MIN_INK_CONTRAST).any(axis=1)
    for index in np.flatnonzero(~has_ink).tolist():
        x0, y0, x1, y1 = whole[index].tolist()
        patch = pixels[y0:y1, x0:x1, channels[index]]
        has_ink[index] = ((patch - levels[index]) * signs[index]).max() >= MIN_INK_CONTRAST
    return [*map(_shared_ink, *backgrounds.T.tolist(), np.abs(steps).tolist(), has_ink.tolist())]


@lru_cache(maxsize=1024)
def _shared_ink(red: int, green: int, blue: int, color_contrast: int, has_ink: bool) -> GlyphInk:
    return GlyphInk((red, green, blue), color_contrast, has_ink)


def _sampled(pixels: Pixels, boxes_px: NDArray[Any], xs: NDArray[Any], ys: NDArray[Any]) -> Pixels:
    """Return for each box the pixels at these points of the unit square."""
    height, width, _ = pixels.shape
    x0, y0, x1, y1 = boxes_px.T[:, :, None]
    cols = (x0 + (x1 - x0) * xs).clip(0, width - 1).astype(int)
    rows = (y0 + (y1 - y0) * ys).clip(0, height - 1).astype(int)
    return np.asarray(pixels.reshape(-1, 3).take(rows * width + cols, axis=0))


def shows_ink(pixels: Pixels, box_px: Box, background: Rgb, others_px: Iterable[Box]) -> bool:
    """Return whether the box holds ink that does not belong to the other things near it."""
    ink = _contrasts_between(pixels, box_px, background, others_px) >= MIN_LEGIBLE_CONTRAST
    return bool(ink.mean() > MAX_STRAY_INK_SHARE)


def strongest_contrast(
    pixels: Pixels, box_px: Box, background: Rgb, others_px: Iterable[Box]
) -> int:
    """Return how far from the background the box goes, apart from the other things near it."""
    return int(_contrasts_between(pixels, box_px, background, others_px).max())


def drowned_shares(
    pixels: Pixels, boxes_px: Sequence[Box], colors: Sequence[Rgb], others_px: Iterable[Box]
) -> list[float]:
    """Return for each glyph how much of the ground round it has the glyph's own colour.

    The ground is what lies outside `others_px`, which are all the glyphs and rules.
    """
    height, width, _ = pixels.shape
    is_ground = np.ones((height, width), np.bool_)
    _clear(is_ground, others_px, 0, 0)
    around = np.array([box.grown(GROUND_REACH_PX) for box in boxes_px]).reshape(-1, 4)
    shares = []
    for (x0, y0, x1, y1), color in zip(_whole_pixels(around, width, height), colors, strict=True):
        ground = pixels[y0:y1, x0:x1][is_ground[y0:y1, x0:x1]]
        alike = np.abs(ground - np.array(color)).max(axis=1) < MIN_LEGIBLE_CONTRAST
        shares.append(float(alike.sum() / max(len(alike), 1)))
    return shares


def _contrasts_between(
    pixels: Pixels, box_px: Box, background: Rgb, others_px: Iterable[Box]
) -> NDArray[np.int64]:
    """Return the contrast of each pixel of the box, and 0 on and round the other things."""
    height, width, _ = pixels.shape
    x0, y0, x1, y1 = _whole_pixels(np.array([box_px]), width, height)[0]
    found: NDArray[np.int64] = np.abs(pixels[y0:y1, x0:x1] - np.array(background)).max(axis=2)
    if found.any():
        _clear(found, others_px, x0, y0)
    return found


def _clear(patch: NDArray[Any], others_px: Iterable[Box], x0: int, y0: int) -> None:
    """Zero the boxes, and a rim round each, in a patch whose corner is at x0, y0."""
    others = np.array([other.grown(RING_GAP_PX) for other in others_px]).reshape(-1, 4)
    for left, top, right, bottom in np.rint(others - [x0, y0, x0, y0]).clip(0).astype(int):
        patch[top:bottom, left:right] = 0


def _whole_pixels(boxes_px: NDArray[np.float64], width: int, height: int) -> NDArray[np.int64]:
    """Round the boxes out to whole pixels, at least one each, inside the image."""
    starts = np.floor(boxes_px[:, :2]).clip(0, [width - 1, height - 1])
    ends = np.maximum(np.ceil(boxes_px[:, 2:]), starts + 1)
    return np.hstack([starts, np.minimum(ends, [width, height])]).astype(int)


# --- Degraded pages


def words_without_ink(pixels: Pixels, words_px: Iterable[Word], clean: Pixels) -> list[Word]:
    """Return the words that degradation erased. `clean` is the clean page, aligned and grey."""
    words = list(words_px)
    height, width = clean.shape
    boxes = np.array([word.box.grown(RING_GAP_PX) for word in words]).reshape(-1, 4)
    whole = _whole_pixels(boxes, width, height).tolist()
    return [
        word
        for word, (x0, y0, x1, y1) in zip(words, whole, strict=True)
        if not _survives(word.text, pixels[y0:y1, x0:x1], clean[y0:y1, x0:x1])
    ]


def _survives(text: str, degraded_rgb: Pixels, clean: Pixels) -> bool:
    # In both patches, ink is high whatever its colour, and in the clean one paper is 0.
    degraded = cv2.cvtColor(degraded_rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    expected = clean.astype(np.float32) - _median(_rim(clean))
    inner = expected[1:-1, 1:-1] if min(clean.shape) > 2 else expected
    if inner.sum() < 0:
        expected, inner, degraded = -expected, -inner, -degraded
    peak = float(inner.max())
    if peak < MIN_BLOB_CONTRAST or degraded.min() == degraded.max():
        return False
    likeness = cv2.matchTemplate(degraded, expected, cv2.TM_CCOEFF_NORMED)[0, 0]
    needed = MIN_LIKENESS if any(map(str.isalnum, text)) else MIN_LIKENESS_OF_SIGNS
    return likeness >= needed and _keeps_every_blob(degraded, expected / peak)


def _keeps_every_blob(degraded: NDArray[np.float32], expected: NDArray[np.float32]) -> bool:
    """Check each blob's contrast. `expected` is 0 on paper and 1 on the darkest ink."""
    paper = degraded[np.abs(expected) < 1 / 8]
    level = _median(paper)
    noise = np.abs(paper - level).mean()
    count, blobs = cv2.connectedComponents((expected > 1 / 2).view(np.uint8))
    areas = np.maximum(np.bincount(blobs.ravel()), 1)

    def means(patch: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(blobs.ravel(), patch.ravel(), count) / areas

    # A fax's scan lines move a stroke up or down by a pixel.
    contrasts = means(cv2.dilate(degraded, _ABOVE_AND_BELOW)) - level
    needed = np.maximum(
        MIN_BLOB_CONTRAST + MIN_BLOB_SIGMAS * noise / np.sqrt(areas),
        MIN_SHARE_OF_CONTRAST * (degraded.max() - level) * means(expected),
    )
    counted = areas >= min(MIN_BLOB_PX, areas[1:].max())
    # Blob 0 is the paper, and one that reaches the rim is a rule or a neighbour.
    counted[0] = counted[_rim(blobs)] = False
    return bool((contrasts >= needed)[counted].all())


def _rim(patch: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])


def _median(values: NDArray[Any]) -> float:
    """This is several times quicker than numpy's median on so few values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
