"""Cut a cell's ink into lines of text."""

from dataclasses import dataclass

import cv2
import numpy as np

from hwpgt.parsers.neural.line_bands import line_bands
from hwpgt.parsers.neural.line_image import Gray, LineImage, normalise_line
from hwpgt.parsers.neural.marks import Marks, Sheet
from hwpgt.parsers.neural.masks import grown
from hwpgt.parsers.neural.rules import AT
from hwpgt.table import Box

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
