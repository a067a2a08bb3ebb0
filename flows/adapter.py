"""The adapter for Prefect: its settings, running work as a task or flow, and its internals.

tests/flows/test_adapter.py fails if a release of Prefect changes an internal that is used here.
Run as a program, this module is the process of hwpgt's own Prefect server.
"""

import os
import socket
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from prefect.runner import Runner

NO_USAGE_REPORTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"

Result = TypeVar("Result")


# Settings


@cache
def configure() -> Path:
    """Put our settings in the environment before Prefect is imported, and return its folder."""
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    home = Path(os.environ.get("HWPGT_HOME") or Path(caches, "hwpgt"), "prefect").absolute()
    home.mkdir(parents=True, exist_ok=True)
    os.environ.update(NO_USAGE_REPORTS, PREFECT_HOME=str(home))
    # Commands print their own results and errors; Prefect's log is still kept in its database.
    os.environ.setdefault(CONSOLE_LEVEL, "CRITICAL")
    return home


def server_settings(origin: str) -> dict[str, str]:
    """Return the further settings for the process of a server that answers at `origin`."""
    return {
        CONSOLE_LEVEL: "ERROR",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect would unpack the UI into its own package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(configure() / "ui"),
    }


def check_cron(text: str) -> None:
    """Raise ValueError if Prefect cannot keep this schedule."""
    configure()
    from prefect.schedules import Cron

    Cron(text)


# Tasks and flows
#
# Prefect walks through a call's arguments, stores a flow's in its database, and sends a copy of the
# calling flow and task along with each task for a cluster. The work holds models, long lists of
# files and perhaps a secret, so it goes round all that in a context variable.

_work: ContextVar[Callable[[], Any]] = ContextVar("work")


def run_as_flow(name: str, dataset: str, work: Callable[[], Result]) -> Result:
    configure()
    from prefect import flow

    return _call(flow(name=name, persist_result=False)(_flow), work, dataset)


def run_as_task(name: str, work: Callable[[], Result]) -> Result:
    return _call(uncached_task(name, _task), work)


def uncached_task(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a task that Prefect never skips, since the dataset's hashes decide what is redone."""
    configure()
    from prefect import task
    from prefect.cache_policies import NO_CACHE

    return task(name=name, cache_policy=NO_CACHE, persist_result=False)(function)


def publish(key: str, markdown: str) -> None:
    """Attach an artifact to the present run. Prefect keeps a history under each key."""
    configure()
    from prefect.artifacts import create_markdown_artifact

    create_markdown_artifact(markdown, key)


def _call(wrapper: Callable[..., Any], work: Callable[[], Result], *shown: str) -> Result:
    results: list[Result] = []
    token = _work.set(lambda: results.append(work()))
    try:
        wrapper(*shown)
    finally:
        _work.reset(token)
    return results[0]


def _task() -> None:
    _work.get()()


def _flow(dataset: str) -> None:
    """Started by an hwpgt command."""
    _work.get()()


# Internals


def flush_logs_and_events(timeout_s: float) -> None:
    """Send what Prefect's background threads still hold, before their server stops."""
    configure()
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout_s)
    EventsWorker.drain_all(timeout_s)


def stop_handler(runner: "Runner") -> Callable[..., None]:
    """Return a signal handler that cancels the runner's flow runs and lets `start` return."""
    return runner.handle_sigterm


def _serve_api(descriptor: int, is_temporary: bool) -> None:
    """Serve Prefect's API on a listening socket, which its own command cannot be handed."""
    configure()
    import uvicorn
    from prefect.server.api.server import create_app
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    app = create_app(ephemeral=is_temporary, final=True)
    # A web page could otherwise reach loopback through a name of its own.
    guarded = TrustedHostMiddleware(app, ["127.0.0.1", "localhost"])
    config = uvicorn.Config(guarded, log_level="error", lifespan="on", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    _serve_api(int(sys.argv[1]), sys.argv[2] == "temporary")
