"""Whether words can still be read after wear.

Contrast alone cannot say: noise has contrast, and `1.5` without its point is still mostly ink. So
each word is compared with the clean page, blot by blot.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from hwpgt.table import Word
from hwpgt.truth.ink import RING_GAP_PX, Pixels, whole_pixels

MIN_BLOT_CONTRAST = 20
MIN_BLOT_SIGMAS = 3.0
MIN_LIKENESS = 0.6
"""The correlation of a word's worn pixels with its clean ones."""
# Anything smaller is the tip of a stroke that anti-aliasing has cut off.
MIN_BLOT_PX = 4


def words_without_ink(pixels: Pixels, words_px: Iterable[Word], clean: Pixels) -> list[Word]:
    """`clean` is the same page in grey, in the same place, without the wear."""
    words = list(words_px)
    height, width = clean.shape
    boxes = np.array([word.box.grown(RING_GAP_PX) for word in words]).reshape(-1, 4)
    return [
        word
        for word, (x0, y0, x1, y1) in zip(words, whole_pixels(boxes, width, height), strict=True)
        if not _survives(pixels[y0:y1, x0:x1], clean[y0:y1, x0:x1])
    ]


def _survives(worn_rgb: Pixels, clean: Pixels) -> bool:
    worn = cv2.cvtColor(worn_rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    rim = np.concatenate([clean[0], clean[-1], clean[:, 0], clean[:, -1]])
    expected = clean.astype(np.float32) - float(np.median(rim))
    inner = expected[1:-1, 1:-1] if min(clean.shape) > 2 else expected
    if inner.sum() < 0:
        expected, inner, worn = -expected, -inner, -worn
    peak = inner.max()
    is_paper = np.abs(expected) < peak / 8
    if peak < MIN_BLOT_CONTRAST or not is_paper.any() or worn.min() == worn.max():
        return False
    paper = worn[is_paper]
    # Specks and spread toner are few among the paper's pixels, and must not pass for its noise.
    level = np.median(paper)
    noise = np.abs(paper - level).mean()
    count, blots, stats, _ = cv2.connectedComponentsWithStats((expected > peak / 2).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    contrasts = np.bincount(blots.ravel(), worn.ravel(), count) / np.maximum(areas, 1) - level
    needed = np.maximum(MIN_BLOT_CONTRAST, MIN_BLOT_SIGMAS * noise / np.sqrt(np.maximum(areas, 1)))
    counted = areas >= min(MIN_BLOT_PX, areas[1:].max())
    # What reaches the rim is a rule or a neighbour; 0 is the paper.
    counted[[0, *blots[0], *blots[-1], *blots[:, 0], *blots[:, -1]]] = False
    if (contrasts < needed)[counted].any():
        return False
    return bool(cv2.matchTemplate(worn, expected, cv2.TM_CCOEFF_NORMED)[0, 0] >= MIN_LIKENESS)
