"""An image reduced to what its structure depends on: rules, and the boxes of words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.ink import separate_ink
from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.margins import is_stray, rules_between, within_rims
from hwpgt.parsers.neural.masks import closed, grown, piece_boxes
from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind, Rules
from hwpgt.parsers.neural.ruling import find_ruling
from hwpgt.parsers.neural.straighten import USUAL_TEXT_PX, Upright, straighten

Boxes = NDArray[np.float32]

# In text heights.
_WORD_GAP = 0.36
_JAMO_GAP = 0.1
_SPECK_WEIGHT = 0.18
_LONE_SPECK_SIDE = 0.2


@dataclass(frozen=True, slots=True)
class Marks:
    words: Boxes
    horizontal: Rules
    vertical: Rules
    text_px: float

    def transposed(self) -> Marks:
        return Marks(self.words[:, [1, 0, 3, 2]], self.vertical, self.horizontal, self.text_px)

    def row_extent(self) -> tuple[float, float] | None:
        """From the highest mark to the lowest."""
        ys = np.concatenate(
            [
                self.words[:, 1] - 1,
                self.words[:, 3] + 1,
                self.horizontal[:, AT],
                self.vertical[:, START] + 1,
                self.vertical[:, END] - 1,
            ]
        )
        return (float(ys.min()), float(ys.max())) if len(ys) else None


@dataclass(frozen=True, slots=True)
class Sheet:
    """Everything is in the pixels of `upright`."""

    upright: Upright
    marks: Marks
    strength: Gray
    text_mask: Gray
    """The ink without rules and specks."""
    doubtful_mask: Gray


def survey(gray: Gray) -> Sheet:
    upright = straighten(gray)
    text_px = upright.text_px
    ink = separate_ink(upright.gray, text_px)
    ruling = find_ruling(ink, text_px)

    mask = ruling.text_mask
    joined = closed(grown(mask, 1, _JAMO_GAP * text_px), _WORD_GAP * text_px, 1)
    _cut_along(joined, ruling.horizontal)
    _cut_along(joined.T, ruling.vertical)
    boxes = piece_boxes(joined)
    words = (boxes + np.array([0, 1, 0, -1])).astype(np.float32)
    is_word = np.array([_is_legible(box, ink.strength, mask, text_px) for box in boxes], bool)
    inside = within_rims(ruling.horizontal, ruling.vertical, upright)
    is_word &= ~is_stray(words, inside, upright)
    for x0, y0, x1, y1 in boxes[~is_word].tolist():
        mask[y0:y1, x0:x1] = 0
    xs, ys = (inside.x0, inside.x1), (inside.y0, inside.y1)
    rules = rules_between(ruling.horizontal, ys, xs), rules_between(ruling.vertical, xs, ys)
    marks = Marks(words[is_word], *rules, text_px)
    return Sheet(upright, marks, ink.strength, mask, ruling.doubtful_mask)


def _cut_along(mask: Gray, rules: Rules) -> None:
    for at, start, end in rules[rules[:, KIND] != Kind.SHADE][:, [AT, START, END]].astype(int):
        mask[at, start:end] = 0


def _is_legible(box: NDArray[np.int32], strength: Gray, mask: Gray, text_px: float) -> bool:
    x0, y0, x1, y1 = box.tolist()
    if max(x1 - x0, y1 - y0 - 2) > 2 * _LONE_SPECK_SIDE * text_px:
        return True
    weight = float((strength[y0:y1, x0:x1] * mask[y0:y1, x0:x1]).sum()) / 255
    return weight > _SPECK_WEIGHT * min(text_px, USUAL_TEXT_PX)
