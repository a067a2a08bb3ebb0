"""kill -9 leaves the files as they stand, so each change to them is a moment to rerun from."""

import os
import shutil
from contextlib import contextmanager

import pyarrow.parquet as pq
import pytest

from hwpgt.dataset.runs import inputs as batches
from hwpgt.dataset.runs.baselines import stored_baseline
from hwpgt.dataset.store import MANIFEST, Dataset
from hwpgt.formats import EXPORTERS
from hwpgt.render import pdf
from hwpgt.stages.build import build
from hwpgt.stages.export import export
from hwpgt.stages.gate import gate
from hwpgt.stages.import_labels import import_labels
from hwpgt.stages.predict import predict
from tests.papers import WORDS, contents, write_papers
from tests.stages.building.conftest import InlineRunner
from tests.stages.exchange.conftest import built as built
from tests.stages.exchange.test_export import contents as files_in
from tests.stages.exchange.test_import_labels import HTML, labelled, picture
from tests.stages.scoring.conftest import Bench

GRIDS = {"a": "x|y;1|2", "b": "x|y;3|4", "c": "x|y;5|6"}


@pytest.fixture(scope="module", autouse=True)
def quick_reruns():
    """The same pages are printed many times, and no power is cut, so nothing need be synced."""
    html_to_pdf, printed = pdf.html_to_pdf, {}

    def print_once(markup):
        if (key := repr(markup)) not in printed:
            printed[key] = html_to_pdf(markup)
        return printed[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pdf, "html_to_pdf", print_once)
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


def inodes(folder):
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():  # noqa: PTH112
        yield from inodes(entry.path) if entry.is_dir() else [(entry.path, entry.inode())]


@contextmanager
def moments_of(dataset):
    """Gathers a copy of the dataset from just before each rename or deletion that changes it."""
    copies, seen = [], set()

    def watched(change):
        def call(*arguments, **options):
            files = frozenset(inodes(dataset))
            if files not in seen:
                seen.add(files)
                copies.append(shutil.copytree(dataset, dataset.with_name(f"at-{len(copies)}")))
            return change(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        yield copies


def quick_build(sources, dataset, **options):
    return build(sources, dataset, runner=InlineRunner(), dpi=72, **options)


def check_readable(dataset):
    Dataset.open(dataset)
    for folder, key in (("tables", "table_id"), ("pages", "page_id"), ("documents", "path")):
        ids = [row[key] for row in Dataset(dataset).rows(folder, [key])]
        assert len(ids) == len(set(ids))


def test_a_first_build(tmp_path):
    sources, dataset = tmp_path / "in", tmp_path / "data"
    write_papers(sources, WORDS[:1])
    with moments_of(dataset) as moments:
        quick_build(sources, dataset)
    assert len(moments) > 15
    expected = contents(dataset)
    for moment in moments:
        if (moment / MANIFEST).exists():
            check_readable(moment)
        assert quick_build(sources, moment).damage == []
        assert contents(moment) == expected, moment


def test_a_build_that_replaces_prunes_and_keeps(tmp_path, monkeypatch):
    monkeypatch.setattr("hwpgt.dataset.index.PART_BYTES", 1)
    sources, dataset = tmp_path / "in", tmp_path / "data"
    changed, gone, _ = write_papers(sources, WORDS[:3])
    quick_build(sources, dataset)
    gone.unlink()
    write_papers(sources, WORDS[3:4])[0].replace(changed)
    with moments_of(dataset) as moments:
        quick_build(sources, dataset, prune=True)
    assert len(moments) > 15
    assert len(contents(dataset)["tables"]) == 2
    expected = contents(dataset)
    for moment in moments:
        check_readable(moment)
        assert quick_build(sources, moment, prune=True).damage == []
        assert contents(moment) == expected, moment


def test_an_import_that_relabels_and_replaces(tmp_path):
    scans, dataset = tmp_path / "in", tmp_path / "data"
    for name in "ab":
        labelled(scans / f"{name}.png")
    import_labels(scans, dataset)
    labelled(scans / "a.png", HTML.replace("1,200", "1,300"))
    picture(scans / "new.png").replace(scans / "b.png")
    with moments_of(dataset) as moments:
        import_labels(scans, dataset)
    assert len(moments) > 3
    expected = contents(dataset)
    for moment in moments:
        check_readable(moment)
        assert import_labels(scans, moment).damage == []
        assert contents(moment) == expected, moment


@pytest.mark.parametrize("form", EXPORTERS)
def test_an_export_over_another(built, tmp_path, form):
    folder = tmp_path / "out"
    export(built, folder, "otsl")
    with moments_of(folder) as moments:
        export(built, folder, form)
    assert len(moments) > 3
    for moment in moments:
        export(built, moment, form)
        assert files_in(moment) == files_in(folder), moment


def test_predictions_that_replace_another_parser_s(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_IMAGES", 2)
    bench = Bench(tmp_path)
    bench.set_truth(GRIDS)
    bench.predict("r", GRIDS)

    def parser(image):
        return bench.html(f"x|y;{image.width}|4")

    with moments_of(bench.root) as moments:
        clean = predict(bench.root, parser, "r")
    assert len(moments) > 10
    for moment in moments:
        assert predict(moment, parser, "r").totals == clean.totals
        for folder in ("answers", "pairs"):
            rows, expected = (pq.read_table(d / "runs/r" / folder) for d in (moment, bench.root))
            assert rows == expected, moment
        assert not list(moment.glob("runs/r/*/.*"))


def test_a_promotion_never_leaves_the_dataset_without_a_baseline(tmp_path):
    bench = Bench(tmp_path)
    bench.set_truth(GRIDS)
    bench.predict("old", GRIDS | {"a": "x|y;0|0"})
    gate(bench.root, "old", promote=True)
    bench.predict("new", GRIDS)
    bench.predict("bad", {"a": GRIDS["a"]})
    with moments_of(bench.root) as moments:
        gate(bench.root, "new", promote=True)
    assert len(moments) > 3
    for moment in moments:
        assert not gate(moment, "bad", "baseline", promote=True).accepted, moment
        gate(moment, "new", promote=True)
        assert stored_baseline(Dataset(moment), "crops").info().promoted_from == "new"
