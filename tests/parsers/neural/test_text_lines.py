import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from hwpgt.parsers.neural.preprocess import preprocess
from hwpgt.parsers.neural.text_lines import cut_lines, line_bands
from hwpgt.table import Box
from tests.parsers.neural.drawing import BUDGET, FONTS, draw_table, needs_font

pytestmark = needs_font


def test_a_diagonal_is_not_read():
    drawn = draw_table([["", "가"], ["나", "다"]])
    corner = drawn.table.cells[0].box
    ImageDraw.Draw(drawn.image).line(corner, "black", 2)
    assert cut_lines(preprocess(drawn.gray), corner) == []


def test_a_syllable_of_stacked_jamo_is_one_line():
    drawn = draw_table([["응", "을", "=", "드"], BUDGET[2]])
    preprocessed = preprocess(drawn.gray)
    assert [len(cut_lines(preprocessed, cell.box)) for cell in drawn.table.cells] == [1] * 8


@pytest.mark.parametrize("second", ["업", "스업", "공급업", "보험 및 연금 관련 서비스업"])
def test_lines_that_overlap_are_parted_between_them(second):
    image = Image.new("L", (600, 120), "white")
    font = ImageFont.truetype(FONTS[0], 28)
    ImageDraw.Draw(image).text((20, 20), "펄프, 종이(paper) 및 종이제품 제조", font=font)
    ImageDraw.Draw(image).text((20, 47), second, font=font)
    upper, lower = cut_lines(preprocess(np.asarray(image)), Box(0, 0, 600, 120))
    assert upper.box.y1 == pytest.approx(50, abs=3)
    assert lower.box.height > 23


def test_a_line_that_touches_the_one_above_keeps_its_lower_jamo():
    mask = np.zeros((70, 200), np.uint8)
    for x in range(0, 200, 20):
        mask[7:20, x : x + 8] = mask[22:36, x : x + 8] = 1
    for x in range(0, 60, 20):
        mask[37:53, x : x + 12] = mask[54:66, x : x + 12] = 1
    mask[36, 5] = mask[7:36, 196:198] = 1
    assert line_bands(mask, 23) == [(7, 36), (36, 66)]
