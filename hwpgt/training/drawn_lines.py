"""Set a phrase in type, knowing where each character lands."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from hwpgt.parsers.neural.alphabet import CLASSES, SPACE, class_of
from hwpgt.parsers.neural.line_image import Gray, normalise_line
from hwpgt.training.line_wear import wear_line
from hwpgt.training.phrases import Phrase
from hwpgt.training.type_case import EM_PX, Face, Glyph, TypeCase

_BASELINE_PX = round(1.4 * EM_PX)
_CANVAS_HEIGHT_PX = 2 * EM_PX
_PRINTED_SHARE = 0.55
_FALLBACK_TRIES = 6
_INKED = 70


@dataclass(frozen=True, slots=True)
class TrainingLine:
    pixels: Gray
    classes: list[int]
    spans_px: list[tuple[float, float]] | None = None
    """The columns that each class covers, where they are known."""


@dataclass(frozen=True, slots=True)
class _Placed:
    index: int
    pixels: Gray
    x_px: int
    y_px: int


def draw_line(phrase: Phrase, case: TypeCase, rng: Random) -> TrainingLine | None:
    """None if nothing legible came of it."""
    placed = _set_type(phrase, case, rng)
    if not placed:
        return None
    canvas = _restyle(_print(placed), rng)
    em_px = rng.triangular(17, 38, 27) if rng.random() < 0.92 else rng.uniform(13, 20)
    stretch = rng.choice([1, 1, 1, rng.uniform(0.85, 1.1), rng.uniform(0.6, 1.2)])
    scale = em_px / EM_PX
    size = round(canvas.shape[1] * scale * stretch), round(canvas.shape[0] * scale)
    ink = wear_line(_shrunk(canvas, size), em_px, rng)

    left, top, width, height = cv2.boundingRect((ink > _INKED).view(np.uint8))
    if not width:
        return None
    above, below = (rng.choice([0, 0, 0, 0, 1, 1, 2]) for _ in range(2))
    tight = ink[max(top - above, 0) : top + height + below, left : left + width]
    line = normalise_line(tight, em_px * rng.uniform(0.55, 0.85))

    spans = np.array([(glyph.x_px, glyph.x_px + glyph.pixels.shape[1]) for glyph in placed], float)
    spans = spans * size[0] / canvas.shape[1] - left
    spans = np.interp(spans, line.source_x, np.arange(len(line.source_x)) + 0.5)
    return TrainingLine(line.pixels, [glyph.index for glyph in placed], list(map(tuple, spans)))


def _pick(faces: list[Face], rng: Random) -> Face:
    return rng.choices(faces, [face.weight for face in faces])[0]


def _find_glyph(char: str, faces: list[Face], case: TypeCase, rng: Random) -> Glyph | None:
    for face in faces:
        if glyph := face.glyph(char):
            return glyph
    for _ in range(_FALLBACK_TRIES):
        if glyph := _pick(case.korean, rng).glyph(char):
            return glyph
    return None


def _set_type(phrase: Phrase, case: TypeCase, rng: Random) -> list[_Placed]:
    faces = [_pick(case.korean, rng)]
    if case.printed and rng.random() < _PRINTED_SHARE:
        faces[:0] = [_pick(case.printed, rng), _pick(case.printed, rng)]
    # HWP gives Latin letters and digits a font of their own.
    latin = faces
    if case.latin and rng.random() < 0.12:
        latin = [_pick(case.latin, rng), *faces]
    elif case.printed and rng.random() < 0.4:
        latin = [face for face in rng.choices(case.printed, k=3) if face.glyph("2")] + faces
    tracking_px = EM_PX * rng.choice([0, 0, rng.uniform(-0.07, 0.03), rng.uniform(-0.15, 0.1)])
    space_px = EM_PX * rng.choice([0.5, rng.uniform(0.3, 0.55), rng.uniform(0.3, 1.0)])
    raised_scale, rise_px = rng.uniform(0.55, 0.72), EM_PX * rng.uniform(0.28, 0.45)
    symbol_scale = rng.choice([1, 1, rng.uniform(0.75, 1.05)])

    placed: list[_Placed] = []
    pen_px, after_space = EM_PX / 2, False
    for at, char in enumerate(phrase.text):
        index = class_of(char, at in phrase.raised)
        if index == SPACE:
            after_space = bool(placed)
        if not index:
            continue
        if char == "△" and rng.random() < 0.1:
            char = "Δ"
        own = latin if char.isascii() else faces
        glyph = _find_glyph(char, own, case, rng) or _find_glyph(CLASSES[index], own, case, rng)
        if not glyph:
            continue
        baseline_px = float(_BASELINE_PX)
        if at in phrase.raised:
            glyph, baseline_px = _scaled(glyph, raised_scale), baseline_px - rise_px
        elif char in "△▲▽▼":
            glyph = _scaled(glyph, symbol_scale)
        pen_px += after_space * (space_px + tracking_px)
        x_px = max(round(pen_px + glyph.left_px), 0)
        if after_space:
            gap_start = placed[-1].x_px + placed[-1].pixels.shape[1]
            gap = np.zeros((0, max(x_px - gap_start, 1)), np.uint8)
            placed.append(_Placed(SPACE, gap, gap_start, 0))
        placed.append(_Placed(index, glyph.pixels, x_px, max(round(baseline_px + glyph.top_px), 0)))
        # Hancom's letter spacing is a share of each glyph's own width.
        pen_px += max(glyph.advance_px * (1 + tracking_px / EM_PX), 0.7 * glyph.pixels.shape[1])
        after_space = False
    return placed


def _scaled(glyph: Glyph, scale: float) -> Glyph:
    height, width = glyph.pixels.shape
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    left_px, top_px = round(glyph.left_px * scale), round(glyph.top_px * scale)
    return Glyph(_shrunk(glyph.pixels, size), left_px, top_px, glyph.advance_px * scale)


def _shrunk(pixels: Gray, size: tuple[int, int]) -> Gray:
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def _print(placed: list[_Placed]) -> Gray:
    width_px = max(glyph.x_px + glyph.pixels.shape[1] for glyph in placed) + EM_PX // 2
    canvas = np.zeros((_CANVAS_HEIGHT_PX, width_px), np.uint8)
    for glyph in placed:
        height, width = glyph.pixels.shape
        under = canvas[glyph.y_px : glyph.y_px + height, glyph.x_px : glyph.x_px + width]
        np.maximum(under, glyph.pixels[: len(under)], out=under)
    return canvas


def _restyle(canvas: Gray, rng: Random) -> Gray:
    """Bold and italic as a word processor fakes them, and underlines."""
    if rng.random() < 0.2:
        thickening = rng.choice([(1, 2), (2, 2), (2, 2), (1, 3), (2, 3)])
        canvas = np.asarray(cv2.dilate(canvas, np.ones(thickening, np.uint8)), np.uint8)
    if rng.random() < 0.02:
        slant = rng.uniform(0.15, 0.3)
        shear = np.array([[1, -slant, slant * (_BASELINE_PX - EM_PX / 3)], [0, 1, 0]])
        canvas = np.asarray(cv2.warpAffine(canvas, shear, canvas.shape[::-1]), np.uint8)
    if rng.random() < 0.025:
        y_px = _BASELINE_PX + rng.randint(6, 12)
        canvas[y_px : y_px + rng.randint(1, 3), EM_PX // 2 : -EM_PX // 2] = 255
    return canvas
