"""Exports, as the programs that train on them read them."""

import json
import re
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from markdown_it import MarkdownIt
from PIL import Image

from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.formats import CHAT_ANSWERS
from hwpgt.formats.answers import read_answer
from hwpgt.formats.html import read_html
from hwpgt.korean.note_marks import raised_form
from hwpgt.parsers.plugins.endpoint import PROMPT
from hwpgt.stages.export import export
from hwpgt.stages.import_labels import import_labels
from hwpgt.table import Cell, Table
from tests.stages.exchange.exported import dataset_of, lines

AWKWARD = [
    "<표 1>",
    "a<b",
    "R&D",
    "1|2",
    "*a* _b_ `c`",
    "\\",
    "[1](2)",
    "<image>",
    "<nl>",
    "두\n줄",
]


def said(table):
    return [(c.rows, c.cols, raised_form(c.text, c.superscripts)) for c in table.cells]


def row_of(budget, name, table):
    bare = {"table_id": name, "split": "train", "words": [], "entities": None, "links": None}
    return budget | bare | table.to_dict()


def plain(texts, n_cols=2):
    cells = tuple(Cell(*divmod(at, n_cols), text=text) for at, text in enumerate(texts))
    return Table(len(texts) // n_cols, n_cols, cells)


def answers(folder):
    found = (line for path in sorted(folder.glob("*.jsonl")) for line in lines(path))
    return {line["id"]: line["messages"][1]["content"] for line in found}


# OTSL


def test_docling_reads_the_same_cells(budget, tmp_path):
    docling = pytest.importorskip("docling_core.types.doc.document")
    block = (Cell(0, 0, 2, 2, role="column_header"), Cell(0, 2, 2, text=" ", role="column_header"))
    tables = [Table.from_dict(budget), plain(AWKWARD), Table(2, 3, block)]
    rows = [row_of(budget, str(n), table) for n, table in enumerate(tables)]
    dataset = dataset_of(tmp_path / "in", rows)
    export(dataset, tmp_path / "otsl", "otsl")
    export(dataset, tmp_path / "chat", "chat", answer="otsl")
    texts = [f"<otsl>{line['otsl']}</otsl>" for line in lines(tmp_path / "otsl" / "otsl.jsonl")]
    assert texts == list(answers(tmp_path / "chat").values())
    pages = docling.DocTagsDocument.from_doctags_and_image_pairs(texts, None)
    read = [
        [
            (
                range(c.start_row_offset_idx, c.end_row_offset_idx),
                range(c.start_col_offset_idx, c.end_col_offset_idx),
                raised_form(c.text, ()),
            )
            for c in table.data.table_cells
        ]
        for table in docling.DoclingDocument.load_from_doctags(pages).tables
    ]
    assert read == list(map(said, tables))


# PaddleOCR


def test_paddleocr_gets_only_tokens_of_its_dictionary_and_eight_numbers(budget, tmp_path):
    def spanning(n):
        cells = (Cell(0, 0, n, text="a"), *(Cell(row, 1) for row in range(n)))
        return row_of(budget, f"span{n}", Table(n, 2, cells))

    rows = [budget | {"split": "validation"}, spanning(20), spanning(21)]
    summary = export(dataset_of(tmp_path / "in", rows), tmp_path / "out", "paddleocr")
    assert summary.tables.left_out == {"long_span": 1}
    [line], [long] = (lines(tmp_path / "out" / name) for name in ("val.txt", "train.txt"))
    known = r'</?(thead|tbody|tr|td)>|<td|>| (col|row)span="([2-9]|1\d|20)"'
    for each in (line, long):
        tokens = each["html"]["structure"]["tokens"]
        assert all(re.fullmatch(known, token) for token in tokens)
        assert tokens.count("<td>") + tokens.count("<td") == len(each["html"]["cells"])
    pixels = np.asarray(Image.open(tmp_path / "out" / line["filename"]).convert("L"))
    for (x0, y0), (x1, top), (right, y1), (left, bottom) in (
        cell["bbox"] for cell in line["html"]["cells"] if cell["tokens"]
    ):
        assert (left, top, right, bottom) == (x0, y0, x1, y1)
        assert pixels[y0:y1, x0:x1].min() < 160


@pytest.mark.parametrize(
    ("name", "images", "split", "box"),
    [
        ("val.txt", "val", "validation", [[2, 3], [30, 4], [29, 12], [3, 11]]),
        ("table_Test.txt", "images", "test", [2, 3, 30, 3, 30, 12, 2, 12]),
        ("gt.txt", ".", None, [[[2, 3], [30, 3], [30, 12], [2, 12]]]),
    ],
)
def test_paddleocrs_own_files_are_imported(tmp_path, name, images, split, box):
    (tmp_path / "in" / images).mkdir(parents=True)
    Image.new("RGB", (60, 40)).save(tmp_path / "in" / images / "a.jpg")
    tokens = ["<tbody>", "<tr>", "<td", 'colspan="2"', 'rowspan="2"', ">", "</td>", "<td></td>"]
    tokens += ["</tr>", "<tr>", "<td>", "</td>", "</tr>", "</tbody>"]
    cells = [{"tokens": [*"구분"], "bbox": box}, {"tokens": [], "bbox": box}, {"tokens": ["1"]}]
    line = {
        "filename": "a.jpg",
        "html": {"structure": {"tokens": tokens}, "cells": cells},
        "gt": "",
    }
    (tmp_path / "in" / name).write_text(json.dumps(line) + "\r\n", encoding="utf-8-sig")
    (tmp_path / "in" / "Label.txt").write_text("a.jpg\t[]")
    import_labels(tmp_path / "in", tmp_path / "data")
    [row] = Dataset.open(tmp_path / "data").rows("tables")
    spans = [(cell["row_span"], cell["col_span"], cell["text"]) for cell in row["cells"]]
    assert spans == [(2, 2, "구분"), (1, 1, ""), (1, 1, "1")]
    assert [word["box"] for word in row["words"]] == [[2, 3, 30, 12]]
    assert split in (None, row["split"])


# Conversations


@pytest.mark.parametrize("answer", CHAT_ANSWERS)
def test_an_answer_is_scored_as_its_table(budget, tmp_path, answer):
    tables = {"merged": Table.from_dict(budget), "plain": plain(AWKWARD)}
    rows = [row_of(budget, name, table) for name, table in tables.items()]
    export(dataset_of(tmp_path / "in", rows), tmp_path / "out", "chat", answer=answer)
    for name, text in answers(tmp_path / "out").items():
        assert list(map(said, read_answer(text))) == [said(tables[name])]
        assert "<image>" not in text
        assert text.startswith("|") == ((answer, name) == ("markdown", "plain"))
        if answer == "markdown":
            shown = read_html(MarkdownIt().enable("table").render(text))
            assert list(map(said, shown)) == [said(tables[name])]


def test_a_conversation_is_as_llama_factory_is_told(built, budget, tmp_path):
    summary = export(built, tmp_path, "chat", keep_flagged=True)
    assert summary.tables.left_out == {"kind_layout": 1, "flagged_cells": 1}
    [entry] = json.loads((tmp_path / "dataset_info.json").read_bytes()).values()
    line, tags = lines(tmp_path / entry["file_name"])[0], entry["tags"]
    turns = [(m[tags["role_tag"]], m[tags["content_tag"]]) for m in line["messages"]]
    assert turns == [("user", f"<image>{PROMPT}"), ("assistant", budget["html"])]
    [image] = line[entry["columns"]["images"]]
    assert (tmp_path / image).read_bytes() == budget["image"]["bytes"]
    export(built, tmp_path, "chat", prompt="표를 읽어라 {}")
    assert lines(tmp_path / entry["file_name"])[0]["messages"][0]["content"] == "표를 읽어라 {}"


def test_a_page_is_taught_only_with_all_its_tables(budget, tmp_path):
    boxes = {
        "left": [0, 12, 100, 300],
        "right": [98, 10, 200, 100],
        "lower": [97, 150, 200, 280],
        "last": [0, 298, 200, 400],
    }
    tables = [row_of(budget, name, plain([name, "1"])) for name in reversed(boxes)]
    tables.append(row_of(budget, "picture", Table(1, 1, (Cell(0, 0, flags=("picture",)),))))

    def page(name, kinds, ignore=()):
        listed = [
            {"table_id": id, "kind": kind, "box": boxes.get(id, [0, 500, 9, 600])}
            for id, kind in kinds.items()
        ]
        return budget | {"page_id": name, "tables": listed, "ignore": ignore}

    pages = [
        page("whole", dict.fromkeys(sorted(boxes), "data") | {"frame": "layout"}),
        page("empty", {}),
        page("rejected", {"left": "data"}, [[0, 500, 9, 600]]),
        page("unasked", {"left": "data", "right": "form"}),
        page("lost", {"left": "data", "gone": "data"}),
        page("flagged", {"left": "data", "picture": "data"}),
    ]
    dataset = dataset_of(tmp_path / "in", tables, pages)
    summary = export(dataset, tmp_path / "out", "chat", track="pages", kinds="data")
    assert summary.pages.left_out == {"ignore_region": 3, "flagged_cells": 1}
    taught = {id: read_answer(text) for id, text in answers(tmp_path / "out").items()}
    firsts = {id: [table.cells[0].text for table in found] for id, found in taught.items()}
    assert firsts == {"whole": list(boxes), "empty": []}


def test_a_dataset_with_no_usable_page_says_why(built, tmp_path):
    with pytest.raises(HwpgtError, match="2 ignore_region"):
        export(built, tmp_path, "chat", track="pages", kinds="layout")


# Lines


def test_lines_have_all_the_text_and_only_its_ink(built, budget, tmp_path):
    summary = export(built, tmp_path, "lines")
    [listing] = (path for path in tmp_path.glob("*.txt") if path.name != "dict.txt")
    labelled = dict(line.split("\t") for line in listing.read_text("utf-8").splitlines())
    assert [text for name, text in labelled.items() if budget["table_id"] in name] == [
        *("구분", "금액", "2024", "2025", "일반 회계", "<b> & 1", "△1,200", "304.0⁶⁾"),
        *("두", "줄", "7"),
    ]
    assert sum(summary.lines.written.values()) == len(labelled)
    characters = (tmp_path / "dict.txt").read_text("utf-8").splitlines()
    assert characters == sorted({*"".join(labelled.values())} - {" "})
    for name in labelled:
        pixels = np.asarray(Image.open(tmp_path / name).convert("L"))
        inked_rows = np.flatnonzero(pixels.min(axis=1) < 160)
        assert 0 < inked_rows[0] < inked_rows[-1] < len(pixels) - 1 < 24


@pytest.mark.parametrize("unchecked", [{"origin": "imported"}, {"review": "corrected"}])
def test_boxes_that_were_not_verified_give_no_lines(budget, tmp_path, unchecked):
    rows = [budget | {"review": "approved"}, budget | {"table_id": "a"} | unchecked]
    summary = export(dataset_of(tmp_path / "in", rows), tmp_path / "out", "lines")
    assert summary.tables.left_out == {"no_lines": 1}


# SPADE


def test_bros_finds_both_its_lists(budget, tmp_path):
    export(dataset_of(tmp_path / "in", [budget | {"split": "train"}]), tmp_path / "out", "spade")
    lists = {path.stem[19:]: path.read_text().split() for path in tmp_path.glob("out/prep*.txt")}
    assert lists == {"train": [f"preprocessed/{budget['table_id']}.json"], "val": []}


# The Hugging Face card


def card_of(folder):
    _, metadata, text = (folder / "README.md").read_text("utf-8").split("---\n", 2)
    tables = read_html(MarkdownIt().enable("table").render(text))
    rows = [[cell.text for cell in row] for table in tables for row in table.cells_by_row()]
    return yaml.safe_load(metadata), text, rows


def test_the_card_says_what_the_export_holds(built, budget, tmp_path):
    export(built, tmp_path, "huggingface")
    metadata, text, rows = card_of(tmp_path)
    assert (metadata["language"], metadata["size_categories"]) == (["ko"], ["n<1K"])
    assert "license" not in metadata
    assert "None was stated" in text
    split = budget["split"]
    for row in (["tables", split, "rendered", "original", "3"], ["dpi", "100"]):
        assert row in rows
    assert rows[-1] == ["paper.hwp", split, "3"]
    assert [source["sha256"] for source in lines(tmp_path / "sources.jsonl")] == [budget["sha256"]]


@pytest.mark.parametrize(
    ("licence", "expected"),
    [
        ("CC BY 4.0", {"license": "cc-by-4.0"}),
        ("KOGL Type 1", {"license": "other", "license_name": "kogl-type-1"}),
        ("공공누리: 제1유형\n---", {"license": "other"}),
    ],
)
def test_the_card_states_the_users_licence(built, tmp_path, licence, expected):
    export(built, tmp_path, "huggingface", license=licence)
    metadata, text, _ = card_of(tmp_path)
    assert {key: value for key, value in metadata.items() if "license" in key} == expected
    assert text.endswith(" ".join(licence.split()) + "\n")


def test_nothing_private_is_published_and_a_name_stays_text(budget, tmp_path):
    name = "<img src=x>|[a](b)*.hwp"
    english = Table.from_dict(budget)
    english = replace(english, cells=tuple(replace(c, text="a") for c in english.cells))
    private = {"source": f"/home/secret/{name}", "drafted_by": "cmd:/secret", "replaced": "secret"}
    dataset = dataset_of(tmp_path / "in", [budget | english.to_dict() | private])
    export(dataset, tmp_path / "out", "huggingface")
    metadata, text, rows = card_of(tmp_path / "out")
    assert (rows[-1][0], "language" in metadata) == (name, False)
    stored = pq.read_table(tmp_path / "out" / "tables").to_pylist()
    assert "secret" not in f"{text}{stored}{lines(tmp_path / 'out' / 'sources.jsonl')}"
