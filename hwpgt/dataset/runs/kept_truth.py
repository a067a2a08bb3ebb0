"""A stored baseline's own copy of its images and labels: `truth/`, in the dataset's columns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from hwpgt.dataset.runs.answers import departed_id
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import FOLDERS, ID_COLUMNS, TruthSource, image_digest
from hwpgt.dataset.schema import FOLDERS as SCHEMAS
from hwpgt.dataset.shards import Row, open_shard, read_shard
from hwpgt.dataset.store import stable_id_of
from hwpgt.errors import DamagedError, HwpgtError

DEPARTED_ID = "departed_id"
"""The column with the id under which a run answers for this copy of an image."""

Choice = Sequence[tuple[TruthSource, Collection[str]]]
"""Sources, each with the ids of the images to take from it."""


@dataclass(frozen=True)
class KeptTruth:
    root: Path
    track: Track

    def file(self, folder: str) -> Path:
        return self.root / f"{folder}.parquet"

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """A column that an older format lacks is null."""
        names = SCHEMAS[folder].names if columns is None else columns
        return (dict.fromkeys(names) | row for row in read_shard(self.file(folder), names))

    def digest(self) -> str | None:
        """Of all that it holds. None if it was never made, or is damaged."""
        try:
            if self.track == "pages":
                held = {row["table_id"] for row in self.rows("tables", ["table_id"])}
                listed = (t for page in self.rows("pages", ["tables"]) for t in page["tables"])
                if not held.issuperset(table["table_id"] for table in listed):
                    return None
            return _digest(row for folder in self._folders for row in self.rows(folder))
        except DamagedError:
            return None

    def renew(self, choice: Choice, present_digest: str | None) -> None:
        """Hold these images and their labels. Nothing is written if it already does."""
        wanted = (row for folder in self._folders for row in self._chosen(choice, folder))
        if present_digest and present_digest == _digest(wanted):
            return
        for folder in self._folders:
            schema = SCHEMAS[folder].append(pa.field(DEPARTED_ID, pa.string()))
            with open_shard(self.file(folder), schema) as shard:
                for row in self._chosen(choice, folder):
                    image_id = row[ID_COLUMNS[self.track]]
                    shard.add(row | {DEPARTED_ID: departed_id(image_id, image_digest(row))})

    @property
    def _folders(self) -> list[str]:
        return list(dict.fromkeys(["tables", FOLDERS[self.track]]))

    def _chosen(self, choice: Choice, folder: str) -> Iterator[Row]:
        for source, image_ids in choice:
            unseen = set(image_ids)
            for row in source.rows(folder) if image_ids else ():
                if (image_id := row[ID_COLUMNS[self.track]]) in image_ids:
                    unseen.discard(image_id)
                    yield row
            if unseen and folder == FOLDERS[self.track]:
                raise HwpgtError("The dataset changed while it was being read. Try again.")


def _digest(rows: Iterator[Row]) -> str:
    return stable_id_of(row | {"image": image_digest(row)} for row in rows)
