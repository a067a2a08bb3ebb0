"""The commands as real processes: killed, interrupted, out of disk, and side by side."""

import json
import signal
import subprocess
from contextlib import ExitStack

import pyarrow.parquet as pq
import pytest

from hwpgt.dataset.runs.inputs import BATCH_IMAGES
from hwpgt.dataset.store import Dataset
from hwpgt.stages.build import build
from hwpgt.stages.predict import predict
from tests.papers import WORDS, contents, write_papers
from tests.processes import HWPGT, PATIENCE_S, environment, inject, running, stop, wait_for
from tests.stages.building.conftest import InlineRunner
from tests.stages.scoring.conftest import Bench

STOPS = pytest.mark.parametrize(
    ("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)], ids=["kill -9", "Ctrl-C"]
)
PARSER = f"""
import ctypes
from pathlib import Path

def parse(image):
    if image.width > {BATCH_IMAGES} and not Path("reached").exists():
        Path("reached").touch()
        ctypes.PyDLL(None).sleep(3600)
    return f"|x|y|\\n|{{image.width % 3}}|2|"
"""


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """Three documents, and what a build with no fault makes of them."""
    root = tmp_path_factory.mktemp("clean")
    papers = write_papers(root / "in", WORDS[:3])
    build(papers, root / "data", runner=InlineRunner())
    return papers, contents(root / "data")


def building(papers, dataset, *more, **options):
    command = (*HWPGT, "build", *papers, "-o", dataset, "--workers", 1, *more)
    return running(*command, env=environment(), stderr=subprocess.PIPE, **options)


@STOPS
def test_a_stopped_build_leaves_no_process_and_is_resumed(clean, tmp_path, how, status):
    papers, expected = clean
    reached = inject(papers[1], "hang once")
    reached.unlink(missing_ok=True)
    with building(papers, tmp_path) as process:
        wait_for(reached.exists, process)
        stop(process, how)
        assert (process.returncode, "Traceback" in process.stderr.read()) == (status, False)
    assert list(Dataset.open(tmp_path).rows("tables")) == []
    [finished] = tmp_path.glob(".staging/*/document.pdf")
    made = finished.stat().st_mtime_ns
    build(papers, tmp_path, runner=InlineRunner())
    assert contents(tmp_path) == expected
    assert made in {pdf.stat().st_mtime_ns for pdf in tmp_path.glob("pdf/*")}


@STOPS
def test_stopped_predictions_leave_no_process_and_are_resumed(tmp_path, monkeypatch, how, status):
    monkeypatch.chdir(tmp_path)
    bench = Bench(tmp_path)
    bench.set_truth({f"t{number}": "x|y;1|2" for number in range(BATCH_IMAGES + 3)})
    (tmp_path / "mine.py").write_text(PARSER)
    command = (*HWPGT, "predict", bench.root, "--parser", "mine.py:parse", "--run", "r")
    with running(*command, env=environment()) as process:
        wait_for((tmp_path / "reached").exists, process)
        stop(process, how)
    assert process.returncode == status
    summary = predict(bench.root, "mine.py:parse", "r", reuse=True)
    assert summary.info.reused_answers == BATCH_IMAGES
    assert summary.statuses == {"predicted": BATCH_IMAGES + 3}
    assert summary.totals.numeric_matched == 35 + 12


def test_a_document_that_crashes_or_hoards_is_a_failed_row_and_the_rest_go_on(tmp_path):
    papers = write_papers(tmp_path / "in", WORDS[:3])
    inject(papers[0], "crash")
    inject(papers[1], "greed")
    options = ("--json", "--memory-limit", 500)
    with building(papers, tmp_path / "data", *options, stdout=subprocess.PIPE) as process:
        summary = json.loads(process.communicate(timeout=PATIENCE_S)[0])
    assert (process.returncode, summary["built"]) == (0, 1)
    documents = pq.read_table(tmp_path / "data/documents").sort_by("path").to_pylist()
    reasons = [row["reason"] and row["reason"].partition(":")[0] for row in documents]
    assert reasons == ["crashed", "out_of_memory", None]


def test_writes_that_fail_halfway_end_the_build_and_blame_no_document(clean, tmp_path):
    papers, expected = clean
    limit = 'ulimit -f 20; exec "$@"'
    command = ("sh", "-c", limit, "sh", *HWPGT, "build", *papers, "-o", tmp_path, "--workers", 1)
    with running(
        *command, env=environment(PYTHONDONTWRITEBYTECODE=1), stderr=subprocess.PIPE
    ) as process:
        complaint = process.communicate(timeout=PATIENCE_S)[1]
    assert (process.returncode, "too large" in complaint, "Traceback" in complaint) == (
        2,
        True,
        False,
    )
    assert list(Dataset.open(tmp_path).rows("documents")) == []
    build(papers, tmp_path, runner=InlineRunner())
    assert contents(tmp_path) == expected


def test_overlapping_builds_wait_their_turn(clean, tmp_path):
    papers, expected = clean
    with ExitStack() as stack:
        with Dataset(tmp_path).held():
            both = [stack.enter_context(building(p, tmp_path)) for p in (papers[:2], papers[1:])]
            assert all("Waiting for another" in each.stderr.readline() for each in both)
        assert [each.wait(PATIENCE_S) for each in both] == [0, 0]
    assert contents(tmp_path) == expected
