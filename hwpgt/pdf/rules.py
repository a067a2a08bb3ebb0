"""The paths that a page draws, sorted into rules and figures.

A rule is a horizontal or vertical line, with its pieces joined. A figure is a path that curves or
slants, and so could be taken for writing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pymupdf

from hwpgt.table import Box

# Rules:
# Hancom draws a rule cell by cell, and a dotted one dot by dot.
MAX_GAP_PT = 3.0
MIN_LENGTH_PT = 2.0
MAX_SLANT_PT = 0.2
MIN_WHITE_LEVEL = 0.96
ARCS_IN_DOT = 4
MAX_DOT_PT = 15.0

# Figures:
# Anything smaller is a speck, or a dot of a dotted line.
MIN_FIGURE_PT = 3.0


# --- Rules


Drawing = dict[str, Any]
"""This is a path as `Page.get_cdrawings` gives it."""


class Rule(NamedTuple):
    horizontal: bool
    at_pt: float
    """This is the y of a horizontal rule's middle, or the x of a vertical one's."""
    start_pt: float
    end_pt: float
    width_pt: float
    is_white: bool = False

    @property
    def box(self) -> Box:
        near, far = self.at_pt - self.width_pt / 2, self.at_pt + self.width_pt / 2
        if self.horizontal:
            return Box(self.start_pt, near, self.end_pt, far)
        return Box(near, self.start_pt, far, self.end_pt)


def read_rules(drawings: Iterable[Drawing], turn: pymupdf.Matrix) -> tuple[Rule, ...]:
    """Return the rules, sorted. `turn` maps the paths onto the page as displayed.

    A double line is two rules. White lines count, since they too mark an edge.
    """
    pieces: dict[tuple[bool, float, bool], list[tuple[float, float, float]]] = defaultdict(list)
    is_turned = turn != pymupdf.Identity
    for path in drawings:
        is_white = min(path.get("color") or [0]) > MIN_WHITE_LEVEL
        for start, end, width_pt in _strokes(path):
            if is_turned:
                start, end = pymupdf.Point(start) * turn, pymupdf.Point(end) * turn
            (x0, y0), (x1, y1) = start, end
            if abs(y1 - y0) <= MAX_SLANT_PT and abs(y1 - y0) < abs(x1 - x0):
                pieces[True, round(y0, 2), is_white].append((min(x0, x1), max(x0, x1), width_pt))
            elif abs(x1 - x0) <= MAX_SLANT_PT:
                pieces[False, round(x0, 2), is_white].append((min(y0, y1), max(y0, y1), width_pt))
    return tuple(
        Rule(horizontal, at_pt, start_pt, end_pt, width_pt, is_white)
        for (horizontal, at_pt, is_white), line in sorted(pieces.items())
        for start_pt, end_pt, width_pt in _joined(line)
        if end_pt - start_pt >= MIN_LENGTH_PT
    )


def _strokes(path: Drawing) -> Iterator[tuple[Any, Any, float]]:
    if path["type"] == "f":
        return
    curves = sum(item[0] == "c" for item in path["items"])
    x0, y0, x1, y1 = path["rect"]
    if not curves:
        yield from ((start, end, path["width"]) for start, end in _segments(path["items"]))
    elif curves == len(path["items"]) == ARCS_IN_DOT and max(x1 - x0, y1 - y0) <= MAX_DOT_PT:
        # A round dot may be part of a line in either direction.
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        yield (x0, y), (x1, y), y1 - y0
        yield (x, y0), (x, y1), x1 - x0


def _segments(items: list[tuple[Any, ...]]) -> Iterator[tuple[Any, Any]]:
    for kind, *shape in items:
        if kind == "l":
            yield shape[0], shape[1]
            continue
        if kind == "re":
            x0, y0, x1, y1 = shape[0]
            corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        else:
            upper_left, upper_right, lower_left, lower_right = shape[0]
            corners = [upper_left, upper_right, lower_right, lower_left]
        yield from zip(corners, corners[1:] + corners[:1], strict=True)


def _joined(pieces: list[tuple[float, float, float]]) -> Iterator[tuple[float, float, float]]:
    pieces.sort()
    start, end, width = pieces[0]
    for next_start, next_end, next_width in pieces[1:]:
        if next_start > end + max(MAX_GAP_PT, 3 * width):
            yield start, end, width
            start, end, width = next_start, next_end, next_width
        end, width = max(end, next_end), max(width, next_width)
    yield start, end, width


# --- Figures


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
