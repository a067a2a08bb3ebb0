import json
from dataclasses import replace

import pytest

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection
from hwpgt.errors import HwpgtError
from hwpgt.stages.gate import gate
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
    assert verdict.failed_rules == {"numeric_cell_match": "fell from 7 to 6 of 7 cells"}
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
    assert list(verdict.failed_rules) == ["numeric_cell_match"]


@pytest.mark.parametrize(
    ("staff", "accepted"),
    [("", False), ("?|?|?;?|?|?;이|?|?", False), (TRUTH["staff"], True)],
    ids=["nothing", "junk", "fixed"],
)
def test_only_a_better_row_clears_a_shift(bench, staff, accepted):
    verdict = judge(bench, {"staff": SHIFTED_STAFF}, {"staff": staff, "hard": "|x|y;1|2|3"})
    assert (verdict.accepted, verdict.uncleared_shifts) == (accepted, int(not accepted))


def test_other_metrics_decide_nothing(bench):
    verdict = judge(bench, {}, {"staff": "", "hard": "x|y|z|7;1|2|3|8"})
    assert verdict.differences["spurious_numbers"].candidate == 2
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


def test_tables_that_left_are_excluded_and_counted(bench):
    judge(bench, {}, {"hard": ""})
    bench.set_truth({"budget": TRUTH["budget"], "staff": TRUTH["staff"]})
    verdict = gate(bench.root, "new", "old")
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
        (lambda b: b.set_truth({"other": "1|2"}), "no table in common"),
        (lambda b: b.set_truth({"other": "1|2", "staff": TRUTH["staff"]}), "no numeric cell"),
        (lambda b: b.set_truth(TRUTH | {"hard": "x|y|z;1|2|4"}), "truth of 1 of the tables"),
        (lambda b: score(b.root, "new", "pubtabnet"), "settings differ"),
        (change_image, "changed after run old"),
        (interrupt, "interrupted"),
        (lambda b: (b.root / "runs/old/summary.json").write_text("{"), "damaged"),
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
