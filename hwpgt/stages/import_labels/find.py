"""Finding the labelled images in a source, without reading their labels yet.

Table labels are the lines of a JSON Lines file, or an HTML file beside each image. Entity labels
are a JSON file for each image, as SPADE and FUNSD keep them.
"""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any

from hwpgt.dataset.splits import MIXED
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.formats import ENTITY_FORMATS
from hwpgt.formats.paddleocr import is_label_file, split_named_by
from hwpgt.formats.records import read_records
from hwpgt.formats.spade import SPLIT_LIST_PREFIX, image_named_in
from hwpgt.table import Table, Word

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif")
_HTML_SUFFIXES = (".html", ".htm")
# Only the first two can be read, but the others must be refused as workbooks.
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_IMAGE_KEYS = ("filename", "file_name", "image", "path", "id", "table_id")
_HIDDEN = (".", "~$", "__MACOSX")
SPLITS = {
    "train": "train",
    **dict.fromkeys(["validation", "val", "valid", "dev"], "validation"),
    "test": "test",
    "mixed": "mixed",
}
"""This maps each name that a label may give a split to the dataset's name for it."""
_DEFAULT_ENTITY_SPLIT = "train"
"""Entity labels with no split go here, or a handful of like forms might all end up in `test`."""
_FOLDER_SPLITS = SPLITS | {"training_data": "train", "testing_data": "test"}
# The folder above these says which split their files are in.
_LABEL_FOLDERS = ("annotations", "preprocessed")


@dataclass(frozen=True, slots=True)
class EntityFile:
    path: Path
    format: str


@dataclass(frozen=True, slots=True)
class Draft:
    """A parser's reading of one crop of a scan."""

    table: Table
    words: tuple[Word, ...]
    parser: str
    source: str
    """This is the scan's path, followed by the crop's name within it."""
    scan_sha256: str
    fingerprint: Sequence[int] = ()
    """This is that of the built document which the scan shows, whose near-copy it then is."""


WrittenLabel = Mapping[str, Any] | Path | EntityFile | Draft | DocumentError
"""A label is a line's fields, an HTML file, a file of entities, a draft, or the reason for none."""


@dataclass(frozen=True, slots=True)
class Labelled:
    image: Path
    label: WrittenLabel
    split: str | None = None
    listing: Path | None = None
    """This is the file of labels that it is a line of."""

    @property
    def file(self) -> str:
        """The file that holds the label."""
        file = self.label if isinstance(self.label, Path) else self.listing or self.image
        return _as_text(file)

    @property
    def source(self) -> str:
        return self.label.source if isinstance(self.label, Draft) else _as_text(self.image)


def _as_text(path: Path) -> str:
    """The absolute path, as valid text whatever its bytes. Links are not resolved."""
    return os.fsencode(os.path.abspath(path)).decode(errors="backslashreplace")  # noqa: PTH100


def find_workbooks(source: Path) -> list[Path]:
    """The source if it is a workbook, or those in a folder that holds no other labels."""
    if not source.is_dir():
        return [source] if source.suffix.lower() in _WORKBOOK_SUFFIXES else []
    books = [p for p in _visible_files(source, "*") if p.suffix.lower() in _WORKBOOK_SUFFIXES]
    others = (p.suffix.lower() for p in _visible_files(source, "**/*")) if books else ()
    return books if {".json", ".jsonl", *_HTML_SUFFIXES}.isdisjoint(others) else []


def find_labelled(source: Path, images: Path | None, format: str) -> Iterator[Labelled]:
    """It is lazy, as PubTabNet's own file is gigabytes. An unusable source raises HwpgtError."""
    for path in (source, images):
        if path and not path.exists():
            raise HwpgtError(f"{path} does not exist.")
    if format in ENTITY_FORMATS:
        return _entity_labels(source, images, format)
    return _table_labels(source, images)


# Table labels


def _table_labels(source: Path, images: Path | None) -> Iterator[Labelled]:
    if not source.is_dir():
        return _listed(source, images or source.parent)
    # HTML comes first, since a JSON Lines file beside it is as likely to hold predictions.
    pairs = list(_paired(source, images))
    if any(isinstance(pair.label, Path) for pair in pairs):
        return iter([*pairs, *_unreadable_folders(source, images)])
    listings = [path for path in _visible_files(source, "*") if path.suffix.lower() == ".jsonl"]
    if len(listings) > 1:
        names = ", ".join(path.name for path in listings)
        raise HwpgtError(f"{source} has several JSON Lines files: {names}. Name one of them.")
    listings = listings or list(filter(is_label_file, _visible_files(source, "*")))
    if not listings:
        raise HwpgtError(
            f"{source} has no labels: neither a .jsonl file, nor an image with an .html file of "
            "the same name. For entity labels, give --format spade or funsd."
        )
    return chain.from_iterable(_listed(path, images or source) for path in listings)


def _paired(folder: Path, images: Path | None) -> Iterator[Labelled]:
    pictures, labels = _by_stem(images or folder, _IMAGE_SUFFIXES), _by_stem(folder, _HTML_SUFFIXES)
    for stem in sorted({*pictures, *labels}):
        shown, written = pictures.get(stem, []), labels.get(stem, [])
        top, slash, _ = stem.partition("/")
        split = SPLITS.get(top) if slash else None
        if len(shown) == len(written) == 1:
            yield Labelled(shown[0], written[0], split)
            continue
        if not shown:
            fault = DocumentError("no_image", "no image has the same name")
        elif not written:
            fault = DocumentError("no_label", "no .html file has the same name")
        else:
            suffixes = ", ".join(path.suffix for path in shown + written)
            fault = DocumentError("ambiguous_names", f"keep one image and one label of {suffixes}")
        yield from (Labelled(path, fault, split) for path in shown or written)


def _listed(path: Path, images: Path) -> Iterator[Labelled]:
    if path.suffix.lower() in _IMAGE_SUFFIXES + _HTML_SUFFIXES:
        raise HwpgtError(f"Name the folder that holds {path.name}, or a JSON Lines file of labels.")
    lines: Iterator[tuple[str, Mapping[str, Any]]]
    if path.suffix.lower() == ".json":
        lines = ((record.place, record.fields) for record in read_records(path).values())
    else:
        lines = _lines(path)
    split = split_named_by(path)
    return (replace(_entry(fields, place, images, split), listing=path) for place, fields in lines)


def _lines(path: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """One bad line stops the import, since nothing says which image it was about."""
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if text := line.strip().lstrip("\ufeff"):
                    yield (place := f"{path}, line {number}"), _fields(text, place)
    except UnicodeDecodeError as error:
        raise HwpgtError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def _fields(line: str, place: str) -> Mapping[str, Any]:
    try:
        return {key.strip().lower(): value for key, value in json.loads(line, strict=False).items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise HwpgtError(
            f"{place} is not a JSON object. Each line should be like "
            '{"filename": "a.png", "html": "<table>…"}. Name a JSON list .json instead.'
        ) from error


def _entry(
    fields: Mapping[str, Any], place: str, images: Path, files_split: str | None
) -> Labelled:
    names = (fields.get(key) for key in _IMAGE_KEYS)
    name = next((name.strip() for name in names if isinstance(name, str) and name.strip()), None)
    if name is None or not name.isprintable():
        raise HwpgtError(f'{place} has no "filename" that names an image.')
    split = str(fields.get("split") or files_split or "").strip()
    if split and split.lower() not in SPLITS:
        raise HwpgtError(f"{place} has the split {split!r}. Use train, val or test, or none.")
    return Labelled(_image_path(name, split, images), fields, SPLITS.get(split.lower()))


def _image_path(name: str, split: str, images: Path) -> Path:
    """The first of the usual places that has the file, or else the first place."""
    relative = PureWindowsPath(name).as_posix()
    spellings = (relative, *(unicodedata.normalize(form, relative) for form in ("NFC", "NFD")))
    places = [
        images / part / each for each in spellings for part in (split, split.lower(), "", "images")
    ]
    return next(filter(os.path.isfile, places), images / relative)


# Entity labels


def _entity_labels(source: Path, images: Path | None, format: str) -> Iterator[Labelled]:
    root = source if source.is_dir() else source.parent
    found = _visible_files(source, "**/*") if source.is_dir() else [source]
    files = [path for path in found if path.suffix.lower() == ".json"]
    if not files:
        raise HwpgtError(f"{source} has no .json file. In {format} form each image has its own.")
    top = root.resolve()
    top = top.parent if top.name.lower() in _LABEL_FOLDERS else top
    listed_in = cache(_listed_splits)
    pictures_in = cache(lambda folder: _by_stem(folder, _IMAGE_SUFFIXES, "*"))
    anywhere: dict[str, list[Path]] = defaultdict(list)
    for key, paths in _by_stem(images, _IMAGE_SUFFIXES).items() if images else ():
        anywhere[Path(key).name] += paths

    def labelled(path: Path) -> Labelled:
        named = _named_image(path, (images or root, root, path.parent, path.parent / ".."))
        stem = _stem_key(Path(path.name))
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

    return chain(map(labelled, files), _unreadable_folders(source if source.is_dir() else None))


def _named_image(path: Path, folders: tuple[Path, ...]) -> Path | None:
    name = image_named_in(path)
    return next(filter(os.path.isfile, (f / name for f in folders)), None) if name else None


def _listed_splits(folder: Path) -> Mapping[str, str]:
    splits: dict[str, str] = {}
    for listing in _visible_files(folder, f"{SPLIT_LIST_PREFIX}*.txt"):
        name = listing.stem.removeprefix(SPLIT_LIST_PREFIX)
        if name not in SPLITS:
            raise HwpgtError(f"{listing} is for the split {name!r}. Use train, val or test.")
        try:
            lines = listing.read_text("utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise HwpgtError(f"{listing} is not UTF-8 text. Save it as UTF-8.") from error
        for key in (_key(PureWindowsPath(line.strip())) for line in lines):
            splits[key] = SPLITS[name] if splits.get(key) in (None, SPLITS[name]) else MIXED
    return splits


def _folder_split(folders: tuple[str, ...]) -> str:
    """The split that the innermost of these folders names, if any does."""
    named = (_FOLDER_SPLITS.get(folder.lower()) for folder in reversed(folders))
    return next(filter(None, named), _DEFAULT_ENTITY_SPLIT)


# Files and their names


def _visible_files(folder: Path, pattern: str) -> Iterator[Path]:
    for path in sorted(folder.glob(pattern)):
        parts = path.relative_to(folder).parts
        if not any(part.startswith(_HIDDEN) for part in parts) and path.is_file():
            yield path


def _unreadable_folders(*folders: Path | None) -> list[Labelled]:
    """A search passes over a folder that cannot be listed, so each is reported as a failure."""
    errors: list[OSError] = []
    for folder in filter(None, folders):
        for _, subfolders, _ in os.walk(folder, onerror=errors.append):
            subfolders[:] = [name for name in subfolders if not name.startswith(_HIDDEN)]
    return [
        Labelled(Path(error.filename), DocumentError("unreadable", f"{error.strerror}"))
        for error in errors
    ]


def _by_stem(
    folder: Path, suffixes: tuple[str, ...], pattern: str = "**/*"
) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in _visible_files(folder, pattern):
        if path.suffix.lower() in suffixes:
            found[_stem_key(path.relative_to(folder))].append(path)
    return found


def _stem_key(relative: Path) -> str:
    name = relative.with_suffix("")
    # `scan.png.html` labels `scan.png`.
    return _key(name.with_suffix("") if name.suffix.lower() in _IMAGE_SUFFIXES else name)


def _key(relative: PurePath) -> str:
    """The name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", relative.as_posix()).casefold()
