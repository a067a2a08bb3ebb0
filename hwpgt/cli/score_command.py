"""`hwpgt score`."""

from pathlib import Path

import click

from hwpgt.cli.score_options import run_option, teds_option
from hwpgt.cli.shared import dataset_argument, json_option, print_json
from hwpgt.metrics.scores import TedsMode


@click.command("score")
@dataset_argument
@run_option
@teds_option
@json_option
def command(dataset: Path, run: str, teds: TedsMode, as_json: bool) -> None:
    """Score a run against the dataset's present truth."""
    from hwpgt.stages.score import score
    from hwpgt.text.summary_text import slices_text, summary_text

    summary = score(dataset, run, teds)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(f"{summary_text(summary)}\n\n{slices_text(summary)}")
