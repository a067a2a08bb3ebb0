"""Loading the extractor's weights onto a device, with torch only if that is needed."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hwpgt.entities import Extraction
from hwpgt.execution.card_process import Work
from hwpgt.execution.cards import Networks, is_cpu
from hwpgt.execution.devices import choose_device
from hwpgt.execution.isolation import loading
from hwpgt.execution.onnx_runtime import is_runnable
from hwpgt.extraction.bros.extractor import ModelFacts
from hwpgt.extraction.bros.onnx_steps import CellInference, graph_path
from hwpgt.extraction.bros.weights_file import WEIGHTS_FILE, config_of
from hwpgt.table import Word
from hwpgt.weights import Weights

if TYPE_CHECKING:
    from hwpgt.extraction.bros.loose_words import WordInference


def load_networks(weights: str | Path | None, device: str) -> Networks[ModelFacts]:
    chosen = "cpu" if is_cpu(device) else choose_device(device).type
    with WEIGHTS_FILE.opened(weights) as stored:
        config = config_of(stored)
        if chosen == "cpu" and is_runnable(graph_path(config)):
            steps: dict[str, Work] = {
                "cells": CellInference(config, stored).link,
                "words": _Words(stored).extract,
            }
            return Networks(stored.digest, ModelFacts(config, stored.trained_on), steps)
        from hwpgt.extraction.bros.network import network_of
        from hwpgt.extraction.bros.torch_steps import steps_of

        network = network_of(stored)
    return steps_of(network.to(chosen), stored.digest)


class _Words:
    """Most runs have no loose words, so torch waits for the first."""

    def __init__(self, stored: Weights) -> None:
        self._stored = stored

    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        return self._inference.extract(tables)

    @cached_property
    def _inference(self) -> "WordInference":
        with loading("the extractor"):
            from hwpgt.extraction.bros.loose_words import WordInference
            from hwpgt.extraction.bros.network import network_of

            return WordInference(network_of(self._stored))
