"""Put the words that were read into their cells, in the pixels of the image as it was given."""

from dataclasses import replace

from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.parsers.neural.alphabet import spell
from hwpgt.parsers.neural.cell_lines import TextLine
from hwpgt.parsers.neural.reading import LineWord
from hwpgt.parsers.neural.straighten import Upright
from hwpgt.table import Box, Table

ReadLine = tuple[TextLine, list[LineWord]]


def write_answer(upright: Upright, grid: Table, cell_lines: list[list[ReadLine]]) -> Parsed:
    cell_boxes = upright.source_boxes([cell.box for cell in grid.cells if cell.box])
    cells, words = [], []
    for index, (cell, box, lines) in enumerate(
        zip(grid.cells, cell_boxes, cell_lines, strict=True)
    ):
        text = ""
        superscripts: list[tuple[int, int]] = []
        for line, line_words in lines:
            for at, word in enumerate(line_words):
                if text:
                    text += " " if at else "\n"
                spelt, raised = spell(word.classes)
                superscripts += [(len(text) + start, len(text) + end) for start, end in raised]
                text += spelt
                left, top, _, bottom = line.box
                word_box = Box(left + word.x0_px, top, left + word.x1_px, bottom)
                words.append(ReadWord(spelt, word_box, round(word.confidence, 3), 0, index))
        cells.append(replace(cell, text=text, superscripts=tuple(superscripts), box=box))
    word_boxes = upright.source_boxes([word.box for word in words])
    return Parsed(
        (replace(grid, cells=tuple(cells)),),
        words=tuple(replace(word, box=box) for word, box in zip(words, word_boxes, strict=True)),
    )
