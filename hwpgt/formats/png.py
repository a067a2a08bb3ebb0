"""PNG through zlib-ng, whose deflate takes a fraction of the time of Pillow's or OpenCV's.

ISA-L is quicker still, but now and then gives other bytes for the same pixels, and runs know an
image by its bytes.
"""

import struct

import numpy as np
from zlib_ng import zlib_ng

from hwpgt.pdf.raster import Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BIT_DEPTH, _RGB = 8, 2
_LEVEL = 2
# Few enough to stay in the processor's cache.
_ROWS_PER_BAND = 32


def encode_png(pixels: Pixels) -> bytes:
    height, width, _ = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, _BIT_DEPTH, _RGB, 0, 0, 0)
    data = _deflated(pixels)
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", data) + _chunk(b"IEND", b"")


def _deflated(pixels: Pixels) -> bytes:
    height, width, _ = pixels.shape
    # Each row starts with its filter, and 0 is none.
    band = np.zeros((_ROWS_PER_BAND, 1 + 3 * width), np.uint8)
    compressor = zlib_ng.compressobj(_LEVEL)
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
