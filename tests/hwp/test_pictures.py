import struct

import pytest

from hwpgt.hwp.read import read_document
from tests.hwp.stored import anchored, control, hwp5, hwpx, p, tables
from tests.hwp.test_hwpml import FEATURES

WATERMARK = ("grey", 70, -50)
# Contrast, brightness, effect and the number of the embedded file.
STORED = struct.pack("<bbBH", -50, 70, 1, 1)


def settings(image):
    return image.effect, image.brightness, image.contrast


def first_image(data):
    return read_document(data).sections[0].paragraphs[0].items[0].shapes[0].image


def test_a_picture_in_hwp_5():
    component = (76, b"cip$" * 2 + bytes(44), (85, bytes(68) + STORED))
    assert settings(first_image(hwp5(anchored(control("gso ", bytes(40), component))))) == WATERMARK


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('bright="70" contrast="-50" effect="GRAY_SCALE"', WATERMARK),
        ('bright="900" effect="BLACK_WHITE"', ("black_and_white", 100, 0)),
        ("", (None, 0, 0)),
    ],
)
def test_a_picture_in_hwpx(attributes, expected):
    data = hwpx(p(f'<pic><img binaryItemIDRef="image1" {attributes}/></pic>'))
    assert settings(first_image(data)) == expected


def test_a_picture_in_hwpml():
    adjusted = '<IMAGE Bright="70" Contrast="-50" Effect="GrayScale" '
    table = tables(FEATURES.replace("<IMAGE ", adjusted).encode())[0]
    assert settings(table.cells[3].paragraphs[0].items[0].shapes[0].image) == WATERMARK
