"""What a scan becomes."""

import io
import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import hwpgt
from hwpgt.cli import main
from hwpgt.table import Box
from tests.stages.aligning.conftest import BUDGET_TEXTS, PEOPLE_TEXTS, paper, printed


def pixels(row):
    return np.asarray(Image.open(io.BytesIO(row["image"]["bytes"])))


def without_boxes(items):
    return [{name: item[name] for name in item if name != "box"} for item in items]


def test_a_photo_gets_its_sources_labels_where_its_ink_went(office, sheet):
    taken = office.scan("photo", sheet, "photo")
    summary = office.align()
    assert (summary.aligned, summary.labelled, summary.rejected) == (1, 2, {})
    [page], [clean] = office.rows("pages"), office.rows("pages", "rendered")
    rows = zip(office.rows(), office.rows(origin="rendered"), strict=True)
    for (row, source), entry, own in zip(rows, page["tables"], clean["tables"], strict=True):
        for name in ("cells", "native_cells", "words", "entities"):
            assert without_boxes(row[name]) == without_boxes(source[name]) != []
        for name in ("links", "split", "sha256", "source", "html", "kind"):
            assert row[name] == source[name]
        x0, y0, x1, y1 = map(int, entry["crop_box"])
        assert np.array_equal(pixels(row), pixels(page)[y0:y1, x0:x1])
        for word, was in zip(row["words"], source["words"], strict=True):
            box = np.array(Box(*was["box"]).moved(*own["crop_box"][:2])) / source["dpi"]
            corners = taken.project(box[[[0, 1], [2, 1], [2, 3], [0, 3]]]) - (x0, y0)
            assert word["box"] == pytest.approx([*corners.min(0), *corners.max(0)], abs=1.5)
    assert hwpgt.repair(office.root).damage == []


def test_the_pages_of_tiffs_and_pdfs_keep_their_pixels_and_are_set_upright(office, sheet):
    upright = cv2.resize(sheet, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA) > 150
    images = [Image.fromarray(np.rot90(upright, turns)) for turns in range(4)]
    blank = Image.new("1", (600, 600), 1)
    images[1].save(office.inbox / "a.tif", save_all=True, append_images=[blank, images[2]])
    images[3].save(office.inbox / "b.pdf", resolution=240)
    summary = office.align()
    assert [path for path, _ in summary.unmatched] == [f"{office.inbox / 'a.tif'}, page 2"]
    pages = office.rows("pages")
    assert [np.array_equal(pixels(page)[..., 0], upright * 255) for page in pages] == [True] * 3
    assert {page["dpi"] for page in pages} == {240}
    assert len({row["table_id"] for row in office.rows()}) == 6


def test_a_fax_with_half_the_lines_finds_its_page(office, sheet):
    lines = cv2.resize(sheet, None, fx=204 / 300, fy=98 / 300, interpolation=cv2.INTER_AREA)
    Image.fromarray(lines > 170).save(office.inbox / "fax.tif", dpi=(204, 98), compression="group3")
    summary = office.align()
    assert (summary.aligned, summary.labelled + sum(summary.rejected.values())) == (1, 2)


def test_a_changed_table_is_an_ignore_region_and_its_neighbour_is_labelled(office):
    office.scan("forged", printed(paper(r1c1="1,805")))
    assert office.align().rejected == {"letters_differ": 1}
    [reject], [page] = office.rows("rejects"), office.rows("pages")
    assert reject["detail"].startswith("forged.jpg: ")
    assert reject["detail"].endswith("in row 1, column 1")
    assert (office.texts(), len(page["tables"]), len(page["ignore"])) == ([PEOPLE_TEXTS], 1, 1)
    assert "forged.jpg" in hwpgt.write_report(office.root).read_text()


def test_other_printed_paper_in_the_frame_is_ignored(office, sheet):
    other = np.rot90(sheet)[:, 50:500]
    desk = np.full((1300, 1900), 70, np.uint8)
    desk[60 : 60 + sheet.shape[0], 40 : 40 + sheet.shape[1]] = sheet
    desk[40 : 40 + other.shape[0], 1400:1850] = other
    Image.fromarray(desk).save(office.inbox / "desk.png")
    assert office.align().labelled == 2
    [page] = office.rows("pages")
    assert min(box[0] for box in page["ignore"]) > 1300


def test_each_issue_of_a_template_finds_its_own_page(office, sheet):
    amounts = ("1,805", "1,306", "1,385", "1,395")
    for amount in amounts:
        office.add(amount, paper(r1c1=amount))
    office.build()
    office.scan("first", sheet)
    office.scan("last", printed(paper(r1c1=amounts[-1])), "photo")
    assert office.align().rejected == {}
    found = sorted(row["source"].rsplit("/")[-1] for row in office.rows("pages"))
    assert found == ["1,395.hwpx", "march.hwpx"]


def test_the_command_reports_what_it_could_not_use(office, sheet):
    office.scan("good", sheet)
    (office.inbox / "broken.png").write_bytes(b"not a picture")
    arguments = ["align", str(office.inbox), "-o", str(office.root), "--workers", "1"]
    summary = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert (summary["labelled"], summary["failed"][0]["reason"][:12]) == (2, "not_an_image")
    assert office.texts() == [BUDGET_TEXTS, PEOPLE_TEXTS]
    assert len(list(office.root.glob("scans/files/*"))) == 1
    (office.inbox / "broken.png").unlink()
    assert "1 unchanged\nTables: 2 of 2 labelled" in CliRunner().invoke(main, arguments).stdout


def test_nothing_readable_and_no_dataset_are_errors(office):
    (office.inbox / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")
    with pytest.raises(hwpgt.HwpgtError, match="none of the scans could be read"):
        office.align()
    with pytest.raises(hwpgt.HwpgtError, match="is not a dataset"):
        hwpgt.align(office.inbox, office.root.with_name("other"))


def test_scanned_rows_are_scored_and_exported(aligned, tmp_path):
    scanned = hwpgt.Selection(origins=["scanned"])
    [table, _], [page] = aligned.rows(), aligned.rows("pages")
    found = {"html": table["html"], "box": page["tables"][0]["box"]}
    for track, line in (
        ("crops", {"id": table["table_id"], "html": table["html"]}),
        ("pages", {"id": page["page_id"], "tables": [found]}),
    ):
        (answers := tmp_path / f"{track}.jsonl").write_text(json.dumps(line))
        options = {"predictions": answers, "track": track, "selection": scanned}
        totals = hwpgt.predict(aligned.root, None, track, **options).totals
        assert (totals.tables, totals.teds) == (2, 0.5)
    exported = hwpgt.export(aligned.root, tmp_path / "coco", "coco", origins=["scanned"])
    assert sum(exported.pages.written.values()) == 1
