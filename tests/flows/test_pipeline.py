import json
import os
import sqlite3
import subprocess
import sys

import pytest

from hwpgt.synth import write_hwp
from hwpgt.synth.build import document, table

PARSERS = """
HTML = "<table><tr><td>구분</td><td>금액</td></tr><tr><td>합계</td><td>{}</td></tr></table>"

def right(image):
    return HTML.format("-1234")

def wrong(image):
    return HTML.format("1234")
"""


@pytest.fixture
def hwpgt(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.hwp").write_bytes(
        write_hwp(document(table([["구분", "금액"], ["합계", "△1,234"]])))
    )
    (tmp_path / "in/b.hwp").write_bytes(b"")
    (tmp_path / "mine.py").write_text(PARSERS, encoding="utf-8")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT")}
    environment |= {"HWPGT_HOME": str(tmp_path / "home"), "PREFECT_HOME": str(tmp_path / "theirs")}

    def call(*arguments):
        command = [sys.executable, "-m", "hwpgt", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return call


def test_the_flow_builds_scores_reports_and_gates(hwpgt, tmp_path):
    first = hwpgt("run", "in", "-o", "data", "--parser", "mine:right", "--run", "good", "--json")
    assert (first.returncode, first.stderr) == (0, "")
    outcome = json.loads(first.stdout)
    assert (outcome["numeric_cell_match"], outcome["gate"]) == (1, None)
    assert [failure["path"][-5:] for failure in outcome["build"]["failed"]] == ["b.hwp"]
    assert (tmp_path / outcome["report"]).is_file()

    second = hwpgt("run", "in", "-o", "data", "--parser", "mine:wrong", "--baseline", "good")
    assert (second.returncode, second.stderr) == (1, "")
    assert (tmp_path / "data/runs/latest/report.html").is_file()

    assert not (tmp_path / "theirs").exists()
    with sqlite3.connect(tmp_path / "home/prefect/prefect.db") as prefect:
        states = prefect.execute("select state_type from flow_run order by created").fetchall()
    assert states == [("COMPLETED",), ("FAILED",)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "no such file"),
        (["in", "--run", "../x"], "cannot name a run"),
        (["in", "--baseline", "v1"], "not a dataset"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(hwpgt, tmp_path, arguments, cause):
    result = hwpgt("run", "-o", "data", *arguments)
    assert result.returncode == 2
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "data").exists()


def test_usage_reporting_is_off_whatever_the_environment_says():
    probe = (
        "import os, hwpgt.flows\n"
        "from prefect.settings import get_current_settings as settings\n"
        "print(os.environ['DO_NOT_TRACK'], settings().server.analytics_enabled)"
    )
    environment = os.environ | {"DO_NOT_TRACK": "0", "PREFECT_SERVER_ANALYTICS_ENABLED": "true"}
    output = subprocess.check_output([sys.executable, "-c", probe], env=environment, text=True)
    assert output.split() == ["1", "False"]
