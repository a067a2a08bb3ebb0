"""How the cells of a parsed table look, measured from the pixels of its image.

A parser gives a grid and its text. What sets a header apart is only in the picture: its fill, the
weight and size of its letters, their indent, and the rules around it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.pdf.colors import PAPER, Rgb, look_alike
from hwpgt.table import Box, ReadWord, Table, Word

# Fills:
FILL_SAMPLES = (7, 15)
"""A fill is the median of so many points, down and across its cell."""
MIN_PAPER_LEVEL = 160
PAPER_PERCENTILE = 90

# Letters. Hangul and brackets are this much taller than digits and capitals.
HANGUL_HEIGHT_RATIO = 1.25
MIN_SIZE_RATIO = 1.15
MIN_BOLD_STROKE_RATIO = 1.2
PLAIN_STROKE_PERCENTILE = 30
MIN_INK_CONTRAST_LEVEL = 40
MAX_GAP_IN_LINE_HEIGHTS = 0.12
MIN_RULE_SHARE_OF_CELL = 0.9
CELL_INSET_PX = 2

# Rules, in heights of the text:
RULE_REACH = 0.3
MIN_RULE_CONTRAST_LEVEL = 25
MIN_RULED_SHARE = 0.4

Gray = NDArray[np.uint8]


class Sides(NamedTuple):
    top: bool = False
    right: bool = False
    bottom: bool = False
    left: bool = False


class MeasuredLook(NamedTuple):
    """The look of one cell. None of it depends on where the cell is, so it can be moved."""

    fill: Rgb = PAPER
    """The paper counts as white, and fills that look alike are equal."""
    bold: bool = False
    size: float = 1.0
    """This is the height of its letters, as a multiple of the table's usual height."""
    indent: float = 0.0
    """This is the room before its first word, in usual heights of the text."""
    ruled: Sides = Sides()
    words: tuple[Box, ...] = ()
    """These are the boxes of its words, in pixels from the cell's top left corner."""


def measure_looks(
    image: Image, table: Table, words: Iterable[Word | ReadWord] = ()
) -> tuple[MeasuredLook, ...]:
    """Return the look of each cell of an upright table, whose boxes are in the image's pixels.

    `words` are this table's. Without any, `estimate_words` stands in for them.
    """
    if not table.cells:
        return ()
    pixels, boxes, (x0, y0) = _cut_out(image, table)
    gray = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    fills = _median_colours(pixels, boxes)
    levels = fills @ np.array([0.299, 0.587, 0.114])
    held: dict[int, list[Box]] = defaultdict(list)
    letters: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for word in tuple(words) or estimate_words(image, table):
        held[word.cell].append(box := word.box.moved(-x0, -y0))
        if measured := _letters(gray, box, word.text, levels[word.cell]):
            letters[word.cell].append(measured)
    heights = {cell: median(height for height, _ in own) for cell, own in letters.items()}
    strokes = {cell: median(stroke for _, stroke in own) for cell, own in letters.items()}
    text_px = median(heights.values()) if heights else min(box.height for box in boxes) / 2 or 1
    sizes = {cell: _snapped(height / text_px) for cell, height in heights.items()}
    weights = {cell: stroke / sizes[cell] for cell, stroke in strokes.items()}
    plain = np.percentile(list(weights.values()) or [0], PLAIN_STROKE_PERCENTILE)
    ruled = _ruled_sides(gray, boxes, [box for own in held.values() for box in own], text_px)
    return tuple(
        MeasuredLook(
            fill,
            bool(weights.get(cell, 0) > MIN_BOLD_STROKE_RATIO * plain),
            sizes.get(cell, 1.0),
            round((held[cell][0].x0 - box.x0) / text_px, 2) if held[cell] else 0.0,
            ruled[cell],
            tuple(word.moved(-box.x0, -box.y0) for word in held[cell]),
        )
        for cell, (box, fill) in enumerate(zip(boxes, _named_fills(fills, pixels), strict=True))
    )


def _cut_out(image: Image, table: Table) -> tuple[Gray, list[Box], tuple[int, int]]:
    """Return the table's part of the image, its cells' boxes there, and where the part begins."""
    boxes = [cell.box for cell in table.cells if cell.box]
    if len(boxes) < len(table.cells):
        # Only a cell that pads a short row may lack a box.
        if any(cell.text and not cell.box for cell in table.cells) or not boxes:
            raise HwpgtError("The parser gives no boxes for its cells, so they cannot be measured.")
        boxes = [cell.box or Box(*boxes[0][:2], *boxes[0][:2]) for cell in table.cells]
    around = Box.around(boxes).grown(min(box.height for box in boxes) / 2 + 1)
    x0, y0, x1, y1 = map(round, around.clipped(Box(0, 0, *image.size)))
    part = image.crop((x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)))
    pixels = np.asarray(part if part.mode == "RGB" else part.convert("RGB"))
    return pixels, [box.moved(-x0, -y0) for box in boxes], (x0, y0)


def _inside(box: Box) -> tuple[slice, slice]:
    x0, y0, x1, y1 = map(round, box)
    return slice(max(y0, 0), max(y1, 0)), slice(max(x0, 0), max(x1, 0))


# --- Fills


def _median_colours(pixels: Gray, boxes: Sequence[Box]) -> NDArray[np.float64]:
    x0, y0, x1, y1 = np.array(boxes).T[:, :, None]
    down, across = (np.linspace(0.08, 0.92, count) for count in FILL_SAMPLES)
    ys = (y0 + (y1 - y0) * down).astype(int).clip(0, pixels.shape[0] - 1)
    xs = (x0 + (x1 - x0) * across).astype(int).clip(0, pixels.shape[1] - 1)
    return np.asarray(np.median(pixels[ys[:, :, None], xs[:, None, :]], axis=(1, 2)), float)


def _named_fills(colours: NDArray[np.float64], pixels: Gray) -> list[Rgb]:
    """Whiten the paper, and give each fill the first colour that looks like it."""
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    paper = np.maximum(np.median(rim, axis=0), np.percentile(colours, PAPER_PERCENTILE, axis=0))
    if paper.min() >= MIN_PAPER_LEVEL:
        colours = (colours * 255 / paper).clip(0, 255)
    rounded: list[Rgb] = list(map(tuple, colours.round().astype(int).tolist()))
    palette, names = [PAPER], dict[Rgb, Rgb]()
    for own in dict.fromkeys(rounded):
        names[own] = next((known for known in palette if look_alike(known, own)), own)
        if names[own] is own:
            palette.append(own)
    return [names[own] for own in rounded]


# --- Letters


def _ink(gray: Gray, fill_level: float) -> NDArray[np.float32] | None:
    """Return how much of each pixel is ink, be that darker or lighter than the fill."""
    contrast = np.abs(gray - np.float32(fill_level))
    strongest = contrast.max(initial=0)
    return contrast / strongest if strongest >= MIN_INK_CONTRAST_LEVEL else None


def _letters(gray: Gray, box: Box, text: str, fill_level: float) -> tuple[float, float] | None:
    """Return the height of a word's letters as if they were Hangul, and their strokes' width."""
    if not any(map(str.isalnum, text)) or (ink := _ink(gray[_inside(box)], fill_level)) is None:
        return None
    rows = (ink.max(axis=1) > 0.5).nonzero()[0]
    is_tall = any((not char.isascii() and char.isalpha()) or char in "([/" for char in text)
    if not is_tall and "," in text:
        # A comma hangs below the digits, with little ink.
        profile = ink.sum(axis=1)
        rows = np.flatnonzero(profile > 0.3 * median(profile[rows]))
    # A stroke's area is its width times its length, and it has an edge on each side.
    padded = cv2.copyMakeBorder(ink, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    across, down = padded[1:, 1:] - padded[1:, :-1], padded[1:, 1:] - padded[:-1, 1:]
    stroke_px = 2 * ink.sum() / cv2.magnitude(across, down).sum()
    return (rows[-1] - rows[0] + 1) * (1 if is_tall else HANGUL_HEIGHT_RATIO), float(stroke_px)


def _snapped(size: float) -> float:
    return 1.0 if 1 / MIN_SIZE_RATIO < size < MIN_SIZE_RATIO else round(float(size), 1) or 0.1


# --- Rules


def _ruled_sides(
    gray: Gray, boxes: Sequence[Box], words: Sequence[Box], text_px: float
) -> list[Sides]:
    reach = max(round(RULE_REACH * text_px), 2)
    written = [_inside(word.grown(1)) for word in words]
    thin = []
    for shape in ((2 * reach + 1, 1), (1, 2 * reach + 1)):
        darker = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones(shape, np.uint8))
        for place in written:
            darker[place] = 0
        thin.append(darker)
    level, upright = 0, 1

    @cache
    def is_near_rule(axis: int, line: int) -> NDArray[np.bool_]:
        line = min(max(line, 0), gray.shape[axis] - 1)
        band = slice(max(line - reach, 0), line + reach + 1)
        near = thin[axis][band] if axis == level else cv2.transpose(thin[axis][:, band])
        return np.asarray(near.max(axis=0) >= MIN_RULE_CONTRAST_LEVEL)

    def is_ruled(axis: int, at: float, start: float, end: float) -> bool:
        along = is_near_rule(axis, round(at))[max(round(start), 0) : round(end)]
        return bool(np.count_nonzero(along) > MIN_RULED_SHARE * along.size)

    return [
        Sides(
            is_ruled(level, y0, x0, x1),
            is_ruled(upright, x1, y0, y1),
            is_ruled(level, y1, x0, x1),
            is_ruled(upright, x0, y0, y1),
        )
        for x0, y0, x1, y1 in boxes
    ]


# --- Words, for a parser that locates none


def estimate_words(image: Image, table: Table) -> tuple[Word, ...]:
    """Spread each cell's words over the lines of its ink, by the room that their letters take."""
    if not table.cells:
        return ()
    pixels, boxes, (x0, y0) = _cut_out(image, table)
    gray = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    words = []
    for index, (cell, box) in enumerate(zip(table.cells, boxes, strict=True)):
        if texts := cell.text.split():
            lines = _ink_lines(gray, box.grown(-CELL_INSET_PX)) or [box]
            words += [Word(text, at.moved(x0, y0), index) for text, at in _spread(texts, lines)]
    return tuple(words)


def _ink_lines(gray: Gray, box: Box) -> list[Box]:
    rows, columns = _inside(box)
    part = gray[rows, columns]
    if not part.size or (ink := _ink(part, float(np.median(part)))) is None:
        return []
    mask = ink > 0.5
    is_level_rule, is_upright_rule = (mask.mean(axis) > MIN_RULE_SHARE_OF_CELL for axis in (1, 0))
    mask[is_level_rule] = mask[:, is_upright_rule] = False
    runs = np.flatnonzero(np.diff(mask.any(axis=1), prepend=False, append=False)).reshape(-1, 2)
    tallest = np.diff(runs).max(initial=0)
    bands: list[list[int]] = []
    for top, bottom in runs.tolist():
        # The letters of a syllable may stand one over another, with a gap between them.
        if bands and top - bands[-1][1] <= max(MAX_GAP_IN_LINE_HEIGHTS * tallest, 1):
            bands[-1][1] = bottom
        else:
            bands.append([top, bottom])
    lines = []
    for top, bottom in bands:
        inked = np.flatnonzero(mask[top:bottom].any(axis=0)).tolist()
        lines.append(Box(inked[0], top, inked[-1] + 1, bottom).moved(columns.start, rows.start))
    return [line for line in lines if 2 * line.height >= tallest]


def _spread(texts: Sequence[str], lines: Sequence[Box]) -> Iterator[tuple[str, Box]]:
    """Lay the words along the lines as if those were one, then stretch them to fill each."""
    widths = [sum(1 if char.isascii() else 2 for char in text) for text in texts]
    ends = list(accumulate(width + 1 for width in widths))
    breaks = np.cumsum([line.width or 1 for line in lines])
    middles = (np.array(ends) - np.array(widths) / 2 - 1) / ends[-1] * breaks[-1]
    for line, group in groupby(range(len(texts)), np.searchsorted(breaks, middles).__getitem__):
        own, (x0, y0, x1, y1) = list(group), lines[line]
        start = ends[own[0]] - widths[own[0]]
        scale = (x1 - x0) / (ends[own[-1]] - start)
        for word in own:
            right = x0 + (ends[word] - start) * scale
            yield texts[word], Box(right - widths[word] * scale, y0, right, y1)
