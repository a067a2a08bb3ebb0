"""Whether words can still be read after wear.

Contrast alone cannot say: noise has contrast, and `1.5` without its point is still mostly ink. So
each word is compared with the clean page, blot by blot.
"""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.table import Word
from hwpgt.truth.ink import RING_GAP_PX, Pixels, whole_pixels

MIN_BLOT_CONTRAST = 20
MIN_BLOT_SIGMAS = 3.0
MIN_SHARE_OF_CONTRAST = 0.25
"""How much of its contrast a blot keeps, beside the strongest ink of its word."""
MIN_LIKENESS = 0.7
"""The correlation of a word's worn pixels with its clean ones."""
# A dash is a pixel or two thick, so the least shift of it costs much of its likeness.
MIN_LIKENESS_OF_SIGNS = 0.5
# Anything smaller is the tip of a stroke that anti-aliasing has cut off.
MIN_BLOT_PX = 4

_ABOVE_AND_BELOW = np.ones((3, 1), np.uint8)


def words_without_ink(pixels: Pixels, words_px: Iterable[Word], clean: Pixels) -> list[Word]:
    """`clean` is the same page in grey, in the same place, without the wear."""
    words = list(words_px)
    height, width = clean.shape
    boxes = np.array([word.box.grown(RING_GAP_PX) for word in words]).reshape(-1, 4)
    return [
        word
        for word, (x0, y0, x1, y1) in zip(words, whole_pixels(boxes, width, height), strict=True)
        if not _survives(word.text, pixels[y0:y1, x0:x1], clean[y0:y1, x0:x1])
    ]


def _survives(text: str, worn_rgb: Pixels, clean: Pixels) -> bool:
    # In both patches, ink is high whatever its colour, and in the clean one paper is 0.
    worn = cv2.cvtColor(worn_rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    expected = clean.astype(np.float32) - _median(_rim(clean))
    inner = expected[1:-1, 1:-1] if min(clean.shape) > 2 else expected
    if inner.sum() < 0:
        expected, inner, worn = -expected, -inner, -worn
    peak = float(inner.max())
    if peak < MIN_BLOT_CONTRAST or worn.min() == worn.max():
        return False
    likeness = cv2.matchTemplate(worn, expected, cv2.TM_CCOEFF_NORMED)[0, 0]
    needed = MIN_LIKENESS if any(map(str.isalnum, text)) else MIN_LIKENESS_OF_SIGNS
    return likeness >= needed and _keeps_every_blot(worn, expected / peak)


def _keeps_every_blot(worn: NDArray[np.float32], expected: NDArray[np.float32]) -> bool:
    """`expected` is 0 on paper and 1 on the darkest ink."""
    paper = worn[np.abs(expected) < 1 / 8]
    level = _median(paper)
    noise = np.abs(paper - level).mean()
    count, blots = cv2.connectedComponents((expected > 1 / 2).view(np.uint8))
    areas = np.maximum(np.bincount(blots.ravel()), 1)

    def means(patch: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(blots.ravel(), patch.ravel(), count) / areas

    # A fax's scan lines move a stroke up or down by a pixel.
    contrasts = means(cv2.dilate(worn, _ABOVE_AND_BELOW)) - level
    needed = np.maximum(
        MIN_BLOT_CONTRAST + MIN_BLOT_SIGMAS * noise / np.sqrt(areas),
        MIN_SHARE_OF_CONTRAST * (worn.max() - level) * means(expected),
    )
    counted = areas >= min(MIN_BLOT_PX, areas[1:].max())
    # Blot 0 is the paper, and one that reaches the rim is a rule or a neighbour.
    counted[0] = counted[_rim(blots)] = False
    return bool((contrasts >= needed)[counted].all())


def _rim(patch: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])


def _median(values: NDArray[Any]) -> float:
    """Several times quicker than numpy's on so few values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
