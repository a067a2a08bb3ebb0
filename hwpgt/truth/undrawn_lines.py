"""Grid lines that the page cannot tell from a neighbour.

A title row often ends its cells where no column does. With no rule there, that edge would make
a column of its own, and give every value to the right of it an address that nothing shows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from hwpgt.truth.edges import Span


class Occupant(NamedTuple):
    span: Span
    content_pt: tuple[float, float] | None
    """Where its text or objects start and end. None if it is blank."""


@dataclass(slots=True)
class _Line:
    first: int
    last: int
    """The given lines that it stands for."""
    at_pt: float
    lowest_pt: float = -inf
    highest_pt: float = inf
    """How far it could move unseen."""
    latest_start: int = -1
    """Of the cells that end on it."""


def join_undrawn_lines(
    lines_pt: Sequence[float], is_shown: Sequence[bool], cells: Iterable[Occupant]
) -> tuple[list[float], list[int]]:
    """The lines that are left, and each given line's new number. The nearest are joined first."""
    lines = [_Line(number, number, at_pt) for number, at_pt in enumerate(lines_pt)]
    for (start, end), content_pt in cells:
        before, after = lines[start], lines[end]
        after.latest_start = max(after.latest_start, start)
        if content_pt:
            before.highest_pt = min(before.highest_pt, max(content_pt[0], before.at_pt))
            after.lowest_pt = max(after.lowest_pt, min(content_pt[1], after.at_pt))
    for line, shown in zip(lines, is_shown, strict=True):
        if shown or line is lines[0] or line is lines[-1]:
            line.lowest_pt = line.highest_pt = line.at_pt

    for track in sorted(range(len(lines) - 1), key=lambda at: lines_pt[at + 1] - lines_pt[at]):
        if joined := _joined(lines[track], lines[track + 1]):
            lines[joined.first : joined.last + 1] = [joined] * (joined.last + 1 - joined.first)
    left = {line.first: line.at_pt for line in lines}
    numbers = {first: number for number, first in enumerate(left)}
    return list(left.values()), [numbers[line.first] for line in lines]


def _joined(one: _Line, other: _Line) -> _Line | None:
    """None if that would close a cell, move what is drawn, or cross some content."""
    lowest_pt = max(one.lowest_pt, other.lowest_pt, one.at_pt)
    highest_pt = min(one.highest_pt, other.highest_pt, other.at_pt)
    if other.latest_start >= one.first or lowest_pt > highest_pt:
        return None
    return _Line(
        one.first,
        other.last,
        (lowest_pt + highest_pt) / 2,
        max(one.lowest_pt, other.lowest_pt),
        min(one.highest_pt, other.highest_pt),
        max(one.latest_start, other.latest_start),
    )
