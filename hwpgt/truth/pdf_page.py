"""What a PDF page draws. Lengths are points on the page as displayed, from its top left."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymupdf
from numpy.typing import NDArray

from hwpgt.table import Box
from hwpgt.truth.pdf_figures import read_figures
from hwpgt.truth.pdf_glyphs import Glyph
from hwpgt.truth.pdf_marks import Paint, read_marks
from hwpgt.truth.pdf_rules import Rule, read_rules
from hwpgt.truth.pdf_symbols import named_as_shown

__all__ = ["Glyph", "PageReader", "Paint", "PdfPage", "Rule", "read_page"]

OUTLINE_SLACK_PT = 0.3
# About 60 MB, and 100 pages of text.
_MARKS_KEPT = 100_000

# MuPDF would print its complaints about a repairable PDF on stdout, in the middle of our JSON.
pymupdf.TOOLS.mupdf_display_errors(False)
pymupdf.TOOLS.mupdf_display_warnings(False)


@dataclass(frozen=True)
class PdfPage:
    box_pt: Box
    glyphs: tuple[Glyph, ...]
    """In content order, without spaces, overprinted copies and text that is never drawn."""
    rules: tuple[Rule, ...]
    paints: tuple[Paint, ...]
    clips: tuple[Box, ...]
    """What each clipping path leaves open, in painting order."""
    figures: tuple[Box, ...]
    """Paths that curve or slant, other than glyphs' outlines."""

    @cached_property
    def glyph_boxes_pt(self) -> NDArray[np.float64]:
        """A row of x0, y0, x1, y1 for each glyph."""
        return np.array([glyph.box for glyph in self.glyphs], np.float64).reshape(-1, 4)


def read_page(page: pymupdf.Page) -> PdfPage:
    drawn, paints, clips = read_marks(page)
    glyphs = tuple(named_as_shown(drawn))
    drawings, turn = page.get_cdrawings(), _turn(page)
    # A bold Type 3 glyph draws its own outline, which is neither rules nor a figure.
    rooms = [glyph.box.grown(OUTLINE_SLACK_PT) for glyph in glyphs if glyph.drawn_as_paths]
    rules = _outside_glyphs(read_rules(drawings, turn), rooms)
    figures = _apart_from_glyphs(read_figures(drawings, turn), rooms)
    # Silenced complaints are stored instead, without limit.
    pymupdf.TOOLS.reset_mupdf_warnings()
    return PdfPage(Box(*page.rect), glyphs, rules, paints, clips, figures)


def _turn(page: pymupdf.Page) -> pymupdf.Matrix:
    """From the unrotated page, on which PyMuPDF gives paths, to the page as displayed.

    Its own `rotation_matrix` ignores UserUnit, and that the MediaBox limits the CropBox.
    """
    width, height = page.rect.width, page.rect.height
    turns = {
        90: (0, 1, -1, 0, width, 0),
        180: (-1, 0, 0, -1, width, height),
        270: (0, -1, 1, 0, 0, height),
    }
    return pymupdf.Matrix(turns.get(page.rotation, pymupdf.Identity))


class PageReader:
    """For one PDF. A print is read to find its tables and again to verify them, so `keep` holds
    as many of its pages as a fixed amount of memory allows, until `take` asks for them.
    """

    def __init__(self) -> None:
        self._kept: dict[int, PdfPage] = {}
        self._room = _MARKS_KEPT

    def keep(self, page: pymupdf.Page) -> PdfPage:
        content = read_page(page)
        self._room -= sum(map(len, (content.glyphs, content.rules, content.paints, content.clips)))
        if self._room >= 0:
            self._kept[page.number] = content
        return content

    def take(self, page: pymupdf.Page) -> PdfPage:
        return self._kept.pop(page.number, None) or read_page(page)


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
