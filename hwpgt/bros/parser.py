"""The `bros` parser: the default parser reads the words, and their links give the grid."""

from collections.abc import Sequence
from dataclasses import replace

from PIL.Image import Image

from hwpgt.bros import Extractor, load_extractor
from hwpgt.bros.grid import grid_of
from hwpgt.bros.words import LooseWords
from hwpgt.entities import Extraction
from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, Parser, ReadWord
from hwpgt.parsers.faults import stop_on_set_up_fault
from hwpgt.parsers.neural import parser as neural
from hwpgt.parsers.options import ParserOptions
from hwpgt.parsers.pages import describe
from hwpgt.provenance import record_of
from hwpgt.table import Box, Table

_REVISION = 1
"""Of the step from links to a grid. Raise it with any change that alters answers."""


def create(options: ParserOptions) -> "BrosParser":
    extractor = load_extractor(options.weights, options.device)
    return BrosParser(neural.create(replace(options, weights=None)), extractor)


class BrosParser:
    def __init__(self, reader: Parser, extractor: Extractor) -> None:
        self.signature = f"{extractor.signature}|grid:{_REVISION}|words:{reader.signature}"
        self.trained_on = record_of(reader) | record_of(extractor)
        self._reader, self._extractor = reader, extractor

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return self._regridded(self._reader.parse_crops(images), images)

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        return self._regridded(self._reader.parse_pages(images), images)

    def _regridded(self, answers: Sequence[Parsed], images: Sequence[Image]) -> list[Parsed]:
        words = [[LooseWords.read(a, index) for index in range(len(a.tables))] for a in answers]
        try:
            found = iter(self._extractor.extract([table.words for own in words for table in own]))
            return [
                _answer(read, [(table, next(found)) for table in own], Box(0, 0, *image.size))
                for read, own, image in zip(answers, words, images, strict=True)
            ]
        except HwpgtError:
            raise
        except Exception as error:
            if len(answers) == 1:
                stop_on_set_up_fault(error)
                return [Parsed(error=describe(error))]
            alone = zip(answers, images, strict=True)
            return [self._regridded([answer], [image])[0] for answer, image in alone]


def _answer(read: Parsed, found: list[tuple[LooseWords, Extraction]], image_px: Box) -> Parsed:
    """Of the reader's tables it keeps only the outlines."""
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
