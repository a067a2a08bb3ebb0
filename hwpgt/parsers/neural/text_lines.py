"""Cut a cell's ink into lines of text, ready for the recogniser.

1. Erase diagonals, and the crumbs of rules.
2. Find the band of each line: part the lines that touch, and join the parts of one line.
3. Take back the faint points and minus signs that the mask of the ink has missed.
4. Bring each line to one height and contrast.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.masks import (
    Gray,
    above,
    grown,
    level_at,
    opened,
    piece_boxes,
    sizes,
    spans,
)
from hwpgt.parsers.neural.phrases import ONE_LINE_HEIGHT_TH
from hwpgt.parsers.neural.preprocess import Preprocessed, Primitives
from hwpgt.parsers.neural.rules import AT, END, START
from hwpgt.table import Box

# Erasing. A diagonal is looked for at so many points, and this share of them must be inked.
_DIAGONAL_SAMPLES = 40
_DIAGONAL_COVER_SHARE = 0.8
_MIN_DIAGONAL_TH = 1.2
_CRUMB_PX = 4

# Bands. Here the text height is that of the cell's own letters.
# Two bands are one line if, together, they are at most this tall and this far apart.
_ONE_LINE_TH = ((ONE_LINE_HEIGHT_TH, 0.33), (1.6, 0.14))
_SHORTEST_LINE_TH = 0.7
_TALLEST_LINE_TH = 1.25
# A band is not measured up to the first height. At the second it is cut, if a cut is cheap enough.
_MAX_UNPARTED_TH = 1.4
_TOUCHING_LINES_TH = 1.7
_MAX_CUT_COST = 0.5

# Other cuts. Turned text is at least this long, and its block this tall for its width.
_MIN_TURNED_LENGTH_TH = 1.3
_MIN_TURNED_ASPECT = 0.6
# The type in one cell may be this many times the size of the table's.
_OTHER_SIZE_FACTORS = (0.6, 1.8)
# A stack of syllables is this wide, and they are so many of its widths apart.
_STACK_WIDTH_TH = (0.6, 2.0)
_STACK_PITCHES = (1.0, 1.15, 1.35, 1.7)

# Faint marks. One has this share of its line's darkest ink, and so many times the grain, which is
# this quantile of the paper around the letters. A longer stroke than this is a rule.
_FAINT_MARK_SHARE = 0.11
_GRAIN_FACTOR, _GRAIN_QUANTILE = 3.0, 0.8
_FAINT_RULE_TH = 0.7
# A minus starts within this reach of its number. It is this long, and flatter than a speck.
_MINUS_REACH_TH = 0.8
_MIN_MINUS_TH, _MINUS_ASPECT = 0.15, 1.3
# A full stop is no word, and ends within this reach of one.
_STOP_REACH_TH = 0.7

# Line images. A flatter line than this is scaled as if it were this tall.
_MIN_LINE_HEIGHT_TH = 0.8
LINE_HEIGHT_PX = 24
_INK_HEIGHT_PX = LINE_HEIGHT_PX - 2
# Authors space labels out across a cell. Recognising all that paper would only cost time.
MAX_GAP_PX = 14
# A column with no ink above the first level is a gap. A pixel above the second is in a stroke.
_FAINT_LEVEL = 40
INKED_LEVEL = 70

_Band = tuple[int, int]


@dataclass(frozen=True, slots=True)
class LineImage:
    """A line of ink, at the one height and contrast that the recogniser knows."""

    pixels: Gray
    """There are LINE_HEIGHT_PX rows, in which 0 is paper and 255 is ink."""
    source_x: NDArray[np.float32]
    """Where each column lies in the ink that it was made from."""


@dataclass(frozen=True, slots=True)
class TextLine:
    """A line's ink, and its box in the preprocessed image."""

    ink: Gray
    min_height_px: float
    box: Box
    turns: int = 0
    """It is 1 if the line runs downwards, and -1 if it runs upwards."""

    @property
    def image(self) -> LineImage:
        """It is made only when asked for, since most lines have been read before."""
        return normalise_line(self.ink, self.min_height_px)

    @property
    def thickness_px(self) -> float:
        return self.box.width if self.turns else self.box.height

    def part(self, start_px: float, end_px: float) -> Box:
        """Return the box of a stretch of the line, which is measured from its start."""
        x0, y0, x1, y1 = self.box
        if not self.turns:
            return Box(x0 + start_px, y0, x0 + end_px, y1)
        if self.turns > 0:
            return Box(x0, y0 + start_px, x1, y0 + end_px)
        return Box(x0, y1 - end_px, x1, y1 - start_px)


class _CellInk(NamedTuple):
    mask: Gray
    strength: Gray
    left_px: int
    top_px: int
    text_px: float

    def lines(self, turns: int = 0, bands: list[_Band] | None = None) -> list[TextLine]:
        """Cut the lines, after turning the ink so many quarters anticlockwise."""
        mask, strength = self.mask, self.strength
        if turns:
            mask, strength = (
                np.ascontiguousarray(np.rot90(one, turns)) for one in (mask, strength)
            )
        height, width = self.mask.shape
        lines = []
        for y0, y1 in bands or line_bands(mask, self.text_px):
            if mask[y0:y1].any():
                ink, x0, x1 = _with_faint_marks(mask[y0:y1], strength[y0:y1], self.text_px)
                box = {
                    0: (x0, y0, x1, y1),
                    1: (width - y1, x0, width - y0, x1),
                    -1: (y0, height - x1, y1, height - x0),
                }[turns]
                moved = Box(*box).moved(self.left_px, self.top_px)
                lines.append(TextLine(ink, _MIN_LINE_HEIGHT_TH * self.text_px, moved, turns))
        return lines


def cut_lines(preprocessed: Preprocessed, cell: Box) -> list[TextLine]:
    """Return the lines of text in a cell, from top to bottom."""
    ink = _cell_ink(preprocessed, cell)
    return ink.lines() if ink else []


def cut_run(preprocessed: Preprocessed, run: Box) -> list[TextLine]:
    """Return the line in the box of a run of words. It is quicker than `cut_lines`.

    It is cut as its cell will most likely be, so that it need not be read again.
    """
    primitives = preprocessed.primitives
    text_px, rules = primitives.text_px, primitives.vertical
    if run.height > ONE_LINE_HEIGHT_TH * text_px:
        return cut_lines(preprocessed, run.grown(1))
    x0, top, x1, bottom = (max(round(edge), 0) for edge in run.grown(1))
    # There is room on the left for a faint minus, and on the right for a full stop.
    left, right = max(x0 - round(text_px), 0), x1 + round(_STOP_REACH_TH * text_px)
    for at in rules[(rules[:, START] < bottom) & (rules[:, END] > top), AT].tolist():
        if left < at <= x0:
            left = round(at)
        elif run.x1 <= at < right:
            right = round(at)
    _, y, width, height = cv2.boundingRect(preprocessed.text_mask[top:bottom, x0:right])
    if not width:
        return []
    rows = np.s_[top + y : top + y + height]
    mask = preprocessed.text_mask[rows, left:right].copy()
    mask[:, : x0 - left] = 0
    ink = _CellInk(mask, preprocessed.strength[rows, left:right], left, top + y, text_px)
    return ink.lines(0, [(0, height)])


def other_cuts(preprocessed: Preprocessed, cell: Box) -> list[list[TextLine]]:
    """Return other ways to cut a cell: as larger or smaller type, turned, or as a stack."""
    if not (ink := _cell_ink(preprocessed, cell)):
        return []
    _, top, width, height = cv2.boundingRect(ink.mask)
    usual = line_bands(ink.mask, ink.text_px)
    ways = [line_bands(ink.mask, factor * ink.text_px) for factor in _OTHER_SIZE_FACTORS]
    is_tall = height >= max(_MIN_TURNED_LENGTH_TH * ink.text_px, _MIN_TURNED_ASPECT * width)
    if is_tall and _STACK_WIDTH_TH[0] < width / ink.text_px < _STACK_WIDTH_TH[1]:
        counts = {round(height / (pitch * width) + 0.1) for pitch in _STACK_PITCHES}
        ways += [_stacked(ink.mask, top, height, n) for n in sorted(counts) if n > 1]
    cuts = [
        ink.lines(0, list(bands))
        for bands in dict.fromkeys(map(tuple, ways))
        if list(bands) != usual
    ]
    return list(filter(None, cuts + ([ink.lines(1), ink.lines(-1)] if is_tall else [])))


def _cell_ink(preprocessed: Preprocessed, cell: Box) -> _CellInk | None:
    left, top, right, bottom = (max(round(edge), 0) for edge in cell)
    mask = preprocessed.text_mask[top:bottom, left:right].copy()
    inner = np.s_[:, _CRUMB_PX + 1 : -_CRUMB_PX - 1]
    mask[inner] |= preprocessed.doubtful_mask[top:bottom, left:right][inner]
    if not mask.any():
        return None
    text_px = preprocessed.primitives.text_px
    strength = preprocessed.strength[top:bottom, left:right]
    for stray in (_diagonals(mask, text_px), _rule_crumbs(mask, cell, preprocessed.primitives)):
        if stray is not None:
            mask &= 1 - stray
            strength = strength * ((1 - stray) | grown(mask, 3, 3))
    return _CellInk(mask, strength, left, top, text_px)


# 1. Erasing


def _diagonals(mask: Gray, text_px: float) -> Gray | None:
    """Mask any line that is drawn from corner to corner."""
    height, width = mask.shape
    _, _, inked_width, inked_height = cv2.boundingRect(mask)
    if inked_height < 0.75 * height or inked_width < 0.7 * width:
        return None
    if max(height, width) < _MIN_DIAGONAL_TH * text_px:
        return None
    near = cv2.dilate(mask, np.ones((3, 3), np.uint8))
    along = np.linspace(0.08, 0.92, _DIAGONAL_SAMPLES)
    xs = (along * width).astype(int)
    drawn = np.zeros_like(mask)
    for start_y, end_y in ((0, height), (height, 0)):
        ys = (start_y + along * (end_y - start_y)).astype(int)
        # Text is inked along the diagonal too, but not at both of its ends.
        hits = near[ys, xs]
        if hits.mean() >= _DIAGONAL_COVER_SHARE and hits[:3].all() and hits[-3:].all():
            beside = [near[np.clip(ys + shift, 0, height - 1), xs].mean() for shift in (-7, 7)]
            if min(beside) < 0.4:
                cv2.line(drawn, (0, start_y), (width, end_y), (1,), 5)
    return drawn if drawn.any() else None


def _rule_crumbs(mask: Gray, cell: Box, primitives: Primitives) -> Gray | None:
    """Mask the pieces that hug a ruled side, which are what is left of a degraded rule."""
    height, width = mask.shape
    x, y, inked_width, inked_height = cv2.boundingRect(mask)
    if min(x, y, width - x - inked_width, height - y - inked_height) > 1:
        return None
    left, top, right, bottom = (
        _CRUMB_PX * bool((np.abs(rules[:, AT] - side) <= 2).any())
        for side, rules in zip(cell, [primitives.vertical, primitives.horizontal] * 2, strict=True)
    )
    clear = np.zeros_like(mask)
    inner = np.s_[top : height - bottom, left : width - right]
    clear[inner] = mask[inner]
    return 1 - grown(clear, 2 * _CRUMB_PX, 2 * _CRUMB_PX)


# 2. Bands


def line_bands(mask: Gray, text_px: float) -> list[_Band]:
    """Return the top and the bottom of each line of text in a cell's mask."""
    bands = spans(np.asarray(mask.any(axis=1)))
    if len(bands) == 1 and bands[0][1] - bands[0][0] < _MAX_UNPARTED_TH * text_px:
        return bands
    # Twice, since a short line may be whole only once its lower jamo have joined the band above.
    for _ in range(2):
        parted = [part for band in bands for part in _part_touching(band, mask, text_px)]
        bands = _joined(parted, text_px)
        if len(bands) == len(parted):
            break
    return bands


def _part_touching(band: _Band, mask: Gray, text_px: float) -> list[_Band]:
    """Cut where few strokes cross, and where both parts are as tall as whole lines."""
    start, end = band
    if end - start < _MAX_UNPARTED_TH * text_px:
        return [band]
    own = mask[start:end]
    letter_px = _letter_px(own, text_px)
    margin = max(round(_SHORTEST_LINE_TH * letter_px), round(0.5 * text_px))
    if len(own) < max(_TOUCHING_LINES_TH * letter_px, 2 * margin + 1):
        return [band]
    crossing = np.count_nonzero(own[1:] & own[:-1], axis=1)
    cuts = np.arange(margin, len(own) - margin + 1)
    # A short line has little ink at any height, so ink alone would cut through its middle.
    misfit = _misfit(cuts / letter_px) + _misfit((len(own) - cuts) / letter_px)
    costs = crossing[cuts - 1] / max(crossing.mean(), 1) + misfit
    if costs.min() > _MAX_CUT_COST:
        return [band]
    cut = start + int(cuts[costs.argmin()])
    halves = (start, cut), (cut, end)
    return [part for half in halves for part in _part_touching(half, mask, text_px)]


def _letter_px(mask: Gray, text_px: float) -> float:
    """Measure the letters, leaving out the few pieces in which those of two lines touch."""
    heights = sizes(piece_boxes(mask))[1]
    usual = heights[heights < 1.5 * text_px]
    ordered = np.sort(usual if 3 * len(usual) > 2 * len(heights) else heights)
    # This is the 88th percentile, which NumPy's own function is slow to find among so few.
    return float(np.interp(0.88 * (len(ordered) - 1), np.arange(len(ordered)), ordered))


def _misfit(heights: np.ndarray) -> np.ndarray:
    """Return how far each height is from that of one line, or of several."""
    return np.asarray(np.minimum(heights - _TALLEST_LINE_TH, _TOUCHING_LINES_TH - heights).clip(0))


def _joined(bands: list[_Band], text_px: float) -> list[_Band]:
    """Join the bands of one line, which stacked jamo, accents and underlines leave gaps in."""
    bands = list(bands)
    line_px = max([text_px, *(end - start for start, end in bands)])
    while joinable := [
        # Bands with no gap between them were cut apart, so they are the last to be joined.
        (lower[0] == upper[1], lower[0] - upper[1], lower[1] - upper[0], at)
        for at, (upper, lower) in enumerate(pairwise(bands))
        if any(
            lower[1] - upper[0] <= height * line_px and lower[0] - upper[1] <= gap * line_px
            for height, gap in _ONE_LINE_TH
        )
    ]:
        *_, at = min(joinable)
        bands[at : at + 2] = [(bands[at][0], bands[at + 1][1])]
    return bands


def _stacked(mask: Gray, top: int, height: int, n_syllables: int) -> list[_Band]:
    """Cut a stack about evenly, where least ink is crossed."""
    profile = np.count_nonzero(mask, axis=1)
    pitch_px = height / n_syllables
    edges = [top]
    for at in range(1, n_syllables):
        even = top + at * pitch_px
        near = np.arange(round(even - pitch_px / 4), round(even + pitch_px / 4) + 1)
        edges.append(int(near[(profile[near] + np.abs(near - even) / pitch_px).argmin()]))
    rects = (
        (start, cv2.boundingRect(mask[start:end]))
        for start, end in pairwise([*edges, top + height])
    )
    return [(start + y, start + y + depth) for start, (_, y, _, depth) in rects if depth]


# 3. Faint marks


def _with_faint_marks(mask: Gray, strength: Gray, text_px: float) -> tuple[Gray, int, int]:
    """Return the ink of a band, cut to its line, and where that starts and ends.

    In small or blurred type, a point or a minus is far paler than the digits beside it.
    """
    start, _, length, _ = cv2.boundingRect(mask)
    # What lies at the cell's very edge is a rule.
    left = min(max(start - round(_MINUS_REACH_TH * text_px), _CRUMB_PX), start)
    end = start + length
    strength, near = strength[:, left:end], grown(mask[:, left:end], 3, 3)
    ink = strength * near
    rest = strength - ink
    least = _FAINT_MARK_SHARE * int(ink.max())
    if rest.max() <= least:
        return ink[:, start - left :], start, end
    grain = level_at(strength, _GRAIN_QUANTILE, 1 - near)
    faint = above(rest, max(least, _GRAIN_FACTOR * grain))
    if not faint.any():
        return ink[:, start - left :], start, end
    rules = opened(faint, _FAINT_RULE_TH * text_px, 1) | opened(faint, 1, _FAINT_RULE_TH * text_px)
    faint &= 1 - grown(rules, 5, 5)
    before = piece_boxes(faint[:, : start - left]) if start > left else np.zeros((0, 4), np.int32)
    for x0, y0, x1, y1 in before.tolist():
        is_flat = x1 - x0 >= max(_MINUS_ASPECT * (y1 - y0), _MIN_MINUS_TH * text_px)
        if is_flat and x0 > 0 and 0.3 < (y0 + y1) / 2 / len(mask) < 0.8:
            start = min(start, left + x0)
    return (strength * (near | grown(faint, 3, 3)))[:, start - left :], start, end


# 4. Line images


def normalise_line(ink: Gray, min_height_px: float) -> LineImage:
    """Scale tightly cut ink to the recogniser's height, and shorten its wide gaps.

    `min_height_px` keeps a lone dash or dot from filling the height.
    """
    height, width = ink.shape
    scale = _INK_HEIGHT_PX / max(height, min_height_px)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    scaled = cv2.resize(ink, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    pixels = np.zeros((LINE_HEIGHT_PX, size[0]), np.uint8)
    top = (LINE_HEIGHT_PX - size[1]) // 2
    pixels[top : top + size[1]] = cv2.convertScaleAbs(scaled, alpha=255 / max(scaled.max(), 1))

    columns = np.arange(size[0])
    last_inked = np.maximum.accumulate(np.where(pixels.max(axis=0) > _FAINT_LEVEL, columns, 0))
    kept = columns[columns - last_inked <= MAX_GAP_PX]
    return LineImage(pixels.take(kept, axis=1), ((kept + 0.5) * width / size[0]).astype(np.float32))
