from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from hwpgt.cli.shared import (
    dataset_argument,
    json_option,
    origins_option,
    print_json,
    splits_option,
    variants_option,
)


@click.command("export")
@dataset_argument
@click.option(
    "--format",
    required=True,
    type=click.Choice(["pubtabnet", "pubtables", "coco", "otsl", "huggingface", "spade"], False),
)
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="A new or empty folder, or an earlier export to replace.",
)
@splits_option
@origins_option
@variants_option
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(["data", "form", "layout"]),
    help="Only this kind. Repeatable.  [default: data and form]",
)
@click.option(
    "--keep-flagged",
    is_flag=True,
    help="pubtabnet and otsl: keep tables in which a cell shows more than its text says, such as "
    "a picture, and mark those cells.",
)
@click.option(
    "--tokenizer",
    metavar="NAME",
    help="spade: the hub name or folder of the tokenizer of the model to be trained.  "
    "[default: a token for each character, with a vocab.txt]",
)
@json_option
def command(as_json: bool, **arguments: Any) -> None:
    """Write a dataset in another tool's format."""
    from hwpgt.stages.export import export

    summary = export(**arguments)
    if as_json:
        print_json(summary.to_dict())
        return
    click.echo(f"Exported {summary.folder} as {summary.format}")
    for name, tally in (("tables", summary.tables), ("pages", summary.pages)):
        for outcome, counts in (("written", tally.written), ("left out", tally.left_out)):
            if counts:
                click.echo(f"  {name} {outcome}: {_counts(counts)}")
    if summary.without_header and summary.format != "spade":
        click.echo(f"  tables with no header row marked: {summary.without_header:,}")


def _counts(counts: Mapping[str, int]) -> str:
    each = ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))
    return f"{sum(counts.values()):,} ({each})"
