"""A repeated run scores only what changed, and gives what scoring everything would."""

import os
from dataclasses import replace
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hwpgt.dataset.runs import digests
from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.folder import Run
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.stages.gate import comparison, gate
from hwpgt.stages.predict import predict
from hwpgt.stages.score import current_summary, reuse, score, tables
from hwpgt.table import Parsed

TRUTH = {"a": "x|y;1|2", "b": "x|y;3|4", "c": "x|y;5|6"}


@pytest.fixture
def scored(monkeypatch):
    """The first number of each true table that is scored."""
    seen, score_table = [], tables.score_table

    def counting(truth, *rest):
        seen.append(truth.cells[2].text)
        return score_table(truth, *rest)

    monkeypatch.setattr(tables, "score_table", counting)
    return seen


def pairs(bench):
    return pq.read_table(bench.root / "runs/r/pairs/pairs.parquet").to_pylist()


def test_only_a_changed_answer_label_or_table_is_scored_again(bench, scored):
    bench.set_truth(TRUTH)
    bench.predict("r", TRUTH)
    for truth, answers, expected in [
        (TRUTH, TRUTH, []),
        (TRUTH, TRUTH | {"b": "x|y;3|9"}, ["3"]),
        (TRUTH | {"c": "x|y;7|6"}, TRUTH | {"b": "x|y;3|9"}, ["7"]),
        (TRUTH | {"c": "x|y;7|6", "d": "x|y;8|8"}, TRUTH | {"b": "x|y;3|9"}, ["8"]),
    ]:
        scored.clear()
        bench.set_truth(truth)
        bench.predict("r", answers)
        assert scored == expected


def test_the_gate_scores_nothing_that_the_candidate_has(bench, scored):
    bench.set_truth(TRUTH)
    bench.predict("old", TRUTH)
    gate(bench.root, "old", promote=True)
    bench.predict("r", TRUTH | {"b": "x|y;3|9"})
    scored.clear()
    assert [table.table_id for table in gate(bench.root, "r").worse_tables] == ["b"]
    assert scored == []


def test_the_gate_pairs_no_page_that_the_candidate_has(bench, monkeypatch):
    bench.set_truth(TRUTH)
    bench.set_page({i: [0, n, 9, n + 1] for n, i in enumerate(TRUTH)})
    page = "".join(map(bench.html, TRUTH.values()))
    bench.predict("old", {"page": page}, track="pages")
    bench.predict("r", {"page": page + bench.html("p|q;7|8")}, track="pages")
    monkeypatch.delattr(comparison, "pair_case")
    verdict = gate(bench.root, "r", "old")
    assert (verdict.accepted, verdict.differences["extra_tables"].candidate) == (False, 1)


@pytest.mark.parametrize("track", ["crops", "pages"])
def test_any_series_of_changes_ends_as_a_fresh_scoring_does(bench, monkeypatch, track):
    monkeypatch.setattr(reuse, "IMAGES_AT_ONCE", 2)
    rng = Random(0)

    def grids():
        return {i: f"{i}{i}|y;{rng.randint(1, 2)}|2" for i in "abcde" if rng.random() < 0.9}

    for _ in range(6):
        truth, answers = grids(), grids()
        kinds = {i: {"kind": rng.choice(["data", "data", "form", "layout"])} for i in truth}
        bench.set_truth(truth, **kinds)
        bench.set_page({i: [0, n, 9, n + 1] for n, i in enumerate(truth)})
        if track == "pages":
            answers = {"page": "".join(map(bench.html, answers.values())).replace("|", "")}
        summary, rows = bench.predict("r", answers, track=track), pairs(bench)
        assert replace(score(bench.root, "r"), files_digest="") == replace(summary, files_digest="")
        assert pairs(bench) == rows


def test_damaged_pairs_and_digests_are_made_again(bench):
    bench.set_truth(TRUTH)
    first = bench.predict("r", TRUTH)
    damaged = [*(bench.root / "runs/.digests").iterdir(), bench.root / "runs/r/pairs/pairs.parquet"]
    assert len(damaged) > 1
    for path in damaged:
        path.write_bytes(path.read_bytes()[:-9])
    assert bench.predict("r", TRUTH).totals == first.totals


def test_an_unchanged_run_reads_no_image_and_old_digests_go(bench, monkeypatch):
    def parser(image):
        return bench.html(TRUTH["a"])

    bench.set_truth(TRUTH)
    predict(bench.root, parser, "r")
    n_kept = len(list((bench.root / "runs/.digests").iterdir()))
    bench.set_truth(TRUTH)
    predict(bench.root, parser, "r", reuse=True)
    assert len(list((bench.root / "runs/.digests").iterdir())) == n_kept
    unread = digests.Digest(("image",), lambda row: pytest.fail("an image was read"))
    monkeypatch.setitem(digests.DIGESTS, "image_digest", unread)
    assert predict(bench.root, parser, "r", reuse=True).info.reused_answers == 3


def test_a_row_that_a_build_has_replaced_is_not_read_in_its_place(bench):
    bench.set_truth(TRUTH)
    [first, *_] = digests.dataset_rows(bench.dataset, "tables", [digests.STORED])
    bench.set_truth(dict(reversed(TRUTH.items())))
    with pytest.raises(HwpgtError, match="changed while"):
        first[digests.STORED].columns("cells")


def test_workers_score_and_a_job_that_they_lose_is_still_done(monkeypatch):
    class Losing:
        def map(self, work, jobs):
            lost = DocumentError("crashed", "it died")
            return [lost if 2 in job else ("worker", job) for job in jobs]

    monkeypatch.setattr(reuse, "TABLES_PER_JOB", 2)
    done = reuse.score_in_jobs(Losing(), lambda job: ("here", job), range(5))
    assert done == [("worker", [0, 1]), ("here", [2, 3]), ("worker", [4])]


def test_layout_tables_are_counted_and_parsed_only_if_asked_for(bench):
    def parser(image):
        widths.append(image.width)
        return bench.html(TRUTH["a"])

    widths = []
    bench.set_truth(TRUTH, b={"kind": "layout"}, c={"kind": "diagram"})
    plain = predict(bench.root, parser, "r")
    assert (widths, plain.layout_tables, plain.diagram_tables) == ([1], 1, 1)
    assert list(plain.slices["kind"]) == ["data"]
    every = predict(bench.root, parser, "r", reuse=True, all_kinds=True)
    assert (widths, every.totals, every.layout_tables) == ([1, 2, 3], plain.totals, 1)
    assert list(every.slices["kind"]) == ["data", "diagram", "layout"]

    # A baseline's layout tables are not missed, nor taken for tables that have left the dataset.
    gate(bench.root, "r", promote=True)
    widths.clear()
    predict(bench.root, parser, "next")
    verdict = gate(bench.root, "next", promote=True)
    assert (widths, verdict.promoted, verdict.departed_tables) == ([1], True, 0)


def test_new_html_alone_is_scored_again_where_teds_reads_it(bench):
    bench.set_truth(TRUTH)
    assert bench.predict("r", TRUTH, teds="pubtabnet").totals.teds == 1
    bench.set_truth(TRUTH, a={"html": bench.html(TRUTH["a"]).replace(">x<", "><b>x</b><")})
    kept = current_summary(bench.dataset, Run.open(bench.dataset, "r"))
    assert kept.totals == score(bench.root, "r", "pubtabnet").totals
    assert kept.totals.teds < 1


def test_a_shard_that_is_restored_in_place_with_the_same_size_and_date_is_hashed_again(tmp_path):
    def restore(html):
        rows = pa.table({"sha256": ["a"], "html": [html]})
        pq.write_table(rows, shard, compression="none")
        os.utime(shard, (0, 0))
        [row] = digests.Digests(tmp_path).rows(shard, "sha256", ["html_digest"])
        return row["html_digest"]

    shard = tmp_path / "shard.parquet"
    assert restore("1") != restore("2")


def test_a_parser_s_warnings_are_stored_and_stand_beside_its_misses(bench):
    class Doubting:
        signature, warnings = "doubting", ("was left out, as it looks like a chart",)

        def parse_crops(self, images):
            return [Parsed(warnings=self.warnings) for _ in images]

        parse_pages = parse_crops

    bench.set_truth({"a": TRUTH["a"]})
    bench.set_page({"a": [0, 0, 9, 2]})
    parser = Doubting()
    for track, image_id in (("crops", "a"), ("pages", "page")):
        for parser.warnings in (Doubting.warnings, ("is upside down",)):
            predict(bench.root, parser, track, track=track)
            run = Run.open(bench.dataset, track)
            assert Answers(run.answers_folder).get(image_id).parsed.warnings == parser.warnings
            assert [pair.warnings for pair in run.pairs()] == [parser.warnings]
