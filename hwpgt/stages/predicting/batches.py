"""Images named by their place in the dataset, so that a job passes a path and no pixels."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from hwpgt.dataset.runs.info import Selection, Track
from hwpgt.dataset.runs.inputs import FILTER_COLUMNS, SourceImage, image_digest
from hwpgt.dataset.shards import Row, read_shard, shard_paths
from hwpgt.dataset.store import Dataset

BATCH_IMAGES = 32
_FOLDER_AND_ID = {"crops": ("tables", "table_id"), "pages": ("pages", "page_id")}


class ImageBatch(NamedTuple):
    shard: Path
    id_column: str
    rows: Sequence[int]
    """Ascending."""

    def read(self) -> list[SourceImage]:
        """If a build has replaced the shard these may be other images, but under their own ids."""
        rows = self.columns(self.id_column, "image")
        return [_image(row, self.id_column) for row in rows]

    def columns(self, *names: str) -> Iterator[Row]:
        stat = self.shard.stat()
        shard, start = _opened(self.shard, stat.st_ino, stat.st_mtime_ns), 0
        for group in range(shard.num_row_groups):
            end = start + shard.metadata.row_group(group).num_rows
            if wanted := [row - start for row in self.rows if start <= row < end]:
                yield from shard.read_row_group(group, names).take(wanted).to_pylist()
            if (start := end) > self.rows[-1]:
                return


def image_batches(
    dataset: Dataset,
    track: Track,
    selection: Selection,
    is_done: Callable[[SourceImage], bool] | None = None,
) -> list[ImageBatch]:
    """The selected images that are not done. Without `is_done`, no image is read."""
    folder, id_column = _FOLDER_AND_ID[track]
    columns = (*FILTER_COLUMNS, id_column, "image") if is_done else FILTER_COLUMNS
    batches = []
    for shard in shard_paths(dataset.root.absolute() / folder):
        due = array("I")
        for index, row in enumerate(read_shard(shard, columns)):
            if selection.holds(row) and not (is_done and is_done(_image(row, id_column))):
                due.append(index)
        for start in range(0, len(due), BATCH_IMAGES):
            batches.append(ImageBatch(shard, id_column, due[start : start + BATCH_IMAGES]))
    return batches


def image_ids(dataset: Dataset, track: Track, selection: Selection) -> Iterator[str]:
    folder, id_column = _FOLDER_AND_ID[track]
    rows = dataset.rows(folder, (*FILTER_COLUMNS, id_column))
    return (row[id_column] for row in rows if selection.holds(row))


def _image(row: Row, id_column: str) -> SourceImage:
    image = row["image"]
    return SourceImage(row[id_column], image["path"], image["bytes"], image_digest(row))


@lru_cache(maxsize=1)
def _opened(shard: Path, *_version: int) -> pq.ParquetFile:
    """A large shard takes longer to open than a batch takes to read."""
    return pq.ParquetFile(shard, pre_buffer=False)
