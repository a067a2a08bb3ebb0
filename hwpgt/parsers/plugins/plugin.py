"""A Parser made from anything that can answer images."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL.Image import Image

from hwpgt.parsers.base import Parsed
from hwpgt.parsers.options import ParserOptions
from hwpgt.parsers.pages import CropParser, parse_detected
from hwpgt.parsers.plugins.answers import require_boxes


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
        from hwpgt.parsers.tatr.detection import load_detector

        return parse_detected(images, load_detector(self.options.device), self.answer)
