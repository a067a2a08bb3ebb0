"""Print a phrase as a line of ink, knowing where each character lands."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from hwpgt.parsers.neural.line_image import INKED, Gray, normalise_line
from hwpgt.training.line_wear import crowd_line, wear_line
from hwpgt.training.phrases import Phrase
from hwpgt.training.type_case import EM_PX, TypeCase
from hwpgt.training.typesetting import BASELINE_PX, Placed, set_type, shrunk

_CANVAS_HEIGHT_PX = round(1.7 * EM_PX)


@dataclass(frozen=True, slots=True)
class TrainingLine:
    pixels: Gray
    classes: list[int]
    spans_px: list[tuple[float, float]] | None = None
    """The columns that each class covers, where they are known."""


def draw_line(phrase: Phrase, case: TypeCase, rng: Random) -> TrainingLine | None:
    """None if nothing legible came of it."""
    placed = set_type(phrase, case, rng)
    if not placed:
        return None
    canvas = _restyle(_print(placed), rng)
    em_px = rng.triangular(17, 38, 27) if rng.random() < 0.92 else rng.uniform(13, 20)
    stretch = rng.choice([1, 1, 1, rng.uniform(0.85, 1.1), rng.uniform(0.55, 1.2)])
    scale = em_px / EM_PX
    size = round(canvas.shape[1] * scale * stretch), round(canvas.shape[0] * scale)
    ink = wear_line(shrunk(canvas, size), em_px, rng)

    left, top, width, height = cv2.boundingRect((ink > INKED).view(np.uint8))
    if not width:
        return None
    above, below = rng.choices([0, 1, 2], [4, 2, 1], k=2)
    tight = ink[max(top - above, 0) : top + height + below, left : left + width]
    line = normalise_line(crowd_line(tight, em_px, rng), em_px * rng.uniform(0.55, 0.85))

    spans = np.array([(glyph.x_px, glyph.x_px + glyph.pixels.shape[1]) for glyph in placed], float)
    spans = spans * size[0] / canvas.shape[1] - left
    spans = np.interp(spans, line.source_x, np.arange(len(line.source_x)) + 0.5)
    return TrainingLine(line.pixels, [glyph.index for glyph in placed], spans.tolist())


def _print(placed: list[Placed]) -> Gray:
    width_px = max(glyph.x_px + glyph.pixels.shape[1] for glyph in placed) + EM_PX // 4
    canvas = np.zeros((_CANVAS_HEIGHT_PX, width_px), np.uint8)
    for glyph in placed:
        height, width = glyph.pixels.shape
        under = canvas[glyph.y_px : glyph.y_px + height, glyph.x_px : glyph.x_px + width]
        np.maximum(under, glyph.pixels[: len(under)], out=under)
    return canvas


def _restyle(canvas: Gray, rng: Random) -> Gray:
    """Bold and italic as a word processor fakes them, and underlines."""
    if rng.random() < 0.22:
        thickening = rng.choice([(1, 2), (2, 2), (2, 2), (1, 3), (2, 3), (3, 3)])
        canvas = np.asarray(cv2.dilate(canvas, np.ones(thickening, np.uint8)), np.uint8)
    if rng.random() < 0.035:
        slant = rng.uniform(0.15, 0.33)
        shear = np.array([[1, -slant, slant * (BASELINE_PX - EM_PX / 3)], [0, 1, 0]])
        canvas = np.asarray(cv2.warpAffine(canvas, shear, canvas.shape[::-1]), np.uint8)
    if rng.random() < 0.03:
        y_px = BASELINE_PX + rng.randint(5, 13)
        canvas[y_px : y_px + rng.randint(1, 3), EM_PX // 4 : -EM_PX // 4] = 255
    return canvas
