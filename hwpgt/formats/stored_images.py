"""A dataset's images: encoding them without loss, and decoding them again."""

import io
import struct

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from zlib_ng import zlib_ng

# PNG:
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">IIBBBBB")
_BIT_DEPTH, _RGB = 8, 2
_DATA_START, _DATA_END = 41, -16
"""They are where the pixels lie in a file of three chunks."""
_COMPRESSION_LEVEL = 2
# Few enough to stay in the processor's cache.
_ROWS_PER_BAND = 32

# WebP:
MAX_WEBP_SIDE_PX = 16383
# Without loss, quality is only effort. Over 25 the encoder looks a line of text back for repeats,
# which is the least that halves a dataset.
_WEBP_EFFORT = {"method": 1, "quality": 26}


# --- Encoding


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """Encode RGB pixels through zlib-ng, which is far quicker than Pillow's or OpenCV's deflate.

    ISA-L is quicker still, but now and then gives other bytes for the same pixels, and runs know an
    image by its bytes.
    """
    height, width, _ = pixels.shape
    return _png((width, height), _deflated(pixels))


def _png(size_px: tuple[int, int], data: bytes) -> bytes:
    header = _HEADER.pack(*size_px, _BIT_DEPTH, _RGB, 0, 0, 0)
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", data) + _chunk(b"IEND", b"")


def _deflated(pixels: NDArray[np.uint8]) -> bytes:
    height, width, _ = pixels.shape
    # Each row starts with its filter, and 0 is none.
    band = np.zeros((_ROWS_PER_BAND, 1 + 3 * width), np.uint8)
    compressor = zlib_ng.compressobj(_COMPRESSION_LEVEL)
    parts = []
    for top in range(0, height, _ROWS_PER_BAND):
        rows = pixels[top : top + _ROWS_PER_BAND]
        band[: len(rows), 1:] = rows.reshape(len(rows), -1)
        parts.append(compressor.compress(band[: len(rows)].data))
    return b"".join([*parts, compressor.flush()])


def _chunk(kind: bytes, data: bytes) -> bytes:
    return (
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib_ng.crc32(kind + data))
    )


def encode_webp(pixels: NDArray[np.uint8]) -> bytes:
    """Encode RGB pixels without loss, in under half the bytes of `encode_png` but far more time."""
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "WEBP", lossless=True, **_WEBP_EFFORT)
    return encoded.getvalue()


# --- Decoding


def decode_rgb(stored: bytes) -> Image.Image:
    """The rows of `encode_png` need only inflating, which takes a fifth of Pillow's time."""
    image = Image.open(io.BytesIO(stored))
    data, stride = stored[_DATA_START:_DATA_END], 1 + 3 * image.width
    if stored == _png(image.size, data):
        rows = zlib_ng.decompressobj().decompress(data, stride * image.height)
        if rows[::stride] == bytes(image.height):
            return Image.frombytes("RGB", image.size, memoryview(rows)[1:], "raw", "RGB", stride)
    image.load()
    # Converting copies the image even if it changes nothing.
    return image if image.mode == "RGB" else image.convert("RGB")
