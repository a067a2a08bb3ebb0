"""The work of the served flows, in this process and with no Prefect server."""

import os
import sys
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks.align_simulation import capture
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.flows import adapter, deployments, steps
from hwpgt.flows.config import Config
from hwpgt.flows.reports import keep_report
from hwpgt.stages.report import report_files
from hwpgt.stages.status import status
from hwpgt.synth import write_hwpx
from tests.papers import PARSERS, WORDS, write_papers
from tests.stages.aligning.conftest import paper, printed
from tests.stages.building.conftest import InlineRunner


@pytest.fixture(autouse=True)
def office(tmp_path, monkeypatch):
    build = steps.build
    monkeypatch.setattr(steps, "build", lambda *a, **k: build(*a, **k | {"runner": InlineRunner()}))
    monkeypatch.setattr(adapter, "run_as_task", lambda _, work: work())
    monkeypatch.setattr(adapter, "publish", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    write_papers(tmp_path / "in", WORDS[:1])
    Path("mine.py").write_text(PARSERS, encoding="utf-8")


def flows(**sections):
    config = Config(**{"dataset": "data", "build": {"dpi": 100}} | sections)
    return {each.name: each.flow.fn for each in deployments.deployments(config)}


def test_a_night_fails_for_a_document_once_and_names_it_every_time(tmp_path):
    def night():
        state = nightly()
        named = [Path(line.partition(":")[0]).name for line in state.message.split("\n")[1:]]
        return state.name, named, status("data").exit_status

    nightly = flows(nightly={"sources": "in"})["nightly"]
    assert night() == ("Completed", [], 0)
    Path("in/b.hwp").touch()
    assert night() == ("Failed", ["b.hwp"], 2)
    assert night() == ("Incomplete", ["b.hwp"], 0)
    Path("in/c.hwp").write_text("c")
    assert night() == ("Failed", ["c.hwp", "b.hwp"], 2)


def test_a_failure_in_a_cancelled_night_is_new_in_the_next(monkeypatch):
    Path("inbox").mkdir()
    Path("in/b.hwp").touch()
    nightly = flows(nightly={"sources": "in", "scans": "inbox"})["nightly"]
    with monkeypatch.context() as patch:
        patch.setattr(steps.Steps, "align", lambda *_, **__: sys.exit())
        with pytest.raises(SystemExit):
            nightly()
    assert nightly().name == "Failed"


def test_a_night_with_a_source_unmounted_does_the_rest_and_fails_every_time():
    nightly = flows(nightly={"sources": ["in", "share"]})["nightly"]
    first, second = nightly(), nightly()
    assert first.message.startswith(
        "Documents: 1 built, 1 failed. No such file or folder: share. Its rows stay."
    )
    assert (first.name, second.name) == ("Failed", "Failed")


def test_an_inbox_whose_only_file_is_unreadable_fails_only_its_first_night():
    Path("inbox").mkdir()
    Path("inbox/cut.jpg").write_bytes(b"no image")
    nightly = flows(nightly={"sources": "in", "scans": "inbox"})["nightly"]
    assert [nightly().name for _ in range(2)] == ["Failed", "Incomplete"]


def test_a_night_aligns_what_its_inbox_has_and_a_manual_run_its_scans(monkeypatch):
    monkeypatch.setattr(steps, "LocalRunner", lambda *_: nullcontext(InlineRunner()))
    Path("in/0.hwpx").write_bytes(write_hwpx(paper()))
    Path("inbox").mkdir()
    served = flows(nightly={"sources": "in", "scans": "inbox"}, manual={"parsers": "mine.py:right"})
    assert served["nightly"]().message == "Documents: 1 built. Scanned pages: none."
    scan = capture("scan", printed(paper()), np.random.default_rng(0))
    Path(f"inbox/a{scan.suffix}").write_bytes(scan.data)
    Path("inbox/b.png").touch()
    state = served["nightly"]()
    assert (state.name, "1 aligned, 1 failed" in state.message) == ("Failed", True)
    assert "b.png: " in state.message
    origins = [row["origin"] for row in Dataset.open("data").rows("tables", ["origin"])]
    assert origins.count("scanned") == 2
    manual = partial(served["manual"], "in", parser="mine.py:right", extract=False)
    assert "Scanned pages: 1 unchanged." in manual(scans=f"inbox/a{scan.suffix}").message
    assert manual(scans=["outbox"]).message == "no such file or folder: outbox"


def test_each_regression_run_keeps_its_own_report(monkeypatch):
    def night(answer):
        Path("weights.txt").write_text(answer)
        state = served["regression"]()
        return state.name, state.message[:8], Path(state.message.rpartition("Report: ")[2])

    hours = (datetime(2026, 3, 1, hour, tzinfo=UTC) for hour in range(9))
    entry = deployments.Entry
    monkeypatch.setattr(deployments, "Entry", lambda kind: entry(kind, next(hours)))
    served = flows(
        nightly={"sources": "in"},
        regression={"extract": False, "keep_reports": 2},
        parser={"name": "mine.py:as_its_weights_say"},
    )
    served["nightly"]()
    *first, oldest = night("-1234")
    *second, rejected = night("1234")
    *third, accepted = night("-1234")
    assert [first, second, third] == [
        ["Completed", "STORED: "],
        ["Failed", "REJECTED"],
        ["Completed", "ACCEPTED"],
    ]
    assert accepted == Path("data/reports/regression/2026-03-01T030000Z/report.html").absolute()
    assert not oldest.parent.exists()
    assert ["Rejected" in report.read_text() for report in (rejected, accepted)] == [True, False]


def test_kept_reports_share_their_files_or_copy_them_where_links_are_refused(monkeypatch):
    def refuse(*_):
        raise PermissionError

    flows(manual={"parsers": "mine.py:right"})["manual"](
        "in", parser="mine.py:right", extract=False
    )
    report, picture, *_ = report_files(Path("data/runs/manual/report.html"))
    name = picture.relative_to(report.parent)
    Path("kept/mine").mkdir(parents=True)
    now = datetime.now(UTC)
    linked = keep_report(report, Path("kept"), now, 2).parent / name
    monkeypatch.setattr(os, "link", refuse)
    copied = keep_report(report, Path("kept"), now + timedelta(1), 2).parent / name
    assert (linked.samefile(picture), copied.read_bytes()) == (True, picture.read_bytes())
    keep_report(report, Path("kept"), now - timedelta(1), 1)
    assert len(list(Path("kept").iterdir())) == 2


def test_a_manual_run_takes_its_parameters_and_names_failed_documents(tmp_path):
    Path("in/b.hwp").touch()
    manual = flows(manual={"parsers": "mine.py:right"})["manual"]
    state = manual("in", "other", "mine.py:right", variants=["fonts"], extract=False)
    counts, failed, report = state.message.split("\n")
    assert (state.name, counts) == ("Incomplete", "Documents: 1 built, 1 failed.")
    assert failed.startswith(f"{tmp_path}/in/b.hwp: ")
    assert report == f"Report: {tmp_path}/other/runs/manual/report.html"
    rows = Dataset.open("other").rows("tables")
    assert sorted(row["variant"] for row in rows) == ["fonts", "original"]
    assert [entry.kind for entry in status("other").entries] == ["build", "run"]


@pytest.mark.parametrize("blank", ["", [], [" "]])
def test_a_manual_run_with_blank_sources_fails_and_says_so(blank):
    state = flows()["manual"](blank)
    assert (state.name, state.message) == ("Failed", "The parameter sources is empty. Give a path.")


def test_a_manual_run_chooses_only_among_the_file_s_parsers():
    config = Config(dataset="d", parser={"weights": "ours"}, manual={"parsers": "mine.py:parse"})

    def chosen(parser, weights=None):
        spec, options = deployments.chosen_parser(config, parser, weights)
        return spec, options.weights

    assert chosen(None) == ("hwpgt", "ours")
    assert chosen(None, "new") == ("hwpgt", "new")
    assert chosen("tatr") == ("tatr", None)
    assert chosen("mine.py:parse") == ("mine.py:parse", None)
    with pytest.raises(HwpgtError, match=r"Add it to manual\.parsers"):
        chosen("cmd:true")
