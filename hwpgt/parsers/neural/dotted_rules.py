"""Dotted, dashed and faded rules."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.ink import Ink
from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.masks import above, closed, grown, opened, piece_boxes, sizes, transposed
from hwpgt.parsers.neural.rules import (
    AT,
    END,
    MAX_THICKNESS,
    START,
    Kind,
    Lengths,
    Rules,
    as_rules,
    stands_free,
)

_MAX_DOT_THICKNESS = 0.2
_MAX_DOT_GAP = 0.42
_PALE_SHARE = 0.72
"""Of the usual darkness of a letter. Blur makes dots paler than letters."""
_PALE_STRENGTH = 130
_MIN_DOTS = 6
_ENOUGH_EVIDENCE = 20
_TALLEST_LETTER = 1.6
_DASH_LENGTHS = (0.3, 0.9)
_LETTER_REACH = 0.4
_FAINT_SHARE = 0.4
"""Of the noise level, which averaging along a rule brings down."""
_HALO_PX = np.array([-9, -5, 9, 5])


@dataclass(frozen=True, slots=True)
class Remains:
    """The ink that is left without the solid rules, and its pieces."""

    mask: Gray
    strength: Gray
    boxes: NDArray[np.int32]
    is_pale: NDArray[np.bool_]
    noise: float

    @classmethod
    def of(cls, ink: Ink, solid: Gray) -> Remains:
        mask, strength = ink.mask & ~solid, ink.strength * (1 - grown(solid, 5, 5))
        boxes = piece_boxes(mask)
        peaks = np.array([strength[y0:y1, x0:x1].max() for x0, y0, x1, y1 in boxes.tolist()])
        dark = ink.strength[::2, ::2][ink.mask[::2, ::2].view(bool)]
        usual = np.percentile(dark, 90) if len(dark) else 0
        return cls(mask, strength, boxes, peaks < _PALE_SHARE * usual, ink.noise)

    def transposed(self) -> Remains:
        mask, strength = transposed(self.mask), transposed(self.strength)
        return Remains(mask, strength, self.boxes[:, [1, 0, 3, 2]], self.is_pale, self.noise)


def find_dotted(
    remains: Remains, crossing: Rules, lengths: Lengths, text_px: float
) -> tuple[Rules, Gray]:
    """The rules, and the band that they cover."""
    gap_px = _MAX_DOT_GAP * text_px
    dots = _dots(remains, lengths, text_px)
    shortest_px = 0.9 * lengths.shortest * text_px
    runs = opened(closed(dots, gap_px, 1), shortest_px, 1)
    boxes = piece_boxes(runs)
    widths, heights = sizes(boxes)
    # Opening spares what touches the image's edge, however short it is.
    boxes = boxes[(widths >= int(shortest_px)) & (heights < MAX_THICKNESS * text_px)]
    evidence = np.zeros(len(boxes))
    for index, box in enumerate(boxes.tolist()):
        x0, y0, x1, y1 = box
        length = (x1 - x0) / text_px
        n_dots = np.count_nonzero(np.diff(remains.mask[y0:y1, x0:x1].max(axis=0))) / 2 + 1
        passing = crossing[(crossing[:, START] < y0) & (y1 < crossing[:, END]), AT]
        is_inked = remains.mask[y0:y1, x0:x1].any()
        n_ends_met = sum(bool((np.abs(passing - tip) <= gap_px).any()) for tip in (x0, x1))
        # No one sign is enough: leaders, ellipses and the strokes of letters each show some.
        evidence[index] = (
            _ENOUGH_EVIDENCE * (length >= lengths.certain)
            + 15 * (length >= lengths.free)
            + (0, 4, 15)[n_ends_met]
            + 10 * (n_dots >= max(2 * length, _MIN_DOTS))
            + 10 * (is_inked and remains.strength[y0:y1, x0:x1].max() < _PALE_STRENGTH)
            + 6 * stands_free(remains.mask, box, round(0.12 * text_px))
        )
    rules = as_rules(boxes, Kind.DOTTED)
    # Crossings cut a dashed rule into stretches, and a short one has little to show for itself.
    is_in_line = np.abs(rules[:, AT, None] - rules[evidence >= _ENOUGH_EVIDENCE, AT]) <= 1
    is_rule = evidence + 14 * is_in_line.any(axis=1) >= _ENOUGH_EVIDENCE
    band = np.zeros_like(runs)
    for x0, y0, x1, y1 in boxes[is_rule].tolist():
        band[y0:y1, x0:x1] = 1
    return rules[is_rule], band


def _dots(remains: Remains, lengths: Lengths, text_px: float) -> Gray:
    """Thin pieces, and whatever away from letters is dark when averaged lengthwise."""
    boxes, (widths, heights) = remains.boxes, sizes(remains.boxes)
    # Blur thickens dots as it runs them together.
    is_dot = heights <= _MAX_DOT_THICKNESS * text_px + np.clip(widths / heights - 0.6, 0, 3)
    is_doubtful = (widths > lengths.longest_dash * text_px) & (widths < _TALLEST_LETTER * text_px)
    is_slim = heights <= _MAX_DOT_THICKNESS * text_px + 1
    is_dot &= ~is_doubtful | (remains.is_pale & is_slim)
    for index in np.flatnonzero(is_dot & is_doubtful):
        is_dot[index] = not _has_like_neighbour(remains, boxes[index].tolist(), text_px)
    is_dash = (
        is_slim & (widths > _DASH_LENGTHS[0] * text_px) & (widths < _DASH_LENGTHS[1] * text_px)
    )
    if (is_dash & is_doubtful).any():
        is_dot[is_dash] |= _are_in_a_row(boxes[is_dash], text_px)
    # Where two blurred rules cross, they make one large, pale piece.
    is_web = remains.is_pale & (np.maximum(widths, heights) > _TALLEST_LETTER * text_px)
    # Averaging would draw a colon or a figure 1 out into a rule.
    is_letter = ~is_web & (~remains.is_pale | (np.maximum(widths, heights) > 0.5 * text_px))

    averaged = np.asarray(cv2.blur(remains.strength, (round(0.6 * text_px) | 1, 1)), np.uint8)
    dots = above(averaged, _FAINT_SHARE * remains.noise)
    dots &= (averaged > grown(averaged, 1, 7) // 2).view(np.uint8)
    for x0, y0, x1, y1 in (boxes[is_letter] + _HALO_PX).clip(0).tolist():
        dots[y0:y1, x0:x1] = 0
    for x0, y0, x1, y1 in boxes[is_dot].tolist():
        dots[max(y0 - 1, 0) : y1 + 1, x0:x1] = 1
    return dots


def _are_in_a_row(dashes: NDArray[np.int32], text_px: float) -> NDArray[np.bool_]:
    """Dashes close on each other's heels are a rule, however like a ㅣ each one looks."""
    x0, y0, x1, y1 = dashes.T
    order = np.argsort(y0 + y1)
    is_in_row = np.zeros(len(dashes), bool)
    for level in np.split(order, np.flatnonzero(np.diff((y0 + y1)[order]) > 2) + 1):
        gaps = x0[level, None] - x1[level]
        follows = (gaps > 0) & (gaps <= _MAX_DOT_GAP * text_px)
        follows &= np.abs((y0 + y1)[level, None] - (y0 + y1)[level]) <= 2
        is_in_row[level] = follows.any(axis=0) | follows.any(axis=1)
    return is_in_row


def _has_like_neighbour(remains: Remains, box: list[int], text_px: float) -> bool:
    """The stroke of a pale letter has the rest of the letter beside it, just as pale."""
    x0, y0, x1, y1 = box
    reach_px = round(_LETTER_REACH * text_px)
    sides = slice(max(y0 - reach_px, 0), max(y0 - 2, 0)), slice(y1 + 2, y1 + reach_px)
    beside = max(remains.strength[side, x0:x1].max(initial=0) for side in sides)
    return bool(0.6 < beside / max(remains.strength[y0:y1, x0:x1].max(), 1) < 1.5)
