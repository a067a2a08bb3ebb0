"""Tables drawn with Pillow, which the parser's training never saw, and their truth."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from hwpgt.formats.tiling import rows_to_table
from hwpgt.table import Box, Cell, Table, Word

FONTS = sorted(Path("/usr/share/fonts").rglob("NanumGothic.ttf"))
needs_font = pytest.mark.skipif(not FONTS, reason="needs the font NanumGothic")

BUDGET = [
    [
        Cell(0, 0, row_span=2, text="구분"),
        Cell(0, 0, col_span=2, text="예산액"),
        Cell(0, 0, row_span=2, text="증감"),
    ],
    ["2024년", "2025년"],
    ["일반회계", "12,480", "11,935", "△545"],
    ["특별회계", "3,207", "4,118", "911"],
    ["기금", "860.5", "792.1", "△68.4"],
    ["합계", "16,547", "16,845", "298"],
]
MARGIN_PX, ROW_PX, COLUMN_PX = 11, 52, 190


@dataclass
class Drawn:
    image: Image.Image
    table: Table
    words: list[Word]

    @property
    def gray(self):
        return np.asarray(self.image.convert("L"))


def draw_table(rows=BUDGET, *, across="solid", down="solid", head_fill=None, head_ink="black"):
    """`across` and `down` are the inner rules: solid, dotted, dashed or None."""
    table = rows_to_table(
        [[one if isinstance(one, Cell) else Cell(0, 0, text=one) for one in row] for row in rows]
    )
    size = table.n_cols * COLUMN_PX + 2 * MARGIN_PX, table.n_rows * ROW_PX + 2 * MARGIN_PX
    image = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(image), ImageFont.truetype(FONTS[0], 28)
    n_head_rows = table.cells[0].row_span
    cells, words = [], []
    for index, cell in enumerate(table.cells):
        corners = cell.col * COLUMN_PX, cell.row * ROW_PX, cell.cols.stop * COLUMN_PX
        box = Box(*corners, cell.rows.stop * ROW_PX).moved(MARGIN_PX, MARGIN_PX)
        is_head = cell.row < n_head_rows
        cells.append(replace(cell, box=box, header=is_head))
        if is_head and head_fill:
            pen.rectangle(box, head_fill)
        if cell.text:
            pen.text(box.centre, cell.text, head_ink if is_head else "black", font, anchor="mm")
            ink = Box(*pen.textbbox(box.centre, cell.text, font, anchor="mm"))
            words.append(Word(cell.text, ink, index))
    for cell in cells:
        x0, y0, x1, y1 = cell.box
        _rule(pen, (x0, y0), (x1, y0), "solid" if cell.row <= n_head_rows else across)
        if cell.col:
            _rule(pen, (x0, y0), (x0, y1), down)
    _rule(pen, (MARGIN_PX, cells[-1].box.y1), cells[-1].box[2:], "solid")
    return Drawn(image, replace(table, cells=tuple(cells)), words)


def _rule(pen, start, end, kind):
    if kind == "solid":
        pen.line([start, end], "black", 2)
    elif kind == "dashed":
        points = np.linspace(start, end, 4 * round(np.hypot(*np.subtract(end, start)) / 17) + 1)
        for first, last in zip(points[:-1:4], points[3::4], strict=True):
            pen.line([*first, *last], "black", 2)
    elif kind == "dotted":
        for x, y in np.linspace(start, end, round(np.hypot(*np.subtract(end, start)) / 5)):
            pen.rectangle([x, y, x + 1, y + 1], "black")


def contents(table):
    return [(c.row, c.col, c.row_span, c.col_span, "".join(c.text.split())) for c in table.cells]
