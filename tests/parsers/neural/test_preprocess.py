import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from hwpgt.parsers.neural.preprocess import preprocess
from hwpgt.parsers.neural.rules import AT
from tests.parsers.neural.drawing import FONTS, draw_table, needs_font

pytestmark = needs_font


@pytest.mark.parametrize("degrees", [-3.0, 0.4, 1.5])
def test_skew_is_measured_and_boxes_go_there_and_back(degrees):
    image = draw_table().image.rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor="white")
    upright = preprocess(np.asarray(image.convert("L"))).upright
    assert np.degrees(np.arctan2(*upright.from_source[1, :2])) == pytest.approx(degrees, abs=0.08)
    box = np.array([[50.0, 60, 400, 90]])
    assert upright.to_upright(upright.to_source(box)) == pytest.approx(box)


def test_a_few_words_feign_no_skew():
    image = Image.new("L", (1200, 200), "white")
    font = ImageFont.truetype(FONTS[0], 28)
    ImageDraw.Draw(image).text((120, 85), "서약자", font=font)
    ImageDraw.Draw(image).text(
        (350, 10), "소    속 :\n직    위 :\n생년월일 :\n성    명 :", font=font, spacing=22
    )
    ImageDraw.Draw(image).text((900, 154), "(서명)", font=font)
    assert preprocess(np.asarray(image)).upright.from_source[1, 0] == 0


def test_hatching_is_not_taken_for_large_type():
    image = draw_table([["", "", ""], ["가", "나", "다"], ["", "", ""]]).image
    pen = ImageDraw.Draw(image)
    for x in range(20, 520, 14):
        pen.line([x, 58, x + 42, 16], "black")
    upright = preprocess(np.asarray(image.convert("L"))).upright
    assert (upright.scale, upright.text_px) == (1, pytest.approx(25, abs=4))


@pytest.mark.parametrize("degrees", [0, 1.2])
def test_text_that_a_crop_catches_below_the_table_is_left_out(degrees):
    drawn = draw_table()
    width, height = drawn.image.size
    page = Image.new("L", (width + 200, height + 200), "white")
    page.paste(drawn.image, (100, 100))
    note = "주: 괄호 안은 전년 대비 증감률이며, 단수 조정으로 합계가 다를 수 있음"
    ImageDraw.Draw(page).text((111, 100 + height - 6), note, font=ImageFont.truetype(FONTS[0], 24))
    drift = round(np.tan(np.radians(degrees)) * width / 2)
    turned = page.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white")
    crop = turned.crop((100 - drift, 100 - drift, 100 + width + drift, 100 + height + drift))
    primitives = preprocess(np.asarray(crop)).primitives
    assert primitives.words[:, 3].max() < primitives.horizontal[:, AT].max()
