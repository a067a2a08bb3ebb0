from dataclasses import replace

import pytest
from PIL import Image, ImageDraw

from hwpgt.postprocess.surroundings import Line, Surroundings, caption_of, surroundings_of
from hwpgt.postprocess.upright import UprightPage
from hwpgt.postprocess.wrapping import with_amounts_unwrapped
from hwpgt.table import Box
from tests.postprocess.tables import placed, table_of, text_of


def page_with(*lines):
    page = Image.new("RGB", (700, 1000), "white")
    for x0, y0, x1, y1 in lines:
        for x in range(x0, x1, 10):
            ImageDraw.Draw(page).rectangle((x, y0, x + 8, y1 - 1), outline="black")
    return page


def test_each_table_gets_the_lines_between_it_and_its_neighbours():
    tops = 40, 180, 420, 950
    page = page_with(*((100, top, 600, top + 12) for top in tops))
    ImageDraw.Draw(page).line((50, 60, 650, 60), "black")
    first, second = surroundings_of(page, [Box(50, 200, 650, 400), Box(50, 440, 650, 900)])
    sides = first.above, first.below, second.above, second.below
    assert [[line.box.y0 for line in side] for side in sides] == [[180, 40], [420], [420], [950]]
    assert (second.head.box.y0, second.frame.width) == (40, 700)


def test_a_page_in_two_columns_gives_each_table_its_own():
    page = page_with((50, 180, 300, 192), (400, 100, 650, 112))
    [found] = surroundings_of(page, [Box(400, 200, 650, 400)])
    assert (found.frame.x0, [line.box.y0 for line in found.above]) == (350, [100])


@pytest.mark.parametrize(
    ("texts", "caption"),
    [
        (["(단위: 억원)", "<표 1> 예산"], ("<표 1> 예산", "(단위: 억원)")),
        (["[전년동기비, %]", "지역내총생산"], ("지역내총생산", "[전년동기비, %]")),
        (["예산 현황 (단위: 명)"], ("예산 현황", "(단위: 명)")),
        (["(2024년 말 기준)", "○ 회계별 규모"], ("○ 회계별 규모", None)),
        (["○ 총규모는 전년보다 24,250억원 증가", "□ 재정 규모"], ("□ 재정 규모", None)),
        (["내역은 아래의 표와 같다.", "(단위: 원)"], (None, None)),
    ],
)
def test_the_title_and_the_unit_are_read_upwards_from_the_table(texts, caption):
    above = tuple(Line(Box(0, 480 - 20 * n, 99, 492 - 20 * n), t) for n, t in enumerate(texts))
    assert caption_of(Box(0, 500, 99, 600), Surroundings(Box(0, 0, 700, 1000), above)) == caption


def test_the_last_line_of_a_paragraph_is_no_title():
    above = Line(Box(50, 480, 200, 492), "251개로 조사"), Line(Box(50, 460, 650, 472))
    around = Surroundings(Box(0, 0, 700, 1000), above)
    assert caption_of(Box(50, 500, 650, 600), around).title is None


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_turned_and_tilted_page_is_set_upright_with_its_boxes(rotation):
    table = placed(table_of("a|b|c;d|e|f"), 100, 300, [150] * 3, 40)
    page = (
        page_with((250, 310, 400, 330)).rotate(2, fillcolor="white").rotate(rotation, expand=True)
    )
    tilt = UprightPage(page.size, rotation, 2)
    cells = tuple(replace(cell, box=tilt.source_box(cell.box)) for cell in table.cells)
    frame = UprightPage.of(page.size, [replace(table, cells=cells, rotation=rotation)], rotation)
    assert frame.box(cells[1].box) == pytest.approx(table.cells[1].box, abs=0.5)
    ink = frame.draw(page).convert("L").point(lambda level: level < 128).getbbox()
    assert ink == pytest.approx((250, 310, 399, 330), abs=2)


@pytest.mark.parametrize(
    ("column", "last"),
    [
        ("1,234,\n567", "1,234,567"),
        ("△\n1,234", "△1,234"),
        ("1,234\n567", "1,234\n567"),
        ("10.25;3.50;12.3\n4", "12.34"),
        ("10.2;3.5;12.3\n4", "12.3\n4"),
    ],
)
def test_an_amount_that_wraps_is_one_number_and_two_numbers_stay_two(column, last):
    assert text_of(with_amounts_unwrapped(table_of(column))).split(";")[-1] == last
