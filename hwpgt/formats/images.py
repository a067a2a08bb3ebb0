"""Image files: reading the pages of an image or a PDF as a viewer shows them."""

import re
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from hwpgt.errors import DocumentError

MOST_PIXELS = 80_000_000
"""An A3 sheet at 600 dpi has 70 million."""
PDF_DPI = 200
# Web servers often put a byte order mark or blank lines before the file that they send.
_PDF_START = re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-")
_PDF_START_REACH_BYTES = 1024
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
            return bool(_PDF_START.match(file.read(_PDF_START_REACH_BYTES)))
    except OSError as error:
        raise DocumentError("unreadable", error.strerror or str(error)) from error


def read_pages(path: Path) -> Iterator[Image.Image]:
    """Yield each page in RGB. Raises DocumentError, possibly after some pages."""
    with _decoding():
        yield from (decode() for decode in _decoders(path, as_scanned=False))


def count_pages(path: Path) -> int:
    """Count the pages without decoding them. Raises DocumentError."""
    with _decoding():
        return sum(1 for _ in _decoders(path, as_scanned=False))


def read_scanned_page(path: Path, number: int) -> Image.Image:
    """Return one page, and that of a scanner's PDF with the very pixels that were scanned."""
    with _decoding(), closing(_decoders(path, as_scanned=True)) as decoders:
        return next(islice(decoders, number, None))()


def _decoders(path: Path, as_scanned: bool) -> Generator[Callable[[], Image.Image], None, None]:
    """Yield a function that decodes each page, and that works until the next is yielded."""
    if is_pdf(path):
        yield from _pdf_pages(path, as_scanned)
    else:
        # Given a path, Pillow maps a plain TIFF into memory and garbles one that is turned.
        with path.open("rb") as stream:
            yield from _frames(stream)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except DocumentError:
        raise
    except UnidentifiedImageError as error:
        raise DocumentError("not_an_image", f"not a PDF, nor {', '.join(FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Exception as error:  # Decoders raise all kinds of errors for a damaged file.
        raise DocumentError("damaged", str(error)) from error


def page_of(given: Image.Image | NDArray[Any]) -> Image.Image:
    """Return an image that is already in memory as a file of it would be read."""
    image = given if isinstance(given, Image.Image) else _from_array(given)
    if image.width * image.height > MOST_PIXELS:
        raise _too_large()
    try:
        return _as_rgb(_with_square_pixels(image))
    except Exception as error:  # Pillow decodes a file that it has opened only now.
        raise DocumentError("damaged", str(error)) from error


def _from_array(array: NDArray[Any]) -> Image.Image:
    has_channels = array.ndim == 3 and array.shape[2] in (1, 3, 4)
    if not (array.ndim == 2 or has_channels) or not array.size or array.dtype.kind not in "buif":
        raise DocumentError(
            "not_an_image",
            f"an array of {array.dtype} with the shape {array.shape} is no image. Give numbers of "
            "height × width, or of height × width × 3 or 4 (RGB or RGBA), and several in a list",
        )
    if array.shape[0] * array.shape[1] > MOST_PIXELS:
        raise _too_large()
    if array.dtype != np.uint8:
        array = _stretched(np.nan_to_num(array.astype(np.float32)).clip(0))
    return Image.fromarray(array[:, :, 0] if array.shape[2:] == (1,) else array)


def _stretched(samples: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Scale samples of any depth so that the brightest is white."""
    return np.asarray((samples * (255 / (samples.max() or 1))).round(), np.uint8)


def _as_rgb(image: Image.Image) -> Image.Image:
    """Return the image upright, on white, and without metadata."""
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
        image = Image.fromarray(_stretched(samples))
    paper = Image.new("RGB", image.size, "white")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        paper.paste(image, mask=image)
    else:
        paper.paste(image.convert("RGB"))
    return paper


def _frames(stream: BinaryIO) -> Iterator[Callable[[], Image.Image]]:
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
            yield lambda: _as_rgb(_with_square_pixels(file))


def _with_square_pixels(image: Image.Image) -> Image.Image:
    """A fax has about half as many pixels to the inch down the page as across it."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    if image.format == "TIFF" and down > 0 and 1.5 < across / down < 2.5:
        return image.resize((image.width, round(image.height * across / down)))
    return image


def _pdf_pages(path: Path, as_scanned: bool) -> Iterator[Callable[[], Image.Image]]:
    # Imported here, so that parsing an image does not wait for MuPDF.
    from hwpgt.pdf.document import area_px, open_whole_pdf, rasterise
    from hwpgt.pdf.scans import rasterise_scan, scan_dpi

    def draw(number: int) -> Image.Image:
        page = pdf[number]
        own_dpi = scan_dpi(page) if as_scanned else None
        if area_px(page, dpi := round(own_dpi or PDF_DPI)) > MOST_PIXELS:
            raise _too_large(f"a page, drawn at {dpi} dpi,")
        return Image.fromarray(rasterise_scan(page, own_dpi) if own_dpi else rasterise(page, dpi))

    # A scanner's PDF may be huge, and is opened anew for each page.
    data = np.memmap(path, mode="r").data if as_scanned else path.read_bytes()
    with open_whole_pdf(data) as pdf:
        yield from (partial(draw, number) for number in range(len(pdf)))


def _too_large(what: str = "a page") -> DocumentError:
    return DocumentError("too_large", f"{what} has more than {MOST_PIXELS:,} pixels")
