import json
import re

import numpy as np
import pytest

from hwpgt.parsers.plugins.answers import understand
from hwpgt.table import Box, Cell, Table, written_cells

TABLE = Table(1, 2, (Cell(0, 0, text="합계"), Cell(0, 1, text="5")))
HTML = "<table><tr><td>합계<td>5</table>"


@pytest.mark.parametrize(
    "answer",
    [
        HTML,
        HTML + "\n[1]",
        b"\xef\xbb\xbf" + HTML.encode(),
        "```markdown\n| 합계 | 5 |\n```",
        "<fcel>합계<fcel>5<nl>",
        TABLE,
        [TABLE],
        [HTML],
        [["합계", 5]],
        TABLE.to_dict(),
        {"html": HTML},
        {"html": "", "markdown": "| 합계 | 5 |"},
        {"html": "<p>표 1</p>", "markdown": "| 합계 | 5 |", "text": "합계 5"},
        {"text": HTML, "document": "report.pdf", "category": "budget"},
        ["표 1. 예산", HTML, {"caption": "자료: 통계청"}, {"text": "끝"}],
        [[["합계", 5]]],
        json.dumps({"path": "x", "tables": [TABLE.to_dict()]}, indent=2),
        "```json\n" + json.dumps([["합계", "5"]]) + "\n```",
        "loading the model\n" + json.dumps({"html": HTML}) + "\n",
        "loading\n[[1, 2]]\n" + json.dumps({"html": HTML}, indent=2) + "\nDone in 3 s",
        json.dumps({"html": HTML}) + '\n{"level": "info"}',
        "Here it is:\n```JSON\n" + json.dumps([["합계", "5"]], indent=2) + "\n```\nAnything else?",
        "```json " + json.dumps({"html": HTML}) + "```",
        "| draft |\n" + json.dumps({"html": HTML}),
        "| 합계 | 5 |\n\n[ ]",
        '```json\n{"error": "an example in the document"}\n```\n| 합계 | 5 |',
        [[], [HTML]],
    ],
)
def test_every_shape_gives_the_same_table(answer):
    parsed = understand(answer)
    assert (parsed.tables, parsed.error) == ((TABLE,), None)


@pytest.mark.parametrize("answer", [None, "", " \n", [], "[]", {"tables": []}, Table(0, 0, ())])
def test_no_table_is_a_miss_but_no_error(answer):
    parsed = understand(answer)
    assert (parsed.tables, parsed.error) == ((), None)


@pytest.mark.parametrize(
    "answer",
    [
        "I cannot read this image.",
        '{"cells": [{"row": 0, "col": 0}, {"row": 0, "col": 0}]}',
        '{"cells": [{"row": 0, "col": 0, "row_span": 1000000000}]}',
        '{"cells": [], "n_rows": 1000000000, "n_cols": 5}',
        '{"html": "<td>1", "box": [0, 0, NaN, 1]}',
        '{"answer": 1}',
        "[" * 100_000,
    ],
    ids=lambda answer: answer[:40],
)
def test_nonsense_is_an_error_with_its_text_kept(answer):
    parsed = understand(answer)
    assert (parsed.tables, parsed.raw) == ((), answer)
    assert "not understood" in parsed.error


@pytest.mark.parametrize(
    "answer",
    [
        "\n".join(json.dumps({"html": page}) for page in (HTML, HTML, "")),
        [[HTML], [HTML]],
        "<otsl><fcel>합계<fcel>5<nl></otsl>\n\n| 합계 | 5 |",
    ],
)
def test_no_table_of_several_is_lost(answer):
    assert understand(answer).tables == (TABLE, TABLE)


def test_a_check_box_on_a_line_of_its_own_stays_in_its_cell():
    assert understand("<td>동의\n[ ]\n</td>").tables[0].cells[0].text == "동의\n[ ]"


def test_the_missing_values_of_a_data_frame_are_blank():
    [table] = understand([["nan", float("nan"), None, 0]]).tables
    assert [cell.text for cell in table.cells] == ["nan", "", "", "0"]


def test_cells_left_out_are_blank():
    [table] = understand(
        {"n_rows": 2, "n_cols": 2, "cells": [{"row": 0, "col": 1, "text": 7}]}
    ).tables
    assert [cell.text for cell in table.cells] == ["", "7", "", ""]
    assert [cell.text for cell in written_cells(table)] == ["7"]
    assert understand(table).tables == (table,)


def test_what_comes_out_can_be_stored():
    box = Box(*np.arange(4, dtype=np.float32))
    [table] = understand(Table(1, 1, (Cell(np.int64(0), 0, text="\ud800", box=box),), box)).tables
    assert table.box == (0, 1, 2, 3)
    assert b'"text": "?"' in json.dumps(table.to_dict(), ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "answer",
    [
        f"<think>Perhaps {HTML}",
        f"<think>no</think><Thinking>\n{HTML}",
        "<think>\n" + json.dumps({"html": HTML}),
        {"text": f"<think>{HTML}"},
        json.dumps({"markdown": "<think>\n| 합계 | 5 |"}),
        {"html": None, "error": "the server is busy"},
    ],
)
def test_an_unfinished_answer_is_a_failure_to_try_again(answer):
    parsed = understand(answer)
    assert (parsed.tables, parsed.raw) == ((), None)
    assert re.search("ends inside|is busy", parsed.error)


@pytest.mark.parametrize(
    "answer",
    [
        f"<think><td>draft</think>{HTML}",
        "<think><td>draft</think>" + json.dumps([["합계", "5"]], indent=2),
        "<think>\n<td>draft\n</think>\nHere:\n" + json.dumps({"html": HTML}),
        "loading\n" + json.dumps({"html": f"<think><td>draft</think>{HTML}"}),
    ],
)
def test_only_what_follows_the_reasoning_is_read(answer):
    assert understand(answer).tables == (TABLE,)


@pytest.mark.parametrize("ending", ["", "\n"])
def test_json_that_is_cut_off_is_an_error_and_no_table_of_escapes(ending):
    whole = json.dumps({"html": HTML, "seconds": 12})
    for length in range(whole.index("<td>") + 4, len(whole)):
        parsed = understand(whole[:length] + ending)
        assert not parsed.tables, whole[:length]
        assert "middle of its JSON" in parsed.error
