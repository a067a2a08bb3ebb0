"""PNG through ISA-L, whose deflate takes a fifth of the time of Pillow's or OpenCV's on a page."""

import struct

import numpy as np
from isal import isal_zlib

from hwpgt.render.raster import Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BIT_DEPTH, _RGB = 8, 2


def encode_png(pixels: Pixels) -> bytes:
    height, width, _ = pixels.shape
    # Each row starts with its filter, and 0 is none.
    rows = np.zeros((height, 1 + 3 * width), np.uint8)
    rows[:, 1:] = pixels.reshape(height, -1)
    header = struct.pack(">IIBBBBB", width, height, _BIT_DEPTH, _RGB, 0, 0, 0)
    data = isal_zlib.compress(rows.data, 2)
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", data) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, data: bytes) -> bytes:
    return (
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", isal_zlib.crc32(kind + data))
    )
