import json
import os
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hwpgt.flows.adapter import configure
from tests.papers import PARSERS
from tests.processes import HWPGT, PATIENCE_S, environment

# Before any test imports Prefect, to keep its usage reporting off and the user's profile out.
os.environ["PREFECT_PROFILES_PATH"] = os.devnull
configure()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.heard.append(dict(self.headers))
        self.answer()

    def do_POST(self):
        self.server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.answer()

    def answer(self):
        status, body = self.server.reply()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def listening():
    """A server whose `heard` has each POST's JSON and each GET's headers. Set its `reply`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.reply = [], lambda: (200, b"ok")
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/hidden"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def listener(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with listening() as server:
        yield server


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """Shared, since making Prefect's database takes longer than starting its server."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def last_flow_run(home):
    """What Prefect's database has of the last `hwpgt run`, once its temporary server has gone."""

    def read():
        with closing(sqlite3.connect(home / "prefect/prefect.db")) as database:
            run, state, message, parameters = database.execute(
                "SELECT r.id, s.type, s.message, r.parameters FROM flow_run r "
                "JOIN flow_run_state s ON s.id = r.state_id WHERE r.deployment_id IS NULL "
                "ORDER BY r.created DESC"
            ).fetchone()

            def of_run(query):
                return database.execute(f"{query} flow_run_id = ?", [run]).fetchall()

            tasks = of_run("SELECT name FROM task_run WHERE state_type = 'COMPLETED' AND")
            artifacts = of_run("SELECT key FROM artifact WHERE key IS NOT NULL AND")
        return {
            "state": state,
            "message": message,
            "parameters": parameters,
            "tasks": {name.rpartition("-")[0] for (name,) in tasks},
            "artifacts": {key for (key,) in artifacts},
        }

    return read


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
