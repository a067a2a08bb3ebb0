"""Find which way up an image's text lies, and parse it that way up.

The shapes of the ink say whether lines of text lie or stand, and the recogniser, on a few of
them, says which end comes first. A crop is looked at only if a glimpse of it, or its answer, is
unsure. A page is looked at before its tables are sought, and may have sideways tables among
upright text.

A turn is the number of degrees clockwise by which an image must be turned to be read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from heapq import nsmallest
from math import log
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from PIL.Image import Image, fromarray

from hwpgt.parsers.neural.detection import Detected
from hwpgt.parsers.neural.masks import PixelBoxes, closed, grown, piece_boxes, sizes
from hwpgt.parsers.neural.preprocess import Preprocessed, preprocess, preprocess_image
from hwpgt.parsers.neural.text_lines import LineImage, TextLine, normalise_line
from hwpgt.parsers.pages import CropParser, about_part, answer_or_miss, parse_detected
from hwpgt.table import Box, Parsed, ReadWord

if TYPE_CHECKING:
    from hwpgt.parsers.neural.decoding import LineWord

# Lines. Letters are joined across this gap, and a line is plainly one if it is this slim.
_LETTER_GAP_TH = 0.45
_LINE_THICKNESSES_TH = (0.5, 2.2)
_MIN_LINE_ASPECT = 1.9
# So many lines are read, each up to this many times its thickness.
_SAMPLED_LINES = 8
_MAX_SAMPLE_ASPECT = 6
_GLIMPSED_LINES, _GLIMPSED_ASPECT = 6, 7

# Legibility. Clean prints have a mean confidence of 0.97 or more, and turned ones about 0.5.
_MIN_UPRIGHT_CONFIDENCE = 0.9
SURE_CONFIDENCE = 0.9
# An image is turned only if that gives this many legible letters, and so many times more.
_MIN_LETTERS = 4
_MIN_GAIN = 1.5
# With this many, in a sure answer, the image as given need not be parsed to compare.
_MIN_PLAIN_LETTERS = 20
# Text with this many legible letters to a square of its line is upright, with no more reading.
_PLAIN_LETTERS_PER_SQUARE = 0.6
# A sideways table among upright text has at least this many lines.
_MIN_SIDEWAYS_LINES = 3
_SAME_PLACE_SHARE = 0.5

Recognise = Callable[[Sequence[LineImage]], "list[list[LineWord]]"]
Find = Callable[[Preprocessed], Detected]
_Turned = tuple[Parsed, int, tuple[int, int]]
"""It is the answer for a turned image, the turn, and that image's size."""


# Crops and pages


def glimpse(lines: Iterable[TextLine]) -> list[TextLine]:
    """Choose a few of a crop's lines, of a length that shows cheaply if it is upright."""

    def misfit(line: TextLine) -> float:
        return abs(log(line.box.width / line.min_height_px / _GLIMPSED_ASPECT))

    return nsmallest(_GLIMPSED_LINES, lines, key=misfit)


@dataclass(frozen=True)
class SecondLook:
    """A crop that may read clearly better when turned. It is not turned until it has to be."""

    image: Image
    preprocessed: Preprocessed
    parse_upright: Callable[[Image], Parsed]
    recognise: Recognise
    _kept: list[_Turned | None] = field(default_factory=list, init=False)

    def plain_answer(self, glimpsed: Sequence[LineWord]) -> Parsed | None:
        """Return the turned crop's answer, if that is sure and a glimpse of this one was not."""
        if mean_confidence(glimpsed) >= _MIN_UPRIGHT_CONFIDENCE or not self._turned:
            return None
        words = self._turned[0].words
        is_plain = not _may_be_turned(words) and legible_letters(words) >= _MIN_PLAIN_LETTERS
        return turned_back(*self._turned) if is_plain else None

    def better_answer(self, given: Parsed) -> Parsed:
        """Choose between the answer for the crop as it was given, and the turned one's."""
        if not _may_be_turned(given.words) or not self._turned:
            return given
        least = max(_MIN_GAIN * legible_letters(_level(given.words)), _MIN_LETTERS)
        is_better = legible_letters(_level(self._turned[0].words)) >= least
        return turned_back(*self._turned) if is_better else given

    @property
    def _turned(self) -> _Turned | None:
        # Python 3.11's cached_property would hold a lock for all crops while a card answers.
        if not self._kept:
            self._kept.append(self._parse_turned())
        return self._kept[0]

    def _parse_turned(self) -> _Turned | None:
        if not (turn := _Lines.of(self.preprocessed, self.recognise).main_turn()):
            return None
        upright = turned(self.image, turn)
        return self.parse_upright(upright), turn, upright.size


def parse_pages_any_way_up(
    pages: Sequence[Image], find: Find, parse_found: CropParser, recognise: Recognise
) -> list[Parsed]:
    """Turn each page by most of its text. `parse_found` turns any table that lies another way."""
    parse = partial(_parse_page, find, parse_found, recognise)
    return [answer_or_miss(parse, page) for page in pages]


def _may_be_turned(words: Sequence[ReadWord]) -> bool:
    is_sure = mean_confidence(words) >= _MIN_UPRIGHT_CONFIDENCE
    return not is_sure or 2 * legible_letters(_level(words)) < legible_letters(words)


def _level(words: Sequence[ReadWord]) -> list[ReadWord]:
    """A turned header is read within its cell, and so is every cell of a sideways table."""
    return [word for word in words if len(word.text) < 2 or word.box.width > word.box.height / 1.2]


def _parse_page(find: Find, parse_found: CropParser, recognise: Recognise, page: Image) -> Parsed:
    lines = _Lines.of(preprocess_image(page), recognise)
    if turn := lines.main_turn():
        page = turned(page, turn)
        lines = _Lines.of(preprocess_image(page), recognise)
    boxes, passed_over = find(lines.preprocessed)
    if side_turn := lines.side_turn():
        sideways = _sideways_tables(lines, side_turn, boxes, find)
        boxes = [box for box in boxes if not any(in_same_place(box, own) for own in sideways)]
        boxes = sorted([*boxes, *sideways], key=lambda box: box.y0)
    as_given = partial(turned_box, turn=-turn, size=page.size)
    [parsed] = parse_detected([page], lambda _: boxes, parse_found, as_given)
    warnings = (
        about_part(as_given(grid), "is ruled like a table, but was taken for a figure")
        for grid in passed_over
        if not any(in_same_place(grid, box) for box in boxes)
    )
    return turned_back(replace(parsed, warnings=(*parsed.warnings, *warnings)), turn, page.size)


def _sideways_tables(lines: _Lines, turn: int, level: list[Box], find: Find) -> list[Box]:
    """Detection expects upright text, so it gets the page turned, without what stands upright."""
    upright = lines.preprocessed.upright
    lying, standing = _slim(lines.lying), _slim(lines.standing, is_standing=True)
    gray = upright.gray.copy()
    tables = upright.to_upright(np.array(level).reshape(-1, 4)) + np.array([-4, -4, 4, 4])
    plain = [box for box in tables.tolist() if not _length(standing, Box(*box))]
    for x0, y0, x1, y1 in np.vstack([lying, *plain]).astype(int).clip(0).tolist():
        gray[y0:y1, x0:x1] = gray[y0:y1, x0:x1].max(initial=0)
    image = turned(fromarray(gray), turn)
    found = (
        turned_box(box, -turn, image.size) for box in find(preprocess(np.asarray(image))).tables
    )
    # A table with turned headers has standing lines too, but more that lie.
    return upright.source_boxes(
        [box for box in found if _length(standing, box) > _length(lying, box)]
    )


# Lines of text


@dataclass(frozen=True, slots=True)
class _Lines:
    """The runs of ink that may be lines of text, in the pixels of the preprocessed image."""

    preprocessed: Preprocessed
    lying: PixelBoxes
    standing: PixelBoxes
    recognise: Recognise

    @classmethod
    def of(cls, preprocessed: Preprocessed, recognise: Recognise) -> _Lines:
        text_px = preprocessed.primitives.text_px
        least, most = np.multiply(_LINE_THICKNESSES_TH, text_px)
        lying = preprocessed.primitives.words.astype(np.int32).clip(0)
        lying = lying[(least <= sizes(lying)[1]) & (sizes(lying)[1] <= most)]
        # The lines of a tight paragraph would join up and down as well.
        rest = preprocessed.text_mask.copy()
        for x0, y0, x1, y1 in _slim(lying).tolist():
            rest[y0:y1, x0:x1] = 0
        standing = piece_boxes(closed(grown(rest, 3, 1), 1, _LETTER_GAP_TH * text_px))
        standing = standing[(least <= sizes(standing)[0]) & (sizes(standing)[0] <= most)]
        return cls(preprocessed, lying, standing, recognise)

    def main_turn(self) -> int:
        """Return the turn that would make the most letters legible."""
        is_lying = _length(_slim(self.lying)) > _length(_slim(self.standing, is_standing=True))
        letters = {0: self._letters(0)}
        if is_lying and letters[0] > _PLAIN_LETTERS_PER_SQUARE * _aspects(self.lying).sum():
            return 0
        letters = {0: _MIN_GAIN * letters[0]} | {t: self._letters(t) for t in (90, 270, 180)}
        return max(letters, key=letters.__getitem__)

    def side_turn(self) -> int:
        """Return the turn at which the standing lines can be read, or 0 if they are no text."""
        if len(_slim(self.standing, is_standing=True)) < _MIN_SIDEWAYS_LINES:
            return 0
        letters = {turn: self._letters(turn) for turn in (90, 270)}
        turn = max(letters, key=letters.__getitem__)
        is_text = letters[turn] >= _MIN_GAIN * max(min(letters.values()), _MIN_LETTERS)
        return turn if is_text else 0

    def _letters(self, turn: int) -> float:
        """Estimate from the longest lines how many letters would be legible after this turn."""
        boxes = self.standing if turn % 180 else self.lying
        aspects = _aspects(boxes, is_standing=bool(turn % 180))
        chosen = np.argsort(-aspects, kind="stable")[:_SAMPLED_LINES]
        images = []
        for x0, y0, x1, y1 in boxes[chosen].tolist():
            mask = grown(self.preprocessed.text_mask[y0:y1, x0:x1], 3, 3)
            ink = np.rot90(self.preprocessed.strength[y0:y1, x0:x1] * mask, -turn // 90)
            images.append(normalise_line(ink[:, : _MAX_SAMPLE_ASPECT * len(ink)].copy(), 0))
        if not images:
            return 0
        words = [word for line in self.recognise(images) for word in line]
        share_read = aspects[chosen].clip(max=_MAX_SAMPLE_ASPECT).sum() / aspects.sum()
        return float(legible_letters(words) / share_read)


def _aspects(boxes: PixelBoxes, is_standing: bool = False) -> np.ndarray:
    widths, heights = sizes(boxes)
    return np.asarray(heights / widths if is_standing else widths / heights)


def _slim(boxes: PixelBoxes, is_standing: bool = False) -> PixelBoxes:
    return boxes[_aspects(boxes, is_standing) >= _MIN_LINE_ASPECT]


def _length(boxes: PixelBoxes, within: Box | None = None) -> float:
    """Sum the lengths of the lines, or of those that reach into a box."""
    if within:
        boxes = boxes[((boxes[:, :2] < within[2:]) & (boxes[:, 2:] > within[:2])).all(axis=1)]
    return float(np.maximum(*sizes(boxes)).sum())


# Legibility


def mean_confidence(words: Sequence[ReadWord | LineWord]) -> float:
    """Return the words' mean confidence. A blank grid holds no guess, and gives 1."""
    return fmean(word.confidence for word in words) if words else 1


def legible_letters(words: Iterable[ReadWord | LineWord]) -> int:
    """Count the letters and digits in the words that were recognised for sure."""
    sure = (word.text for word in words if word.confidence >= SURE_CONFIDENCE)
    return sum(map(str.isalnum, "".join(sure)))


# Images and boxes


def turned(image: Image, turn: int) -> Image:
    return image.rotate(-turn, expand=True) if turn else image


def turned_box(box: Box, turn: int, size: tuple[int, int]) -> Box:
    """Return where a box goes when its image, of this size, is turned."""
    width, height = size
    for _ in range(turn % 360 // 90):
        box = Box(*(round(side, 1) for side in (height - box.y1, box.x0, height - box.y0, box.x1)))
        width, height = height, width
    return box


def turned_back(parsed: Parsed, turn: int, size: tuple[int, int]) -> Parsed:
    """Move the answer for a turned image, of this size, onto the image as it was given."""
    if not turn:
        return parsed
    back = partial(turned_box, turn=-turn, size=size)
    tables = (
        replace(
            table,
            box=table.box and back(table.box),
            rotation=(table.rotation + turn) % 360,
            cells=tuple(replace(cell, box=cell.box and back(cell.box)) for cell in table.cells),
        )
        for table in parsed.tables
    )
    words = (replace(word, box=back(word.box)) for word in parsed.words)
    return replace(parsed, tables=tuple(tables), words=tuple(words))


def as_read(parsed: Parsed, size: tuple[int, int]) -> Parsed:
    """Return an answer with its boxes as they lay when its first table was read, upright."""
    return turned_back(parsed, -parsed.tables[0].rotation % 360, size) if parsed.tables else parsed


def in_same_place(one: Box, other: Box) -> bool:
    return one.clipped(other).area > _SAME_PLACE_SHARE * min(one.area, other.area)
