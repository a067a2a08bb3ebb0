"""`--parser bros`: the default parser finds the words, and the extractor's links give the grid.

1. Every right link needs a line between its two ends, so the columns are parted by the fewest lines
   that do that. Down links part the rows in the same way.
2. Each entity takes the slots that its box lies in.
3. An entity then grows until it meets each one that it is linked to.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from hwpgt import versions
from hwpgt.entities import HEADER, NEIGHBOUR_KINDS, Entity, Extraction
from hwpgt.execution.isolation import isolate
from hwpgt.extraction.bros import Extractor, load_extractor
from hwpgt.extraction.bros.weights_file import identify as identify_extractor
from hwpgt.extraction.words import LooseWords
from hwpgt.parsers.base import Parser, ParserOptions
from hwpgt.parsers.neural import parser as neural
from hwpgt.parsers.neural.orientation import as_read, turned_back
from hwpgt.parsers.neural.weights_file import identify as identify_word_parser
from hwpgt.parsers.pages import miss
from hwpgt.provenance import Identity
from hwpgt.table import Box, Cell, Parsed, ReadWord, Table

_FREE = -1
_GROWTH_ROUNDS = 3


@dataclass(frozen=True, slots=True)
class Gridded:
    table: Table
    cells: list[int]
    """It has the index of each entity's cell."""


def grid_of(extraction: Extraction, outline: Box) -> Gridded:
    """Build a grid from neighbour links. A row or column without words leaves no trace in it."""
    entities = extraction.entities
    if not entities:
        return Gridded(Table(0, 0, ()), [])
    boxes = np.array([entity.box for entity in entities], float)
    links = [
        [(source, target) for source, target, kind in extraction.links if kind == wanted]
        for wanted in NEIGHBOUR_KINDS
    ]
    lines = [_lines(boxes[:, axis::2], links[axis]) for axis in (0, 1)]
    slots, hosts = _placed(boxes, lines)
    for _ in range(_GROWTH_ROUNDS):
        _grow(slots, [(hosts[a], hosts[b]) for a, b in links[1]])
        _grow(slots.T, [(hosts[a], hosts[b]) for a, b in links[0]])
    xs, ys = ([outline[axis], *lines[axis].tolist(), outline[axis + 2]] for axis in (0, 1))
    cells = {
        (row, col): Cell(row, col, box=Box(xs[col], ys[row], xs[col + 1], ys[row + 1]))
        for row, col in np.argwhere(slots == _FREE).tolist()
    }
    corners = {}
    for host, (rows, cols) in _extents(slots).items():
        held = [entities[index] for index in np.flatnonzero(np.equal(hosts, host))]
        box = Box(xs[cols.start], ys[rows.start], xs[cols.stop], ys[rows.stop])
        corners[host] = rows.start, cols.start
        cells[corners[host]] = _cell(rows, cols, held, box)
    numbers = {corner: number for number, corner in enumerate(sorted(cells))}
    table = Table(len(ys) - 1, len(xs) - 1, tuple(cells.values()))
    return Gridded(table, [numbers[corners[host]] for host in hosts])


def _lines(spans: NDArray[np.float64], links: list[tuple[int, int]]) -> NDArray[np.float64]:
    """Place the fewest lines along one axis that part the two ends of every link."""
    gaps = [(spans[a, 1], spans[b, 0]) for a, b in links]
    # Tight lines of text may touch, and are still two rows.
    middles = spans.mean(axis=1)
    gaps = [
        (min(start, end), max(start, end))
        for (start, end), (a, b) in zip(gaps, links, strict=True)
        if middles[a] < end and start < middles[b]
    ]
    shared: list[list[float]] = []
    for start, end in sorted(gaps, key=lambda gap: gap[1]):
        if shared and start <= shared[-1][1]:
            shared[-1][0] = max(shared[-1][0], start)
        else:
            shared.append([start, end])
    return np.array([_clearest(spans, start, end) for start, end in shared])


def _clearest(spans: NDArray[np.float64], start: float, end: float) -> float:
    """Find the middle of the widest stretch that the fewest entities lie across."""
    edges = np.unique([start, end, *spans[(spans > start) & (spans < end)]]).tolist()

    def badness(stretch: tuple[float, float]) -> tuple[int, float]:
        low, high = stretch
        return int(np.count_nonzero((spans[:, 0] < high) & (spans[:, 1] > low))), low - high

    return sum(min(pairwise(edges), key=badness, default=(start, end))) / 2


def _placed(
    boxes: NDArray[np.float64], lines: list[NDArray[np.float64]]
) -> tuple[NDArray[np.int64], list[int]]:
    """Find each slot's entity, and each entity's host: itself, or one whose cell it shares."""
    slots = np.full((len(lines[1]) + 1, len(lines[0]) + 1), _FREE)
    hosts = list(range(len(boxes)))
    # A box may stick out a little over a line.
    inset = np.median(boxes[:, 3] - boxes[:, 1]) / 3
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    points = (
        np.minimum(boxes[:, :2] + inset, middles),
        middles,
        np.maximum(boxes[:, 2:] - inset, middles),
    )
    first, middle, last = (
        np.stack([np.searchsorted(lines[axis], point[:, axis]) for axis in (0, 1)], 1)
        for point in points
    )
    for index in np.argsort((last - first + 1).prod(axis=1), kind="stable").tolist():
        (left, top), (col, row), (right, bottom) = first[index], middle[index], last[index] + 1
        for rows, cols in (
            (slice(top, bottom), slice(left, right)),
            (slice(top, bottom), slice(col, col + 1)),
            (slice(row, row + 1), slice(col, col + 1)),
        ):
            if (slots[rows, cols] == _FREE).all():
                slots[rows, cols] = index
                break
        else:
            hosts[index] = int(slots[row, col])
    return slots, hosts


def _extents(slots: NDArray[np.int64]) -> dict[int, tuple[range, range]]:
    extents: dict[int, tuple[range, range]] = {}
    for row, col in np.argwhere(slots != _FREE).tolist():
        rows, cols = extents.get(index := int(slots[row, col]), (range(row, 0), range(col, 0)))
        extents[index] = range(rows.start, row + 1), range(cols.start, col + 1)
    return extents


def _grow(slots: NDArray[np.int64], links: list[tuple[int, int]]) -> None:
    """Of two linked entities with no column in common, the one with more such links widens."""
    extents = _extents(slots)
    n_down, n_up = Counter(upper for upper, _ in links), Counter(lower for _, lower in links)
    for upper, lower in links:
        wide, other = (upper, lower) if n_down[upper] >= n_up[lower] else (lower, upper)
        for one, to in ((wide, other), (other, wide)):
            (rows, own), theirs = extents[one], extents[to][1]
            cols = range(min(own.start, theirs.stop - 1), max(own.stop, theirs.start + 1))
            room = slots[rows.start : rows.stop, cols.start : cols.stop]
            if cols == own or np.isin(room, (_FREE, one)).all():
                room[:], extents[one] = one, (rows, cols)
                break


def _cell(rows: range, cols: range, held: list[Entity], box: Box) -> Cell:
    text, raised = "", []
    for entity in held:
        text += "\n" * bool(text)
        raised += [(len(text) + start, len(text) + end) for start, end in entity.superscripts]
        text += entity.text
    is_header = held[0].label == HEADER
    return Cell(
        rows.start, cols.start, len(rows), len(cols), text, tuple(raised), is_header, box=box
    )


def create(options: ParserOptions) -> "BrosParser":
    extractor = load_extractor(options.weights, options.device)
    return BrosParser(neural.create(replace(options, weights=None)), extractor)


def identify(options: ParserOptions) -> Identity:
    words = identify_word_parser(replace(options, weights=None))
    return _joined(words, identify_extractor(options.weights))


def _joined(words: Identity, extractor: Identity) -> Identity:
    signature = f"{extractor.signature}|grid:{versions.BROS_PARSER}|words:{words.signature}"
    return Identity(signature, words.trained_on | extractor.trained_on)


class BrosParser:
    def __init__(self, word_parser: Parser, extractor: Extractor) -> None:
        self.signature, self.trained_on = _joined(Identity.of(word_parser), Identity.of(extractor))
        self._word_parser, self._extractor = word_parser, extractor

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return self._regridded(self._word_parser.parse_crops(images), images)

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        return self._regridded(self._word_parser.parse_pages(images), images)

    def _regridded(self, answers: Sequence[Parsed], images: Sequence[Image]) -> list[Parsed]:
        return isolate(self._regrid, list(zip(answers, images, strict=True)), miss)

    def _regrid(self, batch: Sequence[tuple[Parsed, Image]]) -> list[Parsed]:
        # The extractor expects upright words.
        upright = [as_read(read, image.size) for read, image in batch]
        words = [[LooseWords.read(a, index) for index in range(len(a.tables))] for a in upright]
        found = iter(self._extractor.extract([table.words for own in words for table in own]))
        answers = []
        for (given, image), read, own in zip(batch, upright, words, strict=True):
            turn = given.tables[0].rotation if given.tables else 0
            size = (image.height, image.width) if turn % 180 else image.size
            answer = _answer(read, [(table, next(found)) for table in own], Box(0, 0, *size))
            answers.append(turned_back(answer, turn, size))
        return answers


def _answer(read: Parsed, found: list[tuple[LooseWords, Extraction]], image_px: Box) -> Parsed:
    """Replace each table's grid by the one that the links give, keeping only its outline."""
    confidences = {(word.text, word.box): word.confidence for word in read.words}
    tables: list[Table] = []
    words: list[ReadWord] = []
    for theirs, (loose, extraction) in zip(read.tables, found, strict=True):
        if not extraction.entities:
            continue
        outline = Box.around([cell.box for cell in theirs.cells if cell.box] or [image_px])
        gridded = grid_of(loose.with_superscripts(extraction), outline)
        own = [
            ReadWord(word.text, word.box, confidences[word.text, word.box], len(tables), cell)
            for entity, cell in zip(extraction.entities, gridded.cells, strict=True)
            for word in map(loose.words.__getitem__, entity.words)
        ]
        words += sorted(own, key=lambda word: word.cell)
        tables.append(replace(gridded.table, box=theirs.box))
    return Parsed(tuple(tables), error=read.error, words=tuple(words))
