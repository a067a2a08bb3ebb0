"""Boxes as their four corners, which is how SPADE and PaddleOCR write them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from hwpgt.table import Box


def corners(box: Sequence[float]) -> list[list[float]]:
    """They go clockwise from the top left."""
    x0, y0, x1, y1 = box
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]


def read_corners(written: Sequence[Any]) -> Box:
    """A box is written as four corners, or as two opposite ones: x0, y0, x1, y1."""
    try:
        numbers = list(map(float, _flat(written)))
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) not in (4, 8) or not all(map(math.isfinite, numbers)):
        raise ValueError(f"the box {written} is neither four corners nor x0, y0, x1, y1")
    xs, ys = numbers[::2], numbers[1::2]
    if len(written) == len(numbers) == 4 and (xs[1] < xs[0] or ys[1] < ys[0]):
        raise ValueError(f"the box {written} ends before it starts; is it x, y, width, height?")
    return Box(min(xs), min(ys), max(xs), max(ys))


def _flat(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        yield from _flat(value) if isinstance(value, list) else [value]
