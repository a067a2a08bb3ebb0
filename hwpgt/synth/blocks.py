"""Sets a cell's text as word boxes, from estimates of its glyphs. Lengths are in ems."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.synth.typeset import glyph_width_em

WORD_HEIGHT_EM = 0.92
"""This is the height of a Hangul word's ink."""
_BEARING_EM = 0.05
# The top and bottom of a glyph's ink, and the blank on either side as a share of its advance.
_INKS = (
    ("-−–—=", (0.48, 0.56, 0.1)),
    ("~∼…‥", (0.42, 0.6, 0.1)),
    ("·∙ㆍ", (0.43, 0.58, 0.42)),
    ("•▪◦‣", (0.34, 0.68, 0.3)),
    (".", (0.74, 0.86, 0.28)),
    (",_", (0.74, 0.98, 0.3)),
    ("*'\"‘’“”", (0.1, 0.42, 0.2)),
    (":;", (0.34, 0.86, 0.3)),
    ("()[]/|@", (0.06, 1.0, 0.2)),
    ("acemnorsuvwxz", (0.33, 0.86, 0.08)),
    ("gpqy", (0.33, 1.06, 0.08)),
    ("○ㅇ□■●◎◆◇△▲▽▼▶→×√※", (0.12, 0.9, 0.1)),
)
_ASCII_INK, _FULL_INK = (0.13, 0.86, 0.08), (0.04, 0.04 + WORD_HEIGHT_EM, _BEARING_EM)
# Multiples of the type size. Lines any looser would read as rows.
_LINE_SPACINGS = (1.0, 1.1, 1.15, 1.2, 1.2, 1.3, 1.3, 1.3, 1.3, 1.4, 1.5, 1.6, 1.6, 1.6)
_MARKER = re.compile(r"\W|[ㅇ①-⑳➊-➓]|\w[.)]")
_NUMBER = r"[-+−±△▲▽▼₩$]? ?\d[\d,.]*(?: ?(?:%p?|[천백만억조]*원|[명건개]))?"
_NOTE_MARKS = r"(?:\d?\)|[*p])*"
_AMOUNT = re.compile(rf"(?:\(-\))?{_NUMBER}{_NOTE_MARKS}")
_RATE = re.compile(rf"[(\[<]{_NUMBER}[)\]>]{_NOTE_MARKS}")
_MAX_LABEL_LETTERS, _MAX_PHRASE_LETTERS = 8, 30

Floats = NDArray[np.float32]
NO_RULES: Floats = np.zeros((0, 6), np.float32)
"""Each row of rules is x0, y0, x1, y1, a weight in pixels at 200 dpi, and a kind."""
_Line = list[tuple[str, float, float]]
"""A line is its words, each with its start and end."""


class Form(IntEnum):
    """What a text looks like, whatever its part in the table."""

    BLANK = 0
    AMOUNT = 1
    RATE = 2
    """It is a number in brackets."""
    FIGURES = 3
    """It is mostly digits or signs, as a date or a dash is."""
    LABEL = 4
    PHRASE = 5
    PROSE = 6


def form_of(text: str) -> Form:
    if not (text := text.strip()):
        return Form.BLANK
    if _AMOUNT.fullmatch(text):
        return Form.AMOUNT
    if _RATE.fullmatch(text):
        return Form.RATE
    if len(text) > 2 * _MAX_PHRASE_LETTERS:
        return Form.PROSE
    n_letters = sum(map(str.isalpha, text))
    if n_letters <= sum(map(str.isdigit, text)):
        return Form.FIGURES
    if n_letters <= _MAX_LABEL_LETTERS:
        return Form.LABEL
    return Form.PHRASE if n_letters <= _MAX_PHRASE_LETTERS else Form.PROSE


class Block(NamedTuple):
    """What a cell holds, which moves about as one."""

    texts: tuple[str, ...]
    boxes: Floats
    """There is one for each word, measured from the block's own corner."""
    size: tuple[float, float]
    typed: str
    """This is its text with the spaces and paragraphs, from which it can be set anew."""
    form: Form
    rules: Floats = NO_RULES
    """These part no cells of its table. They are underlines, or a nested table's."""

    def turned(self) -> Block:
        """Returns the block as written up the page."""
        return self._replace(boxes=self.boxes[:, [1, 0, 3, 2]], size=self.size[::-1])


BLANK = Block((), np.zeros((0, 4), np.float32), (0.0, 0.0), "", Form.BLANK)


@dataclass(frozen=True, slots=True)
class TextStyle:
    """How text is spaced and broken into lines."""

    space_em: float = 0.5
    pitch_em: float = 1.3
    narrowing: float = 1.0
    latin_narrowing: float = 0.88
    """Digits and Latin letters are narrowed by this as well."""
    is_justified: bool = False
    breaks_words: bool = False
    """HWP breaks a line between any two syllables, unless it is told not to."""
    item_gap_em: float = 0.0
    """This much more space comes before each item of a list."""

    @classmethod
    def sample(cls, rng: Random) -> TextStyle:
        return cls(
            rng.choice([0.5, 0.5, rng.uniform(0.22, 0.55)]),
            rng.choice(_LINE_SPACINGS),
            rng.triangular(0.8, 1.04, 1),
            rng.uniform(0.78, 0.98),
            rng.random() < 0.6,
            rng.random() < 0.5,
            rng.choice([0, 0, rng.uniform(0.1, 0.7), rng.uniform(0.3, 1.6)]),
        )

    def set(self, text: str, width_em: float, anchor: float) -> Block:
        """Lines wrap at `width_em`. `anchor` is 0 for flush left, 0.5 for centred, 1 for right."""
        if not (form := form_of(text)):
            return BLANK
        if text.split() == [text] and (width := self._width(text)) <= width_em + _BEARING_EM:
            ink = _measured(text)
            box = ink.left * width, ink.top, (1 - ink.right) * width, ink.bottom
            return Block((text,), np.array([box], np.float32), (width, 1), text, form)
        lines: list[tuple[float, _Line]] = []
        y = 0.0
        for paragraph in text.strip("\n").split("\n"):
            y += self.item_gap_em * bool(lines and _MARKER.fullmatch(paragraph.partition(" ")[0]))
            wrapped = self._wrapped(paragraph, width_em, self.is_justified and not anchor)
            lines += [(y + number * self.pitch_em, line) for number, line in enumerate(wrapped)]
            y += self.pitch_em * (len(wrapped) or 1)
        return _block(text, form, lines, anchor)

    def spread(self, text: str, width_em: float) -> Block:
        """Spreads a label's letters evenly across `width_em`, if they have room to part."""
        letters = "".join(text.split())
        advance = self._width(letters[:1]) if letters else 0
        if "\n" in text or len(letters) < 2 or advance * (1.3 * len(letters) - 0.3) > width_em:
            return self.set(text, width_em, 0.5)
        line = [(letter, at * advance, (at + 1) * advance) for at, letter in enumerate(letters)]
        return _block(text, form_of(text), [(0, _justified(line, width_em))], 0)

    def _wrapped(self, paragraph: str, width_em: float, is_justified: bool) -> list[_Line]:
        lines: list[_Line] = [[]]
        x = hang = 0.0
        space = self.space_em * self.narrowing
        for word in re.split(r"\s", paragraph):
            if not word:
                x += space
                continue
            while x + (width := self._width(word)) > width_em + _BEARING_EM:
                n_fitting = int((width_em - x) / self.narrowing)
                may_break = self.breaks_words or not lines[-1]
                if may_break and 0 < n_fitting < len(word) and "가" <= word[n_fitting] <= "힣":
                    head, word = word[:n_fitting], word[n_fitting:]
                    lines[-1].append((head, x, x + self._width(head)))
                if not lines[-1]:
                    break
                lines[-1] = _justified(lines[-1], width_em) if is_justified else lines[-1]
                lines.append([])
                x = hang
            lines[-1].append((word, x, x + width))
            x += width + space
            if len(lines) == len(lines[0]) == 1 and _MARKER.fullmatch(word):
                hang = x
        return [line for line in lines if line]

    def _width(self, word: str) -> float:
        ink = _measured(word)
        return (ink.wide + ink.narrow * self.latin_narrowing) * self.narrowing


def _block(text: str, form: Form, lines: list[tuple[float, _Line]], anchor: float) -> Block:
    widest = max(line[-1][2] for _, line in lines)
    texts, boxes = [], []
    for y, line in lines:
        x = anchor * (widest - line[-1][2])
        for word, start, end in line:
            _, _, left, top, right, bottom = _measured(word)
            texts.append(word)
            x0, x1 = start + left * (end - start), end - right * (end - start)
            boxes.append((x + x0, y + top, x + x1, y + bottom))
    return Block(tuple(texts), np.array(boxes, np.float32), (widest, lines[-1][0] + 1), text, form)


def _justified(line: _Line, width_em: float) -> _Line:
    step = max(width_em - line[-1][2], 0) / max(len(line) - 1, 1)
    return [(word, x0 + at * step, x1 + at * step) for at, (word, x0, x1) in enumerate(line)]


class _Ink(NamedTuple):
    wide: float
    narrow: float
    """These two are the advances of the full-width glyphs, and of the others."""
    left: float
    top: float
    right: float
    """`left` and `right` are the blanks at the two ends, as shares of the whole advance."""
    bottom: float


@cache
def _glyph(char: str) -> _Ink:
    usual = _ASCII_INK if char.isascii() else _FULL_INK
    top, bottom, blank = next((ink for chars, ink in _INKS if char in chars), usual)
    advance = glyph_width_em(char)
    return _Ink(advance * (advance >= 1), advance * (advance < 1), blank, top, blank, bottom)


@lru_cache(maxsize=1 << 15)
def _measured(word: str) -> _Ink:
    wide, narrow, lefts, tops, rights, bottoms = zip(*map(_glyph, word), strict=True)
    first, last = (glyph_width_em(word[at]) / (sum(wide) + sum(narrow)) for at in (0, -1))
    return _Ink(
        sum(wide), sum(narrow), lefts[0] * first, min(tops), rights[-1] * last, max(bottoms)
    )
