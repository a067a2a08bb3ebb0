"""`hwpgt parse`."""

from pathlib import Path

import click

from hwpgt.cli.image_options import as_is_option, page_option, print_warnings
from hwpgt.cli.parser_options import parser_options
from hwpgt.cli.shared import CSV_OPENING, json_option, print_json, print_utf8
from hwpgt.errors import HwpgtError
from hwpgt.parsers.options import ParserOptions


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
def command(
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
