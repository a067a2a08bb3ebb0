"""The `hwpgt` parser.

A table's image is preprocessed, gets its separator candidates, and has its phrases read. The split
and merge networks then choose its grid, and each cell's lines are recognised. On a page, the find
network first detects the tables, and each is then parsed as a crop.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import torch
from PIL.Image import Image

from hwpgt import versions
from hwpgt.execution.devices import choose_device
from hwpgt.execution.isolation import describe, isolate
from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.neural.cell_texts import CellText, ReadLine, TextReader
from hwpgt.parsers.neural.confidence import Evidence
from hwpgt.parsers.neural.grid import Grid, infer_grids
from hwpgt.parsers.neural.model import Model, load_model
from hwpgt.parsers.neural.orientation import parse_any_way_up, parse_pages_any_way_up
from hwpgt.parsers.neural.pages import confirmed, find_tables
from hwpgt.parsers.neural.phrases import Phrase, find_phrases, phrase_boxes, word_texts
from hwpgt.parsers.neural.preprocess import Preprocessed, Primitives, preprocess
from hwpgt.parsers.neural.recogniser import Recogniser
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.parsers.neural.structure_net import StructureInference
from hwpgt.parsers.neural.text_lines import TextLine, cut_phrase
from hwpgt.parsers.pages import miss
from hwpgt.table import Box, Parsed, Table

_MIN_SIDE_PX = 5
_IMAGES_AT_ONCE = {"cpu": 8, "cuda": 64}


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
        self._find, self._confidence = StructureInference(model.find), model.confidence

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return parse_any_way_up(images, self._parse_upright, self._recogniser.recognise)

    def _parse_upright(self, images: Sequence[Image]) -> list[Parsed]:
        size = _IMAGES_AT_ONCE[self._device_type]
        groups = [images[start : start + size] for start in range(0, len(images), size)]
        answers = []
        for group in _prepare_ahead(groups, n_threads=torch.get_num_threads()):
            crops = [one for one in group if isinstance(one, _Prepared)]
            parsed = iter(isolate(self._parse, crops, miss) if crops else ())
            answers += [next(parsed) if isinstance(one, _Prepared) else one for one in group]
        return answers

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        find, recognise = partial(find_tables, network=self._find), self._recogniser.recognise
        return parse_pages_any_way_up(images, find, self.parse_found, recognise)

    def parse_found(self, crops: Sequence[Image]) -> list[Parsed]:
        return list(map(confirmed, self.parse_crops(crops)))

    def find_tables(self, page: Image) -> list[Box]:
        return find_tables(preprocess(np.asarray(page.convert("RGB"))), self._find).tables

    def evidence(self, image: Image) -> tuple[Table, Evidence] | None:
        """Parse an upright crop, and also return what its cells' confidences go by."""
        if not (crop := _prepare(image)):
            return None
        ((grid, texts),) = self._read([crop])
        return self._answer(crop, grid, texts).tables[0], Evidence.of(grid.doubts, texts)

    def _parse(self, crops: Sequence[_Prepared]) -> list[Parsed]:
        return [
            self._answer(crop, *own) for crop, own in zip(crops, self._read(crops), strict=True)
        ]

    def _read(self, crops: Sequence[_Prepared]) -> list[tuple[Grid, list[CellText]]]:
        reader = TextReader(self._recogniser)
        phrases = iter(reader.read_lines([lines for crop in crops for lines in crop.lines]))
        tables = []
        for crop in crops:
            primitives = _with_texts(crop, list(islice(phrases, len(crop.lines))))
            # Knowing which gaps are only spaces between words halves the candidates.
            tables.append((primitives, propose_separators(primitives) or crop.separators))
        grids = infer_grids(tables, self._split, self._merge)
        texts = reader.read_cells(
            [(crop.preprocessed, grid.table) for crop, grid in zip(crops, grids, strict=True)]
        )
        return list(zip(grids, texts, strict=True))

    def _answer(self, crop: _Prepared, grid: Grid, texts: list[CellText]) -> Parsed:
        """Put the recognised words into their cells, with boxes in the image as it was given."""
        upright = crop.preprocessed.upright
        boxes = [cell.box for cell in grid.table.cells if cell.box]
        judged = self._confidence.judge(Evidence.of(grid.doubts, texts))
        cells = (
            replace(
                cell,
                text=own.text,
                superscripts=own.superscripts,
                box=source_box,
                confidence=round(confidence, 4),
                doubts=(*crop.preprocessed.overprints_on(box), *own.doubts, *doubts),
            )
            for cell, box, source_box, own, (confidence, doubts) in zip(
                grid.table.cells, boxes, upright.source_boxes(boxes), texts, judged, strict=True
            )
        )
        words = [word for own in texts for word in own.words]
        word_boxes = upright.source_boxes([word.box for word in words])
        return Parsed(
            (replace(grid.table, cells=tuple(cells)),),
            words=tuple(
                replace(word, box=box) for word, box in zip(words, word_boxes, strict=True)
            ),
        )


def _with_texts(crop: _Prepared, phrases: list[list[ReadLine]]) -> Primitives:
    primitives = crop.preprocessed.primitives
    read = ([(word.text, box) for line in lines for word, box in line.words()] for lines in phrases)
    return replace(primitives, texts=word_texts(primitives, crop.phrases, read))


# The steps before the networks


@dataclass(frozen=True, slots=True)
class _Prepared:
    """An image after all the steps that need no network."""

    preprocessed: Preprocessed
    separators: Separators
    phrases: list[Phrase]
    lines: list[list[TextLine]]
    """The lines of each phrase. There is nearly always just one."""


def _prepare(image: Image) -> _Prepared | None:
    """Run the steps that need no network. Return None if the image is blank."""
    if min(image.size) < _MIN_SIDE_PX:
        return None
    preprocessed = preprocess(np.asarray(image.convert("RGB")))
    if not (separators := propose_separators(preprocessed.primitives)):
        return None
    phrases = find_phrases(preprocessed.primitives)
    boxes = phrase_boxes(preprocessed.primitives, phrases).tolist()
    lines = [cut_phrase(preprocessed, Box(*box)) for box in boxes]
    return _Prepared(preprocessed, separators, phrases, lines)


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
