"""What runs on a cluster's worker.

It first checks that it has the driver's code, libraries, fonts and folders, so that its work will
be the same. Then it does jobs in child processes, with the limits of a local run. The children stay
between batches, since starting one and loading a model takes seconds.
"""

import hashlib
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

import hwpgt
from hwpgt.errors import HwpgtError
from hwpgt.execution.cards import Cards
from hwpgt.execution.pool import Job, Limits, LocalRunner, Result
from hwpgt.render.fonts import font_digests

_LIBRARIES = (
    "numpy",
    "opencv-contrib-python-headless",
    "pillow",
    "pymupdf-lite",
    "uharfbuzz",
    "weasyprint",
    "zlib-ng",
)
IDLE_S = 60
"""A driver that was killed releases nothing, so children with no work end after this."""

Versions = tuple[tuple[str, str], ...]


# Checking the worker


@dataclass(frozen=True, slots=True)
class Requirements:
    """What a worker must share with the driver."""

    software: Versions
    fonts: Versions
    """This is empty for work that draws no text."""
    paths: tuple[str, ...]
    """These files show whether the worker has the same folders mounted in the same places."""

    @classmethod
    def of_this_machine(cls, paths: tuple[str, ...], *, fonts: bool) -> "Requirements":
        return cls(_software(), _fonts() if fonts else (), paths)


def if_met(requirements: Requirements, work: Callable[[Job], Result], job: Job) -> Result:
    check_met(requirements)
    return work(job)


@cache
def check_met(requirements: Requirements) -> None:
    try:
        fault = _fault(requirements)
    except HwpgtError as error:
        fault = str(error)
    if fault:
        raise HwpgtError(f"The worker on {socket.gethostname()} is refused: {fault}")


def _fault(requirements: Requirements) -> str | None:
    if names := _differing(requirements.software, _software()):
        return f"its versions of these differ: {names}. Install the same on every machine."
    if requirements.fonts and (names := _differing(requirements.fonts, _fonts())):
        return f"its fonts differ: {names}. Install the same font packages on every machine."
    for path in requirements.paths:
        if not os.access(path, os.R_OK):
            return (
                f"it cannot read {path}. Mount {Path(path).parent} at that same path on every "
                "machine."
            )
    return None


def _differing(ours: Versions, theirs: Versions) -> str:
    return ", ".join(sorted({name for name, _ in set(ours) ^ set(theirs)}))


def _software() -> Versions:
    code = ("hwpgt's code", _package_digest())
    return (code, *((name, version(name)) for name in _LIBRARIES))


def _package_digest() -> str:
    """Hash every Python file of hwpgt, alike in a checkout, where flows/ is a link, and a wheel."""
    package = Path(hwpgt.__file__).parent
    files = sorted(
        Path(folder, name)
        for folder, _, names in os.walk(package, followlinks=True)
        for name in names
        if name.endswith(".py") and not name.startswith(".")
    )
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def _fonts() -> Versions:
    return tuple(font_digests().items())


# Doing batches


@dataclass(slots=True)
class _Session:
    """The child processes that work for one driver."""

    runner: LocalRunner
    batches: int = 0
    """This many are being done now."""
    idle: threading.Timer | None = None


_sessions: dict[str, _Session] = {}
_lock = threading.Lock()


def do_batch(session: str, batch: bytes) -> bytes:
    """Do a batch. It comes and goes as a pickle, which Dask and Prefect do not search through."""
    limits, folder, work, jobs = pickle.loads(batch)
    with _runner(session, limits, folder) as runner:
        # One at a time: the worker's threads set how many run at once.
        return pickle.dumps([result for job in jobs for result in runner.map(work, [job])])


def release(session: str, only_if_idle: bool = False) -> None:
    with _lock:
        state = _sessions.get(session)
        if not state or (only_if_idle and state.batches):
            return
        del _sessions[session]
    state.runner.close()


@contextmanager
def _runner(session: str, limits: Limits, folder: str) -> Iterator[LocalRunner]:
    with _lock:
        if session not in _sessions:
            here = folder if Path(folder).is_dir() else None
            _sessions[session] = _Session(LocalRunner(None, limits, here, Cards(session)))
        state = _sessions[session]
        state.batches += 1
    try:
        yield state.runner
    finally:
        with _lock:
            state.batches -= 1
            if state.idle:
                state.idle.cancel()
            state.idle = threading.Timer(IDLE_S, release, (session, True))
            state.idle.daemon = True
            state.idle.start()
