"""Spoil the ink of a training line, as pens, stamps, screens, scanners and cameras do.

The ink is as the parser's preprocessing leaves it: 0 is paper, whatever the colours were.
"""

from __future__ import annotations

from random import Random

import cv2
import numpy as np

from hwpgt.parsers.neural.masks import Gray, grown

# The share of lines that each machine gets. The rest stay clean.
_SCREEN_SHARE, _SCANNED_SHARE = 0.2, 0.24
# 8 pt at 72 dpi, 13 pt at 96 dpi, and the commonest.
_SCREEN_EM_DOTS = (8.0, 17.0, 11.0)
# Smaller text would be left with no strokes to read.
_MIN_SCANNED_EM_PX = 18
_USUAL_EM_PX = 27
_MENDED_SHARE = 0.45
_STROKE_EDGE_SHARE = 0.4
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


def struck(ink: Gray, middle_px: float, em_px: float, rng: Random) -> Gray:
    """Draw a line or two through the text. Preprocessing may have mended or erased it."""
    ink = ink.copy()
    left, _, width, _ = cv2.boundingRect(ink)
    x0, x1 = (
        round(left + width * end + em_px * rng.uniform(0, 0.2) * (2 * end - 1)) for end in (0, 1)
    )
    thickness_px = max(round(em_px * rng.triangular(0.03, 0.11, 0.05)), 1)
    level = rng.choice([255, 255, 255, rng.randint(110, 255), 0])
    is_mended = rng.random() < _MENDED_SHARE
    middle_px += em_px * rng.triangular(-0.17, 0.17)
    for offset_em in rng.choice([[0]] * 4 + [[-0.09, 0.09]]) if level else [0]:
        top = max(round(middle_px + offset_em * em_px - thickness_px / 2), 1)
        under = ink[top : top + thickness_px, max(x0, 0) : x1]
        if is_mended and top + thickness_px + 1 < len(ink):
            # Only the strokes that cross the line are drawn again.
            sides = ink[[top - 1, top + thickness_px + 1], max(x0, 0) : x1]
            ink[top : top + thickness_px + 1, max(x0, 0) : x1] = grown(sides, thickness_px, 1).min(
                0
            )
        else:
            under[:] = np.maximum(under, level) if level else 0
    return ink


def stamped(ink: Gray, em_px: float, rng: Random) -> Gray:
    """Add what preprocessing leaves of a seal or a watermark: pale arcs and strokes, or gaps."""
    height, width = ink.shape
    stamp = np.zeros_like(ink)
    is_watermark = rng.random() < 0.5
    thickness_px = max(round(em_px * rng.uniform(*(0.1, 0.7) if is_watermark else (0.04, 0.2))), 1)
    for _ in range(rng.randint(1, 4)):
        centre = rng.randrange(width), rng.randrange(-height, 2 * height)
        if rng.random() < 0.4:
            radius_px = abs(centre[1] - height // 2) + round(em_px * rng.uniform(0, 1))
            cv2.circle(stamp, centre, radius_px, (255,), thickness_px, cv2.LINE_AA)
        else:
            end = centre[0] + round(em_px * rng.uniform(-3, 3)), height - centre[1]
            cv2.line(stamp, centre, end, (255,), thickness_px, cv2.LINE_AA)
    strength = rng.triangular(0.05, 0.35 if is_watermark else 0.6, 0.15)
    if rng.random() < 0.25:
        # Where the stamp was taken for paper, the text over it is the fainter.
        return np.asarray(
            cv2.subtract(ink, cv2.multiply(ink, stamp, scale=strength / 255)), np.uint8
        )
    return np.maximum(ink, cv2.convertScaleAbs(stamp, alpha=strength))


def degraded(ink: Gray, em_px: float, rng: Random) -> Gray:
    """Pass a line through a screen, a scanner or a camera, or through none. Its size stays."""
    machine = rng.random()
    if machine < _SCREEN_SHARE:
        return _without_halo(_on_screen(ink, em_px, rng), rng)
    if machine < _SCREEN_SHARE + _SCANNED_SHARE and em_px >= _MIN_SCANNED_EM_PX:
        return _without_halo(_scanned(ink, em_px, rng), rng)
    return toned(ink, rng)


def toned(ink: Gray, rng: Random) -> Gray:
    """Bend the tones. Light text on a dark ground comes out thinner or bolder than print does."""
    gamma = 2 ** rng.choice([rng.uniform(-0.5, 0.5)] * 4 + [rng.uniform(-1.1, 1.2)])
    tones = np.minimum(_LEVELS * (255 / max(int(ink.max()), 1)), 1) ** gamma
    return np.asarray(cv2.LUT(ink, (tones * 255).astype(np.uint8)), np.uint8)


def _on_screen(ink: Gray, em_px: float, rng: Random) -> Gray:
    """Shrink to a screen's dots, and enlarge again as preprocessing does."""
    height, width = ink.shape
    scale = min(rng.triangular(*_SCREEN_EM_DOTS) / em_px, 1)
    # The margin shifts the dots against the strokes.
    top, left = rng.randint(1, 3), rng.randint(1, 3)
    padded = cv2.copyMakeBorder(ink, top, 2, left, 2, cv2.BORDER_CONSTANT)
    size = [max(round(side * scale), 1) for side in padded.shape[::-1]]
    dots = np.asarray(cv2.resize(padded, size, interpolation=cv2.INTER_AREA), np.uint8)
    dots = toned(dots, rng) if rng.random() < 0.5 else dots
    method = cv2.INTER_CUBIC if rng.random() < 0.85 else cv2.INTER_LINEAR
    enlarged = np.asarray(cv2.resize(dots, padded.shape[::-1], interpolation=method), np.uint8)
    return _stretched(enlarged[top : top + height, left : left + width])


def _scanned(ink: Gray, em_px: float, rng: Random) -> Gray:
    """Blur, threshold and speckle a line, as scanners, copiers and phones do."""
    noise = np.random.default_rng(rng.getrandbits(32))
    is_thresholded = rng.random() < 0.27
    sigma_px = rng.triangular(0.35, 1.0 if is_thresholded else 1.45, 0.6) * em_px / _USUAL_EM_PX
    across_px, down_px = (sigma_px * rng.uniform(0.8, 1.15) for _ in range(2))
    blurred = cv2.GaussianBlur(toned(ink, rng), (0, 0), across_px, sigmaY=down_px)
    levels: np.ndarray = blurred * np.float32(1 / max(int(blurred.max()), 1))
    # A camera and JPEG leave grain that is coarser than a pixel.
    coarseness = rng.choice([1, 1, 2])
    grain = noise.random([side // coarseness + 1 for side in ink.shape], np.float32) - 0.5
    levels += rng.uniform(0, 0.2) * cv2.resize(grain, ink.shape[::-1])
    if is_thresholded:
        levels = (levels - rng.uniform(0.22, 0.45)) * rng.uniform(3, 12) + 0.5
    else:
        floor = rng.uniform(0, 0.12)
        levels = (levels - floor) / (1 - floor)
    if rng.random() < 0.15:
        height, width = levels.shape
        x, y = rng.randrange(width), round(height * rng.uniform(0.1, 0.9))
        levels[y : y + rng.randint(1, 2), x : x + rng.randint(1, 2)] = 1
    return np.asarray(np.clip(levels, 0, 1) * 255, np.uint8)


def _stretched(ink: Gray) -> Gray:
    return np.asarray(cv2.convertScaleAbs(ink, alpha=255 / max(int(ink.max()), 1)), np.uint8)


def _without_halo(ink: Gray, rng: Random) -> Gray:
    """A line's image keeps only the pixels in or next to a stroke, or a faint mark."""
    least_level = rng.uniform(25, 50)
    if rng.random() < 0.6:
        return ink * grown((ink > least_level).view(np.uint8), 3, 3)
    edge = cv2.convertScaleAbs(grown(ink, 5, 5), alpha=_STROKE_EDGE_SHARE)
    return ink * grown((ink > np.maximum(edge, round(least_level))).view(np.uint8), 3, 3)


def crowded(tight: Gray, em_px: float, rng: Random) -> Gray:
    """In a tight cell, a rule takes an edge of the line with it, or the next line reaches in."""
    height, width = tight.shape
    if min(height, width) < 0.6 * em_px:
        return tight
    depth_px = rng.randint(1, max(round(0.09 * em_px), 1))
    kind = rng.randrange(4)
    if kind < 2:
        tight = tight.copy()
        tight[:, np.s_[:depth_px] if kind else np.s_[-depth_px:]] = 0
        return tight
    if kind == 2:
        return tight[1:] if rng.random() < 0.5 else tight[:-depth_px]
    neighbour = np.roll(tight, rng.randrange(width), axis=1)
    neighbour[:, rng.randrange(width) :] = 0
    is_above = rng.random() < 0.5
    return np.vstack([neighbour[-depth_px:], tight] if is_above else [tight, neighbour[:depth_px]])
