"""`hwpgt parse`."""

from pathlib import Path

import click

from hwpgt.cli.parser_options import parser_options
from hwpgt.cli.shared import json_option, print_json
from hwpgt.errors import HwpgtError
from hwpgt.parsers.options import ParserOptions


@click.command("parse")
@click.argument("images", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--page", is_flag=True, help="Each image is a page: find its tables first.")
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
def command(
    images: tuple[Path, ...],
    page: bool,
    text_format: str,
    parser: str,
    options: ParserOptions,
    as_json: bool,
) -> None:
    """Read tables from images, PDFs or folders of them.

    An image is one table, unless --page is given. A PDF always holds pages.
    """
    from hwpgt.formats.csv import to_csv
    from hwpgt.formats.html import to_html
    from hwpgt.formats.markdown import to_markdown
    from hwpgt.formats.otsl import to_otsl
    from hwpgt.stages.parse import parse

    write = {"markdown": to_markdown, "html": to_html, "otsl": to_otsl, "csv": to_csv}[text_format]
    any_read = False
    for file in parse(images, parser, page=page, options=options):
        any_read |= not file.reason or any(not answer.error for answer in file.pages)
        if file.reason:
            click.echo(f"{file.path}: {file.reason}", err=True)
        for number in file.illegible_pages:
            click.echo(
                f"{file.path}, page {number + 1}: the words are mostly guesses. "
                "Is it sideways, upside down or blurred?",
                err=True,
            )
        if as_json:
            print_json(file.to_dict())
            continue
        tables = [(n, table) for n, answer in enumerate(file.pages, 1) for table in answer.tables]
        if not tables and not file.reason:
            click.echo(f"{file.path}: no table found", err=True)
        for number, table in tables:
            place = f"{file.path}, page {number}" if len(file.pages) > 1 else file.path
            click.echo(f"{place}: {table.n_rows} × {table.n_cols}", err=True)
            click.echo(write(table).rstrip("\n") + "\n")
    if not any_read:
        raise HwpgtError("No file could be parsed.")
