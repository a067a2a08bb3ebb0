"""Opening and joining PDFs, and turning their pages into text or pixels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from hwpgt.errors import DocumentError
from hwpgt.extras import require
from hwpgt.table import PT_PER_INCH, Box

Pdf = pymupdf.Document
"""An open PDF. Outside this package, use only `with`, `len`, an index and `pages()`."""
Page = pymupdf.Page
"""A page of an open PDF. Outside this package, read only its `number`."""
Pixels = NDArray[np.uint8]
"""An image, as an array of height × width × RGB."""
Rasteriser = Literal["pymupdf", "poppler"]

READ_ERRORS = (RuntimeError, ValueError, mupdf.FzErrorBase)
"""MuPDF raises any of these for a file or a page that it cannot read."""
_END_MARK = b"%%EOF"
_END_MARK_REACH_BYTES = 1024

# MuPDF would print its complaints about a repairable PDF on stdout, in the middle of our JSON.
pymupdf.TOOLS.mupdf_display_errors(False)
pymupdf.TOOLS.mupdf_display_warnings(False)


class UnusablePdfError(Exception):
    """A file cannot be used as a PDF. The message says why, and reads on from the file's name."""


def open_pdf(path: Path) -> Pdf:
    return pymupdf.open(path)


def open_print(path: Path) -> Pdf:
    """Open a publisher's PDF, repairing it if need be. Raises UnusablePdfError."""
    try:
        pdf = pymupdf.open(path, filetype="pdf")
    except pymupdf.FileDataError as error:
        raise UnusablePdfError("is damaged, or is not a PDF") from error
    if not pdf.is_pdf or pdf.needs_pass:
        pdf.close()
        raise UnusablePdfError("needs a password, or is not a PDF")
    return pdf


@contextmanager
def open_whole_pdf(data: bytes | memoryview) -> Iterator[Pdf]:
    """Open a PDF that is to be parsed. Raises DocumentError unless all its pages can be shown."""
    with pymupdf.open(stream=data, filetype="pdf") as pdf:
        # MuPDF would draw what is missing as blank pages.
        if pdf.is_repaired and _END_MARK not in bytes(data[-_END_MARK_REACH_BYTES:]):
            raise DocumentError("damaged", "the PDF is cut short")
        if pdf.needs_pass:
            raise DocumentError("password", "the PDF is protected by a password")
        if not pdf.page_count:
            raise DocumentError("damaged", "the PDF has no pages")
        yield pdf


def join_pdfs(parts: Sequence[bytes]) -> bytes:
    """Return one PDF with the pages of all the parts, or with a blank page if there are none."""
    if len(parts) == 1:
        return parts[0]
    with pymupdf.open() as whole:
        if not parts:
            whole.new_page()
        for part in parts:
            with pymupdf.open(stream=part) as pages:
                whole.insert_pdf(pages)
        return bytes(whole.tobytes(no_new_id=True))


def page_text(page: Page) -> str:
    return str(page.get_text())


def area_px(page: Page, dpi: int) -> float:
    """Return how many pixels `rasterise` would give, without drawing them."""
    return float(page.rect.get_area() * (dpi / PT_PER_INCH) ** 2)


def rasterise(page: Page, dpi: int, rasteriser: Rasteriser = "pymupdf") -> Pixels:
    """Draw the page. Poppler needs the page's document to have been opened from a file."""
    if rasteriser == "poppler":
        return _by_poppler(page, dpi)
    return np.asarray(
        _SharedSamples(page.get_pixmap(dpi=dpi, colorspace=pymupdf.csRGB, alpha=False))
    )


class _SharedSamples:
    """Lends a pixmap's samples to an array, read-only, which keeps it alive and saves a copy."""

    def __init__(self, pixmap: pymupdf.Pixmap) -> None:
        self._pixmap = pixmap
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (pixmap.height, pixmap.width, pixmap.n),
            "data": (pixmap.samples_ptr, True),
        }


def _by_poppler(page: Page, dpi: int) -> Pixels:
    """Have Poppler draw the very area that MuPDF draws, on which the labels were placed."""
    require("pdf2image", "--rasteriser poppler")
    from pdf2image import convert_from_path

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
