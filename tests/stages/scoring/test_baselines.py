"""A stored baseline goes on judging, whatever becomes of the dataset or of its own files."""

import shutil
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import hwpgt
from hwpgt import versions
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.following import secure_runs
from hwpgt.dataset.runs.info import Selection
from hwpgt.dataset.runs.kept_truth import KeptTruth
from hwpgt.dataset.schema import DOCUMENTS, PAGES
from hwpgt.dataset.shards import write_shard
from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed
from hwpgt.provenance import TrainingRecord
from hwpgt.stages.gate import gate
from hwpgt.stages.predict import predict
from hwpgt.stages.report import write_report
from hwpgt.table import Box, Table
from tests.stages.extracting.conftest import TrueParser
from tests.stages.scoring.test_gate import TRUTH

BOXES = {"budget": [0, 0, 9, 9], "staff": [0, 10, 9, 19], "hard": [0, 20, 9, 29]}
WRONG = {"hard": "x|y|z;1|2|9"}
RUNS_OF_0_3_0 = Path(__file__).parent / "stored" / "runs_0.3.0"
TRACKS = pytest.mark.parametrize("track", ["crops", "pages"])


class Reader:
    """Knows each table by its image's width."""

    def __init__(self, bench, changes=None, trained=(), signature="reader"):
        self.tables = {i: bench.table(grid) for i, grid in (TRUTH | (changes or {})).items()}
        self.signature = signature
        self.trained_on = TrainingRecord.of((sha256, ()) for sha256 in trained)

    def parse_crops(self, images):
        return [Parsed((list(self.tables.values())[image.width - 1],)) for image in images]

    def parse_pages(self, images):
        tables = tuple(
            Table(t.n_rows, t.n_cols, t.cells, box=Box(*BOXES.get(i, (50, 50, 60, 60))))
            for i, t in self.tables.items()
        )
        return [Parsed(tables) for _ in images]


@pytest.fixture(autouse=True)
def truth(bench):
    bench.set_truth(TRUTH)
    bench.set_page(BOXES)


def store(bench, track="crops", **settings):
    predict(bench.root, Reader(bench, **settings), f"first-{track}", track=track)
    return gate(bench.root, f"first-{track}", promote=True)


def judge(bench, changes=None, track="crops", trained=(), **options):
    predict(bench.root, Reader(bench, changes, trained), f"new-{track}", track=track)
    return gate(bench.root, f"new-{track}", **options)


def check_judges(bench, track="crops"):
    right = judge(bench, track=track, promote=True)
    assert (right.accepted, right.tables, right.promoted) == (True, 3, True)
    wrong = judge(bench, WRONG, track)
    assert [(t.numeric_change, len(t.broken_cells)) for t in wrong.worse_tables] == [(-1, 1)]
    assert not wrong.accepted


def set_page(bench, page_id, boxes, **image):
    tables = [{"table_id": i, "kind": "data", "box": b, "crop_box": b} for i, b in boxes.items()]
    page = {"page_id": page_id, "tables": tables, "image": bench.image(9, **image)}
    write_shard(bench.dataset.shard("pages", "all"), PAGES, [page])


def resave(bench):
    grids = {f"{i}2": grid for i, grid in TRUTH.items()}
    bench.set_truth(grids, level=0, **{i: {"page_id": "page2"} for i in grids})
    set_page(bench, "page2", {f"{i}2": box for i, box in BOXES.items()}, level=0)


def encode_anew(bench):
    bench.set_truth(TRUTH, level=0)
    set_page(bench, "page", BOXES, level=0)


def remove(bench):
    bench.set_truth({"budget": TRUTH["budget"]}, budget={"page_id": "other"})
    set_page(bench, "other", {"budget": BOXES["budget"]}, shade=0)


def redraw(bench):
    bench.set_truth(TRUTH, hard={"image": bench.image(3, shade=0)})
    set_page(bench, "page", BOXES, shade=0)


@TRACKS
@pytest.mark.parametrize("change", [resave, encode_anew, remove, redraw])
@pytest.mark.parametrize("stored_by", ["this version", "0.3.0"])
def test_it_judges_on_all_its_tables_after_a_build(bench, track, change, stored_by):
    if stored_by == "0.3.0":
        shutil.copytree(RUNS_OF_0_3_0, bench.root / "runs")
    else:
        store(bench, track)
    secure_runs(bench.dataset)
    change(bench)
    assert not judge(bench, WRONG, track).accepted
    check_judges(bench, track)


@TRACKS
@pytest.mark.parametrize("change", [resave, encode_anew])
def test_an_old_baseline_finds_tables_that_0_3_0_had_already_rebuilt(bench, track, change):
    shutil.copytree(RUNS_OF_0_3_0, bench.root / "runs")
    change(bench)
    check_judges(bench, track)


def test_an_old_baseline_whose_images_are_gone_waits_for_them(bench):
    shutil.copytree(RUNS_OF_0_3_0, bench.root / "runs")
    remove(bench)
    with pytest.raises(HwpgtError, match="2 of the images"):
        judge(bench, WRONG)
    assert judge(bench, WRONG, prune=True).excluded_tables == 2
    resave(bench)
    check_judges(bench)


def test_a_run_from_before_a_removal_is_still_compared_on_everything(bench):
    store(bench)
    bench.predict("new", TRUTH | WRONG)
    remove(bench)
    verdict = gate(bench.root, "new")
    assert (verdict.accepted, verdict.departed_tables, verdict.lacking_tables) == (False, 2, 0)


def test_a_file_of_predictions_answers_for_removed_tables_or_misses_them(bench):
    store(bench)
    remove(bench)
    bench.predict("all", TRUTH)
    assert gate(bench.root, "all").accepted
    bench.predict("some", {"budget": TRUTH["budget"]})
    verdict = gate(bench.root, "some")
    assert (verdict.accepted, verdict.lacking_tables) == (False, 2)


def test_only_a_pruned_promotion_lets_removed_tables_go(bench):
    store(bench)
    remove(bench)
    assert judge(bench, WRONG, prune=True).accepted
    assert not judge(bench, WRONG).accepted
    judge(bench, prune=True, promote=True)
    assert judge(bench, WRONG).tables == 1
    assert [
        r["table_id"] for r in Run.open(bench.dataset, "baseline").kept_truth().rows("tables")
    ] == ["budget"]


def test_a_copy_of_a_table_that_joins_the_dataset_changes_nothing(bench):
    store(bench)
    bench.set_truth(TRUTH | {"copy": TRUTH["hard"]}, copy={"image": bench.image(3)})
    assert judge(bench).tables == 3


def test_a_table_that_changes_its_split_is_still_predicted(bench):
    only_test = Selection(splits="test")
    predict(bench.root, Reader(bench), "r", selection=only_test)
    gate(bench.root, "r", promote=True)
    bench.set_truth(TRUTH, hard={"split": "mixed"})
    for _ in range(2):
        predict(bench.root, Reader(bench), "r", selection=only_test)
        verdict = gate(bench.root, "r", promote=True)
        assert (verdict.accepted, verdict.tables) == (True, 3)


def test_new_labels_and_metrics_score_its_answers_again(bench, monkeypatch):
    store(bench)
    bench.set_truth(TRUTH | WRONG)
    monkeypatch.setattr(versions, "METRICS", versions.METRICS + 1)
    for _ in ("in the dataset", "removed from it"):
        found = judge(bench, WRONG).differences["numeric_cell_match"]
        assert (found.baseline, found.candidate) == (6 / 7, 1)
        remove(bench)
    assert "data:image" in write_report(bench.root, "baseline").read_text()


def test_tables_invented_on_a_page_are_inventions(bench):
    store(bench, "pages")
    verdict = judge(bench, {"invented": "5|6"}, "pages", rules=["detection_precision"])
    assert list(verdict.failed_rules) == ["inventions", "detection_precision"]


def test_beating_a_weak_run_does_not_take_the_default_s_place(bench):
    store(bench)
    bench.predict("weak", TRUTH | WRONG)
    for _ in range(2):
        verdict = judge(bench, WRONG, baseline="weak", promote=True)
        assert "The default stays baseline" in verdict.not_promoted
        assert not judge(bench, WRONG).accepted
    remove(bench)
    assert judge(bench, baseline="weak", promote=True).not_promoted is None
    verdict = judge(bench, WRONG)
    assert (verdict.baseline, verdict.accepted) == ("weak", False)


@TRACKS
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("{")])
@pytest.mark.parametrize(
    "name", ["run.json", "summary.json", "pairs/*", "truth/tables*", "*/pages*"]
)
def test_what_can_be_made_again_is(bench, track, name, damage):
    store(bench, track)
    for path in bench.root.glob(f"runs/*/{name}"):
        damage(path)
    assert not judge(bench, WRONG, track, promote=True).accepted
    check_judges(bench, track)


def test_another_run_s_damage_stops_nothing(bench):
    store(bench)
    for path in bench.root.glob("runs/first-crops/*.json"):
        path.write_text("{")
    check_judges(bench)
    assert write_report(bench.root, "new-crops").is_file()
    predict(bench.root, Reader(bench), "first-crops")


def destroy(bench, names):
    for path in bench.root.glob(f"runs/baseline/**/{names}"):
        path.unlink()


@pytest.mark.parametrize("names", ["answers/*", "*.json"])
def test_its_spare_copy_keeps_it_judging_on_removed_tables(bench, names):
    store(bench)
    remove(bench)
    for path in bench.root.glob(f"runs/baseline/{names}"):
        path.write_text("{")
    check_judges(bench)


@pytest.mark.parametrize("names", ["answers/*", "*.json"])
def test_a_baseline_past_repair_is_given_up_only_on_request_and_for_a_checked_run(bench, names):
    store(bench)
    destroy(bench, names)
    with pytest.raises(HwpgtError, match="--baseline restored --promote --prune"):
        judge(bench, WRONG, promote=True)
    predict(bench.root, Reader(bench), "restored")
    assert "stays baseline" in judge(bench, baseline="restored", promote=True).not_promoted
    assert not judge(bench, WRONG, baseline="restored", promote=True, prune=True).accepted
    assert judge(bench, baseline="restored", promote=True, prune=True).not_promoted is None
    check_judges(bench)


def test_a_copy_of_its_folder_never_takes_its_place(bench):
    store(bench)
    runs = bench.root / "runs"
    shutil.copytree(runs / "baseline", runs / "backup")
    assert judge(bench).baseline == "baseline"
    shutil.copytree(runs / "baseline", runs / "cut", ignore=shutil.ignore_patterns("*.json"))
    bench.predict("weak", TRUTH | WRONG)
    verdict = judge(bench, WRONG, baseline="weak", promote=True, prune=True)
    assert "stays baseline" in verdict.not_promoted


def test_good_scores_restored_over_bad_answers_do_not_pass(bench, tmp_path):
    store(bench)
    bench.predict("run", TRUTH)
    scores_only = shutil.ignore_patterns("answers")
    shutil.copytree(bench.root / "runs/run", tmp_path / "backup", ignore=scores_only)
    predict(bench.root, Reader(bench, WRONG), "run")
    shutil.copytree(tmp_path / "backup", bench.root / "runs/run", dirs_exist_ok=True)
    assert not gate(bench.root, "run").accepted


@pytest.mark.parametrize("prune", [False, True])
def test_a_redrawn_table_is_neither_pruned_nor_replaced_by_a_worse_reading(bench, prune):
    class BadOnBlack(Reader):
        def parse_crops(self, images):
            answers = zip(images, super().parse_crops(images), strict=True)
            return [answer if any(image.tobytes()) else Parsed() for image, answer in answers]

    store(bench)
    redraw(bench)
    predict(bench.root, BadOnBlack(bench), "r")
    assert gate(bench.root, "r", promote=True, prune=prune).promoted
    assert not judge(bench, WRONG, prune=prune).accepted
    assert judge(bench, promote=True).departed_tables == 1
    assert judge(bench).departed_tables == 0


def test_an_interrupted_renewal_loses_no_removed_page(bench, monkeypatch):
    def set_pages(*pages):
        rows = [
            {
                "page_id": page_id,
                "tables": [{"table_id": i, "box": box, "crop_box": box} for i, box in boxes],
                "image": bench.image(9, shade),
            }
            for page_id, shade, boxes in pages
        ]
        write_shard(bench.dataset.shard("pages", "all"), PAGES, rows)

    bench.set_truth(TRUTH, hard={"page_id": "last"})
    set_pages(("page", 255, [*BOXES.items()][:2]), ("last", 0, [("hard", BOXES["hard"])]))
    store(bench, "pages")
    bench.set_truth({f"{i}2": TRUTH[i] for i in ("budget", "staff")})
    set_pages(("page", 255, [(f"{i}2", BOXES[i]) for i in ("budget", "staff")]))
    write = KeptTruth._write
    with monkeypatch.context() as patch:
        patch.setattr(
            KeptTruth, "_write", lambda s, f, r: write(s, f, r) if f == "tables" else 1 / 0
        )
        with pytest.raises(ZeroDivisionError):
            judge(bench, track="pages")
    assert judge(bench, track="pages").tables == 3


def test_a_trained_document_stays_out_after_it_is_re_saved_and_removed(bench):
    fingerprint = list(range(64))
    bench.set_truth(TRUTH, hard={"sha256": "saved again"})
    documents = bench.dataset.shard("documents", "all")
    write_shard(documents, DOCUMENTS, [{"sha256": "saved again", "fingerprint": fingerprint}])
    store(bench)
    documents.unlink()
    remove(bench)
    memorised = Reader(bench)
    memorised.trained_on = TrainingRecord.of([("as it was", fingerprint)])
    predict(bench.root, memorised, "r")
    assert gate(bench.root, "r").trained_tables == 1


def test_documents_that_were_trained_on_are_left_out_and_counted(bench):
    bench.set_truth(TRUTH, **{i: {"sha256": i} for i in TRUTH})
    store(bench, changes={"budget": "?|?"})
    memorised = Reader(bench, WRONG, trained=["budget"])
    summary = predict(bench.root, memorised, "r")
    assert (summary.totals.numeric_cells, summary.trained_tables) == (3, 1)
    summary = predict(bench.root, memorised, "r", include_trained=True)
    assert (summary.totals.numeric_cells, summary.trained_tables) == (7, 1)
    assert "flatter" in bench.cli("score", bench.root, "--run", "r").stdout
    verdict = gate(bench.root, "r")
    assert (verdict.accepted, verdict.tables, verdict.trained_tables) == (False, 2, 1)


def test_a_trained_run_s_promotion_does_not_shrink_the_baseline(bench):
    bench.set_truth(TRUTH, **{i: {"sha256": i} for i in TRUTH})
    store(bench)
    assert judge(bench, trained=["hard"], promote=True).promoted
    assert not judge(bench, WRONG).accepted


def test_a_run_that_was_trained_on_everything_has_no_scores(bench):
    bench.set_truth(TRUTH, **{i: {"sha256": i} for i in TRUTH})
    summary = predict(bench.root, Reader(bench, trained=TRUTH), "r")
    assert (summary.totals.numeric_cell_match, summary.trained_tables) == (None, 3)
    assert "trained on 3 tables" in write_report(bench.root, "r").read_text()
    with pytest.raises(HwpgtError, match="no numeric cell"):
        gate(bench.root, "r", promote=True)


def test_a_baseline_outlives_documents_that_are_really_re_saved_and_pruned(tmp_path, samples):
    sources, root = tmp_path / "in", tmp_path / "data"
    sources.mkdir()
    resaved, removed = (
        Path(shutil.copy(samples / f"{n}.hwpx", sources)) for n in ("budget", "statistics")
    )
    hwpgt.build(sources, root, workers=1)
    rows = list(hwpgt.Dataset.open(root).rows("tables"))
    right, junk = TrueParser(rows), TrueParser(rows)
    for size in list(junk.answers)[1:]:
        junk.answers[size] = Parsed()
    predict(root, right, "right")
    gate(root, "right", promote=True)
    n_tables = gate(root, "right").tables
    # As 0.3.0 left it: with no copy of the images.
    shutil.rmtree(root / "runs/baseline/truth")
    with zipfile.ZipFile(resaved, "a") as archive:
        archive.comment = b"saved again"
    removed.unlink()
    hwpgt.build(sources, root, workers=1, prune=True)
    for parser, accepted in ((junk, False), (right, True), (junk, False)):
        predict(root, parser, "nightly")
        verdict = gate(root, "nightly", promote=True)
        assert (verdict.accepted, verdict.tables) == (accepted, n_tables)


def test_runs_from_before_a_metric_was_added_carry_on(bench):
    runs = shutil.copytree(RUNS_OF_0_3_0, bench.root / "runs")
    pairs, summary = runs / "baseline/pairs/pairs.parquet", runs / "baseline/summary.json"
    pq.write_table(pq.read_table(pairs).drop_columns("extra_cells"), pairs)
    text = summary.read_text().replace('"extra_cells"', '"other"')
    summary.write_text(text.replace('"teds_mode": "default"', '"teds_mode": "pubtabnet"'))
    resave(bench)
    verdict = judge(bench)
    assert (verdict.accepted, "teds:pubtabnet" in verdict.signature) == (True, True)


def test_a_page_that_loses_a_label_is_still_judged_on_it(bench):
    store(bench, "pages")
    bench.set_truth({i: TRUTH[i] for i in ("budget", "staff")})
    bench.set_page({i: BOXES[i] for i in ("budget", "staff")}, ignore=[BOXES["hard"]])
    check_judges(bench, "pages")


def test_a_redrawn_page_with_invented_tables_does_not_replace_the_old_one(bench):
    class InventsOnBlack(Reader):
        def parse_pages(self, images):
            inventing = Reader(bench, {"invented": "5|6"})
            readers = (Reader(bench) if any(image.tobytes()) else inventing for image in images)
            return [reader.parse_pages([None])[0] for reader in readers]

    store(bench, "pages")
    redraw(bench)
    predict(bench.root, InventsOnBlack(bench), "r", track="pages")
    assert gate(bench.root, "r", promote=True).promoted
    assert not judge(bench, {"invented": "5|6"}, "pages").accepted


def test_a_re_saved_and_redrawn_table_is_not_pruned(bench):
    store(bench)
    saved_again = {"table_id": "other", "image": bench.image(3, shade=0)}
    bench.set_truth(TRUTH, hard=saved_again)
    assert not judge(bench, WRONG, prune=True).accepted


def test_a_plain_run_that_serves_as_the_default_is_not_displaced_by_a_weak_one(bench):
    bench.predict("baseline", TRUTH)
    bench.predict("weak", TRUTH | WRONG)
    assert "stays baseline" in judge(bench, WRONG, baseline="weak", promote=True).not_promoted
    assert not judge(bench, WRONG).accepted


def test_its_spare_alone_brings_it_back(bench):
    store(bench)
    Run.open(bench.dataset, "baseline").remove("run.json", "summary.json", "truth", "answers")
    assert not judge(bench, WRONG, promote=True).accepted
