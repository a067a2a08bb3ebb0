"""The child process of `LocalRunner`: it does the jobs that come down its pipe."""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from typing import Protocol, Self, TypeVar

import psutil

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.processes import Child, describe_exit, usable_cores

# MERGED stages.running.runner
# The seam between a stage and whatever does its jobs: local processes, or a cluster.


Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Limits:
    """For one job."""

    seconds: float = 1800
    memory_mb: float = 4096
    retire_mb: float = 900
    """Native libraries keep memory between jobs, so a process that has grown is replaced."""


DOCUMENT_LIMITS = Limits()
NO_LIMITS = Limits(inf, inf, inf)
"""For a model, whose size is its own affair, and which is slow to load again."""


class Runner(Protocol):
    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        """Each job's result or failure, in order. All three must be picklable.

        A job may be done more than once. Any other HwpgtError, or an OSError, ends the batch.
        """


# MERGED stages.running.local
# Work in child processes, so that one job's crash, hang or greed stops only itself.
#
# The standard pools cannot kill one task, and they import the caller's script again in each child.


_POLL_S = 0.1
_MB = 2**20
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


class LocalRunner:
    """Starts its processes at first need, in `folder` if given. Close it, or use `with`."""

    def __init__(self, workers: int | None, limits: Limits, folder: str | None = None) -> None:
        self._limits = limits
        self._folder = folder
        self._closed = threading.Event()
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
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
        # A process can be killed from outside, or be left unsound by an earlier job.
        with suppress(ChildProcessError):
            return self._attempt(self._idle_or_new(), work, job)
        try:
            return self._attempt(_Worker(self._folder), work, job)
        except ChildProcessError as death:
            return DocumentError("crashed", f"the process that was working on it {death}")

    def _idle_or_new(self) -> "_Worker":
        try:
            return self._idle.get_nowait()
        except Empty:
            return _Worker(self._folder)

    def _attempt(
        self, worker: "_Worker", work: Callable[[Job], Result], job: Job
    ) -> Result | DocumentError:
        reusable = False
        try:
            worker.pipe.send((work, job))
            deadline = time.monotonic() + self._limits.seconds
            while not worker.pipe.poll(_POLL_S):
                if overrun := self._overrun(worker, deadline):
                    return overrun
            outcome: Result | Exception = worker.pipe.recv()
            reusable = worker.memory_mb() < min(self._limits.retire_mb, self._limits.memory_mb)
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            raise ChildProcessError(describe_exit(worker.end(grace_s=1))) from None
        finally:
            if reusable:
                self._idle.put(worker)
            else:
                worker.end()
        if isinstance(outcome, Exception) and not isinstance(outcome, DocumentError):
            raise outcome
        return outcome

    def _overrun(self, worker: "_Worker", deadline: float) -> DocumentError | None:
        seconds, memory_mb = self._limits.seconds, self._limits.memory_mb
        if self._closed.is_set():
            raise HwpgtError("the batch was stopped")
        if time.monotonic() > deadline:
            return DocumentError("timed_out", f"it took more than {seconds:g} s; see --time-limit")
        if worker.memory_mb() > memory_mb:
            message = f"it needed more than {memory_mb:g} MB; see --memory-limit"
            return DocumentError("out_of_memory", message)
        return None


class _Worker:
    def __init__(self, folder: str | None) -> None:
        self.pipe, far_end = Pipe()
        search_path = os.pathsep.join(filter(None, sys.path))
        with far_end:
            self._process = Child(
                [sys.executable, "-P", "-m", "hwpgt.execution.pool", str(far_end.fileno())],
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                cwd=folder,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
            )

    def memory_mb(self) -> float:
        return psutil.Process(self._process.pid).memory_info().rss / _MB

    def end(self, grace_s: float = 0) -> int:
        self._process.end(grace_s)
        self.pipe.close()
        return self._process.returncode


# MERGED stages.running.worker
# The child process of `LocalRunner`: it does the jobs that come down its pipe.


# Layout makes millions of small objects; the default of 700 costs a sixth of the time.
_OBJECTS_PER_COLLECTION = 50_000


def _outcome(work: Callable[[object], object], job: object) -> object:
    try:
        return work(job)
    except (HwpgtError, OSError) as error:
        # A missing font or a full disk is no fault of the document, and ends the build.
        return error
    except ImportError as error:
        return HwpgtError(f"{error}. `hwpgt doctor` says what to install.")
    except Exception as error:
        return DocumentError("internal_error", f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    pipe = Connection(int(sys.argv[1]))
    # A program that a job starts would otherwise hide this process's death.
    os.set_inheritable(pipe.fileno(), False)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_outcome(*pipe.recv()))
