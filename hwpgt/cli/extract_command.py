"""`hwpgt extract`."""

from pathlib import Path
from typing import Any, Literal

import click

from hwpgt.cli.image_options import as_is_option, page_option, print_warnings
from hwpgt.cli.shared import CSV_OPENING, cluster_option, json_option, print_json, print_utf8
from hwpgt.errors import HwpgtError
from hwpgt.parsers.options import DEVICES


@click.command("extract")
@click.argument(
    "sources", metavar="DATASET|IMAGE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--run", metavar="NAME", help="For a dataset: the run to add to.")
@click.option(
    "--words",
    type=click.Choice(["image", "truth"]),
    default="image",
    show_default=True,
    help="For a dataset: read the words, or take the true ones. Scores with those are kept apart.",
)
@page_option
@as_is_option
@click.option(
    "--format",
    "text_format",
    type=click.Choice(["csv", "json"]),
    help="For images: how records are printed.  [default: csv]",
)
@click.option(
    "--weights",
    metavar="FOLDER",
    type=click.Path(path_type=Path),
    help="A model that `hwpgt train bros` wrote, in place of the shipped one.",
)
@click.option(
    "--device",
    type=click.Choice(DEVICES),
    default="auto",
    show_default=True,
    help="Where the models run. auto is CUDA when present.",
)
@cluster_option
@json_option
def command(
    sources: tuple[Path, ...],
    run: str | None,
    words: Literal["image", "truth"],
    page: bool,
    as_is: bool,
    text_format: str | None,
    weights: Path | None,
    device: str,
    cluster: str | None,
    as_json: bool,
) -> None:
    """Extract each value with its headers or key.

    From a dataset, it adds entities and links to a run and scores them. From images, PDFs or
    folders of them, it prints records.
    """
    from hwpgt.dataset.store import MANIFEST

    if as_json and text_format == "csv":
        raise click.UsageError("Give --json or --format csv, not both.")
    as_json = as_json or text_format == "json"
    if run is None:
        if dataset := next((path for path in sources if (path / MANIFEST).is_file()), None):
            raise click.UsageError(f"{dataset} is a dataset. Name one of its runs with --run.")
        if words == "truth" or cluster:
            raise click.UsageError("--words truth and --cluster need a dataset and --run.")
        _print_records(sources, page, as_is, weights, device, as_json)
        return
    if len(sources) > 1 or page or as_is or text_format == "csv":
        raise click.UsageError("--run takes one dataset, and no --page, --as-is or --format csv.")

    from hwpgt.text.summary_text import extraction_text

    arguments: dict[str, Any] = {"words": words, "extractor": weights, "device": device}
    if cluster is None:
        from hwpgt.stages.extract import extract

        summary = extract(sources[0], run, **arguments)
    else:
        from hwpgt.flows.pipeline import extract_on

        summary = extract_on(cluster, sources[0], run, **arguments)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(extraction_text(summary, words))


def _print_records(
    images: tuple[Path, ...],
    page: bool,
    as_is: bool,
    weights: Path | None,
    device: str,
    as_json: bool,
) -> None:
    from hwpgt.stages.extract_images import extract_images
    from hwpgt.stages.extracting.records import CSV_COLUMNS, csv_lines, csv_row

    files = extract_images(images, page=page, as_is=as_is, extractor=weights, device=device)
    if not as_json:
        print_utf8(CSV_OPENING + csv_lines([CSV_COLUMNS]))
    any_read = False
    for file in files:
        any_read |= file.was_read
        print_warnings(file.path, file.warnings)
        if as_json:
            print_json(file.to_dict())
        else:
            print_utf8(csv_lines(csv_row(file.path, record) for record in file.records))
    if not any_read:
        raise HwpgtError("No file could be read.")
