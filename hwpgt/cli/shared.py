"""Arguments and output that several commands share."""

import json
import sys
from pathlib import Path

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on stdout.")
dataset_argument = click.argument("dataset", type=click.Path(path_type=Path))
output_dataset_option = click.option(
    "-o",
    "--output",
    "dataset",
    required=True,
    metavar="DATASET",
    type=click.Path(path_type=Path),
    help="The dataset folder, new or existing.",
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

CSV_OPENING = "\ufeff"
"""Without the mark, Excel reads Korean in the system's code page."""


def print_utf8(text: str) -> None:
    """Whatever the locale, as HTML and CSV say they are."""
    click.echo(text if sys.stdout.isatty() else text.encode(), nl=False)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, allow_nan=False))
