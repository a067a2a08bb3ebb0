"""The `hwpgt` parser, and the weights of its four networks.

A table's image is preprocessed and gets its separator candidates. The split network chooses among
them, the merge network joins the nodes into cells, and the recogniser reads each cell's lines.
On a page, the find network first detects the tables, and each is then parsed as a crop.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL.Image import Image
from safetensors import SafetensorError
from torch import nn

from hwpgt import versions
from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import choose_device
from hwpgt.execution.isolation import describe, isolate
from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.neural.grid import choose_separators, clear_of_words, merge_nodes
from hwpgt.parsers.neural.pages import confirmed, find_tables
from hwpgt.parsers.neural.preprocess import Preprocessed, Upright, preprocess
from hwpgt.parsers.neural.recogniser import LineWord, Recogniser, RecognitionNet
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.parsers.neural.structure_net import (
    Nodes,
    StructureInference,
    StructureNet,
    describe_nodes,
)
from hwpgt.parsers.neural.text_lines import TextLine, cut_lines
from hwpgt.parsers.pages import miss, parse_detected
from hwpgt.provenance import TrainingRecord
from hwpgt.table import Box, Parsed, ReadWord, Table
from hwpgt.weights import read_weights, weights_bytes

WEIGHTS_NAME = "parser.safetensors"
SHIPPED_WEIGHTS = Path(__file__).with_name(WEIGHTS_NAME)

_MIN_SIDE_PX = 5
_IMAGES_AT_ONCE = {"cpu": 8, "cuda": 64}

_RecognisedLine = tuple[TextLine, list[LineWord]]


# The weights


class Model(nn.Module):
    """The four networks, by their names in the weights file. `reader` is the recogniser."""

    def __init__(self) -> None:
        super().__init__()
        self.reader = RecognitionNet()
        self.split = StructureNet()
        self.merge = StructureNet()
        self.find = StructureNet()
        self.trained_on = TrainingRecord()

    def placed_on(self, device: torch.device) -> Model:
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def to_bytes(self) -> bytes:
        """Store the weights in half precision, which halves the file and changes few answers."""
        tensors = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.state_dict().items()
        }
        return weights_bytes(tensors, self.trained_on)


def load_model(weights: str | Path | None = None) -> tuple[Model, str]:
    """Return the model and a digest of its weights. `weights` is their file, or its folder."""
    path = Path(weights or SHIPPED_WEIGHTS)
    if path.is_dir():
        path /= WEIGHTS_NAME
    if not path.is_file():
        raise HwpgtError(f"{path} does not exist. `hwpgt train parser` writes it when it finishes.")
    model = Model()
    try:
        stored = read_weights(path, SHIPPED_WEIGHTS)
        model.load_state_dict(stored.tensors)
    except (SafetensorError, RuntimeError, ValueError) as error:
        raise HwpgtError(
            f"{path} does not hold weights of this version's hwpgt parser. Train them again."
        ) from error
    model.trained_on = stored.trained_on
    return model.eval(), stored.digest


# The parser


def create(options: ParserOptions) -> NeuralParser:
    device = choose_device(options.device)
    model, digest = load_model(options.weights)
    return NeuralParser(model.placed_on(device), digest)


class NeuralParser:
    def __init__(self, model: Model, digest: str) -> None:
        self.signature = f"hwpgt|revision:{versions.PARSER}|weights:{digest}"
        self.trained_on = model.trained_on
        self._device_type = model.reader.prior.device.type
        self._recogniser = Recogniser(model.reader.fused())
        self._split, self._merge = StructureInference(model.split), StructureInference(model.merge)
        self._find = StructureInference(model.find)

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        size = _IMAGES_AT_ONCE[self._device_type]
        groups = [images[start : start + size] for start in range(0, len(images), size)]
        answers = []
        for group in _prepare_ahead(groups, n_threads=torch.get_num_threads()):
            crops = [one for one in group if isinstance(one, _Prepared)]
            parsed = iter(isolate(self._parse, crops, miss) if crops else ())
            answers += [next(parsed) if isinstance(one, _Prepared) else one for one in group]
        return answers

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        return parse_detected(images, self.find_tables, self.parse_found)

    def parse_found(self, crops: Sequence[Image]) -> list[Parsed]:
        return list(map(confirmed, self.parse_crops(crops)))

    def find_tables(self, page: Image) -> list[Box]:
        return find_tables(page, self._find)

    def _parse(self, crops: Sequence[_Prepared]) -> list[Parsed]:
        grids = self._grids(crops)
        lines = [
            [cut_lines(crop.preprocessed, cell.box) if cell.box else [] for cell in grid.cells]
            for crop, grid in zip(crops, grids, strict=True)
        ]
        images = [line.image for table in lines for cell in table for line in cell]
        words = iter(self._recogniser.recognise(images))
        return [
            _answer(
                crop.preprocessed.upright,
                grid,
                [list(zip(cell, islice(words, len(cell)), strict=True)) for cell in cells],
            )
            for crop, grid, cells in zip(crops, grids, lines, strict=True)
        ]

    def _grids(self, crops: Sequence[_Prepared]) -> list[Table]:
        splits = self._split.predict([crop.nodes for crop in crops])
        chosen = [
            choose_separators(
                crop.separators,
                split.row_lines,
                split.column_lines,
                crop.preprocessed.primitives.text_px,
            )
            for crop, split in zip(crops, splits, strict=True)
        ]
        merges = self._merge.predict(
            [
                describe_nodes(crop.preprocessed.primitives, separators)
                for crop, separators in zip(crops, chosen, strict=True)
            ]
        )
        return [
            clear_of_words(
                merge_nodes(separators, merge.cut_above, merge.cut_left, merge.label),
                crop.preprocessed.primitives,
            )
            for crop, separators, merge in zip(crops, chosen, merges, strict=True)
        ]


def _answer(upright: Upright, grid: Table, cell_lines: list[list[_RecognisedLine]]) -> Parsed:
    """Put the recognised words into their cells, with boxes in the image as it was given."""
    cell_boxes = upright.source_boxes([cell.box for cell in grid.cells if cell.box])
    cells, words = [], []
    for index, (cell, box, lines) in enumerate(
        zip(grid.cells, cell_boxes, cell_lines, strict=True)
    ):
        text = ""
        superscripts: list[tuple[int, int]] = []
        for line, line_words in lines:
            for at, word in enumerate(line_words):
                if text:
                    text += " " if at else "\n"
                spelt, raised = word.text, word.superscripts
                superscripts += [(len(text) + start, len(text) + end) for start, end in raised]
                text += spelt
                left, top, _, bottom = line.box
                word_box = Box(left + word.x0_px, top, left + word.x1_px, bottom)
                words.append(ReadWord(spelt, word_box, round(word.confidence, 3), 0, index))
        cells.append(replace(cell, text=text, superscripts=tuple(superscripts), box=box))
    word_boxes = upright.source_boxes([word.box for word in words])
    return Parsed(
        (replace(grid, cells=tuple(cells)),),
        words=tuple(replace(word, box=box) for word, box in zip(words, word_boxes, strict=True)),
    )


# The steps before the networks


@dataclass(frozen=True, slots=True)
class _Prepared:
    """An image after all the steps that need no network."""

    preprocessed: Preprocessed
    separators: Separators
    nodes: Nodes


def _prepare(image: Image) -> _Prepared | None:
    """Run the steps that need no network. Return None if the image is blank."""
    if min(image.size) < _MIN_SIDE_PX:
        return None
    preprocessed = preprocess(np.asarray(image.convert("L")))
    separators = propose_separators(preprocessed.primitives)
    return (
        _Prepared(preprocessed, separators, describe_nodes(preprocessed.primitives, separators))
        if separators
        else None
    )


def _prepare_or_miss(image: Image) -> _Prepared | Parsed:
    try:
        return _prepare(image) or Parsed()
    except Exception as error:
        return miss(describe(error))


def _prepare_ahead(
    groups: Sequence[Sequence[Image]], n_threads: int
) -> Iterator[list[_Prepared | Parsed]]:
    """Let threads prepare the next group while the networks work on this one."""
    if n_threads == 1:
        yield from ([_prepare_or_miss(image) for image in group] for group in groups)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        pending: Iterator[_Prepared | Parsed] | None = None
        for group in groups:
            upcoming = pool.map(_prepare_or_miss, group)
            if pending:
                yield list(pending)
            pending = upcoming
        if pending:
            yield list(pending)
