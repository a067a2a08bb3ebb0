import json
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from click.testing import CliRunner

from hwpgt.cli import main
from hwpgt.dataset import history
from hwpgt.dataset.history import Entry, write_schedules
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.stages.build import build
from hwpgt.stages.gate import gate
from hwpgt.stages.recording import recording
from hwpgt.stages.status import status
from tests.papers import WORDS, write_papers
from tests.processes import ROOT, running
from tests.stages.building.conftest import InlineRunner
from tests.stages.scoring.conftest import Bench

NOON = datetime(2026, 3, 1, 3, tzinfo=UTC)
"""It is noon in Seoul."""
CRONS = {"nightly": "0 2 * * *", "regression": "0 6 * * *"}


@pytest.fixture
def root(tmp_path):
    return Dataset.open_or_create(tmp_path / "data").root


@pytest.fixture
def at(monkeypatch):
    """Sets the clock to so many hours after noon."""

    def set_clock(hours):
        monkeypatch.setattr(history, "now", lambda: NOON + timedelta(hours=hours))

    set_clock(0)
    return set_clock


def doing(root, kind, outcome="running"):
    return recording(root, Entry(kind, history.now(), outcome=outcome, message=outcome))


def did(root, kind, outcome="done"):
    with doing(root, kind, outcome):
        pass


def problems(root, **options):
    return [problem[:2] for problem in status(root, **options).problems]


def cli(*arguments):
    return CliRunner().invoke(main, ["status", *map(str, arguments)])


def test_builds_are_listed_with_their_failed_documents_and_errors(tmp_path):
    write_papers(tmp_path / "in", WORDS[:1])
    (tmp_path / "in/b\x1b[2J.hwp").write_bytes(b"")
    again = partial(build, dataset=tmp_path / "data", origins=["printed"], runner=InlineRunner())
    again(tmp_path / "in")
    result = cli(tmp_path / "data")
    assert (result.exit_code, result.stdout[:3]) == (0, "OK\n")
    assert "build  incomplete   Documents: 1 built, 1 failed.\n" in result.stdout
    assert f"    {tmp_path}/in/b [2J.hwp: " in result.stdout

    with pytest.raises(HwpgtError):
        again(tmp_path / "unmounted")
    result = cli(tmp_path / "data", "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["ok"]) == (2, False)
    assert [entry["outcome"] for entry in found["entries"]] == ["failed", "incomplete"]
    assert found["problems"][0]["message"].endswith("unmounted")


def test_the_last_verdict_decides(tmp_path):
    bench = Bench(tmp_path)
    bench.set_truth({"t": "a|b;1|2"})
    bench.predict("good", {"t": "a|b;1|2"})
    bench.predict("bad", {"t": "a|b;1|3"})
    gate(bench.root, "bad", "good")
    did(bench.root, "build")
    result = cli(bench.root, "--last", 1)
    assert result.exit_code == 1
    assert result.stdout.startswith("gate (rejected): REJECTED: bad against good: numeric_cell_")
    assert "gate   rejected" in result.stdout
    gate(bench.root, "good", "bad")
    assert cli(bench.root).exit_code == 0


@pytest.mark.parametrize(
    ("error", "outcome", "message"),
    [
        (OSError(28, "No space"), "failed", "[Errno 28] No space"),
        (KeyError("x"), "crashed", "KeyError: 'x'"),
        (KeyboardInterrupt(), "interrupted", "KeyboardInterrupt"),
    ],
)
def test_each_bad_ending_counts_until_later_work_has_ended_well(root, error, outcome, message):
    did(root, "gate", "rejected")
    with pytest.raises(type(error)), recording(root, Entry("build")):
        raise error
    with doing(root, "build"):
        found = status(root, last=1)
        assert (found.exit_status, found.problems[0]) == (2, ("build", outcome, message))
    assert status(root).exit_status == 1


def test_a_first_build_shows_as_running_and_then_as_killed(tmp_path):
    program = (
        "import sys, pathlib; from hwpgt.dataset.history import Entry, held_open\n"
        "with held_open(pathlib.Path(sys.argv[1]), Entry('build')): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(sys.executable, "-c", program, tmp_path, cwd=ROOT, **pipes) as process:
        process.stdout.readline()
        assert ([e.outcome for e in status(tmp_path).entries], problems(tmp_path)) == (
            ["running"],
            [],
        )
        process.send_signal(signal.SIGKILL)
        process.wait()
    assert problems(tmp_path) == [("build", "killed")]


def test_a_night_that_never_ran_is_overdue_even_after_a_restart(root, at):
    write_schedules(root, "s", CRONS, "Asia/Seoul")
    at(14.1)
    assert problems(root) == []
    at(14.2)
    write_schedules(root, "s", CRONS, "Asia/Seoul")
    assert status(root).problems == [
        ("s/nightly", "overdue", "The run of 2026-03-02 02:00 Asia/Seoul has not started.")
    ]
    did(root, "s/nightly")
    assert problems(root) == []


def test_a_run_may_wait_for_another_but_not_past_its_next_time(root, at):
    write_schedules(root, "s", CRONS, "Asia/Seoul")
    at(14)
    with doing(root, "s/nightly"):
        at(41)
        assert problems(root) == []
        at(43)
        assert problems(root) == [("s/regression", "overdue")]
        at(20)
    at(20.1)
    assert problems(root) == []
    at(20.2)
    assert problems(root) == [("s/regression", "overdue")]


def test_a_dropped_schedule_and_an_old_run_by_hand_stop_counting(root, at):
    write_schedules(root, "s", CRONS, "Asia/Seoul")
    did(root, "s/regression", "failed")
    at(1)
    did(root, "run", "interrupted")
    assert problems(root) == [("s/regression", "failed"), ("run", "interrupted")]
    at(2)
    write_schedules(root, "s", {"nightly": CRONS["nightly"]}, "Asia/Seoul")
    did(root, "s/nightly")
    assert problems(root) == []


def test_a_damaged_schedule_is_named_and_then_replaced(root):
    write_schedules(root, "s", CRONS, "Asia/Seoul")
    (root / ".history/s/schedules.json").write_text('{"nigh')
    assert "schedules.json is damaged" in cli(root).stderr
    write_schedules(root, "s", CRONS, "Asia/Seoul")
    assert cli(root).exit_code == 0


def test_builds_by_cron_can_be_given_a_greatest_age(root, at):
    did(root, "build")
    at(25)
    assert problems(root, max_age_hours=26) == []
    assert problems(root, max_age_hours=24) == [("build", "overdue")]


def test_only_so_many_entries_are_kept(root, at):
    for hour in range(history.ENTRIES_KEPT + 2):
        at(hour)
        did(root, "build")
    starts = [entry.started for entry in status(root, last=100).entries]
    assert (len(starts), starts[-1]) == (history.ENTRIES_KEPT, NOON + timedelta(hours=2))


def test_a_mistake_leaves_nothing_where_there_is_no_dataset(tmp_path):
    (tmp_path / "notes.txt").touch()
    for dataset in (tmp_path / "new/data", tmp_path):
        with pytest.raises(HwpgtError):
            gate(dataset, "r")
        assert "No build or gate is recorded" in cli(dataset).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_work_goes_on_where_it_cannot_be_recorded(root, capsys):
    (root / history.HISTORY).touch()
    did(root, "build")
    assert "cannot be recorded" in capsys.readouterr().err


def test_status_loads_nothing_heavy(root):
    did(root, "build")
    command = [sys.executable, "-X", "importtime", "-m", "hwpgt", "status", root]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert not {"prefect", "pyarrow", "numpy", "torch"} & set(imports.split())
