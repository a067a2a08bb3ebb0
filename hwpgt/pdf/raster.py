"""A PDF's pages to pixels."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pdf2image import convert_from_path
from pymupdf import mupdf

from hwpgt.table import PT_PER_INCH, Box

Pixels = NDArray[np.uint8]
"""Height × width × RGB."""
Rasteriser = Literal["pymupdf", "poppler"]


def rasterise(page: pymupdf.Page, dpi: int, rasteriser: Rasteriser = "pymupdf") -> Pixels:
    """Poppler needs the page's document to have been opened from a file."""
    if rasteriser == "poppler":
        return _by_poppler(page, dpi)
    pixmap = page.get_pixmap(dpi=dpi, colorspace=pymupdf.csRGB, alpha=False)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)


def _by_poppler(page: pymupdf.Page, dpi: int) -> Pixels:
    """The very area that MuPDF draws, on which the labels were placed."""
    # Poppler takes a page's unit for 1/72 inch, whatever its UserUnit says.
    entries = mupdf.pdf_page_from_fz_page(page.this).obj()
    unit: Any = mupdf.pdf_to_real(mupdf.pdf_dict_gets(entries, "UserUnit")) or 1
    # It also ignores both ends of a CropBox that is longer than the MediaBox.
    crop, media = page.cropbox, page.mediabox
    overhangs = crop.width > media.width or crop.height > media.height
    path, number = Path(page.parent.name), page.number + 1
    [image] = convert_from_path(
        path, dpi * unit, first_page=number, last_page=number, use_cropbox=not overhangs
    )
    if overhangs:
        sheet = mupdf.fz_bound_page_box(page.this, mupdf.FZ_MEDIA_BOX)
        shown = Box(*page.rect).moved(-sheet.x0, -sheet.y0)
        image = image.crop(shown.scaled(dpi / PT_PER_INCH))
    return np.asarray(image.convert("RGB"))
