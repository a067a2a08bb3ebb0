import json
from dataclasses import replace

import numpy as np
import pytest

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection
from hwpgt.errors import HwpgtError
from hwpgt.metrics.ranking import rank
from hwpgt.stages.gate import gate
from hwpgt.stages.leaderboard import leaderboard
from hwpgt.stages.score import score

TRUTH = {f"t{n}": f"x|y;{n}|{n + 100}" for n in range(12)}
HALF_WRONG = {name: grid + "9" for name, grid in TRUTH.items()}
PRINTED = {name: {"origin": "printed"} for name in list(TRUTH)[:4]}


@pytest.fixture
def bench(bench):
    bench.set_truth(TRUTH, **PRINTED)
    bench.predict("right", TRUTH)
    return bench


def values(board):
    return {each.run: each.value for each in board.ranking.standings}


def test_runs_are_ranked_and_only_a_small_gap_is_noise(bench):
    bench.predict("bad", HALF_WRONG)
    bench.predict("slip", TRUTH | {"t0": HALF_WRONG["t0"]})
    result = json.loads(bench.cli("leaderboard", bench.root, "--json").stdout)
    ranks = [(r["rank"], r["run"], r["numeric_cell_match"]) for r in result["runs"]]
    assert ranks == [(1, "right", 1), (2, "slip", 23 / 24), (3, "bad", 0.5)]
    low, high = result["runs"][1]["intervals"]["numeric_cell_match"]
    assert 0.8 < low < 23 / 24 < high == 1
    noise = [(gap["ahead"], gap["behind"]) for gap in result["gaps"] if gap["within_noise"]]
    assert noise == [("right", "slip")]
    printed = result["slices"]["origin"]["printed"]
    assert (printed["tables"], printed["ranking"]["standings"][1]["value"]) == (4, 7 / 8)

    text = bench.cli("leaderboard", bench.root).stdout
    assert "right against slip: +4.17% (+0.00% to +12.50%), within noise." in text
    assert "origin 8 100.00%* 100.00%* 50.00% rendered" in " ".join(text.split())
    assert (bench.root / "leaderboard.html").read_text("utf-8").count(", within noise<") == 1


def test_the_gap_is_the_one_that_the_gate_gives(bench):
    bench.predict("other", TRUTH | {name: HALF_WRONG[name] for name in ("t0", "t3", "t7")})
    [gap] = leaderboard(bench.root).ranking.gaps
    found = gate(bench.root, "right", "other").differences["numeric_cell_match"]
    assert (gap.difference, gap.low, gap.high) == pytest.approx(
        (found.difference, found.low, found.high)
    )


def test_one_documents_many_tables_are_no_proof_and_nor_are_a_few_tables():
    def is_noise(documents, wins):
        amounts = np.column_stack([wins, np.zeros(len(wins))])
        ranking = rank("teds", "ab", documents, amounts, np.ones(len(wins)), [0, 0])
        return ranking.gaps[0].within_noise

    wins = [1] * 50 + [0] * 10
    assert is_noise(["big"] * 50 + list("0123456789"), wins)
    assert not is_noise(list(map(str, range(60))), wins)
    assert is_noise("abcde", [1] * 5)


def test_a_table_that_was_not_answered_scores_nothing(bench):
    bench.predict("picky", {"t0": TRUTH["t0"], "t1": "no table here"})
    board = leaderboard(bench.root)
    assert (values(board), board.tables) == ({"right": 1, "picky": 1 / 12}, 12)
    assert board.rankings["missed_tables"].of("picky").value == 11
    with pytest.raises(HwpgtError, match="row_shifts"):
        leaderboard(bench.root, metric="row_shifts")


def test_only_the_tables_that_all_were_asked_for_count(bench):
    bench.set_truth(TRUTH | {"new": "x|y;1|2"}, **PRINTED)
    bench.predict("later", HALF_WRONG | {"t0": TRUTH["t0"], "new": "x|y;1|2"})
    board = leaderboard(bench.root)
    assert (values(board), board.unshared_tables) == ({"right": 1, "later": 13 / 24}, 1)
    assert values(leaderboard(bench.root, selection=Selection("rendered")))["later"] == 0.5
    bench.predict("narrow", TRUTH, selection=Selection("printed"))
    board = leaderboard(bench.root)
    assert (values(board)["later"], board.tables, board.unshared_tables) == (5 / 8, 4, 9)
    assert [each.rank for each in board.ranking.standings] == [1, 1, 3]
    with pytest.raises(HwpgtError, match="narrow has origin printed"):
        leaderboard(bench.root, selection=Selection("rendered"))


def test_tables_that_came_or_changed_after_every_run_are_counted_as_left_out(bench):
    bench.set_truth(TRUTH | {"new": "x|y;1|2"}, t0={"image": bench.image(1, shade=0)})
    board = leaderboard(bench.root)
    assert (values(board), board.tables, board.unshared_tables) == ({"right": 1}, 11, 2)


def test_what_one_parser_learnt_is_left_out_for_all(bench, monkeypatch):
    bench.set_truth(TRUTH, **{name: {"sha256": name} for name in TRUTH})
    learnt = {"learner": frozenset({"t0", "t1"})}
    monkeypatch.setattr(Run, "trained_documents", lambda run, _: learnt.get(run.name, frozenset()))
    answers = HALF_WRONG | {name: TRUTH[name] for name in learnt["learner"]}
    bench.predict("learner", answers, include_trained=True)
    board = leaderboard(bench.root)
    assert (values(board)["learner"], board.tables, board.trained_tables) == (0.5, 10, 2)


def test_runs_that_cannot_be_compared_are_refused_if_named_and_else_left_out(bench):
    bench.predict("native", TRUTH)
    score(bench.root, "native", grid="native")
    bench.predict("cut", TRUTH)
    cut = Run.open(bench.dataset, "cut")
    cut.write(replace(cut.info(), finished=False))
    gate(bench.root, "right", promote=True)
    board = leaderboard(bench.root)
    assert (board.runs, sorted(board.left_out_runs)) == (["right"], ["cut", "native"])
    for name, why in {"native": "grid:native", "cut": "interrupted"}.items():
        with pytest.raises(HwpgtError, match=why):
            leaderboard(bench.root, ["right", name])
    assert leaderboard(bench.root, ["right", "baseline"]).tables == 12


def test_tracks_are_never_mixed_and_pages_count_their_extra_tables(bench):
    bench.set_truth({"t0": TRUTH["t0"]})
    bench.set_page({"t0": [0, 0, 4, 2]})
    bench.predict("clean", {"page": TRUTH["t0"]}, track="pages")
    invented = bench.html(TRUTH["t0"]) + bench.html("p|q;77|88")
    bench.predict("inventive", {"page": invented}, track="pages")
    for arguments in ([], ["right", "clean"], ["right", "--track", "pages"]):
        result = bench.cli("leaderboard", bench.root, *arguments)
        assert (result.exit_code, "never mixed" in result.stderr) == (2, True)
    runs = leaderboard(bench.root, track="pages").to_dict()["runs"]
    counts = {r["run"]: (r["extra_tables"], r["spurious_numbers"]) for r in runs}
    assert counts == {"clean": (0, 0), "inventive": (1, 2)}
    tied = leaderboard(bench.root, ["inventive", "clean"]).ranking.standings
    assert [(s.rank, s.run, s.value) for s in tied] == [(1, "clean", 1), (2, "inventive", 1)]


def test_parsers_are_run_first_and_replace_no_run_of_other_tables(bench):
    command = f"cmd:sh -c 'echo call >> {bench.folder}/calls; echo \"|x|y|\n|0|100|\"' {{image}}"
    arguments = ("leaderboard", bench.root, "right", "--origin", "printed", "--json", "--reuse")
    for _ in range(2):
        result = json.loads(bench.cli(*arguments, "--parser", f"right={command}").stdout)
        ranks = {run["run"]: run["numeric_cell_match"] for run in result["runs"]}
        assert ranks == {"right": 1, "right-crops-printed": 1 / 4}
    assert (bench.folder / "calls").read_text().count("call") == 4
    assert Run.open(bench.dataset, "right").summary().totals.tables == 12
    clash = bench.cli("leaderboard", bench.root, "--parser", "a=tatr", "--parser", "a=hwpgt")
    assert "Two parsers would be named a" in clash.stderr
    clash = bench.cli("leaderboard", bench.root, "right", "--parser", "right=tatr")
    assert "would replace run right" in clash.stderr
