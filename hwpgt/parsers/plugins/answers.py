"""Reading whatever a plug-in returns or prints into a Parsed."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hwpgt.execution.isolation import describe
from hwpgt.formats.records import (
    MAX_CHARACTERS,
    REASONING_START,
    TEXT_KEYS,
    UnfinishedAnswerError,
    read_tables,
    without_reasoning,
)
from hwpgt.formats.tiling import encodable, read_box, read_cell_list
from hwpgt.parsers.base import Parsed
from hwpgt.table import Table

JSON_START = re.compile(r'\{|\[\s*[\[\]{"]')
MAX_REASON_CHARS = 400


def understand(answer: object) -> Parsed:
    """Read an answer: HTML, Markdown, OTSL or JSON text, a Table, a record, or rows of values."""
    if isinstance(answer, Parsed):
        return answer
    if isinstance(answer, bytes):
        answer = answer.decode("utf-8-sig", errors="replace")
    raw = encodable(answer) if isinstance(answer, str) else None
    if raw and len(raw) > MAX_CHARACTERS:
        error = f"the output is longer than {MAX_CHARACTERS:,} characters"
        return Parsed(raw=raw[:MAX_CHARACTERS], error=error)
    try:
        tables = tuple(table for table in _tables(raw or answer) if table.cells)
    except UnfinishedAnswerError as error:
        # With its text it would count as answered, and never be asked for again.
        return Parsed(error=str(error))
    except Exception as error:  # Anything may be wrong with a stranger's output.
        kept = raw or repr(answer)[:MAX_CHARACTERS]
        return Parsed(raw=kept, error=f"the output was not understood ({describe(error)})")
    return Parsed(tables, raw)


def require_boxes(parsed: Parsed) -> Parsed:
    if all(table.box for table in parsed.tables):
        return parsed
    return Parsed(raw=parsed.raw, error="with --own-detection each table needs its box")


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
    for candidate in _json_candidates(text):
        if JSON_START.match(candidate):
            with suppress(json.JSONDecodeError):
                return _tables(json.loads(candidate))
    if tables := read_tables(encodable(text)):
        return tables
    raise ValueError("it holds no HTML, Markdown, OTSL or JSON table")


def _json_candidates(text: str) -> Iterator[str]:
    def unfenced(text: str) -> str:
        return text.strip().removeprefix("```json").removesuffix("```").strip()

    # A program may print its log before its answer, and a record's own text may hold reasoning.
    log, _, last_line = unfenced(text).rpartition("\n")
    yield unfenced(text)
    if not REASONING_START.search(log):
        yield last_line
    answer = unfenced(without_reasoning(text))
    yield from (answer, answer.rpartition("\n")[2])


def _record_tables(record: Mapping[str, Any]) -> list[Table]:
    reported = record.get("error") or (record.get("status") == "failed" and record.get("reason"))
    if reported and not any(record.get(key) for key in ("cells", "tables", *TEXT_KEYS)):
        raise UnfinishedAnswerError(encodable(str(reported))[:MAX_REASON_CHARS])
    if "cells" in record:
        tables = [read_cell_list(record)]
    elif key := next((key for key in ("tables", *TEXT_KEYS) if key in record), None):
        tables = _tables(record[key])
    else:
        raise ValueError("a record needs cells, tables, html, markdown, otsl or text")
    if (box := read_box(record)) is None:
        return tables
    return [replace(table, box=box) for table in tables]


def _rows_table(rows: Sequence[Sequence[object]]) -> Table:
    cells = [
        {"row": row, "col": col, "text": value}
        for row, values in enumerate(rows)
        for col, value in enumerate(values)
    ]
    return read_cell_list({"cells": cells})
