"""One real `hwpgt serve`, with its Prefect server and a webhook."""

import json
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx
import psutil
import pytest
from prefect.client.schemas import FlowRun

from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.flows import adapter
from hwpgt.flows.config import Config
from hwpgt.flows.deployments import is_overtaken
from hwpgt.flows.service import serve
from hwpgt.stages.gate import gate
from hwpgt.stages.predict import predict
from hwpgt.stages.status import status
from tests.flows.conftest import listening
from tests.papers import PARSERS, WORDS, write_papers
from tests.processes import (
    HWPGT,
    PATIENCE_S,
    environment,
    free_port,
    inject,
    running,
    stop,
    wait_for,
)

HOUR = (datetime.now(SEOUL := ZoneInfo("Asia/Seoul")).hour + 12) % 24
"""No run comes due by itself."""
CONFIG = """
dataset = "data"
port = {port}
nightly = {{ cron = "0 {hour} * * *", sources = "in" }}
regression = {{ cron = "0 {hour} * * *", extract = false }}
build = {{ dpi = 100, workers = 1 }}
parser = {{ name = "mine.py:wrong" }}
notify = {{ url = "{url}", format = "json" }}
"""


class Api:
    def __init__(self, url, password):
        self.url, self.password = url, password
        # A kept connection may be closed by the server just as it is used again.
        self._client = httpx.Client(
            base_url=url,
            auth=tuple(password.split(":")),
            headers={"Connection": "close"},
            timeout=PATIENCE_S,
            trust_env=False,
        )

    def get(self, path):
        return self._request("GET", path)

    def post(self, path, **body):
        return self._request("POST", path, json=body)

    def _request(self, *arguments, **options):
        def answered():
            """503 means that SQLite is busy, and Prefect's own clients try again too."""
            response = self._client.request(*arguments, **options)
            return response.status_code != 503 and response

        return wait_for(answered).raise_for_status().json()

    def deployment(self, name):
        return self.get(f"/deployments/name/{name}")

    def start(self, name, **parameters):
        path = f"/deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.post(path, parameters=parameters)

    def first_scheduled(self, name):
        ours = {
            "deployments": {"id": {"any_": [self.deployment(name)["id"]]}},
            "flow_runs": {"tags": {"all_": ["auto-scheduled"]}},
        }
        return wait_for(
            lambda: self.post("/flow_runs/filter", **ours, sort="EXPECTED_START_TIME_ASC"),
            every_s=1,
        )[0]

    def ended(self, run):
        def state():
            state = self.get(f"/flow_runs/{run['id']}")["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

        return wait_for(state, every_s=1)

    def artifacts(self, run):
        found = self.post("/artifacts/filter", flow_runs={"id": {"any_": [run["id"]]}})
        return {each["key"]: each["data"] for each in found if each["key"]}


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """The service's folder."""
    folder = tmp_path_factory.mktemp("office")
    write_papers(folder / "in", WORDS[:2])
    (folder / "mine.py").write_text(PARSERS, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def webhook():
    with listening() as server:
        yield server


def notice_of(run, webhook):
    return wait_for(lambda: [body for body in webhook.heard if body["flow_run_id"] == run["id"]])[0]


def serving(file, home, **variables):
    env = environment(HWPGT_HOME=home, PREFECT_RUNNER_POLL_FREQUENCY=2, **variables)
    return running(*HWPGT, "serve", file, "--json", cwd=home, env=env, stdout=subprocess.PIPE)


@pytest.fixture(scope="module")
def service(home, office, webhook):
    (office / "hwpgt.toml").write_text(CONFIG.format(port=free_port(), hour=HOUR, url=webhook.url))
    with serving(office / "hwpgt.toml", home, no_proxy="*") as process:
        process.ready = json.loads(process.stdout.readline())
        yield process


@pytest.fixture(scope="module")
def api(service):
    return Api(service.ready["api_url"], Path(service.ready["password_file"]).read_text())


@pytest.fixture(scope="module")
def nightly_run(api):
    """The first that the schedule made, brought forward."""
    run = api.first_scheduled("hwpgt/nightly")
    state = {"type": "SCHEDULED", "state_details": {"scheduled_time": str(datetime.now(UTC))}}
    api.post(f"/flow_runs/{run['id']}/set_state", state=state, force=True)
    return run | {"state": api.ended(run)}


def test_the_schedule_is_in_seoul_s_time_and_builds_in_the_file_s_folder(api, nightly_run, office):
    assert nightly_run["auto_scheduled"]
    assert datetime.fromisoformat(nightly_run["expected_start_time"]).astimezone(SEOUL).hour == HOUR
    state = nightly_run["state"]
    assert (state["name"], state["message"]) == ("Completed", "Documents: 2 built.")
    assert [row["dpi"] for row in Dataset.open(office / "data").rows("tables")] == [100, 100]
    assert "2 of 2 verified" in api.artifacts(nightly_run)["hwpgt-nightly-build"]


def test_a_worse_parser_fails_the_regression_and_is_heard_of(api, nightly_run, office, webhook):
    predict(office / "data", f"{office}/mine.py:right", "good")
    gate(office / "data", "good", promote=True)
    state = api.ended(run := api.start("hwpgt/regression"))
    reason = "REJECTED: regression against baseline: numeric_cell_match fell"
    assert (state["name"], state["message"][: len(reason)]) == ("Failed", reason)
    artifacts = api.artifacts(run)
    assert '"△1,234" became "1234"' in artifacts["hwpgt-regression-gate"]
    assert "0.00%" in artifacts["hwpgt-regression-scores"]
    notice = notice_of(run, webhook)
    assert (notice["event"], notice["deployment"]) == ("rejected", "hwpgt/regression")
    assert state["message"] == f"{notice['reason']}\nReport: {notice['report']}"
    assert Path(notice["report"]).is_file()
    assert nightly_run["id"] not in str(webhook.heard)
    assert status(office / "data").exit_status == 1


def test_a_manual_run_whose_process_is_killed_is_heard_of(api, office, service, webhook):
    [paper] = write_papers(office / "새 문서", WORDS[2:3])
    reached = inject(paper, "hang")
    run = api.start("hwpgt/manual", sources=["새 문서"], dataset="other", extract=False)
    worker = psutil.Process(int(wait_for(lambda: reached.exists() and reached.read_text())))
    next(each for each in worker.parents() if each.ppid() == service.pid).kill()
    notice = notice_of(run, webhook)
    assert (notice["event"], notice["dataset"]) == ("crashed", f"{office}/other")
    assert notice["reason"] == api.ended(run)["message"]
    problems = [problem[:2] for problem in status(office / "other").problems]
    assert problems == [("build", "killed"), ("run", "killed")]


def test_the_server_is_on_loopback_wants_its_password_and_reports_no_usage(api, service):
    family = [process := psutil.Process(service.pid), *process.children(recursive=True)]
    pids = {each.pid for each in family}
    listening = [c for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    assert api.password not in str([each.cmdline() for each in family])
    assert api.get("/admin/settings")["server"]["analytics_enabled"] is False
    with httpx.Client(base_url=api.url, trust_env=False, timeout=None) as client:
        start = f"/deployments/{api.deployment('hwpgt/nightly')['id']}/create_flow_run"
        assert client.post(start, json={}).status_code == 401
        assert "<html" in client.get(api.url.removesuffix("api")).text
        assert client.get("/health", headers={"Host": "elsewhere.test"}).status_code == 400
        answer = client.get("/health", headers={"Origin": "http://elsewhere.test"})
        assert "access-control-allow-origin" not in answer.headers


def test_prefect_stores_neither_secret(api, nightly_run, home, webhook):
    stored = b"".join(map(Path.read_bytes, home.glob("prefect/*[bgl]")))
    assert b"hwpgt-nightly-build" in stored
    assert [secret for secret in (webhook.url, api.password) if secret.encode() in stored] == []


def test_a_second_service_of_the_same_name_is_refused(service, home, monkeypatch):
    monkeypatch.setattr(adapter, "configure", lambda: home / "prefect")
    with pytest.raises(HwpgtError, match="already running"):
        serve(Config(dataset="data"), print)


def test_a_killed_service_leaves_no_process_and_the_next_tells_of_it(api, home, tmp_path, listener):
    [paper] = write_papers(tmp_path / "in", WORDS[:1])
    reached = inject(paper, "hang")
    (file := tmp_path / "hwpgt.toml").write_text(
        'dataset = "data"\nname = "second"\n[notify]\nurl_env = "HOOK"\n'
        '[nightly]\nsources = "in"\ncron = "0 0 29 2 *"'
    )
    listener.reply = lambda: (410, b"")
    variables = {"PREFECT_API_URL": api.url, "HOOK": listener.url}
    with serving(file, home, **variables) as process:
        process.stdout.readline()
        killed = api.start("second/nightly")
        wait_for(reached.exists, process)
        stop(process, signal.SIGKILL)
    assert status(tmp_path / "data").problems[0][:2] == ("second/nightly", "killed")
    polled = api.deployment("second/nightly")["last_polled"]
    with serving(file, home, **variables) as process:
        wait_for(lambda: api.deployment("second/nightly")["last_polled"] != polled, process, 1)
        assert api.ended(killed)["type"] == "CRASHED"
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE_S)
    assert (process.returncode, api.deployment("second/nightly")["paused"]) == (0, True)
    [notice] = listener.heard
    assert ": crashed\nThe service was killed." in notice["text"]


def test_a_scheduled_run_is_overtaken_once_the_next_is_due(api):
    def overtaken(run, days_later):
        due = datetime.fromisoformat(first["expected_start_time"])
        with adapter.own_api(api.url, api.password):
            return is_overtaken(FlowRun(**run), due + timedelta(days_later))

    first = api.first_scheduled("hwpgt/regression")
    assert [overtaken(first, days) for days in (0.5, 1.5)] == [False, True]
    assert not overtaken(first | {"auto_scheduled": False}, 1.5)


def test_if_its_server_dies_the_service_tells_of_it_and_exits(service, webhook):
    """This ends the service, so it comes last."""
    children = psutil.Process(service.pid).children()
    next(child for child in children if adapter.__name__ in child.cmdline()).kill()
    assert service.wait(PATIENCE_S) == 2
    assert webhook.heard[-1]["reason"].startswith("Prefect's server was ended by signal 9")
