import pyarrow as pa
import pyarrow.parquet as pq

from hwpgt.dataset.shards import open_shard, read_shard


def test_a_long_file_can_have_few_row_groups(tmp_path):
    path, rows = tmp_path / "long.parquet", [{"n": number} for number in range(300)]
    with open_shard(path, pa.schema([("n", pa.int32())]), rows_per_group=128) as shard:
        for row in rows:
            shard.add(row)
    assert (list(read_shard(path)), pq.ParquetFile(path).num_row_groups) == (rows, 3)
