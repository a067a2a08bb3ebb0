"""A table's crop with its labels drawn on, to check them by eye."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

from PIL import Image, ImageDraw

CELL_COLOR = (0, 110, 255, 200)
WORD_COLOR = (230, 30, 60, 220)
HEADER_TINT = (0, 110, 255, 28)
FLAGGED_TINT = (255, 170, 0, 60)
# Cell outlines are drawn inside their boxes, so that the table's own rules stay in view.
CELL_INSET_PX = 3


def draw_overlay(row: Mapping[str, Any]) -> Image.Image:
    """Draw a row of `tables/`: cells in blue, words in red, headers and flagged cells tinted.

    The row may come from `Dataset.rows`, pandas, DuckDB or Hugging Face `datasets`.
    """
    stored = row["image"]
    opened = stored if isinstance(stored, Image.Image) else Image.open(io.BytesIO(stored["bytes"]))
    image = opened.convert("RGB")
    draw = ImageDraw.Draw(image, "RGBA")
    for cell in _listed(row["cells"]):
        if _listed(cell["box"]):
            x0, y0, x1, y1 = cell["box"]
            inset = min(CELL_INSET_PX, (x1 - x0) / 4, (y1 - y0) / 4)
            tint = HEADER_TINT if cell["header"] else None
            tint = FLAGGED_TINT if _listed(cell["flags"]) else tint
            draw.rectangle((x0 + inset, y0 + inset, x1 - inset, y1 - inset), tint, CELL_COLOR, 2)
    for word in _listed(row["words"]):
        x0, y0, x1, y1 = word["box"]
        draw.rectangle((x0 - 1, y0 - 1, x1 + 1, y1 + 1), outline=WORD_COLOR)
    return image


def _listed(items: object) -> list[Any]:
    """pandas gives an array for a list, and None or NaN for a null."""
    return list(items) if isinstance(items, Iterable) else []
