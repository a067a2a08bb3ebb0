"""Excel workbooks: a table on a sheet, and lists whose rows link to its cells."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.utility import quote_sheetname, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from hwpgt.formats.html import heading_depth
from hwpgt.formats.typed_cells import TypedNumber, text_of, typed_numbers
from hwpgt.postprocess.doubts import in_words
from hwpgt.table import Cell, Table

FIRST_GRID_ROW = 3
"""Above the grid stand the table's title, its source and its unit."""
MAX_LIST_ROWS = 65_000
"""A sheet holds 65,530 links, so a longer list goes on in another."""
MAX_NUMBER_FORMATS = 200
"""Excel keeps no more than about this many."""
MAX_NAME_CHARACTERS = 31
MAX_FROZEN_ROWS = 4

# Widths are in digits of the default font, and heights in points.
MIN_WIDTH_DIGITS, MAX_WIDTH_DIGITS, PADDING_DIGITS = 5, 50, 2
MAX_LIST_WIDTH_DIGITS = 26
LINE_PT, MAX_ROW_PT = 16.5, 409

HEADER_FILL, DOUBT_FILL, RULE_COLOR, FAINT_COLOR = "#E7ECF2", "#FFE699", "#A6A6A6", "#666666"
_NOT_IN_NAMES = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
# Editing such text would turn it into a formula, unless the cell is marked as typed with a quote.
_FORMULA_START = tuple("=+-@")


class Address(NamedTuple):
    """A cell of a table's grid. In a list it becomes a link."""

    sheet: str
    row: int
    col: int

    @property
    def cell_name(self) -> str:
        return str(xl_rowcol_to_cell(FIRST_GRID_ROW + self.row, self.col))


Field = str | int | float | bool | Address | None


def sheet_name(number: int, title: str | None) -> str:
    name = " ".join(_NOT_IN_NAMES.sub(" ", f"Table {number} {title or ''}").split())
    # Excel counts UTF-16 units.
    cut = name.encode("utf-16-le")[: 2 * MAX_NAME_CHARACTERS].decode("utf-16-le", "ignore")
    return cut.strip()


class WorkbookWriter:
    """Sheets appear in the order in which they are added. Nothing is written until `close`."""

    def __init__(self, path: Path, **options: Any) -> None:
        self.book = Workbook(path, options)
        self._formats: dict[frozenset[tuple[str, Any]], Format] = {}
        self._number_formats: set[str] = set()

    def close(self) -> None:
        self.book.close()

    def style(self, **look: Any) -> Format:
        key = frozenset(look.items())
        if key not in self._formats:
            self._formats[key] = self.book.add_format(look)
        return self._formats[key]

    def write_text(self, sheet: Worksheet, row: int, col: int, text: str, **look: Any) -> None:
        style = self.style(**{"quote_prefix": text.startswith(_FORMULA_START)} | look)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy this into the file as XML.
            sheet.write_rich_string(row, col, text[:1], text[1:-1], text[-1:], style)
        elif text:
            sheet.write_string(row, col, text, style)
        else:
            sheet.write_blank(row, col, None, style)

    # Tables

    def add_table(self, name: str, table: Table, title: str, source: str, unit: str) -> None:
        sheet = self.book.add_worksheet(name)
        self.write_text(sheet, 0, 0, title, bold=True, font_size=13)
        self.write_text(sheet, 1, 0, source, font_color=FAINT_COLOR)
        self.write_text(sheet, 2, 0, unit)
        depth = heading_depth(table)
        numbers = typed_numbers(table)
        for cell, number in zip(table.cells, numbers, strict=True):
            self._write_cell(sheet, cell, number, is_heading=cell.row < depth)
        widths = column_widths(table)
        for col, width in enumerate(widths):
            sheet.set_column(col, col, width + PADDING_DIGITS)
        # Neither Excel nor LibreOffice fits a row to a merged cell.
        for row, n_lines in enumerate(row_lines(table, widths), FIRST_GRID_ROW):
            sheet.set_row(row, min(LINE_PT * n_lines, MAX_ROW_PT))
        if 0 < depth <= MAX_FROZEN_ROWS:
            sheet.freeze_panes(FIRST_GRID_ROW + depth, 0)
        sheet.fit_to_pages(1, 0)

    def _write_cell(
        self, sheet: Worksheet, cell: Cell, number: TypedNumber | None, *, is_heading: bool
    ) -> None:
        row, col = FIRST_GRID_ROW + cell.row, cell.col
        look: dict[str, Any] = {"border": 1, "border_color": RULE_COLOR, "valign": "vcenter"}
        if is_heading:
            look |= {"bold": True, "align": "center", "bg_color": HEADER_FILL}
        if cell.doubtful:
            look["bg_color"] = DOUBT_FILL
        if cell.row_span > 1 or cell.col_span > 1:
            end = row + cell.row_span - 1, col + cell.col_span - 1
            sheet.merge_range(row, col, *end, "", self.style(**look))
        notes = [in_words(cell.doubts)] if cell.doubtful else []
        if number:
            value, shown = _with_format(number)
            if (
                shown not in self._number_formats
                and len(self._number_formats) >= MAX_NUMBER_FORMATS
            ):
                shown = "General"
                notes.append(f"It is printed as {text_of(cell)}.")
            self._number_formats.add(shown)
            sheet.write_number(row, col, value, self.style(**look, num_format=shown))
        else:
            text = text_of(cell)
            look |= {"align": "right"} if text == "-" and not is_heading else {}
            self.write_text(sheet, row, col, text, **look, text_wrap=True)
        if notes:
            sheet.write_comment(row, col, " ".join(notes), {"author": "hwpgt", "x_scale": 2})

    # Lists

    def add_list(
        self, name: str, columns: Sequence[str], rows: Sequence[Mapping[str, Field]]
    ) -> None:
        """A row whose field `doubtful` is true is marked."""
        for number, start in enumerate(range(0, len(rows) or 1, MAX_LIST_ROWS), 1):
            sheet = self.book.add_worksheet(f"{name} ({number})" if start else name)
            own = rows[start : start + MAX_LIST_ROWS]
            for col, column in enumerate(columns):
                self.write_text(sheet, 0, col, column, bold=True, bg_color=HEADER_FILL)
                shown = [_shown(fields.get(column)) for fields in own]
                # The filter's button covers the end of the column's name.
                width = text_width([f"{column}  ", *shown])
                sheet.set_column(col, col, min(width, MAX_LIST_WIDTH_DIGITS) + PADDING_DIGITS)
            for row, fields in enumerate(own, 1):
                look = {"bg_color": DOUBT_FILL} if fields.get("doubtful") else {}
                for col, column in enumerate(columns):
                    self._write_field(sheet, row, col, fields.get(column), look)
            sheet.autofilter(0, 0, len(own), len(columns) - 1)
            sheet.freeze_panes(1, 0)
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)

    def _write_field(
        self, sheet: Worksheet, row: int, col: int, field: Field, look: Mapping[str, Any]
    ) -> None:
        if isinstance(field, Address):
            target = f"internal:{quote_sheetname(field.sheet)}!{field.cell_name}"
            style = self.style(**look, font_color="blue", underline=1)
            sheet.write_url(row, col, target, style, _shown(field))
        elif isinstance(field, bool):
            sheet.write_boolean(row, col, field, self.style(**look))
        elif isinstance(field, int | float):
            # The general format would turn an amount of 12 digits into 1.23E+11.
            shown = "#,##0" if field == int(field) else "#,##0.0#######"
            sheet.write_number(row, col, field, self.style(**look, num_format=shown))
        else:
            self.write_text(sheet, row, col, field or "", **look)


def _with_format(number: TypedNumber) -> tuple[float, str]:
    """Return the value, and a format that shows it as printed. `12.5%` is 0.125, as if typed."""
    value, pattern, after = number.number, number.pattern, number.after
    if after.lstrip().startswith("%") and not after.lstrip()[1:2].isalpha():
        value, pattern, after = round(value / 100, 15), f"{pattern}%", after.lstrip()[1:]
    before, after = (f'"{text}"' if text else "" for text in (number.before, after))
    shown = before + pattern + after
    return value, f"{pattern};{shown}" if value < 0 else shown


def _shown(field: Field) -> str:
    if isinstance(field, Address):
        return f"{' '.join(field.sheet.split()[:2])}, {field.cell_name}"
    return f"{field:,}" if type(field) in (int, float) else str(field or "")


def text_width(texts: Iterable[str]) -> int:
    """Return the width of the longest line, in which Hangul takes the room of two digits."""
    lines = (line for text in texts for line in text.splitlines())
    return max(
        (sum(1 + (unicodedata.east_asian_width(c) in "WFA") for c in line) for line in lines),
        default=0,
    )


def column_widths(table: Table) -> list[float]:
    widths = [float(MIN_WIDTH_DIGITS)] * table.n_cols
    for cell in sorted(table.cells, key=lambda cell: cell.col_span):
        widen(widths, cell.cols, min(text_width([text_of(cell)]), MAX_WIDTH_DIGITS))
    return widths


def row_lines(table: Table, widths: Sequence[float]) -> list[float]:
    n_lines = [1.0] * table.n_rows
    for cell in sorted(table.cells, key=lambda cell: cell.row_span):
        room = round(sum(widths[cell.col : cell.cols.stop]))
        needed = sum(math.ceil(text_width([line]) / room) for line in text_of(cell).splitlines())
        widen(n_lines, cell.rows, needed)
    return n_lines


def widen(sizes: list[float], tracks: range, needed: float) -> None:
    """Share out what these rows or columns together lack."""
    lacking = max(needed - sum(sizes[tracks.start : tracks.stop]), 0)
    for track in tracks:
        sizes[track] += lacking / len(tracks)
