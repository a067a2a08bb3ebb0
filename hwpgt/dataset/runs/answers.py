"""A run's `answers/`: what the parser said about each image. Scores are made from these."""

import json
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hwpgt.dataset.runs.inputs import SourceImage
from hwpgt.dataset.shards import Row, open_shard, parquet_file, read_shard, reading, shard_paths
from hwpgt.formats.tiling import encodable
from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.table import Box, Table

ROWS_PER_SHARD = 20_000
"""It must be even, since `refile` writes rows in pairs."""
_KEPT_OPEN = 4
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


class KeyedRows:
    """A folder of shards in which the latest row for each image's `id` counts.

    A shard is added for each batch, so an interrupted run loses one batch at most.
    It sees the rows that were stored before it was made, and holds only an index of them. A row
    with no digest withdraws the earlier ones.
    """

    def __init__(self, folder: Path, schema: pa.Schema, digest_column: str) -> None:
        self._folder, self._schema, self._digest_column = folder, schema, digest_column
        self._shards = shard_paths(folder)
        self._last_number = int(self._shards[-1].stem) if self._shards else 0
        self._groups: list[tuple[Path, int]] = []
        self._starts: list[int] = []
        hashes = array("q")
        for path in self._shards:
            with reading(path), parquet_file(path) as shard:
                for group in range(shard.num_row_groups):
                    self._groups.append((path, group))
                    self._starts.append(len(hashes))
                    hashes.extend(map(hash, shard.read_row_group(group, ["id"])["id"].to_pylist()))
        self._positions = np.argsort(hashes, kind="stable")
        self._hashes = np.asarray(hashes)[self._positions]
        self._opened = lru_cache(_KEPT_OPEN)(parquet_file)
        self._group_rows = lru_cache(_KEPT_OPEN)(self._read_group)

    def keep_only(self, image_ids: Iterable[str]) -> None:
        """Leave full shards, with the latest row for each of these images."""
        self.add_rows(filter(None, map(self.latest, image_ids)))
        for path in (*self._shards, *self._folder.glob(".*.part")):
            path.unlink()

    def latest(self, image_id: str) -> Row | None:
        first, end = np.searchsorted(self._hashes, [hash(image_id), hash(image_id) + 1])
        for position in reversed(self._positions[first:end]):
            group = bisect_right(self._starts, position) - 1
            row: Row = self._group_rows(group)[position - self._starts[group]]
            if row["id"] == image_id:
                return row if row[self._digest_column] else None
        return None

    def heads(self, columns: Sequence[str]) -> list[Row]:
        """Some columns of every row that counts. One that an older format lacks is null."""
        wanted = dict.fromkeys(["id", self._digest_column, *columns])
        rows = (row for path in self._shards for row in read_shard(path, list(wanted)))
        latest = {row["id"]: wanted | row for row in rows}
        return [row for row in latest.values() if row[self._digest_column]]

    def refile(self, changes: Mapping[str, Row | None]) -> None:
        """Change columns, which may include the `id`, of the rows with these ids. None removes.

        A row's withdrawal and its return are in one shard, so a crash cannot part them.
        """

        def rows() -> Iterator[Row]:
            for image_id, change in changes.items():
                if row := self.latest(image_id):
                    yield {"id": image_id}
                    yield {"id": image_id} if change is None else row | change

        self.add_rows(rows())

    def _read_group(self, index: int) -> list[Row]:
        path, group = self._groups[index]
        with reading(path):
            return list(self._opened(path).read_row_group(group, use_threads=False).to_pylist())

    def add_rows(self, rows: Iterator[Row]) -> None:
        for first in rows:
            self._last_number += 1
            with open_shard(
                self._folder / f"{self._last_number:08}.parquet", self._schema
            ) as shard:
                for row in chain([first], islice(rows, ROWS_PER_SHARD - 1)):
                    shard.add(row)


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
    """It stands in for the pixels of an old baseline's image that has already gone."""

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
