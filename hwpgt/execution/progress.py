"""Progress on stderr, shown only on a terminal."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    yield from tqdm(items, desc=label, total=total, disable=None, leave=False)
