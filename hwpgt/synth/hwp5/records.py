"""The records that HWP 5 streams are made of, and the values that several share."""

import struct
from enum import IntEnum

from hwpgt.hwp.styles import Margins
from hwpgt.synth.codes import hwpunits

LONG_RECORD = 0xFFF
NO_COLOR = 0xFFFFFFFF


class Tag(IntEnum):
    DOCUMENT_PROPERTIES = 16
    ID_MAPPINGS = 17
    FACE_NAME = 19
    BORDER_FILL = 20
    CHAR_SHAPE = 21
    TAB_DEF = 22
    NUMBERING = 23
    PARA_SHAPE = 25
    STYLE = 26
    COMPATIBLE_DOCUMENT = 30
    LAYOUT_COMPATIBILITY = 31
    PARA_HEADER = 66
    PARA_TEXT = 67
    PARA_CHAR_SHAPE = 68
    CTRL_HEADER = 71
    LIST_HEADER = 72
    PAGE_DEF = 73
    FOOTNOTE_SHAPE = 74
    PAGE_BORDER_FILL = 75
    TABLE = 77


def record(tag: Tag, level: int, payload: bytes) -> bytes:
    size = len(payload)
    header = struct.pack("<I", tag | level << 10 | min(size, LONG_RECORD) << 20)
    return header + (struct.pack("<I", size) if size >= LONG_RECORD else b"") + payload


def utf16(text: str) -> bytes:
    return text.encode("utf-16-le")


def counted_text(text: str) -> bytes:
    data = utf16(text)
    return struct.pack("<H", len(data) // 2) + data


def colorref(color: str | None) -> int:
    return NO_COLOR if color is None else int.from_bytes(bytes.fromhex(color[1:]), "little")


def packed_margins(margins: Margins) -> bytes:
    return struct.pack("<4h", *map(hwpunits, margins))
