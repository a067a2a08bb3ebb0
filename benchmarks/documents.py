"""What `hwpgt parse` gets right from publishers' PDFs, whole, against a dataset's printed labels.

python -m benchmarks.documents DATASET [--match TEXT] [--max-pages N] [--no-text-layer] [--errors]

Cells are those of the verified `data` and `form` fragments, scored as on the page track, so that a
missed table's cells are wrong. A table that crosses pages is grouped rightly if one table is made
of just its fragments. It is joined rightly if that also loses as many cells with text, to repeated
headings and cut cells, as lie between the fragments and the document's own table.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import click

from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.formats.images import PDF_DPI
from hwpgt.korean.folding import fold
from hwpgt.metrics.pages import match_page
from hwpgt.metrics.suite import NO_TABLE, score_table
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.pdf.document import open_print
from hwpgt.stages.parse import parse
from hwpgt.stages.parse.results import ParsedFile, Place
from hwpgt.stages.tables import read_tables
from hwpgt.table import PT_PER_INCH, UNSCORED_KINDS, Box, Cell, Table

COLUMNS = (
    "source", "origin", "variant", "table_index", "parent_index", "fragment", "n_fragments",
    "kind", "page", "box_pt", "n_rows", "n_cols", "cells", "native_cells",
)  # fmt: skip
CAUSES = ("table missed", "wrong grid", "misread")

Found = list[tuple[Row, Place | None]]
"""Each true fragment has the place of the table that was found there, if one was."""


def matched(file: ParsedFile, rows: Iterable[Row]) -> Found:
    by_page = defaultdict(list)
    for row in rows:
        by_page[row["page"]].append(row)
    found: Found = []
    for page, own in sorted(by_page.items()):
        tables = file.pages[page].tables if page < len(file.pages) else ()
        boxes = [Box(*row["box_pt"]).scaled(PDF_DPI / PT_PER_INCH) for row in own]
        unscored = [row["kind"] in UNSCORED_KINDS for row in own]
        match = match_page(boxes, unscored, [table.box for table in tables], ()).found
        found += [(row, Place(page, match[n]) if n in match else None) for n, row in enumerate(own)]
    return found


def count_cells(file: ParsedFile, found: Found, errors: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row, place in found:
        if row["kind"] in UNSCORED_KINDS:
            continue
        table = file.pages[place.page].tables[place.table] if place else NO_TABLE
        scores = score_table(Table.from_dict(row), table)
        cause = CAUSES[bool(place) + scores.exact_structure]
        n_wrong = scores.cells - scores.cells_matched
        n_wrong_numbers = scores.numeric_cells - scores.numeric_matched
        counts.update({"cells": scores.cells, f"cells: {cause}": n_wrong})
        counts.update({"numbers": scores.numeric_cells, f"numbers: {cause}": n_wrong_numbers})
        if n_wrong:
            errors.append(f"page {row['page'] + 1}: {cause}, {n_wrong} ({n_wrong_numbers} numbers)")
    return counts


def count_joins(file: ParsedFile, found: Found, source: str, errors: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    row_at = {place: row for row, place in found if place}
    for one, other in (pair for table in file.tables for pair in pairwise(table.fragments)):
        counts["joins"] += 1
        if not (one in row_at and other in row_at):
            counts["joins without a label"] += 1
        elif row_at[one]["table_index"] != row_at[other]["table_index"]:
            counts["false joins"] += 1
            counts["false joins under one heading"] += _heading(row_at[other]) == _heading(
                row_at[one]
            )
            errors.append(f"page {other.page + 1}: false join")
    whole = {table.fragments: table for table in file.tables}
    for parts, native in _crossing(found, source):
        rows, places = zip(*parts, strict=True)
        if len(parts) < rows[0]["n_fragments"]:
            counts["crossing, not all labelled"] += 1
            continue
        counts["crossing"] += 1
        if not (table := whole.get(places)):
            cause = "not grouped" if all(places) else "a fragment missed"
        else:
            true_cells = (Cell.from_dict(cell) for row in rows for cell in row["native_cells"])
            cells = (
                cell for page, index in places for cell in file.pages[page].tables[index].cells
            )
            due = _n_texts(true_cells) - _n_texts(native.cells)
            cause = "" if _n_texts(cells) - _n_texts(table.cells) == due else "wrong at a break"
        if cause:
            counts[f"crossing: {cause}"] += 1
            errors.append(f"page {rows[0]['page'] + 1}: a table of {len(parts)} parts, {cause}")
    return counts


def _heading(row: Row) -> list[str]:
    return [fold(cell["text"]) for cell in row["cells"] if not cell["row"]]


def _crossing(found: Found, source: str) -> Iterator[tuple[Found, Table]]:
    """Yield the fragments of each table that crosses pages, and its grid in the document."""
    tables: dict[int, Found] = defaultdict(list)
    for row, place in sorted(found, key=lambda each: each[0]["fragment"]):
        if row["n_fragments"] > 1 and row["kind"] not in UNSCORED_KINDS:
            tables[row["table_index"]].append((row, place))
    if tables:
        [document] = read_tables(source)
        yield from ((parts, document.tables[index].grid) for index, parts in tables.items())


def _n_texts(cells: Iterable[Cell]) -> int:
    return sum(bool(cell.text.strip()) for cell in cells)


def count_marks(file: ParsedFile) -> Counter[str]:
    cells = [cell for table in file.tables for cell in table.cells]
    counts = Counter(f"doubt: {code}" for cell in cells for code in cell.doubts)
    return counts + Counter(given=len(cells), marked=sum(cell.doubtful for cell in cells))


def summary(counts: Counter[str]) -> Iterator[str]:
    def parts(prefix: str) -> dict[str, int]:
        own = sorted(name for name in counts if name.startswith(f"{prefix}: "))
        return {name.partition(": ")[2]: counts[name] for name in own if counts[name]}

    def share(what: str) -> str:
        right = counts[what] - sum(parts(what).values())
        rate = f"{right / counts[what]:.2%}" if counts[what] else "none"
        return f"{rate} ({right:,} of {counts[what]:,}); wrong: {parts(what)}"

    yield f"{counts['documents']} PDFs, {counts['pages']:,} pages"
    yield f"numeric cells right: {share('numbers')}"
    yield f"all cells right: {share('cells')}"
    yield f"tables over pages joined rightly: {share('crossing')}"
    yield f"tables over pages with a part unlabelled: {counts['crossing, not all labelled']}"
    yield (
        f"false joins: {counts['false joins']} of {counts['joins']}, "
        f"{counts['false joins under one heading']} of them under a repeated heading; "
        f"{counts['joins without a label']} more have no label to judge by"
    )
    yield f"cells marked: {counts['marked']:,} of {counts['given']:,}; {parts('doubt')}"


def printed_documents(dataset: Dataset, match: Sequence[str]) -> Iterator[tuple[Row, list[Row]]]:
    rows = defaultdict(list)
    for row in dataset.rows("tables", COLUMNS):
        if (row["origin"], row["variant"]) == ("printed", ORIGINAL):
            rows[row["source"]].append(row)
    for document in dataset.rows("documents", ("path", "print_path")):
        if rows[document["path"]] and (not match or any(m in document["path"] for m in match)):
            yield document, rows[document["path"]]


@click.command(help=__doc__)
@click.argument("root", metavar="DATASET")
@click.option("--match", multiple=True, help="Only documents with this in their path. Repeatable.")
@click.option("--max-pages", type=int, help="Leave out longer PDFs.")
@click.option("--text-layer/--no-text-layer", default=True)
@click.option("--weights", metavar="FOLDER")
@click.option("--errors", "lists_errors", is_flag=True, help="List the tables that are wrong.")
def main(
    root: str,
    match: tuple[str, ...],
    max_pages: int | None,
    text_layer: bool,
    weights: str | None,
    lists_errors: bool,
) -> None:
    parser = load_parser(DEFAULT_PARSER, ParserOptions(weights=weights))
    by_folder: dict[str, Counter[str]] = defaultdict(Counter)
    for document, rows in printed_documents(Dataset.open(root), match):
        path = Path(document["print_path"])
        with open_print(path) as pdf:
            if max_pages and len(pdf) > max_pages:
                continue
        [file] = parse(path, parser, text_layer=text_layer)
        found, errors = matched(file, rows), list[str]()
        counts = by_folder[str(Path(document["path"]).parent)]
        counts.update(documents=1, pages=len(file.pages))
        counts.update(count_cells(file, found, errors))
        counts.update(count_joins(file, found, document["path"], errors))
        counts.update(count_marks(file))
        for line in errors if lists_errors else ():
            print(f"{path.name}, {line}")
    groups = dict(sorted(by_folder.items())) if len(by_folder) > 1 else {}
    for name, counts in (groups | {"All": sum(by_folder.values(), Counter())}).items():
        print(name, *summary(counts), sep="\n  ")


if __name__ == "__main__":
    main()
