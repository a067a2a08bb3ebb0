"""Reduce an image to its primitives: its rules, and the boxes of its words.

1. Make it dark ink on even paper (`lighting.py`), square and of a usual size (`rectify.py`).
2. Part the ink from the paper (`ink.py`), and from what lies over it (`overprints.py`).
3. Find the rules (`rules.py`), and join the rest of the ink into words.
4. Drop specks, and what the margin has caught of a caption or of another table.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from hwpgt.parsers.neural.ink import separate_ink
from hwpgt.parsers.neural.lighting import evenly_lit
from hwpgt.parsers.neural.masks import Gray, closed, counts_in, grown, piece_boxes
from hwpgt.parsers.neural.overprints import (
    Overprint,
    without_seals,
    without_strikes,
    without_watermark,
)
from hwpgt.parsers.neural.rectify import USUAL_TEXT_PX, Upright, carried, rectify
from hwpgt.parsers.neural.rules import (
    AT,
    END,
    KIND,
    START,
    TOUCH_PX,
    Kind,
    Rules,
    Ruling,
    find_ruling,
)
from hwpgt.table import Box

# Words. Ink is joined across gaps up to these, sideways and up and down.
_WORD_GAP_TH = 0.36
_JAMO_GAP_TH = 0.1
# A speck is at most twice this wide, and has no more ink than a one-pixel line of this length.
_LONE_SPECK_SIDE_TH = 0.2
_SPECK_INK_TH = 0.18

# A speck is a full stop if it lies this close after a word, and this far from that word's bottom.
_STOP_GAP_TH = 4
_STOP_DROP_TH = (-0.25, 0.08)

# An underline runs this close under words along this share of its length, and ends with them.
_UNDERLINE_GAP_TH = 0.3
_MIN_UNDERLINED_SHARE = 0.6
_UNDERLINE_OVERHANG_TH = 0.45
# A dotted leader starts or ends this close to the side of a word.
_LEADER_GAP_TH = 0.7

# Margins. A crop's margin is 4 pt whatever its type, so the text height is held to a range.
_MARGIN_TH = 0.62
_MARGIN_TEXT_PX = (20, 25)
# A border runs along at least this share of the image.
_MIN_BORDER_SHARE = 0.7
_SAME_RULE_PX = 1.5
# A word at the image's edge that is flatter than this has been cut off.
_CUT_OFF_DEPTH_TH = 0.5

# What only reaches this far into a cell does not lie on its text.
_CELL_RIM_PX = 3

Boxes = NDArray[np.float32]
"""Each row is a box: x0, y0, x1 and y1."""


@dataclass(frozen=True, slots=True)
class Primitives:
    """All that a table's structure is inferred from: the boxes of words, and the rules."""

    words: Boxes
    horizontal: Rules
    vertical: Rules
    text_px: float
    texts: tuple[str, ...] = ()
    """What is written in each word box. A page's words are not read, so it has none."""

    def transposed(self) -> Primitives:
        words = self.words[:, [1, 0, 3, 2]]
        return Primitives(words, self.vertical, self.horizontal, self.text_px, self.texts)

    def row_extent(self) -> tuple[float, float] | None:
        """Return the top of the highest primitive and the bottom of the lowest, if any."""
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
class Preprocessed:
    """What the later steps need of an image, all in the pixels of `upright`."""

    upright: Upright
    primitives: Primitives
    strength: Gray
    """How much darker than its paper each pixel is."""
    text_mask: Gray
    """The ink without rules and specks."""
    doubtful_mask: Gray
    """The short upright rules, which may be parts of letters."""
    overprints: tuple[tuple[Overprint, Box], ...] = ()
    """Where a seal lay, a stroke crossed words out, or a watermark lay under a word."""

    def overprints_on(self, cell: Box) -> tuple[Overprint, ...]:
        """Return the reasons, each once, why the text in this box may have been spoilt."""
        inner = cell.grown(-_CELL_RIM_PX)
        return tuple(dict.fromkeys(why for why, box in self.overprints if box.clipped(inner).area))


def preprocess_image(image: Image) -> Preprocessed:
    # Converting would copy an image that needs none.
    return preprocess(np.asarray(image if image.mode in ("RGB", "L") else image.convert("RGB")))


def preprocess(pixels: NDArray[np.uint8]) -> Preprocessed:
    """The pixels are RGB or gray. Only in colour can a seal be told from the text under it."""
    gray, seals = without_seals(pixels)
    gray, sheet = evenly_lit(gray)
    upright = rectify(gray)
    text_px = upright.text_px
    ink = separate_ink(upright.gray, text_px, upright.shown(sheet))
    ink, watermark = without_watermark(ink, text_px)
    ink, strikes = without_strikes(ink, text_px)
    ruling = find_ruling(ink, text_px)

    mask = ruling.text_mask
    joined = closed(grown(mask, 1, _JAMO_GAP_TH * text_px), _WORD_GAP_TH * text_px, 1)
    _cut_along(joined, ruling.horizontal)
    _cut_along(joined.T, ruling.vertical)
    boxes = piece_boxes(joined)
    words = (boxes + np.array([0, 1, 0, -1])).astype(np.float32)
    is_word = np.array([_is_legible(box, ink.strength, mask, text_px) for box in boxes], bool)
    inside = _within_borders(ruling.horizontal, ruling.vertical, upright)
    is_stray = _is_stray(words, inside, upright)
    is_word &= ~is_stray
    is_kept = is_word | _are_full_stops(words, is_word, is_stray, text_px)
    for x0, y0, x1, y1 in boxes[~is_kept].tolist():
        mask[y0:y1, x0:x1] = 0
    xs, ys = (inside.x0, inside.x1), (inside.y0, inside.y1)
    horizontal = ruling.horizontal[~_belong_to_text(ruling, words[is_word], text_px)]
    rules = _rules_between(horizontal, ys, xs), _rules_between(ruling.vertical, xs, ys)
    primitives = Primitives(words[is_word], *rules, text_px)
    places: dict[Overprint, NDArray[np.number]] = {
        "seal": carried(seals.astype(float), upright.from_source),
        "strike": strikes,
    }
    if watermark is not None:
        places["watermark"] = boxes[is_word & (counts_in(watermark, boxes) > 0)]
    overprints = tuple((why, Box(*box)) for why, own in places.items() for box in own.tolist())
    return Preprocessed(upright, primitives, ink.strength, mask, ruling.doubtful_mask, overprints)


# Words


def _cut_along(mask: Gray, rules: Rules) -> None:
    """Clear the mask along each drawn rule, so that no word runs across one."""
    for at, start, end in rules[rules[:, KIND] != Kind.SHADE][:, [AT, START, END]].astype(int):
        mask[at, start:end] = 0


def _is_legible(box: NDArray[np.int32], strength: Gray, mask: Gray, text_px: float) -> bool:
    """Tell whether a piece is too large or too dark to be a speck."""
    x0, y0, x1, y1 = box.tolist()
    if max(x1 - x0, y1 - y0 - 2) > 2 * _LONE_SPECK_SIDE_TH * text_px:
        return True
    weight = float((strength[y0:y1, x0:x1] * mask[y0:y1, x0:x1]).sum()) / 255
    return weight > _SPECK_INK_TH * min(text_px, USUAL_TEXT_PX)


def _are_full_stops(
    pieces: Boxes, is_word: NDArray[np.bool_], is_stray: NDArray[np.bool_], text_px: float
) -> NDArray[np.bool_]:
    """Light type has stops as faint as dust, but dust seldom falls just after words."""
    is_stop = np.zeros(len(pieces), bool)
    specks = np.flatnonzero(~is_word & ~is_stray)
    if len(specks) > np.count_nonzero(is_word):
        return is_stop
    _, _, ends, bottoms = pieces[is_word].T
    for index in specks:
        gaps, drops = (pieces[index, 0] - ends) / text_px, (pieces[index, 3] - bottoms) / text_px
        is_level = (drops > _STOP_DROP_TH[0]) & (drops < _STOP_DROP_TH[1])
        is_stop[index] = (is_level & (gaps > 0) & (gaps < _STOP_GAP_TH)).any()
    return is_stop if 2 * is_stop.sum() >= len(specks) else np.zeros_like(is_stop)


def _belong_to_text(ruling: Ruling, words: Boxes, text_px: float) -> NDArray[np.bool_]:
    """Tell which horizontal rules are underlines or leaders, and so part no cells."""
    belongs = np.zeros(len(ruling.horizontal), bool)
    for index, (at, start, end, _, kind) in enumerate(ruling.horizontal.tolist()):
        down = ruling.vertical
        crossing = down[(down[:, START] < at + TOUCH_PX) & (down[:, END] > at - TOUCH_PX), AT]
        n_crossing = ((crossing > start - TOUCH_PX) & (crossing < end + TOUCH_PX)).sum()
        if kind == Kind.SHADE or n_crossing > 1:
            continue
        x0, y0, x1, y1 = words.T
        is_over = (np.abs(at - y1) < _UNDERLINE_GAP_TH * text_px) & (x1 > start) & (x0 < end)
        covered = (x1[is_over].clip(max=end) - x0[is_over].clip(start)).sum() / (end - start)
        belongs[index] = covered >= _MIN_UNDERLINED_SHARE and (
            max(x0[is_over].min() - start, end - x1[is_over].max())
            < _UNDERLINE_OVERHANG_TH * text_px
        )
        if kind == Kind.DOTTED and not n_crossing:
            gaps = np.minimum(np.abs(start - x1), np.abs(x0 - end))[(y0 + 2 < at) & (at < y1 - 2)]
            belongs[index] |= (gaps < _LEADER_GAP_TH * text_px).any()
    return belongs


# Margins


def _within_borders(horizontal: Rules, vertical: Rules, upright: Upright) -> Box:
    """Return the box inside the table's borders, which is endless where there is none.

    A border is a long rule that comes so close to the image's edge, if only at one end, that no row
    fits beyond it.
    """
    y0, y1 = _borders(horizontal, upright, axis=1)
    x0, x1 = _borders(vertical, upright, axis=0)
    return Box(x0, y0, x1, y1)


def _borders(rules: Rules, upright: Upright, axis: int) -> tuple[float, float]:
    # The rectangle that just fits in a slanted image is shorter than that image's side.
    fitted = upright.to_upright(np.array([[0.0, 0, *upright.source_size]]))[0]
    side_px = upright.source_size[1 - axis] * upright.scale
    reach = max(fitted[3 - axis] - fitted[1 - axis], side_px / 4)
    rules = np.vstack([rules, _joined_pieces(rules[rules[:, KIND] != Kind.SHADE])])
    rules = rules[rules[:, END] - rules[:, START] > _MIN_BORDER_SHARE * reach]
    tips = rules[:, [START, AT, END, AT] if axis else [AT, START, AT, END]]
    low, high = upright.to_source(tips)[:, [axis, axis + 2]].T
    size = upright.source_size[axis]
    margin_px = _MARGIN_TH * np.clip(upright.text_px, *_MARGIN_TEXT_PX) / upright.scale
    # A rule that runs out of the image may be an inner one, of a table that has lost a corner.
    is_whole, middles = (low > 1) & (high < size - 1), (low + high) / 2
    first = rules[is_whole & (low < margin_px) & (middles < size / 2), AT].max(initial=-np.inf)
    last = rules[is_whole & (high > size - margin_px) & (middles > size / 2), AT].min(
        initial=np.inf
    )
    return float(first), float(last)


def _joined_pieces(rules: Rules) -> Rules:
    """Return as one rule each line that blur has broken into pieces, with little missing."""
    rules = rules[np.argsort(rules[:, AT])]
    starts = np.flatnonzero(np.diff(rules[:, AT], prepend=-np.inf) > _SAME_RULE_PX)
    joined = rules[starts]
    joined[:, START] = np.minimum.reduceat(rules[:, START], starts)
    joined[:, END] = np.maximum.reduceat(rules[:, END], starts)
    drawn = np.add.reduceat(rules[:, END] - rules[:, START], starts)
    return joined[drawn > _MIN_BORDER_SHARE * (joined[:, END] - joined[:, START])]


def _rules_between(rules: Rules, across: tuple[float, float], along: tuple[float, float]) -> Rules:
    """Keep the rules that lie in the range `across`, and cut them to the range `along`."""
    slack_px = 3
    rules = rules[(rules[:, AT] > across[0] - slack_px) & (rules[:, AT] < across[1] + slack_px)]
    rules[:, [START, END]] = rules[:, [START, END]].clip(along[0] - slack_px, along[1] + slack_px)
    return rules[rules[:, END] - rules[:, START] > 2 * slack_px]


def _is_stray(words: NDArray[np.float32], inside: Box, upright: Upright) -> NDArray[np.bool_]:
    """Tell which words lie beyond a border, or are slivers that the image's edge cuts off."""
    middles = (words[:, :2] + words[:, 2:]) / 2
    is_beyond = ((middles < inside[:2]) | (middles > inside[2:])).any(axis=1)
    x0, y0, x1, y1 = upright.to_source(words).T
    width, height = upright.source_size
    is_flat = words[:, 3] - words[:, 1] < _CUT_OFF_DEPTH_TH * upright.text_px
    is_slim = words[:, 2] - words[:, 0] < _CUT_OFF_DEPTH_TH * upright.text_px / 2
    at_top_or_bottom, at_side = (y0 <= 1.5) | (y1 >= height - 1.5), (x0 <= 1) | (x1 >= width - 1)
    return np.asarray(is_beyond | (is_flat & at_top_or_bottom) | (is_slim & at_side))
