"""What a crop's margin has caught of its neighbours: a caption's foot, or another table's rule."""

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.rules import AT, END, START, Rules
from hwpgt.parsers.neural.straighten import Upright
from hwpgt.table import Box

# In text heights. A crop's margin is 4 pt, however small or large its type.
_MARGIN = 0.62
_USUAL_TEXT_PX = (20, 25)
_CUT_OFF_DEPTH = 0.5
_MIN_RIM_SHARE = 0.7


def within_rims(horizontal: Rules, vertical: Rules, upright: Upright) -> Box:
    """No row fits beyond a long rule that comes close to the edge, if only at one end."""
    y0, y1 = _rims(horizontal, upright, axis=1)
    x0, x1 = _rims(vertical, upright, axis=0)
    return Box(x0, y0, x1, y1)


def _rims(rules: Rules, upright: Upright, axis: int) -> tuple[float, float]:
    reach = upright.gray.shape[axis]
    rules = rules[rules[:, END] - rules[:, START] > _MIN_RIM_SHARE * reach]
    tips = rules[:, [START, AT, END, AT] if axis else [AT, START, AT, END]]
    low, high = upright.to_source(tips)[:, [axis, axis + 2]].T
    size = upright.source_size[axis]
    margin_px = _MARGIN * np.clip(upright.text_px, *_USUAL_TEXT_PX) / upright.scale
    first = rules[(low < margin_px) & (high < size / 2), AT].max(initial=-np.inf)
    last = rules[(high > size - margin_px) & (low > size / 2), AT].min(initial=np.inf)
    return float(first), float(last)


def rules_between(rules: Rules, across: tuple[float, float], along: tuple[float, float]) -> Rules:
    """Those that lie in the range `across`, cut to the range `along`. A rim has some thickness."""
    slack_px = 3
    rules = rules[(rules[:, AT] > across[0] - slack_px) & (rules[:, AT] < across[1] + slack_px)]
    rules[:, [START, END]] = rules[:, [START, END]].clip(along[0] - slack_px, along[1] + slack_px)
    return rules[rules[:, END] - rules[:, START] > 2 * slack_px]


def is_stray(words: NDArray[np.float32], inside: Box, upright: Upright) -> NDArray[np.bool_]:
    """Words beyond a rim, and slivers that the edge of the image cuts off."""
    middles = (words[:, :2] + words[:, 2:]) / 2
    is_beyond = ((middles < inside[:2]) | (middles > inside[2:])).any(axis=1)
    x0, y0, x1, y1 = upright.to_source(words).T
    width, height = upright.source_size
    is_flat = words[:, 3] - words[:, 1] < _CUT_OFF_DEPTH * upright.text_px
    is_slim = words[:, 2] - words[:, 0] < _CUT_OFF_DEPTH * upright.text_px / 2
    at_top_or_bottom, at_side = (y0 <= 1.5) | (y1 >= height - 1.5), (x0 <= 1) | (x1 >= width - 1)
    return np.asarray(is_beyond | (is_flat & at_top_or_bottom) | (is_slim & at_side))
