"""Make any image dark ink on evenly lit paper.

A wholly dark image is inverted. A photo loses its shadows, and the desk around the sheet.
All that is decided on a thumbnail, so that a clean image pays little.
"""

import cv2
import numpy as np

from hwpgt.parsers.neural.masks import Gray, above, closed, grown, level_at, opened, sampled

_THUMBNAIL_PX = 500

# Polarity. The ground is the median tone, and ink differs from it by this much.
_MAX_DARK_GROUND_LEVEL = 170
_INK_LEVEL = 40
# A thumbnail's letters are thinner than this, and a sheet on a desk is not.
_STROKE_PX = 7

# Light. It is measured over squares that are this large at least, which few fills cover.
_LIGHT_REACH_SHARE, _LIGHT_REACH_PX = 0.08, 170
_EVEN_LIGHT_LEVEL = 222
_PAPER_LEVEL = 245
_MAX_GAIN = 5
# In a drawn image, but in no photo, this share of pixels equal their neighbour's very tone.
_MIN_FLAT_SHARE = 0.6

# The desk is darker than this share of the paper's tone, and is parted from it by such a step.
_MAX_DESK_SHARE = 0.9
_SHEET_EDGE_LEVEL = 14
_MAX_DESK_INK_SHARE = 0.002


def _is_light_on_dark(gray: Gray) -> bool:
    """Tell whether most of the image is a dark ground, on which the strokes are light."""
    small = _thumbnail(gray)
    ground = level_at(small, 0.5)
    if ground > _MAX_DARK_GROUND_LEVEL:
        return False
    x, y, width, height = cv2.boundingRect((small <= ground).view(np.uint8))
    small = small[y : y + height, x : x + width]
    lighter, darker = (
        above(np.asarray(difference, np.uint8), _INK_LEVEL)
        for difference in (
            cv2.subtract(small, np.full_like(small, ground)),
            cv2.subtract(np.full_like(small, ground), small),
        )
    )
    n_lighter, n_darker = (
        np.count_nonzero(mask > opened(mask, _STROKE_PX, _STROKE_PX)) for mask in (lighter, darker)
    )
    return bool(n_lighter > max(2 * n_darker, np.count_nonzero(lighter) / 2))


def evenly_lit(gray: Gray) -> tuple[Gray, Gray | None]:
    """Return the image as dark ink on light paper, and a mask of the sheet if it lies on a desk."""
    if _is_light_on_dark(gray):
        gray = _inverted(gray)
    small = _thumbnail(gray)
    reach_px = max(_LIGHT_REACH_SHARE, _LIGHT_REACH_PX / max(gray.shape)) * max(small.shape)
    if np.mean(small == np.roll(small, 1, axis=1)) > _MIN_FLAT_SHARE and (
        level_at(small, 0.9) >= _EVEN_LIGHT_LEVEL
    ):
        return gray, None
    if closed(small, reach_px / 4, reach_px / 4).min() >= _EVEN_LIGHT_LEVEL:
        return gray, None
    small = np.asarray(cv2.resize(gray, small.shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)
    desk = _desk(small)
    # The desk takes the tone of the paper beside it, or that paper would seem to lie in shadow.
    paper = np.where(desk, grown(small, 2 * reach_px, 2 * reach_px), small)
    # A steep change of light beside a rule would leave a trough that looks like faint ink.
    light = cv2.stackBlur(closed(paper, reach_px, reach_px), (round(reach_px) | 1,) * 2)
    light = cv2.resize(np.maximum(light, _PAPER_LEVEL // _MAX_GAIN), gray.shape[::-1])
    even = np.asarray(cv2.divide(gray, light, scale=_PAPER_LEVEL), np.uint8)
    if not desk.any():
        return even, None
    sheet = cv2.resize(1 - desk, gray.shape[::-1], interpolation=cv2.INTER_NEAREST).astype(np.uint8)
    even[sheet == 0] = level_at(even, 0.5, sheet)
    return even, sheet


def _inverted(gray: Gray) -> Gray:
    """Invert the dark ground and all that it holds, but not a light margin around it."""
    is_dark = (gray <= level_at(_thumbnail(gray), 0.5) + _INK_LEVEL).view(np.uint8)
    solid = opened(is_dark, _STROKE_PX, _STROKE_PX)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return gray
    inside = cv2.fillConvexPoly(np.zeros_like(gray), cv2.convexHull(np.vstack(outlines)), (255,))
    return gray ^ np.asarray(inside, np.uint8)


def _desk(small: Gray) -> Gray:
    """Mask what reaches the image's edge, is darker than the sheet, and has no writing on it."""
    ground = closed(small, _STROKE_PX, _STROKE_PX)
    steps = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    is_smooth = (steps < _SHEET_EDGE_LEVEL).view(np.uint8)
    count, regions = cv2.connectedComponents(is_smooth, connectivity=4)
    labels = regions.ravel()
    areas = np.maximum(np.bincount(labels, minlength=count), 1)
    tones = np.bincount(labels, ground.ravel(), count) / areas
    written = np.bincount(labels, (ground - small > _INK_LEVEL).ravel(), count)
    is_desk = (tones < _MAX_DESK_SHARE * tones[written.argmax()]) & (
        written < _MAX_DESK_INK_SHARE * areas
    )
    is_desk &= np.isin(np.arange(count), _rim(regions)) & (areas > _STROKE_PX**2)
    is_desk[0] = False
    desk = is_desk[regions].view(np.uint8)
    # A dark fill at the edge is smooth around its light letters, and holds them in its holes.
    if np.count_nonzero(closed(desk, 3 * _STROKE_PX, 3 * _STROKE_PX) > desk) > 0.05 * desk.sum():
        return np.zeros(desk.shape, np.uint8)
    return grown(desk, 1.5 * _STROKE_PX, 1.5 * _STROKE_PX)


def _thumbnail(gray: Gray) -> Gray:
    return sampled(gray, max(gray.shape) // _THUMBNAIL_PX + 1)


def _rim(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
