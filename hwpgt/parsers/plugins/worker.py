"""The process in which a Python plug-in runs. `isolated.py` starts it and talks to it."""

import inspect
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed
from hwpgt.parsers.pages import CropParser, answer_or_miss, describe
from hwpgt.parsers.plugins.answers import require_boxes, understand
from hwpgt.parsers.plugins.function import as_function, is_parser, source_version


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
