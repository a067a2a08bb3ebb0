"""The paragraphs around tables."""

from dataclasses import dataclass, replace

from hwpgt.hwp.document import NativeTable, Paragraph
from hwpgt.hwp.styles import Margins, PageSetup
from hwpgt.synth.build import font, paragraph
from hwpgt.synth.papers.sizing import text_width_em

PORTRAIT = PageSetup(margins=Margins(56.69, 56.69, 42.52, 42.52), header_pt=28.35, footer_pt=28.35)
LANDSCAPE = replace(PORTRAIT, width_pt=PORTRAIT.height_pt, height_pt=PORTRAIT.width_pt)
CLEARANCE_PT = 2.0
UNDER_UNIT_LINE_PT, AROUND_TABLE_PT = 1.41, 5.0


def table_width_pt(page: PageSetup) -> float:
    return page.width_pt - page.margins.left - page.margins.right - CLEARANCE_PT


def _spaced(made: Paragraph, before_pt: float, after_pt: float, left_pt: float = 0.0) -> Paragraph:
    margins = Margins(left_pt, 0.0, before_pt, after_pt)
    return replace(made, style=replace(made.style, margins=margins))


@dataclass(frozen=True, slots=True)
class Prose:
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
        hanging_pt = round(text_width_em(f"{bullet} ") * self.size_pt, 2)
        return _spaced(replace(made, style=replace(made.style, indent_pt=-hanging_pt)), 2, 2, 8)

    def table_title(self, text: str) -> Paragraph:
        style = font(self.note_font, self.size_pt - 1, bold=True)
        return _spaced(paragraph(text, style=style, align="center", line_spacing=130), 8, 0)

    def unit(self, unit: str) -> Paragraph:
        style = font(self.note_font, self.size_pt - 3)
        return paragraph(f"(단위: {unit})", style=style, align="right")

    def table(self, table: NativeTable) -> Paragraph:
        """The paragraph that holds it, with room for the rules above and below."""
        margins = Margins(
            top=AROUND_TABLE_PT if table.caption else UNDER_UNIT_LINE_PT, bottom=AROUND_TABLE_PT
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
