"""The Prefect server that flows report to: the user's, or else one of our own on loopback."""

import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx
from filelock import FileLock

from hwpgt.errors import HwpgtError
from hwpgt.execution.processes import Child, describe_exit
from hwpgt.flows import adapter

LOOPBACK = "127.0.0.1"
_START_S = 300
_STOP_S = 5
_REFUSED = (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN)


@contextmanager
def prefect_api(port: int | None = None) -> Iterator[str]:
    """Yield the API's URL. Our own server, if given a port, also has a scheduler and the UI."""
    adapter.configure()
    from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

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
            adapter.flush_logs_and_events(_STOP_S)


@contextmanager
def _own_server(port: int | None) -> Iterator[str]:
    home = adapter.configure()
    log_file = home / "server.log"
    with ExitStack() as stack:
        # Two first runs would otherwise both create the database.
        with FileLock(home / "start.lock"):
            with _listening(port or 0) as listener, log_file.open("ab") as log:
                origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
                arguments = [str(listener.fileno()), "lasting" if port else "temporary"]
                server = Child(
                    [sys.executable, "-P", "-m", adapter.__name__, *arguments],
                    stdout=log,
                    stderr=log,
                    pass_fds=[listener.fileno()],
                    env=os.environ | adapter.server_settings(origin),
                )
            stack.callback(server.end, _STOP_S)
            stack.callback(server.terminate)
            try:
                # The request waits in the socket's queue, and fails as soon as the server dies.
                httpx.get(f"{origin}/api/health", timeout=_START_S).raise_for_status()
            except httpx.HTTPError as error:
                raise HwpgtError(
                    f"Prefect's server did not start ({error}). See {log_file}."
                ) from None
        if port:
            stopping = threading.Event()
            stack.callback(stopping.set)
            watch = partial(_exit_with, server, stopping, log_file)
            threading.Thread(target=watch, daemon=True).start()
        yield f"{origin}/api"


def _exit_with(server: Child, stopping: threading.Event, log_file: Path) -> None:
    """Exit if the server dies, so that a service manager starts both again at once."""
    status = server.wait()
    if not stopping.is_set():
        print(f"hwpgt: Prefect's server {describe_exit(status)}. See {log_file}.", file=sys.stderr)
        os._exit(HwpgtError.exit_status)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise HwpgtError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another "
            "`port`, or set PREFECT_API_URL to use a server that is already running."
        ) from None


def _check_usable(url: str) -> None:
    """Make a real request, since the health check answers even without a password."""
    from prefect import get_client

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
