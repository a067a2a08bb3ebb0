import signal
import subprocess
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import psutil
import pytest
from prefect.client.schemas import FlowRun
from prefect.settings import PREFECT_API_URL, temporary_settings

from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.flows.config import Config
from hwpgt.flows.service import build_nightly, chosen_parser, is_overtaken, manual_flow
from hwpgt.stages.build import build
from tests.papers import WORDS, write_papers
from tests.processes import HWPGT, environment, inject, running, stop, wait_for
from tests.stages.building.conftest import InlineRunner


def test_the_schedule_fires_and_builds_in_the_file_s_folder(api, nightly_run, office):
    assert nightly_run["auto_scheduled"]
    assert nightly_run["state"]["message"] == "Documents: 2 built."
    assert [row["dpi"] for row in Dataset.open(office / "data").rows("tables")] == [100, 100]
    assert "2 of 2 verified" in api.artifacts(nightly_run)["hwpgt-nightly-build"]
    [schedule] = api.deployment("hwpgt/regression")["schedules"]
    assert schedule["schedule"]["timezone"] == "Asia/Seoul"


def test_regression_stores_a_first_baseline_and_then_fails_a_worse_parser(api, office):
    (office / "weights.txt").write_text("-1234")
    first = api.ended(api.start("hwpgt/regression"))
    assert (first["type"], first["message"][:7]) == ("COMPLETED", "STORED:")
    (office / "weights.txt").write_text("1234")
    second = api.ended(run := api.start("hwpgt/regression"))
    assert second["type"] == "FAILED"
    assert "REJECTED: regression against baseline: numeric_cell_match fell" in second["message"]
    artifacts = api.artifacts(run)
    assert '"△1,234" became "1234"' in artifacts["hwpgt-regression-gate"]
    assert "0.00%" in artifacts["hwpgt-regression-scores"]
    assert (office / "data/runs/regression/report.html").is_file()


def test_a_manual_run_takes_its_parameters(api, office):
    write_papers(office / "새 문서", WORDS[2:3])
    run = api.start(
        "hwpgt/manual",
        sources=["새 문서"],
        dataset="other",
        parser="mine.py:right",
        run="by-hand",
        variants=["fonts"],
        extract=False,
    )
    state = api.ended(run)
    assert (
        state["message"] == f"Documents: 1 built. Report: {office}/other/runs/by-hand/report.html"
    )
    rows = Dataset.open(office / "other").rows("tables")
    assert sorted(row["variant"] for row in rows) == ["fonts", "original"]
    assert "100.00%  2 of 2" in api.artifacts(run)["hwpgt-manual-scores"]


def test_the_server_is_on_loopback_for_its_own_pages_and_reports_no_usage(api, service):
    family = [process := psutil.Process(service.pid), *process.children(recursive=True)]
    pids = {each.pid for each in family}
    listening = [c for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    assert api.get("/admin/settings")["server"]["analytics_enabled"] is False
    with httpx.Client(base_url=api.url, trust_env=False, timeout=None) as client:
        assert "<html" in client.get(api.url.removesuffix("api")).text
        assert client.get("/health", headers={"Host": "elsewhere.test"}).status_code == 400
        answer = client.get("/health", headers={"Origin": "http://elsewhere.test"})
        assert "access-control-allow-origin" not in answer.headers


def test_a_second_service_of_the_same_name_is_refused(hwpgt, service, tmp_path):
    (tmp_path / "hwpgt.toml").write_text('dataset = "data"')
    result = hwpgt("serve")
    assert (result.returncode, "already running" in result.stderr) == (2, True)


def test_a_killed_service_leaves_no_process_and_its_work_is_taken_up(api, home, tmp_path):
    [paper] = write_papers(tmp_path / "in", WORDS[:1])
    reached = inject(paper, "hang once")
    (tmp_path / "hwpgt.toml").write_text(
        'dataset = "data"\nname = "second"\n[nightly]\nsources = "in"\ncron = "0 0 29 2 *"'
    )
    env = environment(HWPGT_HOME=home, PREFECT_API_URL=api.url, PREFECT_RUNNER_POLL_FREQUENCY=2)
    options = {"cwd": tmp_path, "env": env, "stdout": subprocess.PIPE}
    with running(*HWPGT, "serve", **options) as process:
        process.stdout.readline()
        killed = api.start("second/nightly")
        wait_for(reached.exists, process)
        stop(process, signal.SIGKILL)
    with running(*HWPGT, "serve", **options) as process:
        process.stdout.readline()
        assert api.ended(killed)["type"] == "CRASHED"
        assert api.ended(api.start("second/nightly"))["message"] == "Documents: 1 built."
        stop(process, signal.SIGINT)
    assert (process.returncode, api.deployment("second/nightly")["paused"]) == (0, True)


def test_a_scheduled_run_is_overtaken_once_the_next_is_due(api):
    def overtaken(run, hours_later):
        with temporary_settings({PREFECT_API_URL: api.url}):
            return is_overtaken(FlowRun(**run), datetime.now(UTC) + timedelta(hours=hours_later))

    flow = api.post("/flows/", name="unserved")
    every_hour = {"interval": 3600, "anchor_date": str(datetime.now(UTC) - timedelta(minutes=1))}
    deployment = api.post(
        "/deployments/", name="hourly", flow_id=flow["id"], schedules=[{"schedule": every_hour}]
    )
    ours = {"id": {"any_": [deployment["id"]]}}
    first, *_ = wait_for(
        lambda: api.post("/flow_runs/filter", deployments=ours, sort="EXPECTED_START_TIME_ASC"),
        every_s=1,
    )
    assert [overtaken(first, hours) for hours in (1.5, 2.5)] == [False, True]
    assert not overtaken(first | {"auto_scheduled": False}, 2.5)


def test_a_manual_run_chooses_only_among_the_file_s_parsers():
    config = Config(dataset="d", parser={"weights": "ours"}, manual={"parsers": "mine.py:parse"})

    def chosen(parser, weights=None):
        spec, options = chosen_parser(config, parser, weights)
        return spec, options.weights

    assert chosen(None) == ("hwpgt", "ours")
    assert chosen(None, "new") == ("hwpgt", "new")
    assert chosen("tatr") == ("tatr", None)
    assert chosen("mine.py:parse") == ("mine.py:parse", None)
    with pytest.raises(HwpgtError, match=r"Add it to manual\.parsers"):
        chosen("cmd:true")


def test_a_nightly_build_with_a_source_unmounted_does_the_rest_and_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_papers(tmp_path / "here", WORDS[:1])
    config = Config(dataset="data", nightly={"sources": ["here", "share"]})
    steps = SimpleNamespace(build=lambda found, _: build(found, "data", runner=InlineRunner()))
    with pytest.raises(HwpgtError, match=r"share\. Its rows stay\. Documents: 1 built, 1 failed"):
        build_nightly(steps, config, config.nightly)


@pytest.mark.parametrize("blank", ["", [], [" "]])
def test_a_manual_run_with_blank_sources_fails_and_says_so(blank, tmp_path):
    state = manual_flow(Config(dataset=str(tmp_path))).fn(blank)
    assert (state.name, state.message) == ("Failed", "The parameter sources is empty. Give a path.")
