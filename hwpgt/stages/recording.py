"""Recording each build, gate and flow run in its dataset's history, for `hwpgt status`."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from hwpgt.dataset.history import HISTORY, Entry, entry_file, held_open
from hwpgt.dataset.store import MANIFEST, Dataset
from hwpgt.errors import HwpgtError
from hwpgt.metrics.gate import Verdict
from hwpgt.report.terminal import (
    AlignSummary,
    BuildSummary,
    align_text,
    documents_text,
    headline,
    printable,
)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def note_build(entry: Entry, summary: BuildSummary) -> None:
    note(entry, f"{documents_text(summary)}.", summary.failed)


def note_align(entry: Entry, summary: AlignSummary) -> None:
    counts = align_text(summary).partition("\n")[0]
    note(entry, f"{counts}.", summary.failed)


def note_verdict(entry: Entry, verdict: Verdict) -> None:
    reasons = "; ".join(f"{rule} {event}" for rule, event in verdict.failed_rules.items())
    note(entry, f"{headline(verdict)}{': ' if reasons else ''}{reasons}.")
    if not verdict.accepted:
        entry.outcome = "rejected"


def note(entry: Entry, text: str, failed: Iterable[tuple[str, str]] | None = None) -> None:
    """Add to the entry's message, and to its failed files."""
    entry.message = "\n".join(map(printable, f"{entry.message} {text}".strip().split("\n")))
    if failed is not None:
        entry.failed = (entry.failed or {}) | {printable(p): printable(r) for p, r in failed}


def recorded(
    kind: str, note_result: Callable[[Entry, Any], None]
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Record each call of a stage, which must have an argument named `dataset`."""

    def decorate(stage: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(stage)
        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            dataset = signature(stage).bind(*arguments, **keywords).arguments["dataset"]
            with recording(Path(dataset), entry := Entry(kind)):
                note_result(entry, result := stage(*arguments, **keywords))
            return result

        return call

    return decorate


@contextmanager
def recording(root: Path, entry: Entry) -> Iterator[None]:
    """Record the block. Its outcome is `done`, unless it raises or gives the entry another."""
    with _stored(root.absolute(), entry):
        try:
            yield
        except (HwpgtError, OSError) as error:
            entry.outcome = "failed"
            note(entry, str(error))
            raise
        except BaseException as error:
            entry.outcome = "crashed" if isinstance(error, Exception) else "interrupted"
            note(entry, f"{type(error).__name__}: {error}".removesuffix(": "))
            raise
        if entry.outcome == "running":
            entry.outcome = "incomplete" if entry.failed else "done"


@contextmanager
def _stored(root: Path, entry: Entry) -> Iterator[None]:
    """Store the entry if the dataset may be written. The work never fails for want of a record."""
    stack = ExitStack()
    with _only_warning():
        if _is_ours_to_write(root):
            if not (root / HISTORY).exists() and not (root / MANIFEST).exists():
                stack.enter_context(_undone_unless_built(root, entry_file(root, entry)))
            stack.enter_context(held_open(root, entry))
    try:
        yield
    finally:
        with _only_warning():
            stack.close()


def _is_ours_to_write(root: Path) -> bool:
    try:
        Dataset(root).check_usable()
    except HwpgtError:
        return False
    nearest = next(filter(Path.exists, (root / HISTORY, root, *root.parents)))
    return os.access(nearest, os.W_OK)


@contextmanager
def _undone_unless_built(root: Path, file: Path) -> Iterator[None]:
    """A mistyped command must leave no folder behind."""
    made = [folder for folder in file.parents if not folder.exists()]
    yield
    if not (root / MANIFEST).exists():
        with suppress(OSError):
            file.unlink()
            for folder in made:
                folder.rmdir()


@contextmanager
def _only_warning() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        print(f"hwpgt: This cannot be recorded for `hwpgt status`: {error}", file=sys.stderr)
