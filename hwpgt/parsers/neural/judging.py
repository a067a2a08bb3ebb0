"""Run a `LatticeNet` over many lattices."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from hwpgt.parsers.neural.batches import Batcher, to_host
from hwpgt.parsers.neural.features import Floats, Sites
from hwpgt.parsers.neural.lattice_net import LatticeNet
from hwpgt.parsers.neural.site_batch import SiteBatch

_BATCH_SITES = {"cpu": 3_000, "cuda": 500_000}


class Verdict(NamedTuple):
    """The logits for one lattice."""

    cut_above: Floats
    cut_left: Floats
    marked: Floats
    row_lines: Floats
    column_lines: Floats

    @classmethod
    def of(cls, logits: Floats) -> "Verdict":
        above, left, marked, rows, columns = logits.transpose(2, 0, 1)
        return cls(above, left, marked, rows[:, 0], columns[0])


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
            logits = self._network(SiteBatch.of(lattices).to(self._device))
        wait = to_host(logits)

        def finish() -> list[Verdict]:
            (flat,) = wait()
            parts = torch.split(flat, [sites.ruled_above.size for sites in lattices])
            return [
                Verdict.of(part.numpy().reshape(*sites.ruled_above.shape, -1))
                for part, sites in zip(parts, lattices, strict=True)
            ]

        return finish
