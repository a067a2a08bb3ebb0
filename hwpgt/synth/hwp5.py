"""Writes a Document as an HWP 5 file.

The sections are written first, which numbers their styles. DocInfo then lists those styles, and
the streams go into an OLE compound file.
"""

import struct
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain
from uuid import UUID

from hwpgt.hwp.document import (
    Caption,
    Columns,
    Document,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Section,
    TextRun,
)
from hwpgt.hwp.styles import (
    BLACK,
    Border,
    BorderFill,
    CharStyle,
    Fill,
    Margins,
    PageSetup,
    ParagraphStyle,
    TabStop,
)
from hwpgt.synth import catalogue as codes
from hwpgt.synth.catalogue import (
    Catalogue,
    doubled_hwpunits,
    hwpunits,
    percent,
    preview_text,
    usual_margins,
    writable_items,
)
from hwpgt.synth.compound_file import LITTLE_ENDIAN, write_compound_file

# The file
_SIGNATURE = b"HWP Document File"
_VERSION = 0x05000304
_COMPRESSED = 1
_LINK_DOC_BYTES = 524
_SUMMARY_FORMAT = UUID("9fa2b660-1061-11d4-b4c6-006097c09d8c").bytes_le
_DICTIONARY_PROPERTY, _TITLE_PROPERTY, _WIDE_STRING = 0, 2, 0x1F

# Records
_LONG_RECORD = 0xFFF
_NO_COLOR = 0xFFFFFFFF

# A section: page set-up, paragraphs and tables
_DEFINITION_CODE, _TAB_CODE, _LINE_BREAK_CODE, _OBJECT_CODE = 2, 9, 10, 11
_PARAGRAPH_END = "\r"
_TAB = "\t" + "\0" * 6 + "\t"
_LAST_PARAGRAPH = 1 << 31
_STARTS_SECTION, _STARTS_COLUMNS = 1, 2
_BREAKS = {None: 0, "page": 4, "column": 8}
_EQUAL_COLUMNS = 1 << 12
_MOVES_WITH_TEXT, _ABSOLUTE_SIZE, _NUMBERED_AS_TABLE = 1 << 13, 4 << 15 | 2 << 18, 2 << 26
_VERTICAL_TEXT = 2
_PAGE_BORDER_FROM_PAPER = 1

# DocInfo: fonts and styles
_TRUE_TYPE = 1
_SLASH, _BACKSLASH = 2 << 2, 2 << 5
_COLOR_FILL, _GRADIENT_FILL = 1, 4
_NO_HATCH, _SLASH_HATCH = -1, 3
_LINEAR, _RADIAL = 1, 2
_SHADOW_OFFSET_PERCENT, _SHADOW_COLOR = 10, "#c0c0c0"
_SAME_CHAR_SHAPE = -1


# The file


def write_hwp(document: Document) -> bytes:
    """Writes text and tables, with their styles. Anything else raises ValueError."""
    catalogue = Catalogue()
    sections = {
        f"Section{index}": _deflated(_body_text(section, catalogue))
        for index, section in enumerate(document.sections)
    }
    preview = preview_text(document)
    return write_compound_file(
        {
            "FileHeader": struct.pack("<32sII216x", _SIGNATURE, _VERSION, _COMPRESSED),
            "DocInfo": _deflated(_doc_info(catalogue, len(sections))),
            "BodyText": sections,
            "\x05HwpSummaryInformation": _summary(title=preview.partition("\r")[0]),
            "PrvText": _utf16(preview),
            "DocOptions": {"_LinkDoc": bytes(_LINK_DOC_BYTES)},
            "Scripts": {
                "JScriptVersion": _deflated(struct.pack("<2I", 1, 0)),
                "DefaultJScript": _deflated(struct.pack("<16xi", -1)),  # four empty scripts
            },
        }
    )


def _deflated(data: bytes) -> bytes:
    """Compresses as Hancom does: gzip's body and trailer, without its header."""
    trailer = struct.pack("<2I", zlib.crc32(data), len(data))
    return zlib.compress(data, wbits=-zlib.MAX_WBITS) + trailer


def _summary(title: str) -> bytes:
    """Packs a property set (MS-OLEPS): the title, and an empty dictionary that pyhwp needs."""
    stream, listing = struct.Struct("<H6x16sI16sI"), struct.Struct("<6I")
    text = _utf16(title + "\0")
    value = struct.pack("<2I", _WIDE_STRING, len(text) // 2) + text + bytes(-len(text) % 4)
    dictionary = struct.pack("<I", 0)
    offsets = {_TITLE_PROPERTY: listing.size, _DICTIONARY_PROPERTY: listing.size + len(value)}
    size = listing.size + len(value) + len(dictionary)
    return (
        stream.pack(LITTLE_ENDIAN, _SUMMARY_FORMAT, 1, _SUMMARY_FORMAT, stream.size)
        + listing.pack(size, len(offsets), *chain(*offsets.items()))
        + value
        + dictionary
    )


# Records


class _Tag(IntEnum):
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


def _record(tag: _Tag, level: int, payload: bytes) -> bytes:
    size = len(payload)
    header = struct.pack("<I", tag | level << 10 | min(size, _LONG_RECORD) << 20)
    return header + (struct.pack("<I", size) if size >= _LONG_RECORD else b"") + payload


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le")


def _counted_text(text: str) -> bytes:
    data = _utf16(text)
    return struct.pack("<H", len(data) // 2) + data


def _colorref(color: str | None) -> int:
    return _NO_COLOR if color is None else int.from_bytes(bytes.fromhex(color[1:]), "little")


def _packed_margins(margins: Margins) -> bytes:
    return struct.pack("<4h", *map(hwpunits, margins))


# A section: page set-up, paragraphs and tables


def _body_text(section: Section, catalogue: Catalogue) -> bytes:
    return b"".join(_paragraphs(section.paragraphs, 0, catalogue, section.page))


def _paragraphs(
    paragraphs: Sequence[Paragraph], level: int, catalogue: Catalogue, page: PageSetup | None = None
) -> Iterator[bytes]:
    listed = paragraphs or [Paragraph()]
    for index, paragraph in enumerate(listed, 1):
        yield from _paragraph(paragraph, level, catalogue, page, last=index == len(listed))
        page = None


def _paragraph(
    paragraph: Paragraph, level: int, catalogue: Catalogue, page: PageSetup | None, last: bool
) -> Iterator[bytes]:
    """A section's first paragraph carries its `page`."""
    text = bytearray()
    controls: list[bytes] = []
    breaks, used_codes = _BREAKS[paragraph.break_before], set()
    if page:
        text += _anchor(_DEFINITION_CODE, b"secd")
        controls += _section_definition(page, level + 1, catalogue)
        breaks |= _STARTS_SECTION
    if page or paragraph.columns:
        text += _anchor(_DEFINITION_CODE, b"cold")
        controls.append(_column_definition(paragraph.columns or Columns(), level + 1))
        breaks |= _STARTS_COLUMNS
        used_codes.add(_DEFINITION_CODE)

    shapes: list[tuple[int, int]] = []
    for item in [*writable_items(paragraph), TextRun(_PARAGRAPH_END, paragraph.end_style)]:
        style = item.style if isinstance(item, TextRun) else paragraph.end_style
        shape = catalogue.char_styles.number(style)
        if not shapes or shapes[-1][1] != shape:
            shapes.append((len(text) // 2 if shapes else 0, shape))
        if isinstance(item, TextRun):
            text += _utf16(item.text.replace("\t", _TAB))
            used_codes |= {code for code in (_TAB_CODE, _LINE_BREAK_CODE) if chr(code) in item.text}
        else:
            text += _anchor(_OBJECT_CODE, b"tbl ")
            controls += _table(item, level + 1, catalogue)
            used_codes.add(_OBJECT_CODE)

    n_units = len(text) // 2
    header = struct.pack(
        "<IIHxBH10x",
        n_units | _LAST_PARAGRAPH * last,
        sum(1 << code for code in used_codes),
        catalogue.paragraph_styles.number(paragraph.style),
        breaks,
        len(shapes),
    )
    yield _record(_Tag.PARA_HEADER, level, header)
    if n_units > len(_PARAGRAPH_END):
        yield _record(_Tag.PARA_TEXT, level + 1, bytes(text))
    yield _record(_Tag.PARA_CHAR_SHAPE, level + 1, b"".join(struct.pack("<2I", *s) for s in shapes))
    yield from controls


def _anchor(code: int, control_id: bytes) -> bytes:
    return struct.pack("<H4s8xH", code, control_id[::-1], code)


def _control(control_id: bytes, level: int, payload: bytes) -> bytes:
    return _record(_Tag.CTRL_HEADER, level, control_id[::-1] + payload)


def _section_definition(page: PageSetup, level: int, catalogue: Catalogue) -> Iterator[bytes]:
    gap, tab = hwpunits(codes.COLUMN_GAP_PT), codes.doubled_hwpunits(codes.DEFAULT_TAB_PT)
    outline_numbering = 1
    yield _control(b"secd", level, struct.pack("<4xH4xIH18x", gap, tab, outline_numbering))

    # The paper is stored upright, whichever way it is printed.
    lengths = *sorted([page.width_pt, page.height_pt]), *page.margins
    paper = map(hwpunits, (*lengths, page.header_pt, page.footer_pt))
    landscape = page.width_pt > page.height_pt
    yield _record(_Tag.PAGE_DEF, level + 1, struct.pack("<8I4xI", *paper, landscape))

    notes = struct.pack(
        "<8x2Hi3hBB4x",
        *(ord(")"), 1, codes.USUAL_NOTE_LINE_LENGTH),
        *map(hwpunits, codes.NOTE_SPACING_PT),
        *(codes.LINE_KINDS["solid"].hwp5, 1),
    )
    yield from [_record(_Tag.FOOTNOTE_SHAPE, level + 1, notes)] * 2  # footnotes and endnotes
    offsets = [hwpunits(codes.PAGE_BORDER_OFFSET_PT)] * 4
    border = struct.pack("<I5H", _PAGE_BORDER_FROM_PAPER, *offsets, catalogue.no_border)
    yield from [_record(_Tag.PAGE_BORDER_FILL, level + 1, border)] * 3  # all, even and odd pages


def _column_definition(columns: Columns, level: int) -> bytes:
    flags = columns.count << 2 | _EQUAL_COLUMNS
    return _control(b"cold", level, struct.pack("<2H8x", flags, hwpunits(columns.gap_pt)))


def _table(table: NativeTable, level: int, catalogue: Catalogue) -> Iterator[bytes]:
    yield _control(b"tbl ", level, _placement(table.placement, catalogue.next_table()))
    if table.caption:
        yield from _caption(table.caption, table.placement, level + 1, catalogue)
    margins = usual_margins(table)
    cells_in_row = Counter(cell.row for cell in table.cells)
    grid = struct.pack(
        f"<I3H8s{table.n_rows}HH2x",
        codes.PAGE_BREAKS[table.page_break].hwp5 | table.repeat_header << 2,
        *(table.n_rows, table.n_cols, hwpunits(table.cell_spacing_pt), _packed_margins(margins)),
        *(cells_in_row[row] for row in range(table.n_rows)),
        catalogue.border_fills.number(table.border_fill),
    )
    yield _record(_Tag.TABLE, level + 1, grid)
    for cell in table.cells:
        yield _record(_Tag.LIST_HEADER, level + 1, _cell(cell, margins, catalogue))
        yield from _paragraphs(cell.paragraphs, level + 1, catalogue)


def _placement(placement: Placement, number: int) -> bytes:
    flags = (
        placement.inline
        | codes.Y_ORIGINS[placement.y_from].hwp5 << 3
        | codes.Y_ALIGNMENTS[placement.y_align].hwp5 << 5
        | codes.X_ORIGINS[placement.x_from].hwp5 << 8
        | codes.X_ALIGNMENTS[placement.x_align].hwp5 << 10
        | codes.WRAPS[placement.wrap].hwp5 << 21
        | _MOVES_WITH_TEXT
        | _ABSOLUTE_SIZE
        | _NUMBERED_AS_TABLE
    )
    lengths = placement.y_pt, placement.x_pt, placement.width_pt, placement.height_pt
    z_order = instance_id = number
    margins = _packed_margins(placement.margins)
    return struct.pack("<I5i8sI6x", flags, *map(hwpunits, lengths), z_order, margins, instance_id)


def _caption(caption: Caption, of: Placement, level: int, catalogue: Catalogue) -> Iterator[bytes]:
    header = struct.pack(
        "<I4xIIHI8x",
        max(len(caption.paragraphs), 1),
        codes.CAPTION_SIDES[caption.side].hwp5,
        *map(hwpunits, (codes.SIDE_CAPTION_WIDTH_PT, caption.gap_pt, of.width_pt)),
    )
    yield _record(_Tag.LIST_HEADER, level, header)
    yield from _paragraphs(caption.paragraphs, level, catalogue)


def _cell(cell: NativeCell, table_margins: Margins, catalogue: Catalogue) -> bytes:
    flags = (
        _VERTICAL_TEXT * cell.vertical_text
        | cell.one_line << 3
        | codes.Y_ALIGNMENTS[cell.align].hwp5 << 5
        | (cell.margins != table_margins) << 16
        | cell.header << 18
    )
    width, height = hwpunits(cell.width_pt), hwpunits(cell.height_pt)
    return struct.pack(
        "<II4H2i8sHi9x",
        *(max(len(cell.paragraphs), 1), flags, cell.col, cell.row, cell.col_span, cell.row_span),
        *(width, height, _packed_margins(cell.margins)),
        *(catalogue.border_fills.number(cell.border_fill), width),
    )


# DocInfo: fonts and styles


def _doc_info(catalogue: Catalogue, n_sections: int) -> bytes:
    catalogue.complete()
    # In the order in which ID_MAPPINGS counts them, after the embedded files.
    groups = [
        *((_Tag.FACE_NAME, [_face(name) for name in fonts]) for fonts in catalogue.fonts),
        (_Tag.BORDER_FILL, [_border_fill(used) for used in catalogue.border_fills]),
        (_Tag.CHAR_SHAPE, [_char_shape(style, catalogue) for style in catalogue.char_styles]),
        (_Tag.TAB_DEF, [_tab_set(tabs) for tabs in catalogue.tab_sets]),
        (_Tag.NUMBERING, [_outline_numbering()]),
        (_Tag.PARA_SHAPE, [_para_shape(style, catalogue) for style in catalogue.paragraph_styles]),
        (_Tag.STYLE, [_normal_style()]),
    ]
    # The gaps count embedded files, bullets, and memo shapes, tracked changes and their authors.
    counts = struct.pack("<4x11i4x2i12x", *(len(payloads) for _, payloads in groups))
    first_numbers = [1] * 6  # of pages, footnotes, endnotes, pictures, tables and equations
    return b"".join(
        [
            _record(_Tag.DOCUMENT_PROPERTIES, 0, struct.pack("<7H12x", n_sections, *first_numbers)),
            _record(_Tag.ID_MAPPINGS, 0, counts),
            *(_record(tag, 1, payload) for tag, payloads in groups for payload in payloads),
            _record(_Tag.COMPATIBLE_DOCUMENT, 0, bytes(4)),
            _record(_Tag.LAYOUT_COMPATIBILITY, 1, bytes(20)),
        ]
    )


def _face(name: str) -> bytes:
    return bytes([_TRUE_TYPE]) + _counted_text(name)


def _border_fill(used: BorderFill) -> bytes:
    diagonals = _SLASH * bool(used.slash) | _BACKSLASH * bool(used.backslash)
    rules = used.left, used.right, used.top, used.bottom, used.slash or used.backslash
    return struct.pack("<H", diagonals) + b"".join(map(_rule, rules)) + _fill(used.fill or Fill())


def _rule(border: Border | None) -> bytes:
    if border is None:
        return bytes(6)
    kind, width = codes.LINE_KINDS[border.kind].hwp5, codes.rule_width_index(border.width_pt)
    return struct.pack("<BBI", kind, width, _colorref(border.color))


def _fill(fill: Fill) -> bytes:
    """Packs the kinds present, each one's values, a counted extension, and an opacity for each."""
    if gradient := fill.gradient:
        n_colors, centre = len(gradient.colors), codes.GRADIENT_CENTRE_PERCENT
        stops = [100 * i // (n_colors - 1) for i in range(n_colors)] if n_colors > 2 else []
        return struct.pack(
            f"<IB{5 + len(stops)}i{n_colors}IIBx",
            *(_GRADIENT_FILL, _RADIAL if gradient.radial else _LINEAR, round(gradient.angle_deg)),
            *(centre, centre, codes.GRADIENT_STEPS, n_colors, *stops),
            *map(_colorref, gradient.colors),
            *(1, centre),
        )
    if fill.color or fill.hatch_color:
        colors = _colorref(fill.color), _colorref(fill.hatch_color or BLACK)
        hatch = _SLASH_HATCH if fill.hatch_color else _NO_HATCH
        return struct.pack("<3Ii4xx", _COLOR_FILL, *colors, hatch)
    return bytes(8)


def _char_shape(style: CharStyle, catalogue: Catalogue) -> bytes:
    flags = (
        style.italic
        | style.bold << 1
        # A strike is also stored as a line through the middle, which older versions draw.
        | (1 if style.underline else 2 * style.strike) << 2
        | style.superscript << 15
        | style.subscript << 16
        | style.strike << 18
        | style.font_space << 25
    )
    color = _colorref(style.color)
    return struct.pack(
        "<7H7B7b7B7biI2b4IHI",
        *catalogue.font_numbers(style),
        *(percent(script.width) for script in style.scripts),
        *(percent(script.spacing) for script in style.scripts),
        *(percent(script.size) for script in style.scripts),
        *(percent(script.offset) for script in style.scripts),
        *(hwpunits(style.size_pt), flags, _SHADOW_OFFSET_PERCENT, _SHADOW_OFFSET_PERCENT),
        *(
            color,
            color,
            _colorref(style.shade),
            _colorref(_SHADOW_COLOR),
            catalogue.no_border,
            color,
        ),
    )


def _tab_set(tabs: tuple[TabStop, ...]) -> bytes:
    return struct.pack("<4xI", len(tabs)) + b"".join(
        struct.pack(
            "<iBB2x",
            doubled_hwpunits(tab.position_pt),
            codes.TAB_ALIGNMENTS[tab.align].hwp5,
            codes.LINE_KINDS["dot"].hwp5 if tab.leader else 0,
        )
        for tab in tabs
    )


def _outline_numbering() -> bytes:
    head = struct.pack("<6xhi", codes.NUMBER_GAP_PERCENT, _SAME_CHAR_SHAPE)
    levels = b"".join(head + _counted_text(pattern) for pattern in codes.OUTLINE_FORMATS)
    return levels + struct.pack("<2x7I", *[1] * len(codes.OUTLINE_FORMATS))


def _para_shape(style: ParagraphStyle, catalogue: Catalogue) -> bytes:
    spacing_kind = codes.LINE_SPACINGS[style.line_spacing_kind].hwp5
    in_units = round if style.line_spacing_kind == "percent" else doubled_hwpunits
    spacing = in_units(style.line_spacing)
    flags = (
        spacing_kind
        | codes.ALIGNMENTS[style.align].hwp5 << 2
        | style.break_hangul_anywhere << 7
        | style.page_break_before << 19
    )
    left, right, before, after = map(doubled_hwpunits, style.margins)
    return struct.pack(
        "<I6iH2xH12xIi",
        *(flags, left, right, doubled_hwpunits(style.indent_pt), before, after, spacing),
        *(catalogue.tab_sets.number(style.tabs), catalogue.border_fills.number(style.border_fill)),
        *(spacing_kind, spacing),
    )


def _normal_style() -> bytes:
    names = _counted_text("바탕글") + _counted_text("Normal")
    return names + struct.pack("<2xH6x", codes.KOREAN_LANGUAGE_ID)
