"""Tables as OTSL: a token for each slot of the grid, and `nl` after each row."""

import re
from dataclasses import replace

from hwpgt.formats.grid import check_size, fill_gaps
from hwpgt.formats.html import cell_html, read_cell
from hwpgt.table import PADDING, Cell, Table

HEADER_TOKENS = ("ched", "rhed")
"""Docling's column and row headers. Its `srow`, a section row, is an ordinary cell."""
CELL_TOKEN = re.compile(r"<(fcel|ecel|lcel|ucel|xcel|ched|rhed|srow)>")

_TABLE_EDGE = re.compile(r"</?otsl>")
_AFTER_LAST_CELL = re.compile(r"<caption>|```")


def otsl_tokens(table: Table) -> list[str]:
    """The structure alone, without angle brackets."""
    tokens = []
    for row, slots in enumerate(table.slots()):
        tokens += [_token(cell, row, col) for col, cell in enumerate(slots)]
        tokens.append("nl")
    return tokens


def to_otsl(table: Table) -> str:
    """Each `<fcel>` is followed by its cell's text, escaped as in HTML."""
    texts = (cell_html(cell) for cell in table.cells if cell.text.strip())
    return "".join(
        f"<{token}>{next(texts) if token == 'fcel' else ''}" for token in otsl_tokens(table)
    )


def _token(cell: Cell, row: int, col: int) -> str:
    if row > cell.row:
        return "xcel" if col > cell.col else "ucel"
    if col > cell.col:
        return "lcel"
    return "fcel" if cell.text.strip() else "ecel"


def read_otsl(text: str) -> list[Table]:
    """A token that continues no cell, or would make one that is no rectangle, is a blank cell."""
    tables = (_table(part) for part in _TABLE_EDGE.split(text))
    return [table for table in tables if table.cells]


def _table(text: str) -> Table:
    lines = [parts for line in text.split("<nl>") if (parts := CELL_TOKEN.split(line)[1:])]
    tokens = [parts[::2] for parts in lines]
    check_size(len(tokens), max(map(len, tokens), default=0))
    cells = []
    taken: set[tuple[int, int]] = set()
    for row, parts in enumerate(lines):
        for col, token in enumerate(tokens[row]):
            if (row, col) not in taken:
                content = _AFTER_LAST_CELL.split(parts[2 * col + 1])[0]
                cell = _placed(read_cell(content, token in HEADER_TOKENS), row, col, tokens, taken)
                taken.update((r, c) for r in cell.rows for c in cell.cols)
                cells.append(cell)
    return fill_gaps(cells, PADDING)


def _placed(
    cell: Cell, row: int, col: int, tokens: list[list[str]], taken: set[tuple[int, int]]
) -> Cell:
    def continues(r: int, c: int, allowed: tuple[str, ...]) -> bool:
        inside = r < len(tokens) and c < len(tokens[r])
        return inside and tokens[r][c] in allowed and (r, c) not in taken

    end_col = col + 1
    while continues(row, end_col, ("lcel",)):
        end_col += 1
    end_row = row + 1
    while continues(end_row, col, ("ucel",)) and all(
        continues(end_row, c, ("xcel", "ucel", "lcel")) for c in range(col + 1, end_col)
    ):
        end_row += 1
    return replace(cell, row=row, col=col, row_span=end_row - row, col_span=end_col - col)
