"""Arguments and output that several commands share."""

import json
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
origins_option = click.option(
    "--origin", "origins", multiple=True, help="Only this origin. Repeatable."
)
splits_option = click.option(
    "--split", "splits", multiple=True, help="Only this split. Repeatable."
)
variants_option = click.option(
    "--variant", "variants", multiple=True, help="Only this variant. Repeatable."
)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, allow_nan=False))
