"""`stored/` has a tiny dataset for each released format. They are never rewritten."""

import shutil
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import hwpgt
from hwpgt.dataset import store
from hwpgt.dataset.schema import FOLDERS, FORMAT_VERSION
from hwpgt.dataset.yields import count_yields

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_dataset_opens_whole_and_can_grow(version, tmp_path, samples):
    root = shutil.copytree(STORED / f"format_{version}", tmp_path / "data")
    dataset = hwpgt.Dataset.open(root)
    [row] = dataset.rows("tables")
    assert [cell.text for cell in hwpgt.Table.from_dict(row).cells] == [
        "구분",
        "금액",
        "합계",
        "△1,234",
    ]
    assert sorted(each["status"] for each in dataset.rows("documents")) == ["failed", "ok"]
    assert [each.rejected for each in count_yields(dataset)] == [{"missing_glyph": 1}]
    assert len(list(dataset.rows("pages"))) == 1
    assert hwpgt.write_report(root, "first").is_file()

    hwpgt.build(samples / "application.hwp", root, workers=1)
    assert row in dataset.rows("tables")
    assert hwpgt.score(root, "baseline").totals.cells_matched == 3 + (version > 2)
    totals = hwpgt.score(root, "first").totals
    assert (totals.cells_matched, totals.numeric_matched) == ((4, 1) if version > 2 else (3, 0))
    assert dataset.manifest()["format_version"] == FORMAT_VERSION
    rows = list(dataset.rows("tables"))
    assert pq.read_table(root / "tables").to_pylist() == rows
    labelled = duckdb.sql(f"select count(entities) from '{root}/tables/*.parquet'").fetchall()
    assert labelled == [(len(rows) - (version == 1),)]


def test_format_2_keeps_its_labels_and_extractions(tmp_path):
    root = shutil.copytree(STORED / "format_2", tmp_path / "data")
    [row] = hwpgt.Dataset.open(root).rows("tables")
    assert [entity["label"] for entity in row["entities"]] == [*["header"] * 3, "value"]
    extraction = hwpgt.score(root, "first").extractions["truth"]
    assert (extraction.statuses, extraction.scores.true_links) == ({"predicted": 1}, 2)


def test_reading_does_not_migrate_and_an_interrupted_migration_loses_nothing(tmp_path, monkeypatch):
    root = shutil.copytree(STORED / "format_1", tmp_path / "data")
    staged = root / ".staging/key/tables.parquet"
    staged.parent.mkdir(parents=True)
    shutil.copy(root / "tables/part-00000.parquet", staged)
    dataset = hwpgt.Dataset.open(root)
    before = list(dataset.rows("tables"))
    assert list(dataset.rows("tables", ["entities"])) == [{"entities": None}]

    widen = store._widen
    with monkeypatch.context() as patch:
        patch.setattr(store, "_widen", lambda p, to: 1 / 0 if p.stem == "empty" else widen(p, to))
        with pytest.raises(ZeroDivisionError), dataset.writing():
            pass
    assert (dataset.manifest()["format_version"], list(dataset.rows("tables"))) == (1, before)
    assert len(duckdb.sql(f"select * from '{root}/tables/*.parquet'").fetchall()) == 1

    with dataset.writing():
        assert pq.read_table(root / "tables").to_pylist() == before
        assert pq.read_table(staged).to_pylist() == before


def test_a_format_2_dataset_with_an_inventory_migrates_without_damage(tmp_path, monkeypatch):
    root = shutil.copytree(STORED / "format_2", tmp_path / "data")
    old_schema = pq.read_schema(root / "tables/empty.parquet")
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 2)
        patch.setitem(FOLDERS, "tables", old_schema)
        hwpgt.repair(root)
    before = list(hwpgt.Dataset.open(root).rows("tables"))
    assert "native_cells" not in pq.read_schema(root / "tables/part-00000.parquet").names
    assert hwpgt.repair(root).damage == []
    assert pq.read_table(root / "tables").to_pylist() == before
    # An altered shard is checked row by row, against digests from before the migration.
    shard = root / "tables/part-00000.parquet"
    pq.write_table(pq.read_table(shard), shard)
    hwpgt.repair(root)
    assert list(hwpgt.Dataset.open(root).rows("tables")) == before
