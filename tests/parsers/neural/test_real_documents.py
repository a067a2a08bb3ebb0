"""A floor under the shipped weights: real documents that they did not learn from, and the cases."""

import json

import pytest

import hwpgt
from hwpgt.stages.build import build
from hwpgt.stages.predict import predict

HELD_OUT = ("156754180.hwpx", "notices/89353f4655dc.hwp", "notices/cf2c57c10391.hwp")


def test_the_shipped_weights_read_the_tables_of_held_out_publishers(shared, tmp_path):
    build([shared / "corpus/train" / name for name in HELD_OUT], tmp_path, workers=1)
    summary = predict(tmp_path, "hwpgt", "floor")
    assert (summary.trained_tables, summary.totals.tables > 15) == (0, True)
    assert summary.totals.numeric_cell_match > 0.95
    assert summary.totals.cell_match > 0.8
    assert summary.totals.exact_structure > 0.7


@pytest.mark.parametrize(
    "case",
    [
        *("dark", "seal", "struck", "turned-header", "watermark"),
        *("exam-page", "last-row", "side-by-side"),
    ],
)
def test_each_hard_image_is_read_rightly(shared, case):
    folder = shared / "cases" / case
    expected = json.loads((folder / "expected.json").read_bytes())
    (parsed,) = hwpgt.parse(list(folder.glob("input.*")), page="tables" in expected)
    tables = [table for page in parsed.pages for table in page.tables]
    rows = [[[cell.text for cell in row] for row in table.cells_by_row()] for table in tables]
    assert rows == [table["rows"] for table in expected.get("tables", [expected])]
