"""What `hwpgt extract` gives for a file, and its records as JSON and as CSV."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

from hwpgt.extraction.records import Record
from hwpgt.formats.csv import inert
from hwpgt.postprocess.doubts import in_words
from hwpgt.stages.parse.results import WholeTable

CSV_COLUMNS = (
    "path",
    "page",
    "table",
    "value",
    "row_headers",
    "column_headers",
    "keys",
    "unit",
    "label",
    "number",
    "title",
    "confidence",
    "doubtful",
    "doubts",
    "check",
    "whole_table",
    "cell",
    "box",
)
NAME_SEPARATOR = " > "


@dataclass(frozen=True, slots=True)
class ExtractedFile:
    path: str
    records: tuple[Record, ...]
    reason: str | None
    """Why the file, or a part of it, gave no records."""
    warnings: tuple[str, ...]
    """Everything that failed, was skipped or is in doubt, other than single values."""
    was_read: bool
    """Whether the models answered for any of it, if only that it holds no values."""
    tables: tuple[WholeTable, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "status": "failed" if self.reason else "ok",
            "reason": self.reason,
            "warnings": list(self.warnings),
            "records": [_fields(self.path, record) for record in self.records],
        }

    def to_csv(self) -> str:
        """Return a line for each record, with the fields of CSV_COLUMNS."""
        rows = (flat_fields(self.path, record) for record in self.records)
        return csv_lines([_spelt(row[column]) for column in CSV_COLUMNS] for row in rows)


def _fields(path: str, record: Record) -> dict[str, Any]:
    own = {field.name: getattr(record, field.name) for field in fields(record)}
    return {"path": path, **own, "check": in_words(record.doubts) or None}


def flat_fields(path: str, record: Record) -> dict[str, Any]:
    """Return the record's fields with each list as one text."""
    flat = _fields(path, record)
    for name in ("row_headers", "column_headers", "keys"):
        flat[name] = NAME_SEPARATOR.join(flat[name])
    for name in ("doubts", "cell", "box"):
        flat[name] = " ".join(map(str, flat[name] or ()))
    return flat


def _spelt(field: object) -> str:
    if isinstance(field, float):
        return f"{Decimal(str(field)):f}"
    return "" if field is None else str(field).lower() if isinstance(field, bool) else str(field)


def csv_lines(rows: Iterable[Iterable[str]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(map(inert, row) for row in rows)
    return out.getvalue()
