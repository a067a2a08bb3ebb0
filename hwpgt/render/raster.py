"""A PDF's pages to pixels."""

from pathlib import Path
from typing import Literal

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pdf2image import convert_from_path

Pixels = NDArray[np.uint8]
"""Height × width × RGB."""
Rasteriser = Literal["pymupdf", "poppler"]


def rasterise(page: pymupdf.Page, dpi: int, rasteriser: Rasteriser = "pymupdf") -> Pixels:
    """Poppler needs the page's document to have been opened from a file."""
    if rasteriser == "poppler":
        path, number = Path(page.parent.name), page.number + 1
        [image] = convert_from_path(
            path, dpi, first_page=number, last_page=number, use_cropbox=True
        )
        return np.asarray(image.convert("RGB"))
    pixmap = page.get_pixmap(dpi=dpi, colorspace=pymupdf.csRGB, alpha=False)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)
