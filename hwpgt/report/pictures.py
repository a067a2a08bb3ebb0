"""Pictures for a browser. Decoding is most of their cost, so stored bytes are passed on."""

import base64
import io
from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

from PIL import Image

SMALL_WIDTH_PX = 700
MAX_SMALL_HEIGHT_PX = 8000
JPEG_QUALITY = 65
SHRUNK_SHARE = 0.25
"""A small copy takes about this share of a large picture's bytes."""
_BROWSER_FORMATS = ("PNG", "JPEG", "WEBP")
_OPAQUE_MODES = ("RGB", "L", "1")


class Picture(NamedTuple):
    data: bytes
    format: str
    size_px: tuple[int, int]
    """It is the size of the stored image, in whose pixels all boxes are."""

    @classmethod
    def of(cls, stored: bytes) -> "Picture":
        """A browser must show the pixels that a parser gets, which no Exif tag may turn."""
        with Image.open(io.BytesIO(stored)) as image:
            is_plain = image.mode in _OPAQUE_MODES and "exif" not in image.info
            if is_plain and image.format in _BROWSER_FORMATS:
                return cls(stored, image.format.lower(), image.size)
            return cls(
                _encoded(image.convert("RGB"), "PNG", compress_level=1, exif=b""), "png", image.size
            )

    @classmethod
    def small(cls, image: Image.Image, width_px: int = SMALL_WIDTH_PX) -> "Picture":
        """Make a copy that is about so wide. Dividing by a whole number is the quickest way."""
        factor = max(round(image.width / width_px), ceil(image.height / MAX_SMALL_HEIGHT_PX))
        reduced = (image if image.mode == "RGB" else image.convert("RGB")).reduce(factor)
        return cls(
            _encoded(reduced, "JPEG", quality=JPEG_QUALITY, optimize=True), "jpeg", image.size
        )

    @property
    def uri(self) -> str:
        return f"data:image/{self.format};base64,{base64.b64encode(self.data).decode()}"


def _encoded(image: Image.Image, format: str, **options: object) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, format, **options)
    return encoded.getvalue()


def too_large(sizes: Mapping[str, int], most_bytes: int) -> list[str]:
    """The fewest pictures to shrink, so that pictures of these sizes fit in about `most_bytes`."""
    excess: float = sum(sizes.values()) - most_bytes
    names = []
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if excess > 0:
            names.append(name)
            excess -= (1 - SHRUNK_SHARE) * sizes[name]
    return names
