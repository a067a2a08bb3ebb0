"""What the parser said about each image: `answers/`. Scores can always be made again from it."""

import json
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hwpgt.dataset.runs.inputs import SourceImage
from hwpgt.dataset.shards import Row, open_shard, shard_paths
from hwpgt.formats.cell_list import encodable
from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.table import Box, Table

ANSWERS_PER_SHARD = 20_000
_KEPT_OPEN = 4

ANSWERS = pa.schema(
    [
        ("id", pa.string()),
        ("image_digest", pa.string()),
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


class Answers:
    """A shard is added for each batch, so an interrupted run loses one batch at most.

    It sees the answers that were stored before it was made, and holds only an index of them.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shards = shard_paths(folder)
        self._last_number = int(self._shards[-1].stem) if self._shards else 0
        self._groups: list[tuple[Path, int]] = []
        self._starts: list[int] = []
        hashes = array("q")
        for path in self._shards:
            with pq.ParquetFile(path) as shard:
                for group in range(shard.num_row_groups):
                    self._groups.append((path, group))
                    self._starts.append(len(hashes))
                    hashes.extend(map(hash, shard.read_row_group(group, ["id"])["id"].to_pylist()))
        self._positions = np.argsort(hashes, kind="stable")
        self._hashes = np.asarray(hashes)[self._positions]
        self._opened = lru_cache(_KEPT_OPEN)(pq.ParquetFile)
        self._group_rows = lru_cache(_KEPT_OPEN)(self._read_group)

    def get(self, image_id: str) -> Answer | None:
        row = self._latest(image_id)
        return _answer(row) if row else None

    def has_answered(self, image: SourceImage) -> bool:
        """A crash or a timeout gave no answer, so it is tried again; nonsense is an answer."""
        row = self._latest(image.id)
        if row is None or row["image_digest"] != image.digest:
            return False
        return not row["error"] or row["raw"] is not None

    def add(self, answers: Iterable[Answer]) -> None:
        self._add_rows(map(_row, answers))

    def keep_only(self, image_ids: Iterable[str]) -> None:
        """Leave full shards, with the latest answer for each of these images."""
        self._add_rows(filter(None, map(self._latest, image_ids)))
        for path in (*self._shards, *self._folder.glob(".*.part")):
            path.unlink()

    def _latest(self, image_id: str) -> Row | None:
        first, end = np.searchsorted(self._hashes, [hash(image_id), hash(image_id) + 1])
        for position in reversed(self._positions[first:end]):
            group = bisect_right(self._starts, position) - 1
            row: Row = self._group_rows(group)[position - self._starts[group]]
            if row["id"] == image_id:
                return row
        return None

    def _read_group(self, index: int) -> list[Row]:
        path, group = self._groups[index]
        return list(self._opened(path).read_row_group(group, use_threads=False).to_pylist())

    def _add_rows(self, rows: Iterator[Row]) -> None:
        for first in rows:
            self._last_number += 1
            with open_shard(self._folder / f"{self._last_number:08}.parquet", ANSWERS) as shard:
                for row in chain([first], islice(rows, ANSWERS_PER_SHARD - 1)):
                    shard.add(row)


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
    return {"id": answer.id, "image_digest": answer.image_digest, **valid}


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
    return Answer(row["id"], row["image_digest"], Parsed(tables, row["raw"], row["error"], words))
