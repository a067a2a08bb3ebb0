"""Finding labelled images: the lines of a JSON Lines file, or a folder's images and HTML files."""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.formats.records import read_records

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif")
HTML_SUFFIXES = (".html", ".htm")
IMAGE_KEYS = ("filename", "file_name", "image", "path", "id")
_HIDDEN = (".", "~$", "__MACOSX")
SPLITS = {
    "train": "train",
    **dict.fromkeys(["validation", "val", "valid", "dev"], "validation"),
    "test": "test",
    "mixed": "mixed",
}


@dataclass(frozen=True, slots=True)
class EntityFile:
    path: Path
    format: str


WrittenLabel = Mapping[str, Any] | Path | EntityFile | DocumentError
"""A line's fields, an HTML file, a file of entities, or why there is none."""


@dataclass(frozen=True, slots=True)
class Labelled:
    image: Path
    label: WrittenLabel
    split: str | None = None

    @property
    def source(self) -> str:
        """Valid text whatever the bytes of the name. Links stay as they were typed."""
        return os.fsencode(os.path.abspath(self.image)).decode(errors="backslashreplace")  # noqa: PTH100


def find_labelled(source: Path, images: Path | None) -> Iterator[Labelled]:
    """Lazily, since PubTabNet's own file is gigabytes. Raises HwpgtError for an unusable source."""
    check_exist(source, images)
    if not source.is_dir():
        return _listed(source, images or source.parent)
    # HTML comes first, since a JSON Lines file beside it is as likely to hold predictions.
    pairs = list(_paired(source, images))
    if any(isinstance(pair.label, Path) for pair in pairs):
        return iter([*pairs, *unreadable_folders(source, images)])
    listings = [path for path in visible_files(source, "*") if path.suffix.lower() == ".jsonl"]
    if len(listings) > 1:
        names = ", ".join(path.name for path in listings)
        raise HwpgtError(f"{source} has several JSON Lines files: {names}. Name one of them.")
    if not listings:
        raise HwpgtError(
            f"{source} has no labels: neither a .jsonl file, nor an image with an .html file of "
            "the same name. For entity labels, give --format spade or funsd."
        )
    return _listed(listings[0], images or source)


def check_exist(*paths: Path | None) -> None:
    for path in paths:
        if path and not path.exists():
            raise HwpgtError(f"{path} does not exist.")


def visible_files(folder: Path, pattern: str) -> Iterator[Path]:
    for path in sorted(folder.glob(pattern)):
        parts = path.relative_to(folder).parts
        if not any(part.startswith(_HIDDEN) for part in parts) and path.is_file():
            yield path


def unreadable_folders(*folders: Path | None) -> list[Labelled]:
    """A search passes over a folder that cannot be listed, so each is reported as a failure."""
    errors: list[OSError] = []
    for folder in filter(None, folders):
        for _, subfolders, _ in os.walk(folder, onerror=errors.append):
            subfolders[:] = [name for name in subfolders if not name.startswith(_HIDDEN)]
    return [
        Labelled(Path(error.filename), DocumentError("unreadable", f"{error.strerror}"))
        for error in errors
    ]


def by_stem(
    folder: Path, suffixes: tuple[str, ...], pattern: str = "**/*"
) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in visible_files(folder, pattern):
        if path.suffix.lower() in suffixes:
            found[stem_key(path.relative_to(folder))].append(path)
    return found


def stem_key(relative: Path) -> str:
    name = relative.with_suffix("")
    # `scan.png.html` labels `scan.png`.
    name = name.with_suffix("") if name.suffix.lower() in IMAGE_SUFFIXES else name
    return unicodedata.normalize("NFC", name.as_posix()).casefold()


def _paired(folder: Path, images: Path | None) -> Iterator[Labelled]:
    pictures, labels = by_stem(images or folder, IMAGE_SUFFIXES), by_stem(folder, HTML_SUFFIXES)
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
    if path.suffix.lower() in IMAGE_SUFFIXES + HTML_SUFFIXES:
        raise HwpgtError(f"Name the folder that holds {path.name}, or a JSON Lines file of labels.")
    if path.suffix.lower() == ".json":
        return (
            _entry(record.fields, record.place, images) for record in read_records(path).values()
        )
    return (_entry(fields, place, images) for place, fields in _lines(path))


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


def _entry(fields: Mapping[str, Any], place: str, images: Path) -> Labelled:
    names = (fields.get(key) for key in IMAGE_KEYS)
    name = next((name.strip() for name in names if isinstance(name, str) and name.strip()), None)
    if name is None or not name.isprintable():
        raise HwpgtError(f'{place} has no "filename" that names an image.')
    split = str(fields.get("split") or "").strip()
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
