"""A PDF's pages to pixels, and pixels to PNG."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import pymupdf
from numpy.typing import NDArray
from pdf2image import convert_from_path

Pixels = NDArray[np.uint8]
"""Height × width × RGB."""
Rasteriser = Literal["pymupdf", "poppler"]

PT_PER_INCH = 72
_PNG_SETTINGS = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP),
)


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


def encode_png(pixels: Pixels) -> bytes:
    _, encoded = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), _PNG_SETTINGS)
    return encoded.tobytes()
