import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from hwpgt.errors import HwpgtError
from hwpgt.execution.pool import NO_LIMITS
from hwpgt.flows import worker
from hwpgt.flows.worker import Requirements, check_met
from tests.execution.faults import whereabouts
from tests.processes import ROOT, is_alive, wait_for


def test_a_machine_with_other_code_is_refused(tmp_path):
    # The copy has flows/ as a folder, as a wheel does.
    big = shutil.ignore_patterns("*.safetensors", "__pycache__")
    shutil.copytree(ROOT / "hwpgt", tmp_path / "hwpgt", ignore=big)
    check = (
        "import pickle, sys\n"
        "from hwpgt.flows.worker import check_met\n"
        "check_met(pickle.load(sys.stdin.buffer))"
    )

    def complaint():
        requirements = pickle.dumps(Requirements.of_this_machine((), fonts=False))
        command = [sys.executable, "-c", check]
        return subprocess.run(command, input=requirements, cwd=tmp_path, capture_output=True).stderr

    assert complaint() == b""
    with (tmp_path / "hwpgt/korean/numbers.py").open("a") as file:
        file.write("TOLERANCE = 1\n")
    assert b"is refused: its versions of these differ: hwpgt's code." in complaint()


def test_a_machine_with_another_library_is_refused():
    ours = Requirements.of_this_machine((), fonts=False)
    theirs = replace(ours, software=tuple((dict(ours.software) | {"weasyprint": "1"}).items()))
    with pytest.raises(HwpgtError, match="differ: weasyprint"):
        check_met(theirs)


def test_a_machine_without_the_shared_folder_is_refused(tmp_path):
    with pytest.raises(HwpgtError, match=f"Mount {tmp_path} at that same path"):
        check_met(Requirements.of_this_machine((str(tmp_path / "marker"),), fonts=False))


def test_a_child_serves_many_batches_and_ends_when_its_driver_goes_quiet(tmp_path, monkeypatch):
    def do():
        batch = pickle.dumps((NO_LIMITS, str(tmp_path), whereabouts, [None]))
        return pickle.loads(worker.do_batch("session", batch))

    [(pid, folder)] = do()
    assert (pid != os.getpid(), folder) == (True, tmp_path)
    child = psutil.Process(pid)
    monkeypatch.setattr(worker, "IDLE_S", 0)
    assert do() == [(pid, folder)]
    wait_for(lambda: not is_alive(child))
