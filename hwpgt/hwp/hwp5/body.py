"""Reads the body of an HWP 5 file: its sections, paragraphs, tables and drawings.

1. `read_hwp5` opens the container, reads the styles, and makes a tree of each section's records.
2. A paragraph's text is split into tokens, each with its style and the control that it anchors.
3. A control changes a setting, prints as text, or is an object such as a table.
4. An object's own paragraphs are read in the same way.
"""

from __future__ import annotations

import re
import struct
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple

from hwpgt.hwp import codes
from hwpgt.hwp.codes import FIXED_SPACE, NO_BREAK_SPACE, Matrix, Point, crop_shares, pt
from hwpgt.hwp.document import (
    Aside,
    Caption,
    Columns,
    Document,
    Drawing,
    Equation,
    Item,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Section,
    Shape,
    TextRun,
)
from hwpgt.hwp.grid import Zone, reserve, tiled
from hwpgt.hwp.hwp5.container import Container
from hwpgt.hwp.hwp5.doc_info import Pictures, read_doc_info, read_fill
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits, control_id, record_tree
from hwpgt.hwp.numbering import NumberFormat, numeral_name
from hwpgt.hwp.paragraphs import (
    CONTROL_UNITS,
    COUNTERS,
    FRAMES,
    BuiltParagraph,
    Context,
    ParagraphBuilder,
    automatic_number,
    form_object,
    guide_text,
    joined,
    overlapped,
    plain_contents,
    ruby,
)
from hwpgt.hwp.refusals import Budget, damaged
from hwpgt.hwp.styles import Border, CharStyle, Margins
from hwpgt.hwp.text import unshortened
from hwpgt.table import Box

# Sections and paragraphs
_NOTES: dict[bytes, Literal["footnote", "endnote"]] = {b"fn  ": "footnote", b"en  ": "endnote"}
_MARGINALS: dict[bytes, Literal["header", "footer"]] = {b"head": "header", b"foot": "footer"}
_HIDDEN_COMMENT = b"tcmt"
_FIRST_MASTER_PAGE_BIT = 29

# Tokens of a PARA_TEXT record
_FIELD_END = 4
_TAB = 9
_OWNS_CONTROL = frozenset((1, 2, 3, 11, 12, 14, 15, 16, 17, 18, 21, 22, 23))
_NEEDS_TOKENS = re.compile("[\x00-\x1f\ua000-\uabff]")
_WIDE_CODES = _OWNS_CONTROL | {4, 5, 6, 7, 8, 9, 19, 20}
_CHARACTERS = {10: "\n", 24: "-", 30: NO_BREAK_SPACE, 31: FIXED_SPACE}
_FIRST_CHARACTER = 0x20
_CODE_OR_SHORTENED_SYMBOL = re.compile(rb"(?:..)*?([\x00-\x1f]\x00|.[\xa0-\xab])", re.DOTALL)

# The records under a PARA_HEADER
_PARA_HEADER = struct.Struct("<I4xHxB")
_STYLE_CHANGE = struct.Struct("<II")
_LINE = struct.Struct("<Iii4x4i4x")
_RANGE = struct.Struct("<II3xB")
_LENGTH_MASK = 0x7FFFFFFF
_PLAIN_PARTS = tuple(map(int, (Tag.PARA_TEXT, Tag.PARA_CHAR_SHAPE, Tag.PARA_LINE_SEG)))
_FEW_LINES = range(0, 5 * _LINE.size, _LINE.size)
_TRACKED_DELETION = 0x11
_PAGE_BREAK, _COLUMN_BREAK = 4, 8

# Controls that hold settings or print as text
_CLICK_HERE = b"%clk"
_FIELD_EDITED = 1 << 15
_GUTTER_ON_TOP = 2
_FORM_KINDS = {b"+cbt": "checkBtn", b"+rbt": "radioBtn"}
_FORM_CAPTION = re.compile(r"\b(?:Caption|Text):wstring:(\d{1,6}):")
_FORM_CHECKED = re.compile(r"\bValue:int:1\b")

# Tables
_CELL = struct.Struct("<4xI4H2i4hH")
_TEXT_DIRECTION, _LINE_WRAP, _SQUEEZE = 0b111, 0b11000, 0b01000
_OWN_MARGINS = 1 << 16
_HEADER_CELL = 1 << 18
_FIELD_NAME_MARK = b"\xff\x1b\x02"
_FIELD_NAME_MARK_OFFSET = 38
_FIELD_NAME_OFFSET = 49

# Pictures, text boxes, figures and groups
_GROUP = b"$con"
_FIGURES: dict[bytes, Literal["rectangle", "ellipse", "line", "other"]] = {
    b"$rec": "rectangle",
    b"$ell": "ellipse",
    b"$lin": "line",
    b"$col": "line",
    b"$pol": "other",
    b"$cur": "other",
    b"$arc": "other",
}


# Sections and paragraphs


def read_hwp5(data: bytes, budget: Budget) -> Document:
    try:
        container = Container(data, budget)
        info = read_doc_info(record_tree(container.doc_info(), budget.nodes), container)
        body = _BodyReader(Context(info.catalogue, budget), info.pictures)
        streams = container.sections(info.n_sections)
        return Document(tuple(body.section(record_tree(s, budget.nodes)) for s in streams))
    except struct.error as error:
        raise damaged("a record is too short") from error
    except zlib.error as error:
        raise damaged(str(error)) from error


class _BodyReader:
    def __init__(self, context: Context, pictures: Pictures) -> None:
        self.context = context
        self.pictures = pictures

    def section(self, root: Record) -> Section:
        records = list(takewhile(lambda record: record.tag == Tag.PARA_HEADER, root.children))
        if not records or not _is_whole(records):
            raise damaged("the end of a section is missing")
        self.context.tables_unread = _count_tables([root])
        *paragraphs, last = self.paragraphs(records)
        appended = records[-1].children + root.children[len(records) :]
        last = replace(last, items=last.items + tuple(self._appended_pages(appended)))
        return self.context.section((*paragraphs, last))

    def paragraphs(self, records: Sequence[Record]) -> tuple[Paragraph, ...]:
        return joined(map(self._paragraph, records))

    def _paragraph(self, record: Record) -> BuiltParagraph:
        if plain := _plain_paragraph(record, self.context):
            return plain, False
        stored = _StoredParagraph(record, self.context)
        columns = None
        for control in stored.controls:
            if control_id(control.data) == b"secd":
                _apply_section(control, self.context)
            elif control_id(control.data) == b"cold":
                columns = _read_columns(control)
        style, heading = self.context.catalogue.paragraph_format(stored.format_number)
        marker = None
        if heading and not stored.end_deleted:
            marker = self.context.markers.next(heading, stored.end_style)
        builder = self._builder(stored)
        items, lines = builder.items(), builder.lines(stored.lines)
        paragraph = Paragraph(
            items, style, lines, marker, stored.end_style, stored.break_before, columns
        )
        return paragraph, stored.end_deleted

    def _builder(self, stored: _StoredParagraph) -> ParagraphBuilder:
        builder = ParagraphBuilder(self.context.budget.runs)
        for (position, text, code), style, control, deleted in stored.contents():
            if deleted or (control and control_id(control.data) == _HIDDEN_COMMENT):
                self.context.tables_unread -= _count_tables([control] if control else [])
            elif control:
                self._add_control(builder, position, control, style)
            elif text:
                builder.add_text(position, text, style)
            elif code == _TAB:
                builder.add(position, TextRun("\t", style))
            elif code == _FIELD_END:
                builder.end_field()
        return builder

    def _add_control(
        self, builder: ParagraphBuilder, position: int, control: Record, style: CharStyle
    ) -> None:
        if control_id(control.data).startswith(b"%"):
            builder.begin_field(_field_guide(control))
            self.context.tables_unread -= _count_tables([control])
        elif run := _text_control(control, style):
            builder.add(position, run)
        else:
            with self.context.budget.nested():
                for item in self._objects(control, style):
                    builder.add(position, item)

    def _objects(self, control: Record, style: CharStyle) -> Iterator[Item]:
        kind = control_id(control.data)
        flags = Cursor(control.data, 4).number("I")
        if kind == b"tbl ":
            self.context.tables_unread -= 1
            yield _read_table(control, self)
        elif kind == b"gso ":
            yield _read_drawing(control, self)
        elif kind == b"eqed":
            script = control.first(Tag.EQEDIT)
            text = Cursor(script.data, 4).string() if script else ""
            yield Equation(_read_placement(control), text)
        elif kind in _NOTES:
            yield _note_mark(control, _NOTES[kind].upper(), style, self.context)
            yield Aside(_NOTES[kind], self._listed(control))
        elif kind in _MARGINALS:
            pages = codes.PAGE_PARITIES[bits(flags, 0, 2)]
            yield Aside(_MARGINALS[kind], self._listed(control), pages)
        elif kind == b"secd":
            parities = (code for code in range(3) if bits(flags, _FIRST_MASTER_PAGE_BIT + code))
            for _, records in _paragraph_lists(control.children):
                pages = codes.PAGE_PARITIES[next(parities, 0)]
                yield Aside("master_page", self.paragraphs(records), pages)

    def _listed(self, control: Record) -> tuple[Paragraph, ...]:
        lists = _paragraph_lists(control.children)
        if not lists:
            raise damaged("a header, footer or note has no text")
        return self.paragraphs([record for _, records in lists for record in records])

    def _appended_pages(self, records: list[Record]) -> Iterator[Aside]:
        """After a section's text come master pages for single pages, and then memos."""
        pages = list(takewhile(lambda record: record.tag != Tag.MEMO_LIST, records))
        self.context.tables_unread -= _count_tables(records[len(pages) :])
        for _, paragraphs in _paragraph_lists(pages):
            yield Aside("master_page", self.paragraphs(paragraphs), "one")


def _is_whole(paragraphs: list[Record]) -> bool:
    """The last paragraph of each list is marked, unless the writer marks none even in cells."""
    if any(map(_is_last_in_list, paragraphs)):
        return True
    inner = [r for p in paragraphs for r in p.descendants() if r.tag == Tag.PARA_HEADER]
    return bool(inner) and not any(map(_is_last_in_list, inner))


def _count_tables(records: list[Record]) -> int:
    count = 0
    while records:
        records = [child for record in records for child in record.children]
        count += [record.tag for record in records].count(Tag.TABLE)
    return count


# Tokens of a PARA_TEXT record


class _Token(NamedTuple):
    position: int
    text: str
    code: int = 0
    """A tab or a control has a code, and plain text has 0."""


def _tokens(data: bytes, cuts: list[int]) -> Iterator[_Token]:
    """Splits stored text at its controls, and at the positions in `cuts`, which are sorted."""
    position, end = 0, len(data) // 2
    while position < end:
        match = _CODE_OR_SHORTENED_SYMBOL.match(data, 2 * position)
        stop = match.start(1) // 2 if match else end
        if stop > position:
            inside = cuts[bisect_right(cuts, position) : bisect_left(cuts, stop)]
            edges = (position, *[cut for cut in inside if not _is_low_surrogate(data, cut)], stop)
            for first, last in pairwise(edges):
                yield _Token(first, data[2 * first : 2 * last].decode("utf-16-le", "replace"))
        if not match:
            return
        code = int.from_bytes(match[1], "little")
        position = stop + (CONTROL_UNITS if code in _WIDE_CODES else 1)
        if position > end:
            raise damaged("a paragraph ends inside a control")
        if code >= _FIRST_CHARACTER:
            yield _Token(stop, unshortened(chr(code)))
        else:
            yield _Token(stop, _CHARACTERS.get(code, ""), code)


def _is_low_surrogate(data: bytes, position: int) -> bool:
    return data[2 * position + 1] & 0xFC == 0xDC


# The records under a PARA_HEADER


class _StyledToken(NamedTuple):
    token: _Token
    style: CharStyle
    control: Record | None
    deleted: bool


class _StoredParagraph:
    """Unpacks the records of one paragraph: its text, styles, lines and tracked deletions."""

    def __init__(self, record: Record, context: Context) -> None:
        length, self.format_number, breaks = _PARA_HEADER.unpack_from(record.data)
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
        self._deletion_edges = _deletion_edges(self._rows(Tag.PARA_RANGE_TAG, _RANGE))
        self.end_style = self._styles[-1]
        self.end_deleted = self._is_deleted(max(len(self._text) // 2 - 1, 0))

    def contents(self) -> Iterator[_StyledToken]:
        controls = iter(self.controls)
        for token in _tokens(self._text, sorted(self._style_starts + self._deletion_edges)):
            control = None
            if not token.text:
                self._nodes.spend(1)
            if token.code in _OWNS_CONTROL and (control := next(controls, None)) is None:
                raise damaged("a table or other object is missing")
            style = self._styles[max(bisect_right(self._style_starts, token.position) - 1, 0)]
            yield _StyledToken(token, style, control, self._is_deleted(token.position))
        # Some writers give a control no place in the text.
        for control in controls:
            yield _StyledToken(
                _Token(len(self._text) // 2, ""), self.end_style, control, deleted=False
            )

    def _is_deleted(self, position: int) -> bool:
        return bisect_right(self._deletion_edges, position) % 2 == 1

    def _rows(self, tag: Tag, layout: struct.Struct) -> list[tuple[int, ...]]:
        data = self._parts.get(tag)
        if not data:
            return []
        count = len(data) // layout.size
        self._nodes.spend(max(count - 1, 0))
        return list(layout.iter_unpack(data[: count * layout.size]))


def _plain_paragraph(record: Record, context: Context) -> Paragraph | None:
    """Quickly reads a paragraph of one style with no controls, breaks or marker, or gives None."""
    length, format_number, breaks = _PARA_HEADER.unpack_from(record.data)
    parts = {child.tag: child.data for child in record.children}
    stored, changes, lines = [parts.pop(tag, b"") for tag in _PLAIN_PARTS]
    if parts or breaks or len(changes) != _STYLE_CHANGE.size or len(lines) not in _FEW_LINES:
        return None
    text = stored.decode("utf-16-le", "replace").removesuffix("\r")
    style, heading = context.catalogue.paragraph_format(format_number)
    if heading or len(text) + 1 != length & _LENGTH_MASK or _NEEDS_TOKENS.search(text):
        return None
    end_style = context.catalogue.char_style(_STYLE_CHANGE.unpack(changes)[1])
    contents = plain_contents(text, end_style, _LINE.iter_unpack(lines))
    return Paragraph(contents[0], style, contents[1], None, end_style) if contents else None


def _is_last_in_list(record: Record) -> bool:
    return bool(bits(_PARA_HEADER.unpack_from(record.data)[0], 31))


def _deletion_edges(ranges: list[tuple[int, ...]]) -> list[int]:
    """Returns the positions at which tracked deletions start and end, in turn."""
    edges: list[int] = []
    for start, end, kind in sorted(ranges):
        if kind != _TRACKED_DELETION or end <= start:
            continue
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    return edges


# Controls that hold settings or print as text


def _apply_section(control: Record, context: Context) -> None:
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


def _read_columns(control: Record) -> Columns:
    cursor = Cursor(control.data, 4)
    flags, gap = cursor.take("Hh")
    count = max(bits(flags, 2, 8), 1)
    if count == 1:
        return Columns()
    if bits(flags, 12):
        return Columns(count, pt(gap))
    return Columns(count, 0.0, tuple(float(w) for w, _ in cursor.repeated("HH", count)))


def _field_guide(control: Record) -> str:
    cursor = Cursor(control.data, 4)
    edited = cursor.number("Ix") & _FIELD_EDITED
    untouched = control_id(control.data) == _CLICK_HERE and not edited
    return guide_text(cursor.string()) if untouched else ""


def _note_mark(control: Record, counter: str, style: CharStyle, context: Context) -> TextRun:
    cursor = Cursor(control.data, 4)
    look = context.note_formats[counter]
    if cursor.left < 12:
        return context.note_mark(counter, cursor.number("I"), look, style)
    number, prefix, suffix = cursor.number("I"), cursor.character(), cursor.character()
    look = NumberFormat(numeral_name(cursor.number("H")), prefix, suffix, look.user_character)
    return context.note_mark(counter, number, look, style)


def _text_control(control: Record, style: CharStyle) -> TextRun | None:
    kind = control_id(control.data)
    cursor = Cursor(control.data, 4)
    if kind == b"atno":
        flags, number = cursor.take("IH")
        look = _number_format(bits(flags, 4, 8), cursor)
        counter = COUNTERS[bits(flags, 0, 4)]
        return automatic_number(counter, number, look, bool(bits(flags, 12)), style)
    if kind == b"tcps":
        text = "".join(map(unshortened, cursor.string()))
        return overlapped(text, FRAMES[cursor.number("B")], style)
    if kind == b"tdut":
        return ruby(cursor.string(), cursor.string(), style)
    if form := control.first(Tag.FORM_OBJECT):
        return _form_object(form.data, style)
    return None


def _number_format(code: int, cursor: Cursor) -> NumberFormat:
    user_character = cursor.character()
    return NumberFormat(numeral_name(code), cursor.character(), cursor.character(), user_character)


def _form_object(data: bytes, style: CharStyle) -> TextRun:
    properties = Cursor(data, 12).string()
    match = _FORM_CAPTION.search(properties)
    caption = properties[match.end() : match.end() + int(match[1])] if match else ""
    kind = _FORM_KINDS.get(control_id(data), "")
    return form_object(kind, caption, bool(_FORM_CHECKED.search(properties)), style)


# What tables, drawings and notes share


class _ParagraphList(NamedTuple):
    header: bytes
    records: list[Record]


def _paragraph_lists(records: Iterable[Record]) -> list[_ParagraphList]:
    """A list's paragraphs follow its header, as siblings."""
    lists: list[_ParagraphList] = []
    list_header, para_header = int(Tag.LIST_HEADER), int(Tag.PARA_HEADER)
    for record in records:
        if record.tag == list_header:
            lists.append(_ParagraphList(record.data, []))
        elif record.tag == para_header and lists:
            lists[-1].records.append(record)
    for header, paragraphs in lists:
        if len(paragraphs) < int.from_bytes(header[:2], "little"):
            raise damaged("paragraphs are missing")
    return lists


def _read_placement(control: Record) -> Placement:
    flags, y, x, width, height, *margins = Cursor(control.data, 4).take("I4i4x4h")
    return Placement(
        pt(width),
        pt(height),
        bool(bits(flags, 0)),
        codes.margins_pt(*margins),
        codes.WRAPS[bits(flags, 21, 3)],
        codes.X_ORIGINS[bits(flags, 8, 2)],
        codes.HORIZONTAL_ALIGNMENTS[bits(flags, 10, 3)],
        pt(x),
        codes.Y_ORIGINS[bits(flags, 3, 2)],
        codes.VERTICAL_ALIGNMENTS[bits(flags, 5, 3)],
        pt(y),
    )


def _read_caption(records: Iterable[Record], body: _BodyReader) -> Caption | None:
    for header, paragraphs in _paragraph_lists(records):
        flags, gap = Cursor(header, 8).take("I4xh")
        return Caption(body.paragraphs(paragraphs), codes.CAPTION_SIDES[bits(flags, 0, 2)], pt(gap))
    return None


# Tables


def _read_table(control: Record, body: _BodyReader) -> NativeTable:
    tags = [child.tag for child in control.children]
    if Tag.TABLE not in tags:
        raise damaged("a table has no grid")
    split = tags.index(Tag.TABLE)
    catalogue = body.context.catalogue
    cursor = Cursor(control.children[split].data)
    flags, n_rows, n_cols, spacing, *margins = cursor.take("IHHh4h")
    cursor.position += 2 * n_rows  # each row's count of cells, which can be stale
    border_fill = catalogue.border_fill(cursor.number("H"))
    zones = [
        Zone(first_row, first_col, last_row, last_col, catalogue.border_fill(number))
        for first_row, first_col, last_row, last_col, number in cursor.repeated(
            "5H", cursor.number("H")
        )
    ]
    stored = _paragraph_lists(control.children[split:])
    reserve(body.context.budget, n_rows, n_cols, len(stored))
    caption = _read_caption(control.children[:split], body)
    table_margins = codes.margins_pt(*margins)
    cells = [_cell(cell, table_margins, body) for cell in stored]
    return NativeTable(
        n_rows,
        n_cols,
        tiled(n_rows, n_cols, cells, zones, body.context.budget),
        _read_placement(control),
        caption,
        codes.PAGE_BREAKS[bits(flags, 0, 2)],
        bool(bits(flags, 2)),
        pt(spacing),
        border_fill,
    )


def _cell(stored: _ParagraphList, table_margins: Margins, body: _BodyReader) -> NativeCell:
    header = stored.header
    flags, col, row, col_span, row_span, width, height, *margins, border = _CELL.unpack_from(header)
    named = header.startswith(_FIELD_NAME_MARK, _FIELD_NAME_MARK_OFFSET)
    return NativeCell(
        row,
        col,
        row_span,
        col_span,
        pt(width),
        pt(height),
        body.paragraphs(stored.records),
        codes.margins_pt(*margins) if flags & _OWN_MARGINS else table_margins,
        body.context.catalogue.border_fill(border),
        codes.VERTICAL_ALIGNMENTS[bits(flags, 5, 2)],
        vertical_text=bool(flags & _TEXT_DIRECTION),
        header=bool(flags & _HEADER_CELL),
        field_name=Cursor(header, _FIELD_NAME_OFFSET).string() if named else "",
        one_line=flags & _LINE_WRAP == _SQUEEZE,
    )


# Pictures, text boxes, figures and groups


def _read_drawing(control: Record, body: _BodyReader) -> Drawing:
    placement = _read_placement(control)
    if not control.first(Tag.SHAPE_COMPONENT):
        raise damaged("a drawing has no shape")
    caption = _read_caption(control.children, body)
    whole_pt = Box(0.0, 0.0, placement.width_pt, placement.height_pt)
    shapes = tuple(
        shape
        for component in control.all(Tag.SHAPE_COMPONENT)
        for shape in _shapes(component, whole_pt, body)
    )
    return Drawing(placement, shapes, caption)


def _shapes(component: Record, whole_pt: Box | None, body: _BodyReader) -> Iterator[Shape]:
    """`whole_pt` is the drawing's box, for the component that is not part of a group."""
    kind = control_id(component.data)
    # The outermost component gives its id twice.
    cursor = Cursor(component.data, 8 if component.data[4:8] == component.data[:4] else 4)
    width, height, n_pairs = cursor.take("12xii22xH")
    matrix = Matrix.product(Matrix(*row) for row in cursor.repeated("6d", 1 + 2 * n_pairs))
    if kind == _GROUP:
        members = component.all(Tag.SHAPE_COMPONENT)
        if len(members) < cursor.number("H"):
            raise damaged("a group's shapes are missing")
        with body.context.budget.nested():
            for member in members:
                yield from _shapes(member, None, body)
        return
    if kind in _FIGURES and not component.children:
        raise damaged("a shape is incomplete")
    shape = Shape("other", whole_pt or matrix.box_pt(width, height))
    if picture := component.first(Tag.PICTURE):
        shape = _picture(shape, picture.data, body)
    elif kind in _FIGURES:
        shape = replace(
            shape,
            kind=_FIGURES[kind],
            outline=_outline(*cursor.take("IiIx")),
            fill=read_fill(cursor, body.pictures),
            points_pt=tuple(matrix.point_pt(*point) for point in _points(component)),
        )
    for header, paragraphs in _paragraph_lists(component.children):
        flags, *margins = Cursor(header, 4).take("I4h")
        shape = replace(
            shape,
            paragraphs=shape.paragraphs + body.paragraphs(paragraphs),
            margins=codes.margins_pt(*margins),
            align=codes.VERTICAL_ALIGNMENTS[bits(flags, 5, 2)],
        )
    yield shape


def _outline(bgr: int, width: int, flags: int) -> Border | None:
    kind = codes.LINE_KINDS[bits(flags, 0, 6)]
    return Border(kind, pt(width), codes.colour(bgr)) if kind else None


def _points(component: Record) -> list[Point]:
    if line := component.first(Tag.LINE):
        return Cursor(line.data).repeated("ii", 2)
    if polygon := component.first(Tag.POLYGON):
        cursor = Cursor(polygon.data)
        return cursor.repeated("ii", cursor.number("I"))
    return []


def _picture(shape: Shape, data: bytes, body: _BodyReader) -> Shape:
    cursor = Cursor(data)
    outline = _outline(*cursor.take("IiI"))
    clip = Box(*cursor.take("32x4i8x"))
    image = body.pictures.read(cursor)
    effects, width, height = cursor.take("5xIii")
    # Effects, of any length, come before the size.
    crop = crop_shares(clip, (0, 0) if effects else (width, height), image)
    return replace(shape, kind="picture", outline=outline, image=image, image_crop=crop)
