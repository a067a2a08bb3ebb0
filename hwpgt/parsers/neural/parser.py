"""The `hwpgt` parser.

A table's image is preprocessed, gets its separator candidates, and has its words read. The split
and merge networks then choose its grid, and each cell's lines are recognised. On a page, the find
network first detects the tables, and each is then parsed as a crop.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from PIL.Image import Image

from hwpgt.execution.card_process import Work
from hwpgt.execution.cards import Networks, is_cpu, place
from hwpgt.execution.devices import choose_device
from hwpgt.execution.host import usable_cores
from hwpgt.execution.isolation import describe, isolate
from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.neural import onnx_scorers
from hwpgt.parsers.neural.cell_texts import CellText, ReadLine, TextReader
from hwpgt.parsers.neural.confidence import Evidence
from hwpgt.parsers.neural.grid import Grid, infer_grids
from hwpgt.parsers.neural.orientation import SecondLook, glimpse, parse_pages_any_way_up
from hwpgt.parsers.neural.pages import confirmed, find_tables
from hwpgt.parsers.neural.phrases import Phrase, find_runs, phrase_boxes, word_texts
from hwpgt.parsers.neural.preprocess import Preprocessed, Primitives, preprocess_image
from hwpgt.parsers.neural.recogniser import Recogniser
from hwpgt.parsers.neural.scorers import ModelFacts, Scorers
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.parsers.neural.text_lines import TextLine, cut_run
from hwpgt.parsers.neural.weights_file import WEIGHTS_FILE, signature
from hwpgt.parsers.pages import miss
from hwpgt.table import Box, Parsed, Table

_MIN_SIDE_PX = 5
_IMAGES_AT_ONCE = {"cpu": 8, "cuda": 64}


# The parser


def create(options: ParserOptions) -> NeuralParser:
    return parser_of(place(load_networks, options.weights, options.device))


def parser_of(networks: Networks[tuple[ModelFacts, str]]) -> NeuralParser:
    digest, (facts, device_type), steps = networks
    scorers = Scorers(**{name: _Scorer(step) for name, step in steps.items()})
    return NeuralParser(scorers, facts, digest, device_type, _n_threads())


@dataclass(frozen=True, slots=True)
class _Scorer:
    step: Work

    def predict(self, items: Sequence[Any]) -> list[Any]:
        return self.step(items)


def load_networks(weights: str | None, device: str) -> Networks[tuple[ModelFacts, str]]:
    """Return the networks with their facts, and the type of device that they are on."""

    def networks(
        scorers: Scorers, facts: ModelFacts, digest: str, device_type: str
    ) -> Networks[tuple[ModelFacts, str]]:
        steps = {name: scorer.predict for name, scorer in scorers._asdict().items()}
        return Networks(digest, (facts, device_type), steps)

    if is_cpu(device):
        with WEIGHTS_FILE.opened(weights) as stored:
            if onnx_scorers.can_run(stored):
                return networks(*onnx_scorers.load(stored, _n_threads()), stored.digest, "cpu")
    from hwpgt.parsers.neural.model import load_model

    chosen = choose_device(device)
    model, digest = load_model(weights)
    return networks(model.placed_on(chosen).scorers(), model.facts(), digest, chosen.type)


def _n_threads() -> int:
    """Go by the setting that torch goes by, which is 1 in a pool's worker."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(wanted), 1) if wanted.isdecimal() else usable_cores()


class NeuralParser:
    def __init__(
        self,
        scorers: Scorers,
        facts: ModelFacts,
        digest: str,
        device_type: str = "cpu",
        n_threads: int = 1,
    ) -> None:
        self.signature = signature(digest)
        self.trained_on, self._confidence = facts.trained_on, facts.confidence
        self._device_type, self._n_threads = device_type, n_threads
        self._recogniser = Recogniser(scorers.reader, facts.alphabet, facts.log_bigram_counts)
        self._split, self._merge, self._find = scorers.split, scorers.merge, scorers.find

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        size = _IMAGES_AT_ONCE[self._device_type]
        groups = [images[start : start + size] for start in range(0, len(images), size)]
        answers = []
        for group in _prepare_ahead(groups, self._n_threads):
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
        return find_tables(preprocess_image(page), self._find).tables

    def evidence(self, image: Image) -> tuple[Table, Evidence] | None:
        """Parse an upright crop, and also return what its cells' confidences go by."""
        if not (crop := _prepare(image)):
            return None
        ((grid, texts),) = self._read([crop], TextReader(self._recogniser))
        return self._answer(crop, grid, texts).tables[0], Evidence.of(grid.doubts, texts)

    def _parse(self, crops: Sequence[_Prepared]) -> list[Parsed]:
        reader, recognise = TextReader(self._recogniser), self._recogniser.recognise
        looks = [SecondLook(c.image, c.preprocessed, self._parse_upright, recognise) for c in crops]
        glimpses = reader.read_lines([glimpse(chain(*crop.lines)) for crop in crops])
        turned = [
            look.plain_answer([word for line in lines for word in line.reading.words])
            for look, lines in zip(looks, glimpses, strict=True)
        ]
        rest = [crop for crop, answer in zip(crops, turned, strict=True) if not answer]
        given = iter(self._answers(rest, reader))
        return [
            answer or look.better_answer(next(given))
            for look, answer in zip(looks, turned, strict=True)
        ]

    def _parse_upright(self, image: Image) -> Parsed:
        crop = _prepare(image)
        return self._answers([crop], TextReader(self._recogniser))[0] if crop else Parsed()

    def _answers(self, crops: Sequence[_Prepared], reader: TextReader) -> list[Parsed]:
        read = self._read(crops, reader)
        return [self._answer(crop, *own) for crop, own in zip(crops, read, strict=True)]

    def _read(
        self, crops: Sequence[_Prepared], reader: TextReader
    ) -> list[tuple[Grid, list[CellText]]]:
        runs = iter(reader.read_lines([lines for crop in crops for lines in crop.lines]))
        tables = []
        for crop in crops:
            primitives = _with_texts(crop, list(islice(runs, len(crop.lines))))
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


def _with_texts(crop: _Prepared, runs: list[list[ReadLine]]) -> Primitives:
    primitives = crop.preprocessed.primitives
    read = ([(word.text, box) for line in lines for word, box in line.words()] for lines in runs)
    return replace(primitives, texts=word_texts(primitives, crop.runs, read))


# The steps before the networks


@dataclass(frozen=True, slots=True)
class _Prepared:
    """An image after all the steps that need no network."""

    image: Image
    preprocessed: Preprocessed
    separators: Separators
    runs: list[Phrase]
    lines: list[list[TextLine]]
    """The lines of each run of words. There is nearly always just one."""


def _prepare(image: Image) -> _Prepared | None:
    """Run the steps that need no network. Return None if the image is blank."""
    if min(image.size) < _MIN_SIDE_PX:
        return None
    preprocessed = preprocess_image(image)
    if not (separators := propose_separators(preprocessed.primitives)):
        return None
    runs = find_runs(preprocessed.primitives)
    boxes = phrase_boxes(preprocessed.primitives, runs).tolist()
    lines = [cut_run(preprocessed, Box(*box)) for box in boxes]
    return _Prepared(image, preprocessed, separators, runs, lines)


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
