import re
from dataclasses import replace

import pymupdf
import pytest

from hwpgt.hwp.document import Aside, Drawing, Equation, Placement, Shape, all_tables
from hwpgt.hwp.read import read_document
from hwpgt.hwp.styles import BorderFill, Margins, PageSetup
from hwpgt.pdf.document import rasterise
from hwpgt.pdf.page import read_page
from hwpgt.render.pdf import render_document
from hwpgt.synth.build import THIN, UNRULED, cell, document, paragraph, paragraphs, table
from hwpgt.table import Box
from hwpgt.truth.printed.locate import locate_tables
from hwpgt.truth.verify import VerificationError, verify

PROSE = (
    "올해 예산은 지난해보다 늘었으며 사업마다 집행 실적과 남은 금액을 아래 표에 정리하였다. "
    + ("자세한 내용은 담당 부서에 문의하고, 수치는 결산 과정에서 바뀔 수 있음을 유의하기 바란다.")
)
BUDGET = [["구분", "예산", "집행"], ["도로", "1,200", ""], ["철도", "△340", "512"]]
SMALL_PAGE = PageSetup(300, 220, Margins(20, 20, 20, 20), 0, 0)


def layout(claims, scale=1.0):
    """Comparable between two searches: where each cell is, and which of its letters."""
    return {
        (id(claim.table), claim.fragment, placed.cell.row, placed.cell.col): (
            placed.box_pt.scaled(scale),
            placed.letters,
        )
        for claim in claims
        for placed in claim.cells
    }


def assert_found(source, pdf, expected, scale=1.0):
    claims, rejections, _ = locate_tables(source, pdf)
    assert rejections == []
    assert sorted(c.page for c in claims) == sorted(c.page for c in expected)
    found, known = layout(claims), layout(expected, scale)
    assert found.keys() == known.keys()
    for key, (box, letters) in known.items():
        assert found[key] == (pytest.approx(box, abs=1), letters)
    return claims


def verified(source, pdf):
    """The index of the table of each fragment that would become a label."""
    tables, indices = all_tables(source), []
    for claim in locate_tables(source, pdf).claims:
        page = pdf[claim.page]
        try:
            verify(claim, read_page(page), rasterise(page, 150), 150)
        except VerificationError:
            continue
        indices.append(tables.index(claim.table))
    return indices


def in_text_box(content):
    shape = Shape("rectangle", Box(0, 0, 300, 90), paragraphs=paragraphs(content))
    return Drawing(Placement(300, 90), (shape,))


def long_table(**options):
    rows = [[f"사업{n}", f"{n * 137:,}"] for n in range(1, 18)]
    return table([["사업명", "금액"], *rows], **options)


ONE_PAGE = {
    "ruled": lambda: [table(BUDGET)],
    "merged": lambda: [
        table([[cell("구분", row_span=2), cell("금액", col_span=2)], ["전", "후"], BUDGET[1]])
    ],
    "level rules only": lambda: [table(BUDGET, borders=BorderFill(top=THIN, bottom=THIN))],
    "unruled": lambda: [table(BUDGET, borders=UNRULED)],
    "unruled, with a row that grew": lambda: [
        table([*BUDGET, ["여러 줄에 걸쳐 길게 적은 사업의 이름", "7", "8"]], borders=UNRULED)
    ],
    "empty row": lambda: [table([BUDGET[0], ["", "", ""], BUDGET[2]])],
    "empty table": lambda: [table([["", ""], ["", ""]])],
    "identical tables": lambda: [table(BUDGET), "", table(BUDGET), "", table(BUDGET)],
    "the start of another": lambda: [table(BUDGET[:2]), "다음", table(BUDGET)],
    "a frame like a cell": lambda: [table([["예산"]]), "다음", table(BUDGET)],
    "nested": lambda: [table([["내역", cell(table(BUDGET))], ["비고", ""]], widths_pt=[60, 300])],
    "in a text box": lambda: [in_text_box(table(BUDGET))],
    "spaced cells": lambda: [replace(table(BUDGET), cell_spacing_pt=4.0)],
}


@pytest.mark.parametrize("blocks", ONE_PAGE.values(), ids=ONE_PAGE)
def test_every_cell_is_found_where_it_was_printed(print_of, blocks):
    source = document(PROSE, *blocks())
    assert_found(source, *print_of(source))


SEVERAL_PAGES = {
    "repeated header": lambda: long_table(header_rows=1),
    "no header": long_table,
    "a cut cell": lambda: table([["개요", PROSE * 3], ["비고", "없음"]], widths_pt=[50, 150]),
    "a cut span": lambda: table(
        [[cell("전체", row_span=12), "시작"], *([f"항목{n}"] for n in range(11))]
    ),
}


@pytest.mark.parametrize("make", SEVERAL_PAGES.values(), ids=SEVERAL_PAGES)
def test_a_table_is_followed_over_its_pages(print_of, make):
    source = document("현황", make(), page=SMALL_PAGE)
    claims = assert_found(source, *print_of(source))
    assert [claim.fragment for claim in claims] == [claim.page for claim in claims] != [0]


def test_a_scaled_print(print_of):
    source = document(PROSE, table(BUDGET), "다음", table(BUDGET[::-1], borders=UNRULED))
    pdf, expected = print_of(source)
    scaled = pymupdf.open()
    scaled.new_page().show_pdf_page(pdf[0].rect * 0.8, pdf)
    assert_found(source, scaled, expected, scale=0.8)


def test_two_pages_on_a_sheet(print_of):
    source = document("현황", long_table(header_rows=1), page=SMALL_PAGE)
    pdf, expected = print_of(source)
    two_up = pymupdf.open()
    for number in range(len(pdf)):
        sheet = two_up[-1] if number % 2 else two_up.new_page(width=420, height=154)
        left = number % 2 * 210
        sheet.show_pdf_page(pymupdf.Rect(left, 0, left + 210, 154), pdf, number)
    claims, rejections, _ = locate_tables(source, two_up)
    assert rejections == []
    assert len(claims) == len(expected) == 3
    for claim, known in zip(claims, expected, strict=True):
        assert claim.page == known.page // 2
        box = known.box_pt.scaled(0.7).moved(known.page % 2 * 210, 0)
        assert claim.box_pt == pytest.approx(box, abs=1)


def test_a_page_header_is_claimed_once_and_marked_on_later_pages(print_of):
    header = Aside("header", paragraphs(table([["대외비", "기획실"]])))
    page = replace(SMALL_PAGE, header_pt=30)
    source = document(paragraph(header, "현황"), long_table(), page=page)
    pdf, _ = print_of(source)
    claims, rejections, unlabelled = locate_tables(source, pdf)
    [claim] = [claim for claim in claims if claim.table is all_tables(source)[0]]
    assert (claim.page, rejections) == (0, [])
    assert unlabelled == [(n, pytest.approx(claim.box_pt, abs=1)) for n in range(1, len(pdf))]


CONTACTS = [["담당", "기획과"], ["전화", "044-200-1234"]]
OLDER = {
    "another number": [*BUDGET[:2], ["철도", "△341", "512"]],
    "another sign": [*BUDGET[:2], ["철도", "340", "512"]],
    "a row more": [*BUDGET, ["항만", "70", "65"]],
    "an empty row more": [*BUDGET, ["", "", ""]],
    "a row more above": [["", "", ""], *BUDGET],
    "a row less": BUDGET[:2],
    "a column more": [[*row, ""] for row in BUDGET],
    "another merge": [BUDGET[0], ["도로", cell("1,200", col_span=2)], BUDGET[2]],
}


@pytest.mark.parametrize("route", ["clips", "rules", "polaris"])
@pytest.mark.parametrize("rows", OLDER.values(), ids=OLDER)
def test_a_table_that_has_changed_since_the_print_gets_no_label(print_of, rows):
    pdf, _ = print_of(document(PROSE, table(rows), "문의", table(CONTACTS)))
    assert verified(document(PROSE, table(BUDGET), "문의", table(CONTACTS)), pdf) == [1]


@pytest.mark.parametrize("route", ["clips"])
@pytest.mark.parametrize("change", ["a row more", "a row less", "a column more", "another merge"])
def test_a_changed_grid_becomes_a_region_to_ignore(print_of, change):
    pdf, [printed] = print_of(document(PROSE, table(OLDER[change])))
    claims, rejections, _ = locate_tables(document(PROSE, table(BUDGET)), pdf)
    assert claims == []
    assert (rejections[0].reason, rejections[0].page) == ("grid_differs", 0)
    assert rejections[0].box_pt == pytest.approx(printed.box_pt, abs=1)


@pytest.mark.parametrize("route", ["clips"])
def test_a_blank_row_of_the_print_is_not_taken_for_the_start_of_a_table(print_of):
    older = [
        block for _ in range(4) for block in (table([*CONTACTS, ["", ""]], page_break="never"), "")
    ]
    pdf, _ = print_of(document(*older, page=SMALL_PAGE))
    source = document(*(table(CONTACTS) for _ in range(4)), page=SMALL_PAGE)
    claims, rejections, _ = locate_tables(source, pdf)
    assert (claims, {rejection.reason for rejection in rejections}) == ([], {"grid_differs"})


@pytest.mark.parametrize("route", ["clips"])
def test_a_table_that_only_the_print_has_is_marked(print_of):
    pdf, [_, extra] = print_of(document(PROSE, table(BUDGET), "문의", table(CONTACTS)))
    located = locate_tables(document(PROSE, table(BUDGET)), pdf)
    assert located.unlabelled == [(0, pytest.approx(extra.box_pt, abs=0.1))]


def test_another_document_from_the_same_template_gets_no_label(print_of):
    other = (
        "산불 조심 기간을 맞아 등산로 일부를 통제하니 입산 전에 누리집에서 구간을 확인해 주십시오."
    )
    pdf, _ = print_of(document(other, table(CONTACTS)))
    claims, rejections, _ = locate_tables(document(PROSE, table(CONTACTS)), pdf)
    assert (claims, [r.reason for r in rejections]) == ([], ["other_document"])


def test_a_scan_has_no_text_layer():
    source = document(PROSE, table(BUDGET), table(CONTACTS))
    page = pymupdf.open(stream=render_document(source).pdf)[0]
    scan = pymupdf.open()
    scan.new_page().insert_image(page.rect, pixmap=page.get_pixmap())
    claims, rejections, _ = locate_tables(source, scan)
    assert claims == []
    assert [(r.table_index, r.reason) for r in rejections] == [(n, "no_text_layer") for n in (0, 1)]


def with_hangul_named(pdf, rename):
    """The same pixels, with other characters for Hangul in the fonts' Unicode maps."""

    def renamed(match):
        code = int(match[2], 16)
        return b"%s <%04x>" % (match[1], rename(code) if 0xAC00 <= code <= 0xD7A3 else code)

    for xref in filter(pdf.xref_is_stream, range(1, pdf.xref_length())):
        if b"beginbfchar" in (cmap := pdf.xref_stream(xref)):
            pdf.update_stream(xref, re.sub(rb"(<\w{4}>) <(\w{4})>", renamed, cmap))
    return pymupdf.open(stream=pdf.tobytes())


LOST_HANGUL = {
    "dropped": lambda _: 0x20,
    "unnamed": lambda _: 0xFFFD,
    "as Latin": lambda code: 0x21 + code % 90,
    "as Hanja": lambda code: code - 0x5000,
    "unnamed in part": lambda code: 0xFFFD if code % 2 else code,
}


@pytest.mark.parametrize("route", ["clips"])
@pytest.mark.parametrize("rename", LOST_HANGUL.values(), ids=LOST_HANGUL)
def test_a_text_layer_that_lacks_its_hangul_is_not_called_another_document(print_of, rename):
    source = document(PROSE, table(BUDGET), "문의", table(CONTACTS))
    claims, rejections, _ = locate_tables(source, with_hangul_named(print_of(source)[0], rename))
    assert (claims, [r.reason for r in rejections]) == ([], ["no_text_layer"] * 2)
    assert "lacks its Hangul" in rejections[0].detail


def test_without_hangul_a_table_of_figures_is_still_labelled(print_of):
    figures = [[f"{row * 7919 + col * 104729:,}" for col in range(4)] for row in range(12)]
    source = document(table(figures), "문의", table([["구분", "예산", "", ""], *figures[::-2]]))
    pdf = with_hangul_named(print_of(source)[0], LOST_HANGUL["dropped"])
    assert verified(source, pdf) == [0]
    rejections = locate_tables(source, pdf).rejections
    assert {(r.table_index, r.reason) for r in rejections} == {(1, "no_text_layer")}


@pytest.mark.parametrize("route", ["rules"])
def test_an_english_pdf_is_another_document(print_of):
    pdf, _ = print_of(document("Some trails are closed while the risk of forest fires is high."))
    [rejection] = locate_tables(document(PROSE, table(BUDGET)), pdf).rejections
    assert rejection.reason == "other_document"


@pytest.mark.parametrize("rotation", [90, 180, 270])
@pytest.mark.parametrize("oddity", ["UserUnit", "CropBox"])
def test_a_rotated_page_with_an_odd_size_keeps_its_labels(print_of, rotation, oddity):
    source = document("현황", table(BUDGET), page=SMALL_PAGE)
    upright, expected = print_of(source)
    unit = 2 if oddity == "UserUnit" else 1
    size = upright[0].rect.br / unit
    pdf = pymupdf.open()
    page = pdf.new_page(-1, *(size if rotation == 180 else (size.y, size.x)))
    page.show_pdf_page(page.rect, upright, rotate=rotation)
    page.set_rotation(rotation)
    pdf.xref_set_key(page.xref, oddity, "2" if oddity == "UserUnit" else "[-40 -25 900 700]")
    pdf = pymupdf.open(stream=pdf.tobytes())
    assert_found(source, pdf, expected)
    assert verified(source, pdf) == [0]


@pytest.mark.parametrize("route", ["rules"])
@pytest.mark.parametrize("borders", [UNRULED, BorderFill(top=THIN)], ids=["unruled", "partly"])
def test_an_empty_table_is_not_put_where_its_borders_are_not(print_of, borders):
    pdf, _ = print_of(document(PROSE, table([["", ""], ["", ""]], borders=borders)))
    claims, rejections, _ = locate_tables(document(PROSE, table([["", ""], ["", ""]])), pdf)
    assert (claims, [r.reason for r in rejections]) == ([], ["not_in_print"])


@pytest.mark.parametrize("route", ["rules"])
def test_unruled_rows_that_are_not_where_they_are_stored_are_refused(print_of):
    pdf, _ = print_of(document(PROSE, table(BUDGET, borders=UNRULED, heights_pt=24)))
    assert locate_tables(document(PROSE, table(BUDGET, borders=UNRULED)), pdf).claims == []


FULL = [[f"항목{row}", f"{row * 7919:,}"] for row in range(1, 9)]


@pytest.mark.parametrize("route", ["polaris"])
@pytest.mark.parametrize("name", ["ruled", "empty row", "empty table", "identical tables"])
def test_a_table_whose_blank_cells_have_no_clip_is_found_beside_a_full_one(print_of, name):
    source = document(PROSE, table(FULL * 2), "다음", *ONE_PAGE[name]())
    pdf, expected = print_of(source)
    assert_found(source, pdf, expected)
    assert locate_tables(source, pdf).unlabelled == []


@pytest.mark.parametrize("route", ["polaris"])
def test_a_clip_places_an_unruled_row_that_is_not_as_tall_as_stored(print_of):
    sides = BorderFill(left=THIN, right=THIN)
    rows = [[cell(text, borders=BorderFill(THIN, THIN, THIN)) for text in BUDGET[0]], *BUDGET[1:]]
    pdf, expected = print_of(
        document(PROSE, table(FULL), "다음", table(rows, borders=sides, heights_pt=26))
    )
    source = document(PROSE, table(FULL), "다음", table(rows, borders=sides, heights_pt=20))
    assert verified(source, pdf) == [0, 1]
    assert locate_tables(source, pdf).claims[1].box_pt == pytest.approx(expected[1].box_pt, abs=1)


@pytest.mark.parametrize("route", ["clips"])
def test_a_nested_table_is_not_taken_for_its_twin_whose_parent_is_not_printed(print_of):
    lost, kept = (
        table([[title, cell(table(CONTACTS))], [note, "끝"]], widths_pt=[width_pt, 200])
        for title, note, width_pt in (("지난해", "없어진 표", 120), ("올해 내역", "비고", 60))
    )
    pdf, _ = print_of(document(PROSE, kept))
    assert verified(document(PROSE, lost, kept), pdf) == [2, 3]


def test_the_letters_that_equations_print_do_not_make_it_another_document(print_of):
    words = PROSE.split()
    pairs = [" ".join(words[start : start + 2]) for start in range(0, len(words), 2)]
    pdf, _ = print_of(document(" NaCl ".join(pairs), table(BUDGET)))
    items = [item for pair in pairs for item in (pair, Equation(Placement(20, 10), "rm NaCl"))]
    assert verified(document(paragraph(*items), table(BUDGET)), pdf) == [0]


@pytest.mark.parametrize("route", ["clips"])
def test_a_border_that_the_print_lacks_gives_no_label(print_of):
    pdf, _ = print_of(document(PROSE, table(BUDGET, borders=BorderFill(top=THIN, bottom=THIN))))
    assert verified(document(PROSE, table(BUDGET)), pdf) == []


@pytest.mark.parametrize(
    ("name", "pages"),
    [("fixture/inner-table-01", [0, 1, 1]), ("fixture/대각선샘플", [0])],
)
def test_hancoms_own_prints(shared, name, pages):
    source = read_document((shared / "corpus" / f"{name}.hwp").read_bytes())
    claims, rejections, _ = locate_tables(source, pymupdf.open(shared / "corpus" / f"{name}.pdf"))
    assert ([claim.page for claim in claims], rejections) == (pages, [])
