"""Prints pages to PDF. This is the one adapter for WeasyPrint.

WeasyPrint lays out each page's graphics, and its text engine then draws the strings over them.
Every string already has its place. As an HTML element it would also pass through the cascade and
the layout, at six times the cost, so it gets the calls that WeasyPrint makes for text in an SVG.

Those calls are not public, so pyproject.toml holds WeasyPrint to one major version.
tests/render/test_weasy.py names what has changed if it is upgraded.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from copy import copy
from functools import cache, lru_cache
from typing import Any

import pydyf
import uharfbuzz as hb
import weasyprint
from PIL import ImageFile
from weasyprint.css.properties import INITIAL_VALUES
from weasyprint.draw import draw_stacking_context
from weasyprint.draw.text import draw_emojis, draw_first_line
from weasyprint.matrix import Matrix
from weasyprint.pdf.fonts import Font as PdfFont
from weasyprint.stacking import StackingContext
from weasyprint.svg.text import Style, TextBox
from weasyprint.text.ffi import ffi, pango
from weasyprint.text.fonts import FontConfiguration, get_pango_font_key
from weasyprint.text.line_break import Layout, strut
from weasyprint.urls import URLFetcher, URLFetcherResponse
from zlib_ng import zlib_ng

from hwpgt.pdf.colors import rgb
from hwpgt.render.fonts import Font
from hwpgt.render.html import Markup
from hwpgt.render.primitives import Text

# Importing WeasyPrint sets this for the whole process, and half an image would pass as whole.
ImageFile.LOAD_TRUNCATED_IMAGES = False

# Pages
_MEDIA_TYPES = {b"<sv": "image/svg+xml", b"\x89PN": "image/png", b"\xff\xd8\xff": "image/jpeg"}
_COMPRESSION_LEVEL = 4

# Strings
_PX_PER_PT = 96 / 72
_ITALIC_SLANT = -0.21
_LEAST_SPACING_PT = 0.005
# Kerning, ligatures and local forms are off so that a string is as wide as it was measured to be.
_FEATURES = b"kern 0,liga 0,clig 0,dlig 0,hlig 0,calt 0,locl 0"

# Embedded fonts
# The strings name glyphs by their numbers in the whole font.
_SUBSET_FLAGS = (
    hb.SubsetFlags.RETAIN_GIDS | hb.SubsetFlags.DESUBROUTINIZE | hb.SubsetFlags.NO_HINTING
)
# The text is shaped already, and runs across.
_UNUSED_TABLES = (b"BASE", b"GDEF", b"GPOS", b"GSUB", b"MATH", b"VORG", b"vhea", b"vmtx")
_UNITS_PER_EM = 1000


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


class _Page:
    """Passes for one of WeasyPrint's sheets, but paints only one image of it, and then strings."""

    def __init__(self, sheet: Any, image: Any, texts: Sequence[Text], shaper: _Shaper) -> None:
        self._sheet = sheet
        self._image = image
        self._texts = texts
        self._shaper = shaper

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sheet, name)

    def paint(self, stream: Any, scale: float = 1) -> None:
        with stream.stacked():
            stream.transform(a=scale, d=scale)
            if self._image:
                draw_stacking_context(stream, self._image)
            for text in self._texts:
                _draw_text(stream, text, self._shaper)


def html_to_pdf(markup: Markup) -> bytes:
    html = weasyprint.HTML(string=markup.html, url_fetcher=_EmbeddedOnly(markup.resources))
    document = html.render(font_config=_font_configuration())
    sheets, shaper = document.pages, _Shaper(document.fonts)
    images = {
        context.box.element.get("id"): context
        for sheet in sheets
        for root in StackingContext.from_page(sheet._page_box).zero_z_contexts
        for context in root.zero_z_contexts
    }
    document.pages = [
        _Page(sheets[sheet], images.get(image_id), texts, shaper)
        for sheet, image_id, texts in markup.pages
    ]
    pdf: bytes = document.write_pdf(finisher=_compress)
    return pdf


def _compress(_document: Any, pdf: Any) -> None:
    """Compress the streams before pydyf does, which takes several times as long to save 2% more."""
    for each in pdf.objects:
        if isinstance(each, pydyf.Stream) and each.compress:
            data = b"\n".join(map(pydyf._to_bytes, each.stream))
            each.stream, each.compress = [zlib_ng.compress(data, _COMPRESSION_LEVEL)], False
            each.extra["Filter"] = "/FlateDecode"


# Strings


@cache
def _font_configuration() -> Any:
    return FontConfiguration()


def _draw_text(stream: Any, text: Text, shaper: _Shaper) -> None:
    """`stream` is a page's, in CSS pixels from its top left."""
    line = _line_box(text.font, round(text.size, 2))
    spaced = len(text.text) > 1 and abs(text.letter_spacing) > _LEAST_SPACING_PT
    spacings_pt = round(text.letter_spacing, 3) if spaced else 0, round(text.word_spacing, 3)
    operators, emojis = shaper.shape(text.text, line, *spacings_pt)
    stream.push_state()
    stream.stream += (_line_to_page(text), _fill_operator(text.color), operators)
    draw_emojis(stream, line.style, 0, line.baseline, emojis)
    stream.pop_state()


class _Shaper(pydyf.Stream):  # type: ignore[misc]
    """Stands in for a page's stream while WeasyPrint draws a string, and keeps the operators.

    A third of a document's strings are repeats. `fonts` are those that one PDF embeds.
    """

    def __init__(self, fonts: dict[int, Any]) -> None:
        super().__init__()
        self.ink_rect, self.logical_rect = ffi.new("PangoRectangle *"), ffi.new("PangoRectangle *")
        self._fonts = fonts
        self._shaped: dict[tuple[str, Any, float, float], tuple[bytes, list[Any]]] = {}

    def shape(
        self, string: str, line: Any, letter_spacing_pt: float, word_spacing_pt: float
    ) -> tuple[bytes, list[Any]]:
        """Returns the operators that show the string, and the emojis to draw over it."""
        key = string, line, letter_spacing_pt, word_spacing_pt
        if key in self._shaped:
            return self._shaped[key]
        line.style["letter_spacing"] = letter_spacing_pt * _PX_PER_PT
        line.style["word_spacing"] = word_spacing_pt * _PX_PER_PT
        _set_text(line.pango_layout, string)
        self.stream: list[bytes] = []
        self.begin_text()
        emojis = draw_first_line(self, line, "none", "none", line.flip)
        self.end_text()
        shaped = b"\n".join(self.stream), emojis
        # A glyph that its font lacks gets its width anew from each string that has it.
        if not any(font.missing for font in self._fonts.values()):
            self._shaped[key] = shaped
        return shaped

    def add_font(self, pango_font: Any) -> tuple[Any, float]:
        key, description, size_px = get_pango_font_key(pango_font)
        if key not in self._fonts:
            if key not in _loaded_fonts:
                _loaded_fonts[key] = _EmbeddedFont(pango_font, description, size_px)
            self._fonts[key] = _loaded_fonts[key].unused_copy(pango_font, size_px)
        return self._fonts[key], size_px


def _set_text(layout: Any, string: str) -> None:
    # Given font features in a style, WeasyPrint never frees a string's attributes.
    attributes = ffi.gc(pango.pango_attr_list_new(), pango.pango_attr_list_unref)
    pango.pango_attr_list_insert(attributes, pango.pango_attr_font_features_new(_FEATURES))
    pango.pango_layout_set_attributes(layout.layout, attributes)
    layout.set_text(string)


@lru_cache(maxsize=256)
def _line_box(font: Font, size_pt: float) -> Any:
    """Returns a line of no height, in which each string of this font and size is set in turn."""
    style = Style(
        INITIAL_VALUES,
        line_height=0.0,
        font_family=[font.family],
        font_weight=700 if font.bold else 400,
        font_size=size_pt * _PX_PER_PT,
    )
    style.font_config = _font_configuration()
    line = TextBox(Layout(style), style)
    line.baseline = strut(style)[1]
    line.flip = Matrix(d=-1, f=line.baseline)
    return line


@lru_cache(maxsize=256)
def _fill_operator(color: str) -> bytes:
    stream = pydyf.Stream()
    stream.set_color_rgb(*(value / 255 for value in rgb(color)))
    return bytes(stream.stream[0])


def _line_to_page(text: Text) -> bytes:
    drop = text.font.baseline_drop * text.size
    slant = _ITALIC_SLANT if text.italic else 0.0
    x_px, y_px = (text.x - slant * drop) * _PX_PER_PT, (text.baseline - drop) * _PX_PER_PT
    return b"%.3f 0 %.2f 1 %.2f %.2f cm" % (text.scale_x, slant, x_px, y_px)


# Embedded fonts


class _EmbeddedFont(PdfFont):  # type: ignore[misc]
    """WeasyPrint's own reads its file of up to 25 MB anew for each PDF, and subsets it twice."""

    def __init__(self, pango_font: Any, description: Any, size_px: float) -> None:
        super().__init__(pango_font, description, size_px)
        self.file_content: bytes
        self._face, self.file_content = hb.Face(hb.Blob(self.file_content), self.index), b""
        # Pango's depend on the size, and a PDF must not depend on what was printed before it.
        extents = hb.Font(self._face).get_font_extents("ltr")
        self.ascent = round(extents.ascender * _UNITS_PER_EM / self.upem)
        self.descent = round(extents.descender * _UNITS_PER_EM / self.upem)

    def unused_copy(self, pango_font: Any, size_px: float) -> _EmbeddedFont:
        font = copy(self)
        font.hb_font, font.font_size = pango.pango_font_get_hb_font(pango_font), size_px
        font.widths, font.to_unicode, font.missing = {}, {}, {}
        font.variations = dict(self.variations)
        return font

    def subset(self, to_unicode: Collection[int], hinting: bool) -> None:
        wanted = hb.SubsetInput()
        wanted.glyph_set.update(set(to_unicode))
        wanted.drop_table_tag_set.update({int.from_bytes(tag) for tag in _UNUSED_TABLES})
        wanted.flags = _SUBSET_FLAGS | (hb.SubsetFlags.NOTDEF_OUTLINE if self.missing else 0)
        self.file_content = hb.subset(self._face, wanted).blob.data


_loaded_fonts: dict[int, _EmbeddedFont] = {}
