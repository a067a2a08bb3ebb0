"""What tables, drawings and notes share: placement, captions and lists of paragraphs."""

from typing import Protocol

from hwpgt.hwp import codes
from hwpgt.hwp.codes import pt
from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Caption, Paragraph, Placement
from hwpgt.hwp.hwpx.fills import Pictures
from hwpgt.hwp.styles import Margins
from hwpgt.hwp.xml_tree import Node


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
