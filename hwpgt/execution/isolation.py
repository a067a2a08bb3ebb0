"""Keeping a failure to the item that caused it.

Work is tried a batch at a time. If a batch fails, each of its items is tried alone, and only those
that fail again become misses. A fault that every item would meet, such as a broken GPU or a missing
library, says nothing about the parser, so it stops the run instead.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from hwpgt.errors import HwpgtError

_CUDA_FAULT = re.compile(
    r"CUDA (?:error|failure|out of memory|driver error|driver initialization|unknown error)"
    r"|cuDNN error|\b(?:CUBLAS|CUDNN|CUSOLVER|CUSPARSE)_STATUS_|\bCUDA_ERROR_"
    r"|no kernel image is available|unable to find an engine to execute"
    r"|Found no NVIDIA driver|No CUDA GPUs are available|not compiled with CUDA",
    re.IGNORECASE,
)
CAUSE_KEPT_CHARS = 300

Item = TypeVar("Item")
Batch = TypeVar("Batch")
Result = TypeVar("Result")


def isolate(
    work: Callable[[Sequence[Item]], list[Result]],
    items: Sequence[Item],
    miss: Callable[[str], Result],
) -> list[Result]:
    """Return `work(items)`, with `miss(reason)` in the place of each item that makes it raise.

    An HwpgtError is a fault of the set-up, and is passed on.
    """

    def attempt(batch: Sequence[Item]) -> list[Result] | BaseException:
        try:
            return work(batch)
        except HwpgtError:
            raise
        except (Exception, SystemExit) as error:
            if len(batch) == 1:
                stop_on_set_up_fault(error)
            # The traceback would keep the batch's tensors in memory while its items are tried.
            return error.with_traceback(None)

    [results] = isolate_batches(
        lambda batches: map(attempt, batches),
        [items],
        lambda batch: [[item] for item in batch],
        lambda _, error: miss(describe(error)),
    )
    return results


def isolate_batches(
    attempt: Callable[[Sequence[Batch]], Iterable[list[Result] | BaseException]],
    batches: Sequence[Batch],
    split: Callable[[Batch], Sequence[Batch]],
    miss: Callable[[Batch, BaseException], Result],
) -> Iterator[list[Result]]:
    """Yield the results of each batch, for work that reports a failure instead of raising it.

    `attempt` gives each batch's results or its error, as a `Runner` does. `split` cuts a batch
    into batches of one item, and `miss` makes the result for such a batch that fails.
    """
    for batch, outcome in zip(batches, attempt(batches), strict=True):
        if not isinstance(outcome, BaseException):
            yield outcome
        elif len(singles := split(batch)) == 1:
            yield [miss(batch, outcome)]
        else:
            yield [each for one in isolate_batches(attempt, singles, split, miss) for each in one]


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Make any failure in the block a fault of the set-up, and none of the images that wait."""
    try:
        yield
    except HwpgtError:
        raise
    except Exception as error:
        raise HwpgtError(f"Cannot load {model}: {describe(error)}") from error


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def stop_on_cuda_fault(fault: BaseException | str) -> None:
    """Raise HwpgtError if an exception, or what a failed program printed, tells of a GPU's fault.

    Such a fault says nothing about the parser, and most leave CUDA unusable for the process.
    It is known by its text, since torch raises several types and need not be imported here.
    """
    for line in str(fault).splitlines():
        if _CUDA_FAULT.search(line):
            raise HwpgtError(
                f"The GPU failed, which is no miss of the parser: {line[:CAUSE_KEPT_CHARS]}\n"
                "Repeat the command to go on, or run on the CPU (--device cpu)."
            )
    if isinstance(fault, BaseException) and fault.__cause__ not in (None, fault):
        stop_on_cuda_fault(fault.__cause__ or "")


def stop_on_set_up_fault(error: BaseException) -> None:
    """Raise HwpgtError unless the error may be the fault of the one image that was at work."""
    stop_on_cuda_fault(error)
    if isinstance(error, ImportError):
        raise HwpgtError(f"The parser cannot import what it needs: {error}") from error
