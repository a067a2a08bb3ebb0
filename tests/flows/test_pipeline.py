import json
import signal
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.flows.pipeline import run
from hwpgt.stages.status import status
from tests.papers import WORDS, write_papers
from tests.processes import HWPGT, environment, free_port, inject, running, stop, wait_for


def test_the_flow_builds_scores_reports_and_gates(hwpgt, last_flow_run, tmp_path):
    write_papers(tmp_path / "in", WORDS[:1])
    (tmp_path / "in/b.hwp").write_bytes(b"")
    common = ("run", "in", "-o", "data", "--parser")
    # Its temporary server ignores another Prefect's folder and a proxy that is down.
    theirs = {"PREFECT_HOME": tmp_path / "theirs", "http_proxy": f"http://127.0.0.1:{free_port()}"}
    first = hwpgt(*common, "mine:right", "--run", "good", "--json", **theirs)
    assert (first.returncode, first.stderr) == (0, "")
    outcome = json.loads(first.stdout)
    assert (outcome["numeric_cell_match"], outcome["gate"]) == (1, None)
    assert [failure["path"][-5:] for failure in outcome["build"]["failed"]] == ["b.hwp"]
    assert outcome["extractions"]["image"]["entity_f1"] is not None
    assert (tmp_path / outcome["report"]).is_file()
    assert not (tmp_path / "theirs").exists()
    stored = last_flow_run()
    assert (stored["state"], stored["tasks"]) == (
        "COMPLETED",
        {"build", "predict", "extract", "report"},
    )

    more = ("--baseline", "good", "--no-extract", "--endpoint", "http://127.0.0.1/?token=secret")
    second = hwpgt(*common, "mine:wrong", *more, "--all-kinds")
    assert (second.returncode, second.stderr) == (1, "")
    assert (tmp_path / "data/runs/latest/report.html").is_file()
    assert Run.open(Dataset.open(tmp_path / "data"), "latest").info().all_kinds
    stored = last_flow_run()
    assert (stored["state"], "numeric_cell_match fell" in stored["message"]) == ("FAILED", True)
    assert stored["artifacts"] == {"hwpgt-run-build", "hwpgt-run-scores", "hwpgt-run-gate"}
    assert "secret" not in str(stored)
    assert status(tmp_path / "data").problems[-1][:2] == ("run", "rejected")


def server_of(process):
    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children()
        return next((each for each in children if "hwpgt.flows.adapter" in each.cmdline()), None)


def test_a_killed_run_takes_its_server_along(tmp_path):
    write_papers(tmp_path / "in", WORDS[:1])
    env = environment(HWPGT_HOME=tmp_path / "home")
    with running(*HWPGT, "run", "in", "-o", "data", cwd=tmp_path, env=env) as process:
        wait_for(lambda: server_of(process), process)
        stop(process, signal.SIGKILL)


def test_the_temporary_server_is_shut_to_others_and_ctrl_c_ends_all(home, last_flow_run, tmp_path):
    [paper] = write_papers(tmp_path / "in", WORDS[:1])
    reached = inject(paper, "hang")
    command = (*HWPGT, "run", "in", "-o", "data", "--parser", "cmd:true")
    env = environment(HWPGT_HOME=home)
    with running(*command, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as process:
        wait_for(reached.exists, process)
        [port] = {c.laddr.port for c in server_of(process).net_connections() if not c.raddr}
        url = f"http://127.0.0.1:{port}/api/flow_runs/filter"
        assert httpx.post(url, trust_env=False, timeout=None).status_code == 401
        stop(process, signal.SIGINT)
        assert (process.returncode, process.stderr.read()) == (130, "")
    assert last_flow_run()["state"] == "CRASHED"
    assert {problem.outcome for problem in status(tmp_path / "data").problems} == {"interrupted"}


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
