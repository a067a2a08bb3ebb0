"""Python objects as parsers: a function of one image, a class of such, or a whole Parser."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeGuard

from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.options import ParserOptions
from hwpgt.parsers.pages import answer_or_miss
from hwpgt.parsers.plugins.answers import understand
from hwpgt.parsers.plugins.plugin import Plugin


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
