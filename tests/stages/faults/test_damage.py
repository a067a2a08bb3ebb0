"""A dataset whose files are deleted, cut, corrupted, swapped or put back from an older copy."""

import json
import random
import shutil
import zipfile
from contextlib import contextmanager, suppress

import pyarrow.parquet as pq
import pytest

import hwpgt
from hwpgt.dataset import index, splits
from hwpgt.dataset.schema import TABLES
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.render.pdf import render_document
from hwpgt.stages.import_labels import import_labels
from tests.papers import WORDS, contents, write_papers
from tests.stages.building.conftest import InlineRunner, Workspace
from tests.stages.exchange.test_import_labels import HTML, labelled
from tests.stages.faults.test_any_moment import moments_of, quick_build
from tests.stages.faults.test_any_moment import quick_reruns as quick_reruns
from tests.stages.scoring.conftest import Bench

FIRST, SECOND = "part-00000.parquet", "part-00001.parquet"
BUILT = [f"{folder}/{FIRST}" for folder in ("documents", "tables", "pages", "rejects")]
IMPORTED = [f"{folder}/imported.parquet" for folder in ("documents", "tables", "rejects")]
AGES = pytest.mark.parametrize("is_old", [False, True], ids=["today's", "0.3.0's"])


class Office:
    """Two parts and an import. The older copy lacks a document and has another label."""

    def __init__(self, root):
        self.sources, self.scans = root / "in" / "papers", root / "in" / "scans"
        self.dataset, self.older = root / "data", root / "older"
        for name, html in (("a.png", HTML), ("b.png", HTML), ("c.png", "no table")):
            labelled(self.scans / name, html)
        papers = write_papers(self.sources, WORDS[:3])
        with pytest.MonkeyPatch.context() as patch:
            # No repair would come upon this split by chance.
            patch.setattr(splits, "_SPLIT_BY_TENTH", ("mixed",))
            quick_build(papers[0], self.dataset)
            import_labels(self.scans, self.dataset)
            shutil.copytree(self.dataset, self.older)
            quick_build(papers[1], self.dataset)
            labelled(self.scans / "a.png", HTML.replace("1,200", "1,300"))
            import_labels(self.scans, self.dataset)
            patch.setattr(index, "PART_BYTES", 1)
            quick_build(papers[2], self.dataset)
        self.contents = contents(self.dataset)

    def copy(self, folder, is_old=False):
        root = shutil.copytree(self.dataset, folder / "data")
        return without_inventory(root) if is_old else root

    @contextmanager
    def out_of_reach(self):
        away = self.sources.parent.rename(self.dataset.with_name("away"))
        try:
            yield
        finally:
            away.rename(self.sources.parent)

    def damage(self, root, name, how):
        path = root / name
        data = path.read_bytes()
        if how == "missing":
            path.unlink()
        elif how == "flipped":
            chunk = pq.read_metadata(path).row_group(0).column(0)
            at = chunk.dictionary_page_offset + 30
            path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        elif how == "stale":
            shutil.copy(self.older / name, path)
        elif how == "no rows":
            shutil.copy(path.with_stem("empty"), path)
        else:
            path.write_bytes(data[: {"cut": len(data) // 2, "emptied": 0}[how]])


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    return Office(tmp_path_factory.mktemp("office"))


def without_inventory(root):
    shutil.rmtree(root / "inventory", ignore_errors=True)
    manifest = json.loads((root / "dataset.json").read_text())
    manifest.pop("inventory", None)
    (root / "dataset.json").write_text(json.dumps(manifest))
    return root


def repair(root, **options):
    return hwpgt.repair(root, runner=InlineRunner(), **options)


def files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def ids(root, folder="tables"):
    return sorted(pq.read_table(root / folder)[f"{folder[:-1]}_id"].to_pylist())


@pytest.mark.parametrize("how", ["missing", "cut", "emptied", "stale", "no rows", "flipped"])
@pytest.mark.parametrize("name", BUILT[:3] + IMPORTED)
def test_a_reader_names_the_damage_and_the_remedy(office, tmp_path, name, how):
    root = office.copy(tmp_path)
    office.damage(root, name, how)
    with pytest.raises(HwpgtError, match=f"(?s){name} is .*hwpgt repair {root}"):
        list(Dataset.open(root).rows(name.split("/")[0]))


@pytest.mark.parametrize("how", ["missing", "cut", "stale", "no rows"])
@pytest.mark.parametrize("name", BUILT[1:3])
def test_a_dataset_with_no_inventory_is_checked_against_itself(office, tmp_path, name, how):
    root = office.copy(tmp_path, is_old=True)
    Dataset.open(root)
    office.damage(root, name, how)
    before = files(root)
    with pytest.raises(HwpgtError, match=rf"(?s)({name}|1\.hwpx, in {name[:5]}).*hwpgt repair"):
        Dataset.open(root)
    assert files(root) == before


@pytest.mark.parametrize(
    "command",
    [
        "predict {} --run r",
        "score {} r",
        "gate {} r",
        "report {}",
        "export {} --format otsl -o {}-out",
        "train parser {} -o {}-out",
    ],
    ids=lambda command: command.split()[0],
)
def test_every_reading_command_refuses(office, tmp_path, command):
    root = office.copy(tmp_path)
    (root / BUILT[1]).unlink()
    words = command.format(root, root).replace(f"{root} r", f"{root} --run r").split()
    result = Bench.cli(*words)
    assert (result.exit_code, f"{BUILT[1]} is missing" in result.output) == (2, True)


@pytest.mark.parametrize("extra", [[], ["inventory"], ["documents"]], ids=str)
@pytest.mark.parametrize("needs", [["tables"], ["tables", "pages"]], ids=str)
def test_a_copy_for_training_needs_only_the_folders_that_are_read(office, tmp_path, needs, extra):
    shutil.copy(office.dataset / "dataset.json", tmp_path)
    for folder in needs + extra:
        shutil.copytree(office.dataset / folder, tmp_path / folder)
    dataset = Dataset.open(tmp_path, needs)
    assert sorted(row["table_id"] for row in dataset.rows("tables")) == ids(office.dataset)
    assert list(dataset.rows("rejects")) == []
    with pytest.raises(HwpgtError, match="is missing"):
        Dataset.open(tmp_path)
    # Only the inventory or the pages can tell that a readable shard is an older one.
    is_told = "inventory" in extra or "pages" in needs
    for how in ["stale"] * is_told + ["cut", "missing"]:
        office.damage(tmp_path, BUILT[1], how)
        with pytest.raises(HwpgtError, match="part-00000"):
            Dataset.open(tmp_path, needs)


def test_a_folder_that_is_not_needed_is_checked_if_it_is_there(office, tmp_path):
    root = office.copy(tmp_path)
    (root / BUILT[0]).unlink()
    with pytest.raises(HwpgtError, match=f"{BUILT[0]} is missing"):
        Dataset.open(root, ["tables"])


def test_a_dataset_that_was_opened_whole_is_checked_again(office, tmp_path):
    dataset = Dataset.open(office.copy(tmp_path))
    (dataset.root / BUILT[1]).unlink()
    with pytest.raises(HwpgtError, match="is missing"):
        dataset.rows("tables")


def test_a_commit_during_a_reader_s_check_is_not_damage(office, tmp_path, monkeypatch):
    from hwpgt.dataset import checks

    root, read = office.copy(tmp_path), checks.read_inventory

    def read_and_be_overtaken(folder):
        inventory = read(folder)
        monkeypatch.undo()
        import_labels(office.scans, root)
        return inventory

    monkeypatch.setattr(checks, "read_inventory", read_and_be_overtaken)
    assert len(list(Dataset.open(root).rows("tables"))) == 5


@AGES
@pytest.mark.parametrize(
    ("name", "how"),
    [(BUILT[0], "missing"), (BUILT[1], "missing"), (BUILT[1], "stale"), (BUILT[2], "cut")],
)
def test_building_another_document_brings_back_every_row(office, tmp_path, name, how, is_old):
    root = office.copy(tmp_path, is_old)
    office.damage(root, name, how)
    summary = quick_build(office.sources / "2.hwpx", root)
    assert contents(root) == office.contents
    assert is_old or summary.damage[0].startswith(name)
    assert repair(root).damage == []


def test_a_rebuilt_document_is_not_called_unchanged(office, tmp_path):
    root = office.copy(tmp_path)
    (root / "tables" / SECOND).unlink()
    summary = quick_build(office.sources, root)
    assert (summary.built, summary.unchanged) == (1, 2)


@pytest.mark.parametrize("how", ["missing", "cut", "stale", "flipped"])
@pytest.mark.parametrize("name", [BUILT[0], IMPORTED[0], BUILT[3], f"inventory/{FIRST}"])
def test_some_files_come_back_with_no_document(office, tmp_path, name, how):
    root = office.copy(tmp_path)
    office.damage(root, name, how.replace("flipped", "emptied") if name == BUILT[3] else how)
    with office.out_of_reach():
        [note] = repair(root).damage
    assert (note.startswith(name), contents(root)) == (True, office.contents)


@AGES
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (BUILT[1], f"tables/{SECOND}"),
        (BUILT[1], BUILT[2]),
        (BUILT[1], IMPORTED[1]),
        (BUILT[0], f"documents/{SECOND}"),
        (BUILT[0], IMPORTED[0]),
        (BUILT[0], BUILT[1]),
        (BUILT[1], "tables/empty.parquet"),
    ],
)
def test_swapped_files_are_put_back(office, tmp_path, one, other, is_old):
    root = office.copy(tmp_path, is_old)
    (root / one).rename(root / "spare")
    (root / other).rename(root / one)
    (root / "spare").rename(root / other)
    with pytest.raises(HwpgtError, match="hwpgt repair"):
        Dataset.open(root)
    with office.out_of_reach():
        repair(root)
    assert contents(root) == office.contents
    assert repair(root).damage == []


def test_a_misplaced_copy_of_a_sound_part_s_file_leaves_that_part_alone(office, tmp_path):
    root = office.copy(tmp_path)
    shutil.copy(root / IMPORTED[0], root / BUILT[3])
    shutil.copy(root / IMPORTED[1], root / BUILT[0])
    with office.out_of_reach():
        repair(root)
    assert contents(root) == office.contents


def test_misplaced_rows_are_kept_though_their_digest_file_is_gone(office, tmp_path):
    root = office.copy(tmp_path)
    (root / BUILT[1]).replace(root / "documents" / SECOND)
    (root / "inventory" / FIRST).unlink()
    with office.out_of_reach():
        repair(root, accept_loss=True)
    assert ids(root) == ids(office.dataset)


@AGES
def test_a_copy_of_a_shard_does_not_double_its_rows(office, tmp_path, is_old):
    root = office.copy(tmp_path, is_old)
    shutil.copy(root / BUILT[1], root / "tables/part-00000 (copy).parquet")
    with pytest.raises(HwpgtError, match=r"\(copy\)\.parquet is not one of"):
        Dataset.open(root)
    repair(root)
    assert contents(root) == office.contents


@AGES
def test_a_loss_is_told_until_the_user_lets_go(office, tmp_path, is_old):
    root = office.copy(tmp_path, is_old)
    office.damage(root, BUILT[1], "stale")
    survivors, pages = ids(root), ids(root, "pages")
    with office.out_of_reach():
        for act in (repair, Dataset.open, repair):
            with pytest.raises(HwpgtError, match=r"(?s)rows:\n[^\n]*1\.hwpx, in tables/\n`.*-loss"):
                act(root)
            assert (ids(root), ids(root, "pages")) == (survivors, pages)
        assert repair(root, accept_loss=True).given_up == [f"{office.sources}/1.hwpx, in tables/"]
        assert repair(root).damage == []
    dataset = Dataset.open(root)
    [page] = (row for row in dataset.rows("pages") if row["source"].endswith("1.hwpx"))
    assert (ids(root), page["tables"], len(page["ignore"])) == (survivors, [], 1)
    assert quick_build(office.sources, root).built == 1
    assert contents(root) == office.contents


def test_a_build_saves_its_work_and_fails_while_rows_are_lost(office, tmp_path):
    root = office.copy(tmp_path)
    office.damage(root, BUILT[1], "cut")
    cut = (root / BUILT[1]).read_bytes()
    new = write_papers(tmp_path / "more", WORDS[3:4])
    with office.out_of_reach(), pytest.raises(HwpgtError, match=r"(?s)saved.*0\.hwpx.*1\.hwpx"):
        quick_build(new, root)
    assert (len(ids(root)), list(files(root / "damaged").values())) == (4, [cut])
    shutil.copy(office.dataset / BUILT[1], root / "tables/part-00000-backup.parquet")
    with office.out_of_reach():
        repair(root)
    assert len(list(Dataset.open(root).rows("tables"))) == 6


def test_a_shard_that_was_edited_is_kept_when_its_rows_are_built_again(office, tmp_path):
    root = office.copy(tmp_path)
    path = root / "tables" / SECOND
    [row] = pq.read_table(path).to_pylist()
    write_shard(path, TABLES, [row | {"caption": "an afternoon's work"}])
    edited = path.read_bytes()
    assert (repair(root).rebuilt, contents(root)) == (1, office.contents)
    assert list(files(root / "damaged").values()) == [edited]


def test_a_fault_in_one_group_of_rows_leaves_the_others(tmp_path):
    for number in range(40):
        labelled(tmp_path / "in" / f"{number:02}.png")
    import_labels(tmp_path / "in", root := tmp_path / "data")
    Office.damage(None, root, IMPORTED[1], "flipped")
    assert len(repair(root, accept_loss=True).given_up) == 32
    assert len(list(Dataset.open(root).rows("tables"))) == 8


@pytest.mark.parametrize(
    ("name", "how", "is_old"),
    [
        *((IMPORTED[1], how, False) for how in ("missing", "cut", "stale")),
        *((name, "missing", True) for name in IMPORTED[1:]),
    ],
)
def test_imported_rows_are_lost_until_they_are_imported_again(office, tmp_path, name, how, is_old):
    root = office.copy(tmp_path, is_old)
    office.damage(root, name, how)
    labelled(tmp_path / "more" / "d.png")
    with pytest.raises(HwpgtError, match=r"[ac]\.png, in tables/"):
        import_labels(tmp_path / "more", root)
    import_labels(office.scans, root)
    assert set(office.contents["tables"]) < set(contents(root)["tables"])
    assert len(list(Dataset.open(root).rows("tables"))) == 6


def test_an_import_keeps_rows_whose_records_were_lost(office, tmp_path):
    root = office.copy(tmp_path, is_old=True)
    (root / IMPORTED[0]).unlink()
    labelled(tmp_path / "more" / "d.png")
    import_labels(tmp_path / "more", root)
    assert set(office.contents["tables"]) < set(contents(root)["tables"])


@AGES
@pytest.mark.parametrize("how", ["missing", "cut", "emptied"])
def test_the_manifest_comes_back_with_its_settings(office, tmp_path, how, is_old):
    root = office.copy(tmp_path, is_old)
    office.damage(root, "dataset.json", how)
    with pytest.raises(HwpgtError, match=r"(?s)dataset\.json is .*hwpgt repair"):
        hwpgt.score(root, "r")
    summary = hwpgt.build(office.sources, root, runner=InlineRunner())
    assert (summary.built, contents(root)) == (0, office.contents)
    assert summary.damage[0].startswith("dataset.json")


@pytest.mark.parametrize("how", ["missing", "cut", "stale"])
def test_the_inventory_comes_back(office, tmp_path, how):
    root = office.copy(tmp_path)
    office.damage(root, "inventory/files.json", how)
    with pytest.raises(HwpgtError, match="hwpgt repair"):
        Dataset.open(root)
    with office.out_of_reach():
        assert repair(root).damage
    assert contents(Dataset.open(root).root) == office.contents


@pytest.mark.parametrize("how", ["missing", "cut"])
def test_a_pdf_is_built_again_and_stops_no_reader(office, tmp_path, how):
    root = office.copy(tmp_path)
    pdf = min(root.glob("pdf/*"))
    office.damage(root, pdf.relative_to(root), how)
    with office.out_of_reach():
        assert [len(repair(root).lost_pdfs) for _ in range(2)] == [1, 1]
    Dataset.open(root)
    assert (repair(root).rebuilt, pdf.read_bytes().rstrip()[-5:]) == (1, b"%%EOF")


def test_a_document_that_an_older_version_added_later_is_kept(office, tmp_path):
    root = shutil.copytree(office.older, tmp_path / "data")
    for name in BUILT:
        # As that version wrote them, with no time in the footer.
        pq.write_table(pq.read_table(office.dataset / name).replace_schema_metadata(), root / name)
    whole = contents(root)
    with office.out_of_reach():
        repair(root)
    assert contents(Dataset.open(root).root) == whole


def restore_from_backup(office, root, folders):
    for folder in ("inventory", *folders):
        shutil.copytree(office.older / folder, root / folder, dirs_exist_ok=True)


def test_rows_newer_than_the_restored_records_are_kept(office, tmp_path):
    root = office.copy(tmp_path)
    restore_from_backup(office, root, ["documents"])
    # The label of a.png has changed since the backup, so it is not as the backup says.
    with office.out_of_reach(), pytest.raises(HwpgtError, match=r"rows:\n[^\n]*a\.png[^\n]*\n`"):
        repair(root)
    assert [ids(root), ids(root, "pages")] == [ids(office.dataset), ids(office.dataset, "pages")]


@pytest.mark.parametrize("also", [[], ["documents"]], ids=str)
@pytest.mark.parametrize("folder", ["tables", "pages"])
def test_rows_that_a_restored_shard_predates_are_named_as_lost(office, tmp_path, folder, also):
    root = office.copy(tmp_path)
    restore_from_backup(office, root, [folder, *also])
    with office.out_of_reach():
        for act in (repair, Dataset.open):
            with pytest.raises(HwpgtError, match=rf"1\.hwpx, in {folder}/"):
                act(root)
    with suppress(HwpgtError):
        import_labels(office.scans, root)
    quick_build(office.sources, root)
    assert [contents(root)[f] for f in ("tables", "pages")] == [
        office.contents[f] for f in ("tables", "pages")
    ]


@pytest.mark.parametrize("folder", ["documents", "tables"])
def test_an_import_after_the_backup_is_kept_or_named(office, tmp_path, folder):
    root = shutil.copytree(office.older, tmp_path / "data")
    labelled(tmp_path / "more" / "d.png")
    import_labels(tmp_path / "more", root)
    whole = ids(root)
    restore_from_backup(office, root, [folder])
    if folder == "tables":
        with pytest.raises(HwpgtError, match=r"d\.png, in tables/"):
            repair(root)
    else:
        repair(root)
        assert ids(Dataset.open(root).root) == whole


def test_a_pruned_document_does_not_return_with_an_older_shard(office, tmp_path):
    root = office.copy(tmp_path)
    away = (office.sources / "0.hwpx").rename(tmp_path / "away")
    try:
        quick_build(office.sources, root, prune=True)
    finally:
        away.rename(office.sources / "0.hwpx")
    pruned = ids(root)
    shutil.copy(office.dataset / BUILT[1], root / BUILT[1])
    repair(root)
    assert ids(root) == pruned != ids(office.dataset)


def test_rows_that_an_older_version_erased_are_known_by_their_pdfs(office, tmp_path):
    root = office.copy(tmp_path, is_old=True)
    for path in root.glob(f"*/{SECOND}"):
        path.unlink()
    for act in (Dataset.open, repair):
        with pytest.raises(HwpgtError, match="the document of pdf/"):
            act(root)
    quick_build(office.sources, root)
    assert ids(Dataset.open(root).root) == ids(office.dataset)


def test_a_document_in_an_archive_is_found_again_with_its_print(tmp_path):
    [paper] = write_papers(tmp_path / "in", WORDS[:1])
    with zipfile.ZipFile(tmp_path / "papers.zip", "w") as archive:
        archive.write(paper, "a.hwpx")
    (tmp_path / "in" / "a.pdf").write_bytes(render_document(Workspace.paper(WORDS[0])).pdf)
    root = tmp_path / "data"
    quick_build(tmp_path / "papers.zip", root, pdf_dir=tmp_path / "in", variants=["resolution"])
    whole = contents(root)
    (root / BUILT[1]).unlink()
    assert (repair(root).rebuilt, contents(root), len(whole["tables"])) == (1, whole, 4)


@pytest.mark.parametrize("spoilt", ["journal.json", "*/tables.parquet"])
def test_a_killed_build_whose_journal_or_staged_rows_are_cut(office, tmp_path, spoilt):
    root, new = office.copy(tmp_path), write_papers(tmp_path / "more", WORDS[3:4])
    with moments_of(root) as moments:
        quick_build(new, root)
    journalled = [moment for moment in moments if (moment / ".staging/journal.json").exists()]
    for moment in (journalled[0], journalled[len(journalled) // 2], journalled[-1]):
        [path] = moment.glob(f".staging/{spoilt}")
        path.write_bytes(path.read_bytes()[:50])
        Dataset.open(moment)
        assert "journal.json" in quick_build(new, moment).damage[0]
        assert contents(moment) == contents(root)


@AGES
def test_a_killed_repair_hides_nothing_and_can_be_repeated(office, tmp_path, is_old):
    root = office.copy(tmp_path, is_old)
    office.damage(root, BUILT[1], "stale")
    office.damage(root, BUILT[0], "cut")
    with office.out_of_reach():
        with moments_of(root) as moments, suppress(HwpgtError):
            repair(root)
        assert len(moments) > 5
        for moment in moments[::2]:
            for act in (Dataset.open, repair):
                with pytest.raises(HwpgtError, match="hwpgt repair"):
                    act(moment)
            assert contents(moment) == contents(root), moment


@pytest.mark.parametrize("seed", range(20))
def test_no_mix_of_damage_loses_a_row_unsaid(office, tmp_path, seed):
    rng = random.Random(seed)
    root = office.copy(tmp_path)
    names = [*BUILT, *IMPORTED, "dataset.json", "inventory/files.json", f"inventory/{FIRST}"]
    for name in rng.sample(names, rng.randint(2, 4)):
        office.damage(root, name, rng.choice(["missing", "cut", "stale"]))
    survivors = set()
    for shard in root.glob("tables/*"):
        with suppress(ValueError):
            survivors |= set(pq.read_table(shard)["table_id"].to_pylist())
    with office.out_of_reach(), suppress(HwpgtError):
        repair(root)
    assert survivors <= set(ids(root))
    with suppress(HwpgtError):
        Dataset.open(root)
        assert [contents(root)[f] for f in ("tables", "pages")] == [
            office.contents[f] for f in ("tables", "pages")
        ]


def test_the_command_says_what_it_found(office, tmp_path):
    root = office.copy(tmp_path)
    assert "Nothing is damaged" in Bench.cli("repair", root).output
    (root / IMPORTED[1]).unlink()
    assert Bench.cli("repair", root).exit_code == 2
    summary = json.loads(Bench.cli("repair", root, "--accept-loss", "--json").stdout)
    assert len(summary["given_up"]) == 2
    assert "is not a dataset" in Bench.cli("repair", tmp_path / "typo").output
    assert not (tmp_path / "typo").exists()
