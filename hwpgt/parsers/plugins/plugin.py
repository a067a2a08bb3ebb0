"""A control image, which tells a run of bad images from a fault that every image will get.

Servers and programs word such faults in countless ways, but all of them fail on an easy image too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image as PilImage
from PIL import ImageDraw
from PIL.Image import Image

from hwpgt.parsers.base import Parsed, ParserOptions
from hwpgt.parsers.pages import CropParser, parse_detected
from hwpgt.parsers.plugins.answers import require_boxes

# MERGED parsers.plugins.plugin
# A Parser made from anything that can answer images.


def bare_pixels(image: Image) -> Image:
    """A copy with no file name or metadata to give the answer away."""
    pixels = image.copy()
    pixels.info = {}
    return pixels


@dataclass(frozen=True)
class Plugin:
    name: str
    answer: CropParser
    options: ParserOptions

    @property
    def signature(self) -> str:
        return f"{self.name}|detection:{'own' if self.options.own_detection else 'tatr'}"

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return self.answer(images)

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        if self.options.own_detection:
            return [require_boxes(parsed) for parsed in self.answer(images)]
        from hwpgt.parsers.tatr import load_detector

        return parse_detected(images, load_detector(self.options.device), self.answer)


# MERGED parsers.plugins.control
# A control image, which tells a run of bad images from a fault that every image will get.
#
# Servers and programs word such faults in countless ways, but all of them fail on an easy image
# too.


FAILURES_BEFORE_CONTROL = 3
"""In a row."""
_CELL_WIDTH_PX, _CELL_HEIGHT_PX, _MARGIN_PX = 200, 100, 24


def control_image() -> PilImage.Image:
    """A small ruled table that no limit or filter refuses."""
    size = 2 * (_CELL_WIDTH_PX + _MARGIN_PX), 2 * (_CELL_HEIGHT_PX + _MARGIN_PX)
    image = PilImage.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    for index, text in enumerate(("Year", "Total", "2024", "120")):
        row, col = divmod(index, 2)
        x, y = _MARGIN_PX + col * _CELL_WIDTH_PX, _MARGIN_PX + row * _CELL_HEIGHT_PX
        pen.rectangle((x, y, x + _CELL_WIDTH_PX, y + _CELL_HEIGHT_PX), outline="black", width=2)
        pen.text((x + _MARGIN_PX, y + _MARGIN_PX), text, "black", font_size=32)
    return image
