"""The commands that work on loose files: tables, parse, extract and compare."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import click

from hwpgt.cli.options import (
    CSV_OPENING,
    as_is_option,
    cluster_option,
    join_option,
    json_line,
    json_option,
    output_file_option,
    page_option,
    parser_options,
    print_json,
    print_utf8,
    print_warnings,
    teds_option,
    text_layer_option,
    workers_option,
)
from hwpgt.errors import HwpgtError
from hwpgt.metrics.scores import TedsMode
from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.load import DEFAULT_PARSER

if TYPE_CHECKING:
    from hwpgt.stages.extract.results import ExtractedFile
    from hwpgt.stages.parse.results import ParsedFile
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
_PARSE_FORMATS = ("markdown", "html", "otsl", "csv", "json")
_EXTRACT_FORMATS = ("csv", "json")
_FORMAT_OF_SUFFIX = {".md": "markdown", ".htm": "html", ".jsonl": "json"}
_Read = TypeVar("_Read", "ParsedFile", "ExtractedFile")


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
@output_file_option
@page_option
@as_is_option
@join_option
@text_layer_option
@click.option(
    "--format",
    "text_format",
    type=click.Choice(_PARSE_FORMATS),
    help="How tables are written.  [default: markdown]",
)
@parser_options
@json_option
def parse_command(
    images: tuple[Path, ...],
    output: Path | None,
    text_format: str | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Read tables from images, PDFs or folders of them.

    An image is one table, unless it looks like a page or --page is given. A PDF always holds
    pages. What is skipped or in doubt is said on stderr.
    """
    from hwpgt.stages.parse import parse

    output, form = _destination(output, text_format, as_json, _PARSE_FORMATS)
    files = _announced(parse(images, **arguments), as_json and bool(output), "parsed")
    _deliver(files, output, form, _table_texts(files, form, bool(output)))


def _table_texts(files: Iterable[ParsedFile], form: str, is_file: bool) -> Iterator[str]:
    from hwpgt.formats.csv import to_csv
    from hwpgt.formats.html import to_html
    from hwpgt.formats.markdown import to_markdown
    from hwpgt.formats.otsl import to_otsl
    from hwpgt.postprocess.doubts import in_words

    write = {"markdown": to_markdown, "html": to_html, "otsl": to_otsl, "csv": to_csv}[form]
    line_end = "\r\n" if form == "csv" else "\n"
    opening = _OPENINGS.get(form, "") if is_file or form == "csv" else ""
    for file in files:
        for table in file.tables:
            place = f"{file.path}, {table.pages_in_words}" if len(file.pages) > 1 else file.path
            about = filter(None, (f"{table.n_rows} × {table.n_cols}", table.title, table.unit))
            checks = (
                f"check row {cell.row + 1}, column {cell.col + 1}. {in_words(cell.doubts)}"
                for cell in table.cells
                if cell.doubtful
            )
            print_warnings(place, [" ".join(about), *checks])
            yield opening + write(table).removesuffix(line_end) + 2 * line_end
            opening = ""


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
    help="For a dataset: parse the image, or take the true cells, whose scores are kept apart.",
)
@output_file_option
@page_option
@as_is_option
@join_option
@text_layer_option
@click.option(
    "--format",
    "text_format",
    type=click.Choice(_EXTRACT_FORMATS),
    help="For images: how records are written.  [default: csv]",
)
@click.option(
    "--extractor",
    type=click.Choice(["rules", "bros"]),
    help="What links values to their headers.  [default: for images the better one, else bros]",
)
@click.option(
    "--weights",
    "model",
    metavar="FOLDER",
    type=click.Path(path_type=Path),
    help="Extract with this model, which `hwpgt train bros` wrote.",
)
@partial(parser_options, weights_flag="--parser-weights")
@workers_option
@cluster_option
@json_option
def extract_command(
    sources: tuple[Path, ...],
    run: str | None,
    words: Literal["image", "truth"],
    output: Path | None,
    text_format: str | None,
    extractor: str | None,
    model: Path | None,
    workers: int | None,
    cluster: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Extract each value with its headers or key.

    From images, PDFs or folders of them, it gives records. From a dataset, it adds entities and
    links to a run and scores them.
    """
    from hwpgt.dataset.store import MANIFEST

    if as_json and text_format == "csv" and not output:
        raise click.UsageError("Give --json or --format csv, not both.")
    if model and extractor == "rules":
        raise click.UsageError("The rules have no weights. Give --weights or --extractor rules.")
    if run is None:
        from hwpgt.stages.extract.images import extract_images

        if dataset := next((path for path in sources if (path / MANIFEST).is_file()), None):
            raise click.UsageError(f"{dataset} is a dataset. Name one of its runs with --run.")
        if words == "truth" or workers or cluster:
            raise click.UsageError(
                "--words truth, --workers and --cluster need a dataset and --run."
            )
        output, form = _destination(output, text_format, as_json, _EXTRACT_FORMATS)
        found = extract_images(sources, extractor=model or extractor, **reading)
        files = _announced(found, as_json and bool(output), "read")
        _deliver(files, output, form, _record_texts(files))
        return
    options: ParserOptions = reading.pop("options")
    plain = {"page": False, "as_is": False, "join": True, "text_layer": True}
    is_for_images = reading != plain | {"parser": DEFAULT_PARSER} or options.weights
    if len(sources) > 1 or is_for_images or output or text_format == "csv":
        raise click.UsageError("--run takes one dataset, and none of the options for images.")

    from hwpgt.report.terminal import extraction_text

    arguments: dict[str, Any] = {"words": words, "extractor": model or extractor}
    arguments["device"] = options.device
    if cluster is None:
        from hwpgt.stages.extract import extract

        summary = extract(sources[0], run, workers=workers, **arguments)
    else:
        from hwpgt.flows.pipeline import extract_on

        summary = extract_on(cluster, sources[0], run, **arguments)
    if as_json or text_format == "json":
        print_json(summary.to_dict())
    else:
        click.echo(extraction_text(summary, words))


def _record_texts(files: Iterable[ExtractedFile]) -> Iterator[str]:
    from hwpgt.stages.extract.results import CSV_COLUMNS, csv_lines

    yield CSV_OPENING + csv_lines([CSV_COLUMNS])
    yield from (file.to_csv() for file in files)


def _destination(
    output: Path | None, text_format: str | None, as_json: bool, formats: tuple[str, ...]
) -> tuple[Path | None, str]:
    """Return the file to write, or None for stdout, and its format."""
    from hwpgt.stages.parse.sources import SUFFIXES

    if output is None or str(output) == "-":
        return None, "json" if as_json else text_format or formats[0]
    suffix = output.suffix.lower()
    if suffix in SUFFIXES or (output.exists() and not output.is_file()):
        raise click.UsageError(f"{output} is no place for tables. Name a file such as facts.xlsx.")
    named = _FORMAT_OF_SUFFIX.get(suffix, suffix[1:])
    if named not in (*formats, "xlsx"):
        if not text_format or suffix.startswith((".xl", ".ods")):
            choices = ", ".join(("xlsx", *formats))
            raise click.UsageError(f"{output} names none of the formats {choices}.")
        return output, text_format
    if text_format not in (None, named):
        raise click.UsageError(f"{output} is no name for --format {text_format}.")
    return output, named


def _announced(files: Iterable[_Read], prints_json: bool, done: str) -> Iterator[_Read]:
    """Print each file's warnings. Raises HwpgtError at the end if no file was read."""
    any_read = False
    for file in files:
        any_read |= file.was_read
        print_warnings(file.path, file.warnings)
        if prints_json:
            print_json(file.to_dict())
        yield file
    if not any_read:
        raise HwpgtError(f"No file could be {done}.")


def _deliver(files: Iterable[_Read], output: Path | None, form: str, texts: Iterable[str]) -> None:
    """Write a workbook or JSON of the files, or else their `texts`. A failure leaves no file."""
    if form == "json":
        texts = (json_line(file.to_dict()) + "\n" for file in files)
    if output is None:
        for text in texts:
            print_utf8(text)
    elif form == "xlsx":
        from hwpgt.stages.workbook import write_workbook

        write_workbook(files, output)
    else:
        from hwpgt.dataset.shards import atomic_file

        with atomic_file(output) as scratch, scratch.open("wb") as file:
            file.writelines(text.encode() for text in texts)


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
