"""Stored baselines: frozen copies of accepted runs."""

import shutil
from dataclasses import replace
from itertools import count

from hwpgt.dataset.runs.folder import REPORT, VERDICT, Run, all_runs
from hwpgt.dataset.runs.info import Track, now
from hwpgt.dataset.store import Dataset

FIRST_BASELINE_NAMES: dict[Track, str] = {"crops": "baseline", "pages": "baseline-pages"}


def stored_baseline(dataset: Dataset, track: Track) -> Run | None:
    """The track's most recently promoted baseline."""
    _finish_promotions(dataset)
    infos = ((run, run.info()) for run in all_runs(dataset))
    stored = {i.promoted_at: run for run, i in infos if i.promoted_at and i.track == track}
    return stored[max(stored)] if stored else None


def _finish_promotions(dataset: Dataset) -> None:
    """One that was killed between its two renames has left no baseline but its finished copy."""
    for ready in dataset.root.glob("runs/.*.ready"):
        baseline = Run(ready.with_name(ready.stem.removeprefix(".")))
        if not baseline.root.exists():
            with baseline.locked():
                ready.rename(baseline.root)


def promote(candidate: Run, baseline: Run) -> str | None:
    """Put a copy of `candidate` in the baseline's place.

    A run that was predicted under that name is not lost: its new name is returned.
    """
    summary = candidate.summary()
    info = replace(summary.info, promoted_from=candidate.name, promoted_at=now())
    copy, ready, outgoing = (
        Run(baseline.root.with_name(f".{baseline.name}.{end}")) for end in ("new", "ready", "old")
    )
    if ready.root.exists():
        shutil.rmtree(copy.root, ignore_errors=True)
        ready.root.rename(copy.root)
    for leftover in (copy, outgoing):
        shutil.rmtree(leftover.root, ignore_errors=True)
    shutil.copytree(candidate.root, copy.root, ignore=shutil.ignore_patterns(REPORT, VERDICT, ".*"))
    copy.write(info)
    copy.write(replace(summary, run=baseline.name, info=info))
    copy.root.rename(ready.root)
    kept = None
    if baseline.exists() and not baseline.info().promoted_from:
        kept = _move_aside(baseline).name
    elif baseline.root.exists():
        baseline.root.rename(outgoing.root)
    ready.root.rename(baseline.root)
    shutil.rmtree(outgoing.root, ignore_errors=True)
    return kept


def _move_aside(run: Run) -> Run:
    paths = (run.root.with_name(f"{run.name}.{number}") for number in count(1))
    moved = Run(run.root.rename(next(path for path in paths if not path.exists())))
    if moved.is_scored():
        moved.write(replace(moved.summary(), run=moved.name))
    return moved
