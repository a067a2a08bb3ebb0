"""Find the rules of an image, and the ink that is left without them.

1. Find solid rules among the long straight strokes.
2. Find dotted, dashed and faded rules in the rest of the ink.
3. Find the edges of shading, which part cells as rules do.
4. Erase the rules, which leaves the text.

`find_ruling` runs them all. Steps 1 to 3 look for horizontal rules, and are given the transposed
image for the vertical ones.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.errors import TooIntricateError
from hwpgt.parsers.neural.ink import Ink
from hwpgt.parsers.neural.masks import (
    Gray,
    above,
    closed,
    counts_in,
    grown,
    level_at,
    long_runs,
    piece_boxes,
    sizes,
    transposed,
)


@dataclass(frozen=True, slots=True)
class _Lengths:
    """How long a stroke must be to count as a rule, in one direction."""

    shortest_th: float
    """A shorter stroke is never a rule."""
    free_th: float
    """This is long enough if no letter is attached to the stroke."""
    certain_th: float
    """This is long enough whatever is attached."""
    longest_dash_th: float
    """A longer dash might be the stroke of a letter."""


# Any rule. The strokes of neighbouring letters join up sideways, but hardly ever up and down.
_HORIZONTAL = _Lengths(shortest_th=1.3, free_th=2.5, certain_th=9, longest_dash_th=np.inf)
_VERTICAL = _Lengths(shortest_th=1.15, free_th=2.2, certain_th=4.5, longest_dash_th=0.5)
_MAX_THICKNESS_TH = 0.6
# A stroke stands free if other ink lies along at most this share of it, leaving out its ragged
# edges and its tips, where it meets other rules.
_MAX_CLUTTER_SHARE = 0.1
_RAGGED_PX = 2
_TIP_PX = 4

# Solid rules.
_MAX_STROKES = 8_000
# A rule runs right up to the one that it ends on. A letter in a tight row stops just short.
_SHORTFALL_PX = 1.1
_OVERSHOOT_PX = 4
# A free stroke that ends on a rule needs only this share of the usual length.
_SHARE_IF_ANCHORED = 0.7
# A free stroke is nowhere lighter than this share of its mean.
_MIN_EVENNESS = 0.6

# Dotted rules.
_MAX_DOT_THICKNESS_TH = 0.2
_MAX_DOT_GAP_TH = 0.42
_DASH_LENGTHS_TH = (0.3, 0.9)
_MIN_DOTS = 6
_ENOUGH_EVIDENCE = 20
# Blur makes dots paler than letters: below this share of a usual letter, or below this level.
_PALE_SHARE = 0.72
_PALE_LEVEL = 130
# Averaging along a rule lowers the noise, so ink need reach only this share of the noise level.
_FAINT_SHARE = 0.4
_TALLEST_LETTER_TH = 1.6
_LETTER_REACH_TH = 0.4
# No faint rule is looked for in the box of a letter, grown by this.
_HALO_PX = np.array([-9, -5, 9, 5])

# Shading edges.
_MIN_SHADE_STEP_LEVEL = 5

# Erasing. Crumbs are erased from the breaks in a rule that are up to this long.
_MAX_BREAK_TH = 1.3

TOUCH_PX = 3
"""A rule touches another if it stops within this distance of it."""

Rules = NDArray[np.float32]
"""Each row is a rule: its position, its two ends, its ink per pixel of length, and its `Kind`."""
AT, START, END, WEIGHT, KIND = range(5)
ALONE = -1
"""This stands for the component of a rule that touches no other."""


class Kind(IntEnum):
    SOLID = 0
    DOTTED = 1
    SHADE = 2


# 1. Solid rules


@dataclass(frozen=True, slots=True)
class _Strokes:
    """The long, thin, straight pieces of ink in one direction. Some are parts of letters."""

    mask: Gray
    boxes: NDArray[np.int32]
    rules: Rules
    is_free: NDArray[np.bool_]
    lengths: _Lengths
    text_px: float

    @classmethod
    def find(cls, mask: Gray, strength: Gray, lengths: _Lengths, text_px: float) -> _Strokes:
        long = long_runs(mask, lengths.shortest_th * text_px)
        boxes = piece_boxes(long)
        if len(boxes) > _MAX_STROKES:
            raise TooIntricateError(f"it has over {_MAX_STROKES:,} straight strokes")
        is_thin = [
            np.count_nonzero(long[y0:y1, x0:x1]) < _MAX_THICKNESS_TH * text_px * (x1 - x0)
            for x0, y0, x1, y1 in boxes.tolist()
        ]
        boxes = boxes[np.array(is_thin, bool)]
        rules = _as_rules(boxes, Kind.SOLID)
        rules[:, WEIGHT] = [
            strength[y0:y1, x0:x1].sum() / 255 / (x1 - x0) for x0, y0, x1, y1 in boxes.tolist()
        ]
        is_free = np.array(
            [
                x1 - x0 >= _SHARE_IF_ANCHORED * lengths.free_th * text_px
                and _stands_free(mask, [x0, y0, x1, y1], 2)
                and _is_even(strength[y0:y1, x0 + _TIP_PX : x1 - _TIP_PX])
                for x0, y0, x1, y1 in boxes.tolist()
            ],
            bool,
        )
        return cls(long, boxes, rules, is_free, lengths, text_px)

    def are_rules(self, crossing: Rules) -> NDArray[np.bool_]:
        """A stroke is a rule if it is long, or stands free, or runs from one rule to another."""
        at, start, end = (self.rules[:, column, None] for column in (AT, START, END))
        passes = (at >= crossing[:, START] - _OVERSHOOT_PX) & (
            at <= crossing[:, END] + _OVERSHOOT_PX
        )
        overshoot_px = _OVERSHOOT_PX + crossing[:, WEIGHT]
        n_ends_met = sum(
            (passes & (beyond >= -_SHORTFALL_PX) & (beyond <= overshoot_px)).any(axis=1).astype(int)
            for beyond in (crossing[:, AT] - start, end - crossing[:, AT])
        )
        length = (end - start)[:, 0] / self.text_px
        enough = self.lengths.free_th * np.where(n_ends_met, _SHARE_IF_ANCHORED, 1)
        is_long = (length >= self.lengths.certain_th) | (self.is_free & (length >= enough))
        return np.asarray(is_long | (n_ends_met == 2))

    def paint(self, chosen: NDArray[np.bool_], mask: Gray) -> None:
        """Add the chosen strokes to a mask, grown by a pixel."""
        for x0, y0, x1, y1 in self.boxes[chosen].tolist():
            near = np.s_[max(y0 - 1, 0) : y1 + 1, max(x0 - 1, 0) : x1 + 1]
            mask[near] |= grown(self.mask[near], 3, 3)


def _as_rules(boxes: NDArray[np.int32], kind: Kind) -> Rules:
    rules = np.zeros((len(boxes), 5), np.float32)
    rules[:, AT] = (boxes[:, 1] + boxes[:, 3]) / 2
    rules[:, START], rules[:, END], rules[:, KIND] = boxes[:, 0], boxes[:, 2], kind
    return rules


def _is_even(stroke: Gray) -> bool:
    """The strokes of neighbouring letters, as in 소프트, are thin or pale where they join."""
    weights = stroke.sum(axis=0)
    return bool(weights.min() >= _MIN_EVENNESS * weights.mean())


def _stands_free(mask: Gray, box: list[int], reach_px: int) -> bool:
    """Tell whether a stroke has little other ink just above or below its ragged edges."""
    x0, y0, x1, y1 = box
    along = slice(x0 + _TIP_PX, x1 - _TIP_PX)
    top, bottom = max(y0 - _RAGGED_PX, 0), y1 + _RAGGED_PX
    over = mask[max(top - reach_px, 0) : top, along].any(axis=0)
    under = mask[bottom : bottom + reach_px, along].any(axis=0)
    return bool(np.count_nonzero(over | under) <= _MAX_CLUTTER_SHARE * np.size(over))


# 2. Dotted rules


@dataclass(frozen=True, slots=True)
class _Residue:
    """The ink that is left without the solid rules, and its pieces."""

    mask: Gray
    strength: Gray
    boxes: NDArray[np.int32]
    is_pale: NDArray[np.bool_]
    noise: float

    @classmethod
    def of(cls, ink: Ink, solid: Gray) -> _Residue:
        mask, strength = ink.mask & ~solid, ink.strength * (1 - grown(solid, 5, 5))
        boxes = piece_boxes(mask)
        usual = level_at(ink.strength[::3], 0.9, ink.mask[::3])
        is_dark = (strength >= np.ceil(_PALE_SHARE * usual).astype(np.uint8)).view(np.uint8)
        return cls(mask, strength, boxes, counts_in(is_dark, boxes) == 0, ink.noise)

    def transposed(self) -> _Residue:
        mask, strength = transposed(self.mask), transposed(self.strength)
        return _Residue(mask, strength, self.boxes[:, [1, 0, 3, 2]], self.is_pale, self.noise)


def _find_dotted(
    residue: _Residue, crossing: Rules, lengths: _Lengths, text_px: float, bands: Gray
) -> Rules:
    """Return the dotted, dashed and faded rules, and add what they cover to the mask `bands`."""
    gap_px = _MAX_DOT_GAP_TH * text_px
    dots = _dots(residue, lengths, text_px)
    shortest_px = 0.9 * lengths.shortest_th * text_px
    boxes = piece_boxes(long_runs(dots, shortest_px, gap_px))
    widths, heights = sizes(boxes)
    # Opening spares what touches the image's edge, however short it is.
    boxes = boxes[(widths >= int(shortest_px)) & (heights < _MAX_THICKNESS_TH * text_px)]
    evidence = np.zeros(len(boxes))
    for index, box in enumerate(boxes.tolist()):
        x0, y0, x1, y1 = box
        length = (x1 - x0) / text_px
        n_dots = np.count_nonzero(np.diff(residue.mask[y0:y1, x0:x1].max(axis=0))) / 2 + 1
        passing = crossing[(crossing[:, START] < y0) & (y1 < crossing[:, END]), AT]
        is_inked = residue.mask[y0:y1, x0:x1].any()
        n_ends_met = sum(bool((np.abs(passing - tip) <= gap_px).any()) for tip in (x0, x1))
        # No one sign is enough: leaders, ellipses and the strokes of letters each show some.
        evidence[index] = (
            _ENOUGH_EVIDENCE * (length >= lengths.certain_th)
            + 15 * (length >= lengths.free_th)
            + (0, 4, 15)[n_ends_met]
            + 10 * (n_dots >= max(2 * length, _MIN_DOTS))
            + 10 * (is_inked and residue.strength[y0:y1, x0:x1].max() < _PALE_LEVEL)
            + 6 * _stands_free(residue.mask, box, round(0.12 * text_px))
        )
    rules = _as_rules(boxes, Kind.DOTTED)
    # Crossings cut a dashed rule into stretches, and a short one has little to show for itself.
    is_in_line = np.abs(rules[:, AT, None] - rules[evidence >= _ENOUGH_EVIDENCE, AT]) <= 1
    is_rule = evidence + 14 * is_in_line.any(axis=1) >= _ENOUGH_EVIDENCE
    for x0, y0, x1, y1 in boxes[is_rule].tolist():
        bands[y0:y1, x0:x1] = 1
    return np.asarray(rules[is_rule])


def _dots(residue: _Residue, lengths: _Lengths, text_px: float) -> Gray:
    """Mask the thin pieces, and whatever away from letters is dark when averaged lengthwise."""
    boxes, (widths, heights) = residue.boxes, sizes(residue.boxes)
    # Blur thickens dots as it runs them together.
    is_dot = heights <= _MAX_DOT_THICKNESS_TH * text_px + np.clip(widths / heights - 0.6, 0, 3)
    is_doubtful = (widths > lengths.longest_dash_th * text_px) & (
        widths < _TALLEST_LETTER_TH * text_px
    )
    is_slim = heights <= _MAX_DOT_THICKNESS_TH * text_px + 1
    is_dot &= ~is_doubtful | (residue.is_pale & is_slim)
    for index in np.flatnonzero(is_dot & is_doubtful):
        is_dot[index] = not _has_like_neighbour(residue, boxes[index].tolist(), text_px)
    is_dash = (
        is_slim
        & (widths > _DASH_LENGTHS_TH[0] * text_px)
        & (widths < _DASH_LENGTHS_TH[1] * text_px)
    )
    if (is_dash & is_doubtful).any():
        is_dot[is_dash] |= _are_in_a_row(boxes[is_dash], text_px)
    # Where two blurred rules cross, they make one large, pale piece.
    is_web = residue.is_pale & (np.maximum(widths, heights) > _TALLEST_LETTER_TH * text_px)
    # Averaging would draw a colon or a figure 1 out into a rule.
    is_letter = ~is_web & (~residue.is_pale | (np.maximum(widths, heights) > 0.5 * text_px))

    is_clear = np.ones_like(residue.mask)
    for x0, y0, x1, y1 in (boxes[is_letter] + _HALO_PX).clip(0).tolist():
        is_clear[y0:y1, x0:x1] = 0
    dots = _faint_lines(residue, is_clear, text_px)
    for x0, y0, x1, y1 in boxes[is_dot].tolist():
        dots[max(y0 - 1, 0) : y1 + 1, x0:x1] = 1
    return dots


def _faint_lines(residue: _Residue, is_clear: Gray, text_px: float) -> Gray:
    """Mask what is dark when averaged lengthwise. Few rows of a clean image have any ink."""
    level = _FAINT_SHARE * residue.noise
    is_inked = above((residue.strength * is_clear).max(axis=1, keepdims=True), level)
    faint = np.zeros_like(is_clear)
    if len(rows := np.flatnonzero(grown(is_inked, 1, 7))):
        length_px = round(0.6 * text_px) | 1
        averaged = np.asarray(cv2.blur(residue.strength[rows], (length_px, 1)), np.uint8)
        is_ridge = (averaged > grown(averaged, 1, 7) >> 1).view(np.uint8)
        faint[rows] = above(averaged, level) & is_ridge & is_clear[rows] * is_inked[rows]
    return faint


def _are_in_a_row(dashes: NDArray[np.int32], text_px: float) -> NDArray[np.bool_]:
    """Dashes that follow each other closely are a rule, however like a ㅣ each one looks."""
    x0, y0, x1, y1 = dashes.T
    order = np.argsort(y0 + y1)
    is_in_row = np.zeros(len(dashes), bool)
    for level in np.split(order, np.flatnonzero(np.diff((y0 + y1)[order]) > 2) + 1):
        gaps = x0[level, None] - x1[level]
        follows = (gaps > 0) & (gaps <= _MAX_DOT_GAP_TH * text_px)
        follows &= np.abs((y0 + y1)[level, None] - (y0 + y1)[level]) <= 2
        is_in_row[level] = follows.any(axis=0) | follows.any(axis=1)
    return is_in_row


def _has_like_neighbour(residue: _Residue, box: list[int], text_px: float) -> bool:
    """The stroke of a pale letter has the rest of the letter beside it, just as pale."""
    x0, y0, x1, y1 = box
    reach_px = round(_LETTER_REACH_TH * text_px)
    sides = slice(max(y0 - reach_px, 0), max(y0 - 2, 0)), slice(y1 + 2, y1 + reach_px)
    beside = max(residue.strength[side, x0:x1].max(initial=0) for side in sides)
    return bool(0.6 < beside / max(residue.strength[y0:y1, x0:x1].max(), 1) < 1.5)


# 3. Shading edges


def _shade_edges(paper: Gray, noise: float, text_px: float) -> Rules:
    """Find the straight edges at which the paper changes its tone."""
    least, darkest = _MIN_SHADE_STEP_LEVEL + noise / 8, paper.min()
    if len(paper) <= 2 or paper.max() - darkest <= least:
        return np.zeros((0, 5), np.float32)
    edges = np.zeros_like(paper)
    edges[1:-1] = above(np.asarray(cv2.absdiff(paper[2:], paper[:-2]), np.uint8), least)
    if not darkest:
        edges[1:-1] &= above(np.minimum(paper[2:], paper[:-2]), 0)
    boxes = piece_boxes(long_runs(edges, _HORIZONTAL.shortest_th * text_px))
    return _as_rules(boxes[sizes(boxes)[1] < _MAX_THICKNESS_TH * text_px], Kind.SHADE)


# 4. Erasing


def _erased(mask: Gray, across: Gray, down: Gray, text_px: float) -> Gray:
    """Return the mask without the rules, or the crumbs along their edges and in their breaks."""
    mask = mask & ~(across | down)
    near = np.zeros_like(mask)
    for drawn, closed_up in ((across, near), (down.T, near.T)):
        if len(rows := np.flatnonzero(drawn.max(axis=1))):
            closed_up[rows] |= closed(drawn[rows], _MAX_BREAK_TH * text_px, 1)
    near = grown(near, 5, 5)
    if cv2.countNonZero(mask & near):
        # A piece that goes on beyond the rule's edge shows that within a pixel.
        for x0, y0, x1, y1 in piece_boxes(mask & grown(near, 3, 3)).tolist():
            if not (mask[y0:y1, x0:x1] > near[y0:y1, x0:x1]).any():
                mask[y0:y1, x0:x1] = 0
    return mask


# The steps together


@dataclass(frozen=True, slots=True)
class Ruling:
    """The rules of an image, and the ink that is left without them."""

    horizontal: Rules
    vertical: Rules
    text_mask: Gray
    doubtful_mask: Gray
    """The short upright rules. Any that end up inside a cell were parts of letters after all."""


def find_ruling(ink: Ink, text_px: float) -> Ruling:
    """Run the steps in both directions. The rules of each are evidence for the other's."""
    across = _Strokes.find(ink.mask, ink.strength, _HORIZONTAL, text_px)
    down = _Strokes.find(transposed(ink.mask), transposed(ink.strength), _VERTICAL, text_px)
    is_across = across.are_rules(crossing=down.rules[:0])
    is_down = down.are_rules(across.rules[is_across])

    solid, drawn_across, drawn_down, doubtful = (np.zeros_like(ink.mask) for _ in range(4))
    across.paint(is_across, solid)
    down.paint(is_down, solid.T)
    residue = _Residue.of(ink, solid)
    dotted_across = _find_dotted(residue, down.rules[is_down], _HORIZONTAL, text_px, drawn_across)
    crossing = np.vstack([across.rules[is_across], dotted_across])
    # Averaged up and down, a dotted rule would reach out to the decimal points above it.
    if len(dotted_across):
        residue = replace(residue, strength=residue.strength * (1 - grown(drawn_across, 1, 3)))
    dotted_down = _find_dotted(residue.transposed(), crossing, _VERTICAL, text_px, drawn_down.T)
    soft_across = np.vstack([dotted_across, _shade_edges(ink.paper, ink.noise, text_px)])
    soft_down = np.vstack([dotted_down, _shade_edges(transposed(ink.paper), ink.noise, text_px)])

    # Short strokes are tested again, now that all that they could end on is known.
    is_across = across.are_rules(np.vstack([down.rules[is_down], soft_down]))
    horizontal = np.vstack([across.rules[is_across], soft_across])
    is_down = down.are_rules(horizontal)
    vertical = np.vstack([down.rules[is_down], soft_down])

    across.paint(is_across, drawn_across)
    down.paint(is_down, drawn_down.T)
    if (is_doubtful := is_down & (sizes(down.boxes)[0] < _VERTICAL.free_th * text_px)).any():
        down.paint(is_doubtful, doubtful.T)
        doubtful &= ink.mask & ~drawn_across
    text = _erased(ink.mask, drawn_across, drawn_down, text_px)
    return Ruling(horizontal, vertical, text, doubtful)


# Groups of rules that touch, by which later steps tell nested tables


def rule_components(across: Rules, down: Rules) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the groups of rules that touch, and return the number of each rule.

    A shading edge, or a rule that meets no other, gets ALONE.
    """
    touches = _reaches(across, down) & _reaches(down, across).T
    touches &= (across[:, KIND, None] != Kind.SHADE) & (down[:, KIND] != Kind.SHADE)
    numbers = np.where(touches.any(axis=1), np.arange(len(across)), ALONE)
    while True:
        crossing = np.where(touches, numbers[:, None], ALONE).max(axis=0, initial=ALONE)
        spread = np.where(touches, crossing, ALONE).max(axis=1, initial=ALONE)
        if (spread == numbers).all():
            return numbers, crossing
        numbers = spread


def _reaches(rules: Rules, crossing: Rules) -> NDArray[np.bool_]:
    start, end = rules[:, START, None] - TOUCH_PX, rules[:, END, None] + TOUCH_PX
    return np.asarray((start <= crossing[:, AT]) & (crossing[:, AT] <= end))


def are_enclosed(across: Rules, down: Rules) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Tell for each rule whether its component lies within another, as a nested table does."""
    of_across, of_down = rule_components(across, down)
    components = np.unique(of_across[of_across != ALONE])
    outlines = np.array(
        [outline(across[of_across == one], down[of_down == one]) for one in components]
    ).reshape(-1, 4)
    holds = (outlines[:, None, :2] < outlines[:, :2]) & (outlines[:, None, 2:] > outlines[:, 2:])
    enclosed = components[holds.all(axis=2).any(axis=0)]
    return (of_across[:, None] == enclosed).any(axis=1), (of_down[:, None] == enclosed).any(axis=1)


def outline(across: Rules, down: Rules) -> tuple[float, float, float, float]:
    """Return the box around the rules of one component."""
    x0, y0 = across[:, START].min(), min(across[:, AT].min(), down[:, START].min() + TOUCH_PX)
    x1, y1 = across[:, END].max(), max(across[:, AT].max(), down[:, END].max() - TOUCH_PX)
    return float(x0), float(y0), float(x1), float(y1)
