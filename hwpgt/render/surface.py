"""A page or the inside of a cell, and the room that is still free on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hwpgt.render.pieces import SLACK_PT, Entry
from hwpgt.table import Box


@dataclass(slots=True)
class Surface:
    paper: Box
    body: Box
    entries: list[Entry] = field(default_factory=list)
    taken: list[Box] = field(default_factory=list)
    """What a float must not cover."""
    floats: list[Box] = field(default_factory=list)
    """What text must not cover."""
    barriers: list[Box] = field(default_factory=list)
    """What no line, even a blank one, may stand beside."""

    def put(self, entry: Entry) -> Box:
        x, y, piece = entry.x, entry.y, entry.piece
        box = Box(x, y, x + piece.width_pt, y + piece.height_pt)
        self.entries.append(entry)
        if box.area:
            self.taken.append(box)
        return box

    def top_for_float(self, box: Box) -> float:
        return _below(self.taken, box)

    def top_past_barriers(self, column: Box, top: float, bottom: float) -> float:
        return _below(self.barriers, Box(column.x0, top, column.x1, bottom))

    def top_for_line(self, box: Box, column: Box) -> float:
        while self.floats:
            top = max(self.top_past_barriers(column, box.y0, box.y1), _below(self.floats, box))
            if top == box.y0:
                break
            box = Box(box.x0, top, box.x1, top + box.height)
        return box.y0


class Column(NamedTuple):
    surface: Surface
    box: Box


def _below(obstacles: Sequence[Box], box: Box) -> float:
    """The first top, from the box's own, at which it overlaps no obstacle."""
    for obstacle in sorted(obstacles, key=lambda other: other.y0):
        shared = box.clipped(obstacle)
        if shared.width > SLACK_PT and shared.height > min(SLACK_PT, box.height / 2):
            box = Box(box.x0, obstacle.y1, box.x1, obstacle.y1 + box.height)
    return box.y0
