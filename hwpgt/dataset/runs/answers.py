"""What the parser said about each image: `answers/`. Scores can always be made again from it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from hwpgt.dataset.runs.inputs import SourceImage
from hwpgt.dataset.runs.keyed_rows import KeyedRows
from hwpgt.dataset.shards import Row
from hwpgt.formats.cell_list import encodable
from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.table import Box, Table

ANSWERS = pa.schema(
    [
        ("id", pa.string()),
        ("image_digest", pa.string()),
        ("pixel_digest", pa.string()),
        ("label_digest", pa.string()),
        ("tables_json", pa.large_string()),
        ("words_json", pa.large_string()),
        ("raw", pa.large_string()),
        ("error", pa.string()),
    ]
)


@dataclass(frozen=True, slots=True)
class Answer:
    id: str
    image_digest: str
    parsed: Parsed
    pixel_digest: str | None = None


class ImageKey(NamedTuple):
    """How an answer knows its image."""

    id: str
    image_digest: str
    pixel_digest: str | None = None
    """0.3.0 and earlier did not store it."""
    label_digest: str | None = None
    """Stands in for the pixels in a baseline whose image was gone before they were recorded."""

    @property
    def departed_id(self) -> str:
        """The id of another run's answer for a baseline's image that the dataset no longer has."""
        return departed_id(self.id, self.image_digest)

    @property
    def is_departed(self) -> bool:
        return "@" in self.id


def departed_id(image_id: str, image_digest: str) -> str:
    # The dataset may have other pixels under the same id.
    return f"{image_id}@{image_digest}"


class Answers(KeyedRows):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, ANSWERS, "image_digest")

    def image_keys(self) -> list[ImageKey]:
        return [ImageKey(**row) for row in self.heads(ImageKey._fields)]

    def get(self, image_id: str) -> Answer | None:
        row = self.latest(image_id)
        return _answer(row) if row else None

    def has_answered(self, image: SourceImage) -> bool:
        """A crash or a timeout gave no answer, so it is tried again; nonsense is an answer."""
        row = self.latest(image.id)
        if row is None or row["image_digest"] != image.digest:
            return False
        return not row["error"] or row["raw"] is not None

    def add(self, answers: Iterable[Answer]) -> None:
        self.add_rows(map(_row, answers))


def _row(answer: Answer) -> Row:
    tables = [table.to_dict() | {"box": table.box} for table in answer.parsed.tables]
    words = [[w.text, w.box, w.confidence, w.table, w.cell] for w in answer.parsed.words]
    texts = {
        "tables_json": _json(tables),
        "words_json": _json(words),
        "raw": answer.parsed.raw,
        "error": answer.parsed.error,
    }
    valid = {name: text and encodable(text) for name, text in texts.items()}
    return ImageKey(answer.id, answer.image_digest, answer.pixel_digest)._asdict() | valid


def _json(value: object) -> str:
    # A parser's numbers may be NumPy's.
    return json.dumps(value, ensure_ascii=False, default=lambda number: number.item())


def _answer(row: Row) -> Answer:
    tables = tuple(
        replace(Table.from_dict(table), box=table["box"] and Box(*table["box"]))
        for table in json.loads(row["tables_json"])
    )
    # Format 1 kept no words.
    stored_words = json.loads(row.get("words_json") or "[]")
    words = tuple(ReadWord(text, Box(*box), *rest) for text, box, *rest in stored_words)
    parsed = Parsed(tables, row["raw"], row["error"], words)
    return Answer(row["id"], row["image_digest"], parsed, row.get("pixel_digest"))
