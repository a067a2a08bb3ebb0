"""How a table looks, apart from what it says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from hwpgt.hwp.document import NativeTable
from hwpgt.hwp.styles import BLACK, Alignment, Border, Margins, VerticalAlignment
from hwpgt.synth.build import CELL_MARGINS, THIN, addressed, rule

# MERGED synth.papers.sheet
# What a table says, apart from how it looks.


Role = Literal[
    "head", "corner", "stub", "item", "section", "number", "word", "prose", "prompt",
    "title", "unit", "footnote",
]  # fmt: skip
"""`corner` is a head cut by a diagonal: its first line names the columns, its second the rows.
`stub` and `item` name a row, centred and flush left; `section` names the rows below it.
`word` is short text, centred; `prose` wraps; a `prompt` sits in the top left of a form's field.
`title`, `unit` and `footnote` are rows of the table that lie outside its rules.
"""
Side = Literal["left", "right", "top", "bottom"]
ABOVE_RULES: tuple[Role, ...] = ("title", "unit")
OUTSIDE_RULES: tuple[Role, ...] = (*ABOVE_RULES, "footnote")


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
    aside: str = ""
    """Smaller text after the note."""
    stress: str = ""
    """A part of the text that stands out."""
    open_sides: tuple[Side, ...] = ()
    """It draws no rule there, though its neighbour may."""


Rows = Sequence[Sequence[Entry]]


@dataclass(frozen=True, slots=True)
class Sheet:
    rows: Rows
    """Each lists the entries that start in it."""
    header_rows: int = 0
    stub_cols: int = 0
    shares: Sequence[float] | None = None
    """The columns' relative widths; otherwise they follow from the text."""
    group_cols: Sequence[int] = ()
    """Columns that start a group, and are ruled off as the stub is."""

    @property
    def n_cols(self) -> int:
        return sum(entry.col_span for entry in self.rows[0])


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
    groups = [edges.index(col) for col in sheet.group_cols]
    return Sheet(rows, sheet.header_rows, edges.index(sheet.stub_cols), shares, groups)


def framed(sheet: Sheet, title: str = "", unit: str = "", footnote: str = "") -> Sheet:
    """Authors put these in the table, so that they move with it."""

    def row(text: str, role: Role) -> list[list[Entry]]:
        return [[Entry(text, role, 1, sheet.n_cols)]] if text else []

    above = row(title, "title") + row(unit, "unit")
    return replace(
        sheet,
        rows=[*above, *sheet.rows, *row(footnote, "footnote")],
        header_rows=sheet.header_rows and sheet.header_rows + len(above),
    )


def form_sheet(rows: Rows) -> Sheet:
    """Forms are drawn on a fine grid of equal units, which their `col_span`s count."""
    return pruned(Sheet(rows, shares=[1] * sum(entry.col_span for entry in rows[0])))


def figure(value: float, decimals: int = 0, minus: str = "△", plus: str = "") -> str:
    """△ is the minus sign of Korean fiscal tables."""
    rounded = round(value, decimals)
    sign = minus if rounded < 0 else plus if rounded > 0 else ""
    return f"{sign}{abs(rounded):,.{decimals}f}"


# MERGED synth.papers.look
# How a table looks, apart from what it says.


HEAVY = rule(0.4)


@dataclass(frozen=True, slots=True)
class Rules:
    """None leaves that kind of edge undrawn."""

    top_and_bottom: Border | None = HEAVY
    sides: Border | None = HEAVY
    under_header: Border | None = THIN
    in_header: Border | None = THIN
    between_groups: Border | None = THIN
    between_rows: Border | None = THIN
    after_stub: Border | None = THIN
    between_columns: Border | None = THIN


OPEN_SIDED = Rules(sides=None)
HALF_RULED = Rules(sides=None, between_rows=None, after_stub=None, between_columns=None)
NO_RULES = Rules(None, None, None, None, None, None, None, None)


@dataclass(frozen=True, slots=True)
class Look:
    rules: Rules = Rules()
    head_font: str = "맑은 고딕"
    body_font: str = "맑은 고딕"
    size_pt: float = 10.0
    width: float = 1.0
    spacing: float = 0.0
    line_spacing: float = 130.0
    margins: Margins = CELL_MARGINS
    row_padding_pt: float = 8.0
    """What a row has beyond its text and margins."""
    bold_heads: bool = True
    head_color: str = BLACK
    negative_color: str = BLACK
    head_fill: str | None = "#dfe6f0"
    stub_fill: str | None = None
    total_fill: str | None = "#f2f2f2"
    stripe_fill: str | None = None
    stub_align: Alignment = "center"
    number_align: Alignment = "right"
    prose_align: Alignment = "left"
    prose_valign: VerticalAlignment = "center"
    word_align: Alignment = "center"
    bold_stubs: bool = False
    stress_color: str = BLACK
    underline_stress: bool = False
    """Otherwise it is bold."""
