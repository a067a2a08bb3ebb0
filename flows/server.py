"""The Prefect server that flows report to: the user's, or else one of our own on loopback."""

import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import httpx
from filelock import FileLock
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from hwpgt.errors import HwpgtError
from hwpgt.execution.processes import Child, describe_exit
from hwpgt.flows import PREFECT_HOME

LOOPBACK = "127.0.0.1"
_START_S = 300
_STOP_S = 5
_REFUSED = (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN)
_LOG = PREFECT_HOME / "server.log"


@contextmanager
def prefect_api(port: int | None = None) -> Iterator[str]:
    """The API's URL. Given a port, our own server stays at it, with a scheduler and the UI."""
    if url := get_current_settings().api.url:
        _check_usable(url)
        yield url
        return
    # Prefect's clients obey the proxy variables, and no proxy can reach this machine's loopback.
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if bypassed != "*":
        os.environ["no_proxy"] = ",".join(filter(None, (bypassed, LOOPBACK)))
    with _own_server(port) as url, temporary_settings({PREFECT_API_URL: url}):
        _check_usable(url)
        try:
            yield url
        finally:
            APILogWorker.drain_all(_STOP_S)
            EventsWorker.drain_all(_STOP_S)


@contextmanager
def _own_server(port: int | None) -> Iterator[str]:
    with ExitStack() as stack:
        # Two first runs would otherwise both create the database.
        with FileLock(PREFECT_HOME / "start.lock"):
            with _listening(port or 0) as listener, _LOG.open("ab") as log:
                origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
                arguments = [str(listener.fileno()), "lasting" if port else "temporary"]
                server = Child(
                    [sys.executable, "-P", "-m", "hwpgt.flows.server_process", *arguments],
                    stdout=log,
                    stderr=log,
                    pass_fds=[listener.fileno()],
                    env=os.environ | _server_settings(origin),
                )
            stack.callback(server.end, _STOP_S)
            stack.callback(server.terminate)
            try:
                # The request waits in the socket's queue, and fails as soon as the server dies.
                httpx.get(f"{origin}/api/health", timeout=_START_S).raise_for_status()
            except httpx.HTTPError as error:
                raise HwpgtError(f"Prefect's server did not start ({error}). See {_LOG}.") from None
        if port:
            stopping = threading.Event()
            stack.callback(stopping.set)
            threading.Thread(target=_exit_with, args=(server, stopping), daemon=True).start()
        yield f"{origin}/api"


def _exit_with(server: Child, stopping: threading.Event) -> None:
    """Prefect would retry for minutes. A service manager starts both again."""
    status = server.wait()
    if not stopping.is_set():
        print(f"hwpgt: Prefect's server {describe_exit(status)}. See {_LOG}.", file=sys.stderr)
        os._exit(HwpgtError.exit_status)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise HwpgtError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another "
            "`port`, or set PREFECT_API_URL to use a server that is already running."
        ) from None


def _server_settings(origin: str) -> dict[str, str]:
    return {
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect would unpack the UI into its own package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(PREFECT_HOME / "ui"),
    }


def _check_usable(url: str) -> None:
    """The health check is not enough, since it answers without a password."""
    place = re.sub(r"//[^/]*@", "//", url)
    try:
        with get_client(sync_client=True) as client:
            client.hello().json()
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, ValueError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) and error.__cause__ else error
        if isinstance(cause, httpx.HTTPStatusError) and cause.response.status_code in _REFUSED:
            raise HwpgtError(
                f"The Prefect server at {place} wants a password, or refused the one given. Set "
                "PREFECT_API_AUTH_STRING to user:password, or PREFECT_API_KEY for Prefect Cloud."
            ) from None
        detail = str(cause).replace(url.rstrip("/"), place).partition("\n")[0]
        raise HwpgtError(
            f"the Prefect server at {place} does not answer ({detail}). Start it, check that the "
            "URL ends in /api, or unset PREFECT_API_URL to let hwpgt start its own."
        ) from None
