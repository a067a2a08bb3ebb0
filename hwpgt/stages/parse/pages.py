"""What is taken from a parsed page while its pixels are at hand.

1. Each table is set upright and level, and the lines of text above it are read.
2. A PDF's text layer corrects the tables and those lines.
3. Amounts that wrap in their cells are joined, and the cells' looks are measured.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from PIL.Image import Image

from hwpgt.extraction.looks import MeasuredLook, estimate_words, measure_looks
from hwpgt.extraction.words import has_cell_boxes
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.parsers.base import Parser
from hwpgt.parsers.pages import crop_box, joined
from hwpgt.postprocess.surroundings import Surroundings, lines_to_read, surroundings_of
from hwpgt.postprocess.upright import UprightPage
from hwpgt.postprocess.wrapping import with_amounts_unwrapped
from hwpgt.table import Box, Cell, Parsed, Table, Word

if TYPE_CHECKING:
    from hwpgt.pdf.page import PdfPage


@dataclass(frozen=True, slots=True)
class UprightTable:
    """A table of a page, with all its boxes on the page as `frame` has turned it."""

    table: Table
    frame: UprightPage
    words: tuple[Word, ...]
    looks: tuple[MeasuredLook, ...]
    surroundings: Surroundings | None
    confirmed: frozenset[int]
    """These are the cells on whose text the parser and the text layer agree."""


def finish_page(
    image: Image, parsed: Parsed, line_reader: Parser | None, layer: "PdfPage | None", as_is: bool
) -> tuple[Parsed, list[UprightTable]]:
    """Return the corrected answer, and its tables upright. Only a page has a `line_reader`."""
    frames = {turn: UprightPage.of(image.size, parsed.tables, turn) for turn in _turns(parsed)}
    images = {turn: frame.draw(image) for turn, frame in frames.items()}
    around: dict[int, Surroundings] = {}
    strips: dict[tuple[int, Box], Parsed] = {}
    if line_reader and all(table.box for table in parsed.tables):
        for turn, frame in frames.items():
            boxes = [frame.box(table.box) for table in parsed.tables if table.box]
            found = enumerate(surroundings_of(images[turn], boxes))
            own = {n: each for n, each in found if parsed.tables[n].rotation == turn}
            lines = {line.box: None for n in own for line in lines_to_read(boxes[n], own[n])}
            read = _read_lines(line_reader, images[turn], frame, list(lines))
            strips |= {(turn, box): strip for box, strip in zip(lines, read, strict=True)}
            around |= own
    both, confirmed = joined([parsed, *strips.values()]), frozenset[tuple[int, int]]()
    if layer:
        from hwpgt.postprocess.text_layer import read_again

        both, confirmed = read_again(both, layer, np.asarray(image))
    count = len(parsed.tables)
    texts = {place: _text(line) for place, line in zip(strips, both.tables[count:], strict=True)}
    tables = (
        both.tables[:count] if as_is else tuple(map(with_amounts_unwrapped, both.tables[:count]))
    )
    words = tuple(word for word in both.words if word.table < count)
    upright = []
    for index, table in enumerate(tables):
        turn = table.rotation
        own_words = (Word(w.text, w.box, w.cell) for w in words if w.table == index)
        own_texts = {box: text for (at, box), text in texts.items() if at == turn}
        surroundings = around.get(index)
        upright.append(
            UprightTable(
                *_measured(table, own_words, frames[turn], images[turn]),
                surroundings and surroundings.read(own_texts),
                frozenset(cell for number, cell in confirmed if number == index),
            )
        )
    return replace(parsed, tables=tables, words=words), upright


def _turns(parsed: Parsed) -> list[int]:
    return sorted({table.rotation for table in parsed.tables})


def _read_lines(
    parser: Parser, upright: Image, frame: UprightPage, boxes: Sequence[Box]
) -> list[Parsed]:
    """Read each line as a table of one cell, with its boxes in the image as it was given."""
    crops = [crop_box(box, upright) for box in boxes]
    strips = []
    for crop, answer in zip(crops, parser.parse_crops(list(map(upright.crop, crops))), strict=True):
        text = " ".join(map(_text, answer.tables))
        cell = Cell(0, 0, text=text, box=frame.source_box(crop))
        words = (
            replace(word, box=frame.source_box(word.box.moved(*crop[:2])), table=0, cell=0)
            for word in answer.words
        )
        strips.append(Parsed((Table(1, 1, (cell,), rotation=frame.rotation),), words=tuple(words)))
    return strips


def _text(table: Table) -> str:
    texts = (with_raised_characters(cell.text, cell.superscripts) for cell in table.cells)
    return " ".join(" ".join(texts).split())


def _measured(
    source: Table, source_words: Iterable[Word], frame: UprightPage, upright: Image
) -> tuple[Table, UprightPage, tuple[Word, ...], tuple[MeasuredLook, ...]]:
    cells = tuple(replace(cell, box=cell.box and frame.box(cell.box)) for cell in source.cells)
    table = replace(source, cells=cells, box=source.box and frame.box(source.box))
    words = tuple(replace(word, box=frame.box(word.box)) for word in source_words)
    if not has_cell_boxes(table):
        return table, frame, words, (MeasuredLook(),) * len(cells)
    words = words or estimate_words(upright, table)
    return table, frame, words, measure_looks(upright, table, words)
