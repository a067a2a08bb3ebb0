"""The parser's networks, and their weights file."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from hwpgt.parsers.neural.confidence_net import ConfidenceNet
from hwpgt.parsers.neural.recognition_net import (
    NEW_CONFIG,
    RELEASED_CONFIG,
    RecognitionConfig,
    RecognitionInference,
    RecognitionNet,
)
from hwpgt.parsers.neural.scorers import ModelFacts, Scorers
from hwpgt.parsers.neural.structure_net import (
    StructureInference,
    StructureNet,
    StructureShape,
    upgraded,
)
from hwpgt.parsers.neural.weights_file import SHAPES_KEY, WEIGHTS_FILE
from hwpgt.provenance import TrainingRecord
from hwpgt.weights import weights_bytes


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

    def scorers(self) -> Scorers:
        structure = map(StructureInference, (self.split, self.merge, self.find))
        return Scorers(RecognitionInference(self.reader), *structure)

    def facts(self) -> ModelFacts:
        alphabet, counts = self.reader.config.alphabet, self.reader.bigrams.cpu().numpy()
        return ModelFacts(alphabet, counts, self.confidence.fitted(), self.trained_on)

    def to_bytes(self) -> bytes:
        """Store the weights in half precision, which halves the file and changes few answers."""
        tensors = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.state_dict().items()
        }
        shapes = {"reader": self.reader.config.to_dict(), "structure": asdict(self.split.shape)}
        metadata = {SHAPES_KEY: json.dumps(shapes, ensure_ascii=False)}
        return weights_bytes(tensors, self.trained_on, metadata)


def load_model(weights: str | Path | None = None) -> tuple[Model, str]:
    """Return the model and a digest of its weights. `weights` is their file, or its folder."""
    with WEIGHTS_FILE.opened(weights) as stored:
        if SHAPES_KEY in stored.metadata:
            shapes = json.loads(stored.metadata[SHAPES_KEY])
            reader = RecognitionConfig.from_dict(shapes["reader"])
            model = Model(reader, StructureShape(**shapes["structure"]))
            model.load_state_dict(stored.tensors)
        else:
            model = Model(RELEASED_CONFIG)
            unfitted = model.confidence.state_dict(prefix="confidence.")
            model.load_state_dict(upgraded(stored.tensors) | unfitted)
    model.trained_on = stored.trained_on
    return model.eval(), stored.digest
