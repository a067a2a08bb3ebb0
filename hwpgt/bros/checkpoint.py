"""A network and its config in one safetensors file."""

from pathlib import Path

from safetensors import SafetensorError

from hwpgt.bros.config import Config
from hwpgt.bros.network import Network
from hwpgt.errors import HwpgtError
from hwpgt.parsers.neural.weights_file import read_weights, weights_bytes

WEIGHTS_NAME = "bros.safetensors"
SHIPPED_WEIGHTS = Path(__file__).with_name(WEIGHTS_NAME)
_CONFIG_KEY = "hwpgt.bros"


def to_bytes(network: Network) -> bytes:
    """In half precision, which halves the file and changes next to no answer."""
    tensors = {name: tensor.half().cpu() for name, tensor in network.state_dict().items()}
    return weights_bytes(tensors, network.trained_on, {_CONFIG_KEY: network.config.to_json()})


def load_checkpoint(weights: str | Path | None = None) -> tuple[Network, str]:
    """The network and a digest of its weights. `weights` is their file, or its folder."""
    path = Path(weights or SHIPPED_WEIGHTS)
    if path.is_dir():
        path /= WEIGHTS_NAME
    if not path.is_file():
        raise HwpgtError(f"{path} does not exist. `hwpgt train bros` writes it when it finishes.")
    try:
        stored = read_weights(path, SHIPPED_WEIGHTS)
        network = Network(Config.from_json(stored.metadata[_CONFIG_KEY]))
        network.load_state_dict(stored.tensors)
    except (SafetensorError, RuntimeError, KeyError, TypeError, ValueError) as error:
        raise HwpgtError(f"{path} does not hold weights from `hwpgt train bros`.") from error
    network.trained_on = stored.trained_on
    return network.eval(), stored.digest
