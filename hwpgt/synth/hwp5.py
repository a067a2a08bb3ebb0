"""The streams of an HWP 5 file, put together."""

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
    Run,
    Section,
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

# MERGED synth.hwp5.records
# The records that HWP 5 streams are made of, and the values that several share.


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


# MERGED synth.hwp5.doc_info
# The DocInfo stream: fonts and styles.


TRUE_TYPE = 1
SLASH, BACKSLASH = 2 << 2, 2 << 5
COLOR_FILL, GRADIENT_FILL = 1, 4
NO_HATCH, SLASH_HATCH = -1, 3
LINEAR, RADIAL = 1, 2
SHADOW_OFFSET_PERCENT, SHADOW_COLOR = 10, "#c0c0c0"
SAME_CHAR_SHAPE = -1


def doc_info(catalogue: Catalogue, n_sections: int) -> bytes:
    catalogue.complete()
    # In the order in which ID_MAPPINGS counts them, after the embedded files.
    groups = [
        *((Tag.FACE_NAME, [_face(name) for name in fonts]) for fonts in catalogue.fonts),
        (Tag.BORDER_FILL, [_border_fill(used) for used in catalogue.border_fills]),
        (Tag.CHAR_SHAPE, [_char_shape(style, catalogue) for style in catalogue.char_styles]),
        (Tag.TAB_DEF, [_tab_set(tabs) for tabs in catalogue.tab_sets]),
        (Tag.NUMBERING, [_outline_numbering()]),
        (Tag.PARA_SHAPE, [_para_shape(style, catalogue) for style in catalogue.paragraph_styles]),
        (Tag.STYLE, [_normal_style()]),
    ]
    # The gaps count embedded files, bullets, and memo shapes, tracked changes and their authors.
    counts = struct.pack("<4x11i4x2i12x", *(len(payloads) for _, payloads in groups))
    first_numbers = [1] * 6  # of pages, footnotes, endnotes, pictures, tables and equations
    return b"".join(
        [
            record(Tag.DOCUMENT_PROPERTIES, 0, struct.pack("<7H12x", n_sections, *first_numbers)),
            record(Tag.ID_MAPPINGS, 0, counts),
            *(record(tag, 1, payload) for tag, payloads in groups for payload in payloads),
            record(Tag.COMPATIBLE_DOCUMENT, 0, bytes(4)),
            record(Tag.LAYOUT_COMPATIBILITY, 1, bytes(20)),
        ]
    )


def _face(name: str) -> bytes:
    return bytes([TRUE_TYPE]) + counted_text(name)


def _border_fill(used: BorderFill) -> bytes:
    diagonals = SLASH * bool(used.slash) | BACKSLASH * bool(used.backslash)
    rules = used.left, used.right, used.top, used.bottom, used.slash or used.backslash
    return struct.pack("<H", diagonals) + b"".join(map(_rule, rules)) + _fill(used.fill or Fill())


def _rule(border: Border | None) -> bytes:
    if border is None:
        return bytes(6)
    kind, width = codes.LINE_KINDS[border.kind].hwp5, codes.rule_width_index(border.width_pt)
    return struct.pack("<BBI", kind, width, colorref(border.color))


def _fill(fill: Fill) -> bytes:
    """The kinds present, each one's values, a counted extension, and an opacity for each."""
    if gradient := fill.gradient:
        n_colors, centre = len(gradient.colors), codes.GRADIENT_CENTRE_PERCENT
        stops = [100 * i // (n_colors - 1) for i in range(n_colors)] if n_colors > 2 else []
        return struct.pack(
            f"<IB{5 + len(stops)}i{n_colors}IIBx",
            *(GRADIENT_FILL, RADIAL if gradient.radial else LINEAR, round(gradient.angle_deg)),
            *(centre, centre, codes.GRADIENT_STEPS, n_colors, *stops),
            *map(colorref, gradient.colors),
            *(1, centre),
        )
    if fill.color or fill.hatch_color:
        colors = colorref(fill.color), colorref(fill.hatch_color or BLACK)
        hatch = SLASH_HATCH if fill.hatch_color else NO_HATCH
        return struct.pack("<3Ii4xx", COLOR_FILL, *colors, hatch)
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
    color = colorref(style.color)
    return struct.pack(
        "<7H7B7b7B7biI2b4IHI",
        *catalogue.font_numbers(style),
        *(percent(script.width) for script in style.scripts),
        *(percent(script.spacing) for script in style.scripts),
        *(percent(script.size) for script in style.scripts),
        *(percent(script.offset) for script in style.scripts),
        *(hwpunits(style.size_pt), flags, SHADOW_OFFSET_PERCENT, SHADOW_OFFSET_PERCENT),
        *(color, color, colorref(style.shade), colorref(SHADOW_COLOR), catalogue.no_border, color),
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
    head = struct.pack("<6xhi", codes.NUMBER_GAP_PERCENT, SAME_CHAR_SHAPE)
    levels = b"".join(head + counted_text(pattern) for pattern in codes.OUTLINE_FORMATS)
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
    names = counted_text("바탕글") + counted_text("Normal")
    return names + struct.pack("<2xH6x", codes.KOREAN_LANGUAGE_ID)


# MERGED synth.hwp5.body_text
# A BodyText/Section stream: page set-up, paragraphs and tables.


DEFINITION_CODE, TAB_CODE, LINE_BREAK_CODE, OBJECT_CODE = 2, 9, 10, 11
PARAGRAPH_END = "\r"
TAB = "\t" + "\0" * 6 + "\t"
LAST_PARAGRAPH = 1 << 31
STARTS_SECTION, STARTS_COLUMNS = 1, 2
BREAKS = {None: 0, "page": 4, "column": 8}
EQUAL_COLUMNS = 1 << 12
MOVES_WITH_TEXT, ABSOLUTE_SIZE, NUMBERED_AS_TABLE = 1 << 13, 4 << 15 | 2 << 18, 2 << 26
VERTICAL_TEXT = 2
PAGE_BORDER_FROM_PAPER = 1


def body_text(section: Section, catalogue: Catalogue) -> bytes:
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
    breaks, used_codes = BREAKS[paragraph.break_before], set()
    if page:
        text += _anchor(DEFINITION_CODE, b"secd")
        controls += _section_definition(page, level + 1, catalogue)
        breaks |= STARTS_SECTION
    if page or paragraph.columns:
        text += _anchor(DEFINITION_CODE, b"cold")
        controls.append(_column_definition(paragraph.columns or Columns(), level + 1))
        breaks |= STARTS_COLUMNS
        used_codes.add(DEFINITION_CODE)

    shapes: list[tuple[int, int]] = []
    for item in [*writable_items(paragraph), Run(PARAGRAPH_END, paragraph.end_style)]:
        style = item.style if isinstance(item, Run) else paragraph.end_style
        shape = catalogue.char_styles.number(style)
        if not shapes or shapes[-1][1] != shape:
            shapes.append((len(text) // 2 if shapes else 0, shape))
        if isinstance(item, Run):
            text += utf16(item.text.replace("\t", TAB))
            used_codes |= {code for code in (TAB_CODE, LINE_BREAK_CODE) if chr(code) in item.text}
        else:
            text += _anchor(OBJECT_CODE, b"tbl ")
            controls += _table(item, level + 1, catalogue)
            used_codes.add(OBJECT_CODE)

    n_units = len(text) // 2
    header = struct.pack(
        "<IIHxBH10x",
        n_units | LAST_PARAGRAPH * last,
        sum(1 << code for code in used_codes),
        catalogue.paragraph_styles.number(paragraph.style),
        breaks,
        len(shapes),
    )
    yield record(Tag.PARA_HEADER, level, header)
    if n_units > len(PARAGRAPH_END):
        yield record(Tag.PARA_TEXT, level + 1, bytes(text))
    yield record(Tag.PARA_CHAR_SHAPE, level + 1, b"".join(struct.pack("<2I", *s) for s in shapes))
    yield from controls


def _anchor(code: int, control_id: bytes) -> bytes:
    return struct.pack("<H4s8xH", code, control_id[::-1], code)


def _control(control_id: bytes, level: int, payload: bytes) -> bytes:
    return record(Tag.CTRL_HEADER, level, control_id[::-1] + payload)


def _section_definition(page: PageSetup, level: int, catalogue: Catalogue) -> Iterator[bytes]:
    gap, tab = hwpunits(codes.COLUMN_GAP_PT), codes.doubled_hwpunits(codes.DEFAULT_TAB_PT)
    outline_numbering = 1
    yield _control(b"secd", level, struct.pack("<4xH4xIH18x", gap, tab, outline_numbering))

    # The sheet is stored upright, whichever way it is printed.
    lengths = *sorted([page.width_pt, page.height_pt]), *page.margins
    sheet = map(hwpunits, (*lengths, page.header_pt, page.footer_pt))
    landscape = page.width_pt > page.height_pt
    yield record(Tag.PAGE_DEF, level + 1, struct.pack("<8I4xI", *sheet, landscape))

    notes = struct.pack(
        "<8x2Hi3hBB4x",
        *(ord(")"), 1, codes.USUAL_NOTE_LINE_LENGTH),
        *map(hwpunits, codes.NOTE_SPACING_PT),
        *(codes.LINE_KINDS["solid"].hwp5, 1),
    )
    yield from [record(Tag.FOOTNOTE_SHAPE, level + 1, notes)] * 2  # footnotes and endnotes
    offsets = [hwpunits(codes.PAGE_BORDER_OFFSET_PT)] * 4
    border = struct.pack("<I5H", PAGE_BORDER_FROM_PAPER, *offsets, catalogue.no_border)
    yield from [record(Tag.PAGE_BORDER_FILL, level + 1, border)] * 3  # all, even and odd pages


def _column_definition(columns: Columns, level: int) -> bytes:
    flags = columns.count << 2 | EQUAL_COLUMNS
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
        *(table.n_rows, table.n_cols, hwpunits(table.cell_spacing_pt), packed_margins(margins)),
        *(cells_in_row[row] for row in range(table.n_rows)),
        catalogue.border_fills.number(table.border_fill),
    )
    yield record(Tag.TABLE, level + 1, grid)
    for cell in table.cells:
        yield record(Tag.LIST_HEADER, level + 1, _cell(cell, margins, catalogue))
        yield from _paragraphs(cell.paragraphs, level + 1, catalogue)


def _placement(placement: Placement, number: int) -> bytes:
    flags = (
        placement.inline
        | codes.Y_ORIGINS[placement.y_from].hwp5 << 3
        | codes.Y_ALIGNMENTS[placement.y_align].hwp5 << 5
        | codes.X_ORIGINS[placement.x_from].hwp5 << 8
        | codes.X_ALIGNMENTS[placement.x_align].hwp5 << 10
        | codes.WRAPS[placement.wrap].hwp5 << 21
        | MOVES_WITH_TEXT
        | ABSOLUTE_SIZE
        | NUMBERED_AS_TABLE
    )
    lengths = placement.y_pt, placement.x_pt, placement.width_pt, placement.height_pt
    z_order = instance_id = number
    margins = packed_margins(placement.margins)
    return struct.pack("<I5i8sI6x", flags, *map(hwpunits, lengths), z_order, margins, instance_id)


def _caption(caption: Caption, of: Placement, level: int, catalogue: Catalogue) -> Iterator[bytes]:
    header = struct.pack(
        "<I4xIIHI8x",
        max(len(caption.paragraphs), 1),
        codes.CAPTION_SIDES[caption.side].hwp5,
        *map(hwpunits, (codes.SIDE_CAPTION_WIDTH_PT, caption.gap_pt, of.width_pt)),
    )
    yield record(Tag.LIST_HEADER, level, header)
    yield from _paragraphs(caption.paragraphs, level, catalogue)


def _cell(cell: NativeCell, table_margins: Margins, catalogue: Catalogue) -> bytes:
    flags = (
        VERTICAL_TEXT * cell.vertical_text
        | cell.one_line << 3
        | codes.Y_ALIGNMENTS[cell.align].hwp5 << 5
        | (cell.margins != table_margins) << 16
        | cell.header << 18
    )
    width, height = hwpunits(cell.width_pt), hwpunits(cell.height_pt)
    return struct.pack(
        "<II4H2i8sHi9x",
        *(max(len(cell.paragraphs), 1), flags, cell.col, cell.row, cell.col_span, cell.row_span),
        *(width, height, packed_margins(cell.margins)),
        *(catalogue.border_fills.number(cell.border_fill), width),
    )


# MERGED synth.hwp5.write
# The streams of an HWP 5 file, put together.


SIGNATURE = b"HWP Document File"
VERSION = 0x05000304
COMPRESSED = 1
LINK_DOC_BYTES = 524
SUMMARY_FORMAT = UUID("9fa2b660-1061-11d4-b4c6-006097c09d8c").bytes_le
DICTIONARY_PROPERTY, TITLE_PROPERTY, WIDE_STRING = 0, 2, 0x1F


def write_hwp(document: Document) -> bytes:
    """Text and tables, with their styles. Anything else raises ValueError."""
    catalogue = Catalogue()
    sections = {
        f"Section{index}": _deflated(body_text(section, catalogue))
        for index, section in enumerate(document.sections)
    }
    preview = preview_text(document)
    return write_compound_file(
        {
            "FileHeader": struct.pack("<32sII216x", SIGNATURE, VERSION, COMPRESSED),
            "DocInfo": _deflated(doc_info(catalogue, len(sections))),
            "BodyText": sections,
            "\x05HwpSummaryInformation": _summary(title=preview.partition("\r")[0]),
            "PrvText": utf16(preview),
            "DocOptions": {"_LinkDoc": bytes(LINK_DOC_BYTES)},
            "Scripts": {
                "JScriptVersion": _deflated(struct.pack("<2I", 1, 0)),
                "DefaultJScript": _deflated(struct.pack("<16xi", -1)),  # four empty scripts
            },
        }
    )


def _deflated(data: bytes) -> bytes:
    """As Hancom does it: gzip's body and trailer, without its header."""
    trailer = struct.pack("<2I", zlib.crc32(data), len(data))
    return zlib.compress(data, wbits=-zlib.MAX_WBITS) + trailer


def _summary(title: str) -> bytes:
    """A property set (MS-OLEPS): the title, and an empty dictionary, without which pyhwp fails."""
    stream, listing = struct.Struct("<H6x16sI16sI"), struct.Struct("<6I")
    text = utf16(title + "\0")
    value = struct.pack("<2I", WIDE_STRING, len(text) // 2) + text + bytes(-len(text) % 4)
    dictionary = struct.pack("<I", 0)
    offsets = {TITLE_PROPERTY: listing.size, DICTIONARY_PROPERTY: listing.size + len(value)}
    size = listing.size + len(value) + len(dictionary)
    return (
        stream.pack(LITTLE_ENDIAN, SUMMARY_FORMAT, 1, SUMMARY_FORMAT, stream.size)
        + listing.pack(size, len(offsets), *chain(*offsets.items()))
        + value
        + dictionary
    )
