"""Reading back the sheets of `review_sheets`, as Excel or LibreOffice has saved them."""

import datetime
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet

from hwpgt.errors import HwpgtError
from hwpgt.formats.review_sheets import APPROVED, DECISION, END, EXCLUDED, FIELDS, KEY, NOTE, START
from hwpgt.formats.sheet_text import Converted, Runs, ShownTexts, converted_number, tidied
from hwpgt.table import Cell, Table

MAX_UNPACKED_BYTES = 2**30
MAX_SHEET_CELLS = 1_000_000
CELLS_NAMED = 10

Choice = Literal["approved", "excluded"]
Address = tuple[int, int]
"""A sheet's row and column count from 1."""

_CHOICES: dict[str, Choice] = {
    **dict.fromkeys((APPROVED.lower(), *APPROVED.lower().split(), "approve"), "approved"),
    **dict.fromkeys((EXCLUDED.lower(), *EXCLUDED.lower().split(), "exclude"), "excluded"),
}
_SHORT_YEAR = re.compile(r"[0-9]{2}(?![0-9,])")
_SHEET_FILE = re.compile(r"xl/worksheets/[^/]+\.xml")
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z0-9:]+)"')
_RETYPE = "Give each the format Text, and type it again as the picture shows it"


class SheetError(HwpgtError):
    """One sheet cannot be used as it is. The message names the cell, and says how to mend it."""


class _Merge(NamedTuple):
    rows: range
    cols: range


@dataclass(frozen=True)
class FilledSheet:
    name: str
    values: Mapping[Address, Runs | Converted]
    """This has every cell that is not blank."""
    merges: Sequence[_Merge]

    @property
    def is_a_review(self) -> bool:
        """The instructions are none, and nor is a sheet that the reviewer has added."""
        return any(self._places(mark) for mark in (DECISION, START, END))

    @property
    def key(self) -> str:
        return found[1] if (found := self._field(KEY)) else ""

    @property
    def note(self) -> str | None:
        return found[1] or None if (found := self._field(NOTE)) else None

    @property
    def choice(self) -> Choice | None:
        if not (field := self._field(DECISION)):
            raise SheetError(f"its row {DECISION!r} has gone. Undo that, or delete the sheet.")
        address, text = field
        if text and text.lower() not in _CHOICES:
            raise SheetError(f"{_name(address)} says {text!r}. Choose {APPROVED} or {EXCLUDED}.")
        return _CHOICES.get(text.lower())

    def grid(self, shown: Table | None) -> Table:
        """Read what is in the frame. `shown` is the label that the sheet was written with."""
        texts, cells, converted = ShownTexts(shown or Table(0, 0, ())), [], []
        n_rows, n_cols, places = self._frame()
        for address, cell in places.items():
            value = self.values.get(address, ())
            if isinstance(value, Converted):
                if not (value.shown and (value.is_certain or value.shown == texts.text_at(cell))):
                    converted.append(f"{_name(address)} is {value.what}")
                value = ((value.shown or "", False),)
            cells.append(texts.with_text(cell, value))
        if converted:
            raise SheetError(f"{_listed(converted)}, so what was typed is unclear. {_RETYPE}.")
        return Table(n_rows, n_cols, tuple(cells))

    def _text(self, address: Address) -> str:
        value = self.values.get(address, ())
        return value.shown or value.what if isinstance(value, Converted) else tidied(value)[0]

    def _places(self, text: str) -> list[Address]:
        return self._marks.get(text, [])

    @cached_property
    def _marks(self) -> dict[str, list[Address]]:
        """Find the fields' labels and the frame's corners, in reading order."""
        marks = defaultdict(list)
        for address in sorted(self.values):
            if (text := self._text(address)) in (*FIELDS, START, END):
                marks[text].append(address)
        return marks

    def _field(self, label: str) -> tuple[Address, str] | None:
        """A field follows its label, which stands to the left of the frame."""
        left = min((col for _, col in self._places(START)), default=None)
        places = [at for at in self._places(label) if left is None or at[1] < left]
        if not places:
            return None
        address = places[0][0], places[0][1] + 1
        return address, self._text(address)

    def _frame(self) -> tuple[int, int, dict[Address, Cell]]:
        """Return the grid's size, and its cells without their texts."""
        starts, ends = self._places(START), self._places(END)
        if not (starts and ends):
            lost = END if starts else START
            raise SheetError(f"the frame's corner {lost!r} has gone. Undo that, or type it back.")
        (top, left), (bottom, right) = corners = starts[0], ends[-1]
        rows, cols = range(top + 1, bottom), range(left + 1, right)
        if not (rows and cols):
            raise SheetError(f"its frame is empty. To drop the table, choose {EXCLUDED}.")
        places = {(row, col): Cell(row - rows[0], col - cols[0]) for row in rows for col in cols}
        outside = (at for at in self.values if at[0] >= top and at[1] >= left and at not in places)
        if strays := [_name(at) for at in outside if at not in corners and self._text(at)]:
            raise SheetError(
                f"there is text outside the frame, in {_listed(strays)}. Insert whole rows or "
                "columns to make room for it, or move it to the note at the top."
            )
        merged = {}
        for merge in self.merges:
            covered = list(product(merge.rows, merge.cols))
            if not any(row in rows and col in cols for row, col in covered):
                continue
            if not all(at in places for at in covered):
                where = f"{_name(covered[0])}:{_name(covered[-1])}"
                raise SheetError(f"the merged cell {where} overlaps the frame or another.")
            first, *_ = map(places.pop, covered)
            merged[covered[0]] = replace(first, row_span=len(merge.rows), col_span=len(merge.cols))
        return len(rows), len(cols), dict(sorted((places | merged).items()))


def _name(address: Address) -> str:
    return f"{get_column_letter(address[1])}{address[0]}"


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - CELLS_NAMED:,} more" if len(names) > CELLS_NAMED else ""
    return ", ".join(names[:CELLS_NAMED]) + more


def read_review_workbook(path: Path) -> list[FilledSheet]:
    """Raises HwpgtError unless it is a workbook with sheets that `hwpgt review` wrote."""
    try:
        with path.open("rb") as file:
            _check_size(path, zipfile.ZipFile(file))
            # It warns of what it would lose in saving.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                book = load_workbook(file, rich_text=True, keep_links=False)
    except (HwpgtError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # A damaged file raises all kinds of errors.
        raise HwpgtError(
            f"{path} is not an .xlsx workbook, or is damaged or has a password. Open it, and "
            "save it as an Excel workbook with no password."
        ) from error
    sheets = (_filled(path, sheet) for sheet in book.worksheets)
    if not (reviews := [sheet for sheet in sheets if sheet.is_a_review]):
        raise HwpgtError(f"{path} has no sheet that `hwpgt review` wrote.")
    return reviews


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    """openpyxl makes an object for each cell of a merged range, which may be a whole sheet."""
    if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise HwpgtError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 2**20:,} MB.")
    for name in filter(_SHEET_FILE.fullmatch, archive.namelist()):
        for found in _MERGED_RANGE.finditer(archive.read(name)):
            size = CellRange(where := found[1].decode()).size
            if size["rows"] * size["columns"] > MAX_SHEET_CELLS:
                raise HwpgtError(f"{path} merges {where}, far beyond a frame. Unmerge it.")


def _filled(path: Path, sheet: Worksheet) -> FilledSheet:
    if sheet.max_row * sheet.max_column > MAX_SHEET_CELLS:
        raise HwpgtError(
            f"{path}, sheet {sheet.title!r}: it reaches to "
            f"{_name((sheet.max_row, sheet.max_column))}, which is over {MAX_SHEET_CELLS:,} "
            "cells. Delete the rows and columns beyond its frame."
        )
    cells: Iterator[Any] = (
        c for row in sheet.iter_rows() for c in row if c.value not in (None, "")
    )
    merges = [
        _Merge(range(each.min_row, each.max_row + 1), range(each.min_col, each.max_col + 1))
        for each in sheet.merged_cells.ranges
    ]
    return FilledSheet(sheet.title, {(c.row, c.column): _value(c) for c in cells}, merges)


def _value(cell: Any) -> Runs | Converted:
    value = cell.value
    if cell.data_type in ("f", "e"):
        shown = value if isinstance(value, str) else None
        return Converted("a formula" if cell.data_type == "f" else "an error", shown)
    if isinstance(value, bool):
        return Converted("true or false", str(value).upper())
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return Converted("a date or a time", None)
    if isinstance(value, int | float):
        return converted_number(value, cell.number_format)
    if cell.quotePrefix and _SHORT_YEAR.match(str(value)):
        # Excel hides the apostrophe of a year that is typed as '24.
        return Converted("text whose first apostrophe is hidden (type two, or none)", str(value))
    return tuple(_runs(value, cell.font.vertAlign == "superscript"))


def _runs(value: str | CellRichText, is_all_raised: bool) -> Iterator[tuple[str, bool]]:
    for run in value if isinstance(value, CellRichText) else [value]:
        if isinstance(run, TextBlock):
            yield run.text, run.font.vertAlign == "superscript"
        else:
            yield run, is_all_raised
