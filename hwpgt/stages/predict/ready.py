"""Predictions that were made elsewhere, matched to a dataset's images."""

import hashlib
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from hwpgt.dataset.runs.answers import Answer
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import SourceImage
from hwpgt.errors import HwpgtError
from hwpgt.formats.answers import UNKNOWN, Subject
from hwpgt.formats.records import Record, match_records, read_records
from hwpgt.formats.tiling import encodable
from hwpgt.parsers.base import Parsed


class ReadyPredictions:
    """A record names its image by id or by name, alone or as a path with any suffix."""

    def __init__(self, path: Path, images: Iterable[SourceImage], track: Track) -> None:
        self._is_whole = track != "crops"
        records = read_records(path)
        names = [
            (image.id, name)
            for image in images
            for name in (image.id, PureWindowsPath(image.file_name or image.id).name)
        ]
        self._records = match_records(records.values(), names)
        if not self._records:
            raise HwpgtError(
                f"No id in {path} names an image of this run. "
                f"Ids look like {names[0][0]!r}: a table_id, a page_id for pages, or for documents "
                "the PDF's file name."
            )
        self.unknown_ids = len(records) - len(self._records)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        self.signature = f"file:{encodable(path.name)}|sha256:{digest}"

    def has(self, image_id: str) -> bool:
        """Whether the file holds a record for this image."""
        return image_id in self._records

    def answer(self, image: SourceImage) -> Answer:
        parsed = Parsed(error="not in the predictions file")
        if record := self._records.get(image.id):
            parsed = record_answer(record, Subject(image.size_px(), self._is_whole))
        return Answer(image.id, image.digest, parsed)


def record_answer(record: Record, subject: Subject = UNKNOWN) -> Parsed:
    """What cannot be understood is a miss with a reason, as it is from a running parser."""
    try:
        tables = tuple(record.tables(subject))
    except HwpgtError as error:
        return Parsed(raw=record.text, error=str(error))
    reported = record.fields.get("error") or record.fields.get("reason")
    if tables or reported:
        return Parsed(tables, record.text, str(reported) if reported else None)
    has_text = bool(record.text and record.text.strip())
    return Parsed(raw=record.text, error="no table in the output" if has_text else None)
