"""The adapter for ONNX Runtime, which runs the shipped networks on a CPU without torch."""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
"""Without this in its environment, it reports each use to Microsoft."""
_FATAL_ONLY = 4


def is_runnable(graph: Path) -> bool:
    """Weights of other shapes have no graph, and a bare GPU host has only torch."""
    return graph.is_file() and find_spec("onnxruntime") is not None


class Session:
    """A graph with its weights. Each call runs on the thread that makes it."""

    def __init__(self, graph: Path, weights: Mapping[str, NDArray[np.float32]]) -> None:
        os.environ.update(NO_TELEMETRY)
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # With more, it would add to one group's sum from two threads at once.
        options.intra_op_num_threads = 1
        # Each input has a new shape, so a plan of its memory would never be used again.
        options.enable_mem_pattern = False
        options.log_severity_level = _FATAL_ONLY
        self._weights = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
        options.add_external_initializers(list(weights), self._weights)
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its own errors share no other base.
            raise ValueError(f"The weights do not suit {graph.name}.") from error

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return list(self._session.run(None, inputs))
