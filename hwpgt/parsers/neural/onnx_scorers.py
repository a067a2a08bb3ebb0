"""Run the networks on a CPU with ONNX Runtime, which starts far sooner than torch.

The files in `graphs/` hold the networks' layers and no weights. `hwpgt/training/graphs.py` exports
them from the torch modules, and they suit any weights that have the shapes of the shipped ones.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hwpgt.execution.devices import Batcher
from hwpgt.execution.onnx_runtime import Session, is_runnable
from hwpgt.parsers.neural.alphabet import Alphabet
from hwpgt.parsers.neural.confidence import Confidence
from hwpgt.parsers.neural.masks import Gray
from hwpgt.parsers.neural.nodes import CPU_BATCH_NODES, Graph, NodeLogits, Nodes, logits_by_grid
from hwpgt.parsers.neural.recogniser import (
    CPU_BATCH_WIDTH_PX,
    Frames,
    frames_by_line,
    padded,
    padded_width_px,
    top_options,
)
from hwpgt.parsers.neural.scorers import ModelFacts, Scorers
from hwpgt.parsers.neural.weights_file import SHAPES_KEY
from hwpgt.weights import Weights

GRAPHS = Path(__file__).with_name("graphs")


def graph_paths(stored: Weights) -> tuple[Path, Path]:
    """Name the recogniser's graph and the structure networks', for weights of these shapes."""
    shapes = hashlib.sha256(stored.metadata.get(SHAPES_KEY, "").encode()).hexdigest()[:12]
    return GRAPHS / f"recognition-{shapes}.onnx", GRAPHS / f"structure-{shapes}.onnx"


def can_run(stored: Weights) -> bool:
    return all(map(is_runnable, graph_paths(stored)))


def load(stored: Weights, n_threads: int) -> tuple[Scorers, ModelFacts]:
    """Raises ValueError or KeyError if the weights are not of the shapes that they claim."""
    recognition, structure = graph_paths(stored)
    reader = _part(stored, "reader")
    bigrams = reader.pop("bigrams")
    scorers = Scorers(
        _FrameScorer(Session(recognition, reader), n_threads),
        *(_NodeScorer(Session(structure, _part(stored, name))) for name in Scorers._fields[1:]),
    )
    alphabet = Alphabet(**json.loads(stored.metadata[SHAPES_KEY])["reader"]["alphabet"])
    confidence = Confidence(_part(stored, "confidence"))
    return scorers, ModelFacts(alphabet, bigrams, confidence, stored.trained_on)


def _part(stored: Weights, network: str) -> dict[str, NDArray[np.float32]]:
    """Return one network's weights, without the counts of steps that its norms keep."""
    return {
        name.removeprefix(f"{network}."): array.astype(np.float32)
        for name, array in stored.arrays.items()
        if name.startswith(f"{network}.") and array.dtype.kind == "f"
    }


class _NodeScorer:
    def __init__(self, session: Session) -> None:
        self._session, self._batcher = session, Batcher(CPU_BATCH_NODES)

    def predict(self, grids: Sequence[Nodes]) -> list[NodeLogits]:
        return self._batcher.run(grids, lambda nodes: nodes.has_words.size, self._start)

    def _start(self, grids: list[Nodes]) -> Callable[[], list[NodeLogits]]:
        (logits,) = self._session(**Graph.of(grids)._asdict())
        return lambda: logits_by_grid(logits, grids)


class _FrameScorer:
    def __init__(self, session: Session, n_threads: int) -> None:
        self._session, self._batcher = session, Batcher(CPU_BATCH_WIDTH_PX)
        self._n_threads = n_threads

    def predict(self, lines: Sequence[Gray]) -> list[Frames]:
        """Deal the lines out among the threads."""
        if (n := min(self._n_threads, len(lines))) <= 1:
            return self._scored(lines)
        with ThreadPoolExecutor(n) as pool:
            shares = list(pool.map(self._scored, (lines[first::n] for first in range(n))))
        return [shares[at % n][at // n] for at in range(len(lines))]

    def _scored(self, lines: Sequence[Gray]) -> list[Frames]:
        return self._batcher.run(lines, padded_width_px, self._start, same_size=True)

    def _start(self, lines: list[Gray]) -> Callable[[], list[Frames]]:
        gates, is_ajar, probabilities = self._session(pixels=padded(lines, len(lines)))
        frames = frames_by_line(gates, is_ajar, *top_options(probabilities))
        return lambda: frames
