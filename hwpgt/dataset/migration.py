"""From format 1 to format 2, whose `tables/` has three more columns for entity labels."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hwpgt.dataset.schema import TABLES
from hwpgt.dataset.shards import (
    ROWS_PER_GROUP,
    atomic_file,
    parquet_file,
    parquet_writer,
    reading,
    shard_paths,
)
from hwpgt.errors import DamagedError


def add_entity_columns(root: Path) -> None:
    """They are null until the documents are built again. Safe to interrupt and to repeat."""
    # A killed build may have left rows that its journal has yet to move in.
    staged = root.glob(".staging/*/tables.parquet")
    # Readers take a folder's columns from its first shard, so that one changes last.
    for path in (*staged, *reversed(shard_paths(root / "tables"))):
        # A damaged shard is left for the repair, which saves what it can of it.
        with suppress(DamagedError), reading(path):
            columns = pq.read_schema(path).names
            if "html" in columns and columns != TABLES.names:
                _widen(path)


def _widen(path: Path) -> None:
    with (
        atomic_file(path) as scratch,
        parquet_file(path) as old,
        parquet_writer(scratch, TABLES) as new,
    ):
        for batch in old.iter_batches(ROWS_PER_GROUP):
            columns = [
                batch[f.name] if f.name in batch.schema.names else pa.nulls(len(batch), f.type)
                for f in TABLES
            ]
            new.write_table(pa.Table.from_arrays(columns, schema=TABLES))
