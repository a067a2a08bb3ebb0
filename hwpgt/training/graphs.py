"""Export the layers of the shipped networks, for ONNX Runtime to run on a CPU.

Run `python -m hwpgt.training.graphs` after changing a layer, or shipping weights of other shapes.
It needs the `dev` group. New weights of the same shapes need no new graphs.
"""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.onnx.utils import register_custom_op_symbolic

from hwpgt.extraction.bros.cells import N_CELL_MEASURES, Places
from hwpgt.extraction.bros.extractor import CellWindow
from hwpgt.extraction.bros.inputs import CellInputs, WordInputs
from hwpgt.extraction.bros.network import Network, load_checkpoint
from hwpgt.extraction.bros.onnx_steps import graph_path
from hwpgt.extraction.bros.tokens import tokenizer_for
from hwpgt.parsers.neural.model import load_model
from hwpgt.parsers.neural.nodes import N_FEATURES, N_GROUPINGS, N_NEIGHBOURS
from hwpgt.parsers.neural.onnx_scorers import graph_paths
from hwpgt.parsers.neural.recognition_net import RecognitionNet
from hwpgt.parsers.neural.structure_net import NodeBatch, StructureNet
from hwpgt.parsers.neural.text_lines import LINE_HEIGHT_PX
from hwpgt.parsers.neural.weights_file import SHIPPED_WEIGHTS
from hwpgt.weights import read_weights

_OPSET = 18
_WRAPPED = "network."


class _Recognition(nn.Module):
    def __init__(self, network: RecognitionNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.network.read(pixels)


class _Structure(nn.Module):
    def __init__(self, network: StructureNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, *batch: Tensor) -> Tensor:
        logits: Tensor = self.network(NodeBatch(*batch))
        return logits


class _Cells(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *window: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.read_cells(WordInputs(*window[:4]), CellInputs(*window[4:]))


class _SummedParts(nn.Module):
    """An `EmbeddingBag` would be exported as a loop, but this is summed once, at loading."""

    def __init__(self, bag: nn.EmbeddingBag) -> None:
        super().__init__()
        self.weight = bag.weight

    def forward(self, parts: Tensor) -> Tensor:
        return nn.functional.pad(self.weight[1:], (0, 0, 1, 0))[parts].sum(1)


def _add_rows(graph: Any, sums: Any, _axis: Any, indices: Any, rows: Any, _alpha: Any) -> Any:
    """The exporter's own `index_add` goes number by number, which is far slower."""
    column = graph.op("Unsqueeze", indices, graph.op("Constant", value_t=torch.tensor([1])))
    return graph.op("ScatterND", sums, column, rows, reduction_s="add")


def _last_axes_swapped(graph: Any, tensor: Any) -> Any:
    """The exporter lacks `mT`."""
    *rest, rows, columns = range(tensor.type().dim())
    return graph.op("Transpose", tensor, perm_i=[*rest, columns, rows])


def export_extractor() -> None:
    network, _ = load_checkpoint()
    n = 5
    window = CellWindow(
        *tokenizer_for(network.config).encode(["가"] * n),
        *(np.ones((n, width), np.float32) for width in (4, N_CELL_MEASURES, len(Places._fields))),
    )
    inputs = {name: torch.from_numpy(array[None]) for name, array in window._asdict().items()}
    register_custom_op_symbolic("aten::mT", _last_axes_swapped, _OPSET)
    _replace({graph_path(network.config): _graph(_Cells(network), inputs, free_axes=[1])})


def export_parser() -> None:
    model, _ = load_model()
    reader: Any = model.reader
    reader.embedding = _SummedParts(reader.embedding)
    pixels = torch.zeros(2, 1, LINE_HEIGHT_PX, 64, dtype=torch.uint8)
    batch = NodeBatch(
        torch.zeros(3, N_FEATURES, dtype=torch.float16),
        torch.zeros(3, N_NEIGHBOURS, dtype=torch.int32),
        torch.zeros(3, N_GROUPINGS, dtype=torch.int32),
        torch.ones(2),
    )
    register_custom_op_symbolic("aten::index_add", _add_rows, _OPSET)
    graphs = (
        _graph(_Recognition(reader), {"pixels": pixels}, free_axes=[0, 3]),
        _graph(_Structure(model.split), batch._asdict(), free_axes=[0]),
    )
    _replace(dict(zip(graph_paths(read_weights(SHIPPED_WEIGHTS)), graphs, strict=True)))


def _replace(graphs: Mapping[Path, onnx.ModelProto]) -> None:
    """Make these the only graphs in their folder."""
    for stale in next(iter(graphs)).parent.glob("*.onnx"):
        stale.unlink()
    for path, graph in graphs.items():
        path.write_bytes(graph.SerializeToString())


def _graph(
    module: nn.Module, inputs: Mapping[str, Tensor], free_axes: Sequence[int]
) -> onnx.ModelProto:
    """Trace the module, and leave of each weight only its shape and its name in a weights file."""
    file: Any = io.BytesIO()
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        file,
        input_names=list(inputs),
        dynamic_axes={name: {axis: f"{name}_{axis}" for axis in free_axes} for name in inputs},
        opset_version=_OPSET,
        do_constant_folding=False,
        dynamo=False,
    )
    model = onnx.load_from_string(file.getvalue())
    for weight in model.graph.initializer:
        weight.name = weight.name.removeprefix(_WRAPPED)
        onnx.external_data_helper.set_external_data(weight, SHIPPED_WEIGHTS.name)
        weight.ClearField("raw_data")
    for node in model.graph.node:
        node.input[:] = [name.removeprefix(_WRAPPED) for name in node.input]
    return model


if __name__ == "__main__":
    export_parser()
    export_extractor()
