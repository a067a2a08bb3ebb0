"""The glyphs and painted areas of a page, recorded as MuPDF draws them.

PyMuPDF's text extraction gives a glyph's line box, and knows nothing of clipping or of what is
painted over it. Verification needs the outline's own box and both of those, so we are the device.
"""

import math
from typing import Any, Literal, NamedTuple

import pymupdf
from pymupdf import mupdf

from hwpgt.table import Box
from hwpgt.truth.colors import Rgb

# The same character again, this near, is an overprinted copy: fake bold or a shadow.
OVERPRINT_EM = 0.1
# A glyph that loses less than this to a clip still reads the same.
CLIP_SLACK_EM = 0.08
UNKNOWN_CHARACTER = "\ufffd"

_UNIT_SQUARE = mupdf.FzRect(0, 0, 1, 1)
_IDENTITY = mupdf.FzMatrix()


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
    missing: bool
    """The font lacks the character, and draws a placeholder or nothing."""
    clipped: bool
    clip: Box
    """Nothing of it is drawn outside this. In Hancom's prints it is the glyph's cell."""
    order: int
    """It lies over the page's first `order` paints, and under the rest."""
    drawn_as_paths: bool = False


class Paint(NamedTuple):
    """A filled path, gradient or image."""

    kind: Literal["fill", "image"]
    box: Box


def read_marks(page: pymupdf.Page) -> tuple[tuple[Glyph, ...], tuple[Paint, ...], tuple[Box, ...]]:
    """The page's glyphs, paints and clips."""
    recorder = _Recorder(Box(*page.rect))
    mupdf.fz_run_page(page.this, recorder, mupdf.FzMatrix(), mupdf.FzCookie())
    mupdf.fz_close_device(recorder)
    return tuple(recorder.glyphs), tuple(recorder.paints), tuple(recorder.clips)


def _box(rect: Any) -> Box:
    return Box(rect.x0, rect.y0, rect.x1, rect.y1)


class _Recorder(mupdf.FzDevice2):
    """MuPDF calls the public methods, with its context first."""

    def __init__(self, page_box: Box) -> None:
        super().__init__()
        for name in vars(_Recorder):
            if not name.startswith("_"):
                getattr(self, f"use_virtual_{name}")()
        self.glyphs: list[Glyph] = []
        self.paints: list[Paint] = []
        self.clips: list[Box] = []
        self._clip_stack = [page_box]
        self._outlines: dict[tuple[int, int], Box] = {}
        self._origins: dict[tuple[str, int], list[tuple[float, float]]] = {}
        self._fill_color: Rgb = (0, 0, 0)

    def clip_path(self, _: Any, path: Any, _even_odd: int, ctm: Any, *_rest: Any) -> None:
        self._clip_stack.append(
            _box(mupdf.ll_fz_bound_path(path, None, ctm)).clipped(self._clip_stack[-1])
        )
        self.clips.append(self._clip_stack[-1])

    def clip_text(self, *_: Any) -> None:
        self._clip_stack.append(self._clip_stack[-1])

    clip_stroke_path = clip_stroke_text = clip_image_mask = begin_mask = clip_text

    def pop_clip(self, _: Any) -> None:
        self._clip_stack.pop()

    def fill_path(self, _: Any, path: Any, _even_odd: int, ctm: Any, *paint: Any) -> None:
        self._fill_color = _rgb(*paint)
        self._add_paint("fill", mupdf.ll_fz_bound_path(path, None, ctm))

    def fill_shade(self, _: Any, shade: Any, ctm: Any, *_rest: Any) -> None:
        self._add_paint("fill", mupdf.ll_fz_bound_shade(shade, ctm))

    def fill_image(self, _: Any, _image: Any, ctm: Any, *_rest: Any) -> None:
        self._add_paint("image", mupdf.ll_fz_transform_rect(_UNIT_SQUARE.internal(), ctm))

    fill_image_mask = fill_image

    def fill_text(self, _: Any, text: Any, ctm: Any, *paint: Any) -> None:
        self._add_text(text, ctm, _rgb(*paint))

    def stroke_text(self, _: Any, text: Any, _stroke: Any, ctm: Any, *paint: Any) -> None:
        self._add_text(text, ctm, _rgb(*paint))

    def ignore_text(self, _: Any, text: Any, ctm: Any) -> None:
        """Invisible text, unless it names a Type 3 glyph that has just drawn itself as paths."""
        if not text.head or not mupdf.ll_fz_font_t3_procs(text.head.font):
            return
        last_order = self.glyphs[-1].order if self.glyphs else 0
        count = len(self.glyphs)
        self._add_text(text, ctm, self._fill_color)
        if len(self.glyphs) != count + 1:
            return
        glyph = self.glyphs[-1]
        # MuPDF's own box of such a glyph allows for the longest possible mitres.
        room = glyph.box.grown(OVERPRINT_EM * glyph.size_pt)
        paths = []
        while len(self.paints) > last_order and _lies_in(self.paints[-1].box, room):
            paths.append(self.paints.pop().box)
        box = Box.around(paths) if paths else glyph.box
        # The paths' boxes are already cut to the clip, so one that touches it has lost a part.
        clipped = glyph.clipped and not _lies_in(box, self._clip_stack[-1].grown(-0.01))
        self.glyphs[-1] = glyph._replace(
            box=box, clipped=clipped, order=len(self.paints), drawn_as_paths=True
        )

    def _add_paint(self, kind: Literal["fill", "image"], rect: Any) -> None:
        box = _box(rect).clipped(self._clip_stack[-1])
        if box.area:
            self.paints.append(Paint(kind, box))

    def _add_text(self, text: Any, ctm: Any, color: Rgb) -> None:
        span = text.head
        while span:
            self._add_span(span, ctm, color)
            span = span.next

    def _add_span(self, span: Any, ctm: Any, color: Rgb) -> None:
        font = span.font
        font_id = int(font.this)
        # Type 3 fonts number their real glyphs from 0.
        notdef = None if mupdf.ll_fz_font_t3_procs(font) else 0
        em = mupdf.ll_fz_concat(span.trm, ctm)
        a, b, c, d = em.a, em.b, em.c, em.d
        width_pt = math.hypot(a, b)
        size_pt = abs(a * d - b * c) / width_pt if width_pt else 0.0
        to_page = ctm.a, ctm.b, ctm.c, ctm.d, ctm.e, ctm.f
        clip = self._clip_stack[-1]
        room = clip.grown(CLIP_SLACK_EM * size_pt)
        items = mupdf.FzTextSpan(span)
        drawn = None
        for index in range(span.len):
            item = items.items(index)
            code, glyph_id = item.ucs, item.gid
            char = chr(code) if 0 <= code <= 0x10FFFF else UNKNOWN_CHARACTER
            if char.isspace():
                continue
            if glyph_id < 0:
                # The further letters of a ligature.
                if drawn:
                    self.glyphs.append(drawn._replace(char=char))
                continue
            drawn = None
            u, v = item.x, item.y
            x = u * to_page[0] + v * to_page[2] + to_page[4]
            y = u * to_page[1] + v * to_page[3] + to_page[5]
            outline = self._outlines.get((font_id, glyph_id))
            if outline is None:
                outline = self._outlines[font_id, glyph_id] = _outline_em(font, glyph_id)
            box = _placed(outline, a, b, c, d, x, y)
            clipped = not _lies_in(box, room)
            if clipped and not box.clipped(clip).area:
                continue
            if self._is_overprint(char, x, y, OVERPRINT_EM * min(size_pt, width_pt)):
                continue
            missing = glyph_id == notdef or outline is _NO_OUTLINE
            advance_pt, order = item.adv * width_pt, len(self.paints)
            drawn = Glyph(
                char, box, (x, y), advance_pt, size_pt, color, missing, clipped, clip, order
            )
            self.glyphs.append(drawn)

    def _is_overprint(self, char: str, x: float, y: float, reach_pt: float) -> bool:
        band = int(y // 8)
        for near in {band, int((y - reach_pt) // 8), int((y + reach_pt) // 8)}:
            for u, v in self._origins.get((char, near), ()):
                if abs(u - x) <= reach_pt and abs(v - y) <= reach_pt:
                    return True
        self._origins.setdefault((char, band), []).append((x, y))
        return False


_NO_OUTLINE = Box(0.0, 0.0, 0.0, 0.0)


def _outline_em(font: Any, glyph_id: int) -> Box:
    outline = _box(mupdf.ll_fz_bound_glyph(font, glyph_id, _IDENTITY.internal()))
    # MuPDF gives an empty outline a box of a few ten-millionths.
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


def _lies_in(box: Box, room: Box) -> bool:
    return room.x0 <= box.x0 and room.y0 <= box.y0 and box.x1 <= room.x1 and box.y1 <= room.y1


def _rgb(colorspace: Any, color: Any, _alpha: float, params: Any) -> Rgb:
    red, green, blue, _ = mupdf.ll_fz_convert_color(
        colorspace, color, mupdf.ll_fz_device_rgb(), None, params
    )
    return round(red * 255), round(green * 255), round(blue * 255)
