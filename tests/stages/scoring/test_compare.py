import json

import pytest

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
