"""The parser's answers are written out here, with their mistakes, so no model runs."""

from dataclasses import replace

import pymupdf
import pytest

from hwpgt.pdf.document import rasterise
from hwpgt.pdf.page import read_page
from hwpgt.postprocess.text_layer import read_again
from hwpgt.postprocess.upright import UprightPage
from hwpgt.table import Parsed
from tests.postprocess.tables import placed, table_of, text_of

DPI = 200
SCALE = DPI / 72
PRINTED = "Item|Budget;Roads|1,388;Parks|3,813;Total|831.3"
MISREAD = PRINTED.replace("1,388", "1,338")


def write(page, text, **style):
    for cell in table_of(text).cells:
        page.insert_text((24 + 80 * cell.col, 34 + 20 * cell.row), cell.text, fontsize=10, **style)
    return page


def blank():
    return pymupdf.open().new_page(width=200, height=120)


def scan_of(text):
    return write(blank(), text).get_pixmap(dpi=DPI)


def read(page, text, rotation=0, doubts=()):
    table = placed(table_of(text), 20 * SCALE, 20 * SCALE, [80 * SCALE] * 2, 20 * SCALE)
    pixels = rasterise(page, DPI)
    frame = UprightPage(pixels.shape[1::-1], rotation)
    cells = tuple(replace(c, box=frame.source_box(c.box), doubts=doubts) for c in table.cells)
    parsed = Parsed((replace(table, cells=cells, rotation=rotation),))
    [found] = read_again(parsed, read_page(page), pixels).parsed.tables
    return text_of(found), {cell.text: cell.doubts for cell in found.cells if cell.doubtful}


@pytest.mark.parametrize("rotation", [0, 90, 270])
@pytest.mark.parametrize("misread", ["1,338", "1.388", "1,38", "41,388", ""])
def test_the_layer_corrects_a_number_and_it_is_doubted(misread, rotation):
    page = write(blank(), PRINTED)
    page.set_rotation(-rotation)
    text, marks = read(page, PRINTED.replace("1,388", misread), rotation)
    assert (text, marks) == (PRINTED, {"1,388": ("text_layer",)})


def test_the_layer_corrects_a_word_and_settles_doubts_of_reading_but_not_of_place():
    page = write(blank(), PRINTED)
    assert read(page, PRINTED.replace("Parks", "Porks"), doubts=("text",)) == (PRINTED, {})
    assert set(read(page, PRINTED, doubts=("text", "place"))[1].values()) == {("place",)}


@pytest.mark.parametrize(
    "style", [{"render_mode": 3}, {"color": (1, 1, 1)}, {"fill_opacity": 0}], ids=str
)
def test_text_that_does_not_show_does_not_win(style):
    page = blank()
    page.insert_image(page.rect, pixmap=scan_of(PRINTED))
    assert read(write(page, MISREAD, **style), PRINTED) == (PRINTED, {})


def test_text_under_a_scan_or_a_patch_does_not_win():
    under_scan = write(blank(), MISREAD)
    under_scan.insert_image(under_scan.rect, pixmap=scan_of(PRINTED))
    patched = write(blank(), MISREAD)
    patched.draw_rect((102, 42, 178, 58), color=None, fill=(1, 1, 1))
    patched.insert_text((104, 54), "1,388", fontsize=10)
    assert read(under_scan, PRINTED) == (PRINTED, {})
    assert read(patched, PRINTED)[0] == PRINTED


def test_white_text_in_a_blank_cell_is_not_read():
    shown = PRINTED.replace("1,388", "")
    page = write(blank(), shown)
    page.insert_text((104, 54), "9,999", fontsize=10, color=(1, 1, 1))
    assert read(page, shown) == (shown, {})


def renamed(page, names):
    """Have the page's font name its glyphs by other characters."""
    pairs = "".join(f"<{ord(glyph):02x}> <{ord(name):04x}>\n" for glyph, name in names.items())
    codes = "1 begincodespacerange <00> <ff> endcodespacerange"
    cmap = f"{codes} {len(names)} beginbfchar\n{pairs}endbfchar"
    pdf, xref = page.parent, page.parent.get_new_xref()
    pdf.update_object(xref, "<<>>")
    pdf.update_stream(xref, cmap.encode())
    pdf.xref_set_key(page.get_fonts()[0][0], "ToUnicode", f"{xref} 0 R")
    return pymupdf.open(stream=pdf.tobytes())[0]


def test_a_garbled_font_is_no_reader():
    page = renamed(write(blank(), PRINTED), {char: chr(ord(char) + 1) for char in PRINTED})
    assert "2-499" in page.get_text()
    assert read(page, PRINTED) == (PRINTED, {})


def test_a_digit_that_the_font_always_misnames_does_not_win():
    text, marks = read(renamed(write(blank(), PRINTED), {"8": "6"}), PRINTED)
    assert (text, set(marks)) == (PRINTED, {"1,388", "3,813", "831.3"})


def test_a_sign_that_is_drawn_and_not_typed_is_kept():
    page = write(blank(), PRINTED)
    page.draw_polyline([(140, 54), (144, 46), (148, 54), (140, 54)])
    signed = PRINTED.replace("1,388", "1,388△")
    assert read(page, signed)[0] == signed


def test_a_raised_note_mark_is_taken_apart_from_its_number():
    page = write(blank(), PRINTED)
    page.insert_text((129.5, 50), "1)", fontsize=6)
    table = placed(table_of(PRINTED.replace("1,388", "1,3881)")), 55, 55, [222] * 2, 55.5)
    parsed = read_again(Parsed((table,)), read_page(page), rasterise(page, DPI)).parsed
    assert parsed.tables[0].cells[3].superscripts == ((5, 7),)
