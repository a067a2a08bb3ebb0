"""Describe each site of a lattice, and its four sides, to a `LatticeNet`."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from hwpgt.parsers.neural.lattice import SAME_LINE, Lattice, Lines
from hwpgt.parsers.neural.marks import Marks
from hwpgt.parsers.neural.networks import are_enclosed
from hwpgt.parsers.neural.rules import AT, END, KIND, START, WEIGHT, Kind

Floats = NDArray[np.float32]

N_FEATURES = 64
_FAR = 12.0
"""Text heights beyond which distances are not told apart."""
_NOWHERE_PX = 1e6


@dataclass(frozen=True, slots=True)
class Sites:
    features: NDArray[np.float16]
    """Rows × columns × N_FEATURES."""
    ruled_above: NDArray[np.bool_]
    ruled_left: NDArray[np.bool_]
    has_words: NDArray[np.bool_]


def describe_sites(marks: Marks, lattice: Lattice) -> Sites:
    enclosed = are_enclosed(marks.horizontal, marks.vertical)
    across, ruled_above, has_words = _describe_rows(marks, lattice.ys, lattice.xs, enclosed[0])
    down, ruled_left, _ = _describe_rows(marks.transposed(), lattice.xs, lattice.ys, enclosed[1])
    features = np.concatenate([across, down.transpose(0, 2, 1)]).transpose(1, 2, 0)
    return Sites(
        torch.from_numpy(features).half().contiguous().numpy(), ruled_above, ruled_left.T, has_words
    )


def _describe_rows(
    marks: Marks, ys: Lines, xs: Lines, is_enclosed: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]:
    """Half of the features: those of the sides above and below each site, and of its height."""
    text_px = marks.text_px
    ruled = _rule_cover(marks, ys, xs, is_enclosed)
    is_ruled = ruled[:3].max(axis=0) > 0.5
    at = np.broadcast_to(ys[:, None], is_ruled.shape)
    rule_above = np.maximum.accumulate(np.where(is_ruled, at, ys[0]))
    rule_below = np.minimum.accumulate(np.where(is_ruled, at, ys[-1])[::-1])[::-1]

    x0, y0, x1, y1 = marks.words.T
    in_column = _overlap(x0, x1, xs)
    in_row = _overlap(y0, y1, ys)
    widths, heights = np.diff(xs), np.diff(ys)
    is_in_column = in_column > np.minimum(0.1 * text_px, (x1 - x0)[:, None] / 2)
    depth = np.minimum(ys[:, None] - y0, y1 - ys[:, None]) / text_px
    crossing = np.clip(depth * 5, 0, 1) @ in_column
    text_above, text_below = _nearest_words(y0, y1, is_in_column, ys)
    up, down = at - text_above, text_below - at

    area = in_row.T @ in_column
    share = in_row / np.maximum(y1 - y0, 1)[:, None]

    def mean_of(values: Floats) -> Floats:
        return np.asarray((in_row.T * values) @ in_column / np.maximum(area, 1))

    def span(length_px: Floats) -> Floats:
        return np.asarray(np.log1p(np.clip(2 * length_px / text_px, 0, 2 * _FAR)) / 2)

    sides = [*ruled, crossing / widths, np.minimum(crossing / text_px, 1)]
    top_margin, bottom_margin = text_below - rule_above, rule_below - text_above
    site_top, site_bottom = down[:-1], up[1:]
    features = [
        *(side[:-1] for side in sides),
        *(side[1:] for side in sides),
        span(up[:-1]),
        span(site_top),
        span(site_bottom),
        span(down[1:]),
        span((up + down)[:-1]),
        np.clip((up + down)[:-1] / text_px, 0, 1.5),
        span(at[:-1] - rule_above[:-1]),
        span(rule_below[1:] - at[1:]),
        span(top_margin[:-1]),
        span(bottom_margin[1:]),
        # Whether the text is centred between its rules, and whether its edges line up.
        np.tanh((top_margin[:-1] - bottom_margin[1:]) / text_px) * (area > 0),
        np.tanh((site_top - site_bottom) / text_px) * (area > 0),
        np.broadcast_to(span(heights)[:, None], area.shape),
        area / (heights[:, None] * widths),
        span(mean_of(y1 - y0)) * 2,
        np.log1p(share.T @ is_in_column),
        *np.broadcast_to(_outermost(len(heights))[:, :, None], (2, *area.shape)),
    ]
    return (
        np.stack(features, dtype=np.float32),
        is_ruled[:-1],
        area > 0.1 * heights[:, None] * widths,
    )


def _outermost(n_rows: int) -> Floats:
    flags = np.zeros((2, n_rows), np.float32)
    flags[0, 0] = flags[1, -1] = 1
    return flags


def _overlap(starts: Floats, ends: Floats, lines: Lines) -> Floats:
    """Of each interval with each space between lines."""
    shared = np.minimum(ends[:, None], lines[1:]) - np.maximum(starts[:, None], lines[:-1])
    return np.asarray(np.maximum(shared, 0))


def _rule_cover(marks: Marks, ys: Lines, xs: Lines, is_enclosed: NDArray[np.bool_]) -> Floats:
    """How much of each side each kind of rule covers, then enclosed rules; then their weight."""
    rules = marks.horizontal
    if not len(rules):
        return np.zeros((len(Kind) + 2, len(ys), len(xs) - 1), np.float32)
    distance = np.abs(ys[:, None] - rules[:, AT])
    on_line = (distance == distance.min(axis=0)) & (distance <= 1.5 * SAME_LINE * marks.text_px)
    cover = _overlap(rules[:, START], rules[:, END], xs) / np.diff(xs)
    sorts = [*(rules[:, KIND] == kind for kind in Kind), is_enclosed]
    kinds = [np.minimum((on_line & is_sort) @ cover, 1) for is_sort in sorts]
    weight = np.log1p((on_line * rules[:, WEIGHT]) @ cover * 20 / marks.text_px)
    return np.stack([*kinds, weight], dtype=np.float32)


def _nearest_words(
    tops: Floats, bottoms: Floats, is_in_column: NDArray[np.bool_], ys: Lines
) -> tuple[Floats, Floats]:
    """For each line and column: the bottom of the last word above, and the top of the next."""
    words, columns = np.nonzero(is_in_column)
    next_line = np.searchsorted(ys, (tops + bottoms) / 2)[words]
    shape = len(ys) + 1, is_in_column.shape[1]
    lowest, highest = np.full(shape, -_NOWHERE_PX, "f4"), np.full(shape, _NOWHERE_PX, "f4")
    np.maximum.at(lowest, (next_line, columns), bottoms[words])
    np.minimum.at(highest, (next_line, columns), tops[words])
    return np.maximum.accumulate(lowest)[:-1], np.minimum.accumulate(highest[::-1])[::-1][1:]
