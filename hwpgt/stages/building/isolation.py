"""Work in child processes, so that one document's crash, hang or greed stops only itself.

The standard pools cannot kill one task, and they import the caller's script again in each child.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from queue import Empty, SimpleQueue
from typing import Protocol, TypeVar

import psutil

from hwpgt.errors import DocumentError

Job = TypeVar("Job")
Result = TypeVar("Result")

_POLL_S = 0.1
_MB = 2**20
# Native libraries keep memory between documents, so a worker that has grown is replaced.
_RETIRE_AT_MB = 900
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


@dataclass(frozen=True, slots=True)
class Limits:
    """For one document."""

    seconds: float
    memory_mb: int


class Runner(Protocol):
    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        """Each job's result or failure, in order."""


class LocalRunner:
    """Starts its processes at first need; use it as a context manager."""

    def __init__(self, workers: int | None, limits: Limits) -> None:
        count = workers or _usable_cores()
        self._limits = limits
        self._cancelled = threading.Event()
        self._idle: SimpleQueue[_Child] = SimpleQueue()
        self._threads = ThreadPoolExecutor(count)

    def __enter__(self) -> "LocalRunner":
        return self

    def __exit__(self, *_: object) -> None:
        self._cancelled.set()
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().kill()

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        return self._threads.map(lambda job: self._run(work, job), jobs)

    def _run(self, work: Callable[[Job], Result], job: Job) -> Result | DocumentError:
        try:
            child = self._idle.get_nowait()
        except Empty:
            child = _Child()
        reusable = False
        try:
            child.pipe.send((work, job))
            deadline = time.monotonic() + self._limits.seconds
            while not child.pipe.poll(_POLL_S):
                if overrun := self._overrun(child, deadline):
                    return overrun
            outcome: Result | Exception = child.pipe.recv()
            reusable = child.memory_mb() < min(_RETIRE_AT_MB, self._limits.memory_mb)
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            return DocumentError("crashed", "the process that was working on it died")
        finally:
            if reusable:
                self._idle.put(child)
            else:
                child.kill()
        if isinstance(outcome, Exception) and not isinstance(outcome, DocumentError):
            raise outcome
        return outcome

    def _overrun(self, child: "_Child", deadline: float) -> DocumentError | None:
        seconds, memory_mb = self._limits.seconds, self._limits.memory_mb
        if self._cancelled.is_set():
            return DocumentError("cancelled", "the batch was stopped")
        if time.monotonic() > deadline:
            return DocumentError("timed_out", f"it took more than {seconds:g} s; see --time-limit")
        if child.memory_mb() > memory_mb:
            message = f"it needed more than {memory_mb} MB; see --memory-limit"
            return DocumentError("out_of_memory", message)
        return None


class _Child:
    def __init__(self) -> None:
        self.pipe, far_end = Pipe()
        with far_end:
            # In a group of its own it is spared Ctrl-C, and can be killed with its helpers.
            self._process = psutil.Popen(
                [sys.executable, "-P", "-m", "hwpgt.stages.building.worker", str(far_end.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                process_group=0,
                env=os.environ
                | _ONE_THREAD
                | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )

    def memory_mb(self) -> float:
        return float(self._process.memory_info().rss / _MB)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self.pipe.close()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
