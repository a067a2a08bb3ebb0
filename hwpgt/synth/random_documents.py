"""Samples whole documents: a title, and then chapters that each hold one table.

A table gets a genre, a ruling that leaves its cells visible, content and a look. It is sampled
again until it fits the page. `random_table` samples a table by itself, for training.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from hwpgt.hwp.document import Document, NativeTable, Paragraph
from hwpgt.hwp.styles import BLACK, WHITE, Alignment, Border, Margins, PageSetup
from hwpgt.synth import random_tables as tables
from hwpgt.synth.build import document, rule
from hwpgt.synth.random_text import Rng
from hwpgt.synth.table_spec import NO_RULES, Entry, Look, Rules, TableSpec, framed
from hwpgt.synth.typeset import LANDSCAPE, PORTRAIT, Prose, TooWideError, table_width_pt, typeset

# Rules, fills and type
_Ruling = Literal["ruled", "rows", "half", "none"]

_PALE_FILLS = (
    *("#f2f2f2", "#e5e5e5", "#d9d9d9", "#cccccc", "#bfbfbf", "#dfe6f7", "#dae8f5", "#c6d9f1"),
    *("#e2efda", "#cdf2e4", "#fff2cc", "#ffffcc", "#fde9d9", "#f2dcdb", "#e5e0ec", "#faf3db"),
)
_DARK_FILLS = ("#1f3864", "#2e5c9a", "#404040", "#595959", "#1e6b52", "#7b2c2c")
_RULE_COLORS = {BLACK: 14, "#5d5d5d": 2, "#808080": 2, "#a6a6a6": 1, "#2e5c9a": 1, "#9dbde3": 0.7}
_STUB_ALIGNMENTS: dict[Alignment, float] = {"center": 7, "left": 2, "distribute": 1}
_NUMBER_ALIGNMENTS: dict[Alignment, float] = {"right": 6, "center": 4}
_PROSE_ALIGNMENTS: dict[Alignment, float] = {"left": 3, "justify": 3, "center": 1}

# Documents
_NARROW_COLUMN_PT = 36.0
_INNER_WIDTH_SHARE = 0.6


_RULED: tuple[_Ruling, ...] = ("ruled",)
_MOSTLY_RULED: tuple[_Ruling, ...] = ("ruled",) * 6 + ("rows",)
_ANY_RULING: tuple[_Ruling, ...] = ("ruled",) * 9 + ("half",) * 4 + ("rows", "rows", "none")


# Rules, fills and type


def _rules(rng: Rng, ruling: _Ruling) -> Rules:
    if ruling == "none":
        return NO_RULES
    color = rng.weighted(_RULE_COLORS)
    thin = rule(rng.weighted({0.1: 2, 0.12: 8, 0.15: 1, 0.2: 1}), color=color)
    dotted = replace(thin, kind=rng.choice(["dot", "dot", "dash"]))
    outer = rng.weighted({thin: 4, rule(rng.choice([0.25, 0.3, 0.4, 0.5, 0.7])): 6})
    under_header = rng.weighted({thin: 6, rule(0.5, "double", color): 2, rule(0.3): 2})

    def inner(undrawn: float = 0.0) -> Border | None:
        return rng.weighted({thin: 8, dotted: 2, None: undrawn})

    if ruling == "ruled":
        sides = rng.weighted({outer: 5, None: 4})
        return Rules(outer, sides, under_header, thin, thin, inner(), thin, inner())
    if ruling == "rows":
        return Rules(outer, None, under_header, thin, thin, inner(), inner(20), None)
    columns = inner(20)
    sides = outer if rng.happens(0.15) else None
    return Rules(outer, sides, under_header, thin, inner(8), None, columns or inner(6), columns)


def _random_look(rng: Rng, ruling: _Ruling) -> Look:
    def pale(probability: float) -> str | None:
        return rng.choice(_PALE_FILLS) if rng.happens(probability) else None

    body_font = rng.word("sans_fonts", "sans_fonts", "serif_fonts")
    side_pt = rng.weighted({5.1: 5, 2.83: 2, 1.41: 3})
    look = Look(
        _rules(rng, ruling),
        head_font=body_font if rng.happens(0.7) else rng.word("sans_fonts"),
        body_font=body_font,
        size_pt=rng.weighted({7: 0.4, 8: 1.5, 9: 4, 9.5: 1, 10: 7, 11: 6, 12: 6, 13: 3, 14: 1}),
        width=rng.weighted({1.0: 10, 0.95: 3, 0.9: 2, 0.8: 1, 0.7: 0.3, 1.05: 0.3}),
        spacing=rng.weighted({0.0: 10, -0.03: 2, -0.05: 3, -0.1: 2, -0.15: 0.6, 0.05: 0.5}),
        line_spacing=rng.choice([110, 120, 130, 130, 150, 160]),
        margins=Margins(side_pt, side_pt, 1.41, 1.41),
        row_padding_pt=round(rng.triangular(0, 16, 2), 1),
        bold_heads=rng.happens(0.65),
        negative_color=rng.weighted({BLACK: 12, "#ff0000": 1, "#0000ff": 1}),
        head_fill=pale(0.75 if ruling == "ruled" else 0.45),
        stub_fill=pale(0.15),
        total_fill=pale(0.3),
        stripe_fill="#f2f2f2" if rng.happens(0.04) else None,
        stub_align=rng.weighted(_STUB_ALIGNMENTS),
        number_align=rng.weighted(_NUMBER_ALIGNMENTS),
        prose_align=rng.weighted(_PROSE_ALIGNMENTS),
        prose_valign="top" if rng.happens(0.15) else "center",
        word_align="left" if rng.happens(0.15) else "center",
        bold_stubs=rng.happens(0.2),
        stress_color=rng.weighted({BLACK: 6, "#0000ff": 3, "#ff0000": 1, "#808080": 0.5}),
        underline_stress=rng.happens(0.3),
    )
    if rng.happens(0.05):
        return replace(look, head_fill=rng.choice(_DARK_FILLS), head_color=WHITE)
    return look


# Documents


class _Genre(NamedTuple):
    spec: Callable[[Rng, int, int], TableSpec]
    """It takes about how many rows to make, and at most how many columns."""
    rulings: tuple[_Ruling, ...]
    """Under these rulings the genre's cells can still be seen. Repeats give weight."""
    has_unit: bool = False
    can_be_long: bool = True
    framed_share: float = 0.05
    """In this share of tables the title, unit or notes are rows of the table."""
    is_diagram: bool = False
    is_legal: bool = False
    """Legal text is often set loosely, with its changes underlined."""


_FIGURES = _Genre(tables.figures_spec, _ANY_RULING, has_unit=True, framed_share=0.15)
_OUTLINE = _Genre(tables.outline_spec, _MOSTLY_RULED)
GENRES = {
    _FIGURES: 22,
    _Genre(tables.budget_spec, (*_MOSTLY_RULED, "half"), has_unit=True, framed_share=0.15): 9,
    _Genre(
        tables.series_spec, ("half",) * 5 + ("rows", "ruled"), has_unit=True, framed_share=0.6
    ): 10,
    _Genre(tables.chronicle_spec, ("half", "half", "ruled"), has_unit=True, framed_share=0.2): 2,
    _Genre(tables.statement_spec, ("half", "rows", "ruled"), has_unit=True, framed_share=0.3): 4,
    _Genre(tables.price_list_spec, _MOSTLY_RULED, has_unit=True): 2,
    _Genre(tables.strip_spec, _RULED, has_unit=True): 4,
    _Genre(tables.folded_spec, _MOSTLY_RULED, has_unit=True): 2,
    _Genre(tables.register_spec, _MOSTLY_RULED): 13,
    _Genre(partial(tables.register_spec, merged_share=0), ("half", "half", "none")): 1.2,
    _OUTLINE: 5,
    _Genre(tables.criteria_spec, _RULED): 3,
    _Genre(tables.agenda_spec, _RULED): 2.5,
    _Genre(tables.reference_spec, _MOSTLY_RULED): 3.5,
    _Genre(tables.amendment_spec, _RULED, can_be_long=False, is_legal=True): 10,
    _Genre(tables.schedule_spec, _RULED): 2,
    _Genre(tables.random_form, _RULED, can_be_long=False, framed_share=0): 6,
    _Genre(tables.summary_form, _RULED): 5,
    _Genre(tables.signature_form, ("none", "none", "ruled"), framed_share=0): 0.7,
    _Genre(tables.contacts_spec, _RULED, framed_share=0): 3,
    _Genre(tables.steps_spec, _RULED, framed_share=0, is_diagram=True): 1.5,
    _Genre(tables.banner_spec, _RULED, framed_share=0, is_diagram=True): 1.5,
    _Genre(tables.notice_spec, _RULED, framed_share=0): 1.5,
}


def random_document(seed: int, index: int = 0) -> Document:
    """The same arguments always give the same document."""
    rng = Rng(f"{seed}/{index}")
    page = _page(rng)
    prose = Prose(
        rng.word("display_fonts", "sans_fonts"),
        rng.word("serif_fonts", "serif_fonts", "sans_fonts"),
        rng.word("sans_fonts"),
        size_pt=rng.randint(11, 14),
    )
    ending = rng.choice(["계획", "현황", "결과 보고", "공고", "동향", "안내"])
    blocks = [
        prose.title(f"{rng.randint(2010, 2030)}년 {rng.topic()} {ending}"),
        prose.byline(f"가상{rng.choice('시군구')} {rng.office()}"),
    ]
    for number in range(1, rng.randint(3, 6) + 1):
        blocks += _chapter(rng, prose, number, table_width_pt(page))
    return document(*blocks, page=page)


def _page(rng: Rng) -> PageSetup:
    side_pt = rng.choice([42.52, 56.69, 56.69, 70.87, 85.04])
    paper = LANDSCAPE if rng.happens(0.1) else PORTRAIT
    return replace(paper, margins=Margins(side_pt, side_pt, 42.52, 42.52))


def _chapter(rng: Rng, prose: Prose, number: int, width_pt: float) -> Iterator[Paragraph]:
    yield prose.heading(f"{number}. {rng.project()}")
    for _ in range(rng.randint(0, 3)):
        yield prose.point(rng.sentence(), rng.choice("□○○-"))
    pattern = rng.choice(["<표 {n}> {name}", "[표 {n}] {name}", "< {name} >", "【{name}】"])
    title = pattern.format(n=number, name=rng.project())
    genre = rng.weighted(GENRES)
    n_rows = _some_rows(rng, genre)
    if rng.happens(genre.framed_share):
        yield prose.table(_table(rng, _self_contained(genre), n_rows, width_pt))
        return
    title_as = rng.choice(["caption", "paragraph", "nothing"])
    if title_as == "paragraph":
        yield prose.table_title(title)
    if genre.has_unit and title_as != "caption" and rng.happens(0.7):
        yield prose.unit(rng.word("units"))
    caption = title if title_as == "caption" else None
    yield prose.table(_table(rng, genre, n_rows, width_pt, caption))
    if rng.happens(0.4):
        yield prose.note(rng.choice(["주: 1) ", "※ ", "* "]) + rng.sentence())
    if rng.happens(0.2):
        yield prose.note(f"자료: {rng.office()}")


def _some_rows(rng: Rng, genre: _Genre) -> int:
    is_long = genre.can_be_long and rng.happens(0.05)
    return rng.randint(25, 60) if is_long else round(rng.triangular(1, 18, 3))


def random_table(rng: Rng, most_rows: int) -> tuple[TableSpec, Look, float]:
    """Samples a table, its look, and the width in points that it should have."""
    while (genre := rng.weighted(GENRES)).is_diagram:
        pass
    n_rows = min(_some_rows(rng, genre), most_rows)
    ruling = rng.choice(genre.rulings)
    if ruling != "none" and rng.happens(genre.framed_share):
        genre = _self_contained(genre)
    return _draft(rng, genre, ruling, n_rows, table_width_pt(_page(rng)))


def _self_contained(genre: _Genre) -> _Genre:
    def spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
        title = rng.choice(["{}", "{}", "< {} >", ""]).format(rng.phrase())
        unit = rng.unit_line() * rng.happens(0.75)
        footnote = rng.footnotes() * rng.happens(0.7)
        return framed(genre.spec(rng, n_rows, most_cols), title, unit * genre.has_unit, footnote)

    return genre._replace(spec=spec)


def _table(
    rng: Rng, genre: _Genre, n_rows: int, room_pt: float, caption: str | None = None
) -> NativeTable:
    """Samples again until the table fits its room."""
    ruling = rng.choice(genre.rulings)
    while True:
        spec, look, width_pt = _draft(rng, genre, ruling, n_rows, room_pt)
        if genre == _OUTLINE and len(spec.rows[0]) == 2 and rng.happens(0.7):
            spec = _with_inner_table(rng, spec, _INNER_WIDTH_SHARE * room_pt)
        try:
            return typeset(spec, look, width_pt, caption)
        except TooWideError:
            continue


def _draft(
    rng: Rng, genre: _Genre, ruling: _Ruling, n_rows: int, room_pt: float
) -> tuple[TableSpec, Look, float]:
    spec = genre.spec(rng, n_rows, round(room_pt / _NARROW_COLUMN_PT))
    is_narrowed = not spec.shares and rng.happens(0.2)
    look = _random_look(rng, ruling)
    if genre.is_legal:
        spacing = rng.choice([130, 160, 160, 180, 200, 230, 260])
        look = replace(look, line_spacing=spacing, underline_stress=rng.happens(0.7))
    # Without rules, only space parts one column from the next.
    if look.rules.between_columns is None:
        look = replace(look, margins=look.margins._replace(left=5.1, right=5.1))
    return spec, look, room_pt * (rng.uniform(0.5, 0.95) if is_narrowed else 1)


def _with_inner_table(rng: Rng, spec: TableSpec, width_pt: float) -> TableSpec:
    inner = _table(rng, _FIGURES, rng.randint(1, 4), width_pt)
    *rows, (label, _) = spec.rows
    holder = Entry(rng.bullets(1), "prose", inner=inner)
    return replace(spec, rows=[*rows, [label, holder]])
