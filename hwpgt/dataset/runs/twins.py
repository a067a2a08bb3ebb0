"""Finding images again by their pixels, after their ids or their files' bytes have changed."""

import io
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from PIL import Image

from hwpgt.dataset.runs.answers import ImageKey
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import (
    FOLDERS,
    ID_COLUMNS,
    Scope,
    SourceImage,
    pixel_digest,
    size_name,
)
from hwpgt.dataset.store import stable_id
from hwpgt.table import Table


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

    Most images still have their id and bytes, so few are ever decoded. Ids in `taken` are passed
    over.
    """
    by_id = {key.id: key for key in keys}
    twins = {}
    for image, _ in _images(scope, track) if keys else ():
        if (key := by_id.get(image.id)) and key.image_digest == image.digest:
            twins[key.id] = _key(image, key.pixel_digest)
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


def _images(scope: Scope, track: Track) -> Iterator[tuple[SourceImage, Place]]:
    for row in scope.rows(FOLDERS[track], ID_COLUMNS[track], "image", "source"):
        yield SourceImage.of(row, ID_COLUMNS[track]), Place(row["origin"], row["source"])


def _key(image: SourceImage, known_pixels: str | None = None) -> ImageKey:
    return ImageKey(image.id, image.digest, known_pixels or pixel_digest(image.pixels()))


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
    for image, place in _images(scope, track):
        marks = (image.digest, *labels.get(image.id, ()))
        if image.id not in taken and (
            wanted.intersection(marks) or size_name(Image.open(io.BytesIO(image.data))) in sizes
        ):
            key = _key(image)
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
