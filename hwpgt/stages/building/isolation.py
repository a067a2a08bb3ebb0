"""Work in child processes, so that one document's crash, hang or greed stops only itself."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Protocol, TypeVar

import psutil
from loky import ProcessPoolExecutor, cpu_count

from hwpgt.errors import DocumentError, HwpgtError

Job = TypeVar("Job")
Result = TypeVar("Result")

_POLL_S = 0.25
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
        workers = workers or int(cpu_count())
        self._workers = [_Worker(limits) for _ in range(workers)]
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(workers)

    def __enter__(self) -> "LocalRunner":
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.cancelled.set()
        self._threads.shutdown()
        for worker in self._workers:
            worker.stop()

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        def on_idle_worker(job: Job) -> Result | DocumentError:
            worker = self._idle.get()
            try:
                return worker.run(work, job)
            finally:
                self._idle.put(worker)

        return self._threads.map(on_idle_worker, jobs)


class _Worker:
    def __init__(self, limits: Limits) -> None:
        self.cancelled = threading.Event()
        self._limits = limits
        self._pool: ProcessPoolExecutor | None = None
        self._pid = 0

    def run(self, work: Callable[[Job], Result], job: Job) -> Result | DocumentError:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                1, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
            )
            self._pid = self._pool.submit(os.getpid).result()
        try:
            future = self._pool.submit(_contained, work, job)
            deadline = time.monotonic() + self._limits.seconds
            while not wait([future], _POLL_S).done:
                if overrun := self._overrun(deadline):
                    self.stop(kill=True)
                    return overrun
            result: Result | DocumentError = future.result()
        except BrokenProcessPool:
            self.stop(kill=True)
            return DocumentError("crashed", "the process that was working on it died")
        return result

    def _overrun(self, deadline: float) -> DocumentError | None:
        seconds, memory_mb = self._limits.seconds, self._limits.memory_mb
        if self.cancelled.is_set():
            return DocumentError("cancelled", "the batch was stopped")
        if time.monotonic() > deadline:
            return DocumentError("timed_out", f"it took more than {seconds:g} s; see --time-limit")
        try:
            greedy = psutil.Process(self._pid).memory_info().rss > memory_mb * 2**20
        except psutil.NoSuchProcess:
            return None
        message = f"it needed more than {memory_mb} MB; see --memory-limit"
        return DocumentError("out_of_memory", message) if greedy else None

    def stop(self, kill: bool = False) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=kill)
            self._pool = None


def _follow(parent: int) -> None:
    """Leave Ctrl-C and stdout to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_S)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()


def _contained(work: Callable[[Job], Result], job: Job) -> Result | DocumentError:
    try:
        return work(job)
    except DocumentError as error:
        return error
    except (HwpgtError, OSError):
        # A missing font or a full disk is no fault of the document, and would fail the next too.
        raise
    except Exception as error:
        return DocumentError("internal_error", f"{type(error).__name__}: {error}")
