"""A loaded parser that answers batches of images: in this process, or in a runner's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from PIL import Image

from hwpgt.dataset.runs.answers import Answer
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import ImageBatch, pixel_digest
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.isolation import stop_on_set_up_fault
from hwpgt.execution.pool import Runner
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.load import BUILT_IN, ParserOptions, load_parser
from hwpgt.parsers.pages import describe
from hwpgt.provenance import TrainingRecord, record_of

ParserSpec = str | Parser | Callable[[Image.Image], object]


class Engine(ABC):
    """Making one loads the parser, so a fault in its set-up shows at once."""

    signature: str
    is_built_in: bool
    """Only then is the signature sure to change with the weights."""
    trained_on: TrainingRecord

    @abstractmethod
    def answer(self, batches: Sequence[ImageBatch], track: Track) -> Iterator[list[Answer]]: ...


class LocalEngine(Engine):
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
        for batch, answers in zip(batches, self._runner.map(work, batches), strict=True):
            if isinstance(answers, DocumentError):
                yield list(self._answer_singly(work, batch))
            else:
                yield answers

    def _answer_singly(
        self, work: Callable[[ImageBatch], list[Answer]], batch: ImageBatch
    ) -> Iterator[Answer]:
        """If the parser kills its process, only the image that caused it is a miss."""
        singles = [batch._replace(rows=[row]) for row in batch.rows]
        for single, answers in zip(singles, self._runner.map(work, singles), strict=True):
            if isinstance(answers, DocumentError):
                miss = Parsed(error=answers.message)
                [image] = single.read()
                yield Answer(image.id, image.digest, miss, pixel_digest(image.pixels()))
            else:
                yield from answers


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
    # Before a parser can draw on them.
    digests = [*map(pixel_digest, pixels)]
    results = _answer_each(parser.parse_crops if track == "crops" else parser.parse_pages, pixels)
    return [
        Answer(image.id, image.digest, parsed, digest)
        for image, parsed, digest in zip(images, results, digests, strict=True)
    ]


def _answer_each(
    parse: Callable[[Sequence[Image.Image]], list[Parsed]], batch: Sequence[Image.Image]
) -> list[Parsed]:
    """If a parser lets a crash escape, only the image that caused it is a miss."""
    try:
        results = parse(batch)
    except HwpgtError:
        raise
    except Exception as error:
        if len(batch) == 1:
            stop_on_set_up_fault(error)
            return [Parsed(error=describe(error))]
        return [result for image in batch for result in _answer_each(parse, [image])]
    if len(results) != len(batch):
        raise HwpgtError(f"The parser gave {len(results)} answers for {len(batch)} images.")
    return results
