"""If the graph disagrees with torch, run `python -m hwpgt.training.graphs`."""

from dataclasses import replace

import torch

from hwpgt.extraction.bros import load_extractor
from hwpgt.extraction.bros.network import load_checkpoint, to_bytes
from hwpgt.extraction.bros.onnx_steps import graph_path
from hwpgt.extraction.bros.torch_steps import extractor_of
from hwpgt.extraction.bros.weights_file import WEIGHTS_NAME
from tests.extraction.bros.tables import BUDGET, FORM, GROUPED, labelled, long_table


def test_fine_tuned_weights_read_cells_as_they_do_on_torch(tmp_path):
    """They are changed enough to read otherwise, so weights kept in the graph would show."""
    network, _ = load_checkpoint()
    rng = torch.Generator().manual_seed(0)
    for tensor in network.state_dict().values():
        tensor *= 0.6 + 0.8 * torch.rand(tensor.shape, generator=rng)
    network.config = replace(network.config, naming_rules=network.config.naming_rules[1:])
    assert graph_path(network.config).is_file()
    (tmp_path / WEIGHTS_NAME).write_bytes(to_bytes(network))
    pages = (BUDGET, FORM, GROUPED, long_table(25), "<table><tr><td>가</td></tr></table>")
    tables = [(source.table, source.looks) for source in map(labelled, pages)]
    read = load_extractor(tmp_path, "cpu").read(tables)
    assert read == extractor_of(load_checkpoint(tmp_path)[0]).read(tables)
    assert any(reading.links for reading in read)
    assert read != load_extractor(device="cpu").read(tables)
