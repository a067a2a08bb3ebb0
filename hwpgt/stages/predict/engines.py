"""A loaded parser that answers batches of images: in this process, or in a runner's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import cast

from PIL import Image

from hwpgt.dataset.runs.answers import Answer
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import ImageBatch, pixel_digest
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.isolation import isolate, isolate_batches
from hwpgt.execution.pool import Result, Runner
from hwpgt.parsers.base import Parser
from hwpgt.parsers.load import BUILT_IN, ParserOptions, load_parser
from hwpgt.parsers.pages import miss
from hwpgt.provenance import TrainingRecord, record_of

ParserSpec = str | Parser | Callable[[Image.Image], object]


class Engine(ABC):
    """A loaded parser. Making one loads it, so a fault in its set-up shows at once."""

    signature: str
    is_built_in: bool
    """Only a built-in parser's signature is sure to change with its weights."""
    trained_on: TrainingRecord

    @abstractmethod
    def answer(self, batches: Sequence[ImageBatch], track: Track) -> Iterator[list[Answer]]: ...


class LocalEngine(Engine):
    """Runs the parser in this process."""

    def __init__(self, spec: ParserSpec, options: ParserOptions) -> None:
        self._parser = load_parser(spec, options)
        self.signature, self.trained_on = self._parser.signature, record_of(self._parser)
        self.is_built_in = isinstance(spec, str) and spec in BUILT_IN

    def answer(self, batches: Sequence[ImageBatch], track: Track) -> Iterator[list[Answer]]:
        return (_answer_batch(self._parser, track, batch) for batch in batches)


class RemoteEngine(Engine):
    """Each of the runner's processes loads the parser once. This one never does."""

    def __init__(self, spec: str, options: ParserOptions, runner: Runner) -> None:
        [loaded] = runner.map(_identity, [(spec, options)])
        if isinstance(loaded, DocumentError):
            raise HwpgtError(f"Cannot load the parser {spec} on a worker: {loaded.message}.")
        self.signature, self.trained_on = loaded
        self._work = partial(_answer_remotely, spec, options, self.signature)
        self._runner = runner
        self.is_built_in = spec in BUILT_IN

    def answer(self, batches: Sequence[ImageBatch], track: Track) -> Iterator[list[Answer]]:
        work = partial(self._work, track)
        return map_images(self._runner, work, batches, _crashed)


def map_images(
    runner: Runner,
    work: Callable[[ImageBatch], list[Result]],
    batches: Sequence[ImageBatch],
    crashed: Callable[[ImageBatch, str], Result],
) -> Iterator[list[Result]]:
    """Yield each batch's results. `crashed` answers for an image that kills its process."""
    return isolate_batches(
        partial(runner.map, work),
        batches,
        lambda batch: [batch._replace(rows=[row]) for row in batch.rows],
        lambda single, error: crashed(single, cast(DocumentError, error).message),
    )


def _crashed(single: ImageBatch, reason: str) -> Answer:
    [image] = single.read()
    return Answer(image.id, image.digest, miss(reason), pixel_digest(image.pixels()))


_loaded = cache(load_parser)


def _identity(asked: tuple[str, ParserOptions]) -> tuple[str, TrainingRecord]:
    parser = _loaded(*asked)
    return parser.signature, record_of(parser)


def _answer_remotely(
    spec: str, options: ParserOptions, signature: str, track: Track, batch: ImageBatch
) -> list[Answer]:
    parser = _loaded(spec, options)
    if parser.signature != signature:
        raise HwpgtError(
            f"The workers' parsers differ: one is {signature} and another {parser.signature}. "
            "Give them all the same code and weights."
        )
    return _answer_batch(parser, track, batch)


def _answer_batch(parser: Parser, track: Track, batch: ImageBatch) -> list[Answer]:
    images = batch.read()
    pixels = [image.pixels() for image in images]
    # Hashed first, since a parser may draw on its images.
    digests = [*map(pixel_digest, pixels)]
    results = isolate(parser.parse_crops if track == "crops" else parser.parse_pages, pixels, miss)
    if len(results) != len(images):
        raise HwpgtError(f"The parser gave {len(results)} answers for {len(images)} images.")
    return [
        Answer(image.id, image.digest, parsed, digest)
        for image, parsed, digest in zip(images, results, digests, strict=True)
    ]
