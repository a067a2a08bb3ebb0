"""The paths of a page that could be taken for writing: those that curve or slant."""

from collections.abc import Iterable
from typing import Any

import pymupdf

from hwpgt.table import Box
from hwpgt.truth.pdf_rules import MAX_SLANT_PT, Drawing

# Anything smaller is a speck, or a dot of a dotted line.
MIN_FIGURE_PT = 3.0


def read_figures(drawings: Iterable[Drawing], turn: pymupdf.Matrix) -> tuple[Box, ...]:
    boxes = (
        Box(*(pymupdf.Rect(path["rect"]) * turn))
        for path in drawings
        if any(map(_curves_or_slants, path["items"]))
    )
    return tuple(box for box in boxes if max(box.width, box.height) >= MIN_FIGURE_PT)


def _curves_or_slants(item: tuple[Any, ...]) -> bool:
    if item[0] != "l":
        return bool(item[0] == "c")
    (x0, y0), (x1, y1) = item[1:]
    return bool(min(abs(x1 - x0), abs(y1 - y0)) > MAX_SLANT_PT)
