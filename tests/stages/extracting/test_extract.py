import json

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import hwpgt
from hwpgt.cli import main
from hwpgt.entities import NO_CELL
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.extraction.baseline import RulesExtractor
from hwpgt.metrics.entities import ENTITY_LABELS
from hwpgt.provenance import TrainingRecord
from tests.papers import relabel


def headline(summary):
    return {summary.to_dict()[name] for name in ENTITY_LABELS}


def rewrite(space, rows):
    relabel(space.root, rows)


def test_a_perfect_extractor_scores_one_and_the_pairs_say_so(space):
    assert headline(hwpgt.score(space.root, "r")) == {None}
    summary = space.extract()
    assert headline(summary) == {1}
    assert json.loads((space.root / "runs/r/summary.json").read_bytes())["link_f1"] == 1
    assert hwpgt.score(space.root, "r") == summary
    pairs = pq.read_table(space.root / "runs/r/extractions/image/pairs").to_pylist()
    assert [pair["table_id"] for pair in pairs] == [row["table_id"] for row in space.rows]
    for pair in pairs:
        assert pair["truth"]["links"] == pair["prediction"]["links"]
        for entity in pair["prediction"]["entities"]:
            assert entity["text"].split() == [pair["words"][i]["text"] for i in entity["words"]]


def test_true_words_never_give_the_headline_scores(space):
    summary = space.extract(words="truth")
    assert summary.extractions["truth"].scores.record_match == 1
    assert headline(summary) == {None}
    text = CliRunner().invoke(main, ["score", str(space.root), "--run", "r"]).output
    [line] = [line for line in text.splitlines() if "Entity F1" in line]
    assert line.startswith("Given the true words")


@pytest.mark.parametrize("words", ["image", "truth"])
def test_words_come_in_geometric_order_and_without_cells(space, words):
    space.extract(words=words)
    assert len(space.extractor.seen) == len(space.rows)
    for seen in space.extractor.seen:
        assert {word.cell for word in seen} == {NO_CELL}
        assert list(seen) == sorted(seen, key=lambda word: (word.box.y0, word.box.x0))


def test_a_rerun_does_only_what_changed(space):
    first = space.extract(words="truth")
    report = hwpgt.write_report(space.root, "r")
    assert space.predict().extractions == first.extractions
    assert space.extract(words="truth").extractions == first.extractions
    assert (space.extractor.seen, report.exists()) == ([], True)

    space.rows[0]["words"][0]["text"] = "바뀜"
    rewrite(space, space.rows)
    stale = hwpgt.score(space.root, "r").extractions["truth"]
    assert (stale.statuses["stale"], stale.scores.entity_f1 < 1) == (1, True)
    assert space.extract(words="truth").extractions["truth"].scores.entity_f1 == 1
    assert len(space.extractor.seen) == 1

    space.rows[0]["cells"][0]["box"][2] -= 1
    rewrite(space, space.rows)
    space.extract(words="truth")
    assert len(space.extractor.seen) == 1

    space.extractor.signature = "retrained"
    space.extract(words="truth")
    assert len(space.extractor.seen) == len(space.rows)


def test_an_answer_stored_under_its_words_alone_still_counts(space):
    space.extract(words="truth")
    for shard in (space.root / "runs/r/extractions/truth/answers").glob("*.parquet"):
        stored = pq.read_table(shard)
        rows = [r | {"input_digest": r["input_digest"].split(":")[0]} for r in stored.to_pylist()]
        pq.write_table(stored.from_pylist(rows, stored.schema), shard)
    assert hwpgt.score(space.root, "r").extractions["truth"].scores.record_match == 1


def test_new_labels_are_scored_without_extracting_again(space):
    space.extract()
    space.rows[0]["entities"][0]["label"] = "other"
    rewrite(space, space.rows)
    hwpgt.write_report(space.root, "r")
    assert json.loads((space.root / "runs/r/summary.json").read_bytes())["entity_f1"] < 1


def test_a_crash_costs_one_table_and_is_tried_again(space):
    space.extractor.crash_on = "접수번호"
    failed = space.extract().extractions["image"]
    assert (failed.statuses["failed"], failed.errors) == (1, {"RuntimeError: out of luck": 1})
    assert failed.scores.true_records > failed.scores.matched_records > 0
    space.extractor.crash_on = None
    assert headline(space.extract()) == {1}
    assert len(space.extractor.seen) == 1


def test_a_table_that_kills_its_worker_is_the_only_miss(space):
    class Runner:
        def map(self, work, jobs):
            for job in jobs:
                is_fatal = 1 in getattr(job, "rows", ())
                yield DocumentError("crashed", "killed") if is_fatal else work(job)

    statuses = space.extract(runner=Runner()).extractions["image"].statuses
    assert statuses == {"predicted": len(space.rows) - 1, "failed": 1}


def test_another_parser_does_not_inherit_the_scores(space):
    assert space.extract().extractions["image"].settings.reader == "true-parser"
    space.extract(words="truth")
    summary = space.predict(signature="no-boxes", locates=False)
    assert (headline(summary), list(summary.extractions)) == ({None}, ["truth"])
    borrowed = space.extract()
    assert borrowed.extractions["image"].settings.reader.startswith("hwpgt|")
    assert headline(borrowed) == {None}
    assert "접수번호" in {word.text for words in space.extractor.seen for word in words}
    text = CliRunner().invoke(main, ["score", str(space.root), "--run", "r"]).output
    for shown in (text, hwpgt.write_report(space.root, "r").read_text("utf-8")):
        assert "say nothing of the run's parser" in shown

    assert "image" in space.predict(signature="no-boxes-either", locates=False).extractions
    assert list(space.predict(signature="with-boxes").extractions) == ["truth"]


class Recording(RulesExtractor):
    def __init__(self):
        self.seen = []

    def read(self, tables):
        self.seen += tables
        return super().read(tables)


@pytest.mark.parametrize("words", ["image", "truth"])
def test_cells_come_with_their_looks_and_without_their_answers(space, words):
    rules = Recording()
    scores = hwpgt.extract(space.root, "r", words=words, extractor=rules).extractions[words].scores
    cells = [cell for table, _ in rules.seen for cell in table.cells]
    assert len(rules.seen) == len(space.rows)
    assert not any(cell.role or cell.header for cell in cells)
    assert len({look.fill for _, looks in rules.seen for look in looks}) > 1
    assert (scores.neighbour_link_f1, scores.link_f1 > 0.9) == (1, True)


def test_a_parser_with_cell_boxes_and_no_words_feeds_the_extractor_itself(space):
    space.predict(signature="cells-only", locates=False, has_cell_boxes=True)
    arguments = ["extract", str(space.root), "--run", "r", "--extractor", "rules", "--json"]
    assert json.loads(CliRunner().invoke(main, arguments).stdout)["link_f1"] > 0.8
    assert space.extract().extractions["image"].settings.reader == "cells-only"
    assert "접수번호" in {word.text for words in space.extractor.seen for word in words}


def test_a_parser_without_cell_boxes_gives_loose_words(space):
    space.predict(signature="words-only", has_cell_boxes=False)
    space.extractor.reads_cells = True
    space.extractor.read = lambda tables: [pytest.fail("no cells were located") for _ in tables]
    assert headline(space.extract()) == {1}
    by_rules = hwpgt.extract(space.root, "r", extractor="rules").extractions["image"]
    assert by_rules.statuses == {"failed": len(space.rows)}


def test_a_stored_baseline_keeps_its_extractions_and_takes_no_more(space):
    space.extract()
    hwpgt.gate(space.root, "r", promote=True)
    assert headline(hwpgt.score(space.root, "baseline")) == {1}
    with pytest.raises(HwpgtError, match="stored baseline"):
        hwpgt.extract(space.root, "baseline", extractor=space.extractor)


def test_a_rule_on_links_is_judged_on_re_saved_and_removed_tables_too(space):
    space.extract()
    hwpgt.gate(space.root, "r", promote=True)
    budget = [row for row in space.rows if "budget" in row["source"]]
    rewrite(space, [row | {"table_id": f"new{row['table_id']}"} for row in budget])
    for crash_on, accepted in (("접수번호", False), (None, True)):
        space.extractor.crash_on, space.extractor.signature = crash_on, f"v{crash_on}"
        space.predict()
        space.extract()
        verdict = hwpgt.gate(space.root, "r", rules=["link_f1"])
        assert (verdict.accepted, verdict.differences["link_f1"].baseline) == (accepted, 1)


def test_an_extraction_s_lost_or_damaged_pairs_are_made_again(space):
    space.extract()
    hwpgt.gate(space.root, "r", promote=True)
    lost, cut = sorted(space.root.glob("runs/*/extractions/image/pairs/pairs.parquet"))
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:-9])
    difference = hwpgt.gate(space.root, "r", rules=["link_f1"]).differences["link_f1"]
    assert (difference.baseline, difference.candidate) == (1, 1)
    assert len(pq.read_table(lost)) == len(pq.read_table(cut)) == len(space.rows)


def test_the_extractor_s_training_documents_are_left_out_and_counted(space):
    trained = space.rows[0]["sha256"]
    space.extractor.trained_on = TrainingRecord.of([(trained, ())])
    extraction = space.extract().extractions["image"]
    n_trained = sum(row["sha256"] == trained for row in space.rows)
    assert (extraction.trained_tables, extraction.scores.tables) == (
        n_trained,
        len(space.rows) - n_trained,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{root}", "Name one of its runs with --run"),
        ("{root} --run nope", "Its runs are r"),
        ("{root} --run r --page", "--run takes one dataset"),
        ("{root} --run r --weights {root}/none", "none"),
        ("{root}/pdf --words truth", "need a dataset and --run"),
        ("{root}/none.png", "does not exist"),
    ],
)
def test_mistakes_are_named(space, arguments, message):
    result = CliRunner().invoke(main, ["extract", *arguments.format(root=space.root).split()])
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert "Traceback" not in result.output
