"""Other people's parsers, behind the same interface as the built-in ones.

`command`, `endpoint` and `python` each run one kind of plug-in, and `answers` reads whatever they
give back. This module holds what they share.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from hwpgt.parsers.base import Parsed, ParserOptions
from hwpgt.parsers.documents import from_pixels
from hwpgt.parsers.pages import parse_detected

FAILURES_BEFORE_CONTROL = 3
"""After this many failures in a row, a plug-in is given the control image."""
_CELL_WIDTH_PX, _CELL_HEIGHT_PX, _MARGIN_PX = 200, 100, 24


def bare_pixels(image: Image.Image) -> Image.Image:
    """Return a copy with no file name or metadata to give the answer away."""
    pixels = image.copy()
    pixels.info = {}
    return pixels


@dataclass(frozen=True)
class Plugin:
    """A Parser made from anything that can answer images."""

    name: str
    answer: Callable[[Sequence[Image.Image], bool], list[Parsed]]
    """It takes images, and whether they are whole pages."""
    options: ParserOptions
    answer_pdfs: Callable[[Sequence[Path]], list[Parsed]] | None = None
    """An endpoint has none, and gets the pixels of each page."""

    @property
    def signature(self) -> str:
        return f"{self.name}|detection:{'own' if self.options.own_detection else 'tatr'}"

    def parse_crops(self, images: Sequence[Image.Image]) -> list[Parsed]:
        return self.answer(images, False)

    def parse_pages(self, images: Sequence[Image.Image]) -> list[Parsed]:
        if self.options.own_detection:
            return self.answer(images, True)
        from hwpgt.parsers.tatr import load_detector

        return parse_detected(images, load_detector(self.options.device), self.parse_crops)

    def parse_documents(self, pdfs: Sequence[Path]) -> list[Parsed]:
        return self.answer_pdfs(pdfs) if self.answer_pdfs else [from_pixels(self, p) for p in pdfs]


def control_image() -> Image.Image:
    """Draw a small ruled table that no limit or filter refuses.

    It tells a run of bad images from a fault that every image will get. Servers and programs word
    such faults in countless ways, but all of them fail on an easy image too.
    """
    size = 2 * (_CELL_WIDTH_PX + _MARGIN_PX), 2 * (_CELL_HEIGHT_PX + _MARGIN_PX)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    for index, text in enumerate(("Year", "Total", "2024", "120")):
        row, col = divmod(index, 2)
        x, y = _MARGIN_PX + col * _CELL_WIDTH_PX, _MARGIN_PX + row * _CELL_HEIGHT_PX
        pen.rectangle((x, y, x + _CELL_WIDTH_PX, y + _CELL_HEIGHT_PX), outline="black", width=2)
        pen.text((x + _MARGIN_PX, y + _MARGIN_PX), text, "black", font_size=32)
    return image
