"""The options and the printing that several commands share."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from hwpgt.execution import DEVICES
from hwpgt.execution.pool import DOCUMENT_LIMITS
from hwpgt.execution.processes import LONGEST_TIMEOUT_S
from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER

Command = TypeVar("Command", bound=Callable[..., Any])

# Single options


def output_dataset_option(
    help: str = "The dataset folder, new or existing.",
) -> Callable[[Command], Command]:
    folder = click.Path(path_type=Path)
    return click.option(
        "-o", "--output", "dataset", required=True, metavar="DATASET", type=folder, help=help
    )


json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on stdout.")
dataset_argument = click.argument("dataset", type=click.Path(path_type=Path))
workers_option = click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes on this machine.  [default: one a core, as far as memory allows]",
)
cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    help="Work on this Dask scheduler's workers, which must share the folders.",
)
reuse_option = click.option(
    "--reuse/--fresh",
    default=None,
    help="Keep the run's answers for unchanged images.  [default: a built-in parser's]",
)
origins_option = click.option(
    "--origin", "origins", multiple=True, help="Only this origin. Repeatable."
)
splits_option = click.option(
    "--split", "splits", multiple=True, help="Only this split. Repeatable."
)
variants_option = click.option(
    "--variant", "variants", multiple=True, help="Only this variant. Repeatable."
)

run_option = click.option("--run", required=True, metavar="NAME", help="The run's name.")
teds_option = click.option(
    "--teds",
    type=click.Choice(["default", "pubtabnet"]),
    default="default",
    help="pubtabnet keeps wrappers and inline tags, to reproduce published figures.",
)
rules_option = click.option(
    "--rule",
    "rules",
    multiple=True,
    metavar="RULE",
    help="Also reject if this gets worse, as in 'cell_match origin=printed tolerance=0.5%'. "
    "Repeatable.",
)
all_kinds_option = click.option(
    "--all-kinds",
    is_flag=True,
    help="Also parse the crops of layout tables and diagrams, which are in no headline score.",
)
include_trained_option = click.option(
    "--include-trained",
    is_flag=True,
    help="Also score the documents that the weights learnt from. The gate never does.",
)


page_option = click.option(
    "--page", is_flag=True, help="Each image is a page, even if it does not look like one."
)
as_is_option = click.option(
    "--as-is",
    is_flag=True,
    help="Keep the parser's own answer: turn, skip, join and correct nothing.",
)
join_option = click.option(
    "--join/--no-join", default=True, help="Make one table of one that runs over pages."
)
text_layer_option = click.option(
    "--text-layer/--no-text-layer", default=True, help="Let a PDF's own text correct the reading."
)
output_file_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write to this file, in the format of its suffix. .xlsx is a workbook.",
)


# Choosing and setting up a parser

_PARSER_OPTIONS = (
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
        "--parser-timeout",
        "timeout_s",
        type=click.FloatRange(0, LONGEST_TIMEOUT_S, min_open=True),
        metavar="SECONDS",
        default=DEFAULT_OPTIONS.timeout_s,
        show_default=True,
        help="An image that takes a plug-in or Tesseract longer is a miss. A PDF gets this a page.",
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
        help="Give a plug-in whole pages to find the tables in. Otherwise Table Transformer "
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
    click.option(
        "--extra-body",
        metavar="JSON",
        help="""For openai:MODEL, more request fields, as in '{"max_tokens": 8192}'.""",
    ),
)


def parser_options(
    command: Callable[..., None],
    weights_flag: str = "--weights",
    parser_option: Callable[[Any], Any] = _PARSER_OPTIONS[0],
) -> Callable[..., None]:
    """Give a command the arguments `parser: str` and `options: ParserOptions`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        settings = {field.name: arguments.pop(field.name) for field in fields(ParserOptions)}
        command(options=ParserOptions(**settings), **arguments)

    weights_option = click.option(
        weights_flag,
        "weights",
        metavar="FOLDER",
        help="Other weights for a built-in parser's model.",
    )
    decorated: Callable[..., None] = with_options
    _, device_option, *others = _PARSER_OPTIONS
    for option in reversed((parser_option, device_option, weights_option, *others)):
        decorated = option(decorated)
    return decorated


# Building, for `build` and `run`. All but --cluster go to the build stage.

_BUILD_OPTIONS = (
    click.argument("sources", metavar="SOURCE...", nargs=-1, required=True),
    output_dataset_option(),
    click.option(
        "--origin",
        "origins",
        multiple=True,
        default=("rendered", "printed"),
        type=click.Choice(["rendered", "printed"]),
        help="Our rendering, or Hancom's own PDF.  [default: both]",
    ),
    click.option(
        "--variant",
        "variants",
        multiple=True,
        metavar="NAME",
        help="Add a seeded copy: fonts, resolution, scan, fax, photocopy, photo or screen; "
        "scan-2 is a second scan. May be repeated.",
    ),
    click.option("--pdf-dir", metavar="FOLDER", help="Where else to look for Hancom's PDFs."),
    click.option("--dpi", type=int, help="[default: the dataset's, at first 200]"),
    click.option(
        "--rasteriser",
        "--rasterizer",
        type=click.Choice(["pymupdf", "poppler"]),
        help="[default: the dataset's, at first pymupdf]",
    ),
    click.option("--seed", type=int, help="For variants.  [default: the dataset's, at first 0]"),
    click.option(
        "--empty-page-share",
        type=float,
        help="The share of pages with no table whose images are kept.  [at first 0.1]",
    ),
    click.option(
        "--image-format",
        type=click.Choice(["png", "webp"]),
        help="Both are lossless. WebP takes half the disk, and is slower to write and read.  "
        "[default: the dataset's, at first png]",
    ),
    workers_option,
    cluster_option,
    click.option(
        "--time-limit",
        "time_limit_s",
        type=click.FloatRange(min=0, min_open=True),
        default=DOCUMENT_LIMITS.seconds,
        show_default=True,
        metavar="SECONDS",
        help="For one document.",
    ),
    click.option(
        "--memory-limit",
        "memory_limit_mb",
        type=click.IntRange(min=1),
        default=DOCUMENT_LIMITS.memory_mb,
        show_default=True,
        metavar="MB",
        help="For one document.",
    ),
    click.option(
        "--retry-failed", is_flag=True, help="Try again the documents that failed before."
    ),
    click.option("--force", is_flag=True, help="Do the work for unchanged documents again too."),
    click.option(
        "--prune", is_flag=True, help="Remove the documents and PDFs that have left these sources."
    ),
)


def build_options(command: Command) -> Command:
    for option in reversed(_BUILD_OPTIONS):
        command = option(command)
    return command


# Printing

CSV_OPENING = "\ufeff"
"""Without the mark, Excel reads Korean in the system's code page."""


def print_utf8(text: str) -> None:
    """Print to a file or a pipe in UTF-8 whatever the locale, since HTML and CSV declare it."""
    click.echo(text if sys.stdout.isatty() else text.encode(), nl=False)


def json_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def print_json(value: object) -> None:
    click.echo(json_line(value))


def print_warnings(path: str, warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"{path}: {warning}", err=True)
