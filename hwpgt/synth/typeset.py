"""Makes a native table from a `TableSpec` and a `Look`, as an author would in Hancom Office.

1. Columns and rows are sized to their text, from estimates of its glyphs' widths.
2. Each entry's text becomes styled paragraphs.
3. Each cell gets its rules, fill and alignment.

`Prose` makes the paragraphs around the tables. layout.py makes boxes from the same decisions.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import ceil

from hwpgt.hwp.document import NativeTable, Paragraph, TextRun
from hwpgt.hwp.styles import (
    BLACK,
    Alignment,
    Border,
    BorderFill,
    CharStyle,
    Margins,
    PageSetup,
    VerticalAlignment,
)
from hwpgt.synth import build
from hwpgt.synth.build import font, paragraph
from hwpgt.synth.table_spec import ABOVE_RULES, OUTSIDE_RULES, Entry, Look, Role, TableSpec

# Column widths and row heights
_Placed = Sequence[tuple[int, int, Entry]]
_Lines = Sequence[Border | None]

_WIDE_EM, _CAPITAL_EM, _LETTER_EM, _SPACE_EM, _STOP_EM = 1.0, 0.75, 0.62, 0.5, 0.38
_NOTE_SCALE = 0.7
_ASIDE_SCALE = 0.85
_NARROWEST_EM = 2.0
_PROSE_EM = (6.0, 24.0)
"""Wrapping text needs at least the first width, and asks for at most the second."""
_CORNER_EM = 3.0
"""Keeps a corner's two lines clear of its diagonal."""

# An entry's paragraphs
_HANGING_BULLETS = ("○ ", "◦ ", "• ", "- ", "※ ", "ㅇ ")
_NEGATIVE_SIGNS = ("△", "▽", "▼", "-", "−")
_LARGER_PT: dict[Role, float] = {"title": 2.0, "unit": -1.0, "footnote": -1.0}

# The table
_TALLEST_INLINE_PT = 330.0
"""A taller table floats, so that it can cross pages."""

# The paragraphs around tables
PORTRAIT = PageSetup(margins=Margins(56.69, 56.69, 42.52, 42.52), header_pt=28.35, footer_pt=28.35)
LANDSCAPE = replace(PORTRAIT, width_pt=PORTRAIT.height_pt, height_pt=PORTRAIT.width_pt)
_CLEARANCE_PT = 2.0
_UNDER_UNIT_LINE_PT, _AROUND_TABLE_PT = 1.41, 5.0


# Column widths and row heights


class TooWideError(ValueError):
    """The text that must not wrap does not fit."""


@lru_cache(maxsize=1 << 12)
def _text_width_em(text: str) -> float:
    return sum(map(glyph_width_em, text))


@cache
def glyph_width_em(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WFA" or character in "%@":
        return _WIDE_EM
    if character in ".,:()":
        return _STOP_EM
    return _SPACE_EM if character == " " else _CAPITAL_EM if character.isupper() else _LETTER_EM


def _em_pt(look: Look) -> float:
    return look.size_pt * look.width * (1 + look.spacing)


def _needs_pt(entry: Entry, look: Look) -> tuple[float, float]:
    """Returns the least and the most width that the entry can use."""
    whole = max(map(_text_width_em, entry.text.split("\n")))
    if entry.role in ("number", "item"):
        least = most = whole
    elif entry.role in ("prose", "prompt", "section", *OUTSIDE_RULES):
        least, most = (min(whole, limit) for limit in _PROSE_EM)
    elif entry.role == "corner":
        least = most = 2 * whole + _CORNER_EM
    else:
        least, most = max(map(_text_width_em, entry.text.split()), default=0.0), whole
    note = _NOTE_SCALE * _text_width_em(entry.note)
    if entry.role != "prose":
        note += _ASIDE_SCALE * _text_width_em(entry.aside)
    margins_pt = look.margins.left + look.margins.right
    em_pt = _em_pt(look)
    least_pt = max(least + note, _NARROWEST_EM) * em_pt
    most_pt = max(most + note, _NARROWEST_EM) * em_pt
    if entry.inner:
        least_pt = max(least_pt, entry.inner.placement.width_pt)
    return least_pt + margins_pt, max(least_pt, most_pt) + margins_pt


def grown(sizes: Sequence[float], needs: Iterable[tuple[int, int, float]]) -> list[float]:
    """Returns sizes that meet each (start, span, size). What spans lack is shared out equally."""
    sizes = list(sizes)
    for start, span, size in sorted(needs, key=lambda need: need[1]):
        if (lack := size - sum(sizes[start : start + span])) > 0:
            sizes[start : start + span] = [
                held + lack / span for held in sizes[start : start + span]
            ]
    return sizes


def column_widths_pt(spec: TableSpec, placed: _Placed, look: Look, width_pt: float) -> list[float]:
    """They add up to `width_pt`, or to more if the text that must not wrap needs it."""
    if spec.shares:
        return [width_pt * share / sum(spec.shares) for share in spec.shares]
    n_cols = spec.n_cols
    needs = [(col, entry.col_span, _needs_pt(entry, look)) for _, col, entry in placed]

    def widths(choose: Callable[[tuple[float, float]], float]) -> list[float]:
        return grown([0.0] * n_cols, [(col, span, choose(need)) for col, span, need in needs])

    least = widths(min)
    most = list(map(max, least, widths(max)))
    if sum(least) > width_pt:
        return least
    if sum(most) <= width_pt:
        return [width + (width_pt - sum(most)) / n_cols for width in most]
    granted = (width_pt - sum(least)) / (sum(most) - sum(least))
    return [low + granted * (high - low) for low, high in zip(least, most, strict=True)]


def _row_heights_pt(placed: _Placed, look: Look, widths_pt: Sequence[float]) -> list[float]:
    def height_pt(col: int, entry: Entry) -> float:
        room_pt = sum(widths_pt[col : col + entry.col_span]) - look.margins.left
        room_em = (room_pt - look.margins.right) / _em_pt(look)
        # Rounded first, so that a column made for its text is not a hair too narrow for it.
        fills = (round(_text_width_em(line) / room_em, 2) for line in entry.text.split("\n"))
        n_lines = sum(max(ceil(fill), 1) for fill in fills)
        text_pt = look.size_pt * (1 + (n_lines - 1) * look.line_spacing / 100)
        inner_pt = entry.inner.placement.height_pt + look.size_pt / 2 if entry.inner else 0.0
        return text_pt + inner_pt + look.margins.top + look.margins.bottom + look.row_padding_pt

    n_rows = max(row + entry.row_span for row, _, entry in placed)
    needs = [(row, entry.row_span, height_pt(col, entry)) for row, col, entry in placed]
    return grown([0.0] * n_rows, needs)


# An entry's paragraphs


def _entry_paragraphs(entry: Entry, look: Look) -> list[Paragraph]:
    style = _char_style(entry, look)
    lines = [_runs(line, entry.stress, style, look) for line in entry.text.split("\n")]
    if entry.note:
        lines[-1].append(build.superscript(entry.note, style))
    if entry.aside:
        smaller = replace(style, size_pt=round(style.size_pt * _ASIDE_SCALE, 1), bold=False)
        lines[-1].append(TextRun(entry.aside, smaller))
    made = [
        build.paragraph(
            *runs,
            style=style,
            align=alignment_of(entry, look, line),
            line_spacing=look.line_spacing,
        )
        for line, runs in enumerate(lines)
    ]
    if entry.role == "prose" and entry.text.startswith(_HANGING_BULLETS):
        indent_pt = -round(_text_width_em(entry.text[:2]) * look.size_pt * look.width, 2)
        made = [replace(p, style=replace(p.style, indent_pt=indent_pt)) for p in made]
    if entry.role != "prose":
        made = [replace(p, style=replace(p.style, break_hangul_anywhere=False)) for p in made]
    if entry.inner:
        made.append(build.paragraph(entry.inner, style=style, align="center", line_spacing=100))
    return made


def _runs(line: str, stress: str, style: CharStyle, look: Look) -> list[TextRun]:
    underlined = look.underline_stress
    stress = next((part for part in stress.splitlines() if part and part in line), "")
    stressed = replace(style, color=look.stress_color, underline=underlined, bold=not underlined)
    texts = line.partition(stress) if stress and stressed != style else (line, "", "")
    return [TextRun(*run) for run in zip(texts, (style, stressed, style), strict=True) if run[0]]


def _char_style(entry: Entry, look: Look) -> CharStyle:
    head = entry.role in ("head", "corner")
    negative = entry.role == "number" and entry.text.startswith(_NEGATIVE_SIGNS)
    leads = head or entry.total or entry.role == "section"
    always_bold = entry.role == "title" or (entry.role == "stub" and look.bold_stubs)
    return build.font(
        look.head_font if head or entry.role == "title" else look.body_font,
        look.size_pt + _LARGER_PT.get(entry.role, 0.0),
        width=look.width,
        spacing=look.spacing,
        bold=always_bold or (leads and look.bold_heads),
        color=look.head_color if head else look.negative_color if negative else BLACK,
    )


def alignment_of(entry: Entry, look: Look, line: int) -> Alignment:
    # Authors spread only plain Hangul labels across their cell.
    if entry.role == "stub" and look.stub_align == "distribute":
        is_plain = not entry.note and not any(map(str.isascii, entry.text.replace(" ", "")))
        return "distribute" if is_plain else "center"
    bulleted = entry.text[1:2] == " "
    by_role: dict[Role, Alignment] = {
        "corner": "left" if line else "right",
        "stub": look.stub_align,
        "item": "left",
        "section": "left",
        "number": look.number_align,
        "word": look.word_align,
        "prose": "left" if bulleted and look.prose_align == "center" else look.prose_align,
        "prompt": "left",
        "unit": "right",
        "footnote": "left",
    }
    return by_role.get(entry.role, "center")


# The table


def typeset(
    spec: TableSpec, look: Look, width_pt: float, caption: str | None = None
) -> NativeTable:
    """Raises TooWideError if the text does not fit."""
    placed = build.addressed(spec.rows)
    widths_pt = column_widths_pt(spec, placed, look, width_pt)
    if round(sum(widths_pt) - width_pt, 2) > 0:
        raise TooWideError(f"the table needs {sum(widths_pt):.0f} pt and has {width_pt:.0f}")
    heights_pt = _row_heights_pt(placed, look, widths_pt)
    across, down = ruled_lines(spec, look, placed)
    rows: list[list[build.DraftCell]] = [[] for _ in spec.rows]
    for row, col, entry in placed:
        draft = build.cell(
            _entry_paragraphs(entry, look),
            row_span=entry.row_span,
            col_span=entry.col_span,
            valign=valign_of(entry, look),
            borders=_borders(entry, across[row:], down[col:]),
            fill=fill_of(entry, look, row - spec.header_rows),
        )
        rows[row].append(draft)
    return build.table(
        rows,
        widths_pt=widths_pt,
        heights_pt=heights_pt,
        header_rows=spec.header_rows,
        style=build.font(look.head_font, look.size_pt + 1, bold=True),
        margins=look.margins,
        caption=caption,
        inline=sum(heights_pt) <= _TALLEST_INLINE_PT,
        page_break="between_rows",
    )


def ruled_lines(spec: TableSpec, look: Look, placed: _Placed) -> tuple[_Lines, _Lines]:
    """Returns the rule of each line across and down. Neighbours agree on the one they share."""
    rules = look.rules
    across: dict[int, Border | None] = {}
    for row, col, entry in placed:
        if col == 0 and (entry.row_span > 1 or entry.total or entry.role == "section"):
            across[row] = across[row + entry.row_span] = rules.between_groups
    across |= dict.fromkeys(range(spec.header_rows), rules.in_header)
    across[spec.header_rows] = rules.under_header
    first = sum(entry.role in ABOVE_RULES for _, _, entry in placed)
    end = len(spec.rows) - sum(entry.role == "footnote" for _, _, entry in placed)
    across[first] = across[end] = rules.top_and_bottom
    ruled_off = (spec.stub_cols, *spec.group_cols)
    down: dict[int, Border | None] = dict.fromkeys(ruled_off, rules.after_stub)
    down[0] = down[spec.n_cols] = rules.sides
    return (
        [across.get(line, rules.between_rows) for line in range(len(spec.rows) + 1)],
        [down.get(line, rules.between_columns) for line in range(spec.n_cols + 1)],
    )


def _borders(entry: Entry, across: _Lines, down: _Lines) -> BorderFill:
    """The lines are counted from the entry's own top and left."""
    if entry.role in OUTSIDE_RULES:
        return build.UNRULED
    sides = {
        "left": down[0],
        "right": down[entry.col_span],
        "top": across[0],
        "bottom": across[entry.row_span],
    }
    left, right, top, bottom = (
        None if side in entry.open_sides else border for side, border in sides.items()
    )
    backslash = build.THIN if entry.role == "corner" else None
    return BorderFill(left, right, top, bottom, backslash=backslash)


def valign_of(entry: Entry, look: Look) -> VerticalAlignment:
    if entry.role == "prompt":
        return "top"
    return look.prose_valign if entry.role == "prose" else "center"


def fill_of(entry: Entry, look: Look, body_row: int) -> str | None:
    if entry.role in OUTSIDE_RULES:
        return None
    if entry.role in ("head", "corner"):
        return look.head_fill
    if entry.total or entry.role == "section":
        return look.total_fill
    if entry.role in ("stub", "item") and look.stub_fill:
        return look.stub_fill
    return look.stripe_fill if body_row % 2 and entry.row_span == 1 else None


# The paragraphs around tables


def table_width_pt(page: PageSetup) -> float:
    return page.width_pt - page.margins.left - page.margins.right - _CLEARANCE_PT


def _spaced(made: Paragraph, before_pt: float, after_pt: float, left_pt: float = 0.0) -> Paragraph:
    margins = Margins(left_pt, 0.0, before_pt, after_pt)
    return replace(made, style=replace(made.style, margins=margins))


@dataclass(frozen=True, slots=True)
class Prose:
    """Makes a document's titles, headings, bullet points and notes in one set of fonts."""

    head_font: str = "HY헤드라인M"
    body_font: str = "휴먼명조"
    note_font: str = "맑은 고딕"
    size_pt: float = 12.0

    def title(self, text: str) -> Paragraph:
        style = font(self.head_font, self.size_pt + 7, bold=True)
        return _spaced(paragraph(text, style=style, align="center"), 10, 6)

    def byline(self, text: str) -> Paragraph:
        style = font(self.body_font, self.size_pt - 1)
        return _spaced(paragraph(text, style=style, align="right"), 0, 4)

    def heading(self, text: str) -> Paragraph:
        style = font(self.head_font, self.size_pt + 2, bold=True)
        return _spaced(paragraph(text, style=style, align="left"), 14, 2)

    def point(self, text: str, bullet: str = "○") -> Paragraph:
        """The bullet is typed, as most authors do, and later lines hang after it."""
        made = paragraph(f"{bullet} {text}", style=font(self.body_font, self.size_pt))
        hanging_pt = round(_text_width_em(f"{bullet} ") * self.size_pt, 2)
        return _spaced(replace(made, style=replace(made.style, indent_pt=-hanging_pt)), 2, 2, 8)

    def table_title(self, text: str) -> Paragraph:
        style = font(self.note_font, self.size_pt - 1, bold=True)
        return _spaced(paragraph(text, style=style, align="center", line_spacing=130), 8, 0)

    def unit(self, unit: str) -> Paragraph:
        style = font(self.note_font, self.size_pt - 3)
        return paragraph(f"(단위: {unit})", style=style, align="right")

    def table(self, table: NativeTable) -> Paragraph:
        """Returns the paragraph that holds the table, with room for the rules above and below."""
        margins = Margins(
            top=_AROUND_TABLE_PT if table.caption else _UNDER_UNIT_LINE_PT, bottom=_AROUND_TABLE_PT
        )
        placement = replace(table.placement, margins=margins)
        if not placement.inline:
            placement = replace(placement, x_from="column", x_align="center")
        style = font(self.note_font, self.size_pt - 3)
        placed = replace(table, placement=placement)
        return paragraph(placed, style=style, align="center", line_spacing=100)

    def note(self, text: str) -> Paragraph:
        style = font(self.note_font, self.size_pt - 3)
        return paragraph(text, style=style, align="left", line_spacing=140)
