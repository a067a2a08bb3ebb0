"""A Runner whose jobs go to a Dask cluster, in batches that are Prefect tasks."""

import asyncio
import os
import pickle
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakSet

import distributed
from distributed.comm.core import CommClosedError
from prefect.settings import get_current_settings
from prefect_dask.task_runners import DaskTaskRunner

from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.pool import Job, Limits, Result
from hwpgt.flows.adapter import uncached_task
from hwpgt.flows.worker import Requirements, check_met, do_batch, if_met, release

CONNECT_S = 30
NO_WORKER_S = 600
_LOOK_S = 5
_MOST_JOBS_IN_BATCH = 8
_BATCHES_PER_THREAD = 8
"""Where the jobs allow, each thread gets at least this many, so that all finish together."""
_AHEAD_PER_THREAD = 64
"""Results are taken in order, so this many batches keep a thread busy while one is slow."""


@contextmanager
def cluster_runner(
    address: str,
    dataset: Dataset,
    limits: Limits,
    *,
    fonts: bool = False,
    files: Sequence[str] = (),
) -> Iterator["ClusterRunner"]:
    """Connect, and refuse a worker that differs from this machine or cannot see these files."""
    with ExitStack() as stack:
        dask = stack.enter_context(
            DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_S})
        )
        try:
            client = dask.client
        except (OSError, ValueError) as error:
            raise HwpgtError(f"No Dask scheduler answers at {address}: {error}") from None
        session = uuid.uuid4().hex
        # A worker with a folder of its own at this path would write rows that nobody finds.
        marker = dataset.root.absolute() / f".cluster-{session}"
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
        stack.callback(marker.unlink, missing_ok=True)
        requirements = Requirements.of_this_machine((str(marker), *files), fonts=fonts)
        runner = ClusterRunner(client, session, limits, requirements)
        with _explained():
            _stop_usage_reports(client)
            stack.callback(runner.release)
            runner.check_workers()
        yield runner


class ClusterRunner:
    def __init__(
        self, client: distributed.Client, session: str, limits: Limits, requirements: Requirements
    ) -> None:
        self._client = client
        self._session, self._limits, self._requirements = session, limits, requirements
        self._submitted: WeakSet[distributed.Future[bytes]] = WeakSet()
        api_url = get_current_settings().api.url or ""
        self._as_tasks = workers_reach(api_url, client.scheduler_info()["address"])

    def check_workers(self) -> None:
        """Check every worker now. One that joins later is checked with its first job."""
        batch = self._packed(check_met, [self._requirements])
        replies = self._client.run(
            asyncio.to_thread, do_batch, self._session, batch, on_error="return"
        )
        for worker, reply in replies.items():
            if isinstance(reply, HwpgtError):
                raise HwpgtError(f"{worker}: {reply}")
            if isinstance(reply, ImportError):
                raise reply

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        name = getattr(work, "func", work).__name__.strip("_")
        checked = partial(if_met, self._requirements, work)
        pending: deque[distributed.Future[bytes]] = deque()
        start = 0
        with _explained():
            while pending or start < len(jobs):
                threads = max(1, sum(self._client.nthreads().values()))
                size = min(_MOST_JOBS_IN_BATCH, len(jobs) // (threads * _BATCHES_PER_THREAD) or 1)
                while start < len(jobs) and len(pending) < threads * _AHEAD_PER_THREAD:
                    batch = self._packed(checked, jobs[start : start + size])
                    pending.append(self._submit(name, batch, priority=-start))
                    start += size
                yield from self._results(pending.popleft())

    def release(self) -> None:
        with suppress(OSError, RuntimeError):
            self._client.cancel(list(self._submitted))
            self._client.run(release, self._session, on_error="ignore")

    def _packed(self, work: Callable[[Job], Any], jobs: Sequence[Job]) -> bytes:
        return pickle.dumps((self._limits, str(Path.cwd()), work, jobs))

    def _submit(self, name: str, batch: bytes, priority: int) -> "distributed.Future[bytes]":
        work = uncached_task(name, do_batch) if self._as_tasks else do_batch
        future: distributed.Future[bytes] = self._client.submit(
            work, self._session, batch, pure=False, priority=priority
        )
        self._submitted.add(future)
        return future

    def _results(self, future: "distributed.Future[bytes]") -> list[Any]:
        alone_since = None
        while not _is_done_soon(future):
            if self._client.nthreads():
                alone_since = None
            elif alone_since is None:
                alone_since = time.monotonic()
                print("Waiting for a worker to join the cluster", file=sys.stderr)
            elif time.monotonic() - alone_since > NO_WORKER_S:
                raise HwpgtError(f"The cluster has had no worker for {NO_WORKER_S} s.")
        return list(pickle.loads(future.result()))


def _is_done_soon(future: "distributed.Future[bytes]") -> bool:
    with suppress(TimeoutError):
        future.exception(_LOOK_S)
    return bool(future.done())


def _stop_usage_reports(client: distributed.Client) -> None:
    """Turn usage reports off on the scheduler and the workers, before they import Prefect."""

    # Defined here so that they are pickled whole, and reach a machine that lacks hwpgt.
    def stop() -> None:
        os.environ["DO_NOT_TRACK"] = "1"

    class NoUsageReports(distributed.WorkerPlugin):
        idempotent = True

        def setup(self, worker: distributed.Worker) -> None:
            stop()

    client.run_on_scheduler(stop)
    client.register_plugin(NoUsageReports(), "hwpgt-no-usage-reports")


def workers_reach(api_url: str, scheduler_address: str) -> bool:
    """A Prefect task must report to the API. Where it cannot, a batch is a plain Dask task."""

    def is_loopback(url: str) -> bool:
        host = urlsplit(url).hostname or ""
        return host in ("localhost", "::1") or host.startswith("127.")

    return is_loopback(scheduler_address) or not is_loopback(api_url)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise HwpgtError(
            "Several workers died on one batch. Check their memory, and run again to go on."
        ) from None
    except (CancelledError, CommClosedError) as error:
        raise HwpgtError(f"The cluster was lost ({error}). Run again to go on.") from None
    except ImportError as error:
        raise HwpgtError(
            f"The scheduler and every worker need this hwpgt, with its cluster extra: {error}."
        ) from None
