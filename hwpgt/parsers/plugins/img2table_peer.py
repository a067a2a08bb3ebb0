"""`--parser img2table`: a rule-based peer, run as any other Python plug-in is."""

import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec

from PIL import ImageOps
from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.options import ParserOptions
from hwpgt.parsers.plugins.answers import understand
from hwpgt.parsers.plugins.isolated import IsolatedParser
from hwpgt.parsers.tesseract import LANGUAGES, tesseract_version
from hwpgt.table import Box

CROP_PADDING_PX = 30
"""img2table overlooks rules at the very edge of an image."""


def create(options: ParserOptions) -> Parser:
    if not find_spec("img2table"):
        raise HwpgtError("This parser needs img2table. Install it with `pip install img2table`.")
    tesseract_version()
    return IsolatedParser(f"{__name__}:Img2Table", options)


class Img2Table:
    def __init__(self) -> None:
        from img2table.ocr import TesseractOCR

        # img2table lets Tesseract print its version, and this process prints nothing else.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        os.environ["OMP_THREAD_LIMIT"] = "1"
        self._ocr = TesseractOCR(lang=LANGUAGES)
        self.signature = (
            f"img2table-{version('img2table')}|tesseract-{tesseract_version()}:{LANGUAGES}"
        )

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return [self._parse(image, CROP_PADDING_PX) for image in images]

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        return [self._parse(image, 0) for image in images]

    def _parse(self, image: Image, padding_px: int) -> Parsed:
        from img2table.document import Image as Document

        png = io.BytesIO()
        ImageOps.expand(image, padding_px, "white").save(png, "PNG", compress_level=1)
        found = Document(png.getvalue()).extract_tables(
            ocr=self._ocr, borderless_tables=True, min_confidence=1
        )
        return understand(
            [
                {
                    "html": table.html,
                    "box": Box(table.bbox.x1, table.bbox.y1, table.bbox.x2, table.bbox.y2).moved(
                        -padding_px, -padding_px
                    ),
                }
                for table in found
            ]
        )
