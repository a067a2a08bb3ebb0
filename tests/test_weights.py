import hashlib
import json
import pickle
import subprocess
from pathlib import Path

import pytest
import safetensors.torch

from hwpgt.extraction.bros.network import load_checkpoint
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.parsers.neural.model import load_model
from hwpgt.parsers.neural.weights_file import WEIGHTS_NAME
from hwpgt.provenance import TrainingRecord
from hwpgt.weights import read_weights, weights_bytes
from tests.parsers.neural.drawing import contents, draw_table, needs_font

DOCUMENT = "ab" * 32
TRAIN = TrainingRecord(suspect_splits=frozenset({"train"}))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The parser's weights as 0.3.0 shipped them."""
    command = ["git", "show", f"135d489:hwpgt/parsers/neural/{WEIGHTS_NAME}"]
    shown = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=False)
    if shown.returncode:
        pytest.skip("needs the project's git history")
    (path := tmp_path_factory.mktemp("released") / WEIGHTS_NAME).write_bytes(shown.stdout)
    return path


@pytest.fixture(scope="module")
def shipped(released):
    return read_weights(released)


@pytest.fixture
def old_weights(shipped, tmp_path):
    """A folder with a file as 0.3.0 wrote it, of weights that were not shipped."""
    tensors = shipped.tensors | {"reader.prior": shipped.tensors["reader.prior"] + 1}
    safetensors.torch.save_file(tensors, tmp_path / WEIGHTS_NAME)
    return tmp_path


def record_in(folder, **run):
    if run:
        (folder / "training.json").write_text(json.dumps(run))
    return load_model(folder)[0].trained_on


@needs_font
def test_the_weights_of_0_3_0_still_parse_and_can_be_stored_again(released, tmp_path):
    (tmp_path / WEIGHTS_NAME).write_bytes(load_model(released)[0].to_bytes())
    drawn = draw_table(across=None)
    for weights in (released, tmp_path):
        parser = load_parser("hwpgt", ParserOptions("cpu", str(weights)))
        (table,) = parser.parse_crops([drawn.image])[0].tables
        assert contents(table) == contents(drawn.table)
        assert min(cell.confidence for cell in table.cells) > 0.5
        assert len(parser.trained_on.documents) > 78


def test_a_record_changes_no_digest(old_weights):
    model, digest = load_model(old_weights)
    assert digest == hashlib.sha256((old_weights / WEIGHTS_NAME).read_bytes()).hexdigest()[:12]
    tensors = safetensors.torch.load_file(old_weights / WEIGHTS_NAME)
    (old_weights / WEIGHTS_NAME).write_bytes(weights_bytes(tensors, model.trained_on))
    assert load_model(old_weights)[1] == digest


def test_a_copy_of_released_weights_has_their_record(shipped, tmp_path):
    safetensors.torch.save_file(shipped.tensors, tmp_path / WEIGHTS_NAME)
    assert record_in(tmp_path) == shipped.trained_on


def test_old_weights_get_their_documents_from_their_examples(shipped, old_weights):
    (old_weights / "examples").mkdir()
    (old_weights / "examples" / "a.pickle").write_bytes(pickle.dumps([(DOCUMENT, "table")]))
    own = TrainingRecord.of([(DOCUMENT, ())])
    assert record_in(old_weights, splits=["train"], start=None) == own
    own |= shipped.trained_on
    assert record_in(old_weights, splits=["train"], start=shipped.digest) == own
    assert record_in(old_weights, splits=["train"], start="0123456789ab") == own | TRAIN


def test_old_weights_that_name_no_document_make_their_splits_suspect(shipped, old_weights):
    assert record_in(old_weights) == shipped.trained_on | TRAIN
    both = TrainingRecord(suspect_splits=frozenset({"train", "test"}))
    assert record_in(old_weights, splits=["test", "train"], init=None) == both


@pytest.mark.parametrize("load", [load_model, load_checkpoint])
def test_the_shipped_weights_name_their_corpus_and_no_sample(load, shared):
    def digests(folder):
        return {hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.glob("*.hwp*")}

    named = {document.sha256 for document in load()[0].trained_on.documents}
    corpus, samples = (
        digests(shared / "corpus/train"),
        digests(Path(__file__).parents[1] / "samples"),
    )
    assert samples
    lines = (Path(__file__).parents[1] / "recipes/held_out.txt").read_text().splitlines()
    listed = [path for line in lines if line[0] != "#" for path in shared.glob(f"corpus/**/{line}")]
    held_out = {hashlib.sha256(path.read_bytes()).hexdigest() for path in listed}
    assert (len(corpus & named), corpus - named) == (75, corpus & held_out)
    assert not named & held_out
    assert not named & (samples | digests(shared / "corpus/check"))
