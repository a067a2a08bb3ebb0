"""Tables in a spreadsheet, in a data frame and in a notebook."""

from dataclasses import replace

import openpyxl
import pytest

from hwpgt.formats import workbook
from hwpgt.formats.workbook import FIRST_GRID_ROW, Address, WorkbookWriter, sheet_name
from tests.postprocess.tables import table_of

BUDGET = table_of("구분^2|예산>2;2024년|2025년;일반|1,200|△34.5;특별|-|7;계|1,200>2")


@pytest.fixture
def saved(tmp_path):
    def save(write):
        book = WorkbookWriter(tmp_path / "a.xlsx")
        write(book)
        book.close()
        return openpyxl.load_workbook(tmp_path / "a.xlsx")

    return save


def sheet_of(saved, table):
    return saved(lambda book: book.add_table("t", table, "=제목", "a.pdf", "(단위: 원)")).active


def last_cell(saved, table):
    return sheet_of(saved, table).cell(FIRST_GRID_ROW + table.n_rows, table.n_cols)


@pytest.mark.parametrize(
    ("text", "number", "shown"),
    [
        ("1,234", 1234, "#,##0"),
        ("△1,234.50", -1234.5, '#,##0.00;"△"#,##0.00'),
        ("-7", -7, '0;"-"0'),
        ("12.5%", 0.125, "0.0%"),
        ("0.3%p", 0.3, '0.0"%p"'),
        ("1,200천원", 1200, '#,##0"천원"'),
        ("₩5,000", 5000, '"₩"#,##0'),
        ("25.7⁶⁾", 25.7, '0.0"⁶⁾"'),
        ("(12.5)", 12.5, '"("0.0")"'),
        ("120000000", 120000000, "0"),
    ],
)
def test_a_number_is_a_number_that_looks_as_printed(saved, text, number, shown):
    cell = last_cell(saved, table_of(f"금액;{text}"))
    assert (cell.value, cell.number_format) == (number, shown)


@pytest.mark.parametrize(
    "column",
    [
        "값;007", "값;02-123-4567", "값;2024. 1. 5.", "값;20240105", "사업코드;1203",
        "전화|15881234",
        "지역;063;110", "금액;1,234,567,890,123,456", "값;1,234\n(5.6)", "값;1억 2천만원",
        "값;=1+1", "값;@SUM(A1)", "값;{=A1}", "값;#N/A", "값;http://a.b", "값;<r><t>x</t></r>",
    ],
)  # fmt: skip
def test_codes_and_would_be_formulas_stay_text(saved, column):
    table = table_of(column)
    cell = last_cell(saved, table)
    assert (cell.value, cell.data_type) == (table.cells[-1].text, "s")


def test_a_sheet_keeps_merges_and_says_why_a_cell_is_marked(saved):
    cells = tuple(replace(c, doubts=("seal",) * (c.text == "7")) for c in BUDGET.cells)
    sheet = sheet_of(saved, replace(BUDGET, cells=cells))
    assert sorted(map(str, sheet.merged_cells.ranges)) == ["A4:A5", "B4:C4", "B8:C8"]
    assert (sheet["A1"].data_type, sheet["A3"].value, sheet["B8"].value) == (
        "s",
        "(단위: 원)",
        1200,
    )
    assert sheet["C7"].comment.text == "A seal covers part of it."
    assert sheet["C7"].fill.fgColor != sheet["C6"].fill.fgColor
    assert sheet.freeze_panes == "A6"


def test_a_long_list_goes_on_in_another_sheet_and_links_to_any_sheet(saved, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_LIST_ROWS", 2)
    name = sheet_name(3, "[표] '24년 세입/세출: " + "가" * 40)
    rows = [{"cell": Address(name, row, 1), "number": row} for row in range(3)]

    def write(book):
        book.add_list("Records", ["cell", "number"], rows)
        book.add_table(name, BUDGET, "", "", "")

    book = saved(write)
    assert book.sheetnames == ["Records", "Records (2)", name]
    assert book["Records (2)"]["A2"].hyperlink.location == f"'{name}'!B6"


def test_a_data_frame_has_the_heading_as_columns_and_signed_numbers():
    frame = BUDGET.to_pandas()
    assert list(frame.columns) == [("구분", "구분"), ("예산", "2024년"), ("예산", "2025년")]
    assert frame["예산"].sum().tolist() == [2400, -27.5]
    assert BUDGET.to_pandas(0, numbers=False).iloc[2].tolist() == ["일반", "1,200", "△34.5"]


def test_a_table_writes_itself_as_html_and_markdown_and_shows_its_doubts():
    table = table_of("<b>|값")
    assert table.to_html() == "<table><tr><td>&lt;b&gt;</td><td>값</td></tr></table>"
    assert table.to_markdown() == "| &lt;b&gt; | 값 |\n| --- | --- |"
    doubted = replace(table, cells=(table.cells[0], replace(table.cells[1], doubts=('"x',))))
    assert 'title="&quot;x">값</td>' in doubted._repr_html_()
