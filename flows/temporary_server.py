"""Prefect's own short-lived server on loopback, for when no other is set."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.server.api.server import SubprocessASGIServer
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from hwpgt.errors import HwpgtError
from hwpgt.flows import PREFECT_HOME


@contextmanager
def prefect_api() -> Iterator[None]:
    if url := get_current_settings().api.url:
        _check_reachable(url)
        yield
        return
    server = SubprocessASGIServer()
    # Two first runs would otherwise both create the database.
    with FileLock(PREFECT_HOME / "start.lock"):
        server.start()
    try:
        with temporary_settings({PREFECT_API_URL: server.api_url}):
            try:
                yield
            finally:
                APILogWorker.drain_all()
                EventsWorker.drain_all()
    finally:
        server.stop()


def _check_reachable(url: str) -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise HwpgtError(
                f"the Prefect server at {url} does not answer ({error}). Start it, or unset "
                "PREFECT_API_URL to use a temporary one."
            )
