"""The commands that work on loose files: tables, parse, extract and compare."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from hwpgt.cli.options import (
    CSV_OPENING,
    as_is_option,
    cluster_option,
    json_option,
    page_option,
    parser_options,
    print_json,
    print_utf8,
    print_warnings,
    teds_option,
)
from hwpgt.errors import HwpgtError
from hwpgt.execution import DEVICES
from hwpgt.metrics.scores import TedsMode
from hwpgt.parsers.base import ParserOptions

if TYPE_CHECKING:
    from hwpgt.stages.tables import DocumentTable, FileTables

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPENINGS = {
    "html": (
        '<!doctype html>\n<meta charset="utf-8">\n<title>Tables</title>\n'
        "<style>table{border-collapse:collapse}td,th{border:1px solid #999;padding:2px 6px}"
        "</style>\n"
    ),
    "csv": CSV_OPENING,
}


@click.command("tables")
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "html", "csv"], case_sensitive=False),
    help="For people. The default is markdown.",
)
@json_option
def tables_command(files: tuple[str, ...], form: str | None, as_json: bool) -> None:
    """Print every table of HWP, HWPX and HWPML FILES, or of folders and ZIP archives of them."""
    from hwpgt.stages.tables import read_tables

    if form and as_json:
        raise click.UsageError("choose either --format or --json")
    n_read = 0
    for file in read_tables(files):
        if as_json:
            print_json(file.to_dict())
        elif file.error:
            click.echo(f"{file.path}: {file.error}", err=True)
        else:
            opening = "" if n_read else _OPENINGS.get(form or "", "")
            print_utf8(opening + "".join(_blocks(file, form or "markdown")))
            if not file.tables:
                click.echo(f"{file.path}: no tables", err=True)
        n_read += not file.error
    if not n_read:
        raise HwpgtError("no document could be read")


def _blocks(file: FileTables, form: str) -> Iterator[str]:
    from hwpgt.formats.csv import to_csv
    from hwpgt.formats.html import to_html
    from hwpgt.formats.markdown import escape_markdown, to_markdown

    for table in file.tables:
        title = _title(file, table)
        notes = [" ".join(note.split()) for note in (table.caption, table.unit) if note]
        if form == "csv":
            yield to_csv(table.grid) + "\r\n"
        elif form == "html":
            yield f"<h2>{escape(title)}</h2>\n"
            yield from (f"<p>{escape(note)}</p>\n" for note in notes)
            yield to_html(table.grid) + "\n"
        else:
            yield f"## {escape_markdown(title)}\n\n"
            yield from (f"{escape_markdown(note)}\n\n" for note in notes)
            yield to_markdown(table.grid).rstrip("\n") + "\n\n"


def _title(file: FileTables, table: DocumentTable) -> str:
    inside = "" if table.parent is None else f", inside table {table.parent}"
    return f"{file.path}, table {table.index} ({table.kind}{inside})"


@click.command("parse")
@click.argument("images", nargs=-1, required=True, type=click.Path(path_type=Path))
@page_option
@as_is_option
@click.option(
    "--format",
    "text_format",
    type=click.Choice(["markdown", "html", "otsl", "csv"]),
    default="markdown",
    show_default=True,
    help="How tables are printed without --json.",
)
@parser_options
@json_option
def parse_command(
    images: tuple[Path, ...],
    page: bool,
    as_is: bool,
    text_format: str,
    parser: str,
    options: ParserOptions,
    as_json: bool,
) -> None:
    """Read tables from images, PDFs or folders of them.

    An image is one table, unless it looks like a page or --page is given. A PDF always holds
    pages. What is skipped or in doubt is said on stderr.
    """
    from hwpgt.formats.csv import to_csv
    from hwpgt.formats.html import to_html
    from hwpgt.formats.markdown import to_markdown
    from hwpgt.formats.otsl import to_otsl
    from hwpgt.stages.parse import parse

    write = {"markdown": to_markdown, "html": to_html, "otsl": to_otsl, "csv": to_csv}[text_format]
    opening, line_end = (CSV_OPENING, "\r\n") if text_format == "csv" else ("", "\n")
    any_read = False
    for file in parse(images, parser, page=page, as_is=as_is, options=options):
        any_read |= file.was_read
        print_warnings(file.path, file.warnings)
        if as_json:
            print_json(file.to_dict())
            continue
        for number, answer in enumerate(file.pages, 1):
            place = f"{file.path}, page {number}" if len(file.pages) > 1 else file.path
            for table in answer.tables:
                click.echo(f"{place}: {table.n_rows} × {table.n_cols}", err=True)
                print_utf8(opening + write(table).removesuffix(line_end) + 2 * line_end)
                opening = ""
    if not any_read:
        raise HwpgtError("No file could be parsed.")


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
def extract_command(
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

    from hwpgt.report.terminal import extraction_text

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
    from hwpgt.extraction.records import CSV_COLUMNS, csv_lines, csv_row
    from hwpgt.stages.extract.images import extract_images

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


@click.command("compare")
@click.argument("truth", type=_FILE)
@click.argument("prediction", type=_FILE)
@teds_option
@json_option
def compare_command(truth: Path, prediction: Path, teds: TedsMode, as_json: bool) -> None:
    """Score two JSON Lines files of {"id", "html"}, with no dataset.

    A prediction may give its image's path in place of the id, as `hwpgt parse --json` does.
    With --json, print a line for each id of TRUTH.
    """
    from hwpgt.report.terminal import comparison_text
    from hwpgt.stages.compare import compare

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
