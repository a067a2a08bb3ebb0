"""What scanners, copiers, close neighbours and the removal of rules do to a line of ink."""

from random import Random

import cv2
import numpy as np

from hwpgt.parsers.neural.line_image import Gray

_WORN_SHARE = 0.3
# Smaller text would be left with no strokes to read.
_MIN_WORN_EM_PX = 20
_LEVELS = np.arange(256, dtype=np.float32)
_CROWDED_SHARE = 0.03


def wear_line(ink: Gray, em_px: float, rng: Random) -> Gray:
    tones = np.minimum(_LEVELS / max(ink.max(), 1), 1) ** rng.uniform(0.7, 1.4)
    if em_px < _MIN_WORN_EM_PX or rng.random() >= _WORN_SHARE:
        return np.asarray(cv2.LUT(ink, (tones * 255).astype(np.uint8)), np.uint8)
    noise = np.random.default_rng(rng.getrandbits(32))
    sigma_px = rng.triangular(0.35, 1.1, 0.5) * em_px / 27
    levels: np.ndarray = np.asarray(
        cv2.GaussianBlur(cv2.LUT(ink, tones), (0, 0), sigma_px), np.float32
    )
    levels /= max(levels.max(), 1e-3)
    levels += rng.uniform(0, 0.2) * (noise.random(levels.shape, np.float32) - 0.5)
    if rng.random() < 0.3:
        levels = (levels - rng.uniform(0.25, 0.45)) * rng.uniform(3, 12) + 0.5
    else:
        levels = np.minimum(levels, 1) * 1.1 - 0.1
    if rng.random() < 0.2:
        height, width = levels.shape
        x, y = rng.randrange(width), round(height * rng.uniform(0.3, 0.85))
        levels[y : y + rng.randint(1, 2), x : x + rng.randint(1, 2)] = 1
    return np.asarray(np.clip(levels, 0, 1) * 255, np.uint8)


def crowd_line(tight: Gray, em_px: float, rng: Random) -> Gray:
    """In a tight cell, a rule takes an edge of the line with it, or the next line reaches in."""
    height, width = tight.shape
    if min(height, width) < 0.6 * em_px:
        return tight
    depth_px = rng.randint(1, max(round(0.09 * em_px), 1))
    kind = int(rng.random() / _CROWDED_SHARE)
    if kind < 2:
        tight = tight.copy()
        tight[:, np.s_[:depth_px] if kind else np.s_[-depth_px:]] = 0
    elif kind == 2:
        tight = tight[1:] if rng.random() < 0.5 else tight[:-depth_px]
    elif kind == 3:
        neighbour = np.roll(tight, rng.randrange(width), axis=1)
        neighbour[:, rng.randrange(width) :] = 0
        is_above = rng.random() < 0.5
        tight = np.vstack(
            [neighbour[-depth_px:], tight] if is_above else [tight, neighbour[:depth_px]]
        )
    return tight
