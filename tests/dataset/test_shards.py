import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hwpgt.dataset.shards import open_shard, read_shard, write_shard, write_text
from hwpgt.errors import DamagedError


def test_a_long_file_can_have_few_row_groups(tmp_path):
    path, rows = tmp_path / "long.parquet", [{"n": number} for number in range(300)]
    with open_shard(path, pa.schema([("n", pa.int32())]), rows_per_group=128) as shard:
        for row in rows:
            shard.add(row)
    assert (list(read_shard(path)), pq.ParquetFile(path).num_row_groups) == (rows, 3)


@pytest.mark.parametrize(
    "damaged",
    [
        lambda data: None,
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: data[:2000] + bytes([data[2000] ^ 1]) + data[2001:],
    ],
    ids=["missing", "emptied", "cut", "a flipped bit"],
)
def test_a_damaged_file_is_named(tmp_path, damaged):
    path = tmp_path / "a.parquet"
    write_shard(path, pa.schema([("b", pa.binary())]), [{"b": random.Random(0).randbytes(9000)}])
    data = damaged(path.read_bytes())
    path.unlink() if data is None else path.write_bytes(data)
    with pytest.raises(DamagedError, match=r"a\.parquet is (missing|cut short)"):
        list(read_shard(path))


def test_a_file_is_synced_before_it_has_its_name_and_its_folders_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "new" / "a.txt", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    write_text(path, "text")
    top, file, folder = (each.stat().st_ino for each in (tmp_path, path, path.parent))
    assert synced == [(top, False), (file, False), (folder, True)]
