"""Pictures, text boxes, figures and equations as pieces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hwpgt.hwp.document import Equation, Run, Shape
from hwpgt.hwp.styles import SHARE_BEFORE, CharStyle, Fill
from hwpgt.render.borders import fill_marks
from hwpgt.render.letters import Letter, Lettering
from hwpgt.render.marks import Area, Canvas, Picture, Stroke
from hwpgt.render.pieces import Stack
from hwpgt.render.spans import draw_letters

_PLACEHOLDER = Fill("#f2f2f2")
_EQUATION_MARKUP = re.compile(r"[{}`~^_#&\"]|\b(rm|it|bold|left|right)\b", re.IGNORECASE)
_EQUATION_SIZE_PT = 10.0


@dataclass(frozen=True, slots=True)
class Figure:
    width_pt: float
    height_pt: float
    shapes: Sequence[tuple[Shape, Stack]]
    """Each with its text."""

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        for shape, text in self.shapes:
            box = shape.box_pt.moved(x, y)
            oval = shape.kind == "ellipse"
            if shape.kind == "line":
                canvas.graphics += _polyline(shape, x, y)
                continue
            unknown = shape.kind == "other" and not (shape.image or shape.fill or shape.outline)
            canvas.graphics += fill_marks(box, _PLACEHOLDER if unknown else shape.fill, oval)
            if shape.image:
                canvas.graphics.append(Picture(box, shape.image, shape.image_crop))
            if shape.kind == "other" and shape.points_pt:
                canvas.graphics += _polyline(shape, x, y)
            elif shape.outline:
                canvas.graphics.append(Area(box, None, shape.outline, oval))
            margins = shape.margins
            spare = max(box.height - margins.top - margins.bottom - text.height_pt, 0.0)
            above = margins.top + SHARE_BEFORE[shape.align] * spare
            text.draw(canvas, box.x0 + margins.left, box.y0 + above)

    def cut(self, room_pt: float, forced: bool) -> None:
        return None


def _polyline(shape: Shape, x: float, y: float) -> list[Stroke]:
    points = [(x + point_x, y + point_y) for point_x, point_y in shape.points_pt]
    border = shape.outline
    return [Stroke(*start, *end, border) for start, end in pairwise(points)] if border else []


@dataclass(frozen=True, slots=True)
class Formula:
    """An equation's script on one line, in the equation's room. Its cell is flagged."""

    width_pt: float
    height_pt: float
    letters: Sequence[Letter]

    @classmethod
    def of(cls, equation: Equation, lettering: Lettering) -> "Formula":
        place = equation.placement
        text = " ".join(_EQUATION_MARKUP.sub(" ", equation.script).split())
        style = CharStyle(min(_EQUATION_SIZE_PT, place.height_pt), italic=True)
        return cls(place.width_pt, place.height_pt, lettering.letters(Run(text, style)))

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        if self.width_pt > 0 and (width := sum(letter.advance_pt for letter in self.letters)):
            baseline = y + self.height_pt / 2 + self.letters[0].pen.size_pt / 3
            draw_letters(canvas, self.letters, x, baseline, min(self.width_pt / width, 1.0))

    def cut(self, room_pt: float, forced: bool) -> None:
        return None
