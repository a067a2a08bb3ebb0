"""Whatever a plug-in returns or prints, as a Parsed."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hwpgt.formats.detect import MAX_CHARACTERS, read_tables
from hwpgt.formats.grid import MAX_SLOTS, fill_gaps
from hwpgt.metrics.padding import PADDING
from hwpgt.parsers.base import Parsed
from hwpgt.parsers.pages import describe
from hwpgt.table import Box, Cell, Table

JSON_START = re.compile(r'\{|\[\s*[\[\]{"]')


def understand(answer: object) -> Parsed:
    """Text is HTML, Markdown, OTSL or JSON. docs/parsers.md lists the other shapes."""
    if isinstance(answer, Parsed):
        return answer
    if isinstance(answer, bytes):
        answer = answer.decode("utf-8-sig", errors="replace")
    raw = _encodable(answer) if isinstance(answer, str) else None
    if raw and len(raw) > MAX_CHARACTERS:
        error = f"the output is longer than {MAX_CHARACTERS:,} characters"
        return Parsed(raw=raw[:MAX_CHARACTERS], error=error)
    try:
        tables = tuple(table for table in _tables(raw or answer) if table.cells)
    except Exception as error:  # Anything may be wrong with a stranger's output.
        kept = raw or repr(answer)[:MAX_CHARACTERS]
        return Parsed(raw=kept, error=f"the output was not understood ({describe(error)})")
    return Parsed(tables, raw)


def require_boxes(parsed: Parsed) -> Parsed:
    if all(table.box for table in parsed.tables):
        return parsed
    return Parsed(raw=parsed.raw, error="with --own-detection each table needs its box")


def _encodable(text: str) -> str:
    # JSON can spell half a surrogate pair, which Parquet cannot store.
    return text.encode(errors="replace").decode()


def _tables(answer: object) -> list[Table]:
    match answer:
        case None:
            return []
        case Table():
            # Rebuilt, since its numbers may be numpy's, which JSON cannot write.
            return _record_tables(answer.to_dict() | {"box": answer.box})
        case str():
            return _text_tables(answer)
        case Mapping():
            return _record_tables(answer)
        case [list() | tuple(), *_] if isinstance(answer, Sequence):
            return [_rows_table(answer)]
        case [*items]:
            return [table for item in items for table in _tables(item)]
    raise TypeError(f"a {type(answer).__name__} is not a table")


def _text_tables(text: str) -> list[Table]:
    if not text.strip():
        return []
    unfenced = text.strip().removeprefix("```json").removesuffix("```").strip()
    # A program may print its log before its answer.
    for candidate in (unfenced, unfenced.rpartition("\n")[2]):
        if JSON_START.match(candidate):
            with suppress(json.JSONDecodeError):
                return _tables(json.loads(candidate))
    if tables := read_tables(_encodable(text)):
        return tables
    raise ValueError("it holds no HTML, Markdown, OTSL or JSON table")


def _record_tables(record: Mapping[str, Any]) -> list[Table]:
    if "cells" in record:
        tables = [_grid_table(record)]
    elif key := next((key for key in ("tables", "html", "text") if key in record), None):
        tables = _tables(record[key])
    else:
        raise ValueError("a record needs cells, tables, html or text")
    if (box := _box(record)) is None:
        return tables
    return [replace(table, box=box) for table in tables]


def _box(record: Mapping[str, Any]) -> Box | None:
    if record.get("box") is None:
        return None
    box = Box(*map(float, record["box"]))
    if not all(map(math.isfinite, box)):
        raise ValueError(f"{list(box)} is not a box")
    return box


def _grid_table(record: Mapping[str, Any]) -> Table:
    """Slots that no cell covers are blank, as many tools leave blank cells out."""
    cells = [
        Cell(
            int(cell["row"]),
            int(cell["col"]),
            int(cell.get("row_span", 1)),
            int(cell.get("col_span", 1)),
            _cell_text(cell.get("text")),
            tuple((int(start), int(end)) for start, end in cell.get("superscripts") or ()),
            bool(cell.get("header")),
            flags=PADDING if tuple(cell.get("flags") or ()) == PADDING else (),
            box=_box(cell),
        )
        for cell in record["cells"]
    ]
    if sum(len(cell.rows) * len(cell.cols) for cell in cells) > MAX_SLOTS:
        raise ValueError(f"the cells cover more than {MAX_SLOTS:,} slots")
    last_row, last_col = int(record.get("n_rows", 0)) - 1, int(record.get("n_cols", 0)) - 1
    has_corner = any(cell.rows.stop > last_row and cell.cols.stop > last_col for cell in cells)
    if min(last_row, last_col) >= 0 and not has_corner:
        cells.append(Cell(last_row, last_col, flags=PADDING))
    return fill_gaps(cells, PADDING)


def _rows_table(rows: Sequence[Sequence[object]]) -> Table:
    cells = [
        {"row": row, "col": col, "text": value}
        for row, values in enumerate(rows)
        for col, value in enumerate(values)
    ]
    return _grid_table({"cells": cells})


def _cell_text(value: object) -> str:
    return "" if value is None else _encodable(str(value))
