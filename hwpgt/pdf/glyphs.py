"""The glyphs that a page draws, each with the box of its own outline.

`SpanReader` turns MuPDF's spans of text into glyphs, and `named_as_shown` renames those of symbol
fonts for what they show. `in_line_order` puts each line's glyphs from left to right. A glyph's
`Shape` gives its ink, for the few checks that need more than a box. `font_glyphs` lists a page's
glyphs without their places, for the glyph bank.
"""

import ctypes
import heapq
import math
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

from hwpgt.pdf.colors import Rgb
from hwpgt.pdf.document import Page
from hwpgt.table import Box

# Shapes:
_EM_PX = 128
_ANTIALIAS_BITS = 8

# Glyphs on a page:
# The same character again, this near, is an overprinted copy: fake bold or a shadow.
OVERPRINT_EM = 0.1
# A glyph that loses less than this to a clip still reads the same.
CLIP_SLACK_EM = 0.08
UNKNOWN_CHARACTER = "\ufffd"
_BAND_PT = 8
# An `fz_text_item`: x, y, advance, glyph number, character and CID.
TEXT_ITEM = struct.Struct("fffiii")
_IDENTITY = mupdf.fz_identity
_NO_OUTLINE = Box(0.0, 0.0, 0.0, 0.0)

# Lines:
BASELINE_SLACK_EM = 0.15
# A glyph under this share of its line's size may be a superscript or a subscript.
MAX_SCRIPT_SCALE = 0.9
MAX_RISE_EM, MAX_DROP_EM = 0.55, 0.25
# Squeezed letters may start this far before the last.
STEP_BACK_SLACK_EM = 0.1

# Symbol fonts:
_WINGDINGS_BASE = 0xF000
_WINGDINGS = re.compile(r"Wingdings(?![ -]?[23])")
_OTHER_DINGBATS = re.compile(r"Wingdings|Webdings")
_GREEK_FOR_LATIN = re.compile(r"(^|\+)Symbol(MT)?$")
# Windows draws a form's button as a stack of Marlett glyphs: its face, its bevels, its mark.
_BUTTON_FONT = "Marlett"
_BUTTONS = {
    frozenset("cdefg"): "☐",
    frozenset("acdefg"): "☑",
    frozenset("bcdefg"): "☑",
    frozenset("jklmn"): "○",
    frozenset("hjklmn"): "◉",
    frozenset("ijklmn"): "◉",
}


# --- Shapes


def _draw_glyph(font: Any, glyph_id: int, em_px: int) -> tuple[NDArray[np.uint8], int, int]:
    """Draw a glyph upright. Return its coverage, and its corner's offset from its origin."""
    upright = mupdf.FzMatrix(em_px, 0, 0, -em_px, 0, 0)
    room = mupdf.FzIrect(-2 * em_px, -2 * em_px, 2 * em_px, 2 * em_px)
    drawn = mupdf.fz_render_glyph_pixmap(font, glyph_id, upright, room, _ANTIALIAS_BITS)
    if not drawn.m_internal or not drawn.w() * drawn.h():
        return np.zeros((0, 0), np.uint8), 0, 0
    samples = np.array(drawn.fz_pixmap_samples_memoryview(), np.uint8)
    return samples.reshape(drawn.h(), drawn.w(), -1)[:, :, -1], drawn.x(), drawn.y()


@dataclass(frozen=True)
class Shape:
    """The outline of one glyph of a font, which is drawn only if its ink is asked for."""

    font: Any = field(compare=False)
    """A Type 3 font draws nothing once its PDF is closed."""
    glyph_id: int
    outline_em: Box

    @cached_property
    def _ink(self) -> tuple[NDArray[np.bool_], int, int]:
        """The ink has a blank rim, and comes with its corner's offset from the glyph's origin."""
        cover, left_px, top_px = _draw_glyph(self.font, self.glyph_id, _EM_PX)
        return np.pad(cover > 127, 1), left_px - 1, top_px - 1

    def inks(self, xs_em: NDArray[Any], ys_em: NDArray[Any]) -> NDArray[np.bool_]:
        """Return whether the glyph covers each point. As in a font, y runs up."""
        ink, left_px, top_px = self._ink
        rows = (-ys_em * _EM_PX - top_px).clip(0, len(ink) - 1).astype(int)
        cols = (xs_em * _EM_PX - left_px).clip(0, ink.shape[1] - 1).astype(int)
        return np.asarray(ink[rows, cols])


# --- Glyphs on a page


class Glyph(NamedTuple):
    char: str
    box: Box
    """The box is tight round the outline."""
    origin: tuple[float, float]
    """This is where the pen stood, on the baseline."""
    advance_pt: float
    size_pt: float
    """The size is the height of the em."""
    color: Rgb
    font: str
    missing: bool
    """The font lacks the character, and draws a placeholder or nothing."""
    clipped: bool
    clip: Box
    """Nothing of it is drawn outside this. In Hancom's prints it is the glyph's cell."""
    order: int
    """It lies over the page's first `order` paints, and under the rest."""
    shape: Shape | None = None
    em_pt: tuple[float, float, float, float] = (1, 0, 0, -1)
    """This matrix, a b c d, sizes, slants and turns the glyph's shape."""
    drawn_as_paths: bool = False


class _Font(NamedTuple):
    name: str
    is_type3: bool
    kept: Any
    """We hold our own reference, since the shapes outlive the reading of the page."""
    shapes: dict[int, Shape]


KnownFonts = dict[int, _Font]
"""These are fonts by their addresses. Pages that share them measure each outline only once."""
_Band = dict[str, list[tuple[float, float]]]
"""This has the origins of the glyphs in a level band of the page, by character."""


class SpanReader:
    """Reads the text spans of one page, remembering its fonts and where glyphs were drawn."""

    def __init__(self, fonts: KnownFonts) -> None:
        self._fonts = fonts
        self._bands: dict[float, _Band] = defaultdict(dict)

    def glyphs(self, span: Any, ctm: Any, color: Rgb, clip: Box, order: int) -> Iterator[Glyph]:
        name, is_type3, font, shapes = self._font(span.font)
        em = mupdf.ll_fz_concat(span.trm, ctm)
        em_pt = a, b, c, d = em.a, em.b, em.c, em.d
        width_pt = math.hypot(a, b)
        size_pt = abs(a * d - b * c) / width_pt if width_pt else 0.0
        xx, xy, yx, yy, dx, dy = ctm.a, ctm.b, ctm.c, ctm.d, ctm.e, ctm.f
        room = clip.grown(CLIP_SLACK_EM * size_pt)
        reach_pt = OVERPRINT_EM * min(size_pt, width_pt)
        glyph, last_y = None, None
        # Through the bindings, reading the items would take as long as all the rest.
        items = memory_at(span.items.this, span.len * TEXT_ITEM.size) if span.len else b""
        for u, v, advance_em, glyph_id, code, _ in TEXT_ITEM.iter_unpack(items):
            char = chr(code) if 0 <= code <= 0x10FFFF else UNKNOWN_CHARACTER
            if char.isspace():
                continue
            if glyph_id < 0:
                # The further letters of a ligature.
                if glyph:
                    yield glyph._replace(char=char)
                continue
            glyph = None
            origin = x, y = u * xx + v * yx + dx, u * xy + v * yy + dy
            if y != last_y:
                last_y, band, near = y, self._bands[y // _BAND_PT], self._bands_near(y, reach_pt)
            if _is_overprint(char, x, y, reach_pt, near):
                continue
            if (shape := shapes.get(glyph_id)) is None:
                outline = _outline_em(font.m_internal, glyph_id, is_type3)
                shape = shapes[glyph_id] = Shape(font, glyph_id, outline)
            outline = shape.outline_em
            box = _placed(outline, a, b, c, d, x, y)
            clipped = not lies_in(box, room)
            if clipped and not box.clipped(clip).area:
                continue
            band.setdefault(char, []).append(origin)
            # Type 3 fonts number their real glyphs from 0.
            missing = outline is _NO_OUTLINE or (glyph_id == 0 and not is_type3)
            glyph = Glyph(
                char, box, origin, advance_em * width_pt, size_pt, color, name,
                missing, clipped, clip, order, shape, em_pt,
            )  # fmt: skip
            yield glyph

    def _font(self, font: Any) -> _Font:
        address = int(font.this)
        if address not in self._fonts:
            is_type3 = bool(mupdf.ll_fz_font_t3_procs(font))
            kept = mupdf.FzFont(mupdf.ll_fz_keep_font(font))
            self._fonts[address] = _Font(mupdf.ll_fz_font_name(font), is_type3, kept, {})
        return self._fonts[address]

    def _bands_near(self, y: float, reach_pt: float) -> list[_Band]:
        first, last = int((y - reach_pt) // _BAND_PT), int((y + reach_pt) // _BAND_PT)
        return [self._bands[band] for band in range(first, last + 1)]


def _is_overprint(char: str, x: float, y: float, reach_pt: float, bands: Iterable[_Band]) -> bool:
    for band in bands:
        for u, v in band.get(char, ()):
            if -reach_pt <= u - x <= reach_pt and -reach_pt <= v - y <= reach_pt:
                return True
    return False


def memory_at(pointer: Any, size: int) -> bytes:
    """Copy the bytes that one of the bindings' pointers points at."""
    return ctypes.string_at(int(pointer), size)


def run_device(page: Page, device: Any) -> None:
    """Have MuPDF draw the page on a device, which then gets a call for each thing drawn."""
    mupdf.fz_run_page(page.this, device, mupdf.FzMatrix(), mupdf.FzCookie())
    mupdf.fz_close_device(device)


def box_of(rect: Any) -> Box:
    return Box(rect.x0, rect.y0, rect.x1, rect.y1)


def lies_in(box: Box, room: Box) -> bool:
    return room[0] <= box[0] and room[1] <= box[1] and box[2] <= room[2] and box[3] <= room[3]


def _outline_em(font: Any, glyph_id: int, is_type3: bool) -> Box:
    if is_type3:
        # Asked for the bounds of an empty Type 3 glyph, MuPDF gives those of its whole font.
        rect = mupdf.FzRect()
        device = mupdf.fz_new_bbox_device(rect)
        mupdf.ll_fz_run_t3_glyph(font, glyph_id, _IDENTITY, device.m_internal)
        mupdf.fz_close_device(device)
    else:
        rect = mupdf.ll_fz_bound_glyph(font, glyph_id, _IDENTITY)
    outline = box_of(rect)
    # An empty outline gets a box of a few ten-millionths.
    return outline if outline.area > 1e-6 else _NO_OUTLINE


def _placed(outline: Box, a: float, b: float, c: float, d: float, x: float, y: float) -> Box:
    """Return the box of an outline under the matrix a b c d x y."""
    x0, y0, x1, y1 = outline
    if not b and not c and a > 0 > d:
        return Box(x + a * x0, y + d * y1, x + a * x1, y + d * y0)
    return Box(
        x + min(a * x0, a * x1) + min(c * y0, c * y1),
        y + min(b * x0, b * x1) + min(d * y0, d * y1),
        x + max(a * x0, a * x1) + max(c * y0, c * y1),
        y + max(b * x0, b * x1) + max(d * y0, d * y1),
    )


# --- Lines


def in_line_order(glyphs: Iterable[Glyph]) -> Iterator[Glyph]:
    """Interleave the passes of each line, and leave the lines in the order drawn.

    Through a printer driver, Hancom draws all of a line's Hangul, and then goes back for the rest.
    """
    passes: list[list[Glyph]] = []
    for glyph in glyphs:
        last = passes[-1][-1] if passes else glyph
        steps_back = glyph.origin[0] + STEP_BACK_SLACK_EM * glyph.size_pt < last.origin[0]
        # Two lines of small type may both pass for scripts of a large letter beside them.
        is_next_line = steps_back and not (
            _is_on_line_of(last, glyph) or _is_on_line_of(glyph, last)
        )
        if passes and (is_next_line or not _is_on_line_of(passes[0][0], glyph)):
            yield from _interleaved(passes)
            passes = []
        if steps_back or not passes:
            passes.append([])
        passes[-1].append(glyph)
    yield from _interleaved(passes)


def _is_on_line_of(first: Glyph, glyph: Glyph) -> bool:
    if glyph.em_pt[0] <= abs(glyph.em_pt[1]):
        # Text that is turned does not run to the right.
        return False
    drop_pt, em_pt = glyph.origin[1] - first.origin[1], first.size_pt
    if glyph.size_pt < MAX_SCRIPT_SCALE * em_pt:
        return -MAX_RISE_EM * em_pt <= drop_pt <= MAX_DROP_EM * em_pt
    return abs(drop_pt) <= BASELINE_SLACK_EM * em_pt


def _interleaved(passes: list[list[Glyph]]) -> Iterable[Glyph]:
    return heapq.merge(*passes, key=lambda glyph: glyph.origin[0])


# --- Symbol fonts


def named_as_shown(glyphs: Iterable[Glyph]) -> Iterator[Glyph]:
    """Rename the glyphs of symbol fonts, which the PDF names by Latin letters."""
    for font, run in groupby(glyphs, lambda glyph: glyph.font):
        if _BUTTON_FONT in font:
            yield from (_button(list(stack)) for _, stack in groupby(run, lambda g: g.origin))
        elif _WINGDINGS.search(font):
            yield from (glyph._replace(char=_wingding(glyph.char)) for glyph in run)
        elif _OTHER_DINGBATS.search(font):
            yield from (_unnamed(glyph) if _code(glyph.char) else glyph for glyph in run)
        elif _GREEK_FOR_LATIN.search(font):
            yield from (_unnamed(g) if g.char.isascii() and g.char.isalpha() else g for g in run)
        else:
            yield from run


def _button(stack: list[Glyph]) -> Glyph:
    darkest = min(stack, key=lambda glyph: glyph.color)
    char = _BUTTONS.get(frozenset(glyph.char for glyph in stack), UNKNOWN_CHARACTER)
    return darkest._replace(char=char, box=Box.around(glyph.box for glyph in stack))


def _code(char: str) -> int | None:
    """Return the byte behind a symbol font's character, or None if the PDF gives a real name."""
    if ord(char) < 0x100 or _WINGDINGS_BASE <= ord(char) < _WINGDINGS_BASE + 0x100:
        return ord(char) & 0xFF
    return next(iter(char.encode("cp1252", "ignore")), None)


def _wingding(char: str) -> str:
    """Return the character as a document stores it, in the private-use area."""
    code = _code(char)
    return char if code is None else chr(_WINGDINGS_BASE + code)


def _unnamed(glyph: Glyph) -> Glyph:
    return glyph._replace(char=UNKNOWN_CHARACTER)


# --- Glyphs for the glyph bank


class FontGlyph(NamedTuple):
    """A character in a font. It can be drawn only while its PDF is open."""

    char: str
    font_name: str
    is_type3: bool
    font: Any
    glyph_id: int

    def draw(self, em_px: int) -> tuple[NDArray[np.uint8], int, int]:
        """Return its coverage of each pixel, and its corner's offset from its origin."""
        return _draw_glyph(self.font, self.glyph_id, em_px)

    @property
    def advance_em(self) -> float:
        return float(mupdf.fz_advance_glyph(self.font, self.glyph_id, 0))


def font_glyphs(page: Page) -> list[FontGlyph]:
    """Return the first glyph that the page fills for each character of each font."""
    collector = _FontGlyphCollector()
    run_device(page, collector)
    return list(collector.glyphs.values())


class _FontGlyphCollector(mupdf.FzDevice2):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.use_virtual_fill_text()
        self.glyphs: dict[tuple[str, bool, int], FontGlyph] = {}

    def fill_text(self, _context: Any, text: Any, *_paint: Any) -> None:
        span = text.head
        while span:
            wrapped = mupdf.FzTextSpan(span)
            font = wrapped.font()
            name, is_type3 = mupdf.fz_font_name(font), bool(mupdf.ll_fz_font_t3_procs(span.font))
            for item in map(wrapped.items, range(span.len)):
                if min(item.ucs, item.gid) >= 0:
                    glyph = FontGlyph(chr(item.ucs), name, is_type3, font, item.gid)
                    self.glyphs.setdefault((name, is_type3, item.ucs), glyph)
            span = span.next
