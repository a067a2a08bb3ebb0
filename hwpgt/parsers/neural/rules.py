"""Find solid rules, dotted rules and the edges of shading.

Each finder looks for horizontal ones, and is given the transposed image for the vertical ones.
Lengths are in text heights.
"""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.ink import Ink
from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.masks import above, closed, grown, opened, piece_boxes, sizes, transposed

Rules = NDArray[np.float32]
"""A row for each rule, with these columns:"""
AT, START, END, WEIGHT, KIND = range(5)


class TooIntricateError(ValueError):
    """The image would take too much time and memory, and is unlikely to be a table."""


class Kind(IntEnum):
    SOLID = 0
    DOTTED = 1
    SHADE = 2


@dataclass(frozen=True, slots=True)
class _Lengths:
    shortest: float
    free: float
    """Enough for a stroke that has no letter attached."""
    certain: float
    longest_dash: float


# The strokes of neighbouring letters join up sideways, but hardly ever up and down.
_HORIZONTAL = _Lengths(shortest=1.3, free=2.5, certain=9, longest_dash=99)
_VERTICAL = _Lengths(shortest=1.15, free=2.2, certain=4.5, longest_dash=0.5)
_MAX_THICKNESS = 0.6
_MAX_DOT_THICKNESS = 0.2
_MAX_DOT_GAP = 0.42
_MAX_BREAK = 1.3
_LETTER_REACH = 0.45
_HALO_PX = np.array([-9, -5, 9, 5])
_FAINT_SHARE = 0.4
_MAX_CLUTTER = 0.1
_OVERSHOOT_PX = 4
_SHORTFALL_PX = 1.1
_MAX_STROKES = 8_000
_MIN_SHADE_STEP = 5


@dataclass(frozen=True, slots=True)
class Ruling:
    horizontal: Rules
    vertical: Rules
    text_mask: Gray
    """The ink that is no rule."""


@dataclass(frozen=True, slots=True)
class _Strokes:
    mask: Gray
    boxes: NDArray[np.int32]
    rules: Rules
    is_clean: NDArray[np.bool_]

    def painted(self, chosen: NDArray[np.bool_]) -> Gray:
        mask = np.zeros_like(self.mask)
        for x0, y0, x1, y1 in self.boxes[chosen].tolist():
            mask[y0:y1, x0:x1] = self.mask[y0:y1, x0:x1]
        return mask


def find_rules(ink: Ink, text_px: float) -> Ruling:
    across = _strokes(ink.mask, ink.strength, _HORIZONTAL, text_px)
    down = _strokes(transposed(ink.mask), transposed(ink.strength), _VERTICAL, text_px)
    none = across.rules[:0]
    is_across = _tell_from_letters(across, _HORIZONTAL, none, text_px)
    is_down = _tell_from_letters(down, _VERTICAL, across.rules[is_across], text_px)

    solid = grown(across.painted(is_across) | transposed(down.painted(is_down)), 3, 3)
    rest, near_solid = ink.mask & ~solid, grown(solid, 7, 7)
    boxes = piece_boxes(rest)
    strength = ink.strength * (1 - near_solid)
    faint = _faint(strength, ink.noise, text_px)
    dotted_across, band_across = _dotted(
        rest, boxes, faint, down.rules[is_down], _HORIZONTAL, text_px
    )
    faint = _faint(transposed(strength), ink.noise, text_px)
    swapped = boxes[:, [1, 0, 3, 2]]
    dotted_down, band_down = _dotted(
        transposed(rest),
        swapped,
        faint,
        np.vstack([across.rules[is_across], dotted_across]),
        _VERTICAL,
        text_px,
    )
    step = _MIN_SHADE_STEP + ink.noise / 8
    soft_across = np.vstack([dotted_across, _shade_edges(ink.paper, step, text_px)])
    soft_down = np.vstack([dotted_down, _shade_edges(transposed(ink.paper), step, text_px)])

    # Short strokes are judged again, now that all that they could end on is known.
    crossing = np.vstack([down.rules[is_down], soft_down])
    is_across = _tell_from_letters(across, _HORIZONTAL, crossing, text_px)
    horizontal = np.vstack([across.rules[is_across], soft_across])
    is_down = _tell_from_letters(down, _VERTICAL, horizontal, text_px)
    vertical = np.vstack([down.rules[is_down], soft_down])
    drawn_across = grown(across.painted(is_across), 3, 3) | band_across
    drawn_down = transposed(grown(down.painted(is_down), 3, 3) | band_down)
    text = _without_crumbs(
        ink.mask & ~(drawn_across | drawn_down), drawn_across, drawn_down, text_px
    )
    return Ruling(horizontal, vertical, text)


def _strokes(mask: Gray, strength: Gray, lengths: _Lengths, text_px: float) -> _Strokes:
    long = opened(mask, lengths.shortest * text_px, 1)
    boxes = piece_boxes(long)
    if len(boxes) > _MAX_STROKES:
        raise TooIntricateError(f"it has over {_MAX_STROKES:,} straight strokes")
    is_thin = [
        np.count_nonzero(long[y0:y1, x0:x1]) < _MAX_THICKNESS * text_px * (x1 - x0)
        for x0, y0, x1, y1 in boxes.tolist()
    ]
    boxes = boxes[np.array(is_thin, bool)]
    rules = _as_rules(boxes, Kind.SOLID)
    is_clean = np.zeros(len(rules), bool)
    for index, (x0, y0, x1, y1) in enumerate(boxes.tolist()):
        rules[index, WEIGHT] = strength[y0:y1, x0:x1].sum() / 255 / (x1 - x0)
        is_clean[index] = _clutter(mask, x0 + 4, y0, x1 - 4, y1, 2) <= _MAX_CLUTTER
    return _Strokes(long, boxes, rules, is_clean)


def _clutter(mask: Gray, x0: int, y0: int, x1: int, y1: int, reach_px: int) -> float:
    """The share of a stroke's length that has other ink just above or below it."""
    over = mask[max(y0 - 1 - reach_px, 0) : max(y0 - 1, 0), x0:x1].any(axis=0)
    under = mask[y1 + 1 : y1 + 1 + reach_px, x0:x1].any(axis=0)
    return int(np.count_nonzero(over | under)) / max(x1 - x0, 1)


def _tell_from_letters(
    strokes: _Strokes, lengths: _Lengths, crossing: Rules, text_px: float
) -> NDArray[np.bool_]:
    """A stroke is a rule if it is long, or stands free, or runs from one rule to another."""
    at, start, end = (strokes.rules[:, column, None] for column in (AT, START, END))
    passes = (at >= crossing[:, START] - _OVERSHOOT_PX) & (at <= crossing[:, END] + _OVERSHOOT_PX)
    overshoot_px = _OVERSHOOT_PX + crossing[:, WEIGHT]
    ends_met = sum(
        (passes & (beyond >= -_SHORTFALL_PX) & (beyond <= overshoot_px)).any(axis=1).astype(int)
        for beyond in (crossing[:, AT] - start, end - crossing[:, AT])
    )
    length = (end - start)[:, 0] / text_px
    is_free = strokes.is_clean & (length >= lengths.free * np.where(ends_met, 0.7, 1))
    return np.asarray((length >= lengths.certain) | is_free | (ends_met == 2))


def _dotted(
    rest: Gray,
    boxes: NDArray[np.int32],
    faint: Gray,
    crossing: Rules,
    lengths: _Lengths,
    text_px: float,
) -> tuple[Rules, Gray]:
    """Dotted, dashed and faded rules, and the band that they cover.

    `rest` is the ink without solid rules, `boxes` are its pieces, and `faint` marks what is dark
    when averaged lengthwise.
    """
    is_dot = _are_dots(rest, boxes, lengths, text_px)
    dots, band = faint.copy(), np.zeros_like(rest)
    for x0, y0, x1, y1 in (boxes[~is_dot] + _HALO_PX).clip(0).tolist():
        dots[y0:y1, x0:x1] = 0
    for x0, y0, x1, y1 in boxes[is_dot].tolist():
        dots[max(y0 - 1, 0) : y1 + 1, x0:x1] = 1
    runs = opened(closed(dots, _MAX_DOT_GAP * text_px, 1), lengths.shortest * text_px * 0.9, 1)
    found = []
    for x0, y0, x1, y1 in piece_boxes(runs).tolist():
        length = (x1 - x0) / text_px
        n_dots = np.count_nonzero(np.diff(rest[y0:y1, x0:x1].max(axis=0))) / 2 + 1
        is_dense = n_dots >= max(2 * length, 4)
        is_free = _clutter(rest, x0 + 4, y0, x1 - 4, y1, round(0.15 * text_px)) <= _MAX_CLUTTER
        n_signs = is_dense + is_free + (length >= lengths.free)
        n_signs += _spans(crossing, (y0 + y1) / 2, x0, x1, _MAX_DOT_GAP * text_px)
        if y1 - y0 < _MAX_THICKNESS * text_px and (n_signs >= 2 or length >= lengths.certain):
            found.append((x0, y0, x1, y1))
            band[y0:y1, x0:x1] = 1
    return _as_rules(np.array(found, np.int32).reshape(-1, 4), Kind.DOTTED), band


def _spans(crossing: Rules, at: float, start: float, end: float, reach_px: float) -> bool:
    passing = crossing[(crossing[:, START] < at) & (at < crossing[:, END]), AT]
    return all((np.abs(passing - tip) <= reach_px).any() for tip in (start, end))


def _are_dots(
    rest: Gray, boxes: NDArray[np.int32], lengths: _Lengths, text_px: float
) -> NDArray[np.bool_]:
    widths, heights = sizes(boxes)
    # Blur thickens dots as it runs them together.
    is_dot = heights <= _MAX_DOT_THICKNESS * text_px + np.clip(widths / heights - 0.6, 0, 3)
    # A long dash might be the stroke of a letter, unless it stands alone.
    for index in np.flatnonzero(is_dot & (widths > lengths.longest_dash * text_px)):
        x0, y0, x1, y1 = boxes[index].tolist()
        is_dot[index] = not _clutter(rest, x0, y0, x1, y1, round(_LETTER_REACH * text_px))
    return is_dot


def _faint(strength: Gray, noise: float, text_px: float) -> Gray:
    averaged = np.asarray(cv2.blur(strength, (round(0.6 * text_px) | 1, 1)), np.uint8)
    return above(averaged, _FAINT_SHARE * noise)


def _without_crumbs(mask: Gray, across: Gray, down: Gray, text_px: float) -> Gray:
    """Take out the bits of a broken rule that lie in its gaps, and the dots where rules cross."""
    bridged = closed(across, _MAX_BREAK * text_px, 1) | closed(down, 1, _MAX_BREAK * text_px)
    bridged = grown(bridged, 5, 5)
    for x0, y0, x1, y1 in piece_boxes(mask).tolist() if (mask & bridged).any() else ():
        if not (mask[y0:y1, x0:x1] > bridged[y0:y1, x0:x1]).any():
            mask[y0:y1, x0:x1] = 0
    return mask


def _shade_edges(paper: Gray, min_step: float, text_px: float) -> Rules:
    steps = np.zeros_like(paper)
    if len(paper) > 2:
        steps[1:-1] = cv2.absdiff(paper[2:], paper[:-2])
    edges = opened(above(steps, min_step), 1.3 * text_px, 1)
    boxes = piece_boxes(edges)
    return _as_rules(boxes[boxes[:, 3] - boxes[:, 1] < _MAX_THICKNESS * text_px], Kind.SHADE)


def _as_rules(boxes: NDArray[np.int32], kind: Kind) -> Rules:
    rules = np.zeros((len(boxes), 5), np.float32)
    rules[:, AT] = (boxes[:, 1] + boxes[:, 3]) / 2
    rules[:, START], rules[:, END], rules[:, KIND] = boxes[:, 0], boxes[:, 2], kind
    return rules
