"""Finding entity labels, which SPADE and FUNSD keep in a JSON file for each image."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path, PureWindowsPath

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.stages.importing.labels import (
    IMAGE_SUFFIXES,
    SPLITS,
    EntityFile,
    Labelled,
    by_stem,
    check_exist,
    stem_key,
    visible_files,
)

DEFAULT_SPLIT = "train"
"""A handful of forms of one kind would otherwise be kept together, perhaps all in `test`."""
_FOLDER_SPLITS = SPLITS | {"training_data": "train", "testing_data": "test"}
_LIST_PREFIX = "preprocessed_files_"


def find_annotated(source: Path, images: Path | None, format: str) -> Iterator[Labelled]:
    """Raises HwpgtError for an unusable source."""
    check_exist(source, images)
    root = source if source.is_dir() else source.parent
    found = visible_files(source, "**/*") if source.is_dir() else [source]
    files = [path for path in found if path.suffix.lower() == ".json"]
    if not files:
        raise HwpgtError(f"{source} has no .json file. In {format} form each image has its own.")
    listed = _listed_splits(root)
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
        split = listed.get(path) or _folder_split(path, root)
        if named or len(shown) == 1:
            return Labelled(named or shown[0], EntityFile(path, format), split)
        if shown:
            return Labelled(
                path, DocumentError("ambiguous_names", "several images have its name"), split
            )
        hint = "no image has the same name; name the images' folder with --images"
        return Labelled(path, DocumentError("no_image", hint), split)

    return map(labelled, files)


def _named_image(path: Path, folders: tuple[Path, ...]) -> Path | None:
    """The one that SPADE's `meta` names. A fault in the file is reported when its label is read."""
    try:
        name = json.loads(path.read_text("utf-8-sig"))["meta"]["image_path"]
        relative = PureWindowsPath(name).as_posix()
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    return next(filter(os.path.isfile, (folder / relative for folder in folders)), None)


def _listed_splits(root: Path) -> Mapping[Path, str]:
    splits: dict[Path, str] = {}
    for listing in visible_files(root, f"{_LIST_PREFIX}*.txt"):
        name = listing.stem.removeprefix(_LIST_PREFIX)
        if name not in SPLITS:
            raise HwpgtError(f"{listing} is for the split {name!r}. Use train, val or test.")
        try:
            lines = listing.read_text("utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise HwpgtError(f"{listing} is not UTF-8 text. Save it as UTF-8.") from error
        splits |= {root / PureWindowsPath(line.strip()).as_posix(): SPLITS[name] for line in lines}
    return splits


def _folder_split(path: Path, root: Path) -> str:
    """Of the source's own name and the folders below it, the innermost that names a split."""
    folders = (root.resolve().name, *path.relative_to(root).parent.parts)
    named = (_FOLDER_SPLITS.get(folder.lower()) for folder in reversed(folders))
    return next(filter(None, named), DEFAULT_SPLIT)
