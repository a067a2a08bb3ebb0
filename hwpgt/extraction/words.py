"""An extractor's input: words with no trace of their cells, and the geometry of their boxes.

Boxes are measured in ems, the height of the table's own text, so that resolution and type size do
not matter. They are then deskewed, and the words put in an order that depends only on the picture.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hwpgt.entities import NO_CELL, Entity, Extraction
from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros.config import WordOrder
from hwpgt.korean.note_marks import Ranges
from hwpgt.table import Box, Cell, Parsed, Table, Word

# Boxes hug the ink, so dashes and digits are lower than the text that they stand in.
_EM_QUANTILE = 0.75
_MIN_SIZE_EM = np.array([0.2, 0.6], np.float32)
_LINE_TOLERANCE_EM = 0.4

# Skew is the median slope between words that lie side by side.
_SKEW_SAMPLE_WORDS = 400
_SKEW_REACH_EM = (2.0, 12.0)
_MAX_SKEW_STEP_EM = 0.5
_MIN_SKEW_PAIRS = 8
_MIN_SKEW_SLOPE = 0.002

Indices = NDArray[np.int64]
Boxes = NDArray[np.float32]
"""It has a row of x0, y0, x1, y1 for each box."""


@dataclass(frozen=True, slots=True)
class LooseWords:
    """A table's words from top to bottom, then left to right, whatever order they came in."""

    words: tuple[Word, ...] = ()
    superscripts: tuple[Ranges, ...] = ()
    """These are each word's raised characters. Only a record's value has a use for them."""

    @classmethod
    def read(cls, parsed: Parsed, table: int | None = None) -> LooseWords:
        """Take the words that a parser found in one of its tables, or in all."""
        return cls._of(
            (word.text, word.box, parsed.tables[word.table].cells[word.cell])
            for word in parsed.words
            if table in (None, word.table)
        )

    @classmethod
    def true(cls, row: Mapping[str, Any]) -> LooseWords:
        """Take the true words of a dataset row."""
        cells = Table.from_dict(row).cells
        return cls._of(
            (word["text"], Box(*word["box"]), cells[word["cell"]] if cells else Cell(0, 0))
            for word in row["words"] or ()
        )

    @classmethod
    def _of(cls, in_reading_order: Iterable[tuple[str, Box, Cell]]) -> LooseWords:
        found, last_cell, end = [], None, 0
        for text, box, cell in in_reading_order:
            start = cell.text.find(text, end if cell is last_cell else 0)
            last_cell, end = cell, start + len(text)
            spans = ((max(a, start) - start, min(b, end) - start) for a, b in cell.superscripts)
            raised = tuple(span for span in spans if span[0] < span[1])
            if text.strip():
                found.append((Word(text, Box(*map(float, box)), NO_CELL), raised))
        found.sort(key=lambda each: (each[0].box.y0, each[0].box.x0, each[0].text))
        return cls(tuple(word for word, _ in found), tuple(raised for _, raised in found))

    def with_superscripts(self, extraction: Extraction) -> Extraction:
        """Give the entities that were made of these words their words' superscripts."""
        return replace(extraction, entities=tuple(map(self._raised, extraction.entities)))

    def _raised(self, entity: Entity) -> Entity:
        spans: list[tuple[int, int]] = []
        end = 0
        for index in entity.words:
            start = entity.text.find(self.words[index].text, end)
            end = start + len(self.words[index].text)
            spans += [(start + first, start + last) for first, last in self.superscripts[index]]
        return replace(entity, superscripts=tuple(spans))


def locates_text(answers: Iterable[Parsed], has_any: bool = False) -> bool:
    """Whether some of a parser's answers have text, and each of those has word or cell boxes.

    `has_any` says that answers with words have been left out of these.
    """
    for parsed in answers:
        if parsed.words or any(cell.text.strip() for t in parsed.tables for cell in t.cells):
            if not (parsed.words or all(map(has_cell_boxes, parsed.tables))):
                return False
            has_any = True
    return has_any


def has_cell_boxes(table: Table) -> bool:
    """Only a blank cell may lack a box, as one does that pads a short row."""
    return any(c.box for c in table.cells) and all(c.box or not c.text for c in table.cells)


def without_answers(table: Table) -> Table:
    """Take from a true table what only its document knows: roles, header flags and other flags."""
    cells = (replace(cell, role=None, header=False, flags=()) for cell in table.cells)
    return replace(table, cells=tuple(cells))


# The geometry of word boxes.


def boxes_of(words: Sequence[Word]) -> Boxes:
    boxes = np.array([word.box for word in words], np.float32)
    if not np.isfinite(boxes).all():
        raise HwpgtError("A word's box has a coordinate that is not a finite number.")
    return np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)


def em_of(boxes: Boxes) -> float:
    """Estimate the height of the text, in the units of the boxes."""
    heights = np.sort(boxes[:, 3] - boxes[:, 1])
    return float(heights[int(len(heights) * _EM_QUANTILE)]) or float(heights[-1]) or 1.0


def in_ems(boxes: Boxes) -> Boxes:
    """Measure boxes from the corner of their extent. Flat ones grow, to overlap their line."""
    em = em_of(boxes)
    centres = (boxes[:, :2] + boxes[:, 2:]) / (2 * em)
    halves = np.maximum((boxes[:, 2:] - boxes[:, :2]) / em, _MIN_SIZE_EM) / 2
    centres -= (centres - halves).min(axis=0)
    return np.hstack([centres - halves, centres + halves]).astype(np.float32)


def levelled(boxes_em: Boxes) -> Boxes:
    """Move the boxes so that the lines of a skewed scan run level."""
    centres = (boxes_em[:, :2] + boxes_em[:, 2:]) / 2
    sample = centres[np.lexsort(centres.T)[:_SKEW_SAMPLE_WORDS]]
    dx, dy = (sample[None] - sample[:, None]).transpose(2, 0, 1)
    in_line = (dx > _SKEW_REACH_EM[0]) & (dx < _SKEW_REACH_EM[1]) & (abs(dy) < _MAX_SKEW_STEP_EM)
    if in_line.sum() < _MIN_SKEW_PAIRS:
        return boxes_em
    slope = float(np.median(dy[in_line] / dx[in_line]))
    if abs(slope) < _MIN_SKEW_SLOPE:
        return boxes_em
    # A long word's box is taller for being skewed.
    taller = abs(slope) * (boxes_em[:, 2] - boxes_em[:, 0]) / 2
    turned = skewed(boxes_em, -slope)
    turned[:, 1] += taller
    turned[:, 3] -= taller
    return in_ems(turned)


def skewed(boxes: Boxes, slope: float) -> Boxes:
    """Move each box as by a small turn of the page."""
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    return np.asarray(boxes + slope * np.stack([-y, x, -y, x], axis=1), np.float32)


def line_numbers(boxes_em: Boxes) -> Indices:
    """Number the lines of text from the top, and give each box the number of its line."""
    middles = (boxes_em[:, 1] + boxes_em[:, 3]) / 2
    order = np.argsort(middles)
    numbers, line, start = [], -1, -np.inf
    for middle in middles[order].tolist():
        if middle - start > _LINE_TOLERANCE_EM:
            line, start = line + 1, middle
        numbers.append(line)
    lines = np.empty(len(order), np.int64)
    lines[order] = numbers
    return lines


def arranged(texts: Sequence[str], boxes_em: Boxes, order: WordOrder) -> Indices:
    """Sort the words' indices into `order`. Only "given" depends on how they came in."""
    if order == "given":
        return np.arange(len(texts))
    spellings = np.array([crc32(text.encode(errors="replace")) for text in texts])
    ties = (spellings, *boxes_em.T[::-1])
    if order == "xy":
        return np.lexsort(ties)
    by_lines = np.lexsort((*ties, line_numbers(boxes_em)))
    if order == "yx":
        return by_lines
    return np.random.default_rng(spellings.sum()).permutation(by_lines)


def group_boxes(boxes: Boxes, groups: Indices) -> Boxes:
    """Find the box around each group. `groups` numbers them from 0, with none left out."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    lows = np.minimum.reduceat(boxes[order, :2], starts)
    return np.hstack([lows, np.maximum.reduceat(boxes[order, 2:], starts)])
