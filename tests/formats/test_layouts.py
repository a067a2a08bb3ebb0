"""Each tool's answer for one page of 1000 × 2000 pixels, with a caption and a table on it."""

import json

import pytest

from hwpgt.formats.answers import Subject, read_answer, read_tables
from hwpgt.formats.records import read_records

PAGE, BOX = Subject((1000, 2000), is_whole=True), [100, 400, 900, 1000]
SHARES, THOUSANDTHS, POINTS = [0.1, 0.2, 0.9, 0.5], [100, 200, 900, 500], [50, 200, 450, 500]
HTML = '<table><tr><td colspan="2">예산</td></tr><tr><td></td><td>5</td></tr></table>'
CAPTION = "| 표 1 | 예산"


def docling_cell(row, col, end_col, text):
    rows = {"start_row_offset_idx": row, "end_row_offset_idx": row + 1}
    return rows | {"start_col_offset_idx": col, "end_col_offset_idx": end_col, "text": text}


def docling(*cells):
    box = {"l": 50, "t": 800, "r": 450, "b": 500, "coord_origin": "BOTTOMLEFT"}
    data = {"table_cells": list(cells), "num_rows": 2, "num_cols": 2}
    return {
        "schema_name": "DoclingDocument",
        "texts": [{"label": "caption", "text": CAPTION}],
        "tables": [{"label": "table", "prov": [{"page_no": 1, "bbox": box}], "data": data}],
        "pages": {"1": {"size": {"width": 500, "height": 1000}, "page_no": 1}},
    }


def upstage(category, **content):
    corners = [{"x": x, "y": y} for x, y in ((0.1, 0.2), (0.9, 0.2), (0.9, 0.5), (0.1, 0.5))]
    content = {"html": "", "markdown": "", "text": ""} | content
    return {"category": category, "content": content, "coordinates": corners, "page": 1}


DOCLING = docling(docling_cell(0, 0, 2, "예산"), docling_cell(1, 1, 2, "5"))
PADDLE = {
    "input_path": "page.png",
    "width": 500,
    "height": 1000,
    "parsing_res_list": [
        {"block_label": "figure_title", "block_content": CAPTION, "block_bbox": [0, 0, 9, 9]},
        {"block_label": "table", "block_content": HTML, "block_bbox": POINTS},
    ],
}
MINERU_TEXT = {"type": "text", "text": CAPTION, "bbox": [0, 0, 9, 9], "page_idx": 0}
MINERU_2 = [
    {"type": "table_caption", "bbox": [0, 0, 9, 9], "lines": [{"spans": [{"content": CAPTION}]}]},
    {"type": "table_body", "bbox": POINTS, "lines": [{"spans": [{"type": "table", "html": HTML}]}]},
]
MINERU_4 = [
    {"type": "table_caption", "content": [{"type": "text", "content": CAPTION}]},
    {"type": "table_body", "bbox": SHARES, "content": HTML},
]
ANSWERS = {
    "docling": DOCLING,
    "docling-serve": {"document": {"md_content": None, "json_content": DOCLING}},
    "doctags": "<doctag><text><loc_1><loc_1><loc_9><loc_9>글</text><chart><fcel>9<nl></chart>"
    "<otsl><loc_50><loc_100><loc_450><loc_250><fcel>예산<lcel><nl><ecel><fcel>5<nl>"
    "<caption><loc_1><loc_1><loc_9><loc_9>표 1</caption></otsl></doctag>",
    "mineru content list": [
        MINERU_TEXT,
        {"type": "table", "img_path": "", "table_caption": [], "page_idx": 0},
        {"type": "table", "table_caption": [CAPTION], "table_body": HTML, "bbox": THOUSANDTHS},
    ],
    "mineru content list 2": [
        [MINERU_TEXT, {"type": "table", "content": {"html": HTML}, "bbox": THOUSANDTHS}]
    ],
    "mineru 2 middle": {
        "pdf_info": [
            {"page_size": [500, 1000], "para_blocks": [{"type": "table", "blocks": MINERU_2}]}
        ]
    },
    "mineru 4 middle": {
        "schema": "docvortex.middle",
        "pages": [{"page_idx": 0, "blocks": [MINERU_TEXT, {"type": "table", "content": MINERU_4}]}],
    },
    "paddleocr-vl": {"res": PADDLE},
    "paddleocr-vl server": {
        "result": {"layoutParsingResults": [{"prunedResult": PADDLE, "markdown": {"text": HTML}}]}
    },
    "dots.ocr": [
        {"bbox": [0, 0, 9, 9], "category": "Caption", "text": CAPTION},
        {"bbox": [0, 0, 9, 9], "category": "Picture"},
        {"bbox": BOX, "category": "Table", "text": HTML},
    ],
    "upstage": {
        "api": "2.0",
        "content": {"html": HTML, "markdown": "", "text": ""},
        "elements": [upstage("chart", html=HTML), upstage("table", html=HTML)],
    },
}


@pytest.mark.parametrize("tool", ANSWERS)
@pytest.mark.parametrize("as_text", [False, True])
def test_each_tool_gives_its_table_and_its_box_in_pixels(tool, as_text):
    answer = ANSWERS[tool]
    is_printed = as_text and not isinstance(answer, str)
    tables = read_answer(json.dumps(answer, indent=2) if is_printed else answer, PAGE)
    assert tables == read_tables(HTML)
    assert list(tables[0].box) == pytest.approx(BOX)


def test_a_box_in_an_unknown_frame_is_left_out():
    assert [table.box for table in read_answer(ANSWERS["upstage"])] == [None]


def test_upstage_in_markdown_only():
    [table] = read_answer({"elements": [upstage("table", markdown="| 합계 | 5 |")]}, PAGE)
    assert [cell.text for cell in table.cells] == ["합계", "5"]


def test_cells_of_docling_that_overlap_lose_no_text():
    cells = docling_cell(0, 1, 2, "a"), docling_cell(0, 0, 2, "b"), docling_cell(0, 1, 2, "c")
    [table] = read_answer(docling(*cells))
    assert [cell.text for cell in table.cells] == ["b", "a c", "", ""]


def test_a_file_of_predictions_may_hold_a_tools_result(tmp_path):
    (path := tmp_path / "page_res.json").write_text(json.dumps(PADDLE, indent=2))
    assert read_records(path)["page.png"].tables(PAGE)[0].box == tuple(BOX)


@pytest.mark.parametrize(
    "result", [{"prunedResult": PADDLE}, {"layoutParsingResults": [{"prunedResult": PADDLE}]}]
)
def test_a_file_of_predictions_may_hold_a_servers_keys_with_capitals(tmp_path, result):
    (path := tmp_path / "answers.jsonl").write_text(json.dumps({"ID": "page", **result}))
    assert read_records(path)["page"].tables(PAGE)[0].box == tuple(BOX)
