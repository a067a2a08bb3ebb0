"""A table goes onto a sheet, and comes back as the reviewer left it."""

import datetime
import io
import re
import shutil
import subprocess
import unicodedata
from dataclasses import replace

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.worksheet.cell_range import CellRange
from PIL import Image

from hwpgt.errors import HwpgtError
from hwpgt.formats.review_answers import read_review_workbook
from hwpgt.formats.review_sheets import END, ReviewSheet, write_review_workbook
from hwpgt.table import Cell, Table
from tests.stages.reviewing.conftest import Sheet

TEXTS = [
    ["1,200", "007", "3-1", "=A"],
    ["△5", "두\n줄", "'24년", "  두  칸 "],
    ["TRUE", "#N/A", "1.50", "12%"],
    ["<r>a</r>", "_x000D_", "m²", END],
    ["-", "", "+82", "\u1100\u1161\t\x07"],
]
TABLE = Table(
    7,
    4,
    (
        *(Cell(r, c, text=text) for r, row in enumerate(TEXTS) for c, text in enumerate(row)),
        Cell(5, 0, 2, 2, "304.06)", ((5, 7),)),
        Cell(5, 2, text="25.7주1) 끝", superscripts=((4, 7),)),
        Cell(5, 3, text="작게", superscripts=((0, 2),)),
        Cell(6, 2, 1, 2),
    ),
)


@pytest.fixture
def path(tmp_path):
    picture = io.BytesIO()
    Image.new("RGB", (300, 200), "white").save(picture, "PNG")
    sheet = ReviewSheet("표 1", "key", "a.hwp", TABLE, picture.getvalue(), readings={(0, 0): "1"})
    write_review_workbook(tmp_path / "a.xlsx", [sheet])
    return tmp_path / "a.xlsx"


def returned(path, edit=None, rich_text=True):
    if edit:
        book = load_workbook(path, rich_text=rich_text)
        edit(Sheet(book.worksheets[1]))
        book.save(path)
    [sheet] = read_review_workbook(path)
    return sheet


def test_every_text_is_written_as_text_and_comes_back_the_same(path):
    sheet = Sheet(load_workbook(path).worksheets[1])
    cells = [sheet[0, col] for col in range(4)]
    assert [(c.value, c.data_type, c.number_format) for c in cells] == [
        (text, "s", "@") for text in TEXTS[0]
    ]
    assert "1" in cells[0].comment.text
    assert (len(sheet.sheet._images), len(sheet.sheet.data_validations.dataValidation)) == (1, 1)
    back = returned(path)
    assert (back.key, back.choice, back.note, back.grid(TABLE)) == ("key", None, None, TABLE)


def test_a_program_that_drops_raised_runs_changes_nothing(path):
    assert returned(path, lambda sheet: None, rich_text=False).grid(TABLE) == TABLE


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_saves_it_with_the_same_meaning(path, tmp_path):
    def edit(sheet):
        sheet[0, 0] = "1,300"
        sheet.approve()

    returned(path, edit)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved", path]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)
    back = returned(tmp_path / "saved" / path.name)
    assert (back.key, back.choice) == ("key", "approved")
    assert back.grid(TABLE).cells == (replace(TABLE.cells[0], text="1,300"), *TABLE.cells[1:])


@pytest.mark.parametrize(
    ("typed", "text", "raised"),
    [
        (" 새  값 \r\n둘째 ", "새 값\n둘째", ()),
        ("\u1102\u1161", "나", ()),
        ("5.1⁷⁾", "5.17)", ((3, 5),)),
        ("km²", "km²", ()),
        (CellRichText("5", TextBlock(InlineFont(vertAlign="superscript"), "*")), "5*", ((1, 2),)),
        (CellRichText("굵", TextBlock(InlineFont(b=True), "게")), "굵게", ()),
        (None, "", ()),
    ],
)
def test_what_is_typed_is_read_as_it_looks(path, typed, text, raised):
    cell = returned(path, lambda sheet: sheet.__setitem__((0, 0), typed)).grid(TABLE).cells[0]
    assert (cell.text, cell.superscripts) == (text, raised)


def converting(place, value, number_format):
    def edit(sheet):
        sheet[place] = value
        sheet[place].number_format = number_format

    return edit


@pytest.mark.parametrize(
    ("place", "value", "number_format", "text"),
    [
        ((0, 0), 1200, "#,##0", "1,200"),
        ((0, 0), 1300, "#,##0_ ", "1,300"),
        ((0, 1), 7, "000", "007"),
        ((0, 3), "=A", "General", "=A"),
        ((2, 0), True, "General", "TRUE"),
        ((2, 2), 1.5, "0.00", "1.50"),
        ((2, 3), 0.12, "0%", "12%"),
    ],
)
def test_a_converted_cell_is_read_where_its_text_is_certain(
    path, place, value, number_format, text
):
    grid = returned(path, converting(place, value, number_format)).grid(TABLE)
    assert grid.slots()[place[0]][place[1]].text == text


@pytest.mark.parametrize(
    ("place", "value", "number_format", "message"),
    [
        ((0, 0), 1200, "General", "E6 is a number"),
        ((0, 0), 1200.5, "#,##0", "E6 is a number"),
        ((0, 0), -5, "#,##0", "E6 is a number"),
        ((0, 1), 7, "General", "F6 is a number"),
        ((0, 2), datetime.date(2026, 3, 1), "m-d", "G6 is a date"),
        ((0, 3), "=SUM(E6:F6)", "General", "H6 is a formula"),
        ((2, 3), 0.125, "0.00%", "H8 is a number"),
        ((1, 2), "25년", "@", "G7 is text whose first apostrophe is hidden"),
    ],
)
def test_any_other_converted_cell_is_named(path, place, value, number_format, message):
    with pytest.raises(HwpgtError, match=message):
        returned(path, converting(place, value, number_format)).grid(TABLE)


def test_the_grid_and_the_fields_are_found_wherever_they_have_moved(path):
    def edit(sheet):
        for merged in list(sheet.sheet.merged_cells.ranges):
            sheet.sheet.unmerge_cells(str(merged))
        sheet.sheet["B1"], sheet.sheet["B2"] = " 승인 ", "흐림"
        sheet.sheet.delete_rows(sheet[1, 0].row, 5)
        sheet.sheet.insert_cols(sheet[0, 4].column)
        sheet.sheet.insert_rows(1, 2)
        sheet.sheet.insert_cols(1)
        sheet.merge((1, 0), (1, 4))
        sheet[2, 5] = unicodedata.normalize("NFD", f" {END} ")
        sheet.sheet.title = "끝"
        sheet.sheet.parent.move_sheet(sheet.sheet, -1)
        sheet.sheet.parent.create_sheet("낙서")["A1"] = 5

    back = returned(path, edit)
    assert (back.key, back.choice, back.note) == ("key", "approved", "흐림")
    assert back.grid(TABLE) == Table(2, 5, (*TABLE.cells[:4], Cell(0, 4), Cell(1, 0, 1, 5)))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda sheet: sheet.__setitem__((7, 0), "합계"), "text outside the frame, in E13"),
        (lambda sheet: sheet.merge((0, 3), (0, 4)), "merged cell H6:I6 overlaps the frame"),
        (lambda sheet: sheet.sheet.delete_rows(5), "corner '▼ 표 시작 Table starts' has gone"),
        (lambda sheet: sheet.sheet.delete_cols(5, 4), "frame is empty"),
        (lambda sheet: sheet.sheet.cell(1, 2, "아마"), "B1 says '아마'"),
        (lambda sheet: sheet.sheet.cell(1_000_000, 99, "x"), "over 1,000,000 cells"),
        (lambda sheet: sheet.sheet.merged_cells.ranges.add(CellRange("K1:XFD99999")), "merges K1"),
    ],
)
def test_a_sheet_that_cannot_be_read_says_where(path, edit, message):
    with pytest.raises(HwpgtError, match=re.escape(message)):
        (sheet := returned(path, edit)).choice or sheet.grid(TABLE)


def test_other_files_are_refused(path):
    Workbook().save(path)
    with pytest.raises(HwpgtError, match="no sheet that `hwpgt review` wrote"):
        read_review_workbook(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(HwpgtError, match=r"not an \.xlsx workbook"):
        read_review_workbook(path)
