"""Benchmarks are run here on inputs too small to time. mypy checks those that need a corpus."""

import re
import sys

import hwpgt
from benchmarks import metric_suite, render_scale, report, teds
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
