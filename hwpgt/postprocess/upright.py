"""Setting a page upright and level, going by the tables that were found on it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from PIL.Image import Image, Resampling

from hwpgt.table import Box, Table

MIN_SKEW_DEGREES = 0.15


@dataclass(frozen=True, slots=True)
class UprightPage:
    """A turn of an image about its centre: by `rotation` and then by `skew`, both clockwise."""

    source_size: tuple[int, int]
    rotation: int = 0
    skew_degrees: float = 0.0

    @classmethod
    def of(cls, size: tuple[int, int], tables: Iterable[Table], rotation: int) -> UprightPage:
        """Find the turn that levels the rows of the tables that have this rotation."""
        turned, slopes = cls(size, rotation), []
        for table in tables:
            for row in table.cells_by_row() if table.rotation == rotation else ():
                centres = [turned.box(c.box).centre for c in row if c.box and c.row_span == 1]
                if len(centres) > 1:
                    (x0, y0), (x1, y1) = centres[0], centres[-1]
                    slopes.append(math.degrees(math.atan2(y1 - y0, abs(x1 - x0))))
        skew = -median(slopes or [0])
        return cls(size, rotation, skew) if abs(skew) >= MIN_SKEW_DEGREES else turned

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.source_size
        return (height, width) if self.rotation % 180 else (width, height)

    def draw(self, image: Image) -> Image:
        image = image.rotate(-self.rotation, expand=True) if self.rotation else image
        if not self.skew_degrees:
            return image
        return image.rotate(-self.skew_degrees, Resampling.BILINEAR, fillcolor="white")

    def box(self, source: Box) -> Box:
        """Return the level box that a box round a tilted one in the source stands for."""
        if not (self.rotation or self.skew_degrees):
            return source
        x, y = _turned(source, self.source_size, self.size, self.rotation + self.skew_degrees)
        across, down = _extents(source, self.rotation)
        cos, sin = _cos_sin(abs(self.skew_degrees))
        across, down = (cos * across - sin * down), (cos * down - sin * across)
        across, down = (max(side / (cos**2 - sin**2), 1) for side in (across, down))
        return Box(x - across / 2, y - down / 2, x + across / 2, y + down / 2)

    def source_box(self, box: Box) -> Box:
        x, y = _turned(box, self.size, self.source_size, -self.rotation - self.skew_degrees)
        across, down = _extents(box, self.rotation)
        cos, sin = _cos_sin(abs(self.skew_degrees))
        across, down = (cos * across + sin * down), (cos * down + sin * across)
        sides = x - across / 2, y - down / 2, x + across / 2, y + down / 2
        return Box(*(round(side, 1) for side in sides))


def _cos_sin(degrees: float) -> tuple[float, float]:
    return math.cos(math.radians(degrees)), math.sin(math.radians(degrees))


def _extents(box: Box, rotation: int) -> tuple[float, float]:
    return (box.height, box.width) if rotation % 180 else (box.width, box.height)


def _turned(
    box: Box, size: tuple[int, int], new_size: tuple[int, int], degrees: float
) -> tuple[float, float]:
    """Return where the box's centre goes when its image is turned clockwise."""
    x, y = box.centre[0] - size[0] / 2, box.centre[1] - size[1] / 2
    cos, sin = _cos_sin(degrees)
    return new_size[0] / 2 + x * cos - y * sin, new_size[1] / 2 + x * sin + y * cos
