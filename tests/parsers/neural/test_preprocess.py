import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from hwpgt.parsers.neural.preprocess import preprocess
from hwpgt.parsers.neural.rectify import carried
from hwpgt.parsers.neural.rules import AT
from tests.parsers.neural.drawing import FONTS, draw_table, needs_font

pytestmark = needs_font


@pytest.mark.parametrize("degrees", [-15.0, -3.0, 0.4, 1.5, 9.0])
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


@pytest.mark.parametrize(("degrees", "is_broken"), [(0, False), (1.2, False), (1.2, True)])
def test_text_that_a_crop_catches_below_the_table_is_left_out(degrees, is_broken):
    drawn = draw_table()
    width, height = drawn.image.size
    if is_broken:
        drawn.image.paste("white", (280, height - 15, 320, height))
    page = Image.new("L", (width + 200, height + 200), "white")
    page.paste(drawn.image, (100, 100))
    note = "주: 괄호 안은 전년 대비 증감률이며, 단수 조정으로 합계가 다를 수 있음"
    ImageDraw.Draw(page).text((111, 100 + height - 6), note, font=ImageFont.truetype(FONTS[0], 24))
    drift = round(np.tan(np.radians(degrees)) * width / 2)
    turned = page.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white")
    crop = turned.crop((100 - drift, 100 - drift, 100 + width + drift, 100 + height + drift))
    primitives = preprocess(np.asarray(crop)).primitives
    assert primitives.words[:, 3].max() < primitives.horizontal[:, AT].max()


def slanted(image, corners):
    """Return the image with its corners moved by these shares of its size, and the homography."""
    size = np.array(image.size)
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    matrix = cv2.getPerspectiveTransform(
        np.float32(square * size), np.float32((square + corners) * size + 60)
    )
    pixels = cv2.warpPerspective(np.asarray(image), matrix, size + 120, borderValue=(255,) * 3)
    return pixels, matrix


@pytest.mark.parametrize(
    "corners",
    [
        [[0.04, 0], [-0.04, 0], [0, 0], [0, 0]],
        [[0, 0], [0, 0.05], [0, -0.05], [0, 0]],
        [[0.03, 0.1], [-0.01, -0.02], [0.02, -0.06], [0.01, 0.11]],
    ],
    ids=["tipped", "from the side", "both, and turned"],
)
def test_a_cell_seen_in_perspective_comes_back_to_its_rules(corners):
    drawn = draw_table()
    pixels, matrix = slanted(drawn.image, corners)
    preprocessed = preprocess(pixels)
    boxes = carried(np.array([cell.box for cell in drawn.table.cells], float), matrix)
    found, primitives = preprocessed.upright.to_upright(boxes), preprocessed.primitives
    assert np.abs(found[:, 1::2, None] - primitives.horizontal[:, AT]).min(axis=2).max() < 3
    inner = found[[cell.col > 0 for cell in drawn.table.cells], 0]
    assert np.abs(inner[:, None] - primitives.vertical[:, AT]).min(axis=1).max() < 3


@pytest.mark.parametrize("size", [(1, 1), (1, 700), (700, 2), (4, 4), (6, 3000)])
@pytest.mark.parametrize("level", [0, 120, 255])
def test_a_sliver_of_an_image_has_no_words(size, level):
    assert len(preprocess(np.full((*size, 3), level, np.uint8)).primitives.words) == 0


def test_underlines_and_leaders_are_no_rules():
    drawn = draw_table([["구분", "내용"], ["일반회계 세입", "가"], ["기금", "나"]])
    pen = ImageDraw.Draw(drawn.image)
    x0, _, x1, y1 = drawn.words[2].box
    pen.line((x0, y1 + 2, x1, y1 + 2), "black", 2)
    _, _, x1, y1 = drawn.words[3].box
    for x in range(round(x1) + 4, round(x1) + 76, 5):
        pen.rectangle((x, y1 - 12, x + 1, y1 - 11), "black")
    rules = preprocess(drawn.gray).primitives.horizontal
    assert np.sort(rules[:, AT]) == pytest.approx([11, 63, 115, 167], abs=1.5)
