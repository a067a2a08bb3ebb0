"""`hwpgt align`: label scans and photos of the pages that a dataset has.

`update` decides which scans are due by the `ledger`, and commits their rows. Workers look each
scan up in the `page_index`, verify it against one of the `sources`, and stage its `rows`. The
work on pixels is in `hwpgt.scans`.
"""

import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hwpgt.dataset.repair import changing
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.execution.pool import DOCUMENT_LIMITS, LocalRunner, Runner
from hwpgt.paths import Paths, on_disk, path_list
from hwpgt.stages.align.ledger import Ledger, Scan
from hwpgt.stages.recording import note_align, recorded

_FAILURES_NAMED = 10


class Problem(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class AlignSummary:
    """All of it is about the scans that were given."""

    dataset: str
    pages: int
    aligned: int
    """The pages that this run found in the dataset."""
    unchanged: int
    """The pages that an earlier run found."""
    labelled: int
    """The tables of both that have a label."""
    rejected: dict[str, int]
    """The other tables, by reason."""
    unmatched: list[Problem]
    failed: list[Problem]
    damage: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        problems = {"unmatched": self.unmatched, "failed": self.failed}
        return asdict(self) | {name: [p._asdict() for p in each] for name, each in problems.items()}


@recorded("align", note_align)
def align(
    scans: Paths,
    dataset: str | Path,
    *,
    workers: int | None = None,
    runner: Runner | None = None,
    force: bool = False,
    must_read: bool = True,
) -> AlignSummary:
    """Add the scans, faxes and photos in these files and folders as rows of origin `scanned`.

    A rerun does only what has changed, unless `force`. With `must_read`, one scan at least must
    be readable.
    """
    from hwpgt.stages.align.update import Update
    from hwpgt.stages.parse.sources import scans_for

    files = scans_for(dataset, scans)
    Dataset(Path(dataset)).check_exists()
    if not files:
        return AlignSummary(str(dataset), 0, 0, 0, 0, {}, [], [])
    with changing(dataset) as (store, damage), _runner(runner, workers) as runner:
        update = Update(store, runner)
        given = update.run(files, force)
    if must_read and not any(scan.status != "failed" for scan in given):
        lines = [f"\n  {s.name}: {s.reason}" for s in given[:_FAILURES_NAMED]]
        raise HwpgtError(f"none of the scans could be read{''.join(lines)}")
    _warn_of(update.lapsed)
    return _summary(store, given, update.done, damage)


def scans_in(folders: Paths) -> list[Path]:
    """List the scans in folders that may have none, as an inbox may."""
    from hwpgt.stages.parse.sources import files_in

    paths = (Path(on_disk(folder)) for folder in path_list(folders))
    return [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]


def refresh(store: Dataset, runner: Runner | None = None, *, pruned: Collection[str] = ()) -> None:
    """Bring the scanned rows up to date with the others. Call it within `changing`.

    `pruned` has the SHA-256 of each document whose scans' copies are to go.
    """
    if Ledger(store).is_used:
        from hwpgt.stages.align.update import Update

        with _runner(runner, None) as runner:
            update = Update(store, runner)
            update.run([], pruned=pruned)
        _warn_of(update.lapsed)


def built_pages_among(store: Dataset, files: Sequence[Path]) -> list[Scan]:
    """Align the files, and return their pages that show a built one. Call it within `changing`."""
    from hwpgt.stages.align.sources import sources_of
    from hwpgt.stages.align.update import Update

    if not (files and sources_of(store)):
        return []
    with _runner(None, None) as runner:
        update = Update(store, runner)
        given = update.run(files)
    _warn_of(update.lapsed)
    return [scan for scan in given if scan.sha256]


@contextmanager
def _runner(runner: Runner | None, workers: int | None) -> Iterator[Runner]:
    if runner:
        yield runner
    else:
        with LocalRunner(workers, DOCUMENT_LIMITS) as own:
            yield own


def _warn_of(lapsed: list[Scan]) -> None:
    for scan in lapsed:
        why = scan.reason or ", ".join(dict.fromkeys(scan.reasons))
        print(f"The scan {scan.name} has lost labels: {why}", file=sys.stderr)


def _summary(store: Dataset, given: list[Scan], done: set[str], damage: list[str]) -> AlignSummary:
    def problems(status: str) -> list[Problem]:
        return [Problem(scan.name, scan.reason or "") for scan in given if scan.status == status]

    found = [scan for scan in given if scan.status == "aligned"]
    aligned = sum(scan.scan_id in done for scan in found)
    return AlignSummary(
        str(store.root),
        len(given),
        aligned,
        len(found) - aligned,
        sum(len(scan.table_ids) for scan in found),
        dict(Counter(reason for scan in found for reason in scan.reasons).most_common()),
        problems("unmatched"),
        problems("failed"),
        damage,
    )
