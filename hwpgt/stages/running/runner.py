"""The seam between a stage and whatever does its jobs: local processes, or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol, TypeVar

from hwpgt.errors import DocumentError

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
