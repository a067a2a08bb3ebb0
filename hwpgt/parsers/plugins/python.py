"""A Python plug-in in a process of its own, where a crash or a hang costs one image."""

import hashlib
import inspect
import os
import sys
import traceback
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, TypeGuard

from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.execution.processes import Child, describe_exit, describe_timeout
from hwpgt.parsers.base import Parsed, Parser, ParserOptions
from hwpgt.parsers.pages import CropParser, answer_or_miss, describe
from hwpgt.parsers.plugins.answers import require_boxes, understand
from hwpgt.parsers.plugins.plugin import Plugin, bare_pixels

# MERGED parsers.plugins.function
# Python objects as parsers: a function of one image, a class of such, or a whole Parser.


def is_parser(target: object) -> TypeGuard[Parser]:
    return all(hasattr(target, name) for name in ("signature", "parse_crops", "parse_pages"))


def adapt(target: object, options: ParserOptions) -> Parser:
    if inspect.isclass(target):
        target = target()
    if is_parser(target):
        return target
    function = as_function(target)

    def answer(images: Sequence[Image]) -> list[Parsed]:
        return [answer_or_miss(lambda image: understand(function(image)), i) for i in images]

    named = function if hasattr(function, "__qualname__") else type(function)
    name = f"{named.__module__}:{named.__qualname__}{source_version(named.__module__)}"
    return Plugin(name, answer, options)


def as_function(target: object) -> Callable[[Image], object]:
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


def source_version(module_name: str) -> str:
    """Changes when the module is edited, so that old answers are not taken for new ones."""
    path = Path(getattr(sys.modules.get(module_name), "__file__", None) or "")
    return f"@{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}" if path.is_file() else ""


# MERGED parsers.plugins.worker
# The process in which a Python plug-in runs. `isolated.py` starts it and talks to it.


@dataclass(frozen=True)
class Loaded:
    name: str
    finds_tables: bool


def serve(descriptor: int) -> None:
    # A program that the plug-in starts would otherwise hide this process's death.
    os.set_inheritable(descriptor, False)
    with Connection(descriptor) as parent, suppress(EOFError, ConnectionError):
        try:
            loaded, parse_crops, parse_pages = _load(parent.recv())
            parent.send(loaded)
            while True:
                is_page, image = parent.recv()
                parse = partial(_parse_one, parse_pages if is_page else parse_crops)
                parsed = answer_or_miss(parse, image)
                parent.send(require_boxes(parsed) if is_page else parsed)
        except HwpgtError as error:
            parent.send(HwpgtError(str(error)))


def _parse_one(parse: CropParser, image: Image) -> Parsed:
    [answer] = parse([image])
    return understand(answer)


def _load(spec: str) -> tuple[Loaded, CropParser, CropParser]:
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
    if is_parser(target):
        return Loaded(str(target.signature), True), target.parse_crops, target.parse_pages
    function = as_function(target)

    def answer(images: Sequence[Image]) -> list[Parsed]:
        return [understand(function(image)) for image in images]

    return Loaded(f"{module_name}:{name}{source_version(module_name)}", False), answer, answer


def _importable_name(location: str) -> str:
    if not location.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return location
    path = Path(location).expanduser().resolve()
    if not path.is_file():
        raise HwpgtError(f"Cannot load the parser: there is no file {location}.")
    sys.path.insert(0, str(path.parent))
    return path.stem


# MERGED parsers.plugins.isolated
# A Python plug-in in a process of its own, where a crash or a hang costs one image.


LOAD_TIMEOUT_S = 1800.0
"""Loading may download a model."""
EXIT_GRACE_S = 2.0
STDERR = 2


class _WorkerLostError(Exception):
    pass


class _Worker:
    """Not multiprocessing's Process, which runs the caller's script again and cannot nest."""

    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        program = (
            f"import sys; sys.path[:] = {[*map(str, sys.path)]!r}\n"
            f"from hwpgt.parsers.plugins.worker import serve; serve({theirs.fileno()})"
        )
        with theirs:
            self._process = Child(
                [sys.executable, "-u", "-c", program], stdout=STDERR, pass_fds=[theirs.fileno()]
            )
        self.stop = weakref.finalize(self, _stop, self._connection, self._process)

    def ask(self, request: object, timeout_s: float) -> Any:
        try:
            self._connection.send(request)
            if not self._connection.poll(timeout_s):
                self._process.end()
                self.stop()
                raise _WorkerLostError(describe_timeout(timeout_s))
            reply = self._connection.recv()
        except (EOFError, ConnectionError):
            self.stop()
            ending = describe_exit(self._process.returncode)
            raise _WorkerLostError(f"the parser's process {ending}") from None
        if isinstance(reply, HwpgtError):
            self.stop()
            raise reply
        return reply


def _stop(connection: "Connection[Any, Any]", process: Child) -> None:
    connection.close()
    process.end(EXIT_GRACE_S)


class IsolatedParser:
    """`spec` is `package.module:name` or `file.py:name`."""

    def __init__(self, spec: str, options: ParserOptions) -> None:
        self._spec = spec
        self._timeout_s = options.timeout_s
        self._options = options
        self._loaded = self._start()

    @property
    def signature(self) -> str:
        return self._loaded.name if self._loaded.finds_tables else self._plugin().signature

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        return [self._parse(image, is_page=False) for image in images]

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        if self._loaded.finds_tables:
            return [self._parse(image, is_page=True) for image in images]
        return self._plugin().parse_pages(images)

    def _plugin(self) -> Plugin:
        return Plugin(self._loaded.name, self.parse_crops, self._options)

    def _start(self) -> Loaded:
        self._worker = _Worker()
        try:
            loaded: Loaded = self._worker.ask(self._spec, LOAD_TIMEOUT_S)
        except _WorkerLostError as error:
            raise HwpgtError(f"Cannot load the parser {self._spec}: {error}.") from None
        return loaded

    def _parse(self, image: Image, is_page: bool) -> Parsed:
        if not self._worker.stop.alive:
            self._start()
        try:
            parsed: Parsed = self._worker.ask((is_page, bare_pixels(image)), self._timeout_s)
        except _WorkerLostError as error:
            return Parsed(error=str(error))
        return parsed
