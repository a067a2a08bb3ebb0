"""The options that choose and set up a parser, for every command that runs one."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER
from hwpgt.parsers.options import DEVICES, ParserOptions
from hwpgt.processes import LONGEST_TIMEOUT_S

_OPTIONS = (
    click.option(
        "--parser",
        default=DEFAULT_PARSER,
        show_default=True,
        help="A built-in or installed parser's name, package.module:name, file.py:name, "
        "'cmd:PROGRAM {image}' or openai:MODEL.",
    ),
    click.option(
        "--device",
        type=click.Choice(DEVICES),
        default=DEFAULT_OPTIONS.device,
        show_default=True,
        help="Where built-in models run. auto is CUDA when present.",
    ),
    click.option(
        "--weights", metavar="FOLDER", help="Other weights for a built-in parser's model."
    ),
    click.option(
        "--parser-timeout",
        "timeout_s",
        type=click.FloatRange(0, LONGEST_TIMEOUT_S, min_open=True),
        metavar="SECONDS",
        default=DEFAULT_OPTIONS.timeout_s,
        show_default=True,
        help="An image that takes a plug-in or Tesseract longer is a miss.",
    ),
    click.option(
        "--concurrency",
        type=click.IntRange(1),
        metavar="N",
        help="Commands or requests at once.  [default: 1 command, 4 requests]",
    ),
    click.option(
        "--own-detection",
        is_flag=True,
        help="Give a plug-in whole pages; it answers with boxes. Otherwise Table Transformer "
        "finds the tables on a page for it.",
    ),
    click.option("--endpoint", metavar="URL", help="For openai:MODEL, the API's base URL."),
    click.option(
        "--api-key-env",
        metavar="NAME",
        default=DEFAULT_OPTIONS.api_key_env,
        show_default=True,
        help="For openai:MODEL, the environment variable that holds the key.",
    ),
    click.option("--prompt", help="For openai:MODEL, what to ask about each image."),
)


def parser_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the arguments `parser: str` and `options: ParserOptions`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        settings = {field.name: arguments.pop(field.name) for field in fields(ParserOptions)}
        command(options=ParserOptions(**settings), **arguments)

    decorated: Callable[..., None] = with_options
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
