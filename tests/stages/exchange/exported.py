import json

from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.store import Dataset


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def dataset_of(folder, tables, pages=()):
    dataset = Dataset.open_or_create(folder)
    for name, rows in (("tables", tables), ("pages", pages)):
        write_shard(dataset.shard(name, "rows"), FOLDERS[name], rows)
    return folder
