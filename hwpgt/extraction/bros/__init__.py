"""The BROS extractor, which finds entities and links from a table's cells, or from loose words.

`cells`, `tokens` and `windows` describe a table, and `extractor` turns the network's answers into
links; none of them loads torch. `load` has the `network` run by `onnx_steps` or by `torch_steps`.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeGuard

from hwpgt.entities import Extraction, Reading
from hwpgt.table import Table, Word

if TYPE_CHECKING:
    from hwpgt.extraction.bros.extractor import BrosExtractor
    from hwpgt.extraction.looks import MeasuredLook


class Extractor(Protocol):
    @property
    def signature(self) -> str:
        """Names the extractor and everything that changes its answers."""

    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        """Answer each table's words, which may come in any order. Their `cell` is not read."""


class CellExtractor(Extractor, Protocol):
    """An extractor that can also take the cells of a grid, which it is then given if known."""

    @property
    def reads_cells(self) -> bool:
        """It is false of weights that learnt from loose words alone."""

    def read(self, tables: Sequence[tuple[Table, Sequence[MeasuredLook]]]) -> list[Reading]:
        """Class and link the cells of each table, given the look of each cell."""


def reads_cells(extractor: Extractor) -> TypeGuard[CellExtractor]:
    return bool(getattr(extractor, "reads_cells", False))


def load_extractor(weights: str | Path | None = None, device: str = "auto") -> BrosExtractor:
    """Load the weights in a folder that `hwpgt train bros` wrote, or else the shipped ones."""
    from hwpgt.execution.cards import place
    from hwpgt.extraction.bros.extractor import BrosExtractor
    from hwpgt.extraction.bros.load import load_networks

    return BrosExtractor(place(load_networks, weights, device))
