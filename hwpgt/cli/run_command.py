"""`hwpgt run`."""

from typing import Any

import click

from hwpgt.cli.build_options import build_options
from hwpgt.cli.gate_command import REJECTED
from hwpgt.cli.parser_options import parser_options
from hwpgt.cli.score_options import include_trained_option, rules_option
from hwpgt.cli.shared import json_option, print_json, reuse_option


@click.command("run")
@build_options
@parser_options
@click.option("--run", metavar="NAME", help="[default: a built-in parser's name, or latest]")
@click.option("--baseline", metavar="NAME", help="The run to beat.  [default: the stored baseline]")
@click.option(
    "--extract/--no-extract", default=True, show_default=True, help="Entities and links too."
)
@click.option("--extractor", metavar="FOLDER", help="A model that `hwpgt train bros` wrote.")
@rules_option
@include_trained_option
@reuse_option
@json_option
def command(as_json: bool, **arguments: Any) -> None:
    """Build, predict, extract, score and report as one flow, and gate if there is a baseline.

    A SOURCE is a file, a folder or a ZIP archive. A rerun does only what has changed.
    """
    from hwpgt.flows.pipeline import run
    from hwpgt.text.build_text import build_text
    from hwpgt.text.summary_text import summary_text
    from hwpgt.text.verdict_text import verdict_text

    outcome = run(**arguments)
    verdict = outcome.verdict
    if as_json:
        print_json(outcome.to_dict())
    else:
        parts = [summary_text(outcome.summary), build_text(outcome.build)]
        parts += [verdict_text(verdict)] if verdict else []
        click.echo("\n\n".join([*parts, f"Report: {outcome.report}"]))
    if verdict and not verdict.accepted:
        click.get_current_context().exit(REJECTED)
