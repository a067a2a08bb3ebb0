"""The options that `build` and `run` share. All but --cluster go to the build stage."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from hwpgt.cli.shared import cluster_option, output_dataset_option
from hwpgt.stages.running.runner import DOCUMENT_LIMITS

Command = TypeVar("Command", bound=Callable[..., Any])

_OPTIONS = (
    click.argument("sources", metavar="SOURCE...", nargs=-1, required=True),
    output_dataset_option,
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
        help="Add a seeded copy: fonts, resolution, scan, fax or photocopy; "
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
        "--workers", type=click.IntRange(min=1), help="On this machine.  [default: one a core]"
    ),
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
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
