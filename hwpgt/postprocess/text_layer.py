"""A PDF's own text as a second reader of the cells that a parser has read from its pixels.

1. Each cell takes the glyphs that show in it. Text that is invisible, white, covered or off the
   page is left out, and so is the hidden layer of a scan.
2. The glyphs are aligned with the parser's letters. A font that seldom agrees with them names its
   glyphs wrongly, and is not believed.
3. The glyphs that are believed correct the text. A number that the two read differently is doubted.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from hwpgt.korean.folding import fold, letters_of, unsigned
from hwpgt.korean.values import equal, value_of
from hwpgt.pdf.colors import MIN_LEGIBLE_CONTRAST
from hwpgt.pdf.document import Pixels
from hwpgt.pdf.glyphs import MAX_SCRIPT_SCALE, Glyph
from hwpgt.pdf.page import PdfPage
from hwpgt.postprocess import doubts
from hwpgt.table import Box, Cell, Parsed, ReadWord, Table

MIN_SIZE_PT = 3.0
MAX_SIZE_RATIO = 3.0
"""A glyph that is so much larger than the page's usual one is a watermark."""
MAX_SLANT_DEGREES = 5
MIN_SHAPE_LIKENESS = 0.6
"""Likeness is the correlation of a glyph's outline with the pixels in its box."""
MIDDLE_RISE_EM = 0.35
MIN_LINE_STEP_EM = 0.6
MIN_RISE_EM = 0.2
MIN_SPACE_EM = 0.2
GLYPH_RIM_PX = 1.5
RULE_CLEARANCE_PX = 4
MIN_STRAY_INK_EM2 = 0.006
"""A decimal point has twice this area."""

MIN_FONT_AGREEMENT = 0.6
PRIOR_GLYPHS = 2
"""A font starts as if so many of its glyphs had agreed as often as the page's do."""
SURE_CONFIDENCE = 0.9


class SecondReading(NamedTuple):
    parsed: Parsed
    confirmed: frozenset[tuple[int, int]]
    """These are the table and the cell of each text on which both readers agree."""


class _Letter(NamedTuple):
    char: str
    gap: str
    """This is the whitespace before it."""
    is_raised: bool
    glyph: Glyph | None = None


_Pair = tuple[_Letter | None, _Letter | None]
"""A letter of the parser's and one of the text layer's. Either may have none to go with it."""


def read_again(parsed: Parsed, page: PdfPage, pixels: Pixels) -> SecondReading:
    """Correct a page's tables by its text. Their boxes are in `pixels`, which show the page."""
    glyphs, px_per_pt = _uncovered(page), pixels.shape[1] / page.box_pt.width
    boxes_px = np.array([glyph.box for glyph in glyphs]).reshape(-1, 4) * px_per_pt
    raster = _Raster(pixels, px_per_pt, boxes_px)
    aligned: dict[tuple[int, int], list[_Pair]] = {}
    for number, table in enumerate(parsed.tables):
        for index, inside in _by_cell(table, glyphs, raster.px_per_pt):
            if pairs := _aligned(table.cells[index], inside, raster):
                aligned[number, index] = pairs
    trust = _Trust(pair for pairs in aligned.values() for pair in pairs)
    words: dict[tuple[int, int], list[ReadWord]] = defaultdict(list)
    for word in parsed.words:
        words[word.table, word.cell].append(word)
    cells, confirmed = [list(table.cells) for table in parsed.tables], set()
    for (number, index), pairs in aligned.items():
        if not trust.is_reader(pairs):
            continue
        cell, own = cells[number][index], words[number, index]
        letters = list(_chosen(cell, own, pairs, trust, raster))
        cells[number][index] = judged = _judged(cell, letters, pairs)
        if all(map(_agree, pairs)):
            confirmed.add((number, index))
        if parsed.words and judged.text != cell.text and cell.box:
            room = Box.around([word.box for word in own] or [cell.box])
            found = _words(letters, room, raster.px_per_pt)
            words[number, index] = [ReadWord(*word, 1.0, number, index) for word in found]
    tables = (replace(t, cells=tuple(own)) for t, own in zip(parsed.tables, cells, strict=True))
    all_words = tuple(word for place in sorted(words) for word in words[place])
    return SecondReading(
        replace(parsed, tables=tuple(tables), words=all_words), frozenset(confirmed)
    )


# --- 1. The glyphs that show


def _uncovered(page: PdfPage) -> list[Glyph]:
    """Return the glyphs of a readable size that nothing has been painted over."""
    glyphs = [g for g in page.glyphs if g.size_pt >= MIN_SIZE_PT and not (g.missing or g.clipped)]
    if not glyphs:
        return []
    largest_pt = MAX_SIZE_RATIO * median(glyph.size_pt for glyph in glyphs)
    x, y = np.array([glyph.box.centre for glyph in glyphs]).T
    orders = np.array([glyph.order for glyph in glyphs])
    is_covered = np.zeros(len(glyphs), np.bool_)
    for order, (_, (x0, y0, x1, y1)) in enumerate(page.paints):
        is_covered |= (orders <= order) & (x0 < x) & (x < x1) & (y0 < y) & (y < y1)
    pairs = zip(glyphs, is_covered.tolist(), strict=True)
    return [glyph for glyph, covered in pairs if not covered and glyph.size_pt <= largest_pt]


def _by_cell(
    table: Table, glyphs: Sequence[Glyph], px_per_pt: float
) -> Iterator[tuple[int, list[Glyph]]]:
    """Yield each cell's index with the glyphs in it that stand as the table does."""
    upright = [glyph for glyph in glyphs if _stands_at(glyph, table.rotation)]
    x, y = np.array(list(map(_middle, upright))).reshape(-1, 2).T * px_per_pt
    for index, cell in enumerate(table.cells):
        if box := cell.box:
            inside = (box.x0 <= x) & (x < box.x1) & (box.y0 <= y) & (y < box.y1)
            yield index, [upright[at] for at in np.flatnonzero(inside)]


def _middle(glyph: Glyph) -> tuple[float, float]:
    """Return a point at the middle height of its line, so that a comma goes where its digits go."""
    (x, y), (a, b, c, d) = glyph.origin, glyph.em_pt
    along = ((glyph.box.centre[0] - x) * a + (glyph.box.centre[1] - y) * b) / (a * a + b * b)
    return x + along * a + MIDDLE_RISE_EM * c, y + along * b + MIDDLE_RISE_EM * d


def _stands_at(glyph: Glyph, rotation: int) -> bool:
    degrees = math.degrees(math.atan2(glyph.em_pt[1], glyph.em_pt[0]))
    return abs((degrees + rotation + 180) % 360 - 180) <= MAX_SLANT_DEGREES


@dataclass(frozen=True, slots=True)
class _Raster:
    pixels: Pixels
    px_per_pt: float
    glyph_boxes_px: NDArray[np.float64]

    def _slices(self, box_px: Box) -> tuple[slice, slice]:
        height, width, _ = self.pixels.shape
        x0, y0, x1, y1 = map(round, box_px.clipped(Box(0, 0, width, height)))
        return slice(y0, max(y0, y1)), slice(x0, max(x0, x1))

    def _distances(self, where: tuple[slice, slice], glyph: Glyph) -> Pixels:
        """Return how far each pixel is from the glyph's colour."""
        return np.asarray(np.abs(self.pixels[where] - np.array(glyph.color, np.int16)).max(axis=2))

    def likeness(self, glyph: Glyph) -> float:
        """MuPDF moves a glyph to fit the pixels, so its outline is tried at every half pixel."""
        rows, cols = self._slices(glyph.box.scaled(self.px_per_pt).grown(GLYPH_RIM_PX + 1))
        distances = self._distances((rows, cols), glyph)
        if not glyph.shape or min(distances.shape) < 3 or np.ptp(distances) < MIN_LEGIBLE_CONTRAST:
            return 0
        if not glyph.shape.outline_em.area:
            # It is printed as a picture, whose ink gave its box.
            return 1
        ys, xs = (np.arange(each.start + 1.25, each.stop - 1, 0.5) for each in (rows, cols))
        dx = xs[None] / self.px_per_pt - glyph.origin[0]
        dy = ys[:, None] / self.px_per_pt - glyph.origin[1]
        a, b, c, d = np.array(glyph.em_pt) / np.linalg.det(np.reshape(glyph.em_pt, (2, 2)))
        inks = glyph.shape.inks(d * dx - c * dy, a * dy - b * dx)
        if inks.all() or not inks.any():
            return 0
        shown = cv2.resize(-distances.astype(np.float32), None, fx=2, fy=2)
        outline = cv2.blur(inks.astype(np.float32), (3, 3))
        return float(cv2.matchTemplate(shown, outline, cv2.TM_CCOEFF_NORMED).max())

    def has_stray_ink(self, rooms_px: Iterable[Box], like: Glyph) -> bool:
        """Return whether some ink is no glyph's, such as a sign that is drawn as a path."""
        count = 0
        for rows, cols in map(self._slices, rooms_px):
            distances = self._distances((rows, cols), like)
            ink = distances < distances.max(initial=0) / 2
            shift = np.tile([cols.start, rows.start], 2) + GLYPH_RIM_PX * np.array([1, 1, -1, -1])
            boxes = np.rint(self.glyph_boxes_px - shift).clip(0, ink.shape[::-1] * 2).astype(int)
            for x0, y0, x1, y1 in boxes[(boxes[:, :2] < boxes[:, 2:]).all(axis=1)]:
                ink[y0:y1, x0:x1] = False
            count += int(ink.sum())
        return count > MIN_STRAY_INK_EM2 * (like.size_pt * self.px_per_pt) ** 2


def _spelt(glyphs: Sequence[Glyph]) -> list[_Letter]:
    """Put a cell's glyphs into lines, with their spaces and superscripts."""
    if not glyphs:
        return []
    run = math.hypot(*glyphs[0].em_pt[:2])
    cos, sin = (step / run for step in glyphs[0].em_pt[:2])

    def along(glyph: Glyph) -> float:
        return glyph.origin[0] * cos + glyph.origin[1] * sin

    def down(glyph: Glyph) -> float:
        return glyph.origin[1] * cos - glyph.origin[0] * sin

    lines: list[list[Glyph]] = []
    for glyph in sorted(glyphs, key=down):
        last = lines[-1][-1] if lines else None
        if last and down(glyph) - down(last) < MIN_LINE_STEP_EM * max(glyph.size_pt, last.size_pt):
            lines[-1].append(glyph)
        else:
            lines.append([glyph])
    letters = []
    for line in lines:
        main, end_pt = max(line, key=lambda glyph: glyph.size_pt), None
        for glyph in sorted(line, key=along):
            is_raised = (
                glyph.size_pt < MAX_SCRIPT_SCALE * main.size_pt
                and down(main) - down(glyph) > MIN_RISE_EM * main.size_pt
            )
            gap = (
                "\n"
                if end_pt is None
                else " " * (along(glyph) - end_pt > MIN_SPACE_EM * glyph.size_pt)
            )
            letters.append(_Letter(unicodedata.normalize("NFC", glyph.char), gap, is_raised, glyph))
            end_pt = along(glyph) + glyph.advance_pt
    return letters


# --- 2. Aligning the two readings


def _letters_of(cell: Cell) -> list[_Letter]:
    raised = {at for start, end in cell.superscripts for at in range(start, end)}
    return [
        _Letter(found[2], found[1], found.start(2) in raised)
        for found in re.finditer(r"(\s*)(\S)", cell.text)
    ]


def _aligned(cell: Cell, glyphs: Sequence[Glyph], raster: _Raster) -> list[_Pair]:
    read, layer = _letters_of(cell), _spelt(glyphs)
    # Most cells agree, and then the parser has already seen the ink.
    if _shown(read) != _shown(layer) or not set(cell.doubts).isdisjoint(doubts.OF_READING):
        layer = _spelt([glyph for glyph in glyphs if raster.likeness(glyph) >= MIN_SHAPE_LIKENESS])
    steps = Levenshtein.opcodes(*([fold(each.char) for each in side] for side in (read, layer)))
    return [
        pair
        for step in (steps if layer else ())
        for pair in zip_longest(
            read[step.src_start : step.src_end], layer[step.dest_start : step.dest_end]
        )
    ]


def _shown(letters: Iterable[_Letter]) -> list[tuple[str, bool]]:
    return [(letter.char, letter.is_raised) for letter in letters]


def _agree(pair: _Pair) -> bool:
    read, layer = pair
    return bool(read and layer and fold(read.char) == fold(layer.char))


class _Trust:
    """How often each font of a page, and each of its glyphs, is named as the parser reads it."""

    def __init__(self, pairs: Iterable[_Pair]) -> None:
        self._seen: Counter[Hashable] = Counter()
        self._agreed: Counter[Hashable] = Counter()
        for read, layer in pairs:
            if layer and layer.glyph:
                keys = (None, layer.glyph.font, self._key(layer.glyph))
                self._seen.update(keys)
                if _agree((read, layer)):
                    self._agreed.update(keys)
                elif read and _are_symbols(read.char + layer.char):
                    # One bullet read as another is no fault of the font.
                    self._agreed.update(keys[:2])

    @staticmethod
    def _key(glyph: Glyph) -> Hashable:
        return glyph.font, glyph.char, glyph.shape and glyph.shape.glyph_id

    def vouches_for(self, letter: _Letter) -> bool:
        """Return whether the parser mostly reads this very glyph as the PDF names it."""
        key = letter.glyph and self._key(letter.glyph)
        return 2 * self._agreed[key] >= self._seen[key]

    def believes(self, letter: _Letter) -> bool:
        font = letter.glyph and letter.glyph.font
        prior = PRIOR_GLYPHS * self._agreed[None] / self._seen[None]
        share = (self._agreed[font] + prior) / (self._seen[font] + PRIOR_GLYPHS)
        return share >= MIN_FONT_AGREEMENT and (self.vouches_for(letter) or _is_likely(letter.char))

    def is_reader(self, pairs: Sequence[_Pair]) -> bool:
        """Return whether enough of a cell's glyphs are believed for them to count as a reading."""
        believed = [self.believes(layer) for _, layer in pairs if layer]
        return 2 * sum(believed) >= len(believed)


def _are_symbols(chars: str) -> bool:
    return not chars.isascii() and not unsigned(letters_of(chars))


def _is_likely(char: str) -> bool:
    """Symbol fonts give their signs the codes of accented letters, or private ones."""
    kind = unicodedata.category(char[0])
    if kind[0] in "CM" or char == "\ufffd":
        return False
    return char.isascii() or char >= "\u2010" or bool(char.encode("cp949", "ignore"))


# --- 3. Choosing between them


def _chosen(
    cell: Cell, words: Sequence[ReadWord], pairs: Sequence[_Pair], trust: _Trust, raster: _Raster
) -> Iterator[_Letter]:
    """Yield the cell's letters. Against a sure digit, a glyph needs the parser's word elsewhere."""
    is_sure = min((word.confidence for word in words), default=1) >= SURE_CONFIDENCE
    is_number = value_of(cell).is_numeric
    keeps_extras = False
    if cell.box and any(not layer for _, layer in pairs):
        glyph = next(layer.glyph for _, layer in pairs if layer and layer.glyph)
        rooms = [word.box for word in words] or [cell.box.grown(-RULE_CLEARANCE_PX)]
        keeps_extras = raster.has_stray_ink(rooms, glyph)
    for read, layer in pairs:
        if not layer:
            yield from [read] if read and keeps_extras else ()
        elif not read:
            yield from [layer] if trust.believes(layer) else ()
        else:
            is_at_stake = is_sure and (is_number or read.char.isdigit())
            wins = trust.believes(layer) and (not is_at_stake or trust.vouches_for(layer))
            yield layer if wins else layer._replace(char=read.char)


def _written(cell: Cell, letters: Sequence[_Letter]) -> Cell:
    text, raised = "", []
    for is_raised, run in groupby(letters, lambda letter: letter.is_raised):
        first, *rest = run
        text += first.gap if text else ""
        start = len(text)
        text += first.char + "".join(letter.gap + letter.char for letter in rest)
        raised += [(start, len(text))] if is_raised else []
    return replace(cell, text=text, superscripts=tuple(raised))


def _judged(cell: Cell, letters: Sequence[_Letter], pairs: Sequence[_Pair]) -> Cell:
    """Return the cell with these letters, and with the doubts that are left."""
    judged = cell if _shown(letters) == _shown(_letters_of(cell)) else _written(cell, letters)
    layer = _written(cell, [layer for _, layer in pairs if layer])
    if _numbers_differ(cell, layer):
        return doubts.doubted(judged, doubts.TEXT_LAYER)
    is_settled = fold(judged.text) == fold(layer.text)
    left = (code for code in cell.doubts if not (is_settled and code in doubts.OF_READING))
    return replace(judged, doubts=tuple(left))


def _numbers_differ(one: Cell, other: Cell) -> bool:
    values = value_of(one), value_of(other)
    if any(value.is_numeric for value in values):
        return not equal(*sorted(values, key=lambda value: not value.is_numeric))
    return re.findall("[0-9]", values[0].folded) != re.findall("[0-9]", values[1].folded)


def _words(letters: Sequence[_Letter], room: Box, px_per_pt: float) -> Iterator[tuple[str, Box]]:
    """Yield each word with its box, which is all the `room` for one that has no glyph."""
    starts = [at for at, letter in enumerate(letters) if letter.gap or not at]
    for start, end in zip_longest(starts, starts[1:]):
        own = letters[start:end]
        boxes = [letter.glyph.box.scaled(px_per_pt) for letter in own if letter.glyph]
        box = Box(*(round(side, 1) for side in Box.around(boxes or [room])))
        yield "".join(letter.char for letter in own), box
