"""Describes a table to generate: a `TableSpec` is what it says, and a `Look` is how it looks.

typeset.py makes a native table of the two, and layout.py makes boxes of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from hwpgt.hwp.document import NativeTable
from hwpgt.hwp.styles import BLACK, Alignment, Border, Margins, VerticalAlignment
from hwpgt.synth.build import CELL_MARGINS, THIN, addressed, rule
from hwpgt.table import Role as Part

# What a table says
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
_ASIDE_PARTS: dict[Role, Part] = {"title": "title", "unit": "unit", "footnote": "note"}

# How it looks
HEAVY = rule(0.4)


# What a table says


@dataclass(frozen=True, slots=True)
class Entry:
    """An entry is what one cell says, and its role in the table."""

    text: str
    """Each line is a paragraph."""
    role: Role
    row_span: int = 1
    col_span: int = 1
    note: str = ""
    """The note is a superscript after the text."""
    total: bool = False
    inner: NativeTable | None = None
    """This table goes below the text."""
    aside: str = ""
    """The aside is smaller text after the note."""
    stress: str = ""
    """Each line of this is a part of the text that stands out."""
    open_sides: tuple[Side, ...] = ()
    """It draws no rule there, though its neighbour may."""
    part: Part | None = None
    """This is its part in the table, where its role and its place would suggest another."""


Rows = Sequence[Sequence[Entry]]


@dataclass(frozen=True, slots=True)
class TableSpec:
    rows: Rows
    """Each row lists the entries that start in it."""
    header_rows: int = 0
    stub_cols: int = 0
    shares: Sequence[float] | None = None
    """These are the columns' relative widths. Without them, widths follow from the text."""
    group_cols: Sequence[int] = ()
    """These columns start a group, and are ruled off as the stub is."""

    @property
    def n_cols(self) -> int:
        return sum(entry.col_span for entry in self.rows[0])

    def part_of(self, row: int, col: int, entry: Entry) -> Part:
        """Returns the role that a dataset would give the entry."""
        if part := entry.part or _ASIDE_PARTS.get(entry.role):
            return part
        if row < self.header_rows:
            return "column_header"
        if not self.header_rows:
            return "key" if entry.role in ("head", "section", "prompt") else "value"
        is_stub = col < self.stub_cols or entry.role in ("stub", "section")
        return "row_header" if is_stub else "value"


def entries(role: Role, *texts: str, total: bool = False) -> list[Entry]:
    return [Entry(text, role, total=total) for text in texts]


def pruned(spec: TableSpec) -> TableSpec:
    """Removes the column edges that no entry has, since nobody could see them."""
    placed = addressed(spec.rows)
    edges = sorted({0} | {col + entry.col_span for _, col, entry in placed})
    if len(edges) > spec.n_cols:
        return spec
    rows: list[list[Entry]] = [[] for _ in spec.rows]
    for row, col, entry in placed:
        col_span = edges.index(col + entry.col_span) - edges.index(col)
        rows[row].append(entry if col_span == entry.col_span else replace(entry, col_span=col_span))
    shares = spec.shares and [sum(spec.shares[left:right]) for left, right in pairwise(edges)]
    groups = [edges.index(col) for col in spec.group_cols]
    return TableSpec(rows, spec.header_rows, edges.index(spec.stub_cols), shares, groups)


def framed(spec: TableSpec, title: str = "", unit: str = "", footnote: str = "") -> TableSpec:
    """Adds a title, unit and footnote as rows, as authors do so that they move with the table."""

    def row(text: str, role: Role) -> list[list[Entry]]:
        return [[Entry(text, role, 1, spec.n_cols)]] if text else []

    above = row(title, "title") + row(unit, "unit")
    return replace(
        spec,
        rows=[*above, *spec.rows, *row(footnote, "footnote")],
        header_rows=spec.header_rows and spec.header_rows + len(above),
    )


def form_spec(rows: Rows) -> TableSpec:
    """Forms are drawn on a fine grid of equal units, which their `col_span`s count."""
    return pruned(TableSpec(rows, shares=[1] * sum(entry.col_span for entry in rows[0])))


def figure(value: float, decimals: int = 0, minus: str = "△", plus: str = "") -> str:
    """△ is the minus sign of Korean fiscal tables."""
    rounded = round(value, decimals)
    sign = minus if rounded < 0 else plus if rounded > 0 else ""
    return f"{sign}{abs(rounded):,.{decimals}f}"


# How it looks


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
    """A row has this much height beyond its text and margins."""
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
    """Stressed text is bold if it is not underlined."""
