"""The little that is kept of each page of a print, so that a long one fits in memory.

A PDF page is called a sheet here, since Hancom may print two of a document's pages on one. Its text
is kept as `letters_of` folds it, which is enough to tell which table is which. Verification
compares the exact characters later.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from hwpgt.korean.folding import letters_of
from hwpgt.pdf.document import Pdf
from hwpgt.pdf.glyphs import UNKNOWN_CHARACTER
from hwpgt.pdf.page import PageCache, PdfPage, read_page
from hwpgt.pdf.rules import MAX_GAP_PT, Rule
from hwpgt.table import Box

# Sheets:
# A clip that leaves less than this of the page out is the page's own.
PAGE_SLACK_PT = 2.0
# Polaris Office cuts its clips down to whole points, so they are this far from its rules.
PLACE_SLACK_PT = 1.5
# It draws each cell's borders through a second clip, about 4 pt larger all round. So such a clip
# overlaps the one before or after it by at least this.
MIN_BORDER_OVERLAP_PT = 6.0
# Less than a cell's usual margin, which is all that parts a nested table from its parent's rule.
SAME_LINE_PT = 0.8

# Comparing typed letters with printed ones:
# How many letters a piece of a cut cell may lose or gain in print.
PIECE_SLACK = 40


# --- Sheets


class Window(NamedTuple):
    """A clipping rectangle. Hancom paints each cell, even an empty one, through its own."""

    box_pt: Box
    letters: str
    """These were painted through this window, and not through a smaller one inside it."""


class Pens(NamedTuple):
    """Where each letter of a sheet was set, in points."""

    left: NDArray[np.float32]
    right: NDArray[np.float32]
    baseline: NDArray[np.float32]
    size: NDArray[np.float32]
    ink_x: NDArray[np.float32]
    ink_y: NDArray[np.float32]
    """The middle of a letter's ink says what cell it is in."""


@dataclass(frozen=True)
class PrintedSheet:
    number: int
    box_pt: Box
    letters: str
    """These are all the sheet's letters, in the order painted."""
    windows: tuple[Window, ...]
    """The windows are in the order first used."""
    rules: tuple[Rule, ...]
    pens: Pens
    n_unnamed: int
    """This counts the glyphs that the PDF draws without saying which characters they are."""

    @cached_property
    def grids(self) -> list[list[int]]:
        """Each grid lists the positions of windows that touch as a table's cells do."""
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

    @cached_property
    def lines(self) -> tuple[list[Rule], list[Rule]]:
        """These are the level rules and the upright ones, each with its runs of rules added."""
        level, upright = ([r for r in self.rules if r.horizontal == way] for way in (True, False))
        return [*level, *_runs(level)], [*upright, *_runs(upright)]

    def windows_from(self, x0_pt: float, y0_pt: float, x1_pt: float) -> list[int]:
        """Return the positions of the windows that have this top side."""
        offsets_pt = np.abs(self._top_sides_pt - (x0_pt, y0_pt, x1_pt))
        positions: list[int] = np.flatnonzero((offsets_pt <= PLACE_SLACK_PT).all(axis=1)).tolist()
        return positions

    def windows_at(self, box_pt: Box) -> list[int]:
        positions = self.windows_from(*box_pt[:3])
        return [each for each in positions if is_same_place(self.windows[each].box_pt, box_pt)]

    @cached_property
    def _top_sides_pt(self) -> NDArray[np.float64]:
        return np.array([window.box_pt[:3] for window in self.windows]).reshape(-1, 3)


def _runs(rules: Sequence[Rule]) -> Iterator[Rule]:
    """Polaris Office sets borders of unlike widths a little apart, though they are on one edge."""
    runs: list[Rule] = []
    for rule in sorted(rules, key=lambda rule: rule.start_pt):
        for position, run in enumerate(runs):
            if abs(run.at_pt - rule.at_pt) <= SAME_LINE_PT and (
                abs(run.end_pt - rule.start_pt) <= MAX_GAP_PT
            ):
                runs[position] = run._replace(end_pt=max(run.end_pt, rule.end_pt))
                break
        else:
            runs.append(rule)
    single = set(rules)
    return (run for run in runs if run not in single)


def is_same_place(one: Box, other: Box) -> bool:
    return all(abs(a - b) <= PLACE_SLACK_PT for a, b in zip(one, other, strict=True))


def _corner(x_pt: float, y_pt: float) -> tuple[int, int]:
    """Neighbouring cells' corners are the very same numbers."""
    return round(x_pt * 20), round(y_pt * 20)


def read_sheets(pdf: Pdf, cache: PageCache | None = None) -> list[PrintedSheet]:
    read = cache.keep if cache else read_page
    return [_sheet(number, read(pdf[number])) for number in range(len(pdf))]


def _sheet(number: int, page: PdfPage) -> PrintedSheet:
    letters = letters_of("".join(glyph.char for glyph in page.glyphs))
    painted: dict[Box, list[str]] = defaultdict(list)
    for glyph, letter in zip(page.glyphs, letters, strict=True):
        painted[glyph.clip].append(letter)
    body = page.box_pt.grown(-PAGE_SLACK_PT)
    clips = [
        Window(clip, "".join(painted[clip]))
        for clip in dict.fromkeys(page.clips)
        if body.clipped(clip) != body and clip.width >= 0 and clip.height >= 0
    ]
    windows = tuple(_without_border_clips(clips))
    n_unnamed = sum(glyph.char == UNKNOWN_CHARACTER for glyph in page.glyphs)
    return PrintedSheet(number, page.box_pt, letters, windows, page.rules, _pens(page), n_unnamed)


def _without_border_clips(windows: Sequence[Window]) -> Iterator[Window]:
    for position, window in enumerate(windows):
        box = window.box_pt
        beside = (other.box_pt for other in windows[max(position - 1, 0) : position + 2])
        is_whole_points = all(abs(side - round(side)) < 0.01 for side in box)
        if window.letters or not is_whole_points or not any(_straddles(box, b) for b in beside):
            yield window


def _straddles(one: Box, other: Box) -> bool:
    shared = one.clipped(other)
    return shared not in (one, other) and min(shared.width, shared.height) >= MIN_BORDER_OVERLAP_PT


def _pens(page: PdfPage) -> Pens:
    rows = [(*glyph.origin, glyph.advance_pt, glyph.size_pt) for glyph in page.glyphs]
    x, y, advance, size = np.array(rows, np.float32).reshape(-1, 4).T
    x0, y0, x1, y1 = page.glyph_boxes_pt.astype(np.float32).T
    return Pens(x, x + advance, y, size, (x0 + x1) / 2, (y0 + y1) / 2)


# --- Comparing typed letters with printed ones


def count_shared(typed: str, printed: str) -> int:
    """Return the length of the longest subsequence that both have."""
    return len(typed) if typed == printed else Indel.similarity(typed, printed) // 2


def piece_length(remaining: str, printed: str) -> int:
    """Return how many of the `remaining` letters of a cell were used up to print `printed`."""
    if remaining.startswith(printed):
        return len(printed)
    # Of the letters printed, some may belong to text boxes in the cell.
    shared = count_shared(remaining[: len(printed) + PIECE_SLACK], printed)
    longest = min(len(printed) + PIECE_SLACK, len(remaining))
    lengths = range(max(shared - PIECE_SLACK, 0), longest + 1)
    return min(
        lengths, key=lambda n: (Indel.distance(remaining[:n], printed), abs(n - len(printed)))
    )
