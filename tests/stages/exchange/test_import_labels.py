import io
import json
import os
import unicodedata
import zlib

import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image

from hwpgt.cli import main
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.stages.export import export
from hwpgt.stages.import_labels import import_labels
from hwpgt.stages.predict import predict

HTML = "<table><tr><th>구분</th><th>금액</th></tr><tr><td>합계</td><td>△1,200</td></tr></table>"
STRUCTURE = ["<tbody>", *["<tr>", "<td>", "</td>", "<td>", "</td>", "</tr>"] * 2, "</tbody>"]


def picture(path, **options):
    """Each name gets pixels of its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    color = tuple(zlib.crc32(path.name.encode()).to_bytes(4)[:3])
    Image.new("RGB", (60, 40), color).save(path, **options)
    return path


def labelled(path, html=HTML):
    picture(path).with_suffix(".html").write_text(html, encoding="utf-8")


def listing(path, *entries):
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries), encoding="utf-8")
    return path


def tokens(*cells, structure=STRUCTURE):
    listed = [cell if isinstance(cell, dict) else {"tokens": list(cell)} for cell in cells]
    return {"structure": {"tokens": structure}, "cells": listed}


def rows(dataset, folder="tables"):
    return list(Dataset.open(dataset).rows(folder))


def everything(dataset):
    return [rows(dataset, folder) for folder in ("documents", "tables", "rejects")]


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans"


@pytest.fixture
def dataset(tmp_path):
    return tmp_path / "dataset"


@pytest.mark.parametrize("form", ["pubtabnet", "paddleocr", "otsl"])
def test_an_export_comes_back_as_it_was(built, tmp_path, dataset, form):
    def said(row):
        cells = [
            (c["row"], c["col"], c["text"].split(), c["superscripts"], c["flags"])
            for c in row["cells"]
        ]
        return cells, row["split"], row["image"]["bytes"]

    export(built, tmp_path / "out", form, kinds=["data", "form", "layout"], keep_flagged=True)
    import_labels(tmp_path / "out", dataset)
    assert [said(row) for row in rows(dataset)] == [said(row) for row in rows(built)]


def test_imported_tables_are_scored_by_their_own_names(scans, dataset, tmp_path):
    labelled(scans / "a.png")
    labelled(scans / "b.tif")
    import_labels(scans, dataset)
    answers = listing(
        tmp_path / "answers.jsonl",
        {"id": "a.png", "html": HTML},
        {"id": "b.tif", "html": HTML.replace("△", "")},
    )
    assert predict(dataset, None, "theirs", predictions=answers).totals.numeric_cell_match == 0.5


def test_pubtabnet_tokens_stay_text(scans, dataset):
    picture(scans / "val" / "a.png")
    bold = {"tokens": ["<b>", "1", "</b>", "<sup>", "a", "</sup>"], "bbox": [1, 2, 20, 12]}
    html = tokens(bold, "<td>&amp;", ["<script>"], "")
    listing(scans / "all.jsonl", {"filename": "a.png", "split": "val", "html": html})
    import_labels(scans, dataset)
    (row,) = rows(dataset)
    assert [cell["text"] for cell in row["cells"]] == ["1a", "<td>&amp;", "<script>", ""]
    assert row["words"] == [{"text": "1a", "box": [1, 2, 20, 12], "cell": 0}]
    assert "<td><b>1</b><sup>a</sup></td>" in row["html"]
    assert "<script>" not in row["html"]
    assert (row["origin"], row["split"]) == ("imported", "validation")


def test_a_folder_as_people_keep_it(scans, dataset):
    picture(scans / "Test" / unicodedata.normalize("NFD", "예산 (1).PNG"))
    (scans / "Test" / "예산 (1).HTM").write_text(f"<p>표 1</p>\r\n{HTML}", encoding="utf-8-sig")
    picture(scans / "v1.2.jpg")
    (scans / "v1.2.jpg.html").write_text(HTML, encoding="utf-8")
    labelled(scans / "__MACOSX" / "._a.png")
    listing(scans / "predictions.jsonl", {"filename": "v1.2.jpg", "html": "<td>wrong"})
    summary = import_labels(scans, dataset)
    assert (summary.images, summary.imported) == (2, 2)
    assert [row["cells"][-1]["text"] for row in rows(dataset)] == ["△1,200"] * 2
    assert rows(dataset)[0]["split"] == "test"


def test_a_listing_as_windows_writes_it(scans, dataset, tmp_path):
    picture(scans / "train" / "sub" / "a.png")
    line = json.dumps({"Filename": "sub\\a.png", "HTML": HTML, "Split": "Train"})
    (tmp_path / "labels.txt").write_bytes(f"\ufeff{line}\r\n\r\n".encode())
    assert import_labels(tmp_path / "labels.txt", dataset, images=scans).imported == 1


def test_an_image_is_stored_as_a_viewer_shows_it(scans, dataset):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    labelled(scans / "a.jpg")
    picture(scans / "a.jpg", exif=exif)
    labelled(scans / "b.png")
    Image.new("RGBA", (60, 40)).save(scans / "b.png")
    import_labels(scans, dataset)
    turned, clear = (Image.open(io.BytesIO(row["image"]["bytes"])) for row in rows(dataset))
    assert (turned.size, clear.getpixel((0, 0))) == ((40, 60), (255, 255, 255))


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        ("no table here", "no_table"),
        (None, "no_table"),
        (HTML * 2, "several_tables"),
        (HTML.replace("<td>합계</td>", ""), "ragged_table"),
        ("|a|b|\n|-|-|\n|1|", "ragged_table"),
        (HTML.replace("합계", "\ud800"), "not_utf8"),
        (tokens("a", "b", "c"), "bad_label"),
        (tokens("a", structure=["<tr>", "<td onclick=x>", "</td>"]), "bad_label"),
        (tokens("a", "b", "c", {"tokens": ["d"], "bbox": [1, 2]}), "bad_label"),
        (tokens("a", "b", "c", {"tokens": ["d"], "bbox": [1, 2, 300, 9]}), "box_outside_image"),
        ({"cells": []}, "bad_label"),
    ],
)
def test_an_unusable_label_is_a_reject(scans, dataset, html, reason):
    good, bad = picture(scans / "good.png"), picture(scans / "bad.png")
    entries = {"filename": good.name, "html": HTML}, {"filename": bad.name, "html": html}
    import_labels(listing(scans / "labels.jsonl", *entries), dataset)
    assert [(row["source"], row["reason"]) for row in rows(dataset, "rejects")] == [
        (str(bad), reason)
    ]
    assert [row["source"] for row in rows(dataset)] == [str(good)]


def test_an_unusable_image_is_a_failed_document(scans, dataset):
    for name in ("good.png", "cut.png", "lost.png", "twice.png", "pages.tif"):
        labelled(scans / name)
    (scans / "cut.png").write_bytes((scans / "cut.png").read_bytes()[:50])
    (scans / "lost.png").unlink()
    picture(scans / "twice.jpg")
    picture(scans / "pages.tif", save_all=True, append_images=[Image.new("RGB", (5, 5))])
    picture(scans / "unlabelled.png")
    summary = import_labels(scans, dataset)
    assert (summary.images, summary.imported, len(summary.failed)) == (7, 1, 6)
    assert [(row["reason"] or "ok").split(":")[0] for row in rows(dataset, "documents")] == [
        *("damaged", "ok", "no_image", "several_pages"),
        *("ambiguous_names", "ambiguous_names", "no_label"),
    ]


def test_copies_count_once_unless_their_labels_differ(scans, dataset):
    for name, html in (("1/a.png", HTML), ("2/a.png", HTML), ("1/b.png", HTML), ("2/b.png", "")):
        labelled(scans / name, html)
    summary = import_labels(scans, dataset)
    assert (summary.imported, summary.duplicates) == (1, 2)
    assert [row["reason"] for row in rows(dataset, "rejects")] == ["conflicting_labels"]
    copies = [row["duplicate_of"] for row in rows(dataset, "documents")]
    assert copies == [None, None, str(scans / "1/a.png"), str(scans / "1/b.png")]


def test_an_image_in_two_splits_is_kept_out_of_training(scans, dataset):
    labelled(scans / "train" / "a.png")
    labelled(scans / "test" / "a.png")
    import_labels(scans, dataset)
    assert [row["split"] for row in rows(dataset)] == ["mixed"]


def test_importing_again_changes_nothing(scans, dataset):
    labelled(scans / "a.png")
    labelled(scans / "b.png", "no table")
    picture(scans / "c.png")
    first = import_labels(scans, dataset), everything(dataset)
    assert (import_labels(scans, dataset), everything(dataset)) == first


def test_a_corrected_label_keeps_its_id_and_split(scans, dataset, tmp_path):
    labelled(scans / "test" / "a.png")
    labelled(scans / "test" / "b.png")
    import_labels(scans, dataset)
    before = {row["table_id"]: row["split"] for row in rows(dataset)}
    labelled(tmp_path / "corrected" / "train" / "a.png", HTML.replace("1,200", "1,300"))
    import_labels(tmp_path / "corrected", dataset)
    assert {row["table_id"]: row["split"] for row in rows(dataset)} == before
    assert [row["cells"][-1]["text"] for row in rows(dataset)] == ["△1,300", "△1,200"]


def test_a_changed_image_leaves_no_stale_row_and_a_missing_one_stays(scans, dataset):
    entries = [
        {"filename": picture(scans / name).name, "html": HTML} for name in ("a.png", "b.png")
    ]
    import_labels(listing(scans / "labels.jsonl", *entries), dataset)
    old_a, old_b = rows(dataset)
    picture(scans / "new.png").replace(scans / "a.png")
    (scans / "b.png").unlink()
    import_labels(scans / "labels.jsonl", dataset)
    new_a, new_b = rows(dataset)
    assert (new_a["table_id"] != old_a["table_id"], new_b) == (True, old_b)


def _cut(path):
    path.write_bytes(path.read_bytes()[:50])


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda at: (at / "b.html").unlink(), "no_label"),
        (lambda at: (at / "b.html").write_text(HTML, "cp949"), "not_utf8"),
        (lambda at: (at / "b.html").write_text(""), "no_table"),
        (lambda at: (at / "b.png").unlink(), "no_image"),
        (lambda at: _cut(at / "b.png"), "damaged"),
        (lambda at: picture(at / "b.jpg"), "ambiguous_names"),
        (lambda at: labelled(at / "more" / "b.png", HTML.replace("1,200", "7")), "conflicting"),
        (
            lambda at: (
                picture(at / "z.png").replace(at / "b.png"),
                (at / "b.html").write_text(""),
            ),
            "no_table",
        ),
    ],
)
def test_a_stored_row_outlives_a_spoilt_label_or_image(scans, dataset, spoil, reason):
    for name in "abc":
        labelled(scans / f"{name}.png")
    import_labels(scans, dataset)
    before = {row["table_id"]: row for row in rows(dataset)}
    spoil(scans)
    for _ in range(2):
        summary = import_labels(scans, dataset)
        assert {row["table_id"]: row for row in rows(dataset)} == before
        assert (summary.rejected or summary.failed)[0].reason.startswith(reason)
        assert rows(dataset, "rejects") == []
    assert summary.kept == ([] if reason == "no_image" else [str(scans / "b.png")])


def test_a_row_follows_its_image_when_the_label_is_refused_and_its_name_is_taken(scans, dataset):
    labelled(scans / "a.png")
    import_labels(scans, dataset)
    [before] = rows(dataset)
    (scans / "a.png").rename(scans / "b.png")
    (scans / "b.html").write_text("")
    picture(scans / "new.png").replace(scans / "a.png")
    import_labels(scans, dataset)
    assert rows(dataset)[1] == before | {"source": str(scans / "b.png")}


def test_a_folder_that_cannot_be_listed_is_named_and_keeps_its_rows(scans, dataset, monkeypatch):
    labelled(scans / "a.png")
    labelled(scans / "locked" / "b.png")
    import_labels(scans, dataset)
    before, scandir = rows(dataset), os.scandir

    def refusing(path):
        if str(path).rstrip("/").endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    [failure] = import_labels(scans, dataset).failed
    assert (failure.path, failure.reason) == (f"{scans}/locked", "unreadable: Permission denied")
    assert rows(dataset) == before


def test_splits_stay_as_the_dataset_grows_and_look_alikes_share_one(scans, dataset):
    def add(number, letter):
        text = "".join(chr(0xAC00 + 37 * letter + offset) for offset in range(30))
        html = f"<table><tr><td>{text}<td>{number}<tr><td><td></table>"
        labelled(scans / f"{letter:02}-{number}.png", html)

    for letter in range(30):
        add(1, letter)
    import_labels(scans, dataset)
    first = [row["split"] for row in rows(dataset)]
    for letter in range(30):
        add(2, letter)
    import_labels(scans, dataset)
    grown = [row["split"] for row in rows(dataset)]
    assert grown[::2] == grown[1::2] == first
    assert len(set(first)) > 1


def test_only_the_asked_split_is_opened(scans, dataset):
    picture(scans / "a.png")
    listing(
        scans / "labels.jsonl",
        {"filename": "not-downloaded.png", "split": "train", "html": HTML},
        {"filename": "a.png", "split": "val", "html": HTML},
    )
    arguments = ["import", str(scans), "-o", str(dataset), "--split", "validation", "--json"]
    summary = json.loads(CliRunner().invoke(main, arguments).stdout)
    assert (summary["images"], summary["imported"]) == (1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no labelled images"),
        (b'{"filename": "a.png", "html": ""}\n{"filename": ', "line 2 is not a JSON object"),
        (b'{"html": ""}', 'line 1 has no "filename"'),
        (b'{"filename": "a.png", "split": "holdout"}', "the split 'holdout'"),
        (b'{"filename": "elsewhere.png", "html": ""}', "--images"),
        ('{"filename": "예산서.png"}'.encode("cp949"), "not UTF-8"),
    ],
)
def test_an_unusable_source_is_named_and_changes_nothing(scans, dataset, content, message):
    labelled(scans / "a.png")
    import_labels(scans, dataset)
    before = everything(dataset)
    (scans / "labels.jsonl").write_bytes(content)
    with pytest.raises(HwpgtError, match=message):
        import_labels(scans / "labels.jsonl", dataset)
    assert everything(dataset) == before


def test_pubtabnets_own_examples_survive_import_and_export(shared, dataset, tmp_path):
    examples = shared / "reference" / "pubtabnet" / "examples"
    assert import_labels(examples, dataset).imported == 20
    export(dataset, tmp_path / "out", "pubtabnet", kinds=["data", "form", "layout"])

    def structures_and_boxes(folder):
        (path,) = folder.glob("*.jsonl")
        labels = [json.loads(line)["html"] for line in path.read_text("utf-8").splitlines()]
        return [
            (
                label["structure"]["tokens"],
                [
                    c["bbox"]
                    for c in label["cells"]
                    if any(len(t.strip()) == 1 for t in c["tokens"])
                ],
            )
            for label in labels
        ]

    assert structures_and_boxes(tmp_path / "out") == structures_and_boxes(examples)
