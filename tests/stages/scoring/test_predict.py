import json
from dataclasses import replace

import duckdb
import pyarrow.parquet as pq
import pytest

from hwpgt.dataset.runs import answers
from hwpgt.dataset.runs import answers as keyed_rows
from hwpgt.dataset.runs import inputs as batches
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection
from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.stages.predict import predict
from hwpgt.stages.score import current_summary, score
from hwpgt.table import Box

TRUTH = {"a": "구분|수량|금액;A|10|500;B|20|800", "b": "x|y;△1|2", "c": "x|y;3|4"}


class Oracle:
    """Knows each table by its image's width."""

    signature = "oracle"

    def __init__(self, bench, faults=None):
        self.tables = [bench.table(grid) for grid in TRUTH.values()]
        self.faults = faults or {}
        self.seen = []

    def parse_crops(self, images):
        for image in images:
            if fault := self.faults.get(image.width):
                raise fault
        self.seen += [image.width for image in images]
        return [Parsed((self.tables[image.width - 1],)) for image in images]

    parse_pages = parse_crops


@pytest.fixture(autouse=True)
def truth(bench):
    bench.set_truth(TRUTH)


def pairs(bench, run="r"):
    return {pair.table_id: pair for pair in Run.open(bench.dataset, run).pairs()}


def test_counts_are_summed_and_misses_stay_in_the_total(bench):
    bench.predict("r", {"a": "구분|수량|금액;A|10|500;B||20", "b": "Sorry \ud83d"})
    summary = json.loads(bench.cli("score", bench.root, "--run", "r", "--json").stdout)
    assert summary["numeric_cell_match"] == 2 / 8
    assert summary["cell_match"] == 7 / 17
    assert summary["teds"] == pytest.approx(0.8611 / 3, abs=1e-4)
    assert (summary["row_shifts"], summary["missed_tables"]) == (1, 2)
    assert summary["triangle_cell_match"] == 0
    assert summary["grits_location"] is None
    assert summary == json.loads((bench.root / "runs/r/summary.json").read_bytes())
    assert (pairs(bench)["b"].status, pairs(bench)["b"].raw) == ("failed", "Sorry ?")
    printed = bench.cli("score", bench.root, "--run", "r").stdout
    assert printed.split()[:4] == ["Numeric", "cell", "match", "25.00%"]


def test_pairs_are_plain_parquet(bench):
    for _ in range(2):
        bench.predict("r", TRUTH)
    assert pq.read_table(bench.root / "runs/r/pairs")["table_id"].to_pylist() == list(TRUTH)
    query = f"select sum(numeric_matched) from '{bench.root}/runs/r/pairs/*.parquet'"
    assert duckdb.sql(query).fetchall() == [(8,)]


def test_layout_tables_are_counted_apart(bench):
    bench.set_truth(TRUTH, a={"kind": "layout"}, b={"origin": "printed"})
    summary = bench.predict("r", {"a": TRUTH["a"], "b": TRUTH["b"]})
    assert (summary.totals.numeric_cell_match, summary.layout_tables) == (0.5, 1)
    assert summary.slices["kind"]["layout"].numeric_cell_match == 1
    by_origin = {name: t.numeric_cell_match for name, t in summary.slices["origin"].items()}
    assert by_origin == {"printed": 1, "rendered": 0}
    assert summary == Run.open(bench.dataset, "r").summary()


def test_filters_are_recorded_and_shown(bench):
    bench.set_truth(TRUTH, b={"origin": "printed"})
    summary = bench.predict("r", TRUTH, selection=Selection(origins=("printed",)))
    assert (summary.totals.tables, summary.info.unknown_ids) == (1, 2)
    assert "Only origin printed." in bench.cli("score", bench.root, "--run", "r").stdout
    with pytest.raises(HwpgtError, match="only of printed, rendered"):
        bench.predict("r", TRUTH, selection=Selection(origins=("printed", "renderd")))


def test_a_crash_costs_one_table_and_is_tried_again(bench):
    summary = predict(bench.root, Oracle(bench, {2: ValueError("boom")}), "r")
    assert summary.statuses == {"predicted": 2, "failed": 1}
    assert summary.errors == {"ValueError: boom": 1}
    predict(bench.root, oracle := Oracle(bench), "r", reuse=True)
    assert oracle.seen == [2]


def test_an_interrupted_run_resumes(bench, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_IMAGES", 1)
    with pytest.raises(KeyboardInterrupt):
        predict(bench.root, Oracle(bench, {3: KeyboardInterrupt()}), "r")
    assert score(bench.root, "r").statuses == {"predicted": 2, "unpredicted": 1}
    summary = predict(bench.root, oracle := Oracle(bench), "r", reuse=True)
    assert (oracle.seen, summary.info.reused_answers, summary.totals.teds) == ([3], 2, 1)
    assert pq.read_table(bench.root / "runs/r/answers").num_rows == 3


def test_a_plug_in_s_answers_from_before_an_interruption_are_not_mixed_in(bench, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_IMAGES", 1)
    with pytest.raises(KeyboardInterrupt):
        predict(bench.root, Oracle(bench, {3: KeyboardInterrupt()}), "r")
    retrained = Oracle(bench)
    retrained.tables[0] = bench.table("?|?")
    assert predict(bench.root, retrained, "r").totals.numeric_matched == 4


def test_the_same_pixels_in_a_new_file_under_a_new_id_are_not_parsed_again(bench):
    predict(bench.root, Oracle(bench), "r")
    bench.set_truth({f"new-{i}": grid for i, grid in TRUTH.items()}, level=0)
    assert score(bench.root, "r").statuses == {"predicted": 3}
    predict(bench.root, oracle := Oracle(bench), "r", reuse=True)
    assert oracle.seen == []


@pytest.mark.parametrize(
    ("signature", "reuse", "seen"),
    [("oracle", True, [2]), ("other", True, [1, 2, 3]), ("oracle", None, [1, 2, 3])],
    ids=["changed image", "changed parser", "plug-in, perhaps retrained"],
)
def test_what_is_parsed_again(bench, signature, reuse, seen):
    predict(bench.root, Oracle(bench), "r")
    bench.set_truth(TRUTH, b={"image": bench.image(2, shade=0)})
    oracle = Oracle(bench)
    oracle.signature = signature
    predict(bench.root, oracle, "r", reuse=reuse)
    assert oracle.seen == seen


def test_an_unchanged_rerun_neither_parses_nor_scores(bench):
    first = predict(bench.root, Oracle(bench), "r")
    file = Run.open(bench.dataset, "r").pairs_file
    written = file.stat().st_mtime_ns
    again = predict(bench.root, oracle := Oracle(bench), "r", reuse=True)
    assert (oracle.seen, again.info.reused_answers, again.totals) == ([], 3, first.totals)
    assert file.stat().st_mtime_ns == written
    bench.set_truth(TRUTH | {"c": "x|y;3|5"})
    relabelled = predict(bench.root, oracle, "r", reuse=True)
    assert (oracle.seen, relabelled.totals.numeric_matched) == ([], 7)


def test_answers_stay_in_full_shards_and_the_latest_counts(bench, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_IMAGES", 1)
    monkeypatch.setattr(keyed_rows, "ROWS_PER_SHARD", 2)
    predict(bench.root, Oracle(bench, {1: ValueError("boom")}), "r")
    assert predict(bench.root, Oracle(bench), "r", reuse=True).statuses == {"predicted": 3}
    shards = sorted((bench.root / "runs/r/answers").iterdir())
    assert [pq.read_table(shard)["id"].to_pylist() for shard in shards] == [["b", "c"], ["a"]]


def test_an_answer_keeps_its_words(bench, tmp_path):
    word = ReadWord("△1", Box(1, 2, 3.5, 4), 0.5, table=0, cell=2)
    answer = answers.Answer("b", "digest", Parsed((bench.table(TRUTH["b"]),), words=(word,)))
    answers.Answers(tmp_path).add([answer])
    assert answers.Answers(tmp_path).get("b") == answer


def test_no_pair_outlives_its_truth(bench):
    bench.predict("r", TRUTH)
    (report := bench.root / "runs/r/report.html").touch()
    assert current_summary(bench.dataset, Run.open(bench.dataset, "r")) == score(bench.root, "r")
    assert report.exists()
    bench.set_truth(
        {"a": "x|y;1|2", "b": TRUTH["b"], "new": "x|y;1|2"},
        b={"image": bench.image(2, shade=0)},
        new={"image": bench.image(4)},
    )
    assert current_summary(bench.dataset, Run.open(bench.dataset, "r")).totals.numeric_matched == 0
    statuses = {table_id: pair.status for table_id, pair in pairs(bench).items()}
    assert statuses == {"a": "predicted", "b": "stale", "new": "unpredicted"}
    assert not report.exists()


def test_a_second_table_is_no_second_guess(bench):
    guesses = bench.html("x|y|z;7|8|9") + bench.html(TRUTH["c"])
    totals = bench.predict("r", {"c": guesses}).totals
    assert (totals.numeric_matched, totals.extra_tables, totals.spurious_numbers) == (0, 1, 3)


def test_ready_predictions_may_name_image_files(bench):
    records = [
        {"path": "C:\\crops\\a.png", "tables": [bench.table(TRUTH["a"]).to_dict()]},
        {"filename": "image-2.png", "markdown": "|x|y|\n|-|-|\n|-1|2|"},
        {"table_id": "c", "otsl": "<fcel>x<fcel>y<nl><fcel>3<fcel>4<nl>"},
    ]
    assert predict(bench.root, str(bench.file("p.jsonl", records)), "r").totals.cell_match == 1


def test_a_failure_of_hwpgt_parse_keeps_its_reason(bench):
    line = {"path": "a.png", "status": "failed", "reason": "no sense", "tables": [], "raw": "?"}
    predict(bench.root, None, "r", predictions=bench.file("p.jsonl", [line]))
    assert (pairs(bench)["a"].error, pairs(bench)["a"].raw) == ("no sense", "?")


def test_a_file_for_another_dataset_leaves_the_run_alone(bench):
    before = bench.predict("r", TRUTH)
    with pytest.raises(HwpgtError, match="No id in"):
        bench.predict("r", {"z": "x|y"})
    assert Run.open(bench.dataset, "r").summary() == before


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", ".hidden", "-x", "a\n", "가" * 70])
def test_run_names(bench, name):
    with pytest.raises(HwpgtError, match="cannot name a run"):
        bench.predict(name, TRUTH)


def test_one_writer_at_a_time(bench):
    with Run.named(bench.dataset, "r").locked(), pytest.raises(HwpgtError, match="Another"):
        bench.predict("r", TRUTH)


def test_pages(bench):
    boxes = {"a": [0, 0, 100, 100], "b": [0, 200, 100, 300], "c": [0, 400, 100, 500]}
    cells = [
        replace(c, box=Box(c.col, c.row, c.col + 1, c.row + 1))
        for c in bench.table(TRUTH["b"]).cells
    ]
    bench.set_truth(TRUTH, b={"cells": [cell.to_dict() for cell in cells]}, c={"kind": "layout"})
    bench.set_page(boxes, ignore=[[0, 600, 100, 700]], layout={"c"})
    on_page = [replace(cell, box=cell.box.moved(0, 200)).to_dict() for cell in cells]
    found = [
        {"html": bench.html(TRUTH["a"]), "box": [0, 0, 100, 40]},
        {"n_rows": 2, "n_cols": 2, "cells": on_page, "box": [0, 205, 100, 300]},
        {"html": bench.html(TRUTH["b"]), "box": [0, 220, 100, 300]},
        {"html": bench.html(TRUTH["c"]), "box": boxes["c"]},
        {"html": bench.html("1|2"), "box": [0, 610, 100, 720]},
    ]
    file = bench.file("p.jsonl", [{"id": "page", "tables": found}])
    summary = predict(bench.root, None, "r", predictions=file, track="pages")
    scores = summary.to_dict()
    assert (scores["detection_precision"], scores["detection_recall"]) == (1 / 3, 1 / 2)
    assert (scores["numeric_cell_match"], scores["spurious_numbers"]) == (2 / 6, 6)
    assert (pairs(bench)["a"].status, scores["grits_location"]) == ("missed", 1)
    predict(bench.root, None, "s", predictions=file, track="pages")
    verdict = json.loads(bench.cli("gate", bench.root, "--run=r", "--baseline=s", "--json").stdout)
    assert verdict["differences"]["spurious_numbers"]["candidate"] == 6
    with pytest.raises(HwpgtError, match="never mixed"):
        bench.predict("r", TRUTH)
    bench.predict("crops", TRUTH)
    assert "never mixed" in bench.cli("gate", bench.root, "--run=r", "--baseline=crops").stderr


def test_a_page_of_markdown_needs_no_boxes(bench):
    grids = {"a": "구분|예산;인건비|1,250", "b": "지역|인구;서울|940", "c": "연도|건수;작년|77"}
    bench.set_truth(grids, b={"table_index": 1}, c={"table_index": 2})
    bench.set_page({"a": [0, 0, 9, 9], "b": [0, 20, 9, 29], "c": [0, 40, 9, 49]}, [[0, 10, 9, 19]])
    a, b, c = (bench.table(grid).to_markdown() for grid in grids.values())

    def scores(*tables):
        file = bench.file("p.jsonl", [{"id": "page", "markdown": "\n\n글\n\n".join(tables)}])
        found = predict(bench.root, None, "r", predictions=file, track="pages").to_dict()
        return [found[key] for key in ("teds", "missed_tables", "extra_tables", "spurious_numbers")]

    assert scores(a, "|이름표 없는 표|5|", bench.html(grids["b"]), c) == [1, 0, 0, 0]
    assert scores(a, b, "|지어낸 표|5|") == [pytest.approx(2 / 3), 1, 1, 1]


@pytest.mark.parametrize("slip", [{"track": "page"}, {"teds": "PubTabNet"}])
def test_a_misspelt_choice_is_refused_before_a_run_is_made(bench, slip):
    bench.set_truth(TRUTH)
    with pytest.raises(HwpgtError, match="There is no"):
        bench.predict("r", TRUTH, **slip)
    assert not (bench.root / "runs").exists()


def test_a_filter_may_be_one_string():
    assert Selection(splits="test") == Selection(splits=["test"])


def test_an_image_may_be_named_without_its_suffix(bench):
    bench.set_truth({"only": "a|b;1|2"})
    assert bench.predict("r", {"image-1": "a|b;1|2"}).totals.numeric_cell_match == 1


def test_diagrams_are_counted_and_scored_apart(bench):
    bench.set_truth(TRUTH, a={"kind": "diagram"})
    summary = bench.predict("r", {"b": TRUTH["b"], "c": TRUTH["c"]})
    assert (summary.totals.numeric_cell_match, summary.diagram_tables) == (1, 1)
    assert summary.slices["kind"]["diagram"].numeric_cell_match == 0


def test_the_author_s_grid_is_scored_on_request_and_never_gated_on(bench):
    typed = [cell.to_dict() for cell in bench.table("x||y;3||4").cells]
    bench.set_truth(TRUTH, c={"native_cells": typed})
    bench.predict("r", TRUTH)
    printed = bench.cli("score", bench.root, "--run", "r", "--grid", "native").stdout
    assert "7 of 8" in printed
    assert "by document 83.33%" in printed
    bench.predict("s", TRUTH)
    verdict = json.loads(bench.cli("gate", bench.root, "--run=s", "--baseline=r", "--json").stdout)
    assert verdict["differences"]["numeric_cell_match"]["baseline"] == 1
