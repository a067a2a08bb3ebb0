"""`hwpgt serve`: serving the deployments until a signal stops it.

Call `adapter.configure()` before importing this.
"""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

import httpx
from filelock import FileLock, Timeout
from prefect import State, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Crashed

from hwpgt.errors import HwpgtError
from hwpgt.flows import adapter
from hwpgt.flows.config import Config
from hwpgt.flows.deployments import Deployment, deployments, record_schedules, tell_of_run
from hwpgt.flows.notify import notice_about, say, tell_webhook
from hwpgt.flows.server import Api, served_api, without_passwords


def serve(config: Config, on_ready: Callable[[Api], None]) -> None:
    """Serve until stopped. Call it in the file's folder."""

    def on_death(reason: str) -> None:
        say("service", reason)
        tell_webhook(config, notice_about(config, "service", "crashed", reason))

    with _only_service(config.name), served_api(config.port, on_death) as api:
        record_schedules(config)
        try:
            asyncio.run(_serve(config, lambda: on_ready(api)))
        except (httpx.HTTPError, RuntimeError, ExceptionGroup) as error:
            reason = without_passwords(f"Cannot use the Prefect server at {api.url}: {error}")
            tell_webhook(config, notice_about(config, "service", "crashed", reason))
            raise HwpgtError(reason) from None


async def _serve(config: Config, on_ready: Callable[[], None]) -> None:
    # One run at a time, oldest first: each uses all the cores.
    runner = Runner(config.name, limit=1)
    for each in deployments(config):
        schedules = [Cron(each.cron, config.timezone)] if each.cron else []
        deployment_id = await runner.aadd_flow(each.flow, each.name, schedules=schedules)
        await _close_abandoned_runs(config, each, deployment_id)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, adapter.stop_handler(runner))
    on_ready()
    await runner.start()


async def _close_abandoned_runs(config: Config, each: Deployment, deployment_id: UUID) -> None:
    """Mark as crashed the runs that a killed service left running."""
    at_work = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment_id]},
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        }
    )
    async with get_client() as client:
        for run in await client.read_flow_runs(flow_run_filter=at_work):
            state: State[Any] = Crashed(
                message="The service was killed. The next run goes on with the work."
            )
            await client.set_flow_run_state(run.id, state, force=True)
            tell_of_run(config, each.name, run, state)


@contextmanager
def _only_service(name: str) -> Iterator[None]:
    """Refuse a second service of this name, since two would take each other's runs."""
    try:
        turn = FileLock(adapter.configure() / f"serve-{name}.lock").acquire(timeout=0)
    except Timeout:
        raise HwpgtError(
            f"A service named {name} is already running. Stop it, or give this one another "
            "`name` and `port`."
        ) from None
    with turn:
        yield
