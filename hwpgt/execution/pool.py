"""Supervised worker processes, so that one job's crash, hang or greed for memory stops only itself.

A `Worker` is one process, which does one job at a time and is killed if the job passes its limits.
A Python plug-in has one to itself, and a `LocalRunner` shares a build's jobs among several. A
`StagePool` is the one that the later stages share, and whose workers keep their models.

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
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import inf
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import Empty, LifoQueue
from typing import Any, Protocol, Self, TypeVar

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.cards import Cards, share
from hwpgt.execution.host import default_workers
from hwpgt.execution.isolation import describe
from hwpgt.execution.processes import describe_exit, python_child

WORTH_WORKERS_S = 3
"""Less work than this, in CPU seconds, is done sooner without starting a worker."""
_JOBS_AHEAD_PER_WORKER = 8
_POLL_S = 0.1
_EXIT_GRACE_S = 2
_BYTES_PER_MB = 2**20
# Layout makes millions of small objects; the default of 700 costs a sixth of the time.
_OBJECTS_PER_COLLECTION = 50_000
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# Or glibc hands each image's memory back to the kernel, which must clear it again for the next.
_KEEP_FREED = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}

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
            self._process = python_child(serve, far_end.fileno(), search_path, **options)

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
            if self._is_over(min(limits.retire_mb, limits.memory_mb)):
                self.end()
        except (EOFError, ConnectionError):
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
            if self._is_over(limits.memory_mb):
                raise MemoryLimitError

    def _is_over(self, memory_mb: float) -> bool:
        if memory_mb == inf:
            return False
        # A bare GPU host lacks it, and sets no limits.
        import psutil

        try:
            return psutil.Process(self._process.pid).memory_info().rss > memory_mb * _BYTES_PER_MB
        except psutil.NoSuchProcess:
            raise EOFError from None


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

    def __init__(
        self,
        workers: int | None,
        limits: Limits,
        folder: str | None = None,
        cards: Cards | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise HwpgtError(f"There must be at least one worker, not {workers}.")
        self.size = workers or default_workers()
        self.has_started = False
        self.cards = cards or Cards()
        self._limits = limits
        self._folder = folder
        self._closed = threading.Event()
        # The last to have worked is the likeliest to have loaded what the next job needs.
        self._idle: LifoQueue[Worker] = LifoQueue()
        self._threads = ThreadPoolExecutor(self.size)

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
        self.has_started = True
        # An empty entry would let it import from whatever folder it works in.
        search_path = filter(None, sys.path)
        env = {**(_KEEP_FREED if self._limits == NO_LIMITS else {}), **os.environ, **_ONE_THREAD}
        return Worker(search_path, stdout=subprocess.DEVNULL, cwd=self._folder, env=env)

    def _attempt(
        self, worker: Worker, work: Callable[[Job], Result], job: Job
    ) -> Result | DocumentError:
        in_pool = partial(_work_in_pool, self.cards, work)
        outcome = worker.call(in_pool, job, self._limits, self._closed)
        if not worker.has_ended:
            self._idle.put(worker)
        return _unless_fatal(outcome)


class StagePool(LocalRunner):
    """The pool for the stages after a build. Several may share one, which saves starting workers.

    It sets no limits. Its results may be large, so it keeps only a few jobs ahead of their reader.
    """

    def __init__(self, workers: int | None = None, cards: Cards | None = None) -> None:
        super().__init__(workers, NO_LIMITS, cards=cards)

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        submitted = (self._threads.submit(self._run, work, job) for job in jobs)
        ahead = deque(islice(submitted, _JOBS_AHEAD_PER_WORKER * self.size))
        while ahead:
            ahead.extend(islice(submitted, 1))
            yield ahead.popleft().result()


class InProcess:
    """A Runner that does each job in this process, when its result is asked for."""

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[Result | DocumentError]:
        return (_unless_fatal(_outcome(work, job)) for job in jobs)


def stage_runner(runner: Runner | None, workers: int | None) -> AbstractContextManager[Runner]:
    """Use the caller's runner, or else a pool of this stage's own."""
    return nullcontext(runner) if runner else StagePool(workers)


def is_worth_using(runner: Runner, cpu_s: float) -> bool:
    """A cluster always is, and so is a pool whose workers are already running."""
    return not isinstance(runner, StagePool) or runner.has_started or cpu_s > WORTH_WORKERS_S


def runner_for(runner: Runner, cpu_s: float) -> Runner:
    """Return the runner for work of about so many CPU seconds."""
    return runner if is_worth_using(runner, cpu_s) else InProcess()


def _unless_fatal(outcome: Result | Exception) -> Result | DocumentError:
    if isinstance(outcome, Exception) and not isinstance(outcome, DocumentError):
        raise outcome
    return outcome


def _work_in_pool(cards: Cards, work: Callable[[Job], Result], job: Job) -> Result | Exception:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    share(cards)
    return _outcome(work, job)


def _outcome(work: Callable[[Job], Result], job: Job) -> Result | Exception:
    """Do a job, and return any error in a form that can be sent back from a worker."""
    try:
        return work(job)
    except (HwpgtError, OSError) as error:
        # A missing font or a full disk is no fault of the document, and ends the build.
        return error
    except ImportError as error:
        return HwpgtError(f"{error}. `hwpgt doctor` says what to install.")
    except Exception as error:
        return DocumentError("internal_error", describe(error))
