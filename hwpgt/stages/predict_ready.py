"""Predictions that were made elsewhere, matched to a dataset's images."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from hwpgt.dataset.runs.answers import Answer
from hwpgt.dataset.runs.inputs import SourceImage
from hwpgt.errors import HwpgtError
from hwpgt.formats.cell_list import encodable
from hwpgt.formats.records import Record, read_records
from hwpgt.parsers.base import Parsed


class ReadyPredictions:
    """A record names its image by id or by name, alone or as a path with any suffix."""

    def __init__(self, path: Path, images: Iterable[SourceImage]) -> None:
        records = read_records(path)
        ids_by_name = defaultdict(set)
        for image in images:
            file_name = _file_name(image.file_name or image.id)
            for name in (image.id, file_name, PureWindowsPath(file_name).stem):
                ids_by_name[name].add(image.id)
        self._records: dict[str, Record] = {}
        for record in records.values():
            name = _file_name(record.id)
            if ids := ids_by_name.get(name) or ids_by_name.get(PureWindowsPath(name).stem):
                self._assign(record, ids)
        if not self._records:
            raise HwpgtError(
                f"No id in {path} names an image of this run. "
                f"Ids look like {next(iter(ids_by_name))!r}: a table_id, or a page_id for pages."
            )
        self.unknown_ids = len(records) - len(self._records)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        self.signature = f"file:{encodable(path.name)}|sha256:{digest}"

    def _assign(self, record: Record, image_ids: set[str]) -> None:
        image_id, *others = image_ids
        if others:
            raise HwpgtError(f"{record.place}: {record.id!r} names several images. Use their ids.")
        if (earlier := self._records.setdefault(image_id, record)) is not record:
            raise HwpgtError(f"{record.place} and {earlier.place} name the same image. Keep one.")

    def has(self, image_id: str) -> bool:
        """Whether the file holds a record for this image."""
        return image_id in self._records

    def answer(self, image: SourceImage) -> Answer:
        record = self._records.get(image.id)
        parsed = record_answer(record) if record else Parsed(error="not in the predictions file")
        return Answer(image.id, image.digest, parsed)


def record_answer(record: Record) -> Parsed:
    """What cannot be understood is a miss with a reason, as it is from a running parser."""
    try:
        tables = tuple(record.tables())
    except HwpgtError as error:
        return Parsed(raw=record.text, error=str(error))
    if tables:
        return Parsed(tables, record.text)
    if reported := record.fields.get("error") or record.fields.get("reason"):
        return Parsed(raw=record.text, error=str(reported))
    has_text = bool(record.text and record.text.strip())
    return Parsed(raw=record.text, error="no table in the output" if has_text else None)


def _file_name(path: str) -> str:
    # A Windows path splits at both kinds of slash.
    return unicodedata.normalize("NFC", PureWindowsPath(path).name)
