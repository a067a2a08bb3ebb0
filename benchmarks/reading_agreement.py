"""Agreement with the reference, and of twins: `python -m benchmarks.reading_agreement CORPUS`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hwpgt.errors import DocumentError
from hwpgt.hwp.document import all_tables
from hwpgt.hwp.read import read_document
from hwpgt.hwp.text import native_grid
from hwpgt.table import Table

Reference = dict[str, Any]


def grids(path: Path) -> list[Table]:
    try:
        return [native_grid(table) for table in all_tables(read_document(path.read_bytes()))]
    except DocumentError:
        return []


def references(corpus: Path) -> Iterator[Reference]:
    with (corpus / "native_tables.jsonl").open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def reproduces(table: Table, reference: Reference) -> bool:
    """The reference's texts have no whitespace, and are null where they are not as typed."""
    return len(table.cells) == len(reference["cells"]) and all(
        place == [cell.row, cell.col, cell.row_span, cell.col_span]
        and text in (None, "".join(cell.text.split()))
        for cell, (*place, text) in zip(table.cells, reference["cells"], strict=True)
    )


def matches(tables: list[Table], document: Reference) -> Iterator[tuple[Reference, Table | None]]:
    """No table answers for two of the reference's."""
    unused = list(tables)
    for reference in document["tables"]:
        table = next((table for table in unused if reproduces(table, reference)), None)
        if table:
            unused.remove(table)
        yield reference, table


def twins(corpus: Path) -> list[tuple[Path, Path]]:
    pairs = ((path, path.with_suffix(".hwpx")) for path in sorted(corpus.glob("*/*.hwp")))
    return [pair for pair in pairs if pair[1].exists()]


def main(corpus: Path) -> None:
    n_tables = n_missed = n_documents = n_miscounted = 0
    for document in references(corpus):
        tables = grids(corpus / document["path"])
        missed = sum(table is None for _, table in matches(tables, document))
        miscounted = len(tables) != document["n_tables"]
        if missed or miscounted:
            print(f"{document['path']}: {missed} missed; {len(tables)} of {document['n_tables']}")
        n_tables += len(document["tables"])
        n_missed += missed
        n_documents += 1
        n_miscounted += miscounted
    print(f"tables reproduced: {n_tables - n_missed} of {n_tables}")
    print(
        f"documents with the right number of tables: {n_documents - n_miscounted} of {n_documents}"
    )
    pairs = twins(corpus)
    different = [hwp for hwp, hwpx in pairs if grids(hwp) != grids(hwpx)]
    print(f"twins with the same tables: {len(pairs) - len(different)} of {len(pairs)}", *different)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
