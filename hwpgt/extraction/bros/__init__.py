"""The BROS extractor, which finds entities and links from words and their boxes alone.

`inputs` makes tensors, `network` scores them, and `extractor` decodes the scores. Importing this
package or its `config` does not load torch.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from hwpgt.entities import Extraction
from hwpgt.table import Word


class Extractor(Protocol):
    @property
    def signature(self) -> str:
        """Names the extractor and everything that changes its answers."""

    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        """Answer each table's words, which may come in any order. Their `cell` is not read."""


def load_extractor(weights: str | Path | None = None, device: str = "auto") -> Extractor:
    """Load the weights in a folder that `hwpgt train bros` wrote, or else the shipped ones."""
    from hwpgt.execution.devices import choose_device
    from hwpgt.extraction.bros.extractor import BrosExtractor
    from hwpgt.extraction.bros.network import load_checkpoint

    on_device = choose_device(device)
    network, digest = load_checkpoint(weights)
    return BrosExtractor(network.to(on_device), digest)
