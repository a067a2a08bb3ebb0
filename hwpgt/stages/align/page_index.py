"""`scans/index/`: the features and thumbnails of every page that a scan may show.

Each PDF is described once, in a file of its own. Those are merged into arrays that workers map into
memory, in which pages with the same pixels are one. All of it is a cache, and may be deleted.
"""

from __future__ import annotations

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from zipfile import BadZipFile

import cv2
import numpy as np

from hwpgt.dataset.shards import atomic_file, write_text
from hwpgt.dataset.store import stable_id
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.pool import Runner
from hwpgt.execution.progress import progress
from hwpgt.scans.ink import Gray
from hwpgt.scans.matching import thumbnail
from hwpgt.scans.retrieval import Index, page_features
from hwpgt.stages.align.sources import Source

_PAGES = "pages.json"
_DAMAGE = (FileNotFoundError, ValueError, KeyError, EOFError, BadZipFile)


class Place(NamedTuple):
    source: Source
    page: int


class PageIndex:
    """A merged index, with the sources that have each of its pages now."""

    def __init__(self, listing: Path) -> None:
        merged, described = json.loads(listing.read_bytes())
        self._folder = listing.parent
        arrays = (self._folder / merged / f"{name}.npy" for name in Index._fields)
        self.index = Index(*(np.asarray(np.load(path, mmap_mode="r")) for path in arrays))
        self._sources = {name: [*map(Source._make, each)] for name, each in described.items()}
        self.sources = sum(map(len, described.values()))
        """This counts the sources that could be described."""
        self._pages = json.loads((self._folder / merged / _PAGES).read_bytes())
        self.digests: list[str] = list(self._pages)

    def places(self, digest: str) -> list[Place]:
        """List the pages that have these pixels."""
        pages = self._pages.get(digest, ())
        return sorted(Place(source, n) for name, n in pages for source in self._sources[name])

    def thumbnail(self, digest: str) -> Gray:
        name, number = self._pages[digest][0]
        try:
            with np.load(self._folder / name) as file:
                return np.asarray(cv2.imdecode(file[f"thumbnail_{number}"], cv2.IMREAD_GRAYSCALE))
        except _DAMAGE as error:
            raise HwpgtError(f"{self._folder} is damaged. Delete it, and try again.") from error


def update_index(folder: Path, sources: Sequence[Source], runner: Runner) -> Path:
    """Describe the sources that are new, and return the file that opens the index."""
    by_name = defaultdict(list)
    for source in sources:
        is_whole = (folder / f"{source.pixels_key}.npz").exists() or source.read_pdf()
        by_name[f"{source.pixels_key if is_whole else source.labels_key}.npz"].append(source)
    jobs = [
        (folder / name, each[0]) for name, each in by_name.items() if not _is_sound(folder / name)
    ]
    results = progress(runner.map(_describe, jobs), "indexing", len(jobs))
    for (path, _), result in zip(jobs, results, strict=True):
        if isinstance(result, DocumentError):
            # Its scans find no page, and the next run tries it again.
            del by_name[path.name]
    merged = stable_id(*sorted(by_name))
    text = json.dumps([merged, by_name])
    write_text(listing := folder / f"{stable_id(text)}.json", text)
    for path in folder.iterdir():
        if path.name not in (merged, listing.name) and path.name not in by_name:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    try:
        PageIndex(listing)
    except _DAMAGE:
        _merge(folder / merged, {name: folder / name for name in sorted(by_name)})
    return listing


def _is_sound(path: Path) -> bool:
    try:
        with np.load(path) as file:
            return all(
                file[name] is not None for name in ("features", "ends", "numbers", "digests")
            )
    except _DAMAGE:
        return False


@contextmanager
def _writing(path: Path) -> Iterator[BinaryIO]:
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        yield file


def _describe(job: tuple[Path, Source]) -> None:
    path, source = job
    numbers, digests, features = [], [], []
    arrays: dict[str, Any] = {}
    for number, page in source.draw(source.read_pdf() if path.stem == source.pixels_key else None):
        numbers.append(number)
        digests.append(stable_id(page.shape, hashlib.sha256(page.data).hexdigest()))
        features.append(page_features(page))
        arrays[f"thumbnail_{number}"] = cv2.imencode(".png", thumbnail(page))[1]
    index = Index.of(features)
    arrays |= {"features": index.features, "ends": index.ends}
    with _writing(path) as file:
        np.savez(file, numbers=numbers, digests=digests, **arrays)


def _merge(folder: Path, files: Mapping[str, Path]) -> None:
    pages: dict[str, list[tuple[str, int]]] = defaultdict(list)
    features = []
    for name, path in files.items():
        with np.load(path) as file:
            own = np.split(file["features"], file["ends"])
            for number, digest, each in zip(file["numbers"], file["digests"], own, strict=False):
                features += [] if digest in pages else [each]
                pages[str(digest)].append((name, int(number)))
    for name, array in Index.of(features)._asdict().items():
        with _writing(folder / f"{name}.npy") as file:
            np.save(file, array)
    write_text(folder / _PAGES, json.dumps(pages))
