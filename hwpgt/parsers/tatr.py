"""`--parser tatr`: Table Transformer finds the grid, and Tesseract recognises each cell's text.

1. The image's ink is parted into text and rules.
2. A cell's text is cut into lines, and each is drawn anew for Tesseract.
3. The model's rows, columns and spanning cells become a grid, whose edges move to rules and gaps.
4. On a page, a second model first finds the tables.

An em is the height of a usual character in the image.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from hwpgt import versions
from hwpgt.errors import HwpgtError
from hwpgt.extras import require
from hwpgt.parsers.base import Parser, ParserOptions
from hwpgt.parsers.pages import Detector, answer_or_miss, parse_detected
from hwpgt.parsers.table_transformer import Detection, TableTransformer
from hwpgt.parsers.tesseract import LANGUAGES, read_lines, tesseract_version
from hwpgt.table import Box, Cell, Parsed, Table

STRUCTURE_MODEL = "microsoft/table-transformer-structure-recognition-v1.1-all"
DETECTION_MODEL = "microsoft/table-transformer-detection"
# The structure model's labels.
ROW, COLUMN, HEADER = "table row", "table column", "table column header"
SPANNING = ("table spanning cell", "table projected row header")
_DETECTOR_USE = (
    "Unless it has --own-detection, a plug-in is given the tables that Table Transformer finds "
    "on a page. That"
)

# Ink. No stroke of a character is as long as a rule, or as thin for its length.
_INK_CONTRAST = 48
_USUAL_GLYPH_PX, _MIN_GLYPH_PX, _MAX_GLYPH_PX = 24, 6, 120
_BACKGROUND_WINDOW_EM = 2.0
_MIN_HORIZONTAL_RULE_EM, _MIN_VERTICAL_RULE_EM = 3.0, 1.6
_MAX_DOT_THICKNESS_EM, _MAX_DOT_LENGTH_EM, _MAX_DOT_GAP_EM = 0.16, 0.6, 0.3

# Lines of text.
_OCR_GLYPH_PX, _OCR_MARGIN_PX = 32, 10
_MAX_LINE_HEIGHT_EM = 1.35
_MIN_TEXT_EM = 0.15
_MAX_DASH_EM = 1.5
_MAX_SPACE_EM = 0.6

# What either model finds.
_MIN_SCORE = 0.5
_MAX_OVERLAP_SHARE = 0.5
"""Of two rows, columns or tables that share more than this of the smaller, the surer one stays."""

# The grid. The model learnt from small print: it does best on a small picture, unless rows blur.
_CROP_SIDE_RANGE_PX = (600, 1000)
_TEXT_LINE_PX = 26
_CROP_PADDING_EM = 1.2
_MIN_EDGE_RULE_SHARE = 0.3
"""A rule counts as an edge if it crosses this much of the image."""
_MAX_EDGE_MOVE_SHARE = 0.45
"""An edge may move this far into the row or column on either side."""

# Tables on a page.
_PAGE_SIDE_PX = 800
_RULE_REACH_EM = 1.0
_UNRULED_MARGIN_EM = 0.3
_MIN_OWN_RULE_SHARE = 0.5
"""A rule is a table's own if this much of it lies beside or within the table."""

Pixels = NDArray[Any]


# 1. Ink.


@dataclass(frozen=True)
class Ink:
    """An image's text and rules, told apart, whatever the colour of the cells."""

    grey: Pixels
    text: Pixels
    """How far each pixel of text is from its background, from 0 to 255; 0 elsewhere."""
    horizontal_rules: Pixels
    vertical_rules: Pixels
    glyph_px: int
    """The height of a usual character."""


def find_ink(image: Image.Image) -> Ink:
    grey = np.asarray(image.convert("L"))
    contrast = _contrast(grey, _USUAL_GLYPH_PX)
    glyph_px = _glyph_height(contrast > _INK_CONTRAST)
    if glyph_px > 1.5 * _USUAL_GLYPH_PX:
        contrast = _contrast(grey, glyph_px)
    inked = (contrast > _INK_CONTRAST).astype(np.uint8)
    horizontal = _long_strokes(inked, _MIN_HORIZONTAL_RULE_EM * glyph_px)
    vertical = _long_strokes(inked.T, _MIN_VERTICAL_RULE_EM * glyph_px).T
    inked[_widened(horizontal | vertical)] = 0
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(inked)
    extents = sizes[:, [cv2.CC_STAT_HEIGHT, cv2.CC_STAT_WIDTH]] / glyph_px
    thin = (extents <= _MAX_DOT_THICKNESS_EM) & (extents[:, ::-1] <= _MAX_DOT_LENGTH_EM)
    flat, upright = (shape[np.asarray(labels, np.int32)] for shape in thin.T)
    horizontal |= _dotted(inked & flat, glyph_px, _MIN_HORIZONTAL_RULE_EM)
    vertical |= _dotted((inked & upright).T, glyph_px, _MIN_VERTICAL_RULE_EM).T
    rules = _widened(horizontal | vertical)
    inked[rules] = 0
    # The pale edges of strokes help the recogniser, so they are kept.
    text = contrast * (_widened(inked) & ~rules)
    return Ink(grey, text, horizontal > 0, vertical > 0, glyph_px)


def _true_ranges(flags: Pixels) -> list[tuple[int, int]]:
    """Find the half-open ranges in which a row of flags is set."""
    steps = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(steps[::2], steps[1::2], strict=True))


def _inked_rows(pixels: Pixels) -> list[tuple[int, int]]:
    return _true_ranges(np.asarray(pixels.any(axis=1)))


def _contrast(grey: Pixels, glyph_px: int) -> Pixels:
    reach = round(_BACKGROUND_WINDOW_EM * glyph_px / 2)
    # OpenCV would repeat the outermost pixels, and so take a rule at the edge for background.
    background = cv2.medianBlur(np.pad(grey, reach, "reflect"), 2 * reach + 1)
    return cv2.absdiff(grey, background[reach:-reach, reach:-reach])


def _glyph_height(inked: Pixels) -> int:
    _, _, sizes, _ = cv2.connectedComponentsWithStats(inked.astype(np.uint8))
    heights, widths = sizes[1:, cv2.CC_STAT_HEIGHT], sizes[1:, cv2.CC_STAT_WIDTH]
    glyphs = (heights >= _MIN_GLYPH_PX) & (heights <= _MAX_GLYPH_PX) & (widths < 2 * heights)
    # A Hangul syllable falls into several parts, of which only the tallest show its height.
    return round(np.percentile(heights[glyphs], 85)) if glyphs.any() else _USUAL_GLYPH_PX


def _along_rows(inked: Pixels, operation: int, length_px: float) -> Pixels:
    kernel = np.ones((1, round(length_px) | 1), np.uint8)
    return cv2.morphologyEx(np.ascontiguousarray(inked), operation, kernel)


def _long_strokes(inked: Pixels, shortest_px: float) -> Pixels:
    return _along_rows(inked, cv2.MORPH_OPEN, shortest_px)


def _dotted(dots: Pixels, glyph_px: int, shortest: float) -> Pixels:
    joined = _along_rows(dots, cv2.MORPH_CLOSE, _MAX_DOT_GAP_EM * glyph_px + 1)
    return _long_strokes(joined, shortest * glyph_px)


def _widened(inked: Pixels) -> Pixels:
    return cv2.dilate(np.ascontiguousarray(inked), np.ones((3, 3), np.uint8)) > 0


# 2. A cell's lines, drawn black on white, as Tesseract reads best.


def cell_lines(ink: Ink, box_px: Box) -> list[Image.Image]:
    """Cut the text in a box into an image for each line."""
    x0, y0, x1, y1 = map(int, box_px)
    grey = ink.grey[y0:y1, x0:x1]
    if not grey.size:
        return []
    # The corners of a filled cell stand out from the page around them, but not from the fill.
    off_fill = np.abs(grey - np.median(grey[::2, ::2])).astype(np.uint8)
    text = np.minimum(ink.text[y0:y1, x0:x1], off_fill)
    text[text < _INK_CONTRAST // 2] = 0
    lines = [text[top:bottom] for top, bottom in _line_ranges(text, ink.glyph_px)]
    return [_line_image(line, ink.glyph_px) for line in lines if _is_text(line, ink.glyph_px)]


def _line_ranges(text: Pixels, glyph_px: int) -> list[tuple[int, int]]:
    """Blank pixel rows part lines, but also the letters of a syllable such as 그."""
    ranges: list[tuple[int, int]] = []
    for top, bottom in _inked_rows(text):
        if ranges and bottom - ranges[-1][0] <= _MAX_LINE_HEIGHT_EM * glyph_px:
            ranges[-1] = ranges[-1][0], bottom
        else:
            ranges.append((top, bottom))
    return ranges


def _is_text(line: Pixels, glyph_px: int) -> bool:
    inked = line > _INK_CONTRAST
    height, width = (np.count_nonzero(inked.any(axis=axis)) / glyph_px for axis in (1, 0))
    return bool(width >= _MIN_TEXT_EM and (height >= _MIN_TEXT_EM or width <= _MAX_DASH_EM))


def _line_image(line: Pixels, glyph_px: int) -> Image.Image:
    # Authors space labels out, and Tesseract makes up characters for long gaps.
    kept = np.zeros(line.shape[1], bool)
    runs = _inked_rows(line.T)
    for left, right in runs:
        kept[left : min(right + round(_MAX_SPACE_EM * glyph_px), runs[-1][1])] = True
    closed = line[:, kept]
    image = Image.fromarray(255 - (closed * (255 / closed.max())).astype(np.uint8))
    scale = _OCR_GLYPH_PX / glyph_px
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return ImageOps.expand(image.resize(size, Image.Resampling.BICUBIC), _OCR_MARGIN_PX, 255)


# 3. From the model's overlapping rows, columns and spanning cells to a grid that tiles.


class _Band(NamedTuple):
    """The extent of a row down the image, or of a column across it, in pixels."""

    start: float
    end: float

    @property
    def size(self) -> float:
        return self.end - self.start

    def shared(self, other: "_Band") -> float:
        return min(self.end, other.end) - max(self.start, other.start)


def detections_to_grid(found: Sequence[Detection], ink: Ink) -> Table:
    """Make cells with boxes and no text. Without a row or a column there is no table."""
    sure = sorted((f for f in found if f.score >= _MIN_SCORE), key=lambda f: -f.score)
    rows = _distinct([_down(f.box_px) for f in sure if f.label == ROW])
    cols = _distinct([_across(f.box_px) for f in sure if f.label == COLUMN])
    # The model puts rows and columns into wide gaps, which would shift every value after them.
    draft = _tile(rows, cols, sure, ink)
    rows = [row for index, row in enumerate(rows) if _is_real(index, draft, ink, is_row=True)]
    cols = [col for index, col in enumerate(cols) if _is_real(index, draft, ink, is_row=False)]
    return _tile(rows, cols, sure, ink)


def _tile(rows: list[_Band], cols: list[_Band], sure: list[Detection], ink: Ink) -> Table:
    if not rows or not cols:
        return Table(0, 0, ())
    ys = _edges(rows, ink.text, ink.horizontal_rules, ink.glyph_px)
    xs = _edges(cols, ink.text.T, ink.vertical_rules.T, ink.glyph_px)
    headers = {row for f in sure if f.label == HEADER for row in _covered(_down(f.box_px), rows)}
    spans = [
        (_covered(_down(f.box_px), rows), _covered(_across(f.box_px), cols))
        for f in sure
        if f.label in SPANNING
    ]
    singles = product(*([range(i, i + 1) for i in range(len(bands))] for bands in (rows, cols)))
    taken: set[tuple[int, int]] = set()
    cells = []
    for down, across in [*spans, *singles]:
        if (slots := set(product(down, across))) and taken.isdisjoint(slots):
            taken |= slots
            box = Box(xs[across.start], ys[down.start], xs[across.stop], ys[down.stop])
            place = down.start, across.start, len(down), len(across)
            cells.append(Cell(*place, header=down.start in headers, box=box))
    return Table(len(rows), len(cols), tuple(cells))


def _down(box: Box) -> _Band:
    return _Band(box.y0, box.y1)


def _across(box: Box) -> _Band:
    return _Band(box.x0, box.x1)


def _distinct(surest_first: list[_Band]) -> list[_Band]:
    kept: list[_Band] = []
    for band in surest_first:
        if all(band.shared(k) < _MAX_OVERLAP_SHARE * min(band.size, k.size) for k in kept):
            kept.append(band)
    return sorted(kept)


def _is_real(index: int, draft: Table, ink: Ink, is_row: bool) -> bool:
    """A row or column is real if it has text of its own, or two rules, as in a blank form."""
    boxes = [
        cell.box
        for cell in draft.cells
        if cell.box and (cell.rows if is_row else cell.cols) == range(index, index + 1)
    ]
    if not boxes:
        return True  # Only spanning cells cross it, so nothing speaks against it.
    start, end = map(int, (_down if is_row else _across)(boxes[0]))
    lines = _rule_lines(ink.horizontal_rules if is_row else ink.vertical_rules.T)
    is_ruled = start in lines and end in lines and end - start > ink.glyph_px / 2
    return is_ruled or any(cell_lines(ink, box) for box in boxes)


def _rule_lines(rules: Pixels) -> list[int]:
    return [sum(run) // 2 for run in _true_ranges(rules.mean(axis=1) > _MIN_EDGE_RULE_SHARE)]


def _covered(span: _Band, bands: list[_Band]) -> range:
    inside = [i for i, band in enumerate(bands) if span.shared(band) >= band.size / 2]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def _edges(bands: list[_Band], text: Pixels, rules: Pixels, glyph_px: int) -> list[int]:
    """The model's edges often graze the text, so each moves to a rule or a gap near it."""
    text_counts = np.count_nonzero(text, axis=1)
    rule_lines = _rule_lines(rules)
    # What lies beyond an outer rule is the text around the table.
    size = len(text_counts)
    end = min((line for line in rule_lines if line > max(size - glyph_px, size / 2)), default=size)
    edges = [max((line for line in rule_lines if line < min(glyph_px, size / 2)), default=0)]
    for before, after in pairwise(bands):
        guess = (before.end + after.start) / 2
        low = int(np.clip(guess - _MAX_EDGE_MOVE_SHARE * before.size, edges[-1], end))
        high = int(np.clip(guess + _MAX_EDGE_MOVE_SHARE * after.size, low, end))
        near = [line for line in rule_lines if low <= line < high]
        if near:
            edges.append(min(near, key=lambda line: abs(line - guess)))
        else:
            edges.append(low + _middle_of_widest_gap(text_counts[low:high]))
    return [*edges, end]


def _middle_of_widest_gap(text_counts: Pixels) -> int:
    if not text_counts.size:
        return 0
    return (
        sum(max(_true_ranges(text_counts == text_counts.min()), key=lambda run: run[1] - run[0]))
        // 2
    )


# 4. Finding the tables on a page.


@cache
def load_detector(device: str) -> Detector:
    """Load the table detector, which also serves plug-ins that do not find tables themselves."""
    require("transformers", _DETECTOR_USE)
    return partial(_detect, TableTransformer(DETECTION_MODEL, device))


def _detect(model: TableTransformer, page: Image.Image) -> list[Box]:
    found = [f for f in model.find(page, _PAGE_SIDE_PX) if f.score >= _MIN_SCORE]
    if not found:
        return []
    ink = find_ink(page)
    return outlines([f.box_px for f in sorted(found, key=lambda f: -f.score)], ink)


def outlines(surest_first_px: list[Box], ink: Ink) -> list[Box]:
    """Grow the model's boxes, which hold only text, to the tables' rules, in reading order."""
    _, _, sizes, _ = cv2.connectedComponentsWithStats(
        (ink.horizontal_rules | ink.vertical_rules).astype(np.uint8)
    )
    rules = [Box(x, y, x + width, y + height) for x, y, width, height, _ in sizes[1:].tolist()]
    page = Box(0, 0, *ink.grey.shape[::-1])
    kept: list[Box] = []
    for text in surest_first_px:
        near = text.grown(_RULE_REACH_EM * ink.glyph_px)
        own = [rule for rule in rules if rule.clipped(near).area >= _MIN_OWN_RULE_SHARE * rule.area]
        box = Box.around([text.grown(_UNRULED_MARGIN_EM * ink.glyph_px), *own]).clipped(page)
        if box.area and all(
            box.clipped(k).area < _MAX_OVERLAP_SHARE * min(box.area, k.area) for k in kept
        ):
            kept.append(Box(*map(round, box)))
    return sorted(kept, key=lambda box: (box.y0, box.x0))


# The parser.


def create(options: ParserOptions) -> Parser:
    return TatrParser(options)


class TatrParser:
    def __init__(self, options: ParserOptions) -> None:
        require("transformers", "--parser tatr")
        recogniser = f"tesseract-{tesseract_version()}:{LANGUAGES}"
        self._options = options
        self._structure = TableTransformer(options.weights or STRUCTURE_MODEL, options.device)
        if not {ROW, COLUMN} <= set(self._structure.labels.values()):
            raise HwpgtError(f"{options.weights} is not a model of rows and columns.")
        with self._structure.weights_path.open("rb") as weights:
            digest = hashlib.file_digest(weights, "sha256").hexdigest()[:8]
        self.signature = f"tatr-{versions.TATR}|weights:{digest}|{recogniser}"

    def parse_crops(self, images: Sequence[Image.Image]) -> list[Parsed]:
        return [answer_or_miss(self._parse_crop, image) for image in images]

    def parse_pages(self, images: Sequence[Image.Image]) -> list[Parsed]:
        return parse_detected(images, load_detector(self._options.device), self.parse_crops)

    def _parse_crop(self, image: Image.Image) -> Parsed:
        ink = find_ink(image)
        grid = self._find_grid(image, ink)
        if not grid.cells:
            return Parsed()
        return Parsed((_recognise_cells(grid, ink, self._options.timeout_s),))

    def _find_grid(self, image: Image.Image, ink: Ink) -> Table:
        padding_px = round(_CROP_PADDING_EM * ink.glyph_px)
        n_lines = len(_inked_rows(ink.text))
        side_px = int(np.clip(n_lines * _TEXT_LINE_PX, *_CROP_SIDE_RANGE_PX))
        found = self._structure.find(ImageOps.expand(image, padding_px, "white"), side_px)
        return detections_to_grid(
            [replace(f, box_px=f.box_px.moved(-padding_px, -padding_px)) for f in found], ink
        )


def _recognise_cells(grid: Table, ink: Ink, timeout_s: float) -> Table:
    lines = [cell_lines(ink, cell.box) if cell.box else [] for cell in grid.cells]
    texts = iter(read_lines([line for of_cell in lines for line in of_cell], timeout_s))
    cells = tuple(
        replace(cell, text="\n".join(filter(None, [next(texts) for _ in of_cell])))
        for cell, of_cell in zip(grid.cells, lines, strict=True)
    )
    return replace(grid, cells=cells)
