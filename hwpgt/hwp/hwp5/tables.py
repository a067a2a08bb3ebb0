"""The `tbl ` control."""

import struct

from hwpgt.hwp import codes
from hwpgt.hwp.codes import pt
from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.hwp.grid import Zone, reserve, tiled
from hwpgt.hwp.hwp5.objects import (
    Body,
    ParagraphList,
    paragraph_lists,
    read_caption,
    read_placement,
)
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import Margins

_CELL = struct.Struct("<4xI4H2i4hH")
_TEXT_DIRECTION, _LINE_WRAP, _SQUEEZE = 0b111, 0b11000, 0b01000
_OWN_MARGINS = 1 << 16
_HEADER = 1 << 18
_FIELD_NAME_MARK = b"\xff\x1b\x02"
_FIELD_NAME_MARK_OFFSET = 38
_FIELD_NAME_OFFSET = 49


def read_table(control: Record, body: Body) -> NativeTable:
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
    stored = paragraph_lists(control.children[split:])
    reserve(body.context.budget, n_rows, n_cols, len(stored))
    caption = read_caption(control.children[:split], body)
    table_margins = codes.margins_pt(*margins)
    cells = [_cell(cell, table_margins, body) for cell in stored]
    return NativeTable(
        n_rows,
        n_cols,
        tiled(n_rows, n_cols, cells, zones, body.context.budget),
        read_placement(control),
        caption,
        codes.PAGE_BREAKS[bits(flags, 0, 2)],
        bool(bits(flags, 2)),
        pt(spacing),
        border_fill,
    )


def _cell(stored: ParagraphList, table_margins: Margins, body: Body) -> NativeCell:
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
        header=bool(flags & _HEADER),
        field_name=Cursor(header, _FIELD_NAME_OFFSET).string() if named else "",
        one_line=flags & _LINE_WRAP == _SQUEEZE,
    )
