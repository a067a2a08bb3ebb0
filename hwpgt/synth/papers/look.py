"""How a table looks, apart from what it says."""

from dataclasses import dataclass

from hwpgt.hwp.styles import BLACK, Alignment, Border, Margins, VerticalAlignment
from hwpgt.synth.build import CELL_MARGINS, THIN, rule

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
