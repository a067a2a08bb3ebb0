"""The baseline extractor, which learns nothing: it is the labelling rules on a parser's grid."""

from collections.abc import Sequence

from hwpgt import versions
from hwpgt.entities import Extraction, Reading
from hwpgt.extraction.looks import MeasuredLook
from hwpgt.extraction.parsed import read_parsed
from hwpgt.table import Table, Word


class RulesExtractor:
    signature = f"rules|revision:{versions.LABELS}"
    reads_cells = True

    def read(self, tables: Sequence[tuple[Table, Sequence[MeasuredLook]]]) -> list[Reading]:
        return [read_parsed(table, looks) for table, looks in tables]

    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        if any(tables):
            raise ValueError("the rules need the boxes of cells, and this table has none")
        return [Extraction() for _ in tables]
