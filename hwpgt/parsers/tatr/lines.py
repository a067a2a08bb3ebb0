"""A cell's text, cut into lines and drawn black on white, as Tesseract reads best."""

import numpy as np
from PIL import Image, ImageOps

from hwpgt.parsers.tatr.ink import INK_CONTRAST, Ink, Pixels, inked_rows
from hwpgt.table import Box

READING_GLYPH_PX = 32
READING_MARGIN_PX = 10
# In glyph heights.
TALLEST_LINE = 1.35
SMALLEST_MARK = 0.15
LONGEST_DASH = 1.5
WIDEST_SPACE = 0.6


def cell_lines(ink: Ink, box_px: Box) -> list[Image.Image]:
    x0, y0, x1, y1 = map(int, box_px)
    grey = ink.grey[y0:y1, x0:x1]
    if not grey.size:
        return []
    # The corners of a filled cell stand out from the page around them, but not from the fill.
    off_fill = np.abs(grey - np.median(grey[::2, ::2])).astype(np.uint8)
    text = np.minimum(ink.text[y0:y1, x0:x1], off_fill)
    text[text < INK_CONTRAST // 2] = 0
    lines = [text[top:bottom] for top, bottom in _line_ranges(text, ink.glyph_px)]
    return [_drawn(line, ink.glyph_px) for line in lines if _is_text(line, ink.glyph_px)]


def _line_ranges(text: Pixels, glyph_px: int) -> list[tuple[int, int]]:
    """Blank pixel rows part lines, but also the letters of a syllable such as 그."""
    ranges: list[tuple[int, int]] = []
    for top, bottom in inked_rows(text):
        if ranges and bottom - ranges[-1][0] <= TALLEST_LINE * glyph_px:
            ranges[-1] = ranges[-1][0], bottom
        else:
            ranges.append((top, bottom))
    return ranges


def _is_text(line: Pixels, glyph_px: int) -> bool:
    marks = line > INK_CONTRAST
    height, width = (np.count_nonzero(marks.any(axis=axis)) / glyph_px for axis in (1, 0))
    return bool(width >= SMALLEST_MARK and (height >= SMALLEST_MARK or width <= LONGEST_DASH))


def _drawn(line: Pixels, glyph_px: int) -> Image.Image:
    # Authors space labels out, and Tesseract makes up characters for long gaps.
    kept = np.zeros(line.shape[1], bool)
    runs = inked_rows(line.T)
    for left, right in runs:
        kept[left : min(right + round(WIDEST_SPACE * glyph_px), runs[-1][1])] = True
    closed = line[:, kept]
    image = Image.fromarray(255 - (closed * (255 / closed.max())).astype(np.uint8))
    scale = READING_GLYPH_PX / glyph_px
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return ImageOps.expand(image.resize(size, Image.Resampling.BICUBIC), READING_MARGIN_PX, 255)
