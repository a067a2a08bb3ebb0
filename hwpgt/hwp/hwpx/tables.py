"""`hp:tbl`."""

from hwpgt.hwp import codes
from hwpgt.hwp.codes import pt
from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.hwp.grid import Zone, reserve, tiled
from hwpgt.hwp.hwpx.objects import Body, read_caption, read_margins, read_placement
from hwpgt.hwp.styles import Margins
from hwpgt.hwp.xml_tree import ABSENT, Node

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
