"""Part the ink of an image from its paper, whatever the paper's tone."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from hwpgt.parsers.neural.masks import (
    Gray,
    above,
    around,
    closed,
    grown,
    level_at,
    opened,
    piece_boxes,
    shrunk,
)

# A fill is dark below the first level, and text on it differs from it by the second.
_DARK_FILL_LEVEL = 185
_TEXT_ON_FILL_LEVEL = 45
_REPAINTED_FILL_LEVEL = 205
_MIN_DARK_RIM_SHARE = 0.93
# The paper is the brightest tone within this reach.
_PAPER_REACH_TH = 1.2
# Ink is darker than its paper by this level, plus so many times the paper's own grain.
_MIN_CONTRAST_LEVEL = 16
_NOISE_FACTOR = 3.0
# Ink also has these shares of the darkest ink in its stroke, and within reach of JPEG's ringing.
_STROKE_EDGE_SHARE = 0.35
_RINGING_SHARE = 0.17
_JPEG_REACH_PX = 17


@dataclass(frozen=True, slots=True)
class Ink:
    """An image parted into its paper and the ink that lies on it."""

    paper: Gray
    """The image without its ink. Shading counts as paper, and what is off the sheet is 0."""
    strength: Gray
    """How much darker than its paper each pixel is."""
    noise: float
    """The strength that blank paper can reach."""
    mask: Gray

    @classmethod
    def of(cls, paper: Gray, strength: Gray, noise: float) -> Ink:
        # Relative to the stroke's darkness, so that blur does not fatten it nor pale ink lose it.
        stroke_edge = cv2.convertScaleAbs(grown(strength, 5, 5), alpha=_STROKE_EDGE_SHARE)
        ringing = cv2.convertScaleAbs(
            grown(strength, _JPEG_REACH_PX, _JPEG_REACH_PX), alpha=_RINGING_SHARE
        )
        is_strong = (strength > np.maximum(stroke_edge, ringing)).view(np.uint8)
        return cls(paper, strength, noise, above(strength, noise) & is_strong)


def separate_ink(gray: Gray, text_px: float, shown: Gray | None = None) -> Ink:
    """`shown` masks the sheet's pixels, if it has a desk or blank corners besides."""
    gray = _repaint_dark_fills(gray, text_px)
    reach_px = _PAPER_REACH_TH * text_px
    rows = np.s_[::3]
    own = None if shown is None else np.ascontiguousarray(shown[rows])
    steps = np.minimum(cv2.absdiff(gray[rows], np.roll(gray[rows], 1, axis=1)), 6)
    # On a scan the brightest pixel nearby is noise, not paper.
    calm = np.asarray(cv2.blur(gray, (3, 3)), np.uint8) if cv2.mean(steps, own)[0] > 1.5 else gray
    if shown is not None:
        # Beside black, a shadow at the sheet's edge stays paper. The rim is blurred with the fill.
        calm = calm * (1 - grown(1 - shown, 5, 5))
    paper = closed(calm, reach_px, reach_px)
    strength = np.asarray(cv2.subtract(paper, gray), np.uint8)
    if floor := level_at(strength[rows], 0.5, own):
        strength = np.asarray(cv2.subtract(strength, np.array([float(floor)])), np.uint8)
    return Ink.of(paper, strength, _MIN_CONTRAST_LEVEL + _NOISE_FACTOR * min(floor, 10))


def _repaint_dark_fills(gray: Gray, text_px: float) -> Gray:
    """Turn light text on a dark fill into dark text on a light one."""
    side_px = 0.3 * text_px
    cores = shrunk((gray < _DARK_FILL_LEVEL).view(np.uint8), side_px, side_px)
    if not cores.any():
        return gray
    near, repainted = around(cores, round(side_px)), gray.copy()
    solid = grown(cores[near], side_px, side_px)
    # Padded, or closing would join a fill to the edge of the image.
    reach = round(1.3 * text_px)
    joined = closed(np.pad(solid, reach), reach, reach)
    # A heavy rule is solid too, but has no room for text.
    joined = opened(joined, text_px, text_px)[reach:-reach, reach:-reach].copy()
    for x0, y0, x1, y1 in piece_boxes(joined).tolist():
        if x1 - x0 < 1.4 * text_px or y1 - y0 < 1.1 * text_px:
            continue
        inside = joined[y0:y1, x0:x1].view(bool)
        patch = gray[near][y0:y1, x0:x1]
        filled = patch[solid[y0:y1, x0:x1].view(bool) & inside]
        if not len(filled):
            continue
        fill = float(np.median(filled))
        lighter = np.count_nonzero(patch[inside] > fill + _TEXT_ON_FILL_LEVEL)
        darker = np.count_nonzero(patch[inside] < fill - _TEXT_ON_FILL_LEVEL)
        # Heavy type is solid in places too, but has paper all along its outline.
        rim = inside & grown(np.pad(~inside, 1, constant_values=True).view(np.uint8), 7, 7)[
            1:-1, 1:-1
        ].view(bool)
        is_filled = np.mean(patch[rim] < _DARK_FILL_LEVEL) > _MIN_DARK_RIM_SHARE
        if is_filled and (lighter > darker or fill < 2 * _TEXT_ON_FILL_LEVEL):
            contrast = np.abs(patch[inside] - np.float32(fill)) / max(255 - fill, fill)
            repainted[near][y0:y1, x0:x1][inside] = _REPAINTED_FILL_LEVEL * (1 - contrast)
    return repainted
