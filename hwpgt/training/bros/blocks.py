"""A cell's words as one block that can be moved about, and new text set as such a block."""

from __future__ import annotations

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


class Block(NamedTuple):
    texts: tuple[str, ...]
    boxes_em: Boxes
    """From the block's own corner."""
    size_em: tuple[float, float]


BLANK = Block((), np.zeros((0, 4), np.float32), (0.0, 0.0))


@dataclass(frozen=True, slots=True)
class Type:
    space_em: float
    pitch_em: float
    narrowing: float

    @classmethod
    def drawn(cls, rng: Random) -> Type:
        return cls(
            rng.uniform(0.35, 0.62), rng.triangular(1.08, 1.85, 1.35), rng.uniform(0.88, 1.05)
        )

    def set(self, text: str, width_em: float, anchor: float) -> Block:
        """Lines wrap at `width_em`. `anchor` is 0 for flush left, 0.5 for centred, 1 for right."""
        lines = [line for part in text.split("\n") for line in self._wrapped(part, width_em)]
        if not lines:
            return BLANK
        widest = max(line[-1][2] for line in lines)
        texts, boxes = [], []
        for number, line in enumerate(lines):
            x, y = anchor * (widest - line[-1][2]), number * self.pitch_em
            for word, start, end in line:
                _, top, bottom = _measured(word)
                texts.append(word)
                boxes.append((x + start, y + top, x + end, y + bottom))
        size = widest, 1 + (len(lines) - 1) * self.pitch_em
        return Block(tuple(texts), np.array(boxes, np.float32), size)

    def _wrapped(self, paragraph: str, width_em: float) -> list[list[tuple[str, float, float]]]:
        lines: list[list[tuple[str, float, float]]] = [[]]
        x = hang = 0.0
        for word in paragraph.split(" "):
            if not word:
                x += self.space_em
                continue
            width = _measured(word)[0] * self.narrowing
            if lines[-1] and x + width > width_em:
                lines.append([])
                x = hang
            lines[-1].append((word, x, x + width))
            x += width + _BEARING_EM + self.space_em
            if len(lines) == len(lines[0]) == len(word) == 1 and not word.isalnum():
                hang = x
        return [line for line in lines if line]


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
