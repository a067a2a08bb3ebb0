"""Where torch runs."""

import sys
from functools import cache

import torch

from hwpgt.errors import HwpgtError
from hwpgt.parsers.options import DEVICES


def choose_device(name: str) -> torch.device:
    """`auto` takes the GPU only if this build of torch can compute on it."""
    if name not in DEVICES:
        raise HwpgtError(f"There is no device {name!r}. Choose one of {', '.join(DEVICES)}.")
    if name == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if name == "cuda":
            raise HwpgtError(f"torch {torch.__version__} finds no CUDA device. Use --device cpu.")
        return torch.device("cpu")
    if fault := gpu_fault():
        if name == "cuda":
            raise HwpgtError(
                f"{fault}. Install a build of torch for this card, or use --device cpu."
            )
        _say_once(f"{fault}. Using the CPU.")
        return torch.device("cpu")
    return torch.device("cuda")


def gpu_fault() -> str | None:
    """Why the GPU that torch finds cannot be used, if it cannot.

    torch calls a card available even if it has no kernels for it, so some are tried: one of its
    own, one of cuDNN's and one of cuBLAS's.
    """
    try:
        pixels = torch.ones(1, 1, 8, 8, device="cuda")
        features = torch.nn.functional.conv2d(pixels, pixels[..., :3, :3])[0, 0]
        (features @ features).sum().item()
    except Exception as error:  # Its type depends on the build, the driver and the library.
        cause = str(error).strip().partition("\n")[0]
        return f"torch {torch.__version__} cannot compute on the GPU ({cause})"
    return None


@cache
def _say_once(notice: str) -> None:
    print(f"hwpgt: {notice}", file=sys.stderr)
