"""The commands that change or export a dataset: build, repair, export and import."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from hwpgt.cli.options import (
    build_options,
    dataset_argument,
    json_option,
    origins_option,
    output_dataset_option,
    print_json,
    splits_option,
    variants_option,
)
from hwpgt.formats import EXPORTERS, IMPORT_FORMATS, KINDS

PROBLEMS_SHOWN = 20


@click.command("build")
@build_options
@json_option
def build_command(as_json: bool, cluster: str | None, **arguments: Any) -> None:
    """Make labelled table images from documents.

    A SOURCE is a file, a folder or a ZIP archive. A rerun does only what has changed.
    """
    from hwpgt.report.terminal import build_text

    if cluster is None:
        from hwpgt.stages.build import build

        summary = build(**arguments)
    else:
        from hwpgt.flows.pipeline import build_on

        summary = build_on(cluster, **arguments)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(build_text(summary))


@click.command("repair")
@dataset_argument
@click.option(
    "--accept-loss",
    is_flag=True,
    help="Go on without the rows that cannot be rebuilt. Those that survive are kept.",
)
@click.option("--workers", type=click.IntRange(min=1), help="[default: one a core]")
@json_option
def repair_command(as_json: bool, **arguments: Any) -> None:
    """Check a dataset, and rebuild what is damaged.

    It erases nothing. Documents are looked for where they were when they were built.
    """
    from hwpgt.report.terminal import repair_text
    from hwpgt.stages.build import repair

    summary = repair(**arguments)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(repair_text(summary))


@click.command("export")
@dataset_argument
@click.option(
    "--format",
    required=True,
    type=click.Choice(list(EXPORTERS), False),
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
    type=click.Choice(KINDS),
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
def export_command(as_json: bool, **arguments: Any) -> None:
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


@click.command("import")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@output_dataset_option
@click.option(
    "--format",
    type=click.Choice(IMPORT_FORMATS, False),
    default="tables",
    show_default=True,
    help="Grids, or entities and links with classes of your own.",
)
@click.option(
    "--images",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Where the images are.  [default: with their labels]",
)
@click.option(
    "--split", "splits", multiple=True, help="Only what the labels put in this split. Repeatable."
)
@json_option
def import_command(as_json: bool, **arguments: Any) -> None:
    """Add table images that were labelled elsewhere.

    A SOURCE is a PubTabNet JSON Lines file, or a folder of images that each have an .html file of
    the same name. For spade and funsd it is a .json file or a folder of them, one for each image.
    Importing an image again replaces its label.
    """
    from hwpgt.report.terminal import damage_lines
    from hwpgt.stages.import_labels import import_labels

    summary = import_labels(**arguments)
    if as_json:
        print_json(summary.to_dict())
        return
    click.echo(f"Imported {summary.imported:,} of {summary.images:,} images into {summary.dataset}")
    if summary.duplicates:
        click.echo(f"Exact duplicates: {summary.duplicates:,}")
    for title, problems, folder in (
        ("Rejected labels", summary.rejected, "rejects"),
        ("Failed files", summary.failed, "documents"),
    ):
        if problems:
            where = "" if summary.kept else f", all listed in {folder}/"
            click.echo(f"{title}: {len(problems):,}{where}")
        for problem in problems[:PROBLEMS_SHOWN]:
            click.echo(f"  {problem.path}: {problem.reason}")
    if summary.kept:
        click.echo(f"Of those, {len(summary.kept):,} keep the row of an earlier import")
    for line in damage_lines(summary.damage):
        click.echo(line)
