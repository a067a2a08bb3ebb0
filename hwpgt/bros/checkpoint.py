"""A network and its config in one safetensors file."""

import hashlib
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open

from hwpgt.bros.config import Config
from hwpgt.bros.network import Network
from hwpgt.errors import HwpgtError

WEIGHTS_NAME = "bros.safetensors"
SHIPPED_WEIGHTS = Path(__file__).with_name(WEIGHTS_NAME)
_CONFIG_KEY = "hwpgt.bros"


def to_bytes(network: Network) -> bytes:
    """In half precision, which halves the file and changes next to no answer."""
    tensors = {name: tensor.half().cpu() for name, tensor in network.state_dict().items()}
    return safetensors.torch.save(tensors, {_CONFIG_KEY: network.config.to_json()})


def load_checkpoint(weights: str | Path | None = None) -> tuple[Network, str]:
    """The network and a digest of its file. `weights` is that file, or the folder that holds it."""
    path = Path(weights or SHIPPED_WEIGHTS)
    if path.is_dir():
        path /= WEIGHTS_NAME
    if not path.is_file():
        raise HwpgtError(f"{path} does not exist. `hwpgt train bros` writes it when it finishes.")
    try:
        with safe_open(path, "pt") as file:
            network = Network(Config.from_json(file.metadata()[_CONFIG_KEY]))
        network.load_state_dict(safetensors.torch.load_file(path))
    except (SafetensorError, RuntimeError, KeyError, TypeError, ValueError) as error:
        raise HwpgtError(f"{path} does not hold weights from `hwpgt train bros`.") from error
    with path.open("rb") as stored:
        return network.eval(), hashlib.file_digest(stored, "sha256").hexdigest()[:12]
