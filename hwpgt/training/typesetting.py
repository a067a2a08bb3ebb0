"""Place the glyphs of a phrase as HWP does, with the liberties that its authors take."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from hwpgt.parsers.neural.alphabet import CLASSES, SPACE, class_of
from hwpgt.parsers.neural.line_image import Gray
from hwpgt.training.phrases import Phrase
from hwpgt.training.type_case import EM_PX, Face, Glyph, TypeCase

BASELINE_PX = round(1.25 * EM_PX)

_PRINTED_SHARE = 0.55
_FALLBACK_TRIES = 6
_TRIANGLES = "△▲▽▼"
_MADE_UP_TRIANGLE_SHARE = 0.3
_RESTYLED_RUN_SHARE = 0.12
_SUPERSAMPLING = 3
# HWP's letter spacing goes down to half of each glyph's width. Syllables are illegible sooner.
_TIGHTEST_AMOUNT, _TIGHTEST_TEXT = 0.5, 0.64
_SQUEEZED_AMOUNT_SHARE, _SQUEEZED_TEXT_SHARE = 0.42, 0.12
_EVENLY_SQUEEZED_SHARE = 0.5
# Any tighter, and a decimal point is lost in its digits: the reader would learn to make them up.
_TIGHTEST_EVEN = 0.62
_DIGIT_PX = 0.53 * EM_PX
_MIN_ADVANCE_PX = 0.03 * EM_PX


@dataclass(frozen=True, slots=True)
class Placed:
    index: int
    pixels: Gray
    x_px: int
    y_px: int


class Spacing(NamedTuple):
    """Letter spacing takes a share of each advance. Fitting a line may take the same from each."""

    share: float = 1.0
    cut_px: float = 0.0

    def advance_px(self, glyph: Glyph) -> float:
        natural_px = max(glyph.advance_px, 0.9 * glyph.pixels.shape[1])
        return max(natural_px * self.share - self.cut_px, _MIN_ADVANCE_PX)


@dataclass(frozen=True, slots=True)
class _Run:
    """A stretch of the phrase in another size or spacing."""

    span: range
    scale: float
    rise_px: float
    spacing: Spacing


def set_type(phrase: Phrase, case: TypeCase, rng: Random) -> list[Placed]:
    faces, latin = _choose_faces(case, rng)
    spacing = _spacing(phrase, rng)
    space_px = EM_PX * rng.choice([0.5, rng.uniform(0.3, 0.55), rng.uniform(0.3, 1.0)])
    runs = [
        _Run(phrase.raised, rng.uniform(0.55, 0.72), EM_PX * rng.uniform(0.28, 0.45), spacing),
        *_restyled_runs(phrase, spacing, rng),
    ]
    placed: list[Placed] = []
    pen_px, after_space = EM_PX / 4, False
    for at, char in enumerate(phrase.text):
        index = class_of(char, at in phrase.raised)
        if index == SPACE:
            after_space = bool(placed)
        if not index or not (
            glyph := _glyph(char, index, latin if char < "\x7f" else faces, case, rng)
        ):
            continue
        baseline_px, own_spacing = float(BASELINE_PX), spacing
        for run in runs:
            if at in run.span:
                glyph, own_spacing = _scaled(glyph, run.scale), run.spacing
                baseline_px -= run.rise_px
                break
        pen_px += after_space * space_px * max(own_spacing.share, 0.8)
        x_px = max(round(pen_px + glyph.left_px), 0)
        if after_space:
            gap_start = placed[-1].x_px + placed[-1].pixels.shape[1]
            gap = np.zeros((0, max(x_px - gap_start, 1)), np.uint8)
            placed.append(Placed(SPACE, gap, gap_start, 0))
        placed.append(Placed(index, glyph.pixels, x_px, max(round(baseline_px + glyph.top_px), 0)))
        pen_px += own_spacing.advance_px(glyph)
        after_space = False
    return placed


def _choose_faces(case: TypeCase, rng: Random) -> tuple[list[Face], list[Face]]:
    """Each list in the order to try. HWP gives Latin letters and digits a font of their own."""
    faces = case.korean.pick(rng)
    if rng.random() < _PRINTED_SHARE:
        faces[:0] = case.printed.pick(rng, 2)
    own = rng.choices([[], case.latin.pick(rng), case.printed_digits.pick(rng)], [55, 12, 33])[0]
    return faces, own + faces


def _spacing(phrase: Phrase, rng: Random) -> Spacing:
    """Authors squeeze text to fit its cell, until the glyphs overlap."""
    if rng.random() < (_SQUEEZED_AMOUNT_SHARE if phrase.is_amount else _SQUEEZED_TEXT_SHARE):
        if not phrase.is_amount:
            return Spacing(rng.triangular(_TIGHTEST_TEXT, 0.9, 0.85))
        share = rng.triangular(_TIGHTEST_AMOUNT, 0.92, 0.68)
        is_even = share > _TIGHTEST_EVEN and rng.random() < _EVENLY_SQUEEZED_SHARE
        return Spacing(cut_px=(1 - share) * _DIGIT_PX) if is_even else Spacing(share)
    return Spacing(rng.choice([1, 1, rng.uniform(0.92, 1.03), rng.uniform(0.85, 1.12)]))


def _restyled_runs(phrase: Phrase, spacing: Spacing, rng: Random) -> list[_Run]:
    runs = []
    for at, char in enumerate(phrase.text):
        if char in _TRIANGLES and rng.random() < 0.45:
            scale = rng.uniform(0.45, 1.05)
            rise_px = EM_PX * (1 - scale) * rng.choice([0, 0.35, rng.uniform(0, 0.9)])
            own = rng.choice([spacing, Spacing(rng.uniform(0.7, 1))])
            runs.append(_Run(range(at, at + 1), scale, rise_px, own))
    if rng.random() < _RESTYLED_RUN_SHARE and len(phrase.text) > 2:
        start = phrase.text.find("(", 1)
        # Smaller digits within a number would pass for a note mark.
        scale = rng.uniform(0.7, 1) if start > 0 or not phrase.is_amount else 1
        start = start if start > 0 else rng.randrange(1, len(phrase.text))
        runs.append(_Run(range(start, len(phrase.text)), scale, 0, _spacing(phrase, rng)))
    return runs


def _glyph(char: str, index: int, faces: list[Face], case: TypeCase, rng: Random) -> Glyph | None:
    if char in _TRIANGLES and rng.random() < _MADE_UP_TRIANGLE_SHARE:
        return _made_up_triangle(char, rng)
    if char == "△" and rng.random() < 0.15:
        char = rng.choice("Δ∆")
    for form in (char, CLASSES[index]):
        for face in faces:
            if glyph := face.glyph(form):
                return glyph
        for face in case.korean.pick(rng, _FALLBACK_TRIES):
            if glyph := face.glyph(form):
                return glyph
    return None


def _made_up_triangle(char: str, rng: Random) -> Glyph:
    """Fonts differ in this sign far more than the few that are installed show."""
    width_px = round(EM_PX * rng.uniform(0.5, 0.95))
    height_px = min(round(width_px * rng.uniform(0.8, 1.2)), round(0.9 * EM_PX))
    stroke = round(_SUPERSAMPLING * rng.triangular(0.8, 3.6, 1.4))
    right, bottom = _SUPERSAMPLING * width_px - stroke, _SUPERSAMPLING * height_px - stroke
    corners = np.array([(stroke, bottom), ((stroke + right) // 2, stroke), (right, bottom)])
    large = np.zeros((_SUPERSAMPLING * height_px, _SUPERSAMPLING * width_px), np.uint8)
    cv2.polylines(large, [corners], True, (255,), stroke)
    if char in "▲▼":
        cv2.fillConvexPoly(large, corners, (255,))
    pixels = shrunk(large[::-1] if char in "▽▼" else large, (width_px, height_px))
    advance_px = rng.choice([EM_PX, width_px * rng.uniform(1, 1.2)])
    top_px = -round(height_px / 2 + EM_PX * rng.uniform(0.28, 0.42))
    return Glyph(pixels, round((advance_px - width_px) / 2), top_px, advance_px)


def _scaled(glyph: Glyph, scale: float) -> Glyph:
    height, width = glyph.pixels.shape
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    left_px, top_px = round(glyph.left_px * scale), round(glyph.top_px * scale)
    return Glyph(shrunk(glyph.pixels, size), left_px, top_px, glyph.advance_px * scale)


def shrunk(pixels: Gray, size: tuple[int, int]) -> Gray:
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
