"""A cluster worker's side: it does jobs in child processes, with the limits of a local run.

The children stay between batches, since starting one and loading a model takes seconds.
"""

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hwpgt.stages.running.local import LocalRunner
from hwpgt.stages.running.runner import Limits

IDLE_S = 60
"""A driver that was killed releases nothing, so children with no work end after this."""


@dataclass(slots=True)
class _Host:
    runner: LocalRunner
    batches: int = 0
    """At work now."""
    idle: threading.Timer | None = None


_hosts: dict[str, _Host] = {}
_lock = threading.Lock()


def do_batch(session: str, batch: bytes) -> bytes:
    """Pickles go in and out, which Dask and Prefect pass on without searching them."""
    limits, folder, work, jobs = pickle.loads(batch)
    with _runner(session, limits, folder) as runner:
        # One at a time: the worker's threads set how many run at once.
        return pickle.dumps([result for job in jobs for result in runner.map(work, [job])])


def release(session: str, only_if_idle: bool = False) -> None:
    with _lock:
        host = _hosts.get(session)
        if not host or (only_if_idle and host.batches):
            return
        del _hosts[session]
    host.runner.close()


@contextmanager
def _runner(session: str, limits: Limits, folder: str) -> Iterator[LocalRunner]:
    with _lock:
        if session not in _hosts:
            here = folder if Path(folder).is_dir() else None
            _hosts[session] = _Host(LocalRunner(None, limits, here))
        host = _hosts[session]
        host.batches += 1
    try:
        yield host.runner
    finally:
        with _lock:
            host.batches -= 1
            if host.idle:
                host.idle.cancel()
            host.idle = threading.Timer(IDLE_S, release, (session, True))
            host.idle.daemon = True
            host.idle.start()
