import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from hwpgt.errors import HwpgtError
from hwpgt.stages.worker import Demands, check_met
from tests.processes import ROOT


def test_a_machine_with_other_code_is_refused(tmp_path):
    big = shutil.ignore_patterns("*.safetensors", "__pycache__")
    shutil.copytree(ROOT / "hwpgt", tmp_path / "hwpgt", ignore=big)
    check = (
        "import pickle, sys\n"
        "from hwpgt.stages.running.demands import check_met\n"
        "check_met(pickle.load(sys.stdin.buffer))"
    )

    def complaint():
        demands = pickle.dumps(Demands.of_this_machine((), fonts=False))
        command = [sys.executable, "-c", check]
        return subprocess.run(command, input=demands, cwd=tmp_path, capture_output=True).stderr

    assert complaint() == b""
    with (tmp_path / "hwpgt/truth/verify.py").open("a") as file:
        file.write("TOLERANCE = 1\n")
    assert b"is refused: its versions of these differ: hwpgt's code." in complaint()


def test_a_machine_with_another_library_is_refused():
    ours = Demands.of_this_machine((), fonts=False)
    theirs = replace(ours, software=tuple((dict(ours.software) | {"weasyprint": "1"}).items()))
    with pytest.raises(HwpgtError, match="differ: weasyprint"):
        check_met(theirs)


def test_a_machine_without_the_shared_folder_is_refused(tmp_path):
    with pytest.raises(HwpgtError, match=f"Mount {tmp_path} at that same path"):
        check_met(Demands.of_this_machine((str(tmp_path / "marker"),), fonts=False))
