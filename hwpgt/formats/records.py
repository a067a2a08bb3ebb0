"""Files that hold another tool's answer for each id.

Such a file is JSON Lines, a JSON list, or PubTabNet's JSON object from id to HTML.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from hwpgt.errors import HwpgtError
from hwpgt.formats.answers import (
    TEXT_KEYS,
    UNKNOWN,
    NoTableError,
    Subject,
    read_answer,
)
from hwpgt.formats.layouts import LAYOUT_KEYS
from hwpgt.formats.tiling import encodable
from hwpgt.table import Table

ID_KEYS = ("id", "table_id", "page_id", "filename", "path", "input_path")
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
# The end of an id such as `table 3.1` or `report.t2` is no suffix.
_SUFFIX = re.compile(r"(?<=.)\.(?:[a-z]+|jp2)$", re.IGNORECASE)
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")


@dataclass(frozen=True, slots=True)
class Record:
    """One entry of a file: the tables that it gives for one id."""

    id: str
    place: str
    """Messages name the entry by this file and line."""
    fields: Mapping[str, Any]

    @property
    def written_id(self) -> str | int:
        """The id as the file has it, which may be a number."""
        written = self.fields.get("id")
        return written if isinstance(written, int) else self.id

    @property
    def text(self) -> str | None:
        return _text(self.fields)

    def tables(self, subject: Subject = UNKNOWN) -> list[Table]:
        """Raises HwpgtError if they are malformed or past the size limits."""
        try:
            return [table for table in read_answer(self.fields, subject) if table.cells]
        except NoTableError:
            return []
        except _MALFORMED as error:
            raise HwpgtError(f"not a valid table: {error}") from error


def read_records(path: Path) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for place, fields in _objects(path):
        record = _record(place, fields)
        if (earlier := records.setdefault(record.id, record)).fields != record.fields:
            raise HwpgtError(f"{place}: id {record.id!r} is also at {earlier.place}. Keep one.")
    return records


def match_records(records: Iterable[Record], names: Iterable[tuple[str, str]]) -> dict[str, Record]:
    """The record for each id that has one. `names` pairs an id with a name that it goes by.

    A record gives a name as it is, or as a path: with more or fewer of its folders, and with
    any suffix or none. Raises HwpgtError where that leaves a choice.
    """
    exact, by_file_name = defaultdict(set), defaultdict(list)
    for known_id, name in names:
        exact[name].add(known_id)
        *folders, file_name = _path_parts(name)
        for key in {file_name, _stem(file_name)}:
            by_file_name[key].append((known_id, folders))
    matched: dict[str, Record] = {}
    for record in records:
        *folders, file_name = _path_parts(record.id)
        alike = by_file_name.get(file_name) or by_file_name.get(_stem(file_name), [])
        ids = exact.get(record.id) or _in_same_folders(folders, alike)
        if len(ids) > 1:
            raise HwpgtError(f"{record.place}: {record.id!r} names several images. Use their ids.")
        if ids and (earlier := matched.setdefault(min(ids), record)) is not record:
            raise HwpgtError(f"{record.place} and {earlier.place} name the same image. Keep one.")
    return matched


def _path_parts(name: str) -> list[str]:
    # A Windows path splits at both kinds of slash.
    return list(PureWindowsPath(unicodedata.normalize("NFC", name)).parts) or [name]


def _stem(file_name: str) -> str:
    return _SUFFIX.sub("", file_name)


def _in_same_folders(folders: list[str], known: list[tuple[str, list[str]]]) -> set[str]:
    """The ids whose folders agree with these as far up as both go, and go furthest."""
    ids_by_depth = defaultdict(set)
    for known_id, theirs in known:
        depth = min(len(folders), len(theirs))
        if folders[::-1][:depth] == theirs[::-1][:depth]:
            ids_by_depth[depth].add(known_id)
    return ids_by_depth[max(ids_by_depth, default=0)]


def _objects(path: Path) -> Iterator[tuple[str, Any]]:
    values = list(_values(path))
    whole = values[0][1] if len(values) == 1 else None
    if isinstance(whole, list):
        yield from ((f"{path}, item {n}", fields) for n, fields in enumerate(whole, 1))
    elif isinstance(whole, dict) and not {*ID_KEYS, *TEXT_KEYS} & {*map(str.lower, whole)}:
        for key, value in whole.items():
            fields = value if isinstance(value, dict) else {"html": value}
            yield f"{path}, key {key!r}", fields | {"id": key}
    else:
        yield from ((f"{path}, line {line}", fields) for line, fields in values)


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its line, however the values are laid out."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise HwpgtError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise HwpgtError(f"Cannot read {path}: {error.strerror}.") from error
    decoder = json.JSONDecoder(strict=False)
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise HwpgtError(
                f"{path}, line {line} is not JSON: {text[start : start + 20]!r}… ({error}). "
                'Each line should be like {"id": "t1", "html": "<table>…"}.'
            ) from error
        yield line, value


def _record(place: str, value: object) -> Record:
    if not isinstance(value, dict):
        raise HwpgtError(f'{place} is not an object with "id" and "html".')
    fields = {key if key in LAYOUT_KEYS else key.strip().lower(): v for key, v in value.items()}
    found = next((fields[key] for key in ID_KEYS if fields.get(key) is not None), None)
    if not isinstance(found, str | int | float):
        raise HwpgtError(f'{place} has no "id", only {", ".join(value)}.')
    if not {*TEXT_KEYS, *LAYOUT_KEYS, "tables", "cells", "error"} & fields.keys():
        raise HwpgtError(f'{place} has no "html" (or "markdown", "otsl" or "tables").')
    # Data frames turn whole numbers into floats.
    name = str(int(found) if isinstance(found, float) and found.is_integer() else found)
    return Record(unicodedata.normalize("NFC", encodable(name)).strip(), place, fields)


def _text(fields: Mapping[str, Any]) -> str | None:
    return next(
        (text for key in TEXT_KEYS if isinstance(text := fields.get(key), str) and text), None
    )
