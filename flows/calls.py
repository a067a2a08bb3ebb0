"""Running any piece of work as a Prefect task or flow.

Prefect walks through a call's arguments, stores a flow's in its database, and sends a copy of the
calling flow and task along with each task for a cluster. The work holds models, long lists of
files and perhaps a secret, so it goes round all that in a context variable.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

Result = TypeVar("Result")

_work: ContextVar[Callable[[], Any]] = ContextVar("work")


def as_task(name: str, work: Callable[[], Result]) -> Result:
    # The dataset's own content hashes decide what is redone, so Prefect caches nothing.
    return _call(task(name=name, cache_policy=NO_CACHE, persist_result=False)(_task), work)


def as_flow(name: str, dataset: str, work: Callable[[], Result]) -> Result:
    return _call(flow(name=name, persist_result=False)(_flow), work, dataset)


def _call(wrapper: Callable[..., Any], work: Callable[[], Result], *shown: str) -> Result:
    results: list[Result] = []
    token = _work.set(lambda: results.append(work()))
    try:
        wrapper(*shown)
    finally:
        _work.reset(token)
    return results[0]


def _task() -> None:
    _work.get()()


def _flow(dataset: str) -> None:
    """Started by an hwpgt command."""
    _work.get()()
