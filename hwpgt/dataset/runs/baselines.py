"""Stored baselines are copies of accepted runs that keep their own images and labels."""

import shutil
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from hwpgt.dataset.runs.answers import Answers, ImageKey
from hwpgt.dataset.runs.digests import CHANGED, Digests
from hwpgt.dataset.runs.folder import REPORT, REPORT_FILES, SPARE, VERDICT, Run, all_runs
from hwpgt.dataset.runs.following import counterparts, find_twins, follow, intact_answers
from hwpgt.dataset.runs.info import TRAINING_RECORD, Track, now
from hwpgt.dataset.runs.inputs import ImageBatch, batches_of
from hwpgt.dataset.runs.kept_truth import DEPARTED_ID, KEPT_TRUTH
from hwpgt.dataset.runs.scope import FOLDERS, ID_COLUMNS, Scope
from hwpgt.dataset.shards import Row, shard_paths, sync
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError, HwpgtError

FIRST_BASELINE_NAMES: dict[Track, str] = {
    "crops": "baseline",
    "pages": "baseline-pages",
    "documents": "baseline-documents",
}


def stored_baselines(dataset: Dataset, track: Track) -> list[Run]:
    """The track's baselines whose settings can be read, the most recently promoted first."""
    _finish_promotions(dataset)
    stamps = {}
    for run in all_runs(dataset):
        with suppress(DamagedError):
            if (info := run.info()).promoted_at and info.track == track:
                # A copy of a baseline's folder has its stamp, and must not take its place.
                own_name = info.promoted_as or FIRST_BASELINE_NAMES[track]
                stamps[run] = info.promoted_at, run.name == own_name
    return sorted(stamps, key=lambda run: stamps[run], reverse=True)


def stored_baseline(dataset: Dataset, track: Track) -> Run | None:
    """The track's default baseline. It may be damaged: an older one must not stand in unseen."""
    return next(iter(possible_defaults(dataset, track)), None)


def possible_defaults(dataset: Dataset, track: Track) -> list[Run]:
    """The baselines too damaged to tell their age, and then the latest of the others."""
    readable = [run for run in stored_baselines(dataset, track) if run.info().may_be_default]

    def is_baseline(run: Run) -> bool:
        kept = run.root / KEPT_TRUTH
        # Every track keeps tables, and all but the first something more.
        held = [each for each, folder in FOLDERS.items() if (kept / f"{folder}.parquet").exists()]
        on_track = kept.exists() and track == (held or ["crops"])[-1]
        return on_track or run.name == FIRST_BASELINE_NAMES[track]

    return [*filter(is_baseline, unreadable_runs(dataset)), *readable[:1]]


def unreadable_runs(dataset: Dataset) -> list[Run]:
    """The runs that no longer say what they are."""
    return [run for run in all_runs(dataset) if not run.readable_info()]


def _finish_promotions(dataset: Dataset) -> None:
    """One that was killed between its two renames has left no baseline but its finished copy."""
    for ready in dataset.root.glob("runs/.*.ready"):
        baseline = Run(ready.with_name(ready.stem.removeprefix(".")))
        if not baseline.root.exists():
            with baseline.locked(wait=True):
                if not baseline.root.exists():
                    ready.rename(baseline.root)


class Inheritance(NamedTuple):
    """The images of an earlier stored baseline that its successor must go on judging by."""

    baseline: Run
    images: Mapping[str, ImageKey]
    trained: Collection[str]
    """The ids of those that the successor learnt from. They keep the earlier answers."""
    superseded: Collection[str]
    """The ids of those that have been drawn anew, and that the successor reads as well so."""


def promote(
    dataset: Dataset,
    candidate: Run,
    baseline: Run,
    inherited: Sequence[Inheritance],
    may_be_default: bool,
) -> str | None:
    """Put a copy of `candidate` in the baseline's place.

    A run that was predicted under that name is not lost: its new name is returned.
    """
    copy, ready, outgoing = (
        Run(baseline.root.with_name(f".{baseline.name}.{end}")) for end in ("new", "ready", "old")
    )
    if ready.root.exists():
        shutil.rmtree(copy.root, ignore_errors=True)
        ready.root.rename(copy.root)
    for leftover in (copy, outgoing):
        shutil.rmtree(leftover.root, ignore_errors=True)
    left_behind = shutil.ignore_patterns(REPORT, REPORT_FILES, VERDICT, SPARE, ".*")
    shutil.copytree(candidate.root, copy.root, ignore=left_behind)
    copy.remove(TRAINING_RECORD)
    n_images = _gather_answers(dataset, candidate, copy, inherited)
    info = replace(
        candidate.info(),
        images=n_images,
        include_trained=False,
        promoted_from=candidate.name,
        promoted_at=now(),
        promoted_as=baseline.name,
        may_be_default=may_be_default,
    )
    copy.write(info)
    # Scores that no longer fit the copy's tables are made again when they are next read.
    copy.write(replace(candidate.summary(), run=baseline.name, info=info, trained_tables=0))
    if follow(dataset, copy, [each.baseline.kept_truth() for each in inherited]).lost:
        raise HwpgtError(CHANGED)
    for path in (*copy.root.rglob("*"), copy.root):
        sync(path)
    copy.root.rename(ready.root)
    kept = None
    if baseline.exists() and not baseline.info().promoted_from:
        kept = _move_aside(baseline).name
    elif baseline.root.exists():
        baseline.root.rename(outgoing.root)
    ready.root.rename(baseline.root)
    sync(baseline.root.parent)
    shutil.rmtree(outgoing.root, ignore_errors=True)
    return kept


def _gather_answers(
    dataset: Dataset, candidate: Run, copy: Run, inherited: Sequence[Inheritance]
) -> int:
    """Leave in the copy an answer for each image that it is to judge by, and count them."""
    standing = follow(dataset, candidate)
    fair = Scope(standing.scope.source, left_out=candidate.trained_documents(dataset))
    held = {
        i: standing.images[i]
        for i in fair.image_ids(candidate.info().track)
        if i in standing.images
    }
    changed = False
    for each in inherited:
        missing = {
            i: key
            for i, key in each.images.items()
            if i not in held or (held[i] != key and i not in each.superseded)
        }
        own = counterparts({i: k for i, k in missing.items() if i not in each.trained}, candidate)
        earlier = {i: key for i, key in missing.items() if i in each.trained}
        for source, keys in ((candidate, own), (each.baseline, earlier)):
            _copy_answers(source, copy, {missing[i]: key for i, key in keys.items()})
            held |= {i: missing[i] for i in keys}
            changed |= bool(keys)
    answers = Answers(copy.answers_folder)
    if changed or len(answers.image_keys()) != len(held):
        answers.keep_only(held)
        for words in ("image", "truth"):
            copy.extractions(words).answers().keep_only(held)
    return len(held)


def _copy_answers(source: Run, copy: Run, keys: Mapping[ImageKey, ImageKey]) -> None:
    """`keys` gives, for each image, the key of its answer in the source."""
    answers, extracted = Answers(source.answers_folder), source.extractions("image").answers()
    Answers(copy.answers_folder).add_rows(
        row | image._asdict() for image, key in keys.items() if (row := answers.latest(key.id))
    )
    if source.extractions("image").settings() == copy.extractions("image").settings():
        copy.extractions("image").answers().add_rows(
            row | {"id": image.id, "input_digest": image.image_digest}
            for image, key in keys.items()
            if (row := extracted.latest(key.id)) and row["input_digest"] == key.image_digest
        )


def set_aside(damaged: Run) -> None:
    """Hide a baseline that can no longer judge, and keep what is left of it."""
    damaged.root.rename(damaged.root.with_name(f".{damaged.name}.damaged-{uuid.uuid4().hex[:8]}"))


def _move_aside(run: Run) -> Run:
    paths = (run.root.with_name(f"{run.name}.{number}") for number in count(1))
    moved = Run(run.root.rename(next(path for path in paths if not path.exists())))
    if summary := moved.readable_summary():
        moved.write(replace(summary, run=moved.name))
    return moved


@dataclass(frozen=True, slots=True)
class Departed:
    """Images that a run must answer for though the dataset has lost them."""

    shards: tuple[Path, ...]
    ids: frozenset[str]
    """Values of the shards' DEPARTED_ID column."""


NONE_DEPARTED = Departed((), frozenset())


def departed_images(dataset: Dataset, scope: Scope, track: Track) -> Departed:
    """The stored baselines' images that pass the scope's filters and have no twin in it."""
    shards, ids, id_column = [], set(), ID_COLUMNS[track]
    for baseline in stored_baselines(dataset, track):
        # The gate names a damaged baseline. It is no reason not to predict.
        with suppress(DamagedError):
            kept = baseline.kept_truth()
            # A re-saved document may have changed its split since.
            takes_all = baseline.info().selection == scope.selection
            wanted = {
                row[id_column]: row[DEPARTED_ID]
                for row in kept.rows(FOLDERS[track], (id_column, DEPARTED_ID, *scope.columns))
                if takes_all or scope.selection.holds(row)
                if scope.may_judge(row)
            }
            keys = [k for k in Answers(intact_answers(baseline)).image_keys() if k.id in wanted]
            twins = find_twins(keys, scope, track)
            if gone := {wanted[key.id] for key in keys if key.id not in twins}:
                shards.append(kept.file(FOLDERS[track]))
                ids |= gone
    return Departed(tuple(shards), frozenset(ids))


def due_batches(
    dataset: Dataset,
    scope: Scope,
    departed: Departed,
    track: Track,
    columns: Sequence[str],
    is_due: Callable[[Row, str], bool],
) -> list[ImageBatch]:
    """The scope's images and then the departed ones, if `is_due` says so of a row and id column.

    `columns` may name digests.
    """

    def due(
        shards: Sequence[Path], id_column: str, is_wanted: Callable[[Row], bool]
    ) -> list[ImageBatch]:
        return batches_of(
            shards,
            id_column,
            (*scope.columns, *columns),
            lambda row: is_wanted(row) and is_due(row, id_column),
            lambda shard, names: Digests(dataset.root).rows(shard, id_column, names),
        )

    live = due(shard_paths(dataset.root / FOLDERS[track]), ID_COLUMNS[track], scope.holds)
    return live + due(departed.shards, DEPARTED_ID, lambda row: row[DEPARTED_ID] in departed.ids)
