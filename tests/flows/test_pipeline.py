import json
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from hwpgt.errors import HwpgtError
from hwpgt.flows.pipeline import run
from tests.papers import WORDS, write_papers
from tests.processes import HWPGT, environment, free_port, inject, running, stop, wait_for


def test_the_flow_builds_scores_reports_and_gates(hwpgt, api, tmp_path):
    write_papers(tmp_path / "in", WORDS[:1])
    (tmp_path / "in/b.hwp").write_bytes(b"")
    common = ("run", "in", "-o", "data", "--parser")
    # With a temporary server, which ignores another Prefect's folder and a proxy that is down.
    theirs = {"PREFECT_HOME": tmp_path / "theirs", "http_proxy": f"http://127.0.0.1:{free_port()}"}
    first = hwpgt(*common, "mine:right", "--run", "good", "--json", **theirs)
    assert (first.returncode, first.stderr) == (0, "")
    outcome = json.loads(first.stdout)
    assert (outcome["numeric_cell_match"], outcome["gate"]) == (1, None)
    assert [failure["path"][-5:] for failure in outcome["build"]["failed"]] == ["b.hwp"]
    assert outcome["extractions"]["image"]["entity_f1"] is not None
    assert (tmp_path / outcome["report"]).is_file()
    assert not (tmp_path / "theirs").exists()

    more = ("--baseline", "good", "--no-extract", "--endpoint", "http://127.0.0.1/?token=secret")
    second = hwpgt(*common, "mine:wrong", *more, PREFECT_API_URL=api.url)
    assert (second.returncode, second.stderr) == (1, "")
    assert (tmp_path / "data/runs/latest/report.html").is_file()

    *_, accepted, rejected = api.runs("hwpgt-run")
    assert (accepted["state_type"], rejected["state_type"]) == ("COMPLETED", "FAILED")
    assert "numeric_cell_match fell" in rejected["state"]["message"]
    assert set(api.artifacts(rejected)) == {"hwpgt-run-build", "hwpgt-run-scores", "hwpgt-run-gate"}
    assert "secret" not in json.dumps(rejected)


def test_a_killed_run_takes_its_server_along(home, tmp_path):
    write_papers(tmp_path / "in", WORDS[:1])

    def has_server():
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(process.pid).children()
            return any("hwpgt.flows.adapter" in child.cmdline() for child in children)

    env = environment(HWPGT_HOME=tmp_path / "home")
    with running(*HWPGT, "run", "in", "-o", "data", cwd=tmp_path, env=env) as process:
        wait_for(has_server, process)
        stop(process, signal.SIGKILL)


def test_ctrl_c_ends_the_flow_run_and_its_workers(api, home, tmp_path):
    [paper] = write_papers(tmp_path / "in", WORDS[:1])
    reached = inject(paper, "hang")
    command = (*HWPGT, "run", "in", "-o", "data", "--parser", "cmd:true")
    env = environment(HWPGT_HOME=home, PREFECT_API_URL=api.url)
    with running(*command, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as process:
        wait_for(reached.exists, process)
        stop(process, signal.SIGINT)
        assert (process.returncode, process.stderr.read()) == (130, "")
    assert api.runs("hwpgt-run")[-1]["state_type"] == "CRASHED"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"sources": "nowhere"}, "no such file"),
        ({"run": "../x"}, "cannot name a run"),
        ({"baseline": "v1"}, "not a dataset"),
        ({"dataset": "in"}, "exists and is not a dataset"),
        ({"extractor": "nowhere"}, "nowhere does not exist"),
        ({"extractor": __file__}, "does not hold weights"),
        ({"cluster": ""}, "address is empty"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("hwpgt.flows.pipeline.prefect_api")
    write_papers(tmp_path / "in", WORDS[:1])
    with pytest.raises(HwpgtError, match=cause):
        run(**{"sources": "in", "dataset": "data"} | arguments)
    assert not (tmp_path / "data").exists()
