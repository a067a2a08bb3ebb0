"""`hwpgt serve`: the deployments of one file, served until a signal stops them."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

import httpx
from filelock import FileLock, Timeout
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Crashed

from hwpgt.errors import HwpgtError
from hwpgt.flows import PREFECT_HOME
from hwpgt.flows.config import Config
from hwpgt.flows.deployments import AnyFlow, manual_flow, nightly_flow, regression_flow
from hwpgt.flows.server import prefect_api


@dataclass(frozen=True, slots=True)
class Deployment:
    name: str
    flow: AnyFlow
    cron: str | None = None


def deployments(config: Config) -> list[Deployment]:
    found = []
    if nightly := config.nightly:
        found.append(Deployment("nightly", nightly_flow(config, nightly), nightly.cron))
    if regression := config.regression:
        found.append(Deployment("regression", regression_flow(config, regression), regression.cron))
    return [*found, Deployment("manual", manual_flow(config))]


def serve(config: Config, on_ready: Callable[[str], None]) -> None:
    """Call it in the file's folder. `on_ready` gets the API's URL."""
    with _only_service(config.name), prefect_api(config.port) as url:
        try:
            asyncio.run(_serve(config, lambda: on_ready(url)))
        except (httpx.HTTPError, RuntimeError, ExceptionGroup) as error:
            raise HwpgtError(f"Cannot use the Prefect server at {url}: {error}") from None


async def _serve(config: Config, on_ready: Callable[[], None]) -> None:
    # One run at a time, oldest first: each uses all the cores.
    runner = Runner(config.name, limit=1)
    ids = [
        await runner.aadd_flow(
            each.flow, each.name, schedules=[Cron(each.cron, config.timezone)] if each.cron else []
        )
        for each in deployments(config)
    ]
    await _close_abandoned_runs(ids)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, runner.handle_sigterm)
    on_ready()
    await runner.start()


async def _close_abandoned_runs(deployment_ids: list[UUID]) -> None:
    """A service that was killed left them running for ever."""
    at_work = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": deployment_ids},
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        }
    )
    async with get_client() as client:
        for run in await client.read_flow_runs(flow_run_filter=at_work):
            message = "The service was killed. The next run goes on with the work."
            await client.set_flow_run_state(run.id, Crashed(message=message), force=True)


@contextmanager
def _only_service(name: str) -> Iterator[None]:
    """Two would take each other's runs."""
    try:
        turn = FileLock(PREFECT_HOME / f"serve-{name}.lock").acquire(timeout=0)
    except Timeout:
        raise HwpgtError(
            f"A service named {name} is already running. Stop it, or give this one another "
            "`name` and `port`."
        ) from None
    with turn:
        yield
