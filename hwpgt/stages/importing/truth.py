"""A label as a Table. What a parser's output would be forgiven, truth is not."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hwpgt.entities import Extraction
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.formats.html import to_html
from hwpgt.formats.pubtabnet import pubtabnet_html
from hwpgt.formats.records import Record
from hwpgt.formats.spade import from_funsd, from_spade
from hwpgt.stages.importing.labels import EntityFile, WrittenLabel
from hwpgt.table import Box, Table, Word, written_cells

ENTITY_FORMATS = {"spade": ("parse", from_spade), "funsd": ("form", from_funsd)}
"""The key that tells each, and its reader."""


@dataclass(frozen=True, slots=True)
class Label:
    table: Table
    html: str
    """PubTabNet's keeps its inline tags, which its published TEDS counts."""
    words: tuple[Word, ...] = ()
    """PubTabNet boxes a cell's whole text, so that is one word."""
    extraction: Extraction | None = None
    size_px: tuple[float, float] | None = None
    """Of the image that was labelled, if the label says."""


def read_label(written: WrittenLabel) -> Label:
    """Raises DocumentError, whose code is the reason for rejecting the table."""
    if isinstance(written, DocumentError):
        raise written
    try:
        if isinstance(written, EntityFile):
            return _from_entities(written)
        fields: Mapping[str, Any] = (
            {"html": written.read_text("utf-8-sig")} if isinstance(written, Path) else written
        )
        if isinstance(fields.get("html"), dict):
            return _from_tokens(fields["html"])
        table = _only_table(fields)
        table = _with_flags(table, fields.get("flags") or [()] * len(table.cells))
        return Label(table, to_html(table))
    except DocumentError:
        raise
    except UnicodeError as error:
        raise DocumentError("not_utf8", "the label is not UTF-8 text; save it as UTF-8") from error
    except KeyError as error:
        raise DocumentError("bad_label", f"the label has no {error}") from error
    except (
        HwpgtError,
        OSError,
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise DocumentError("bad_label", str(error)) from error


def _from_entities(file: EntityFile) -> Label:
    """These have no grid."""
    try:
        data = json.loads(file.path.read_text("utf-8-sig"))
    except json.JSONDecodeError as error:
        raise DocumentError("bad_label", f"{file.path.name} is not JSON: {error}") from error
    if not isinstance(data, dict):
        raise DocumentError("bad_label", "the file must hold a JSON object, for one image")
    _check_encodable(data)
    shown = next((name for name, (key, _) in ENTITY_FORMATS.items() if key in data), file.format)
    if shown != file.format:
        raise DocumentError("bad_label", f"it is in {shown} form; import it with --format {shown}")
    words, extraction, size_px = ENTITY_FORMATS[file.format][1](data)
    return Label(Table(0, 0, ()), "", words, extraction, size_px)


def _check_encodable(fields: object) -> None:
    """Raises for half a surrogate pair, which JSON can spell and no text holds."""
    json.dumps(fields, ensure_ascii=False).encode()


def _from_tokens(annotation: Mapping[str, Any]) -> Label:
    html, entries = pubtabnet_html(annotation), annotation["cells"]
    table = _with_flags(_only_table({"html": html}), [each.get("flags") or () for each in entries])
    words = tuple(
        Word(cell.text, _box(entry["bbox"]), index)
        for index, (cell, entry) in enumerate(zip(table.cells, entries, strict=True))
        if cell.text and entry.get("bbox")
    )
    return Label(table, html, words)


def _only_table(fields: Mapping[str, Any]) -> Table:
    record = Record("", "", fields)
    _check_encodable(fields)
    tables = record.tables()
    if len(tables) != 1:
        code = "several_tables" if tables else "no_table"
        raise DocumentError(code, f"an image needs one table, and its label has {len(tables)}")
    table = tables[0]
    n_written = len(list(written_cells(table)))
    if n_written != len(table.cells):
        raise DocumentError(
            "ragged_table",
            f"{n_written} cells do not fill the {table.n_rows} × {table.n_cols} grid; "
            "give each row all its cells, blank ones too",
        )
    return table


def _with_flags(table: Table, flags: Sequence[Sequence[str]]) -> Table:
    """As `hwpgt export --keep-flagged` writes them."""
    pairs = zip(table.cells, flags, strict=True)
    cells = (replace(cell, flags=(*cell.flags, *map(str, more))) for cell, more in pairs)
    return replace(table, cells=tuple(cells))


def _box(values: Sequence[float]) -> Box:
    numbers = [float(value) for value in values]
    if len(numbers) != len(Box._fields) or not all(map(math.isfinite, numbers)):
        raise ValueError(f"the bbox {values} is not x0, y0, x1, y1")
    return Box(*numbers)
