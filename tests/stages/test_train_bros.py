import json
import shutil
import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest
import torch
from click.testing import CliRunner

from hwpgt.cli import main
from hwpgt.dataset.store import MANIFEST, Dataset
from hwpgt.entities import Extraction, Link
from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros import load_extractor
from hwpgt.extraction.bros.network import Network, load_checkpoint
from hwpgt.extraction.bros.weights_file import WEIGHTS_NAME
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.stages.train_bros import train_bros
from hwpgt.training.bros.examples import read_sources, with_looks
from hwpgt.training.bros.phases import FineTuning, Pretraining
from hwpgt.training.bros.sampling import TableSampler
from hwpgt.training.bros.settings import BrosSettings
from hwpgt.training.bros.start import load_pretrained, pretrained_optimisers
from hwpgt.training.loop import Phase, fit
from hwpgt.weights import weights_bytes
from tests.extraction.bros.checkpoints import save_tiny
from tests.extraction.bros.tables import (
    BUDGET,
    DEVICES,
    FORM,
    GROUPED,
    TINY,
    labelled,
    loose,
    write_dataset,
)

SCRATCH = BrosSettings(from_scratch=True, shape=TINY, pretraining_steps=2, steps=4, batch_tokens=48)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Such small networks gain nothing from more, which on a busy machine wait on each other."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(n_threads)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    tables = [labelled(html) for html in (BUDGET, GROUPED, FORM)]
    return write_dataset(tmp_path_factory.mktemp("data"), train=tables, validation=tables[:1])


def as_imported(source):
    """With a user's own classes, no grid, and the last value's words in no entity."""
    own = {"key": "question", "value": "answer"}
    entities = [replace(entity, label=own[entity.label]) for entity in source.truth.entities[:-1]]
    links = [
        Link(value, key, kind)
        for value, key, kind in source.truth.links
        if kind == "key" and value < len(entities)
    ]
    return replace(source, table=None, truth=Extraction(tuple(entities), tuple(links)))


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_a_users_own_classes_and_links(tmp_path, device):
    form = as_imported(labelled(FORM))
    data = write_dataset(tmp_path / "data", train=[form], validation=[form])
    settings = replace(SCRATCH, steps=150, learning_rate=0.01)
    trained = train_bros(data, tmp_path / "out", settings, device, workers=0)
    assert trained.classes == ("answer", "question")
    assert (trained.after.entity_f1, trained.after.link_f1) == (1, 1)
    (found,) = load_extractor(tmp_path / "out", device).extract([loose(form)])
    assert "기획팀" not in [entity.text for entity in found.entities]
    assert not load_extractor(tmp_path / "out", device).reads_cells


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_cells_from_nothing(tmp_path, dataset, device):
    settings = replace(SCRATCH, steps=90, learning_rate=0.01, loose_share=0)
    trained = train_bros(dataset, tmp_path, settings, device, workers=0)
    assert (trained.after.entity_f1, trained.after.link_f1 > 0.9) == (1, True)
    assert "validation" in (tmp_path / "fine-tuning.log").read_text()


def test_weights_of_loose_words_alone_still_load_and_train(tmp_path, dataset):
    """Those of 0.3.0 have no word about cells in their config."""
    network = Network(replace(TINY, reads_cells=False))
    config = json.loads(network.config.to_json())
    del config["reads_cells"]
    stored = weights_bytes(
        network.state_dict(), network.trained_on, {"hwpgt.bros": json.dumps(config)}
    )
    (tmp_path / WEIGHTS_NAME).write_bytes(stored)
    settings = replace(SCRATCH, from_scratch=False, init=str(tmp_path))
    train_bros(dataset, tmp_path / "out", settings, "cpu")
    assert not any(load_extractor(folder).reads_cells for folder in (tmp_path, tmp_path / "out"))


def test_stored_labels_stand_unless_relabelling_is_asked_for(tmp_path):
    form = labelled(FORM)
    entities = tuple(replace(entity, label="other") for entity in form.truth.entities)
    data = write_dataset(tmp_path / "data", train=[replace(form, truth=Extraction(entities))])
    opened = [Dataset.open(data)]
    sources = list(read_sources(opened, {f"train {form.document}"}))
    (kept,), (new,) = (
        with_looks(sources, opened, tmp_path / "cache", lambda steps, _: steps, relabel)
        for relabel in (False, True)
    )
    assert (kept.truth.entities, new.truth) == (entities, form.truth)
    assert [look.fill for look in kept.looks] == [look.fill for look in form.looks]


def test_a_document_gives_each_shape_once_before_any_twice(tmp_path):
    tables = [labelled(html) for html in (*[BUDGET] * 6, FORM, GROUPED)]
    tables = [replace(table, table_id=str(n), document="one") for n, table in enumerate(tables)]
    opened = [Dataset.open(write_dataset(tmp_path, train=tables))]
    assert sorted(s.table.n_rows for s in read_sources(opened, {"train one"}, 3)) == [3, 5, 6]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["Bert", "Bros"])
def test_it_starts_from_a_checkpoint_and_then_needs_it_no_more(tmp_path, dataset, kind, device):
    save_tiny(tmp_path / "start", kind)
    settings = replace(SCRATCH, from_scratch=False, init=str(tmp_path / "start"), made_up_share=0.5)
    trained = train_bros(dataset, tmp_path / "out", settings, device, workers=0)
    (tmp_path / "start").rename(tmp_path / "gone")
    (found,) = load_extractor(tmp_path / "out", device).extract([loose(labelled(BUDGET))])
    assert trained.before is None
    assert found.entities


def test_pretrained_weights_move_a_tenth_as_fast_as_new_ones(tmp_path):
    save_tiny(tmp_path / "start", "Bert")
    network = load_pretrained(str(tmp_path / "start"), TINY)
    old, new = network.encoder.norm.bias, network.linker.score
    phase = Phase(
        "one", network, id, lambda _: old.sum() + new.sum(), 3, 0.1, 0, pretrained_optimisers
    )
    fit(phase, tmp_path, 0, lambda steps, _: steps)
    assert (new.mean() / old.mean()).item() == pytest.approx(10, rel=0.01)


def test_an_interrupted_run_ends_with_the_same_weights(tmp_path, dataset, monkeypatch):
    train_bros(dataset, tmp_path / "whole", SCRATCH, "cpu")
    loss, calls = FineTuning.loss, iter(range(100))

    def interrupted(self, batch):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return loss(self, batch)

    monkeypatch.setattr("hwpgt.training.loop._CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(FineTuning, "loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train_bros(dataset, tmp_path / "broken", SCRATCH, "cpu")
    train_bros(dataset, tmp_path / "broken", SCRATCH, "cpu")
    whole, broken = ((tmp_path / name / WEIGHTS_NAME).read_bytes() for name in ("whole", "broken"))
    assert whole == broken
    assert next(calls) == SCRATCH.steps + 1
    with pytest.raises(HwpgtError, match="differs in: steps"):
        train_bros(dataset, tmp_path / "broken", replace(SCRATCH, steps=5), "cpu")


def test_corrected_classes_do_not_resume_the_run_on_the_old_ones(tmp_path):
    form = as_imported(labelled(FORM))
    train_bros(write_dataset(tmp_path / "data", train=[form]), tmp_path / "out", SCRATCH, "cpu")
    first, *others = form.truth.entities
    truth = replace(form.truth, entities=(replace(first, label="answer"), *others))
    data = write_dataset(tmp_path / "data", train=[replace(form, truth=truth)])
    with pytest.raises(HwpgtError, match="differs in: tables"):
        train_bros(data, tmp_path / "out", SCRATCH, "cpu")


def test_a_corrected_grid_does_not_resume_the_run_on_the_old_one(tmp_path):
    budget = labelled(BUDGET)
    train_bros(write_dataset(tmp_path / "data", train=[budget]), tmp_path / "out", SCRATCH, "cpu")
    cells = tuple(replace(cell, box=cell.box.grown(-1)) for cell in budget.table.cells)
    corrected = replace(budget, table=replace(budget.table, cells=cells))
    data = write_dataset(tmp_path / "data", train=[corrected])
    with pytest.raises(HwpgtError, match="differs in: tables"):
        train_bros(data, tmp_path / "out", SCRATCH, "cpu")


def test_another_bert_in_the_same_folder_is_another_start(tmp_path, dataset):
    bert = save_tiny(tmp_path / "start", "Bert")
    settings = replace(SCRATCH, from_scratch=False, init=str(tmp_path / "start"))
    for _ in range(2):
        train_bros(dataset, tmp_path / "out", settings, "cpu")
    bert.embeddings.word_embeddings.weight.data += 1
    bert.save_pretrained(tmp_path / "start")
    with pytest.raises(HwpgtError, match="differs in: init"):
        train_bros(dataset, tmp_path / "out", settings, "cpu")


def test_weights_know_their_documents_and_those_of_their_start(tmp_path):
    first, second = replace(labelled(BUDGET), document="a"), replace(labelled(FORM), document="b")
    data = write_dataset(tmp_path / "one", train=[first], test=[second])
    train_bros(data, tmp_path / "start", SCRATCH, "cpu")
    settings = replace(SCRATCH, from_scratch=False, init=str(tmp_path / "start"))
    train_bros(write_dataset(tmp_path / "two", train=[second]), tmp_path / "out", settings, "cpu")
    own = load_extractor(tmp_path / "out").trained_on
    assert {document.sha256 for document in own.documents} == {"train a", "train b"}
    parser = load_parser("bros", ParserOptions(weights=str(tmp_path / "out")))
    assert parser.trained_on == own | load_parser("hwpgt").trained_on


def test_the_links_of_synthetic_tables_can_be_predicted_beside_a_users_own(tmp_path):
    data = write_dataset(tmp_path / "data", train=[as_imported(labelled(FORM))])
    train_bros(data, tmp_path / "out", replace(SCRATCH, made_up_share=0.5), "cpu")
    assert load_checkpoint(tmp_path / "out")[0].config.naming_rules == (
        ("answer", "key", "question"),
        ("value", "column_header", "header"),
        ("value", "key", "key"),
        ("value", "row_header", "header"),
    )


def test_the_command_teaches_the_shipped_weights_what_they_got_wrong(tmp_path):
    """These labels call a form's keys headers, which the shipped weights never do."""
    form = labelled(FORM)
    entities = [replace(e, label="header") if e.label == "key" else e for e in form.truth.entities]
    form = replace(form, truth=replace(form.truth, entities=tuple(entities)))
    data = write_dataset(tmp_path / "data", train=[form], validation=[form])
    arguments = ["train", "bros", str(data), "-o", str(tmp_path / "out"), "--device", "cpu"]
    arguments += ["--steps", "25", "--batch-tokens", "32", "--learning-rate", "0.005", "--json"]
    report = json.loads(CliRunner().invoke(main, arguments).stdout)
    assert (report["n_tables"], report["classes"]) == (1, ["header", "key", "value", "other"])
    assert report["before"]["entity_f1"] <= 0.5
    assert report["after"]["entity_f1"] >= 0.9


def test_pretraining_learns_to_guess_masked_words(tmp_path, dataset):
    def loss_after(n_steps):
        settings = replace(SCRATCH, pretraining_steps=n_steps, steps=0, learning_rate=0.02)
        train_bros(dataset, tmp_path / str(n_steps), settings, "cpu")
        network, _ = load_checkpoint(tmp_path / str(n_steps))
        sampler = TableSampler([labelled(BUDGET)], TINY, replace(settings, batch_tokens=400))
        task = Pretraining(network, sampler, masks_areas=True)
        return task.loss(task.sample(Random(0))).item()

    assert loss_after(40) < 0.85 * loss_after(1)


def test_a_gpu_host_needs_only_the_manifest_and_the_tables(tmp_path, dataset):
    shutil.copytree(dataset / "tables", tmp_path / "copy" / "tables")
    shutil.copy(dataset / MANIFEST, tmp_path / "copy")
    train_bros(dataset, tmp_path / "whole", SCRATCH, "cpu")
    train_bros(tmp_path / "copy", tmp_path / "part", SCRATCH, "cpu")
    whole, part = ((tmp_path / name / WEIGHTS_NAME).read_bytes() for name in ("whole", "part"))
    assert whole == part


def test_a_size_is_not_silently_ignored(dataset):
    result = CliRunner().invoke(main, ["train", "bros", str(dataset), "--size", "large"])
    assert (result.exit_code, "goes with --from-scratch" in result.output) == (2, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"splits": ("validation",)}, "cannot be trained on"),
        ({"splits": ("test",)}, "No table is in the split test"),
        ({"init": "x"}, "two starting points"),
        ({"steps": 0, "pretraining_steps": 0}, "nothing to train"),
        ({"init": "./no/such/folder", "from_scratch": False}, "Could not load"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, dataset, changes, message):
    with pytest.raises(HwpgtError, match=message):
        train_bros(dataset, tmp_path / "out", replace(SCRATCH, **changes))
    assert not (tmp_path / "out").exists()


def test_training_loads_nothing_that_a_bare_gpu_host_lacks():
    code = "import sys, hwpgt.stages.train_bros; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"weasyprint", "pymupdf", "prefect", "hwp5", "lxml", "rapidfuzz", "numba"}
    assert not heavy & set(loaded.stdout.split())
