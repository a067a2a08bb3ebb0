"""A Python plug-in in a process of its own, where a crash or a hang costs one image."""

import sys
import weakref
from collections.abc import Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Any

from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed
from hwpgt.parsers.options import ParserOptions
from hwpgt.parsers.plugins.plugin import Plugin, bare_pixels
from hwpgt.parsers.plugins.worker import Loaded
from hwpgt.processes import Child, describe_exit, describe_timeout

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
