"""Where `predict` and `extract` do their work."""

import shutil
import subprocess
import sys

import pytest
import safetensors.numpy

import hwpgt
from hwpgt.dataset.shards import read_shard, shard_paths
from hwpgt.errors import HwpgtError
from hwpgt.execution import pool
from hwpgt.execution.pool import StagePool
from hwpgt.extraction.bros import weights_file as extractor_file
from hwpgt.parsers.load import DEFAULT_OPTIONS, ParserOptions, identify_parser, load_parser
from hwpgt.parsers.neural import weights_file as parser_file
from hwpgt.provenance import Identity
from hwpgt.stages.predict import engines
from hwpgt.weights import read_weights

UNCHANGED = """
import sys, hwpgt
from hwpgt.execution.pool import StagePool
with StagePool() as pool:
    hwpgt.predict(sys.argv[1], None, "small", runner=pool)
    hwpgt.extract(sys.argv[1], "small", runner=pool)
assert not pool.has_started and not {"torch", "onnxruntime"} & set(sys.modules)
"""


def stored(root, run):
    folders = (root / "runs" / run / name for name in ("answers", "extractions/image/answers"))
    return [[row for path in shard_paths(each) for row in read_shard(path)] for each in folders]


def both_stages(root, run, workers):
    with StagePool(workers) as runner:
        hwpgt.predict(root, None, run, options=ParserOptions("cpu"), runner=runner)
        hwpgt.extract(root, run, device="cpu", runner=runner)
    return runner.has_started


@pytest.fixture(scope="module")
def root(labelled, tmp_path_factory):
    root = shutil.copytree(labelled, tmp_path_factory.mktemp("workers") / "data")
    assert not both_stages(root, "small", 2), "little work starts no worker"
    return root


@pytest.fixture
def much_work(monkeypatch):
    monkeypatch.setattr(pool, "WORTH_WORKERS_S", 0)


@pytest.mark.usefixtures("much_work")
def test_workers_give_the_same_answers(root, monkeypatch):
    monkeypatch.setitem(engines.PIECE_IMAGES, "crops", 2)
    assert both_stages(root, "pooled", 2)
    assert all(len(rows) > 2 for rows in stored(root, "small"))
    assert stored(root, "pooled") == stored(root, "small")


def test_an_unchanged_run_loads_no_model_and_starts_no_worker(root):
    subprocess.run([sys.executable, "-c", UNCHANGED, root], check=True)


@pytest.mark.usefixtures("much_work")
def test_a_plug_in_is_not_copied_to_workers():
    with StagePool(2) as runner:
        assert type(engines.engine_for("cmd:true", DEFAULT_OPTIONS, runner)) is engines.LocalEngine


@pytest.mark.parametrize("name", ["hwpgt", "bros"])
def test_a_weights_file_tells_what_loading_would(name):
    options = ParserOptions("cpu")
    assert identify_parser(name, options) == Identity.of(load_parser(name, options))


def test_the_other_model_s_weights_are_refused_at_once():
    with pytest.raises(HwpgtError, match="does not hold weights"):
        identify_parser("hwpgt", ParserOptions(weights=str(extractor_file.SHIPPED_WEIGHTS)))


@pytest.mark.usefixtures("much_work")
def test_weights_that_a_worker_cannot_load_cost_no_earlier_answer(root, tmp_path):
    for file in (parser_file, extractor_file):
        arrays = safetensors.numpy.load_file(file.SHIPPED_WEIGHTS)
        metadata = read_weights(file.SHIPPED_WEIGHTS).metadata
        kept = {name: array for name, array in arrays.items() if "bias" not in name}
        safetensors.numpy.save_file(kept, tmp_path / file.WEIGHTS_NAME, metadata)
    before = stored(root, "small")
    with StagePool(1) as runner:
        with pytest.raises(HwpgtError, match="does not hold weights"):
            hwpgt.predict(
                root, None, "small", options=ParserOptions("cpu", str(tmp_path)), runner=runner
            )
        with pytest.raises(HwpgtError, match="does not hold weights"):
            hwpgt.extract(root, "small", extractor=tmp_path, device="cpu", runner=runner)
    assert stored(root, "small") == before


@pytest.mark.usefixtures("much_work")
def test_workers_that_cannot_start_are_an_error_and_no_misses(root, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with pytest.raises(HwpgtError, match="Cannot load the parser hwpgt on a worker"):
        hwpgt.predict(root, None, "small", reuse=False)
    with pytest.raises(HwpgtError, match="Cannot load the extractor on a worker"):
        hwpgt.extract(root, "small", words="truth")
