"""The little that is kept of each page of the print, so that a long one fits in memory."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pymupdf
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from hwpgt.pdf.glyphs import UNKNOWN_CHARACTER
from hwpgt.pdf.page import PageReader, PdfPage, read_page
from hwpgt.pdf.rules import Rule
from hwpgt.table import Box

# MERGED truth.printed.spelling
# Text reduced to what a document and its print can be expected to spell alike.
#
# This is enough to tell which table is which. Verification compares the exact characters later.


# Fonts encode bullets, dashes and other signs as they please, so all of them fold to this one.
SIGN = "_"
# How many letters a piece of a cut cell may lose or gain in print.
PIECE_SLACK = 40

# Symbol fonts give their bullets the codes of accented Latin letters, and some draw circled digits.
_NOT_ALPHANUMERIC = re.compile(r"[\W\x80-\u024f\u2100-\u2bff]")


def letters_of(text: str) -> str:
    """One folded letter for each character that is not whitespace."""
    solid = "".join(text.split())
    if not unicodedata.is_normalized("NFKC", solid):
        solid = "".join(map(_plain, solid))
    return _NOT_ALPHANUMERIC.sub(SIGN, solid)


def _plain(char: str) -> str:
    plain = unicodedata.normalize("NFKC", char)
    return plain if len(plain) == 1 and unicodedata.category(char) != "No" else SIGN


def unsigned(letters: str) -> str:
    return letters.replace(SIGN, "")


def count_shared(typed: str, printed: str) -> int:
    """The length of the longest subsequence that both have."""
    return len(typed) if typed == printed else Indel.similarity(typed, printed) // 2


def piece_length(remaining: str, printed: str) -> int:
    """How many of the `remaining` letters of a cell were used up to print `printed`."""
    if remaining.startswith(printed):
        return len(printed)
    # Of the letters printed, some may belong to text boxes in the cell.
    shared = count_shared(remaining[: len(printed) + PIECE_SLACK], printed)
    longest = min(len(printed) + PIECE_SLACK, len(remaining))
    lengths = range(max(shared - PIECE_SLACK, 0), longest + 1)
    return min(
        lengths, key=lambda n: (Indel.distance(remaining[:n], printed), abs(n - len(printed)))
    )


# MERGED truth.printed.sheets
# The little that is kept of each page of the print, so that a long one fits in memory.


# A clip that leaves less than this of the page out is the page's own.
PAGE_SLACK_PT = 2.0


class Window(NamedTuple):
    """A clipping rectangle. Hancom paints each cell, even an empty one, through its own."""

    box_pt: Box
    letters: str
    """What was painted through this one, and not through a smaller one inside it."""


class Pens(NamedTuple):
    """Where each letter of a sheet was set, in points."""

    left: NDArray[np.float32]
    right: NDArray[np.float32]
    baseline: NDArray[np.float32]
    size: NDArray[np.float32]
    ink_x: NDArray[np.float32]
    ink_y: NDArray[np.float32]
    """The middle of its ink, which says what cell it is in."""


@dataclass(frozen=True)
class Sheet:
    number: int
    box_pt: Box
    letters: str
    """All of them, in the order painted."""
    windows: tuple[Window, ...]
    """In the order first used."""
    rules: tuple[Rule, ...]
    pens: Pens
    n_unnamed: int
    """How many glyphs the PDF draws without saying which characters they are."""

    @cached_property
    def grids(self) -> list[list[int]]:
        """The positions of windows that touch as a table's cells do, in groups."""
        group_at: dict[tuple[int, int], list[int]] = {}
        groups: list[list[int]] = []
        for position, (box, _) in enumerate(self.windows):
            group = group_at.get(_corner(box.x0, box.y0)) or group_at.get(_corner(box.x1, box.y0))
            if group is None:
                groups.append(group := [])
            group.append(position)
            for x, y in (box.x1, box.y0), (box.x0, box.y1), (box.x1, box.y1):
                group_at[_corner(x, y)] = group
        return groups


def _corner(x_pt: float, y_pt: float) -> tuple[int, int]:
    """Neighbouring cells' corners are the very same numbers."""
    return round(x_pt * 20), round(y_pt * 20)


def read_sheets(pdf: pymupdf.Document, reader: PageReader | None = None) -> list[Sheet]:
    read = reader.keep if reader else read_page
    return [_sheet(number, read(pdf[number])) for number in range(pdf.page_count)]


def _sheet(number: int, page: PdfPage) -> Sheet:
    letters = letters_of("".join(glyph.char for glyph in page.glyphs))
    painted: dict[Box, list[str]] = defaultdict(list)
    for glyph, letter in zip(page.glyphs, letters, strict=True):
        painted[glyph.clip].append(letter)
    body = page.box_pt.grown(-PAGE_SLACK_PT)
    windows = tuple(
        Window(clip, "".join(painted[clip]))
        for clip in dict.fromkeys(page.clips)
        if body.clipped(clip) != body and clip.width >= 0 and clip.height >= 0
    )
    n_unnamed = sum(glyph.char == UNKNOWN_CHARACTER for glyph in page.glyphs)
    return Sheet(number, page.box_pt, letters, windows, page.rules, _pens(page), n_unnamed)


def _pens(page: PdfPage) -> Pens:
    rows = [(*glyph.origin, glyph.advance_pt, glyph.size_pt) for glyph in page.glyphs]
    x, y, advance, size = np.array(rows, np.float32).reshape(-1, 4).T
    x0, y0, x1, y1 = page.glyph_boxes_pt.astype(np.float32).T
    return Pens(x, x + advance, y, size, (x0 + x1) / 2, (y0 + y1) / 2)
