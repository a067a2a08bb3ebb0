import shutil
import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont

CELL_WIDTH_PX, CELL_HEIGHT_PX, MARGIN_PX = 260, 60, 11


@pytest.fixture
def images():
    """Test parsers tell them apart by their widths, 1 to 3."""
    return [Image.new("RGB", (width, 5), "white") for width in (1, 2, 3)]


@pytest.fixture(scope="session")
def draw_table():
    """A ruled table at about 200 dpi, with its header in white on navy if asked."""
    if not shutil.which("fc-match"):
        pytest.skip("needs fontconfig and a Korean font")
    found = ["fc-match", "--format=%{file}", "NanumGothic:lang=ko"]
    font = ImageFont.truetype(subprocess.check_output(found, text=True), 28)

    def draw(rows, dark_header=False):
        size = len(rows[0]) * CELL_WIDTH_PX, len(rows) * CELL_HEIGHT_PX
        image = Image.new("RGB", (size[0] + 2 * MARGIN_PX, size[1] + 2 * MARGIN_PX), "white")
        pen = ImageDraw.Draw(image)
        for row, texts in enumerate(rows):
            fill, ink = ("navy", "white") if dark_header and not row else ("white", "black")
            for col, text in enumerate(texts):
                x, y = MARGIN_PX + col * CELL_WIDTH_PX, MARGIN_PX + row * CELL_HEIGHT_PX
                pen.rectangle((x, y, x + CELL_WIDTH_PX, y + CELL_HEIGHT_PX), fill, "black")
                middle = x + CELL_WIDTH_PX / 2, y + CELL_HEIGHT_PX / 2
                pen.text(middle, text, ink, font, anchor="mm")
        return image

    return draw


@pytest.fixture(scope="session")
def budget():
    return [
        ["구분", "예산", "집행", "잔액"],
        ["인건비", "1,250", "980", "270"],
        ["운영비", "34,600", "30,125", "4,475"],
        ["사업비", "7,800", "6,540", "1,260"],
        ["합계", "43,650", "37,645", "6,005"],
    ]
