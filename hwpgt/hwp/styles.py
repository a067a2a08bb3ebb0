"""Describes how text, cells and pages look. Colours are `#rrggbb`."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

BLACK = "#000000"
WHITE = "#ffffff"

LineKind = Literal["solid", "dash", "dot", "dash_dot", "double", "triple", "wave"]
Alignment = Literal["justify", "left", "right", "center", "distribute", "divide"]
VerticalAlignment = Literal["top", "center", "bottom"]
PictureEffect = Literal["grey", "black_and_white"]

SHARE_BEFORE = {"left": 0.0, "top": 0.0, "center": 0.5, "right": 1.0, "bottom": 1.0}
"""Each alignment leaves this share of the spare room before its content."""


class Margins(NamedTuple):
    """All four are in points."""

    left: float = 0.0
    right: float = 0.0
    top: float = 0.0
    bottom: float = 0.0


class Script(IntEnum):
    """HWP sets font, width and spacing apart for each of these."""

    HANGUL = 0
    LATIN = 1
    HANJA = 2
    JAPANESE = 3
    OTHER = 4
    SYMBOL = 5
    USER = 6


@dataclass(frozen=True, slots=True)
class ScriptStyle:
    font: str = "함초롬바탕"
    width: float = 1.0
    """장평 scales the glyphs horizontally."""
    spacing: float = 0.0
    """자간 is added to each advance, as a share of it."""
    size: float = 1.0
    """The size is a share of the style's `size_pt`."""
    offset: float = 0.0
    """The glyphs sit this far below the baseline, as a share of the size."""


@dataclass(frozen=True, slots=True)
class CharStyle:
    size_pt: float = 10.0
    scripts: tuple[ScriptStyle, ...] = (ScriptStyle(),) * len(Script)
    """They are indexed by `Script`."""
    color: str = BLACK
    shade: str | None = None
    bold: bool = False
    italic: bool = False
    underline: bool = False
    strike: bool = False
    superscript: bool = False
    subscript: bool = False
    font_space: bool = False
    """A space has the font's own width, not half the size."""


@dataclass(frozen=True, slots=True)
class Border:
    kind: LineKind = "solid"
    width_pt: float = 0.34
    color: str = BLACK


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes
    """The file may be in any format. It is empty if the document only links to it."""
    effect: PictureEffect | None = None
    brightness: int = 0
    contrast: int = 0
    """Both are percentages from -100 to 100. Hancom's watermark setting is 70 and -50."""


@dataclass(frozen=True, slots=True)
class Gradient:
    colors: tuple[str, ...]
    radial: bool = False
    angle_deg: float = 0.0


@dataclass(frozen=True, slots=True)
class Fill:
    color: str | None = None
    hatch_color: str | None = None
    gradient: Gradient | None = None
    image: Image | None = None


@dataclass(frozen=True, slots=True)
class BorderFill:
    """A side, diagonal or fill that is None is not drawn."""

    left: Border | None = None
    right: Border | None = None
    top: Border | None = None
    bottom: Border | None = None
    slash: Border | None = None
    backslash: Border | None = None
    fill: Fill | None = None
    mid_horizontal: Border | None = None
    """중심선 is a line across the middle of the cell, as the bars of a schedule are drawn."""
    mid_vertical: Border | None = None


@dataclass(frozen=True, slots=True)
class TabStop:
    position_pt: float
    align: Literal["left", "right", "center", "decimal"] = "left"
    leader: bool = False


@dataclass(frozen=True, slots=True)
class ParagraphStyle:
    align: Alignment = "justify"
    margins: Margins = Margins()
    """Top and bottom are the space before and after."""
    indent_pt: float = 0.0
    """Positive indents the first line; negative indents the others."""
    line_spacing: float = 160.0
    """It is a percentage if its kind is `percent`, and otherwise in points."""
    line_spacing_kind: Literal["percent", "fixed", "between", "at_least"] = "percent"
    break_hangul_anywhere: bool = True
    page_break_before: bool = False
    tabs: tuple[TabStop, ...] = ()
    border_fill: BorderFill = BorderFill()


@dataclass(frozen=True, slots=True)
class PageSetup:
    """Describes the paper as printed, so a landscape page is wider than it is tall."""

    width_pt: float = 595.28
    height_pt: float = 841.88
    margins: Margins = Margins(85.04, 85.04, 56.68, 42.52)
    """The gutter is included. The header and footer lie inside these margins."""
    header_pt: float = 42.52
    footer_pt: float = 42.52
