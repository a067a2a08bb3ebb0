"""Embedded pictures, re-encoded so that WeasyPrint is given only plain pixels."""

import io
import warnings

from PIL import Image

from hwpgt.render.marks import Picture

MAX_PIXELS = 80_000_000
PIXELS_PER_PT = 200 / 72
# Pillow would hand some other formats, such as EPS, to an outside program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PCX", "WEBP")
_PLACEHOLDER = "#f2f2f2"
_JPEG_QUALITY = 90


def encode_picture(picture: Picture) -> bytes:
    """PNG if it has transparency, else JPEG. One that cannot be decoded is a grey patch."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = _decode(picture)
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
        image = Image.new("RGB", (1, 1), _PLACEHOLDER)
    encoded = io.BytesIO()
    if image.mode == "RGBA":
        image.save(encoded, "PNG", compress_level=1)
    else:
        image.save(encoded, "JPEG", quality=_JPEG_QUALITY)
    return encoded.getvalue()


def _decode(picture: Picture) -> Image.Image:
    source = Image.open(io.BytesIO(picture.image.data), formats=_FORMATS)
    if source.width * source.height > MAX_PIXELS:
        raise ValueError("too many pixels")
    shown = picture.box.scaled(PIXELS_PER_PT)
    size = (max(round(shown.width), 1), max(round(shown.height), 1))
    if not picture.crop:
        source.draft("RGB", size)
    image = source.convert("RGBA" if source.has_transparency_data else "RGB")
    if picture.crop:
        x0, y0, x1, y1 = (min(max(share, 0.0), 1.0) for share in picture.crop)
        image = image.crop(
            (x0 * image.width, y0 * image.height, x1 * image.width, y1 * image.height)
        )
    image = image.resize((min(size[0], image.width), min(size[1], image.height)), reducing_gap=2.0)
    image.info.clear()
    if image.mode == "RGBA" and image.getchannel("A").getextrema()[0] == 255:
        return image.convert("RGB")
    return image
