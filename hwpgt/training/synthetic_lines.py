"""Make synthetic lines of text for the recogniser, knowing where each character lands.

1. Typeset a phrase from the glyph bank.
2. Print it, and degrade the ink.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from hwpgt.parsers.neural.alphabet import SPACE, Alphabet, Ranges
from hwpgt.parsers.neural.masks import Gray
from hwpgt.parsers.neural.text_lines import INKED_LEVEL, normalise_line
from hwpgt.training.glyph_bank import EM_PX, Face, Glyph, GlyphBank
from hwpgt.training.line_degradation import crowded, degraded, stamped, struck
from hwpgt.training.line_phrases import Phrase

# Typesetting.
_BASELINE_PX = round(1.25 * EM_PX)
_PRINTED_SHARE = 0.55
_FALLBACK_TRIES = 6
_TRIANGLES = "△▲▽▼"
_SYNTHETIC_TRIANGLE_SHARE = 0.3
# Authors type this for a middle dot, since HWP draws it as a full stop that is raised.
_RAISED_STOP = "\u2024"
_BULLETS = "○●□■◦•▪❍◇◆▶▸※"
# Hairline marks come out far paler than the letters beside them.
_SMALL_MARKS, _PALE_MARKS_SHARE = ".,-·:'", 0.2
_RESTYLED_SPAN_SHARE = 0.12
_SUPERSAMPLING = 3
# HWP's letter spacing goes down to half of each glyph's width. Syllables are illegible sooner.
_TIGHTEST_AMOUNT_SHARE, _TIGHTEST_TEXT_SHARE = 0.5, 0.64
_SQUEEZED_AMOUNT_SHARE, _SQUEEZED_TEXT_SHARE = 0.32, 0.1
_EVENLY_SQUEEZED_SHARE = 0.5
# Any tighter, and a decimal point is lost in its digits: the recogniser would invent points.
_TIGHTEST_EVEN_SHARE = 0.62
_DIGIT_PX = 0.53 * EM_PX
_MIN_ADVANCE_PX = 0.03 * EM_PX

# Printing and degradation.
_CANVAS_HEIGHT_PX = round(1.7 * EM_PX)
_STRUCK_AMOUNT_SHARE, _STRUCK_TEXT_SHARE = 0.06, 0.015
_PALE_LEVEL = 32
_STAMPED_SHARE = 0.04
_CROWDED_SHARE = 0.1
# Larger or staggered text further along a line leaves the rest small, and high or low.
_OFF_CENTRE_SHARE = 0.06
# Fake bold would make blots of heavier strokes.
_HEAVY_STROKE_PX = 0.07 * EM_PX
_TILTED_SHARE = 0.06


# 1. Typesetting


@dataclass(frozen=True, slots=True)
class _Placed:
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
class _StyledSpan:
    """A stretch of the phrase in another size or spacing."""

    span: range
    scale: float
    rise_px: float
    spacing: Spacing


def _typeset(phrase: Phrase, alphabet: Alphabet, bank: GlyphBank, rng: Random) -> list[_Placed]:
    """Place the glyphs of a phrase as HWP does, with the liberties that its authors take."""
    faces, latin = _choose_faces(bank, rng)
    spacing = _spacing(phrase, rng)
    space_px = EM_PX * rng.choice([0.5, rng.uniform(0.3, 0.55), rng.uniform(0.3, 1.0)])
    styles = [
        _StyledSpan(
            phrase.raised, rng.uniform(0.55, 0.72), EM_PX * rng.uniform(0.28, 0.45), spacing
        ),
        *_restyled_spans(phrase, spacing, rng),
    ]
    mark_tone = rng.uniform(0.35, 0.9) if rng.random() < _PALE_MARKS_SHARE else 1
    placed: list[_Placed] = []
    pen_px, after_space = EM_PX / 4, False
    for at, char in enumerate(phrase.text):
        index = alphabet.class_of(char, at in phrase.raised)
        if index == SPACE:
            after_space = bool(placed)
        if not index or not (
            glyph := _glyph(
                char, alphabet.chars[index], latin if char < "\x7f" else faces, bank, rng
            )
        ):
            continue
        if mark_tone < 1 and char in _SMALL_MARKS:
            glyph = replace(glyph, pixels=(glyph.pixels * mark_tone).astype(np.uint8))
        baseline_px, own_spacing = float(_BASELINE_PX), spacing
        for style in styles:
            if at in style.span:
                glyph, own_spacing = _scaled(glyph, style.scale), style.spacing
                baseline_px -= style.rise_px
                break
        pen_px += after_space * space_px * max(own_spacing.share, 0.8)
        x_px = max(round(pen_px + glyph.left_px), 0)
        if after_space:
            gap_start = placed[-1].x_px + placed[-1].pixels.shape[1]
            gap = np.zeros((0, max(x_px - gap_start, 1)), np.uint8)
            placed.append(_Placed(SPACE, gap, gap_start, 0))
        placed.append(_Placed(index, glyph.pixels, x_px, max(round(baseline_px + glyph.top_px), 0)))
        pen_px += own_spacing.advance_px(glyph)
        after_space = False
    return placed


def _choose_faces(bank: GlyphBank, rng: Random) -> tuple[list[Face], list[Face]]:
    """Return the faces to try for Korean, and for Latin, which HWP gives a font of its own."""
    faces = bank.korean.pick(rng)
    if rng.random() < _PRINTED_SHARE:
        faces[:0] = bank.printed.pick(rng, 2)
    own = rng.choices([[], bank.latin.pick(rng), bank.printed_digits.pick(rng)], [55, 12, 33])[0]
    return faces, own + faces


def _spacing(phrase: Phrase, rng: Random) -> Spacing:
    """Authors squeeze text to fit its cell, until the glyphs overlap."""
    if rng.random() < (_SQUEEZED_AMOUNT_SHARE if phrase.is_amount else _SQUEEZED_TEXT_SHARE):
        if not phrase.is_amount:
            return Spacing(rng.triangular(_TIGHTEST_TEXT_SHARE, 0.9, 0.85))
        share = rng.triangular(_TIGHTEST_AMOUNT_SHARE, 0.92, 0.68)
        is_even = share > _TIGHTEST_EVEN_SHARE and rng.random() < _EVENLY_SQUEEZED_SHARE
        return Spacing(cut_px=(1 - share) * _DIGIT_PX) if is_even else Spacing(share)
    return Spacing(rng.choice([1, 1, rng.uniform(0.92, 1.03), rng.uniform(0.85, 1.12)]))


def _restyled_spans(phrase: Phrase, spacing: Spacing, rng: Random) -> list[_StyledSpan]:
    styles = []
    for at, char in enumerate(phrase.text):
        if char in _TRIANGLES and phrase.is_amount and rng.random() < 0.5:
            scale = rng.uniform(0.45, 1.05)
            rise_px = EM_PX * (1 - scale) * rng.choice([0, 0.35, rng.uniform(0, 0.9)])
            own = rng.choice([spacing, Spacing(rng.uniform(0.7, 1))])
            styles.append(_StyledSpan(range(at, at + 1), scale, rise_px, own))
        elif char in ".·" and rng.random() < 0.2:
            # Some fonts' dots are much smaller than any installed font's.
            scale = rng.uniform(0.6, 1.15)
            rise_px = 0.35 * EM_PX * (1 - scale) * (char == "·")
            styles.append(_StyledSpan(range(at, at + 1), scale, rise_px, spacing))
        elif char in _BULLETS and rng.random() < 0.3:
            scale, rise_px = rng.uniform(0.85, 1.1), EM_PX * rng.uniform(-0.05, 0.1)
            styles.append(_StyledSpan(range(at, at + 1), scale, rise_px, spacing))
        elif char in "234" and phrase.text[at - 1 : at].isupper() and rng.random() < 0.3:
            # A subscript, as in CO2, is read as a plain digit.
            styles.append(_StyledSpan(range(at, at + 1), 0.65, -0.1 * EM_PX, spacing))
    if rng.random() < _RESTYLED_SPAN_SHARE and len(phrase.text) > 2:
        start = phrase.text.find("(", 1)
        # Smaller digits within a number would pass for a note mark.
        scale = rng.uniform(0.7, 1) if start > 0 or not phrase.is_amount else 1
        start = start if start > 0 else rng.randrange(1, len(phrase.text))
        styles.append(_StyledSpan(range(start, len(phrase.text)), scale, 0, _spacing(phrase, rng)))
    return styles


def _glyph(char: str, usual: str, faces: list[Face], bank: GlyphBank, rng: Random) -> Glyph | None:
    if char in _TRIANGLES and rng.random() < _SYNTHETIC_TRIANGLE_SHARE:
        return _synthetic_triangle(char, rng)
    if char == "△" and rng.random() < 0.15:
        char = rng.choice("Δ∆")
    if char == _RAISED_STOP and not faces[0].glyph(char):
        stop = _glyph(".", ".", faces, bank, rng)
        return stop and replace(stop, top_px=stop.top_px - round(EM_PX * rng.uniform(0.26, 0.32)))
    for form in (char, usual):
        for face in faces:
            if glyph := face.glyph(form):
                return glyph
        for face in (*bank.korean.pick(rng, _FALLBACK_TRIES), *bank.signs.pick(rng, 3)):
            if glyph := face.glyph(form):
                return glyph
    return None


def _synthetic_triangle(char: str, rng: Random) -> Glyph:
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
    pixels = _shrunk(large[::-1] if char in "▽▼" else large, (width_px, height_px))
    advance_px = rng.choice([EM_PX, width_px * rng.uniform(1, 1.2)])
    top_px = -round(height_px / 2 + EM_PX * rng.uniform(0.28, 0.42))
    return Glyph(pixels, round((advance_px - width_px) / 2), top_px, advance_px)


def _scaled(glyph: Glyph, scale: float) -> Glyph:
    height, width = glyph.pixels.shape
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    left_px, top_px = round(glyph.left_px * scale), round(glyph.top_px * scale)
    return Glyph(_shrunk(glyph.pixels, size), left_px, top_px, glyph.advance_px * scale)


def _shrunk(pixels: Gray, size: tuple[int, int]) -> Gray:
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


# 2. Printing and degradation


@dataclass(frozen=True, slots=True)
class TrainingLine:
    """The image of a line as the recogniser gets it, and its text."""

    pixels: Gray
    text: str
    superscripts: Ranges = ()
    spans_px: list[tuple[float, float]] | None = None
    """The columns that each character covers, where they are known."""


def render_line(
    phrase: Phrase, alphabet: Alphabet, bank: GlyphBank, rng: Random
) -> TrainingLine | None:
    """Render a phrase as a training line. Return None if nothing legible came of it."""
    placed = _typeset(phrase, alphabet, bank, rng)
    if not placed:
        return None
    canvas = _restyle(_print(placed), rng)
    if rng.random() < (_STRUCK_AMOUNT_SHARE if phrase.is_amount else _STRUCK_TEXT_SHARE):
        canvas = struck(canvas, _BASELINE_PX - 0.34 * EM_PX, EM_PX, rng)
    em_px = rng.triangular(17, 38, 27) if rng.random() < 0.93 else rng.uniform(14, 20)
    stretch = rng.choice([1, 1, 1, rng.uniform(0.85, 1.1), rng.uniform(0.55, 1.2)])
    scale = em_px / EM_PX
    size = round(canvas.shape[1] * scale * stretch), round(canvas.shape[0] * scale)
    ink = degraded(_shrunk(canvas, size), em_px, rng)

    left, top, width, height = cv2.boundingRect((ink > INKED_LEVEL).view(np.uint8))
    if not width:
        return None
    if not (phrase.text[0].isalnum() and phrase.text[-1].isalnum()):
        left, _, width, _ = cv2.boundingRect((ink[top : top + height] > _PALE_LEVEL).view(np.uint8))
    above, below = rng.choices([0, 1, 2], [5, 2, 0.7], k=2)
    is_stamped = rng.random() < _STAMPED_SHARE
    if is_stamped:
        # What is left of a stamp makes the line's box larger than its text.
        above, below = (round(em_px * max(rng.uniform(-0.2, 0.25), 0)) for _ in range(2))
    tight = ink[max(top - above, 0) : top + height + below, left : left + width]
    if is_stamped:
        margin_px = round(em_px * rng.random())
        tight = stamped(np.pad(tight, ((0, 0), (margin_px, margin_px))), em_px, rng)
        left -= margin_px
    elif rng.random() < _CROWDED_SHARE:
        tight = crowded(tight, em_px, rng)
    elif rng.random() < _OFF_CENTRE_SHARE and height > 0.6 * em_px and not phrase.raised:
        spare_px = round(em_px * rng.uniform(0.15, 0.75))
        above = rng.choice([0, spare_px, rng.randint(0, spare_px)])
        tight = np.pad(tight, ((above, spare_px - above), (0, 0)))
    line = normalise_line(tight, em_px * rng.uniform(0.55, 0.85))

    spans = np.array([(glyph.x_px, glyph.x_px + glyph.pixels.shape[1]) for glyph in placed], float)
    spans = spans * size[0] / canvas.shape[1] - left
    spans = np.interp(spans, line.source_x, np.arange(len(line.source_x)) + 0.5)
    text, superscripts = alphabet.spell([glyph.index for glyph in placed])
    return TrainingLine(line.pixels, text, superscripts, spans.tolist())


def _print(placed: list[_Placed]) -> Gray:
    width_px = max(glyph.x_px + glyph.pixels.shape[1] for glyph in placed) + EM_PX // 4
    canvas = np.zeros((_CANVAS_HEIGHT_PX, width_px), np.uint8)
    for glyph in placed:
        height, width = glyph.pixels.shape
        under = canvas[glyph.y_px : glyph.y_px + height, glyph.x_px : glyph.x_px + width]
        np.maximum(under, glyph.pixels[: len(under)], out=under)
    return canvas


def _restyle(canvas: Gray, rng: Random) -> Gray:
    """Fake bold and italic as a word processor does, and add underlines."""
    if rng.random() < 0.22 and _stroke_px(canvas) < _HEAVY_STROKE_PX:
        thickening = rng.choice([(1, 2), (2, 2), (2, 2), (1, 3), (2, 3), (3, 3)])
        canvas = np.asarray(cv2.dilate(canvas, np.ones(thickening, np.uint8)), np.uint8)
    if rng.random() < 0.035:
        slant = rng.uniform(0.15, 0.33)
        shear = np.array([[1, -slant, slant * (_BASELINE_PX - EM_PX / 3)], [0, 1, 0]])
        canvas = np.asarray(cv2.warpAffine(canvas, shear, canvas.shape[::-1]), np.uint8)
    if rng.random() < _TILTED_SHARE:
        # A photographed page is never quite flat.
        rise_px = EM_PX * rng.uniform(-0.12, 0.12)
        tilt = np.array([[1, 0, 0], [2 * rise_px / max(canvas.shape[1], 6 * EM_PX), 1, -rise_px]])
        canvas = np.asarray(cv2.warpAffine(canvas, tilt, canvas.shape[::-1]), np.uint8)
    elif rng.random() < 0.03:
        y_px = _BASELINE_PX + rng.randint(5, 13)
        canvas[y_px : y_px + rng.randint(1, 3), EM_PX // 4 : -EM_PX // 4] = 255
    return canvas


def _stroke_px(canvas: Gray) -> float:
    """Estimate the thickness of strokes, from their area and the length of their outlines."""
    area = cv2.sumElems(canvas)[0]
    return float(area / max(area - cv2.sumElems(cv2.erode(canvas, np.ones((2, 2), "u1")))[0], 1))
