import json
import subprocess
import sys
import zipfile

import pytest

from hwpgt.dataset import index, parts, splits
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.render.pdf import render_document
from hwpgt.stages.build.plan import Planner, find


def test_a_rerun_builds_only_what_changed(space):
    space.write("a.hwpx", "인건비")
    space.write("b.hwpx", "운영비")
    space.build()
    assert (space.build().unchanged, space.labelled) == (2, [])
    space.write("a.hwpx", "사업비")
    assert space.build().built == 1
    assert space.words() == [("사업비", "a.hwpx"), ("운영비", "b.hwpx")]
    assert len(list((space.dataset / "pdf").iterdir())) == len(space.rows("pages")) == 2


def test_an_unchanged_build_starts_no_worker_and_loads_no_renderer(space):
    space.write("a.hwpx", "인건비")
    space.build()
    program = (
        "import sys, hwpgt; from hwpgt.execution import pool; pool.Worker = None;"
        "assert hwpgt.build(*sys.argv[1:]).unchanged == 1; print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, space.sources, space.dataset]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "pyarrow" in loaded
    assert not {"weasyprint", "pymupdf", "cv2", "pandas", "hwpgt.hwp.read"} & set(loaded)


def test_a_new_variant_adds_rows_and_leaving_it_out_removes_none(space):
    space.write("a.hwpx", "인건비")
    space.build()
    space.build(variants=["fonts"])
    assert space.labelled == [("rendered", "fonts")]
    space.build(dpi=None)
    assert (space.labelled, len(space.rows("tables"))) == ([], 2)


def test_a_new_resolution_replaces_the_rows_and_keeps_their_ids(space):
    space.write("a.hwpx", "인건비")
    space.build()
    [before] = space.rows("tables")
    space.build(dpi=150)
    [after] = space.rows("tables")
    assert (after["table_id"], after["dpi"]) == (before["table_id"], 150)


def test_rows_go_only_when_pruned_and_only_under_the_given_source(space):
    space.write("one/a.hwpx", "인건비")
    gone = [space.write("one/b.hwpx", "운영비"), space.write("two/c.hwpx", "사업비")]
    space.build()
    for path in gone:
        path.unlink()
    space.build()
    assert len(space.words()) == 3
    assert space.build(space.sources / "one", prune=True).pruned == 1
    (space.sources / "two").rmdir()
    space.build([space.sources / "one", space.sources / "two"], prune=True)
    assert space.words() == [("사업비", "c.hwpx"), ("인건비", "a.hwpx")]


def test_exact_duplicates_have_one_set_of_rows_which_outlives_the_first(space):
    space.write("a.hwpx", "인건비")
    space.write("b.hwpx", "인건비")
    space.build()
    assert space.words() == [("인건비", "a.hwpx")]
    assert [bool(row["duplicate_of"]) for row in space.rows("documents")] == [False, True]
    space.write("a.hwpx", "운영비")
    space.build(space.sources / "a.hwpx")
    assert space.words() == [("운영비", "a.hwpx"), ("인건비", "b.hwpx")]


def test_files_that_swap_names_keep_their_rows(space):
    space.write("a.hwpx", "인건비")
    space.write("b.hwpx", "운영비")
    space.build()
    space.write("a.hwpx", "운영비")
    space.write("b.hwpx", "인건비")
    space.build()
    assert (space.words(), space.labelled) == ([("운영비", "a.hwpx"), ("인건비", "b.hwpx")], [])


def test_a_bad_file_is_a_failed_row_and_the_batch_goes_on(space):
    space.write("a.hwpx", "인건비")
    (space.sources / "b.hwpx").write_bytes(b"")
    for _ in range(2):
        [failure] = space.build().failed
        failed = [row for row in space.rows("documents") if row["status"] == "failed"]
        assert [(row["path"], row["reason"]) for row in failed] == [failure]
    assert space.words() == [("인건비", "a.hwpx")]


def test_a_document_that_is_saved_broken_keeps_its_rows(space):
    space.write("a.hwpx", "인건비")
    path = space.write("b.hwpx", "운영비")
    space.build()
    whole, documents, tables = path.read_bytes(), space.rows("documents"), space.rows("tables")
    path.write_bytes(whole[:100])
    for _ in range(2):
        assert [failure.path for failure in space.build().failed] == [str(path)]
        assert space.rows("tables") == tables
    path.write_bytes(whole)
    assert (space.build().failed, space.labelled, space.rows("documents")) == ([], [], documents)


def test_a_print_that_is_saved_broken_keeps_its_rows(space):
    space.write("a.hwpx", "인건비")
    pdf = space.sources / "a.pdf"
    pdf.write_bytes(render_document(space.paper("인건비")).pdf)
    space.build(origins=["printed"])
    documents, tables = space.rows("documents"), space.rows("tables")
    pdf.write_bytes(b"%PDF-1.7")
    [failure] = space.build(origins=["printed"]).failed
    assert (failure.path, failure.reason.split(":")[0]) == (str(pdf), "print_unreadable")
    assert (space.rows("documents"), space.rows("tables")) == (documents, tables)


def test_a_batch_with_no_readable_document_is_an_error(space):
    (space.sources / "a.hwp").write_text("<html>")
    with pytest.raises(HwpgtError, match=r"none of the 1 documents could be read\n.*a\.hwp"):
        space.build()


def test_a_folder_that_is_not_a_dataset_is_left_alone(space):
    space.write("a.hwpx", "인건비")
    space.dataset = space.sources
    with pytest.raises(HwpgtError, match="not a dataset"):
        space.build()
    assert [path.name for path in space.sources.iterdir()] == ["a.hwpx"]


@pytest.mark.parametrize(("version", "cause"), [(99, "Upgrade hwpgt"), ("1", "is not hwpgt's")])
def test_a_newer_or_foreign_format_is_refused_and_left_alone(space, version, cause):
    space.write("a.hwpx", "인건비")
    space.dataset.mkdir()
    (space.dataset / "dataset.json").write_text(json.dumps({"format_version": version}))
    with pytest.raises(HwpgtError, match=cause):
        space.build()
    assert [path.name for path in space.dataset.iterdir()] == ["dataset.json"]


def test_small_builds_share_a_shard_until_it_is_full(space, monkeypatch):
    for name, word in (("a.hwpx", "인건비"), ("b.hwpx", "운영비")):
        space.build(space.write(name, word))
    monkeypatch.setattr(index, "PART_BYTES", 1)
    space.build(space.write("c.hwpx", "사업비"))
    shards = sorted(path.stem for path in (space.dataset / "tables").glob("part-*"))
    assert (shards, len(space.words())) == (["part-00000", "part-00001"], 3)


@pytest.mark.parametrize("step", ["tables", "pages", "rejects", "documents"])
def test_a_full_disk_during_a_commit_leaves_a_dataset_that_a_rerun_completes(
    space, monkeypatch, step
):
    space.write("a.hwpx", "인건비")
    space.build()
    space.write("a.hwpx", "사업비")
    space.write("b.hwpx", "운영비")
    rename = parts.Path.replace

    def fail_at_step(self, target):
        if target.parent.name == step:
            raise OSError(28, "No space left on device")
        return rename(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(parts.Path, "replace", fail_at_step)
        with pytest.raises(OSError, match="No space"):
            space.build()
    expected = [("사업비", "a.hwpx"), ("운영비", "b.hwpx")]
    assert space.words() in ([("인건비", "a.hwpx")], expected)
    space.build()
    assert (space.words(), space.labelled) == (expected, [])
    assert len(space.rows("pages")) == len(space.rows("documents")) == 2


def test_variants_follow_their_document_without_being_asked_for_again(space):
    space.write("a.hwpx", "인건비")
    space.build(variants=["fonts"])
    space.build(dpi=150)
    assert [row["dpi"] for row in space.rows("tables")] == [150, 150]
    space.write("a.hwpx", "사업비")
    space.build()
    assert space.words() == [("사업비", "a.hwpx")] * 2


def test_a_replaced_print_leaves_no_variant_of_the_old_one(space):
    space.write("a.hwpx", "인건비")
    pdf = space.sources / "a.pdf"
    pdf.write_bytes(render_document(space.paper("인건비")).pdf)
    space.build(origins=["printed"], variants=["resolution"])
    assert len(space.words()) == 2
    pdf.write_bytes(render_document(space.paper("사업비")).pdf)
    space.build(origins=["printed"])
    assert space.words() == space.rows("pages") == []


def test_a_moved_document_takes_its_rows_and_print_along(space):
    space.write("old/a.hwpx", "인건비")
    (space.sources / "old/a.pdf").write_bytes(render_document(space.paper("인건비")).pdf)
    space.build()
    new = (space.sources / "old").rename(space.sources / "new")
    space.build()
    [record] = space.rows("documents")
    assert (record["path"], record["print_path"]) == (f"{new}/a.hwpx", f"{new}/a.pdf")
    assert ([row["source"] for row in space.rows("tables")], space.labelled) == (
        [record["path"]] * 2,
        [],
    )


def test_pruning_removes_the_rows_of_a_deleted_print(space):
    space.write("a.hwpx", "인건비")
    (space.sources / "a.pdf").write_bytes(render_document(space.paper("인건비")).pdf)
    space.build(prune=True)
    (space.sources / "a.pdf").unlink()
    printed, rendered = space.build(prune=True).yields
    assert (printed.rows, printed.rejected, rendered.rows) == (0, {"no_print": 1}, 1)


def test_rows_left_by_an_interrupted_build_take_the_split_of_the_rerun(space, monkeypatch):
    space.write("a.hwpx", "인건비")
    with monkeypatch.context() as patch:
        patch.setattr(splits, "_SPLIT_BY_TENTH", ("train",))
        patch.setattr(index.DocumentIndex, "commit", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            space.build()
    monkeypatch.setattr(splits, "_SPLIT_BY_TENTH", ("test",))
    space.build()
    assert [space.rows(f)[0]["split"] for f in ("documents", "tables", "pages")] == ["test"] * 3


def test_a_file_that_was_broken_for_a_while_keeps_its_split(space, monkeypatch):
    path = space.write("a.hwpx", "인건비")
    monkeypatch.setattr(splits, "_SPLIT_BY_TENTH", ("test",))
    space.build()
    path.write_bytes(b"")
    with pytest.raises(HwpgtError):
        space.build()
    space.write("a.hwpx", "운영비")
    monkeypatch.setattr(splits, "_SPLIT_BY_TENTH", ("train",))
    space.build()
    assert space.rows("tables")[0]["split"] == "test"


def test_a_mistyped_source_is_a_failed_row_only_until_the_next_build(space):
    space.write("a.hwpx", "인건비")
    space.build([space.sources, space.sources / "typo.hwp"])
    assert [row["status"] for row in space.rows("documents")].count("failed") == 1
    space.build()
    assert [row["status"] for row in space.rows("documents")] == ["ok"]


def test_a_document_that_went_out_of_reach_midway_is_tried_again(space, monkeypatch):
    space.write("a.hwpx", "인건비")
    path, readable = space.write("b.hwpx", "운영비"), Planner.readable

    def unmount_and_read(planner, contents):
        path.unlink()
        return readable(planner, contents)

    with monkeypatch.context() as patch:
        patch.setattr(Planner, "readable", unmount_and_read)
        [failure] = space.build().failed
    assert failure.reason.startswith("unreadable")
    space.write("b.hwpx", "운영비")
    assert (space.build().failed, len(space.words())) == ([], 2)


def test_a_failure_stands_until_it_is_retried_or_forced(space, monkeypatch):
    def hang(*_):
        raise DocumentError("timed_out", "too slow")

    space.build(space.write("a.hwpx", "인건비"))
    space.write("b.hwpx", "운영비")
    with monkeypatch.context() as patch:
        patch.setattr("hwpgt.stages.build.rows.stage_variants", hang)
        space.build()
    assert [failure.reason for failure in space.build().failed] == ["timed_out: too slow"]
    assert (space.build(retry_failed=True).built, len(space.words())) == (1, 2)
    assert (space.build(force=True).built, len(space.words())) == (2, 2)


def test_a_build_that_waited_does_not_prune_what_another_added_meanwhile(space):
    space.write("a.hwpx", "인건비")
    found = find(space.sources)
    space.build(space.write("b.hwpx", "운영비"))
    assert (space.build(found, prune=True).pruned, len(space.words())) == (0, 2)


def resaved_beside_a_folder_of_prints(space):
    """Build a document and its print with a variant, then save it again with other bytes."""
    path = space.write("a.hwpx", "인건비")
    (prints := space.sources.parent / "prints").mkdir()
    (prints / "a.pdf").write_bytes(render_document(space.paper("인건비")).pdf)
    space.build(pdf_dir=prints, variants=["resolution"])
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b"saved again"
    return prints


def held(space):
    return sorted((row["origin"], row["variant"]) for row in space.rows("tables"))


@pytest.mark.parametrize(
    ("origins", "has_pdf_dir"),
    [(["printed"], True), (["rendered"], True), (["rendered", "printed"], False)],
)
def test_a_resaved_document_keeps_the_origins_that_were_not_asked_for(space, origins, has_pdf_dir):
    prints = resaved_beside_a_folder_of_prints(space)
    before = held(space)
    summary = space.build(origins=origins, pdf_dir=prints if has_pdf_dir else None)
    assert (summary.built, summary.failed, len(before), held(space)) == (1, [], 4, before)
    assert space.rows("documents")[0]["print_path"] == str(prints / "a.pdf")
    assert (space.build(pdf_dir=prints).built, space.labelled) == (0, [])


def test_a_resaved_document_waits_for_a_print_that_is_out_of_reach_unless_pruned(space):
    prints = resaved_beside_a_folder_of_prints(space)
    before = space.rows("tables")
    prints.rename(prints.with_name("unmounted"))
    with pytest.raises(HwpgtError, match=r"a\.pdf.*--prune"):
        space.build()
    assert space.rows("tables") == before
    space.build(prune=True)
    assert held(space) == [("rendered", "original"), ("rendered", "resolution")]
