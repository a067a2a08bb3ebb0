"""Images named by their place in the dataset, so that a job passes a path and no pixels."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from hwpgt.dataset.runs.inputs import SourceImage
from hwpgt.dataset.shards import Row, parquet_file, read_shard, reading

BATCH_IMAGES = 32


class ImageBatch(NamedTuple):
    shard: Path
    id_column: str
    rows: Sequence[int]
    """Ascending."""

    def read(self) -> list[SourceImage]:
        """If a build has replaced the shard these may be other images, but under their own ids."""
        rows = self.columns(self.id_column, "image")
        return [SourceImage.of(row, self.id_column) for row in rows]

    def columns(self, *names: str) -> Iterator[Row]:
        stat = self.shard.stat()
        shard, start = _opened(self.shard, stat.st_ino, stat.st_mtime_ns), 0
        for group in range(shard.num_row_groups):
            end = start + shard.metadata.row_group(group).num_rows
            if wanted := [row - start for row in self.rows if start <= row < end]:
                with reading(self.shard):
                    rows = shard.read_row_group(group, names).take(wanted).to_pylist()
                yield from rows
            if (start := end) > self.rows[-1]:
                return


def batches_of(
    shards: Iterable[Path], id_column: str, columns: Sequence[str], is_due: Callable[[Row], bool]
) -> list[ImageBatch]:
    """The rows that are due, as `is_due` judges them by their id and these columns."""
    batches = []
    for shard in shards:
        rows = enumerate(read_shard(shard, sorted({id_column, *columns})))
        due = array("I", (index for index, row in rows if is_due(row)))
        for start in range(0, len(due), BATCH_IMAGES):
            batch = due[start : start + BATCH_IMAGES]
            batches.append(ImageBatch(shard.absolute(), id_column, batch))
    return batches


@lru_cache(maxsize=1)
def _opened(shard: Path, *_version: int) -> pq.ParquetFile:
    """A large shard takes longer to open than a batch takes to read."""
    return parquet_file(shard)
