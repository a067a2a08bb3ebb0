"""A cell's words as one block that can be moved about, and new text set as such a block."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np

from hwpgt.bros.boxes import Boxes

# Advances, and the tops and bottoms of the ink, in heights of a Hangul syllable.
_NARROW, _NARROW_EM = frozenset(".,:;'’‘\"()[]!|/·iIl*"), 0.36
_LATIN_EM, _WIDE_EM = 0.6, 1.06
_BEARING_EM = 0.1
_FLAT = {**dict.fromkeys("-~·–—…‥=", (0.45, 0.57)), **dict.fromkeys(".,_", (0.78, 0.98))}
_TALL = frozenset("()[]/|@")
_LATIN_INK, _FULL_INK = (0.08, 0.88), (0.0, 1.0)
# Of the type size. 160% is HWP's default, and 130% the usual choice in tables.
_LINE_SPACINGS = (1.0, 1.1, 1.15, 1.2, 1.2, 1.3, 1.3, 1.3, 1.3, 1.4, 1.5, 1.6, 1.6, 1.6, 1.8, 2.1)
_MARKER = re.compile(r"\W|[ㅇ①-⑳]|\w[.)]")

_Line = list[tuple[str, float, float]]
"""Words, each with its start and end."""


class Block(NamedTuple):
    texts: tuple[str, ...]
    boxes_em: Boxes
    """From the block's own corner."""
    size_em: tuple[float, float]
    typed: str
    """Its text with the spaces and paragraphs, from which it can be set anew."""


BLANK = Block((), np.zeros((0, 4), np.float32), (0.0, 0.0), "")


@dataclass(frozen=True, slots=True)
class Type:
    space_em: float
    pitch_em: float
    narrowing: float
    is_justified: bool
    breaks_words: bool
    """HWP breaks a line between any two syllables, unless it is told not to."""
    blank_line_share: float
    """Of the pitch. Authors set blank lines in small type, to space paragraphs a little."""

    @classmethod
    def drawn(cls, rng: Random) -> Type:
        return cls(
            rng.uniform(0.32, 0.62),
            rng.choice(_LINE_SPACINGS) * rng.uniform(1.03, 1.14),
            rng.triangular(0.8, 1.06, 1),
            rng.random() < 0.6,
            rng.random() < 0.5,
            rng.choice([1, rng.uniform(0.2, 0.7)]),
        )

    def set(self, text: str, width_em: float, anchor: float) -> Block:
        """Lines wrap at `width_em`. `anchor` is 0 for flush left, 0.5 for centred, 1 for right."""
        if not text.strip():
            return BLANK
        lines: list[tuple[float, _Line]] = []
        y = 0.0
        for paragraph in text.strip("\n").split("\n"):
            wrapped = self._wrapped(paragraph, width_em, self.is_justified and not anchor)
            lines += [(y + number * self.pitch_em, line) for number, line in enumerate(wrapped)]
            y += self.pitch_em * (len(wrapped) or self.blank_line_share)
        widest = max(line[-1][2] for _, line in lines)
        texts, boxes = [], []
        for y, line in lines:
            x = anchor * (widest - line[-1][2])
            for word, start, end in line:
                _, top, bottom = _measured(word)
                texts.append(word)
                boxes.append((x + start, y + top, x + end, y + bottom))
        return Block(tuple(texts), np.array(boxes, np.float32), (widest, lines[-1][0] + 1), text)

    def _wrapped(self, paragraph: str, width_em: float, is_justified: bool) -> list[_Line]:
        lines: list[_Line] = [[]]
        x = hang = 0.0
        for word in re.split(r"\s", paragraph):
            if not word:
                x += self.space_em
                continue
            if lines[-1] and x + self._width(word) > width_em:
                n_fitting = int((width_em - x) / (_WIDE_EM * self.narrowing))
                if self.breaks_words and 0 < n_fitting < len(word) and word[n_fitting] >= "가":
                    head, word = word[:n_fitting], word[n_fitting:]
                    lines[-1].append((head, x, x + self._width(head)))
                lines[-1] = _justified(lines[-1], width_em) if is_justified else lines[-1]
                lines.append([])
                x = hang
            lines[-1].append((word, x, x + self._width(word)))
            x += self._width(word) + _BEARING_EM + self.space_em
            if len(lines) == len(lines[0]) == 1 and _MARKER.fullmatch(word):
                hang = x
        return [line for line in lines if line]

    def _width(self, word: str) -> float:
        return _measured(word)[0] * self.narrowing


def _justified(line: _Line, width_em: float) -> _Line:
    step = max(width_em - line[-1][2], 0) / max(len(line) - 1, 1)
    return [(word, x0 + at * step, x1 + at * step) for at, (word, x0, x1) in enumerate(line)]


@lru_cache(maxsize=1 << 17)
def _measured(word: str) -> tuple[float, float, float]:
    """The width, top and bottom of a word's ink."""
    width, top, bottom = -_BEARING_EM, 1.0, 0.0
    for char in word:
        width += _NARROW_EM if char in _NARROW else _LATIN_EM if char.isascii() else _WIDE_EM
        is_low = char.isascii() and char not in _TALL
        ink = _FLAT.get(char, _LATIN_INK if is_low else _FULL_INK)
        top, bottom = min(top, ink[0]), max(bottom, ink[1])
    return width, top, bottom
