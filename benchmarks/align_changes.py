"""Changes planted in a page before it is printed, for `benchmarks.align`.

New letters are copies of the page's own, in the same font, size and colour and on the same
baseline, so that nothing but their shape gives them away. A digit becomes the one most like it.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.align_simulation import PRINT_DPI, Array
from hwpgt.pdf.glyphs import Glyph
from hwpgt.table import PT_PER_INCH, Box, Word

T = TypeVar("T")
_SCALE = PRINT_DPI / PT_PER_INCH
_LOOK_ALIKES = {
    "0": "869", "1": "74", "2": "73", "3": "859", "4": "1",
    "5": "638", "6": "580", "7": "12", "8": "3069", "9": "80",
}  # fmt: skip
_SIGNS = "-−△▲"


class Target(NamedTuple):
    """A table to be changed, with its boxes in the page's points."""

    words: Sequence[Word]
    blanks: Sequence[Box]
    """These are its empty cells."""


class Change(NamedTuple):
    kind: str
    note: str
    boxes_pt: Sequence[Box]


class Forger:
    """Changes `pixels` in place. A method returns None if the table has nothing of its kind."""

    def __init__(self, pixels: Array, glyphs: Sequence[Glyph], rng: Generator) -> None:
        self._pixels, self._original, self._rng = pixels, pixels.copy(), rng
        self._glyphs = [glyph for glyph in glyphs if glyph.box.area and not glyph.clipped]
        self._centres = np.array([glyph.box.centre for glyph in self._glyphs]).reshape(-1, 2)
        self._by_style: dict[object, dict[str, Glyph]] = defaultdict(dict)
        for glyph in self._glyphs:
            if sum(glyph.color) < 300 and self._stands_alone(glyph):
                self._by_style[_style(glyph)].setdefault(glyph.char, glyph)
        self.kinds: dict[str, Callable[[Target], Change | None]] = {
            "digit": self._digit,
            "sign": self._sign,
            "point": self._point,
            "swap": self._swap,
            "issue": self._issue,
            "syllable": self._syllable,
            "blank": self._blank,
            "thumb": self._thumb,
            "fold": self._fold,
        }

    def _digit(self, table: Target) -> Change | None:
        for rank in range(3):
            for glyph in self._shuffled(self._in(word.box for word in table.words)):
                if change := self._replace("digit", glyph, _LOOK_ALIKES.get(glyph.char, "")[rank:]):
                    return change
        return None

    def _syllable(self, table: Target) -> Change | None:
        """One of a syllable's letters becomes another."""
        for glyph in self._shuffled(self._in(word.box for word in table.words)):
            jamo = unicodedata.normalize("NFD", glyph.char)
            for char in self._shuffled(self._by_style[_style(glyph)]) if len(jamo) > 1 else ():
                other = unicodedata.normalize("NFD", char)
                if len(other) == len(jamo) and sum(map(str.__ne__, jamo, other)) == 1:
                    return self._replace("syllable", glyph, char)
        return None

    def _issue(self, table: Target) -> Change | None:
        """Another month's issue has other figures in about a third of its numbers."""
        numbers = self._numbers(table)
        changes = [self._digit(Target([word], ())) for word in numbers[: len(numbers) // 3 + 1]]
        boxes = [box for change in changes if change for box in change.boxes_pt]
        return Change("issue", f"{len(boxes)} digits", boxes) if boxes else None

    def _sign(self, table: Target) -> Change | None:
        """A number loses its sign, or gains a minus."""
        for word in sorted(self._numbers(table), key=lambda word: word.text[0] not in _SIGNS):
            for first in sorted(self._in([word.box]), key=lambda glyph: glyph.box.x0)[:1]:
                if first.char in _SIGNS:
                    self._erase(first.box)
                    return Change("sign", f"{word.text} lost it", [first.box])
                minus = self._by_style[_style(first)].get("-")
                if minus and first.char.isdigit():
                    pen = first.origin[0] - minus.advance_pt, first.origin[1]
                    if self._is_bare(box := minus.box.moved(*np.subtract(pen, minus.origin))):
                        self._paste(minus.box, box)
                        return Change("sign", f"{word.text} gained one", [box])
        return None

    def _point(self, table: Target) -> Change | None:
        for word in self._numbers(table):
            for glyph in self._in([word.box]):
                if glyph.char == ".":
                    self._erase(glyph.box)
                    return Change("point", word.text, [glyph.box])
        return None

    def _swap(self, table: Target) -> Change | None:
        """Two numbers of one length change places, so that the layout stays as it was."""
        for one, other in combinations(self._numbers(table)[:40], 2):
            sizes = np.diff([(w.box.width, w.box.height) for w in (one, other)], axis=0)
            if one.cell != other.cell and one.text != other.text and np.abs(sizes).max() < 1:
                self._erase(one.box)
                self._erase(other.box)
                self._paste(one.box, other.box)
                self._paste(other.box, one.box)
                return Change("swap", f"{one.text} and {other.text}", [one.box, other.box])
        return None

    def _blank(self, table: Target) -> Change | None:
        """An empty cell gets a single digit or dash."""
        styles = self._by_style.values()
        donors = [g for style in styles for g in style.values() if g.char in "-01"]
        for cell in self._shuffled(table.blanks):
            for donor in self._shuffled(donors)[:3]:
                box = donor.box.moved(*np.subtract(cell.centre, donor.box.centre))
                if self._is_bare(box) and self._original[_window(box)].min() > 150:
                    self._paste(donor.box, box)
                    return Change("blank", donor.char, [box])
        return None

    def _thumb(self, table: Target) -> Change | None:
        """Its tip covers the end of a word."""
        for word in self._shuffled(table.words)[:1]:
            tip = Box(word.box.x1 - 6, word.box.y0 - 14, word.box.x1 + 40, word.box.y1 + 14)
            centre, size = tip.scaled(_SCALE).centre, (tip.width * _SCALE, tip.height * _SCALE)
            cv2.ellipse(self._pixels, (centre, size, 0), int(self._rng.integers(110, 210)), -1)
            return Change("thumb", word.text, [tip])
        return None

    def _fold(self, table: Target) -> Change | None:
        """A pleat of bare paper hides half the height of a word."""
        for word in self._shuffled(table.words)[:1]:
            pleat = word.box.grown(1)._replace(y0=word.box.centre[1])
            self._pixels[_window(pleat)] = 250
            return Change("fold", word.text, [pleat])
        return None

    def _shuffled(self, items: Iterable[T]) -> list[T]:
        listed = list(items)
        return [listed[index] for index in self._rng.permutation(len(listed))]

    def _numbers(self, table: Target) -> list[Word]:
        return self._shuffled(word for word in table.words if any(map(str.isdigit, word.text)))

    def _in(self, boxes: Iterable[Box]) -> list[Glyph]:
        inside = np.zeros(len(self._glyphs), bool)
        for box in boxes:
            inside |= ((self._centres >= box[:2]) & (self._centres <= box[2:])).all(axis=1)
        return [self._glyphs[index] for index in np.flatnonzero(inside)]

    def _replace(self, kind: str, glyph: Glyph, chars: str) -> Change | None:
        donor = self._by_style[_style(glyph)].get(chars[:1])
        if not donor:
            return None
        self._erase(glyph.box)
        self._paste(donor.box, donor.box.moved(*np.subtract(glyph.origin, donor.origin)))
        return Change(kind, f"{glyph.char} to {donor.char}", [glyph.box])

    def _rim(self, box_pt: Box) -> Array:
        patch = self._original[_window(box_pt, 2)]
        return np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])

    def _stands_alone(self, glyph: Glyph) -> bool:
        return bool(self._original[_window(glyph.box)].size and np.ptp(self._rim(glyph.box)) < 40)

    def _is_bare(self, box_pt: Box) -> bool:
        patch = self._pixels[_window(box_pt)]
        return bool(patch.size and np.ptp(patch) < 10)

    def _erase(self, box_pt: Box) -> None:
        self._pixels[_window(box_pt)] = np.median(self._rim(box_pt))

    def _paste(self, source_pt: Box, to_pt: Box) -> None:
        """Lay the source's ink, without its fill, with its top left corner at that of `to_pt`."""
        rows, columns = _window(source_pt)
        passed = (self._original[rows, columns] / np.median(self._rim(source_pt))).clip(0, 1)
        dx, dy = (round((to - at) * _SCALE) for to, at in zip(to_pt[:2], source_pt, strict=False))
        patch = self._pixels[
            rows.start + dy : rows.stop + dy, columns.start + dx : columns.stop + dx
        ]
        patch[:] = patch * passed


def _style(glyph: Glyph) -> object:
    return glyph.font, glyph.color, tuple(round(each, 1) for each in glyph.em_pt)


def _window(box_pt: Box, margin_px: int = 1) -> tuple[slice, slice]:
    x0, y0, x1, y1 = (max(0, round(side)) for side in box_pt.scaled(_SCALE).grown(margin_px))
    return slice(y0, y1), slice(x0, x1)
