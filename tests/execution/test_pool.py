import subprocess
import sys

import psutil
import pytest

from hwpgt.execution.pool import Limits, LocalRunner, StagePool
from tests.execution.faults import misbehave


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("hang", "timed_out"),
        ("crash", "crashed"),
        ("greed", "out_of_memory"),
        ("bug", "internal_error"),
    ],
)
def test_a_fault_stops_only_its_own_job(fault, code):
    before = set(psutil.Process().children())
    with LocalRunner(1, Limits(seconds=4 if fault == "hang" else 300, memory_mb=200)) as runner:
        first, failed, last = runner.map(misbehave, ["a", fault, "b"])
    assert (first, failed.code, last) == ("a", code, "b")
    assert set(psutil.Process().children()) <= before


def test_a_job_whose_process_was_killed_once_is_done_in_another(tmp_path):
    with LocalRunner(1, Limits()) as runner:
        assert list(runner.map(misbehave, [tmp_path / "killed"])) == [tmp_path / "killed"]


def test_a_full_disk_ends_the_batch():
    with LocalRunner(1, Limits(60, 200)) as runner, pytest.raises(OSError, match="No space"):
        list(runner.map(misbehave, ["full disk", "hang"]))


def test_a_stage_s_pool_does_not_run_far_ahead_of_its_reader():
    jobs = iter(range(100))
    with StagePool(1) as pool:
        assert next(pool.map(abs, jobs)) == 0
    assert next(jobs) < 10


def test_a_worker_runs_no_user_script_again_and_loads_nothing_heavy(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from hwpgt.execution.pool import NO_LIMITS, LocalRunner\n"
        "open('runs', 'a').write('once')\n"
        "with LocalRunner(1, NO_LIMITS) as runner:\n"
        "    print(*next(runner.map(eval, ['list(sys.modules)'])))"
    )
    loaded = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True).split()
    assert (tmp_path / "runs").read_text() == "once"
    assert "hwpgt.execution.pool" in loaded
    assert not {"numpy", "PIL", "torch", "pyarrow"} & set(loaded)
