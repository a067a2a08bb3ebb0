"""The commands about runs (predict, score, gate, run and serve), and doctor."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, get_args

import click
from click.core import ParameterSource

from hwpgt.cli.options import (
    all_kinds_option,
    build_options,
    cluster_option,
    dataset_argument,
    include_trained_option,
    json_option,
    origins_option,
    parser_options,
    print_json,
    reuse_option,
    rules_option,
    run_option,
    splits_option,
    teds_option,
    variants_option,
    workers_option,
)
from hwpgt.errors import HwpgtError
from hwpgt.metrics.scores import TedsMode
from hwpgt.parsers.base import ParserOptions
from hwpgt.table import GridView

REJECTED = 1
"""The exit status when the gate rejects a run."""


@click.command("predict")
@dataset_argument
@run_option
@parser_options
@click.option(
    "--predictions",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help='Ready predictions in place of a parser: JSON Lines of {"id", "html"}.',
)
@click.option(
    "--track",
    type=click.Choice(["crops", "pages", "documents"]),
    default="crops",
    show_default=True,
    help="Give the parser table crops, or whole pages or PDFs to find the tables in.",
)
@origins_option
@splits_option
@variants_option
@include_trained_option
@all_kinds_option
@reuse_option
@click.option("--force", is_flag=True, help="The same as --fresh.")
@workers_option
@cluster_option
@teds_option
@json_option
def predict_command(
    dataset: Path,
    run: str,
    parser: str,
    options: ParserOptions,
    predictions: Path | None,
    track: Literal["crops", "pages", "documents"],
    origins: tuple[str, ...],
    splits: tuple[str, ...],
    variants: tuple[str, ...],
    include_trained: bool,
    all_kinds: bool,
    reuse: bool | None,
    force: bool,
    workers: int | None,
    cluster: str | None,
    teds: TedsMode,
    as_json: bool,
) -> None:
    """Run a parser on a dataset's images, and pair its tables with the truth."""
    parser_source = click.get_current_context().get_parameter_source("parser")
    if predictions and parser_source is not ParameterSource.DEFAULT:
        raise click.UsageError("Give --parser or --predictions, not both.")
    if predictions and cluster:
        raise click.UsageError("Ready predictions leave no work for --cluster.")

    from hwpgt.dataset.runs.info import Selection
    from hwpgt.report.terminal import summary_text

    arguments: dict[str, Any] = {
        "options": options,
        "track": track,
        "selection": Selection(origins, splits, variants),
        "reuse": False if force else reuse,
        "teds": teds,
        "include_trained": include_trained,
        "all_kinds": all_kinds,
    }
    if cluster is None:
        from hwpgt.stages.predict import predict

        summary = predict(
            dataset, parser, run, predictions=predictions, workers=workers, **arguments
        )
    else:
        from hwpgt.flows.pipeline import predict_on

        summary = predict_on(cluster, dataset, parser, run, **arguments)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(summary_text(summary))


@click.command("score")
@dataset_argument
@run_option
@teds_option
@click.option(
    "--grid",
    type=click.Choice(get_args(GridView)),
    default="canonical",
    show_default=True,
    help="Score against the grid that the picture shows, or the one that its author typed.",
)
@workers_option
@json_option
def score_command(
    dataset: Path, run: str, teds: TedsMode, grid: GridView, workers: int | None, as_json: bool
) -> None:
    """Score a run against the dataset's present truth."""
    from hwpgt.report.terminal import slices_text, summary_text
    from hwpgt.stages.score import score

    summary = score(dataset, run, teds, grid, workers=workers)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(f"{summary_text(summary)}\n\n{slices_text(summary)}")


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
def gate_command(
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

    from hwpgt.report.terminal import verdict_markdown, verdict_text
    from hwpgt.stages.gate import gate

    verdict = gate(dataset, run, baseline, promote, rules=rules, prune=prune)
    if as_json:
        print_json(verdict.to_dict())
    else:
        click.echo(verdict_markdown(verdict) if markdown else verdict_text(verdict))
    if not verdict.accepted:
        click.get_current_context().exit(REJECTED)


@click.command("run")
@build_options
@parser_options
@click.option(
    "--scans",
    multiple=True,
    metavar="PATH",
    help="A file or folder of scans or photos, to align after the build. Repeatable.",
)
@click.option("--run", metavar="NAME", help="[default: a built-in parser's name, or latest]")
@click.option("--baseline", metavar="NAME", help="The run to beat.  [default: the stored baseline]")
@click.option(
    "--extract/--no-extract", default=True, show_default=True, help="Entities and links too."
)
@click.option("--extractor", metavar="FOLDER", help="A model that `hwpgt train bros` wrote.")
@rules_option
@include_trained_option
@all_kinds_option
@reuse_option
@json_option
def run_command(as_json: bool, **arguments: Any) -> None:
    """Build, predict, extract, score and report as one flow, and gate if there is a baseline.

    A SOURCE is a file, a folder or a ZIP archive. A rerun does only what has changed.
    """
    from hwpgt.flows.server import head_start

    with head_start():
        from hwpgt.flows.pipeline import run
        from hwpgt.report.terminal import align_text, build_text, summary_text, verdict_text

        outcome = run(**arguments)
    verdict = outcome.verdict
    if as_json:
        print_json(outcome.to_dict())
    else:
        parts = [summary_text(outcome.summary), build_text(outcome.build)]
        parts += [align_text(outcome.align)] if outcome.align else []
        parts += [verdict_text(verdict)] if verdict else []
        click.echo("\n\n".join([*parts, f"Report: {outcome.report}"]))
    if verdict and not verdict.accepted:
        click.get_current_context().exit(REJECTED)


@click.command("serve")
@click.argument("file", default="hwpgt.toml", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Check the file, say what it would do, and stop.")
@click.option("--example", is_flag=True, help="Print a commented file to start from.")
@click.option("--try-notify", is_flag=True, help="As --check, and send the webhook a test message.")
@json_option
def serve_command(file: Path, check: bool, example: bool, try_notify: bool, as_json: bool) -> None:
    """Serve nightly builds, regression scoring and manual runs, until stopped.

    FILE is hwpgt.toml by default. This starts a Prefect server on loopback, with a password,
    unless PREFECT_API_URL or your Prefect profile names one.
    """
    if example:
        click.echo(files("hwpgt.flows").joinpath("example.toml").read_text("utf-8"), nl=False)
        return

    from hwpgt.flows.adapter import configure

    configure()
    from hwpgt.flows.config import check_surroundings, next_time, read_config
    from hwpgt.flows.deployments import deployments
    from hwpgt.flows.notify import send_test_notice
    from hwpgt.flows.server import Api
    from hwpgt.flows.service import serve

    config = read_config(file)
    os.chdir(file.parent)
    check_surroundings(config, file)

    def announce(api: Api | None) -> None:
        api_url, password_file = api or (None, None)
        crons = {f"{config.name}/{each.name}": each.cron for each in deployments(config)}
        if as_json:
            served = {"api_url": api_url, "password_file": password_file and str(password_file)}
            print_json(served | {"deployments": crons, "config": config.model_dump()})
            return
        for name, cron in crons.items():
            when = f"{next_time(cron, config.timezone):%F %R} {config.timezone}" if cron else ""
            click.echo(f"{name}: {cron}, next at {when}" if cron else f"{name}: by hand")
        click.echo(f"Dataset: {Path(config.dataset).absolute()}")
        if api_url:
            click.echo(f"Serving. Prefect's API is at {api_url}, and its pages beside it.")
        if password_file:
            click.echo(f"Its password is in {password_file}")

    if try_notify:
        send_test_notice(config)
    if check or try_notify:
        announce(None)
    else:
        serve(config, announce)


@click.command("status")
@dataset_argument
@click.option(
    "--last",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    metavar="N",
    help="How many to list.",
)
@click.option(
    "--max-age",
    "max_age_hours",
    type=click.FloatRange(0, min_open=True),
    metavar="HOURS",
    help="Also exit 2 if no build has ended this lately. `hwpgt serve` needs no such limit.",
)
@json_option
def status_command(as_json: bool, **arguments: Any) -> None:
    """Show what the last builds, gates and flow runs did.

    Exit status: 0 all is well, 1 the gate rejected, 2 work failed, was killed or is overdue.
    """
    from hwpgt.stages.status import status, status_text

    found = status(**arguments)
    if as_json:
        print_json(found.to_dict())
    else:
        click.echo(status_text(found))
    click.get_current_context().exit(found.exit_status)


@click.command("doctor")
@json_option
def doctor_command(as_json: bool) -> None:
    """Name whatever is missing, and how to install it.

    Exits 2 if anything that a default command needs is missing.
    """
    from hwpgt.stages.doctor import doctor

    findings = doctor()
    healthy = all(finding.ok or finding.optional for finding in findings)
    if as_json:
        checks = [finding._asdict() | {"optional": finding.optional} for finding in findings]
        print_json({"ok": healthy, "checks": checks})
    for finding in () if as_json else findings:
        state = "ok" if finding.ok else "optional" if finding.optional else "MISSING"
        click.echo(f"{state:<8} {finding.name}{f': {finding.detail}' if finding.detail else ''}")
        if not finding.ok:
            click.echo(f"{'':<8} Needed for {finding.needed_for}. Run: {finding.fix}")
    if not healthy:
        click.get_current_context().exit(HwpgtError.exit_status)
