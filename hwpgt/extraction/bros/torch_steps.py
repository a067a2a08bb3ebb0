"""The extractor's two steps as torch runs them."""

from collections.abc import Callable, Sequence

from hwpgt.execution.card_process import Work
from hwpgt.execution.cards import Networks
from hwpgt.execution.devices import to_host
from hwpgt.extraction.bros.batches import batcher_for, count_pairs, inferring
from hwpgt.extraction.bros.extractor import BrosExtractor, CellWindow, ModelFacts, WindowLinks
from hwpgt.extraction.bros.inputs import CellInputs, WordInputs, padded
from hwpgt.extraction.bros.loose_words import WordInference
from hwpgt.extraction.bros.network import Network


def extractor_of(network: Network, digest: str = "") -> BrosExtractor:
    return BrosExtractor(steps_of(network, digest))


def steps_of(network: Network, digest: str) -> Networks[ModelFacts]:
    network.eval()
    steps: dict[str, Work] = {
        "cells": _CellInference(network).link,
        "words": WordInference(network).extract,
    }
    return Networks(digest, ModelFacts(network.config, network.trained_on), steps)


class _CellInference:
    def __init__(self, network: Network) -> None:
        self._network, self._device = network, network.device
        self._batcher = batcher_for(self._device)

    def link(self, windows: Sequence[CellWindow]) -> list[WindowLinks]:
        return self._batcher.run(windows, lambda one: count_pairs(len(one.places)), self._start)

    def _start(self, windows: list[CellWindow]) -> Callable[[], list[WindowLinks]]:
        bags, token_words, first_tokens, boxes_em, *of_cells = zip(*windows, strict=True)
        words = WordInputs(
            padded(bags), padded(token_words, -1), padded(first_tokens, -1), padded(boxes_em)
        )
        cells = CellInputs(*map(padded, of_cells))
        with inferring(self._device):
            read = self._network.read_cells(words.to(self._device), cells.to(self._device))
        wait = to_host(*read)
        return lambda: list(map(WindowLinks.of, *(tensor.numpy() for tensor in wait())))
