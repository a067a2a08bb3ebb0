"""`hwpgt repair`."""

from typing import Any

import click

from hwpgt.cli.shared import dataset_argument, json_option, print_json


@click.command("repair")
@dataset_argument
@click.option(
    "--accept-loss",
    is_flag=True,
    help="Go on without the rows that cannot be rebuilt. Those that survive are kept.",
)
@click.option("--workers", type=click.IntRange(min=1), help="[default: one a core]")
@json_option
def command(as_json: bool, **arguments: Any) -> None:
    """Check a dataset, and rebuild what is damaged.

    It erases nothing. Documents are looked for where they were when they were built.
    """
    from hwpgt.stages.build import repair
    from hwpgt.text.build_text import repair_text

    summary = repair(**arguments)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(repair_text(summary))
