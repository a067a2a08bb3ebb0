"""The tables in one answer of another tool, whether that is text, JSON or Python objects."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from hwpgt.errors import HwpgtError
from hwpgt.formats.html import read_html
from hwpgt.formats.latex import split_at_tabulars, with_latex_read
from hwpgt.formats.layouts import table_blocks, wrapped_result
from hwpgt.formats.markdown import read_markdown
from hwpgt.formats.otsl import CELL_TOKEN, read_otsl
from hwpgt.formats.prompts import NO_TABLE
from hwpgt.formats.tiling import Size, encodable, read_box, read_cell_list
from hwpgt.table import Box, Table

MAX_CHARACTERS = 2_000_000
MAX_REASON_CHARS = 400
TEXT_KEYS = ("html", "markdown", "otsl", "latex", "text", "raw")

_HTML_CELL = re.compile(r"<t[dh][\s>/]", re.IGNORECASE)
_PIPE_ROW = re.compile(r"^[ \t]*\|.*", re.MULTILINE)
_TABLE_TAG = re.compile(rf"{_PIPE_ROW.pattern}|<(/?)table\b[^<>]*>", re.MULTILINE | re.IGNORECASE)
_OTSL_EDGE = re.compile(r"(?=<otsl>)|(?<=</otsl>)")
_JSON_START = re.compile(
    r'(?:^|</think(?:ing)?>)[ \t]*(?:```(?:json)?[ \t]*)?(?=\{\s*["}]|\[\s*[\[\]{"])',
    re.MULTILINE | re.IGNORECASE,
)
_JSON_END = re.compile(r"[ \t\r]*(?:```|$)", re.MULTILINE)
_DECODER = json.JSONDecoder()
_REASONING_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_REASONING_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)


class UnfinishedAnswerError(HwpgtError):
    """The tool stopped before it gave its answer."""


class NoTableError(ValueError):
    """The answer is not empty, yet holds nothing that could be a table."""


@dataclass(frozen=True, slots=True)
class Subject:
    """What an answer is about, as far as that changes how it is read."""

    size_px: Size | None = None
    """The image's size, which boxes in another frame need."""
    is_whole: bool = False
    """On a whole page or document, a nested table is a table of its own."""
    is_label: bool = False
    """A label's HTML is what the image shows, even where that looks like LaTeX."""


UNKNOWN = Subject()


# --- Text


def read_tables(text: str, subject: Subject = UNKNOWN) -> list[Table]:
    """Return the text's tables of HTML, OTSL, LaTeX and Markdown, in order.

    Raises HwpgtError past MAX_CHARACTERS, past `tiling.MAX_SLOTS` in one table, or if the text
    ends in a model's reasoning.
    """
    if len(text) > MAX_CHARACTERS:
        raise HwpgtError(f"the text is longer than {MAX_CHARACTERS:,} characters")
    parts = (p for each in _split_at_html(_without_reasoning(text)) for p in _OTSL_EDGE.split(each))
    return [t for part in parts for t in _part_tables(part, subject) if t.cells]


def _without_reasoning(text: str) -> str:
    """Return what follows a reasoning model's drafts, which are not its answer."""
    answer = _REASONING_END.split(text)[-1]
    if start := _REASONING_START.search(answer):
        raise UnfinishedAnswerError(f"the output ends inside {start[0]}, before any answer")
    return answer


def _split_at_html(text: str) -> Iterator[str]:
    """Tools write a page's plain tables with pipes, and those with merged cells as HTML."""
    start = depth = 0
    for tag in _TABLE_TAG.finditer(text):
        if tag[1] is None or (tag[1] and not depth):
            continue
        depth += -1 if tag[1] else 1
        if depth == (0 if tag[1] else 1):
            end = tag.end() if tag[1] else tag.start()
            yield text[start:end]
            start = end
    yield text[start:]


def _part_tables(text: str, subject: Subject) -> Iterable[Table]:
    if _HTML_CELL.search(_PIPE_ROW.sub("", text)):
        tables = read_html(text, keeps_nested=subject.is_whole)
    elif CELL_TOKEN.search(text):
        tables = read_otsl(text, subject.size_px)
    else:
        parts = split_at_tabulars(text)
        return [t for p in parts for t in (read_markdown(p) if isinstance(p, str) else [p])]
    return tables if subject.is_label else map(with_latex_read, tables)


# --- Anything


def read_answer(answer: object, subject: Subject = UNKNOWN) -> list[Table]:
    """Return the tables of text, a Table, a record, rows of values, or a list of those.

    Raises NoTableError if it is none of these, and any error at all if a table is malformed.
    """
    match answer:
        case None:
            return []
        case Table():
            # Rebuilt, since its numbers may be numpy's, which JSON cannot write.
            return _record_tables(answer.to_dict() | {"box": answer.box}, subject)
        case str():
            return _text_tables(answer, subject)
        case Mapping():
            return _record_tables(answer, subject)
        case [list() | tuple(), *_] if isinstance(answer, Sequence) and _are_rows(answer):
            return [_rows_table(answer)]
        case [*items]:
            return _list_tables(items, subject)
    raise TypeError(f"a {type(answer).__name__} is not a table")


def _are_rows(items: Sequence[Any]) -> bool:
    """The alternative is a list of pages, or of tables that are each a list of rows."""
    return not any(
        isinstance(value, Mapping | list | tuple | Table)
        or (isinstance(value, str) and (_HTML_CELL.search(value) or CELL_TOKEN.search(value)))
        for row in items
        for value in row
    )


def _list_tables(items: Sequence[object], subject: Subject) -> list[Table]:
    """A caption or a paragraph among the tables is passed over."""
    tables, faults = [], []
    for item in items:
        try:
            tables += read_answer(item, subject)
        except NoTableError as fault:
            faults.append(fault)
    if items and len(faults) == len(items):
        raise faults[0]
    return tables


def _text_tables(text: str, subject: Subject) -> list[Table]:
    if text.strip() in ("", NO_TABLE):
        return []
    values, around = _json_among(encodable(text))
    tables = read_tables(around, subject)
    # A program's log may show a table before its answer, and a document may quote some JSON.
    is_json_last = bool(values) and text.rstrip().rstrip("`").rstrip().endswith(("}", "]"))
    if values and (not tables or (is_json_last and _tables_if_any(values[-1], subject))):
        return _list_tables(values, subject)
    if tables:
        return tables
    raise NoTableError("it holds no HTML, Markdown, OTSL, LaTeX or JSON table")


def _json_among(text: str) -> tuple[list[object], str]:
    """Return the JSON values that fill whole lines, such as one for each page, and the other text.

    Reasoning is looked for only outside them, since a record's own text may hold some.
    """
    found: list[tuple[object, bool]] = []
    around, done, at, length = [], 0, 0, len(text.rstrip())
    while start := _JSON_START.search(text, at):
        try:
            value, at = _DECODER.raw_decode(text, start.end())
        except json.JSONDecodeError as error:
            is_cut_off = error.msg.startswith("Unterminated") or length - error.pos < len(r"\uac00")
            # Its HTML would otherwise be read with JSON's escapes in the cells.
            if is_cut_off and _HTML_CELL.search(text, start.end()):
                raise UnfinishedAnswerError("the output ends in the middle of its JSON") from None
            at = max(error.pos, start.end() + 1)
            continue
        if _JSON_END.match(text, at):
            around.append(text[done : start.end()])
            if _REASONING_END.search(around[-1]):
                found.clear()
            # One with no string may be a check box in a cell, or some numbers in a log.
            has_string = '"' in text[start.end() : at]
            found.append((value, has_string))
            done = at if has_string else start.end()
    if _REASONING_END.search(text, done):
        found.clear()
    values = [value for value, has_string in found if has_string] or [v for v, _ in found[-1:]]
    return values, "".join(around) + text[done:]


def _record_tables(record: Mapping[str, Any], subject: Subject) -> list[Table]:
    if (blocks := table_blocks(record, subject.size_px)) is not None:
        found = ((_tables_if_any(content, subject), box) for content, box in blocks)
        return [table for tables, box in found for table in _boxed(tables, box)]
    if (result := wrapped_result(record)) and not record.get("error"):
        return read_answer(result, subject)
    reported = record.get("error") or (record.get("status") == "failed" and record.get("reason"))
    given = [key for key in ("tables", *TEXT_KEYS) if record.get(key)]
    if reported and not (given or record.get("cells")):
        raise UnfinishedAnswerError(encodable(str(reported))[:MAX_REASON_CHARS])
    if "cells" in record:
        return _boxed([read_cell_list(record)], read_box(record))
    if not {"tables", *TEXT_KEYS} & record.keys():
        raise NoTableError("a record needs cells, tables, html, markdown, otsl, latex or text")
    if isinstance(record.get("html"), Mapping):
        raise TypeError('"html" must be a string')
    # Tools give the same tables in several forms, and leave blank those that were not asked for.
    for key in given[:-1]:
        if tables := _tables_if_any(record[key], subject):
            return _boxed(tables, read_box(record))
    return _boxed(read_answer(record[given[-1]], subject) if given else [], read_box(record))


def _tables_if_any(answer: object, subject: Subject) -> list[Table]:
    with suppress(NoTableError):
        return read_answer(answer, subject)
    return []


def _boxed(tables: list[Table], box: Box | None) -> list[Table]:
    """A box can be only one table's, and any others are nested in that one or follow it."""
    return [replace(tables[0], box=box), *tables[1:]] if tables and box else tables


def _rows_table(rows: Sequence[Sequence[object]]) -> Table:
    cells = [
        {"row": row, "col": col, "text": value}
        for row, values in enumerate(rows)
        for col, value in enumerate(values)
    ]
    return read_cell_list({"cells": cells})
