"""Price lists: many like tables that run over pages, with rows that differ by a digit or two.

The sheets are made straight from the layout, with the windows that Hancom would paint through.
"""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from hwpgt.hwp.document import Drawing, Placement, Shape, all_tables
from hwpgt.hwp.styles import Margins, PageSetup
from hwpgt.hwp.text import cell_text
from hwpgt.korean.folding import letters_of
from hwpgt.render.pages import lay_out
from hwpgt.synth.build import cell, document, paragraph, table
from hwpgt.table import Box
from hwpgt.truth.printed import locate
from hwpgt.truth.printed.pages import Pens, PrintedSheet, Window

PAGE = PageSetup(360, 300, Margins(20, 20, 20, 20), 0, 0)
HEADINGS = ["품목", "제품코드", "업체명", "사진", "가격(원)"]


def price_list(rng, number):
    has_pictures, n_rows = rng.random() < 0.6, rng.choice([1, 2, 5, 12, 30])
    is_merged = rng.random() < 0.4
    rows = [HEADINGS]
    for row in range(n_rows):
        size_pt = rng.choice([24, 40, 70])
        picture = Drawing(
            Placement(40, size_pt, True), (Shape("rectangle", Box(0, 0, 40, size_pt)),)
        )
        name = [cell("전동침대", row_span=n_rows)] * (row == 0) if is_merged else ["전동침대"]
        maker = [paragraph("한국의료기")] * rng.choice([1, 1, 4])
        code, price = f"S0309{number:02}{row:02}", f"1,{rng.randint(10, 12)}0,000"
        rows.append([*name, code, maker, picture if has_pictures else "", price])
    return table(
        rows,
        widths_pt=[56, 70, 70, 56, 66],
        header_rows=rng.choice([0, 1, 1]),
        page_break=rng.choice(["inside_cells", "between_rows"]),
    )


def without_last_row(each):
    last = each.n_rows - 1
    cells = (replace(c, row_span=min(c.row_span, last - c.row)) for c in each.cells if c.row < last)
    return replace(each, n_rows=last, cells=tuple(cells))


def price_lists(rng, count=8):
    return [price_list(rng, number) for number in range(count)]


def titled(tables):
    return document(*(block for each in tables for block in ("제품 목록", each)), page=PAGE)


def printed(source, quirk):
    """Return the sheets, and for each table the sheet and the box of each of its parts."""
    tables, windows, parts = all_tables(source), {}, {}
    for number, page in enumerate(lay_out(source, None)):
        sheet, half = divmod(number, 2 if quirk == "two pages on a sheet" else 1)
        on_sheet = windows.setdefault(sheet, [])
        for native, _, cells in page.canvas.tables:
            cells = [replace(c, box_pt=c.box_pt.moved(half * PAGE.width_pt, 0)) for c in cells]
            box_pt = Box.around(placed.box_pt for placed in cells)
            index = next(index for index, each in enumerate(tables) if each is native)
            parts.setdefault(index, []).append((sheet, pytest.approx(box_pt, abs=0.1)))
            on_sheet += table_windows(cells, quirk)
    paper = Box(0, 0, 2 * PAGE.width_pt, PAGE.height_pt)
    sheets = []
    for number, on_sheet in windows.items():
        letters = "".join(window.letters for window in on_sheet)
        pens = Pens(*np.full((6, len(letters)), 10, np.float32))
        sheets.append(PrintedSheet(number, paper, letters, tuple(on_sheet), (), pens, 0))
    return sheets, parts


def table_windows(cells, quirk):
    for placed in cells:
        box, text = placed.box_pt, cell_text(placed.cell)
        letters = letters_of(text.text)[slice(*placed.letters or [None])]
        if quirk == "a letter that prints as another":
            letters = letters.replace("품목", "폼목")
        is_spent = placed.letters and 0 < placed.letters[0] == placed.letters[1]
        if not is_spent:
            yield Window(box, letters)
        if text.flags and quirk == "pictures that overflow":
            yield Window(box._replace(x1=box.x1 - 9, y1=box.y1 + 30), "")
        elif text.flags:
            yield Window(box.grown(-1.4), "")


def found(source, sheets, monkeypatch):
    monkeypatch.setattr(locate, "read_sheets", lambda *_: sheets)
    claims, rejections, _ = locate.locate_tables(source, None)
    indices = {id(each): index for index, each in enumerate(all_tables(source))}
    parts = {}
    for claim in claims:
        parts.setdefault(indices[id(claim.table)], []).append((claim.page, claim.box_pt))
    return parts, {rejection.table_index for rejection in rejections}


QUIRKS = [
    "two pages on a sheet",
    "a letter that prints as another",
    "pictures that overflow",
]
SEEDS = range(3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("quirk", QUIRKS)
def test_every_part_of_every_list_is_found(quirk, seed, monkeypatch):
    source = titled(price_lists(Random(seed)))
    sheets, parts = printed(source, quirk)
    assert found(source, sheets, monkeypatch) == (parts, set())


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_that_inherited_the_header_flag_need_not_repeat(seed, monkeypatch):
    tables = price_lists(Random(seed))
    sheets, parts = printed(titled(tables), "none")
    flagged = [replace(t, cells=tuple(replace(c, header=True) for c in t.cells)) for t in tables]
    assert found(titled(flagged), sheets, monkeypatch) == (parts, set())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_list_that_is_not_in_the_print_takes_no_other_lists_place(seed, monkeypatch):
    tables = price_lists(Random(seed))
    sheets, parts = printed(titled(tables[1::2]), "none")
    expected = {2 * index + 1: places for index, places in parts.items()}
    assert found(titled(tables), sheets, monkeypatch) == (expected, {0, 2, 4, 6})


@pytest.mark.parametrize("seed", SEEDS)
def test_lists_that_have_grown_since_the_print_cost_only_themselves(seed, monkeypatch):
    tables = price_lists(Random(seed))
    older = [each if index % 2 else without_last_row(each) for index, each in enumerate(tables)]
    sheets, parts = printed(titled(older), "none")
    places, rejected = found(titled(tables), sheets, monkeypatch)
    assert rejected <= {0, 2, 4, 6}
    assert all(places[index] == parts[index] for index in (1, 3, 5, 7))
