"""Take out what lies over a table's text: red seals, pale watermarks, and strokes through words.

Each function starts with a cheap test that nearly every image fails, and says where it found
something, since the text there may have been spoilt.
"""

from __future__ import annotations

from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.ink import Ink
from hwpgt.parsers.neural.masks import (
    Gray,
    PixelBoxes,
    above,
    closed,
    grown,
    level_at,
    long_runs,
    opened,
    piece_boxes,
    sampled,
    sizes,
)
from hwpgt.parsers.neural.rectify import dark_mask, text_height_px

Overprint = Literal["seal", "watermark", "strike"]

# Seals. Red ink has this much more red than green or blue.
_REDNESS_LEVEL = 45
_MIN_SEAL_PX = 24
_SEAL_SIDES_TH = (2.2, 18)
_MAX_SEAL_ASPECT = 1.7
# A seal's frame is red along this share of its length, and its letters span this share of it.
_MIN_FRAME_SHARE = 0.75
_MIN_LETTERING_SHARE = 0.45
_MIN_LETTERING_TH = 1.3
# A cell that is filled with red is redder than this.
_MAX_RED_SHARE = 0.7

# Watermarks. They are paler than this share of the darkest text.
_MAX_WATERMARK_SHARE = 0.5
_MIN_WATERMARK_AREA_TH2 = 0.7
_MIN_WATERMARK_LETTER_TH = 2.0
# Its paler strokes have this share of the tone of its darker ones, as a picture's parts do not.
_MIN_WATERMARK_EVENNESS = 0.85
# A shape whose outline fills this share of its box is a frame or a fill, and no letter.
_MIN_FRAMED_SHARE = 0.95
# A small one is a word of this length, which lies this far off both axes.
_MIN_SLANTED_WORD_TH = 2.0
_MIN_SLANT_DEGREES = 12
_RULE_LENGTH_TH = 2.0
_RULE_THICKNESS_TH = 0.4
_THICK_TH = 0.25

# Strokes through words. Letters cross one at least this often, on both of its sides.
_MIN_STRIKE_TH = 1.3
_MAX_STRIKE_THICKNESS_TH = 0.25
_MIN_CROSSINGS_PER_TH = 0.8
_MIN_CROSSINGS = 3
_MIN_STRIKE_EVENNESS = 0.7
# It runs alone along this share of its length, and covers a whole word unless it is this long.
_MIN_BARE_SHARE = 0.2
_MIN_PARTIAL_STRIKE_TH = 3.5
# The letters end within this distance of it, as those of two rows beside a rule would not.
_STRUCK_REACH_TH = 0.85

_NOWHERE = np.zeros((0, 4), np.int32)


# Seals


def without_seals(pixels: NDArray[np.uint8]) -> tuple[Gray, PixelBoxes]:
    """Return an RGB or gray image in gray and without its red seals, and the seals' boxes.

    A seal is a red frame with red letters in it. Other red ink is text, or a rule, and stays.
    """
    if pixels.ndim == 2:
        return pixels, _NOWHERE
    gray = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    if np.count_nonzero(_red(sampled(pixels, 4))) < _MIN_SEAL_PX / 2:
        return gray, _NOWHERE
    red = _red(pixels)
    gap_px = max(5, max(red.shape) // 300)
    outlines, _ = cv2.findContours(
        closed(red, gap_px, gap_px), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    hulls = [cv2.convexHull(line) for line in outlines if cv2.contourArea(line, True) <= 0]
    hulls = [hull for hull in hulls if min(cv2.boundingRect(hull)[2:]) >= _MIN_SEAL_PX]
    if not hulls:
        return gray, _NOWHERE
    text_px = text_height_px(dark_mask(gray))
    boxes = []
    for hull in hulls:
        x, y, width, height = cv2.boundingRect(hull)
        near = np.s_[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3]
        inside = np.zeros_like(red[near])
        cv2.fillConvexPoly(inside, hull - [near[1].start, near[0].start], (1,))
        if _is_seal(red[near], inside, text_px):
            where = grown(inside, 7, 7).view(bool)
            gray[near][where] = _unstamped(pixels[near], red[near], gray[near])[where]
            boxes.append((x, y, x + width, y + height))
    return gray, np.array(boxes, np.int32).reshape(-1, 4)


def _red(pixels: NDArray[np.uint8]) -> Gray:
    red, green, blue = cv2.split(pixels)
    return above(np.asarray(cv2.subtract(red, cv2.max(green, blue)), np.uint8), _REDNESS_LEVEL)


def _is_seal(red: Gray, inside: Gray, text_px: float) -> bool:
    short_px, long_px = sorted(inside.shape)
    if not (
        _SEAL_SIDES_TH[0] * text_px <= short_px
        and long_px <= min(_SEAL_SIDES_TH[1] * text_px, _MAX_SEAL_ASPECT * short_px)
        and red[inside.view(bool)].mean() <= _MAX_RED_SHARE
    ):
        return False
    depths = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    frame = grown(red, 5, 5)[(depths > 0) & (depths < 2)]
    _, _, width, height = cv2.boundingRect(red & (depths > 0.12 * short_px).view(np.uint8))
    return bool(frame.mean() >= _MIN_FRAME_SHARE) and min(width, height) >= max(
        _MIN_LETTERING_SHARE * short_px, _MIN_LETTERING_TH * text_px
    )


def _unstamped(pixels: NDArray[np.uint8], is_red: Gray, gray: Gray) -> Gray:
    """A seal is nearly as bright as paper in the red channel, and its redness does the rest."""
    red, green, _ = np.moveaxis(pixels.astype(np.float32), 2, 0)
    redness = red - green
    stamped = is_red.view(bool)
    paper_red, paper_redness = np.percentile(red[~stamped], 70), np.median(redness[~stamped])
    redness = (redness - paper_redness).clip(0)
    gain = np.percentile((paper_red - red[stamped]) / np.maximum(redness[stamped], 1), 70)
    tones = np.minimum((red + gain * redness) / max(paper_red, 1), 1)
    return np.asarray(tones * np.percentile(gray[~stamped], 70), np.uint8)


# Watermarks


def without_watermark(ink: Ink, text_px: float) -> tuple[Ink, Gray | None]:
    """Return the ink without a watermark, and a mask of where that lay.

    A watermark is of one pale tone, and is either slanted, or large and run through by dark ink.
    Pale text is neither, and a pale rule is thin and level.
    """
    small = sampled(ink.strength, 2)
    ceiling = _MAX_WATERMARK_SHARE * level_at(small, 0.97, above(small, ink.noise))
    # The thin strokes of dark letters are pale too, but lie close to their thick ones.
    is_dark = above(ink.strength, ceiling)
    pale = above(small, ink.noise) & ~grown(sampled(grown(is_dark, 3, 3), 2), 7, 7)
    if not _is_more_than_rules(pale, text_px / 2):
        return ink, None

    floor = 0.6 * ink.noise
    dark = grown(is_dark, 5, 5)
    lines = _level_lines(above(ink.strength, floor), text_px)
    calm = np.asarray(cv2.medianBlur(ink.strength, 3), np.uint8)
    pale = above(calm, floor) & ~dark & ~grown(lines, 3, 3)
    found = _watermark(pale & above(calm, ink.noise), dark, calm, text_px)
    if not found.any():
        return ink, None
    tone = level_at(ink.strength, 0.95, found)
    # Its other letters, and the bits that rules and text cut off, have its tone.
    joined = closed(pale, 0.3 * text_px, 0.3 * text_px)
    pieces = np.asarray(cv2.connectedComponents(joined)[1], np.int32)
    is_like = pale & (grown(ink.strength, 3, 3) <= 1.2 * tone + floor).view(np.uint8)
    signs = is_like & (grown(dark, 3, 3) | opened(pale, _THICK_TH * text_px, _THICK_TH * text_px))
    is_part = np.zeros(pieces.max() + 1, bool)
    is_part[pieces[(found | signs).view(bool)]] = True
    where = grown(is_part[pieces].view(np.uint8), 0.5 * text_px, 0.5 * text_px)
    lessened = cv2.subtract(ink.strength, np.array([tone + floor / 2]))
    restored = cv2.convertScaleAbs(lessened, alpha=2 * ceiling / max(2 * ceiling - tone, 1))
    is_pale_rule = lines & ~is_dark
    strength = np.where(where & ~is_pale_rule, np.minimum(restored, ink.strength), ink.strength)
    # Its broadest strokes passed for paper, and their edges would for those of shading.
    reach_px = 5 * text_px
    paper = np.where(
        grown(where, text_px, text_px) & above(ink.paper, 0),
        closed(ink.paper, reach_px, reach_px),
        ink.paper,
    )
    return Ink.of(paper, strength, ink.noise), where


def _is_more_than_rules(pale: Gray, text_px: float) -> bool:
    """Tell whether enough of the pale ink is thick, or lies off the rows and columns full of it."""
    least_px = _MIN_WATERMARK_AREA_TH2 * text_px**2
    if cv2.countNonZero(pale) < least_px:
        return False
    xs, ys = np.asarray(cv2.findNonZero(pale), np.intp).reshape(-1, 2).T
    most_px = _RULE_LENGTH_TH * text_px
    is_loose = (np.bincount(xs)[xs] < most_px) & (np.bincount(ys)[ys] < most_px)
    # A thin band of shading is thick as well, but no taller than a line of text.
    thick_rows = opened(pale, 3, 3).max(axis=1, keepdims=True)
    return bool(np.count_nonzero(is_loose) >= least_px or opened(thick_rows, 1, text_px).any())


def _level_lines(mask: Gray, text_px: float) -> Gray:
    """Mask the long, thin runs along either axis, which may be dotted."""
    length_px, gap_px = _RULE_LENGTH_TH * text_px, 0.2 * text_px
    thickness_px = _RULE_THICKNESS_TH * text_px
    across = opened(closed(mask & ~opened(mask, 1, thickness_px), gap_px, 1), length_px, 1)
    down = opened(closed(mask & ~opened(mask, thickness_px, 1), 1, gap_px), 1, length_px)
    return across | down


def _watermark(pale: Gray, dark: Gray, strength: Gray, text_px: float) -> Gray:
    """Mask the pale pieces that can only be a watermark."""
    found = np.zeros_like(pale)
    thick = opened(pale, _THICK_TH * text_px, _THICK_TH * text_px)
    # Rules and text cut a large letter into pieces, and gaps part the letters of a small word.
    for mask, gap_th in ((thick, 0.6), (opened(pale, 2, 1) | opened(pale, 1, 2), 0.45)):
        joined = closed(mask, gap_th * text_px, gap_th * text_px)
        for line in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(line)
            if min(width, height) < 1.2 * text_px:
                continue
            near = np.s_[y : y + height, x : x + width]
            inside = np.zeros_like(pale[near])
            cv2.drawContours(inside, [line], -1, (1,), -1, offset=(-x, -y))
            own = inside & mask[near]
            if np.count_nonzero(own) < 0.3 * text_px**2 or not _is_one_tone(own, strength[near]):
                continue
            is_large = mask is thick and min(width, height) >= _MIN_WATERMARK_LETTER_TH * text_px
            is_crossed = (inside & dark[near]).any() and inside.mean() < _MIN_FRAMED_SHARE
            if _is_slanted(line, text_px) or (is_large and is_crossed):
                found[near] |= own
    return found


def _is_one_tone(mask: Gray, strength: Gray) -> bool:
    """Compare the middles of the strokes, since their edges are paler."""
    middles = grown(strength * mask, 5, 5)
    return level_at(middles, 0.2, mask) >= _MIN_WATERMARK_EVENNESS * level_at(middles, 0.8, mask)


def _is_slanted(outline: np.ndarray, text_px: float) -> bool:
    _, sides, degrees = cv2.minAreaRect(outline)
    _, _, width, height = cv2.boundingRect(outline)
    return (
        max(sides) >= _MIN_SLANTED_WORD_TH * text_px
        and min(sides) >= 0.5 * text_px
        and min(degrees % 90, -degrees % 90) >= _MIN_SLANT_DEGREES
        and sides[0] * sides[1] < 0.7 * width * height
    )


# Strokes through words


def without_strikes(ink: Ink, text_px: float) -> tuple[Ink, PixelBoxes]:
    """Return the ink without the strokes that cross words out, and those strokes' boxes."""
    boxes = piece_boxes(long_runs(ink.mask, _MIN_STRIKE_TH * text_px))
    boxes = boxes[sizes(boxes)[1] <= _MAX_STRIKE_THICKNESS_TH * text_px + 1]
    boxes = boxes[[_is_strike(ink, box, text_px) for box in boxes.tolist()]].reshape(-1, 4)
    if not len(boxes):
        return ink, boxes
    strength = ink.strength.copy()
    for x0, y0, x1, y1 in boxes.tolist():
        _mend(strength[y0 - 2 : y1 + 2, max(x0 - 1, 0) : x1 + 1])
    return Ink.of(ink.paper, strength, ink.noise), boxes


def _is_strike(ink: Ink, box: list[int], text_px: float) -> bool:
    mask, (x0, y0, x1, y1) = ink.mask, box
    if y0 < 3 or y1 + 3 > len(mask):
        return False
    needed = max(_MIN_CROSSINGS_PER_TH * (x1 - x0) / text_px, _MIN_CROSSINGS)
    for first, second in ((y0 - 1, y0 - 2), (y1, y1 + 1)):
        touching = mask[first, x0:x1] & mask[second, x0:x1]
        if np.count_nonzero(touching[1:] > touching[:-1]) < needed:
            return False
    # Blur joins the strokes of letters too, but unevenly, and seldom through a whole word.
    darkness = ink.strength[y0:y1, x0 + 2 : x1 - 2].max(axis=0)
    if darkness.min() < _MIN_STRIKE_EVENNESS * np.median(darkness):
        return False
    is_bare = ~(mask[y0 - 3 : y0 - 1, x0:x1] | mask[y1 + 1 : y1 + 3, x0:x1]).any(axis=0)
    near = mask[max(y0 - round(text_px / 3), 0) : y1 + round(text_px / 3)]
    goes_on = near[:, max(x0 - 4, 0) : x0].any(), near[:, x1 : x1 + 4].any()
    is_part = all(goes_on) or (any(goes_on) and x1 - x0 < _MIN_PARTIAL_STRIKE_TH * text_px)
    if is_part or is_bare.mean() < _MIN_BARE_SHARE:
        return False
    middle, reach_px = (y0 + y1) // 2, round(_STRUCK_REACH_TH * text_px)
    rows = mask[max(middle - reach_px, 0) : middle + reach_px + 1, x0:x1].mean(axis=1)
    half = len(rows) // 2
    return bool(max(rows[:half].min(), rows[half:].min()) < 0.04)


def _mend(band: Gray) -> None:
    """Redraw the rows of a stroke from the letters on both sides, in place."""
    over, under, rows = band[0], band[-1], band[1:-1]
    columns = np.arange(band.shape[1])
    own = np.percentile(rows, 30, axis=1, keepdims=True)
    mended = np.where(rows > own + 40, rows, 0)
    for index, row in enumerate(mended, 1):
        share = index / (len(band) - 1)
        for lean_px in range(-len(band) + 1, len(band)):
            top = np.interp(columns - share * lean_px, columns, over)
            bottom = np.interp(columns + (1 - share) * lean_px, columns, under)
            row[:] = np.maximum(row, np.minimum(top, bottom))
    rows[:] = np.minimum(rows, mended)
