import io
import json
import shutil
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from hwpgt.cli import main
from hwpgt.dataset.runs.info import Selection
from hwpgt.dataset.schema import FORMAT_VERSION
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.execution.pool import StagePool
from hwpgt.formats import EXPORTERS
from hwpgt.formats.html import read_html
from hwpgt.stages.export import export
from hwpgt.stages.export.batches import plan_batches
from hwpgt.table import Table
from tests.stages.exchange.exported import dataset_of, lines

INK = 160


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def gray(path):
    return np.asarray(Image.open(path).convert("L"))


def voc_boxes(path):
    return [
        (each.findtext("name"), [float(side.text) for side in each.find("bndbox")])
        for each in ElementTree.parse(path).iter("object")
    ]


def test_pubtabnet_has_the_tokens_and_boxes_of_its_original(built, tmp_path):
    summary = export(built, tmp_path, "pubtabnet")
    assert summary.tables.left_out == {"kind_layout": 1, "flagged_cells": 1}
    first, _ = lines(tmp_path / "pubtabnet.jsonl")
    assert first["html"]["structure"]["tokens"][:11] == [
        *("<thead>", "<tr>", "<td", ' rowspan="2"', ">", "</td>"),
        *("<td", ' colspan="2"', ">", "</td>", "</tr>"),
    ]
    cells = first["html"]["cells"]
    assert [cell["tokens"] for cell in cells[5:10]] == [
        list("<b> & 1"),
        list("△1,200"),
        [*"304.0", "<sup>", *"6)", "</sup>"],
        list("두 줄"),
        [],
    ]
    assert "bbox" not in cells[9]
    pixels = gray(tmp_path / first["split"] / first["filename"])
    for x0, y0, x1, y1 in (cell["bbox"] for cell in cells if cell["tokens"]):
        assert pixels[y0:y1, x0:x1].min() < INK


def test_flagged_cells_are_exported_only_on_request_and_marked(built, tmp_path):
    export(built, tmp_path, "pubtabnet", keep_flagged=True)
    cells = [cell for line in lines(tmp_path / "pubtabnet.jsonl") for cell in line["html"]["cells"]]
    assert [cell["flags"] for cell in cells if "flags" in cell] == [["table"]]


def test_otsl_has_its_headers_and_the_markup_that_it_cannot_hold(built, budget, tmp_path):
    export(built, tmp_path, "otsl")
    first = lines(tmp_path / "otsl.jsonl")[0]
    assert first["tokens"][:8] == ["ched", "ched", "lcel", "nl", "ucel", "ched", "ched", "nl"]
    (read,) = read_html(first["html"])
    assert [(c.rows, c.cols, c.text, c.superscripts) for c in read.cells] == [
        (c.rows, c.cols, c.text, c.superscripts) for c in Table.from_dict(budget).cells
    ]
    assert (tmp_path / first["filename"]).read_bytes() == budget["image"]["bytes"]


def test_pubtables_rows_meet_on_the_printed_rules(built, budget, tmp_path):
    export(built, tmp_path, "pubtables")
    root, name = tmp_path / "structure", budget["table_id"]
    (listing,) = root.glob("*_filelist.txt")
    boxes = voc_boxes(root / listing.read_text().split()[0])
    assert [name for name, _ in boxes] == [
        *["table", *["table column"] * 3, *["table row"] * 5, "table column header"],
        *["table spanning cell", "table spanning cell", "table projected row header"],
    ]
    rows = [box for name, box in boxes if name == "table row"]
    assert [box[3] for box in rows[:-1]] == [box[1] for box in rows[1:]]
    assert dict(boxes)["table column header"] == [*rows[0][:2], *rows[1][2:]]
    pixels = gray(root / "images" / f"{name}.jpg")
    for _, _, x1, y1 in rows:
        assert pixels[round(y1) - 1 : round(y1) + 2, round(x1) - 8].min() < 230
    words = json.loads((root / "words" / f"{name}_words.json").read_bytes())
    assert [word["text"] for word in words[:3]] == ["구분", "금액", "2024"]


def test_pubtables_leaves_out_a_page_with_an_unlabelled_table(built, tmp_path):
    summary = export(built, tmp_path, "pubtables")
    assert summary.pages.left_out == {"ignore_region": 1}
    (page,) = (tmp_path / "detection").glob("*/*.xml")
    assert [name for name, _ in voc_boxes(page)] == ["table"]


def average_precision(truth, annotations):
    """Of a detector that finds exactly these boxes, and is surest of the unlabelled ones."""
    keys = "image_id", "category_id", "bbox"
    found = [{key: a[key] for key in keys} | {"score": 0.5 + a["iscrowd"] / 4} for a in annotations]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


@pytest.mark.parametrize(("task", "counts"), [("structure", [25, 0]), ("detection", [3, 2])])
def test_pycocotools_scores_the_truth_as_perfect(built, tmp_path, task, counts):
    export(built, tmp_path, "coco")
    (path,) = (tmp_path / task / "annotations").iterdir()
    truth = COCO(str(path))
    assert [len(truth.getAnnIds(iscrowd=crowd)) for crowd in (False, True)] == counts
    for image in truth.imgs.values():
        file = tmp_path / task / path.stem.removeprefix("instances_") / image["file_name"]
        assert Image.open(file).size == (image["width"], image["height"])
    assert average_precision(truth, list(truth.anns.values())) == pytest.approx(1)


def test_datasets_loads_tables_and_pages(built, budget, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    from datasets import load_dataset

    export(built, tmp_path / "out", "huggingface")
    where = {"split": budget["split"], "cache_dir": tmp_path / "cache"}
    tables = load_dataset(str(tmp_path / "out"), **where)
    assert (len(tables), tables[0]["html"], tables[0]["source"]) == (3, budget["html"], "paper.hwp")
    assert isinstance(tables[0]["image"], Image.Image)
    pages = load_dataset(str(tmp_path / "out"), "pages", **where)
    assert [(len(page["tables"]), len(page["ignore"])) for page in pages] == [(1, 1), (2, 1)]
    assert pages[0]["image"].size == (pages[0]["width"], pages[0]["height"])


def test_boxes_are_not_exported_where_they_would_be_wrong(budget, tmp_path):
    def with_boxes(name, change):
        cells = [cell | {"box": change(*cell["box"])} for cell in budget["cells"]]
        return budget | {"table_id": name, "cells": cells}

    rows = [
        budget,
        with_boxes("skewed", lambda x0, y0, x1, y1: [x0, y0 + x0 / 15, x1, y1 + x1 / 15]),
        with_boxes("imported", lambda *box: None),
    ]
    summary = export(dataset_of(tmp_path / "in", rows), tmp_path / "out", "coco")
    assert summary.tables.left_out == {"skewed": 1, "no_cell_boxes": 1}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["a", "b", "c"]),
        ({"splits": ["validation", "mixed"]}, ["b", "c"]),
        ({"origins": ["printed"]}, ["b"]),
        ({"variants": ["scan"]}, ["c"]),
        ({"kinds": ["layout", "form"]}, ["b", "d"]),
    ],
)
def test_filters(budget, tmp_path, options, expected):
    train = budget | {"split": "train", "kind": "data"}
    rows = [
        train | {"table_id": "a"},
        train | {"table_id": "b", "split": "validation", "origin": "printed", "kind": "form"},
        train | {"table_id": "c", "split": "mixed", "variant": "scan"},
        train | {"table_id": "d", "kind": "layout"},
    ]
    export(dataset_of(tmp_path / "in", rows), tmp_path / "out", "otsl", **options)
    assert [line["id"] for line in lines(tmp_path / "out" / "otsl.jsonl")] == expected


@pytest.mark.parametrize("name", EXPORTERS)
def test_an_export_replaces_an_earlier_one_entirely(built, tmp_path, name):
    export(built, tmp_path / "fresh", name)
    export(built, tmp_path / "reused", "coco", kinds=["layout"])
    (tmp_path / "reused" / ".DS_Store").touch()
    export(built, tmp_path / "reused", name)
    assert contents(tmp_path / "reused") == contents(tmp_path / "fresh")


@pytest.mark.parametrize("exported_before", [False, True])
def test_other_files_are_never_replaced(built, tmp_path, exported_before):
    if exported_before:
        export(built, tmp_path, "coco")
    (tmp_path / "structure").mkdir(exist_ok=True)
    (tmp_path / "structure" / "model.pth").write_text("weeks of training")
    before = contents(tmp_path)
    with pytest.raises(HwpgtError, match=r"structure/model\.pth, which no export wrote"):
        export(built, tmp_path, "coco")
    assert contents(tmp_path) == before


def test_a_failed_export_changes_nothing(built, budget, tmp_path):
    only_frames = dataset_of(tmp_path / "in", [budget | {"kind": "layout"}])
    export(built, tmp_path / "old", "otsl")
    before = contents(tmp_path / "old")
    for name in ("old", "new"):
        with pytest.raises(HwpgtError, match="1 kind_layout"):
            export(only_frames, tmp_path / name, "otsl")
    assert contents(tmp_path / "old") == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("output", "more", "message"),
    [
        ("dataset", [], "which no export wrote"),
        ("dataset/dataset.json", [], "is a file"),
        ("dataset/tables/out", [], "would be read as rows"),
        ("out", ["--origin", "printd"], "only of rendered"),
        ("out", ["--licence", "mit"], "takes no --license"),
        ("out", ["--format", "chat", "--prompt", "<image><image>"], "at most once"),
    ],
)
def test_mistakes_are_named(built, tmp_path, output, more, message):
    dataset = shutil.copytree(built, tmp_path / "dataset")
    arguments = ["export", str(dataset), "--format", "otsl", "-o", str(tmp_path / output), *more]
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_the_command_counts_every_table(built, budget, tmp_path):
    arguments = ["export", str(built), "--format", "OTSL", "-o", str(tmp_path)]
    assert "tables left out: 2 (flagged_cells 1" in CliRunner().invoke(main, arguments).stdout
    summary = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert (summary["tables"]["written"], summary["without_header"]) == ({budget["split"]: 2}, 1)


def test_workers_and_batches_change_no_file(built, tmp_path, monkeypatch):
    formats = {name: import_module(f"hwpgt.formats.{name}").Writer for name in EXPORTERS}
    for name in formats:
        export(built, tmp_path / "alone" / name, name, workers=1)
    with StagePool(2) as pool:
        monkeypatch.setattr("hwpgt.stages.export.StagePool", lambda _: nullcontext(pool))
        for name, writer in formats.items():
            monkeypatch.setattr(writer, "row_cpu_s", 60)
            if name != "huggingface":
                monkeypatch.setattr(writer, "batch_rows", 1)
            export(built, tmp_path / "shared" / name, name)
        assert pool.has_started
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")


def test_a_shard_that_is_rewritten_meanwhile_gives_each_row_once(budget, tmp_path):
    def rows(ids):
        return [budget | {"table_id": id, "split": "test" if id == "x" else "train"} for id in ids]

    dataset = Dataset.open(dataset_of(tmp_path, rows("abcd")))
    first, second = plan_batches(dataset, "tables", Selection(splits="train"), 2)
    assert [part.values("table_id") for part in first.rows("tables")] == [["a", "b"]]
    dataset_of(tmp_path, rows("xbad"))
    assert [part.values("table_id") for part in second.rows("tables")] == [["d"]]


def test_a_flipped_bit_in_an_image_stops_the_export(built, budget, tmp_path):
    # Noise is stored as it is, and lies far from the end of the shard, which opening checks.
    image = {"bytes": budget["image"]["bytes"] + (noise := Random(0).randbytes(99_000)), "path": ""}
    shard = dataset_of(tmp_path / "in", [budget | {"image": image}]) / "tables" / "rows.parquet"
    shard.write_bytes(shard.read_bytes().replace(noise[50_000:50_008], bytes(8)))
    with pytest.raises(DamagedError, match=r"rows\.parquet"):
        export(tmp_path / "in", tmp_path / "out", "otsl")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_released_dataset_exports(version, tmp_path):
    stored = Path(__file__).parents[2] / "dataset" / "stored" / f"format_{version}"
    for name in {*EXPORTERS} - {"spade"} if version == 1 else EXPORTERS:
        assert sum(export(stored, tmp_path / name, name).tables.written.values()) == 1
    # The first format has neither roles nor links, and this table's author marked no header.
    [line] = lines(tmp_path / "otsl" / "otsl.jsonl")
    headers = "fcel fcel nl fcel fcel nl" if version == 1 else "ched ched nl rhed fcel nl"
    assert line["tokens"] == headers.split()
    [row] = pq.read_table(tmp_path / "huggingface" / "tables").to_pylist()
    assert (row["html"], "role" in row["cells"][0]) == (line["html"], True)


def test_headers_come_from_roles_where_the_author_marked_none(budget, tmp_path):
    unmarked = budget | {"cells": [cell | {"header": False} for cell in budget["cells"]]}
    dataset = dataset_of(tmp_path / "in", [unmarked | {"html": "<table></table>"}])
    signs = {"pubtabnet": b"<thead>", "paddleocr": b"<thead>", "chat": b"<thead>"}
    signs |= {"otsl": b"<ched>", "pubtables": b"column header", "coco": b'"category_id": 4'}
    for name, sign in signs.items():
        assert export(dataset, tmp_path / name, name).without_header == 0
        assert any(sign in data for data in contents(tmp_path / name).values()), name
    export(dataset, tmp_path / "hub", "huggingface")
    assert pq.read_table(tmp_path / "hub" / "tables")["html"].to_pylist() == [budget["html"]]


@pytest.mark.parametrize(("mode", "kind"), [("L", "PNG"), ("P", "PNG"), ("RGB", "WEBP")])
def test_an_image_of_another_encoding_is_passed_on(budget, tmp_path, mode, kind):
    Image.open(io.BytesIO(budget["image"]["bytes"])).convert(mode).save(data := io.BytesIO(), kind)
    dataset = dataset_of(tmp_path / "in", [budget | {"image": {"bytes": data.getvalue()}}])
    for name, suffix in (("pubtables", "jpg"), ("chat", kind.lower())):
        export(dataset, tmp_path / name, name)
        [image] = (tmp_path / name).rglob(f"{budget['table_id']}.{suffix}")
        assert Image.open(image).format == ("JPEG" if suffix == "jpg" else kind)
    assert image.read_bytes() == data.getvalue()
    export(dataset, tmp_path / "lines", "lines")
    pixels = gray(tmp_path / "lines" / "images" / budget["table_id"] / "0.png")
    assert pixels.min() < INK < pixels[0].min()
