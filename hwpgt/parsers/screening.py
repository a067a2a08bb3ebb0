"""Read a user's image, which may be a whole page, lie sideways, or hold no table at all.

1. Decide whether the image is a page or the crop of one table.
2. Parse it. If the words are unsure, try it turned.
3. Set aside what is illegible or looks like a chart.

The default parser's confidence is the evidence, whichever parser then gives the tables.
A dataset's images are known to be upright tables or pages, so `predict` does none of this.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby, pairwise
from statistics import fmean
from typing import Literal, NamedTuple, Protocol

import cv2
import numpy as np
from PIL.Image import Image
from PIL.Image import new as new_image

from hwpgt.parsers.base import Parser
from hwpgt.parsers.neural.rectify import text_height_px
from hwpgt.parsers.pages import crop_box, is_grid, joined, parse_detected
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

# Turning. The turns are clockwise, with the commonest first.
_TURNS_DEGREES = (90, 270, 180)
_MIN_UPRIGHT_CONFIDENCE = 0.85
# A turned image is taken only if it gives this many legible letters, and so many times more.
_MIN_LETTERS = 4
_MIN_GAIN = 1.5
# A page is tried on a square of this share of its long side, which is chosen on a thumbnail.
_SAMPLE_SHARE = 0.3
_THUMBNAIL_PX = 1000
_SAME_PLACE_SHARE = 0.5

# Legibility. The mean confidence of clean prints is 0.97 or more, and of turned ones about 0.5.
_MIN_LEGIBLE_CONFIDENCE = 0.7
_MIN_CLEAR_CONFIDENCE = 0.95
_SURE_CONFIDENCE = 0.9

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
    """The default parser's two steps, for which its confidences have been measured."""

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]: ...

    def find_tables(self, page: Image) -> list[Box]: ...


@dataclass(frozen=True, slots=True)
class View:
    """An image that has been turned, with the tables that were read on it that way up."""

    image: Image
    rotation: int
    parsed: Parsed

    def source_box(self, box: Box) -> Box:
        """Return where a box of this view lies in the image as it was given."""
        width, height = self.image.size
        for _ in range(self.rotation // 90):
            box = Box(box.y0, width - box.x1, box.y1, width - box.x0)
            width, height = height, width
        return Box(*(round(side, 1) for side in box)) if self.rotation else box

    def in_source(self) -> Parsed:
        """Return the answer with all its boxes in the image as it was given."""
        tables = (
            replace(
                table,
                box=table.box and self.source_box(table.box),
                rotation=self.rotation,
                cells=tuple(replace(c, box=c.box and self.source_box(c.box)) for c in table.cells),
            )
            for table in self.parsed.tables
        )
        words = (replace(word, box=self.source_box(word.box)) for word in self.parsed.words)
        return replace(self.parsed, tables=tuple(tables), words=tuple(words))


@dataclass(frozen=True, slots=True)
class Junk:
    """A part that could be taken for a table and is none, with its box in the image as given."""

    box: Box
    description: str


@dataclass(frozen=True, slots=True)
class Screened:
    """What was found in one image."""

    views: tuple[View, ...]
    """There is a view for each way up that tables lie, the fullest first, and at least one."""
    is_page: bool
    junk: tuple[Junk, ...] = ()
    notes: tuple[str, ...] = ()
    """These say why a table may have been missed."""

    @property
    def parsed(self) -> Parsed:
        """The tables of all views, with their boxes in the image as it was given."""
        return joined([view.in_source() for view in self.views])


def screen(
    parser: ScreeningParser, images: Sequence[Image], are_pages: Sequence[bool]
) -> list[Screened]:
    """Read each image. One that is not said to be a page may still turn out to be one."""
    as_page = [said or _is_paper(image) for image, said in zip(images, are_pages, strict=True)]
    crops = [image for image, is_page in zip(images, as_page, strict=True) if not is_page]
    answers = iter(parser.parse_crops(crops))
    return [
        _page(parser, image) if is_page else _crop(parser, View(image, 0, next(answers)))
        for image, is_page in zip(images, as_page, strict=True)
    ]


def unscreened(image: Image, is_page: bool) -> Screened:
    """Wrap the image as it is, for `reread` to give to a parser."""
    return Screened((View(image, 0, Parsed()),), is_page)


def reread(parser: Parser, screened: Sequence[Screened], keep_junk: bool) -> list[Screened]:
    """Get another parser's tables from the images, turned as the screening found them."""
    answers = {}
    for is_page, parse in ((False, parser.parse_crops), (True, parser.parse_pages)):
        images = [view.image for one in screened if one.is_page == is_page for view in one.views]
        answers[is_page] = iter(parse(images) if images else ())
    results = []
    for one in screened:
        views = tuple(
            _reread(view, next(answers[one.is_page]), one, keep_junk) for view in one.views
        )
        has_tables = any(view.parsed.tables for view in views)
        results.append(replace(one, views=views, notes=() if has_tables else one.notes))
    return results


def _reread(view: View, parsed: Parsed, screened: Screened, keep_junk: bool) -> View:
    """A table counts in the view in which it is upright, or else in the first."""
    claims = [found for each in screened.views for found in _found_in(each)]
    junk = () if keep_junk else screened.junk
    indices = []
    for index, table in enumerate(parsed.tables):
        box = view.source_box(table.box or Box(0, 0, *view.image.size))
        claimants = [found.view for found in claims if _in_same_place(box, found.box)]
        is_own = any(each is view for each in claimants or screened.views[:1])
        if is_own and (claimants or not any(_in_same_place(box, each.box) for each in junk)):
            indices.append(index)
    return replace(view, parsed=_with_tables(parsed, indices))


def doubts(parsed: Parsed) -> list[str]:
    """Return a warning for each table that was read, but not with confidence."""
    lines = []
    for index, table in enumerate(parsed.tables):
        if not any(cell.text for cell in table.cells):
            lines.append(f"table {index + 1} has no text that could be read")
        elif _mean_confidence(_words_of(parsed, index)) < _MIN_CLEAR_CONFIDENCE:
            lines.append(f"table {index + 1} is hard to read, so check its values")
    return lines


def _with_tables(parsed: Parsed, indices: Sequence[int]) -> Parsed:
    """Return the answer with only these of its tables."""
    words = (replace(w, table=indices.index(w.table)) for w in parsed.words if w.table in indices)
    return replace(parsed, tables=tuple(parsed.tables[i] for i in indices), words=tuple(words))


def _in_same_place(one: Box, other: Box) -> bool:
    return one.clipped(other).area > _SAME_PLACE_SHARE * min(one.area, other.area)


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


def _has_prose_around_tables(parser: ScreeningParser, view: View) -> bool:
    """Tell whether this is a part of a page, or a page of an unusual shape."""
    words = view.parsed.words
    # A tight crop is one table, though detection would leave out the prose of many a form.
    if len(words) < _MIN_PROSE_WORDS or _count_margins(_ink(view.image)) < _MIN_PART_MARGINS:
        return False
    boxes = parser.find_tables(view.image)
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


# 2. Parsing and turning


def _crop(parser: ScreeningParser, given: View) -> Screened:
    view = _upright(parser, given)
    if _has_prose_around_tables(parser, view):
        return _page(parser, given.image)
    if not (fault := _fault_of(view.parsed.words)):
        return Screened((view,), is_page=False)
    junk = Junk(Box(0, 0, *given.image.size), f"the image {_FAULT_TEXTS[fault]}")
    return Screened((replace(given, parsed=Parsed()),), is_page=False, junk=(junk,))


def _upright(parser: ScreeningParser, given: View) -> View:
    """Keep the image as it is, unless it reads clearly better when turned."""
    best, least = given, max(_MIN_GAIN * _legible_letters(given.parsed.words), _MIN_LETTERS)
    for rotation in _TURNS_DEGREES:
        if not _may_be_turned(best.parsed.words):
            break
        image = _turned(given.image, rotation)
        [parsed] = parser.parse_crops([image])
        if (letters := _legible_letters(parsed.words)) >= least and not _fault_of(parsed.words):
            best, least = View(image, rotation, parsed), letters
    return best


def _may_be_turned(words: Sequence[ReadWord]) -> bool:
    return _mean_confidence(words) < _MIN_UPRIGHT_CONFIDENCE or bool(_fault_of(words))


def _turned(image: Image, rotation: int) -> Image:
    return image.rotate(-rotation, expand=True) if rotation else image


@dataclass(frozen=True, slots=True)
class _Found:
    """A table of a view, with its box in the image as it was given."""

    view: View
    index: int
    box: Box
    words: list[ReadWord]


def _page(parser: ScreeningParser, image: Image) -> Screened:
    views = [View(image, 0, _tables_on(parser, image))]
    found, notes = [], []
    turned_parts: dict[int, list[Box]] = {}
    for table in _found_in(views[0]):
        if _may_be_turned(table.words) and (turn := _sample(parser, image, table.box).rotation):
            turned_parts.setdefault(turn, []).append(table.box)
        else:
            found.append(table)
    # Detection expects upright text, and may see nothing at all on a page that is not.
    if not turned_parts and not any(map(_is_clear, found)):
        sample = _sample(parser, image, _densest_square(image))
        if sample.rotation:
            turned_parts[sample.rotation] = []
        elif not found and _fault_of(sample.parsed.words):
            notes.append("no table was found, but part of the page is illegible, or a picture")
    views += [_turned_view(parser, image, turn, boxes) for turn, boxes in turned_parts.items()]
    tables, junk = _sorted_out([*found, *(t for view in views[1:] for t in _found_in(view))])
    if turned_parts and not any(table.view.rotation for table in tables):
        notes.append("text lies sideways or upside down, and no table was found in it")

    kept = [
        replace(view, parsed=_with_tables(view.parsed, sorted(own)))
        for view in views
        if (own := [table.index for table in tables if table.view is view]) or view.parsed.error
    ]
    kept.sort(key=lambda view: -_legible_letters(view.parsed.words))
    nothing = replace(views[-1], parsed=Parsed())
    return Screened(tuple(kept or [nothing]), True, tuple(junk), tuple(notes))


def _tables_on(parser: ScreeningParser, page: Image) -> Parsed:
    return parse_detected([page], parser.find_tables, parser.parse_crops)[0]


def _turned_view(parser: ScreeningParser, image: Image, rotation: int, parts: list[Box]) -> View:
    """Read the turned page, or these parts alone if the rest stands another way."""
    page = _turned(image, rotation)
    view = View(page, rotation, _tables_on(parser, page))
    if (
        not parts
        or _mean_confidence(_outside(view.in_source().words, parts)) >= _MIN_LEGIBLE_CONFIDENCE
    ):
        return view
    alone = new_image("RGB", image.size, "white")
    for part in parts:
        box = crop_box(part, image)
        alone.paste(image.crop(box), (int(box.x0), int(box.y0)))
    return replace(view, parsed=_tables_on(parser, _turned(alone, rotation)))


def _found_in(view: View) -> list[_Found]:
    return [
        _Found(view, index, view.source_box(table.box), _words_of(view.parsed, index))
        for index, table in enumerate(view.parsed.tables)
        if table.box
    ]


def _is_clear(table: _Found) -> bool:
    return _legible_letters(table.words) >= _MIN_LETTERS and not _may_be_turned(table.words)


def _sorted_out(found: list[_Found]) -> tuple[list[_Found], list[Junk]]:
    """Part the tables from the junk. Of two views of one place, the more legible counts."""
    taken: list[_Found] = []
    tables, junk = [], []
    for one in sorted(found, key=lambda f: (bool(_fault_of(f.words)), -_legible_letters(f.words))):
        if any(
            other.view is not one.view and _in_same_place(one.box, other.box) for other in taken
        ):
            continue
        taken.append(one)
        if fault := _fault_of(one.words):
            place = [round(side) for side in one.box]
            junk.append(Junk(one.box, f"the part at {place} {_FAULT_TEXTS[fault]}"))
        elif is_grid(one.view.parsed.tables[one.index]):
            tables.append(one)
    return tables, junk


def _sample(parser: ScreeningParser, page: Image, box: Box) -> View:
    """Read a part of a page, the way up that suits it."""
    part = page.crop(crop_box(box, page))
    return _upright(parser, View(part, 0, parser.parse_crops([part])[0]))


def _densest_square(page: Image) -> Box:
    """Find the square with the most edges, which text has more of than rules and fills do."""
    gray = np.asarray(page.convert("L").reduce(max(max(page.size) // _THUMBNAIL_PX, 1)))
    side = max(round(_SAMPLE_SHARE * max(gray.shape)), 1)
    edges = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    density = cv2.boxFilter(edges, cv2.CV_32F, (side, side), borderType=cv2.BORDER_CONSTANT)
    x, y = cv2.minMaxLoc(density)[3]
    return Box(x, y, x, y).grown(side / 2 + 1).scaled(page.width / gray.shape[1])


# 3. Legibility and charts


def _mean_confidence(words: Sequence[ReadWord]) -> float:
    """Return the words' mean confidence. A blank grid holds no guess, and gives 1."""
    return fmean(word.confidence for word in words) if words else 1


def _legible_letters(words: Sequence[ReadWord]) -> int:
    """Count the letters and digits in the words that were recognised for sure."""
    return sum(
        char.isalnum()
        for word in words
        if word.confidence >= _SURE_CONFIDENCE
        for char in word.text
    )


def _fault_of(words: Sequence[ReadWord]) -> _Fault | None:
    """Return why these words are not those of a table, if they are not."""
    if _mean_confidence(words) < _MIN_LEGIBLE_CONFIDENCE:
        return "illegible"
    axes = list(_axes(words))
    if any(axis.stands_alone for axis in axes):
        return "chart"
    if _mean_confidence(words) >= _MIN_CLEAR_CONFIDENCE or len(words) < _MIN_CHART_WORDS:
        return None
    limit = _MAX_SCRIBBLE_SHARE_BESIDE_AXIS if axes else _MAX_SCRIBBLE_SHARE
    return "chart" if _scribble_share(words) > limit else None


def _scribble_share(words: Sequence[ReadWord]) -> float:
    """Bars, curves and ticks are read as unsure symbols, and poor print as unsure letters."""
    scribbles = (
        word
        for word in words
        if word.confidence < _SURE_CONFIDENCE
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
