"""What the parser said about each image: `answers/`. Scores can always be made again from it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hwpgt.dataset.shards import Row, open_shard, shard_paths
from hwpgt.formats.cell_list import encodable
from hwpgt.parsers.base import Parsed
from hwpgt.table import Box, Table

ANSWERS = pa.schema(
    [
        ("id", pa.string()),
        ("image_digest", pa.string()),
        ("tables_json", pa.large_string()),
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
    """A shard is added for each batch, so an interrupted run loses one batch at most."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        shards = [pq.read_table(path) for path in shard_paths(folder)]
        self._rows = pa.concat_tables([ANSWERS.empty_table(), *shards])
        self._index = {id_: index for index, id_ in enumerate(self._rows["id"].to_pylist())}

    def get(self, image_id: str) -> Answer | None:
        """The latest answer that was stored before this object was made."""
        if image_id not in self._index:
            return None
        return _answer(self._rows.slice(self._index[image_id], 1).to_pylist()[0])

    def add(self, answers: Iterable[Answer]) -> None:
        self._add_rows(map(_row, answers))

    def keep_only(self, image_ids: Iterable[str]) -> None:
        """Leave one shard, with one answer for each of these images."""
        old = shard_paths(self._folder)
        self._add_rows(self._rows.slice(self._index[id_], 1).to_pylist()[0] for id_ in image_ids)
        for path in old:
            path.unlink()

    def _add_rows(self, rows: Iterable[Row]) -> None:
        number = max((int(path.stem) for path in shard_paths(self._folder)), default=0) + 1
        with open_shard(self._folder / f"{number:08}.parquet", ANSWERS) as shard:
            for row in rows:
                shard.add(row)


def _row(answer: Answer) -> Row:
    tables = [table.to_dict() | {"box": table.box} for table in answer.parsed.tables]
    # A parser's numbers may be NumPy's.
    tables_json = json.dumps(tables, ensure_ascii=False, default=lambda number: number.item())
    texts = {"tables_json": tables_json, "raw": answer.parsed.raw, "error": answer.parsed.error}
    valid = {name: text and encodable(text) for name, text in texts.items()}
    return {"id": answer.id, "image_digest": answer.image_digest, **valid}


def _answer(row: Row) -> Answer:
    tables = tuple(
        replace(Table.from_dict(table), box=table["box"] and Box(*table["box"]))
        for table in json.loads(row["tables_json"])
    )
    return Answer(row["id"], row["image_digest"], Parsed(tables, row["raw"], row["error"]))
