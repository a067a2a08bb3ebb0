"""Part an image into paper, with its shading, and the ink that lies on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.masks import above, closed, grown, opened, piece_boxes

_DARK_FILL = 185
_LIGHT_ON_FILL = 45
_REPAINTED_FILL = 205
_MIN_DARK_RIM = 0.93
_MIN_CONTRAST = 16
_NOISE_MARGIN = 3.0
_STROKE_EDGE_SHARE = 0.35
_JPEG_REACH_PX = 17
_RINGING_SHARE = 0.17


@dataclass(frozen=True, slots=True)
class Ink:
    paper: Gray
    strength: Gray
    """How much darker than its paper each pixel is."""
    noise: float
    """The strength that blank paper can reach."""
    mask: Gray


def separate_ink(gray: Gray, text_px: float) -> Ink:
    gray = _repaint_dark_fills(gray, text_px)
    reach_px = 1.2 * text_px
    grain = float(np.mean(np.minimum(cv2.absdiff(gray[::3, 1:], gray[::3, :-1]), 6)))
    # On a scan the brightest pixel nearby is noise, not paper.
    calm = np.asarray(cv2.blur(gray, (3, 3)), np.uint8) if grain > 1.5 else gray
    paper = closed(calm, reach_px, reach_px)
    strength = np.asarray(cv2.subtract(paper, gray), np.uint8)
    floor = float(np.median(strength[::3, ::3]))
    strength = np.asarray(cv2.subtract(strength, np.array([floor])), np.uint8)
    noise = _MIN_CONTRAST + _NOISE_MARGIN * min(floor, 10)
    # Relative to the stroke's own darkness, so that blur does not fatten it nor pale ink lose it.
    stroke_edge = cv2.convertScaleAbs(grown(strength, 5, 5), alpha=_STROKE_EDGE_SHARE)
    ringing = cv2.convertScaleAbs(
        grown(strength, _JPEG_REACH_PX, _JPEG_REACH_PX), alpha=_RINGING_SHARE
    )
    mask = above(strength, noise) & (strength > np.maximum(stroke_edge, ringing)).view(np.uint8)
    return Ink(paper, strength, noise, mask)


def _repaint_dark_fills(gray: Gray, text_px: float) -> Gray:
    """Light text on a dark fill becomes dark text on a light one."""
    solid = opened((gray < _DARK_FILL).view(np.uint8), 0.3 * text_px, 0.3 * text_px)
    if not solid.any():
        return gray
    # Padded, or closing would join a fill to the edge of the image.
    reach = round(1.3 * text_px)
    joined = closed(np.pad(solid, reach), reach, reach)
    # A heavy rule is solid too, but has no room for text.
    joined = opened(joined, text_px, text_px)[reach:-reach, reach:-reach].copy()
    repainted = gray.copy()
    for x0, y0, x1, y1 in piece_boxes(joined).tolist():
        if x1 - x0 < 1.4 * text_px or y1 - y0 < 1.1 * text_px:
            continue
        inside = joined[y0:y1, x0:x1].view(bool)
        patch = gray[y0:y1, x0:x1]
        filled = patch[solid[y0:y1, x0:x1].view(bool) & inside]
        if not len(filled):
            continue
        fill = float(np.median(filled))
        lighter = np.count_nonzero(patch[inside] > fill + _LIGHT_ON_FILL)
        darker = np.count_nonzero(patch[inside] < fill - _LIGHT_ON_FILL)
        # Heavy type is solid in places too, but has paper all along its outline.
        rim = inside & grown(np.pad(~inside, 1, constant_values=True).view(np.uint8), 7, 7)[
            1:-1, 1:-1
        ].view(bool)
        is_filled = np.mean(patch[rim] < _DARK_FILL) > _MIN_DARK_RIM
        if is_filled and (lighter > darker or fill < 2 * _LIGHT_ON_FILL):
            contrast = np.abs(patch[inside] - np.float32(fill)) / max(255 - fill, fill)
            repainted[y0:y1, x0:x1][inside] = _REPAINTED_FILL * (1 - contrast)
    return repainted
