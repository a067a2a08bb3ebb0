"""Checks the parts of WeasyPrint that render/weasy.py leans on and that are not public."""

import pkgutil
from inspect import signature

import pymupdf
import pytest

CHANGED = "WeasyPrint has changed {}: mend hwpgt/render/weasy.py before raising its pin"
# The adapter passes these parameters, mostly by position.
INTERNALS = {
    "css.properties.INITIAL_VALUES": "",
    "document.Document.write_pdf": "self target zoom finisher",
    "document.Page.paint": "self stream scale",
    "draw.draw_stacking_context": "stream stacking_context",
    "draw.text.draw_emojis": "stream style x y emojis",
    "draw.text.draw_first_line": "stream textbox text_overflow block_ellipsis matrix",
    "matrix.Matrix": "a b c d e f",
    "pdf.fonts.Font": "pango_font description font_size",
    "pdf.fonts.Font.subset": "self to_unicode hinting",
    "pdf.pydyf._to_bytes": "item",
    "pdf.stream.Stream.add_font": "self pango_font",
    "pdf.stream.Stream.pop_state": "self",
    "pdf.stream.Stream.push_state": "self",
    "pdf.stream.Stream.stacked": "self",
    "pdf.stream.Stream.transform": "self a b c d",
    "stacking.StackingContext.from_page": "page",
    "svg.text.Style": "",
    "svg.text.TextBox": "pango_layout style",
    "text.ffi.ffi.gc": "",
    "text.ffi.pango.pango_attr_font_features_new": "",
    "text.ffi.pango.pango_attr_list_insert": "",
    "text.ffi.pango.pango_attr_list_new": "",
    "text.ffi.pango.pango_attr_list_unref": "",
    "text.ffi.pango.pango_font_get_hb_font": "",
    "text.ffi.pango.pango_layout_set_attributes": "",
    "text.fonts.get_pango_font_key": "pango_font",
    "text.line_break.Layout": "style",
    "text.line_break.Layout.set_text": "self text",
    "text.line_break.strut": "style",
}


@pytest.fixture(scope="module")
def weasy():
    """It is imported late, so that a missing name is reported and does not stop collection."""
    try:
        from hwpgt.render import weasy
    except ImportError as error:
        pytest.fail(CHANGED.format(f"its modules ({error})"))
    return weasy


@pytest.mark.usefixtures("weasy")
@pytest.mark.parametrize(("name", "parameters"), INTERNALS.items(), ids=INTERNALS)
def test_each_internal_is_still_there_with_its_parameters(name, parameters):
    try:
        found = pkgutil.resolve_name(f"weasyprint.{name}")
    except (ImportError, AttributeError):
        pytest.fail(CHANGED.format(name))
    if wanted := parameters.split():
        assert list(signature(found).parameters)[: len(wanted)] == wanted, CHANGED.format(name)


def test_a_string_is_drawn_at_its_place_with_its_spacing_and_without_kerning(weasy):
    from hwpgt.render.fonts import load_font
    from hwpgt.render.html import to_html
    from hwpgt.render.primitives import Canvas, LaidOutPage, Text

    font = load_font("Liberation Serif")
    text = Text("AVA To", 20, 60, font, 30, "#000000", letter_spacing=2, word_spacing=5)
    pdf = weasy.html_to_pdf(to_html([LaidOutPage(300, 100, Canvas(texts=[text]))]))
    spans = pymupdf.open(stream=pdf)[0].get_texttrace()
    origins = [char[2] for span in spans for char in span["chars"]]
    last_x = 20 + 30 * sum(map(font.advance, "AVA T")) + 5 * 2 + 5
    expected = pytest.approx([20, 60, last_x, 60], abs=0.3)
    assert [x for origin in origins[:1] + origins[-1:] for x in origin] == expected, CHANGED.format(
        "how it paints a page or sets a string"
    )


def test_a_pdf_does_not_depend_on_those_printed_before_it(weasy):
    from hwpgt.render.fonts import load_font
    from hwpgt.render.html import to_html
    from hwpgt.render.primitives import Canvas, LaidOutPage, Text

    def printed(string, size_pt):
        text = Text(string, 20, 60, load_font("UnBatang"), size_pt, "#000000")
        return weasy.html_to_pdf(to_html([LaidOutPage(300, 100, Canvas(texts=[text]))]))

    weasy._loaded_fonts.clear()
    alone = printed("예산 12", 10)
    weasy._loaded_fonts.clear()
    printed("결산 34 \U0010fffd", 0.3)
    assert printed("예산 12", 10) == alone


def test_pages_that_share_a_sheet_show_only_their_own_graphics(weasy):
    from hwpgt.hwp.styles import Fill
    from hwpgt.render.html import to_html
    from hwpgt.render.primitives import Area, Canvas, LaidOutPage
    from hwpgt.table import Box

    def page(width_pt, *lefts_pt):
        areas = [Area(Box(left, 0, left + 10, 10), Fill("#ff0000")) for left in lefts_pt]
        return LaidOutPage(width_pt, 100, Canvas(areas))

    pdf = weasy.html_to_pdf(to_html([page(200, 10), page(300, 20), page(200), page(200, 30)]))
    shown = [
        (round(each.rect.width), [round(path["rect"].x1) for path in each.get_drawings()])
        for each in pymupdf.open(stream=pdf)
    ]
    assert shown == [(200, [20]), (300, [30]), (200, []), (200, [40])]
