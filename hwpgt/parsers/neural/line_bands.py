"""The bands of a cell that each hold one line of text."""

from itertools import pairwise

import numpy as np

from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.masks import piece_boxes, sizes

Band = tuple[int, int]

# In letter heights.
_ONE_LINE = ((1.3, 0.33), (1.6, 0.14))
"""Two bands are one line if, together, they are at most this tall and this far apart."""
_TALLEST_LINE = 1.25
_TOUCHING_LINES_HEIGHT = 1.7
_SHORTEST_LINE = 0.7
_MAX_CUT_COST = 0.5


def line_bands(mask: Gray, text_px: float) -> list[Band]:
    edges = np.flatnonzero(np.diff(mask.any(axis=1), prepend=False, append=False)).tolist()
    bands = list(zip(edges[::2], edges[1::2], strict=True))
    # Twice, since a short line may be whole only once its lower jamo have joined the band above.
    for _ in range(2):
        parted = [part for band in bands for part in _part_touching(band, mask, text_px)]
        bands = _joined(parted, text_px)
        if len(bands) == len(parted):
            break
    return bands


def _joined(bands: list[Band], text_px: float) -> list[Band]:
    """Jamo stacked in a short line, accents and underlines leave gaps inside a line."""
    bands = list(bands)
    line_px = max([text_px, *(end - start for start, end in bands)])
    while joinable := [
        # Bands with no gap between them were cut apart, so they are the last to be joined.
        (lower[0] == upper[1], lower[0] - upper[1], lower[1] - upper[0], at)
        for at, (upper, lower) in enumerate(pairwise(bands))
        if any(
            lower[1] - upper[0] <= height * line_px and lower[0] - upper[1] <= gap * line_px
            for height, gap in _ONE_LINE
        )
    ]:
        *_, at = min(joinable)
        bands[at : at + 2] = [(bands[at][0], bands[at + 1][1])]
    return bands


def _part_touching(band: Band, mask: Gray, text_px: float) -> list[Band]:
    """Cut where few strokes cross, and where both parts are as tall as whole lines."""
    start, end = band
    if end - start < 1.4 * text_px:
        return [band]
    own = mask[start:end]
    letter_px = _letter_px(own, text_px)
    margin = max(round(_SHORTEST_LINE * letter_px), round(0.5 * text_px))
    if len(own) < max(_TOUCHING_LINES_HEIGHT * letter_px, 2 * margin + 1):
        return [band]
    crossing = np.count_nonzero(own[1:] & own[:-1], axis=1)
    cuts = np.arange(margin, len(own) - margin + 1)
    # A short line has little ink at any height, so ink alone would cut through its middle.
    misfit = _misfit(cuts / letter_px) + _misfit((len(own) - cuts) / letter_px)
    costs = crossing[cuts - 1] / max(crossing.mean(), 1) + misfit
    if costs.min() > _MAX_CUT_COST:
        return [band]
    cut = start + int(cuts[costs.argmin()])
    halves = (start, cut), (cut, end)
    return [part for half in halves for part in _part_touching(half, mask, text_px)]


def _letter_px(mask: Gray, text_px: float) -> float:
    """Where letters of two lines touch, they make a few pieces of twice the height."""
    heights = sizes(piece_boxes(mask))[1]
    usual = heights[heights < 1.5 * text_px]
    return float(np.percentile(usual if 3 * len(usual) > 2 * len(heights) else heights, 88))


def _misfit(heights: np.ndarray) -> np.ndarray:
    """How far each is from the height of one line, or of several."""
    return np.asarray(np.minimum(heights - _TALLEST_LINE, _TOUCHING_LINES_HEIGHT - heights).clip(0))
