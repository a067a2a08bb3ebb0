"""Where the shapes of a drawing lie."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import PIL.Image

from hwpgt.hwp.codes import pt
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import Image
from hwpgt.table import Box

Point = tuple[float, float]
_UNITS_PER_PIXEL = 75


class Matrix(NamedTuple):
    """An affine transform in stored units, row by row."""

    xx: float = 1.0
    xy: float = 0.0
    dx: float = 0.0
    yx: float = 0.0
    yy: float = 1.0
    dy: float = 0.0

    @classmethod
    def product(cls, matrices: Iterable[Matrix]) -> Matrix:
        """A shape's stored matrices include those of the groups around it."""
        return reduce(cls._times, matrices, cls())

    def point_pt(self, x: float, y: float) -> Point:
        moved = self.xx * x + self.xy * y + self.dx, self.yx * x + self.yy * y + self.dy
        if not all(map(math.isfinite, moved)):
            raise damaged("a shape has no position")
        return round(pt(moved[0]), 2), round(pt(moved[1]), 2)

    def box_pt(self, width: float, height: float) -> Box:
        corners = (self.point_pt(x, y) for x in (0, width) for y in (0, height))
        return Box.around(Box(x, y, x, y) for x, y in corners)

    def _times(self, inner: Matrix) -> Matrix:
        return Matrix(
            self.xx * inner.xx + self.xy * inner.yx,
            self.xx * inner.xy + self.xy * inner.yy,
            self.xx * inner.dx + self.xy * inner.dy + self.dx,
            self.yx * inner.xx + self.yy * inner.yx,
            self.yx * inner.xy + self.yy * inner.yy,
            self.yx * inner.dx + self.yy * inner.dy + self.dy,
        )


def crop_shares(clip: Box, size: tuple[int, int], image: Image) -> Box | None:
    """The part of a picture that is shown, or None for all of it."""
    width, height = size if all(size) else _natural_size(image)
    if width <= 0 or height <= 0:
        return None
    whole = Box(0.0, 0.0, 1.0, 1.0)
    shares = Box(clip.x0 / width, clip.y0 / height, clip.x1 / width, clip.y1 / height)
    shares = shares.clipped(whole)
    return shares if shares.area and shares != whole else None


def _natural_size(image: Image) -> tuple[int, int]:
    """Older files do not store it. Only the picture's header is read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = PIL.Image.open(io.BytesIO(image.data), formats=("BMP", "GIF", "JPEG", "PNG"))
    except (OSError, ValueError, PIL.Image.DecompressionBombError):
        return 0, 0
    return picture.width * _UNITS_PER_PIXEL, picture.height * _UNITS_PER_PIXEL
