"""Random rules, fills and type."""

from dataclasses import replace
from typing import Literal

from hwpgt.hwp.styles import BLACK, WHITE, Alignment, Border, Margins
from hwpgt.synth.build import rule
from hwpgt.synth.papers.look import NO_RULES, Look, Rules
from hwpgt.synth.varied.chance import Chance

Ruling = Literal["ruled", "rows", "half", "none"]

PALE_FILLS = (
    *("#f2f2f2", "#e5e5e5", "#d9d9d9", "#cccccc", "#bfbfbf", "#dfe6f7", "#dae8f5", "#c6d9f1"),
    *("#e2efda", "#cdf2e4", "#fff2cc", "#ffffcc", "#fde9d9", "#f2dcdb", "#e5e0ec", "#faf3db"),
)
DARK_FILLS = ("#1f3864", "#2e5c9a", "#404040", "#595959", "#1e6b52", "#7b2c2c")
RULE_COLORS = {BLACK: 14, "#5d5d5d": 2, "#808080": 2, "#a6a6a6": 1, "#2e5c9a": 1, "#9dbde3": 0.7}
STUB_ALIGNMENTS: dict[Alignment, float] = {"center": 7, "left": 2, "distribute": 1}
NUMBER_ALIGNMENTS: dict[Alignment, float] = {"right": 6, "center": 4}
PROSE_ALIGNMENTS: dict[Alignment, float] = {"left": 3, "justify": 3, "center": 1}


def _rules(chance: Chance, ruling: Ruling) -> Rules:
    if ruling == "none":
        return NO_RULES
    color = chance.weighted(RULE_COLORS)
    thin = rule(chance.weighted({0.1: 2, 0.12: 8, 0.15: 1, 0.2: 1}), color=color)
    dotted = replace(thin, kind=chance.choice(["dot", "dot", "dash"]))
    outer = chance.weighted({thin: 4, rule(chance.choice([0.25, 0.3, 0.4, 0.5, 0.7])): 6})
    under_header = chance.weighted({thin: 6, rule(0.5, "double", color): 2, rule(0.3): 2})

    def inner(undrawn: float = 0.0) -> Border | None:
        return chance.weighted({thin: 8, dotted: 2, None: undrawn})

    if ruling == "ruled":
        sides = chance.weighted({outer: 5, None: 4})
        return Rules(outer, sides, under_header, thin, thin, inner(), thin, inner())
    if ruling == "rows":
        return Rules(outer, None, under_header, thin, thin, inner(), inner(20), None)
    columns = inner(20)
    sides = outer if chance.happens(0.15) else None
    return Rules(outer, sides, under_header, thin, inner(8), None, columns or inner(6), columns)


def random_look(chance: Chance, ruling: Ruling) -> Look:
    def pale(probability: float) -> str | None:
        return chance.choice(PALE_FILLS) if chance.happens(probability) else None

    body_font = chance.word("sans_fonts", "sans_fonts", "serif_fonts")
    side_pt = chance.weighted({5.1: 5, 2.83: 2, 1.41: 3})
    look = Look(
        _rules(chance, ruling),
        head_font=body_font if chance.happens(0.7) else chance.word("sans_fonts"),
        body_font=body_font,
        size_pt=chance.weighted({7: 0.4, 8: 1.5, 9: 4, 9.5: 1, 10: 7, 11: 6, 12: 6, 13: 3, 14: 1}),
        width=chance.weighted({1.0: 10, 0.95: 3, 0.9: 2, 0.8: 1, 0.7: 0.3, 1.05: 0.3}),
        spacing=chance.weighted({0.0: 10, -0.03: 2, -0.05: 3, -0.1: 2, -0.15: 0.6, 0.05: 0.5}),
        line_spacing=chance.choice([110, 120, 130, 130, 150, 160]),
        margins=Margins(side_pt, side_pt, 1.41, 1.41),
        row_padding_pt=round(chance.triangular(0, 16, 2), 1),
        bold_heads=chance.happens(0.65),
        negative_color=chance.weighted({BLACK: 12, "#ff0000": 1, "#0000ff": 1}),
        head_fill=pale(0.75 if ruling == "ruled" else 0.45),
        stub_fill=pale(0.15),
        total_fill=pale(0.3),
        stripe_fill="#f2f2f2" if chance.happens(0.04) else None,
        stub_align=chance.weighted(STUB_ALIGNMENTS),
        number_align=chance.weighted(NUMBER_ALIGNMENTS),
        prose_align=chance.weighted(PROSE_ALIGNMENTS),
        prose_valign="top" if chance.happens(0.15) else "center",
        word_align="left" if chance.happens(0.15) else "center",
        bold_stubs=chance.happens(0.2),
        stress_color=chance.weighted({BLACK: 6, "#0000ff": 3, "#ff0000": 1, "#808080": 0.5}),
        underline_stress=chance.happens(0.3),
    )
    if chance.happens(0.05):
        return replace(look, head_fill=chance.choice(DARK_FILLS), head_color=WHITE)
    return look
