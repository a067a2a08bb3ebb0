"""A real Dask scheduler and workers, each a process on loopback."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pyarrow.parquet as pq
import pytest
from distributed import Client

from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.execution.pool import Limits
from hwpgt.flows import cluster as cluster_module
from hwpgt.flows.cluster import cluster_runner, workers_reach
from hwpgt.render.fonts import load_font
from hwpgt.stages.build import build
from hwpgt.stages.predict import predict
from tests.execution.faults import misbehave
from tests.papers import PARSERS, WORDS, contents, write_papers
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
from tests.stages.building.conftest import InlineRunner

DASK = (sys.executable, "-m", "dask")
LOOPBACK_ONLY = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self.address = f"tcp://127.0.0.1:{(port := free_port())}"
        self._start("scheduler", "--port", port)
        self._client = stack.enter_context(
            Client(self.address, timeout=PATIENCE_S, set_as_default=False)
        )

    def add_worker(self, **variables):
        before = set(self._client.nthreads())
        worker = self._start("worker", self.address, "--no-nanny", "--nthreads", 1, **variables)
        wait_for(lambda: set(self._client.nthreads()) - before, worker)
        return worker

    def _start(self, *arguments, **variables):
        env = environment(HWPGT_HOME=self._folder, TMPDIR=self._folder, **variables)
        process = running(*DASK, *arguments, *LOOPBACK_ONLY, cwd=self._folder, env=env)
        return self._stack.enter_context(process)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With one worker, which no test kills and no injected fault touches."""
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path_factory.mktemp("cluster"))
        cluster.worker = cluster.add_worker(IMMUNE=1)
        yield cluster


def test_with_a_worker_killed_midway_the_rows_equal_a_local_run_s(
    cluster, last_flow_run, home, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    papers = write_papers(tmp_path / "in", WORDS)
    (tmp_path / "mine.py").write_text(PARSERS, encoding="utf-8")
    reached = [inject(paper, "hang") for paper in papers]
    doomed = cluster.add_worker()
    command = ("run", "in", "-o", "data", "--parser", "mine.py:by_its_pixels", "--no-extract")
    env = environment(HWPGT_HOME=home)
    with running(
        *HWPGT, *command, "--cluster", cluster.address, "--json", env=env, stdout=subprocess.PIPE
    ) as driver:
        wait_for(lambda: any(path.exists() for path in reached), driver)
        stop(doomed, signal.SIGKILL)
        outcome = json.loads(driver.communicate(timeout=PATIENCE_S)[0])
    assert (driver.returncode, outcome["build"]["built"]) == (0, len(papers))
    assert psutil.Process(cluster.worker.pid).children() == []
    assert not list(tmp_path.glob("data/.cluster*"))

    build("in", "local", runner=InlineRunner())
    predict("local", "mine.py:by_its_pixels", "latest")
    assert contents(tmp_path / "data") == contents(tmp_path / "local")
    assert pq.read_table("data/runs/latest/pairs") == pq.read_table("local/runs/latest/pairs")

    assert {"scan", "label", "answer_remotely"} <= last_flow_run()["tasks"]


def test_a_worker_with_other_fonts_is_refused(cluster, hwpgt, tmp_path):
    write_papers(tmp_path / "in", WORDS[:1])
    (fonts := tmp_path / "fonts").mkdir()
    ours = load_font("Symbola").path
    (fonts / ours.name).write_bytes(ours.read_bytes() + bytes(4))
    (fonts / "fonts.conf").write_text(
        f"<fontconfig><cachedir>{fonts}</cachedir><dir>{fonts}</dir>"
        "<include>/etc/fonts/fonts.conf</include>"
        f"<selectfont><rejectfont><glob>{ours}</glob></rejectfont></selectfont></fontconfig>"
    )
    odd = cluster.add_worker(FONTCONFIG_FILE=fonts / "fonts.conf")
    result = hwpgt("build", "in", "-o", "data", "--cluster", cluster.address)
    odd.kill()
    odd.wait()
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert f"is refused: its fonts differ: {ours.name}." in result.stderr
    assert not list(tmp_path.glob("data/*"))


def test_limits_hold_on_a_worker_that_cannot_reach_prefect(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "workers_reach", lambda *_: False)
    with cluster_runner(cluster.address, Dataset(tmp_path), Limits(memory_mb=400)) as runner:
        first, failed, last = runner.map(misbehave, ["a", "greed", "b"])
        assert (first, failed.code, last) == ("a", "out_of_memory", "b")
        with pytest.raises(OSError, match="No space"):
            list(runner.map(misbehave, ["full disk"]))


def test_an_address_with_no_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_S", 0.2)
    for address in (f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", "127.0.0.1:x"):
        with (
            pytest.raises(HwpgtError, match=f"No Dask scheduler answers at {address}"),
            cluster_runner(address, Dataset(tmp_path), Limits()),
        ):
            pass


@pytest.mark.parametrize(
    ("api_url", "scheduler", "expected"),
    [
        ("http://127.0.0.1:4200/api", "tcp://127.0.0.1:8786", True),
        ("http://localhost:4200/api", "tcp://192.0.2.1:8786", False),
        ("http://prefect.test/api", "tls://192.0.2.1:8786", True),
    ],
)
def test_other_machines_are_never_sent_to_a_loopback_api(api_url, scheduler, expected):
    assert workers_reach(api_url, scheduler) is expected
