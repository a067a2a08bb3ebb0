"""Cut a cell's ink into lines of text."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from hwpgt.parsers.neural.line_image import Gray, LineImage, normalise_line
from hwpgt.parsers.neural.marks import Marks, Sheet
from hwpgt.parsers.neural.masks import grown, piece_boxes, sizes
from hwpgt.parsers.neural.rules import AT
from hwpgt.parsers.neural.small_triangles import enlarge_triangles
from hwpgt.table import Box

Band = tuple[int, int]

# In text heights.
_MIN_READ_HEIGHT = 0.8
_ONE_LINE = ((1.3, 0.33), (1.6, 0.14))
"""Two bands are one line if, together, they are at most this tall and this far apart."""
_TOUCHING_LINES_HEIGHT = 1.8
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
    for y0, y1 in _line_bands(mask, text_px):
        x0, _, width, _ = cv2.boundingRect(mask[y0:y1])
        if width:
            enlarged, columns = enlarge_triangles(ink[y0:y1, x0 : x0 + width])
            image = normalise_line(enlarged, _MIN_READ_HEIGHT * text_px)
            if len(columns) != width:
                source_x = np.interp(image.source_x, np.arange(len(columns)) + 0.5, columns + 0.5)
                image = LineImage(image.pixels, source_x.astype(np.float32))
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


def _line_bands(mask: Gray, text_px: float) -> list[Band]:
    profile = np.count_nonzero(mask, axis=1)
    edges = np.flatnonzero(np.diff(profile > 0, prepend=False, append=False)).tolist()
    bands = list(zip(edges[::2], edges[1::2], strict=True))
    bands = [part for band in bands for part in _part_touching(band, mask, profile, text_px)]
    line_px = max([text_px, *(end - start for start, end in bands)])
    # Jamo stacked in a short line, accents and underlines leave gaps inside a line.
    while joinable := [
        (lower[0] - upper[1], at)
        for at, (upper, lower) in enumerate(pairwise(bands))
        if any(
            lower[1] - upper[0] <= height * line_px and lower[0] - upper[1] <= gap * line_px
            for height, gap in _ONE_LINE
        )
    ]:
        _, at = min(joinable)
        bands[at : at + 2] = [(bands[at][0], bands[at + 1][1])]
    return bands


def _part_touching(band: Band, mask: Gray, profile: np.ndarray, text_px: float) -> list[Band]:
    start, end = band
    if end - start < 1.4 * text_px:
        return [band]
    letter_px = float(np.percentile(sizes(piece_boxes(mask[start:end]))[1], 85))
    margin = max(round(0.7 * letter_px), round(0.5 * text_px))
    if end - start < max(_TOUCHING_LINES_HEIGHT * letter_px, 2 * margin + 1):
        return [band]
    cut = start + margin + int(profile[start + margin : end - margin].argmin())
    if profile[cut] > 0.35 * profile[start:end].mean():
        return [band]
    halves = (start, cut), (cut, end)
    return [part for half in halves for part in _part_touching(half, mask, profile, text_px)]
