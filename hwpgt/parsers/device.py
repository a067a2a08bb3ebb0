"""Where torch runs."""

import torch

from hwpgt.errors import HwpgtError
from hwpgt.parsers.options import DEVICES


def choose_device(name: str) -> torch.device:
    if name not in DEVICES:
        raise HwpgtError(f"There is no device {name!r}. Choose one of {', '.join(DEVICES)}.")
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise HwpgtError(f"torch {torch.__version__} finds no CUDA device. Use --device cpu.")
    return torch.device("cpu")
