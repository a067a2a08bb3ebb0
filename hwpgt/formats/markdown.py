"""Tables as Markdown pipe tables, which have no merged cells."""

import re
from collections.abc import Iterator
from itertools import groupby

from markdown_it import MarkdownIt

from hwpgt.formats.html import cell_html, escape_stray_brackets, escape_text, read_cell
from hwpgt.formats.latex import latex_to_html
from hwpgt.formats.tiling import check_size, rows_to_table
from hwpgt.table import Cell, Table

_PIPE = re.compile(r"(?<!\\)\|")
_DELIMITER = re.compile(r":?-+:?")
_MARKUP = re.compile(r"[\\`*_\[\]|~$]")
# Tools do not escape the star of 홍*동 or 10*20*30.
_STAR_IN_WORD = re.compile(r"(?<=\w)\*(?=\w)")
# In a table, `24 is a year and [3.3](4.5) is two numbers, so code spans and links are off.
_INLINE = MarkdownIt("commonmark").disable(["backticks", "link", "autolink"])


def escape_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", escape_text(text))


def to_markdown(table: Table) -> str:
    """A merged cell's text goes in its first slot. The first row is the header."""
    rows = [[""] * table.n_cols for _ in range(table.n_rows)]
    for cell in table.cells:
        rows[cell.row][cell.col] = cell_html(cell, escape_markdown)
    if rows:
        rows.insert(1, ["---"] * table.n_cols)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def read_markdown(text: str) -> list[Table]:
    """Every pipe table, fenced or not.

    Rows are split here because Markdown parsers drop the cells that a row has beyond its
    header's, and those are a parser's errors.
    """
    lines = (line.strip().lstrip("> ") for line in re.split(r"\r\n|[\r\n]", text))
    blocks = groupby(lines, key=lambda line: bool(_PIPE.search(line)))
    return [table for has_pipes, block in blocks if has_pipes for table in _tables(list(block))]


def _tables(lines: list[str]) -> Iterator[Table]:
    rows = [_split(line) for line in lines]
    check_size(sum(map(len, rows)), 1)
    delimiter = _delimiter_index(rows)
    if delimiter is None:
        body = [row for line, row in zip(lines, rows, strict=True) if line.startswith("|")]
        n_header = 0
    else:
        body = [
            row for index, row in enumerate(rows) if index != delimiter and not _is_rule(row, "---")
        ]
        n_header = delimiter
    cells = [[_cell(text, index < n_header) for text in row] for index, row in enumerate(body)]
    if (table := rows_to_table(cells)).cells:
        yield table


def _delimiter_index(rows: list[list[str]]) -> int | None:
    """Below the second line, `| - | - |` is a row of empty values, and only `---` is a rule."""
    if len(rows) > 1 and _is_rule(rows[1], "-"):
        return 1
    return next((index for index, row in enumerate(rows) if _is_rule(row, "---")), None)


def _is_rule(row: list[str], dashes: str) -> bool:
    return bool(row) and all(dashes in text and _DELIMITER.fullmatch(text) for text in row)


def _split(line: str) -> list[str]:
    texts = [text.strip() for text in _PIPE.split(line)]
    return texts[not texts[0] : len(texts) - (not texts[-1])]


def _cell(text: str, header: bool) -> Cell:
    if re.search(r"[\\*_<&!$]", text):
        text = escape_stray_brackets(latex_to_html(text).replace("\\<", "&lt;"))
        text = _INLINE.renderInline(_STAR_IN_WORD.sub(r"\\*", text))
    return read_cell(text, header)
