"""Scans with no source: a parser's draft is no truth until a reviewer approves it."""

import io
import json

import pyarrow.parquet as pq
import pytest
from PIL import Image

import hwpgt
from hwpgt.errors import HwpgtError
from hwpgt.report.terminal import summary_text
from tests.stages.building.conftest import InlineRunner
from tests.stages.exchange.test_import_labels import listing
from tests.stages.reviewing.conftest import Desk, Sheet, typing


def picture(row):
    return Image.open(io.BytesIO(row["image"]["bytes"]))


def test_a_sideways_page_is_drafted_as_upright_crops_that_wait_for_approval(first_desk, tmp_path):
    desk, scan = Desk(tmp_path), tmp_path / "scan.png"
    picture(first_desk.rows("pages")[0]).resize((1654, 2339)).rotate(90, expand=True).save(scan)
    summary = hwpgt.review(desk.root, scan, splits="test")
    assert (summary.drafted, summary.tables) == (2, 2)
    assert pq.read_table(desk.root / "tables").num_rows == 0
    assert [row["reason"] for row in desk.rows("rejects")] == ["draft"] * 2
    with pytest.raises(HwpgtError, match="has no tables"):
        hwpgt.predict(desk.root, "hwpgt", "own")

    [book] = summary.workbooks
    edited = desk.take(desk.edit(book, typing(2, 1, "1,300")))
    assert (len(edited.unapproved), desk.rows()) == (2, [])
    assert desk.take(desk.edit(book, Sheet.approve)).decisions == {"corrected": 2}
    rows = sorted(desk.rows(), key=lambda row: -row["n_cols"])
    assert [(r["origin"], r["split"], r["n_cols"]) for r in rows] == [
        ("imported", "test", n_cols) for n_cols in (3, 2)
    ]
    true = first_desk.row()
    assert picture(rows[0]).size == pytest.approx([2 * px for px in picture(true).size], abs=8)
    for cell, true_cell in zip(rows[0]["cells"], true["cells"], strict=True):
        assert cell["box"] == pytest.approx([2 * px for px in true_cell["box"]], abs=6)

    again = hwpgt.review(desk.root, scan)
    assert (again.drafted, again.tables, len(desk.rows())) == (0, 0, 2)
    hwpgt.undo_review(desk.root, rows[1]["table_id"])
    assert (len(desk.rows()), hwpgt.review(desk.root).tables) == (1, 1)
    assert hwpgt.repair(desk.root, runner=InlineRunner()).damage == []

    file = listing(tmp_path / "p.jsonl", {"id": rows[0]["table_id"], "html": rows[0]["html"]})
    text = summary_text(hwpgt.predict(desk.root, None, "a", predictions=file))
    parser = rows[0]["drafted_by"]
    assert parser.startswith("hwpgt|")
    assert f"began as drafts by {parser}: 1. They flatter that parser." in text
    assert "Drafts left out, as they are not approved: 1." in text
    stored = json.loads((desk.root / "runs/a/summary.json").read_text())
    assert stored["reviewed"]["drafted_by"] == {parser: 1}
    assert hwpgt.gate(desk.root, "a", promote=True).reviewed.drafted_by == {parser: 1}


def test_a_crop_that_the_parser_misses_gets_a_blank_grid_to_fill(first_desk, tmp_path):
    desk, scans = Desk(tmp_path), tmp_path / "scans"
    scans.mkdir()
    picture(first_desk.row(1)).save(scans / "a.jpg")
    (scans / "b.png").write_bytes(b"no image")
    summary = hwpgt.review(desk.root, scans, parser=lambda image: [])
    assert summary.drafted == 1
    assert any("b.png: not_an_image" in warning for warning in summary.warnings)
    [book] = summary.workbooks
    with pytest.raises(HwpgtError, match="its grid is blank"):
        desk.take(desk.edit(book, Sheet.approve))
    desk.take(desk.edit(book, typing(0, 0, "성명")))
    assert (desk.texts()[0], desk.row()["image"]["bytes"]) == (
        "성명",
        (scans / "a.jpg").read_bytes(),
    )

    # A label for it in another form is a correction too, and it still began as a draft.
    desk.take(
        listing(tmp_path / "l.jsonl", {"filename": "scans/a.jpg", "markdown": "|가|1|\n|-|-|"})
    )
    assert (desk.texts(), bool(desk.row()["drafted_by"])) == (["가", "1"], True)


def test_scans_go_with_no_run(tmp_path):
    with pytest.raises(HwpgtError, match="Scans go with no run"):
        hwpgt.review(tmp_path / "data", tmp_path, run="a")


def test_a_dataset_within_the_folder_of_scans_is_not_drafted(desk, tmp_path):
    picture(desk.row(1)).save(tmp_path / "a.jpg")
    summary = hwpgt.review(desk.root, tmp_path, parser=lambda image: [])
    assert summary.drafted == 1
    assert not any(".pdf" in warning for warning in summary.warnings)
