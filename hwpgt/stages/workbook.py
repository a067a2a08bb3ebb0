"""The workbook of `hwpgt parse` and `hwpgt extract`: records, what to check, and the tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath

from hwpgt.dataset.shards import atomic_file
from hwpgt.extraction.records import UNCLEAR_SIGN
from hwpgt.formats.typed_cells import text_of, typed_numbers
from hwpgt.formats.workbook import Address, Field, WorkbookWriter, sheet_name
from hwpgt.postprocess.doubts import doubted, in_words
from hwpgt.stages.extract.results import ExtractedFile, flat_fields
from hwpgt.stages.parse.results import ParsedFile, WholeTable

RECORD_COLUMNS = (
    "cell",
    "title",
    "row_headers",
    "column_headers",
    "keys",
    "value",
    "number",
    "unit",
    "doubtful",
    "confidence",
    "label",
    "path",
    "page_number",
    "check",
)
CHECK_COLUMNS = ("cell", "text", "path", "page_number", "check")
"""In both, the reason comes last, where it has room to run on."""

_Row = dict[str, Field]


def write_workbook(files: Iterable[ParsedFile | ExtractedFile], path: str | Path) -> None:
    """Write what `parse` or `extract_images` gave to one .xlsx file, which is replaced whole."""
    with atomic_file(Path(path)) as scratch:
        # A folder that cannot be written to should fail before the files are read.
        scratch.touch()
        book = WorkbookWriter(scratch)
        _fill(book, files)
        book.close()


def _fill(book: WorkbookWriter, files: Iterable[ParsedFile | ExtractedFile]) -> None:
    sheets: list[tuple[str, WholeTable, str]] = []
    records: list[_Row] = []
    checks: list[_Row] = []
    has_records = False
    for file in files:
        names = [sheet_name(n, table.title) for n, table in enumerate(file.tables, len(sheets) + 1)]
        checks += [{"check": warning, "path": file.path} for warning in file.warnings]
        for name, table in zip(names, map(_with_unclear_signs, file.tables), strict=True):
            sheets.append((name, table, _source(file.path, table)))
            checks += _doubtful_cells(file.path, name, table)
        if isinstance(file, ExtractedFile):
            has_records = True
            for record in file.records:
                cell = record.cell and Address(names[record.whole_table], *record.cell)
                place = {"cell": cell, "page_number": record.page + 1}
                records.append({**flat_fields(file.path, record), **place})
    if has_records:
        book.add_list("Records", RECORD_COLUMNS, records)
    for name, table, source in sheets:
        book.add_table(name, table, table.title or "", source, table.unit or "")
    book.add_list("To check", CHECK_COLUMNS, checks)


def _with_unclear_signs(table: WholeTable) -> WholeTable:
    pairs = zip(table.cells, typed_numbers(table), strict=True)
    cells = (doubted(c, UNCLEAR_SIGN) if n and n.is_sign_unclear else c for c, n in pairs)
    return replace(table, cells=tuple(cells))


def _source(path: str, table: WholeTable) -> str:
    return f"{PurePath(path).name}, {table.pages_in_words}"


def _doubtful_cells(path: str, sheet: str, table: WholeTable) -> Iterator[_Row]:
    for index, cell in enumerate(table.cells):
        if cell.doubtful:
            yield {
                "cell": Address(sheet, cell.row, cell.col),
                "text": text_of(cell),
                "check": in_words(cell.doubts),
                "path": path,
                "page_number": table.place_of(index).page + 1,
            }
