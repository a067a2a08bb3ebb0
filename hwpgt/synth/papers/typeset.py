"""A Sheet in a Look, as a native table."""

from collections.abc import Callable
from dataclasses import replace

from hwpgt.hwp.document import NativeTable, Paragraph, Run
from hwpgt.hwp.styles import BLACK, Alignment, Border, BorderFill, CharStyle
from hwpgt.synth import build
from hwpgt.synth.papers.look import Look
from hwpgt.synth.papers.sheet import Entry, Sheet
from hwpgt.synth.papers.sizing import Placed, column_widths_pt, row_heights_pt, text_width_em

TALLEST_INLINE_PT = 330.0
"""A taller table floats, so that it can cross pages."""
HANGING_BULLETS = ("○ ", "◦ ", "• ", "- ", "※ ", "ㅇ ")
NEGATIVE_SIGNS = ("△", "▽", "▼", "-", "−")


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
            _paragraphs(entry, look),
            row_span=entry.row_span,
            col_span=entry.col_span,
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
    across[0] = across[len(sheet.rows)] = rules.top_and_bottom
    down = {sheet.stub_cols: rules.after_stub}
    down[0] = down[max(col + entry.col_span for _, col, entry in placed)] = rules.sides

    def borders(row: int, col: int, entry: Entry) -> BorderFill:
        return BorderFill(
            left=down.get(col, rules.between_columns),
            right=down.get(col + entry.col_span, rules.between_columns),
            top=across.get(row, rules.between_rows),
            bottom=across.get(row + entry.row_span, rules.between_rows),
            backslash=build.THIN if entry.role == "corner" else None,
        )

    return borders


def _fill(entry: Entry, look: Look, body_row: int) -> str | None:
    if entry.role in ("head", "corner"):
        return look.head_fill
    if entry.total or entry.role == "section":
        return look.total_fill
    if entry.role in ("stub", "item") and look.stub_fill:
        return look.stub_fill
    return look.stripe_fill if body_row % 2 and entry.row_span == 1 else None


def _char_style(entry: Entry, look: Look) -> CharStyle:
    head = entry.role in ("head", "corner")
    negative = entry.role == "number" and entry.text.startswith(NEGATIVE_SIGNS)
    return build.font(
        look.head_font if head else look.body_font,
        look.size_pt,
        width=look.width,
        spacing=look.spacing,
        bold=look.bold_heads and (head or entry.total or entry.role == "section"),
        color=look.head_color if head else look.negative_color if negative else BLACK,
    )


def _alignment(entry: Entry, look: Look, line: int) -> Alignment:
    # Authors spread only plain Hangul labels across their cell.
    spreadable = not entry.note and not any(map(str.isascii, entry.text.replace(" ", "")))
    if entry.role == "stub" and look.stub_align == "distribute" and not spreadable:
        return "center"
    by_role: dict[str, Alignment] = {
        "corner": "left" if line else "right",
        "stub": look.stub_align,
        "item": "left",
        "section": "left",
        "number": look.number_align,
        "prose": look.prose_align,
    }
    return by_role.get(entry.role, "center")


def _paragraphs(entry: Entry, look: Look) -> list[Paragraph]:
    style = _char_style(entry, look)
    lines = [[Run(line, style)] if line else [] for line in entry.text.split("\n")]
    if entry.note:
        lines[-1].append(build.superscript(entry.note, style))
    made = [
        build.paragraph(
            *runs, style=style, align=_alignment(entry, look, line), line_spacing=look.line_spacing
        )
        for line, runs in enumerate(lines)
    ]
    if entry.role == "prose" and entry.text.startswith(HANGING_BULLETS):
        indent_pt = -round(text_width_em(entry.text[:2]) * look.size_pt * look.width, 2)
        made = [replace(p, style=replace(p.style, indent_pt=indent_pt)) for p in made]
    if entry.role != "prose":
        made = [replace(p, style=replace(p.style, break_hangul_anywhere=False)) for p in made]
    if entry.inner:
        made.append(build.paragraph(entry.inner, style=style, align="center", line_spacing=100))
    return made
