import io
from dataclasses import replace

import numpy as np
import pymupdf
import pytest
from PIL import Image as PilImage

from hwpgt.hwp.document import Aside, Drawing, Placement, Shape
from hwpgt.hwp.styles import BorderFill, Fill, Gradient, Image
from hwpgt.pdf.document import rasterise
from hwpgt.render import pdf
from hwpgt.render.html import Markup, MarkupPage
from hwpgt.render.pdf import render_document
from hwpgt.render.weasy import html_to_pdf
from hwpgt.synth.build import THIN, cell, document, font, paragraph, table
from hwpgt.table import Box
from tests.render.drawing import right_end, strings


def first_page(made, **options):
    return pymupdf.open(stream=render_document(made, **options).pdf)[0]


def cell_pixels(look):
    rendering = render_document(document(table([[cell(borders=look)]], heights_pt=80)))
    x0, y0, x1, y1 = map(round, rendering.claims[0].box_pt)
    return rasterise(pymupdf.open(stream=rendering.pdf)[0], 72)[y0:y1, x0:x1].astype(int)


def png(color):
    data = io.BytesIO()
    PilImage.new("RGB", (20, 20), color).save(data, "PNG")
    return data.getvalue()


@pytest.mark.parametrize("name", ["바탕", "맑은 고딕", "함초롬바탕", "Times New Roman"])
def test_weasyprint_puts_a_string_where_it_was_measured_to_be(name):
    made = document(paragraph("Total 12,345 won", style=font(name, 14, width=0.8, spacing=-0.1)))
    [planned] = strings(made)
    chars = [char for span in first_page(made).get_texttrace() for char in span["chars"]]
    assert chars[0][2] == pytest.approx((planned.x, planned.baseline), abs=0.3)
    assert chars[-1][3][2] == pytest.approx(right_end(planned), abs=0.3)


def test_each_character_is_drawn_with_its_own_glyph():
    marks = [chr(code) for code in (*range(0x2010, 0x2028), 0xB7, 0x30FB, 0x318D)]
    made = document(*(map(paragraph, marks)))
    drawn = [char[1] for span in first_page(made).get_texttrace() for char in span["chars"]]
    assert drawn == [text.font.glyph(text.text) for text in strings(made)]


def test_markup_in_a_document_is_printed_as_text():
    text = '<img src="x">&amp;</p>'
    page = first_page(document(paragraph(text, style=font('"};@import "x";'))))
    assert "".join(page.get_text().split()) == "".join(text.split())


def test_rendering_reads_no_file(tmp_path):
    (tmp_path / "red.png").write_bytes(png("red"))
    image = f'<img id="a" style="position:absolute" src="{(tmp_path / "red.png").as_uri()}">'
    markup = Markup(image, {}, [MarkupPage(0, "a", [])])
    assert pymupdf.open(stream=html_to_pdf(markup))[0].get_images() == []


@pytest.mark.parametrize(("data", "color"), [(png("red"), (255, 0, 0)), (b"<svg/>", (242,) * 3)])
def test_a_picture_is_drawn_or_else_is_a_grey_patch(data, color):
    shape = Shape("picture", Box(0, 0, 50, 50), image=Image(data))
    made = document(Drawing(Placement(50, 50, False, x_from="paper", y_from="paper"), (shape,)))
    assert tuple(rasterise(first_page(made), 72)[25, 25]) == pytest.approx(color, abs=2)


def test_loading_the_renderer_leaves_pillow_strict():
    with pytest.raises(OSError, match="truncated"):
        PilImage.open(io.BytesIO(png("red")[:50])).load()


def test_fills_gradients_and_diagonals():
    assert tuple(cell_pixels(BorderFill(fill=Fill("#336699")))[40, 40]) == (0x33, 0x66, 0x99)
    shaded = cell_pixels(BorderFill(fill=Fill(gradient=Gradient(("#000000", "#ffffff")))))
    assert shaded[5, 40, 0] < 40 < 215 < shaded[75, 40, 0]
    slashed = cell_pixels(BorderFill(slash=replace(THIN, width_pt=3)))
    assert (slashed[60, 19, 0], slashed[20, 20, 0]) == (0, 255)


def test_a_centre_line_crosses_the_middle_of_its_cell():
    barred = cell_pixels(BorderFill(mid_horizontal=replace(THIN, width_pt=3)))
    assert (barred[40, 10, 0], barred[10, 40, 0]) == (0, 255)


def test_the_same_input_gives_the_same_pixels_and_a_font_seed_changes_them():
    made = document(table([["구분", "△1,234"]]))
    plain, again, other = (rasterise(first_page(made, font_seed=s), 100) for s in (None, None, 1))
    assert np.array_equal(plain, again)
    assert not np.array_equal(plain, other)


def test_batches_join_into_one_pdf_in_order(monkeypatch):
    monkeypatch.setattr(pdf, "_PAGES_PER_BATCH", 2)
    pages = [replace(paragraph(table([[f"p{i}"]])), break_before="page") for i in range(5)]
    rendering = render_document(document(*pages))
    texts = [page.get_text().strip() for page in pymupdf.open(stream=rendering.pdf)]
    assert (
        texts == [f"p{claim.page}" for claim in rendering.claims] == ["p0", "p1", "p2", "p3", "p4"]
    )


def test_every_table_is_claimed_once_or_rejected():
    header = Aside("header", (paragraph(table([["머리"]])),))
    master = Aside("master_page", (paragraph(table([["바탕"]])),))
    made = document(["가", header, master], replace(paragraph("나"), break_before="page"))
    rendering = render_document(made)
    assert [claim.page for claim in rendering.claims] == [0]
    assert [claim.page for claim in rendering.repeats] == [1]
    assert [(r.table_index, r.reason) for r in rendering.rejections] == [(1, "not_rendered")]


@pytest.mark.parametrize(
    ("color", "settings", "expected"),
    [
        ("black", ("grey", 70, -50), (198,) * 3),
        ("red", ("grey", 70, -50), (236,) * 3),
        ("white", ("grey", 70, -50), (255,) * 3),
        ("red", ("grey", 0, 0), (76,) * 3),
        ("#406080", (None, 20, 0), (115, 147, 179)),
        ("#6080a0", (None, 0, 50), (64, 128, 192)),
        ("#909090", ("black_and_white", 0, 0), (255,) * 3),
        ("#707070", ("black_and_white", 0, 0), (0,) * 3),
    ],
)
def test_a_picture_is_drawn_with_its_grey_scale_brightness_and_contrast(color, settings, expected):
    pixels = cell_pixels(BorderFill(fill=Fill(image=Image(png(color), *settings))))
    assert tuple(pixels[40, 40]) == pytest.approx(expected, abs=2)


def test_an_adjusted_picture_stays_transparent():
    data = io.BytesIO()
    PilImage.new("RGBA", (20, 20), (0, 0, 0, 0)).save(data, "PNG")
    fill = Fill("#336699", image=Image(data.getvalue(), "grey", 70, -50))
    assert tuple(cell_pixels(BorderFill(fill=fill))[40, 40]) == (0x33, 0x66, 0x99)
