"""`--parser tatr`: Table Transformer finds the grid, and Tesseract reads each cell."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.options import ParserOptions
from hwpgt.parsers.pages import answer_or_miss, parse_detected
from hwpgt.parsers.tatr.detection import load_detector
from hwpgt.parsers.tatr.grid import COLUMN, ROW, found_to_grid
from hwpgt.parsers.tatr.ink import Ink, find_ink, inked_rows
from hwpgt.parsers.tatr.lines import cell_lines
from hwpgt.parsers.tatr.model import ObjectFinder
from hwpgt.parsers.tesseract import LANGUAGES, read_lines, tesseract_version
from hwpgt.table import Table

MODEL = "microsoft/table-transformer-structure-recognition-v1.1-all"
REVISION = 2
"""Of the steps around the models. Raise it when a change to them changes answers."""
PADDING_GLYPHS = 1.2
# The model learnt from small print: it does best on a small picture, unless rows then blur.
LONGEST_SIDE_RANGE_PX = (600, 1000)
TEXT_LINE_PX = 26


def create(options: ParserOptions) -> Parser:
    return TatrParser(options)


class TatrParser:
    def __init__(self, options: ParserOptions) -> None:
        reader = f"tesseract-{tesseract_version()}:{LANGUAGES}"
        self._options = options
        self._structure = ObjectFinder(options.weights or MODEL, options.device)
        if not {ROW, COLUMN} <= set(self._structure.labels.values()):
            raise HwpgtError(f"{options.weights} is not a model of rows and columns.")
        with self._structure.weights_path.open("rb") as weights:
            digest = hashlib.file_digest(weights, "sha256").hexdigest()[:8]
        self.signature = f"tatr-{REVISION}|weights:{digest}|{reader}"

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return [answer_or_miss(self._parse_crop, image) for image in images]

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        return parse_detected(images, load_detector(self._options.device), self.parse_crops)

    def _parse_crop(self, image: Image) -> Parsed:
        ink = find_ink(image)
        grid = self._find_grid(image, ink)
        if not grid.cells:
            return Parsed()
        return Parsed((read_cells(grid, ink, self._options.timeout_s),))

    def _find_grid(self, image: Image, ink: Ink) -> Table:
        padding_px = round(PADDING_GLYPHS * ink.glyph_px)
        n_lines = len(inked_rows(ink.text))
        side_px = int(np.clip(n_lines * TEXT_LINE_PX, *LONGEST_SIDE_RANGE_PX))
        found = self._structure.find(ImageOps.expand(image, padding_px, "white"), side_px)
        return found_to_grid(
            [replace(f, box_px=f.box_px.moved(-padding_px, -padding_px)) for f in found], ink
        )


def read_cells(grid: Table, ink: Ink, timeout_s: float) -> Table:
    lines = [cell_lines(ink, cell.box) if cell.box else [] for cell in grid.cells]
    texts = iter(read_lines([line for of_cell in lines for line in of_cell], timeout_s))
    cells = tuple(
        replace(cell, text="\n".join(filter(None, [next(texts) for _ in of_cell])))
        for cell, of_cell in zip(grid.cells, lines, strict=True)
    )
    return replace(grid, cells=cells)
