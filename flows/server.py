"""The Prefect server that flows report to: the user's, or else one of our own on loopback.

Ours always wants a password, since any user of the machine can reach loopback. This module imports
little, so that a command can start the server before it imports anything else.
"""

import fcntl
import os
import re
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NamedTuple

from hwpgt.errors import HwpgtError
from hwpgt.execution.processes import Child, describe_exit
from hwpgt.flows import adapter

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 4200
_START_S = 300
_STOP_S = 5
_REFUSED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_LOCAL_API = re.compile(r"http://(?:127\.0\.0\.1|localhost):(\d+)/api/?")


class Api(NamedTuple):
    url: str
    """It is for showing, so it has no user or password."""
    password_file: Path | None = None
    """It is set if hwpgt made up a password that the user needs."""


@contextmanager
def prefect_api() -> Iterator[Api]:
    """Point Prefect at the user's server, or at a temporary one."""
    with head_start(), ExitStack() as stack:
        server = _temporary.get()
        if url := _users_url(DEFAULT_PORT):
            if server:
                server.stop()
            yield stack.enter_context(_users_api(url))
        else:
            # Prefect does not see a URL that was put in the environment after its import.
            server = server or stack.enter_context(_Server(0, _new_password()))
            yield stack.enter_context(_reporting_to(server))


@contextmanager
def served_api(port: int, on_death: Callable[[str], None]) -> Iterator[Api]:
    """Point Prefect at the user's server, or at one on `port` with a scheduler and the UI.

    If the latter dies, `on_death` gets the reason and this process exits.
    """
    if url := _users_url(port):
        with _users_api(url) as api:
            yield api
        return
    chosen = adapter.server_password()
    with (
        _Server(port, chosen or _stored_password()) as server,
        _port_file(port).open("w") as claim,
    ):
        fcntl.flock(claim, fcntl.LOCK_EX)
        # In a flow run's process, the environment outranks the settings that it is handed.
        os.environ[adapter.CLIENT_PASSWORD] = server.password
        with _reporting_to(server):
            threading.Thread(target=server.exit_with_it, args=[on_death], daemon=True).start()
            yield Api(server.url, None if chosen else _password_file())


# Our own server

_temporary: ContextVar["_Server | None"] = ContextVar("temporary", default=None)


@contextmanager
def head_start() -> Iterator[None]:
    """Let the temporary server start, which takes seconds, while this process does its imports.

    Only Prefect can tell whether the user has a server. Ours touches nothing until it is called.
    """
    if _temporary.get() or os.environ.get(adapter.API_URL):
        yield
        return
    with _Server(0, _new_password()) as server:
        token = _temporary.set(server)
        try:
            yield
        finally:
            _temporary.reset(token)


class _Server(ExitStack):
    """The process of a server, which is temporary if `port` is 0. Making one does not wait."""

    def __init__(self, port: int, password: str) -> None:
        super().__init__()
        self.password = password
        self._log_file = adapter.configure() / "server.log"
        self._is_stopping = False
        with _listening(port) as listener, self._log_file.open("ab") as log:
            self._port = listener.getsockname()[1]
            origin = f"http://{LOOPBACK}:{self._port}"
            arguments = [str(listener.fileno()), "lasting" if port else "temporary"]
            self._process = Child(
                [sys.executable, "-P", "-m", adapter.__name__, *arguments],
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                env=os.environ | adapter.server_settings(origin, password, is_temporary=not port),
            )
        self.url = f"{origin}/api"
        self.callback(self.stop)

    def wait_until_ready(self) -> None:
        """The request waits in the socket's queue, and fails as soon as the server dies."""
        try:
            with closing(HTTPConnection(LOOPBACK, self._port, _START_S)) as connection:
                connection.request("GET", "/api/health")
                connection.getresponse()
        except (OSError, HTTPException) as error:
            raise HwpgtError(
                f"Prefect's server did not start ({error}). See {self._log_file}."
            ) from None

    def exit_with_it(self, on_death: Callable[[str], None]) -> None:
        """Exit if the server dies, so that a service manager starts both again at once."""
        status = self._process.wait()
        if not self._is_stopping:
            try:
                on_death(f"Prefect's server {describe_exit(status)}. See {self._log_file}.")
            finally:
                os._exit(HwpgtError.exit_status)

    def stop(self) -> None:
        self._is_stopping = True
        self._process.terminate()
        self._process.end(_STOP_S)


@contextmanager
def _reporting_to(server: _Server) -> Iterator[Api]:
    _bypass_proxies()
    with adapter.own_api(server.url, server.password):
        server.wait_until_ready()
        try:
            yield Api(server.url)
        finally:
            adapter.flush_logs_and_events(_STOP_S)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise HwpgtError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another "
            "`port`, or set PREFECT_API_URL to use a server that is already running."
        ) from None


def _bypass_proxies() -> None:
    """Prefect's clients obey the proxy variables, and no proxy can reach our loopback."""
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if bypassed != "*" and LOOPBACK not in bypassed.split(","):
        os.environ["no_proxy"] = ",".join(filter(None, (bypassed, LOOPBACK)))


# Its password


def _new_password() -> str:
    return f"hwpgt:{secrets.token_urlsafe()}"


def _password_file() -> Path:
    return adapter.configure() / "password"


def _stored_password() -> str:
    """Return the services' password, which the first of them makes up."""
    descriptor = os.open(_password_file(), os.O_RDWR | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "r+", encoding="utf-8-sig") as file:
        os.fchmod(descriptor, 0o600)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not (password := file.read().strip()):
            os.write(descriptor, (password := _new_password()).encode())
    return password


def _port_file(port: int) -> Path:
    """A service locks this file for as long as its server listens on the port."""
    return adapter.configure() / f"port-{port}.lock"


def _is_our_port(port: int) -> bool:
    with suppress(FileNotFoundError), _port_file(port).open() as claim:
        try:
            fcntl.flock(claim, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


# The user's server


def _users_url(service_port: int) -> str | None:
    """A profile may name hwpgt's own service, for the `prefect` command, even while it is down."""
    url = adapter.api_url()
    port = _local_port(url) if url and not os.environ.get(adapter.API_URL) else None
    if port and (port == service_port or _port_file(port).exists()):
        with suppress(HwpgtError), _listening(port):
            return None
    return url


def _local_port(url: str) -> int | None:
    return int(match[1]) if (match := _LOCAL_API.fullmatch(url)) else None


@contextmanager
def _users_api(url: str) -> Iterator[Api]:
    """The stored password goes only to a service of ours, never to whoever took its port."""
    with ExitStack() as stack:
        port = _local_port(url)
        if port and _is_our_port(port):
            _bypass_proxies()
            password = adapter.client_password() or adapter.server_password() or _stored_password()
            stack.enter_context(adapter.own_api(f"http://{LOOPBACK}:{port}/api", password))
        _check_usable(url)
        yield Api(without_passwords(url))


def without_passwords(text: str) -> str:
    """Take the user and password out of each URL in a text."""
    return re.sub(r"//[^/]*@", "//", text)


def _check_usable(url: str) -> None:
    """Make a real request, since the health check answers even without a password."""
    import httpx
    from prefect import get_client

    place = without_passwords(url)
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
            "URL ends in /api, or let hwpgt start its own: unset PREFECT_API_URL, or if your "
            "Prefect profile sets it, use PREFECT_PROFILE=ephemeral."
        ) from None
