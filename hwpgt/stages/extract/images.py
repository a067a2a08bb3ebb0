"""`hwpgt extract` on images and PDFs: parse their tables, and give each value as a record."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.execution.isolation import isolate
from hwpgt.extraction.baseline import RulesExtractor
from hwpgt.extraction.bros import CellExtractor, Extractor, reads_cells
from hwpgt.extraction.parsed import table_records
from hwpgt.extraction.records import Record, records_of
from hwpgt.extraction.words import LooseWords, has_cell_boxes
from hwpgt.parsers.base import Parser
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions
from hwpgt.postprocess.joining import Piece
from hwpgt.stages.extract import as_extractor
from hwpgt.stages.extract.results import ExtractedFile
from hwpgt.stages.parse import by_page, parse_with_looks
from hwpgt.stages.parse.pages import UprightTable
from hwpgt.stages.parse.results import ParsedFile, WholeTable
from hwpgt.stages.parse.sources import Sources
from hwpgt.table import Box, Parsed, ReadWord

DEFAULT_EXTRACTOR = "rules"
"""Users' records come from "rules" or "bros", whichever is better on facts."""

_Reader = Callable[[WholeTable, Sequence[UprightTable]], list[Record]]
"""It takes a table and its fragments. Each record has a `cell`, and a box on its upright page."""


def extract_images(
    paths: Sources,
    *,
    page: bool = False,
    as_is: bool = False,
    join: bool = True,
    text_layer: bool = True,
    extractor: Extractor | str | Path | None = None,
    parser: str | Parser | Callable[[Image], object] = DEFAULT_PARSER,
    options: ParserOptions = DEFAULT_OPTIONS,
    device: str | None = None,
) -> Iterator[ExtractedFile]:
    """Answer each file, PIL image or array, or each image and PDF in a folder, in order.

    The tables are those that `parse` gives with the same arguments. `extractor` is "rules", "bros"
    for the shipped model, or a folder that `hwpgt train bros` wrote.
    """
    options = replace(options, device=device or options.device)
    files = parse_with_looks(paths, parser, page, as_is, join, text_layer, options)
    read = partial(_records, as_extractor(extractor or DEFAULT_EXTRACTOR, options.device))
    return (_extracted_file(file, upright, read) for file, upright in files)


def _extracted_file(
    file: ParsedFile, upright: Sequence[Sequence[UprightTable]], read: _Reader
) -> ExtractedFile:
    records: list[Record] = []
    errors: list[str] = []
    empty: list[list[str]] = [[] for _ in file.pages]
    for number, table in enumerate(file.tables):
        parts = [upright[page][index] for page, index in table.fragments]
        found, error = _or_error(read, table, parts)
        index_of = {(cell.row, cell.col): index for index, cell in enumerate(table.cells)}
        for record in found:
            page, index = table.place_of(index_of[record.cell or (0, 0)])
            box = upright[page][index].frame.source_box(record.box)
            records.append(replace(record, page=page, table=index, whole_table=number, box=box))
        errors += [error] if error else []
        if not found:
            page, index = table.fragments[0]
            empty[page].append(
                f"table {index + 1} gave no values" + (f": {error}" if error else "")
            )
    warnings = (*file.warnings, *by_page(empty))
    was_read = file.was_read and bool(records or not errors)
    reason = file.reason or next(iter(errors), None)
    return ExtractedFile(file.path, tuple(records), reason, warnings, was_read, file.tables)


def _or_error(
    read: _Reader, table: WholeTable, parts: Sequence[UprightTable]
) -> tuple[list[Record], str | None]:
    """A crash costs only this table."""
    answers: list[tuple[list[Record], str | None]] = isolate(
        lambda _: [(read(table, parts), None)], [table], lambda reason: ([], reason)
    )
    return answers[0]


def _text_above(table: WholeTable) -> str:
    return "\n".join(filter(None, (table.title, table.unit)))


def _records(model: Extractor, table: WholeTable, parts: Sequence[UprightTable]) -> list[Record]:
    """The rules need no boxes. A model without those of the cells falls back on loose words."""
    is_measured = all(has_cell_boxes(part.table) for part in parts)
    if reads_cells(model) and (is_measured or isinstance(model, RulesExtractor)):
        return _from_cells(model, table, parts)
    return _from_words(model, table, parts)


def _from_cells(
    model: CellExtractor, table: WholeTable, parts: Sequence[UprightTable]
) -> list[Record]:
    firsts = [(parts[first.fragment], first.cell) for first, *_ in table.pieces]
    cells = tuple(
        replace(cell, box=part.table.cells[index].box)
        for cell, (part, index) in zip(table.cells, firsts, strict=True)
    )
    looks = [part.looks[index] for part, index in firsts]
    upright = replace(table, cells=cells)
    [reading] = model.read([(upright, looks)])
    records = table_records(upright, looks, _text_above(table), reading=reading)
    if any(cell.box for cell in cells):
        return records
    # The parser gives no boxes, so a value is only known to be in its table.
    whole = parts[0].table.box or Box(0, 0, *parts[0].frame.size)
    return [replace(record, box=whole) for record in records]


def _from_words(model: Extractor, table: WholeTable, parts: Sequence[UprightTable]) -> list[Record]:
    """Show the model the table's words with its pages one under another, as if on one page."""
    if any(cell.text for cell in table.cells) and not any(part.words for part in parts):
        raise HwpgtError("This extractor needs a parser that gives boxes. Use `--extractor rules`.")
    cell_of = {piece: index for index, own in enumerate(table.pieces) for piece in own}
    words: list[ReadWord] = []
    on_page: dict[Box, tuple[int, int, Box]] = {}
    bottom_px = 0.0
    for number, part in enumerate(parts):
        kept = [c.box for n, c in enumerate(part.table.cells) if c.box and (number, n) in cell_of]
        extent = Box.around(kept or [Box(0, 0, 0, 0)])
        for word in part.words:
            if (cell := cell_of.get(Piece(number, word.cell))) is not None:
                box = word.box.moved(-extent.x0, bottom_px - extent.y0)
                words.append(ReadWord(word.text, box, 1, 0, cell))
                on_page[box] = cell, number, word.box
        bottom_px += extent.height
    words.sort(key=lambda word: word.cell)
    loose = LooseWords.read(Parsed((table,), words=tuple(words)))
    extraction = loose.with_superscripts(*model.extract([loose.words]))
    cells, boxes = [], {}
    for entity in extraction.entities:
        own = [on_page[loose.words[index].box] for index in entity.words]
        cells.append(table.cells[own[0][0]])
        shown = Box.around(box for _, number, box in own if number == own[0][1])
        boxes[Box(*(round(side, 1) for side in entity.box))] = shown
    records = records_of(extraction, _text_above(table), 0, 0, cells=cells)
    return [replace(record, box=boxes[record.box]) for record in records]
