"""Give an extractor what was read in a dataset's crop: its cells if possible, or else its words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from PIL.Image import Image

from hwpgt.dataset.shards import Row
from hwpgt.entities import Extraction, Link, Reading
from hwpgt.execution.isolation import isolate
from hwpgt.extraction.bros import CellExtractor, Extractor, reads_cells
from hwpgt.extraction.rules import entities_of
from hwpgt.extraction.words import LooseWords, has_cell_boxes, without_answers
from hwpgt.stages.parse.pages import UprightTable, finish_page
from hwpgt.table import Box, Parsed, ReadWord, Table, Word

Answer = tuple[Sequence[Word], Extraction, str | None]
"""It is the words that the entities are made of, the extraction, and the error if it crashed."""


class Crop(NamedTuple):
    parsed: Parsed
    pixels: Callable[[], Image]
    true_words: LooseWords | None = None

    @classmethod
    def true(cls, row: Row, pixels: Callable[[], Image]) -> Crop:
        """Take a row's cells and words, as a parser without fault would give them."""
        words = (ReadWord(w["text"], Box(*w["box"]), 1, 0, w["cell"]) for w in row["words"] or ())
        table = without_answers(Table.from_dict(row))
        return cls(Parsed((table,), words=tuple(words)), pixels, LooseWords.true(row))

    @property
    def has_cells(self) -> bool:
        return bool(self.parsed.tables) and all(map(has_cell_boxes, self.parsed.tables))

    def measured(self) -> list[tuple[UprightTable, list[Word]]]:
        """Return each table upright, and its words as they lie in the image."""
        _, tables = finish_page(self.pixels(), self.parsed, None, None, as_is=True)
        return [
            (
                table,
                [Word(w.text, w.box, w.cell) for w in self.parsed.words if w.table == index]
                or [replace(w, box=table.frame.source_box(w.box)) for w in table.words],
            )
            for index, table in enumerate(tables)
        ]

    def loose_words(self) -> LooseWords:
        """If the parser locates only cells, their words are placed by the ink in them."""
        loose = self.true_words or LooseWords.read(self.parsed)
        if loose.words or not self.has_cells:
            return loose
        words = (
            ReadWord(word.text, word.box, 1, index, word.cell)
            for index, (_, own) in enumerate(self.measured())
            for word in own
        )
        return LooseWords.read(replace(self.parsed, words=tuple(words)))


def extract_each(extractor: Extractor, crops: Sequence[Crop]) -> list[Answer]:
    """Answer each crop. A crash costs only the crop that caused it."""

    def work(batch: Sequence[Crop]) -> list[Answer]:
        answers: dict[int, Answer] = {}
        if reads_cells(extractor):
            gridded = {index: crop for index, crop in enumerate(batch) if crop.has_cells}
            answers |= zip(gridded, _from_cells(extractor, gridded.values()), strict=True)
        loose = {n: crop.loose_words() for n, crop in enumerate(batch) if n not in answers}
        found = extractor.extract([table.words for table in loose.values()])
        for (index, table), extraction in zip(loose.items(), found, strict=True):
            answers[index] = table.words, table.with_superscripts(extraction), None
        return [answers[index] for index in range(len(batch))]

    return isolate(work, crops, lambda reason: ((), Extraction(), reason))


def _from_cells(extractor: CellExtractor, crops: Iterable[Crop]) -> list[Answer]:
    measured = [crop.measured() for crop in crops]
    readings = iter(extractor.read([(t.table, t.looks) for own in measured for t, _ in own]))
    return [_together([(next(readings), words) for _, words in own]) for own in measured]


def _together(tables: Iterable[tuple[Reading, Sequence[Word]]]) -> Answer:
    """A parser may find several tables in one crop."""
    words: list[Word] = []
    whole = Extraction()
    for reading, own in tables:
        found, start = entities_of(reading, own), len(whole.entities)
        entities = (
            replace(e, words=tuple(len(words) + w for w in e.words)) if words else e
            for e in found.entities
        )
        moved = (Link(start + source, start + target, kind) for source, target, kind in found.links)
        whole = Extraction((*whole.entities, *entities), (*whole.links, *moved))
        words += own
    return words, whole, None
