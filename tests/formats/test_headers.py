from dataclasses import replace

import pytest

from hwpgt.formats.headers import heading_rows
from hwpgt.formats.otsl import to_otsl
from hwpgt.table import Cell, Table

ROLES = {"t": "title", "c": "column_header", "r": "row_header", "k": "key", "v": "value"}


def table(picture):
    """A letter is a role, `m` the author's mark, `.` neither, and `^` more of the cell above."""
    rows, cells = picture.split(), {}
    for row, letters in enumerate(rows):
        for col, letter in enumerate(letters):
            if letter == "^":
                above = max(key for key in cells if key[1] == col)
                cells[above] = replace(cells[above], row_span=cells[above].row_span + 1)
            else:
                cells[row, col] = Cell(
                    row, col, text="x", header=letter == "m", role=ROLES.get(letter)
                )
    return Table(len(rows), len(rows[0]), tuple(cells.values()))


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        ("cc ^c rv", 2),
        ("tt cc rv", 2),
        ("cc tt rv", 1),
        ("cc", 1),
        ("cc rv cc rv", 1),
        ("tt kv", 0),
        ("kv cc rv", 0),
        ("rc ^v", 0),
        ("cc ^v", 0),
        ("cc cc ^v", 1),
        ("mm kv", 0),
        ("mm ..", 1),
        ("mm mm", 0),
        ("tt ..", 0),
    ],
)
def test_heading_rows(picture, expected):
    assert heading_rows(table(picture)) == expected


@pytest.mark.parametrize(
    ("picture", "tokens"),
    [
        ("tt cc rv kv cc", "fcel fcel ched ched rhed fcel fcel fcel ched ched"),
        ("mm m.", "ched ched fcel fcel"),
    ],
)
def test_otsl_headers(picture, tokens):
    assert to_otsl(table(picture)).replace("<nl>", "") == "".join(f"<{t}>x" for t in tokens.split())
