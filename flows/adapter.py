"""The adapter for Prefect: its settings, running work as a task or flow, and its internals.

tests/flows/test_adapter.py fails if a release of Prefect changes an internal that is used here.
Run as a program, this module is the process of hwpgt's own Prefect server.
"""

import gc
import os
import select
import socket
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from prefect.runner import Runner
    from prefect.settings import Settings

NO_USAGE_REPORTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"
API_URL = "PREFECT_API_URL"
CLIENT_PASSWORD = "PREFECT_API_AUTH_STRING"
MODULES_OF_A_RUN = (
    "fastapi.encoders",
    "prefect.artifacts",
    "prefect.flow_engine",
    "prefect.main",
    "prefect.task_engine",
    "prefect.utilities.visualization",
)
ROUTES_OF_A_RUN = ("/flows", "/flow_runs", "/logs", "/artifacts", "/events", "/admin")

Result = TypeVar("Result")


# Settings


@cache
def configure() -> Path:
    """Put our settings in the environment before Prefect is imported, and return its folder."""
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    home = Path(os.environ.get("HWPGT_HOME") or Path(caches, "hwpgt"), "prefect").absolute()
    home.mkdir(0o700, parents=True, exist_ok=True)
    # The history is kept apart from the user's own Prefect, but their profiles hold.
    profiles = Path(os.environ.get("PREFECT_HOME") or "~/.prefect", "profiles.toml").expanduser()
    if os.access(profiles, os.R_OK):
        os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles.absolute()))
    os.environ.update(NO_USAGE_REPORTS, PREFECT_HOME=str(home))
    # Commands print their own results and errors; Prefect's log is still kept in its database.
    os.environ.setdefault(CONSOLE_LEVEL, "CRITICAL")
    return home


def server_settings(origin: str, password: str, *, is_temporary: bool) -> dict[str, str]:
    """Return the further settings for the process of a server that answers at `origin`."""
    settings = {
        CONSOLE_LEVEL: "ERROR",
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_BASE_PATH": "/api",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        # Otherwise it imports every Prefect plug-in, even to register no block.
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect would unpack the UI into its own package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(configure() / "ui"),
    }
    if is_temporary:
        # Automations are a lasting server's work.
        settings["PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED"] = "false"
        # Stopping loses a task's state that is being written, but writes those that are waiting.
        settings["PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE"] = "1000"
    return settings


def api_url() -> str | None:
    """Return the URL that is in force, whether the environment, a file or a profile gives it."""
    return _settings().api.url


def client_password() -> str | None:
    secret = _settings().api.auth_string
    return secret.get_secret_value() if secret else None


def server_password() -> str | None:
    secret = _settings().server.api.auth_string
    return secret.get_secret_value() if secret else None


def own_api(url: str, password: str) -> AbstractContextManager[object]:
    """Point Prefect's clients at a server that runs this very release."""
    configure()
    from prefect.settings import temporary_settings

    # A flow would import these only after it has waited for the server.
    for name in MODULES_OF_A_RUN:
        import_module(name)
    return temporary_settings(
        {
            "api.url": url,
            "api.auth_string": password,
            "client.server_version_check_enabled": False,
            "client.csrf_support_enabled": _settings().server.api.csrf_protection_enabled,
        }
    )


def _settings() -> "Settings":
    configure()
    from prefect.settings import get_current_settings

    return get_current_settings()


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


def call_webhook(url: str, body: Mapping[str, Any]) -> None:
    """Post JSON through Prefect's block, which is never saved. It raises httpx's errors."""
    configure()
    from prefect.blocks.notifications import CustomWebhookNotificationBlock
    from prefect.types import SecretDict

    # The block takes its JSON for a template, but leaves alone what fills a whole placeholder.
    CustomWebhookNotificationBlock(
        name="hwpgt",
        url=url,
        json_data={key: "{{ %s }}" % key for key in body},  # noqa: UP031
        headers=None,
        cookies=None,
        secrets=SecretDict(dict(body)),
    ).notify("")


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
    # Starting makes millions of objects, and next to no garbage.
    gc.disable()
    settings = _settings()
    import asyncio

    import uvicorn
    from prefect.server.api import server
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    if is_temporary:
        # FastAPI sets up each router that a request passes, and Prefect has thirty.
        routers = sorted(server.API_ROUTERS, key=lambda each: each.prefix not in ROUTES_OF_A_RUN)
        setattr(server, "API_ROUTERS", routers)  # noqa: B010
    # The key of Prefect's cache of apps takes longer to work out than an app.
    setattr(type(settings), "hash_key", lambda _: "unchanging")  # noqa: B010
    app = server.create_app(ephemeral=is_temporary)
    # A web page could otherwise reach loopback through a name of its own.
    guarded = TrustedHostMiddleware(app, ["127.0.0.1", "localhost"])
    config = uvicorn.Config(guarded, log_level="error", lifespan="on", timeout_graceful_shutdown=2)
    # It may turn out not to be wanted, and must then leave the database alone.
    select.select([listener := socket.socket(fileno=descriptor)], [], [])

    async def serve() -> None:
        await _migrate_once(settings)
        gc.freeze()
        gc.enable()
        await uvicorn.Server(config).serve([listener])

    asyncio.run(serve())


async def _migrate_once(settings: "Settings") -> None:
    """Prefect loads all its migrations at each start, so our database notes its release."""
    import sqlite3
    import zlib

    import prefect
    from filelock import FileLock
    from prefect.server.database import provide_database_interface

    path, database = configure() / "prefect.db", settings.server.database
    url = database.connection_url
    if not (url and url.get_secret_value() == f"sqlite+aiosqlite:///{path}"):
        return
    release = zlib.crc32(prefect.__version__.encode()) >> 1
    # Two first runs would otherwise both create the database.
    with FileLock(path.with_name("start.lock")), closing(sqlite3.connect(path, 60)) as stored:
        if stored.execute("PRAGMA user_version").fetchall() != [(release,)]:
            await provide_database_interface().create_db()
            stored.execute(f"PRAGMA user_version = {release}")
    database.migrate_on_start = False


if __name__ == "__main__":
    _serve_api(int(sys.argv[1]), sys.argv[2] == "temporary")
