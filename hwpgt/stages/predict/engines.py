"""A parser that answers batches of images: in this process, or in a runner's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

from PIL import Image

from hwpgt.dataset.runs.answers import Answer
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import Batch, SourceImage, pixel_digest
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.cards import PIECES_AT_ONCE, overlapped
from hwpgt.execution.isolation import isolate, isolate_batches, loading
from hwpgt.execution.pool import Job, Result, Runner, StagePool, is_worth_using
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.documents import parse_documents
from hwpgt.parsers.load import (
    ParserOptions,
    identify_parser,
    is_built_in,
    load_parser,
    takes_only_pdfs,
)
from hwpgt.parsers.pages import miss
from hwpgt.provenance import Identity, TrainingRecord

PIECE_IMAGES: dict[Track, int] = {"crops": 8, "pages": 1, "documents": 1}
"""A worker gives a built-in parser so many at once, however its batch was cut."""
# About what the default parser takes for one image.
_CPU_S: dict[Track, float] = {"crops": 0.07, "pages": 0.25, "documents": 2}
_CUT_BATCHES_PER_WORKER = 2

ParserSpec = str | Parser | Callable[[Image.Image], object]
AnyBatch = TypeVar("AnyBatch", bound=Batch)


class Engine(ABC):
    """A parser that is ready to answer. A fault in its set-up shows before any run is changed."""

    signature: str
    is_built_in: bool
    """Only a built-in parser's signature is sure to change with its weights."""
    trained_on: TrainingRecord
    takes_only_pdfs: bool = False

    @abstractmethod
    def answer(self, batches: Sequence[Batch], track: Track) -> Iterator[list[Answer]]: ...


def engine_for(spec: ParserSpec, options: ParserOptions, runner: Runner) -> Engine:
    """A user's plug-in may hold a whole GPU or a quota, so on this host it is never copied."""
    if isinstance(runner, StagePool):
        return (
            PoolEngine(spec, options, runner) if is_built_in(spec) else LocalEngine(spec, options)
        )
    return (
        RemoteEngine(spec, options, runner) if isinstance(spec, str) else LocalEngine(spec, options)
    )


class LocalEngine(Engine):
    """Runs the parser in this process."""

    def __init__(self, spec: ParserSpec, options: ParserOptions) -> None:
        self._parser = load_parser(spec, options)
        self.signature, self.trained_on = Identity.of(self._parser)
        self.is_built_in = is_built_in(spec)
        self.takes_only_pdfs = isinstance(spec, str) and takes_only_pdfs(spec)

    def answer(self, batches: Sequence[Batch], track: Track) -> Iterator[list[Answer]]:
        return (_answer_images(self._parser, track, batch.read()) for batch in batches)


class RemoteEngine(Engine):
    """Each of the runner's processes loads the parser once. This one never does."""

    def __init__(self, spec: str, options: ParserOptions, runner: Runner) -> None:
        self._spec, self._options, self._runner = spec, options, runner
        self.is_built_in, self.takes_only_pdfs = is_built_in(spec), takes_only_pdfs(spec)
        self.signature, self.trained_on = self._identify()

    def _identify(self) -> Identity:
        return self._load(1)

    def _load(self, n_workers: int) -> Identity:
        jobs = [(self._spec, self._options)] * n_workers
        return load_on(self._runner, _identity, jobs, f"the parser {self._spec}")

    def answer(self, batches: Sequence[Batch], track: Track) -> Iterator[list[Answer]]:
        work = partial(_answer_remotely, self._spec, self._options, self.signature, track)
        return map_images(self._runner, work, batches, _crashed)


class PoolEngine(RemoteEngine):
    """Runs a built-in parser on this host's cores, or in this process if there is little to do.

    If its weights file identifies the parser, it is loaded only once there is an image to answer.
    """

    _runner: StagePool

    @cached_property
    def _local(self) -> LocalEngine:
        return LocalEngine(self._spec, self._options)

    def _identify(self) -> Identity:
        return identify_parser(self._spec, self._options) or Identity.of(self._local)

    def answer(self, batches: Sequence[Batch], track: Track) -> Iterator[list[Answer]]:
        if not batches:
            return iter(())
        # The number of workers has no say in this, so it cannot change an answer's last digit.
        if not is_worth_using(self._runner, _CPU_S[track] * count_rows(batches)):
            _check_same(self._local.signature, self.signature)
            return self._local.answer(batches, track)
        jobs = with_fine_tail(batches, self._runner, self._options.device, PIECE_IMAGES[track])
        self._load(min(len(jobs), self._runner.size))
        return super().answer(jobs, track)


# Batches as a runner's jobs


def count_rows(batches: Sequence[Batch]) -> int:
    return sum(len(batch.rows) for batch in batches)


def with_fine_tail(
    batches: Sequence[AnyBatch], pool: StagePool, device: str, piece_size: int
) -> list[AnyBatch]:
    """Cut the last batches into pieces, so that the workers finish together."""
    # With one piece, a worker would have nothing to do while the card answers.
    may_feed_cards = device != "cpu" and pool.cards.may_exist()
    size = piece_size * (PIECES_AT_ONCE if may_feed_cards else 1)
    n_whole = max(len(batches) - _CUT_BATCHES_PER_WORKER * pool.size, 0)
    return [
        *batches[:n_whole],
        *(piece for last in batches[n_whole:] for piece in _cut(last, size)),
    ]


def load_on(
    runner: Runner, load: Callable[[Job], Result], jobs: Sequence[Job], what: str
) -> Result:
    """Have a worker load a model for each job, and return what the last says of it.

    Without this, workers that cannot start would make every image a miss.
    """
    for loaded in runner.map(load, jobs):
        if isinstance(loaded, DocumentError):
            raise HwpgtError(f"Cannot load {what} on a worker: {loaded.message}.")
        described = loaded
    return described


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
        partial(_cut, size=1),
        lambda single, error: crashed(single, cast(DocumentError, error).message),
    )


def _cut(batch: AnyBatch, size: int) -> list[AnyBatch]:
    starts = range(0, len(batch.rows), size)
    return [cast(Any, batch)._replace(rows=batch.rows[start : start + size]) for start in starts]


def _crashed(single: Batch, reason: str) -> Answer:
    [image] = single.read()
    return Answer(image.id, image.digest, miss(reason), image.pixel_digest())


# The work on one batch, in whichever process is given it

_loaded = cache(load_parser)


def _identity(asked: tuple[str, ParserOptions]) -> Identity:
    return Identity.of(_loaded(*asked))


def _answer_remotely(
    spec: str, options: ParserOptions, signature: str, track: Track, batch: Batch
) -> list[Answer]:
    with loading(f"the parser {spec}"):
        parser = _loaded(spec, options)
    _check_same(parser.signature, signature)
    answer, images = partial(_answer_images, parser, track), batch.read()
    return overlapped(answer, images, PIECE_IMAGES[track]) if is_built_in(spec) else answer(images)


def _check_same(loaded: str, expected: str) -> None:
    if loaded != expected:
        raise HwpgtError(
            f"The workers' parsers differ: one is {expected} and another {loaded}. "
            "Give them all the same code and weights."
        )


def _parse_pdfs(parser: Parser, pdfs: Sequence[SourceImage]) -> list[Parsed]:
    """The parser gets copies, with no name and no neighbour to give the answer away."""
    with TemporaryDirectory(prefix="hwpgt-") as folder:
        paths = [Path(folder, f"{index}.pdf") for index in range(len(pdfs))]
        for path, pdf in zip(paths, pdfs, strict=True):
            path.write_bytes(pdf.data)
        return isolate(partial(parse_documents, parser), paths, miss)


def _answer_images(parser: Parser, track: Track, images: Sequence[SourceImage]) -> list[Answer]:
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
