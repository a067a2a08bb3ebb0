"""`hwpgt extract` on images and PDFs: parse their tables, and give each value as a record."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from PIL.Image import Image

from hwpgt.extraction.bros import Extractor
from hwpgt.extraction.records import Record, records_of
from hwpgt.extraction.words import LooseWords
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.parsers.base import Parser
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.parsers.screening import Screened
from hwpgt.paths import Paths, path_list
from hwpgt.stages.extract import as_extractor, extract_each
from hwpgt.stages.parse import ParsedFile, by_page, find_files, page_parser, parse_files
from hwpgt.table import Box

UNIT_STRIP_LINES = 2.5
"""How far above a table on a page its unit line is looked for, in heights of its text."""
RULE_CLEARANCE_PX = 4


@dataclass(frozen=True, slots=True)
class ExtractedFile:
    path: str
    records: tuple[Record, ...]
    reason: str | None
    """Why the file, or a part of it, gave no records."""
    warnings: tuple[str, ...]
    """Everything that failed, was skipped or is in doubt."""
    was_read: bool
    """Whether the models answered for any of it, if only that it holds no values."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "status": "failed" if self.reason else "ok",
            "reason": self.reason,
            "warnings": list(self.warnings),
            "records": [asdict(record) for record in self.records],
        }


class _TableRecords(NamedTuple):
    records: list[Record]
    error: str | None


def extract_images(
    paths: Paths,
    *,
    page: bool = False,
    as_is: bool = False,
    extractor: Extractor | str | Path | None = None,
    device: str = "auto",
) -> Iterator[ExtractedFile]:
    """Answer each file, or each image and PDF in a folder, in order.

    The tables are those that `parse` gives, with the same `page` and `as_is`.
    `extractor` may be a folder that `hwpgt train bros` wrote; None is the shipped model.
    """
    files = find_files(path_list(paths))
    model, options = as_extractor(extractor, device), ParserOptions(device=device)
    parser = load_parser(DEFAULT_PARSER, options)
    read = page_parser(DEFAULT_PARSER, parser, options, as_is)
    extracted = parse_files(files, read, page, partial(_extract_page, parser, model))
    return (_extracted_file(file, pages) for file, pages in extracted)


def _extract_page(parser: Parser, model: Extractor, page: Screened) -> list[_TableRecords]:
    found: list[_TableRecords] = []
    for view in page.views:
        words = [LooseWords.read(view.parsed, index) for index in range(len(view.parsed.tables))]
        results = extract_each(model, words)
        for table, own, (extraction, error) in zip(view.parsed.tables, words, results, strict=True):
            above = _text_above(view.image, table.box, own, parser) if table.box else ""
            records = records_of(extraction, above, 0, len(found))
            placed = [replace(record, box=view.source_box(record.box)) for record in records]
            found.append(_TableRecords(placed, error))
    return found


def _extracted_file(file: ParsedFile, pages: list[list[_TableRecords]]) -> ExtractedFile:
    records = tuple(
        replace(record, page=number)
        for number, tables in enumerate(pages)
        for table in tables
        for record in table.records
    )
    error = next((table.error for tables in pages for table in tables if table.error), None)
    empty = [
        [
            f"table {number} gave no values" + (f": {table.error}" if table.error else "")
            for number, table in enumerate(tables, 1)
            if not table.records
        ]
        for tables in pages
    ]
    warnings = (*file.warnings, *by_page(empty))
    was_read = file.was_read and bool(records or not error)
    return ExtractedFile(file.path, records, file.reason or error, warnings, was_read)


def _text_above(page: Image, table_px: Box, table: LooseWords, parser: Parser) -> str:
    if not table.words:
        return ""
    height = UNIT_STRIP_LINES * median(word.box.height for word in table.words)
    bottom = table_px.y0 - RULE_CLEARANCE_PX
    strip = Box(table_px.x0, bottom - height, table_px.x1 + height, bottom)
    strip = strip.clipped(Box(0, 0, *page.size))
    if not strip.area:
        return ""
    [parsed] = parser.parse_crops([page.crop(strip)])
    rows = (row for found in parsed.tables for row in found.slots())
    return "\n".join(
        " ".join(with_raised_characters(c.text, c.superscripts) for c in dict.fromkeys(row))
        for row in rows
    )
