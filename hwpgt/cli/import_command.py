from pathlib import Path
from typing import Any

import click

from hwpgt.cli.shared import json_option, output_dataset_option, print_json

PROBLEMS_SHOWN = 20


@click.command("import")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@output_dataset_option
@click.option(
    "--format",
    type=click.Choice(["tables", "spade", "funsd"], False),
    default="tables",
    show_default=True,
    help="Grids, or entities and links with classes of your own.",
)
@click.option(
    "--images",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Where the images are.  [default: with their labels]",
)
@click.option(
    "--split", "splits", multiple=True, help="Only what the labels put in this split. Repeatable."
)
@json_option
def command(as_json: bool, **arguments: Any) -> None:
    """Add table images that were labelled elsewhere.

    A SOURCE is a PubTabNet JSON Lines file, or a folder of images that each have an .html file of
    the same name. For spade and funsd it is a .json file or a folder of them, one for each image.
    Importing an image again replaces its label.
    """
    from hwpgt.stages.import_labels import import_labels
    from hwpgt.text.build_text import damage_lines

    summary = import_labels(**arguments)
    if as_json:
        print_json(summary.to_dict())
        return
    click.echo(f"Imported {summary.imported:,} of {summary.images:,} images into {summary.dataset}")
    if summary.duplicates:
        click.echo(f"Exact duplicates: {summary.duplicates:,}")
    for title, problems, folder in (
        ("Rejected labels", summary.rejected, "rejects"),
        ("Failed files", summary.failed, "documents"),
    ):
        if problems:
            where = "" if summary.kept else f", all listed in {folder}/"
            click.echo(f"{title}: {len(problems):,}{where}")
        for problem in problems[:PROBLEMS_SHOWN]:
            click.echo(f"  {problem.path}: {problem.reason}")
    if summary.kept:
        click.echo(f"Of those, {len(summary.kept):,} keep the row of an earlier import")
    for line in damage_lines(summary.damage):
        click.echo(line)
