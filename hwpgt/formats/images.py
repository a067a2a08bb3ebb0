"""The pages of an image file or a PDF, as a viewer shows them, in RGB."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from hwpgt.errors import DocumentError
from hwpgt.table import PT_PER_INCH

MOST_PIXELS = 80_000_000
"""An A3 sheet at 600 dpi has 70 million."""
PDF_DPI = 200
# Web servers often put a byte order mark or blank lines before the file that they send.
_PDF_START = re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-")
_PDF_END = b"%%EOF"
_PDF_MARK_REACH = 1024
# Not all that Pillow knows: it opens EPS, for one, by running Ghostscript.
FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "JPEG2000", "AVIF", "PPM")
_TURN_FOR_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TIFF_WHITE_IS_ZERO = 0
_TIFF_IS_THUMBNAIL = 1


def is_pdf(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return bool(_PDF_START.match(file.read(_PDF_MARK_REACH)))
    except OSError as error:
        raise DocumentError("unreadable", error.strerror or str(error)) from error


def read_pages(path: Path) -> Iterator[Image.Image]:
    """Raises DocumentError, possibly after some pages."""
    try:
        if is_pdf(path):
            yield from _pdf_pages(path)
        else:
            # Given a path, Pillow maps a plain TIFF into memory and garbles one that is turned.
            with path.open("rb") as stream:
                yield from _frames(stream)
    except DocumentError:
        raise
    except UnidentifiedImageError as error:
        raise DocumentError("not_an_image", f"not a PDF, nor {', '.join(FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Exception as error:  # Decoders raise all kinds of errors for a damaged file.
        raise DocumentError("damaged", str(error)) from error


def as_rgb(image: Image.Image) -> Image.Image:
    """Upright, on white, and without metadata."""
    # Loading turns a TIFF, and drops its orientation.
    image.load()
    tags = image.getexif()
    # `exif_transpose` writes all the tags back, and fails on the odd ones of some cameras.
    if (turn := _TURN_FOR_ORIENTATION.get(tags.get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    if image.mode.startswith(("I", "F")):
        # Pillow clips deep samples, and scanners fill anything from 10 to 16 of their bits.
        samples = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        if tags.get(ExifTags.Base.PhotometricInterpretation) == _TIFF_WHITE_IS_ZERO:
            samples = samples.max() - samples
        image = Image.fromarray((samples * (255 / (samples.max() or 1))).round().astype(np.uint8))
    paper = Image.new("RGB", image.size, "white")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        paper.paste(image, mask=image)
    else:
        paper.paste(image.convert("RGB"))
    return paper


def _frames(stream: BinaryIO) -> Iterator[Image.Image]:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        file = Image.open(stream, formats=FORMATS)
    with file:
        # The further frames of a GIF or a phone's JPEG are not pages.
        for frame in range(getattr(file, "n_frames", 1) if file.format == "TIFF" else 1):
            file.seek(frame)
            if frame and file.getexif().get(ExifTags.Base.NewSubfileType, 0) & _TIFF_IS_THUMBNAIL:
                continue
            if file.width * file.height > MOST_PIXELS:
                raise _too_large()
            yield as_rgb(_with_square_pixels(file))


def _with_square_pixels(image: Image.Image) -> Image.Image:
    """A fax has about half as many pixels to the inch down the page as across it."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    if image.format == "TIFF" and down > 0 and 1.5 < across / down < 2.5:
        return image.resize((image.width, round(image.height * across / down)))
    return image


def _pdf_pages(path: Path) -> Iterator[Image.Image]:
    import pymupdf

    pymupdf.TOOLS.mupdf_display_errors(False)
    data = path.read_bytes()
    with pymupdf.open(stream=data, filetype="pdf") as pdf:
        # MuPDF would draw what is missing as blank pages.
        if pdf.is_repaired and _PDF_END not in data[-_PDF_MARK_REACH:]:
            raise DocumentError("damaged", "the PDF is cut short")
        if pdf.needs_pass:
            raise DocumentError("password", "the PDF is protected by a password")
        if not pdf.page_count:
            raise DocumentError("damaged", "the PDF has no pages")
        for page in pdf.pages():
            if page.rect.get_area() * (PDF_DPI / PT_PER_INCH) ** 2 > MOST_PIXELS:
                raise _too_large(f"a page, drawn at {PDF_DPI} dpi,")
            pixels = page.get_pixmap(dpi=PDF_DPI)
            yield Image.frombytes("RGB", (pixels.width, pixels.height), pixels.samples)


def _too_large(what: str = "a page") -> DocumentError:
    return DocumentError("too_large", f"{what} has more than {MOST_PIXELS:,} pixels")
