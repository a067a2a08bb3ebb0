"""The verdict on each table of a page: whether the scan shows what its labels say."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import cv2
import numpy as np

from hwpgt.scans.comparison import Comparison, compare
from hwpgt.scans.ink import Floats, Gray, Separator, above, blobs, mask_of, window
from hwpgt.table import Box, Word

Reason = Literal[
    "cut_off",
    "hidden",
    "too_degraded",
    "letters_differ",
    "added_ink",
    "rule_lost",
    "other_issue",
]

# Lengths are in the clean page's pixels.
_TYPICAL_EM_PX = 26
_TALL_EM, _DIGIT_EM = 0.9, 0.74
_MIN_CHECKED_SHARE = 0.5
_SIGNS = frozenset("-−–+△▲▽▼%")
_TABLE_RIM_PX = 6
_MARGIN_PX = 32
"""The rest of the page's white margin is left out, to save time."""
_MIN_PAPER, _WHITE = 200, 250
_OTHER_LETTER = 1.5
"""Outside the tables, a glyph is another if it gains and loses this much of what is allowed."""
_COVER_REACH_PX = 60


class Labels(NamedTuple):
    """What is said of a table, in the clean page's pixels."""

    box: Box
    words: Sequence[Word]
    pictures: Sequence[Box] = ()
    """These cells show more than text, and their lines are no part of the grid."""

    def moved(self, dx: float, dy: float) -> Labels:
        words = [replace(word, box=word.box.moved(dx, dy)) for word in self.words]
        return Labels(self.box.moved(dx, dy), words, [box.moved(dx, dy) for box in self.pictures])


class Fault(NamedTuple):
    reason: Reason
    box: Box
    """This is where on the clean page it is."""


class Verdict(NamedTuple):
    likeness: float
    """This is the correlation of the page's text with the scan."""
    doubted: float
    """This is the share of all the page's glyphs that differ or cannot be told."""
    faults: list[Fault | None]
    """There is an entry for each table, which is None if it is verified."""


def verify(clean: Gray, scan: Gray, unseen: Gray, tables: Sequence[Labels]) -> Verdict:
    """`scan` is in the clean page's pixels, and `unseen` masks those that were out of its frame."""
    x, y, width, height = cv2.boundingRect(~above(clean, _WHITE))
    used = Box.around([Box(x, y, x + width, y + height), *(table.box for table in tables)])
    rows, columns = window(used.grown(_MARGIN_PX))
    clean, scan, unseen = (image[rows, columns].copy() for image in (clean, scan, unseen))
    verdict = _verify(
        clean, scan, unseen, [table.moved(-columns.start, -rows.start) for table in tables]
    )
    faults = [
        Fault(fault.reason, fault.box.moved(columns.start, rows.start)) if fault else None
        for fault in verdict.faults
    ]
    return verdict._replace(faults=faults)


def _verify(clean: Gray, scan: Gray, unseen: Gray, tables: Sequence[Labels]) -> Verdict:
    separator = Separator(clean, [word.box for table in tables for word in table.words])
    page = separator.clean
    in_tables = mask_of([table.box.grown(_TABLE_RIM_PX) for table in tables], clean.shape)
    ems = np.asarray(above(page.ground, _MIN_PAPER) & ~in_tables & _TYPICAL_EM_PX)
    for table in tables:
        for word, em_px in zip(table.words, _ems_px(table.words), strict=True):
            ems[window(word.box.grown(1))] = em_px
    found = compare(page, separator.layers(scan), ems & ~unseen)
    if not found:
        return Verdict(0.0, 1.0, [Fault("too_degraded", table.box) for table in tables])
    other = _other_issue(found, in_tables)
    faults = [_fault(t, found, unseen) or _unchecked(t, page.ink, found) or other for t in tables]
    glyphs = found.glyphs
    doubted = (np.maximum(glyphs.extra, glyphs.missing) > 1) | ~glyphs.is_legible
    return Verdict(found.likeness, float(doubted.mean()), faults)


def _ems_px(words: Sequence[Word]) -> list[int]:
    """Estimate the size of each word's type. A word of signs alone gets the table's usual size."""

    def em_px(word: Word) -> float:
        is_tall = any(unicodedata.east_asian_width(c) == "W" or c in ",([/" for c in word.text)
        return word.box.height / (_TALL_EM if is_tall else _DIGIT_EM)

    sizes = [em_px(word) if any(map(str.isalnum, word.text)) else 0 for word in words]
    usual = np.median([*filter(None, sizes)] or [_TYPICAL_EM_PX])
    # A word of one or two flat letters, such as 으, has less height than its type.
    floors = (0.8 * usual if len(word.text) <= 2 else 1 for word in words)
    return [
        min(255, round(max(size or usual, low))) for size, low in zip(sizes, floors, strict=True)
    ]


def _fault(labels: Labels, found: Comparison, unseen: Gray) -> Fault | None:
    def masked(reason: Reason, mask: Gray) -> Fault | None:
        rows, columns = window(table)
        patches = blobs(mask[rows, columns]) if mask[rows, columns].any() else []
        largest = max(patches, key=lambda box: box.area, default=None)
        return Fault(reason, largest.moved(columns.start, rows.start)) if largest else None

    def worst(reason: Reason, scores: Floats) -> Fault | None:
        index = (scores * inside).argmax()
        is_fault = inside[index] and scores[index] > 1
        return Fault(reason, Box(*glyphs.boxes[index].tolist())) if is_fault else None

    table, glyphs = labels.box, found.glyphs
    pictures = mask_of([box.grown(-_TABLE_RIM_PX) for box in labels.pictures], unseen.shape)
    centres = (glyphs.boxes[:, :2] + glyphs.boxes[:, 2:]) / 2
    inside = ((centres >= table[:2]) & (centres <= table[2:])).all(axis=1)
    return (
        masked("cut_off", unseen)
        or masked("hidden", found.covered)
        or worst("too_degraded", 2.0 * ~glyphs.is_legible)
        or worst("letters_differ", np.maximum(glyphs.extra, glyphs.missing))
        or masked("added_ink", found.marks)
        or masked("rule_lost", found.lost_rules & ~pictures)
    )


def _unchecked(labels: Labels, ink: Gray, found: Comparison) -> Fault | None:
    """A word among lines, as on a hatched fill, or too pale to be found, has not been verified."""
    for word in labels.words:
        own = ink[place := window(word.box)]
        checked = own & found.checked[place]
        # A row of dashes or underscores is a line itself.
        matters = any(map(str.isalnum, word.text)) or word.text in _SIGNS
        if matters and checked.sum() <= _MIN_CHECKED_SHARE * own.sum():
            return Fault("too_degraded", word.box)
    return None


def _other_issue(found: Comparison, in_tables: Gray) -> Fault | None:
    """Other letters round the tables show another document. A note or a stamp only adds ink."""
    glyphs = found.glyphs
    changes = np.minimum(glyphs.extra, glyphs.missing) * glyphs.is_legible
    for index in np.flatnonzero(changes > _OTHER_LETTER):
        box = Box(*glyphs.boxes[index].tolist())
        is_covered = found.covered[window(box.grown(_COVER_REACH_PX))].any()
        if not (is_covered or in_tables[window(box)].any()):
            return Fault("other_issue", box)
    return None
