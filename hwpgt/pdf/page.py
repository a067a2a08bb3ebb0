"""What a PDF page draws. Lengths are points on the page as displayed, from its top left.

PyMuPDF's text extraction gives a glyph's line box, and knows nothing of clipping or of what is
painted over the glyph. Verification needs all three, so `read_page`:

1. has MuPDF draw the page on a device of our own, which records glyphs, paints and clips;
2. reads the page's paths as rules and figures;
3. drops the paths that are only the outlines of glyphs.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from hwpgt.pdf.colors import MIN_LEGIBLE_CONTRAST, Rgb
from hwpgt.pdf.document import Page
from hwpgt.pdf.glyphs import (
    CLIP_SLACK_EM,
    OVERPRINT_EM,
    Glyph,
    KnownFonts,
    SpanReader,
    box_of,
    in_line_order,
    lies_in,
    memory_at,
    named_as_shown,
    run_device,
)
from hwpgt.pdf.rules import Rule, read_figures, read_rules
from hwpgt.table import Box

# How far from its pen the picture of a single letter may reach.
LETTER_PICTURE_EM = 2.0
_UNIT_SQUARE = mupdf.FzRect(0, 0, 1, 1)
_DEVICE_RGB = mupdf.ll_fz_device_rgb()
_THREE_FLOATS = struct.Struct("fff")

OUTLINE_SLACK_PT = 0.3
# This many glyphs, rules, paints and clips take about 60 MB, and make 100 pages of text.
MAX_CACHED_ITEMS = 100_000
MAX_CACHED_FONTS = 64


class Paint(NamedTuple):
    """A filled path, gradient or image."""

    kind: Literal["fill", "image"]
    box: Box


@dataclass(frozen=True)
class PdfPage:
    box_pt: Box
    glyphs: tuple[Glyph, ...]
    """Lines are in the order drawn. Spaces, overprinted copies and undrawn text are left out."""
    rules: tuple[Rule, ...]
    paints: tuple[Paint, ...]
    clips: tuple[Box, ...]
    """Each is what a clipping path leaves open. They are in painting order."""
    figures: tuple[Box, ...]
    """These are the paths that curve or slant, other than glyphs' outlines."""

    @cached_property
    def glyph_boxes_pt(self) -> NDArray[np.float64]:
        """The array has a row of x0, y0, x1, y1 for each glyph."""
        return box_array(glyph.box for glyph in self.glyphs)


def box_array(boxes: Iterable[Box]) -> NDArray[np.float64]:
    """Return a row for each box. `np.array` is far slower over named tuples."""
    return np.fromiter(chain.from_iterable(boxes), np.float64).reshape(-1, 4)


def read_page(page: Page, fonts: KnownFonts | None = None) -> PdfPage:
    recorder = _Recorder(Box(*page.rect), {} if fonts is None else fonts)
    run_device(page, recorder)
    glyphs = tuple(in_line_order(named_as_shown(recorder.glyphs)))
    paints, clips = tuple(recorder.paints), tuple(recorder.clips)
    drawings, turn = page.get_cdrawings(), _turn(page)
    # A bold Type 3 glyph draws its own outline, which is neither rules nor a figure.
    rooms = [glyph.box.grown(OUTLINE_SLACK_PT) for glyph in glyphs if glyph.drawn_as_paths]
    rules = _outside_glyphs(read_rules(drawings, turn), rooms)
    figures = _apart_from_glyphs(read_figures(drawings, turn), rooms)
    # Silenced complaints are stored instead, without limit.
    pymupdf.TOOLS.reset_mupdf_warnings()
    return PdfPage(Box(*page.rect), glyphs, rules, paints, clips, figures)


class PageCache:
    """Saves reading the pages of one PDF twice, to find its tables and then to verify them.

    `keep` holds as many pages as a fixed amount of memory allows, until `take` asks for them.
    """

    def __init__(self, max_items: int = MAX_CACHED_ITEMS) -> None:
        self._kept: dict[int, PdfPage] = {}
        self._room = max_items
        self._fonts: KnownFonts = {}

    def keep(self, page: Page) -> PdfPage:
        content = self._read(page)
        self._room -= sum(map(len, (content.glyphs, content.rules, content.paints, content.clips)))
        if self._room >= 0:
            self._kept[page.number] = content
        return content

    def take(self, page: Page) -> PdfPage:
        return self._kept.pop(page.number, None) or self._read(page)

    def _read(self, page: Page) -> PdfPage:
        if len(self._fonts) > MAX_CACHED_FONTS:
            self._fonts = {}
        return read_page(page, self._fonts)


# --- Recording what is drawn


class _Recorder(mupdf.FzDevice2):  # type: ignore[misc]
    """A MuPDF device that notes what is drawn. MuPDF calls the public methods, context first."""

    def __init__(self, page_box: Box, fonts: KnownFonts) -> None:
        super().__init__()
        for name in vars(_Recorder):
            if not name.startswith("_"):
                getattr(self, f"use_virtual_{name}")()
        self.glyphs: list[Glyph] = []
        self.paints: list[Paint] = []
        self.clips: list[Box] = []
        self._clip_stack = [page_box]
        self._spans = SpanReader(fonts)
        self._fill_color: Rgb = (0, 0, 0)

    def clip_path(self, _: Any, path: Any, _even_odd: int, ctm: Any, *_rest: Any) -> None:
        self._clip_stack.append(
            box_of(mupdf.ll_fz_bound_path(path, None, ctm)).clipped(self._clip_stack[-1])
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

    def fill_image(self, _: Any, image: Any, ctm: Any, *_rest: Any) -> None:
        rect = mupdf.ll_fz_transform_rect(_UNIT_SQUARE.internal(), ctm)
        if self._is_picture_of_last_glyph(box_of(rect)) and (ink := _ink_box(image, ctm)):
            # Its paper is opaque, and could hide the letter before.
            self._add_paint("fill", rect)
            glyph = self.glyphs[-1]
            clipped = not lies_in(ink, glyph.clip.grown(CLIP_SLACK_EM * glyph.size_pt))
            self.glyphs[-1] = glyph._replace(
                box=ink, missing=False, clipped=clipped, order=len(self.paints)
            )
        else:
            self._add_paint("image", rect)

    fill_image_mask = fill_image

    def fill_text(self, _: Any, text: Any, ctm: Any, *paint: Any) -> None:
        _, _, opacity, _ = paint
        if opacity:
            self._add_text(text, ctm, _rgb(*paint))

    def stroke_text(self, context: Any, text: Any, _stroke: Any, ctm: Any, *paint: Any) -> None:
        self.fill_text(context, text, ctm, *paint)

    def ignore_text(self, _: Any, text: Any, ctm: Any) -> None:
        """Skip invisible text, unless it names a Type 3 glyph that just drew itself as paths."""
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
        while len(self.paints) > last_order and lies_in(self.paints[-1].box, room):
            paths.append(self.paints.pop().box)
        box = Box.around(paths) if paths else glyph.box
        # The paths' boxes are already cut to the clip, so one that touches it has lost a part.
        clipped = glyph.clipped and not lies_in(box, self._clip_stack[-1].grown(-0.01))
        self.glyphs[-1] = glyph._replace(
            box=box, clipped=clipped, order=len(self.paints), drawn_as_paths=True
        )

    def _add_paint(self, kind: Literal["fill", "image"], rect: Any) -> None:
        box = box_of(rect).clipped(self._clip_stack[-1])
        if box.area:
            self.paints.append(Paint(kind, box))

    def _add_text(self, text: Any, ctm: Any, color: Rgb) -> None:
        span, clip = text.head, self._clip_stack[-1]
        while span:
            self.glyphs += self._spans.glyphs(span, ctm, color, clip, len(self.paints))
            span = span.next

    def _is_picture_of_last_glyph(self, box: Box) -> bool:
        """Where its font lacks a character, Hancom prints an empty glyph and then a picture."""
        if not self.glyphs or self.glyphs[-1].box.area:
            return False
        glyph = self.glyphs[-1]
        room = glyph.box.grown(LETTER_PICTURE_EM * glyph.size_pt)
        return glyph.order == len(self.paints) and lies_in(box, room)


def _ink_box(image: Any, ctm: Any) -> Box | None:
    """Return the box, on the page, of the part of a picture that differs from its corner."""
    decoded = mupdf.FzPixmap(mupdf.ll_fz_get_unscaled_pixmap_from_image(image))
    height, width = decoded.h(), decoded.w()
    samples = np.frombuffer(decoded.fz_pixmap_samples_memoryview(), np.uint8)
    pixels = samples.reshape(height, width, -1).astype(np.int16)
    rows, cols = (np.abs(pixels - pixels[0, 0]).max(axis=2) >= MIN_LEGIBLE_CONTRAST).nonzero()
    if not rows.size:
        return None
    part = mupdf.FzRect(
        cols.min() / width, rows.min() / height, (cols.max() + 1) / width, (rows.max() + 1) / height
    )
    return box_of(mupdf.ll_fz_transform_rect(part.internal(), ctm))


def _rgb(colorspace: Any, color: Any, _alpha: float, params: Any) -> Rgb:
    if colorspace and colorspace.this == _DEVICE_RGB.this:
        # Nearly every colour is, and converting one costs as much as reading a word.
        red, green, blue = _THREE_FLOATS.unpack(memory_at(color, _THREE_FLOATS.size))
    else:
        red, green, blue, _ = mupdf.ll_fz_convert_color(
            colorspace, color, _DEVICE_RGB, None, params
        )
    return round(red * 255), round(green * 255), round(blue * 255)


# --- Paths


def _turn(page: Page) -> pymupdf.Matrix:
    """Return the map from the unrotated page, on which paths are given, to the displayed page.

    PyMuPDF's own `rotation_matrix` ignores UserUnit, and that the MediaBox limits the CropBox.
    """
    width, height = page.rect.width, page.rect.height
    turns = {
        90: (0, 1, -1, 0, width, 0),
        180: (-1, 0, 0, -1, width, height),
        270: (0, -1, 1, 0, 0, height),
    }
    return pymupdf.Matrix(turns.get(page.rotation, pymupdf.Identity))


def _apart_from_glyphs(figures: tuple[Box, ...], rooms: list[Box]) -> tuple[Box, ...]:
    x0, y0, x1, y1 = np.array(rooms).reshape(-1, 4).T
    centres = (box.centre for box in figures)
    return tuple(
        box
        for box, (x, y) in zip(figures, centres, strict=True)
        if not ((x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)).any()
    )


def _outside_glyphs(rules: tuple[Rule, ...], rooms: list[Box]) -> tuple[Rule, ...]:
    if not rooms:
        return rules
    x0, y0, x1, y1 = np.array(rooms).T

    def is_outline(rule: Rule) -> bool:
        across0, across1, along0, along1 = (y0, y1, x0, x1) if rule.horizontal else (x0, x1, y0, y1)
        on_line = (across0 <= rule.at_pt) & (rule.at_pt <= across1)
        # Neighbouring glyphs' strokes may have been joined, so each end has its own glyph.
        return all(
            (on_line & (along0 <= end_pt) & (end_pt <= along1)).any()
            for end_pt in (rule.start_pt, rule.end_pt)
        )

    return tuple(rule for rule in rules if not is_outline(rule))
