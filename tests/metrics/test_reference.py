"""Known values, from the definitions and from PubTabNet's and Microsoft's own code."""

import json

import pytest

from hwpgt.formats.answers import read_tables
from hwpgt.korean.values import equal, value_of
from hwpgt.metrics.suite import main_table, score_table
from hwpgt.metrics.teds import pubtabnet_tree, teds
from hwpgt.table import Cell


def cases(shared, name):
    lines = (shared / "reference" / name).read_text(encoding="utf-8").splitlines()
    assert lines
    return map(json.loads, lines)


def test_values(shared):
    for case in cases(shared, "value_cases.jsonl"):
        truth, predicted = (value_of(Cell(0, 0, text=case[k])) for k in ("truth", "prediction"))
        assert (truth.is_numeric, equal(truth, predicted)) == (case["numeric"], case["equal"]), case


@pytest.mark.parametrize("name", ["business_metric_cases.jsonl", "tree_metric_cases.jsonl"])
def test_tables(shared, name):
    for case in cases(shared, name):
        truth, predicted = (main_table(read_tables(case[k]))[0] for k in ("truth", "prediction"))
        scores = score_table(truth, predicted).to_dict()
        actual = {key: scores[key] for key in case["expected"]}
        assert actual == pytest.approx(case["expected"], abs=1e-6), case["id"]


def test_published_teds(shared):
    truth, predicted, expected = (
        json.loads((shared / f"reference/pubtabnet/sample_{name}.json").read_bytes())
        for name in ("gt", "pred", "teds")
    )
    actual = {
        name: teds(pubtabnet_tree(truth[name]["html"]), pubtabnet_tree(predicted[name]))
        for name in truth
    }
    assert len(actual) == 20
    assert actual == pytest.approx(expected, abs=1e-6)
