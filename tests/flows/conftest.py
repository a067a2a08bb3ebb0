"""One real `hwpgt serve`, whose Prefect server the other flows report to as well."""

import json
import subprocess
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import httpx
import pytest

from hwpgt.flows.adapter import configure
from tests.papers import PARSERS, WORDS, write_papers
from tests.processes import HWPGT, PATIENCE_S, environment, free_port, running, wait_for

# Before any test imports Prefect, to keep its usage reporting off.
configure()

CONFIG = """
dataset = "data"
port = {port}

[nightly]
cron = "* {hours} * * *"
sources = "in"

[regression]
cron = "0 0 29 2 *"
extract = false

[manual]
parsers = ["mine.py:right"]

[build]
dpi = 100
workers = 1

[parser]
name = "mine.py:as_its_weights_say"
"""


class Api:
    def __init__(self, url):
        self.url = url
        # A kept connection may be closed by the server just as it is used again.
        self._client = httpx.Client(
            base_url=url, headers={"Connection": "close"}, timeout=PATIENCE_S, trust_env=False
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

    def ended(self, run):
        def state():
            state = self.get(f"/flow_runs/{run['id']}")["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

        return wait_for(state, every_s=1)

    def runs(self, flow):
        """Without those yet to start, oldest first."""
        runs = self.post(
            "/flow_runs/filter", flows={"name": {"any_": [flow]}}, sort="START_TIME_ASC"
        )
        return [run for run in runs if run["start_time"]]

    def of_run(self, things, run):
        return self.post(f"/{things}/filter", flow_runs={"id": {"any_": [run["id"]]}})

    def artifacts(self, run):
        return {each["key"]: each["data"] for each in self.of_run("artifacts", run) if each["key"]}


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """Shared, since making Prefect's database takes longer than starting its server."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def office(tmp_path_factory):
    """The service's folder."""
    folder = tmp_path_factory.mktemp("office")
    write_papers(folder / "in", WORDS[:2])
    (folder / "mine.py").write_text(PARSERS, encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def service(home, office):
    # These hours are nine away in UTC, so the schedule fires only if it is kept in Seoul's time.
    now = datetime.now(ZoneInfo("Asia/Seoul"))
    hours = f"{now.hour},{(now + timedelta(hours=1)).hour}"
    file = office / "hwpgt.toml"
    file.write_text(CONFIG.format(port=free_port(), hours=hours))
    env = environment(HWPGT_HOME=home, PREFECT_RUNNER_POLL_FREQUENCY=2)
    with running(
        *HWPGT, "serve", file, "--json", cwd=home, env=env, stdout=subprocess.PIPE
    ) as process:
        process.ready = json.loads(process.stdout.readline())
        yield process


@pytest.fixture(scope="session")
def nightly_run(service):
    """The first that the schedule made. Later ones would only slow the tests."""
    api = Api(service.ready["api_url"])
    runs = wait_for(lambda: api.runs("hwpgt"), service, every_s=1)
    api.post(f"/deployments/{api.deployment('hwpgt/nightly')['id']}/pause_deployment")
    api.ended(runs[0])
    return api.get(f"/flow_runs/{runs[0]['id']}")


@pytest.fixture(scope="session")
def api(service, nightly_run):
    return Api(service.ready["api_url"])


@pytest.fixture
def hwpgt(tmp_path, home):
    """Runs a command to its end, in a folder with the parsers of `mine.py`."""
    (tmp_path / "mine.py").write_text(PARSERS, encoding="utf-8")

    def call(*arguments, **variables):
        return subprocess.run(
            [*HWPGT, *map(str, arguments)],
            cwd=tmp_path,
            env=environment(HWPGT_HOME=home, **variables),
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )

    return call
