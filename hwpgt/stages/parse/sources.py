"""What a user gives to be parsed, as batches of pages: files, folders, PIL images and arrays."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.formats.images import is_pdf, page_of, read_pages
from hwpgt.paths import Paths, on_disk, path_list

# An iPhone's HEIC cannot be read, but must be refused aloud rather than passed over.
SUFFIXES = {
    ".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".jp2", ".avif",
    ".ppm", ".pgm", ".pbm", ".heic", ".heif", ".pdf",
}  # fmt: skip
BATCH_IMAGES = 16
BATCH_PIXELS = 64_000_000

Source = Path | Image | NDArray[Any]
Sources = str | Source | Iterable[str | Source]


@dataclass(frozen=True, slots=True)
class Page:
    image: Image
    is_whole: bool
    pdf: Path | None = None
    """This is the PDF that it was drawn from, if it was."""


@dataclass(frozen=True, slots=True)
class FileEnd:
    name: str
    unreadable: str | None


def find_sources(given: Sources) -> list[Source]:
    """Return each image and file, with a folder's images and PDFs in its place."""
    is_one = isinstance(given, str | bytes | np.ndarray) or not isinstance(given, Iterable)
    items: Iterable[Any] = [given] if is_one else given  # type: ignore[assignment]
    return [source for item in items for source in _sources_in(item)]


def _sources_in(item: object) -> Iterable[Source]:
    if isinstance(item, Image | np.ndarray):
        return [item]
    if not isinstance(item, str | os.PathLike):
        kind = type(item).__name__
        raise HwpgtError(f"Give a path, a PIL image or a NumPy array, not {kind}.")
    path = Path(on_disk(os.fspath(item)))
    if not path.exists():
        raise HwpgtError(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    if inside := files_in(path):
        return inside
    raise HwpgtError(f"{path} holds no image and no PDF.")


def scans_for(dataset: str | Path, scans: Paths) -> list[Path]:
    """List the files of some scans. A folder may hold the dataset, whose own files are no scans."""
    named, root = {Path(on_disk(path)) for path in path_list(scans)}, Path(dataset).resolve()
    files = (file for file in find_sources(path_list(scans)) if isinstance(file, Path))
    return [file for file in files if file in named or not file.resolve().is_relative_to(root)]


def files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.suffix.lower() in SUFFIXES)


def batches(sources: list[Source], whole_pages: bool) -> Iterator[list[Page | FileEnd]]:
    """Group enough pages to keep a concurrent parser busy, and few enough to fit in memory."""
    batch: list[Page | FileEnd] = []
    sizes: list[int] = []
    for item in _pages(sources, whole_pages):
        if isinstance(item, Page):
            if len(sizes) >= BATCH_IMAGES or sum(sizes) >= BATCH_PIXELS:
                yield batch
                batch, sizes = [], []
            sizes.append(item.image.width * item.image.height)
        batch.append(item)
    yield batch


def _pages(sources: list[Source], whole_pages: bool) -> Iterator[Page | FileEnd]:
    for index, source in enumerate(progress(sources, "Reading", len(sources))):
        unreadable = None
        try:
            if not isinstance(source, Path):
                yield Page(page_of(source), whole_pages)
            elif is_pdf(source):
                yield from (Page(im, True, source) for im in progress(read_pages(source), "Pages"))
            else:
                yield from (Page(image, whole_pages) for image in read_pages(source))
        except DocumentError as error:
            unreadable = str(error)
        # A name in another encoding cannot be written as UTF-8.
        name = bytes(source) if isinstance(source, Path) else b"<image %d>" % index
        yield FileEnd(name.decode(errors="backslashreplace"), unreadable)
