"""If the graphs disagree with torch, run `python -m hwpgt.training.graphs`."""

import os
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch

from hwpgt.errors import HwpgtError
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.parsers.neural import onnx_scorers
from hwpgt.parsers.neural.model import Model, load_model
from hwpgt.parsers.neural.nodes import N_FEATURES, Nodes
from hwpgt.parsers.neural.structure_net import StructureShape
from hwpgt.parsers.neural.weights_file import SHIPPED_WEIGHTS
from hwpgt.weights import read_weights
from tests.parsers.neural.drawing import draw_table, needs_font


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Every weight differs from the shipped one, so one that a graph had kept would show."""
    model, _ = load_model()
    rng = torch.Generator().manual_seed(0)
    for tensor in filter(torch.is_floating_point, model.state_dict().values()):
        tensor *= 0.9 + 0.2 * torch.rand(tensor.shape, generator=rng)
    path = tmp_path_factory.mktemp("weights") / "parser.safetensors"
    path.write_bytes(model.to_bytes())
    model, stored = load_model(path)[0], read_weights(path)
    assert onnx_scorers.can_run(stored)
    return onnx_scorers.load(stored, n_threads=2), (model.scorers(), model.facts())


@pytest.mark.parametrize("name", ["split", "merge", "find"])
def test_the_structure_networks_agree_with_torch(both, name):
    rng = np.random.default_rng(0)
    grids = [
        Nodes(rng.random((*shape, N_FEATURES)).astype("f2"), *(rng.random((3, *shape)) < 0.5))
        for shape in [(7, 4), (1, 1), (2, 9)]
    ]
    ours, theirs = (getattr(scorers, name).predict(grids) for scorers, _ in both)
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


@needs_font
def test_the_recogniser_agrees_with_torch(both):
    ink = 255 - draw_table().gray
    lines = [ink[top : top + 24, :width] for top in range(20, 90, 9) for width in (1, 300, 500)]
    ours, theirs = (scorers.reader.predict(lines) for scorers, _ in both)
    assert sum(len(frames.gates) for frames in ours) > 50
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_the_facts_agree_with_torch(both):
    np.testing.assert_equal(*(facts for _, facts in both))


def test_weights_of_other_shapes_run_on_torch(tmp_path):
    path = tmp_path / "parser.safetensors"
    path.write_bytes(Model(structure=StructureShape(8, 1)).to_bytes())
    assert not onnx_scorers.can_run(read_weights(path))
    assert load_parser("hwpgt", ParserOptions(weights=str(path), device="cpu")).signature


def test_weights_that_lack_a_layer_are_named(tmp_path):
    stored, path = read_weights(SHIPPED_WEIGHTS), tmp_path / "parser.safetensors"
    del stored.arrays["merge.leave.1.bias"]
    safetensors.numpy.save_file(stored.arrays, path, stored.metadata)
    with pytest.raises(HwpgtError, match="does not hold weights"):
        load_parser("hwpgt", ParserOptions(weights=str(path), device="cpu"))


@needs_font
def test_parsing_on_a_cpu_loads_no_torch_and_starts_no_telemetry(tmp_path):
    """Telemetry begins by writing an identifier of the device to the user's cache."""
    draw_table().image.save(image := tmp_path / "table.png")
    code = (
        "import sys; from hwpgt.cli import main;"
        f"main(['parse', {str(image)!r}, '--device', 'cpu'], standalone_mode=False);"
        "assert 'onnxruntime' in sys.modules and 'torch' not in sys.modules"
    )
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path))
    env = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    subprocess.run([sys.executable, "-c", code], env=env | home, check=True)
    assert list(tmp_path.iterdir()) == [image]
