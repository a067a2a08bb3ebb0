"""Finding entity labels, which SPADE and FUNSD keep in a JSON file for each image."""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path, PurePath, PureWindowsPath

from hwpgt.dataset.splits import MIXED
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.stages.importing.labels import (
    IMAGE_SUFFIXES,
    SPLITS,
    EntityFile,
    Labelled,
    by_stem,
    check_exist,
    stem_key,
    unreadable_folders,
    visible_files,
)

DEFAULT_SPLIT = "train"
"""A handful of forms of one kind would otherwise be kept together, perhaps all in `test`."""
_FOLDER_SPLITS = SPLITS | {"training_data": "train", "testing_data": "test"}
_LIST_PREFIX = "preprocessed_files_"
# The folder above these says which split their files are in.
_LABEL_FOLDERS = ("annotations", "preprocessed")


def find_annotated(source: Path, images: Path | None, format: str) -> Iterator[Labelled]:
    """Raises HwpgtError for an unusable source."""
    check_exist(source, images)
    root = source if source.is_dir() else source.parent
    found = visible_files(source, "**/*") if source.is_dir() else [source]
    files = [path for path in found if path.suffix.lower() == ".json"]
    if not files:
        raise HwpgtError(f"{source} has no .json file. In {format} form each image has its own.")
    top = root.resolve()
    top = top.parent if top.name.lower() in _LABEL_FOLDERS else top
    listed_in = cache(_listed_splits)
    pictures_in = cache(lambda folder: by_stem(folder, IMAGE_SUFFIXES, "*"))
    anywhere: dict[str, list[Path]] = defaultdict(list)
    for key, paths in by_stem(images, IMAGE_SUFFIXES).items() if images else ():
        anywhere[Path(key).name] += paths

    def labelled(path: Path) -> Labelled:
        named = _named_image(path, (images or root, root, path.parent, path.parent / ".."))
        stem = stem_key(Path(path.name))
        if images:
            shown = anywhere[stem]
        else:
            folders = (path.parent, path.parent / "images", path.parent / ".." / "images")
            shown = next(filter(None, (pictures_in(folder).get(stem) for folder in folders)), [])
        below = (root.resolve() / path.relative_to(root)).relative_to(top)
        listed = (listed_in(top / up).get(_key(below.relative_to(up))) for up in below.parents)
        split = next(filter(None, listed), None) or _folder_split((top.name, *below.parent.parts))
        if named or len(shown) == 1:
            return Labelled(named or shown[0], EntityFile(path, format), split)
        if shown:
            return Labelled(
                path, DocumentError("ambiguous_names", "several images have its name"), split
            )
        hint = "no image has the same name; name the images' folder with --images"
        return Labelled(path, DocumentError("no_image", hint), split)

    return chain(map(labelled, files), unreadable_folders(source if source.is_dir() else None))


def _named_image(path: Path, folders: tuple[Path, ...]) -> Path | None:
    """The one that SPADE's `meta` names. A fault in the file is reported when its label is read."""
    try:
        name = json.loads(path.read_text("utf-8-sig"))["meta"]["image_path"]
        relative = PureWindowsPath(name).as_posix()
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    return next(filter(os.path.isfile, (folder / relative for folder in folders)), None)


def _listed_splits(folder: Path) -> Mapping[str, str]:
    splits: dict[str, str] = {}
    for listing in visible_files(folder, f"{_LIST_PREFIX}*.txt"):
        name = listing.stem.removeprefix(_LIST_PREFIX)
        if name not in SPLITS:
            raise HwpgtError(f"{listing} is for the split {name!r}. Use train, val or test.")
        try:
            lines = listing.read_text("utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise HwpgtError(f"{listing} is not UTF-8 text. Save it as UTF-8.") from error
        for key in (_key(PureWindowsPath(line.strip())) for line in lines):
            splits[key] = SPLITS[name] if splits.get(key) in (None, SPLITS[name]) else MIXED
    return splits


def _key(relative: PurePath) -> str:
    """As Windows and macOS compare names."""
    return unicodedata.normalize("NFC", relative.as_posix()).casefold()


def _folder_split(folders: tuple[str, ...]) -> str:
    """The innermost that names a split."""
    named = (_FOLDER_SPLITS.get(folder.lower()) for folder in reversed(folders))
    return next(filter(None, named), DEFAULT_SPLIT)
