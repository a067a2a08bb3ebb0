"""What scanners, copiers and the removal of rules do to a line of ink."""

from random import Random

import cv2
import numpy as np

from hwpgt.parsers.neural.line_image import Gray

_WORN_SHARE = 0.35
# Smaller text would be left with no strokes to read.
_MIN_WORN_EM_PX = 20


def wear_line(ink: Gray, em_px: float, rng: Random) -> Gray:
    levels: np.ndarray = (ink / np.float32(max(ink.max(), 1))) ** rng.uniform(0.7, 1.4)
    if em_px >= _MIN_WORN_EM_PX and rng.random() < _WORN_SHARE:
        noise = np.random.default_rng(rng.getrandbits(32))
        sigma_px = rng.triangular(0.35, 1.1, 0.5) * em_px / 27
        levels = np.asarray(cv2.GaussianBlur(levels, (0, 0), sigma_px), np.float32)
        levels /= max(levels.max(), 1e-3)
        levels += rng.uniform(0, 0.07) * noise.standard_normal(levels.shape, np.float32)
        if rng.random() < 0.3:
            levels = (levels - rng.uniform(0.25, 0.45)) * rng.uniform(3, 12) + 0.5
        else:
            levels = np.minimum(levels, 1) * 1.1 - 0.1
        if rng.random() < 0.2:
            height, width = levels.shape
            spot = rng.randrange(width), round(height * rng.uniform(0.3, 0.75))
            levels[spot[1] : spot[1] + rng.randint(1, 2), spot[0] : spot[0] + rng.randint(1, 2)] = 1
    return np.asarray(np.clip(levels, 0, 1) * 255, np.uint8)
