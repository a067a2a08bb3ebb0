"""Which edges of a grid show on the page, as a rule or as a change of fill."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.styles import Border, BorderFill
from hwpgt.truth.colors import MAX_HIDDEN_CONTRAST, Rgb, fill_rgb, rgb

Span = tuple[int, int]
"""The grid lines on which a cell starts and ends."""


class Edges(NamedTuple):
    """For each grid line of one direction, an entry for each track that it crosses."""

    ruled: NDArray[np.bool_]
    shown: NDArray[np.bool_]


def drawn_edges(
    looks: Sequence[BorderFill], rows: Sequence[Span], cols: Sequence[Span], background: Rgb
) -> tuple[Edges, Edges]:
    """The horizontal and the vertical edges."""
    n_rows, n_cols = (max(1, *(end for _, end in spans)) for spans in (rows, cols))
    fills = [fill_rgb(look.fill, background) for look in looks]
    # One slot of background all round.
    slots = np.full((n_rows + 2, n_cols + 2, 3), background, np.int16)
    for (top, bottom), (left, right), fill in zip(rows, cols, fills, strict=True):
        if fill != background:
            slots[top + 1 : bottom + 1, left + 1 : right + 1] = fill
    across = [(look.top, look.bottom) for look in looks]
    down = [(look.left, look.right) for look in looks]
    return (
        _edges(slots, rows, cols, across, fills, background),
        _edges(slots.swapaxes(0, 1), cols, rows, down, fills, background),
    )


def _edges(
    slots: NDArray[np.int16],
    spans: Sequence[Span],
    lengths: Sequence[Span],
    sides: Sequence[tuple[Border | None, Border | None]],
    fills: Sequence[Rgb],
    background: Rgb,
) -> Edges:
    before, after = slots[:-1, 1:-1], slots[1:, 1:-1]
    strokes: dict[Rgb, NDArray[np.bool_]] = {}

    def stroke(color: Rgb, line: int, length: Span) -> None:
        if color not in strokes:
            strokes[color] = np.zeros(before.shape[:2], np.bool_)
        strokes[color][line, length[0] : length[1]] = True

    for span, length, borders, fill in zip(spans, lengths, sides, fills, strict=True):
        for line, border in zip(span, borders, strict=True):
            if border:
                stroke(rgb(border.color), line, length)
        # A filled cell too thin to be a row or a column prints as a rule.
        if span[0] == span[1] and fill != background:
            stroke(fill, span[0], length)
    ruled = np.zeros(before.shape[:2], np.bool_)
    for color, drawn in strokes.items():
        ruled |= drawn & _differ(before, np.array(color)) & _differ(after, np.array(color))
    return Edges(ruled, ruled | _differ(before, after))


def _differ(one: NDArray[np.int16], other: NDArray[np.int16]) -> NDArray[np.bool_]:
    differs: NDArray[np.bool_] = np.abs(one - other).max(axis=-1) > MAX_HIDDEN_CONTRAST
    return differs
