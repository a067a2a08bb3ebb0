import json
import os
import shutil
import subprocess
import sys

import pytest

from hwpgt.check_gpu import main
from hwpgt.execution.cards import Cards
from hwpgt.stages.check_gpu.comparison import Comparison
from hwpgt.stages.check_gpu.inference import extractor_gaps, parser_gaps
from hwpgt.stages.check_gpu.logits import logit_gaps
from hwpgt.table import Cell, Parsed, Table
from tests.processes import ROOT

# Every process loses all but the six libraries, and those that torch brings.
BARE = """
import os, sys, sysconfig
kept = "torch torchgen numpy cv2 PIL pyarrow safetensors hwpgt tests"
kept += " filelock fsspec jinja2 markupsafe mpmath networkx sympy typing_extensions"
installed = {name.partition(".")[0] for name in os.listdir(sysconfig.get_path("purelib"))}
for name in installed - {*kept.split(), *sys.modules, *sys.stdlib_module_names}:
    sys.modules[name] = None
"""
CHECK = """
import sys
from hwpgt.check_gpu import Effort, main
from tests.stages.extracting.wrong_card import WrongCard
assert sys.modules["click"] is None
# Small batches only save time.
from hwpgt.stages.check_gpu import training
from hwpgt.training import recogniser
training.DEFAULT_BROS_SETTINGS = type(training.DEFAULT_BROS_SETTINGS)(batch_tokens=32)
recogniser._STRIPS_PER_READING_STEP = 1
sys.exit(main(["data", "--json", "--workers=1"], WrongCard(), Effort(2, 1, 1, 1, 0)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has CUDA")
def test_on_a_bare_host_it_finds_just_what_a_subtly_wrong_card_spoils(labelled, tmp_path):
    shutil.copytree(labelled, tmp_path / "data", ignore=shutil.ignore_patterns("pages", "pdf"))
    (tmp_path / "sitecustomize.py").write_text(BARE)
    env = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    command = [sys.executable, "-c", CHECK]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)
    assert (done.returncode, found["ok"]) == (2, False)
    assert {check["name"]: check["ok"] for check in found["checks"]} == {
        "parser, crops": False,
        "extractor, cells": True,
        "extractor, loose words": True,
        "training, reading": False,
        "training, split": True,
        "training, merge": True,
        "training, extractor": True,
    }
    assert found["checks"][0]["gaps"][0]["size"] == 0, "no cell's text shows the fault"
    assert all(check["gpu_per_s"] > 0 < check["cpu_per_s"] for check in found["checks"])


@pytest.mark.skipif(Cards().may_exist(), reason="this host may have a GPU")
def test_without_a_gpu_it_does_not_pass(labelled, capsys):
    assert main([str(labelled)]) == 2
    assert "no CUDA device" in capsys.readouterr().err


def answer(text="1"):
    return Parsed((Table(1, 1, (Cell(0, 0, text=text),)),))


def agrees(gaps):
    return Comparison("", gaps, "", 1, 1).agrees


@pytest.mark.parametrize("wrong", [answer("7"), Parsed(), Parsed(error="crashed")])
def test_one_wrong_table_in_ten_is_too_many(wrong):
    right = [answer()] * 10
    assert agrees(parser_gaps([answer()] * 10, right))
    assert not agrees(parser_gaps([wrong, *right[1:]], right))


def test_a_few_changed_links_are_too_many():
    links = set(range(100))
    assert agrees(extractor_gaps([links], [links]))
    assert not agrees(extractor_gaps([links - {1, 2}], [links]))


@pytest.mark.parametrize("squares", [(float("nan"), 1), (0, 0)])
def test_logits_that_overflow_or_never_come_do_not_agree(squares):
    assert agrees(logit_gaps([("split", 0, 1)]))
    assert not agrees(logit_gaps([("split", 0, 1), ("reader", *squares)]))


def test_failing_alike_is_no_agreement():
    assert not agrees(parser_gaps([Parsed(error="crashed")], [Parsed(error="crashed")]))
    assert not agrees(extractor_gaps([set()], [set()]))
