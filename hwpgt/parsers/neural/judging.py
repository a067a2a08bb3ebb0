"""Run a `LatticeNet` over many lattices."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import torch

from hwpgt.parsers.neural.batches import Batcher, to_host
from hwpgt.parsers.neural.features import Floats, Sites
from hwpgt.parsers.neural.lattice_net import LatticeNet, SiteBatch

_BATCH_SITES = {"cpu": 3_000, "cuda": 500_000}


class Verdict(NamedTuple):
    """A `Judgement`, brought back from the device."""

    cut_above: Floats
    cut_left: Floats
    marked: Floats
    row_lines: Floats
    column_lines: Floats


class Judging:
    def __init__(self, network: LatticeNet) -> None:
        self._network = network
        self._device = next(network.parameters()).device
        self._batcher = Batcher(_BATCH_SITES[self._device.type])

    def judge(self, lattices: Sequence[Sites]) -> list[Verdict]:
        return self._batcher.run(lattices, lambda sites: sites.ruled_above.size, self._start)

    @torch.inference_mode()
    def _start(self, lattices: list[Sites]) -> Callable[[], list[Verdict]]:
        with torch.autocast(self._device.type, torch.float16, enabled=self._device.type == "cuda"):
            judgements = self._network(SiteBatch.of(lattices, self._device))
        wait = to_host(*chain.from_iterable(judgements))

        def finish() -> list[Verdict]:
            arrays = iter(tensor.numpy() for tensor in wait())
            return [Verdict(*(next(arrays) for _ in Verdict._fields)) for _ in lattices]

        return finish
