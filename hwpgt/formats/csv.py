"""Tables as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re

from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.table import Table

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_HARMLESS = re.compile(r"\s*(?:[+-][0-9][0-9,]*(?:\.[0-9]+)?%?|[+-]\.[0-9]+%?|-)\s*")


def to_csv(table: Table) -> str:
    """A merged cell's text goes in its first slot."""
    rows = [[""] * table.n_cols for _ in range(table.n_rows)]
    for cell in table.cells:
        rows[cell.row][cell.col] = inert(with_raised_characters(cell.text, cell.superscripts))
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def inert(text: str) -> str:
    """An apostrophe stops a spreadsheet from running the text. Signed numbers stay numbers."""
    return f"'{text}" if _FORMULA_START.match(text) and not _HARMLESS.fullmatch(text) else text
