"""The JSON of document parsers: Docling, MinerU, PaddleOCR-VL, dots.ocr and Upstage.

Each lists a page's blocks, of which only some are tables, and each has its own frame for boxes.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hwpgt.formats.tiling import Size, box_in_px, encodable, untangled
from hwpgt.table import Box, Cell, Table

Json = Mapping[str, Any]

SHARES, THOUSANDTHS = (1, 1), (1000, 1000)
# The keys under which the tools' libraries and servers put a result.
_WRAPPERS = (
    *("res", "result", "layoutParsingResults", "prunedResult"),
    *("document", "json_content", "html_content", "md_content"),
)
_OWN_KEYS = frozenset({"cells", "tables", "html", "otsl"})
LAYOUT_KEYS = (*_WRAPPERS, "pdf_info", "pages", "parsing_res_list", "elements")
"""A whole result of one of the tools has one of these keys."""


class Block(NamedTuple):
    content: object
    """It is a table in any form that a plug-in may answer with."""
    box_px: Box | None = None


def wrapped_result(record: Json) -> object:
    """Return what a tool's library or server has wrapped in this record, if anything."""
    keys = () if _OWN_KEYS & record.keys() else _WRAPPERS
    # Beside a text of its own, a record may name its document.
    kinds = (Mapping, list) if record.keys() & {"markdown", "text"} else (Mapping, list, str)
    return next((record[key] for key in keys if isinstance(record.get(key), kinds)), None)


def table_blocks(record: Json, size_px: Size | None) -> list[Block] | None:
    """Return the tables of a tool's result, or of one block of it. None means that it is neither.

    A box in another frame than the image's pixels is kept only if `size_px` is known.
    """
    match record:
        case {"schema_name": "DoclingDocument"} | {"tables": [{"data": {"table_cells": _}}, *_]}:
            return [_docling(table, record, size_px) for table in record["tables"]]
        case _ if _OWN_KEYS & record.keys():
            return None
        case {"pdf_info": [*pages]}:
            return [block for page in pages for block in _mineru_page(page, size_px)]
        case {"pages": [{"page_idx": _}, *_] as pages}:
            return [Block(page.get("blocks")) for page in pages]
        case {"parsing_res_list": [*blocks]}:
            size = record.get("width"), record.get("height")
            is_known = all(isinstance(side, int | float) for side in size)
            frame: Any = size if is_known else None
            return [
                Block(b["block_content"], box_in_px(b.get("block_bbox"), frame, size_px))
                for b in blocks
                if b["block_label"] == "table"
            ]
        case {"elements": [*elements]}:
            return [_upstage(each, size_px) for each in elements if each["category"] == "table"]
    return None if "markdown" in record else _one_block(record, size_px)


def _one_block(block: Json, size_px: Size | None) -> list[Block] | None:
    match block:
        case {"category": str(kind), "bbox": sides}:  # dots.ocr
            is_table = kind.lower() == "table"
            return [Block(block.get("text"), box_in_px(sides, None, size_px))] if is_table else []
        case {"category": str(), "content": Mapping()}:
            return table_blocks({"elements": [block]}, size_px)
        case {"block_label": str()}:
            return table_blocks({"parsing_res_list": [block]}, size_px)
        case {"type": "table"}:
            return [_mineru(block, size_px)]
        case {"type": str(), "bbox": _} | {"type": str(), "page_idx": _}:
            return []
    return None


def _mineru(block: Json, size_px: Size | None) -> Block:
    """A content list has its boxes in thousandths of the page, and the other files in shares."""
    content = block.get("table_body") or block.get("content") or block.get("text")
    sides = block.get("bbox")
    if isinstance(content, list):
        body: Json = next((part for part in content if part["type"] == "table_body"), {})
        content, sides = body.get("content"), body.get("bbox") or sides
    frame = SHARES if sides and max(sides) <= 1 else THOUSANDTHS
    return Block(content, box_in_px(sides, frame, size_px))


def _mineru_page(page: Json, size_px: Size | None) -> Iterator[Block]:
    """This is the `middle.json` of versions 2 and 3, whose boxes are in points."""
    tables = (block for block in page["para_blocks"] if block["type"] == "table")
    for body in (part for each in tables for part in each["blocks"]):
        if body["type"] == "table_body":
            html = [span.get("html") for line in body["lines"] for span in line["spans"]]
            yield Block(html, box_in_px(body["bbox"], page["page_size"], size_px))


def _upstage(element: Json, size_px: Size | None) -> Block:
    points = [Box(at["x"], at["y"], at["x"], at["y"]) for at in element.get("coordinates") or ()]
    sides = Box.around(points) if points else None
    return Block(element["content"], box_in_px(sides, SHARES, size_px))


def _docling(table: Json, document: Json, size_px: Size | None) -> Block:
    """Docling leaves blank cells out, and boxes a cell's text and not the cell."""
    data, box = table["data"], None
    cells = [
        Cell(
            row := cell["start_row_offset_idx"],
            col := cell["start_col_offset_idx"],
            cell["end_row_offset_idx"] - row,
            cell["end_col_offset_idx"] - col,
            encodable(cell["text"]),
            header=bool(cell.get("column_header")),
        )
        for cell in data["table_cells"]
    ]
    for place in table.get("prov", [])[:1]:
        # The keys are numbers until the document is saved.
        pages = {str(number): page for number, page in document.get("pages", {}).items()}
        if page := pages.get(str(place["page_no"])):
            width, height, sides = page["size"]["width"], page["size"]["height"], place["bbox"]
            is_up = sides.get("coord_origin") == "BOTTOMLEFT"
            top, bottom = sorted(height - sides[y] if is_up else sides[y] for y in "tb")
            box = box_in_px((sides["l"], top, sides["r"], bottom), (width, height), size_px)
    grid: Table = untangled(cells, data.get("num_rows", 0), data.get("num_cols", 0))
    return Block(grid, box)
