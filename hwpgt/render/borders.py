"""The fills, rules and diagonals of cells."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hwpgt.hwp.styles import Border, BorderFill, Fill
from hwpgt.render.primitives import Area, Canvas, Graphic, Picture, Stroke
from hwpgt.table import Box

_TOUCHING_PT = 0.01


@dataclass(frozen=True, slots=True)
class Panel:
    """A filled or framed rectangle behind a paragraph's line."""

    width_pt: float
    height_pt: float
    look: BorderFill

    def draw(self, canvas: Canvas, x: float, y: float) -> None:
        box = Box(x, y, x + self.width_pt, y + self.height_pt)
        canvas.graphics += [*fill_marks(box, self.look.fill), *rule_marks([(box, self.look)])]

    def cut(self, room_pt: float, forced: bool) -> None:
        return None


def fill_marks(box: Box, fill: Fill | None, oval: bool = False) -> Iterator[Graphic]:
    if fill:
        yield Area(box, fill, oval=oval)
        if fill.image:
            yield Picture(box, fill.image)


def rule_marks(cells: Iterable[tuple[Box, BorderFill]]) -> list[Stroke]:
    """Sides that continue each other become one stroke, so that dashes run evenly."""
    sides: dict[tuple[Border, bool, float], list[tuple[float, float]]] = {}
    strokes = []
    for box, look in cells:
        for border, level in ((look.top, box.y0), (look.bottom, box.y1)):
            if border:
                sides.setdefault((border, True, round(level, 2)), []).append((box.x0, box.x1))
        for border, level in ((look.left, box.x0), (look.right, box.x1)):
            if border:
                sides.setdefault((border, False, round(level, 2)), []).append((box.y0, box.y1))
        x, y = box.centre
        if look.mid_horizontal:
            strokes.append(Stroke(box.x0, y, box.x1, y, look.mid_horizontal))
        if look.mid_vertical:
            strokes.append(Stroke(x, box.y0, x, box.y1, look.mid_vertical))
        if look.slash:
            strokes.append(Stroke(box.x0, box.y1, box.x1, box.y0, look.slash))
        if look.backslash:
            strokes.append(Stroke(box.x0, box.y0, box.x1, box.y1, look.backslash))
    for (border, horizontal, level), stretches in sides.items():
        for start, end in _joined(stretches):
            ends = (start, level, end, level) if horizontal else (level, start, level, end)
            strokes.append(Stroke(*ends, border))
    return sorted(strokes, key=lambda stroke: stroke.border.width_pt)


def _joined(stretches: list[tuple[float, float]]) -> list[tuple[float, float]]:
    joined: list[tuple[float, float]] = []
    for start, end in sorted(stretches):
        if joined and start <= joined[-1][1] + _TOUCHING_PT:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
