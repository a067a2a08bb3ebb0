"""Splits an HWP 5 stream into its tree of records, and reads the values in a record."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from hwpgt.hwp.refusals import Allowance, damaged
from hwpgt.hwp.text import unshortened

_WORD = struct.Struct("<I")
_MAX_REPEATS = 0xFFFF
_SIZE_FOLLOWS = 0xFFF


class Tag(IntEnum):
    DOCUMENT_PROPERTIES = 16
    ID_MAPPINGS = 17
    BIN_DATA = 18
    FACE_NAME = 19
    BORDER_FILL = 20
    CHAR_SHAPE = 21
    TAB_DEF = 22
    NUMBERING = 23
    BULLET = 24
    PARA_SHAPE = 25
    STYLE = 26
    DISTRIBUTE_DOC_DATA = 28
    PARA_HEADER = 66
    PARA_TEXT = 67
    PARA_CHAR_SHAPE = 68
    PARA_LINE_SEG = 69
    PARA_RANGE_TAG = 70
    CTRL_HEADER = 71
    LIST_HEADER = 72
    PAGE_DEF = 73
    FOOTNOTE_SHAPE = 74
    SHAPE_COMPONENT = 76
    TABLE = 77
    LINE = 78
    POLYGON = 82
    CURVE = 83
    PICTURE = 85
    EQEDIT = 88
    FORM_OBJECT = 91
    MEMO_LIST = 93


@dataclass(slots=True)
class Record:
    tag: int
    data: bytes
    children: list[Record]

    def all(self, tag: Tag) -> list[Record]:
        return [child for child in self.children if child.tag == tag]

    def first(self, tag: Tag) -> Record | None:
        return next((child for child in self.children if child.tag == tag), None)

    def descendants(self) -> Iterator[Record]:
        pending = self.children[::-1]
        while pending:
            record = pending.pop()
            yield record
            pending += reversed(record.children)


def record_tree(stream: bytes, nodes: Allowance) -> Record:
    """Returns a root whose children are the stream's outermost records."""
    root = Record(0, b"", [])
    levels, parents = [-1], [root]
    position, end = 0, len(stream)
    count = 0
    while position < end and count <= nodes.left:
        count += 1
        (header,) = _WORD.unpack_from(stream, position)
        if not header:
            if stream.count(0, position) < end - position:
                raise damaged("a record is blank")
            break  # the rest is padding
        start, level, size = position + 4, header >> 10 & 0x3FF, header >> 20
        if size == _SIZE_FOLLOWS:
            (size,) = _WORD.unpack_from(stream, start)
            start += 4
        position = start + size
        if position > end:
            raise damaged("a record runs past the end of its stream")
        record = Record(header & 0x3FF, stream[start:position], [])
        while levels[-1] >= level:
            del levels[-1], parents[-1]
        parents[-1].children.append(record)
        levels.append(level)
        parents.append(record)
    nodes.spend(count)
    return root


class Cursor:
    """Reads a payload front to back. Older versions write shorter records; the rest reads as 0."""

    __slots__ = ("_data", "position")

    def __init__(self, data: bytes, position: int = 0) -> None:
        self._data = data
        self.position = position

    @property
    def left(self) -> int:
        return len(self._data) - self.position

    def take(self, layout: str) -> tuple[Any, ...]:
        size = struct.calcsize("<" + layout)
        chunk = self._data[self.position : self.position + size]
        self.position += size
        return struct.unpack("<" + layout, chunk.ljust(size, b"\0"))

    def number(self, layout: str) -> int:
        return int(self.take(layout)[0])

    def repeated(self, layout: str, count: int) -> list[tuple[Any, ...]]:
        """Reads `count` rows, or as many as the payload holds if that is fewer."""
        count = min(count, _MAX_REPEATS, self.left // struct.calcsize("<" + layout))
        return [self.take(layout) for _ in range(count)]

    def string(self) -> str:
        size = 2 * self.number("H")
        chunk = self._data[self.position : self.position + size]
        self.position += size
        return chunk.decode("utf-16-le", "replace")

    def character(self) -> str:
        code = self.number("H")
        return unshortened(chr(code)) if code else ""


def bits(value: int, first: int, count: int = 1) -> int:
    return value >> first & (1 << count) - 1


def control_id(data: bytes) -> bytes:
    return data[3::-1]
