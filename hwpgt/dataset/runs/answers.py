"""A run's `answers/`: what the parser said about each image. Scores are made from these."""

import json
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from hwpgt.dataset.shards import (
    Row,
    ShardWriter,
    open_shard,
    parquet_file,
    read_batches,
    read_shard,
    reading,
    shard_paths,
)
from hwpgt.dataset.store import stable_id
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
        ("warnings", pa.list_(pa.string())),
    ]
)


_CONTENT = ("tables_json", "raw", "error", "warnings")
Head = TypeVar("Head")


class AnswerKey(NamedTuple):
    """A stored answer that has not been read."""

    id: str
    input_digest: str
    digest: str
    """It hashes all of the answer that a pair is made from."""
    is_final: bool
    """A crash or a timeout gave no answer, so it is tried again; nonsense is an answer."""

    def settles(self, input_digest: str) -> bool:
        return self.is_final and self.input_digest == input_digest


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
        self._sizes: list[int] = []
        hashes = array("q")
        for path in self._shards:
            with reading(path), parquet_file(path) as shard:
                self._sizes.append(shard.metadata.num_rows)
                for group in range(shard.num_row_groups):
                    self._groups.append((path, group))
                    self._starts.append(len(hashes))
                    hashes.extend(map(hash, shard.read_row_group(group, ["id"])["id"].to_pylist()))
        self._positions = np.argsort(hashes, kind="stable")
        self._hashes = np.asarray(hashes)[self._positions]
        self._opened = lru_cache(_KEPT_OPEN)(parquet_file)
        self._group_rows = lru_cache(_KEPT_OPEN)(self._read_group)

    def keep_only(self, image_ids: Iterable[str]) -> None:
        """Leave full shards, with the latest row for each of these images and no other."""
        latest = {row["id"]: (n, row[self._digest_column]) for n, row in enumerate(self._rows(()))}
        is_live = np.zeros(len(self._hashes), bool)
        is_live[[latest[i][0] for i in image_ids if i in latest and latest[i][1]]] = True
        ends = accumulate(self._sizes)
        masks = {
            p: is_live[e - n : e] for p, n, e in zip(self._shards, self._sizes, ends, strict=True)
        }
        rewritten = [p for p, mask in masks.items() if not mask.all() or len(mask) < ROWS_PER_SHARD]
        if len(rewritten) == 1 and masks[rewritten[0]].all():
            rewritten = []

        def live() -> Iterator[pa.RecordBatch]:
            for path in rewritten:
                start = 0
                for batch in read_batches(path):
                    if (mask := masks[path][start : start + len(batch)]).any():
                        yield batch.filter(mask)
                    start += len(batch)

        self._add_batches(live())
        for path in (*rewritten, *self._folder.glob(".*.part")):
            path.unlink()

    def latest(self, image_id: str) -> Row | None:
        first, end = np.searchsorted(self._hashes, [hash(image_id), hash(image_id) + 1])
        for position in reversed(self._positions[first:end]):
            group = bisect_right(self._starts, position) - 1
            row: Row = self._group_rows(group)[position - self._starts[group]]
            if row["id"] == image_id:
                return row if row[self._digest_column] else None
        return None

    def heads(self, columns: Sequence[str], head: Callable[[Row], Head]) -> dict[str, Head]:
        """By the id of each row that counts, what `head` makes of these columns."""
        heads = {}
        for row in self._rows(columns):
            if row[self._digest_column]:
                heads[row["id"]] = head(row)
            else:
                heads.pop(row["id"], None)
        return heads

    def _rows(self, columns: Sequence[str]) -> Iterator[Row]:
        """A column that an older format lacks is null."""
        wanted = dict.fromkeys(["id", self._digest_column, *columns])
        return (wanted | row for path in self._shards for row in read_shard(path, list(wanted)))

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
            with self._new_shard() as shard:
                for row in chain([first], islice(rows, ROWS_PER_SHARD - 1)):
                    shard.add(row)

    def _add_batches(self, batches: Iterator[pa.RecordBatch]) -> None:
        for first in batches:
            with self._new_shard() as shard:
                n_rows = 0
                for batch in chain([first], batches):
                    # The empty table gives an older format's rows the columns that they lack.
                    tables = [self._schema.empty_table(), pa.table(batch)]
                    shard.add_table(pa.concat_tables(tables, promote_options="permissive"))
                    if (n_rows := n_rows + len(batch)) >= ROWS_PER_SHARD:
                        break

    def _new_shard(self) -> AbstractContextManager[ShardWriter]:
        self._last_number += 1
        return open_shard(self._folder / f"{self._last_number:08}.parquet", self._schema)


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
        return list(self.heads(ImageKey._fields, lambda row: ImageKey(**row)).values())

    def answer_keys(self) -> dict[str, AnswerKey]:
        def key(row: Row) -> AnswerKey:
            digest = stable_id(*(repr(row[name]) for name in _CONTENT))
            is_final = not row["error"] or row["raw"] is not None
            return AnswerKey(row["id"], row["image_digest"], digest, is_final)

        return self.heads(_CONTENT, key)

    def get(self, image_id: str) -> Answer | None:
        row = self.latest(image_id)
        return answer_of(row) if row else None

    def has_words(self, image_id: str) -> bool:
        """This is far quicker than decoding the answer."""
        return (self.latest(image_id) or {}).get("words_json") not in (None, "[]")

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
    key = ImageKey(answer.id, answer.image_digest, answer.pixel_digest)
    return key._asdict() | valid | {"warnings": [*map(encodable, answer.parsed.warnings)]}


def _json(value: object) -> str:
    # A parser's numbers may be NumPy's.
    return json.dumps(value, ensure_ascii=False, default=lambda number: number.item())


def answer_of(row: Row) -> Answer:
    tables = tuple(
        replace(Table.from_dict(table), box=table["box"] and Box(*table["box"]))
        for table in json.loads(row["tables_json"])
    )
    # Format 1 kept no words.
    stored_words = json.loads(row.get("words_json") or "[]")
    words = tuple(ReadWord(text, Box(*box), *rest) for text, box, *rest in stored_words)
    parsed = Parsed(tables, row["raw"], row["error"], words, tuple(row.get("warnings") or ()))
    return Answer(row["id"], row["image_digest"], parsed, row.get("pixel_digest"))
