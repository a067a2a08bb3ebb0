"""`hwpgt compare`."""

from pathlib import Path

import click

from hwpgt.cli.score_options import teds_option
from hwpgt.cli.shared import json_option, print_json
from hwpgt.metrics.scores import TedsMode

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("compare")
@click.argument("truth", type=_FILE)
@click.argument("prediction", type=_FILE)
@teds_option
@json_option
def command(truth: Path, prediction: Path, teds: TedsMode, as_json: bool) -> None:
    """Score two JSON Lines files of {"id", "html"}, with no dataset.

    A prediction may give its image's path in place of the id, as `hwpgt parse --json` does.
    With --json, print a line for each id of TRUTH.
    """
    from hwpgt.stages.compare import compare
    from hwpgt.text.summary_text import comparison_text

    comparison = compare(truth, prediction, teds)
    for ids, path in ((comparison.unknown_ids, truth), (comparison.unanswered_ids, prediction)):
        if ids:
            message = f"hwpgt: ids that are not in {path}: {len(ids):,}, such as {ids[0]!r}"
            click.echo(message, err=True)
    if as_json:
        for table in comparison.tables:
            print_json(table.to_dict())
    else:
        click.echo(comparison_text(comparison))
