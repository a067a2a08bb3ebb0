"""`stored/` has a tiny dataset for each released format. They are never rewritten."""

import shutil
from pathlib import Path

import pytest

import hwpgt
from hwpgt.dataset.schema import FORMAT_VERSION
from hwpgt.dataset.yields import count_yields


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_dataset_opens_whole_and_can_grow(version, tmp_path, samples):
    root = shutil.copytree(Path(__file__).parent / f"stored/format_{version}", tmp_path / "data")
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
    assert hwpgt.gate(root, "first").accepted
    totals = hwpgt.score(root, "first").totals
    assert (totals.cells_matched, totals.numeric_matched) == (3, 0)
