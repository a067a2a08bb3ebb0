"""The extractor's step for cells as ONNX Runtime runs it on a CPU, where torch is slow to start.

`graphs/` holds the network's layers and no weights. `hwpgt/training/graphs.py` exports them.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwpgt.execution.onnx_runtime import Session
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.extractor import CellWindow, WindowLinks
from hwpgt.weights import Weights

GRAPHS = Path(__file__).with_name("graphs")
# The other modules serve loose words or training.
_CELL_MODULES = (
    "embeddings.tokens.",
    "grid_geometry.",
    "encoder.",
    "entity_encoder.",
    "classes.",
    "linker.",
)


def graph_path(config: Config) -> Path:
    """Fine-tuning changes the naming rules, which are no part of the layers."""
    shape = replace(config, naming_rules=(), leaves_words_out=False).to_json()
    return GRAPHS / f"cells-{hashlib.sha256(shape.encode()).hexdigest()[:12]}.onnx"


class CellInference:
    def __init__(self, config: Config, stored: Weights) -> None:
        used = filter(lambda name: name.startswith(_CELL_MODULES), stored.arrays)
        weights = {name: stored.arrays[name].astype(np.float32) for name in used}
        self._session = Session(graph_path(config), weights)

    def link(self, windows: Sequence[CellWindow]) -> list[WindowLinks]:
        return list(map(self._link, windows))

    def _link(self, window: CellWindow) -> WindowLinks:
        inputs = {name: array[None] for name, array in window._asdict().items()}
        [classes], [is_link] = self._session(**inputs)
        return WindowLinks.of(classes, is_link)
