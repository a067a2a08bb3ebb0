"""What a returned workbook or a corrected label does to the dataset, and for how long."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from PIL import Image

import hwpgt
from hwpgt.cli import main
from hwpgt.dataset.reviews import settling
from hwpgt.dataset.reviews.decisions import OUTDATED, Decisions
from hwpgt.dataset.reviews.log import LOG
from hwpgt.dataset.reviews.subjects import Subject
from hwpgt.errors import HwpgtError
from hwpgt.formats.html import to_html
from hwpgt.report.terminal import build_text, verdict_text
from hwpgt.synth.build import table
from hwpgt.table import Cell, Table
from tests.stages.building.conftest import InlineRunner
from tests.stages.exchange.test_import_labels import HTML, labelled, listing
from tests.stages.reviewing.conftest import Desk, Sheet, paper, typing

NEW_AMOUNT = typing(2, 1, "1,300")


def cli(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


def test_untouched_workbooks_change_nothing_and_none_is_overwritten(desk):
    before = desk.everything()
    first = json.loads(cli("review", desk.root, "--json"))
    assert (first["tables"], first["workbooks"]) == (2, [f"{desk.root}/workbooks/review-001.xlsx"])
    assert "review-002.xlsx" in cli("review", desk.root, "--limit", 1)
    with pytest.raises(HwpgtError, match="may hold a reviewer's work"):
        hwpgt.review(desk.root, output=first["workbooks"][0])
    assert "Unchanged: 3" in cli("import", desk.root / "workbooks", "-o", desk.root)
    assert desk.everything() == before
    assert not (desk.root / LOG).exists()


def test_a_correction_replaces_the_row_and_its_variant_until_it_is_undone(desk):
    before, old = desk.everything(), desk.row()
    book = desk.edited(NEW_AMOUNT)
    assert desk.take(book).decisions == {"corrected": 1}
    assert len(desk.rows()) == 4
    for variant in ("original", "scan"):
        row = desk.row(0, variant)
        assert (row["review"], row["cells"][5]["text"]) == ("corrected", "1,300")
        assert "1,200" in row.pop("replaced")
        assert "1,200" not in repr(row | {"image": None})
    [logged] = pq.read_table(desk.root / LOG).to_pylist()
    assert (logged["file"], logged["replaced_html"]) == (book, old["html"])
    after = desk.everything()
    assert (desk.take(book).unchanged, desk.everything()) == (1, after)

    desk.decide(typing(2, 1, "1,400"))
    assert (desk.take(book).unchanged, desk.texts()[5]) == (1, "1,400")
    assert hwpgt.undo_review(desk.root, desk.row(0, "scan")["table_id"]) == [old["table_id"]]
    assert desk.everything() == after
    assert cli("review", desk.root, "--undo", "review-001.xlsx") == "Decisions undone: 1\n"
    assert desk.everything() == before
    with pytest.raises(HwpgtError, match="No decision that stands"):
        hwpgt.undo_review(desk.root, old["table_id"])
    assert hwpgt.repair(desk.root, runner=InlineRunner()).damage == []


def test_an_excluded_table_is_an_ignore_region_until_it_is_approved(desk):
    table_id, [entry, _] = desk.row()["table_id"], desk.rows("pages")[0]["tables"]
    assert desk.decide(Sheet.exclude).decisions == {"excluded": 1}
    assert {row["table_index"] for row in desk.rows()} == {1}
    assert [row["reason"] for row in desk.rows("rejects")] == ["excluded"] * 2
    assert [(len(p["tables"]), len(p["ignore"])) for p in desk.rows("pages")] == [(1, 1)] * 2
    assert desk.rows("pages")[0]["ignore"] == [entry["box"]]
    assert [hwpgt.review(desk.root, states=s).tables for s in ((), "excluded")] == [1, 1]
    desk.decide(Sheet.approve, table_id)
    assert [desk.row(0, v)["review"] for v in ("original", "scan")] == ["approved", None]
    assert [(len(p["tables"]), p["ignore"]) for p in desk.rows("pages")] == [(2, [])] * 2


def test_a_decision_about_a_variant_stays_with_it(desk):
    desk.decide(Sheet.exclude, desk.row(0, "scan")["table_id"])
    desk.decide(NEW_AMOUNT)
    assert (desk.texts()[5], desk.row(0, "scan")) == ("1,300", None)


def test_decisions_outlive_rebuilds_repairs_and_a_new_save(desk):
    desk.source = shutil.copy(desk.source, desk.folder)
    desk.decide(NEW_AMOUNT)
    desk.decide(Sheet.exclude, desk.row(1)["table_id"])
    decided = desk.everything()
    desk.build(force=True)
    assert desk.everything() == decided
    (desk.root / "tables/part-00000.parquet").unlink()
    (desk.root / LOG).write_bytes(b"cut")
    assert len(hwpgt.repair(desk.root, runner=InlineRunner()).damage) == 2
    assert desk.everything() == decided

    desk = Desk(desk.folder / "own")
    desk.folder.mkdir()
    desk.source.write_bytes(paper())
    desk.build()
    desk.decide(NEW_AMOUNT)
    desk.source.write_bytes(paper("고친 제목"))
    desk.build(dpi=120, variants=["fonts"])
    assert [desk.texts(0, variant)[5] for variant in ("original", "fonts")] == ["1,300"] * 2
    assert {row["dpi"] for row in desk.rows()} == {120}


@pytest.mark.parametrize(
    "steps", [("move", "save"), ("move and prune", "save"), ("save", "move and prune", "redraw")]
)
def test_decisions_follow_a_document_that_is_both_moved_and_saved_again(own_desk, steps):
    desk, file = own_desk, own_desk.source
    desk.decide(NEW_AMOUNT)
    desk.source = desk.folder
    for step in steps:
        if step == "save":
            file.write_bytes(paper("고친 제목"))
        elif step != "redraw":
            file = file.rename(file.with_name("moved.hwpx"))
        desk.build(prune="prune" in step, force=step == "redraw")
    assert hwpgt.erase_pruned(desk.root) == 0
    assert [row["review"] for row in desk.rows() if row["source"] == str(file)] == [
        "corrected",
        None,
    ]


@pytest.mark.parametrize("fault", [typing(3, 1, "△6"), Sheet.exclude])
def test_a_faulted_table_whose_text_is_edited_is_withheld_until_it_is_reviewed(own_desk, fault):
    own_desk.decide(fault)
    own_desk.source.write_bytes(paper(wage="2,100"))
    own_desk.build(variants=["scan"])
    assert [row["reason"] for row in own_desk.rows("rejects")] == [OUTDATED] * 2
    [book] = hwpgt.review(own_desk.root, states="excluded").workbooks
    own_desk.take(own_desk.edit(book, Sheet.approve))
    assert (own_desk.texts(0, "scan")[5], own_desk.rows("rejects")) == ("2,100", [])


def test_a_table_that_takes_the_place_of_a_faulted_one_is_not_withheld(own_desk):
    own_desk.decide(NEW_AMOUNT)
    own_desk.source.write_bytes(paper("예산", table([["연도", "건수"], ["2025", "7"]]), ""))
    own_desk.build()
    assert [own_desk.row(index)["review"] for index in range(3)] == [None, "corrected", None]


def test_a_decision_can_be_made_a_second_time(desk):
    table_id = desk.row()["table_id"]
    for edit in (Sheet.approve, Sheet.exclude) * 2:
        desk.edited(edit, table_id)
        assert desk.take(desk.root / "workbooks").imported == 1
    assert desk.row() is None


def test_what_was_undone_comes_back_only_from_a_workbook_that_is_named(desk):
    book = desk.edited(NEW_AMOUNT)
    desk.take(book)
    hwpgt.undo_review(desk.root, book)
    assert (desk.take(desk.root / "workbooks").unchanged, desk.texts()[5]) == (1, "1,200")
    assert (desk.take(book).imported, desk.texts()[5]) == (1, "1,300")


def test_a_sheet_that_was_taken_stops_no_import_once_its_document_has_changed(own_desk):
    own_desk.decide(NEW_AMOUNT)
    own_desk.source.write_bytes(paper("고친 제목"))
    own_desk.build()
    assert own_desk.take(own_desk.root / "workbooks").unchanged == 1
    own_desk.edited(Sheet.approve, own_desk.row(1)["table_id"])
    assert own_desk.take(own_desk.root / "workbooks").decisions == {"approved": 1}


def test_no_rebuild_starts_while_the_decisions_are_lost(desk):
    desk.decide(NEW_AMOUNT)
    for name in (LOG, "inventory/decisions.parquet"):
        (desk.root / name).unlink()
    with pytest.raises(HwpgtError, match="hold 0 of the reviewers' 1 decisions"):
        desk.build(force=True)
    hwpgt.repair(desk.root, accept_loss=True, runner=InlineRunner())
    assert (desk.build().built, desk.texts()[5]) == (0, "1,300")


def test_the_next_change_finishes_an_import_that_was_killed(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(settling, "commit", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            desk.decide(NEW_AMOUNT)
    assert desk.texts()[5] == "1,200"
    assert (desk.build().built, desk.texts()[5]) == (0, "1,300")


def test_a_picture_that_shows_other_text_is_withheld_rather_than_corrected(first_desk):
    row, other = first_desk.row() | {"n_fragments": 2}, first_desk.row(1)
    grid = Table(1, 1, (Cell(0, 0, text="새"),))
    decision = Subject(row, Table.from_dict(row), "unreviewed").decision(grid, "a.xlsx")
    outcomes = Decisions([decision]).outcomes
    same = row | {"variant": "fonts", "table_id": "0"}
    moved = same | Table.from_dict(other).to_dict() | {"image": other["image"]}
    second = moved | {"fragment": 1, "table_id": "1"}
    assert outcomes([same, second]) == [decision, None]
    assert outcomes([moved, second]) == [OUTDATED, OUTDATED]
    assert outcomes([second | {"n_fragments": 3}]) == [OUTDATED]
    assert outcomes([same | {"origin": "printed"}]) == [None]


def test_a_stale_or_conflicting_sheet_stops_the_whole_import(desk):
    untouched, late = desk.edited(lambda sheet: None), desk.edited(typing(3, 1, "△6"))
    sound, first = desk.edited(Sheet.approve, desk.row(1)["table_id"]), desk.edited(NEW_AMOUNT)
    with pytest.raises(HwpgtError, match="says otherwise about the same table"):
        desk.take(first, late)
    desk.take(first)
    before = desk.everything()
    with pytest.raises(HwpgtError, match=r"review-002.xlsx, sheet '표 1': it is stale"):
        desk.take(sound, late)
    assert (desk.take(untouched).unchanged, desk.everything()) == (1, before)


def test_a_blank_row_is_taken_only_with_approval(desk):
    book = desk.edited(lambda sheet: sheet.sheet.insert_rows(sheet[4, 0].row))
    with pytest.raises(HwpgtError, match="new blank row or column"):
        desk.take(book)
    desk.take(desk.edit(book, Sheet.approve))
    assert desk.row()["n_rows"] == 6


def test_the_loss_of_every_merge_is_taken_only_with_approval(desk):
    book = desk.edited(lambda sheet: sheet.sheet.merged_cells.ranges.clear())
    with pytest.raises(HwpgtError, match="all its merged cells have gone"):
        desk.take(book)
    assert desk.take(desk.edit(book, Sheet.approve)).decisions == {"corrected": 1}


def test_a_workbook_goes_only_into_its_own_dataset(desk, tmp_path):
    book = desk.edited(NEW_AMOUNT)
    with pytest.raises(HwpgtError, match="is not a dataset"):
        hwpgt.import_labels(book, tmp_path / "other")
    assert not (tmp_path / "other").exists()
    labelled(tmp_path / "scans/a.png")
    hwpgt.import_labels(tmp_path / "scans", tmp_path / "other")
    with pytest.raises(HwpgtError, match="the dataset that it was made from"):
        hwpgt.import_labels(book, tmp_path / "other")


@pytest.mark.parametrize("format", ["pubtabnet", "otsl"])
def test_an_edited_export_corrects_its_table_and_adds_no_row(desk, tmp_path, format):
    hwpgt.export(desk.root, format=format, folder=tmp_path / "out", variants=["original"])
    labels, before = tmp_path / f"out/{format}.jsonl", desk.everything()
    assert (desk.take(labels).unchanged, desk.everything()) == (2, before)
    texts = [text.replace("인건비", "인건빚") for text in desk.texts()]
    labels.write_text(labels.read_text().replace("비", "빚", 1))
    summary = desk.take(labels)
    assert (summary.imported, summary.unchanged, summary.decisions) == (1, 1, {"corrected": 1})
    assert (len(desk.rows()), desk.texts(), desk.texts(0, "scan")) == (4, texts, texts)


@pytest.mark.parametrize("later", [typing(2, 1, "1,400"), Sheet.exclude])
def test_an_export_from_between_two_reviews_does_not_undo_the_second(desk, tmp_path, later):
    desk.decide(NEW_AMOUNT)
    hwpgt.export(desk.root, format="pubtabnet", folder=tmp_path / "out")
    desk.decide(later)
    before, summary = desk.everything(), desk.take(tmp_path / "out/pubtabnet.jsonl")
    assert [each.reason.partition(":")[0] for each in summary.rejected] == ["replaced_label"] * 2
    assert desk.everything() == before


def test_a_prune_names_what_it_leaves_and_its_decisions_can_be_erased(tmp_path):
    desk = Desk(tmp_path)
    desk.source = tmp_path / "in"
    desk.source.mkdir()
    for name in "ab":
        (desk.source / f"{name}.hwpx").write_bytes(paper(name))
    desk.build()
    for row in (row for row in desk.rows() if row["table_index"] == 0):
        desk.decide(typing(2, 1, Path(row["source"]).stem), row["table_id"])
    assert (desk.build(prune=True).leftovers, hwpgt.erase_pruned(desk.root)) == ([], 0)
    (desk.source / "a.hwpx").unlink()
    assert "may still show in reviews/, workbooks/" in build_text(desk.build(prune=True))
    assert cli("review", desk.root, "--erase-pruned") == "Decisions erased: 1\n"
    for copy in desk.root.glob("*/decisions.parquet"):
        assert pq.read_table(copy)["source"].to_pylist() == [str(desk.source / "b.hwpx")]
    assert (desk.build(force=True).damage, desk.texts()[5]) == ([], "b")


def test_a_second_file_after_undo_is_not_passed_over(tmp_path):
    result = CliRunner().invoke(main, ["review", str(tmp_path), "--undo", "a.xlsx", "b.xlsx"])
    assert (result.exit_code, "Repeat --undo" in result.output) == (2, True)


def test_a_label_finds_its_table_by_id_or_by_image_but_an_altered_image_is_new(desk, tmp_path):
    row = desk.row(1)
    (tmp_path / "renamed.png").write_bytes(row["image"]["bytes"])
    image = Image.open(tmp_path / "renamed.png")
    image.save(tmp_path / f"{row['table_id']}.jpg", quality=95)
    image.rotate(180).save(tmp_path / f"{row['table_id']}.png")
    names = [{"id": row["table_id"]}, {"filename": "renamed.png"}]
    names += [{"filename": f"{row['table_id']}.{suffix}"} for suffix in ("jpg", "png")]
    outcomes = []
    for score, name in enumerate(names, 91):
        html = row["html"].replace("90", str(score))
        desk.take(listing(tmp_path / "labels.jsonl", name | {"html": html}))
        outcomes.append((desk.texts(1)[3], len(desk.rows())))
    assert outcomes == [("91", 4), ("92", 4), ("93", 4), ("93", 5)]
    twice = (names[0] | {"html": html} for html in (HTML, row["html"]))
    with pytest.raises(HwpgtError, match="conflicting_labels"):
        desk.take(listing(tmp_path / "labels.jsonl", *twice))


def test_an_imported_table_keeps_its_correction_until_it_is_given_another_label(tmp_path):
    desk, scans = Desk(tmp_path), tmp_path / "scans"
    labelled(scans / "a.png")
    desk.take(scans)
    desk.decide(typing(1, 1, "△1,300"))
    desk.take(scans)
    assert (desk.texts()[3], desk.row()["review"]) == ("△1,300", "corrected")
    labelled(scans / "a.png", HTML.replace("1,200", "1,400"))
    desk.take(scans)
    assert (desk.texts()[3], desk.row()["review"], len(desk.rows())) == ("△1,400", None, 1)


def answers(desk, run, amount, track="crops"):
    records = {}
    for row in desk.rows():
        html = to_html(Table.from_dict(row)).replace("1,200", amount)
        name = row["table_id" if track == "crops" else "page_id"]
        records[name] = records.get(name, "") + html
    file = listing(desk.folder / "p.jsonl", *({"id": i, "html": h} for i, h in records.items()))
    return hwpgt.predict(desk.root, None, run, predictions=file, track=track)


def test_a_runs_disagreements_are_chosen_and_its_scores_say_what_was_changed(desk):
    assert answers(desk, "new", "1,300").totals.numeric_cell_match < 1
    summary = hwpgt.review(desk.root, run="new")
    assert (summary.tables, summary.matching) == (1, 1)

    def edit(sheet):
        assert sheet[2, 1].comment.text.endswith("The parser read: 1,300")
        assert sheet[2, 2].comment is None
        NEW_AMOUNT(sheet)

    desk.take(desk.edit(summary.workbooks[0], edit))
    desk.decide(Sheet.exclude, desk.row(1, "scan")["table_id"])
    note = "Labels reviewed: 2 corrected, 1 excluded, 0 approved."
    assert note in hwpgt.write_report(desk.root, "new").read_text()
    scores = json.loads((desk.root / "runs/new/summary.json").read_text())
    assert (scores["numeric_cell_match"], scores["reviewed"]["corrected"]) == (1, 2)
    assert note in cli("score", desk.root, "--run", "new")


def test_the_document_track_counts_no_exclusion_of_a_picture_that_has_no_pdf(desk):
    desk.decide(Sheet.exclude)
    summary = hwpgt.predict(desk.root, "pymupdf", "a", track="documents")
    assert summary.reviewed.excluded == 1


@pytest.mark.parametrize(
    ("track", "is_stored"), [("crops", True), ("crops", False), ("pages", True)]
)
def test_the_gate_leaves_out_an_excluded_table_and_says_so(desk, track, is_stored):
    answers(desk, "old", "1,200", track)
    answers(desk, "new", "1,300", track)
    baseline = None if is_stored and hwpgt.gate(desk.root, "old", promote=True) else "old"
    assert not hwpgt.gate(desk.root, "new", baseline).accepted
    desk.decide(Sheet.exclude)
    desk.decide(typing(1, 1, "99"), desk.row(1)["table_id"])
    verdict = hwpgt.gate(desk.root, "new", baseline)
    assert (verdict.accepted, verdict.tables) == (True, 2)
    assert "2 corrected, 2 excluded" in verdict_text(verdict)


@pytest.mark.parametrize("track", ["crops", "pages"])
def test_the_gate_still_leaves_out_an_excluded_table_after_a_new_save(own_desk, track):
    answers(own_desk, "old", "1,200", track)
    hwpgt.gate(own_desk.root, "old", promote=True)
    own_desk.decide(Sheet.exclude)
    own_desk.source.write_bytes(paper() + b"\0")
    own_desk.build()
    answers(own_desk, "new", "1,300", track)
    verdict = hwpgt.gate(own_desk.root, "new")
    assert (verdict.accepted, verdict.tables) == (True, 1)


@pytest.mark.parametrize("track", ["crops", "pages"])
def test_a_correction_reaches_a_baselines_copy_of_a_table_that_was_drawn_anew(own_desk, track):
    answers(own_desk, "old", "1,200", track)
    name = hwpgt.gate(own_desk.root, "old", promote=True).baseline
    own_desk.decide(NEW_AMOUNT)
    own_desk.build(dpi=120)
    totals = hwpgt.score(own_desk.root, name).totals
    assert totals.numeric_matched == totals.numeric_cells - 1
    hwpgt.undo_review(own_desk.root, "review-001.xlsx")
    assert hwpgt.score(own_desk.root, name).totals.numeric_cell_match == 1


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"variants": ["original", "scan"]}, 4),
        ({"source": "PAPER"}, 2),
        ({"source": "other"}, 0),
        ({"kinds": ["layout"]}, 0),
        ({"limit": 1}, 1),
    ],
)
def test_filters_choose(first_desk, tmp_path, options, count):
    assert hwpgt.review(first_desk.root, output=tmp_path, **options).tables == count


def test_a_mistyped_filter_is_refused(first_desk):
    with pytest.raises(HwpgtError, match="no table whose origin is 'rendred'"):
        hwpgt.review(first_desk.root, origins="rendred")


def test_a_corrected_scan_is_withheld_once_its_source_is_corrected_otherwise(first_desk):
    def reading(text, review):
        row = first_desk.row() | {"origin": "scanned", "review": review}
        row["cells"][5]["text"] = text
        return row

    scan = reading("1,200", None)
    subject = Subject(scan, Table.from_dict(scan), "unreviewed")
    decision = subject.decision(Table.from_dict(reading("1,300", None)), "a.xlsx")
    rows = scan, reading("1,300", "corrected"), reading("1,400", "corrected")
    outcomes = [Decisions([decision]).outcomes([row]) for row in rows]
    assert outcomes == [[decision], [decision], [OUTDATED]]
