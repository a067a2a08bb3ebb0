"""The commands that write pages for people to read: report and leaderboard."""

from functools import partial
from pathlib import Path
from typing import Literal

import click

from hwpgt.cli.options import (
    dataset_argument,
    json_option,
    origins_option,
    parser_options,
    print_json,
    reuse_option,
    splits_option,
    variants_option,
    workers_option,
)
from hwpgt.parsers.base import ParserOptions

_parsers_option = click.option(
    "--parser",
    "parsers",
    multiple=True,
    metavar="[NAME=]SPEC",
    help="Predict with this parser first, as the run NAME. Repeatable. The options below go to "
    "every parser.",
)


@click.command("report")
@dataset_argument
@click.option("--run", metavar="NAME", help="The run to report on. Without it, the dataset.")
@click.option(
    "--details",
    type=click.IntRange(0),
    metavar="N",
    help="How many of a run's tables the file itself holds in full. It loads the others from "
    "report_files/ in the run. With 0, no picture is written.  [default: 300]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: report.html in the run or the dataset]",
)
@workers_option
@json_option
def report_command(
    dataset: Path,
    run: str | None,
    details: int | None,
    output: Path | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Write one HTML file that works offline, on a run or on the dataset, and print its path.

    It holds text and pictures from your documents, and so does a run's report_files/.
    """
    from hwpgt.stages.report import write_report

    if run is None and details is not None:
        raise click.UsageError("--details goes with --run.")
    path = write_report(dataset, run, details, output, workers=workers)
    if as_json:
        print_json({"report": str(path)})
    else:
        click.echo(path)


@click.command("leaderboard")
@dataset_argument
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@click.option(
    "--metric",
    default="numeric_cell_match",
    show_default=True,
    metavar="NAME",
    help="What to rank by, such as cell_match or teds.",
)
@click.option(
    "--track",
    type=click.Choice(["crops", "pages", "documents"]),
    help="Tracks are never mixed.  [default: that of the runs, or crops]",
)
@origins_option
@splits_option
@variants_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The HTML file to write.  [default: leaderboard.html in the dataset]",
)
@partial(parser_options, parser_option=_parsers_option)
@reuse_option
@workers_option
@json_option
def leaderboard_command(
    dataset: Path,
    runs: tuple[str, ...],
    metric: str,
    track: Literal["crops", "pages", "documents"] | None,
    origins: tuple[str, ...],
    splits: tuple[str, ...],
    variants: tuple[str, ...],
    output: Path | None,
    parsers: tuple[str, ...],
    options: ParserOptions,
    reuse: bool | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Rank runs side by side, with intervals and slices, and say which gaps are noise.

    Only tables that every run was asked for count, and none that a parser was trained on. A table
    with no answer scores 0. Without RUN or --parser, all of a track's runs are ranked.
    """
    from hwpgt.dataset.runs.info import Selection
    from hwpgt.report.leaderboard import leaderboard_text
    from hwpgt.stages.leaderboard import leaderboard

    board = leaderboard(
        dataset,
        runs,
        parsers=parsers,
        options=options,
        track=track,
        selection=Selection(origins, splits, variants),
        reuse=reuse,
        workers=workers,
        metric=metric,
        output=output,
    )
    if as_json:
        print_json(board.to_dict())
    else:
        click.echo(leaderboard_text(board))
