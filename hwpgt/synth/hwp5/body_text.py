"""A BodyText/Section stream: page set-up, paragraphs and tables."""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence

from hwpgt.hwp.document import (
    Caption,
    Columns,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Run,
    Section,
)
from hwpgt.hwp.styles import Margins, PageSetup
from hwpgt.synth import codes
from hwpgt.synth.catalogue import Catalogue, usual_margins, writable_items
from hwpgt.synth.codes import hwpunits
from hwpgt.synth.hwp5.records import Tag, packed_margins, record, utf16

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
