"""Supervised worker processes, so that one job's crash, hang or greed for memory stops only itself.

A `Worker` is one process, which does one job at a time and is killed if the job passes its limits.
A Python plug-in has one to itself, and a `LocalRunner` shares a build's jobs among several.

No library pool will do. concurrent.futures and loky cannot kill one task: a dead worker breaks the
whole pool. pebble can, but it has no memory limit, and it starts its workers with multiprocessing,
which either forks our threads or runs the user's script again, and which leaves a hung worker
behind when the parent is killed.
"""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from typing import Any, Protocol, Self, TypeVar

import psutil

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.isolation import describe
from hwpgt.execution.processes import Child, describe_exit, usable_cores

_POLL_S = 0.1
_EXIT_GRACE_S = 2
_BYTES_PER_MB = 2**20
# Layout makes millions of small objects; the default of 700 costs a sixth of the time.
_OBJECTS_PER_COLLECTION = 50_000
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Limits:
    """The time and the memory that one job may take."""

    seconds: float = 1800
    memory_mb: float = 4096
    retire_mb: float = 900
    """Native libraries keep memory between jobs, so a process that has grown is replaced."""


DOCUMENT_LIMITS = Limits()
NO_LIMITS = Limits(inf, inf, inf)
"""These suit a model, which may be of any size and is slow to load again."""


class Runner(Protocol):
    """Whatever does a stage's jobs: local processes, or a cluster."""

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        """Yield each job's result or failure, in order. Work, jobs and results must be picklable.

        A job may be done more than once. Any other HwpgtError, or an OSError, ends the batch.
        """


# One worker


class WorkerLostError(Exception):
    """A worker's process died or was killed, and its job has no result."""


class WorkerDiedError(WorkerLostError):
    """The process ended by itself or from outside. The message says how."""


class TimeLimitError(WorkerLostError):
    pass


class MemoryLimitError(WorkerLostError):
    pass


class Worker:
    """A Python process that imports from `search_path`. The options are those of Popen."""

    def __init__(self, search_path: Iterable[str], **options: Any) -> None:
        self._pipe, far_end = Pipe()
        with far_end:
            program = (
                f"import sys; sys.path[:] = {[*map(str, search_path)]!r}\n"
                f"from {__name__} import serve; serve({far_end.fileno()})"
            )
            self._process = Child(
                [sys.executable, "-u", "-c", program], pass_fds=[far_end.fileno()], **options
            )

    @property
    def has_ended(self) -> bool:
        return self._pipe.closed

    def call(
        self,
        work: Callable[[Job], Result],
        job: Job,
        limits: Limits,
        cancelled: threading.Event | None = None,
    ) -> Result:
        """Return `work(job)` from the process, or raise WorkerLostError.

        `work` must catch its own exceptions, since one that escapes ends the process.
        """
        try:
            self._pipe.send((work, job))
            self._wait(limits, cancelled)
            result: Result = self._pipe.recv()
            if self._memory_mb() >= min(limits.retire_mb, limits.memory_mb):
                self.end()
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            self.end(_EXIT_GRACE_S)
            raise WorkerDiedError(describe_exit(self._process.returncode)) from None
        except BaseException:
            self.end()
            raise
        return result

    def end(self, grace_s: float = 0) -> None:
        """Give the process `grace_s` to exit by itself, then kill it and all that it started."""
        self._pipe.close()
        self._process.end(grace_s)

    def _wait(self, limits: Limits, cancelled: threading.Event | None) -> None:
        deadline = time.monotonic() + limits.seconds
        while not self._pipe.poll(min(_POLL_S, limits.seconds)):
            if cancelled and cancelled.is_set():
                raise HwpgtError("the batch was stopped")
            if time.monotonic() > deadline:
                raise TimeLimitError
            if self._memory_mb() > limits.memory_mb:
                raise MemoryLimitError

    def _memory_mb(self) -> float:
        return psutil.Process(self._process.pid).memory_info().rss / _BYTES_PER_MB


def serve(descriptor: int) -> None:
    """Do the jobs that come down a pipe until it closes. This is all that a worker runs."""
    # A program that a job starts would otherwise hide this process's death.
    os.set_inheritable(descriptor, False)
    with Connection(descriptor) as pipe, suppress(EOFError, ConnectionError):
        while True:
            work, job = pipe.recv()
            pipe.send(work(job))


# The pool


class LocalRunner:
    """A pool that starts its workers at first need, in `folder` if given. Close it after use."""

    def __init__(self, workers: int | None, limits: Limits, folder: str | None = None) -> None:
        self._limits = limits
        self._folder = folder
        self._closed = threading.Event()
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        self._threads = ThreadPoolExecutor(workers or usable_cores())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().end()

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        return self._threads.map(lambda job: self._run(work, job), jobs)

    def _run(self, work: Callable[[Job], Result], job: Job) -> Result | DocumentError:
        try:
            # A process can be killed from outside, or be left unsound by an earlier job.
            with suppress(WorkerDiedError):
                return self._attempt(self._idle_or_new(), work, job)
            return self._attempt(self._new_worker(), work, job)
        except WorkerDiedError as death:
            return DocumentError("crashed", f"the process that was working on it {death}")
        except TimeLimitError:
            message = f"it took more than {self._limits.seconds:g} s; see --time-limit"
            return DocumentError("timed_out", message)
        except MemoryLimitError:
            message = f"it needed more than {self._limits.memory_mb:g} MB; see --memory-limit"
            return DocumentError("out_of_memory", message)

    def _idle_or_new(self) -> Worker:
        try:
            return self._idle.get_nowait()
        except Empty:
            return self._new_worker()

    def _new_worker(self) -> Worker:
        # An empty entry would let it import from whatever folder it works in.
        search_path = filter(None, sys.path)
        env = os.environ | _ONE_THREAD
        return Worker(search_path, stdout=subprocess.DEVNULL, cwd=self._folder, env=env)

    def _attempt(
        self, worker: Worker, work: Callable[[Job], Result], job: Job
    ) -> Result | DocumentError:
        outcome = worker.call(partial(_outcome, work), job, self._limits, self._closed)
        if not worker.has_ended:
            self._idle.put(worker)
        if isinstance(outcome, Exception) and not isinstance(outcome, DocumentError):
            raise outcome
        return outcome


def _outcome(work: Callable[[Job], Result], job: Job) -> Result | Exception:
    """Do a job in a worker, and return any error in a form that can be sent back."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        return work(job)
    except (HwpgtError, OSError) as error:
        # A missing font or a full disk is no fault of the document, and ends the build.
        return error
    except ImportError as error:
        return HwpgtError(f"{error}. `hwpgt doctor` says what to install.")
    except Exception as error:
        return DocumentError("internal_error", describe(error))
