import pytest

from hwpgt.errors import HwpgtError
from hwpgt.formats.records import read_records

ONE = '{"id": "1", "html": "<td>가"}'
TWO = '{"id": "둘", "html": "<td>b"}'


def read(tmp_path, content):
    path = tmp_path / "tables.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_records(path)


@pytest.mark.parametrize(
    "content",
    [
        f"{ONE}\n{TWO}",
        f"\ufeff{ONE}\r\n\r\n\ufeff{TWO}\r\n",
        f"{ONE}\n{TWO}\n{ONE}\n",
        f"[{ONE},\n{TWO}]",
        '{\n "ID": 1.0,\n "HTML": "<td>가\u2028"\n}\n{"id": " \u1103\u116e\u11af", "text": "|b|"}',
        '{"1": "<td>가", "둘": {"html": "<td>b"}}',
    ],
)
def test_layouts(tmp_path, content):
    records = read(tmp_path, content)
    texts = {key: record.tables()[0].cells[0].text.strip() for key, record in records.items()}
    assert texts == {"1": "가", "둘": "b"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'{ONE}\n\n{{"id": 2, "ht', "line 3 is not JSON"),
        (f'{ONE}\n{{"id": 1, "html": ""}}', "line 2: id '1' is also at .*line 1"),
        ('{"html": ""}', 'no "id"'),
        ('{"id": 1, "output": ""}', 'no "html"'),
        ("3", "not an object"),
        (ONE.encode("cp949"), "Save it as UTF-8"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(HwpgtError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "fields",
    [
        '"tables": [{"cells": [{"row": 0, "col": 0}, {"row": 0, "col": 0}]}]',
        '"tables": [{"n_rows": 1, "n_cols": 99999999999, "cells": []}]',
        '"tables": [{"n_rows": 1, "n_cols": 1, "cells": [{"row": "top", "col": 0}]}]',
        '"tables": 5',
        '"html": "<td>1", "box": [1, 2]',
        '"html": {"cells": []}',
    ],
)
def test_malformed_tables(tmp_path, fields):
    with pytest.raises(HwpgtError):
        read(tmp_path, f'{{"id": 1, {fields}}}')["1"].tables()


def test_a_list_of_cells_is_read_as_a_plug_ins_is(tmp_path):
    line = '{"id": 1, "cells": [{"row": 0, "col": 0, "text": 0}, {"row": 1, "col": 1}]}'
    [table] = read(tmp_path, line)["1"].tables()
    assert ([cell.text for cell in table.cells], table.n_cols) == (["0", "", "", ""], 2)
