"""Whole random documents."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hwpgt.hwp.document import Document, NativeTable, Paragraph
from hwpgt.hwp.styles import Margins, PageSetup
from hwpgt.synth.build import document
from hwpgt.synth.papers.prose import LANDSCAPE, PORTRAIT, Prose, table_width_pt
from hwpgt.synth.papers.sheet import Entry, Sheet
from hwpgt.synth.papers.sizing import TooWideError
from hwpgt.synth.papers.typeset import typeset
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.figures import figures_sheet
from hwpgt.synth.varied.forms import random_form
from hwpgt.synth.varied.lists import outline_sheet, register_sheet, schedule_sheet
from hwpgt.synth.varied.looks import Ruling, random_look

NARROW_COLUMN_PT = 36.0
INNER_WIDTH_SHARE = 0.6


class Genre(NamedTuple):
    sheet: Callable[[Chance, int, int], Sheet]
    """Takes about how many rows, and at most how many columns."""
    rulings: tuple[Ruling, ...]
    """Those under which a reader can still see the genre's cells; repeats give weight."""


FIGURES = Genre(figures_sheet, ("ruled",) * 5 + ("half",) * 4 + ("rows", "rows", "none"))
OUTLINE = Genre(outline_sheet, ("ruled", "ruled", "ruled", "rows"))
GENRES = {
    FIGURES: 11,
    Genre(register_sheet, ("ruled", "ruled", "ruled", "rows")): 3.5,
    Genre(partial(register_sheet, merged_share=0), ("half", "half", "none")): 0.7,
    Genre(random_form, ("ruled",)): 2.5,
    OUTLINE: 2,
    Genre(schedule_sheet, ("ruled",)): 1,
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
    title_as = chance.choice(["caption", "paragraph", "nothing"])
    genre = chance.weighted(GENRES)
    if title_as == "paragraph":
        yield prose.table_title(title)
    if genre == FIGURES and title_as != "caption" and chance.happens(0.7):
        yield prose.unit(chance.word("units"))
    long = genre.sheet is not random_form and chance.happens(0.04)
    n_rows = chance.randint(30, 70) if long else round(chance.triangular(1, 18, 4))
    caption = title if title_as == "caption" else None
    yield prose.table(_table(chance, genre, n_rows, width_pt, caption))
    if chance.happens(0.4):
        yield prose.note(chance.choice(["주: 1) ", "※ ", "* "]) + chance.sentence())
    if chance.happens(0.2):
        yield prose.note(f"자료: {chance.office()}")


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
