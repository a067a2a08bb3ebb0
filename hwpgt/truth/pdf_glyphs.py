"""MuPDF's spans of text, as glyphs with the boxes of their own outlines."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from pymupdf import mupdf

from hwpgt.table import Box
from hwpgt.truth.colors import Rgb
from hwpgt.truth.pdf_shapes import Shape

# The same character again, this near, is an overprinted copy: fake bold or a shadow.
OVERPRINT_EM = 0.1
# A glyph that loses less than this to a clip still reads the same.
CLIP_SLACK_EM = 0.08
UNKNOWN_CHARACTER = "\ufffd"

_BAND_PT = 8
_IDENTITY = mupdf.FzMatrix()
_NO_OUTLINE = Box(0.0, 0.0, 0.0, 0.0)


class Glyph(NamedTuple):
    char: str
    box: Box
    """Tight round the outline."""
    origin: tuple[float, float]
    """Where the pen stood, on the baseline."""
    advance_pt: float
    size_pt: float
    """The em's height."""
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
    """The matrix a b c d that sizes, slants and turns its shape."""
    drawn_as_paths: bool = False


class _Font(NamedTuple):
    name: str
    is_type3: bool
    kept: Any
    """Our own reference, since its shapes outlive the reading of the page."""
    shapes: dict[int, Shape]


class SpanReader:
    """For one page. It remembers the fonts, and the glyphs that a copy may overprint."""

    def __init__(self) -> None:
        self._fonts: dict[int, _Font] = {}
        self._origins: dict[tuple[str, int], list[tuple[float, float]]] = {}

    def glyphs(self, span: Any, ctm: Any, color: Rgb, clip: Box, order: int) -> Iterator[Glyph]:
        name, is_type3, font, shapes = self._font(span.font)
        em = mupdf.ll_fz_concat(span.trm, ctm)
        a, b, c, d = em.a, em.b, em.c, em.d
        width_pt = math.hypot(a, b)
        size_pt = abs(a * d - b * c) / width_pt if width_pt else 0.0
        xx, xy, yx, yy, dx, dy = ctm.a, ctm.b, ctm.c, ctm.d, ctm.e, ctm.f
        room = clip.grown(CLIP_SLACK_EM * size_pt)
        reach_pt = OVERPRINT_EM * min(size_pt, width_pt)
        glyph, em_pt = None, (a, b, c, d)
        for item in map(mupdf.FzTextSpan(span).items, range(span.len)):
            code, glyph_id = item.ucs, item.gid
            char = chr(code) if 0 <= code <= 0x10FFFF else UNKNOWN_CHARACTER
            if char.isspace():
                continue
            if glyph_id < 0:
                # The further letters of a ligature.
                if glyph:
                    yield glyph._replace(char=char)
                continue
            glyph = None
            u, v = item.x, item.y
            x, y = u * xx + v * yx + dx, u * xy + v * yy + dy
            if self._is_overprint(char, x, y, reach_pt):
                continue
            if (shape := shapes.get(glyph_id)) is None:
                outline = _outline_em(span.font, glyph_id, is_type3)
                shape = shapes[glyph_id] = Shape(font, glyph_id, outline)
            outline = shape.outline_em
            box = _placed(outline, a, b, c, d, x, y)
            clipped = not lies_in(box, room)
            if clipped and not box.clipped(clip).area:
                self._origins[char, int(y // _BAND_PT)].pop()
                continue
            # Type 3 fonts number their real glyphs from 0.
            missing = outline is _NO_OUTLINE or (glyph_id == 0 and not is_type3)
            advance_pt = item.adv * width_pt
            glyph = Glyph(
                char,
                box,
                (x, y),
                advance_pt,
                size_pt,
                color,
                name,
                missing,
                clipped,
                clip,
                order,
                shape,
                em_pt,
            )
            yield glyph

    def _font(self, font: Any) -> _Font:
        address = int(font.this)
        if address not in self._fonts:
            is_type3 = bool(mupdf.ll_fz_font_t3_procs(font))
            kept = mupdf.FzFont(mupdf.ll_fz_keep_font(font))
            self._fonts[address] = _Font(mupdf.ll_fz_font_name(font), is_type3, kept, {})
        return self._fonts[address]

    def _is_overprint(self, char: str, x: float, y: float, reach_pt: float) -> bool:
        for band in range(int((y - reach_pt) // _BAND_PT), int((y + reach_pt) // _BAND_PT) + 1):
            for u, v in self._origins.get((char, band), ()):
                if abs(u - x) <= reach_pt and abs(v - y) <= reach_pt:
                    return True
        self._origins.setdefault((char, int(y // _BAND_PT)), []).append((x, y))
        return False


def box_of(rect: Any) -> Box:
    return Box(rect.x0, rect.y0, rect.x1, rect.y1)


def lies_in(box: Box, room: Box) -> bool:
    return room[0] <= box[0] and room[1] <= box[1] and box[2] <= room[2] and box[3] <= room[3]


def _outline_em(font: Any, glyph_id: int, is_type3: bool) -> Box:
    if is_type3:
        # Asked for the bounds of an empty Type 3 glyph, MuPDF gives those of its whole font.
        rect = mupdf.FzRect()
        device = mupdf.fz_new_bbox_device(rect)
        mupdf.ll_fz_run_t3_glyph(font, glyph_id, _IDENTITY.internal(), device.m_internal)
        mupdf.fz_close_device(device)
    else:
        rect = mupdf.ll_fz_bound_glyph(font, glyph_id, _IDENTITY.internal())
    outline = box_of(rect)
    # An empty outline gets a box of a few ten-millionths.
    return outline if outline.area > 1e-6 else _NO_OUTLINE


def _placed(outline: Box, a: float, b: float, c: float, d: float, x: float, y: float) -> Box:
    """The box of an outline under the matrix a b c d x y."""
    x0, y0, x1, y1 = outline
    if not b and not c and a > 0 > d:
        return Box(x + a * x0, y + d * y1, x + a * x1, y + d * y0)
    return Box(
        x + min(a * x0, a * x1) + min(c * y0, c * y1),
        y + min(b * x0, b * x1) + min(d * y0, d * y1),
        x + max(a * x0, a * x1) + max(c * y0, c * y1),
        y + max(b * x0, b * x1) + max(d * y0, d * y1),
    )
