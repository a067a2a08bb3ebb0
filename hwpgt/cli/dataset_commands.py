"""The commands that change or export a dataset: build, repair, export, import and review."""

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
    page_option,
    parser_options,
    print_json,
    splits_option,
    variants_option,
    workers_option,
)
from hwpgt.formats import CHAT_ANSWERS, CHAT_TRACKS, EXPORTERS, IMPORT_FORMATS, KINDS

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


@click.command("align")
@click.argument("scans", metavar="SCAN...", nargs=-1, required=True)
@output_dataset_option("The dataset whose pages were printed.")
@workers_option
@click.option("--force", is_flag=True, help="Do the work for unchanged scans again too.")
@json_option
def align_command(as_json: bool, **arguments: Any) -> None:
    """Label scans and photos of a dataset's pages.

    A SCAN is an image, a PDF or a folder of them, in any order and turned any way. Each table is
    verified on the scan's own pixels. A rerun does only what has changed.
    """
    from hwpgt.report.terminal import align_text
    from hwpgt.stages.align import align

    summary = align(**arguments)
    if as_json:
        print_json(summary.to_dict())
    else:
        click.echo(align_text(summary))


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
    help="pubtabnet, paddleocr and otsl: keep tables in which a cell shows more than its text "
    "says, such as a picture, and mark those cells.",
)
@click.option(
    "--tokenizer",
    metavar="NAME",
    help="spade: the hub name or folder of the tokenizer of the model to be trained. Without it, "
    "words have no token ids.",
)
@click.option(
    "--track", type=click.Choice(CHAT_TRACKS, False), help="chat: the images.  [default: crops]"
)
@click.option(
    "--answer",
    type=click.Choice(CHAT_ANSWERS, False),
    help="chat: how tables are written. In Markdown, one with merged cells is HTML.  "
    "[default: html]",
)
@click.option(
    "--prompt",
    metavar="TEXT",
    help="chat: the user's whole message. LLaMA-Factory needs <image> in it, and TRL none.  "
    "[default: <image>, then a request for the tables]",
)
@click.option(
    "--license",
    "--licence",
    metavar="NAME",
    help="huggingface: the licence that the card states, such as cc-by-4.0.  [default: none]",
)
@workers_option
@json_option
def export_command(as_json: bool, **arguments: Any) -> None:
    """Write a dataset in another tool's format."""
    from hwpgt.stages.export import export

    summary = export(**arguments)
    if as_json:
        print_json(summary.to_dict())
        return
    click.echo(f"Exported {summary.folder} as {summary.format}")
    for name, tally in summary.tallies().items():
        for outcome, counts in (("written", tally.written), ("left out", tally.left_out)):
            if counts:
                click.echo(f"  {name} {outcome}: {_counts(counts)}")
    if summary.without_header:
        click.echo(f"  tables with no header row: {summary.without_header:,}")
    if summary.format == "spade" and not arguments["tokenizer"]:
        click.echo("  The words have no token ids. To train BROS, export with --tokenizer.")


def _counts(counts: Mapping[str, int]) -> str:
    each = ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))
    return f"{sum(counts.values()):,} ({each})"


@click.command("import")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@output_dataset_option()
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
    """Add table images that were labelled elsewhere, or take back reviewed workbooks.

    A SOURCE is a PubTabNet JSON Lines file, or a folder of images that each have an .html file of
    the same name. For spade and funsd it is a .json file or a folder of them, one for each image.
    A SOURCE may instead be a workbook from `hwpgt review`, or a folder of them. A label for an
    image that the dataset has replaces that table's label.
    """
    from hwpgt.report.terminal import damage_lines
    from hwpgt.stages.import_labels import import_labels

    summary = import_labels(**arguments)
    if as_json:
        print_json(summary.to_dict())
        return
    click.echo(f"Imported {summary.imported:,} of {summary.images:,} labels into {summary.dataset}")
    if summary.decisions:
        click.echo(f"Decisions recorded: {_counts(summary.decisions)}")
    if summary.unchanged:
        click.echo(f"Unchanged: {summary.unchanged:,}")
    if summary.unapproved:
        click.echo(f"Edited, but left out until approved: {len(summary.unapproved):,}")
    for sheet in summary.unapproved[:PROBLEMS_SHOWN]:
        click.echo(f"  {sheet}")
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


@click.command("review")
@dataset_argument
@click.argument("scans", metavar="[SCAN]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    type=click.Path(path_type=Path),
    help="A folder, or one new .xlsx file.  [default: DATASET/workbooks]",
)
@click.option("--run", metavar="NAME", help="Choose where this run disagrees, worst first.")
@click.option("--table", "tables", multiple=True, metavar="ID", help="This table. Repeatable.")
@click.option(
    "--state",
    "states",
    multiple=True,
    type=click.Choice(["draft", "unreviewed", "approved", "corrected", "excluded"]),
    help="Only tables in this state. Repeatable.  [default: draft and unreviewed]",
)
@origins_option
@click.option(
    "--split", "splits", multiple=True, help="Only this split. With scans, the split to give them."
)
@click.option(
    "--variant", "variants", multiple=True, help="Only this variant.  [default: original]"
)
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(KINDS),
    help="Only this kind. Repeatable.  [default: data and form]",
)
@click.option("--source", metavar="TEXT", help="Only documents whose path has this in it.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    help="The most tables to write.  [default: 100, or all that are named or scanned]",
)
@click.option("--seed", type=int, default=0, help="For another random sample.")
@click.option(
    "--undo",
    multiple=True,
    metavar="ID|FILE",
    help="Instead, take back this table's latest decision, or this workbook's. Repeatable.",
)
@click.option(
    "--erase-pruned",
    "erase",
    is_flag=True,
    help="Instead, erase for good the decisions about documents that have left the dataset.",
)
@page_option
@parser_options
@json_option
def review_command(as_json: bool, undo: tuple[str, ...], erase: bool, **arguments: Any) -> None:
    """Write workbooks in which a reviewer checks labels.

    Each sheet has a table's picture beside its grid, and `hwpgt import` takes them back. A SCAN is
    an image, a PDF or a folder of them, whose labels the parser drafts. With none, a random sample
    of the dataset's tables is written.
    """
    from hwpgt.report.terminal import printable
    from hwpgt.stages.review import erase_pruned, review, undo_review

    # In `--undo *.xlsx`, every file but the first would be taken for a scan, and passed over.
    if sum(map(bool, (undo, erase, arguments["scans"]))) > 1:
        raise click.UsageError(
            "Give only one of scans, --undo and --erase-pruned. Repeat --undo for each ID or file."
        )
    if erase:
        erased = erase_pruned(arguments["dataset"])
        if as_json:
            print_json({"erased": erased})
        else:
            click.echo(f"Decisions erased: {erased:,}")
        return
    if undo:
        undone = undo_review(arguments["dataset"], undo)
        if as_json:
            print_json({"undone": undone})
        else:
            click.echo(f"Decisions undone: {len(undone):,}")
        return
    summary = review(**arguments)
    if as_json:
        print_json(summary.to_dict())
        return
    for warning in summary.warnings:
        click.echo(printable(warning), err=True)
    if arguments["scans"]:
        click.echo(f"Tables drafted: {summary.drafted:,}")
    click.echo(f"Tables to review: {summary.tables:,} of {summary.matching:,}")
    for workbook in summary.workbooks:
        click.echo(f"  {workbook}")
    if summary.workbooks:
        click.echo(f"When they come back: hwpgt import WORKBOOK... -o {summary.dataset}")
