import json

import pytest

from hwpgt.errors import HwpgtError
from hwpgt.stages.compare import compare

TABLE = "구분|수량|금액;A|10|500;B|20|800"


def test_a_line_for_each_truth_id(bench):
    truth = bench.file("t.jsonl", [{"id": i, "html": bench.html(TABLE)} for i in (1, "b", "c")])
    predicted = bench.file(
        "p.jsonl",
        [
            {"id": "extra", "html": ""},
            {"id": "b", "html": "<tr>" + "<td>" * 60_000},
            {"id": "1", "html": bench.html("구분|수량|금액;A|10|500;B||20")},
        ],
    )
    result = bench.cli("compare", truth, predicted, "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(x["id"], x["numeric_cell_match"]) for x in lines] == [(1, 0.5), ("b", 0), ("c", 0)]
    assert "slots" in lines[1]["error"]
    assert "'extra'" in result.stderr
    assert "16.67%" in bench.cli("compare", truth, predicted).stdout.splitlines()[0]


def test_pubtabnet_teds_sees_wrappers_and_inline_tags(bench):
    html = "<table><thead><tr><td><b>ab</b></td></tr></thead></table>"
    truth = bench.file("t.jsonl", [{"id": 1, "html": html}])
    predicted = bench.file("p.jsonl", [{"id": 1, "html": "<table><tr><td>ab</td></tr></table>"}])
    assert compare(truth, predicted).totals.teds == 1
    assert compare(truth, predicted, "pubtabnet").totals.teds == pytest.approx(1 - 1.5 / 4)


def test_a_truth_without_a_table_is_refused(bench):
    truth = bench.file("t.jsonl", [{"id": 1, "html": "<td>1"}, {"id": 2, "html": "none"}])
    result = bench.cli("compare", truth, truth)
    assert result.exit_code == 2
    assert "line 2" in result.stderr


def answered(bench, true_ids, paths):
    """For each id of the truth, the index of the path that was taken as its prediction."""
    truth = [{"id": name, "html": "<td>-"} for name in true_ids]
    predicted = [{"path": path, "tables": [], "reason": f"#{n}"} for n, path in enumerate(paths)]
    tables = compare(bench.file("t.jsonl", truth), bench.file("p.jsonl", predicted)).tables
    return [int(table.error[1:]) if table.error[0] == "#" else None for table in tables]


@pytest.mark.parametrize(
    ("true_ids", "paths", "expected"),
    [
        (["a", "b"], ["scans/b.png", r"C:\scans\a.JPG"], [1, 0]),
        (["a.png", "표 3.1"], ["./x/a.png", "x/표 3.1.jp2"], [0, 1]),
        (["x/a.png", "y/a.png", "a.png"], ["/data/y/a.png", "x/a.tif"], [1, 0, None]),
        (["a", "a.png"], ["a.png", "a"], [1, 0]),
        (["1.5", "doc.t1", "x/b", "c"], ["1.6", "doc.t2", "y/b", "c.png"], [None, None, None, 3]),
    ],
)
def test_a_prediction_may_name_its_image_by_a_path(bench, true_ids, paths, expected):
    assert answered(bench, true_ids, paths) == expected


@pytest.mark.parametrize(
    ("true_ids", "paths", "message"),
    [(["x/a", "y/a"], ["a.png"], "several images"), (["a"], ["x/a.png", "y/a.png"], "same image")],
)
def test_a_path_that_leaves_a_choice_is_refused(bench, true_ids, paths, message):
    with pytest.raises(HwpgtError, match=message):
        answered(bench, true_ids, paths)


@pytest.mark.parametrize("predicted", [[], [{"id": "other", "html": "<td>1"}]])
def test_predictions_for_no_table_of_the_truth_are_refused(bench, predicted):
    truth = bench.file("t.jsonl", [{"id": "mine", "html": "<td>1"}])
    result = bench.cli("compare", truth, bench.file("p.jsonl", predicted))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "'mine'" in result.stderr
