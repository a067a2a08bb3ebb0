import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from hwpgt.parsers.neural.cell_texts import TextReader
from hwpgt.parsers.neural.model import load_model
from hwpgt.parsers.neural.preprocess import preprocess
from hwpgt.table import Box, Cell, Table
from tests.parsers.neural.drawing import FONTS, draw_table, needs_font

pytestmark = needs_font


@pytest.fixture(scope="module")
def read():
    recogniser = load_model()[0].reader.recogniser()
    return lambda image, table: TextReader(recogniser).read_cells([(preprocess(image), table)])[0]


def lettering(text, spacing=8):
    image = Image.new("L", (170, 170), 255)
    font = ImageFont.truetype(FONTS[0], 28)
    ImageDraw.Draw(image).text((85, 85), text, 0, font, "mm", spacing, "center")
    return np.asarray(image)


def below_a_table(read, pixels):
    """Read one more cell, under a table that sets the size of the text."""
    table = draw_table().gray
    image = np.vstack([table, np.full((200, table.shape[1]), 255, np.uint8)])
    top = len(table) + 10
    image[top : top + 170, 20:190] = pixels
    (text,) = read(image, Table(1, 1, (Cell(0, 0, box=Box(15, top, 195, top + 170)),)))
    return text


@pytest.mark.parametrize("turns", [1, -1])
@pytest.mark.parametrize("text", ["집행 실적", "증감", "2024년\n예산액"])
def test_turned_text_is_read_and_its_words_are_boxed(read, text, turns):
    upright = below_a_table(read, lettering(text))
    turned = below_a_table(read, np.rot90(lettering(text), turns))
    assert (upright.text, upright.evidence.is_recut) == (text, False)
    assert (turned.text, turned.evidence.is_recut) == (text, True)
    centre = np.array([105, len(draw_table().gray) + 95])
    for one, other in zip(upright.words, turned.words, strict=True):
        x, y = one.box.centre - centre
        assert other.box.centre - centre == pytest.approx([turns * y, -turns * x], abs=2)


@pytest.mark.parametrize("spacing", [-1, 2, 8, 20])
@pytest.mark.parametrize("text", ["수\n도\n요\n금", "이\n용\n료"])
def test_stacked_syllables_are_read_downwards(read, text, spacing):
    assert below_a_table(read, lettering(text, spacing)).text == text


def test_a_point_among_commas_is_kept_and_doubted(read):
    column = ["금액", "120,000", "85,000", "37.500", "1,240,000"]
    drawn = draw_table([[f"{row}월", text] for row, text in enumerate(column, 1)])
    texts = read(drawn.gray, drawn.table)[1::2]
    assert [one.text for one in texts] == column
    assert [one.text for one in texts if one.doubts] == ["37.500"]


def test_a_smudged_cell_has_more_doubt_than_any_clean_one(read):
    drawn = draw_table()
    x0, y0, _, y1 = map(int, drawn.words[-2].box)
    image = drawn.gray.copy()
    image[y0 + 4 : y1 - 4, x0 + 20 : x0 + 50] &= np.tile(np.uint8([0, 0, 255]), 10)
    doubts = [one.evidence.doubt for one in read(image, drawn.table)]
    assert np.argmax(doubts) == len(doubts) - 2


def test_a_pale_minus_and_a_pale_point_are_not_dropped():
    drawn = draw_table([["구분", "증감"], ["가", "-15.4"], ["나", "15.4"]])
    image = drawn.gray.copy()
    x0, y0, _, y1 = map(int, drawn.words[3].box)
    font = ImageFont.truetype(FONTS[0], 28)
    for before, mark in (("", "-"), ("-15", ".")):
        start, end = (x0 + round(font.getlength(text)) for text in (before, before + mark))
        image[y0 : y1 + 1, start:end] = 255 - (255 - image[y0 : y1 + 1, start:end]) * 0.45
    preprocessed = preprocess(image)
    # The mask of the ink has missed the minus, as it does in small type on a screen.
    preprocessed.text_mask[y0:y1, x0 - 1 : x0 + round(font.getlength("-"))] = 0
    texts = TextReader(load_model()[0].reader.recogniser()).read_cells(
        [(preprocessed, drawn.table)]
    )
    assert [one.text for one in texts[0][3::2]] == ["-15.4", "15.4"]
