"""The `tables` command: the tables of documents as they are stored, with no rendering."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hwpgt.errors import DocumentError
from hwpgt.execution.progress import progress
from hwpgt.hwp.document import Document, all_tables
from hwpgt.hwp.read import read_document
from hwpgt.hwp.sources import Source, sources_as_typed
from hwpgt.hwp.text import native_grid
from hwpgt.paths import Paths, path_list
from hwpgt.table import Table
from hwpgt.truth.context import table_contexts
from hwpgt.truth.kind import Kind, native_kind


@dataclass(frozen=True, slots=True)
class DocumentTable:
    index: int
    """This is the table's `table_index` in a dataset."""
    grid: Table
    """The grid is the native one, as the file stores it."""
    kind: Kind
    caption: str
    unit: str
    parent: int | None
    """This is the index of the table that has this one in a cell."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "table_index": self.index,
            "kind": self.kind,
            "caption": self.caption,
            "unit": self.unit,
            "parent": self.parent,
            **self.grid.to_dict(),
        }


@dataclass(frozen=True, slots=True)
class FileTables:
    path: str
    tables: tuple[DocumentTable, ...] = ()
    error: DocumentError | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "status": "failed" if self.error else "ok",
            "reason": str(self.error) if self.error else None,
            "tables": [table.to_dict() for table in self.tables],
        }


def read_tables(paths: Paths) -> Iterator[FileTables]:
    """Yield the tables of each document in these files, folders and ZIP archives, in order.

    A document that cannot be read has an `error`. Raises HwpgtError if there is none at all.
    """
    sources = sources_as_typed(path_list(paths))
    return map(_file_tables, progress(sources, "Reading", len(sources)))


def document_tables(document: Document) -> tuple[DocumentTable, ...]:
    contexts = table_contexts(document)
    indices = {table: index for index, table in enumerate(all_tables(document))}
    return tuple(
        DocumentTable(
            index,
            native_grid(table),
            native_kind(table),
            contexts[table].caption,
            contexts[table].unit,
            indices[parent] if (parent := contexts[table].parent) else None,
        )
        for table, index in indices.items()
    )


def _file_tables(source: Source) -> FileTables:
    try:
        return FileTables(source.path, document_tables(read_document(source.read())))
    except DocumentError as error:
        # The traceback would keep the whole file in memory.
        return FileTables(source.path, error=DocumentError(error.code, error.message))
