"""The four networks, and the safetensors file that holds them."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import nn

from hwpgt.errors import HwpgtError
from hwpgt.parsers.neural.lattice_net import LatticeNet
from hwpgt.parsers.neural.reader_net import LineReader
from hwpgt.parsers.neural.weights_file import read_weights, weights_bytes
from hwpgt.provenance import TrainingRecord

WEIGHTS_NAME = "parser.safetensors"
SHIPPED_WEIGHTS = Path(__file__).with_name(WEIGHTS_NAME)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reader = LineReader()
        self.split = LatticeNet()
        self.merge = LatticeNet()
        self.find = LatticeNet()
        self.trained_on = TrainingRecord()

    def placed_on(self, device: torch.device) -> "Model":
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def to_bytes(self) -> bytes:
        """In half precision, which halves the file and changes next to no answer."""
        tensors = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.state_dict().items()
        }
        return weights_bytes(tensors, self.trained_on)


def load_model(weights: str | Path | None = None) -> tuple[Model, str]:
    """The model and a digest of its weights. `weights` is their file, or its folder."""
    path = Path(weights or SHIPPED_WEIGHTS)
    if path.is_dir():
        path /= WEIGHTS_NAME
    if not path.is_file():
        raise HwpgtError(f"{path} does not exist. `hwpgt train parser` writes it when it finishes.")
    model = Model()
    try:
        stored = read_weights(path, SHIPPED_WEIGHTS)
        model.load_state_dict(stored.tensors)
    except (SafetensorError, RuntimeError, ValueError) as error:
        raise HwpgtError(
            f"{path} does not hold weights of this version's hwpgt parser. Train them again."
        ) from error
    model.trained_on = stored.trained_on
    return model.eval(), stored.digest
