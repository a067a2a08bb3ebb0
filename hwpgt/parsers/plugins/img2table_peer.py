"""`--parser img2table`: a rule-based peer, run as any other Python plug-in is."""

import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from hwpgt import versions
from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, Parser, ParserOptions
from hwpgt.parsers.plugins.answers import understand
from hwpgt.parsers.plugins.python import IsolatedParser
from hwpgt.parsers.tesseract import LANGUAGES, tesseract_version
from hwpgt.table import Box

CROP_PADDING_PX = 30
"""img2table overlooks rules at the very edge of an image."""
_DARKEST_PAPER = 192


def create(options: ParserOptions) -> Parser:
    if not find_spec("img2table"):
        raise HwpgtError(
            "This parser needs img2table. Install it with `pip install --no-deps img2table "
            "beautifulsoup4 pypdfium2 soupsieve xlsxwriter`."
        )
    tesseract_version()
    return IsolatedParser(f"{__name__}:Img2Table", options)


class Img2Table:
    def __init__(self) -> None:
        from img2table.ocr import TesseractOCR

        # img2table lets Tesseract print its version, and this process prints nothing else.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        os.environ["OMP_THREAD_LIMIT"] = "1"
        self._ocr = _WordsWithText(TesseractOCR(lang=LANGUAGES))
        self.signature = (
            f"img2table-{version('img2table')}|revision:{versions.IMG2TABLE}"
            f"|tesseract-{tesseract_version()}:{LANGUAGES}"
        )

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return [self._parse(image, CROP_PADDING_PX) for image in images]

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        return [self._parse(image, 0) for image in images]

    def _parse(self, image: Image, padding_px: int) -> Parsed:
        from img2table.document import Image as Document

        png = io.BytesIO()
        padded = ImageOps.expand(image, padding_px, _paper_colour(image))
        padded.save(png, "PNG", compress_level=1)
        document = Document(png.getvalue(), detect_rotation=True)
        found = document.extract_tables(ocr=self._ocr, borderless_tables=True, min_confidence=1)
        height_px, width_px = document.images[0].shape[:2]
        # It enlarges an image that it turns, and gives boxes on the turned one.
        skew_deg = 0 if (width_px, height_px) == padded.size else _skew_deg(padded)
        back = cv2.getRotationMatrix2D((width_px / 2, height_px / 2), -skew_deg, 1)
        back[:, 2] += (image.width - width_px) / 2, (image.height - height_px) / 2
        return understand(
            [{"cells": _cells(table), "box": _mapped(table.bbox, back)} for table in found]
        )


class _WordsWithText:
    """img2table blanks such words as `|`, and would then write them into cells as `None`."""

    def __init__(self, ocr: Any) -> None:
        self._ocr = ocr

    def of(self, document: Any) -> Any:
        data = self._ocr.of(document)
        for words in data.records.values() if data else ():
            words[:] = [word for word in words if word["value"]]
        return data


def _paper_colour(image: Image) -> tuple[int, ...]:
    """White padding would put an edge around a scan's greyer paper, which passes for a rule."""
    pixels = np.atleast_3d(np.asarray(image))
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    # A tight crop's rim may be the table's outer rule.
    level = np.median(rim, axis=0)
    return tuple(int(each) if level.min() >= _DARKEST_PAPER else 255 for each in level)


def _skew_deg(image: Image) -> float:
    """Work out the angle that img2table turns the image by, which it does not report."""
    from img2table.document import rotation

    centres, text_px, ink = rotation.get_connected_components(np.asarray(image.convert("L")))
    return float(rotation.estimate_skew(rotation.get_relevant_angles(centres, text_px), ink))


def _cells(table: Any) -> list[dict[str, object]]:
    """img2table's HTML would cut a cell that spans both ways into strips, each with its text."""
    from img2table.tables.extraction._utils import create_all_rectangles, group_cell_positions

    return [
        {
            "row": span.top_row,
            "col": span.col_left,
            "row_span": span.rowspan,
            "col_span": span.colspan,
            "text": span.value or "",
        }
        for slots in group_cell_positions(table)
        for span in create_all_rectangles(slots)
    ]


def _mapped(bbox: Any, matrix: Any) -> Box:
    corners = np.array([(x, y, 1) for x in (bbox.x1, bbox.x2) for y in (bbox.y1, bbox.y2)])
    points = corners @ matrix.T
    return Box(*points.min(0).tolist(), *points.max(0).tolist())
