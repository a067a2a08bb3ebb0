"""A Sheet in a Look, as a native table."""

from collections.abc import Callable

from hwpgt.hwp.document import NativeTable
from hwpgt.hwp.styles import Border, BorderFill, VerticalAlignment
from hwpgt.synth import build
from hwpgt.synth.papers.lettering import entry_paragraphs
from hwpgt.synth.papers.look import Look
from hwpgt.synth.papers.sheet import ABOVE_RULES, OUTSIDE_RULES, Entry, Sheet
from hwpgt.synth.papers.sizing import Placed, column_widths_pt, row_heights_pt

TALLEST_INLINE_PT = 330.0
"""A taller table floats, so that it can cross pages."""


def typeset(sheet: Sheet, look: Look, width_pt: float, caption: str | None = None) -> NativeTable:
    """Raises TooWideError if the text does not fit."""
    placed = build.addressed(sheet.rows)
    if sheet.shares:
        widths_pt = [width_pt * share / sum(sheet.shares) for share in sheet.shares]
    else:
        widths_pt = column_widths_pt(placed, look, width_pt)
    heights_pt = row_heights_pt(placed, look, widths_pt)
    borders = _borders(sheet, look, placed)
    rows: list[list[build.DraftCell]] = [[] for _ in sheet.rows]
    for row, col, entry in placed:
        draft = build.cell(
            entry_paragraphs(entry, look),
            row_span=entry.row_span,
            col_span=entry.col_span,
            valign=_valign(entry, look),
            borders=borders(row, col, entry),
            fill=_fill(entry, look, row - sheet.header_rows),
        )
        rows[row].append(draft)
    return build.table(
        rows,
        widths_pt=widths_pt,
        heights_pt=heights_pt,
        header_rows=sheet.header_rows,
        style=build.font(look.head_font, look.size_pt + 1, bold=True),
        margins=look.margins,
        caption=caption,
        inline=sum(heights_pt) <= TALLEST_INLINE_PT,
        page_break="between_rows",
    )


def _borders(sheet: Sheet, look: Look, placed: Placed) -> Callable[[int, int, Entry], BorderFill]:
    """Rules belong to the grid's edges, so that neighbours agree on the one they share."""
    rules = look.rules
    across: dict[int, Border | None] = {}
    for row, col, entry in placed:
        if col == 0 and (entry.row_span > 1 or entry.total or entry.role == "section"):
            across[row] = across[row + entry.row_span] = rules.between_groups
    across |= dict.fromkeys(range(sheet.header_rows), rules.in_header)
    across[sheet.header_rows] = rules.under_header
    first = sum(entry.role in ABOVE_RULES for _, _, entry in placed)
    end = len(sheet.rows) - sum(entry.role == "footnote" for _, _, entry in placed)
    across[first] = across[end] = rules.top_and_bottom
    ruled_off = (sheet.stub_cols, *sheet.group_cols)
    down: dict[int, Border | None] = dict.fromkeys(ruled_off, rules.after_stub)
    down[0] = down[sheet.n_cols] = rules.sides

    def borders(row: int, col: int, entry: Entry) -> BorderFill:
        if entry.role in OUTSIDE_RULES:
            return build.UNRULED
        sides = {
            "left": down.get(col, rules.between_columns),
            "right": down.get(col + entry.col_span, rules.between_columns),
            "top": across.get(row, rules.between_rows),
            "bottom": across.get(row + entry.row_span, rules.between_rows),
        }
        left, right, top, bottom = (
            None if side in entry.open_sides else border for side, border in sides.items()
        )
        backslash = build.THIN if entry.role == "corner" else None
        return BorderFill(left, right, top, bottom, backslash=backslash)

    return borders


def _valign(entry: Entry, look: Look) -> VerticalAlignment:
    if entry.role == "prompt":
        return "top"
    return look.prose_valign if entry.role == "prose" else "center"


def _fill(entry: Entry, look: Look, body_row: int) -> str | None:
    if entry.role in OUTSIDE_RULES:
        return None
    if entry.role in ("head", "corner"):
        return look.head_fill
    if entry.total or entry.role == "section":
        return look.total_fill
    if entry.role in ("stub", "item") and look.stub_fill:
        return look.stub_fill
    return look.stripe_fill if body_row % 2 and entry.row_span == 1 else None
