"""Make synthetic lines of text for the recogniser, knowing where each character lands.

1. Sample a phrase.
2. Typeset it from the glyph bank.
3. Print it, and degrade the ink.
"""

# ruff: noqa: SIM905

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from hwpgt.parsers.neural.alphabet import ASCII, SPACE, Alphabet, Ranges, is_syllable
from hwpgt.parsers.neural.masks import Gray
from hwpgt.parsers.neural.text_lines import INKED_LEVEL, normalise_line
from hwpgt.training.glyph_bank import EM_PX, Face, Glyph, GlyphBank

# Phrases.
_SIGNS = ("△",) * 12 + ("-",) * 4 + ("△ ", "△ ", "▲", "▲", "▽", "▼", "+", "+", "±", "₩", "$")
_UNITS = tuple(
    "% % % % %p 원 원 천원 백만원 억원 조원 만원 명 명 건 개 개소 회 년 월 일 세 호 점 배 대 "
    "시간 분 ㎡ ㎡ ㎥ ㎢ ㎞ ㎏ ㎜ ㎝ "
    "ℓ ℃ kg km m ha t g cm mm kW MW kWh GB p bp 톤 가구 달러 위 차 분기".split()
)
_LATIN_WORDS = tuple(
    "the of and for in to with by on total rate index data service system project "
    "program Korea Seoul National Office Center Information Management Development "
    "International University Technology Policy Global Digital Smart Energy Health "
    "Bank Quality will value file all fill GDP OECD R&D AI ICT IT CEO TF MOU ESG SOC "
    "EU US UN IMF WTO FTA KS ISO PC TV SW DB API CCTV No. E-mail FAX TEL www.go.kr "
    "http:// @korea.kr .or.kr Co., Ltd. K- A B C D O X N/A Q1 e-".split()
)
_BULLETS = "○○○□□□■●△▲▽▼※※··--*①②③④⑤◦ㅇ•▪▪▪☑→◎◇◆√►▶◦◦ㅇㅇ➊"
_BRACKETS = ("()", "()", "()", "()", "[]", "<>", "「」", "『』", "【】", "〈〉", "''", '""')
_MAX_CHARS = 16
_LATIN_WORD = re.compile(r"[A-Za-z]{2,16}")

# Typesetting.
_BASELINE_PX = round(1.25 * EM_PX)
_PRINTED_SHARE = 0.55
_FALLBACK_TRIES = 6
_TRIANGLES = "△▲▽▼"
_SYNTHETIC_TRIANGLE_SHARE = 0.3
_RESTYLED_SPAN_SHARE = 0.12
_SUPERSAMPLING = 3
# HWP's letter spacing goes down to half of each glyph's width. Syllables are illegible sooner.
_TIGHTEST_AMOUNT_SHARE, _TIGHTEST_TEXT_SHARE = 0.5, 0.64
_SQUEEZED_AMOUNT_SHARE, _SQUEEZED_TEXT_SHARE = 0.42, 0.12
_EVENLY_SQUEEZED_SHARE = 0.5
# Any tighter, and a decimal point is lost in its digits: the recogniser would invent points.
_TIGHTEST_EVEN_SHARE = 0.62
_DIGIT_PX = 0.53 * EM_PX
_MIN_ADVANCE_PX = 0.03 * EM_PX

# Printing and degradation.
_CANVAS_HEIGHT_PX = round(1.7 * EM_PX)
_DEGRADED_SHARE = 0.3
# Smaller text would be left with no strokes to read.
_MIN_DEGRADED_EM_PX = 20
_CROWDED_SHARE = 0.03
_LEVELS = np.arange(256, dtype=np.float32)


# 1. Phrases


class Phrase(NamedTuple):
    """The text of a synthetic line. `raised` is the part that is set as a superscript."""

    text: str
    raised: range = range(0)
    is_amount: bool = False


class Phrases:
    """Samples cell texts: real wording, numbers as fiscal tables write them, and rare symbols."""

    def __init__(self, texts: Sequence[str], alphabet: Alphabet) -> None:
        """`texts` is real wording. Without any, syllables are sampled evenly."""
        self._texts = [text for text in texts if len(text) > 1]
        self._text_weights = list(accumulate(min(len(text), 24) for text in self._texts))
        self._raisable = alphabet.raised
        self._hangul = [char for char in alphabet.plain if is_syllable(char)]
        self._hanja = [char for char in alphabet.plain if "一" <= char <= "鿿"]
        self._symbols = sorted({*alphabet.plain} - {" ", *ASCII, *self._hangul, *self._hanja})
        counts = Counter("".join(texts))
        # Flatter than real use, so that the syllables of names and loan words get their turn.
        self._syllable_weights = list(
            accumulate((counts[char] + 0.3) ** 0.4 for char in self._hangul)
        )
        self._latin_words = sorted({*_LATIN_WORDS, *_LATIN_WORD.findall(" ".join(texts))})
        self._makers: dict[Callable[[Random], str], float] = {
            self._wording: 34,
            self._syllables: 19,
            _amount: 33,
            _rate: 10,
            _date_or_code: 5,
            self._latin: 11,
            self._with_symbols: 6,
            self._with_hanja: 3,
            _lone_symbol: 4,
        }

    def sample(self, rng: Random) -> Phrase:
        (maker,) = rng.choices(list(self._makers), list(self._makers.values()))
        text, is_amount = maker(rng).strip(), maker in (_amount, _rate)
        if not is_amount and rng.random() < 0.05:
            text += rng.choice([",", ",", ".", ":", " :", "]", ")", ";"])
        if rng.random() < 0.04:
            mark = rng.choice(
                [f"{rng.randint(1, 9)})"] * 6
                + [
                    f"{rng.randint(1, 3)}){rng.randint(2, 6)})",
                    "*",
                    "**",
                    f"주{rng.randint(1, 5)})",
                    "p",
                    "2",
                    "3",
                    rng.choice(self._raisable),
                ]
            )
            return Phrase(text + mark, range(len(text), len(text + mark)), is_amount)
        return Phrase(text, is_amount=is_amount)

    def _wording(self, rng: Random) -> str:
        if not self._texts:
            return self._syllables(rng)
        (text,) = rng.choices(self._texts, cum_weights=self._text_weights)
        length = rng.randint(2, _MAX_CHARS)
        start = rng.randint(0, max(len(text) - length, 0))
        text = text[start : start + length]
        return " ".join(text.replace(" ", "")) if length < 5 and rng.random() < 0.3 else text

    def _word(self, rng: Random) -> str:
        return "".join(
            rng.choices(self._hangul, cum_weights=self._syllable_weights, k=rng.randint(1, 4))
        )

    def _syllables(self, rng: Random) -> str:
        joint = rng.choice(["", "", " ", " ", " ", "·", ", ", "/"])
        words = [self._word(rng) for _ in range(rng.randint(1, 4))]
        if rng.random() < 0.15:
            words[-1] = words[-1].join(rng.choice(_BRACKETS))
        return joint.join(words)

    def _with_symbols(self, rng: Random) -> str:
        def symbol() -> str:
            return rng.choice(
                rng.choice([self._symbols, self._symbols, _BULLETS, _BULLETS, ASCII[62:]])
            )

        def rest() -> str:
            return rng.choice([self._word(rng)[:2], str(rng.randint(0, 99)), ""])

        return "".join(symbol() + rng.choice(["", " "]) + rest() for _ in range(rng.randint(1, 4)))

    def _latin(self, rng: Random) -> str:
        def word() -> str:
            if rng.random() < 0.65:
                return rng.choice(rng.choice([_LATIN_WORDS, self._latin_words, self._latin_words]))
            letters = string.ascii_lowercase + "eeeaaooiitnsr"
            invented = "".join(rng.choices(letters, k=rng.randint(2, 7)))
            return rng.choice(
                [invented, invented.title(), invented.upper(), invented + str(rng.randrange(99))]
            )

        text = rng.choice("    -/_.").join(word() for _ in range(rng.randint(1, 2)))
        form = rng.choice(
            ["{0}"] * 5 + ["({0})", "{1}({0})", "{0}{1}", "{1} {0}", "[{0}]", "{{{0}}}"]
        )
        return form.format(text, self._word(rng))

    def _with_hanja(self, rng: Random) -> str:
        hanja = "".join(rng.choices(self._hanja, k=rng.randint(2, 7)))
        return rng.choice([hanja, f"{self._word(rng)}({hanja})", hanja + self._word(rng)])


def _amount(rng: Random) -> str:
    n_digits = rng.choice([1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 9])
    whole = rng.randrange(10**n_digits)
    if n_digits > 2 and rng.random() < 0.2:
        whole = round(whole, -rng.randint(1, n_digits - 1))
    text = f"{whole:,}" if rng.random() < 0.85 else str(whole)
    if rng.random() < (0.55 if n_digits < 4 else 0.2):
        text += "." + "".join(rng.choices(string.digits, k=rng.choice([1, 1, 1, 2, 2, 3])))
    if rng.random() < 0.35:
        text = rng.choice(_SIGNS) + text
    if rng.random() < 0.2:
        text += rng.choice(["", "", "", " "]) + rng.choice(_UNITS)
    if rng.random() < 0.17:
        text = text.join(rng.choice(["()"] * 7 + ["[]", "<>"]))
        if rng.random() < 0.25:
            text = str(rng.randrange(1000)) + rng.choice(["", " "]) + text
    return text


def _rate(rng: Random) -> str:
    """Write a growth rate or a share. Tables of many periods have little room for each."""
    n_decimals = rng.choice([1] * 8 + [2, 0])
    text = rng.choice(["", "", "", "△", "△", "△", "-", "▲", "+"])
    text += f"{10 ** rng.triangular(-1, 3, 1.1):.{n_decimals}f}"
    return f"({text})" if rng.random() < 0.45 else text


def _date_or_code(rng: Random) -> str:
    year, month, day = rng.randint(1985, 2035), rng.randint(1, 12), rng.randint(1, 31)
    short = f"'{year % 100:02}"
    return rng.choice(
        [
            f"{year}. {month}. {day}.",
            f"{year}-{month:02}-{day:02}",
            f"{short}.{month}월",
            f"{short}년",
            f"{short}.{month}.{day}.({rng.choice('월화수목금토일')})",
            f"{short}~'{rng.randrange(100):02}",
            f"{year}.{month % 4 + 1}/4",
            f"{year}년 {month}월",
            f"{month}~{day}{rng.choice(_UNITS)}",
            f"{month:02}:{day:02}~{day % 24:02}:00",
            f"0{rng.randint(2, 70)}-{rng.randint(100, 9999)}-{rng.randrange(10000):04}",
            f"({rng.choice('ABCD')}{rng.choice('-/+=×')}{rng.choice('ABCD')})",
        ]
    )


def _lone_symbol(rng: Random) -> str:
    return rng.choice(
        [
            *'------○○○●●◎△×XO0~·*□■✓→…"',
            "..",
            "..",
            "‥",
            "‥",
            "...",
            "(-)",
            "( )",
            "○○○",
            "- -",
            "(%)",
        ]
    )


# 2. Typesetting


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
        if char in _TRIANGLES and rng.random() < 0.45:
            scale = rng.uniform(0.45, 1.05)
            rise_px = EM_PX * (1 - scale) * rng.choice([0, 0.35, rng.uniform(0, 0.9)])
            own = rng.choice([spacing, Spacing(rng.uniform(0.7, 1))])
            styles.append(_StyledSpan(range(at, at + 1), scale, rise_px, own))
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


# 3. Printing and degradation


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
    em_px = rng.triangular(17, 38, 27) if rng.random() < 0.92 else rng.uniform(13, 20)
    stretch = rng.choice([1, 1, 1, rng.uniform(0.85, 1.1), rng.uniform(0.55, 1.2)])
    scale = em_px / EM_PX
    size = round(canvas.shape[1] * scale * stretch), round(canvas.shape[0] * scale)
    ink = _degrade_line(_shrunk(canvas, size), em_px, rng)

    left, top, width, height = cv2.boundingRect((ink > INKED_LEVEL).view(np.uint8))
    if not width:
        return None
    above, below = rng.choices([0, 1, 2], [4, 2, 1], k=2)
    tight = ink[max(top - above, 0) : top + height + below, left : left + width]
    line = normalise_line(_crowd_line(tight, em_px, rng), em_px * rng.uniform(0.55, 0.85))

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
    if rng.random() < 0.22:
        thickening = rng.choice([(1, 2), (2, 2), (2, 2), (1, 3), (2, 3), (3, 3)])
        canvas = np.asarray(cv2.dilate(canvas, np.ones(thickening, np.uint8)), np.uint8)
    if rng.random() < 0.035:
        slant = rng.uniform(0.15, 0.33)
        shear = np.array([[1, -slant, slant * (_BASELINE_PX - EM_PX / 3)], [0, 1, 0]])
        canvas = np.asarray(cv2.warpAffine(canvas, shear, canvas.shape[::-1]), np.uint8)
    if rng.random() < 0.03:
        y_px = _BASELINE_PX + rng.randint(5, 13)
        canvas[y_px : y_px + rng.randint(1, 3), EM_PX // 4 : -EM_PX // 4] = 255
    return canvas


def _degrade_line(ink: Gray, em_px: float, rng: Random) -> Gray:
    """Blur, threshold and speckle a line, as scanners and copiers do."""
    tones = np.minimum(_LEVELS / max(ink.max(), 1), 1) ** rng.uniform(0.7, 1.4)
    if em_px < _MIN_DEGRADED_EM_PX or rng.random() >= _DEGRADED_SHARE:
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


def _crowd_line(tight: Gray, em_px: float, rng: Random) -> Gray:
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
