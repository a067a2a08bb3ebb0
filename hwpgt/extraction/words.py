"""An extractor's input: words with no trace of the cells that they were found in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hwpgt.entities import NO_CELL, Entity, Extraction
from hwpgt.korean.note_marks import Ranges
from hwpgt.parsers.base import Parsed
from hwpgt.table import Box, Cell, Table, Word


@dataclass(frozen=True, slots=True)
class LooseWords:
    """From top to bottom, then left to right, whatever order they came in."""

    words: tuple[Word, ...] = ()
    superscripts: tuple[Ranges, ...] = ()
    """Of each word. An extractor has no use for them, but a record's value does."""

    @classmethod
    def read(cls, parsed: Parsed, table: int | None = None) -> LooseWords:
        """The words that a parser found in one of its tables, or in all."""
        return cls._of(
            (word.text, word.box, parsed.tables[word.table].cells[word.cell])
            for word in parsed.words
            if table in (None, word.table)
        )

    @classmethod
    def true(cls, row: Mapping[str, Any]) -> LooseWords:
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
        return replace(extraction, entities=tuple(map(self._raised, extraction.entities)))

    def _raised(self, entity: Entity) -> Entity:
        spans: list[tuple[int, int]] = []
        end = 0
        for index in entity.words:
            start = entity.text.find(self.words[index].text, end)
            end = start + len(self.words[index].text)
            spans += [(start + first, start + last) for first, last in self.superscripts[index]]
        return replace(entity, superscripts=tuple(spans))


def locates_words(answers: Iterable[Parsed]) -> bool:
    """Whether some of a parser's answers have words, and none has text without them."""
    has_any = False
    for parsed in answers:
        if not parsed.words and _has_text(parsed.tables):
            return False
        has_any |= bool(parsed.words)
    return has_any


def _has_text(tables: Sequence[Table]) -> bool:
    return any(cell.text.strip() for table in tables for cell in table.cells)
