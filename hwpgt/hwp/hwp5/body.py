"""The sections and paragraphs of an HWP 5 document."""

import re
import struct
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple

from hwpgt.hwp import codes
from hwpgt.hwp import paragraphs as inline
from hwpgt.hwp.codes import FIXED_SPACE, NO_BREAK_SPACE, pt
from hwpgt.hwp.document import Aside, Columns, Document, Equation, Item, Paragraph, Run, Section
from hwpgt.hwp.hwp5.container import Container
from hwpgt.hwp.hwp5.doc_info import Pictures, read_doc_info
from hwpgt.hwp.hwp5.objects import paragraph_lists, read_drawing, read_placement, read_table
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits, control_id, record_tree
from hwpgt.hwp.numbering import NumberFormat, numeral_name
from hwpgt.hwp.paragraphs import (
    CONTROL_UNITS,
    COUNTERS,
    Context,
    Draft,
    Drafted,
    automatic_number,
    guide_text,
    joined,
    plain_contents,
)
from hwpgt.hwp.refusals import Budget, damaged
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.text import unshortened

# MERGED hwp.hwp5.para_text
# The characters and controls in a PARA_TEXT record.


FIELD_END = 4
TAB = 9
OWNS_CONTROL = frozenset((1, 2, 3, 11, 12, 14, 15, 16, 17, 18, 21, 22, 23))
NEEDS_TOKENS = re.compile("[\x00-\x1f\ua000-\uabff]")
_WIDE = OWNS_CONTROL | {4, 5, 6, 7, 8, 9, 19, 20}
_CHARACTERS = {10: "\n", 24: "-", 30: NO_BREAK_SPACE, 31: FIXED_SPACE}
_FIRST_CHARACTER = 0x20
_CODE_OR_SHORTENED_SYMBOL = re.compile(rb"(?:..)*?([\x00-\x1f]\x00|.[\xa0-\xab])", re.DOTALL)


class Token(NamedTuple):
    position: int
    text: str
    code: int = 0
    """Of a tab or a control."""


def tokens(data: bytes, cuts: list[int]) -> Iterator[Token]:
    """Text is also divided at the positions in `cuts`, which are sorted."""
    position, end = 0, len(data) // 2
    while position < end:
        match = _CODE_OR_SHORTENED_SYMBOL.match(data, 2 * position)
        stop = match.start(1) // 2 if match else end
        if stop > position:
            inside = cuts[bisect_right(cuts, position) : bisect_left(cuts, stop)]
            edges = (position, *[cut for cut in inside if not _is_low_surrogate(data, cut)], stop)
            for first, last in pairwise(edges):
                yield Token(first, data[2 * first : 2 * last].decode("utf-16-le", "replace"))
        if not match:
            return
        code = int.from_bytes(match[1], "little")
        position = stop + (CONTROL_UNITS if code in _WIDE else 1)
        if position > end:
            raise damaged("a paragraph ends inside a control")
        if code >= _FIRST_CHARACTER:
            yield Token(stop, unshortened(chr(code)))
        else:
            yield Token(stop, _CHARACTERS.get(code, ""), code)


def _is_low_surrogate(data: bytes, position: int) -> bool:
    return data[2 * position + 1] & 0xFC == 0xDC


# MERGED hwp.hwp5.paragraphs
# The records under a PARA_HEADER.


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


# MERGED hwp.hwp5.controls
# Controls that hold settings or print as text.


_CLICK_HERE = b"%clk"
_FIELD_EDITED = 1 << 15
_GUTTER_ON_TOP = 2
_FORM_KINDS = {b"+cbt": "checkBtn", b"+rbt": "radioBtn"}
_FORM_CAPTION = re.compile(r"\b(?:Caption|Text):wstring:(\d{1,6}):")
_FORM_CHECKED = re.compile(r"\bValue:int:1\b")


def apply_section(control: Record, context: Context) -> None:
    context.markers.outline = Cursor(control.data, 18).number("H")
    if page := control.first(Tag.PAGE_DEF):
        width, height, *margins, header, footer, gutter, flags = Cursor(page.data).take("2I7iI")
        context.page = codes.page_setup(
            (width, height),
            codes.margins_pt(*margins),
            (header, footer),
            gutter,
            landscape=bool(bits(flags, 0)),
            gutter_on_top=bits(flags, 1, 2) == _GUTTER_ON_TOP,
        )
    for counter, shape in zip(context.note_formats, control.all(Tag.FOOTNOTE_SHAPE), strict=False):
        cursor = Cursor(shape.data)
        context.note_formats[counter] = _number_format(bits(cursor.number("I"), 0, 8), cursor)


def read_columns(control: Record) -> Columns:
    cursor = Cursor(control.data, 4)
    flags, gap = cursor.take("Hh")
    count = max(bits(flags, 2, 8), 1)
    if count == 1:
        return Columns()
    if bits(flags, 12):
        return Columns(count, pt(gap))
    return Columns(count, 0.0, tuple(float(w) for w, _ in cursor.repeated("HH", count)))


def field_guide(control: Record) -> str:
    cursor = Cursor(control.data, 4)
    edited = cursor.number("Ix") & _FIELD_EDITED
    untouched = control_id(control.data) == _CLICK_HERE and not edited
    return guide_text(cursor.string()) if untouched else ""


def note_mark(control: Record, counter: str, style: CharStyle, context: Context) -> Run:
    cursor = Cursor(control.data, 4)
    look = context.note_formats[counter]
    if cursor.left < 12:
        return context.note_mark(counter, cursor.number("I"), look, style)
    number, prefix, suffix = cursor.number("I"), cursor.character(), cursor.character()
    look = NumberFormat(numeral_name(cursor.number("H")), prefix, suffix, look.user_character)
    return context.note_mark(counter, number, look, style)


def text_control(control: Record, style: CharStyle) -> Run | None:
    kind = control_id(control.data)
    cursor = Cursor(control.data, 4)
    if kind == b"atno":
        flags, number = cursor.take("IH")
        look = _number_format(bits(flags, 4, 8), cursor)
        counter = COUNTERS[bits(flags, 0, 4)]
        return automatic_number(counter, number, look, bool(bits(flags, 12)), style)
    if kind == b"tcps":
        text = "".join(map(unshortened, cursor.string()))
        return inline.overlapped(text, inline.FRAMES[cursor.number("B")], style)
    if kind == b"tdut":
        return inline.ruby(cursor.string(), cursor.string(), style)
    if form := control.first(Tag.FORM_OBJECT):
        return _form_object(form.data, style)
    return None


def _number_format(code: int, cursor: Cursor) -> NumberFormat:
    user_character = cursor.character()
    return NumberFormat(numeral_name(code), cursor.character(), cursor.character(), user_character)


def _form_object(data: bytes, style: CharStyle) -> Run:
    properties = Cursor(data, 12).string()
    match = _FORM_CAPTION.search(properties)
    caption = properties[match.end() : match.end() + int(match[1])] if match else ""
    kind = _FORM_KINDS.get(control_id(data), "")
    return inline.form_object(kind, caption, bool(_FORM_CHECKED.search(properties)), style)


# MERGED hwp.hwp5.body
# The sections and paragraphs of an HWP 5 document.


_NOTES: dict[bytes, Literal["footnote", "endnote"]] = {b"fn  ": "footnote", b"en  ": "endnote"}
_MARGINALS: dict[bytes, Literal["header", "footer"]] = {b"head": "header", b"foot": "footer"}
_HIDDEN_COMMENT = b"tcmt"
_FIRST_MASTER_PAGE_BIT = 29


def read_hwp5(data: bytes, budget: Budget) -> Document:
    try:
        container = Container(data, budget)
        info = read_doc_info(record_tree(container.doc_info(), budget.nodes), container)
        body = BodyReader(Context(info.catalogue, budget), info.pictures)
        streams = container.sections(info.n_sections)
        return Document(tuple(body.section(record_tree(s, budget.nodes)) for s in streams))
    except struct.error as error:
        raise damaged("a record is too short") from error
    except zlib.error as error:
        raise damaged(str(error)) from error


class BodyReader:
    def __init__(self, context: Context, pictures: Pictures) -> None:
        self.context = context
        self.pictures = pictures

    def section(self, root: Record) -> Section:
        records = list(takewhile(lambda record: record.tag == Tag.PARA_HEADER, root.children))
        if not records or not _is_whole(records):
            raise damaged("the end of a section is missing")
        self.context.tables_unmet = _count_tables([root])
        *paragraphs, last = self.paragraphs(records)
        appended = records[-1].children + root.children[len(records) :]
        last = replace(last, items=last.items + tuple(self._appended_pages(appended)))
        return self.context.section((*paragraphs, last))

    def paragraphs(self, records: Sequence[Record]) -> tuple[Paragraph, ...]:
        return joined(map(self._paragraph, records))

    def _paragraph(self, record: Record) -> Drafted:
        if plain := plain_paragraph(record, self.context):
            return plain, False
        stored = StoredParagraph(record, self.context)
        columns = None
        for control in stored.controls:
            if control_id(control.data) == b"secd":
                apply_section(control, self.context)
            elif control_id(control.data) == b"cold":
                columns = read_columns(control)
        style, heading = self.context.catalogue.paragraph_format(stored.format_number)
        marker = None
        if heading and not stored.end_deleted:
            marker = self.context.markers.next(heading, stored.end_style)
        draft = self._draft(stored)
        items, lines = draft.items(), draft.lines(stored.lines)
        paragraph = Paragraph(
            items, style, lines, marker, stored.end_style, stored.break_before, columns
        )
        return paragraph, stored.end_deleted

    def _draft(self, stored: StoredParagraph) -> Draft:
        draft = Draft(self.context.budget.runs)
        for (position, text, code), style, control, deleted in stored.contents():
            if deleted or (control and control_id(control.data) == _HIDDEN_COMMENT):
                self.context.tables_unmet -= _count_tables([control] if control else [])
            elif control:
                self._add_control(draft, position, control, style)
            elif text:
                draft.add_text(position, text, style)
            elif code == TAB:
                draft.add(position, Run("\t", style))
            elif code == FIELD_END:
                draft.end_field()
        return draft

    def _add_control(self, draft: Draft, position: int, control: Record, style: CharStyle) -> None:
        if control_id(control.data).startswith(b"%"):
            draft.begin_field(field_guide(control))
            self.context.tables_unmet -= _count_tables([control])
        elif run := text_control(control, style):
            draft.add(position, run)
        else:
            with self.context.budget.nested():
                for item in self._objects(control, style):
                    draft.add(position, item)

    def _objects(self, control: Record, style: CharStyle) -> Iterator[Item]:
        kind = control_id(control.data)
        flags = Cursor(control.data, 4).number("I")
        if kind == b"tbl ":
            self.context.tables_unmet -= 1
            yield read_table(control, self)
        elif kind == b"gso ":
            yield read_drawing(control, self)
        elif kind == b"eqed":
            script = control.first(Tag.EQEDIT)
            text = Cursor(script.data, 4).string() if script else ""
            yield Equation(read_placement(control), text)
        elif kind in _NOTES:
            yield note_mark(control, _NOTES[kind].upper(), style, self.context)
            yield Aside(_NOTES[kind], self._listed(control))
        elif kind in _MARGINALS:
            pages = codes.PAGE_PARITIES[bits(flags, 0, 2)]
            yield Aside(_MARGINALS[kind], self._listed(control), pages)
        elif kind == b"secd":
            parities = (code for code in range(3) if bits(flags, _FIRST_MASTER_PAGE_BIT + code))
            for _, records in paragraph_lists(control.children):
                pages = codes.PAGE_PARITIES[next(parities, 0)]
                yield Aside("master_page", self.paragraphs(records), pages)

    def _listed(self, control: Record) -> tuple[Paragraph, ...]:
        lists = paragraph_lists(control.children)
        if not lists:
            raise damaged("a header, footer or note has no text")
        return self.paragraphs([record for _, records in lists for record in records])

    def _appended_pages(self, records: list[Record]) -> Iterator[Aside]:
        """After a section's text come master pages for single pages, and then memos."""
        pages = list(takewhile(lambda record: record.tag != Tag.MEMO_LIST, records))
        self.context.tables_unmet -= _count_tables(records[len(pages) :])
        for _, paragraphs in paragraph_lists(pages):
            yield Aside("master_page", self.paragraphs(paragraphs), "one")


def _is_whole(paragraphs: list[Record]) -> bool:
    """The last paragraph of each list is marked, unless the writer marks none even in cells."""
    if any(map(is_last_in_list, paragraphs)):
        return True
    inner = [r for p in paragraphs for r in p.descendants() if r.tag == Tag.PARA_HEADER]
    return bool(inner) and not any(map(is_last_in_list, inner))


def _count_tables(records: list[Record]) -> int:
    count = 0
    while records:
        records = [child for record in records for child in record.children]
        count += [record.tag for record in records].count(Tag.TABLE)
    return count
