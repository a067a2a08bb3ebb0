"""Authors shrink or raise the minus sign △, and the reader knows it only at full size."""

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.masks import above

_MIN_HEIGHT_PX = 6
# Its slanting sides are much paler than its base.
_FAINT_SHARE = 0.2
# Shares of the line's height.
_MAX_SMALL_HEIGHT = 0.62
_FULL_HEIGHT = 0.85


def enlarge_triangles(ink: Gray) -> tuple[Gray, NDArray[np.floating]]:
    """The line with each small △ drawn large, and where each of its columns was before."""
    line_px = len(ink)
    mask = above(ink, _FAINT_SHARE * ink.max())
    columns = np.arange(ink.shape[1], dtype=float)
    for x, y, width, height in sorted(_small_triangles(mask), reverse=True):
        tall_px = round(_FULL_HEIGHT * line_px)
        wide_px = round(width * tall_px / height)
        # Drawn anew, since enlarging would thicken it into a ▲.
        large = np.zeros((line_px, wide_px + 2), np.uint8)
        base_y = (line_px + tall_px) // 2 - 1
        corners = np.array(
            [(0, base_y), (wide_px // 2, base_y - tall_px + 1), (wide_px - 1, base_y)]
        )
        strength = float(ink[y : y + height, x : x + width].max())
        cv2.polylines(large, [corners], True, (strength,), 1, cv2.LINE_AA)
        ink = np.hstack([ink[:, :x], large, ink[:, x + width :]])
        stretched = np.linspace(x, x + width - 1, large.shape[1])
        columns = np.concatenate([columns[:x], stretched, columns[x + width :]])
    return ink, columns


def _small_triangles(mask: Gray) -> list[tuple[int, ...]]:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for outline in outlines:
        x, y, width, height = box = cv2.boundingRect(outline)
        is_small = _MIN_HEIGHT_PX <= height <= _MAX_SMALL_HEIGHT * len(mask)
        if not is_small or not 0.8 * height <= width <= 1.7 * height:
            continue
        area = cv2.contourArea(outline)
        is_convex = area > 0.82 * cv2.contourArea(cv2.convexHull(outline))
        if is_convex and 0.4 < area / ((width - 1) * (height - 1)) < 0.68:
            own = mask[y : y + height, x : x + width]
            # The ㅅ of a syllable has other jamo above or below it.
            is_alone = mask[:, x + 2 : x + width - 2].sum() == own[:, 2:-2].sum()
            if is_alone and _points_up_and_is_hollow(own):
                found.append(tuple(box))
    return found


def _points_up_and_is_hollow(own: Gray) -> bool:
    height, width = own.shape
    apex = np.flatnonzero(own[0])
    is_pointed = len(apex) <= 0.35 * width and abs(apex.mean() / (width - 1) - 0.5) < 0.17
    has_base = own[-2:].any(axis=0).mean() > 0.85
    return bool(is_pointed and has_base and not own[height // 3 : -1, width // 2].all())
