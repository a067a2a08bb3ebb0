"""`hwpgt report`."""

from pathlib import Path

import click

from hwpgt.cli.shared import dataset_argument, json_option, print_json


@click.command("report")
@dataset_argument
@click.option("--run", metavar="NAME", help="The run to report on. Without it, the dataset.")
@click.option(
    "--details",
    type=click.IntRange(0),
    metavar="N",
    help="How many of a run's tables to show with image, truth and prediction.  [default: 300]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: report.html in the run or the dataset]",
)
@json_option
def command(
    dataset: Path, run: str | None, details: int | None, output: Path | None, as_json: bool
) -> None:
    """Write one HTML file that works offline, on a run or on the dataset, and print its path."""
    from hwpgt.stages.report import write_report

    if run is None and details is not None:
        raise click.UsageError("--details goes with --run.")
    path = write_report(dataset, run, details, output)
    if as_json:
        print_json({"report": str(path)})
    else:
        click.echo(path)
