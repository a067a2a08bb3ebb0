"""A loaded parser that answers batches of images: in this process, or in a runner's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

from PIL import Image

from hwpgt.dataset.runs.answers import Answer
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import Batch, SourceImage, pixel_digest
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.isolation import isolate, isolate_batches
from hwpgt.execution.pool import Result, Runner
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.documents import parse_documents
from hwpgt.parsers.load import BUILT_IN, ParserOptions, load_parser, takes_only_pdfs
from hwpgt.parsers.pages import miss
from hwpgt.provenance import TrainingRecord, record_of

ParserSpec = str | Parser | Callable[[Image.Image], object]
AnyBatch = TypeVar("AnyBatch", bound=Batch)


class Engine(ABC):
    """A loaded parser. Making one loads it, so a fault in its set-up shows at once."""

    signature: str
    is_built_in: bool
    """Only a built-in parser's signature is sure to change with its weights."""
    trained_on: TrainingRecord
    takes_only_pdfs: bool = False

    @abstractmethod
    def answer(self, batches: Sequence[Batch], track: Track) -> Iterator[list[Answer]]: ...


class LocalEngine(Engine):
    """Runs the parser in this process."""

    def __init__(self, spec: ParserSpec, options: ParserOptions) -> None:
        self._parser = load_parser(spec, options)
        self.signature, self.trained_on = self._parser.signature, record_of(self._parser)
        self.is_built_in = isinstance(spec, str) and spec in BUILT_IN
        self.takes_only_pdfs = isinstance(spec, str) and takes_only_pdfs(spec)

    def answer(self, batches: Sequence[Batch], track: Track) -> Iterator[list[Answer]]:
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
        self.is_built_in, self.takes_only_pdfs = spec in BUILT_IN, takes_only_pdfs(spec)

    def answer(self, batches: Sequence[Batch], track: Track) -> Iterator[list[Answer]]:
        work = partial(self._work, track)
        return map_images(self._runner, work, batches, _crashed)


def map_images(
    runner: Runner,
    work: Callable[[AnyBatch], list[Result]],
    batches: Sequence[AnyBatch],
    crashed: Callable[[AnyBatch, str], Result],
) -> Iterator[list[Result]]:
    """Yield each batch's results. `crashed` answers for an image that kills its process."""
    return isolate_batches(
        partial(runner.map, work),
        batches,
        _singles,
        lambda single, error: crashed(single, cast(DocumentError, error).message),
    )


def _singles(batch: AnyBatch) -> list[AnyBatch]:
    return [cast(Any, batch)._replace(rows=[row]) for row in batch.rows]


def _crashed(single: Batch, reason: str) -> Answer:
    [image] = single.read()
    return Answer(image.id, image.digest, miss(reason), image.pixel_digest())


_loaded = cache(load_parser)


def _identity(asked: tuple[str, ParserOptions]) -> tuple[str, TrainingRecord]:
    parser = _loaded(*asked)
    return parser.signature, record_of(parser)


def _answer_remotely(
    spec: str, options: ParserOptions, signature: str, track: Track, batch: Batch
) -> list[Answer]:
    parser = _loaded(spec, options)
    if parser.signature != signature:
        raise HwpgtError(
            f"The workers' parsers differ: one is {signature} and another {parser.signature}. "
            "Give them all the same code and weights."
        )
    return _answer_batch(parser, track, batch)


def _parse_pdfs(parser: Parser, pdfs: Sequence[SourceImage]) -> list[Parsed]:
    """The parser gets copies, with no name and no neighbour to give the answer away."""
    with TemporaryDirectory(prefix="hwpgt-") as folder:
        paths = [Path(folder, f"{index}.pdf") for index in range(len(pdfs))]
        for path, pdf in zip(paths, pdfs, strict=True):
            path.write_bytes(pdf.data)
        return isolate(partial(parse_documents, parser), paths, miss)


def _answer_batch(parser: Parser, track: Track, batch: Batch) -> list[Answer]:
    images = batch.read()
    digests: list[str | None] = [None] * len(images)
    if track == "documents":
        results = _parse_pdfs(parser, images)
    else:
        pixels = [image.pixels() for image in images]
        # Hashed first, since a parser may draw on its images.
        digests = [*map(pixel_digest, pixels)]
        parse = parser.parse_crops if track == "crops" else parser.parse_pages
        results = isolate(parse, pixels, miss)
    if len(results) != len(images):
        raise HwpgtError(f"The parser gave {len(results)} answers for {len(images)} images.")
    return [
        Answer(image.id, image.digest, parsed, digest)
        for image, parsed, digest in zip(images, results, digests, strict=True)
    ]
