"""Pictures, text boxes, figures and groups of them."""

from collections.abc import Iterator
from typing import Literal

from hwpgt.hwp import codes
from hwpgt.hwp.codes import pt
from hwpgt.hwp.document import Drawing, Shape
from hwpgt.hwp.hwpx.fills import colour, read_fill
from hwpgt.hwp.hwpx.objects import Body, read_caption, read_margins, read_placement
from hwpgt.hwp.hwpx.switch import chosen_children
from hwpgt.hwp.styles import Border, Image
from hwpgt.hwp.transforms import Matrix, crop_shares
from hwpgt.hwp.xml_tree import Node
from hwpgt.table import Box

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
