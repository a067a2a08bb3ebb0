"""Checks the parts of WeasyPrint that render/weasy.py leans on and that are not public."""

import pkgutil
from inspect import signature

import pymupdf
import pytest

CHANGED = "WeasyPrint has changed {}: mend hwpgt/render/weasy.py before raising its pin"
# The adapter passes these parameters, mostly by position.
INTERNALS = {
    "css.properties.INITIAL_VALUES": "",
    "document.Document.copy": "self pages",
    "document.Page.paint": "self stream scale",
    "draw.text.draw_emojis": "stream style x y emojis",
    "draw.text.draw_first_line": "stream textbox text_overflow block_ellipsis matrix",
    "matrix.Matrix": "a b c d e f",
    "pdf.stream.Stream.begin_text": "self",
    "pdf.stream.Stream.end_text": "self",
    "pdf.stream.Stream.set_color_rgb": "self r g b",
    "pdf.stream.Stream.set_matrix": "self a b c d e f",
    "pdf.stream.Stream.stacked": "self",
    "pdf.stream.Stream.transform": "self a b c d",
    "svg.text.Style": "",
    "svg.text.TextBox": "pango_layout style",
    "text.ffi.ffi.gc": "",
    "text.ffi.pango.pango_attr_font_features_new": "",
    "text.ffi.pango.pango_attr_list_insert": "",
    "text.ffi.pango.pango_attr_list_new": "",
    "text.ffi.pango.pango_attr_list_unref": "",
    "text.ffi.pango.pango_layout_set_attributes": "",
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
