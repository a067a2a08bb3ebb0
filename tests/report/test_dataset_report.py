import base64
import io
from pathlib import Path
from typing import get_args

import pytest
from PIL import Image

from hwpgt.dataset.parts import pdf_name
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.store import Dataset
from hwpgt.pdf.document import join_pdfs
from hwpgt.report.dataset import N_PAIRS, load_crop, sample_crops
from hwpgt.report.overlay import draw_overlay
from hwpgt.report.reasons import MEANINGS
from hwpgt.report.rejects import find_examples
from hwpgt.stages.report import write_report
from hwpgt.table import Box, Cell
from hwpgt.truth.claims import Reason

MARKUP = "<img src=x onerror=alert(1)>"


def crop(index, origin, **changes):
    image = io.BytesIO()
    Image.new("RGB", (100, 40), "white").save(image, "PNG")
    return {
        "table_id": f"{origin}-{index}",
        "source": f"/papers/{MARKUP}.hwp",
        "sha256": "a",
        "table_index": index,
        "fragment": 0,
        "origin": origin,
        "variant": "original",
        "kind": "data",
        "split": "train",
        "n_rows": 1,
        "n_cols": 1,
        "cells": [Cell(0, 0, text=MARKUP, box=Box(0, 0, 100, 40)).to_dict()],
        "words": [{"text": MARKUP, "box": [20, 10, 60, 30], "cell": 0}],
        "caption": MARKUP,
        "image": {"bytes": image.getvalue(), "path": None},
    } | changes


def dataset_of(root, **rows):
    dataset = Dataset.open_or_create(root / "data")
    for folder, folder_rows in rows.items():
        write_shard(dataset.shard(folder, "part"), FOLDERS[folder], folder_rows)
    return dataset


@pytest.fixture
def dataset(tmp_path):
    return dataset_of(
        tmp_path,
        documents=[
            {"path": "/papers/good.hwp", "status": "ok"},
            {"path": "/papers/locked.hwp", "status": "failed", "reason": f"password: {MARKUP}"},
        ],
        tables=[
            *(crop(index, "rendered") for index in range(4)),
            *(crop(index, "printed") for index in range(3)),
            crop(0, "rendered", table_id="worn", variant="fax"),
        ],
        rejects=[
            crop(3, "printed", reason="clipped", detail=MARKUP),
            crop(0, "printed", sha256="b", reason="no_print"),
        ],
    )


def test_the_page_shows_yield_reasons_failures_and_pairs(dataset, browser_page):
    browser_page.goto(write_report(dataset.root).as_uri())

    assert "100.0%" in browser_page.inner_text("#yield-rendered-original")
    assert "3 of 4; 1 more" in browser_page.inner_text("#yield-printed-original")
    assert MEANINGS["clipped"] in browser_page.inner_text("#printed-original-clipped")
    assert f"password: {MARKUP}" in browser_page.inner_text("main")
    assert browser_page.locator("img").count() == 10
    left, right = (browser_page.locator("#pairs img").nth(n).bounding_box() for n in (0, 1))
    assert left["x"] < right["x"]
    assert browser_page.locator("table.truth td").all_text_contents() == [MARKUP] * 8
    browser_page.set_viewport_size({"width": 360, "height": 700})
    overflows = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert browser_page.locator("html, .card").evaluate_all(overflows) == 0


def test_every_reason_is_explained():
    manual = (Path(__file__).parents[2] / "docs/truth.md").read_text("utf-8")
    rows = manual.partition("## Reasons")[2].splitlines()
    listed = {
        name for row in rows if row.startswith("| `") for name in row.split("|")[1].split("`")[1::2]
    }
    assert "no_print" in listed
    assert {*listed, *get_args(Reason)} <= MEANINGS.keys()


def test_a_reject_is_pictured_on_its_page_or_else_where_it_was_verified(tmp_path):
    def reject(reason, origin, variant="original", **place):
        row = {"source": "a.hwp", "sha256": "a", "table_index": 0, "reason": reason}
        return row | {"origin": origin, "variant": variant} | place

    on_page = {"page": 0, "box_pt": [100, 100, 172, 136]}
    rejects = [
        reject("clipped", "rendered", **on_page),
        reject("worn_away", "rendered", "fax", **on_page),
        reject("spills", "printed", **on_page),
        reject("not_rendered", "rendered", table_index=1),
    ]
    png = io.BytesIO()
    Image.new("L", (300, 300)).save(png, "PNG")
    page = rejects[1] | {"page_id": "p", "dpi": 72, "image": {"bytes": png.getvalue()}}
    dataset = dataset_of(tmp_path, rejects=rejects, pages=[page], tables=[crop(0, "rendered")])
    (dataset.root / "pdf").mkdir()
    (dataset.root / pdf_name("a")).write_bytes(join_pdfs([]))
    found = find_examples(dataset, [(r["origin"], r["variant"], r["reason"]) for r in rejects])
    *pictured, unpictured = found.values()
    outlined, worn, verified = (
        Image.open(io.BytesIO(base64.b64decode(each.uri.partition(",")[2]))) for each in pictured
    )
    red, green, _ = outlined.getpixel((outlined.width // 2, 39))
    assert (outlined.size, red > green + 50) == ((217, 152), True)
    assert (worn.size, worn.getpixel((0, 0))) == ((120, 84), (0, 0, 0))
    assert (verified.size, unpictured.uri) == ((100, 40), None)


def test_a_dataset_with_no_tables_has_a_report(tmp_path):
    assert "No table was left out" in write_report(dataset_of(tmp_path).root).read_text("utf-8")


def test_imported_rows_need_no_boxes(tmp_path):
    row = crop(0, "imported", cells=[Cell(0, 0, text="12").to_dict()], words=[])
    assert ">12</td>" in write_report(dataset_of(tmp_path, tables=[row]).root).read_text("utf-8")


def test_the_sample_is_bounded_seeded_and_pairs_a_table_with_itself(tmp_path):
    rows = [crop(index, origin) for index in range(60) for origin in ("printed", "rendered")]
    dataset = dataset_of(tmp_path, tables=rows)
    pairs = sample_crops(dataset, 0).pairs
    assert len(pairs) == N_PAIRS
    assert all(a.table_id.replace("rendered", "printed") == b.table_id for a, b in pairs)
    assert all(load_crop(printed)["table_id"] == printed.table_id for _, printed in pairs)
    assert pairs == sample_crops(dataset, 0).pairs != sample_crops(dataset, 1).pairs


def test_the_overlay_outlines_words_and_leaves_their_ink_alone():
    image = draw_overlay(crop(0, "rendered"))
    red, green, _ = image.getpixel((19, 20))
    assert red > green + 100
    assert image.getpixel((40, 20)) == (255, 255, 255)


@pytest.mark.parametrize("words", [None, crop(0, "")["words"]])
def test_the_overlay_takes_a_row_from_pandas_or_datasets(tmp_path, words):
    import datasets
    import pandas as pd

    row = crop(0, "rendered", words=words)
    shard = dataset_of(tmp_path, tables=[row]).shard("tables", "part")
    loaded = datasets.Dataset.from_parquet(str(shard), cache_dir=str(tmp_path / "cache"))
    assert isinstance(loaded[0]["image"], Image.Image)
    for given in (pd.read_parquet(shard).iloc[0], loaded[0]):
        assert draw_overlay(given) == draw_overlay(row)
