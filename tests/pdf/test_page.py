import subprocess
import sys

import pymupdf
import pytest

from hwpgt.pdf.document import rasterise
from hwpgt.pdf.page import PageCache, read_page
from hwpgt.table import Box
from tests.truth.pages import clip, new_page, pixels_of, write


def ink_box(page):
    rows, cols = (pixels_of(page, 720)[..., 1] < 250).nonzero()
    return Box(cols.min(), rows.min(), cols.max() + 1, rows.max() + 1).scaled(0.1)


def type_3_page(procedure):
    """An A at (20, 30), drawn by the procedure."""
    page = new_page()
    page.draw_line((0, 0), (1, 1))
    pdf = page.parent
    drawing = pdf.get_new_xref()
    pdf.update_object(drawing, "<<>>")
    pdf.update_stream(drawing, procedure)
    font = (
        "<</Type/Font/Subtype/Type3/FontBBox[0 -200 1000 1000]/FontMatrix[.001 0 0 .001 0 0]"
        f"/FirstChar 0/LastChar 0/Widths[1000]/Encoding<</Differences[0/A]>>"
        f"/CharProcs<</A {drawing} 0 R>>>>"
    )
    pdf.xref_set_key(page.xref, "Resources", f"<</Font<</T1 {font}>>>>")
    pdf.update_stream(page.get_contents()[0], b"BT /T1 10 Tf 20 130 Td <00> Tj ET")
    return pdf.reload_page(page)


def chars(page):
    return "".join(glyph.char for glyph in read_page(page).glyphs)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_are_tight_and_where_the_page_displays_them(rotation):
    lettered, ruled = new_page(), new_page()
    narrow = pymupdf.Point(40, 50), pymupdf.Matrix(0.5, 1)
    write(lettered, 40, 50, "가", 20, "#ff0000", morph=narrow)
    ruled.draw_line((20, 30), (120, 30), width=2)
    for page in lettered, ruled:
        page.set_cropbox((10, 10, 290, 150))
        page.set_rotation(rotation)

    [glyph], [rule] = read_page(lettered).glyphs, read_page(ruled).rules

    assert glyph.box == pytest.approx(ink_box(lettered), abs=0.25)
    assert (glyph.size_pt, glyph.advance_pt) == pytest.approx((20, 10))
    assert glyph.color == (255, 0, 0)
    assert rule.box == pytest.approx(ink_box(ruled), abs=0.25)


@pytest.mark.parametrize("rasteriser", ["pymupdf", "poppler"])
@pytest.mark.parametrize("rotation", [0, 90, -90, 540])
def test_rules_lie_on_their_ink_whatever_the_pages_unit_and_boxes(tmp_path, rotation, rasteriser):
    page = new_page()
    page.draw_line((20, 30), (120, 30), width=2)
    for key, value in {"UserUnit": 1.5, "CropBox": "[-50 10 400 900]", "Rotate": rotation}.items():
        page.parent.xref_set_key(page.xref, key, str(value))
    page.parent.save(tmp_path / "odd.pdf")
    page = pymupdf.open(tmp_path / "odd.pdf")[0]

    [rule] = read_page(page).rules

    rows, cols = (rasterise(page, 144, rasteriser)[..., 1] < 128).nonzero()
    ink = Box(cols.min(), rows.min(), cols.max() + 1, rows.max() + 1).scaled(0.5)
    assert rule.box == pytest.approx(ink, abs=0.6)


def test_fake_bold_counts_once_and_a_doubled_letter_twice():
    page = new_page()
    write(page, 20, 30, "11 원", render_mode=2)
    write(page, 20.3, 30, "11 원")
    assert chars(page) == "11원"


def test_text_clipped_away_is_absent():
    page = new_page()
    write(page, 20, 30, "가나다")
    clip(page, Box(0, 0, 35, 100))
    assert [(g.char, g.clipped) for g in read_page(page).glyphs] == [("가", False), ("나", True)]


def test_the_dots_of_a_rule_are_joined_and_separate_rules_are_not():
    page = new_page()
    for x in range(20, 60, 2):
        page.draw_line((x, 30), (x + 1, 30))
    page.draw_line((80, 30), (120, 30))
    assert [rule[:4] for rule in read_page(page).rules] == [(True, 30, 20, 59), (True, 30, 80, 120)]


def test_a_row_of_round_dots_is_a_rule():
    page = new_page()
    for x in range(20, 60, 3):
        page.draw_circle((x, 30), 0.5, fill=(0, 0, 0))
    assert [rule[:4] for rule in read_page(page).rules] == [(True, 30, 19.5, 59.5)]


@pytest.mark.parametrize(
    "procedure",
    [
        pytest.param(b"1000 0 0 0 1000 1000 d1 100 0 800 700 re f", id="mask"),
        pytest.param(b"1000 0 d0 0 g 0 G 10 w 100 0 800 700 re B", id="self-drawn, as for bold"),
    ],
)
def test_a_type_3_glyph_is_a_glyph_and_not_rules_or_fills(procedure):
    found = read_page(type_3_page(procedure))

    assert [(glyph.char, glyph.missing) for glyph in found.glyphs] == [("A", False)]
    assert found.glyphs[0].box == pytest.approx((21, 23, 29, 30), abs=0.1)
    assert (found.rules, found.paints) == ((), ())


def test_a_damaged_page_prints_nothing(tmp_path):
    page = new_page()
    write(page, 20, 30, "가")
    content = page.get_contents()[0]
    page.parent.update_stream(content, page.parent.xref_stream(content) + b" /None Do nonsense")
    page.parent.save(tmp_path / "damaged.pdf")
    script = (
        "import sys, pymupdf; from hwpgt.pdf.page import read_page;"
        "print(len(read_page(pymupdf.open(sys.argv[1])[0]).glyphs))"
    )
    command = [sys.executable, "-c", script, tmp_path / "damaged.pdf"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "1\n"


def test_an_empty_glyph_is_missing_unless_its_picture_follows():
    page = type_3_page(b"1000 0 0 0 1000 1000 d1")
    assert [glyph.missing for glyph in read_page(page).glyphs] == [True]

    picture = pymupdf.Pixmap(pymupdf.csRGB, (0, 0, 12, 12))
    picture.clear_with(255)
    picture.set_rect((2, 4, 6, 10), (0, 0, 0))
    page.insert_image((20, 20, 32, 32), pixmap=picture)

    [glyph] = read_page(page).glyphs
    assert (glyph.missing, glyph.box) == (False, pytest.approx((22, 24, 26, 30)))


def test_a_cache_keeps_only_the_pages_that_fit():
    pdf = pymupdf.open()
    for text in ("one", "two", "six"):
        pdf.new_page().insert_text((50, 50), text)
    cache = PageCache(max_items=7)
    first = [cache.keep(page) for page in pdf]
    again = [cache.take(page) for page in pdf]
    assert again == first
    assert [a is b for a, b in zip(first, again, strict=True)] == [True, True, False]


def test_a_line_that_is_drawn_one_script_at_a_time_is_read_from_left_to_right():
    page = new_page()
    for x, y, text in (20, 30, "길이"), (46, 30, "바이트"), (41, 30, "("), (77, 30, ")"):
        write(page, x, y, text)
    write(page, 20, 41, "다음")
    assert chars(page) == "길이(바이트)다음"


def test_two_small_lines_beside_a_large_letter_are_not_interleaved():
    page = new_page()
    write(page, 10, 40, "→", 20)
    write(page, 50, 33, "접수", 8)
    write(page, 42, 42, "(국민공단)", 8)
    assert chars(page) == "→접수(국민공단)"
