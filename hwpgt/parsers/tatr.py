"""`--parser tatr`: Table Transformer finds the grid, and Tesseract reads each cell."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as PilImage
from PIL import ImageOps
from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, Parser, ParserOptions
from hwpgt.parsers.pages import Detector, answer_or_miss, parse_detected
from hwpgt.parsers.table_transformer import Found, ObjectFinder
from hwpgt.parsers.tesseract import LANGUAGES, read_lines, tesseract_version
from hwpgt.table import Box, Cell, Table

# MERGED parsers.tatr.ink
# An image's text and rules, told apart, whatever the colour of the cells.


Pixels = NDArray[Any]

INK_CONTRAST = 48
USUAL_GLYPH_PX = 24
SMALLEST_GLYPH_PX = 6
LARGEST_GLYPH_PX = 120
# In glyph heights. No stroke of a character is as long as a rule, or as thin for its length.
BACKGROUND_WINDOW = 2.0
SHORTEST_HORIZONTAL_RULE = 3.0
SHORTEST_VERTICAL_RULE = 1.6
THICKEST_DOT = 0.16
LONGEST_DOT = 0.6
WIDEST_DOT_GAP = 0.3


@dataclass(frozen=True)
class Ink:
    grey: Pixels
    text: Pixels
    """How far each pixel of text is from its background, from 0 to 255; 0 elsewhere."""
    horizontal_rules: Pixels
    vertical_rules: Pixels
    glyph_px: int
    """The height of a usual character."""


def find_ink(image: Image) -> Ink:
    grey = np.asarray(image.convert("L"))
    contrast = _contrast(grey, USUAL_GLYPH_PX)
    glyph_px = _glyph_height(contrast > INK_CONTRAST)
    if glyph_px > 1.5 * USUAL_GLYPH_PX:
        contrast = _contrast(grey, glyph_px)
    marks = (contrast > INK_CONTRAST).astype(np.uint8)
    horizontal = _runs(marks, SHORTEST_HORIZONTAL_RULE * glyph_px)
    vertical = _runs(marks.T, SHORTEST_VERTICAL_RULE * glyph_px).T
    marks[_widened(horizontal | vertical)] = 0
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(marks)
    extents = sizes[:, [cv2.CC_STAT_HEIGHT, cv2.CC_STAT_WIDTH]] / glyph_px
    thin = (extents <= THICKEST_DOT) & (extents[:, ::-1] <= LONGEST_DOT)
    flat, upright = (shape[np.asarray(labels, np.int32)] for shape in thin.T)
    horizontal |= _dotted(marks & flat, glyph_px, SHORTEST_HORIZONTAL_RULE)
    vertical |= _dotted((marks & upright).T, glyph_px, SHORTEST_VERTICAL_RULE).T
    rules = _widened(horizontal | vertical)
    marks[rules] = 0
    # The pale edges of strokes help the reader, so they are kept.
    text = contrast * (_widened(marks) & ~rules)
    return Ink(grey, text, horizontal > 0, vertical > 0, glyph_px)


def runs_of(flags: Pixels) -> list[tuple[int, int]]:
    """The half-open ranges in which a row of flags is set."""
    steps = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(steps[::2], steps[1::2], strict=True))


def inked_rows(pixels: Pixels) -> list[tuple[int, int]]:
    return runs_of(np.asarray(pixels.any(axis=1)))


def _contrast(grey: Pixels, glyph_px: int) -> Pixels:
    reach = round(BACKGROUND_WINDOW * glyph_px / 2)
    # OpenCV would repeat the outermost pixels, and so take a rule at the edge for background.
    background = cv2.medianBlur(np.pad(grey, reach, "reflect"), 2 * reach + 1)
    return cv2.absdiff(grey, background[reach:-reach, reach:-reach])


def _glyph_height(marks: Pixels) -> int:
    _, _, sizes, _ = cv2.connectedComponentsWithStats(marks.astype(np.uint8))
    heights, widths = sizes[1:, cv2.CC_STAT_HEIGHT], sizes[1:, cv2.CC_STAT_WIDTH]
    glyphs = (heights >= SMALLEST_GLYPH_PX) & (heights <= LARGEST_GLYPH_PX) & (widths < 2 * heights)
    # A Hangul syllable falls into several parts, of which only the tallest show its height.
    return round(np.percentile(heights[glyphs], 85)) if glyphs.any() else USUAL_GLYPH_PX


def _along_rows(marks: Pixels, operation: int, length_px: float) -> Pixels:
    kernel = np.ones((1, round(length_px) | 1), np.uint8)
    return cv2.morphologyEx(np.ascontiguousarray(marks), operation, kernel)


def _runs(marks: Pixels, shortest_px: float) -> Pixels:
    return _along_rows(marks, cv2.MORPH_OPEN, shortest_px)


def _dotted(dots: Pixels, glyph_px: int, shortest: float) -> Pixels:
    joined = _along_rows(dots, cv2.MORPH_CLOSE, WIDEST_DOT_GAP * glyph_px + 1)
    return _runs(joined, shortest * glyph_px)


def _widened(marks: Pixels) -> Pixels:
    return cv2.dilate(np.ascontiguousarray(marks), np.ones((3, 3), np.uint8)) > 0


# MERGED parsers.tatr.lines
# A cell's text, cut into lines and drawn black on white, as Tesseract reads best.


READING_GLYPH_PX = 32
READING_MARGIN_PX = 10
# In glyph heights.
TALLEST_LINE = 1.35
SMALLEST_MARK = 0.15
LONGEST_DASH = 1.5
WIDEST_SPACE = 0.6


def cell_lines(ink: Ink, box_px: Box) -> list[PilImage.Image]:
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


def _drawn(line: Pixels, glyph_px: int) -> PilImage.Image:
    # Authors space labels out, and Tesseract makes up characters for long gaps.
    kept = np.zeros(line.shape[1], bool)
    runs = inked_rows(line.T)
    for left, right in runs:
        kept[left : min(right + round(WIDEST_SPACE * glyph_px), runs[-1][1])] = True
    closed = line[:, kept]
    image = PilImage.fromarray(255 - (closed * (255 / closed.max())).astype(np.uint8))
    scale = READING_GLYPH_PX / glyph_px
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return ImageOps.expand(image.resize(size, PilImage.Resampling.BICUBIC), READING_MARGIN_PX, 255)


# MERGED parsers.tatr.grid
# From the model's overlapping rows, columns and spanning cells to a grid that tiles.


ROW, COLUMN, HEADER = "table row", "table column", "table column header"
SPANNING = ("table spanning cell", "table projected row header")
LOWEST_SCORE = 0.5
MOST_OVERLAP = 0.5
"""Of two rows or columns that share more than this of the smaller, the surer one stays."""
RULE_SHARE = 0.3
"""A rule counts as an edge if it crosses this much of the image."""
REACH = 0.45
"""An edge may move this far into the row or column on either side."""


class Band(NamedTuple):
    start: float
    end: float

    @property
    def size(self) -> float:
        return self.end - self.start

    def shared(self, other: "Band") -> float:
        return min(self.end, other.end) - max(self.start, other.start)


def found_to_grid(found: Sequence[Found], ink: Ink) -> Table:
    """Cells with boxes and no text. Without a row or a column there is no table."""
    sure = sorted((f for f in found if f.score >= LOWEST_SCORE), key=lambda f: -f.score)
    rows = _distinct([_down(f.box_px) for f in sure if f.label == ROW])
    cols = _distinct([_across(f.box_px) for f in sure if f.label == COLUMN])
    # The model puts rows and columns into wide gaps, which would shift every value after them.
    draft = _tile(rows, cols, sure, ink)
    rows = [row for index, row in enumerate(rows) if _is_seen(index, draft, ink, is_row=True)]
    cols = [col for index, col in enumerate(cols) if _is_seen(index, draft, ink, is_row=False)]
    return _tile(rows, cols, sure, ink)


def _tile(rows: list[Band], cols: list[Band], sure: list[Found], ink: Ink) -> Table:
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


def _down(box: Box) -> Band:
    return Band(box.y0, box.y1)


def _across(box: Box) -> Band:
    return Band(box.x0, box.x1)


def _distinct(surest_first: list[Band]) -> list[Band]:
    kept: list[Band] = []
    for band in surest_first:
        if all(band.shared(k) < MOST_OVERLAP * min(band.size, k.size) for k in kept):
            kept.append(band)
    return sorted(kept)


def _is_seen(index: int, draft: Table, ink: Ink, is_row: bool) -> bool:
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
    return [sum(run) // 2 for run in runs_of(rules.mean(axis=1) > RULE_SHARE)]


def _covered(span: Band, bands: list[Band]) -> range:
    inside = [i for i, band in enumerate(bands) if span.shared(band) >= band.size / 2]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def _edges(bands: list[Band], text: Pixels, rules: Pixels, glyph_px: int) -> list[int]:
    """The model's edges often graze the text, so each moves to a rule or a gap near it."""
    text_counts = np.count_nonzero(text, axis=1)
    rule_lines = _rule_lines(rules)
    # What lies beyond an outer rule is the text around the table.
    size = len(text_counts)
    end = min((line for line in rule_lines if line > max(size - glyph_px, size / 2)), default=size)
    edges = [max((line for line in rule_lines if line < min(glyph_px, size / 2)), default=0)]
    for before, after in pairwise(bands):
        guess = (before.end + after.start) / 2
        low = int(np.clip(guess - REACH * before.size, edges[-1], end))
        high = int(np.clip(guess + REACH * after.size, low, end))
        near = [line for line in rule_lines if low <= line < high]
        if near:
            edges.append(min(near, key=lambda line: abs(line - guess)))
        else:
            edges.append(low + _middle_of_widest_gap(text_counts[low:high]))
    return [*edges, end]


def _middle_of_widest_gap(text_counts: Pixels) -> int:
    if not text_counts.size:
        return 0
    return sum(max(runs_of(text_counts == text_counts.min()), key=lambda run: run[1] - run[0])) // 2


# MERGED parsers.tatr.detection
# Finding the tables on a page.


MODEL = "microsoft/table-transformer-detection"
LONGEST_SIDE_PX = 800
DETECTION_LOWEST_SCORE = 0.5
DETECTION_MOST_OVERLAP = 0.5
# In glyph heights.
RULE_REACH = 1.0
UNRULED_MARGIN = 0.3
LEAST_RULE_SHARE = 0.5
"""A rule is a table's own if this much of it lies beside or within the table."""


@cache
def load_detector(device: str) -> Detector:
    return partial(_detect, ObjectFinder(MODEL, device))


def _detect(finder: ObjectFinder, page: Image) -> list[Box]:
    found = [f for f in finder.find(page, LONGEST_SIDE_PX) if f.score >= DETECTION_LOWEST_SCORE]
    if not found:
        return []
    ink = find_ink(page)
    return outlines([f.box_px for f in sorted(found, key=lambda f: -f.score)], ink)


def outlines(surest_first_px: list[Box], ink: Ink) -> list[Box]:
    """The model boxes a table's text; its outline takes in its rules. In reading order."""
    _, _, sizes, _ = cv2.connectedComponentsWithStats(
        (ink.horizontal_rules | ink.vertical_rules).astype(np.uint8)
    )
    rules = [Box(x, y, x + width, y + height) for x, y, width, height, _ in sizes[1:].tolist()]
    page = Box(0, 0, *ink.grey.shape[::-1])
    kept: list[Box] = []
    for text in surest_first_px:
        near = text.grown(RULE_REACH * ink.glyph_px)
        own = [rule for rule in rules if rule.clipped(near).area >= LEAST_RULE_SHARE * rule.area]
        box = Box.around([text.grown(UNRULED_MARGIN * ink.glyph_px), *own]).clipped(page)
        if box.area and all(
            box.clipped(k).area < DETECTION_MOST_OVERLAP * min(box.area, k.area) for k in kept
        ):
            kept.append(Box(*map(round, box)))
    return sorted(kept, key=lambda box: (box.y0, box.x0))


# MERGED parsers.tatr.parser
# `--parser tatr`: Table Transformer finds the grid, and Tesseract reads each cell.


PARSER_MODEL = "microsoft/table-transformer-structure-recognition-v1.1-all"
REVISION = 2
"""Of the steps around the models. Raise it when a change to them changes answers."""
PADDING_GLYPHS = 1.2
# The model learnt from small print: it does best on a small picture, unless rows then blur.
LONGEST_SIDE_RANGE_PX = (600, 1000)
TEXT_LINE_PX = 26


def create(options: ParserOptions) -> Parser:
    return TatrParser(options)


class TatrParser:
    def __init__(self, options: ParserOptions) -> None:
        reader = f"tesseract-{tesseract_version()}:{LANGUAGES}"
        self._options = options
        self._structure = ObjectFinder(options.weights or PARSER_MODEL, options.device)
        if not {ROW, COLUMN} <= set(self._structure.labels.values()):
            raise HwpgtError(f"{options.weights} is not a model of rows and columns.")
        with self._structure.weights_path.open("rb") as weights:
            digest = hashlib.file_digest(weights, "sha256").hexdigest()[:8]
        self.signature = f"tatr-{REVISION}|weights:{digest}|{reader}"

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return [answer_or_miss(self._parse_crop, image) for image in images]

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        return parse_detected(images, load_detector(self._options.device), self.parse_crops)

    def _parse_crop(self, image: Image) -> Parsed:
        ink = find_ink(image)
        grid = self._find_grid(image, ink)
        if not grid.cells:
            return Parsed()
        return Parsed((read_cells(grid, ink, self._options.timeout_s),))

    def _find_grid(self, image: Image, ink: Ink) -> Table:
        padding_px = round(PADDING_GLYPHS * ink.glyph_px)
        n_lines = len(inked_rows(ink.text))
        side_px = int(np.clip(n_lines * TEXT_LINE_PX, *LONGEST_SIDE_RANGE_PX))
        found = self._structure.find(ImageOps.expand(image, padding_px, "white"), side_px)
        return found_to_grid(
            [replace(f, box_px=f.box_px.moved(-padding_px, -padding_px)) for f in found], ink
        )


def read_cells(grid: Table, ink: Ink, timeout_s: float) -> Table:
    lines = [cell_lines(ink, cell.box) if cell.box else [] for cell in grid.cells]
    texts = iter(read_lines([line for of_cell in lines for line in of_cell], timeout_s))
    cells = tuple(
        replace(cell, text="\n".join(filter(None, [next(texts) for _ in of_cell])))
        for cell, of_cell in zip(grid.cells, lines, strict=True)
    )
    return replace(grid, cells=cells)
