"""Where a scan differs from its clean page, once the two lie in the same pixels.

No letter is read. The clean page is made to look like the scan, and what is left is measured:

1. In and round each glyph, against the least change that could alter its meaning: a full stop, or
   the gap that tells 3 from 8. Both are drawn in the word's size and put through the scan's own
   channel, so a scan that would hide them shows itself as too degraded.
2. On bare paper, where any mark but a speck of dust counts.
3. Along the rules, which only have to be there, since their weight differs between rasterisers.
4. In the ground, where a sharp edge that the page lacks is something lying on it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.scans.channel import Channel, adjusted
from hwpgt.scans.glyphs import Text
from hwpgt.scans.ink import (
    Floats,
    Gray,
    Layers,
    above,
    blobs,
    blurred,
    dilated,
    exceeds,
    runs,
    shrunk,
    square,
    window,
)

# Lengths are in the clean page's pixels, and ink runs from 0 to 1.

# 1. Glyphs:
_SMOOTHING_PX, _POOLING_PX = 0.6, 0.8
_EDGE_SLACK_PX = (0.25, 0.8)
"""An edge may be this far out: the first in a good grey scan, and the second in a rough one."""
_SLACK_PER_ROUGHNESS = 2.4
_RULE_SLACK = 0.8
"""Beside a rule, this share of its ink is forgiven."""
_MAX_SLACK_OF_CHECKED = 0.1
_DOT_EM = 0.1
_RING_RADIUS_EM, _RING_STROKE_EM, _RING_GAP_EM = 0.17, 0.07, 0.14
_PROBE_PX, _PROBE_ZOOM = 32, 8
_PROBE_EM_RANGE_PX = (10, 32)
"""Larger type is held to the same changes as the largest here."""
_MIN_PROBE_INK = 0.06
_MAX_BLUR_EM = 0.072
"""Past this, the strokes of a syllable run into one grey."""
_MAX_CHANGE = 0.4
"""A glyph may differ by this share of the least change."""
_MAX_USUAL_CHANGE = 0.2
"""Where most glyphs differ by more, noise could cancel a real change."""
_NEIGHBOURHOOD_PX = 200
_MIN_PRESENCE = 0.35
"""A glyph must show this share of the contrast that the page's glyphs usually keep."""
_MIN_GLYPH_INK_PX2 = 2.0

# 2. Bare paper:
_FAINTEST_INK = 6
_MARK_SHARE_OF_DOT = 0.42
"""Print that shows through from the back of the sheet is fainter."""
_DOT_OF_EM_PX, _MAX_MARK_INK = 26, 0.4
_MAX_SPECK_INK_PX2 = 6.0
_MAX_SPECK_PX = 9

# 3. Rules:
_MIN_RULE_INK = 0.06
_MIN_SHARE_OF_RULE = 0.25
_MIN_GAP_PX = 25

# 4. The ground:
_MIN_STEP = 0.15
_GROUND_SHRINK = 4


class Glyphs(NamedTuple):
    """These arrays have an entry for each glyph of the clean page."""

    boxes: NDArray[Any]
    extra: Floats
    missing: Floats
    """Like `extra` this is a share of what is allowed, so over 1 is a difference."""
    is_legible: NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Comparison:
    likeness: float
    """This is the correlation of the page's text with the scan."""
    glyphs: Glyphs
    checked: Gray
    """This masks the pixels that were compared closely, being in text and clear of rules."""
    marks: Gray
    lost_rules: Gray
    covered: Gray
    """These three are masks, and the last has the edges of what lies on the page."""


def compare(clean: Layers, scan: Layers, ems_px: Gray) -> Comparison | None:
    """`ems_px` has the size of the type wherever there may be text, and is 0 elsewhere.

    Returns None if the page has no text, by which alone the scan's channel is known.
    """
    text = Text.of(clean.ink, ems_px)
    if not text:
        return None
    channel = Channel.of(clean.ink, scan.ink, text)
    predicted = blurred(channel.predict(clean.ink), _SMOOTHING_PX)
    seen = blurred(scan.ink, _SMOOTHING_PX)
    rules = dilated(blurred(text.drawn, math.hypot(channel.blur_px, _SMOOTHING_PX)), 1)
    rule_slack = text.at(rules) * _RULE_SLACK
    glyphs, slack_px = _glyphs(text, channel, clean.ink, predicted, seen, ems_px, rule_slack)
    samples = (image.ravel()[None, text.pixels[::7]] for image in (predicted, seen))
    return Comparison(
        float(cv2.matchTemplate(next(samples), next(samples), cv2.TM_CCOEFF_NORMED)[0, 0]),
        glyphs,
        text.image((rule_slack < _MAX_SLACK_OF_CHECKED).astype(np.float32)),
        _marks(text, channel, clean, predicted, seen),
        _lost_rules(text, channel, predicted, seen, slack_px),
        _covered(clean, scan.ground),
    )


# --- 1. Glyphs


def _rise(image: Gray) -> Gray:
    """Return how much more ink each pixel would have if the edges moved by one."""
    return cast(Gray, cv2.subtract(dilated(image, 1), image))


def _glyphs(
    text: Text,
    channel: Channel,
    clean: Gray,
    predicted: Gray,
    scan: Gray,
    ems_px: Gray,
    rule_slack: Floats,
) -> tuple[Glyphs, float]:
    """Return the glyphs' differences, and by how many pixels this scan's edges may be out."""
    weights, seen, ink = 1 / (1 + 30 * rule_slack), text.at(scan), text.at(clean)
    fitted = adjusted(text, predicted, seen, weights)
    excess, rises = seen - fitted, (text.at(_rise(predicted)), text.at(_rise(scan)))
    roughness = np.median(text.sums(np.abs(excess) * rises[0]) / (text.sums(rises[0] ** 2) + 1e-6))
    slack_px = float(np.clip(_SLACK_PER_ROUGHNESS * roughness, *_EDGE_SLACK_PX))

    ems = text.word_peaks(text.peaks(text.at(ems_px))) * 255
    styles = np.c_[ems.clip(*_PROBE_EM_RANGE_PX).round(), text.word_peaks(text.peaks(ink)).round(1)]
    kinds, which = np.unique(styles, axis=0, return_inverse=True)
    probes = np.array([_least_change(channel, slack_px, *kind) for kind in kinds])[which]
    # The probes have strokes of one weight, and a word's own may be thinner or bolder.
    cores = (ink * weights) ** 2
    strokes = text.word_sums(cores * fitted) / (text.word_sums(cores) + 1e-6) - channel.floor
    allowed = _MAX_CHANGE * np.sqrt(probes * strokes.clip(0)).clip(_MIN_PROBE_INK)

    extra, missing = (
        text.peaks(text.at(blurred(text.image(each - rule_slack - slack_px * rise), _POOLING_PX)))
        / allowed
        for each, rise in zip((excess, -excess), rises, strict=True)
    )
    usual = _usual(text, np.maximum(extra, missing)) * _MAX_CHANGE
    is_legible = (np.minimum(probes, strokes) >= _MIN_PROBE_INK) & (usual <= _MAX_USUAL_CHANGE)
    is_legible &= channel.blur_px <= _MAX_BLUR_EM * ems
    plain = text.at(blurred(clean, math.hypot(channel.blur_px, _SMOOTHING_PX)))
    is_faint = text.sums(ink * weights) < _MIN_GLYPH_INK_PX2
    missing = np.maximum(missing, _absence(text, plain, seen, weights) * ~is_faint)
    return Glyphs(text.glyph_boxes, extra, missing, is_legible), slack_px


def _absence(text: Text, plain: Floats, seen: Floats, weights: Floats) -> Floats:
    """Return more than 1 for each glyph that has all but gone, even if that was predicted.

    A threshold may erase every full stop, and a lone one can be adjusted away.
    """
    centred = (plain - text.spread(text.sums(plain * weights) / text.sums(weights))) * weights
    contrasts = text.sums(centred * seen) / (text.sums(centred * plain) + 1e-6)
    return cast(Floats, (1 - contrasts / max(np.median(contrasts), 1e-3)) / (1 - _MIN_PRESENCE))


def _usual(text: Text, values: Floats) -> Floats:
    """Give each glyph the median of its part of the page, or of the page if few glyphs are near."""
    squares = text.glyph_boxes[:, :2] // _NEIGHBOURHOOD_PX
    parts = np.unique(squares @ (1, 2**16), return_inverse=True)[1]
    counts = np.bincount(parts)
    medians = values[np.lexsort((values, parts))][np.cumsum(counts) - counts + counts // 2]
    return np.where(counts >= 20, medians, np.median(values))[parts]


def _least_change(channel: Channel, slack_px: float, em_px: float, ink: float) -> float:
    """Return the less that this comparison would see of a full stop and of a gap in a ring."""
    places = (np.arange(_PROBE_PX * _PROBE_ZOOM) + 0.5) / _PROBE_ZOOM - _PROBE_PX / 2 - 0.25
    xs, ys = places[None].astype(np.float32) / em_px, places[:, None].astype(np.float32) / em_px
    dot = np.maximum(abs(xs), abs(ys)) < _DOT_EM / 2
    ring = abs(np.sqrt(xs * xs + ys * ys) - _RING_RADIUS_EM) < _RING_STROKE_EM / 2
    opened = ring & ((xs > 0) | (abs(ys) > _RING_GAP_EM / 2))

    def shown(shape: NDArray[np.bool_]) -> Gray:
        drawn = shape * np.uint8(255 * ink)
        small = cv2.resize(drawn, (_PROBE_PX, _PROBE_PX), interpolation=cv2.INTER_AREA)
        return blurred(channel.predict(cast(Gray, small)), _SMOOTHING_PX)

    def seen(more: Gray, less: Gray) -> float:
        excess = cv2.subtract(more, cv2.scaleAdd(_rise(less), slack_px, less))
        return float(blurred(cast(Gray, excess), _POOLING_PX).max()) / 255

    return min(seen(shown(dot), shown(dot & False)), seen(shown(ring), shown(opened)))


# --- 2. Bare paper


def _marks(text: Text, channel: Channel, clean: Layers, predicted: Gray, scan: Gray) -> Gray:
    glyphs = text.image(np.ones(1))
    edges = cv2.morphologyEx(clean.ground, cv2.MORPH_GRADIENT, square(3))
    drawn = above(cv2.max(clean.ink & ~glyphs, cv2.max(edges, text.drawn)), _FAINTEST_INK)
    taken = glyphs | dilated(drawn, round(2 + 1.5 * channel.blur_px))
    # On a dark fill the same noise would count for more.
    extra = cast(Gray, cv2.multiply(cv2.subtract(scan, predicted), clean.ground, scale=1 / 255))
    extra &= ~taken
    dot = _least_change(channel, 0, _DOT_OF_EM_PX, 1)
    level = np.clip(max(3 * channel.floor, _MARK_SHARE_OF_DOT * dot), _MIN_PROBE_INK, _MAX_MARK_INK)
    marks = above(extra, 255 * level)
    for box in blobs(marks):
        sides = box.width, box.height
        is_round = max(sides) <= min(_MAX_SPECK_PX, min(sides) + 2)
        if is_round and extra[window(box)].sum() / 255 <= _MAX_SPECK_INK_PX2:
            marks[window(box)] = 0
    return marks


# --- 3. Rules


def _lost_rules(text: Text, channel: Channel, predicted: Gray, scan: Gray, slack_px: float) -> Gray:
    """A threshold may drop a pale rule, so the rougher the scan, the darker one must be."""
    least = channel.floor + _MIN_RULE_INK + (slack_px - _EDGE_SLACK_PX[0])
    share, floor = _MIN_SHARE_OF_RULE, 255 * channel.floor
    needed = cv2.convertScaleAbs(predicted, alpha=share, beta=(1 - share) * floor)
    lost = above(predicted, 255 * least) & above(text.drawn, 0)
    lost &= exceeds(needed, dilated(scan, 3))
    return runs(lost, _MIN_GAP_PX, 1) | runs(lost, 1, _MIN_GAP_PX)


# --- 4. The ground


def _covered(clean: Layers, scan: Gray) -> Gray:
    """A shadow's edge is soft, and that of a thumb or a note is sharp."""
    page, ink, seen = (shrunk(each, 1 / _GROUND_SHRINK) for each in (clean.ground, clean.ink, scan))
    edges = cv2.morphologyEx(page, cv2.MORPH_GRADIENT, square(9))
    is_flat = ~above(cv2.max(edges, dilated(ink, 2)), _FAINTEST_INK)
    steps = cv2.morphologyEx(seen, cv2.MORPH_GRADIENT, square(3))
    # The grain of a dark fill is no step.
    is_step = exceeds(steps, cv2.convertScaleAbs(seen, alpha=_MIN_STEP, beta=_FAINTEST_INK))
    found = cv2.resize(is_step & is_flat, scan.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return cast(Gray, found)
