"""Gives short ways to write a Document by hand.

    document(
        "1. 예산 현황",
        table(
            [
                [cell("구분", row_span=2), cell("금액", col_span=2)],
                ["2024", "2025"],
                ["합계", "△1,200", ["304.0", superscript("6)")]],
            ],
            header_rows=2,
        ),
    )

As in HTML, a row lists only the cells that start in it. Lengths are rounded to what a file can
hold, so a document made here is read back from either format as it was.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, Protocol, TypeVar

from hwpgt.hwp.document import (
    Caption,
    Document,
    Item,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Section,
    TextRun,
)
from hwpgt.hwp.styles import (
    Alignment,
    Border,
    BorderFill,
    CharStyle,
    Fill,
    LineKind,
    Margins,
    PageSetup,
    ParagraphStyle,
    Script,
    ScriptStyle,
    VerticalAlignment,
)
from hwpgt.synth.catalogue import PT_PER_MM

Content = str | Item | Paragraph | Sequence[str | Item | Paragraph]
"""Content is text, objects or paragraphs. Neighbours that are not paragraphs share one."""

PLAIN = CharStyle()
A4 = PageSetup()
THIN = Border()
RULED = BorderFill(THIN, THIN, THIN, THIN)
UNRULED = BorderFill()
CELL_MARGINS = Margins(5.1, 5.1, 1.41, 1.41)
COLUMN_WIDTH_PT = 80.0
ROW_HEIGHT_PT = 20.0
BODY_WIDTH_PT = 425.0


def font(
    name: str = ScriptStyle().font,
    size_pt: float = 10.0,
    *,
    width: float = 1.0,
    spacing: float = 0.0,
    bold: bool = False,
    color: str = PLAIN.color,
) -> CharStyle:
    """Makes a style with one face, width and spacing for every script."""
    scripts = (ScriptStyle(name, width, spacing),) * len(Script)
    return CharStyle(size_pt, scripts, color, bold=bold)


def rule(width_mm: float = 0.12, kind: LineKind = "solid", color: str = THIN.color) -> Border:
    """A file can hold only the widths in `catalogue.RULE_WIDTHS_MM`."""
    return Border(kind, round(width_mm * PT_PER_MM, 2), color)


def superscript(text: str, style: CharStyle = PLAIN) -> TextRun:
    return TextRun(text, replace(style, superscript=True))


def paragraph(
    *items: str | Item,
    style: CharStyle = PLAIN,
    align: Alignment = "justify",
    line_spacing: float = 160.0,
) -> Paragraph:
    """`style` is that of the plain strings, in which `\\n` is a line break."""
    return Paragraph(
        tuple(
            TextRun(item, style) if isinstance(item, str) else item for item in items if item != ""
        ),
        ParagraphStyle(align, line_spacing=line_spacing),
        end_style=style,
    )


def paragraphs(
    content: Content,
    style: CharStyle = PLAIN,
    align: Alignment = "justify",
    line_spacing: float = 160.0,
) -> tuple[Paragraph, ...]:
    """Returns at least one paragraph, as every cell and caption has."""
    parts = [content] if isinstance(content, str | Item | Paragraph) else content
    made: list[Paragraph] = []
    for _, group in groupby(parts or [""], lambda part: isinstance(part, Paragraph)):
        alike = list(group)
        made += [part for part in alike if isinstance(part, Paragraph)]
        if items := [part for part in alike if not isinstance(part, Paragraph)]:
            made.append(paragraph(*items, style=style, align=align, line_spacing=line_spacing))
    return tuple(made)


@dataclass(frozen=True, slots=True)
class DraftCell:
    """Holds a cell that has no place yet. What is None comes from its table."""

    content: Content
    row_span: int
    col_span: int
    style: CharStyle | None
    align: Alignment | None
    valign: VerticalAlignment
    borders: BorderFill | None
    fill: str | None


def cell(
    content: Content = "",
    *,
    row_span: int = 1,
    col_span: int = 1,
    style: CharStyle | None = None,
    align: Alignment | None = None,
    valign: VerticalAlignment = "center",
    borders: BorderFill | None = None,
    fill: str | None = None,
) -> DraftCell:
    return DraftCell(content, row_span, col_span, style, align, valign, borders, fill)


def table(
    rows: Sequence[Sequence[DraftCell | Content]],
    *,
    widths_pt: Sequence[float] | None = None,
    heights_pt: float | Sequence[float] = ROW_HEIGHT_PT,
    header_rows: int = 0,
    style: CharStyle = PLAIN,
    align: Alignment = "center",
    line_spacing: float = 130.0,
    borders: BorderFill = RULED,
    margins: Margins = CELL_MARGINS,
    caption: Content | None = None,
    inline: bool = False,
    page_break: Literal["never", "between_rows", "inside_cells"] = "inside_cells",
) -> NativeTable:
    """Header rows repeat on every page. An inline table, like a character, never crosses one."""
    placed = addressed([[c if isinstance(c, DraftCell) else cell(c) for c in row] for row in rows])
    n_cols = max(col + draft.col_span for _, col, draft in placed)
    widths = widths_pt or [min(COLUMN_WIDTH_PT, BODY_WIDTH_PT / n_cols)] * n_cols
    heights = heights_pt if isinstance(heights_pt, Sequence) else [heights_pt] * len(rows)
    if (len(heights), len(widths)) != (len(rows), n_cols):
        raise ValueError(f"the sizes are not those of a {len(rows)} × {n_cols} grid")
    widths, heights = [round(w, 2) for w in widths], [round(h, 2) for h in heights]

    def native(row: int, col: int, draft: DraftCell) -> NativeCell:
        border_fill = draft.borders or borders
        return NativeCell(
            row,
            col,
            draft.row_span,
            draft.col_span,
            round(sum(widths[col : col + draft.col_span]), 2),
            round(sum(heights[row : row + draft.row_span]), 2),
            paragraphs(draft.content, draft.style or style, draft.align or align, line_spacing),
            margins,
            replace(border_fill, fill=Fill(draft.fill)) if draft.fill else border_fill,
            draft.valign,
            header=row < header_rows,
        )

    return NativeTable(
        len(rows),
        n_cols,
        tuple(native(*place) for place in placed),
        Placement(round(sum(widths), 2), round(sum(heights), 2), inline),
        None if caption is None else Caption(paragraphs(caption, style, "center"), gap_pt=4.0),
        page_break,
        repeat_header=header_rows > 0,
    )


class _Spanning(Protocol):
    @property
    def row_span(self) -> int: ...
    @property
    def col_span(self) -> int: ...


S = TypeVar("S", bound=_Spanning)


def addressed(rows: Sequence[Sequence[S]]) -> list[tuple[int, int, S]]:
    """Returns each cell with its row and column."""
    placed = []
    filled_to: dict[int, int] = {}
    for row, drafts in enumerate(rows):
        col = 0
        for draft in drafts:
            while filled_to.get(col, 0) > row:
                col += 1
            for covered in range(col, col + draft.col_span):
                if filled_to.get(covered, 0) != row:
                    raise ValueError(f"cell ({row}, {col}) overlaps another or follows a gap")
                filled_to[covered] = row + draft.row_span
            placed.append((row, col, draft))
    if set(filled_to.values()) != {len(rows)}:
        raise ValueError("the cells do not fill a grid")
    return placed


def section(*blocks: Content, page: PageSetup = A4) -> Section:
    """Each block starts a new paragraph."""
    return Section(tuple(made for block in blocks or [""] for made in paragraphs(block)), page)


def document(*blocks: Content, page: PageSetup = A4) -> Document:
    """Makes a document of one section, in which each block starts a new paragraph."""
    return Document((section(*blocks, page=page),))
