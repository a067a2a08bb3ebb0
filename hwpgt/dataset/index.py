"""A part's index: a second copy of its `documents/` shard, with a digest of each set of rows.

It brings back a lost shard of `documents/`, and tells which rows of any other are still as written.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from hwpgt.dataset.inventory import INDEX, incoming_rows, shard_name
from hwpgt.dataset.records import DocumentRecord
from hwpgt.dataset.schema import DOCUMENTS
from hwpgt.dataset.shards import ROWS_PER_LARGE_GROUP, Row, read_shard

_SCHEMA = DOCUMENTS.append(pa.field("digests", pa.list_(pa.list_(pa.string()))))
_MAY_CHANGE = ("source", "split")
"""These are filled in from the document's record, whenever it changes."""


class Place(NamedTuple):
    """The rows that one edition of a document has in one folder, or its PDF."""

    sha256: str
    origin: str
    variant: str
    folder: str

    @classmethod
    def of(cls, row: Row, folder: str) -> "Place":
        return cls(row["sha256"], row["origin"], row["variant"], folder)


def with_row(digest: str, row: Row) -> str:
    """The digest of some rows and then this one. A column that is added as null changes nothing."""
    said = {name: row[name] for name in row if row[name] is not None and name not in _MAY_CHANGE}
    text = json.dumps(said, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256((digest + text).encode()).hexdigest()[:20]


def digests_of(rows: Iterable[Row], folder: str) -> dict[Place, str]:
    digests: dict[Place, str] = {}
    for row in rows:
        place = Place.of(row, folder)
        digests[place] = with_row(digests.get(place, ""), row)
    return digests


def read_index(root: Path, part: str) -> tuple[list[DocumentRecord], dict[Place, str]]:
    records, digests = [], {}
    for row in read_shard(root / shard_name(INDEX, part)):
        for origin, variant, folder, digest in row.pop("digests", ()):
            digests[Place(row["sha256"], origin, variant, folder)] = digest
        records.append(DocumentRecord.from_row(row))
    return records, digests


def stage_records(
    root: Path, part: str, records: Sequence[DocumentRecord], digests: Mapping[Place, str]
) -> list[str]:
    """Write the part's incoming index and shard of `documents/`, and give their names."""
    by_content = defaultdict(list)
    for place, digest in digests.items():
        by_content[place.sha256].append([*place[1:], digest])
    names = {shard_name("documents", part): DOCUMENTS, shard_name(INDEX, part): _SCHEMA}
    for name, schema in names.items():
        with incoming_rows(root, name, schema, ROWS_PER_LARGE_GROUP) as shard:
            for record in records:
                shard.add(record.to_row() | {"digests": by_content.get(record.sha256 or "", [])})
    return list(names)
