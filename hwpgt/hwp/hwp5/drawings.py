"""The `gso ` control: pictures, text boxes, figures and groups of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from hwpgt.hwp import codes
from hwpgt.hwp.codes import pt
from hwpgt.hwp.document import Drawing, Shape
from hwpgt.hwp.hwp5.fills import read_fill
from hwpgt.hwp.hwp5.objects import Body, paragraph_lists, read_caption, read_placement
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits, control_id
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import Border
from hwpgt.hwp.transforms import Matrix, Point, crop_shares
from hwpgt.table import Box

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
