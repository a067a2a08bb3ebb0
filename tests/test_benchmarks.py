"""Benchmarks are run here on inputs too small to time. mypy checks those that need a corpus."""

import re
import sys

import hwpgt
from benchmarks import documents, metric_suite, render_scale, report, teds, totals
from hwpgt.stages.parse.results import ParsedFile, Place, WholeTable
from hwpgt.table import Parsed
from tests.postprocess.tables import placed, table_of
from tests.stages.scoring.conftest import Bench


def test_teds_agrees_with_the_implementations_that_it_is_timed_against(monkeypatch, capsys):
    monkeypatch.setattr(teds, "ROWS", 8)
    monkeypatch.setattr(teds, "COLS", 4)
    teds.main()
    values = re.findall(r"TEDS (0\.\d{9})", capsys.readouterr().out)
    assert (len(values), len(set(values))) == (3, 1)


def test_the_metric_suite_is_timed_on_every_table_of_a_folder(samples):
    tables = list(metric_suite.corpus_tables(str(samples / "budget.hwp")))
    [read] = hwpgt.read_tables(samples / "budget.hwp")
    assert len(tables) == len(read.tables) > 0


def test_the_report_is_timed_on_as_many_tables_as_asked_with_errors_in_them(tmp_path):
    bench = Bench(tmp_path / "source")
    bench.set_truth({"only": ";".join(f"{n}|{n + 1}|{n + 2}|{n + 3}" for n in range(20))})
    totals = hwpgt.score(report.make_run(bench.dataset, 5, tmp_path), "run").totals
    assert (totals.tables, 0 < totals.numeric_cell_match < 1) == (5, True)


def test_the_long_table_is_really_built_over_pages(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["render_scale", "--rows", "70"])
    render_scale.main()
    assert re.search(r"70 rows: .* [2-9] fragments, rejected none", capsys.readouterr().out)


def test_planted_digits_are_counted_and_a_wrong_total_is_an_alarm():
    right = "구분|금액;가|120,000;나|34,000;합계|154,000"
    tables = [("a", table_of(text)) for text in (right, right.replace("154", "159"))]
    counts = totals.measure(tables, lists_alarms=False)
    assert (counts["tables"], counts["alarmed"], counts["planted: any number"]) == (2, 1, 4)
    assert counts["caught: any number"] > 0


def test_whole_documents_count_a_missed_table_as_wrong_and_a_false_join_as_false():
    table = placed(table_of("구분|금액;가|1,200"), 0, 0, [100, 100], 100)
    rows = [
        {**table.to_dict(), "kind": "data", "page": page, "table_index": page}
        | {"box_pt": [0, 0, 72, 72], "fragment": 0, "n_fragments": 1}
        for page in range(3)
    ]
    whole = WholeTable(0, 0, (), fragments=(Place(0, 0), Place(1, 0)))
    file = ParsedFile("a", (whole,), (Parsed((table,)), Parsed((table,)), Parsed()), (), None)
    found = documents.matched(file, rows)
    counts = documents.count_cells(file, found, []) + documents.count_joins(file, found, "", [])
    assert (counts["cells"], counts["cells: table missed"], counts["false joins"]) == (12, 4, 1)
    assert "numeric cells right: 66.67% (2 of 3)" in "".join(documents.summary(counts))
