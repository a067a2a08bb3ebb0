"""The records under a PARA_HEADER."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Paragraph
from hwpgt.hwp.draft import plain_contents
from hwpgt.hwp.hwp5.para_text import NEEDS_TOKENS, OWNS_CONTROL, Token, tokens
from hwpgt.hwp.hwp5.records import Record, Tag, bits
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import CharStyle

_HEADER = struct.Struct("<I4xHxB")
_STYLE_CHANGE = struct.Struct("<II")
_LINE = struct.Struct("<Iii4x4i4x")
_RANGE = struct.Struct("<II3xB")
_LENGTH_MASK = 0x7FFFFFFF
_PLAIN_PARTS = tuple(map(int, (Tag.PARA_TEXT, Tag.PARA_CHAR_SHAPE, Tag.PARA_LINE_SEG)))
_FEW_LINES = range(0, 5 * _LINE.size, _LINE.size)
_TRACKED_DELETION = 0x11
_PAGE_BREAK, _COLUMN_BREAK = 4, 8


class Content(NamedTuple):
    token: Token
    style: CharStyle
    control: Record | None
    deleted: bool


class StoredParagraph:
    def __init__(self, record: Record, context: Context) -> None:
        length, self.format_number, breaks = _HEADER.unpack_from(record.data)
        self.break_before: Literal["page", "column"] | None = (
            "page" if breaks & _PAGE_BREAK else "column" if breaks & _COLUMN_BREAK else None
        )
        self.controls = record.all(Tag.CTRL_HEADER)
        self._nodes = context.budget.nodes
        self._parts = {child.tag: child.data for child in record.children}
        self._text = self._parts.get(Tag.PARA_TEXT, b"")
        if not self._text and length & _LENGTH_MASK > 1:
            raise damaged("a paragraph's text is missing")
        self.lines = self._rows(Tag.PARA_LINE_SEG, _LINE)
        changes = self._rows(Tag.PARA_CHAR_SHAPE, _STYLE_CHANGE) or [(0, 0)]
        changes.sort(key=lambda change: change[0])
        self._style_starts = [position for position, _ in changes]
        self._styles = [context.catalogue.char_style(number) for _, number in changes]
        self._deletion_edges = _edges(self._rows(Tag.PARA_RANGE_TAG, _RANGE))
        self.end_style = self._styles[-1]
        self.end_deleted = self._is_deleted(max(len(self._text) // 2 - 1, 0))

    def contents(self) -> Iterator[Content]:
        controls = iter(self.controls)
        for token in tokens(self._text, sorted(self._style_starts + self._deletion_edges)):
            control = None
            if not token.text:
                self._nodes.spend(1)
            if token.code in OWNS_CONTROL and (control := next(controls, None)) is None:
                raise damaged("a table or other object is missing")
            style = self._styles[max(bisect_right(self._style_starts, token.position) - 1, 0)]
            yield Content(token, style, control, self._is_deleted(token.position))
        # Some writers give a control no place in the text.
        for control in controls:
            yield Content(Token(len(self._text) // 2, ""), self.end_style, control, deleted=False)

    def _is_deleted(self, position: int) -> bool:
        return bisect_right(self._deletion_edges, position) % 2 == 1

    def _rows(self, tag: Tag, layout: struct.Struct) -> list[tuple[int, ...]]:
        data = self._parts.get(tag)
        if not data:
            return []
        count = len(data) // layout.size
        self._nodes.spend(max(count - 1, 0))
        return list(layout.iter_unpack(data[: count * layout.size]))


def plain_paragraph(record: Record, context: Context) -> Paragraph | None:
    """A short cut for most paragraphs: one style, and no controls, breaks or marker."""
    length, format_number, breaks = _HEADER.unpack_from(record.data)
    parts = {child.tag: child.data for child in record.children}
    stored, changes, lines = [parts.pop(tag, b"") for tag in _PLAIN_PARTS]
    if parts or breaks or len(changes) != _STYLE_CHANGE.size or len(lines) not in _FEW_LINES:
        return None
    text = stored.decode("utf-16-le", "replace").removesuffix("\r")
    style, heading = context.catalogue.paragraph_format(format_number)
    if heading or len(text) + 1 != length & _LENGTH_MASK or NEEDS_TOKENS.search(text):
        return None
    end_style = context.catalogue.char_style(_STYLE_CHANGE.unpack(changes)[1])
    contents = plain_contents(text, end_style, _LINE.iter_unpack(lines))
    return Paragraph(contents[0], style, contents[1], None, end_style) if contents else None


def is_last_in_list(record: Record) -> bool:
    return bool(bits(_HEADER.unpack_from(record.data)[0], 31))


def _edges(ranges: list[tuple[int, ...]]) -> list[int]:
    """Where tracked deletions start and end, in turn."""
    edges: list[int] = []
    for start, end, kind in sorted(ranges):
        if kind != _TRACKED_DELETION or end <= start:
            continue
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    return edges
