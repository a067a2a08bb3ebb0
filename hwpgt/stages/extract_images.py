"""Records from images and PDFs, with no dataset."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

from PIL.Image import Image

from hwpgt.bros import Extractor
from hwpgt.bros.words import LooseWords
from hwpgt.errors import DocumentError
from hwpgt.parsers.base import Parser
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.paths import Paths, path_list
from hwpgt.stages.extracting.records import Record, records_of
from hwpgt.stages.extracting.work import as_extractor, extract_each
from hwpgt.stages.images import is_pdf, read_pages
from hwpgt.stages.parse import find_files
from hwpgt.stages.progress import progress
from hwpgt.table import Box

UNIT_STRIP_LINES = 2.5
"""How far above a table on a page its unit line is looked for, in heights of its text."""
RULE_CLEARANCE_PX = 4


@dataclass(frozen=True, slots=True)
class ExtractedFile:
    path: str
    records: tuple[Record, ...]
    reason: str | None = None
    """Why the file, or a part of it, gave no records."""

    def to_dict(self) -> dict[str, Any]:
        status = "failed" if self.reason else "ok"
        records = [asdict(record) for record in self.records]
        return {"path": self.path, "status": status, "reason": self.reason, "records": records}


def extract_images(
    paths: Paths,
    *,
    page: bool = False,
    extractor: Extractor | str | Path | None = None,
    device: str = "auto",
) -> Iterator[ExtractedFile]:
    """Answer each file, or each image and PDF in a folder, in order.

    An image is one table, or with `page` a page to find tables on. A PDF always holds pages.
    `extractor` may be a folder that `hwpgt train bros` wrote; None is the shipped model.
    """
    files = find_files(path_list(paths))
    model = as_extractor(extractor, device)
    reader = load_parser(DEFAULT_PARSER, ParserOptions(device=device))
    return (_extract_file(path, page, reader, model) for path in progress(files, "Extracting"))


def _extract_file(path: Path, are_pages: bool, reader: Parser, model: Extractor) -> ExtractedFile:
    records: list[Record] = []
    errors: list[str | None] = []
    try:
        is_whole = is_pdf(path) or are_pages
        for number, image in enumerate(read_pages(path)):
            [parsed] = (reader.parse_pages if is_whole else reader.parse_crops)([image])
            tables = [LooseWords.read(parsed, index) for index in range(len(parsed.tables))]
            errors.append(parsed.error)
            for index, (extraction, error) in enumerate(extract_each(model, tables)):
                box = parsed.tables[index].box if is_whole else None
                above = _text_above(image, box, tables[index], reader) if box else ""
                records += records_of(extraction, above, number, index)
                errors.append(error)
    except DocumentError as error:
        errors.append(str(error))
    # A name in another encoding cannot be written as UTF-8.
    name = bytes(path).decode(errors="backslashreplace")
    return ExtractedFile(name, tuple(records), next(filter(None, errors), None))


def _text_above(page: Image, table_px: Box, table: LooseWords, reader: Parser) -> str:
    if not table.words:
        return ""
    height = UNIT_STRIP_LINES * median(word.box.height for word in table.words)
    bottom = table_px.y0 - RULE_CLEARANCE_PX
    strip = Box(table_px.x0, bottom - height, table_px.x1 + height, bottom)
    strip = strip.clipped(Box(0, 0, *page.size))
    if not strip.area:
        return ""
    [parsed] = reader.parse_crops([page.crop(strip)])
    rows = (row for found in parsed.tables for row in found.slots())
    return "\n".join(" ".join(cell.text for cell in dict.fromkeys(row)) for row in rows)
