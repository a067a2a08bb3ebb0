"""Pictures, text boxes, figures and groups of them."""

from collections.abc import Iterator
from typing import Literal, Protocol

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
from hwpgt.hwp.hwpx.head import Pictures, chosen_children, colour, read_fill
from hwpgt.hwp.paragraphs import Context
from hwpgt.hwp.styles import Border, Image, Margins
from hwpgt.hwp.transforms import Matrix, crop_shares
from hwpgt.hwp.xml_tree import ABSENT, Node
from hwpgt.table import Box

# MERGED hwp.hwpx.objects
# What tables, drawings and notes share: placement, captions and lists of paragraphs.


class Body(Protocol):
    """What objects need from the reader of the text around them."""

    context: Context
    pictures: Pictures

    def paragraphs(self, holder: Node) -> tuple[Paragraph, ...]: ...


def read_margins(node: Node) -> Margins:
    return codes.margins_pt(*node.numbers(*Margins._fields))


def read_placement(node: Node) -> Placement:
    size, position = node.child("sz"), node.child("pos")
    return Placement(
        pt(size.number("width")),
        pt(size.number("height")),
        position.flag("treatAsChar") or not position,
        read_margins(node.child("outMargin")),
        codes.WRAPS[node.get("textWrap")],
        codes.X_ORIGINS[position.get("horzRelTo")],
        codes.HORIZONTAL_ALIGNMENTS[position.get("horzAlign")],
        pt(position.number("horzOffset")),
        codes.Y_ORIGINS[position.get("vertRelTo")],
        codes.VERTICAL_ALIGNMENTS[position.get("vertAlign")],
        pt(position.number("vertOffset")),
    )


def read_caption(node: Node, body: Body) -> Caption | None:
    caption = node.child("caption")
    if not caption:
        return None
    paragraphs = body.paragraphs(caption.child("subList"))
    return Caption(paragraphs, codes.CAPTION_SIDES[caption.get("side")], pt(caption.number("gap")))


# MERGED hwp.hwpx.tables
# `hp:tbl`.


_CELL_PARTS = ("subList", "cellAddr", "cellSpan", "cellSz")


def read_table(node: Node, body: Body) -> NativeTable:
    catalogue = body.context.catalogue
    n_rows, n_cols = node.number("rowCnt"), node.number("colCnt")
    stored = [cell for row in node.all("tr") for cell in row.all("tc")]
    zones = [
        Zone(
            zone.number("startRowAddr"),
            zone.number("startColAddr"),
            zone.number("endRowAddr"),
            zone.number("endColAddr"),
            catalogue.border_fill(zone.number("borderFillIDRef")),
        )
        for zone in node.child("cellzoneList").children
    ]
    reserve(body.context.budget, n_rows, n_cols, len(stored))
    caption = read_caption(node, body)
    table_margins = read_margins(node.child("inMargin"))
    cells = [_cell(cell, table_margins, body) for cell in stored]
    return NativeTable(
        n_rows,
        n_cols,
        tiled(n_rows, n_cols, cells, zones, body.context.budget),
        read_placement(node),
        caption,
        codes.PAGE_BREAKS[node.get("pageBreak")],
        node.flag("repeatHeader"),
        pt(node.number("cellSpacing")),
        catalogue.border_fill(node.number("borderFillIDRef")),
    )


def _cell(node: Node, table_margins: Margins, body: Body) -> NativeCell:
    parts = {child.tag: child for child in node.children}
    content, address, span, size = [parts.get(tag, ABSENT) for tag in _CELL_PARTS]
    row, col = address.numbers("rowAddr", "colAddr")
    width, height = size.numbers("width", "height")
    return NativeCell(
        row,
        col,
        span.number("rowSpan", 1),
        span.number("colSpan", 1),
        pt(width),
        pt(height),
        body.paragraphs(content),
        read_margins(node.child("cellMargin")) if node.flag("hasMargin") else table_margins,
        body.context.catalogue.border_fill(node.number("borderFillIDRef")),
        codes.VERTICAL_ALIGNMENTS[content.get("vertAlign")],
        vertical_text=content.get("textDirection").startswith("VERTICAL"),
        header=node.flag("header"),
        field_name=node.get("name"),
        one_line=content.get("lineWrap") == "SQUEEZE",
    )


# MERGED hwp.hwpx.drawings
# Pictures, text boxes, figures and groups of them.


SHAPES: dict[str, Literal["picture", "rectangle", "ellipse", "line", "other"]] = {
    "pic": "picture",
    "rect": "rectangle",
    "ellipse": "ellipse",
    "line": "line",
    "connectLine": "line",
    "container": "other",
    "polygon": "other",
    "curve": "other",
    "arc": "other",
    "ole": "other",
    "chart": "other",
    "textart": "other",
    "video": "other",
    "unknownObject": "other",
}
_POINTS = ("startPt", "endPt", "pt")


def read_drawing(node: Node, body: Body) -> Drawing:
    placement = read_placement(node)
    caption = read_caption(node, body)
    whole_pt = Box(0.0, 0.0, placement.width_pt, placement.height_pt)
    return Drawing(placement, tuple(_shapes(node, whole_pt, body)), caption)


def _shapes(node: Node, whole_pt: Box | None, body: Body) -> Iterator[Shape]:
    """`whole_pt` is the drawing's box, for the shape that is not part of a group."""
    if node.tag == "container":
        with body.context.budget.nested():
            for member in chosen_children(node):
                if member.tag in SHAPES:
                    yield from _shapes(member, None, body)
        return
    matrix = Matrix.product(map(_matrix, node.child("renderingInfo").children))
    size, text, picture = node.child("orgSz"), node.child("drawText"), node.child("img")
    image = body.pictures(picture.get("binaryItemIDRef")) if picture else None
    points = (child for child in node.children if child.tag in _POINTS)
    yield Shape(
        SHAPES[node.tag],
        whole_pt or matrix.box_pt(size.number("width"), size.number("height")),
        _outline(node.child("lineShape")),
        read_fill(node.child("fillBrush"), body.pictures),
        image,
        _crop(node, image) if image else None,
        body.paragraphs(text.child("subList")),
        read_margins(text.child("textMargin")),
        codes.VERTICAL_ALIGNMENTS[text.child("subList").get("vertAlign")],
        tuple(matrix.point_pt(point.number("x"), point.number("y")) for point in points),
    )


def _matrix(node: Node) -> Matrix:
    return Matrix(*(node.real(f"e{index}", default) for index, default in enumerate(Matrix(), 1)))


def _outline(node: Node) -> Border | None:
    kind = codes.LINE_KINDS[node.get("style", "NONE")]
    return Border(kind, pt(node.number("width")), colour(node.get("color"))) if kind else None


def _crop(node: Node, image: Image) -> Box | None:
    clip = Box(*map(node.child("imgClip").number, ("left", "top", "right", "bottom")))
    size = node.child("imgDim")
    return crop_shares(clip, (size.number("dimwidth"), size.number("dimheight")), image)
