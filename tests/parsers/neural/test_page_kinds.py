"""Kinds of page that the shipped weights must get right, drawn with Pillow."""

import pytest
from PIL import Image, ImageDraw, ImageFont

from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.load import DEFAULT_PARSER, load_parser
from tests.parsers.neural.drawing import FONTS, draw_table, needs_font

pytestmark = needs_font

SENTENCE = "도서관은 해마다 봄과 가을에 주민을 위한 강좌를 열고, 그 결과를 누리집에 알린다."
ROWS = [
    ["구분", "인원", "금액"],
    ["교육", "120", "4,800"],
    ["홍보", "35", "1,250"],
    ["운영", "8", "960"],
]


@pytest.fixture(scope="module")
def parser():
    return load_parser(DEFAULT_PARSER, ParserOptions(device="cpu"))


class Sheet:
    def __init__(self):
        self.image = Image.new("RGB", (1654, 1400), "white")
        self.pen, self._font = ImageDraw.Draw(self.image), ImageFont.truetype(FONTS[0], 28)

    def write(self, x, y, *lines):
        for index, line in enumerate(lines):
            self.pen.text((x, y + 48 * index), line, "black", self._font)

    def tables(self, parser):
        (answer,) = parser.parse_pages([self.image])
        return [[[c.text for c in row] for row in table.cells_by_row()] for table in answer.tables]


@pytest.mark.parametrize("rules", [None, "solid"])
def test_tables_side_by_side_are_two(parser, rules):
    sheet = Sheet()
    sheet.write(200, 200, SENTENCE, SENTENCE)
    for x in (200, 830):
        sheet.image.paste(draw_table(ROWS, across=rules, down=rules).image, (x, 350))
    assert sheet.tables(parser) == [ROWS, ROWS]


@pytest.mark.parametrize("down", [None, "solid"])
@pytest.mark.parametrize("prose", [(), (SENTENCE,) * 3], ids=["alone", "over prose"])
def test_a_last_row_is_a_table(parser, down, prose):
    sheet, row = Sheet(), ["합계", "163", "7,010", "△25", "98.5"]
    sheet.image.paste(draw_table([row], down=down).image, (300, 200))
    sheet.write(200, 340, *prose)
    assert sheet.tables(parser) == [[row]]


def test_a_banner_is_no_table(parser):
    sheet = Sheet()
    for box in ((200, 200, 340, 270), (340, 200, 1400, 270)):
        sheet.pen.rectangle(box, outline="black", width=2)
    sheet.write(230, 220, "붙임 2")
    sheet.write(370, 220, "주민 강좌 운영 계획")
    sheet.write(200, 340, SENTENCE, SENTENCE)
    assert sheet.tables(parser) == []


def test_questions_in_two_columns_are_no_table(parser):
    sheet = Sheet()
    sheet.pen.line((827, 150, 827, 1250), "black", 2)
    choices = ["① 봄에만 연다.", "② 누구나 들을 수 있다.", "③ 돈을 낸다.", "④ 결과를 알린다."]
    for x in (130, 870):
        for y in (170, 720):
            sheet.write(x, y, "3. 윗글에 맞는 것을 고르시오.")
            sheet.pen.rectangle((x + 10, y + 55, x + 650, y + 225), outline="black", width=2)
            sheet.write(x + 30, y + 75, SENTENCE[:26], SENTENCE[9:35], SENTENCE[20:])
            sheet.write(x + 10, y + 245, *choices)
    assert sheet.tables(parser) == []


def test_a_bar_chart_is_no_table(parser):
    sheet = Sheet()
    sheet.write(200, 150, SENTENCE, SENTENCE)
    sheet.pen.rectangle((350, 320, 1350, 820), outline="black", width=2)
    for step in range(6):
        sheet.pen.line((350, 820 - 100 * step, 1350, 820 - 100 * step), "gray", 1)
        sheet.write(280, 805 - 100 * step, str(20 * step))
        x = 400 + 160 * step
        sheet.pen.rectangle((x, 690 - 55 * step, x + 80, 820), "lightblue", "black")
        sheet.write(x, 835, str(2019 + step))
    assert sheet.tables(parser) == []


def test_an_organisation_chart_is_no_table(parser):
    sheet = Sheet()
    sheet.write(200, 150, SENTENCE)
    boxes = {(700, 300): "관장", (300, 500): "총무과", (700, 500): "자료과", (1100, 500): "교육과"}
    for (x, y), name in boxes.items():
        sheet.pen.rectangle((x, y, x + 260, y + 80), outline="black", width=2)
        sheet.pen.line((x + 130, 440, x + 130, 380 if y < 440 else 500), "black", 2)
        sheet.write(x + 90, y + 25, name)
    sheet.pen.line((430, 440, 1230, 440), "black", 2)
    assert sheet.tables(parser) == []


def test_an_unruled_table_under_prose_is_found(parser):
    sheet = Sheet()
    sheet.write(200, 150, SENTENCE, SENTENCE)
    sheet.image.paste(draw_table(ROWS, across=None, down=None).image, (400, 270))
    assert sheet.tables(parser) == [ROWS]


@pytest.mark.parametrize("down", [None, "solid"])
def test_tables_of_one_width_with_a_heading_between_are_two(parser, down):
    sheet, table = Sheet(), draw_table(ROWS, down=down).image
    sheet.image.paste(table, (200, 150))
    sheet.write(215, 150 + table.height, "2. 하반기 실적")
    sheet.image.paste(table, (200, 190 + table.height))
    assert sheet.tables(parser) == [ROWS, ROWS]
