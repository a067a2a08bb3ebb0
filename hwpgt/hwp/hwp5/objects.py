"""The `gso ` control: pictures, text boxes, figures and groups of them."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Protocol

from hwpgt.hwp import codes
from hwpgt.hwp.codes import pt
from hwpgt.hwp.document import (
    Caption,
    Drawing,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Shape,
)
from hwpgt.hwp.grid import Zone, reserve, tiled
from hwpgt.hwp.hwp5.doc_info import Pictures, read_fill
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits, control_id
from hwpgt.hwp.paragraphs import Context
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import Border, Margins
from hwpgt.hwp.transforms import Matrix, Point, crop_shares
from hwpgt.table import Box

# MERGED hwp.hwp5.objects
# What tables, drawings and notes share: placement, captions and lists of paragraphs.


class Body(Protocol):
    """What objects need from the reader of the text around them."""

    context: Context
    pictures: Pictures

    def paragraphs(self, records: Sequence[Record]) -> tuple[Paragraph, ...]: ...


class ParagraphList(NamedTuple):
    header: bytes
    records: list[Record]


def paragraph_lists(records: Iterable[Record]) -> list[ParagraphList]:
    """A list's paragraphs follow its header, as siblings."""
    lists: list[ParagraphList] = []
    list_header, para_header = int(Tag.LIST_HEADER), int(Tag.PARA_HEADER)
    for record in records:
        if record.tag == list_header:
            lists.append(ParagraphList(record.data, []))
        elif record.tag == para_header and lists:
            lists[-1].records.append(record)
    for header, paragraphs in lists:
        if len(paragraphs) < int.from_bytes(header[:2], "little"):
            raise damaged("paragraphs are missing")
    return lists


def read_placement(control: Record) -> Placement:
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


def read_caption(records: Iterable[Record], body: Body) -> Caption | None:
    for header, paragraphs in paragraph_lists(records):
        flags, gap = Cursor(header, 8).take("I4xh")
        return Caption(body.paragraphs(paragraphs), codes.CAPTION_SIDES[bits(flags, 0, 2)], pt(gap))
    return None


# MERGED hwp.hwp5.tables
# The `tbl ` control.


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


# MERGED hwp.hwp5.drawings
# The `gso ` control: pictures, text boxes, figures and groups of them.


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


def read_drawing(control: Record, body: Body) -> Drawing:
    placement = read_placement(control)
    if not control.first(Tag.SHAPE_COMPONENT):
        raise damaged("a drawing has no shape")
    caption = read_caption(control.children, body)
    whole_pt = Box(0.0, 0.0, placement.width_pt, placement.height_pt)
    shapes = tuple(
        shape
        for component in control.all(Tag.SHAPE_COMPONENT)
        for shape in _shapes(component, whole_pt, body)
    )
    return Drawing(placement, shapes, caption)


def _shapes(component: Record, whole_pt: Box | None, body: Body) -> Iterator[Shape]:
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
    for header, paragraphs in paragraph_lists(component.children):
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


def _picture(shape: Shape, data: bytes, body: Body) -> Shape:
    cursor = Cursor(data)
    outline = _outline(*cursor.take("IiI"))
    clip = Box(*cursor.take("32x4i"))
    number, effects, width, height = cursor.take("11xH5xIii")
    image = body.pictures.image(number)
    # Effects, of any length, come before the size.
    crop = crop_shares(clip, (0, 0) if effects else (width, height), image)
    return replace(shape, kind="picture", outline=outline, image=image, image_crop=crop)
