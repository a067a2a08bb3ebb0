"""What a table says, apart from how it looks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from hwpgt.hwp.document import NativeTable
from hwpgt.synth.build import addressed

Role = Literal["head", "corner", "stub", "item", "section", "number", "word", "prose"]
"""`corner` is a head cut by a diagonal: its first line names the columns, its second the rows.
`stub` and `item` name a row, centred and flush left; `section` names the rows below it.
`word` is short text, centred; `prose` wraps.
"""


@dataclass(frozen=True, slots=True)
class Entry:
    text: str
    """Each line is a paragraph."""
    role: Role
    row_span: int = 1
    col_span: int = 1
    note: str = ""
    """A superscript after the text."""
    total: bool = False
    inner: NativeTable | None = None
    """A table below the text."""


Rows = Sequence[Sequence[Entry]]


@dataclass(frozen=True, slots=True)
class Sheet:
    rows: Rows
    """Each lists the entries that start in it."""
    header_rows: int = 0
    stub_cols: int = 0
    shares: Sequence[float] | None = None
    """The columns' relative widths; otherwise they follow from the text."""


def entries(role: Role, *texts: str, total: bool = False) -> list[Entry]:
    return [Entry(text, role, total=total) for text in texts]


def pruned(sheet: Sheet) -> Sheet:
    """Without the column edges that no entry has, and so no reader could see."""
    placed = addressed(sheet.rows)
    edges = sorted({0} | {col + entry.col_span for _, col, entry in placed})
    rows: list[list[Entry]] = [[] for _ in sheet.rows]
    for row, col, entry in placed:
        col_span = edges.index(col + entry.col_span) - edges.index(col)
        rows[row].append(replace(entry, col_span=col_span))
    shares = sheet.shares and [sum(sheet.shares[left:right]) for left, right in pairwise(edges)]
    return Sheet(rows, sheet.header_rows, edges.index(sheet.stub_cols), shares)


def form_sheet(rows: Rows) -> Sheet:
    """Forms are drawn on a fine grid of equal units, which their `col_span`s count."""
    return pruned(Sheet(rows, shares=[1] * sum(entry.col_span for entry in rows[0])))


def figure(value: float, decimals: int = 0, minus: str = "△", plus: str = "") -> str:
    """△ is the minus sign of Korean fiscal tables."""
    rounded = round(value, decimals)
    sign = minus if rounded < 0 else plus if rounded > 0 else ""
    return f"{sign}{abs(rounded):,.{decimals}f}"
