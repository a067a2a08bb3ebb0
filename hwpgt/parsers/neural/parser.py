"""The `hwpgt` parser: survey each image, split and merge its lattice, then read its cells."""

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

from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import choose_device
from hwpgt.execution.isolation import stop_on_set_up_fault
from hwpgt.parsers.base import Parsed, ParserOptions, ReadWord
from hwpgt.parsers.neural.detection import table_regions
from hwpgt.parsers.neural.grid import choose_lines, clear_of_words, merge_sites
from hwpgt.parsers.neural.preprocess import Sheet, Upright, survey
from hwpgt.parsers.neural.recogniser import LineReader, LineWord, Reading, spell
from hwpgt.parsers.neural.separators import Lattice, Sites, describe_sites, propose_lattice
from hwpgt.parsers.neural.structure_net import Judging, LatticeNet
from hwpgt.parsers.neural.text_lines import TextLine, cut_lines
from hwpgt.parsers.pages import describe, is_grid, parse_detected
from hwpgt.provenance import TrainingRecord
from hwpgt.table import Box, Table
from hwpgt.weights import read_weights, weights_bytes

# MERGED parsers.neural.model
# The four networks, and the safetensors file that holds them.


WEIGHTS_NAME = "parser.safetensors"
SHIPPED_WEIGHTS = Path(__file__).with_name(WEIGHTS_NAME)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reader = LineReader()
        self.split = LatticeNet()
        self.merge = LatticeNet()
        self.find = LatticeNet()
        self.trained_on = TrainingRecord()

    def placed_on(self, device: torch.device) -> "Model":
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def to_bytes(self) -> bytes:
        """In half precision, which halves the file and changes next to no answer."""
        tensors = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.state_dict().items()
        }
        return weights_bytes(tensors, self.trained_on)


def load_model(weights: str | Path | None = None) -> tuple[Model, str]:
    """The model and a digest of its weights. `weights` is their file, or its folder."""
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


# MERGED parsers.neural.answer
# Put the words that were read into their cells, in the pixels of the image as it was given.


ReadLine = tuple[TextLine, list[LineWord]]


def write_answer(upright: Upright, grid: Table, cell_lines: list[list[ReadLine]]) -> Parsed:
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
                spelt, raised = spell(word.classes)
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


# MERGED parsers.neural.parser
# The `hwpgt` parser: survey each image, split and merge its lattice, then read its cells.


_REVISION = 5
"""Of the code around the networks. Raise it with any change that alters answers."""
_MIN_SIDE_PX = 5
_SURE = 0.8
_MIN_SURE_SHARE = 0.15
_MIN_PICTURE_WORDS = 8
_IMAGES_AT_ONCE = {"cpu": 8, "cuda": 64}


@dataclass(frozen=True, slots=True)
class _Surveyed:
    sheet: Sheet
    lattice: Lattice
    sites: Sites


def create(options: ParserOptions) -> "NeuralParser":
    device = choose_device(options.device)
    model, digest = load_model(options.weights)
    return NeuralParser(model.placed_on(device), digest)


class NeuralParser:
    def __init__(self, model: Model, digest: str) -> None:
        self.signature = f"hwpgt|revision:{_REVISION}|weights:{digest}"
        self.trained_on = model.trained_on
        self._device_type = model.reader.prior.device.type
        self._reading = Reading(model.reader.fused())
        self._split, self._merge = Judging(model.split), Judging(model.merge)
        self._find = Judging(model.find)

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        size = _IMAGES_AT_ONCE[self._device_type]
        groups = [images[start : start + size] for start in range(0, len(images), size)]
        answers = []
        for group in _survey_ahead(groups, n_threads=torch.get_num_threads()):
            parsed = iter(self._parse_or_miss([one for one in group if isinstance(one, _Surveyed)]))
            answers += [next(parsed) if isinstance(one, _Surveyed) else one for one in group]
        return answers

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        return parse_detected(images, self.find_tables, self._parse_found)

    def _parse_found(self, crops: Sequence[Image]) -> list[Parsed]:
        return [answer if _is_table(answer) else Parsed() for answer in self.parse_crops(crops)]

    def find_tables(self, page: Image) -> list[Box]:
        surveyed = _survey(page)
        if not surveyed:
            return []
        (verdict,) = self._find.judge([surveyed.sites])
        regions = table_regions(surveyed.sheet.marks, surveyed.lattice, verdict)
        return surveyed.sheet.upright.source_boxes(regions)

    def _parse_or_miss(self, crops: list[_Surveyed]) -> list[Parsed]:
        try:
            return self._parse(crops)
        except HwpgtError:
            raise
        except Exception as error:
            if len(crops) == 1:
                stop_on_set_up_fault(error)
                return [Parsed(error=describe(error))]
            return [answer for crop in crops for answer in self._parse_or_miss([crop])]

    def _parse(self, crops: list[_Surveyed]) -> list[Parsed]:
        grids = self._grids(crops)
        lines = [
            [cut_lines(crop.sheet, cell.box) if cell.box else [] for cell in grid.cells]
            for crop, grid in zip(crops, grids, strict=True)
        ]
        images = [line.image for table in lines for cell in table for line in cell]
        words = iter(self._reading.read(images))
        return [
            write_answer(
                crop.sheet.upright,
                grid,
                [list(zip(cell, islice(words, len(cell)), strict=True)) for cell in cells],
            )
            for crop, grid, cells in zip(crops, grids, lines, strict=True)
        ]

    def _grids(self, crops: list[_Surveyed]) -> list[Table]:
        splits = self._split.judge([crop.sites for crop in crops])
        lattices = [
            choose_lines(
                crop.lattice, split.row_lines, split.column_lines, crop.sheet.marks.text_px
            )
            for crop, split in zip(crops, splits, strict=True)
        ]
        merges = self._merge.judge(
            [
                describe_sites(crop.sheet.marks, lattice)
                for crop, lattice in zip(crops, lattices, strict=True)
            ]
        )
        return [
            clear_of_words(
                merge_sites(lattice, merge.cut_above, merge.cut_left, merge.marked),
                crop.sheet.marks,
            )
            for crop, lattice, merge in zip(crops, lattices, merges, strict=True)
        ]


def _is_table(found: Parsed) -> bool:
    """A picture that the finder took for a table reads as junk."""
    is_sure = [word.confidence > _SURE for word in found.words]
    is_picture = len(is_sure) >= _MIN_PICTURE_WORDS and np.mean(is_sure) < _MIN_SURE_SHARE
    return not is_picture and all(map(is_grid, found.tables))


def _survey(image: Image) -> _Surveyed | None:
    """None if the image is blank."""
    if min(image.size) < _MIN_SIDE_PX:
        return None
    sheet = survey(np.asarray(image.convert("L")))
    lattice = propose_lattice(sheet.marks)
    return _Surveyed(sheet, lattice, describe_sites(sheet.marks, lattice)) if lattice else None


def _survey_or_miss(image: Image) -> _Surveyed | Parsed:
    try:
        return _survey(image) or Parsed()
    except Exception as error:
        return Parsed(error=describe(error))


def _survey_ahead(
    groups: Sequence[Sequence[Image]], n_threads: int
) -> Iterator[list[_Surveyed | Parsed]]:
    """Threads decode and survey the next group while the networks work on this one."""
    if n_threads == 1:
        yield from ([_survey_or_miss(image) for image in group] for group in groups)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        pending: Iterator[_Surveyed | Parsed] | None = None
        for group in groups:
            upcoming = pool.map(_survey_or_miss, group)
            if pending:
                yield list(pending)
            pending = upcoming
        if pending:
            yield list(pending)
