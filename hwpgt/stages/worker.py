"""A cluster worker's side: it does jobs in child processes, with the limits of a local run.

The children stay between batches, since starting one and loading a model takes seconds.
"""

import os
import pickle
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from hwpgt.errors import HwpgtError
from hwpgt.execution.pool import Job, Limits, LocalRunner, Result
from hwpgt.render.fonts import font_digests
from hwpgt.stages.build.settings import source_digest

# MERGED stages.running.demands
# What another machine must share with this one, for its work to be the same as ours.


Versions = tuple[tuple[str, str], ...]

# Not flows/ and cli/, which no job runs.
_WORKING_CODE = (
    "*.py",
    *(
        f"{name}/**/*.py"
        for name in (
            "bros",
            "dataset",
            "formats",
            "hwp",
            "metrics",
            "parsers",
            "render",
            "stages",
            "truth",
        )
    ),
)
_LIBRARIES = (
    "numpy",
    "opencv-contrib-python-headless",
    "pillow",
    "pymupdf-lite",
    "uharfbuzz",
    "weasyprint",
    "zlib-ng",
)


@dataclass(frozen=True, slots=True)
class Demands:
    software: Versions
    fonts: Versions
    """Empty for work that draws no text."""
    paths: tuple[str, ...]
    """Files that show whether it has the same folders mounted in the same places."""

    @classmethod
    def of_this_machine(cls, paths: tuple[str, ...], *, fonts: bool) -> "Demands":
        return cls(_software(), _fonts() if fonts else (), paths)


def if_met(demands: Demands, work: Callable[[Job], Result], job: Job) -> Result:
    check_met(demands)
    return work(job)


@cache
def check_met(demands: Demands) -> None:
    try:
        fault = _fault(demands)
    except HwpgtError as error:
        fault = str(error)
    if fault:
        raise HwpgtError(f"The worker on {socket.gethostname()} is refused: {fault}")


def _fault(demands: Demands) -> str | None:
    if names := _differing(demands.software, _software()):
        return f"its versions of these differ: {names}. Install the same on every machine."
    if demands.fonts and (names := _differing(demands.fonts, _fonts())):
        return f"its fonts differ: {names}. Install the same font packages on every machine."
    for path in demands.paths:
        if not os.access(path, os.R_OK):
            return (
                f"it cannot read {path}. Mount {Path(path).parent} at that same path on every "
                "machine."
            )
    return None


def _differing(ours: Versions, theirs: Versions) -> str:
    return ", ".join(sorted({name for name, _ in set(ours) ^ set(theirs)}))


def _software() -> Versions:
    code = ("hwpgt's code", source_digest(_WORKING_CODE))
    return (code, *((name, version(name)) for name in _LIBRARIES))


def _fonts() -> Versions:
    return tuple(font_digests().items())


# MERGED stages.running.hosting
# A cluster worker's side: it does jobs in child processes, with the limits of a local run.
#
# The children stay between batches, since starting one and loading a model takes seconds.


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
