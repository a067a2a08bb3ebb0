"""From a PDF, a PIL image or an array to tables, records and a workbook."""

import csv
import json

import numpy as np
import openpyxl
import pymupdf
import pytest
from click.testing import CliRunner
from PIL import Image

import hwpgt
from hwpgt.cli import main
from tests.parsers.neural.drawing import FONTS, draw_table, needs_font

pytestmark = needs_font

HEADING = ["사업", "예산", "증감"]
PAGES = (
    [HEADING, ["도로", "1,200", "△150"], ["복지", "3,400", "220"], ["문화", "560", "35"]],
    [["교육", "2,100", "△40"], ["환경", "870", "10"], ["합계", "8,630", "75"]],
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A table over two small pages. Its heading is not repeated, and its total is wrong."""
    pdf, font = pymupdf.open(), {"fontname": "nanum", "fontfile": str(FONTS[0]), "fontsize": 10}
    for rows, top in zip(PAGES, (290, 45), strict=True):
        page = pdf.new_page(width=300, height=420)
        for row, texts in enumerate(rows):
            for col, text in enumerate(texts):
                x, y = 30 + 80 * col, top + 20 * row
                page.draw_rect((x, y, x + 80, y + 20), width=0.6)
                page.insert_text((x + 25, y + 14), text, **font)
    pdf[0].insert_text((30, 265), "<표 1> 사업별 예산", **font)
    pdf[0].insert_text((205, 283), "(단위: 백만원)", **font)
    path = tmp_path_factory.mktemp("report") / "report.pdf"
    pdf.save(path)
    return path


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_a_pdf_gives_a_workbook_whose_records_link_to_one_whole_table(report, tmp_path):
    result = run("extract", report, "-o", tmp_path / "facts.xlsx", "--json")
    [total] = [record for record in json.loads(result.stdout)["records"] if record["doubtful"]]
    assert (total["number"], total["page"], total["doubts"]) == (8630, 1, ["total"])
    assert 250 < total["box"][1] < total["box"][3] < 290
    records, table, checks = openpyxl.load_workbook(tmp_path / "facts.xlsx")
    assert (table["A1"].value, table["A3"].value) == ("<표 1> 사업별 예산", "(단위: 백만원)")
    assert [cell.value for cell in table["C"][3:]] == ["증감", -150, 220, 35, -40, 10, 75]
    names, *rows = records.iter_rows()
    facts = [dict(zip((name.value for name in names), row, strict=True)) for row in rows]
    for fact in facts:
        assert table[fact["cell"].hyperlink.location.split("!")[1]].value == fact["number"].value
    fields = ("title", "row_headers", "column_headers", "number", "unit", "page_number")
    expected = ["<표 1> 사업별 예산", "교육", "증감", -40, "백만원", 2]
    assert [facts[7][field].value for field in fields] == expected
    assert [cell.value for cell in checks["B"]] == ["text", "8,630"]


def test_json_says_on_which_page_each_cell_and_word_is(report):
    [file] = hwpgt.parse(report)
    [table] = file.to_dict()["tables"]
    assert [part["page"] for part in table["fragments"]] == [0, 1]
    assert [cell["page"] for cell in table["cells"]] == [0] * 12 + [1] * 9
    for word in table["words"]:
        cell = table["cells"][word["cell"]]
        assert (word["page"], word["text"] in cell["text"]) == (cell["page"], True)
    [apart] = hwpgt.parse(report, join=False)
    assert [table.n_rows for table in apart.tables] == [4, 3]


def test_a_model_sees_the_pages_as_one_and_its_records_go_back_to_their_pages(report):
    [file] = hwpgt.extract_images(report, extractor="bros")
    [record] = [record for record in file.records if record.value == "2,100"]
    assert (record.column_headers, record.page, record.cell) == (("예산",), 1, (4, 1))
    assert 125 < record.box.y0 < record.box.y1 < 180


def test_crops_in_one_tiff_stay_apart_though_they_have_one_heading(tmp_path):
    first, second = Image.new("L", (5, 4)), Image.new("L", (6, 4))
    first.save(tmp_path / "a.tif", save_all=True, append_images=[second])
    [file] = hwpgt.parse(tmp_path, lambda im: [["지역", "값"], [f"{im.width}구", "1"]])
    assert [table.n_rows for table in file.tables] == [2, 2]


def test_images_and_arrays_are_read_as_their_files_are():
    image = Image.linear_gradient("L").resize((8, 6))
    image.putpixel((0, 0), 255)
    pixels = np.asarray(image.convert("RGB"))
    given = [image, pixels, pixels[:, :, 0], pixels / 255, pixels.astype(np.uint16) * 257]
    files = list(hwpgt.parse([*given, pixels.T], lambda im: [[im.tobytes().hex()]], as_is=True))
    assert {file.tables[0].cells[0].text for file in files[:-1]} == {pixels.tobytes().hex()}
    assert (files[-1].path, "shape (3, 8, 6)" in files[-1].reason) == ("<image 5>", True)
    with pytest.raises(hwpgt.HwpgtError, match="not bytes"):
        hwpgt.parse(b"a.png")


@pytest.mark.parametrize("has_boxes", [True, False])
def test_a_plug_in_feeds_the_extractor_with_its_own_cells(has_boxes):
    drawn = draw_table()
    answer = drawn.table if has_boxes else drawn.table.to_html()
    [file] = hwpgt.extract_images(drawn.image, parser=lambda _: answer, as_is=True)
    [record] = [record for record in file.records if record.number == -68.4]
    assert (record.row_headers, record.column_headers) == (("기금",), ("증감",))
    assert record.box.holds(*drawn.words[-5].box.centre)


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fixed.py").write_text(
        "def parse(image): return [['구분', '값'], ['=가', '△5'], ['나', '=1+1']]", encoding="utf-8"
    )
    Image.new("L", (9, 9)).save("a.png")
    return "--as-is", "--parser", "fixed.py:parse"


def test_csv_has_the_fields_of_json_and_is_inert(plug_in, tmp_path):
    records = json.loads(run("extract", "a.png", *plug_in, "-o", "a.CSV", "--json").stdout)[
        "records"
    ]
    with (tmp_path / "a.CSV").open(encoding="utf-8-sig", newline="") as file:
        first, second = csv.DictReader(file)
    assert first.keys() == records[0].keys()
    assert (first["row_headers"], first["number"], second["value"]) == ("'=가", "-5", "'=1+1")


@pytest.mark.parametrize(
    "output", [["a.xls"], ["a.png", "--format", "csv"], ["a.xlsx", "--format", "csv"]]
)
def test_an_output_of_no_known_format_is_refused_before_any_work(plug_in, output):
    result = run("parse", "a.png", *plug_in, "-o", *output)
    assert (result.exit_code, output[0] in result.stderr) == (2, True)


@pytest.mark.parametrize("name", ["old.xlsx", "old.csv"])
def test_a_failure_leaves_the_old_output(plug_in, tmp_path, name):
    (tmp_path / name).write_text("old")
    assert run("parse", "fixed.py", *plug_in, "-o", name).exit_code == 2
    assert (tmp_path / name).read_text() == "old"
