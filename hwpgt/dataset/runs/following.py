"""Keeping a run's answers with their images as documents are re-saved, rebuilt or removed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hwpgt.dataset.runs.answers import Answers, ImageKey
from hwpgt.dataset.runs.folder import Run, all_runs
from hwpgt.dataset.runs.info import RunInfo
from hwpgt.dataset.runs.inputs import FOLDERS, ID_COLUMNS, Scope, TruthSource
from hwpgt.dataset.runs.kept_truth import KeptTruth
from hwpgt.dataset.runs.twins import Place, find_twins, label_digest
from hwpgt.dataset.shards import Row, read_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError, HwpgtError


@dataclass(frozen=True, slots=True)
class Standing:
    """Where a run's images are now."""

    scope: Scope
    images: Mapping[str, ImageKey]
    """By id, those that the scope holds."""
    departed: frozenset[str]
    """Of those, the ids that only a stored baseline's own copy holds."""
    lost: int
    """How many were answered and are nowhere."""


def follow(dataset: Dataset, run: Run, also: Sequence[KeptTruth] = ()) -> Standing:
    """File each answer under its image's present id. The caller holds the run's lock.

    A stored baseline also renews its copy of the truth: from the dataset where that has the same
    pixels, so that it gets new labels, and else from its old copy or from `also`.
    """
    info, answers = run.info(), Answers(run.answers_folder)
    keys = answers.image_keys()
    if len(keys) < (info.images or 0):
        raise DamagedError(
            f"{run.answers_folder} holds {len(keys):,} of its {info.images:,} answers."
        )
    scope, departed = run.scope(dataset), frozenset[str]()
    changes: dict[str, Row | None] = {}
    if info.promoted_from:
        is_old = info.images is None
        keys, needless = _with_label_digests(run, info, keys) if is_old else (keys, set())
        twins, departed = _renew_copy(dataset, run.kept_truth(), keys, also)
        for key in keys if is_old else ():
            changes[key.id] = None if key.id in needless else key._asdict()
        lost = sum(key.id not in twins and key.id not in needless for key in keys)
    else:
        keys = [key for key in keys if not key.is_departed]
        twins = find_twins(keys, scope, info.track)
        lost = len(keys) - len(twins)
    moved = {key: twins[key.id] for key in keys if twins.get(key.id, key) != key}
    if info.track == "crops":
        _move_extractions(run, moved)
    answers.refile(changes | {key.id: twin._asdict() for key, twin in moved.items()})
    if info.finished and info.images is None:
        run.write(replace(info, images=len(Answers(run.answers_folder).image_keys())))
    return Standing(scope, {twin.id: twin for twin in twins.values()}, departed, lost)


def secure_runs(dataset: Dataset) -> None:
    """Call it before rows are replaced: runs from 0.3.0 and before do not yet know their pixels.

    A damaged run does not stop a build. The gate names it when it is needed.
    """
    for run in all_runs(dataset):
        with suppress(HwpgtError):
            info = run.info()
            lacks_copy = info.promoted_from and not run.kept_truth().file("tables").exists()
            if info.finished and (info.images is None or lacks_copy):
                with run.locked(wait=bool(info.promoted_from)):
                    follow(_Survivors(dataset.root), run)


class _Survivors(Dataset):
    """The rows that a dataset still has. Those that a repair brings back are found later."""

    def check_whole(self) -> None:
        pass


def _renew_copy(
    dataset: Dataset, kept: KeptTruth, keys: Sequence[ImageKey], also: Sequence[KeptTruth]
) -> tuple[dict[str, ImageKey], frozenset[str]]:
    digest = kept.digest()
    copies = [kept, *also] if digest else also
    id_column, folder = ID_COLUMNS[kept.track], FOLDERS[kept.track]
    places = {
        row[id_column]: Place(row["origin"], row["source"])
        for copy in copies
        for row in copy.rows(folder, (id_column, "origin", "source"))
    }
    twins: dict[str, ImageKey] = {}
    choice: list[tuple[TruthSource, set[str]]] = []
    sources: list[TruthSource] = [dataset, *copies]
    for source in sources:
        strays = [key for key in keys if key.id not in twins]
        taken = {twin.id for twin in twins.values()}
        found = find_twins(strays, Scope(source), kept.track, places, taken)
        choice.append((source, {twin.id for twin in found.values()}))
        twins |= found
    kept.renew(choice, digest)
    return twins, frozenset(image_id for _, ids in choice[1:] for image_id in ids)


def _with_label_digests(
    run: Run, info: RunInfo, keys: Sequence[ImageKey]
) -> tuple[list[ImageKey], set[str]]:
    """An old baseline's images may be gone or encoded anew, but its pairs still have the labels.

    Also returns the ids of its images with no table to judge by, which may be lost without harm.
    """
    largest: dict[str, tuple[int, str]] = {}
    seen = set()
    try:
        for pair in run.pairs():
            if pair.status != "unpredicted":
                seen.add(image_id := getattr(pair, ID_COLUMNS[info.track]))
                if not pair.is_layout:
                    table = (
                        len(pair.truth.cells),
                        label_digest(pair.truth, pair.origin, pair.variant),
                    )
                    largest[image_id] = max(table, largest.get(image_id, table))
        pages = read_shard(run.pages_file) if info.track == "pages" else ()
        seen.update(page["page_id"] for page in pages)
    except DamagedError:
        return list(keys), set()
    # An interrupted upgrade has already filed some answers under new ids.
    if len(keys) < len(largest):
        raise DamagedError(f"{run.answers_folder} lacks answers that were scored.")
    known = [k._replace(label_digest=largest[k.id][1]) if k.id in largest else k for k in keys]
    return known, seen - largest.keys()


def _move_extractions(run: Run, moved: Mapping[ImageKey, ImageKey]) -> None:
    if not (moved := {old: new for old, new in moved.items() if old[:2] != new[:2]}):
        return
    run.extractions("truth").answers().refile(
        {old.id: {"id": new.id} for old, new in moved.items()}
    )
    read = run.extractions("image").answers()
    read.refile(
        {
            old.id: {"id": new.id, "input_digest": new.image_digest}
            for old, new in moved.items()
            if (row := read.latest(old.id)) and row["input_digest"] == old.image_digest
        }
    )


def counterparts(images: Mapping[str, ImageKey], run: Run) -> dict[str, ImageKey]:
    """By the id of each of these images, the key of the run's answer for the same pixels."""
    keys = Answers(run.answers_folder).image_keys()
    exact = {key[:2]: key for key in keys}
    alike = {mark: key for key in keys for mark in (key.image_digest, key.pixel_digest) if mark}
    found = {
        image.id: exact.get(image[:2])
        or exact.get((image.departed_id, image.image_digest))
        or alike.get(image.image_digest)
        or alike.get(str(image.pixel_digest))
        for image in images.values()
    }
    return {image_id: key for image_id, key in found.items() if key}
