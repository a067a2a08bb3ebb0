"""Whole random documents."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from hwpgt.hwp.document import Document, NativeTable, Paragraph
from hwpgt.hwp.styles import BLACK, WHITE, Alignment, Border, Margins, PageSetup
from hwpgt.synth import text_tables as boxes
from hwpgt.synth import text_tables as forms
from hwpgt.synth import text_tables as lists
from hwpgt.synth.build import document, rule
from hwpgt.synth.numeric_tables import (
    budget_sheet,
    chronicle_sheet,
    figures_sheet,
    folded_sheet,
    series_sheet,
    strip_sheet,
)
from hwpgt.synth.random_text import Chance
from hwpgt.synth.table_spec import NO_RULES, Entry, Look, Rules, Sheet, framed
from hwpgt.synth.typeset import LANDSCAPE, PORTRAIT, Prose, TooWideError, table_width_pt, typeset

# MERGED synth.varied.looks
# Random rules, fills and type.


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


# MERGED synth.varied.documents
# Whole random documents.


NARROW_COLUMN_PT = 36.0
INNER_WIDTH_SHARE = 0.6


class Genre(NamedTuple):
    sheet: Callable[[Chance, int, int], Sheet]
    """Takes about how many rows, and at most how many columns."""
    rulings: tuple[Ruling, ...]
    """Those under which a reader can still see the genre's cells; repeats give weight."""
    has_unit: bool = False
    can_be_long: bool = True
    framed_share: float = 0.05
    """How often its title, unit or notes are rows of the table."""


RULED: tuple[Ruling, ...] = ("ruled",)
MOSTLY_RULED: tuple[Ruling, ...] = ("ruled",) * 6 + ("rows",)
ANY_RULING: tuple[Ruling, ...] = ("ruled",) * 9 + ("half",) * 4 + ("rows", "rows", "none")
FIGURES = Genre(figures_sheet, ANY_RULING, has_unit=True, framed_share=0.15)
OUTLINE = Genre(lists.outline_sheet, MOSTLY_RULED)
GENRES = {
    FIGURES: 22,
    Genre(budget_sheet, (*MOSTLY_RULED, "half"), has_unit=True, framed_share=0.15): 9,
    Genre(series_sheet, ("half",) * 5 + ("rows", "ruled"), has_unit=True, framed_share=0.6): 10,
    Genre(chronicle_sheet, ("half", "half", "ruled"), has_unit=True, framed_share=0.2): 2,
    Genre(strip_sheet, RULED, has_unit=True): 4,
    Genre(folded_sheet, MOSTLY_RULED, has_unit=True): 2,
    Genre(lists.register_sheet, MOSTLY_RULED): 13,
    Genre(partial(lists.register_sheet, merged_share=0), ("half", "half", "none")): 1.2,
    OUTLINE: 5,
    Genre(lists.criteria_sheet, RULED): 3,
    Genre(lists.agenda_sheet, RULED): 2.5,
    Genre(lists.reference_sheet, MOSTLY_RULED): 3.5,
    Genre(lists.amendment_sheet, RULED, can_be_long=False): 1.5,
    Genre(lists.schedule_sheet, RULED): 2,
    Genre(forms.random_form, RULED, can_be_long=False, framed_share=0): 6,
    Genre(forms.summary_form, RULED): 5,
    Genre(forms.signature_form, ("none", "none", "ruled"), framed_share=0): 0.7,
    Genre(boxes.contacts_sheet, RULED, framed_share=0): 3,
    Genre(boxes.steps_sheet, RULED, framed_share=0): 1.5,
    Genre(boxes.banner_sheet, RULED, framed_share=0): 1.5,
    Genre(boxes.notice_sheet, RULED, framed_share=0): 1.5,
}


def random_document(seed: int, index: int = 0) -> Document:
    """The same arguments always give the same document."""
    chance = Chance(f"{seed}/{index}")
    page = _page(chance)
    prose = Prose(
        chance.word("display_fonts", "sans_fonts"),
        chance.word("serif_fonts", "serif_fonts", "sans_fonts"),
        chance.word("sans_fonts"),
        size_pt=chance.randint(11, 14),
    )
    ending = chance.choice(["계획", "현황", "결과 보고", "공고", "동향", "안내"])
    blocks = [
        prose.title(f"{chance.randint(2010, 2030)}년 {chance.topic()} {ending}"),
        prose.byline(f"가상{chance.choice('시군구')} {chance.office()}"),
    ]
    for number in range(1, chance.randint(3, 6) + 1):
        blocks += _chapter(chance, prose, number, table_width_pt(page))
    return document(*blocks, page=page)


def _page(chance: Chance) -> PageSetup:
    side_pt = chance.choice([42.52, 56.69, 56.69, 70.87, 85.04])
    sheet = LANDSCAPE if chance.happens(0.1) else PORTRAIT
    return replace(sheet, margins=Margins(side_pt, side_pt, 42.52, 42.52))


def _chapter(chance: Chance, prose: Prose, number: int, width_pt: float) -> Iterator[Paragraph]:
    yield prose.heading(f"{number}. {chance.project()}")
    for _ in range(chance.randint(0, 3)):
        yield prose.point(chance.sentence(), chance.choice("□○○-"))
    pattern = chance.choice(["<표 {n}> {name}", "[표 {n}] {name}", "< {name} >", "【{name}】"])
    title = pattern.format(n=number, name=chance.project())
    genre = chance.weighted(GENRES)
    long = genre.can_be_long and chance.happens(0.05)
    n_rows = chance.randint(25, 60) if long else round(chance.triangular(1, 18, 3))
    if chance.happens(genre.framed_share):
        yield prose.table(_table(chance, _self_contained(genre), n_rows, width_pt))
        return
    title_as = chance.choice(["caption", "paragraph", "nothing"])
    if title_as == "paragraph":
        yield prose.table_title(title)
    if genre.has_unit and title_as != "caption" and chance.happens(0.7):
        yield prose.unit(chance.word("units"))
    caption = title if title_as == "caption" else None
    yield prose.table(_table(chance, genre, n_rows, width_pt, caption))
    if chance.happens(0.4):
        yield prose.note(chance.choice(["주: 1) ", "※ ", "* "]) + chance.sentence())
    if chance.happens(0.2):
        yield prose.note(f"자료: {chance.office()}")


def _self_contained(genre: Genre) -> Genre:
    def sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
        title = chance.choice(["{}", "{}", "< {} >", ""]).format(chance.phrase())
        unit = chance.choice(["(단위: {})", "(단위 : {})", "({})", ""]).format(chance.word("units"))
        footnote = chance.footnotes() * chance.happens(0.7)
        return framed(
            genre.sheet(chance, n_rows, most_cols), title, unit * genre.has_unit, footnote
        )

    return genre._replace(sheet=sheet)


def _table(
    chance: Chance, genre: Genre, n_rows: int, room_pt: float, caption: str | None = None
) -> NativeTable:
    """Draws again until the table fits its room."""
    ruling = chance.choice(genre.rulings)
    while True:
        sheet = genre.sheet(chance, n_rows, round(room_pt / NARROW_COLUMN_PT))
        narrowed = not sheet.shares and chance.happens(0.2)
        width_pt = room_pt * (chance.uniform(0.5, 0.95) if narrowed else 1)
        if genre == OUTLINE and len(sheet.rows[0]) == 2 and chance.happens(0.3):
            sheet = _with_inner_table(chance, sheet, INNER_WIDTH_SHARE * room_pt)
        look = random_look(chance, ruling)
        # Without rules, only space parts one column from the next.
        if look.rules.between_columns is None:
            look = replace(look, margins=look.margins._replace(left=5.1, right=5.1))
        try:
            return typeset(sheet, look, width_pt, caption)
        except TooWideError:
            continue


def _with_inner_table(chance: Chance, sheet: Sheet, width_pt: float) -> Sheet:
    inner = _table(chance, FIGURES, chance.randint(1, 4), width_pt)
    *rows, (label, _) = sheet.rows
    holder = Entry(chance.bullets(1), "prose", inner=inner)
    return replace(sheet, rows=[*rows, [label, holder]])
