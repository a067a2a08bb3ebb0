"""Python plug-ins: a function of one image or PDF, a class of such functions, or a whole Parser.

One that is given as an object runs in this process. One that is named, as `package.module:name` or
`file.py:name`, runs in a worker process, where a crash or a hang costs one image.
"""

import hashlib
import inspect
import sys
import traceback
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any, TypeGuard

from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.execution.isolation import describe, isolate
from hwpgt.execution.pool import NO_LIMITS, Job, Result, TimeLimitError, Worker, WorkerLostError
from hwpgt.execution.processes import describe_timeout
from hwpgt.formats.answers import Subject
from hwpgt.parsers.base import Parsed, Parser, ParserOptions, PdfParser
from hwpgt.parsers.documents import from_pixels, time_limit_s
from hwpgt.parsers.pages import answer_or_miss, miss
from hwpgt.parsers.plugins import Plugin, bare_pixels
from hwpgt.parsers.plugins.answers import understand

LOAD_TIMEOUT_S = 1800.0
"""This is long because loading may download a model."""
_EXIT_GRACE_S = 2.0
_STDERR = 2


# In this process


def _is_parser(target: object) -> TypeGuard[Parser]:
    return all(hasattr(target, name) for name in ("signature", "parse_crops", "parse_pages"))


def adapt(target: object, options: ParserOptions) -> Parser:
    """Make a Parser of a function, a class or a Parser."""
    if inspect.isclass(target):
        target = target()
    if _is_parser(target):
        return target
    function = _as_function(target)

    named = function if hasattr(function, "__qualname__") else type(function)
    name = f"{named.__module__}:{named.__qualname__}{_source_version(named.__module__)}"
    return Plugin(name, partial(_answer, function), options, partial(_answer_pdfs, function))


def _answer(
    function: Callable[[Image], object], images: Sequence[Image], is_whole: bool
) -> list[Parsed]:
    def parse(image: Image) -> Parsed:
        return understand(function(image), Subject(image.size, is_whole))

    return [answer_or_miss(parse, image) for image in images]


def _answer_pdfs(function: Callable[[Path], object], pdfs: Sequence[Path]) -> list[Parsed]:
    def parse(one: Sequence[Path]) -> list[Parsed]:
        return [understand(function(*one), Subject(is_whole=True))]

    return [answer for pdf in pdfs for answer in isolate(parse, [pdf], miss)]


def _as_function(target: object) -> Callable[[Any], object]:
    if not callable(target):
        raise HwpgtError(
            f"A parser is a function of one image, and this is of type {type(target).__name__}."
        )
    try:
        inspect.signature(target).bind("image")
    except TypeError as error:
        raise HwpgtError(f"A parser must take one argument, the image: {error}.") from error
    except ValueError:
        pass  # Compiled functions may not tell their arguments.
    return target


def _source_version(module_name: str) -> str:
    """Hash a module's source, so that answers from before an edit are not reused."""
    path = Path(getattr(sys.modules.get(module_name), "__file__", None) or "")
    return f"@{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}" if path.is_file() else ""


# In a worker process: the caller's side


@dataclass(frozen=True)
class _Loaded:
    name: str
    finds_tables: bool
    reads_pdfs: bool


class IsolatedParser:
    """Runs the plug-in that `spec` names in a worker, and starts another when that one is lost."""

    def __init__(self, spec: str, options: ParserOptions) -> None:
        self._spec = spec
        self._options = options
        self._loaded = self._start()

    @property
    def signature(self) -> str:
        return self._loaded.name if self._loaded.finds_tables else self._plugin().signature

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return self._answer(images, False)

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        if self._loaded.finds_tables:
            return self._answer(images, True)
        return self._plugin().parse_pages(images)

    def parse_documents(self, pdfs: Sequence[Path]) -> list[Parsed]:
        if not self._loaded.reads_pdfs:
            return [from_pixels(self, pdf) for pdf in pdfs]
        limits_s = (time_limit_s(pdf, self._options.timeout_s) for pdf in pdfs)
        return list(map(partial(self._parse, _parse_hosted_pdf), pdfs, limits_s))

    def _plugin(self) -> Plugin:
        return Plugin(self._loaded.name, self._answer, self._options)

    def _answer(self, images: Sequence[Image], is_page: bool) -> list[Parsed]:
        work = partial(_parse_hosted, is_page)
        return [self._parse(work, bare_pixels(image), self._options.timeout_s) for image in images]

    def _start(self) -> _Loaded:
        self._worker = Worker(sys.path, stdout=_STDERR)
        self._stop = weakref.finalize(self, self._worker.end, _EXIT_GRACE_S)
        try:
            return self._call(_host, self._spec, LOAD_TIMEOUT_S)
        except WorkerLostError as error:
            loss = _describe_loss(error, LOAD_TIMEOUT_S)
            raise HwpgtError(f"Cannot load the parser {self._spec}: {loss}.") from None

    def _parse(self, work: Callable[[Job], Parsed], job: Job, timeout_s: float) -> Parsed:
        if self._worker.has_ended:
            self._stop()
            self._start()
        try:
            return self._call(work, job, timeout_s)
        except WorkerLostError as error:
            return Parsed(error=_describe_loss(error, timeout_s))

    def _call(self, work: Callable[[Job], Result], job: Job, timeout_s: float) -> Result:
        limits = replace(NO_LIMITS, seconds=timeout_s)
        reply = self._worker.call(partial(_result_or_fault, work), job, limits)
        if isinstance(reply, HwpgtError):
            self._stop()
            raise reply
        return reply


def _describe_loss(error: WorkerLostError, timeout_s: float) -> str:
    if isinstance(error, TimeLimitError):
        return describe_timeout(timeout_s)
    return f"the parser's process {error}"


# In a worker process: the worker's side

_Methods = dict[str, Callable[[Sequence[Any]], list[Parsed]]]
_hosted: _Methods = {}
"""How this process's one plug-in parses "crops", "pages" and perhaps "documents"."""


def _result_or_fault(work: Callable[[Job], Result], job: Job) -> Result | HwpgtError:
    try:
        return work(job)
    except HwpgtError as error:
        # The caller could not unpickle a subclass that the plug-in defines.
        return HwpgtError(str(error))


def _host(spec: str) -> _Loaded:
    name, finds_tables, methods = _load(spec)
    _hosted.update(methods)
    return _Loaded(name, finds_tables, "documents" in methods)


def _parse_hosted_pdf(pdf: Path) -> Parsed:
    [answer] = _answer_pdfs(lambda path: _hosted["documents"]([path])[0], [pdf])
    return answer


def _parse_hosted(is_page: bool, image: Image) -> Parsed:
    def parse(image: Image) -> Parsed:
        [answer] = _hosted["pages" if is_page else "crops"]([image])
        return understand(answer, Subject(image.size, is_page))

    return answer_or_miss(parse, image)


def _load(spec: str) -> tuple[str, bool, _Methods]:
    """Return its name, whether it finds the tables on a page itself, and its methods."""
    location, _, name = spec.rpartition(":")
    module_name = _importable_name(location)
    try:
        target: object = reduce(getattr, name.split("."), import_module(module_name))
        if inspect.isclass(target):
            target = target()
    except (Exception, SystemExit) as error:
        # The place is worth showing only if it is in the plug-in's own code.
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if "importlib" not in frame.filename]
        place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        raise HwpgtError(f"Cannot load the parser {spec}: {describe(error)}{place}") from error
    if _is_parser(target):
        methods: _Methods = {"crops": target.parse_crops, "pages": target.parse_pages}
        if isinstance(target, PdfParser):
            methods["documents"] = target.parse_documents
        return str(target.signature), True, methods
    function = _as_function(target)
    methods = {
        "crops": partial(_answer, function, is_whole=False),
        "pages": partial(_answer, function, is_whole=True),
        "documents": partial(_answer_pdfs, function),
    }
    return f"{module_name}:{name}{_source_version(module_name)}", False, methods


def _importable_name(location: str) -> str:
    if not location.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return location
    path = Path(location).expanduser().resolve()
    if not path.is_file():
        raise HwpgtError(f"Cannot load the parser: there is no file {location}.")
    sys.path.insert(0, str(path.parent))
    return path.stem
