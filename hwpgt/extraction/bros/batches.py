"""How torch runs the network for inference, on a CPU and on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hwpgt.execution.devices import Batcher

# A CPU gains nothing from batches, and this way a table's answer cannot depend on the others.
_BATCH_PAIRS = {"cpu": 1, "cuda": 4_000_000}
_LEAST_COUNTED_BLOCKS = 64


def batcher_for(device: torch.device) -> Batcher:
    return Batcher(_BATCH_PAIRS[device.type])


def count_pairs(n_blocks: int) -> int:
    """Measure a window for the batcher."""
    return max(n_blocks, _LEAST_COUNTED_BLOCKS) ** 2


@contextmanager
def inferring(device: torch.device) -> Iterator[None]:
    half = torch.autocast(device.type, torch.float16, enabled=device.type == "cuda")
    with torch.inference_mode(), half:
        yield
