"""A run's answers follow their images as documents are re-saved, rebuilt or removed.

An image's twin is the image that has its pixels now, whatever its id and its file's bytes.
"""

import shutil
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hwpgt.dataset.reviews.decisions import Decisions
from hwpgt.dataset.reviews.log import read_log
from hwpgt.dataset.runs.answers import Answers, ImageKey
from hwpgt.dataset.runs.digests import STORED
from hwpgt.dataset.runs.folder import SPARE, Run, all_runs
from hwpgt.dataset.runs.info import RunInfo, Track
from hwpgt.dataset.runs.inputs import SourceImage
from hwpgt.dataset.runs.kept_truth import DEPARTED_ID, KeptTruth
from hwpgt.dataset.runs.reviewed import ReviewedCopy, withheld_ids
from hwpgt.dataset.runs.scope import FOLDERS, ID_COLUMNS, Scope, TruthSource, track_view
from hwpgt.dataset.shards import Row, atomic_file, check_shard, read_shard, shard_paths
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.table import UNSCORED_KINDS, Table

# Finding twins


class Place(NamedTuple):
    """Where an image came from. It chooses among images with the same pixels."""

    origin: str
    source: str


def find_twins(
    keys: Sequence[ImageKey],
    scope: Scope,
    track: Track,
    places: Mapping[str, Place] | None = None,
    taken: Collection[str] = (),
) -> dict[str, ImageKey]:
    """By each key's id, the scope's image with its pixels. No image is the twin of two.

    Most images still have their id and bytes, so few are ever read. Ids in `taken` are passed
    over.
    """
    by_id = {key.id: key for key in keys}
    twins = {}
    for row in _images(scope, track) if keys else ():
        if (key := by_id.get(row[ID_COLUMNS[track]])) and key.image_digest == row["image_digest"]:
            is_known = key.pixel_digest or track == "documents"
            twins[key.id] = ImageKey(*key[:3]) if is_known else _key(row, track)
    if strays := [key for key in keys if key.id not in twins]:
        found = list(_candidates(strays, scope, track, {*twins, *taken}))
        twins |= _pair(strays, found, places or {})
    return twins


def label_digest(table: Table, origin: str, variant: str) -> str:
    """Of a table's outline and letters, which stay the same when only its grid is relabelled."""
    sides = list(zip(*(cell.box for cell in table.cells if cell.box), strict=True))
    outline = [round(edge(side)) for edge, side in zip((min, min, max, max), sides, strict=False)]
    letters = sorted(char for cell in table.cells for char in cell.text if not char.isspace())
    return stable_id(origin, variant, outline, "".join(letters))


class _Candidate(NamedTuple):
    key: ImageKey
    place: Place
    marks: tuple[str, ...]
    """Each digest that a stray may know it by."""


def _images(scope: Scope, track: Track, *columns: str) -> Iterator[Row]:
    return scope.rows(FOLDERS[track], ID_COLUMNS[track], "image_digest", STORED, *columns)


def _key(row: Row, track: Track) -> ImageKey:
    image = SourceImage.stored(row, ID_COLUMNS[track])
    return ImageKey(image.id, image.digest, image.pixel_digest())


def _marks(stray: ImageKey) -> list[str]:
    if stray.pixel_digest:
        return [stray.pixel_digest]
    return [stray.image_digest, *filter(None, [stray.label_digest])]


def _candidates(
    strays: Sequence[ImageKey], scope: Scope, track: Track, taken: Collection[str]
) -> Iterator[_Candidate]:
    wanted = {mark for stray in strays for mark in _marks(stray)}
    sizes = {stray.pixel_digest.partition(":")[0] for stray in strays if stray.pixel_digest}
    labels = defaultdict(list)
    if any(stray.label_digest for stray in strays):
        for row in scope.rows("tables", ID_COLUMNS[track], "n_rows", "n_cols", "cells"):
            if row["cells"]:
                digest = label_digest(Table.from_dict(row), row["origin"], row["variant"])
                labels[row[ID_COLUMNS[track]]].append(digest)
    for row in _images(scope, track, "source", "image_size"):
        image_id = row[ID_COLUMNS[track]]
        marks = (row["image_digest"], *labels.get(image_id, ()))
        if image_id not in taken and (wanted.intersection(marks) or row["image_size"] in sizes):
            key, place = _key(row, track), Place(row["origin"], row["source"])
            yield _Candidate(key, place, (*marks, str(key.pixel_digest)))


def _pair(
    strays: Sequence[ImageKey], found: Sequence[_Candidate], places: Mapping[str, Place]
) -> dict[str, ImageKey]:
    stray_ids = {stray.id for stray in strays}
    twins: dict[str, ImageKey] = {}
    paired: set[str] = set()

    def join(trait: Callable[[str, Place | None], Hashable], among: Sequence[_Candidate]) -> None:
        waiting: dict[Hashable, deque[ImageKey]] = defaultdict(deque)
        for key, place, marks in among:
            for mark in marks:
                for known in {trait(key.id, place), trait(key.id, None)}:
                    waiting[mark, known].append(key)
        for stray in strays:
            for mark in _marks(stray):
                queue = waiting[mark, trait(stray.id, places.get(stray.id))]
                while queue and stray.id not in twins:
                    if (key := queue.popleft()).id not in paired:
                        twins[stray.id] = key
                        paired.add(key.id)

    join(lambda image_id, _: image_id, found)
    # A stray that stays one keeps its id, so no other may move to it.
    free = [each for each in found if each.key.id not in stray_ids]
    join(lambda _, place: place, free)
    join(lambda _, place: place and place.origin, free)
    return twins


# Filing answers under their twins


@dataclass(frozen=True, slots=True)
class Standing:
    """Where a run's images are now."""

    scope: Scope
    images: Mapping[str, ImageKey]
    """The answered images that the scope holds, by id."""
    departed: frozenset[str]
    """The ids of the images that only a stored baseline's own copy holds."""
    lost: frozenset[str]
    """The ids of the images that were answered and are nowhere."""


def follow(dataset: Dataset, run: Run, also: Sequence[KeptTruth] = ()) -> Standing:
    """File each answer under its image's present id. The caller holds the run's lock.

    A stored baseline also renews its copy of the truth: from the dataset where that has the same
    pixels, so that it gets new labels, and else from its old copy or from `also`.
    """
    info = run.info()
    if info.promoted_from and (intact := intact_answers(run)) != run.answers_folder:
        _copy_folder(intact, run.answers_folder)
    answers = Answers(run.answers_folder)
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
        live, decisions = track_view(dataset, info.track), Decisions(read_log(dataset))
        twins, departed = _renew_copy(live, run.kept_truth(), keys, also, decisions)
        for key in keys if is_old else ():
            changes[key.id] = None if key.id in needless else key._asdict()
        lost = frozenset(key.id for key in keys).difference(twins, needless)
    else:
        keys = [key for key in keys if not key.is_departed]
        # A table that has become a layout table is not lost.
        twins = find_twins(keys, replace(scope, all_kinds=True), info.track)
        lost = frozenset(key.id for key in keys).difference(twins)
    moved = {key: twins[key.id] for key in keys if twins.get(key.id, key) != key}
    if info.track == "crops":
        _move_extractions(run, moved)
    answers.refile(changes | {key.id: twin._asdict() for key, twin in moved.items()})
    if info.finished and info.images is None:
        run.write(replace(info, images=len(Answers(run.answers_folder).image_keys())))
    if info.promoted_from and not _is_intact(run, run.root / SPARE / run.answers_folder.name):
        _copy_folder(run.answers_folder, run.root / SPARE / run.answers_folder.name)
        Run(run.root / SPARE).write(run.info())
    return Standing(scope, {twin.id: twin for twin in twins.values()}, departed, lost)


def intact_answers(baseline: Run) -> Path:
    """The folder of its answers or, if only that is whole, of their spare copy.

    The spare is never renewed, since its answers too find their images by their pixels.
    """
    own = baseline.answers_folder
    spare = baseline.root / SPARE / own.name
    return spare if not _is_intact(baseline, own) and _is_intact(baseline, spare) else own


def _is_intact(run: Run, answers: Path) -> bool:
    with suppress(DamagedError):
        for shard in shard_paths(answers):
            check_shard(shard)
        return len(Answers(answers).image_keys()) >= (run.info().images or 1)
    return False


def _copy_folder(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    for shard in shard_paths(source):
        with atomic_file(target / shard.name) as scratch:
            shutil.copyfile(shard, scratch)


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
    dataset: TruthSource,
    kept: KeptTruth,
    keys: Sequence[ImageKey],
    also: Sequence[KeptTruth],
    decisions: Decisions,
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
        if source is dataset and kept.track != "crops":
            found = _with_all_their_tables(found, strays, dataset, copies, folder)
        ids = {twin.id for twin in found.values()}
        choice.append(
            (ReviewedCopy(source, decisions, ids) if isinstance(source, KeptTruth) else source, ids)
        )
        twins |= found
    documents = chain(*(copy.documents() for copy in also), dataset.rows("documents"))
    kept.renew(choice, documents, digest)
    return twins, frozenset(image_id for _, ids in choice[1:] for image_id in ids)


def _with_all_their_tables(
    twins: Mapping[str, ImageKey],
    keys: Sequence[ImageKey],
    dataset: TruthSource,
    copies: Sequence[KeptTruth],
    folder: str,
) -> dict[str, ImageKey]:
    """A page that has lost a table's label is no twin: the baseline's copy still has that.

    A label that a reviewer has excluded is no loss.
    """
    withheld = withheld_ids(dataset)
    pages = (page for copy in copies for page in copy.rows(folder, (DEPARTED_ID, "tables")))
    had = {
        page[DEPARTED_ID]: sum(t["table_id"] not in withheld for t in page["tables"])
        for page in pages
    }
    has = {p["page_id"]: len(p["tables"]) for p in dataset.rows(folder, ("page_id", "tables"))}
    return {
        key.id: twin
        for key in keys
        if (twin := twins.get(key.id)) and has[twin.id] >= had.get(key.departed_id, 0)
    }


def _with_label_digests(
    run: Run, info: RunInfo, keys: Sequence[ImageKey]
) -> tuple[list[ImageKey], set[str]]:
    """An old baseline's images may be gone or encoded anew, but its pairs still have the labels.

    Also returns the ids of its images with no table to judge by, which may be lost without harm.
    """
    largest: dict[str, tuple[int, str]] = {}
    seen = set()
    try:
        # Only the labels are read, since the scores may have other columns by now.
        columns = (ID_COLUMNS[info.track], "status", "kind", "origin", "variant", "truth")
        for pair in read_shard(run.pairs_file, columns):
            if pair["status"] != "unpredicted":
                seen.add(image_id := pair[columns[0]])
                if pair["kind"] not in UNSCORED_KINDS:
                    truth = Table.from_dict(pair["truth"])
                    table = len(truth.cells), label_digest(truth, pair["origin"], pair["variant"])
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
