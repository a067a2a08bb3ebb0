"""Users' images that are not one upright table, through `parse` and `extract` alike."""

import codecs
import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

import hwpgt
from hwpgt.cli import main
from hwpgt.parsers.base import Parsed
from hwpgt.parsers.load import load_parser
from hwpgt.table import Box, Cell, Table
from tests.parsers.neural.drawing import FONTS, contents, draw_table, needs_font

pytestmark = needs_font

SENTENCE = "내년도 예산안은 지난해보다 조금 늘었으며, 회계별 내역은 아래의 표와 같다."
OTHER_ROWS = [["지역", "인구", "가구"], ["서울", "938", "447"], ["부산", "329", "156"]]


@pytest.fixture(scope="module")
def parser():
    return load_parser("hwpgt")


@pytest.fixture
def save(tmp_path):
    def write(*images, name="a.png"):
        first, *rest = images
        first.save(tmp_path / name, save_all=True, append_images=rest, resolution=200, quality=95)
        return str(tmp_path / name)

    return write


@pytest.fixture
def parse(parser, save):
    def parsed(*images, name="a.png", parser=parser, **settings):
        [file] = hwpgt.parse(save(*images, name=name), parser, **settings)
        return file.to_dict()

    return parsed


def draw_page(*parts, size=(1654, 2339), lines=(200, 250, 300)):
    page, font = Image.new("RGB", size, "white"), ImageFont.truetype(FONTS[0], 28)
    for y in lines:
        ImageDraw.Draw(page).text((200, y), SENTENCE, "black", font)
    for index, part in enumerate(parts):
        page.paste(part, (400, 420 + 600 * index))
    return page


def draw_chart(kind):
    chart, font = Image.new("RGB", (900, 520), "white"), ImageFont.truetype(FONTS[0], 24)
    pen = ImageDraw.Draw(chart)
    pen.rectangle((90, 20, 880, 460), outline="black", width=2)
    for tick in range(5):
        y = 460 - 100 * tick
        pen.line((82, y, 880, y), "gray")
        pen.text((75, y), str(200 * tick), "black", font, "rm")
    points = [(170 + 155 * n, y) for n, y in enumerate((310, 120, 230, 75, 385))]
    for (x, y), name in zip(points, ("서울", "부산", "대구", "인천", "광주"), strict=True):
        pen.text((x, 490), name, "black", font, "mm")
        pen.text((x, y - 22), str(2 * (460 - y)), "black", font, "mm")
        if kind == "bars":
            pen.rectangle((x - 40, y, x + 40, 460), "steelblue")
    if kind == "line":
        pen.line(points, "firebrick", 4)
    return chart


def draw_junk(kind):
    if kind == "blur":
        return draw_table().image.filter(ImageFilter.GaussianBlur(4))
    return draw_chart(kind)


def grids(file):
    return [contents(Table.from_dict(table)) for table in file["tables"]]


def run(*arguments):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    return result


def test_a_clean_table_has_no_warning_even_with_wide_margins(parse):
    drawn = draw_table()
    for image in (drawn.image, ImageOps.expand(drawn.image, (60, 150), "white")):
        file = parse(image)
        assert (file["status"], file["warnings"], file["tables"][0]["rotation"]) == ("ok", [], 0)
        assert grids(file) == [contents(drawn.table)]


@pytest.mark.parametrize("kind", ["bars", "line", "blur"])
@pytest.mark.parametrize(("command", "key"), [("parse", "tables"), ("extract", "records")])
def test_a_chart_or_an_illegible_image_gives_nothing_but_a_warning(save, kind, command, key):
    result = run(command, save(draw_junk(kind)), "--json")
    file = json.loads(result.stdout)
    assert (file[key], file["status"]) == ([], "failed")
    assert "picture" in file["warnings"][0]
    assert result.stderr.splitlines() == [f"{file['path']}: {line}" for line in file["warnings"]]


@pytest.mark.parametrize("across", [False, True])
def test_a_table_of_round_numbers_in_equal_steps_is_no_chart(parse, across):
    rows = [["점수", "인원"], ["100", "3"], ["80", "12"], ["60", "7"], ["40", "9"], ["20", "1"]]
    if across:
        rows = list(zip(*(row[::-1] for row in [rows[0], *rows[:0:-1]]), strict=True))
    drawn = draw_table(rows, across=None, down=None)
    assert grids(parse(drawn.image)) == [contents(drawn.table)]


def test_as_is_keeps_the_junk(parse):
    assert parse(draw_junk("bars"), as_is=True)["tables"]


def test_a_chart_on_a_page_is_no_table_and_the_table_beside_it_is_kept(parse):
    drawn = draw_table()
    file = parse(draw_page(drawn.image, draw_chart("line")), page=True)
    assert (grids(file), file["status"]) == ([contents(drawn.table)], "ok")
    assert file["warnings"] == []


def test_an_illegible_page_among_others_is_named(parse):
    page = draw_page(draw_table().image)
    file = parse(page, page.filter(ImageFilter.GaussianBlur(5)), name="a.pdf")
    assert [table["page"] for table in file["tables"]] == [0]
    assert {line.split(":")[0] for line in file["warnings"]} == {"page 2"}


def test_a_table_that_is_hard_to_read_is_kept_with_a_warning(parse):
    drawn = draw_table()
    for word in drawn.words[-6:]:
        ImageDraw.Draw(drawn.image).line(word.box, "black", 4)
    file = parse(drawn.image)
    assert file["tables"]
    assert file["warnings"] == ["table 1 is hard to read, so check its values"]


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_table_is_read_and_its_boxes_lie_on_the_image_as_given(parse, rotation):
    drawn = draw_table()
    word = next(word for word in drawn.words if word.text == "12,480")
    mask = Image.new("L", drawn.image.size)
    ImageDraw.Draw(mask).rectangle(word.box, "white")
    file = parse(drawn.image.rotate(rotation, expand=True))
    assert (grids(file), file["tables"][0]["rotation"]) == ([contents(drawn.table)], rotation)
    [box] = [each["box"] for each in file["tables"][0]["words"] if each["text"] == word.text]
    assert box.iou(Box(*mask.rotate(rotation, expand=True).getbbox())) > 0.6


def test_a_sideways_page_of_a_pdf_gives_the_records_of_an_upright_one(save):
    page = draw_page(draw_table().image)
    [file] = hwpgt.extract_images(save(page, page.rotate(90, expand=True), name="a.pdf"))
    upright, sideways = ([r for r in file.records if r.page == number] for number in (0, 1))
    assert "12,480" in [record.value for record in sideways]
    for one, other in zip(upright, sideways, strict=True):
        assert (one.value, one.column_headers) == (other.value, other.column_headers)
        x, y = one.box.centre
        assert np.allclose(other.box.centre, (y, page.width - x), atol=4)
    assert file.warnings == ()


def test_a_sideways_table_is_read_beside_an_upright_one(parse):
    upright, sideways = draw_table(OTHER_ROWS), draw_table()
    file = parse(draw_page(upright.image, sideways.image.rotate(90, expand=True)), page=True)
    found = {table["rotation"]: contents(Table.from_dict(table)) for table in file["tables"]}
    assert found == {0: contents(upright.table), 90: contents(sideways.table)}
    assert file["warnings"] == []


@pytest.mark.parametrize("size", [(1654, 2339), (1400, 1300)], ids=["sheet", "part of a sheet"])
def test_a_whole_page_is_recognised(parse, size):
    tables = draw_table(), draw_table(OTHER_ROWS)
    page = draw_page(*(drawn.image for drawn in tables), size=size, lines=(150, 200, 250, 850, 900))
    file = parse(page)
    assert grids(file) == [contents(drawn.table) for drawn in tables]
    assert file["warnings"] == ["it was read as a whole page"]


def test_a_page_of_prose_is_no_table(parse):
    file = parse(draw_page(lines=range(200, 900, 50)))
    assert (file["tables"], file["status"], file["warnings"][-1]) == ([], "ok", "no table found")


def test_a_plug_in_gets_the_image_upright_and_its_answer_on_a_chart_is_kept(parse):
    image = draw_table().image
    file = parse(image.rotate(90, expand=True), parser=lambda seen: [[seen == image]])
    assert file["tables"][0]["cells"][0]["text"] == "True"
    file = parse(draw_chart("bars"), parser=lambda _: [["서울", 300]])
    assert (len(file["tables"]), len(file["warnings"])) == (1, 1)


def test_another_built_in_parser_gives_no_junk_either(parse):
    drawn = draw_table()
    page = draw_page(drawn.image, draw_chart("line")).rotate(90, expand=True)
    file = parse(page, parser="bros")
    assert [table["rotation"] for table in file["tables"]] == [90]
    assert parse(draw_chart("bars"), parser="bros")["tables"] == []


def test_a_table_that_fails_on_a_page_is_reported_by_both_commands(save, parser, monkeypatch):
    parse_crops = type(parser).parse_crops

    def fragile(self, images):
        answers = zip(images, parse_crops(self, images), strict=True)
        return [Parsed(error="torn") if 550 < im.width < 650 else answer for im, answer in answers]

    monkeypatch.setattr(type(parser), "parse_crops", fragile)
    path = save(draw_page(draw_table().image, draw_table(OTHER_ROWS).image))
    for command, key in (("parse", "tables"), ("extract", "records")):
        file = json.loads(run(command, path, "--page", "--json").stdout)
        assert file[key]
        assert file["warnings"] == [file["reason"]] == ["1 of the page's 2 tables failed: torn"]


def test_csv_has_one_byte_order_mark_and_keeps_a_note_out_of_its_number(save, monkeypatch):
    table = Table(
        1, 2, (Cell(0, 0, text="비중"), Cell(0, 1, text="25.76)", superscripts=((4, 6),)))
    )
    monkeypatch.setattr("hwpgt.stages.parse.load_parser", lambda *_: load_parser(lambda _: table))
    path = save(Image.new("L", (3, 3)))
    result = CliRunner(charset="cp949").invoke(main, ["parse", path, path, "--format", "csv"])
    assert result.stdout_bytes == codecs.BOM_UTF8 + "비중,25.7⁶⁾\r\n\r\n".encode() * 2
