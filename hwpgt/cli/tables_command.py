"""`hwpgt tables`."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

import click

from hwpgt.cli.shared import CSV_OPENING, json_option, print_json, print_utf8
from hwpgt.errors import HwpgtError

if TYPE_CHECKING:
    from hwpgt.stages.tables import DocumentTable, FileTables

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
def command(files: tuple[str, ...], form: str | None, as_json: bool) -> None:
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
