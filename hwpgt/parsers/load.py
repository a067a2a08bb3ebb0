"""Loading the parser that a user names with `--parser`. Nothing heavy is imported until then."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, TypeGuard

from hwpgt.errors import HwpgtError
from hwpgt.execution.cards import check_device
from hwpgt.extras import require
from hwpgt.parsers.base import ParserOptions

if TYPE_CHECKING:
    from PIL.Image import Image

    from hwpgt.parsers.base import Parser
    from hwpgt.provenance import Identity

__all__ = ["DEFAULT_OPTIONS", "DEFAULT_PARSER", "ParserOptions", "load_parser"]

DEFAULT_PARSER = "hwpgt"
DEFAULT_OPTIONS = ParserOptions()
ENTRY_POINT_GROUP = "hwpgt.parsers"

# Each module has `create(options) -> Parser`.
BUILT_IN = {
    "hwpgt": "hwpgt.parsers.neural.parser",
    "tatr": "hwpgt.parsers.tatr",
    "bros": "hwpgt.parsers.bros",
    "img2table": "hwpgt.parsers.plugins.img2table_peer",
    "pymupdf": "hwpgt.parsers.plugins.pymupdf_peer",
}
# These are known by their weights files. Each module has `identify(options) -> Identity`.
_IDENTIFIED = {"hwpgt": "hwpgt.parsers.neural.weights_file", "bros": "hwpgt.parsers.bros"}
# For `PREFIX:ARGUMENT`. Each module has `create(argument, options) -> Parser`.
PREFIXES = {
    "cmd": "hwpgt.parsers.plugins.command",
    "openai": "hwpgt.parsers.plugins.endpoint",
}


def load_parser(
    spec: str | Parser | Callable[[Image], object], options: ParserOptions = DEFAULT_OPTIONS
) -> Parser:
    """Load the parser that `spec` names. A fault in its set-up is an HwpgtError.

    A function or Parser given as an object runs in this process, so it has no time limit.
    """
    if is_built_in(spec):
        parser: Parser = import_module(BUILT_IN[spec]).create(options)
        return parser
    from hwpgt.parsers.plugins.python import IsolatedParser, adapt

    if not isinstance(spec, str):
        return adapt(spec, options)
    prefix, colon, argument = spec.partition(":")
    if prefix in PREFIXES:
        parser = import_module(PREFIXES[prefix]).create(argument, options)
    else:
        parser = IsolatedParser(spec if colon else _entry_point_target(spec), options)
    return parser


def is_built_in(spec: object) -> TypeGuard[str]:
    return isinstance(spec, str) and spec in BUILT_IN


def identify_parser(spec: str, options: ParserOptions) -> Identity | None:
    """Return what loading the parser would tell, if its weights file tells that without torch."""
    if spec not in _IDENTIFIED:
        return None
    check_device(options.device)
    identity: Identity = import_module(_IDENTIFIED[spec]).identify(options)
    return identity


def takes_only_pdfs(spec: str) -> bool:
    return spec == "pymupdf" or (spec.startswith("cmd:") and ("{pdf}" in spec or "{pdfs}" in spec))


def check_detector(spec: str, options: ParserOptions) -> None:
    """Raise HwpgtError if this parser will need Table Transformer on pages, and it is missing.

    A Python plug-in may find its own tables, which is not known until it is loaded.
    """
    if spec.partition(":")[0] in PREFIXES and not options.own_detection:
        require("transformers", "A plug-in on whole pages without --own-detection")


def _entry_point_target(name: str) -> str:
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        names = ", ".join([*BUILT_IN, *sorted(installed.names)])
        raise HwpgtError(
            f"There is no parser named {name!r}. Choose one of {names}, or give "
            "package.module:name, file.py:name, 'cmd:PROGRAM {image}' or openai:MODEL."
        )
    return f"{installed[name].module}:{installed[name].attr or ''}"
