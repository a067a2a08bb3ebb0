"""The life of scanned rows, as their dataset changes round them."""

import shutil
from dataclasses import replace

import pytest

import hwpgt
from hwpgt.dataset.index import DocumentIndex
from hwpgt.dataset.splits import record_documents, trained_documents
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError
from hwpgt.stages import build
from hwpgt.synth.build import document, table
from tests.stages.aligning.conftest import BUDGET_TEXTS, PEOPLE_TEXTS, SLIP, paper, printed
from tests.stages.reviewing.conftest import Desk, typing

BOTH = [BUDGET_TEXTS, PEOPLE_TEXTS]


def test_a_rerun_does_only_the_new_scan_and_both_stay(aligned, sheet):
    first = aligned.rows()
    (aligned.inbox / "first.jpg").rename(aligned.inbox / "renamed.jpg")
    assert (aligned.align().unchanged, aligned.runner.work) == (1, [])
    aligned.scan("second", sheet, seed=1)
    summary = aligned.align()
    assert (summary.aligned, summary.unchanged) == (1, 1)
    assert aligned.runner.work == ["count_pages", "align_scan"]
    assert (aligned.rows()[:2], len(aligned.rows())) == (first, 4)
    [counts] = [each for each in aligned.build().yields if each.origin == "scanned"]
    assert (counts.tables, counts.verified) == (4, 4)


def test_a_forced_run_gives_the_same_rows(aligned):
    before = aligned.rows()
    assert aligned.align(force=True).aligned == 1
    assert (aligned.runner.work, aligned.rows()) == (["_describe", "align_scan"], before)


def test_an_interrupted_run_keeps_its_work(office, sheet, monkeypatch):
    office.scan("first", sheet)
    with monkeypatch.context() as patch:
        patch.setattr(DocumentIndex, "__init__", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            office.align()
    assert office.rows() == []
    monkeypatch.setattr("hwpgt.stages.align.rows.find_page", None)
    assert (office.align().aligned, office.texts()) == (1, BOTH)


def test_a_scan_is_tried_again_once_its_document_is_built(office):
    april = paper("4월 결산 자료 제출", r1c1="2,744")
    office.scan("early", printed(april))
    assert office.align().rejected == {"letters_differ": 1, "other_issue": 1}
    office.add("april", april)
    office.build()
    assert {row["source"].rsplit("/")[-1] for row in office.rows()} == {"april.hwpx"}
    assert (len(office.rows()), office.rows("rejects")) == (2, [])


def test_a_scan_of_no_page_is_not_kept_and_is_tried_again(office):
    rows = [[f"제{n}호 안건", f"{n * 37}쪽 참조"] for n in range(1, 7)]
    minutes = document("회의록", table(rows, widths_pt=[110, 110]), page=SLIP)
    office.scan("early", printed(minutes))
    assert (len(office.align().unmatched), list(office.root.glob("scans/files/*"))) == (1, [])
    assert (len(office.align().unmatched), office.runner.work) == (1, [])
    office.add("minutes", minutes)
    office.build()
    assert office.align().labelled == 1
    assert office.runner.work == ["_describe", "align_scan"]


def test_a_rebuild_makes_the_rows_again_without_the_original_scan(aligned):
    before = [row["table_id"] for row in aligned.rows()]
    shutil.rmtree(aligned.inbox)
    aligned.build(dpi=120)
    assert "align_scan" in aligned.runner.work
    assert [row["table_id"] for row in aligned.rows()] == before


def test_rows_go_with_the_labels_that_they_came_from(aligned, monkeypatch):
    monkeypatch.setattr(build, "refresh", lambda *_, **__: None)
    aligned.build(dpi=120)
    assert (aligned.rows(), aligned.rows("pages")) == ([], [])
    assert aligned.align().aligned == 1


def test_a_changed_document_loses_only_the_changed_table(aligned, capsys):
    aligned.add("march", paper(r2c1="4,360"))
    aligned.build()
    assert aligned.texts() == [PEOPLE_TEXTS]
    assert "first.jpg has lost labels: letters_differ" in capsys.readouterr().err


def test_corrections_and_exclusions_of_the_source_reach_its_scans(aligned):
    desk, (budget, people) = Desk(aligned.root.parent), aligned.rows(origin="rendered")
    desk.decide(typing(2, 0, "운영경비"), budget["table_id"])
    desk.decide(lambda sheet: sheet.exclude(), people["table_id"])
    [row], [reject] = aligned.rows(), aligned.rows("rejects")
    assert (row["cells"][6]["text"], row["review"]) == ("운영경비", "corrected")
    assert reject["reason"] == "excluded"


@pytest.mark.parametrize("is_renumbered", [False, True])
def test_decisions_about_scans_outlive_a_new_save_of_their_document(aligned, is_renumbered):
    desk, (budget, people) = Desk(aligned.root.parent), aligned.rows()
    desk.decide(typing(2, 0, "운영경비"), budget["table_id"])
    desk.decide(lambda sheet: sheet.exclude(), people["table_id"])
    cover = document("표지", table([["연도", "건수"], ["2025", "7"]]), page=SLIP)
    with_cover = replace(paper(), sections=(*cover.sections, *paper().sections))
    aligned.add("march", with_cover if is_renumbered else paper("3월 예산 현황 보고."))
    aligned.build()
    [row], [reject] = aligned.rows(), aligned.rows("rejects")
    assert (row["cells"][6]["text"], reject["reason"]) == ("운영경비", "excluded")


def test_a_page_that_two_splits_have_is_refused_whenever_the_second_comes(aligned, monkeypatch):
    [split] = {row["split"] for row in aligned.rows()}
    other = "test" if split == "train" else "train"
    monkeypatch.setattr(build.plan, "assign_splits", lambda _, new: [other] * len(new))
    twin = aligned.sources / "twin.hwpx"
    twin.write_bytes((aligned.sources / "march.hwpx").read_bytes() + b"\0")
    aligned.build()
    assert [row["reason"] for row in aligned.rows("rejects")] == ["in_two_splits"] * 2
    assert (aligned.rows(), aligned.rows("pages")) == ([], [])
    twin.unlink()
    aligned.build(prune=True)
    assert aligned.texts() == BOTH


def test_pruning_a_document_removes_its_scans(aligned):
    (aligned.sources / "march.hwpx").unlink()
    aligned.add("empty", document("표가 없는 글", page=SLIP))
    aligned.build(prune=True)
    assert (aligned.rows(), list(aligned.root.glob("scans/*/*"))) == ([], [])


def test_a_prune_keeps_the_scans_of_a_document_that_was_only_edited(aligned):
    march = aligned.sources / "march.hwpx"
    before = march.read_bytes()
    aligned.add("march", document("표가 없는 글", page=SLIP))
    aligned.build(prune=True)
    assert aligned.rows() == []
    march.write_bytes(before)
    aligned.build()
    assert aligned.texts() == BOTH


def test_a_repair_brings_back_lost_rows_and_needs_neither_ledger_nor_index(aligned):
    before = aligned.rows("pages")
    (aligned.root / "pages" / "part-00000.parquet").unlink()
    for path in (*aligned.root.glob("scans/index/**/*.np?"), aligned.root / "scans/scans.parquet"):
        path.write_bytes(path.read_bytes()[:200])
    hwpgt.repair(aligned.root, runner=aligned.runner)
    assert (aligned.rows("pages"), aligned.texts()) == (before, BOTH)


def test_lost_rows_whose_scan_is_gone_stay_lost_until_that_is_accepted(aligned):
    (aligned.root / "pages" / "part-00000.parquet").unlink()
    shutil.rmtree(aligned.root / "scans" / "files")
    with pytest.raises(DamagedError, match="has lost rows"):
        hwpgt.repair(aligned.root, runner=aligned.runner)
    hwpgt.repair(aligned.root, runner=aligned.runner, accept_loss=True)
    assert (aligned.align().aligned, aligned.texts(), len(aligned.rows("pages"))) == (1, BOTH, 1)


def test_the_stored_page_stands_in_for_a_print_that_has_gone(office, sheet):
    [rendering] = office.root.glob("pdf/*.pdf")
    shutil.copyfile(rendering, print_ := office.sources / "march.pdf")
    shutil.rmtree(office.root)
    office.build(origins=["printed"])
    print_.unlink()
    office.scan("first", sheet)
    assert (office.align().labelled, office.texts()) == (2, BOTH)


@pytest.mark.parametrize("state", ["office", "aligned"])
def test_a_scan_of_a_built_page_is_aligned_and_not_drafted(state, sheet, request):
    office = request.getfixturevalue(state)
    office.scan("first", sheet)
    summary = hwpgt.review(office.root, office.inbox, splits="test", parser=lambda image: [])
    assert (summary.drafted, office.rows("rejects", "imported"), office.texts()) == (0, [], BOTH)
    assert "page 1 is not drafted" in summary.warnings[-1]


def test_a_page_that_was_filled_in_is_drafted_into_its_documents_split(office):
    office.scan("filled", printed(paper(r2c2="17.4")))
    [own] = {row["split"] for row in office.rows(origin="rendered")}
    other = "test" if own == "train" else "train"
    summary = hwpgt.review(office.root, office.inbox, splits=other, parser=lambda image: [])
    documents = Dataset.open(office.root).rows("documents")
    assert (summary.drafted, {row["split"] for row in documents}) == (1, {own})
    assert summary.warnings[-1].endswith(f"and so goes to {own}")


def test_weights_that_learnt_a_document_have_learnt_its_drafts_and_the_other_way_round(office):
    office.scan("filled", printed(paper(r2c2="17.4")))
    hwpgt.review(office.root, office.inbox, parser=lambda image: [])
    dataset = Dataset.open(office.root)
    both = {row["sha256"] for row in dataset.rows("documents")}
    learnt = (trained_documents(dataset, record_documents([dataset], [one])) for one in both)
    assert list(learnt) == [both, both]
