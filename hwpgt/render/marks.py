"""What is drawn on a page, in points from its top left."""

from dataclasses import dataclass, field
from typing import NamedTuple

from hwpgt.hwp.document import NativeTable
from hwpgt.hwp.styles import Border, Fill, Image
from hwpgt.render.fonts import Font
from hwpgt.table import Box
from hwpgt.truth.claims import PlacedCell


class Text(NamedTuple):
    text: str
    x: float
    baseline: float
    font: Font
    size: float
    color: str
    scale_x: float = 1.0
    letter_spacing: float = 0.0
    word_spacing: float = 0.0
    italic: bool = False


class Stroke(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    border: Border


class Area(NamedTuple):
    box: Box
    fill: Fill | None
    outline: Border | None = None
    oval: bool = False


class Picture(NamedTuple):
    box: Box
    image: Image
    crop: Box | None = None


Graphic = Stroke | Area | Picture


@dataclass(slots=True)
class Canvas:
    """Graphics are painted in order, and all text lies over them."""

    graphics: list[Graphic] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    tables: list["DrawnTable"] = field(default_factory=list)


class DrawnTable(NamedTuple):
    table: NativeTable
    fragment: int
    cells: tuple[PlacedCell, ...]


class Sheet(NamedTuple):
    width_pt: float
    height_pt: float
    canvas: Canvas
