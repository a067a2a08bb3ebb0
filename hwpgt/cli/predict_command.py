"""`hwpgt predict`."""

from pathlib import Path
from typing import Any, Literal

import click
from click.core import ParameterSource

from hwpgt.cli.parser_options import parser_options
from hwpgt.cli.score_options import include_trained_option, run_option, teds_option
from hwpgt.cli.shared import (
    cluster_option,
    dataset_argument,
    json_option,
    origins_option,
    print_json,
    reuse_option,
    splits_option,
    variants_option,
)
from hwpgt.metrics.scores import TedsMode
from hwpgt.parsers.options import ParserOptions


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
    type=click.Choice(["crops", "pages"]),
    default="crops",
    show_default=True,
    help="Give the parser table crops, or whole pages to find the tables in.",
)
@origins_option
@splits_option
@variants_option
@include_trained_option
@reuse_option
@click.option("--force", is_flag=True, help="The same as --fresh.")
@cluster_option
@teds_option
@json_option
def command(
    dataset: Path,
    run: str,
    parser: str,
    options: ParserOptions,
    predictions: Path | None,
    track: Literal["crops", "pages"],
    origins: tuple[str, ...],
    splits: tuple[str, ...],
    variants: tuple[str, ...],
    include_trained: bool,
    reuse: bool | None,
    force: bool,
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
    from hwpgt.text.summary_text import summary_text

    arguments: dict[str, Any] = {
        "options": options,
        "track": track,
        "selection": Selection(origins, splits, variants),
        "reuse": False if force else reuse,
        "teds": teds,
        "include_trained": include_trained,
    }
    if cluster is None:
        from hwpgt.stages.predict import predict

        summary = predict(dataset, parser, run, predictions=predictions, **arguments)
    else:
        from hwpgt.flows.pipeline import predict_on

        summary = predict_on(cluster, dataset, parser, run, **arguments)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(summary_text(summary))
