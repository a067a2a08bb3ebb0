"""Read a user's image, which may be a whole page, or hold no table at all.

1. Decide whether the image is a page or the crop of one table.
2. Parse it with the default parser, which also finds which way up its tables lie.
3. Set aside what is illegible or looks like a chart.

Any other parser then gets the image upright. A dataset's images are known to be tables or pages,
so `predict` does none of this.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby, pairwise
from typing import Literal, NamedTuple, Protocol

import cv2
import numpy as np
from PIL.Image import Image

from hwpgt.parsers.base import Parser
from hwpgt.parsers.neural.orientation import (
    SURE_CONFIDENCE,
    as_read,
    in_same_place,
    mean_confidence,
    turned,
    turned_back,
    turned_box,
)
from hwpgt.parsers.neural.rectify import text_height_px
from hwpgt.parsers.pages import about_part, crop_box, joined
from hwpgt.table import Box, Parsed, ReadWord

# Pages. Paper has a shape from US Letter to US Legal.
_PAPER_ASPECTS = (1.25, 1.7)
_MIN_PAGE_PX = 700
# The long side is at least this many text heights. A4 has 100 of 10 pt.
_MIN_PAGE_TH = 55
# A margin is blank between these shares of a side. Further out, a scanner leaves its shadow.
_MARGIN_SHARES = (0.015, 0.035)
_STRAY_INK_SHARE = 0.002
_MIN_DESK_SHARE = 0.9
_MIN_INK_CONTRAST_LEVEL = 50
_MIN_PAPER_MARGINS = 3
# An image of another shape is a page if it has these margins, and these words outside its tables.
_MIN_PART_MARGINS = 2
_MIN_PROSE_WORDS = 30

# A page with no table is tried on a square of this share of its long side, chosen on a thumbnail.
_SAMPLE_SHARE = 0.3
_THUMBNAIL_PX = 1000

# Legibility. The mean confidence of clean prints is 0.97 or more.
_MIN_LEGIBLE_CONFIDENCE = 0.7
_MIN_CLEAR_CONFIDENCE = 0.95

# Charts. Unsure symbols may have at most these shares of the area of a table's words.
_MAX_SCRIBBLE_SHARE = 0.3
_MAX_SCRIBBLE_SHARE_BESIDE_AXIS = 0.03
_MIN_CHART_WORDS = 12
_MIN_TICKS = 4
_TICK = re.compile(r"(-?[0-9][0-9,]{0,14}(?:\.[0-9]{1,4})?)%?-?")
_ROUND_STEPS = ((1,), (2,), (2, 5), (5,))

_Fault = Literal["illegible", "chart"]
_FAULT_TEXTS: dict[_Fault, str] = {
    "illegible": "is illegible, or a picture",
    "chart": "looks like a chart or a picture",
}


class ScreeningParser(Protocol):
    """The default parser, whose confidences have been measured."""

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]: ...

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]: ...

    def find_tables(self, page: Image) -> list[Box]: ...


@dataclass(frozen=True, slots=True)
class Junk:
    """A part that could be taken for a table and is none, with its box in the image as given."""

    box: Box
    description: str


@dataclass(frozen=True, slots=True)
class Screened:
    """What was found in one image."""

    image: Image
    parsed: Parsed
    """Its boxes are in the image as it was given."""
    is_page: bool
    junk: tuple[Junk, ...] = ()
    notes: tuple[str, ...] = ()
    """These say why a table may have been missed."""
    text_turn: int = 0
    """This is the turn that sets a page's text upright, if it has no table to go by."""

    @property
    def turns(self) -> list[int]:
        """Each way up that tables lie, the commonest first, and at least one."""
        counts = Counter(table.rotation for table in self.parsed.tables)
        return [turn for turn, _ in counts.most_common()] or [self.text_turn]


def screen(
    parser: ScreeningParser, images: Sequence[Image], are_pages: Sequence[bool]
) -> list[Screened]:
    """Read each image. One that is not said to be a page may still turn out to be one."""
    as_page = [said or _is_paper(image) for image, said in zip(images, are_pages, strict=True)]
    crops = [image for image, is_page in zip(images, as_page, strict=True) if not is_page]
    answers = iter(parser.parse_crops(crops))
    return [
        _page(parser, image) if is_page else _crop(parser, image, next(answers))
        for image, is_page in zip(images, as_page, strict=True)
    ]


def unscreened(image: Image, is_page: bool) -> Screened:
    """Wrap the image as it is, for `reread` to give to a parser."""
    return Screened(image, Parsed(), is_page)


def reread(parser: Parser, screened: Sequence[Screened], keep_junk: bool) -> list[Screened]:
    """Get another parser's tables from the images, turned as the screening found them."""
    answers = {}
    for is_page, parse in ((False, parser.parse_crops), (True, parser.parse_pages)):
        own = (one for one in screened if one.is_page == is_page)
        images = [turned(one.image, turn) for one in own for turn in one.turns]
        answers[is_page] = zip(parse(images) if images else (), images, strict=True)
    results = []
    for one in screened:
        parsed = joined(
            [
                _own_tables(turned_back(answer, turn, image.size), turn, one, keep_junk)
                for turn, (answer, image) in zip(one.turns, answers[one.is_page], strict=False)
            ]
        )
        results.append(replace(one, parsed=parsed, notes=() if parsed.tables else one.notes))
    return results


def _own_tables(parsed: Parsed, turn: int, screened: Screened, keep_junk: bool) -> Parsed:
    """A table counts at the turn at which it is upright, or else at the first."""
    junk = () if keep_junk else screened.junk
    indices = []
    for index, table in enumerate(parsed.tables):
        box = table.box or Box(0, 0, *screened.image.size)
        turns = [t.rotation for t in screened.parsed.tables if t.box and in_same_place(box, t.box)]
        is_junk = not turns and any(in_same_place(box, each.box) for each in junk)
        if turn in (turns or screened.turns[:1]) and not is_junk:
            indices.append(index)
    return _with_tables(parsed, indices)


def doubts(parsed: Parsed) -> list[str]:
    """Return a warning for each table that was read, but not with confidence."""
    lines = []
    for index, table in enumerate(parsed.tables):
        if not any(cell.text for cell in table.cells):
            lines.append(f"table {index + 1} has no text that could be read")
        elif mean_confidence(_words_of(parsed, index)) < _MIN_CLEAR_CONFIDENCE:
            lines.append(f"table {index + 1} is hard to read, so check its values")
    return lines


def _with_tables(parsed: Parsed, indices: Sequence[int]) -> Parsed:
    """Return the answer with only these of its tables."""
    words = (replace(w, table=indices.index(w.table)) for w in parsed.words if w.table in indices)
    return replace(parsed, tables=tuple(parsed.tables[i] for i in indices), words=tuple(words))


def _words_of(parsed: Parsed, table: int) -> list[ReadWord]:
    return [word for word in parsed.words if word.table == table]


# 1. Page or crop


def _is_paper(image: Image) -> bool:
    """Tell whether the image has the shape, the margins and the small type of a whole page."""
    short_px, long_px = sorted(image.size)
    if long_px < _MIN_PAGE_PX or not _PAPER_ASPECTS[0] <= long_px / short_px <= _PAPER_ASPECTS[1]:
        return False
    ink = _ink(image)
    return _count_margins(ink) >= _MIN_PAPER_MARGINS and long_px >= _MIN_PAGE_TH * text_height_px(
        ink
    )


def _has_prose_around_tables(parser: ScreeningParser, image: Image, parsed: Parsed) -> bool:
    """Tell whether this is a part of a page, or a page of an unusual shape."""
    # A tight crop is one table, though detection would leave out the prose of many a form.
    if len(parsed.words) < _MIN_PROSE_WORDS or _count_margins(_ink(image)) < _MIN_PART_MARGINS:
        return False
    boxes = parser.find_tables(turned(image, parsed.tables[0].rotation))
    words = as_read(parsed, image.size).words
    return bool(boxes) and len(_outside(words, boxes)) >= _MIN_PROSE_WORDS


def _outside(words: Sequence[ReadWord], boxes: Sequence[Box]) -> list[ReadWord]:
    return [word for word in words if not any(box.holds(*word.box.centre) for box in boxes)]


def _ink(image: Image) -> np.ndarray:
    gray = np.asarray(image.convert("L"))
    return np.asarray(gray < np.median(gray[::4, ::4]) - _MIN_INK_CONTRAST_LEVEL, np.uint8)


def _count_margins(ink: np.ndarray) -> int:
    """Count the sides that are blank, or dark all along like the desk in a photo."""
    count = 0
    for profile in (ink.mean(0), ink.mean(1)):
        start, end = (round(share * len(profile)) for share in _MARGIN_SHARES)
        for side in (profile, profile[::-1]):
            strip = side[start : end + 1]
            is_blank = strip.sum() < _STRAY_INK_SHARE * profile.sum()
            count += bool(is_blank or strip.mean() > _MIN_DESK_SHARE)
    return count


# 2. Parsing


def _crop(parser: ScreeningParser, image: Image, parsed: Parsed) -> Screened:
    if _has_prose_around_tables(parser, image, parsed):
        return _page(parser, image)
    if not (fault := _fault_of_table(parsed, 0, image)):
        return Screened(image, parsed, is_page=False)
    junk = Junk(Box(0, 0, *image.size), f"the image {_FAULT_TEXTS[fault]}")
    return Screened(image, Parsed(), is_page=False, junk=(junk,))


def _page(parser: ScreeningParser, image: Image) -> Screened:
    [parsed] = parser.parse_pages([image])
    kept, junk = [], []
    for index, table in enumerate(parsed.tables):
        if table.box and (fault := _fault_of_table(parsed, index, image)):
            junk.append(Junk(table.box, about_part(table.box, _FAULT_TEXTS[fault])))
        else:
            kept.append(index)
    screened = Screened(image, _with_tables(parsed, kept), True, tuple(junk))
    if kept:
        return screened
    part = image.crop(crop_box(_densest_square(image), image))
    [sample] = parser.parse_crops([part])
    is_lost = not junk and not parsed.warnings and _fault_of_table(sample, 0, part)
    note = "no table was found, but part of the page is illegible, or a picture"
    turn = sample.tables[0].rotation if sample.tables else 0
    return replace(screened, notes=(note,) if is_lost else (), text_turn=turn)


def _densest_square(page: Image) -> Box:
    """Find the square with the most edges, which text has more of than rules and fills do."""
    gray = np.asarray(page.convert("L").reduce(max(max(page.size) // _THUMBNAIL_PX, 1)))
    side = max(round(_SAMPLE_SHARE * max(gray.shape)), 1)
    edges = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    density = cv2.boxFilter(edges, cv2.CV_32F, (side, side), borderType=cv2.BORDER_CONSTANT)
    x, y = cv2.minMaxLoc(density)[3]
    return Box(x, y, x, y).grown(side / 2 + 1).scaled(page.width / gray.shape[1])


# 3. Legibility and charts


def _fault_of_table(parsed: Parsed, index: int, image: Image) -> _Fault | None:
    """A chart's axes are looked for the way up that it was read."""
    return _fault_of(
        [
            replace(word, box=turned_box(word.box, parsed.tables[index].rotation, image.size))
            for word in _words_of(parsed, index)
        ]
    )


def _fault_of(words: Sequence[ReadWord]) -> _Fault | None:
    """Return why these words are not those of a table, if they are not."""
    if mean_confidence(words) < _MIN_LEGIBLE_CONFIDENCE:
        return "illegible"
    axes = list(_axes(words))
    if any(axis.stands_alone for axis in axes):
        return "chart"
    if mean_confidence(words) >= _MIN_CLEAR_CONFIDENCE or len(words) < _MIN_CHART_WORDS:
        return None
    limit = _MAX_SCRIBBLE_SHARE_BESIDE_AXIS if axes else _MAX_SCRIBBLE_SHARE
    return "chart" if _scribble_share(words) > limit else None


def _scribble_share(words: Sequence[ReadWord]) -> float:
    """Bars, curves and ticks are read as unsure symbols, and poor print as unsure letters."""
    scribbles = (
        word
        for word in words
        if word.confidence < SURE_CONFIDENCE
        and 2 * sum(map(str.isalnum, word.text)) <= len(word.text)
    )
    return sum(word.box.area for word in scribbles) / (sum(word.box.area for word in words) or 1)


class _Tick(NamedTuple):
    box: Box
    value: Decimal


class _Axis(NamedTuple):
    stands_alone: bool
    """Whether most ticks have no word in line with them, as a table's cells would."""


def _axes(words: Sequence[ReadWord]) -> Iterator[_Axis]:
    """Find each run of round numbers that rise in equal steps, upwards or along the lower half."""
    ticks = [
        _Tick(word.box, Decimal(found[1].replace(",", "")))
        for word in words
        if (found := _TICK.fullmatch(word.text))
    ]
    if len(ticks) < _MIN_TICKS:
        return
    boxes = [word.box for word in words if any(map(str.isalnum, word.text))]
    yield from _upright_axes(ticks, boxes)
    middle = Box.around(boxes).centre[1]
    low_ticks = [_Tick(_stood_up(box), value) for box, value in ticks if box.y0 > middle]
    yield from _upright_axes(low_ticks, list(map(_stood_up, boxes)))


def _stood_up(box: Box) -> Box:
    """Turn a box so that left to right becomes bottom to top."""
    return Box(box.y0, -box.x1, box.y1, -box.x0)


def _upright_axes(ticks: list[_Tick], words: list[Box]) -> Iterator[_Axis]:
    upwards = sorted(ticks, key=lambda tick: -tick.box.y0)
    seen: set[_Tick] = set()
    for anchor in (tick for tick in upwards if tick not in seen):
        column = [tick for tick in upwards if tick.box.x0 <= anchor.box.centre[0] <= tick.box.x1]
        seen.update(column)
        for step, pairs in groupby(pairwise(column), lambda pair: pair[1].value - pair[0].value):
            run = {tick for pair in pairs for tick in pair}
            is_round = step > 0 and step.normalize().as_tuple().digits in _ROUND_STEPS
            if is_round and len(run) >= _MIN_TICKS and all(t.value % step == 0 for t in run):
                # Years and serial numbers rise by 1 too, but not from 0.
                if step == 1 and min(tick.value for tick in run) > 0:
                    continue
                n_alone = sum(not any(_in_line(t.box, word) for word in words) for t in run)
                yield _Axis(2 * n_alone > len(run))


def _in_line(tick: Box, word: Box) -> bool:
    shared = min(tick.y1, word.y1) - max(tick.y0, word.y0)
    return word != tick and shared > min(tick.height, word.height) / 2
