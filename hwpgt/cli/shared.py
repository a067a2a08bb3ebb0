"""Arguments and output that several commands share."""

import json
from pathlib import Path

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on stdout.")
dataset_argument = click.argument("dataset", type=click.Path(path_type=Path))


def print_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, allow_nan=False))
