"""What a run was asked to do: `run.json`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Literal

from hwpgt.dataset.shards import Row

Track = Literal["crops", "pages", "documents"]
WordSource = Literal["image", "truth"]
"""Where an extractor's words come from. Only words read from the image give headline scores."""

TRAINING_RECORD = "trained_on.json"
"""In a run, and in its extractions: the documents that the weights learnt from."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def names(given: Sequence[str]) -> tuple[str, ...]:
    """A string is one name, not its letters."""
    return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True, slots=True)
class Selection:
    """The part of a dataset that a run covers. An empty filter lets everything through."""

    origins: Sequence[str] = ()
    splits: Sequence[str] = ()
    variants: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, names(getattr(self, field.name)))

    def filters(self) -> dict[str, Sequence[str]]:
        """The values that are let through, by the name of each filtered column."""
        columns = {"origin": self.origins, "split": self.splits, "variant": self.variants}
        return {column: values for column, values in columns.items() if values}

    def holds(self, row: Row) -> bool:
        return all(row[column] in values for column, values in self.filters().items())

    def __str__(self) -> str:
        return "; ".join(f"{name} {', '.join(values)}" for name, values in self.filters().items())


EVERYTHING = Selection()


@dataclass(frozen=True, slots=True, kw_only=True)
class RunInfo:
    parser: str
    """The parser's signature."""
    track: Track
    selection: Selection
    created: str
    finished: bool = False
    reused_answers: int = 0
    unknown_ids: int = 0
    """Lines of a predictions file that name no image of the run."""
    images: int | None = None
    """How many answers a finished run ought to hold. None in a run from 0.3.0 or before."""
    include_trained: bool = False
    """Whether the documents that the weights learnt from are scored too."""
    all_kinds: bool = True
    """Whether the crops of layout tables and diagrams are parsed too."""
    promoted_from: str | None = None
    """It is set in a stored baseline, which nothing but a promotion replaces."""
    promoted_at: str | None = None
    promoted_as: str | None = None
    """The name that it was stored under, which tells it from a copy of its folder."""
    may_be_default: bool = True
    """False in a stored baseline that did not pass the default one when it was promoted."""
