"""The workbook that a reviewer gets: instructions, then a sheet for each table beside its picture.

A sheet is read back by what it says, not by where: its key names the table, its fields follow
their labels, and its grid is what lies between the two corners of a frame. So sheets can be
renamed and moved, and rows and columns inserted and deleted. `review_answers` reads it.
"""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image
from xlsxwriter.worksheet import Worksheet

from hwpgt.formats.sheet_text import written_runs
from hwpgt.formats.workbook import (
    DOUBT_FILL,
    FAINT_COLOR,
    HEADER_FILL,
    MAX_ROW_PT,
    WorkbookWriter,
    column_widths,
    row_lines,
    text_width,
    widen,
)
from hwpgt.korean.values import value_of
from hwpgt.postprocess.doubts import in_words
from hwpgt.table import Cell, Table, is_flagged

DECISION, NOTE, SOURCE, KEY = FIELDS = ("판정 Decision", "메모 Note", "출처 Source", "ID")
APPROVED, EXCLUDED = "승인 Approved", "제외 Excluded"
START, END = "▼ 표 시작 Table starts", "▲ 표 끝 Table ends"

# The picture is scaled so that its words are as tall as the grid's, if it then fits the screen.
WORD_HEIGHT_PX = 14
MAX_PICTURE_WIDTH_PX = 860
LABEL_WIDTH_PX, FIELD_WIDTH_PX, GAP_PX, FRAME_PX = 105, 150, 12, 18
DIGIT_PX, CELL_PADDING_PX, LINE_PX = 7, 12, 19
MAX_WORD_DIGITS = 24
PT_PER_PX = 0.75
JPEG_QUALITY = 95
FRAME_FILL, FIELD_FILL = "#B8C2CC", "#E2F0D9"

_FRAME_ROW, _FRAME_COL = len(FIELDS), 3
# Whatever is typed into a cell of the built-in format 49 stays text.
_AS_TEXT = {"num_format": 49, "font_name": "Malgun Gothic", "font_size": 10}
_ALL_CELLS = "A1:XFD1048576"
_HINT = "← 그림과 표를 비교한 뒤 고르세요. Compare the grid with the picture, then choose."
_FLAGGED = "그림·수식 등은 적지 않습니다. Leave out its picture, equation or inner table."
_NOT_READ = "파서는 이 내용을 읽지 못했습니다. The parser did not read this."
_INSTRUCTIONS = (
    ("표 검토 방법", "How to review these tables"),
    (
        "1. 시트마다 표가 하나 있습니다. 왼쪽 그림과 오른쪽 회색 틀 안의 표를 비교하세요. 노란 "
        "칸은 특히 의심스러운 칸이지만, 다른 칸도 틀릴 수 있습니다.",
        "1. Each sheet has one table. Compare the picture on the left with the grid in the grey "
        "frame. Yellow cells are in doubt, but the others can be wrong too.",
    ),
    (
        "2. 그림과 다른 곳을 고치세요. 쉼표, △, 괄호, 오타까지 그림에 보이는 그대로 적습니다. "
        "칸 안에서 줄을 바꾸려면 Alt+Enter(LibreOffice는 Ctrl+Enter)를 누릅니다.",
        "2. Fix what differs. Type exactly what the picture shows, with its commas, △, brackets "
        "and misprints. Alt+Enter (Ctrl+Enter in LibreOffice) starts a new line in a cell.",
    ),
    (
        "3. 칸을 병합하거나 병합을 풀어도 됩니다. 행과 열은 행 번호나 열 문자를 오른쪽 클릭해 "
        "통째로 넣거나 지우세요. 회색 틀은 지우지 말고, 틀 밖에는 적지 마세요.",
        "3. You may merge and unmerge cells. To insert or delete a whole row or column, "
        "right-click its number or letter. Keep the grey frame, and type nothing outside it.",
    ),
    (
        "4. 위첨자(각주 표시)는 글꼴을 위 첨자로 바꾸거나 ¹⁾ 같은 문자로 적습니다.",
        "4. For raised text, such as a note mark, use the superscript font or characters like ¹⁾.",
    ),
    (
        "5. 맨 위 초록색 칸에서 고르세요. 표가 그림과 같아졌으면 '승인', 읽을 수 없거나 표가 "
        "아니면 '제외'입니다. 보지 않은 시트는 그대로 두세요.",
        "5. Choose in the green cell at the top: Approved once the grid matches the picture, or "
        "Excluded if it cannot be read or is no table. Leave alone any sheet that you skip.",
    ),
    (
        "6. Excel 통합 문서(.xlsx)로 저장해서 돌려주세요.",
        "6. Save it as an Excel workbook (.xlsx), and send it back.",
    ),
)


@dataclass(frozen=True, slots=True)
class ReviewSheet:
    name: str
    key: str
    source: str
    table: Table
    picture: bytes
    word_height_px: float | None = None
    readings: Mapping[tuple[int, int], str] = field(default_factory=dict)
    """For each cell on which a parser disagrees, this has what it read there, if anything."""


def write_review_workbook(path: Path, sheets: Iterable[ReviewSheet]) -> None:
    book = _ReviewWriter(path, default_format_properties=_AS_TEXT)
    book.add_instructions()
    for sheet in sheets:
        book.add_review(sheet)
    book.close()


class _ReviewWriter(WorkbookWriter):
    def add_instructions(self) -> None:
        sheet = self.book.add_worksheet("안내 Instructions")
        sheet.hide_gridlines(2)
        sheet.set_column_pixels(0, 1, 520)
        for row, texts in enumerate(_INSTRUCTIONS):
            sheet.set_row_pixels(row, 72 if row else 40)
            look = {"font_size": 11 if row else 14, "bold": not row, "indent": 1}
            for col, text in enumerate(texts):
                self.write_text(sheet, row, col, text, **look, text_wrap=True, valign="vcenter")
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)

    def add_review(self, review: ReviewSheet) -> None:
        sheet = self.book.add_worksheet(review.name)
        picture = Image.open(io.BytesIO(review.picture))
        scale = WORD_HEIGHT_PX / (review.word_height_px or WORD_HEIGHT_PX)
        scale = min(scale, MAX_PICTURE_WIDTH_PX / picture.width)
        self._add_fields(sheet, review, round(picture.width * scale))
        self._add_frame(sheet, review.table, scale)
        for cell in review.table.cells:
            self._add_cell(sheet, cell, review.readings.get((cell.row, cell.col)))
        # It stays as it is when rows are inserted or deleted beside it.
        placing = {"x_scale": scale, "y_scale": scale, "object_position": 3}
        sheet.insert_image(_FRAME_ROW + 1, 0, "table", {"image_data": _plain(picture), **placing})
        sheet.hide_gridlines(2)
        sheet.ignore_errors(
            dict.fromkeys(("number_stored_as_text", "two_digit_text_year"), _ALL_CELLS)
        )
        sheet.freeze_panes(2, 0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)

    def _add_fields(self, sheet: Worksheet, review: ReviewSheet, picture_px: int) -> None:
        rest_px = max(picture_px - LABEL_WIDTH_PX - FIELD_WIDTH_PX, 0) + GAP_PX
        for col, width_px in enumerate((LABEL_WIDTH_PX, FIELD_WIDTH_PX, rest_px)):
            sheet.set_column_pixels(col, col, width_px)
        for row, label in enumerate(FIELDS):
            self.write_text(sheet, row, 0, label, bold=True, bg_color=HEADER_FILL, valign="vcenter")
        sheet.set_row_pixels(0, 30)
        self.write_text(sheet, 0, 1, "", bold=True, bg_color=FIELD_FILL, border=2, valign="vcenter")
        sheet.data_validation(0, 1, 0, 1, {"validate": "list", "source": [APPROVED, EXCLUDED]})
        sheet.set_selection(0, 1, 0, 1)
        self.write_text(sheet, 0, 2, _HINT, font_color=FAINT_COLOR, valign="vcenter")
        self.write_text(sheet, 1, 1, "", border=1)
        self.write_text(sheet, 2, 1, review.source)
        self.write_text(sheet, 3, 1, review.key, font_color=FAINT_COLOR)

    def _add_frame(self, sheet: Worksheet, table: Table, scale: float) -> None:
        """The grid is given the picture's proportions, so that a row stands beside its own."""
        bottom, right = _FRAME_ROW + table.n_rows + 1, _FRAME_COL + table.n_cols + 1
        rows, cols = range(_FRAME_ROW, bottom + 1), range(_FRAME_COL, right + 1)
        frame = {(row, col): "" for row in rows for col in (_FRAME_COL, right)}
        frame |= {(row, col): "" for row in (_FRAME_ROW, bottom) for col in cols}
        frame |= {(_FRAME_ROW, _FRAME_COL): START, (bottom, right): END}
        for (row, col), text in frame.items():
            align = "right" if text == END else "left"
            self.write_text(sheet, row, col, text, bg_color=FRAME_FILL, align=align)
        widths_px, heights_px = _sizes_px(table, scale)
        for col, width_px in zip(cols, (FRAME_PX, *widths_px, FRAME_PX), strict=True):
            sheet.set_column_pixels(col, col, round(width_px))
        for row, height_px in zip(rows, (LINE_PX, *heights_px, LINE_PX), strict=True):
            sheet.set_row(row, min(height_px * PT_PER_PX, MAX_ROW_PT))

    def _add_cell(self, sheet: Worksheet, cell: Cell, reading: str | None) -> None:
        row, col = _FRAME_ROW + 1 + cell.row, _FRAME_COL + 1 + cell.col
        notes = [f"확인하세요. {in_words(cell.doubts)}"] if cell.doubtful else []
        if reading is not None:
            notes.append(f"파서가 읽은 값 The parser read: {reading}" if reading else _NOT_READ)
        align = "center" if text_width([cell.text]) <= MAX_WORD_DIGITS else "left"
        align = "right" if value_of(cell).is_numeric else align
        look: dict[str, Any] = {"border": 1, "valign": "vcenter", "text_wrap": True, "align": align}
        look |= {"bg_color": DOUBT_FILL} if notes else {}
        # Editing the cell would take a first apostrophe for the mark of text, and drop it.
        look["quote_prefix"] = cell.text.startswith("'")
        if cell.row_span > 1 or cell.col_span > 1:
            end = row + cell.row_span - 1, col + cell.col_span - 1
            sheet.merge_range(row, col, *end, "", self.style(**look))
        runs = written_runs(cell)
        raised = [is_raised for _, is_raised in runs]
        if any(raised) and not all(raised):
            pieces = (each for text, up in runs for each in (self.style(font_script=int(up)), text))
            sheet.write_rich_string(row, col, *pieces, self.style(**look))
        else:
            text = "".join(text for text, _ in runs)
            self.write_text(sheet, row, col, text, **look, font_script=int(any(raised)))
        if notes := notes + [_FLAGGED] * is_flagged(cell):
            sheet.write_comment(row, col, "\n".join(notes), {"author": "hwpgt", "x_scale": 2})


def _plain(picture: Image.Image) -> io.BytesIO:
    """Encode it in a format that every spreadsheet shows, with no resolution to scale it by."""
    data = io.BytesIO()
    if picture.format == "JPEG":
        picture.convert("RGB").save(data, "JPEG", quality=JPEG_QUALITY)
    else:
        picture.convert("RGB").save(data, "PNG", compress_level=3)
    return data


def _sizes_px(table: Table, scale: float) -> tuple[list[float], list[float]]:
    """Return the columns' widths and the rows' heights: as in the picture, if the text fits."""
    widths, heights = [0.0] * table.n_cols, [0.0] * table.n_rows
    if not all(cell.box for cell in table.cells):
        widths = [digits * DIGIT_PX + CELL_PADDING_PX for digits in column_widths(table)]
    for cell in sorted(table.cells, key=lambda cell: cell.col_span):
        # A number must not be broken over lines.
        longest = min(text_width(cell.text.split() or ["0"]), MAX_WORD_DIGITS)
        needed = max(
            cell.box.width * scale if cell.box else 0, longest * DIGIT_PX + CELL_PADDING_PX
        )
        widen(widths, cell.cols, needed)
    for cell in sorted(table.cells, key=lambda cell: cell.row_span):
        widen(heights, cell.rows, cell.box.height * scale if cell.box else 0)
    widths = [max(width, DIGIT_PX + CELL_PADDING_PX) for width in widths]
    n_lines = row_lines(table, [(width - CELL_PADDING_PX) / DIGIT_PX for width in widths])
    return widths, [max(px, n * LINE_PX) for px, n in zip(heights, n_lines, strict=True)]
