"""Cut a cell's ink into lines of text."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from hwpgt.parsers.neural.preprocess import Marks, Sheet
from hwpgt.parsers.neural.recogniser import Gray, LineImage, normalise_line
from hwpgt.parsers.neural.rules import AT, grown, piece_boxes, sizes
from hwpgt.table import Box

# MERGED parsers.neural.line_bands
# The bands of a cell that each hold one line of text.


Band = tuple[int, int]

# In letter heights.
_ONE_LINE = ((1.3, 0.33), (1.6, 0.14))
"""Two bands are one line if, together, they are at most this tall and this far apart."""
_TALLEST_LINE = 1.25
_TOUCHING_LINES_HEIGHT = 1.7
_SHORTEST_LINE = 0.7
_MAX_CUT_COST = 0.5


def line_bands(mask: Gray, text_px: float) -> list[Band]:
    edges = np.flatnonzero(np.diff(mask.any(axis=1), prepend=False, append=False)).tolist()
    bands = list(zip(edges[::2], edges[1::2], strict=True))
    # Twice, since a short line may be whole only once its lower jamo have joined the band above.
    for _ in range(2):
        parted = [part for band in bands for part in _part_touching(band, mask, text_px)]
        bands = _joined(parted, text_px)
        if len(bands) == len(parted):
            break
    return bands


def _joined(bands: list[Band], text_px: float) -> list[Band]:
    """Jamo stacked in a short line, accents and underlines leave gaps inside a line."""
    bands = list(bands)
    line_px = max([text_px, *(end - start for start, end in bands)])
    while joinable := [
        # Bands with no gap between them were cut apart, so they are the last to be joined.
        (lower[0] == upper[1], lower[0] - upper[1], lower[1] - upper[0], at)
        for at, (upper, lower) in enumerate(pairwise(bands))
        if any(
            lower[1] - upper[0] <= height * line_px and lower[0] - upper[1] <= gap * line_px
            for height, gap in _ONE_LINE
        )
    ]:
        *_, at = min(joinable)
        bands[at : at + 2] = [(bands[at][0], bands[at + 1][1])]
    return bands


def _part_touching(band: Band, mask: Gray, text_px: float) -> list[Band]:
    """Cut where few strokes cross, and where both parts are as tall as whole lines."""
    start, end = band
    if end - start < 1.4 * text_px:
        return [band]
    own = mask[start:end]
    letter_px = _letter_px(own, text_px)
    margin = max(round(_SHORTEST_LINE * letter_px), round(0.5 * text_px))
    if len(own) < max(_TOUCHING_LINES_HEIGHT * letter_px, 2 * margin + 1):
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
    """Where letters of two lines touch, they make a few pieces of twice the height."""
    heights = sizes(piece_boxes(mask))[1]
    usual = heights[heights < 1.5 * text_px]
    return float(np.percentile(usual if 3 * len(usual) > 2 * len(heights) else heights, 88))


def _misfit(heights: np.ndarray) -> np.ndarray:
    """How far each is from the height of one line, or of several."""
    return np.asarray(np.minimum(heights - _TALLEST_LINE, _TOUCHING_LINES_HEIGHT - heights).clip(0))


# MERGED parsers.neural.cell_lines
# Cut a cell's ink into lines of text.


# In text heights.
_MIN_READ_HEIGHT = 0.8
_CRUMB_PX = 4
_MIN_DIAGONAL = 1.2
_DIAGONAL_COVER = 0.8
_DIAGONAL_SAMPLES = 40


@dataclass(frozen=True, slots=True)
class TextLine:
    image: LineImage
    box: Box
    """In the sheet's pixels."""


def cut_lines(sheet: Sheet, cell: Box) -> list[TextLine]:
    left, top, right, bottom = (max(round(edge), 0) for edge in cell)
    mask = sheet.text_mask[top:bottom, left:right].copy()
    inner = np.s_[:, _CRUMB_PX + 1 : -_CRUMB_PX - 1]
    mask[inner] |= sheet.doubtful_mask[top:bottom, left:right][inner]
    if not mask.any():
        return []
    text_px = sheet.marks.text_px
    for stray in (_diagonals(mask, text_px), _rule_crumbs(mask, cell, sheet.marks)):
        if stray is not None:
            mask &= 1 - stray
    ink = sheet.strength[top:bottom, left:right] * grown(mask, 3, 3)
    lines = []
    for y0, y1 in line_bands(mask, text_px):
        x0, _, width, _ = cv2.boundingRect(mask[y0:y1])
        if width:
            image = normalise_line(ink[y0:y1, x0 : x0 + width], _MIN_READ_HEIGHT * text_px)
            lines.append(TextLine(image, Box(x0, y0, x0 + width, y1).moved(left, top)))
    return lines


def _rule_crumbs(mask: Gray, cell: Box, marks: Marks) -> Gray | None:
    """Pieces that hug a ruled side are what is left of a worn rule."""
    height, width = mask.shape
    x, y, inked_width, inked_height = cv2.boundingRect(mask)
    if min(x, y, width - x - inked_width, height - y - inked_height) > 1:
        return None
    left, top, right, bottom = (
        _CRUMB_PX * bool((np.abs(rules[:, AT] - side) <= 2).any())
        for side, rules in zip(cell, [marks.vertical, marks.horizontal] * 2, strict=True)
    )
    clear = np.zeros_like(mask)
    inner = np.s_[top : height - bottom, left : width - right]
    clear[inner] = mask[inner]
    return 1 - grown(clear, 2 * _CRUMB_PX, 2 * _CRUMB_PX)


def _diagonals(mask: Gray, text_px: float) -> Gray | None:
    """The pixels of any line drawn from corner to corner."""
    height, width = mask.shape
    _, _, inked_width, inked_height = cv2.boundingRect(mask)
    if inked_height < 0.75 * height or inked_width < 0.7 * width:
        return None
    if max(height, width) < _MIN_DIAGONAL * text_px:
        return None
    near = cv2.dilate(mask, np.ones((3, 3), np.uint8))
    along = np.linspace(0.08, 0.92, _DIAGONAL_SAMPLES)
    xs = (along * width).astype(int)
    drawn = np.zeros_like(mask)
    for start_y, end_y in ((0, height), (height, 0)):
        ys = (start_y + along * (end_y - start_y)).astype(int)
        # Text is inked along the diagonal too, but not at both of its ends.
        hits = near[ys, xs]
        if hits.mean() >= _DIAGONAL_COVER and hits[:3].all() and hits[-3:].all():
            beside = [near[np.clip(ys + shift, 0, height - 1), xs].mean() for shift in (-7, 7)]
            if min(beside) < 0.4:
                cv2.line(drawn, (0, start_y), (width, end_y), (1,), 5)
    return drawn if drawn.any() else None
