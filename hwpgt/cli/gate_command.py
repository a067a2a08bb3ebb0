"""`hwpgt gate`."""

from pathlib import Path

import click

from hwpgt.cli.score_options import rules_option, run_option
from hwpgt.cli.shared import dataset_argument, json_option, print_json

REJECTED = 1


@click.command("gate")
@dataset_argument
@run_option
@click.option("--baseline", metavar="NAME", help="The run to beat.  [default: the stored baseline]")
@click.option("--promote", is_flag=True, help="If accepted, store the run as the baseline.")
@rules_option
@click.option(
    "--prune", is_flag=True, help="Let go of the baseline's tables that have left the dataset."
)
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@json_option
def command(
    dataset: Path,
    run: str,
    baseline: str | None,
    promote: bool,
    rules: tuple[str, ...],
    prune: bool,
    markdown: bool,
    as_json: bool,
) -> None:
    """Accept a run, or reject it for fewer right numbers, more shifted rows or more inventions.

    Exit status: 0 accepted, 1 rejected, 2 the runs cannot be compared.
    """
    if markdown and as_json:
        raise click.UsageError("Give --markdown or --json, not both.")

    from hwpgt.stages.gate import gate
    from hwpgt.text.verdict_text import verdict_markdown, verdict_text

    verdict = gate(dataset, run, baseline, promote, rules=rules, prune=prune)
    if as_json:
        print_json(verdict.to_dict())
    else:
        click.echo(verdict_markdown(verdict) if markdown else verdict_text(verdict))
    if not verdict.accepted:
        click.get_current_context().exit(REJECTED)
