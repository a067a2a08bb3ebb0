"""Find the rules of an image, and the ink that is left without them.

1. Part the ink from the paper.
2. Find solid rules among the long straight strokes.
3. Find dotted, dashed and faded rules in the rest of the ink.
4. Find the edges of shading, which part cells as rules do.
5. Erase the rules, which leaves the text.

`separate_ink` is step 1, and `find_ruling` runs the others. Steps 2 to 4 look for horizontal
rules, and are given the transposed image for the vertical ones.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.errors import TooIntricateError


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


# Ink. A fill is dark below the first level, and text on it differs from it by the second.
_DARK_FILL_LEVEL = 185
_TEXT_ON_FILL_LEVEL = 45
_REPAINTED_FILL_LEVEL = 205
_MIN_DARK_RIM_SHARE = 0.93
# The paper is the brightest tone within this reach.
_PAPER_REACH_TH = 1.2
# Ink is darker than its paper by this level, plus so many times the paper's own grain.
_MIN_CONTRAST_LEVEL = 16
_NOISE_FACTOR = 3.0
# Ink also has these shares of the darkest ink in its stroke, and within reach of JPEG's ringing.
_STROKE_EDGE_SHARE = 0.35
_RINGING_SHARE = 0.17
_JPEG_REACH_PX = 17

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

Gray = NDArray[np.uint8]
"""A gray image, or a mask of 0 and 1."""
Rules = NDArray[np.float32]
"""Each row is a rule: its position, its two ends, its ink per pixel of length, and its `Kind`."""
AT, START, END, WEIGHT, KIND = range(5)
ALONE = -1
"""This stands for the component of a rule that touches no other."""


class Kind(IntEnum):
    SOLID = 0
    DOTTED = 1
    SHADE = 2


# 1. Ink


@dataclass(frozen=True, slots=True)
class Ink:
    """An image parted into its paper and the ink that lies on it."""

    paper: Gray
    """The image without its ink. Shading counts as paper."""
    strength: Gray
    """How much darker than its paper each pixel is."""
    noise: float
    """The strength that blank paper can reach."""
    mask: Gray


def separate_ink(gray: Gray, text_px: float) -> Ink:
    gray = _repaint_dark_fills(gray, text_px)
    reach_px = _PAPER_REACH_TH * text_px
    grain = float(np.mean(np.minimum(cv2.absdiff(gray[::3, 1:], gray[::3, :-1]), 6)))
    # On a scan the brightest pixel nearby is noise, not paper.
    calm = np.asarray(cv2.blur(gray, (3, 3)), np.uint8) if grain > 1.5 else gray
    paper = closed(calm, reach_px, reach_px)
    strength = np.asarray(cv2.subtract(paper, gray), np.uint8)
    floor = float(np.median(strength[::3, ::3]))
    strength = np.asarray(cv2.subtract(strength, np.array([floor])), np.uint8)
    noise = _MIN_CONTRAST_LEVEL + _NOISE_FACTOR * min(floor, 10)
    # Relative to the stroke's own darkness, so that blur does not fatten it nor pale ink lose it.
    stroke_edge = cv2.convertScaleAbs(grown(strength, 5, 5), alpha=_STROKE_EDGE_SHARE)
    ringing = cv2.convertScaleAbs(
        grown(strength, _JPEG_REACH_PX, _JPEG_REACH_PX), alpha=_RINGING_SHARE
    )
    mask = _above(strength, noise) & (strength > np.maximum(stroke_edge, ringing)).view(np.uint8)
    return Ink(paper, strength, noise, mask)


def _repaint_dark_fills(gray: Gray, text_px: float) -> Gray:
    """Turn light text on a dark fill into dark text on a light one."""
    solid = _opened((gray < _DARK_FILL_LEVEL).view(np.uint8), 0.3 * text_px, 0.3 * text_px)
    if not solid.any():
        return gray
    # Padded, or closing would join a fill to the edge of the image.
    reach = round(1.3 * text_px)
    joined = closed(np.pad(solid, reach), reach, reach)
    # A heavy rule is solid too, but has no room for text.
    joined = _opened(joined, text_px, text_px)[reach:-reach, reach:-reach].copy()
    repainted = gray.copy()
    for x0, y0, x1, y1 in piece_boxes(joined).tolist():
        if x1 - x0 < 1.4 * text_px or y1 - y0 < 1.1 * text_px:
            continue
        inside = joined[y0:y1, x0:x1].view(bool)
        patch = gray[y0:y1, x0:x1]
        filled = patch[solid[y0:y1, x0:x1].view(bool) & inside]
        if not len(filled):
            continue
        fill = float(np.median(filled))
        lighter = np.count_nonzero(patch[inside] > fill + _TEXT_ON_FILL_LEVEL)
        darker = np.count_nonzero(patch[inside] < fill - _TEXT_ON_FILL_LEVEL)
        # Heavy type is solid in places too, but has paper all along its outline.
        rim = inside & grown(np.pad(~inside, 1, constant_values=True).view(np.uint8), 7, 7)[
            1:-1, 1:-1
        ].view(bool)
        is_filled = np.mean(patch[rim] < _DARK_FILL_LEVEL) > _MIN_DARK_RIM_SHARE
        if is_filled and (lighter > darker or fill < 2 * _TEXT_ON_FILL_LEVEL):
            contrast = np.abs(patch[inside] - np.float32(fill)) / max(255 - fill, fill)
            repainted[y0:y1, x0:x1][inside] = _REPAINTED_FILL_LEVEL * (1 - contrast)
    return repainted


# 2. Solid rules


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
        long = _opened(mask, lengths.shortest_th * text_px, 1)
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
        is_free = np.array([_stands_free(mask, box, 2) for box in boxes.tolist()], bool)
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

    def painted(self, chosen: NDArray[np.bool_]) -> Gray:
        """Return a mask of the chosen strokes."""
        mask = np.zeros_like(self.mask)
        for x0, y0, x1, y1 in self.boxes[chosen].tolist():
            mask[y0:y1, x0:x1] = self.mask[y0:y1, x0:x1]
        return mask


def _as_rules(boxes: NDArray[np.int32], kind: Kind) -> Rules:
    rules = np.zeros((len(boxes), 5), np.float32)
    rules[:, AT] = (boxes[:, 1] + boxes[:, 3]) / 2
    rules[:, START], rules[:, END], rules[:, KIND] = boxes[:, 0], boxes[:, 2], kind
    return rules


def _stands_free(mask: Gray, box: list[int], reach_px: int) -> bool:
    """Tell whether a stroke has little other ink just above or below its ragged edges."""
    x0, y0, x1, y1 = box
    along = slice(x0 + _TIP_PX, x1 - _TIP_PX)
    top, bottom = max(y0 - _RAGGED_PX, 0), y1 + _RAGGED_PX
    over = mask[max(top - reach_px, 0) : top, along].any(axis=0)
    under = mask[bottom : bottom + reach_px, along].any(axis=0)
    return bool(np.count_nonzero(over | under) <= _MAX_CLUTTER_SHARE * np.size(over))


# 3. Dotted rules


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
        peaks = np.array([strength[y0:y1, x0:x1].max() for x0, y0, x1, y1 in boxes.tolist()])
        dark = ink.strength[::2, ::2][ink.mask[::2, ::2].view(bool)]
        usual = np.percentile(dark, 90) if len(dark) else 0
        return cls(mask, strength, boxes, peaks < _PALE_SHARE * usual, ink.noise)

    def transposed(self) -> _Residue:
        mask, strength = _transposed(self.mask), _transposed(self.strength)
        return _Residue(mask, strength, self.boxes[:, [1, 0, 3, 2]], self.is_pale, self.noise)


def _find_dotted(
    residue: _Residue, crossing: Rules, lengths: _Lengths, text_px: float
) -> tuple[Rules, Gray]:
    """Return the dotted, dashed and faded rules, and a mask of the bands that they cover."""
    gap_px = _MAX_DOT_GAP_TH * text_px
    dots = _dots(residue, lengths, text_px)
    shortest_px = 0.9 * lengths.shortest_th * text_px
    runs = _opened(closed(dots, gap_px, 1), shortest_px, 1)
    boxes = piece_boxes(runs)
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
    band = np.zeros_like(runs)
    for x0, y0, x1, y1 in boxes[is_rule].tolist():
        band[y0:y1, x0:x1] = 1
    return rules[is_rule], band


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

    averaged = np.asarray(cv2.blur(residue.strength, (round(0.6 * text_px) | 1, 1)), np.uint8)
    dots = _above(averaged, _FAINT_SHARE * residue.noise)
    dots &= (averaged > grown(averaged, 1, 7) // 2).view(np.uint8)
    for x0, y0, x1, y1 in (boxes[is_letter] + _HALO_PX).clip(0).tolist():
        dots[y0:y1, x0:x1] = 0
    for x0, y0, x1, y1 in boxes[is_dot].tolist():
        dots[max(y0 - 1, 0) : y1 + 1, x0:x1] = 1
    return dots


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


# 4. Shading edges


def _shade_edges(paper: Gray, noise: float, text_px: float) -> Rules:
    """Find the straight edges at which the paper changes its tone."""
    steps = np.zeros_like(paper)
    if len(paper) > 2:
        steps[1:-1] = cv2.absdiff(paper[2:], paper[:-2])
    edges = _above(steps, _MIN_SHADE_STEP_LEVEL + noise / 8)
    boxes = piece_boxes(_opened(edges, _HORIZONTAL.shortest_th * text_px, 1))
    return _as_rules(boxes[sizes(boxes)[1] < _MAX_THICKNESS_TH * text_px], Kind.SHADE)


# 5. Erasing


def _erased(mask: Gray, across: Gray, down: Gray, text_px: float) -> Gray:
    """Return the mask without the rules, or the crumbs along their edges and in their breaks."""
    mask = mask & ~(across | down)
    bridged = closed(across, _MAX_BREAK_TH * text_px, 1) | closed(down, 1, _MAX_BREAK_TH * text_px)
    clear = mask & ~grown(bridged, 5, 5)
    if np.count_nonzero(clear) < np.count_nonzero(mask):
        for x0, y0, x1, y1 in piece_boxes(mask).tolist():
            if not clear[y0:y1, x0:x1].any():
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
    """Run steps 2 to 5 in both directions. The rules of each are evidence for the other's."""
    across = _Strokes.find(ink.mask, ink.strength, _HORIZONTAL, text_px)
    down = _Strokes.find(_transposed(ink.mask), _transposed(ink.strength), _VERTICAL, text_px)
    is_across = across.are_rules(crossing=down.rules[:0])
    is_down = down.are_rules(across.rules[is_across])

    solid = across.painted(is_across) | _transposed(down.painted(is_down))
    residue = _Residue.of(ink, grown(solid, 3, 3))
    dotted_across, band_across = _find_dotted(residue, down.rules[is_down], _HORIZONTAL, text_px)
    crossing = np.vstack([across.rules[is_across], dotted_across])
    dotted_down, band_down = _find_dotted(residue.transposed(), crossing, _VERTICAL, text_px)
    soft_across = np.vstack([dotted_across, _shade_edges(ink.paper, ink.noise, text_px)])
    soft_down = np.vstack([dotted_down, _shade_edges(_transposed(ink.paper), ink.noise, text_px)])

    # Short strokes are tested again, now that all that they could end on is known.
    is_across = across.are_rules(np.vstack([down.rules[is_down], soft_down]))
    horizontal = np.vstack([across.rules[is_across], soft_across])
    is_down = down.are_rules(horizontal)
    vertical = np.vstack([down.rules[is_down], soft_down])

    drawn_across = grown(across.painted(is_across), 3, 3) | band_across
    drawn_down = _transposed(grown(down.painted(is_down), 3, 3) | band_down)
    is_short = sizes(down.boxes)[0] < _VERTICAL.free_th * text_px
    doubtful = _transposed(grown(down.painted(is_down & is_short), 3, 3)) & ink.mask & ~drawn_across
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


# OpenCV's morphology and connected components


def piece_boxes(mask: Gray) -> NDArray[np.int32]:
    """Return the box of each connected piece. Tracing outlines is far quicker than labelling."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    # The outline of a hole runs the other way round.
    outer = [cv2.boundingRect(line) for line in outlines if cv2.contourArea(line, True) <= 0]
    boxes = np.array(outer, np.int32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def sizes(boxes: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the widths and the heights of the boxes."""
    return boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]


def _opened(image: Gray, width_px: float, height_px: float) -> Gray:
    return _morph(image, cv2.MORPH_OPEN, width_px, height_px)


def closed(image: Gray, width_px: float, height_px: float) -> Gray:
    return _morph(image, cv2.MORPH_CLOSE, width_px, height_px)


def grown(image: Gray, width_px: float, height_px: float) -> Gray:
    return _morph(image, cv2.MORPH_DILATE, width_px, height_px)


def _above(image: Gray, level: float) -> Gray:
    return (image > int(level)).view(np.uint8)


def _transposed(image: Gray) -> Gray:
    return np.asarray(cv2.transpose(image), np.uint8)


def _morph(image: Gray, operation: int, width_px: float, height_px: float) -> Gray:
    # An even kernel would shift the image by a pixel.
    kernel = np.ones((int(height_px) | 1, int(width_px) | 1), np.uint8)
    return np.asarray(cv2.morphologyEx(image, operation, kernel), np.uint8)
