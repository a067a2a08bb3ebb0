"""The parser's networks, and their weights file."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import nn

from hwpgt.errors import HwpgtError
from hwpgt.parsers.neural.confidence import ConfidenceNet
from hwpgt.parsers.neural.recogniser import (
    NEW_CONFIG,
    RELEASED_CONFIG,
    RecognitionConfig,
    RecognitionNet,
)
from hwpgt.parsers.neural.structure_net import StructureNet, StructureShape, upgraded
from hwpgt.provenance import TrainingRecord
from hwpgt.weights import read_weights, weights_bytes

WEIGHTS_NAME = "parser.safetensors"
SHIPPED_WEIGHTS = Path(__file__).with_name(WEIGHTS_NAME)

# The metadata has one key, since safetensors writes several in any order.
_SHAPES_KEY = "shapes"


class Model(nn.Module):
    """The networks, by their names in the weights file. `reader` is the recogniser."""

    def __init__(
        self, reader: RecognitionConfig = NEW_CONFIG, structure: StructureShape | None = None
    ) -> None:
        super().__init__()
        self.reader = RecognitionNet(reader)
        self.split, self.merge, self.find = (StructureNet(structure) for _ in range(3))
        self.confidence = ConfidenceNet()
        self.trained_on = TrainingRecord()

    def placed_on(self, device: torch.device) -> Model:
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def to_bytes(self) -> bytes:
        """Store the weights in half precision, which halves the file and changes few answers."""
        tensors = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.state_dict().items()
        }
        shapes = {"reader": self.reader.config.to_dict(), "structure": asdict(self.split.shape)}
        metadata = {_SHAPES_KEY: json.dumps(shapes, ensure_ascii=False)}
        return weights_bytes(tensors, self.trained_on, metadata)


def load_model(weights: str | Path | None = None) -> tuple[Model, str]:
    """Return the model and a digest of its weights. `weights` is their file, or its folder."""
    path = Path(weights or SHIPPED_WEIGHTS)
    if path.is_dir():
        path /= WEIGHTS_NAME
    if not path.is_file():
        raise HwpgtError(f"{path} does not exist. `hwpgt train parser` writes it when it finishes.")
    try:
        stored = read_weights(path)
        if _SHAPES_KEY in stored.metadata:
            shapes = json.loads(stored.metadata[_SHAPES_KEY])
            reader = RecognitionConfig.from_dict(shapes["reader"])
            model = Model(reader, StructureShape(**shapes["structure"]))
            model.load_state_dict(stored.tensors)
        else:
            model = Model(RELEASED_CONFIG)
            unfitted = model.confidence.state_dict(prefix="confidence.")
            model.load_state_dict(upgraded(stored.tensors) | unfitted)
    except (SafetensorError, RuntimeError, ValueError, KeyError, TypeError) as error:
        raise HwpgtError(
            f"{path} does not hold weights of this version's hwpgt parser. Train them again."
        ) from error
    model.trained_on = stored.trained_on
    return model.eval(), stored.digest
