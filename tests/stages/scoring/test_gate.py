import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection
from hwpgt.errors import HwpgtError
from hwpgt.stages.gate import gate
from hwpgt.stages.report import write_report
from hwpgt.stages.score import score

TRUTH = {
    "budget": "구분|수량|금액;A|10|500;B|20|800",
    "staff": "이름|부서|직위;김|총무|과장;이|기획|대리",
    "hard": "x|y|z;1|2|3",
}
SHIFTED_STAFF = "이름|부서|직위;김|총무|과장;이||기획"


@pytest.fixture(autouse=True)
def truth(bench):
    bench.set_truth(TRUTH)


def judge(bench, baseline, candidate):
    bench.predict("old", TRUTH | baseline)
    bench.predict("new", TRUTH | candidate)
    return gate(bench.root, "new", "old")


def run_gate(bench, *options):
    return bench.cli("gate", bench.root, "--run", "new", "--baseline", "old", *options)


def test_rejects_a_broken_number_though_teds_rose(bench):
    verdict = judge(bench, {"staff": "?|?|?;?|?|?"}, {"budget": "구분|수량|금액;A|10|500;B|20|300"})
    assert verdict.differences["teds"].difference > 0
    assert verdict.failed_rules == {
        "numeric_cell_match": "fell from 7 to 6 of 7 cells",
        "inventions": "rose from 0 to 1",
    }
    assert Run.open(bench.dataset, "new").verdict() == verdict
    for options in ((), ("--markdown",)):
        result = run_gate(bench, *options)
        assert result.exit_code == 1
        assert 'row 2, column 2: "800" became "300" (digits)' in result.stdout
    assert json.loads(run_gate(bench, "--json").stdout)["worse_tables"][0]["table_id"] == "budget"


def test_rejects_an_extra_shifted_row_though_numbers_improved(bench):
    verdict = judge(bench, {"hard": ""}, {"staff": SHIFTED_STAFF})
    assert list(verdict.failed_rules) == ["row_shifts"]
    assert verdict.worse_tables[0].new_shifted_rows == (2,)


def test_rejects_returning_nothing_for_the_hardest_table(bench):
    verdict = judge(bench, {"hard": "x|y|z;1|9|9"}, {"hard": ""})
    assert list(verdict.failed_rules) == ["numeric_cell_match", "inventions"]


@pytest.mark.parametrize(
    ("staff", "accepted"),
    [("", False), ("?|?|?;?|?|?;이|?|?", False), (TRUTH["staff"], True)],
    ids=["nothing", "junk", "fixed"],
)
def test_only_a_better_row_clears_a_shift(bench, staff, accepted):
    verdict = judge(bench, {"staff": SHIFTED_STAFF}, {"staff": staff, "hard": "|x|y;1|2|3"})
    assert (verdict.accepted, verdict.uncleared_shifts) == (accepted, int(not accepted))


def test_other_metrics_decide_nothing(bench):
    verdict = judge(bench, {}, {"staff": "", "hard": "x|y|z|w;1|2|3|w"})
    teds = verdict.differences["teds"]
    assert teds.low < teds.difference < teds.high <= 0
    assert run_gate(bench).exit_code == 0


def test_a_growing_dataset_hides_no_loss(bench):
    bench.predict("old", TRUTH)
    grown = TRUTH | {"more": "1|2|3;4|5|6"}
    bench.set_truth(grown)
    score(bench.root, "old")
    bench.predict("new", grown | {"hard": "x|y|z;1|2|9"})
    verdict = gate(bench.root, "new", "old")
    assert (verdict.accepted, verdict.tables) == (False, 3)


def test_a_plain_run_that_has_lost_tables_judges_only_when_told_to_prune(bench):
    judge(bench, {}, {"hard": ""})
    bench.set_truth({"budget": TRUTH["budget"], "staff": TRUTH["staff"]})
    score(bench.root, "old")
    with pytest.raises(HwpgtError, match="does not accept on fewer"):
        gate(bench.root, "new", "old")
    verdict = gate(bench.root, "new", "old", prune=True)
    assert (verdict.accepted, verdict.tables, verdict.excluded_tables) == (True, 2, 1)


def test_a_filter_cannot_leave_out_hard_tables(bench):
    bench.set_truth(TRUTH, hard={"origin": "printed"})
    bench.predict("old", TRUTH)
    bench.predict("new", TRUTH, selection=Selection(origins=("rendered",)))
    verdict = gate(bench.root, "new", "old")
    assert (verdict.accepted, verdict.lacking_tables) == (False, 1)


def interrupt(bench):
    old = Run.open(bench.dataset, "old")
    old.write(replace(old.info(), finished=False))
    score(bench.root, "old")


def change_image(bench):
    bench.set_truth(TRUTH, hard={"image": bench.image(3, shade=0)})
    bench.predict("new", TRUTH)
    score(bench.root, "old")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda b: b.set_truth(dict.fromkeys(TRUTH, "a|b")), "no numeric cell"),
        (lambda b: b.predict("old", dict.fromkeys(TRUTH, "9|9")), "no number right"),
        (lambda b: b.predict("old", dict.fromkeys(TRUTH, "")), "no number right"),
        (change_image, "1 of the images that old was run on have changed"),
        (interrupt, "interrupted"),
        (lambda b: shutil.rmtree(b.root / "runs/old/answers"), "damaged"),
    ],
)
def test_cannot_compare(bench, change, message):
    judge(bench, {}, {})
    change(bench)
    result = run_gate(bench)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_stored_baseline_only_rises(bench):
    bench.predict("weak", TRUTH | {"hard": ""})
    with pytest.raises(HwpgtError, match="no stored baseline"):
        gate(bench.root, "weak")
    assert gate(bench.root, "weak", promote=True).promoted
    bench.predict("nightly", TRUTH)
    assert gate(bench.root, "nightly", promote=True).promoted
    bench.predict("nightly", TRUTH | {"hard": ""})
    for _ in range(2):
        verdict = gate(bench.root, "nightly", promote=True)
        assert (verdict.accepted, verdict.promoted) == (False, False)
    with pytest.raises(HwpgtError, match="stored baseline"):
        bench.predict("baseline", TRUTH)


def test_promotion_keeps_the_run_it_replaces(bench):
    judge(bench, {"hard": ""}, {})
    assert gate(bench.root, "new", "old", promote=True).replaced_run_kept_as == "old.1"
    assert Run.open(bench.dataset, "old").summary().totals.missed_tables == 0
    verdict = gate(bench.root, "old.1")
    assert (verdict.baseline, verdict.accepted) == ("old", False)


def test_a_misspelt_baseline_does_not_pass(bench):
    judge(bench, {}, {})
    with pytest.raises(HwpgtError, match="Its runs are new, old"):
        gate(bench.root, "new", "odl", promote=True)


def test_document_text_stays_text(bench):
    judge(bench, {}, {"hard": "x|y|z;1|2|`@all\x1b"})
    assert """`row 1, column 2: "3" became "'@all " """ in run_gate(bench, "--markdown").stdout


def test_a_run_that_failed_everywhere_cannot_become_the_baseline(bench):
    bench.predict("broken", dict.fromkeys(TRUTH, "no table here"))
    with pytest.raises(HwpgtError, match="no table at all"):
        gate(bench.root, "broken", promote=True)


def test_a_promotion_cannot_shrink_the_baseline(bench):
    bench.set_truth(TRUTH, staff={"origin": "printed"})
    bench.predict("old", TRUTH)
    bench.predict("new", TRUTH, selection=Selection(origins="rendered"))
    assert gate(bench.root, "new", "old").accepted
    with pytest.raises(HwpgtError, match="lacks 1 of the baseline's tables"):
        gate(bench.root, "new", "old", promote=True)


def test_a_run_is_not_gated_against_itself(bench):
    bench.predict("junk", TRUTH | {"budget": "?|?"})
    with pytest.raises(HwpgtError, match="against itself"):
        gate(bench.root, "junk", "junk", promote=True)


def test_a_run_with_no_right_number_cannot_become_the_baseline(bench):
    bench.predict("junk", dict.fromkeys(TRUTH, "9|9"))
    with pytest.raises(HwpgtError, match="no number right"):
        gate(bench.root, "junk", promote=True)


def test_other_teds_settings_are_no_obstacle(bench):
    judge(bench, {}, {})
    score(bench.root, "new", "pubtabnet")
    assert gate(bench.root, "new", "old", rules=["teds"]).accepted


@pytest.mark.parametrize(
    "answer",
    [lambda b: b.html("x|y|z|7;1|2|3|8"), lambda b: b.html(TRUTH["hard"]) + b.html("7|8")],
    ids=["cells", "tables"],
)
def test_rejects_invented_numbers(bench, answer):
    verdict = judge(bench, {}, {"hard": answer(bench)})
    assert verdict.failed_rules == {"inventions": "rose from 0 to 2"}
    assert [(t.table_id, t.spurious_change) for t in verdict.worse_tables] == [("hard", 2)]


GARBLED = {"budget": "???|???|???;A|10|500;B|20|800"}


@pytest.mark.parametrize(
    ("candidate", "rule", "accepted"),
    [
        (GARBLED, "cell_match", False),
        (GARBLED, "cell_match tolerance=12.5%", True),
        (GARBLED, "cell_match tolerance=0.124", False),
        (GARBLED, "teds origin=printed", True),
        (GARBLED, "teds, origin = rendered, size=up to 20 cells", False),
        (GARBLED, "grits_content source_folder=/papers/", False),
        ({"staff": SHIFTED_STAFF}, "row_shifts tolerance=1", True),
        ({"staff": SHIFTED_STAFF}, "row_shifts origin=rendered tolerance=1", False),
        ({"staff": ""}, "detection_recall", False),
        ({"staff": ""}, "missed_tables", False),
    ],
)
def test_a_team_s_rules(bench, candidate, rule, accepted):
    bench.set_truth(TRUTH, hard={"origin": "printed"})
    judge(bench, {}, candidate)
    result = run_gate(bench, "--rule", rule)
    assert result.exit_code == int(not accepted), result.output
    assert "Rules in force: numeric_cell_match; row_shifts" in result.stdout


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("cel_match", "only numeric_cell_match"),
        ("teds colour=red", "only origin"),
        ("teds origin=printde", "origin is one of rendered"),
        ("teds tolerance=1", "0.005 or 0.5%"),
        ("teds tolerance=-0.1", "0.005 or 0.5%"),
        ("row_shifts tolerance=1%", "whole number"),
        ("teds origin=a origin=b", "twice"),
        ("triangle_cell_match", "nothing for the rule"),
        ("link_f1", "no entity scores"),
    ],
)
def test_a_rule_that_is_unclear_or_could_never_fail_is_refused(bench, rule, message):
    judge(bench, {}, {})
    result = run_gate(bench, "--rule", rule)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_a_tolerance_does_not_sink_the_baseline_night_by_night(bench):
    judge(bench, {}, {"staff": SHIFTED_STAFF})
    gate(bench.root, "old", promote=True)
    verdict = gate(bench.root, "new", None, True, rules=["row_shifts tolerance=1"], unattended=True)
    assert (verdict.accepted, verdict.promoted) == (True, False)


def test_the_report_shows_the_latest_verdict_or_none(bench):
    judge(bench, {"hard": ""}, {"hard": "x|y|z;1|2|9"})
    bench.predict("best", TRUTH)
    report = write_report(bench.root, "new")
    assert "Accepted" in report.read_text()
    gate(bench.root, "new", "best", rules=["teds origin=rendered"])
    assert "Accepted" not in report.read_text()
    assert "TEDS (origin=rendered) fell" in report.read_text()
    gate(bench.root, "new", "old")
    assert run_gate(bench, "--rule", "teds origin=printed").exit_code == 2
    assert "has not been through the gate" in report.read_text()


def test_a_read_only_dataset_is_gated_and_reported_on(bench, monkeypatch, tmp_path):
    judge(bench, {}, {})
    gate(bench.root, "old", promote=True)
    bench.set_truth(TRUTH | {"hard": "x|y|z;1|2|4"})

    def files():
        return {path: path.stat().st_mtime_ns for path in bench.root.rglob("*")}

    # Root may write anywhere, so permissions would prove nothing.
    before = files()
    monkeypatch.setattr(os, "access", lambda path, _: bench.root not in Path(path).parents)
    monkeypatch.chdir(tmp_path)
    assert gate(bench.root, "new").differences["numeric_cell_match"].baseline == 6 / 7
    assert "85.7%" in write_report(bench.root, "new").read_text()
    with pytest.raises(HwpgtError, match="read-only"):
        gate(bench.root, "new", promote=True)
    assert files() == before
