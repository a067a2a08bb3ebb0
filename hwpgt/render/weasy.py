"""Prints pages to PDF. This is the one adapter for WeasyPrint.

WeasyPrint lays out each page's graphics, and its text engine then draws the strings over them.
Every string already has its place. As an HTML element it would also pass through the cascade and
the layout, at six times the cost, so it gets the calls that WeasyPrint makes for text in an SVG.

Those calls are not public, so pyproject.toml holds WeasyPrint to one major version.
tests/render/test_weasy.py names what has changed if it is upgraded.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import weasyprint
from PIL import ImageFile
from weasyprint.css.properties import INITIAL_VALUES
from weasyprint.draw.text import draw_emojis, draw_first_line
from weasyprint.matrix import Matrix
from weasyprint.svg.text import Style, TextBox
from weasyprint.text.ffi import ffi, pango
from weasyprint.text.fonts import FontConfiguration
from weasyprint.text.line_break import Layout, strut
from weasyprint.urls import URLFetcher, URLFetcherResponse

from hwpgt.render.fonts import Font
from hwpgt.render.html import Markup
from hwpgt.render.primitives import Text

# Importing WeasyPrint sets this for the whole process, and half an image would pass as whole.
ImageFile.LOAD_TRUNCATED_IMAGES = False

_MEDIA_TYPES = {b"<sv": "image/svg+xml", b"\x89PN": "image/png", b"\xff\xd8\xff": "image/jpeg"}
_PX_PER_PT = 96 / 72
_ITALIC_SLANT = -0.21
_LEAST_SPACING_PT = 0.005
# Kerning, ligatures and local forms are off so that a string is as wide as it was measured to be.
_FEATURES = b"kern 0,liga 0,clig 0,dlig 0,hlig 0,calt 0,locl 0"


# Pages


class _EmbeddedOnly(URLFetcher):  # type: ignore[misc]
    """Serves only the document's own resources. The default would read files and the network."""

    def __init__(self, resources: dict[str, bytes]) -> None:
        super().__init__(allowed_protocols=())
        self._resources = resources

    def fetch(self, url: str, headers: object = None) -> Any:
        if url not in self._resources:
            raise ValueError(f"not embedded in the document: {url}")
        data = self._resources[url]
        return URLFetcherResponse(url, data, {"Content-Type": _MEDIA_TYPES[data[:3]]})


class _LetteredPage:
    """Wraps WeasyPrint's page, so that it paints its strings over itself."""

    def __init__(self, page: Any, texts: Sequence[Text]) -> None:
        self._page = page
        self._texts = texts

    def __getattr__(self, name: str) -> Any:
        return getattr(self._page, name)

    def paint(self, stream: Any, scale: float = 1) -> None:
        self._page.paint(stream, scale)
        with stream.stacked():
            stream.transform(a=scale, d=scale)
            for text in self._texts:
                _draw_text(stream, text)


def html_to_pdf(markup: Markup) -> bytes:
    html = weasyprint.HTML(string=markup.html, url_fetcher=_EmbeddedOnly(markup.resources))
    document = html.render(font_config=_font_configuration())
    pages = [_LetteredPage(*pair) for pair in zip(document.pages, markup.texts, strict=True)]
    pdf: bytes = document.copy(pages).write_pdf()
    return pdf


# Strings


@cache
def _font_configuration() -> Any:
    return FontConfiguration()


def _draw_text(stream: Any, text: Text) -> None:
    """`stream` is a page's, in CSS pixels from its top left."""
    style, baseline_px = _line_style(text.font, round(text.size, 2))
    spaced = len(text.text) > 1 and abs(text.letter_spacing) > _LEAST_SPACING_PT
    style["letter_spacing"] = round(text.letter_spacing, 3) * _PX_PER_PT if spaced else 0
    style["word_spacing"] = round(text.word_spacing, 3) * _PX_PER_PT
    box = TextBox(_shaped(text.text, style), style)
    box.baseline = baseline_px
    with stream.stacked():
        stream.set_matrix(*_line_to_page(text))
        stream.set_color_rgb(*(value / 255 for value in bytes.fromhex(text.color[1:])))
        stream.begin_text()
        emojis = draw_first_line(stream, box, "none", "none", Matrix(d=-1, f=baseline_px))
        stream.end_text()
        draw_emojis(stream, style, 0, baseline_px, emojis)


def _shaped(string: str, style: Any) -> Any:
    layout = Layout(style)
    # Given font features in a style, WeasyPrint never frees a string's attributes.
    attributes = ffi.gc(pango.pango_attr_list_new(), pango.pango_attr_list_unref)
    pango.pango_attr_list_insert(attributes, pango.pango_attr_font_features_new(_FEATURES))
    pango.pango_layout_set_attributes(layout.layout, attributes)
    layout.set_text(string)
    return layout


@lru_cache(maxsize=256)
def _line_style(font: Font, size_pt: float) -> tuple[Any, float]:
    """Returns the style of a line of no height, and how far below it the baseline lies."""
    style = Style(
        INITIAL_VALUES,
        line_height=0.0,
        font_family=[font.family],
        font_weight=700 if font.bold else 400,
        font_size=size_pt * _PX_PER_PT,
    )
    style.font_config = _font_configuration()
    return style, strut(style)[1]


def _line_to_page(text: Text) -> tuple[float, ...]:
    drop = text.font.baseline_drop * text.size
    slant = _ITALIC_SLANT if text.italic else 0.0
    x_px, y_px = (text.x - slant * drop) * _PX_PER_PT, (text.baseline - drop) * _PX_PER_PT
    return round(text.scale_x, 3), 0, slant, 1, round(x_px, 2), round(y_px, 2)
