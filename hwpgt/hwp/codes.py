"""Turns the values that every format stores into the model's: units, choices and positions.

Each table of choices is keyed by HWPX's names, in the order of HWP 5's codes.
"""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from typing import Generic, Literal, NamedTuple, TypeVar

import PIL.Image

from hwpgt.hwp.refusals import MAX_PAGE_SIDE_PT, damaged, too_large
from hwpgt.hwp.styles import (
    Alignment,
    Image,
    LineKind,
    Margins,
    PageSetup,
    PictureEffect,
    ScriptStyle,
    VerticalAlignment,
)
from hwpgt.table import Box

T = TypeVar("T")

UNITS_PER_PT = 100
_PT_PER_MM = 72 / 25.4
NO_BREAK_SPACE, FIXED_SPACE = "\u00a0", "\u2002"
BORDER_WIDTHS_MM = (0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 1, 1.5, 2, 3, 4, 5)

# Where the shapes of a drawing lie
Point = tuple[float, float]
_UNITS_PER_PIXEL = 75


class Choices(Generic[T]):
    """Gives a value by its code or its name. An unknown one gives the default, as in Hancom."""

    def __init__(self, by_name: Mapping[str, T], default: T) -> None:
        self._values: dict[int | str, T] = dict(enumerate(by_name.values()))
        self._values.update(by_name.items())
        self._default = default

    def __getitem__(self, key: int | str) -> T:
        return self._values.get(key, self._default)


LINE_KINDS = Choices[LineKind | None](
    {
        "NONE": None,
        "SOLID": "solid",
        "DOT": "dash",  # HWPX has these two names the wrong way round
        "DASH": "dot",
        "DASH_DOT": "dash_dot",
        "DASH_DOT_DOT": "dash_dot",
        "LONG_DASH": "dash",
        "CIRCLE": "dot",
        "DOUBLE_SLIM": "double",
        "SLIM_THICK": "double",
        "THICK_SLIM": "double",
        "SLIM_THICK_SLIM": "triple",
        "WAVE": "wave",
        "DOUBLEWAVE": "wave",
    },
    "solid",
)
ALIGNMENTS = Choices[Alignment](
    {
        "JUSTIFY": "justify",
        "LEFT": "left",
        "RIGHT": "right",
        "CENTER": "center",
        "DISTRIBUTE": "distribute",
        "DISTRIBUTE_SPACE": "divide",
    },
    "justify",
)
LINE_SPACINGS = Choices[Literal["percent", "fixed", "between", "at_least"]](
    {"PERCENT": "percent", "FIXED": "fixed", "BETWEEN_LINES": "between", "AT_LEAST": "at_least"},
    "percent",
)
HEADINGS = Choices[Literal["outline", "number", "bullet"] | None](
    {"NONE": None, "OUTLINE": "outline", "NUMBER": "number", "BULLET": "bullet"}, None
)
TAB_ALIGNMENTS = Choices[Literal["left", "right", "center", "decimal"]](
    {"LEFT": "left", "RIGHT": "right", "CENTER": "center", "DECIMAL": "decimal"}, "left"
)
VERTICAL_ALIGNMENTS = Choices[VerticalAlignment](
    {"TOP": "top", "CENTER": "center", "BOTTOM": "bottom", "INSIDE": "top", "OUTSIDE": "bottom"},
    "top",
)
HORIZONTAL_ALIGNMENTS = Choices[Literal["left", "center", "right"]](
    {"LEFT": "left", "CENTER": "center", "RIGHT": "right", "INSIDE": "left", "OUTSIDE": "right"},
    "left",
)
X_ORIGINS = Choices[Literal["paper", "page", "column", "paragraph"]](
    {"PAPER": "paper", "PAGE": "page", "COLUMN": "column", "PARA": "paragraph"}, "paragraph"
)
Y_ORIGINS = Choices[Literal["paper", "page", "paragraph"]](
    {"PAPER": "paper", "PAGE": "page", "PARA": "paragraph"}, "paragraph"
)
PICTURE_EFFECTS = Choices[PictureEffect | None](
    {"REAL_PIC": None, "GRAY_SCALE": "grey", "BLACK_WHITE": "black_and_white"}, None
)
WRAPS = Choices[Literal["around", "top_and_bottom", "behind", "in_front"]](
    {
        "SQUARE": "around",
        "TOP_AND_BOTTOM": "top_and_bottom",
        "BEHIND_TEXT": "behind",
        "IN_FRONT_OF_TEXT": "in_front",
        "TIGHT": "around",
        "THROUGH": "around",
    },
    "top_and_bottom",
)
CAPTION_SIDES = Choices[Literal["left", "right", "top", "bottom"]](
    {"LEFT": "left", "RIGHT": "right", "TOP": "top", "BOTTOM": "bottom"}, "top"
)
PAGE_BREAKS = Choices[Literal["never", "between_rows", "inside_cells"]](
    {"NONE": "never", "TABLE": "between_rows", "CELL": "inside_cells"}, "inside_cells"
)
PAGE_PARITIES = Choices[Literal["all", "even", "odd", "one"]](
    {"BOTH": "all", "EVEN": "even", "ODD": "odd", "LAST_PAGE": "one", "OPTIONAL_PAGE": "one"}, "all"
)


def pt(units: float) -> float:
    return units / UNITS_PER_PT


def paragraph_pt(stored: int, base_size_pt: float) -> float:
    """Paragraph lengths are doubled. An odd one is in hundredths of a half-width character."""
    return (stored >> 1) * base_size_pt / 200 if stored & 1 else pt(stored >> 1)


@lru_cache(maxsize=1024)
def script_style(font: str | None, width: int, spacing: int, size: int, offset: int) -> ScriptStyle:
    """Makes a script's style from the stored percentages."""
    font = font or ScriptStyle().font
    return ScriptStyle(font, width / 100 or 1.0, spacing / 100, size / 100 or 1.0, offset / 100)


@lru_cache(maxsize=1024)
def margins_pt(left: float, right: float, top: float, bottom: float) -> Margins:
    return Margins(pt(left), pt(right), pt(top), pt(bottom))


def border_width_pt(width_mm: float) -> float:
    return round(width_mm * _PT_PER_MM, 2)


def colour(bgr: int) -> str:
    return f"#{bgr & 0xFF:02x}{bgr >> 8 & 0xFF:02x}{bgr >> 16 & 0xFF:02x}"


def optional_colour(bgr: int) -> str | None:
    """A colour with its top byte set is transparent."""
    return None if bgr >> 24 else colour(bgr)


def page_setup(
    size: tuple[int, int],
    margins: Margins,
    header_footer: tuple[int, int],
    gutter: int,
    *,
    landscape: bool,
    gutter_on_top: bool,
) -> PageSetup:
    """Makes a page set-up from the stored values, which give a landscape page's size upright."""
    width_pt, height_pt = map(pt, reversed(size) if landscape else size)
    if max(width_pt, height_pt) > MAX_PAGE_SIDE_PT:
        limit_mm = MAX_PAGE_SIDE_PT / _PT_PER_MM
        raise too_large(f"a page's side is over {limit_mm:,.0f} mm", "choose smaller paper")
    if min(width_pt, height_pt) < 0:
        raise damaged("a page has a negative size")
    if not width_pt or not height_pt:
        return PageSetup()
    if gutter_on_top:
        margins = margins._replace(top=margins.top + pt(gutter))
    else:
        margins = margins._replace(left=margins.left + pt(gutter))
    return PageSetup(width_pt, height_pt, margins, *map(pt, header_footer))


# Where the shapes of a drawing lie


class Matrix(NamedTuple):
    """Holds an affine transform in stored units, row by row."""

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


def adjusted(image: Image, effect: int | str, brightness: int, contrast: int) -> Image:
    """Returns an embedded picture with the settings of one place that shows it."""
    levels = (min(max(level, -100), 100) for level in (brightness, contrast))
    return Image(image.data, PICTURE_EFFECTS[effect], *levels)


def crop_shares(clip: Box, size: tuple[int, int], image: Image) -> Box | None:
    """Returns the part of a picture that is shown, or None for all of it."""
    width, height = size if all(size) else _natural_size(image)
    if width <= 0 or height <= 0:
        return None
    whole = Box(0.0, 0.0, 1.0, 1.0)
    shares = Box(clip.x0 / width, clip.y0 / height, clip.x1 / width, clip.y1 / height)
    shares = shares.clipped(whole)
    return shares if shares.area and shares != whole else None


def _natural_size(image: Image) -> tuple[int, int]:
    """Reads the size from the picture's header, since older files do not store it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = PIL.Image.open(io.BytesIO(image.data), formats=("BMP", "GIF", "JPEG", "PNG"))
    except (OSError, ValueError, PIL.Image.DecompressionBombError):
        return 0, 0
    return picture.width * _UNITS_PER_PIXEL, picture.height * _UNITS_PER_PIXEL
